"""The rows that define normal for one unit. Every model is a function of these alone.

Each sensor learns from its own stretch of rows, so that one can be given a new normal while the
others keep theirs. A unit also keeps its rows from its twins' stretches, to be compared with them.
"""

from dataclasses import dataclass, field

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.drift.layout import NEVER
from stillwatch_engine.drift.screening import LARGEST

MOST_ROWS = 32_768  # of a longer stretch, evenly spaced pieces are kept
PIECE = 1024


def thinning(learn: int) -> int:
    """One piece in this many is kept."""
    return -(-learn // MOST_ROWS)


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

    @classmethod
    def create(cls, sensors: int) -> "Stretches":
        never = np.full(sensors, NEVER)
        return cls(never, never.copy(), np.zeros(sensors, np.int64), np.zeros(sensors, bool))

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

    def record(self, index: Ints, values: Floats, learn: int) -> None:
        if (every := thinning(learn)) > 1:
            kept = index // PIECE % every == 0
            index, values = index[kept], values[kept]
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
