"""The notices that each receiver has yet to accept.

A notice leaves only together with a journal entry that says what became of it. Beside the queue,
``meta`` remembers at which severity each receiver was told of each firing alert, so that whoever
heard of an alert also hears of its end, whatever the config says by then.
"""

import sqlite3
import time
from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from stillwatch.config import Config
from stillwatch.config.receivers import Receiver, named
from stillwatch.model.notice import Notice
from stillwatch.store import journal, meta

_TOLD = "told:"  # then an alert's id
_KEYED_ON_SEVERITY = ("webhook", "alertmanager", "pagerduty")
_decode = msgspec.json.Decoder(Notice).decode


class Waiting(NamedTuple):
    row: int
    queued: float
    notice: Notice


def enqueue(db: sqlite3.Connection, config: Config, notice: Notice) -> None:
    """Queues a notice for the receivers that want it, within the caller's transaction."""
    _offer(db, named(config.webhooks), notice)


def catch_up(db: sqlite3.Connection, receivers: Mapping[str, Receiver]) -> None:
    """Queues the firing alerts for each receiver that wants them and has not been told."""
    for notice in firing(db):
        told = _told(db, notice.alert_id)
        _offer(db, {name: receivers[name] for name in receivers if name not in told}, notice)


def firing(db: sqlite3.Connection, receiver: str | None = None) -> list[Notice]:
    """The last notice sent of each firing alert, oldest first; or those that one receiver got."""
    rows = db.execute("SELECT sent FROM alerts WHERE sent IS NOT NULL").fetchall()
    return [
        notice
        for notice in sorted((_decode(sent) for (sent,) in rows), key=lambda notice: notice.time)
        if notice.status == "firing"
        and (receiver is None or receiver in _told(db, notice.alert_id))
    ]


def waiting(db: sqlite3.Connection, receiver: str, after: int = 0, most: int = -1) -> list[Waiting]:
    query = (
        "SELECT id, queued, notice FROM outbox WHERE receiver = ? AND id > ? ORDER BY id LIMIT ?"
    )
    rows = db.execute(query, (receiver, after, most))
    return [Waiting(row, queued, _decode(notice)) for row, queued, notice in rows]


def depth(db: sqlite3.Connection, receiver: str, after: int = 0) -> int:
    query = "SELECT count(*) FROM outbox WHERE receiver = ? AND id > ?"
    return int(db.execute(query, (receiver, after)).fetchone()[0])


def remove(
    db: sqlite3.Connection,
    receiver: str,
    item: Waiting,
    outcome: Literal["delivered", "dropped"],
    why: str | None = None,
) -> None:
    if db.execute("DELETE FROM outbox WHERE id = ?", (item.row,)).rowcount:
        notice = item.notice
        entry = {"receiver": receiver, "outcome": outcome, "why": why, "id": notice.id}
        about = {"alert_id": notice.alert_id, "status": notice.status, "title": notice.title}
        journal.record(db, "delivery", entry | about)


def rename(db: sqlite3.Connection, heirs: Mapping[str, str]) -> None:
    """Gives each receiver's queue and memory to its heir, all at once: names may be swapped."""
    rows = db.execute("SELECT id, receiver FROM outbox").fetchall()
    moves = [(heirs[name], row) for row, name in rows if heirs.get(name, name) != name]
    db.executemany("UPDATE outbox SET receiver = ? WHERE id = ?", moves)
    for alert_id, told in meta.starting(db, _TOLD, dict[str, str]).items():
        _remember(db, alert_id, {heirs[name]: told[name] for name in told if name in heirs})


def _offer(db: sqlite3.Connection, receivers: Mapping[str, Receiver], notice: Notice) -> None:
    told = _told(db, notice.alert_id)
    for name, receiver in receivers.items():
        before = told.get(name)
        if notice.status == "resolved":
            queue = [replace(notice, severity=before)] if before else []
        elif before or receiver.wants(notice.severity):
            queue = [notice]
            if before and before != notice.severity and receiver.type in _KEYED_ON_SEVERITY:
                queue.insert(0, _superseded(notice, before))
            told[name] = notice.severity
        else:
            continue
        db.executemany(
            "INSERT INTO outbox (receiver, queued, notice) VALUES (?, ?, ?)",
            [(name, time.time(), msgspec.json.encode(item)) for item in queue],
        )
    _remember(db, notice.alert_id, told if notice.status == "firing" else {})


def _superseded(notice: Notice, severity: str) -> Notice:
    """Ends the alert under its old severity, for a receiver that takes it for another alert."""
    return replace(
        notice,
        id=f"{notice.id}-{severity}",
        status="resolved",
        severity=severity,
        title=f"Now {notice.severity}: {notice.title}",
        summary=f"This alert is not over: it goes on with the severity {notice.severity}.",
        advice="",
    )


def _told(db: sqlite3.Connection, alert_id: str) -> dict[str, str]:
    return meta.get(db, _TOLD + alert_id, dict[str, str]) or {}


def _remember(db: sqlite3.Connection, alert_id: str, told: dict[str, str]) -> None:
    if told:
        meta.put(db, _TOLD + alert_id, told)
    else:
        db.execute("DELETE FROM meta WHERE key = ?", (_TOLD + alert_id,))
