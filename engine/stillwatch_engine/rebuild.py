"""Makes a monitor from the facts and from stored readings, for any settings.

The references and the wear history are taken as they are. Running means, charts and windows are
then brought up to date by going through the readings again, in three phases:

==========================  ======  ==================================
samples                     learns  raises alerts
==========================  ======  ==================================
up to ``facts.analysed``    no      no
up to the last alert told   yes     no
the rest                    yes     yes, going on from those that fire
==========================  ======  ==================================

The model is that of the facts throughout. A pause begins and ends, and a unit's charts start
afresh, at the sample at which they did the first time.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from stillwatch_engine.drift import restoring
from stillwatch_engine.drift.changes import Outcome
from stillwatch_engine.facts import Facts, ReferenceSamples
from stillwatch_engine.lifecycle import Event, Lifecycle
from stillwatch_engine.markov import Windows
from stillwatch_engine.monitor import Monitor, Step
from stillwatch_engine.sampling.grid import NO_READINGS, Readings, Samples


@dataclass(frozen=True)
class Told:
    """What people have been told of a group so far."""

    until: float = 0.0  # the time of the last event
    firing: Sequence[Event] = ()  # the last event of each alert that has not resolved
    fired: Mapping[str | None, int] = field(default_factory=dict)  # by indicator; None is drift


class Rebuild:
    """Once ``steps`` has been iterated, ``monitor`` is ready and ``events`` are to be told.

    Before that, its ``fit_job`` may be run. ``reason`` ends an alert that is no longer found. Wear
    jobs are run again from ``wear_since`` on, by ``run_jobs``.
    """

    def __init__(
        self,
        monitor: Monitor,
        facts: Facts,
        told: Told,
        reason: str,
        wear_since: float,
        run_jobs: Callable[[Monitor], list[Event]],
    ) -> None:
        """``monitor`` is a new one."""
        self.monitor = monitor
        self.events: list[Event] = []
        self._facts, self._told, self._reason, self._run_jobs = facts, told, reason, run_jobs
        self._learns = self._tells = False
        self._restore_references()
        for name, tracker in monitor.trackers.items():
            history = [it for it in facts.wear if it.indicator == name]
            tracker.restore(
                history, [it for it in facts.cleanings if it.indicator == name], wear_since
            )
        self._due = deque(sorted(self._turning_points(), key=lambda point: point[0]))

    def steps(self, readings: Iterable[Readings]) -> Iterator[Step]:
        """``readings`` are in time order. The steps hold no events."""
        monitor = self.monitor
        monitor.detector.use_fit()
        for part in readings:
            for samples in monitor.grid.add(part):
                yield from self._take(samples)
        if monitor.clock < self._facts.analysed:  # the end of an import had closed them
            for samples in monitor.grid.add(NO_READINGS, finish=True):
                yield from self._take(samples)
        while self._due:
            self._due.popleft()[1]()
        monitor.analysed = max(monitor.analysed, self._facts.analysed)

    def _restore_references(self) -> None:
        monitor, facts = self.monitor, self._facts
        reference = restoring.begin(
            monitor.detector, facts, [(it.finding, it.started) for it in self._told.firing]
        )

        def shared() -> Iterator[ReferenceSamples]:
            for samples in facts.samples:
                reference.restore(monitor.settings, samples, facts.growth)
                yield samples

        monitor.windows = Windows.restored(monitor.settings, facts.stretches, shared())
        monitor.detector.request_fit()

    def _turning_points(self) -> Iterator[tuple[float, Callable[[], None]]]:
        """Each acts once the samples up to its time are in. At one time, they act in this order."""
        monitor, analysed = self.monitor, self._facts.analysed
        for unit, index in enumerate(self._facts.growth.restarted):
            chosen = np.arange(len(monitor.settings.units)) == unit
            yield (
                min(index * monitor.settings.period, analysed),
                partial(monitor.detector.restart, chosen),
            )
        for pause in self._facts.pauses:
            unit = monitor.settings.units.index(pause.unit)
            yield pause.start, partial(self._command, monitor.pause, unit)
            if pause.end is not None:
                yield pause.end, partial(self._command, monitor.resume, unit)
        yield analysed, self._begin_learning
        # A sensor that is back in the config has a gap right up to the newest reading.
        yield (
            np.inf if self._facts.unwatched else max(analysed, self._told.until),
            self._begin_telling,
        )

    def _take(self, samples: Samples) -> Iterator[Step]:
        period = self.monitor.settings.period
        while len(samples):
            middles = (np.maximum.accumulate(samples.index) + 0.5) * period
            while self._due and self._due[0][0] < middles[0]:
                self._due.popleft()[1]()
            count = (
                int(middles.searchsorted(self._due[0][0], "right")) if self._due else len(middles)
            )
            step = self.monitor.analyse(samples[:count], learns=self._learns)
            if self._tells:
                self.events += step.events
            yield replace(step, events=[])
            samples = samples[count:]

    def _command(self, command: Callable[[int], list[Event]], unit: int) -> None:
        changes = self.monitor.detector.changes
        later, changes.open = ([], changes.open) if self._learns else (changes.open, [])
        events = command(unit)
        changes.open += later  # the facts' changes are those that were left after it
        self.monitor.detector.conclude(Outcome())
        if self._tells:
            self.events += events

    def _begin_learning(self) -> None:
        self._learns = True
        restoring.resume(self.monitor.detector, self._facts)

    def _begin_telling(self) -> None:
        monitor, settings, told = self.monitor, self.monitor.settings, self._told
        self._tells = True
        self._run_jobs(monitor)
        restoring.reconcile(
            monitor.detector, self._facts, [it.finding for it in told.firing], told.until
        )
        # The clock has run ahead, with the readings that are still to be analysed.
        lateness = settings.lateness * settings.period
        time = max(min(monitor.clock, monitor.analysed + lateness), self._facts.analysed)
        lifecycles: dict[str | None, Lifecycle] = {None: monitor.drift_alerts}
        lifecycles.update(monitor.wear_alerts.items())
        for name, lifecycle in lifecycles.items():
            firing = [it for it in told.firing if it.finding.indicator == name]
            lifecycle.take_over(firing, told.fired.get(name, 0))
        left = [it for it in told.firing if it.finding.indicator not in lifecycles]
        self.events += [it.resolved(time, self._reason) for it in left]
        self.events += monitor.review(self._reason, time)
