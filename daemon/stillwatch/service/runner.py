"""One group's monitor, kept in step with the store.

Readings are logged before they are acknowledged and analysed afterwards. A restart loads the cached
monitor and analyses the log again, which raises the same events under the same ids. Where there is
no such monitor, or it has raised an exception, the runner waits for `rebuild`. Readings are stored
meanwhile, and the rebuild goes through them.
"""

import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial

import numpy as np

from stillwatch.service import recall
from stillwatch.service.alerts import Alerts
from stillwatch.service.failures import Failures
from stillwatch.service.wear_jobs import run_waiting_jobs
from stillwatch.store import cache, changes, references, units, wear
from stillwatch.store.database import StoreError
from stillwatch.store.readings import Rows, as_readings
from stillwatch.store.unit_of_work import UnitOfWork
from stillwatch_engine.facts import ReferenceSamples
from stillwatch_engine.lifecycle import Event
from stillwatch_engine.monitor import Monitor, Step
from stillwatch_engine.rebuild import Rebuild, Told
from stillwatch_engine.sampling.grid import NO_READINGS
from stillwatch_engine.settings import Settings

# What the log may hold before a checkpoint replaces it. This bounds the time of a restart.
MOST_LOGGED_READINGS = 200_000
MOST_LOGGED_BATCHES = 3000
BYTES_A_READING = 100  # of a large monitor, that a checkpoint may write for each logged reading
QUICK_FIT = 1_000_000  # values; a rebuild runs a smaller fit itself, in about half a second
RETRY_AFTER = 600.0  # seconds, when a rebuild has failed
AFTER_A_FAILURE = "the models were rebuilt after a failure, and no longer find it"
_AFTER_AN_UPGRADE = "the models were rebuilt, and no longer find it"


