"""What a unit keeps while it learns, and what that becomes once its medians are known."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles
from stillwatch_engine.markov.sliding import REFERENCE, SlidingCounts, mark_rows
from stillwatch_engine.markov.symbols import cut_points

MOST_ROWS = 16_384
_RUN = 64  # rows that are kept or dropped together, so that their transitions survive


@dataclass
class Track:
    """A unit that has learned. Its cuts are frozen, or its counts could not be compared."""

    cuts: Floats  # for each slot; NaN if the unit has none
    moving: int  # mask of the slots whose bit varied while learning
    first: int  # index of the first row
    reference: Ints  # entries
    windows: list[SlidingCounts]

    @property
    def slots(self) -> int:
        return sum(1 << int(slot) for slot in np.flatnonzero(~np.isnan(self.cuts)))


@dataclass
class ReferenceRows:
    """The rows learned so far. Of more than MOST_ROWS, evenly spaced runs are kept."""

    index: Ints
    values: Singles  # [rows, S]; both arrays have room to spare after ``kept`` rows
    kept: int = 0
    seen: int = 0
    stride: int = 1

    @classmethod
    def create(cls, sensors: int) -> "ReferenceRows":
        return cls(np.zeros(0, np.int64), np.zeros((0, sensors), np.float32))

    def add(self, index: Ints, values: Floats, learn: int) -> None:
        self.seen += len(index)
        while True:
            if self.stride > 1:
                keep = index // _RUN % self.stride == 0
                index, values = index[keep], values[keep]
            if self.kept + len(index) <= MOST_ROWS:
                break
            self.stride *= 2
            stay = np.flatnonzero(self.index[: self.kept] // _RUN % self.stride == 0)
            self.index, self.values, self.kept = self.index[stay], self.values[stay], len(stay)
        end = self.kept + len(index)
        if end > len(self.index):
            spare = max(end, min(2 * end, learn, MOST_ROWS)) - len(self.index)
            self.index = np.pad(self.index, (0, spare))
            self.values = np.pad(self.values, ((0, spare), (0, 0)))
        self.index[self.kept : end] = index
        with np.errstate(over="ignore"):  # too large for any sensor: infinite, and so missing
            self.values[self.kept : end] = values
        self.kept = end

    def columns(self, columns: Ints) -> Floats:
        """The rows of these columns, where -1 stands for one that is all missing."""
        picked = self.values[: self.kept, columns].astype(np.float64, order="C")
        picked[:, columns < 0] = np.nan
        return picked

    def track(self, columns: Ints, spans: list[int]) -> Track:
        """Split the rows at their medians, count them as the reference, and fill the windows."""
        index, values = self.index[: self.kept], self.columns(columns)
        cuts = cut_points(values)
        moving = (values > cuts).any(axis=0)
        everything = np.ones((self.kept, 1), bool)
        _, marks = mark_rows(index, everything, values[:, None], 0, np.arange(len(cuts)), cuts)

        # With every gap cut to two rows, a window of bounded length holds the whole reference.
        close = np.cumsum(np.minimum(np.diff(index, prepend=index[:1]), 3))
        reference = SlidingCounts.create(3 * self.kept + 1)
        reference.add(close, marks)
        windows = [SlidingCounts.create(span) for span in spans]
        for window in windows:
            window.add(index, marks | REFERENCE)
        mask = sum(1 << int(slot) for slot in np.flatnonzero(moving))
        first = int(index[0]) if self.kept else 0
        return Track(cuts, mask, first, np.sort(reference.entries()), windows)
