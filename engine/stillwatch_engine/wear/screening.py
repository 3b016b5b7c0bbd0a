"""Keeping failed sensors, upsets and outages out of what is learned. Levels are shares."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stillwatch_engine.arrays import Floats
from stillwatch_engine.settings import DAY
from stillwatch_engine.wear.history import AGE, RUNNING, START, medians, robust_sd

LOWEST, HIGHEST = -1.0, 3.0  # beyond these, a reading says more about the sensor than the wear
_JUMP = 0.1
_UPSET_ROWS = 24  # on each side; a departure that is shorter than this is an upset
_LEAST_UPSET = 0.15


def unbroken(rows: Floats, level: Floats) -> list[tuple[Floats, Floats]]:
    """The believable rows of a cycle, cut where a gap may hide growth or a cleaning."""
    believable = (level > LOWEST) & (level < HIGHEST)
    if not believable.all():
        rows, level = rows[believable], level[believable]
    gaps = (rows[1:, START] - rows[:-1, START] - rows[:-1, RUNNING] > DAY).nonzero()[0] + 1
    if not len(gaps):
        return [(rows, level)]
    unread = rows[gaps, AGE] - rows[gaps - 1, AGE] - rows[gaps - 1, RUNNING] > DAY
    cuts = gaps[unread | (abs(level[gaps] - level[gaps - 1]) > _JUMP)]
    return list(zip(np.split(rows, cuts), np.split(level, cuts), strict=True))


def without_upsets(rows: Floats, level: Floats) -> tuple[Floats, Floats]:
    """A running median follows growth exactly, jumps included, but not a passing departure."""
    windows = sliding_window_view(np.pad(level, _UPSET_ROWS, mode="edge"), 2 * _UPSET_ROWS + 1)
    away = level - medians(windows)
    calm = abs(away) <= max(_LEAST_UPSET, 6 * robust_sd(away))
    return rows[calm], level[calm]
