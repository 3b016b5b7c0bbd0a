"""The first stretch of each sensor: the running time from which it learned, or relearned."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Ints
from stillwatch_engine.drift.inputs import NEVER
from stillwatch_engine.facts import Stretch


@dataclass
class Stretches:
    """For each sensor of one unit, the indices of its first and last row."""

    first: Ints
    last: Ints
    rows: Ints  # active rows seen so far
    done: Bools
    rebaseline: Ints  # which of the unit's rebaselines began the stretch

    @classmethod
    def of(cls, sensors: Sequence[str], known: Iterable[Stretch] = ()) -> Self:
        """Of two that are known for one sensor, the later counts."""
        never, rows = np.full(len(sensors), NEVER), np.zeros(len(sensors), np.int64)
        stretches = cls(never, never.copy(), rows, rows.astype(bool), rows.copy())
        for it in known:
            at = sensors.index(it.sensor)
            stretches.first[at], stretches.last[at] = it.span or (NEVER, NEVER)
            stretches.rows[at], stretches.done[at] = it.samples, it.complete
            stretches.rebaseline[at] = it.rebaseline
        return stretches

    def each(self, unit: str, sensors: Sequence[str], *, replaced: bool) -> Iterator[Stretch]:
        columns = (array.tolist() for array in vars(self).values())
        for sensor, first, last, rows, done, rebaseline in zip(sensors, *columns, strict=True):
            span = (first, last) if rows else None
            yield Stretch(unit, sensor, span, rows, done, rebaseline, replaced)

    def left(self, learn: int) -> int:
        """No stretch is complete in fewer rows."""
        return max(learn - int(self.rows[~self.done].max(initial=0)), 1)

    def restart(self, sensors: Bools) -> None:
        self.first[sensors] = self.last[sensors] = NEVER
        self.rows[sensors] = 0
        self.done[sensors] = False

    def extend(self, sensors: Bools, index: Ints) -> None:
        if len(index):
            self.first[sensors & (self.rows == 0)] = index[0]
            self.last[sensors] = index[-1]
            self.rows[sensors] += len(index)

    def holds(self, index: Ints) -> Bools:
        """[S, n] where the stretch is complete."""
        return (index >= self.first[:, None]) & (index <= self.last[:, None]) & self.done[:, None]
