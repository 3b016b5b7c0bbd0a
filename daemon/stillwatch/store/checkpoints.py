"""Each group's monitor as last saved, and the readings that came after it."""

import sqlite3
import zlib
from typing import Any

import msgspec
import numpy as np

from stillwatch.store.readings import ROW, Rows
from stillwatch_engine.monitor import Monitor


def save(db: sqlite3.Connection, monitor: Monitor) -> None:
    """The monitor must have been fed every input that is logged for its group."""
    forget(db, monitor.name)
    db.execute("INSERT INTO checkpoints VALUES (?, ?)", (monitor.name, encode(monitor)))


def forget(db: sqlite3.Connection, group: str) -> None:
    db.execute("DELETE FROM checkpoints WHERE name = ?", (group,))
    db.execute("DELETE FROM inputs WHERE name = ?", (group,))


def log(db: sqlite3.Connection, group: str, rows: Rows) -> None:
    db.execute("INSERT INTO inputs (name, readings) VALUES (?, ?)", (group, rows.tobytes()))


def groups(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM checkpoints")]


def load(db: sqlite3.Connection, group: str) -> tuple[Monitor, list[Rows]]:
    """Raises ValueError if what is stored is damaged."""
    (state,) = db.execute("SELECT state FROM checkpoints WHERE name = ?", (group,)).fetchone()
    logged = db.execute("SELECT readings FROM inputs WHERE name = ? ORDER BY id", (group,))
    return decode(state), [np.frombuffer(blob, ROW) for (blob,) in logged]


def encode(monitor: Monitor) -> bytes:
    """MessagePack by field name, with arrays as [dtype, shape, bytes], after its CRC-32."""
    packed = msgspec.msgpack.encode(monitor, enc_hook=_pack)
    return zlib.crc32(packed).to_bytes(4) + packed


def decode(state: bytes) -> Monitor:
    packed = memoryview(state)[4:]
    if zlib.crc32(packed).to_bytes(4) != state[:4]:
        raise ValueError("a saved monitor does not match its checksum")
    return msgspec.msgpack.decode(packed, type=Monitor, dec_hook=_unpack)


def _pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return value.item()  # a NumPy scalar


def _unpack(_kind: type, value: Any) -> Any:
    dtype, shape, data = value
    return np.frombuffer(data, dtype).reshape(shape).copy()
