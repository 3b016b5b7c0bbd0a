"""Every reading, once, for as long as the retention lasts."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from stillwatch.model.readings import Reading
from stillwatch.model.times import MICRO
from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.sampling.grid import Readings

ROW = np.dtype([("channel", "<i8"), ("time", "<i8"), ("value", "<f8"), ("lasting", "?")])
Rows: TypeAlias = np.ndarray[Any, np.dtype[np.void]]  # of ROW: many of batch.Reading
ALWAYS = (0, 2**62)

_INSERT = "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)"  # SQLite stores NaN as NULL


def as_readings(rows: Rows) -> Readings:
    return Readings(*(rows[name].copy() for name in ROW.names or ()))


class Writer:
    """Stores readings by their number in ``channels``. Make it inside a transaction."""

    def __init__(self, db: sqlite3.Connection, channels: Sequence[tuple[str, str]]) -> None:
        known = _numbers(db)
        new = dict.fromkeys(name for channel in channels for name in channel if name not in known)
        db.executemany("INSERT INTO names (name) VALUES (?)", [(name,) for name in new])
        numbers = _numbers(db)
        self._db = db
        self._units = [numbers[unit] for unit, _ in channels]
        self._tags = [numbers[tag] for _, tag in channels]

    def add(self, readings: list[Reading]) -> list[Reading]:
        """Returns those that the store did not have."""
        db, units, tags = self._db, self._units, self._tags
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


def stored(
    db: sqlite3.Connection, units: Sequence[str], tags: Sequence[str], span: tuple[int, int]
) -> Rows:
    """A group's readings in time order, with channels numbered as its monitor does."""
    numbers = _numbers(db)
    position = np.full(max(numbers.values(), default=0) + 1, -1)
    for at, tag in enumerate(tags):
        if tag in numbers:
            position[numbers[tag]] = at
    parts = []
    for at, unit in enumerate(units):
        found = db.execute(
            "SELECT tag, time, value, 0 FROM readings WHERE unit = ? AND time >= ? AND time < ?",
            (numbers.get(unit), *span),
        )
        rows = np.fromiter(found, ROW)
        rows = rows[position[rows["channel"]] >= 0]
        rows["channel"] = at * len(tags) + position[rows["channel"]]
        parts.append(rows)
    joined = np.concatenate(parts)
    return joined[np.argsort(joined["time"], kind="stable")]


def standing(
    db: sqlite3.Connection, units: Sequence[str], tags: Sequence[str], first: int, time: int
) -> Rows:
    """The last reading before ``time`` of each tag from position ``first`` on."""
    numbers = _numbers(db)
    query = (
        "SELECT time, value FROM readings WHERE unit = ? AND time < ? AND tag = ?"
        " ORDER BY time DESC LIMIT 1"
    )
    found = [
        (at * len(tags) + position, *row, False)
        for at, unit in enumerate(units)
        for position in range(first, len(tags))
        for row in db.execute(query, (numbers.get(unit), time, numbers.get(tags[position])))
    ]
    return np.array(found, ROW)


def extent(db: sqlite3.Connection, unit: str) -> tuple[int, int] | None:
    """The times of a unit's oldest and newest readings."""
    end = "(SELECT {}(time) FROM readings WHERE unit = (SELECT id FROM names WHERE name = :unit))"
    query = f"SELECT {end.format('min')}, {end.format('max')}"
    oldest, newest = db.execute(query, {"unit": unit}).fetchone()
    return None if oldest is None else (oldest, newest)


def means(
    db: sqlite3.Connection, unit: str, tags: Sequence[str], span: tuple[int, int], period: int
) -> tuple[Ints, Floats]:
    """The start of each period that has a reading, and each tag's mean in it, NaN for none."""
    rows = stored(db, [unit], tags, span)
    rows = rows[~np.isnan(rows["value"])]
    starts, row = np.unique(rows["time"] // period * period, return_inverse=True)
    cell, cells = row * len(tags) + rows["channel"], len(starts) * len(tags)
    with np.errstate(invalid="ignore"):
        mean = np.bincount(cell, rows["value"], cells) / np.bincount(cell, minlength=cells)
    return starts, mean.reshape(len(starts), len(tags))


def stretches(
    db: sqlite3.Connection, units: Sequence[str], span: tuple[int, int], period: int, samples: int
) -> Iterator[tuple[int, int]]:
    """Cuts ``span`` into pieces of whole periods that are small enough to read, skipping gaps."""
    query = (
        "SELECT min(time) FROM readings"
        " WHERE unit = (SELECT id FROM names WHERE name = ?) AND time >= ? AND time < ?"
    )
    start, end = span
    while firsts := [
        time for unit in units if (time := db.execute(query, (unit, start, end)).fetchone()[0])
    ]:
        first = min(firsts)
        start = min((first // period + samples) * period, end)
        yield first, start


def prune(db: sqlite3.Connection, unit: str, retention: float, at_most: float) -> bool:
    """Drops what is older than ``retention`` by the unit's own clock. True if more is left."""
    if (times := extent(db, unit)) is None:
        return False
    limit = times[1] - round(retention * MICRO)
    cut = min(limit, times[0] + round(at_most * MICRO))
    db.execute(
        "DELETE FROM readings WHERE unit = (SELECT id FROM names WHERE name = ?) AND time < ?",
        (unit, cut),
    )
    db.execute("DELETE FROM dissimilarities WHERE unit = ? AND time < ?", (unit, limit / MICRO))
    return cut < limit


def _numbers(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT name, id FROM names"))
