"""Every reading, once, for as long as the retention lasts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from stillwatch.model.readings import Reading
from stillwatch.store import names
from stillwatch.store.database import Database
from stillwatch.store.retention import first_within
from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.sampling.grid import Readings

ROW = np.dtype([("channel", "<i8"), ("time", "<i8"), ("value", "<f8"), ("lasting", "?")])
Rows: TypeAlias = np.ndarray[Any, np.dtype[np.void]]  # of ROW: many of Reading
ALWAYS = (0, 2**62)
VALUES_AT_ONCE = 500_000  # in one piece of a long read

_INSERT = "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)"  # SQLite stores NaN as NULL


def as_readings(rows: Rows) -> Readings:
    return Readings(*(rows[name].copy() for name in ROW.names or ()))


class Writer:
    """Stores readings by their number in ``channels``, whose names must be numbered."""

    def __init__(self, db: Database, channels: Sequence[tuple[str, str]]) -> None:
        numbers = names.known(db, chain.from_iterable(channels))
        self._units = [numbers[unit] for unit, _ in channels]
        self._tags = [numbers[tag] for _, tag in channels]

    def add(self, db: Database, readings: list[Reading]) -> list[Reading]:
        """Returns those that the store did not have."""
        units, tags = self._units, self._tags
        rows = [
            (units[channel], time, tags[channel], value) for channel, time, value, _ in readings
        ]
        db.execute("SAVEPOINT all_new")
        if db.executemany(_INSERT, rows).rowcount < len(rows):
            db.execute("ROLLBACK TO all_new")
            fresh = [db.execute(_INSERT, row).rowcount for row in rows]
            readings = [reading for reading, new in zip(readings, fresh, strict=True) if new]
        db.execute("RELEASE all_new")
        return readings


def stored(db: Database, units: Sequence[str], tags: Sequence[str], span: tuple[int, int]) -> Rows:
    """A group's readings in time order, with channels numbered as its monitor does."""
    numbers = names.known(db, [*units, *tags])
    places = {numbers[tag]: at for at, tag in enumerate(tags) if tag in numbers}
    parts = []
    for at, unit in enumerate(units):
        found = db.execute(
            "SELECT tag, time, value, 0 FROM readings WHERE unit = ? AND time >= ? AND time < ?",
            (numbers.get(unit), *span),
        )
        rows = np.fromiter(found, ROW)
        position = positions(rows["channel"], places)
        rows["channel"] = at * len(tags) + position
        parts.append(rows[position >= 0])
    joined = np.concatenate(parts)
    return joined[np.argsort(joined["time"], kind="stable")]


def positions(numbers: Ints, places: Mapping[int, int]) -> Ints:
    """The place of each tag's number, or -1."""
    table = np.full(max(numbers.max(initial=0), *places, 0) + 1, -1)
    table[list(places)] = list(places.values())
    return table[numbers]


def last_before(db: Database, unit: str, tag: str, time: int) -> float | None:
    """The value of a tag's last reading before ``time``, or None if it has none."""
    numbers = names.known(db, [unit, tag])
    query = (
        "SELECT value FROM readings WHERE unit = ? AND time < ? AND tag = ?"
        " ORDER BY time DESC LIMIT 1"
    )
    row = db.execute(query, (numbers.get(unit), time, numbers.get(tag))).fetchone()
    return row and (math.nan if row[0] is None else row[0])


def means(
    db: Database, unit: str, tags: Sequence[str], span: tuple[int, int], period: int
) -> tuple[Ints, Floats]:
    """The start of each period that has a reading, and each tag's mean in it, NaN for none."""
    rows = stored(db, [unit], tags, span)
    rows = rows[~np.isnan(rows["value"])]
    starts, row = np.unique(rows["time"] // period * period, return_inverse=True)
    cell, cells = row * len(tags) + rows["channel"], len(starts) * len(tags)
    with np.errstate(invalid="ignore"):
        mean = np.bincount(cell, rows["value"], cells) / np.bincount(cell, minlength=cells)
    return starts, mean.reshape(len(starts), len(tags))


def pieces(
    db: Database, units: Sequence[str], span: tuple[int, int], period: int, samples: int
) -> Iterator[tuple[int, int]]:
    """Cuts ``span`` into pieces of whole periods that are small enough to read, skipping gaps."""
    start, end = span
    while firsts := [time for unit in units if (time := first_within(db, unit, (start, end)))]:
        first = min(firsts)
        start = min((first // period + samples) * period, end)
        yield first, start
