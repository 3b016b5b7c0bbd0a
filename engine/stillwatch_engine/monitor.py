"""Joins the grid, the analyses and the alert lifecycle for one group of twins.

``run``, ``demo``, ``import`` and ``replay`` all drive this. Its events depend only on the readings
and commands that it is given and their order, never on batching or on a restore in between. Slow
work is handed out rather than done: ``windows.comparisons()``, ``wear_job()`` and ``fit_job()``.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.drift import Detector, Fit, Judgement, Model, verdicts
from stillwatch_engine.errors import Refusal
from stillwatch_engine.facts import ReferenceSamples, Stretch, WearHours
from stillwatch_engine.findings import Finding, Verdict
from stillwatch_engine.guard import Made, Skipped, Update, guarded
from stillwatch_engine.lifecycle import Event, Lifecycle
from stillwatch_engine.markov import Windows
from stillwatch_engine.sampling.grid import Grid, Readings, Samples
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.sampling.stops import Stops
from stillwatch_engine.settings import Settings
from stillwatch_engine.wear import Job, Outcome, Tracker


@dataclass(frozen=True)
class Step:
    """Some samples, what was made of them, and the events that they raised."""

    observations: Observations
    judgement: Judgement
    events: list[Event]
    hours: list[WearHours]  # that have joined a wear history
    skipped: list[Skipped]


@dataclass
class Monitor:
    name: str
    settings: Settings
    grid: Grid
    stops: Stops
    detector: Detector
    windows: Windows
    trackers: dict[str, Tracker]  # by indicator
    drift_alerts: Lifecycle
    wear_alerts: dict[str, Lifecycle]  # by indicator
    values: Floats  # [U, S + C] each unit's latest sample
    scores: Floats  # [U, 2] and its scores, against its past and its twin
    analysed: float = 0.0  # the end of the newest sample
    guarded: bool = False  # an analysis skips the samples on which it raises; slower
    backlog: list[Samples] = field(default_factory=list)  # that wait for a fit

    @classmethod
    def create(cls, name: str, settings: Settings) -> Self:
        indicators = [indicator.name for indicator in settings.indicators]
        units = len(settings.units)
        return cls(
            name,
            settings,
            Grid.create(settings),
            Stops.create(units),
            Detector.create(settings),
            Windows.create(settings),
            {key: Tracker.create(settings, at) for at, key in enumerate(indicators)},
            Lifecycle(name),
            {key: Lifecycle(name) for key in indicators},
            np.full((units, len(settings.sensors) + len(settings.conditions)), np.nan),
            np.full((units, 2), np.nan),
        )

    @property
    def clock(self) -> float:
        """The newest event time of any unit, or 0 before the first reading."""
        return max(self.grid.clock(unit) or 0.0 for unit in range(len(self.settings.units)))

    @property
    def paused(self) -> list[str]:
        return list(compress(self.settings.units, self.stops.paused.tolist()))

    def stretches(self) -> list[Stretch]:
        return list(self.detector.reference.each_stretch(self.settings))

    def feed(
        self, readings: Readings, *, finish: bool = False, waits: bool = False
    ) -> Iterator[Step]:
        """Nothing happens until the result is iterated. ``finish`` is the end of a file.

        A fit that is due is run here. With ``waits``, the samples that need it are kept instead.
        """
        yield from self._catch_up(waits)
        for samples in self.grid.add(readings, finish=finish):
            self.backlog.append(samples)
            yield from self._catch_up(waits)

    def _catch_up(self, waits: bool) -> Iterator[Step]:
        while self.backlog:
            samples = self.backlog[0]
            count = self.detector.rows_before_fit(samples.index) if waits else len(samples)
            if not count:
                return
            self.backlog[:1] = [samples[count:]] * (count < len(samples))
            yield self.analyse(samples[:count])

    def analyse(self, samples: Samples, *, learns: bool = True) -> Step:
        """Without ``learns``, the references have had these samples already."""
        seen = self.stops.observe(samples, self.settings)
        skipped: list[Skipped] = []

        def run(name: str, analysis: object, update: Update[Made]) -> list[tuple[slice, Made]]:
            if self.guarded:
                return guarded(name, analysis, update, seen, skipped)
            return [(slice(None), update(seen))]

        judgements = run("drift", self.detector, partial(self.detector.update, learns=learns))
        run("d_α", self.windows, self.windows.update if learns else self.windows.warm_up)
        hours: list[WearHours] = []
        for name, tracker in self.trackers.items():
            for _, added in run(f"wear of {name}", tracker, tracker.update):
                hours += added
        judged = Judgement.joined(judgements, seen.present.shape)
        for unit, row in enumerate(len(seen) - 1 - seen.present[::-1].argmax(axis=0)):
            if seen.present[row, unit]:
                self.values[unit] = samples.values[row, unit, : self.values.shape[1]]
                self.scores[unit] = judged.past[row, unit], judged.twin[row, unit]
        self.analysed = max(self.analysed, (int(seen.index.max()) + 1) * self.settings.period)
        events = [e for verdict in judged.verdicts for e in self.drift_alerts.advance(verdict)]
        return Step(seen, judged, events, hours, skipped)

    def fit_job(self) -> Fit | None:
        """Run it anywhere, then ``finish_fit``. When it takes effect does not depend on that."""
        return self.detector.refit.job if self.detector.refit else None

    def finish_fit(self, job: Fit, model: Model | None) -> None:
        if self.fit_job() is job:  # and not one that has replaced it
            self.detector.finish_fit(model)

    def wear_job(self) -> tuple[str, Job] | None:
        """An indicator's name and its oldest job: run that anywhere, then ``finish_wear``."""
        for name, tracker in self.trackers.items():
            if (job := tracker.next_job()) is not None:
                return name, job
        return None

    def finish_wear(self, indicator: str, outcome: Outcome | None) -> list[Event]:
        """None is the outcome of a job that failed."""
        verdict = self.trackers[indicator].finish(outcome)
        if verdict is None:
            return []
        return self.wear_alerts[indicator].advance(self._verdict(verdict.findings, verdict.time))

    def pause(self, unit: int) -> list[Event]:
        self.stops.paused[unit] = True
        self.detector.forget(unit, only_alerts=True)
        return self.review("the unit was paused")

    def resume(self, unit: int) -> list[Event]:
        if self.stops.paused[unit]:
            self.stops.paused[unit] = False
            self.stops.settling[unit] = self.settings.settle
        return self.review(None)

    def rebaseline(
        self, unit: int, sensor: int | None, history: Readings | None
    ) -> tuple[list[Event], list[ReferenceSamples]]:
        """Accepts a new normal, from what comes next or from the start of ``history``.

        Returns the events, and the samples that have joined a reference.
        """
        seen = None if history is None else self.observe(history)
        if seen is not None:
            seen = seen[: int(seen.active[:, unit].cumsum().searchsorted(self.settings.learn)) + 1]
        learned = verdicts.rebaseline(self.detector, unit, sensor, seen)
        self.windows.rebaseline(unit, seen)
        return self.review("a new normal was accepted"), learned

    def undo_rebaseline(self, unit: int) -> list[Event]:
        verdicts.undo_rebaseline(self.detector, unit)
        self.windows.undo_rebaseline(unit)
        return self.review("the earlier normal was restored")

    def review(self, reason: str | None, time: float | None = None) -> list[Event]:
        """Brings the alerts into line with the findings, as after a command."""
        time = self.clock if time is None else time
        events = self.drift_alerts.advance(self._verdict(self.detector.findings, time), reason)
        for name, lifecycle in self.wear_alerts.items():
            events += lifecycle.advance(self._verdict(self.trackers[name].findings, time), reason)
        return events

    def _verdict(self, findings: tuple[Finding, ...], time: float) -> Verdict:
        return Verdict(time, tuple(item for item in findings if item.unit not in self.paused))

    def observe(self, readings: Readings) -> Observations:
        """Readings in time order as the analyses would see them. Leaves this state alone."""
        stops, grid = Stops.create(len(self.settings.units)), Grid.create(self.settings)
        parts = [
            stops.observe(samples, self.settings) for samples in grid.add(readings, finish=True)
        ]
        if not parts:
            raise Refusal("no readings are stored for that time")
        return Observations.join(parts)
