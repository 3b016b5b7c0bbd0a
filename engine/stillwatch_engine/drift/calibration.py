"""Alert lines, from how each statistic behaved on held-out reference rows.

The reference is cut into blocks. A line clears both a multiple of the statistic's standard
deviation and the extrapolated tail of the blocks' peaks, which is what counts where noise is heavy
or the feed comes in batches. Like a quantile of Student's t, it then grows as the reference holds
fewer independent values.
"""

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.drift.layout import NOISE, SHIFT, STEP, SWING, WINDOWS
from stillwatch_engine.drift.lines import Lines
from stillwatch_engine.drift.windows import RATES, UNSEEN, USED, trace

BLOCKS = 24
UPSETS, UPSET_RATIO = 3, 2.0  # so many blocks are upsets if they peak this far above the others
DEVIATIONS, PEAK_DEVIATIONS = 5.0, 7.0
# A short window has more chances to cross. A unit's own views also bear the tails of its feed.
OWN_CHANCES, TWIN_CHANCES = (1.3, 1.1, 1.0, 0.9, 0.8), (1.1, 1.0, 0.9, 0.86, 0.95)
# Independent values at which a line has about doubled: of the statistic, and of its sensor's level.
FEW, FEW_STATES, MOST_DOUBT = 6.0, 3.0, 4.0
# Whatever the reference shows, these are too little to tell: a shift as a multiple of the usual
# change between readings, and a rise as a share of the usual noise and swing.
LEAST_SHIFT, LEAST_NOISE, LEAST_SWING = 1.2, 0.3, 0.4
SPANS = 8  # times that a window must fit into the reference
LONG = SPANS * WINDOWS[3]  # rows from which a reference says something about slow changes
POINTS = 2400  # of a trace that are looked at


def ordinary(peaks: Floats, upsets: int = UPSETS) -> Bools:
    """Which of the blocks' peaks (first axis) are no upset."""
    limit = UPSET_RATIO * np.sort(np.abs(peaks), axis=0)[max(-upsets - 1, -len(peaks))]
    within: Bools = peaks <= limit
    return within


def calibrate(
    residuals: Floats, seen: Singles, resolution: Floats, level_of: Ints, own: bool, follow: float
) -> tuple[Lines, Floats]:
    """Lines for ``residuals`` [N, n], and the standard error of each one's mean.

    No line is finer than ``resolution`` [N]. ``level_of`` [N] is the series that holds the level
    of each one's sensor. In a unit's ``own`` views, quick changes that recur are its batches.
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

    line = np.maximum(DEVIATIONS * np.sqrt(variance), tail) * (1 + _doubt(freedom, level_of))
    line *= np.array(OWN_CHANCES if own else TWIN_CHANCES)[:, None, None]
    line[:, :NOISE] = np.maximum(line[:, :NOISE], LEAST_SHIFT * usual[NOISE])
    line[:, NOISE] = np.maximum(line[:, NOISE], LEAST_NOISE * usual[NOISE])
    line[:, SWING] = np.maximum(line[:, SWING], LEAST_SWING * usual[SWING])
    readings = (seen != UNSEEN).sum(axis=0)
    fits = SPANS * np.array(WINDOWS)[:, None] <= np.maximum(readings, SPANS * WINDOWS[1])
    # A short window holds the slow wander that the next one does, with most of the same doubt.
    for k in reversed(range(len(WINDOWS) - 1)):
        quick = DEVIATIONS**2 * np.maximum(variance[k, SHIFT] - variance[k + 1, SHIFT], 0)
        slow = 0.7 * line[k + 1, SHIFT] ** 2 * (fits[k + 1] & (readings >= LONG))
        line[k, SHIFT] = np.maximum(line[k, SHIFT], np.sqrt(slow + quick))

    lines = Lines.unwatched(len(scale))
    line = np.where(fits[:, None], np.maximum(line * scale, resolution), np.inf)
    for aspect, used in enumerate(USED):
        lines.line[slice(*used), aspect] = line[slice(*used), aspect]
    lines.line[2, SWING, readings < LONG] = np.inf
    lines.usual[:] = usual * scale
    lines.band[:] = lines.grip[:] = np.maximum(2.5 * variance[0, SHIFT] ** 0.5 * scale, resolution)
    return lines, np.sqrt(variance[2, SHIFT] / freedom[2, SHIFT]) * scale


def _blocks(residuals: Floats, seen: Singles, follow: float) -> tuple[Singles, Singles]:
    """Each statistic less its usual value [blocks, points, windows, ASPECTS, N], and that value."""
    stride = max(1, len(seen) // POINTS)
    means, _ = trace(residuals, seen, stride, follow)
    usual = means[:, 0].mean(axis=0)
    usual[:NOISE] = 0
    # A window that starts from nothing takes a while to reach the usual.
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


def _doubt(freedom: Floats, level_of: Ints) -> Floats:
    """The share by which each line grows. A relation or a rhythm has been seen to hold in no more
    states than its sensor has been in.
    """
    freedom = freedom.copy()
    # A long window holds few values, but a shorter one tells much of how they scatter.
    freedom[3:] = np.maximum(freedom[3:], freedom[2:-1] / 2)
    states = freedom[:, SHIFT, level_of]
    freedom[:, SHIFT] = np.minimum(freedom[:, SHIFT], states)
    doubt = 2 / freedom + (FEW / freedom) ** 2
    doubt[:, STEP:] += 1 / states[0] + (FEW_STATES / states[0]) ** 2
    return np.minimum(doubt, MOST_DOUBT)
