"""The lasting record of alerts, deliveries, config changes and operator commands."""

import time
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from stillwatch.store.database import Database

EntryType = Literal["alert", "delivery", "config", "command", "outage"]


def record(db: Database, kind: EntryType, entry: object, key: str | None = None) -> None:
    """An entry whose key is there already is left out."""
    db.execute(
        "INSERT OR IGNORE INTO journal (time, type, key, entry) VALUES (?, ?, ?, ?)",
        (time.time(), kind, key, msgspec.json.encode(entry).decode()),
    )


def find(db: Database, key: str) -> str | None:
    """The JSON of the entry with this key."""
    row = db.execute("SELECT entry FROM journal WHERE key = ?", (key,)).fetchone()
    return row and str(row[0])


def entries(db: Database, start: float, end: float) -> Iterator[tuple[float, str, dict[str, Any]]]:
    """The wall-clock time, type and content of each entry in a span, oldest first."""
    query = "SELECT time, type, entry FROM journal WHERE time >= ? AND time < ? ORDER BY id"
    for at, kind, entry in db.execute(query, (start, end)):
        yield at, kind, msgspec.json.decode(entry)


def latest(db: Database, kind: EntryType, count: int) -> list[str]:
    """The JSON of the newest entries of one type, newest first."""
    query = "SELECT entry FROM journal WHERE type = ? ORDER BY id DESC LIMIT ?"
    return [entry for (entry,) in db.execute(query, (kind, count))]
