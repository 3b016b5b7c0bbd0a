"""Alert lines, from how each statistic behaved on held-out reference rows.

A line clears both the highest ordinary peak and a multiple of the standard deviation. The multiple
grows as the reference holds fewer independent swings, like a quantile of Student's t.
"""

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles
from stillwatch_engine.drift.layout import NOISE, SHIFT, STEP, SWING, WINDOWS
from stillwatch_engine.drift.windows import RATES, UNSEEN, Lines, trace

BLOCKS = 24
UPSETS = 3  # so many blocks may be set aside as upsets,
UPSET_RATIO = 2.0  # if they peak at this multiple of all the others
DEVIATIONS = 5.0
DOUBT = 2.0  # degrees of freedom at which the multiple has doubled
PEAK_DEVIATIONS = 7.0
LEVEL_DOUBT = (1, 3.2, 3, 4)
FEW = 6.0
MOST_DOUBT = 4.0
CHANCES = (1.3, 1.1, 1.0, 0.9, 0.8)
LEAST_SHIFT = 1.2
LONE = 2.0
PAIR_CHANCES = (1.15, 1.0, 0.95, 0.9, 0.9)
OWN_SWING = 1.0
LEAST_RISE = (0.3, 0.5)  # as a share of the usual, for noise and for swing
SPANS = 8  # times that a window must fit into the reference
POINTS = 2400  # of a trace that are looked at


def ordinary_peak(peaks: Floats) -> Floats:
    """The highest of the blocks' peaks (first axis) that is no upset."""
    limit = UPSET_RATIO * np.sort(peaks, axis=0)[max(-UPSETS - 1, -len(peaks))]
    highest: Floats = np.where(peaks <= limit, peaks, 0).max(axis=0)
    return highest


def calibrate(
    residuals: Floats, seen: Singles, resolution: Floats, level_of: Ints, between: bool
) -> tuple[Lines, Floats]:
    """Lines no finer than ``resolution`` [N] for ``residuals`` [N, n], and their slow scatter.

    ``level_of`` [N] is the series that holds each one's level. In a unit's own views a rare quick
    change is taken for a new batch, and so for normal; ``between`` twins it is an upset.
    """
    readings = (seen != UNSEEN).sum(axis=0)
    scale = np.maximum(np.abs(residuals).mean(axis=1), resolution)
    scaled = np.ascontiguousarray(residuals.T / scale, np.float32)
    stride = max(1, len(seen) // POINTS)
    means, _ = trace(scaled, np.ascontiguousarray(seen), stride)
    usual = means[:, 0].mean(axis=0)
    usual[:NOISE] = 0
    # A window starts from nothing; it is as if it had started from the usual.
    taken = np.cumsum(seen != UNSEEN, axis=0, dtype=np.float32)[stride - 1 :: stride, None, None]
    means[:, :, NOISE:] -= usual[NOISE:] * -np.expm1(taken * np.log1p(-RATES)[:, None, None])
    count = min(BLOCKS, len(means) // 2)
    blocks = means[len(means) % count :].reshape(count, -1, *means.shape[1:])

    peaks = blocks.max(axis=1).astype(float)
    peaks[:, :, :NOISE] = np.maximum(peaks[:, :, :NOISE], -blocks[:, :, :, :NOISE].min(axis=1))
    ordinary = peaks <= ordinary_peak(np.abs(peaks))
    if not between:
        lone = peaks <= LONE * np.sort(np.abs(peaks), axis=0)[-2]
        ordinary[:, :, STEP:], ordinary[:, :2] = lone[:, :, STEP:], lone[:, :2]
    weight = ordinary / ordinary.sum(axis=0)
    power = (weight * np.einsum("br...,br...->b...", blocks, blocks)).sum(axis=0) / blocks.shape[1]
    variance = np.maximum(power, 1e-12)
    typical = (weight * peaks).sum(axis=0)
    spread = np.sqrt((weight * (peaks - typical) ** 2).sum(axis=0))
    line = np.maximum(DEVIATIONS * np.sqrt(variance), typical + PEAK_DEVIATIONS * spread)
    freedom = _freedom(blocks.mean(axis=1).astype(float), weight, variance)
    states = freedom[:, SHIFT, level_of]
    freedom[:, SHIFT] = np.minimum(freedom[:, SHIFT], states)
    doubt = (
        DOUBT / freedom
        + (FEW / freedom) ** 2
        + np.array((1, 1, 1, 1) if between else LEVEL_DOUBT)[:, None] / states[0]
    )
    line *= (1 + np.minimum(doubt, MOST_DOUBT)) * np.array(PAIR_CHANCES if between else CHANCES)[
        :, None, None
    ]
    line[:, NOISE:] = np.maximum(line[:, NOISE:], np.array(LEAST_RISE)[:, None] * usual[NOISE:])
    if not between:
        line[:, SWING] = np.maximum(line[:, SWING], OWN_SWING * usual[SWING])
    line[:, :NOISE] = np.maximum(line[:, :NOISE], LEAST_SHIFT * usual[NOISE])
    line = np.maximum(line * scale, resolution)

    unfit = SPANS * np.array(WINDOWS)[:, None, None] > np.maximum(readings, SPANS * WINDOWS[1])
    line = np.where(unfit, np.inf, line)
    line[0, NOISE] = line[:3, SWING] = line[2:, STEP] = np.inf  # too short, too long
    band = np.maximum(2.5 * np.sqrt(variance[0, SHIFT]) * scale, resolution)
    lines = Lines(*(part.astype(np.float32) for part in (line, usual * scale, band, band)))
    return lines, np.sqrt(variance[2, SHIFT] / freedom[2, SHIFT]) * scale


def _freedom(level: Floats, weight: Floats, variance: Floats) -> Floats:
    """About how many independent values the reference holds, judged from its blocks' means."""
    level = np.where(weight > 0, level, 0)
    between = (weight * level**2).sum(axis=0) + 1e-30
    follows = np.clip((weight[1:] * level[1:] * level[:-1]).sum(axis=0) / between, 0, 1)
    freedom: Floats = len(level) * variance / between * (1 - follows) / (1 + follows)
    return np.maximum(freedom, 1)
