"""Deletes old readings, but for those that have a reprieve."""

import time

from stillwatch.model.times import MICRO, merged_spans
from stillwatch.store.database import Database

REPRIEVE = 7 * 86_400.0  # seconds on the wall clock, from when a daemon first sees it

_OF_UNIT = "readings WHERE unit = (SELECT id FROM names WHERE name = ?)"


def extent(db: Database, unit: str) -> tuple[int, int] | None:
    """The times of a unit's oldest and newest readings."""
    query = f"SELECT (SELECT min(time) FROM {_OF_UNIT}), (SELECT max(time) FROM {_OF_UNIT})"
    oldest, newest = db.execute(query, (unit, unit)).fetchone()
    return None if oldest is None else (oldest, newest)


def first_within(db: Database, unit: str, span: tuple[int, int]) -> int | None:
    """The time of a unit's oldest reading in a span."""
    query = f"SELECT min(time) FROM {_OF_UNIT} AND time >= ? AND time < ?"
    first: int | None = db.execute(query, (unit, *span)).fetchone()[0]
    return first


def reprieve(db: Database, unit: str, first: float, last: float) -> None:
    db.execute("INSERT INTO reprieves VALUES (?, ?, ?, NULL)", (unit, first, last))


def reprieve_all(db: Database) -> None:
    for (unit,) in db.execute("SELECT unit FROM units").fetchall():
        if times := extent(db, unit):
            reprieve(db, unit, times[0] / MICRO, times[1] / MICRO)


def end_reprieves(db: Database) -> None:
    db.execute("DELETE FROM reprieves")


def prune(db: Database, unit: str, retention: float, at_most: float) -> bool:
    """Drops ``at_most`` seconds of what is older than ``retention`` by the unit's own clock.

    Returns whether more may be left.
    """
    now = time.time()
    query = "UPDATE reprieves SET until = ? WHERE unit = ? AND until IS NULL"
    db.execute(query, (now + REPRIEVE, unit))
    db.execute("DELETE FROM reprieves WHERE unit = ? AND until < ?", (unit, now))
    if (times := extent(db, unit)) is None:
        return False
    reprieved = db.execute("SELECT first, last FROM reprieves WHERE unit = ?", (unit,))
    kept = [(round(first * MICRO) - 1, round(last * MICRO) + 2) for first, last in reprieved]
    kept.append((times[1] - round(retention * MICRO), times[1] + 1))
    start, spans = times[0], merged_spans(kept)
    for end, after in spans:
        if (oldest := first_within(db, unit, (start, end))) is not None:
            cut = min(end, oldest + round(at_most * MICRO))
            db.execute(f"DELETE FROM {_OF_UNIT} AND time >= ? AND time < ?", (unit, oldest, cut))
            query = "DELETE FROM dissimilarities WHERE unit = ? AND time >= ? AND time < ?"
            db.execute(query, (unit, start / MICRO if start > times[0] else 0, cut / MICRO))
            return cut < spans[-1][0]
        start = after
    return False
