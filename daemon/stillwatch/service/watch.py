"""One group's monitor, kept in step with the store.

Readings are logged before they are acknowledged and analysed afterwards. A restart loads the last
checkpoint and analyses the log again, which raises the same events under the same ids.
"""

import logging
from collections.abc import Callable

import numpy as np

from stillwatch.service.wear_jobs import run_waiting_jobs
from stillwatch.store import checkpoints
from stillwatch.store.ledger import Ledger
from stillwatch.store.readings import Rows, as_readings
from stillwatch_engine.lifecycle import Event
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.sampling.grid import NO_READINGS

log = logging.getLogger(__name__)

# What the log may hold before a checkpoint replaces it. This bounds the time of a restart.
MOST_LOGGED_READINGS = 200_000
MOST_LOGGED_BATCHES = 3000


class Watch:
    def __init__(
        self, monitor: Monitor, ledger: Ledger, tell: Callable[[list[Event]], None]
    ) -> None:
        self.monitor = monitor
        self.failures = 0
        self.revision = 0  # goes up when a sample closes or a command is applied
        self._ledger, self._tell = ledger, tell
        self._unread: list[Rows] = []
        self._logged_readings = self._logged_batches = 0

    @property
    def logged(self) -> bool:
        return self._logged_batches > 0

    @property
    def checkpoint_due(self) -> bool:
        return (
            self._logged_readings >= MOST_LOGGED_READINGS
            or self._logged_batches >= MOST_LOGGED_BATCHES
        )

    def take(self, rows: Rows) -> None:
        """Readings that are in the log."""
        self._unread.append(rows)
        self._logged_readings += len(rows)
        self._logged_batches += 1

    def analyse(self, *, finish: bool = False) -> None:
        if not (self._unread or finish):
            return
        unread, self._unread = self._unread, []
        readings = as_readings(np.concatenate(unread)) if unread else NO_READINGS
        try:
            for step in self.monitor.feed(readings, finish=finish):
                self.changed(step.events)
        except Exception:
            # The readings stay stored. Other groups go on, and no restart meets this batch again.
            self.failures += 1
            if self.failures.bit_count() == 1:
                log.exception("Group %r could not analyse some readings", self.monitor.name)
            self._logged_batches = MOST_LOGGED_BATCHES

    def catch_up(self) -> None:
        """Does all that is waiting, wear jobs too, so that a command builds on the present."""
        self.analyse()
        self.changed(run_waiting_jobs(self.monitor))

    def retire(self, reason: str) -> None:
        """Resolves its alerts, those that a restart has yet to derive again included."""
        self.catch_up()
        self.changed(self.monitor.retire(reason))

    def changed(self, events: list[Event]) -> None:
        self.revision += 1
        self._tell(events)

    def checkpoint(self) -> None:
        """Saves the monitor with the next commit, together with the events that it has raised."""
        self.analyse()
        self._ledger.add(lambda: checkpoints.save(self._ledger.db, self.monitor))
        self._logged_readings = self._logged_batches = 0
