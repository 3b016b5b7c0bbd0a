"""Stage 3, continued: each chart of a sensor, given the same chart of its neighbours.

Regression-adjusted variables (Hawkins, Technometrics 33, 1991) under a multivariate t, whose
conditional variance widens by itself when everything moves (Ding, The American Statistician 70,
2016). So a gross fault scores highest on its own sensor. A sensor that is known to be off is left
out of the others' regressions, which hides nothing else. Nor is one blamed for staying put: a
prediction is in doubt by as much as it lies beyond both the sensor's reading and its usual range.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.ridge import fold_edges
from stillwatch_engine.drift.tuning import TUNING

ALONE, GIVEN_OTHERS = VIEWS = range(2)


def choose_neighbours(correlations: Floats, eligible: Bools) -> Ints:
    """[S, 1 + K] each sensor, and the others that explain it best, by forward selection.

    ``correlations`` [charts, S, S] are weighed alike. A sensor stands in where there is no other.
    """
    sensors = np.arange(len(eligible))
    chosen = np.repeat(sensors[:, None], 1 + min(TUNING.neighbours, len(sensors) - 1), axis=1)
    left = correlations.copy()  # [chart, target, candidate] covariances, given those chosen
    variance = np.ones_like(left) + 1e-4
    basis = np.zeros((0, *left.shape))
    free = eligible & (sensors[:, None] != sensors)
    for place in range(1, chosen.shape[1]):
        own = variance[:, sensors, sensors, None]
        gain = np.where(free, (left**2 / (variance * own)).sum(axis=0), -1)
        best = gain.argmax(axis=1)
        chosen[:, place] = np.where(free.any(axis=1), best, sensors)
        free[sensors, best] = False
        column = correlations[:, best] - (basis * basis[:, :, sensors, best, None]).sum(axis=0)
        column /= np.sqrt(variance[:, sensors, best, None])
        left -= column[:, sensors, sensors, None] * column
        variance = np.maximum(variance - column**2, 1e-6)
        basis = np.concatenate([basis, column[None]])
    return chosen


@dataclass(frozen=True)
class Weights:
    slopes: Singles  # [..., S, K] on the standardised neighbours
    left: Singles  # [..., S] the standard deviation that they leave


def weights_of(grams: Floats | Singles, used: Bools) -> Weights:
    """From correlations [..., 1 + K, 1 + K] of each sensor and its neighbours [..., K]."""
    both = used[..., None] & used[..., None, :]
    among = np.where(both, grams[..., 1:, 1:], np.eye(used.shape[-1])).astype(float)
    with_own = grams[..., 1:, 0] * used
    slopes = np.linalg.solve(among, with_own[..., None])[..., 0]
    left = np.sqrt(np.maximum(grams[..., 0, 0] - (slopes * with_own).sum(axis=-1), 1e-12))
    return Weights(slopes.astype(np.float32), left.astype(np.float32))


def fold_grams(
    standard: Singles, neighbours: Ints, independent: Floats, faster: Singles | None
) -> Floats:
    """[folds + 1, S, 1 + K, 1 + K] from ``standard`` [S, n]; each but the last leaves a fold out.

    A slow chart has few ``independent`` [S] values, so it is shrunk towards the ``faster`` one.
    """
    stride, size = 1 + standard.shape[1] // TUNING.points, neighbours.shape[1]
    table = standard[:, ::stride][neighbours].astype(float)
    whole = ~np.isnan(table).any(axis=1, keepdims=True)
    table = np.where(whole, table, 0)
    folds = [slice(a, b) for a, b in pairwise(fold_edges(table.shape[2]))]
    sums = np.array([table[..., it] @ table[..., it].swapaxes(1, 2) for it in folds])
    counts = np.array([whole[..., it].sum(axis=2, keepdims=True) for it in folds])
    sums, counts = (np.array([*(it.sum(axis=0) - it), it.sum(axis=0)]) for it in (sums, counts))
    share = (size / (size + np.minimum(independent, counts[-1, :, 0, 0])))[:, None, None]
    towards = share * np.eye(size) if faster is None else faster
    shrunk: Floats = (1 - share) * sums / np.maximum(counts, 1) + share * towards
    return shrunk + 1e-5 * np.eye(size)


def errors(standard: Singles, neighbours: Ints, weights: Weights) -> Singles:
    """[views, ..., P, S, n] from ``standard`` [..., P, S, n] and ``neighbours`` [P, S, K]."""
    both = np.empty((len(VIEWS), *standard.shape), np.float32)
    both[ALONE] = standard
    alone, given = both.reshape(len(VIEWS), -1, *standard.shape[-2:])
    slopes = np.ascontiguousarray(weights.slopes).reshape(*alone.shape[:2], neighbours.shape[2])
    left = np.ascontiguousarray(weights.left).reshape(alone.shape[:2])
    freedom, far = np.float32(TUNING.freedom), np.float32(TUNING.far_fetched)
    _given_others(alone, np.ascontiguousarray(neighbours), slopes, left, freedom, far, given)
    return both


@compiled
def _given_others(
    standard: Singles,
    neighbours: Ints,
    slopes: Singles,
    left: Singles,
    freedom: np.float32,
    far: np.float32,
    out: Singles,
) -> None:
    moved = np.empty(standard.shape[2], np.float32)
    for p in range(standard.shape[0]):
        for s in range(standard.shape[1]):
            error, count = out[p, s], freedom
            for r in range(len(error)):
                error[r], moved[r] = standard[p, s, r], freedom
            for k in range(neighbours.shape[2]):
                slope, other = slopes[p, s, k], standard[p, neighbours[p % len(neighbours), s, k]]
                if slope != 0:
                    count += np.float32(1)
                    for r in range(len(error)):
                        error[r] -= slope * other[r]
                        moved[r] += other[r] * other[r]
            variance = left[p, s] ** 2 / count
            for r in range(len(error)):
                own = standard[p, s, r]
                stretch = max(abs(own - error[r]) - max(abs(own), far), np.float32(0))
                error[r] /= np.sqrt(variance * moved[r] + stretch * stretch)
