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

A stretch comes into use, and a pause begins and ends, at the sample at which it did the first time.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from stillwatch_engine.drift.references import References
from stillwatch_engine.facts import Facts, ReferenceSamples
from stillwatch_engine.lifecycle import Event, Lifecycle
from stillwatch_engine.markov import Windows
from stillwatch_engine.monitor import Monitor, Step
from stillwatch_engine.sampling.grid import NO_READINGS, Readings, Samples
from stillwatch_engine.sampling.stops import indicator_levels
from stillwatch_engine.settings import Settings

JUST_FOUND = 240  # samples by which a rebuilt detector may be quicker than the one before it
_DRIFTS = ("drift", "shared_cause", "twins_differ")


@dataclass(frozen=True)
class Told:
    """What people have been told of a group so far."""

    until: float = 0.0  # the time of the last event
    firing: Sequence[Event] = ()  # the last event of each alert that has not resolved
    fired: Mapping[str | None, int] = field(default_factory=dict)  # by indicator; None is drift
    ended: Sequence[Event] = ()  # the resolutions among the readings that are gone through


class Rebuild:
    """Once ``steps`` has been iterated, ``monitor`` is ready and ``events`` are to be told.

    ``reason`` ends an alert that is no longer found. Wear jobs are run again from ``wear_since``
    on, by ``run_jobs``.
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
        self._next = np.inf  # the time of the sample that comes next
        self._restore_references(monitor.settings)
        for name, tracker in monitor.trackers.items():
            history = [it for it in facts.wear if it.indicator == name]
            tracker.restore(
                history, [it for it in facts.cleanings if it.indicator == name], wear_since
            )
        self._due = deque(sorted(self._turning_points(), key=lambda point: point[0]))

    def steps(self, readings: Iterable[Readings]) -> Iterator[Step]:
        """``readings`` are in time order. The steps hold no events."""
        monitor = self.monitor
        for part in readings:
            for samples in monitor.grid.add(part):
                yield from self._take(samples)
        if monitor.clock < self._facts.analysed:  # the end of an import had closed them
            for samples in monitor.grid.add(NO_READINGS, finish=True):
                yield from self._take(samples)
        while self._due:
            self._due.popleft()[1]()
        monitor.analysed = max(monitor.analysed, self._facts.analysed)

    def _restore_references(self, settings: Settings) -> None:
        references = self.monitor.detector.references = References.create(
            settings, self._facts.stretches
        )

        def shared() -> Iterator[ReferenceSamples]:
            for samples in self._facts.samples:
                values = np.hstack([samples.sensors, samples.conditions])
                references.restore(settings, samples, indicator_levels(settings, values))
                yield samples

        self.monitor.windows = Windows.restored(settings, self._facts.stretches, shared())
        stretches = [reference.stretches for reference in references.units]
        ends = [np.where(it.done, (it.last + 1) * settings.period, np.inf) for it in stretches]
        self._complete_at = np.where(np.isinf(ends), ends, np.minimum(ends, self._facts.analysed))
        for it in stretches:
            it.done[:] = False

    def _turning_points(self) -> Iterator[tuple[float, Callable[[], None]]]:
        """Each acts once the samples up to its time are in. At one time, they act in this order."""
        monitor, analysed = self.monitor, self._facts.analysed
        for time in np.unique(self._complete_at[np.isfinite(self._complete_at)]).tolist():
            yield time, partial(self._use_references, time)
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
            self._next = float(middles[0])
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
        self._next = np.inf

    def _use_references(self, time: float) -> None:
        """All that are complete before the next sample share one fit."""
        until = min(max(time, self._next), self._facts.analysed)
        self.monitor.detector.judge_by(self._complete_at <= until)

    def _command(self, command: Callable[[int], list[Event]], unit: int) -> None:
        events = command(unit)
        if self._tells:
            self.events += events

    def _begin_learning(self) -> None:
        self._learns = True

    def _drop_untold(self) -> None:
        """A fault that stands where the readings start is taken for fouling, and its repair for a
        fault. So a sensor that has long been out, and of which nobody was told, starts afresh.
        """
        detector, settings, told = self.monitor.detector, self.monitor.settings, self._told
        # An alert that was ended, as by a misspelt name, did not say that its fault was gone.
        unrepaired = [*told.firing, *(it for it in told.ended if it.reason)]
        known = [it for it in unrepaired if it.finding.kind in _DRIFTS]

        def named(unit: str | None) -> set[str]:
            """A name that the settings lack may be an earlier one of any unit or sensor."""
            others = set(settings.units) - {unit} if unit else set()
            tags = {tag for it in known if it.finding.unit not in others for tag in it.blamed}
            return tags if tags <= set(settings.sensors) else set(settings.sensors)

        recent = self.monitor.analysed - JUST_FOUND * settings.period
        untold = {
            it.sensor
            for finding in detector.findings
            for it in finding.evidence
            if finding.kind in _DRIFTS
            and it.since < recent
            and it.sensor not in named(finding.unit)
        }
        for at, unit in enumerate(settings.units):
            detector.forget(at, np.isin(settings.sensors, list(untold - named(unit))))

    def _begin_telling(self) -> None:
        monitor, settings, told = self.monitor, self.monitor.settings, self._told
        self._tells = True
        self._run_jobs(monitor)
        for unit, sensor in self._facts.unwatched:
            monitor.detector.excuse(settings.units.index(unit), settings.sensors.index(sensor))
        if settings.indicators:
            self._drop_untold()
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
