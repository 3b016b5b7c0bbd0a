"""The one owner of an alert's state: whether it fires, is shelved, and who has been told what.

The engine's `Lifecycle` says what has happened. Each such event is journaled once, however often a
restart derives it. Then every receiver is queued whatever it lacks of that alert, in the same
commit. The same step serves when a shelf ends, a receiver is added, or a backup has been restored.
"""

import logging
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from stillwatch.config import Config
from stillwatch.config.receivers import SEVERITIES, Receiver
from stillwatch.model.notice import Notice
from stillwatch.model.status import AlertStatus, Shelf
from stillwatch.notify import route
from stillwatch.notify.destination import Destination
from stillwatch.notify.shelve import is_shelved
from stillwatch.store import alerts, journal, outbox
from stillwatch.store.alerts import Alert
from stillwatch.store.unit_of_work import UnitOfWork
from stillwatch.text.notices import event_of, notice_for
from stillwatch_engine.lifecycle import Event
from stillwatch_engine.rebuild import Told

log = logging.getLogger(__name__)


class Alerts:
    """Until ``route_to`` is called, as in an import, events are journaled and nobody is told."""

    def __init__(self, config: Config, work: UnitOfWork) -> None:
        self.config, self._work = config, work
        self.shelves = alerts.shelves(work.db)
        self._firing = {it.notice.alert_id: it for it in alerts.firing(work.db)}
        self._told = alerts.told(work.db)
        self._uncommitted: set[str] = set()  # ids of events
        self._receivers: dict[str, Receiver] = {}
        self._wake: Callable[[], None] = lambda: None

    def statuses(self) -> list[AlertStatus]:
        notices = sorted(
            (it.notice for it in self._firing.values()), key=lambda it: (it.started, it.id)
        )
        return [AlertStatus(notice=it, shelved=self._shelved(it)) for it in notices]

    def firing(self, group: str | None = None, *, silent: bool = False) -> list[Event]:
        """The last event of each firing alert: of those from the monitors, or else from silence."""
        return [
            event_of(*it)
            for it in self._firing.values()
            if group in (None, it.notice.group) and (it.notice.kind == "silent") == silent
        ]

    def told_of(self, group: str) -> Told:
        """What a new monitor of the group goes on from. Call it with nothing uncommitted."""
        until, fired = 0.0, dict[str | None, int]()
        for kind, indicator, count, last in alerts.tally(self._work.db, group):
            if kind != "silent":
                until, fired[indicator] = max(until, last), fired.get(indicator, 0) + count
        return Told(until, self.firing(group), fired)

    def tell(self, events: Sequence[Event], cause: str | None = None) -> None:
        for event in events:
            if event.id not in self._uncommitted and not journal.find(self._work.db, event.id):
                notice = notice_for(event, self.config, cause=cause)
                self.record(Alert(notice, event.blamed, event.steps, event.reason))

    def end(self, group: str, time: float, reason: str) -> None:
        """Resolves the alerts of a monitor that goes out of use."""
        self.tell([event.resolved(time, reason) for event in self.firing(group)])

    def shelve(self, shelves: list[Shelf]) -> None:
        """Replaces the list of shelves."""
        self.shelves = shelves
        self._work.add(alerts.save_shelves, shelves)
        self._offer_all()

    def expire_shelves(self) -> None:
        lasting = [shelf for shelf in self.shelves if shelf.until > time.time()]
        if lasting != self.shelves:
            self.shelve(lasting)

    def route_to(self, destinations: Sequence[Destination], wake: Callable[[], None]) -> None:
        """Takes a config's receivers. ``wake`` is called whenever notices have been committed."""
        db, present = self._work.db, [it.identity for it in destinations]
        heirs = route.heirs(before := outbox.receivers(db), present)
        if before != present:
            for name in (it.name for it in before if heirs.get(it.name) != it.name):
                if (count := outbox.depth(db, name)) and name in heirs:
                    log.info("receiver %s takes over %d notices from %s", heirs[name], count, name)
                elif count:
                    log.warning("receiver %s was removed with %d notices undelivered", name, count)
            self._work.add(outbox.hand_over, present, heirs)
            for alert_id, told in list(self._told.items()):
                self._remember(
                    alert_id, {heirs[name]: told[name] for name in told if name in heirs}
                )
        self._receivers, self._wake = {it.name: it.receiver for it in destinations}, wake
        self._offer_all()

    def record(self, alert: Alert) -> None:
        notice = alert.notice
        if last := self._firing.pop(notice.alert_id, None):
            # Receivers route and resolve by severity, so within one alert it never falls.
            both = notice.severity, last.notice.severity
            notice = replace(notice, severity=max(both, key=SEVERITIES.index))
            alert = alert._replace(notice=notice)
        if notice.status == "firing":
            self._firing[notice.alert_id] = alert
        self._uncommitted.add(notice.id)
        self._work.add(journal.record, "alert", notice, key=notice.id)
        self._work.add(alerts.save, alert)
        self._offer(notice)
        self._work.then(lambda: self._committed(notice))

    def _committed(self, notice: Notice) -> None:
        self._uncommitted.discard(notice.id)
        level = logging.WARNING if notice.status == "firing" else logging.INFO
        log.log(level, "%s: %s", notice.status.capitalize(), notice.summary)

    def _offer_all(self) -> None:
        ended = [self._ending(alert_id) for alert_id in self._told if alert_id not in self._firing]
        for notice in sorted(
            [*ended, *(it.notice for it in self._firing.values())], key=lambda it: it.time
        ):
            self._offer(notice)

    def _ending(self, alert_id: str) -> Notice:
        """Of an alert that ended during an import, or that a restored backup does not know."""
        if (notice := alerts.latest(self._work.db, alert_id)) and notice.status == "resolved":
            return notice
        told = next(iter(self._told[alert_id].values()))
        event = event_of(told).resolved(told.time, "the store was restored from an earlier backup")
        return notice_for(event, self.config)

    def _offer(self, notice: Notice) -> None:
        """Whoever heard of an alert hears of its end, shelved or not."""
        if notice.status == "firing" and self._shelved(notice):
            return
        before = self._told.get(notice.alert_id, {})
        told = dict(before)
        for name, receiver in self._receivers.items():
            for item in route.owed(receiver, before.get(name), notice):
                self._work.add(outbox.add, name, item)
                told[name] = item
        if told != before:
            self._remember(notice.alert_id, told if notice.status == "firing" else {})
            self._work.then(self._wake)

    def _remember(self, alert_id: str, told: dict[str, Notice]) -> None:
        self._told[alert_id] = told
        if not told:
            del self._told[alert_id]
        self._work.add(alerts.save_told, alert_id, told)

    def _shelved(self, notice: Notice) -> bool:
        return is_shelved(notice, self.shelves, self.config)
