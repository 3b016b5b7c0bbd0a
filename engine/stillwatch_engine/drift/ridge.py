"""Ridge regression of many targets at once, cross-validated on blocks of consecutive rows.

Plant data wanders, so a fit looks better on its own rows than it will on next week's. Both the
penalty and the residuals that set the control limits therefore come from rows left out of it.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from stillwatch_engine.arrays import Floats, Ints

FEWEST_FOLDS, MOST_FOLDS, FOLD = 5, 10, 1000  # a fold has about so many rows
PENALTIES = (3.0, 0.3, 0.03, 3e-3, 3e-4, 1e-5)  # on standardised inputs
WORTHWHILE = 1.02  # a weaker penalty must cut the error by this factor


class Ridge:
    """Fits on ``columns`` [P, n]. Each method returns weights [T, P] and offsets [T], such that
    ``weights @ columns + offsets`` is each target's residual, and the held-out residuals [T, n].
    """

    def __init__(self, columns: Floats, trust: Floats | float = 1.0, least: float = 0) -> None:
        self._penalties = [penalty for penalty in PENALTIES if penalty >= least]
        self._mean, spread = columns.mean(axis=1), columns.std(axis=1)
        self._scale = np.where(spread > 1e-6 * np.abs(self._mean), spread / trust, np.inf)
        standard = (columns - self._mean[:, None]) / self._scale[:, None]
        folds = min(max(columns.shape[1] // FOLD, FEWEST_FOLDS), MOST_FOLDS)
        edges = np.linspace(0, columns.shape[1], folds + 1).astype(int)
        self._folds = [standard[:, start:end] for start, end in pairwise(edges)]
        self._grams = np.array([fold @ fold.T for fold in self._folds])
        # The last of these leaves no fold out. Errors are taken about the mean of all rows.
        rows = columns.shape[1] - np.r_[np.diff(edges), 0]
        total = self._grams.sum(axis=0)
        sums = np.array([*(fold.sum(axis=1) for fold in self._folds), np.zeros(len(total))])
        means = sums / rows[:, None]
        self._training = np.array([*(total - self._grams), total]) / rows[:, None, None]
        self._training -= means[:, :, None] * means[:, None, :]

    def on_inputs(self, targets: Ints, inputs: Ints) -> tuple[Floats, Floats, Floats]:
        """Explain every target by the same inputs."""
        gram = self._training[:, inputs]

        def solve(penalty: float) -> Floats:
            weights = np.zeros((len(self._training), len(targets), len(self._mean)))
            slopes = np.linalg.solve(
                gram[:, :, inputs] + penalty * np.eye(len(inputs)), gram[:, :, targets]
            )
            weights[:, :, inputs] = -slopes.transpose(0, 2, 1)
            return weights

        return self._best(targets, solve)

    def on_rest(self, hidden: Ints, inputs: Ints) -> tuple[Floats, Floats, Floats]:
        """Explain each ``hidden[t, 0]`` by those of the sorted ``inputs`` not in ``hidden[t]``.

        One inverse serves all targets: its rows for a hidden set, solved by their own square
        block, are that set's residuals given the rest.
        """
        gram, places = self._training[:, inputs][:, :, inputs], np.searchsorted(inputs, hidden)

        def solve(penalty: float) -> Floats:
            inverse = np.linalg.inv(gram + penalty * np.eye(len(inputs)))
            block = np.linalg.inv(inverse[:, places[:, :, None], places[:, None, :]])
            weights = np.zeros((len(self._training), len(hidden), len(self._mean)))
            weights[:, :, inputs] = (block[:, :, :1] @ inverse[:, places])[:, :, 0]
            weights[:, np.arange(len(hidden))[:, None], hidden] = 0
            return weights

        return self._best(hidden[:, 0], solve)

    def _best(
        self, targets: Ints, solve: Callable[[float], Floats]
    ) -> tuple[Floats, Floats, Floats]:
        each = np.arange(len(targets))
        best = np.zeros((len(self._training), len(targets), len(self._mean)))
        best[:, each, targets] = 1
        least = self._error(best)
        for penalty in self._penalties:
            weights = solve(penalty)
            weights[:, each, targets] = 1
            error = self._error(weights)
            better = error * WORTHWHILE < least
            best[:, better], least[better] = weights[:, better], error[better]
        size = np.nan_to_num(self._scale[targets, None], posinf=0)
        held_out = np.hstack([w @ fold for w, fold in zip(best, self._folds, strict=False)])
        weights = best[-1] * size / self._scale
        weights[each, targets] = 1
        return weights, -weights @ self._mean, held_out * size

    def _error(self, weights: Floats) -> Floats:
        error: Floats = ((weights[:-1] @ self._grams) * weights[:-1]).sum(axis=(0, 2))
        return error
