"""The journal as JSON lines."""

from typing import BinaryIO

import msgspec

from stillwatch.model.formatting import printable_json
from stillwatch.model.notice import Notice
from stillwatch.model.times import rfc3339
from stillwatch.store import journal
from stillwatch.store.database import Database
from stillwatch.text.notices import alert_line

_INSTANTS = ("when", "start", "end")


def write_journal(db: Database, span: tuple[float, float], out: BinaryIO) -> None:
    """``span`` and ``recorded`` go by the wall clock. An alert's ``time`` is event time."""
    for recorded, kind, entry in journal.entries(db, *span):
        if kind == "alert":
            entry = alert_line(msgspec.convert(entry, Notice))
        for key in _INSTANTS:
            if isinstance(entry.get(key), float):
                entry[key] = rfc3339(entry[key])
        at = rfc3339(recorded)
        line = msgspec.json.encode({"time": at, "type": kind, **entry, "recorded": at}).decode()
        out.write(f"{printable_json(line)}\n".encode())
