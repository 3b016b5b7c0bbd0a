"""Transition counts over a window of time that slides in O(1) a sample.

A row is kept as a *mark*: for each of SLOTS sensors, one bit that says whether its value is known
and one that says whether it is above its cut, and a flag on the rows of the reference. 0 is a row
with nothing in it. A *key* is a row's mark beside those of the two rows before it, and an *entry*
is a key beside its count. Because keys record what was missing, the sensors and the order can be
chosen when two windows are compared, so a sensor that fails takes no other with it.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.compiled import compiled
from stillwatch_engine.markov.counts import Counts
from stillwatch_engine.markov.symbols import MISSING

SLOTS = 6
ORDER = 2
LONGEST_SPAN = 1 << 22  # rows
ALL_SLOTS = (1 << SLOTS) - 1
_MARK_BITS = 2 * SLOTS
_MARK = (1 << _MARK_BITS) - 1
REFERENCE = 1 << _MARK_BITS
_COUNT_BITS = 24
_COUNT = (1 << _COUNT_BITS) - 1
_CHUNK = 1024  # rows; the table needs room for all of them to be new
_Ring: TypeAlias = np.ndarray[Any, np.dtype[np.uint16]]


@dataclass
class SlidingCounts:
    """The transitions that end in the last ``span`` periods."""

    span: int
    ring: Ints  # the marks by index, four to an element
    table: Ints  # entries, hashed with linear probing; a count of 0 stays until the next rehash
    used: int = 0  # places of the table that are taken
    last: int | None = None  # index of the newest row

    @classmethod
    def create(cls, span: int) -> "SlidingCounts":
        return cls(span, np.zeros((span + ORDER) // 4 + 1, np.int64), np.zeros(0, np.int64))

    def add(self, index: Ints, marks: Ints) -> None:
        """Take in rows of increasing index, and let go of what they push out."""
        for start in range(0, len(index), _CHUNK):
            rows = index[start : start + _CHUNK]
            if self.used + len(rows) > 0.85 * len(self.table):
                entries = self.entries()
                self.table = np.zeros(3 * (len(entries) + len(rows)) // 2 + 64, np.int64)
                self.used = _refill(self.table, entries)
            last = int(rows[0]) - 1 if self.last is None else self.last
            ring, chunk = self.ring.view(np.uint16), marks[start : start + _CHUNK]
            self.used, self.last = _slide(ring, self.table, self.span, self.used, last, rows, chunk)

    def entries(self) -> Ints:
        """A copy of the counts, in no particular order."""
        entries: Ints = self.table[self.table & _COUNT != 0]
        return entries


def mark_rows(
    index: Ints, take: Bools, values: Floats, unit: int, columns: Ints, cuts: Floats
) -> tuple[Ints, Ints]:
    """Index and mark of one unit's rows, from ``take`` [n, U] and ``values`` [n, U, S].

    Each slot has a column of ``values`` and a cut, which is NaN if the slot is not in use.
    """
    kept, marks = np.empty(len(index), np.int64), np.empty(len(index), np.int64)
    n = _mark(index, take, values, unit, columns, cuts, kept, marks)
    return kept[:n], marks[:n]


def after_reference(entries: Ints) -> Ints:
    later: Ints = entries[entries >> (_COUNT_BITS + (ORDER + 1) * _MARK_BITS) == 0]
    return later


def known_slots(entries: Ints, order: int = ORDER) -> Ints:
    """For each entry, a mask of the slots that are known all through its transition."""
    known = np.full(len(entries), ALL_SLOTS)
    for lag in range(order + 1):
        known &= entries >> (_COUNT_BITS + lag * _MARK_BITS + SLOTS)
    return known


def times(entries: Ints) -> Ints:
    return entries & _COUNT


def project(entries: Ints, slots: int, order: int) -> Counts:
    """The counts that the sensors in the mask ``slots`` give, at an order up to ORDER."""
    chosen = [slot for slot in range(SLOTS) if slots >> slot & 1]
    every = np.arange(ALL_SLOTS + 1)
    symbol = np.sum([(every >> slot & 1) << bit for bit, slot in enumerate(chosen)], axis=0)
    codes = np.zeros(len(entries), np.int64)
    for lag in range(order + 1):
        above = entries >> (_COUNT_BITS + lag * _MARK_BITS) & ALL_SLOTS
        codes |= symbol[above] << lag * len(chosen)
    codes[known_slots(entries, order) & slots != slots] = MISSING
    return Counts.tally(len(chosen), codes, times(entries))


@compiled
def _mark(
    index: Ints,
    take: Bools,
    values: Floats,
    unit: int,
    columns: Ints,
    cuts: Floats,
    kept: Ints,
    marks: Ints,
) -> int:
    n = 0
    for row in range(len(index)):
        if take[row, unit]:
            mark = 0
            for slot in range(len(cuts)):
                if cuts[slot] == cuts[slot]:
                    # Cuts are learned in single precision, and a tie must stay a tie.
                    value = np.float32(values[row, unit, columns[slot]])
                    if value - value == 0:
                        mark |= ((1 << SLOTS) + (value > cuts[slot])) << slot
            kept[n], marks[n] = index[row], mark
            n += 1
    return n


@compiled
def _bump(table: Ints, key: int, change: int) -> int:
    """Change a key's count, and return 1 if that took a new place."""
    mixed = key % 0x7FFFFFFF * 0x61C88647 & 0x7FFFFFFF  # must not overflow: LLVM assumes so
    place = mixed * len(table) >> 31
    while table[place] != 0:
        if table[place] >> _COUNT_BITS == key:
            table[place] += change
            return 0
        place = place + 1 if place + 1 < len(table) else 0
    table[place] = (key << _COUNT_BITS) + change
    return 1


@compiled
def _refill(table: Ints, entries: Ints) -> int:
    for at in range(len(entries)):
        _bump(table, entries[at] >> _COUNT_BITS, entries[at] & _COUNT)
    return len(entries)


@compiled
def _slide(
    ring: _Ring, table: Ints, span: int, used: int, last: int, index: Ints, marks: Ints
) -> tuple[int, int]:
    size = len(ring)
    head = last % size  # a negative place in the ring counts from its end
    for row in range(len(index)):
        if index[row] - last > size:
            for place in range(size):
                ring[place] = 0
            for place in range(len(table)):
                table[place] = 0
            used, last = 0, index[row] - 1
            head = last % size
        while last < index[row]:
            last += 1
            head = head + 1 if head + 1 < size else 0
            ring[head] = marks[row] if last == index[row] else 0
            for change in range(-1, 2, 2):
                at = head - span if change < 0 else head
                mark = np.int64(ring[at])
                if mark & _MARK:
                    key = mark >> _MARK_BITS
                    for lag in range(ORDER, -1, -1):
                        key = key << _MARK_BITS | np.int64(ring[at - lag]) & _MARK
                    used += _bump(table, int(key), change)
    return used, last