class GroupRunner:
    """While it is not ``ready``, ``monitor`` is an empty one that stands in."""

    def __init__(self, name: str, settings: Settings, work: UnitOfWork, alerts: Alerts) -> None:
        self.name, self.settings = name, settings
        self.failures = Failures(name, settings, work)
        self.revision = 0  # goes up when a sample closes or a command is applied
        self.retry_at = 0.0  # on the monotonic clock
        self._work, self._alerts = work, alerts
        self.waits = False  # slow fits are run elsewhere, and samples that need one wait for it
        self._unread: list[Rows] = []
        self._prepared: Callable[[Callable[[], None]], None] | None = (
            None  # a rebuild's second half
        )
        self._last_input = self._logged_readings = self._logged_batches = self._saved_bytes = 0
        cached = cache.load(work.db, name)
        if cached and cached[0].settings == settings:
            self.monitor, self.ready = cached[0], True
            self.monitor.guarded = False
            for number, rows in cached[1]:
                self.take(number, rows)
        else:
            self.discard("the config changed" if cached else _AFTER_AN_UPGRADE)
        self._saved_stage = self._stage

    @property
    def logged(self) -> bool:
        return self._logged_batches > 0

    @property
    def checkpoint_due(self) -> bool:
        return (
            self._logged_readings >= max(MOST_LOGGED_READINGS, self._saved_bytes / BYTES_A_READING)
            or self._logged_batches >= MOST_LOGGED_BATCHES
            or self._saved_stage != self._stage
        )

    @property
    def _stage(self) -> tuple[object, ...]:
        """The first samples show how tags hold, a fit is costly, and changes are facts."""
        detector = self.monitor.detector
        states = [(it.id, it.state) for it in detector.changes.open]
        return self.monitor.analysed > 0, detector.fitted, states

    @property
    def fitting(self) -> bool:
        """Whether anything waits for a fit that is being run elsewhere."""
        return (
            self.waits
            and bool(self._prepared or self.monitor.backlog)
            and bool(self.monitor.fit_job())
        )

    def take(self, number: int, rows: Rows) -> None:
        """Readings that are in the log under this number."""
        if self.ready:
            self._unread.append(rows)
            self._last_input = number
            self._logged_readings += len(rows)
            self._logged_batches += 1

    def analyse(self, *, finish: bool = False) -> None:
        if self.ready and (self._unread or finish or self.monitor.backlog):
            unread, self._unread = self._unread, []
            readings = as_readings(np.concatenate(unread)) if unread else NO_READINGS
            self.attempt(
                lambda: self._keep(self.monitor.feed(readings, finish=finish, waits=self.waits))
            )

    def catch_up(self) -> None:
        """Does all that is waiting, wear jobs too."""
        self.analyse()
        if self.ready and not self.waits:
            self.attempt(self.monitor.detector.run_fit)
        self.attempt(lambda: self.changed(run_waiting_jobs(self.monitor)))

    def bring_up_to_date(self) -> None:
        """So that what comes next builds on the present, in the monitor and in the facts alike."""
        self.catch_up()
        if self.logged:
            self.checkpoint()

    def attempt(self, change: Callable[[], None]) -> bool:
        """A monitor that has raised may be half changed, so it is neither used nor saved again."""
        try:
            change()
        except StoreError:
            raise
        except Exception as error:
            self.failures.raised(error)
            self.discard(AFTER_A_FAILURE)
            return False
        return True

    def changed(self, events: list[Event], learned: Iterable[ReferenceSamples] = ()) -> None:
        self.revision += 1
        for samples in learned:
            self._work.add(references.add_samples, self.settings, samples)
        self._alerts.tell(events)

    def checkpoint(self) -> None:
        """Saves the facts and the monitor with the next commit, and so with its events."""
        self.analyse()
        if not self.ready:
            return
        monitor, settings, add = self.monitor, self.settings, self._work.add
        add(units.save, self.name, settings, monitor.analysed, monitor.grid.held_values(settings))
        add(references.save_stretches, settings, monitor.stretches())
        add(references.save_growth, self.name, settings, monitor.detector.growth())
        add(references.save_marks, settings, list(monitor.detector.reference.marks))
        add(changes.save, settings, deepcopy(monitor.detector.changes.open))
        for tracker in monitor.trackers.values():
            for cleanings in tracker.cleanings():
                add(wear.save_cleanings, settings, cleanings)
        state = cache.encode(monitor)
        add(cache.save, self.name, state, self._last_input)
        self._saved_bytes, self._saved_stage = len(state), self._stage
        self._last_input = self._logged_readings = self._logged_batches = 0

    def discard(self, reason: str) -> None:
        """Waits for a rebuild, in which ``reason`` ends any alert that is no longer found."""
        self.monitor, self.ready = Monitor.create(self.name, self.settings), False
        self._reason, self._unread, self._prepared = reason, [], None
        self._last_input = self._logged_readings = self._logged_batches = 0
        self._work.add(units.drop_cache, self.name)

    def rebuild(
        self, channels: int, beat: Callable[[], None] = lambda: None, *, start_over: bool = False
    ) -> None:
        """On a site of so many channels. If it raises, it is done again with the guard on."""
        for guarded in False, True:
            if not self._work.commit():
                return
            self.monitor.guarded = guarded
            if self._prepared or self.attempt(partial(self._prepare, channels, start_over)):
                if (
                    self.waits
                    and not guarded
                    and (job := self.monitor.fit_job())
                    and job.size > QUICK_FIT
                ):
                    return
                finish, self._prepared = self._prepared, None
                if finish and self.attempt(partial(finish, beat)):
                    self.ready, self.failures.stalled = True, False
                    self.monitor.guarded |= self.failures.count > 1  # no rebuild for every batch
                    self.checkpoint()
                    return
        self.failures.stalled, self.retry_at = True, time.monotonic() + RETRY_AFTER

    def _prepare(self, channels: int, start_over: bool) -> None:
        """Gives the monitor its facts, so that its fit can be run."""
        db, settings, depth = self._work.db, self.settings, recall.depth(self.settings, channels)
        facts = (recall.facts_to_start_over if start_over else recall.facts)(db, settings)
        told = self._alerts.told_of(self.name)
        if start_over:
            told = Told(fired=told.fired)
        worn = [it.started - depth for it in told.firing if it.finding.kind == "wear"]
        wear_since = min([facts.analysed - recall.WEAR_DEPTH * depth, *worn])
        rebuild = Rebuild(self.monitor, facts, told, self._reason, wear_since, run_waiting_jobs)

        def finish(beat: Callable[[], None]) -> None:
            for step in rebuild.steps(recall.stored_readings(db, settings, facts.analysed - depth)):
                self._keep([step])
                beat()
            self.changed(rebuild.events)

        self._prepared = finish

    def _keep(self, steps: Iterable[Step]) -> None:
        for step in steps:
            for hours in step.hours:
                self._work.add(wear.add_hours, self.settings, hours)
            for skipped in step.skipped:
                self.failures.skipped(skipped)
            self.changed(step.events, step.judgement.learned)
