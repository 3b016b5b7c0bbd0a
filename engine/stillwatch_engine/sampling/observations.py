"""Samples of one group, as the analyses receive them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Observations:
    """``n`` rows for a group of ``U`` units. All arrays are C-contiguous; NaN is a missing value.

    Row ``r`` covers ``[index[r] * period, (index[r] + 1) * period)``. Each unit's own rows come in
    increasing ``index``, and a jump of more than 1 is a gap. Twins normally share their rows. One
    that fell behind is absent (all NaN) while the others go on, and its backlog follows in rows of
    its own, so ``index`` as a whole can step back.
    """

    index: Ints  # [n]
    present: Bools  # [n, U] the row holds a sample of this unit
    active: Bools  # [n, U] present, running, settled and not paused
    sensors: Floats  # [n, U, S]
    fresh: Bools  # [n, U, S] read in this period, as opposed to held or missing
    conditions: Floats  # [n, U, C]
    indicators: Floats  # [n, U, W] the wear indicators' values, unsmoothed

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: slice | Bools | Ints) -> "Observations":
        return Observations(**{name: array[rows] for name, array in vars(self).items()})

    @staticmethod
    def join(parts: Sequence["Observations"]) -> "Observations":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Observations(*map(np.concatenate, columns))
