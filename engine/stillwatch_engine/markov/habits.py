"""What each sensor does by itself in a sample: the plain figures that explain a d_α."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.markov.significance import FEWEST_BLOCKS
from stillwatch_engine.markov.symbols import medians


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
    medians: Floats  # of this sample alone
    above: Shares  # of rows, above the cut of the whole series
    crossings: Shares  # of steps, from one side of that cut to the other

    @classmethod
    def of(cls, index: Ints, values: Floats, cuts: Floats) -> "Habits":
        known, above = np.isfinite(values), values > cuts
        steps = known[1:] & known[:-1] & (np.diff(index) == 1)[:, None]
        crossings = Shares.of(above[1:] != above[:-1], steps)
        return cls(medians(values), Shares.of(above, known), crossings)
