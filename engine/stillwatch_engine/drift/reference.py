"""The rows that define normal for one unit. Every model is a function of these alone.

Each sensor learns from its own stretch of rows, so that one can be given a new normal while the
others keep theirs. A unit also keeps its rows from its twins' stretches, to be compared with them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.drift.layout import NEVER
from stillwatch_engine.drift.screening import LARGEST
from stillwatch_engine.facts import ReferenceSamples, Stretch

MOST_ROWS = 32_768  # of a longer stretch, evenly spaced pieces are kept
PIECE = 1024


def thinning(learn: int) -> int:
    """One piece in this many is kept."""
    return -(-learn // MOST_ROWS)


def survives_thinning(index: Ints, length: int) -> Bools:
    kept: Bools = index // PIECE % thinning(length) == 0
    return kept


def grouped(first: Ints, last: Ints, chosen: Bools) -> dict[tuple[int, int], Ints]:
    """The ``chosen`` sensors, by their first and last index."""
    spans = sorted(set(zip(first[chosen].tolist(), last[chosen].tolist(), strict=True)))
    return {(a, b): np.flatnonzero(chosen & (first == a) & (last == b)) for a, b in spans}


@dataclass
class Stretches:
    """For each sensor, the indices of its first and last reference row."""

    first: Ints
    last: Ints
    rows: Ints  # active rows seen so far
    done: Bools
    rebaseline: Ints  # which of the unit's rebaselines began the stretch

    @classmethod
    def create(cls, sensors: int) -> "Stretches":
        never = np.full(sensors, NEVER)
        rows = np.zeros(sensors, np.int64)
        return cls(never, never.copy(), rows, np.zeros(sensors, bool), rows.copy())

    @classmethod
    def of(cls, sensors: Sequence[str], known: Iterable[Stretch]) -> "Stretches":
        """Of two that are known for one sensor, the later counts."""
        stretches = cls.create(len(sensors))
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

    def restart(self, sensors: Bools) -> None:
        self.first[sensors] = self.last[sensors] = NEVER
        self.rows[sensors] = 0
        self.done[sensors] = False

    def extend(self, sensors: Bools, index: Ints) -> None:
        if len(index):
            self.first[sensors & (self.rows == 0)] = index[0]
            self.last[sensors] = index[-1]
            self.rows[sensors] += len(index)

    def learned(self) -> dict[tuple[int, int], Ints]:
        return grouped(self.first, self.last, self.done)

    def spans(self) -> set[tuple[int, int]]:
        return set(zip(self.first.tolist(), self.last.tolist(), strict=True))


@dataclass
class Reference:
    stretches: Stretches
    index: Ints  # [capacity]
    values: Singles  # [capacity, channels] sensors (NaN unless fresh), conditions, indicators
    size: int = 0
    undo: list[Stretches] = field(default_factory=list)  # as before the last rebaseline

    @classmethod
    def create(cls, sensors: int, channels: int) -> "Reference":
        nothing = np.zeros((0, channels), np.float32)
        return cls(Stretches.create(sensors), np.zeros(0, np.int64), nothing)

    def add(self, samples: ReferenceSamples, indicators: Floats, kept: Bools) -> None:
        """Only a fresh reading that is not suspect counts, and only a row with a fresh one."""
        usable = np.where(samples.fresh & ~samples.suspect, samples.sensors, np.nan)
        kept = kept & samples.fresh.any(axis=1)
        index, values = (
            samples.index[kept],
            np.hstack([usable, samples.conditions, indicators])[kept],
        )
        end = self.size + len(index)
        if end > len(self.index):
            spare = -end % PIECE + end - len(self.index)
            self.index = np.pad(self.index, (0, spare))
            self.values = np.pad(self.values, ((0, spare), (0, 0)))
        self.index[self.size : end] = index
        self.values[self.size : end] = np.where(np.abs(values) <= LARGEST, values, np.nan)
        self.size = end

    def tidy(self, spans: set[tuple[int, int]]) -> None:
        """Sort the rows, and keep those within ``spans``. Of two with one index, the newer wins."""
        index, newest = np.unique(self.index[: self.size][::-1], return_index=True)
        kept = np.any([(index >= first) & (index <= last) for first, last in spans], axis=0)
        self.index, self.values = index[kept], self.values[self.size - 1 - newest[kept]]
        self.size = len(self.index)

    def between(self, first: int, last: int) -> tuple[Ints, Singles]:
        """A copy of tidy rows, without the readings that a sensor gave before its own stretch."""
        kept = (self.index >= first) & (self.index <= last)
        index, values = self.index[kept], self.values[kept]
        outdated = (index[:, None] < self.stretches.first) | ~self.stretches.done
        values[:, : outdated.shape[1]][outdated] = np.nan
        return index, values
