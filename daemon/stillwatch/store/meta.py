"""Small named values that outlive a restart."""

from typing import TypeVar

import msgspec

from stillwatch.store.database import Database

Value = TypeVar("Value")


def get(db: Database, key: str, kind: type[Value]) -> Value | None:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return None if row is None else msgspec.msgpack.decode(row[0], type=kind)


def put(db: Database, key: str, value: object) -> None:
    db.execute("REPLACE INTO meta VALUES (?, ?)", (key, msgspec.msgpack.encode(value)))


def starting(db: Database, prefix: str, kind: type[Value]) -> dict[str, Value]:
    """The values whose keys start with ``prefix``, by the rest of their keys."""
    rows = db.execute("SELECT key, value FROM meta WHERE instr(key, ?) = 1", (prefix,))
    return {key[len(prefix) :]: msgspec.msgpack.decode(value, type=kind) for key, value in rows}
