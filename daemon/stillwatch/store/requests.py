"""Operator commands travel through the store, so giving one needs access to ``state_dir``."""

import sqlite3
from typing import Literal, Self, get_args

import msgspec
from msgspec import Struct

from stillwatch.config import Config
from stillwatch.model.errors import UserError, suggest
from stillwatch_engine.findings import Kind

Command = Literal["rebaseline", "shelve", "pause", "resume", "cleaned", "test-alert"]


class Request(Struct, kw_only=True, omit_defaults=True):
    """Times are Unix seconds."""

    command: Command
    who: str
    when: float
    why: str = ""
    target: str | None = None  # a unit or a group; None is every unit
    sensor: str | None = None
    kind: str | None = None
    indicator: str | None = None
    start: float | None = None  # of the stored data to learn from, or of a cleaning
    end: float | None = None  # of that data, or of a shelf
    undo: bool = False

    def units(self, config: Config) -> list[str]:
        """The units meant. Raises UserError for a name that the config does not have."""
        units = config.units_of(self.target)
        groups = [config.groups[config.group_of[unit]] for unit in units]
        tags = [name for group in groups for name in group.sensors]
        if self.command == "shelve":
            tags += [name for group in groups for name in (*group.conditions, *group.wear)]
        for what, name, known in (
            ("sensor", self.sensor, tags),
            ("kind", self.kind, get_args(Kind)),
        ):
            if name is not None and name not in known:
                raise UserError(f"there is no {what} {name!r}; {suggest(name, known)}")
        return units


class Reply(Struct):
    done: bool
    lines: list[str]

    @classmethod
    def of_trial(cls, outcomes: list[tuple[str, str | None]]) -> Self:
        """From each receiver's name, and why its test alert failed."""
        lines = [f"{name}: {f'FAILED: {why}' if why else 'delivered'}" for name, why in outcomes]
        return cls(not any(why for _, why in outcomes), lines)


def submit(db: sqlite3.Connection, request: Request) -> int:
    added = db.execute("INSERT INTO requests (request) VALUES (?)", (msgspec.json.encode(request),))
    return added.lastrowid or 0


def waiting(db: sqlite3.Connection) -> list[tuple[int, Request]]:
    rows = db.execute("SELECT id, request FROM requests WHERE reply IS NULL ORDER BY id")
    return [(number, msgspec.json.decode(request, type=Request)) for number, request in rows]


def answer(db: sqlite3.Connection, number: int, reply: Reply) -> None:
    db.execute("UPDATE requests SET reply = ? WHERE id = ?", (msgspec.json.encode(reply), number))
    db.execute("DELETE FROM requests WHERE id < ? - 1000 AND reply IS NOT NULL", (number,))


def reply_to(db: sqlite3.Connection, number: int) -> Reply | None:
    (reply,) = db.execute("SELECT reply FROM requests WHERE id = ?", (number,)).fetchone()
    return None if reply is None else msgspec.json.decode(reply, type=Reply)
