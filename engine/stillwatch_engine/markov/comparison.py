"""A live comparison, copied out of the windows so that it can be measured elsewhere."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from stillwatch_engine.arrays import Ints
from stillwatch_engine.markov import sliding
from stillwatch_engine.markov.counts import Counts, default_order
from stillwatch_engine.markov.dissimilarity import Dissimilarity, dissimilarity, pooled
from stillwatch_engine.markov.partition import fit
from stillwatch_engine.markov.symbols import ENOUGH_COVER

PAST = "past"
_MASKS = np.arange(sliding.ALL_SLOTS + 1)
_WITHIN = (_MASKS[:, None] & _MASKS == _MASKS[:, None]).astype(np.float64)
_SIZES = np.bitwise_count(_MASKS)


@dataclass(frozen=True)
class Comparison:
    unit: str
    against: str  # PAST, or the twin's name
    window: float  # seconds
    sensors: tuple[str, ...]  # those that form the symbols
    slots: int
    order: int
    alpha: float
    ours: Ints  # entries
    theirs: Ints

    def measure(self) -> Dissimilarity:
        """Fit the partitions. This shares nothing with the windows, and changes nothing."""
        return dissimilarity(*self._counts(), self.alpha)

    def measure_pooled(self) -> Dissimilarity:
        """The same without the separate form, which takes two more fits."""
        a, b = self._counts()
        return Dissimilarity(pooled(a, b, fit(a + b, self.alpha)), None)

    def _counts(self) -> tuple[Counts, Counts]:
        project = partial(sliding.project, slots=self.slots, order=self.order)
        return project(self.ours), project(self.theirs)


def common_ground(ours: Ints, theirs: Ints, slots: int, fewest: int) -> tuple[int, int] | None:
    """The slots and the order at which to compare, or None if there are too few transitions.

    It takes as many of ``slots`` as it can while each side keeps half of its transitions.
    """
    cover = np.array([_transitions(side) for side in (ours, theirs)])
    allowed = (_MASKS & slots == _MASKS) & (_MASKS != 0)
    needed = np.maximum(ENOUGH_COVER * cover[:, allowed].max(axis=1, initial=0), fewest)
    allowed &= (cover >= needed[:, None]).all(axis=0)
    if not allowed.any():
        return None
    n = cover.min(axis=0)
    best = int(np.lexsort((n, _SIZES, allowed))[-1])
    return best, min(sliding.ORDER, default_order(int(n[best]), best.bit_count()))


def _transitions(entries: Ints) -> Ints:
    """For every mask of slots, the number of transitions in which all of them are known."""
    exact = np.bincount(sliding.known_slots(entries), sliding.times(entries), len(_MASKS))
    return np.asarray(_WITHIN @ exact, np.int64)
