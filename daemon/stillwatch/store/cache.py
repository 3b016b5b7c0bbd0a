"""Each group's monitor as last saved, and the readings that came after it.

None of this is needed: a monitor that is missing, damaged or from another engine is rebuilt.
"""

import hashlib
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

import stillwatch_engine
from stillwatch.store.database import Database
from stillwatch.store.readings import ROW, Rows
from stillwatch_engine.monitor import Monitor

PART_BYTES = 16 * 2**20  # SQLite takes no value over 10**9 bytes


@cache
def engine_version() -> str:
    """A hash of the engine's source, so that nobody has to remember to raise it."""
    files = sorted(Path(stillwatch_engine.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def save(db: Database, group: str, state: bytes, last_input: int) -> None:
    """``state`` is an encoded monitor that has been fed the inputs up to ``last_input``."""
    db.execute("DELETE FROM cache WHERE group_name = ?", (group,))
    db.execute("DELETE FROM cache_inputs WHERE group_name = ? AND id <= ?", (group, last_input))
    for part, start in enumerate(range(0, len(state), PART_BYTES)):
        row = group, part, engine_version(), memoryview(state)[start : start + PART_BYTES]
        db.execute("INSERT INTO cache VALUES (?, ?, ?, ?)", row)


def log(db: Database, group: str, rows: Rows) -> int:
    """Returns the number of this input."""
    query = "INSERT INTO cache_inputs (group_name, readings) VALUES (?, ?)"
    return db.execute(query, (group, rows.tobytes())).lastrowid or 0


def load(db: Database, group: str) -> tuple[Monitor, list[tuple[int, Rows]]] | None:
    query = "SELECT state FROM cache WHERE group_name = ? AND engine = ? ORDER BY part"
    state = b"".join(part for (part,) in db.execute(query, (group, engine_version())))
    query = "SELECT id, readings FROM cache_inputs WHERE group_name = ? ORDER BY id"
    try:
        inputs = [(at, np.frombuffer(rows, ROW)) for at, rows in db.execute(query, (group,))]
        return decode(state), inputs
    except ValueError:
        return None


def encode(monitor: Monitor) -> bytes:
    """MessagePack by field name, with arrays as [dtype, shape, bytes], after its CRC-32."""
    packed = msgspec.msgpack.encode(monitor, enc_hook=_pack)
    return zlib.crc32(packed).to_bytes(4) + packed


def decode(state: bytes) -> Monitor:
    packed = memoryview(state)[4:]
    if zlib.crc32(packed).to_bytes(4) != state[:4]:
        raise ValueError("a saved monitor does not match its checksum")
    return msgspec.msgpack.decode(packed, type=Monitor, dec_hook=_unpack)


def _unpack(_kind: type, value: Any) -> Any:
    dtype, shape, data = value
    return np.frombuffer(data, dtype).reshape(shape).copy()


def _pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return value.item()  # a NumPy scalar
