"""One unit's own record of a wear indicator: hourly medians, and coarser ones for the distant past.

``Log.rows`` is replaced and never written to, so a job on another thread may hold a view of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.facts import WearHours
from stillwatch_engine.settings import HOUR
from stillwatch_engine.wear.paths import run_starts

# The columns of a row. AGE is the running time before START. The operating conditions follow LEVEL.
START, AGE, RUNNING, LEVEL, CONDITIONS = range(5)

FINE_ROWS = 2880  # 120 days of hours
_FOLD = 6  # fine rows to a coarse one
_COARSE_ROWS = 7300  # five years
_WIDTH = 120  # samples kept for one median


@dataclass(frozen=True)
class Slots:
    """How samples fall into rows: ``size`` periods make a slot, an hour where the period allows."""

    period: float
    size: int
    stride: int  # of several samples in a stride, the last one stands for all

    @classmethod
    def of(cls, period: float) -> "Slots":
        size = max(round(HOUR / period), 1)
        stride = -(-size // _WIDTH)
        return cls(period, size - size % stride, stride)

    @property
    def seconds(self) -> float:
        return self.size * self.period


@dataclass
class WearLog:
    rows: Floats  # [n, CONDITIONS + C]
    pending: Floats  # [1 + C, width] the open slot's level and conditions
    active: Bools  # [width]
    slot: int | None = None  # the open one; all before it are closed
    age: float = 0.0
    last_running: float = 0.0  # in the last slot that had any
    folded: int = 0  # how many of the rows are coarse

    @classmethod
    def empty(cls, slots: Slots, conditions: int) -> "WearLog":
        width = slots.size // slots.stride
        pending = np.full((1 + conditions, width), np.nan)
        return cls(np.empty((0, CONDITIONS + conditions)), pending, np.zeros(width, dtype=bool))

    def add(self, slots: Slots, index: Ints, values: Floats, active: Bools) -> None:
        """Take samples in increasing ``index``, with values [n, 1 + C]."""
        first, opened = int(index[0]) // slots.size, (int(index[-1]) + 1) // slots.size
        if self.slot is None:
            self.slot = first
        if first < self.slot:  # a restored log has these rows already
            active, opened = active & (index // slots.size >= self.slot), max(opened, self.slot)
        if opened == self.slot:
            if active.any():
                place = index[active] % slots.size // slots.stride
                self.pending[:, place], self.active[place] = values[active].T, True
            return
        if not active.all():
            index, values = index[active], values.compress(active, axis=0)
        slot = index // slots.size
        numbers = np.concatenate([[self.slot], slot, [opened]])
        starts = run_starts(numbers)
        row = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(numbers)))[1:-1]
        cell = row * len(self.active) + (index - slot * slots.size) // slots.stride
        grid = np.full((len(self.pending), len(starts), len(self.active)), np.nan)
        used = np.zeros(grid.shape[1:], dtype=bool)
        grid[:, 0], used[0] = self.pending, self.active
        for column, value in zip(grid, values.T, strict=True):
            column.ravel()[cell] = value
        used.ravel()[cell] = True
        self.slot, self.pending, self.active = opened, grid[:, -1].copy(), used[-1].copy()

        step = slots.stride * slots.period
        running = used[:-1].sum(1) * step
        ages = np.cumsum(np.append(self.age, running))
        start = numbers[starts[:-1]] * slots.seconds + used[:-1].argmax(1) * step
        rows = np.column_stack([start, ages[:-1], running, *medians(grid[:, :-1])])
        rows, self.age = rows[running > 0], float(ages[-1])
        # The few minutes before a stop show the valves closing, and would count as much as an hour.
        lengths = np.append(self.last_running, rows[:, RUNNING])
        kept = (4 * lengths[1:] > lengths[:-1]) & ~np.isnan(rows[:, LEVEL])
        self.rows, self.last_running = np.concatenate([self.rows, rows[kept]]), float(lengths[-1])

    @classmethod
    def restored(cls, slots: Slots, hours: WearHours, tags: Sequence[str]) -> "WearLog":
        """It goes on from the slot after the last row. A tag without a past is NaN there."""
        log, unknown = cls.empty(slots, len(tags)), np.full(len(hours.start), np.nan)
        if len(hours.start):
            ends = np.cumsum(hours.unrecorded + hours.running)
            own = hours.start, ends - hours.running, hours.running, hours.level
            log.rows = np.column_stack([*own, *(hours.tags.get(tag, unknown) for tag in tags)])
            log.slot = int(np.ceil(round((hours.start[-1] + hours.running[-1]) / slots.seconds, 6)))
            log.age, log.last_running = float(ends[-1]), float(hours.running[-1])
            log.folded = hours.merged
        return log

    def hours(self, first: int, unit: str, indicator: str, tags: Sequence[str]) -> WearHours:
        """The rows from ``first`` on, as facts."""
        rows = self.rows[first:]
        before = self.rows[first - 1, AGE] + self.rows[first - 1, RUNNING] if first else 0.0
        unrecorded = np.diff(rows[:, AGE] + rows[:, RUNNING], prepend=before) - rows[:, RUNNING]
        columns = dict(zip(tags, rows[:, CONDITIONS:].T, strict=True))
        start, running, level = rows[:, [START, RUNNING, LEVEL]].T
        return WearHours(unit, indicator, start, running, unrecorded, level, columns)

    def closed(self, slots: Slots) -> float:
        """The time before which no row will be added."""
        return 0.0 if self.slot is None else self.slot * slots.seconds

    def before(self, time: float) -> Floats:
        return self.rows[: self.rows[:, START].searchsorted(time)]

    def fold(self, time: float) -> None:
        """Coarsen what lies long before ``time``, and forget what lies years before it."""
        count = (len(self.before(time)) - self.folded - FINE_ROWS) // _FOLD
        if count <= 0:
            return
        end = self.folded + count * _FOLD
        groups = self.rows[self.folded : end].reshape(count, _FOLD, -1)
        coarse = medians(groups.swapaxes(1, 2))
        coarse[:, :RUNNING] = groups[:, 0, :RUNNING]
        coarse[:, RUNNING] = groups[..., RUNNING].sum(1)
        coarse = np.concatenate([self.rows[: self.folded], coarse])[-_COARSE_ROWS:]
        self.rows, self.folded = np.concatenate([coarse, self.rows[end:]]), len(coarse)


def medians(values: Floats) -> Floats:
    """Along the last axis, skipping NaN. Several times as fast as ``np.nanmedian``."""
    ordered = np.sort(values)
    count = np.full((*values.shape[:-1], 1), values.shape[-1])
    holed = np.isnan(ordered[..., -1])
    count[holed] -= np.isnan(ordered[holed]).sum(-1, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, -1) for at in ((count - 1) // 2, count // 2))
    return (low[..., 0] + high[..., 0]) / 2


def middles(rows: Floats, clock: int = START) -> Floats:
    """The middle of each row in event time, or with ``AGE`` in running time."""
    return rows[:, clock] + rows[:, RUNNING] / 2


def robust_sd(values: Floats) -> float:
    return float(1.4826 * medians(abs(values - medians(values))))
