"""All the groups of one config: their monitors, and the way that readings reach them."""

import logging
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from stillwatch.config import Config
from stillwatch.model.readings import Reading
from stillwatch.service.alerts import Alerts
from stillwatch.service.watch import Watch
from stillwatch.store import checkpoints, journal, meta
from stillwatch.store.database import damaged, transaction
from stillwatch.store.ledger import Ledger
from stillwatch.store.readings import ROW, Rows, Writer
from stillwatch_engine.monitor import Monitor

log = logging.getLogger(__name__)


class Site:
    def __init__(self, config: Config, ledger: Ledger, alerts: Alerts) -> None:
        """Restores every group from the store, and fits it to ``config``."""
        self.watches: dict[str, Watch] = {}
        self.touched: set[str] = set()  # groups with readings yet to analyse
        self._ledger, self._alerts = ledger, alerts
        for name in checkpoints.groups(ledger.db):
            try:
                monitor, logged = checkpoints.load(ledger.db, name)
            except ValueError as error:
                raise damaged(config.state_dir, error) from None
            watch = self.watches[name] = Watch(monitor, ledger, alerts.tell)
            for rows in logged:
                watch.take(rows)
            watch.analyse()
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Keeps what is still valid, and logs and journals what is not."""
        db = self._ledger.db
        with transaction(db):
            self.writer = Writer(db, config.channels)
        self.analyse()
        self.config = config
        self._names = list(config.groups)
        sizes = [len(group.units) * len(group.channels) for group in config.groups.values()]
        self._starts = np.cumsum([0, *sizes])
        notes = []
        for name in [name for name in self.watches if name not in config.groups]:
            self.watches.pop(name).retire("the config changed")
            notes.append(f"{name}: no longer watched; its readings stay in the store.")
            self._ledger.add(partial(checkpoints.forget, db, name))
        self._alerts.config = config
        for name in config.groups:
            notes += [f"{name}: {note}" for note in self._fit(name)]
        for note in notes[:50]:
            log.info("%s", note)
        self._ledger.add(partial(self._journal, config.model_dump(mode="json"), notes))

    def store(self, readings: list[Reading]) -> Rows | None:
        """Commits the readings with all else in the ledger, and returns those that were new.

        None if the commit failed, and then nothing has changed.
        """
        written: list[tuple[Rows, dict[str, Rows]]] = []
        if not self._ledger.commit(lambda: written.append(self._write(readings))):
            return None
        rows, parts = written[0]
        for name, part in parts.items():
            self.watches[name].take(part)
        self.touched.update(parts)
        return rows

    def _write(self, readings: list[Reading]) -> tuple[Rows, dict[str, Rows]]:
        rows = np.array(self.writer.add(readings), ROW)
        owner = self._starts.searchsorted(rows["channel"], side="right") - 1
        order = owner.argsort(kind="stable")
        ordered, owner = rows[order], owner[order]
        ordered["channel"] -= self._starts[owner]
        cuts = [0, *(np.flatnonzero(owner[1:] != owner[:-1]) + 1).tolist(), len(rows)]
        parts = {
            self._names[owner[start]]: ordered[start:end]
            for start, end in pairwise(cuts)
            if end > start
        }
        for name, part in parts.items():
            checkpoints.log(self._ledger.db, name, part)
        return rows, parts

    def analyse(self) -> set[str]:
        """Returns the groups that had new readings."""
        touched, self.touched = self.touched, set()
        for name in sorted(touched):
            self.watches[name].analyse()
        # One at a time, or many groups that fill their logs together would hold up the loop.
        if due := next((name for name in touched if self.watches[name].checkpoint_due), None):
            self.watches[due].checkpoint()
        return touched

    def paused(self) -> set[str]:
        return {unit for watch in self.watches.values() for unit in watch.monitor.paused}

    def _fit(self, name: str) -> list[str]:
        settings = self.config.settings(name)
        if (watch := self.watches.get(name)) is None:
            monitor = Monitor.create(name, settings)
            watch = self.watches[name] = Watch(monitor, self._ledger, self._alerts.tell)
            notes = ["new, so it starts by learning."]
        elif watch.monitor.settings != settings:
            watch.catch_up()
            watch.monitor, events, notes = watch.monitor.reconfigured(settings)
            watch.changed(events)
            notes = notes or ["changed, with nothing to relearn."]
        else:
            return []
        watch.checkpoint()
        return notes

    def _journal(self, dumped: dict[str, Any], notes: list[str]) -> None:
        """The dump holds no secret: pydantic masks those given as text."""
        db = self._ledger.db
        before = meta.get(db, "config", dict) or {}
        changed = {key: value for key, value in dumped.items() if before.get(key) != value}
        if changed or notes:
            journal.record(db, "config", {"changed": changed, "notes": notes})
            meta.put(db, "config", dumped)
