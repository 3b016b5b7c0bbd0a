"""Control limits, from how each statistic behaved on held-out reference rows.

The reference is cut into blocks. A limit clears both a multiple of the statistic's standard
deviation and the extrapolated tail of the blocks' peaks, which is what counts where noise is heavy
or the feed comes in batches. Like a quantile of Student's t, it then grows as the reference holds
fewer independent values.
"""

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.drift.ewma import RATES, UNSEEN, USED, trace
from stillwatch_engine.drift.layout import NOISE, SHIFT, STEP, SWING, TIME_CONSTANTS
from stillwatch_engine.drift.limits import ControlLimits

BLOCKS = 24
UPSETS, UPSET_RATIO = 3, 2.0  # so many blocks are upsets if they peak this far above the others
DEVIATIONS, PEAK_DEVIATIONS = 5.0, 7.0
# A short chart has more chances to cross. A unit's own residuals also bear the tails of its feed.
OWN_CHANCES, TWIN_CHANCES = (1.3, 1.1, 1.0, 0.9, 0.8), (1.1, 1.0, 0.9, 0.86, 0.95)
# Independent values at which a limit about doubles: of the statistic, and of its sensor's level.
FEW, FEW_STATES, MOST_INFLATION = 6.0, 3.0, 4.0
# Whatever the reference shows, these are too little to tell: a shift as a multiple of the usual
# change between readings, and a rise as a share of the usual noise and swing.
LEAST_SHIFT, LEAST_NOISE, LEAST_SWING = 1.2, 0.3, 0.4
SPANS = 8  # times that a chart must fit into the reference
LONG = SPANS * TIME_CONSTANTS[3]  # rows from which a reference says something about slow changes
POINTS = 2400  # of a trace that are looked at


def ordinary(peaks: Floats, upsets: int = UPSETS) -> Bools:
    """Which of the blocks' peaks (first axis) are no upset."""
    limit = UPSET_RATIO * np.sort(np.abs(peaks), axis=0)[max(-upsets - 1, -len(peaks))]
    within: Bools = peaks <= limit
    return within


def calibrate(
    residuals: Floats, seen: Singles, resolution: Floats, level_of: Ints, own: bool, follow: float
) -> tuple[ControlLimits, Floats]:
    """Limits for ``residuals`` [N, n], and the standard error of each one's mean.

    No limit is finer than ``resolution`` [N]. ``level_of`` [N] is the series that holds the level
    of each one's sensor. In a unit's ``own`` residuals, quick changes that recur are its batches.
    """
    scale = np.maximum(np.abs(residuals).mean(axis=1), resolution)
    blocks, usual = _blocks(residuals / scale[:, None], seen, follow)
    peaks = blocks.max(axis=1).astype(float)
    peaks[:, :, :NOISE] = np.maximum(peaks[:, :, :NOISE], -blocks[:, :, :, :NOISE].min(axis=1))
    kept = ordinary(peaks, 1 if own else UPSETS)
    kept[:, 2:, SHIFT] = ordinary(peaks[:, 2:, SHIFT])
    weight = kept / kept.sum(axis=0)
    power = np.einsum("br...,br...->b...", blocks, blocks) / blocks.shape[1]
    variance = np.maximum((weight * power).sum(axis=0), 1e-12)
    typical = (weight * peaks).sum(axis=0)
    tail = typical + PEAK_DEVIATIONS * np.sqrt((weight * (peaks - typical) ** 2).sum(axis=0))
    freedom = _freedom(blocks.mean(axis=1).astype(float), weight, variance)

    limit = np.maximum(DEVIATIONS * np.sqrt(variance), tail) * (1 + _uncertainty(freedom, level_of))
    limit *= np.array(OWN_CHANCES if own else TWIN_CHANCES)[:, None, None]
    limit[:, :NOISE] = np.maximum(limit[:, :NOISE], LEAST_SHIFT * usual[NOISE])
    limit[:, NOISE] = np.maximum(limit[:, NOISE], LEAST_NOISE * usual[NOISE])
    limit[:, SWING] = np.maximum(limit[:, SWING], LEAST_SWING * usual[SWING])
    readings = (seen != UNSEEN).sum(axis=0)
    fits = SPANS * np.array(TIME_CONSTANTS)[:, None] <= np.maximum(
        readings, SPANS * TIME_CONSTANTS[1]
    )
    # A short chart holds the slow wander that the next one does, with most of the same uncertainty.
    for k in reversed(range(len(TIME_CONSTANTS) - 1)):
        quick = DEVIATIONS**2 * np.maximum(variance[k, SHIFT] - variance[k + 1, SHIFT], 0)
        slow = 0.7 * limit[k + 1, SHIFT] ** 2 * (fits[k + 1] & (readings >= LONG))
        limit[k, SHIFT] = np.maximum(limit[k, SHIFT], np.sqrt(slow + quick))

    limits = ControlLimits.unwatched(len(scale))
    limit = np.where(fits[:, None], np.maximum(limit * scale, resolution), np.inf)
    for statistic, used in enumerate(USED):
        limits.limit[slice(*used), statistic] = limit[slice(*used), statistic]
    limits.limit[2, SWING, readings < LONG] = np.inf
    limits.usual[:] = usual * scale
    limits.band[:] = limits.grip[:] = np.maximum(
        2.5 * variance[0, SHIFT] ** 0.5 * scale, resolution
    )
    return limits, np.sqrt(variance[2, SHIFT] / freedom[2, SHIFT]) * scale


def _blocks(residuals: Floats, seen: Singles, follow: float) -> tuple[Singles, Singles]:
    """Each chart less its usual value [blocks, points, charts, STATISTICS, N], and that value."""
    stride = max(1, len(seen) // POINTS)
    means, _ = trace(residuals, seen, stride, follow)
    usual = means[:, 0].mean(axis=0)
    usual[:NOISE] = 0
    # A chart that starts from nothing takes a while to reach the usual.
    taken = np.cumsum(seen != UNSEEN, axis=0, dtype=np.float32)[stride - 1 :: stride, None, None]
    means[:, :, NOISE:] += usual[NOISE:] * np.expm1(taken * np.log1p(-RATES)[:, None, None])
    count = min(BLOCKS, len(means) // 2)
    return means[len(means) % count :].reshape(count, -1, *means.shape[1:]), usual


def _freedom(level: Floats, weight: Floats, variance: Floats) -> Floats:
    """About how many independent values the reference holds, judged from its blocks' means."""
    level = np.where(weight > 0, level, 0)
    between = (weight * level**2).sum(axis=0) + 1e-30
    follows = np.clip((weight[1:] * level[1:] * level[:-1]).sum(axis=0) / between, 0, 1)
    freedom: Floats = len(level) * variance / between * (1 - follows) / (1 + follows)
    return np.maximum(freedom, 1)


def _uncertainty(freedom: Floats, level_of: Ints) -> Floats:
    """The share by which each limit grows. A relation or a rhythm has been seen to hold in no more
    states than its sensor has been in.
    """
    freedom = freedom.copy()
    # A long chart holds few values, but a shorter one tells much of how they scatter.
    freedom[3:] = np.maximum(freedom[3:], freedom[2:-1] / 2)
    states = freedom[:, SHIFT, level_of]
    freedom[:, SHIFT] = np.minimum(freedom[:, SHIFT], states)
    uncertainty = 2 / freedom + (FEW / freedom) ** 2
    uncertainty[:, STEP:] += 1 / states[0] + (FEW_STATES / states[0]) ** 2
    return np.minimum(uncertainty, MOST_INFLATION)
