"""Journals each event once, and queues it for the receivers unless it is shelved."""

import logging
import time
from functools import partial

import msgspec

from stillwatch.config import Config
from stillwatch.config.receivers import SEVERITIES
from stillwatch.model.notice import Notice
from stillwatch.model.status import AlertStatus, Shelf
from stillwatch.store import journal, meta, outbox
from stillwatch.store.ledger import Ledger
from stillwatch.text.notices import notice_for
from stillwatch_engine.lifecycle import Event

log = logging.getLogger(__name__)

_encode = msgspec.json.encode
_decode = msgspec.json.Decoder(Notice).decode


class Alerts:
    """A shelved alert still fires in the journal. Receivers hear of it when its shelf ends."""

    def __init__(self, config: Config, ledger: Ledger, *, deliver: bool = True) -> None:
        self.config = config
        self.shelves = meta.get(ledger.db, "shelves", list[Shelf]) or []
        self.firing: list[AlertStatus] = []
        self._ledger, self._db, self._deliver = ledger, ledger.db, deliver
        self._written: dict[str, Notice] = {}
        self._stale = True
        ledger.add(self._send_unsent)

    def tell(self, events: list[Event], cause: str | None = None) -> None:
        for event in events:
            self._ledger.add(partial(self._write, notice_for(event, self.config, cause=cause)))

    def shelve(self, shelves: list[Shelf]) -> None:
        """Replaces the list of shelves."""
        self.shelves = shelves
        self._ledger.add(partial(meta.put, self._db, "shelves", shelves))
        self._ledger.add(self._send_unsent)

    def expire_shelves(self) -> None:
        lasting = [shelf for shelf in self.shelves if shelf.until > time.time()]
        if lasting != self.shelves:
            self.shelve(lasting)

    def committed(self) -> bool:
        """Call after a commit. True if it changed the alerts or the outbox."""
        if not self._stale:
            return False
        for notice in self._written.values():
            level = logging.WARNING if notice.status == "firing" else logging.INFO
            log.log(level, "%s: %s", notice.status.capitalize(), notice.summary)
        notices = [_decode(row) for (row,) in self._db.execute("SELECT notice FROM alerts")]
        notices.sort(key=lambda notice: (notice.started, notice.id))
        self.firing = [AlertStatus(notice=it, shelved=self._shelved(it)) for it in notices]
        self._written, self._stale = {}, False
        return True

    def _write(self, notice: Notice) -> None:
        query = "SELECT notice, sent FROM alerts WHERE alert_id = ?"
        last, sent = self._db.execute(query, (notice.alert_id,)).fetchone() or (None, None)
        if last:
            # Receivers route and resolve by severity, so within one alert it never falls.
            both = notice.severity, _decode(last).severity
            severity = max(both, key=SEVERITIES.index)
            notice = msgspec.structs.replace(notice, severity=severity)
        if not journal.record(self._db, "alert", notice, key=notice.id):
            return
        self._written[notice.id], self._stale = notice, True
        if notice.status == "firing":
            row = notice.alert_id, _encode(notice), sent
            self._db.execute("REPLACE INTO alerts VALUES (?, ?, ?)", row)
            self._send(notice)
        else:
            self._db.execute("DELETE FROM alerts WHERE alert_id = ?", (notice.alert_id,))
            if sent:  # whoever heard of it hears of its end, shelved or not
                outbox.enqueue(self._db, self.config, notice)

    def _send(self, notice: Notice) -> None:
        if self._deliver and not self._shelved(notice):
            outbox.enqueue(self._db, self.config, notice)
            query = "UPDATE alerts SET sent = notice WHERE alert_id = ?"
            self._db.execute(query, (notice.alert_id,))

    def _send_unsent(self) -> None:
        self._stale = True
        unsent = self._db.execute("SELECT notice FROM alerts WHERE sent IS NOT notice").fetchall()
        for notice in sorted((_decode(row) for (row,) in unsent), key=lambda it: it.time):
            self._send(notice)

    def _shelved(self, notice: Notice) -> bool:
        """A sensor's shelf mutes an alert only while no other sensor is blamed."""
        covered = {
            shelf.sensor
            for shelf in self.shelves
            if shelf.kind in (None, notice.kind) and self._covers(shelf.unit, notice)
        }
        return None in covered or (bool(notice.sensors) and covered.issuperset(notice.sensors))

    def _covers(self, target: str | None, notice: Notice) -> bool:
        """A unit's shelf also covers a difference between it and its twin."""
        if target in (None, notice.unit, notice.group):
            return True
        group = self.config.group_of.get(target or "")
        return notice.kind == "twins_differ" and group == notice.group
