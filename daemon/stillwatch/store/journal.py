"""The lasting record of alerts, deliveries, config changes and operator commands."""

import sqlite3
import time
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

EntryType = Literal["alert", "delivery", "config", "command", "outage"]


def record(db: sqlite3.Connection, kind: EntryType, entry: object, key: str | None = None) -> bool:
    """Adds an entry within the caller's transaction. False if its key was there already."""
    return bool(
        db.execute(
            "INSERT OR IGNORE INTO journal (time, type, key, entry) VALUES (?, ?, ?, ?)",
            (time.time(), kind, key, msgspec.json.encode(entry).decode()),
        ).rowcount
    )


def entries(
    db: sqlite3.Connection, start: float, end: float
) -> Iterator[tuple[float, str, dict[str, Any]]]:
    """The wall-clock time, type and content of each entry in a span, oldest first."""
    query = "SELECT time, type, entry FROM journal WHERE time >= ? AND time < ? ORDER BY id"
    for at, kind, entry in db.execute(query, (start, end)):
        yield at, kind, msgspec.json.decode(entry)


def latest(db: sqlite3.Connection, kind: EntryType, count: int) -> list[str]:
    """The JSON of the newest entries of one type, newest first."""
    query = "SELECT entry FROM journal WHERE type = ? ORDER BY id DESC LIMIT ?"
    return [entry for (entry,) in db.execute(query, (kind, count))]
