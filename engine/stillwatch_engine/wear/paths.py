"""Many paths of readings in flat arrays, so that work on them needs no loop over the paths."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Paths:
    """Readings sorted by path, then by strictly increasing time. Paths count 0, 1, 2 and so on."""

    path: Ints
    time: Floats
    level: Floats

    @classmethod
    def join(cls, pieces: Sequence[tuple[Floats, Floats]]) -> "Paths":
        times, levels = zip(*pieces, strict=True)
        path = np.repeat(np.arange(len(times)), [len(time) for time in times])
        return cls(path, np.concatenate(times), np.concatenate(levels))

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def first(self) -> Ints:
        return run_starts(self.path)

    @cached_property
    def last(self) -> Ints:
        return np.append(self.first[1:] - 1, len(self.path) - 1)

    @cached_property
    def duration(self) -> Floats:
        return self.time[self.last] - self.time[self.first]

    @property
    def typical_duration(self) -> float:
        """The length of the path on which a reading typically lies; short paths count little."""
        lengths = np.sort(self.duration)
        return float(lengths[np.cumsum(lengths).searchsorted(lengths.sum() / 2)])

    def at(self, level: Floats) -> "Paths":
        return Paths(self.path, self.time, level)

    def one(self, path: int) -> tuple[Floats, Floats]:
        rows = slice(self.first[path], self.last[path] + 1)
        return self.time[rows], self.level[rows]

    def select(self, chosen: Bools) -> "Paths":
        rows = chosen[self.path]
        return Paths((np.cumsum(chosen) - 1)[self.path[rows]], self.time[rows], self.level[rows])

    def sample(self, most: int) -> "Paths":
        return self.select(np.random.default_rng(0).permutation(len(self)) < most)

    def steps(self) -> tuple[Ints, Floats, Floats]:
        """The path, length and growth of each step between two readings."""
        within = self.path[1:] == self.path[:-1]
        return self.path[1:][within], np.diff(self.time)[within], np.diff(self.level)[within]

    def blocks(self, length: float) -> tuple["Paths", Floats]:
        """Means over blocks of about ``length``, two at least, and the time that each one spans."""
        age = self.time - self.time[self.first][self.path]
        count = np.maximum(np.rint(self.duration / length), 2)
        count = np.where(self.last - self.first < 1.5 * count, np.inf, count)[self.path]
        share = age / np.maximum(self.duration, 1e-300)[self.path]
        with np.errstate(invalid="ignore"):
            block = np.where(np.isinf(count), age, np.minimum(np.floor(share * count), count - 1))
        starts = run_starts(self.path, block)
        sizes = np.diff(starts, append=len(block))
        time, level = (np.add.reduceat(each, starts) / sizes for each in (self.time, self.level))
        span = (self.time[starts + sizes - 1] - self.time[starts]) * (sizes + 1) / sizes
        return Paths(self.path[starts], time, level), span

    def rising(self) -> "Paths":
        """Only the readings above all before them and below all after them, and the two ends.

        A step that shows no growth thereby joins its neighbours, and each path keeps its total
        growth and time. A path that did not grow at all is given a trace of growth.
        """
        keep = np.ones(len(self.path), dtype=bool)
        level = self.level.copy()
        path, steps, growths = self.steps()
        trace = 0.01 * abs(growths).sum() / steps.sum()
        for stalled in np.unique(path[growths <= 0]):
            first, last = self.first[stalled], self.last[stalled]
            own = level[first : last + 1]
            own[-1] = max(own[-1], own[0] + trace * self.duration[stalled])
            keep[first + 1 : last] = (own[1:-1] > np.maximum.accumulate(own)[:-2]) & (
                own[1:-1] <= np.minimum.accumulate(own[::-1])[::-1][2:]
            )
            keep[first + 1 : last] &= own[1:-1] < own[-1]
        return Paths(self.path[keep], self.time[keep], level[keep])


def run_starts(*keys: Ints | Floats) -> Ints:
    """Where each run of rows with equal keys starts."""
    starts = np.zeros(len(keys[0]), dtype=bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(starts)
