"""Ridge regression (Hoerl and Kennard, 1970), cross-validated on blocks of consecutive rows.

Plant data wanders, so a fit looks better on its own rows than it will on next week's. The penalty
is therefore chosen on blocks that were left out (Roberts et al., Ecography 40, 2017).
"""

from itertools import pairwise

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles
from stillwatch_engine.drift.tuning import TUNING


def fold_edges(rows: int) -> Ints:
    return np.linspace(0, rows, TUNING.folds + 1).astype(np.int64)


def ridge(inputs: Singles, targets: Singles, edges: Ints, trust: Floats) -> Floats:
    """Weights [folds + 1, T, F + 1] for ``targets`` [T, n]: on ``inputs`` [F, n], then on 1.

    Each but the last leaves one fold out. An input with less ``trust`` [F] is shrunk harder.
    """
    weights = np.zeros((len(edges), len(targets), len(inputs) + 1))
    if not targets.size:
        return weights
    mean, level = inputs.mean(axis=1, dtype=float), targets.mean(axis=1, dtype=float)
    x, y = (inputs - mean[:, None]) * trust[:, None], targets - level[:, None]
    grams = np.array([x[:, a:b] @ x[:, a:b].T for a, b in pairwise(edges)])
    products = np.array([x[:, a:b] @ y[:, a:b].T for a, b in pairwise(edges)])
    counts = np.maximum(x.shape[1] - np.r_[np.diff(edges), 0], 1)[:, None, None]
    gram, product = (np.array([*(it.sum(0) - it), it.sum(0)]) / counts for it in (grams, products))

    best, power = np.zeros(product.shape), (y**2).sum(axis=1)
    least = power.copy()
    for penalty in TUNING.penalties:
        slopes = np.linalg.solve(gram + penalty * np.eye(len(inputs)), product)
        error = power + (slopes[:-1] * (grams @ slopes[:-1] - 2 * products)).sum(axis=(0, 1))
        better = error * TUNING.worthwhile < least
        best[..., better], least[better] = slopes[..., better], error[better]
    weights[..., :-1] = best.swapaxes(1, 2) * trust
    weights[..., -1] = level - weights[..., :-1] @ mean
    return weights
