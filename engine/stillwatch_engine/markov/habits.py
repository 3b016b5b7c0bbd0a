"""What each sensor does by itself in a sample: the plain figures that explain a d_α."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.markov.counts import transitions
from stillwatch_engine.markov.partition import log_likelihood
from stillwatch_engine.markov.significance import FEWEST_BLOCKS
from stillwatch_engine.markov.symbols import MISSING

_PATTERN = 6  # rows of one sensor's own past


@dataclass(frozen=True)
class Shares:
    """For each sensor, how often something happened, and the standard error of that."""

    value: Floats  # NaN if it never could
    error: Floats

    @classmethod
    def of(cls, happened: Bools, could: Bools) -> "Shares":
        """The error comes from the scatter between blocks of rows, since rows are dependent."""
        starts = np.unique(np.arange(FEWEST_BLOCKS) * len(could) // FEWEST_BLOCKS)
        hits, tries = (np.add.reduceat(x, starts, dtype=int) for x in (happened & could, could))
        total = np.where(could.any(axis=0), tries.sum(axis=0), np.nan)
        value = hits.sum(axis=0) / total
        return cls(value, np.sqrt(np.sum((hits - value * tries) ** 2, axis=0) + 1) / total)

    def distance(self, other: "Shares") -> Floats:
        """How many standard errors apart the two are; 0 where either is unknown."""
        gaps = np.abs(self.value - other.value) / np.hypot(self.error, other.error)
        return np.asarray(np.nan_to_num(gaps))


@dataclass(frozen=True)
class Habits:
    levels: Floats  # [3, sensors], the 5%, 50% and 95% points of this sample alone
    above: Shares  # of rows, above the cut of the whole series
    crossings: Shares  # of steps, from one side of that cut to the other
    patterns: Ints  # [sensors, contexts, 2], the counts of each sensor's bit as a chain of its own

    @classmethod
    def of(cls, index: Ints, values: Floats, cuts: Floats) -> "Habits":
        known, above = np.isfinite(values), values > cuts
        steps = known[1:] & known[:-1] & (np.diff(index) == 1)[:, None]
        crossings = Shares.of(above[1:] != above[:-1], steps)
        levels = np.full((3, len(cuts)), np.nan)
        for sensor in np.flatnonzero(known.any(axis=0)).tolist():
            levels[:, sensor] = np.quantile(values[known[:, sensor], sensor], [0.05, 0.5, 0.95])
        patterns = np.zeros((len(cuts), 2**_PATTERN, 2), np.int64)
        for sensor, own in enumerate(patterns):
            bits = np.where(known[:, sensor], above[:, sensor], MISSING)
            codes = transitions(bits, 1, _PATTERN, index)
            own.flat = np.bincount(codes[codes != MISSING], minlength=own.size)
        return cls(levels, Shares.of(above, known), crossings, patterns)

    @property
    def medians(self) -> Floats:
        return np.asarray(self.levels[1])

    def pattern_gaps(self, other: "Habits") -> Floats:
        """For each sensor alone, the likelihood ratio of the two samples, where chance gives 1."""
        gains = [
            log_likelihood(a) + log_likelihood(b) - log_likelihood(a + b)
            for a, b in zip(self.patterns, other.patterns, strict=True)
        ]
        return np.asarray(2 * np.array(gains) / 2**_PATTERN)

    def level_gaps(self, other: "Habits") -> Floats:
        """How far apart the medians are, in the wider usual range, where that is a plain shift.

        It is one if a median lies well outside the other sample's usual range: about two standard
        deviations away for normal data. Elsewhere the result is 0.
        """
        outside = np.zeros(len(self.medians), bool)
        for one, two in ((self, other), (other, self)):
            low, _, high = one.levels
            outside |= np.maximum(low - two.medians, two.medians - high) > 0.1 * (high - low)
        gaps = np.abs(self.medians - other.medians)
        wider = np.maximum(np.ptp(self.levels, axis=0), np.ptp(other.levels, axis=0))
        gaps = gaps / np.maximum(wider, 1e-3 * gaps + 1e-300)
        return np.where(outside & (gaps > 0.2), gaps, 0.0)
