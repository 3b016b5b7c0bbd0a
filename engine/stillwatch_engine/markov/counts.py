"""How often each symbol followed each context. Only what was seen is stored."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Ints
from stillwatch_engine.markov.symbols import MISSING

CODE_BITS = 62


@dataclass(frozen=True)
class Counts:
    """The paper's N(s, a). A transition's code is its symbols in a row, the newest lowest."""

    bits: int  # of a symbol, so that the alphabet has 2**bits
    codes: Ints  # increasing
    times: Ints  # how often each code was seen; never 0

    @classmethod
    def tally(cls, bits: int, codes: Ints, times: Ints | None = None) -> "Counts":
        """Add up codes that may repeat, leaving out those that are MISSING."""
        seen = codes != MISSING
        if times is None:
            return cls(bits, *np.unique(codes[seen], return_counts=True))
        distinct, place = np.unique(codes[seen], return_inverse=True)
        return cls(bits, distinct, np.bincount(place, times[seen]).astype(np.int64))

    @property
    def alphabet(self) -> int:
        return 1 << self.bits

    @property
    def n(self) -> int:
        return int(self.times.sum())

    def __add__(self, other: "Counts") -> "Counts":
        codes = np.concatenate([self.codes, other.codes])
        return Counts.tally(self.bits, codes, np.concatenate([self.times, other.times]))


def highest_order(bits: int) -> int:
    """The longest context whose transitions still fit in a code."""
    return CODE_BITS // bits - 1


def default_order(n: int, bits: int) -> int:
    """The paper's rule, ⌊log n / log |A|⌋, and at least 1.

    >>> default_order(22_320, 5)
    2
    """
    return max(1, (n.bit_length() - 1) // bits)


def transitions(symbols: Ints, bits: int, order: int, index: Ints | None = None) -> Ints:
    """The code of the transition that ends at each row; MISSING where it would span a gap.

    ``index`` gives the rows' increasing places on the sampling grid, if some may be left out.

    >>> transitions(np.array([1, 0, 1, MISSING, 1, 1]), bits=1, order=1)
    array([-1,  2,  1, -1, -1,  3])
    """
    if not 1 <= order <= highest_order(bits):
        raise ValueError(f"with {bits} sensors the order must be from 1 to {highest_order(bits)}")
    codes = np.full(len(symbols), MISSING)
    if (n := len(symbols) - order) > 0:
        joined = np.zeros(n, np.int64)
        whole = np.ones(n, bool) if index is None else index[order:] - index[:n] == order
        for lag in range(order + 1):
            joined = joined << bits | symbols[lag : lag + n]
            whole &= symbols[lag : lag + n] != MISSING
        codes[order:][whole] = joined[whole]
    return codes


def count(symbols: Ints, bits: int, order: int, index: Ints | None = None) -> Counts:
    """The counts of a whole series."""
    return Counts.tally(bits, transitions(symbols, bits, order, index))
