"""Alert lines, from how each statistic behaved on held-out reference rows.

A line clears both the highest ordinary peak and a multiple of the standard deviation. The multiple
grows as the reference holds fewer independent swings, like a quantile of Student's t.
"""

import numpy as np

from stillwatch_engine.arrays import Floats, Singles
from stillwatch_engine.drift.layout import NOISE, WINDOWS
from stillwatch_engine.drift.windows import UNSEEN, Lines, trace

BLOCKS = 24
UPSETS = 3  # so many blocks may be set aside as upsets,
UPSET_RATIO = 2.0  # if they peak at this multiple of all the others
DEVIATIONS = 5.0
DOUBT = 4.0  # degrees of freedom at which the multiple has doubled
CLEARANCE = 1.5  # of the highest ordinary peak
LEAST_RATIO = (1.4, 1.8)  # of the line to the usual rms, for noise and for swing
SPANS = 8  # times that a window must fit into the reference
POINTS = 2400  # of a trace that are looked at


def ordinary_peak(peaks: Floats) -> Floats:
    """The highest of the blocks' peaks (first axis) that is no upset."""
    limit = UPSET_RATIO * np.sort(peaks, axis=0)[max(-UPSETS - 1, -len(peaks))]
    highest: Floats = np.where(peaks <= limit, peaks, 0).max(axis=0)
    return highest


def calibrate(residuals: Floats, seen: Singles, resolution: Floats) -> tuple[Lines, Floats]:
    """Lines no finer than ``resolution`` [N] for ``residuals`` [N, n], and their slow scatter."""
    readings = (seen != UNSEEN).sum(axis=0)
    scale = np.maximum(np.abs(residuals).mean(axis=1), resolution)
    scaled = np.ascontiguousarray(residuals.T / scale, np.float32)
    means, _ = trace(scaled, np.ascontiguousarray(seen), max(1, len(seen) // POINTS))
    np.sqrt(means[:, :, NOISE:], out=means[:, :, NOISE:])
    count = min(BLOCKS, len(means) // 2)
    blocks = means[len(means) % count :].reshape(count, -1, *means.shape[1:])

    peaks = np.maximum(blocks.max(axis=1), -blocks.min(axis=1)).astype(float)
    peak = ordinary_peak(peaks)
    weight = (peaks <= peak) / (peaks <= peak).sum(axis=0)
    level = blocks.mean(axis=1).astype(float)
    power = np.einsum("br...,br...->b...", blocks, blocks) / blocks.shape[1]
    usual = np.sqrt((weight * power).sum(axis=0))[0]
    usual[:NOISE] = 0
    # A long window starts from nothing; until it has filled, only a rise says anything.
    centre = np.minimum(usual, (weight * level).sum(axis=0))
    centre[:, :NOISE] = 0
    variance = np.maximum((weight * power).sum(axis=0) - centre**2, 1e-12)
    multiple = DEVIATIONS * (1 + DOUBT / _freedom(level - centre, weight, variance))
    margin = np.maximum(multiple * np.sqrt(variance), CLEARANCE * (peak - usual))
    margin[:, NOISE:] = np.maximum(
        margin[:, NOISE:], (np.array(LEAST_RATIO)[:, None] - 1) * usual[NOISE:]
    )
    line = usual * scale + np.maximum(margin * scale, resolution)

    unfit = SPANS * np.array(WINDOWS)[:, None, None] > np.maximum(readings, SPANS * WINDOWS[1])
    line = np.where(unfit, np.inf, line)
    line[0, NOISE:] = np.inf  # two readings make no scatter
    band = np.maximum(2.5 * np.sqrt(variance[0, 0]) * scale, resolution)
    lines = Lines(*(part.astype(np.float32) for part in (line, usual * scale, band)))
    return lines, np.sqrt(variance[2, 0]) * scale


def _freedom(level: Floats, weight: Floats, variance: Floats) -> Floats:
    """About how many independent values the reference holds, judged from its blocks' means."""
    level = np.where(weight > 0, level, 0)
    between = (weight * level**2).sum(axis=0) + 1e-30
    follows = np.clip((weight[1:] * level[1:] * level[:-1]).sum(axis=0) / between, 0, 1)
    freedom: Floats = len(level) * variance / between * (1 - follows) / (1 + follows)
    return np.maximum(freedom, 1)
