"""The receivers, and the notices that each has yet to accept.

A notice leaves only together with a journal entry that says what became of it.
"""

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from stillwatch.model.notice import Notice, decode_notice
from stillwatch.store import journal
from stillwatch.store.database import Database


class Identity(NamedTuple):
    """What tells a receiver from another, across an edit of the config."""

    name: str
    type: str
    address: str  # a hash


class Waiting(NamedTuple):
    row: int
    queued: float
    notice: Notice


def receivers(db: Database) -> list[Identity]:
    return [Identity(*row) for row in db.execute("SELECT * FROM receivers ORDER BY rowid")]


def hand_over(db: Database, present: Iterable[Identity], heirs: Mapping[str, str]) -> None:
    """Gives each queue to its receiver's heir, all at once, since names may be swapped."""
    names = [name for (name,) in db.execute("SELECT DISTINCT receiver FROM outbox")]
    queues = {name: waiting(db, name) for name in names if heirs.get(name) != name}
    for name, queue in queues.items():
        if heir := heirs.get(name):
            moves = [(heir, item.row) for item in queue]
            db.executemany("UPDATE outbox SET receiver = ? WHERE id = ?", moves)
            journal.record(db, "delivery", {"receiver": name, "outcome": "moved", "to": heir})
        else:
            for item in queue:
                remove(db, name, item, "the receiver was removed")
    db.execute("DELETE FROM receivers")
    db.executemany("INSERT INTO receivers VALUES (?, ?, ?)", present)


def add(db: Database, receiver: str, notice: Notice) -> None:
    row = receiver, time.time(), msgspec.json.encode(notice)
    db.execute("INSERT INTO outbox (receiver, queued, notice) VALUES (?, ?, ?)", row)


def waiting(db: Database, receiver: str, after: int = 0, most: int = -1) -> list[Waiting]:
    query = (
        "SELECT id, queued, notice FROM outbox WHERE receiver = ? AND id > ? ORDER BY id LIMIT ?"
    )
    rows = db.execute(query, (receiver, after, most))
    return [Waiting(row, queued, decode_notice(notice)) for row, queued, notice in rows]


def depth(db: Database, receiver: str) -> int:
    query = "SELECT count(*) FROM outbox WHERE receiver = ?"
    return int(db.execute(query, (receiver,)).fetchone()[0])


def remove(db: Database, receiver: str, item: Waiting, why_dropped: str | None) -> None:
    if db.execute("DELETE FROM outbox WHERE id = ?", (item.row,)).rowcount:
        notice, outcome = item.notice, "dropped" if why_dropped else "delivered"
        entry = {"receiver": receiver, "outcome": outcome, "why": why_dropped, "id": notice.id}
        about = {"alert_id": notice.alert_id, "status": notice.status, "title": notice.title}
        journal.record(db, "delivery", entry | about)
