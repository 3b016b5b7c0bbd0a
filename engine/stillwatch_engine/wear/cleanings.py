"""Finding cleanings: sudden, lasting returns towards the clean level.

Levels here run from 0 (clean) to 1 (the limit), with the effect of load already taken out.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stillwatch_engine.arrays import Bools, Floats
from stillwatch_engine.settings import DAY
from stillwatch_engine.wear.history import AGE, START, medians, robust_sd

SIDE = 6  # rows on each side of a step
RUNNING_DROP = 0.3
STOPPED_DROP = 0.1  # a stop makes a cleaning likely, so a partial one counts too
_SURE_DROP = 0.6
_DEVIATIONS = 5.0
_SHORTEST_STOP = 600.0
_BEFORE, _AFTER = 72, 48  # rows in which a passing change of level shows as such


@dataclass(frozen=True)
class Marks:
    """What operators have said about one unit."""

    told: tuple[float, ...] = ()
    withdrawn: tuple[float, ...] = ()
    told_at: float = 0.0  # when the last of ``told`` was said

    def until(self, time: float) -> "Marks":
        """Without the cleanings that lie after a time."""
        told, withdrawn = (
            tuple(at for at in it if at <= time) for it in (self.told, self.withdrawn)
        )
        return Marks(told, withdrawn, self.told_at)

    def breaks(self, rows: Floats, steps: tuple[float, ...]) -> list[float]:
        """Where one path ends and the next begins. The readings know the hour best."""
        return sorted([*steps, *(time for time in self.told if not near(rows, time, steps))])

    def cleanings(self, rows: Floats, steps: tuple[float, ...]) -> list[float]:
        return [time for time in self.breaks(rows, steps) if not near(rows, time, self.withdrawn)]


def near(rows: Floats, time: float, others: tuple[float, ...]) -> list[float]:
    """Those of the other times that are the same cleaning: within a day of running."""
    if not (others and len(rows)):
        return []
    ages = rows[np.minimum(rows[:, START].searchsorted([time, *others]), len(rows) - 1), AGE]
    return [other for other, age in zip(others, ages[1:], strict=True) if abs(age - ages[0]) <= DAY]


def stops(rows: Floats) -> Bools:
    """Whether the unit stood still just before each row."""
    return np.diff(rows[:, START] - rows[:, AGE], prepend=np.inf) >= _SHORTEST_STOP


def drops(level: Floats) -> Floats:
    """For each row from SIDE on that has SIDE rows left: the median before, less the one after."""
    smooth = medians(sliding_window_view(level, SIDE))
    return smooth[:-SIDE] - smooth[SIDE:]


def least_drop(level: Floats) -> float:
    """The smallest step that noise does not make."""
    if len(level) < 6 * SIDE:
        return RUNNING_DROP
    return max(STOPPED_DROP, _DEVIATIONS * robust_sd(drops(level)))


def find_steps(rows: Floats, level: Floats, lowest: float) -> list[float]:
    """The start of the first row after each cleaning. None leaves the level below ``lowest``."""
    if len(level) < 2 * SIDE:
        return []
    drop, least, stopped = drops(level), least_drop(level), stops(rows)
    found: list[int] = []
    for candidate in np.flatnonzero(drop >= least) + SIDE:
        previous = found[-1] if found else 0
        if candidate < previous + SIDE:
            continue
        around = level[candidate - SIDE : candidate + SIDE]
        halfway = (medians(around[:SIDE]) + medians(around[SIDE:])) / 2
        row = candidate - SIDE + 1 + np.cumsum(around[:-1] - halfway).argmax()
        if not previous + SIDE <= row <= len(level) - SIDE:
            continue
        at_stop = stopped[row - 1 : row + 2].any()
        if not at_stop and drop[row - SIDE] < RUNNING_DROP:
            continue
        # The end of a passing rise, or the start of a passing dip, is a change of load.
        before = np.quantile(level[max(previous, row - _BEFORE) : row], 0.25)
        after = level[row : row + _AFTER]
        returned = len(after) >= 2 * SIDE and -drops(after).min() > 0.7 * drop[row - SIDE]
        lower = before - medians(after[:SIDE]) > least / 2
        lower |= at_stop and drop[row - SIDE] > _SURE_DROP
        if lower and medians(after[:SIDE]) > lowest and not returned:
            found.append(int(row))
    return [float(rows[row, START]) for row in found]
