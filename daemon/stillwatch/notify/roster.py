"""Decides whose the waiting notices are, after the list of receivers has been edited.

A receiver of the last config lives on in the one with the same address; failing that, the same
name; failing that, the only new one of its type, if it is the only one of that type to have gone.
The notices of one that has no heir are dropped, each with a journal entry.
"""

import logging
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path

from stillwatch.notify.destination import Destination
from stillwatch.store import journal, meta, outbox
from stillwatch.store.database import transaction

log = logging.getLogger(__name__)

_KEY = "receivers"
_LIKENESS = (("address", "name"), ("address",), ("name",), ("type",))

Entry = dict[str, str]


class Roster:
    def __init__(self, state_dir: Path, destinations: Sequence[Destination]) -> None:
        self.state_dir = state_dir
        self._receivers = {item.name: item.receiver for item in destinations}
        self._entries = [
            {
                "name": item.name,
                "type": item.receiver.type,
                "address": item.address,
                "min_severity": item.receiver.min_severity,
            }
            for item in destinations
        ]
        self._lock = threading.Lock()
        self._settled = False

    def settle(self, db: sqlite3.Connection) -> None:
        """Must succeed once before anything is sent. Writes nothing if nothing has changed."""
        with self._lock:
            if not self._settled:
                before = meta.get(db, _KEY, list[Entry]) or []
                if before != self._entries:
                    with transaction(db):
                        self._hand_over(db, before)
                self._settled = True

    def _hand_over(self, db: sqlite3.Connection, before: list[Entry]) -> None:
        heirs = _heirs(before, self._entries)
        for name in (entry["name"] for entry in before):
            heir = heirs.get(name)
            if heir == name or not (queue := outbox.waiting(db, name)):
                continue
            if heir is None:
                log.warning("receiver %s was removed with %d notices undelivered", name, len(queue))
                for item in queue:
                    outbox.remove(db, name, item, "dropped", "the receiver was removed")
            else:
                log.info("receiver %s takes over %d notices from %s", heir, len(queue), name)
                journal.record(db, "delivery", {"receiver": name, "outcome": "moved", "to": heir})
        # Notices may have been queued under a new name already.
        fresh = self._receivers.keys() - {entry["name"] for entry in before}
        outbox.rename(db, {name: name for name in fresh} | heirs)
        outbox.catch_up(db, self._receivers)
        meta.put(db, _KEY, self._entries)


def _heirs(before: list[Entry], after: list[Entry]) -> dict[str, str]:
    """The new name of each old receiver that lives on."""
    heirs: dict[str, str] = {}
    for keys in _LIKENESS:
        gone = [entry for entry in before if entry["name"] not in heirs]
        new = [entry for entry in after if entry["name"] not in heirs.values()]
        for entry in gone:
            rivals, matches = (
                [other for other in side if all(other[key] == entry[key] for key in keys)]
                for side in (gone, new)
            )
            if len(rivals) == len(matches) == 1:
                heirs[entry["name"]] = matches[0]["name"]
    return heirs
