"""Every alert, the shelves, and what each receiver has been told. `service.alerts` decides all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from stillwatch.model.notice import Notice, decode_notice
from stillwatch.model.status import Shelf
from stillwatch.store.database import Database


class Alert(NamedTuple):
    notice: Notice  # the latest
    blamed: tuple[str, ...]  # every sensor that it has blamed so far
    steps: int  # corrections that it has told of
    reason: str | None = None  # why it resolved, unless the unit simply came back


def save(db: Database, alert: Alert) -> None:
    it = alert.notice
    about = it.alert_id, it.group, it.kind, it.unit, it.indicator, it.status, it.started, it.time
    row = *about, _json(alert.blamed), alert.steps, alert.reason, _json(it)
    db.execute("REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def firing(db: Database) -> list[Alert]:
    return _where(db, "status = 'firing'")


def _where(db: Database, condition: str, *values: object) -> list[Alert]:
    rows = db.execute(f"SELECT notice, blamed, steps, reason FROM alerts WHERE {condition}", values)
    return [
        Alert(decode_notice(notice), tuple(msgspec.json.decode(blamed)), steps, reason)
        for notice, blamed, steps, reason in rows
    ]


def latest(db: Database, alert_id: str) -> Notice | None:
    row = db.execute("SELECT notice FROM alerts WHERE alert_id = ?", (alert_id,)).fetchone()
    return row and decode_notice(row[0])


def beginning_with(db: Database, start: str) -> list[Notice]:
    """The latest notices of a few alerts whose ids begin so."""
    return [
        it.notice for it in _where(db, "alert_id >= ? AND alert_id < ? LIMIT 2", start, f"{start}~")
    ]


def tally(db: Database, group: str) -> list[tuple[str, str | None, int, float]]:
    """For each kind and indicator, how many alerts a group has had, and the last event's time."""
    query = (
        "SELECT kind, indicator, count(*), max(time) FROM alerts WHERE group_name = ?"
        " GROUP BY kind, indicator"
    )
    return db.execute(query, (group,)).fetchall()


def shelves(db: Database) -> list[Shelf]:
    fields = Shelf.__struct_fields__
    rows = db.execute(f"SELECT {', '.join(fields)} FROM shelves ORDER BY rowid")
    return [Shelf(**dict(zip(fields, row, strict=True))) for row in rows]


def save_shelves(db: Database, shelves: Iterable[Shelf]) -> None:
    db.execute("DELETE FROM shelves")
    query = "INSERT INTO shelves VALUES (:until, :unit, :sensor, :kind, :who, :why)"
    db.executemany(query, map(msgspec.structs.asdict, shelves))


def told(db: Database) -> dict[str, dict[str, Notice]]:
    """By alert, then by receiver."""
    found: dict[str, dict[str, Notice]] = defaultdict(dict)
    for alert_id, receiver, notice in db.execute("SELECT alert_id, receiver, notice FROM told"):
        found[alert_id][receiver] = decode_notice(notice)
    return dict(found)


def save_told(db: Database, alert_id: str, notices: Mapping[str, Notice]) -> None:
    db.execute("DELETE FROM told WHERE alert_id = ?", (alert_id,))
    rows = [(alert_id, receiver, _json(notice)) for receiver, notice in notices.items()]
    db.executemany("INSERT INTO told VALUES (?, ?, ?)", rows)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
