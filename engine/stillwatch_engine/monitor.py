"""Joins the grid, the analyses and the alert lifecycle for one group of twins.

``run``, ``demo``, ``import`` and ``replay`` all drive this. Its events depend only on the readings
and commands that it is given and their order, never on batching or on a restore in between. Slow
work is handed out rather than done: ``windows.comparisons()`` and ``wear_job()``.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.drift import Detector, Judgement
from stillwatch_engine.findings import Finding, Verdict
from stillwatch_engine.lifecycle import Event, Lifecycle
from stillwatch_engine.markov import Windows
from stillwatch_engine.sampling.grid import NO_READINGS, Grid, Readings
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
    had_reference: bool = False  # before a rebaseline or a change of config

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

    @property
    def on_first_reference(self) -> bool:
        """No unit has ever finished learning."""
        units = range(len(self.settings.units))
        return not (self.had_reference or any(self.detector.describe(u).learned for u in units))

    def feed(self, readings: Readings, *, finish: bool = False) -> Iterator[Step]:
        """Nothing happens until the result is iterated. ``finish`` is the end of a file."""
        for samples in self.grid.add(readings, finish=finish):
            seen = self.stops.observe(samples, self.settings)
            judged = self.detector.update(seen)
            self.windows.update(seen)
            for tracker in self.trackers.values():
                tracker.update(seen)
            for unit, row in enumerate(len(seen) - 1 - seen.present[::-1].argmax(axis=0)):
                if seen.present[row, unit]:
                    self.values[unit] = samples.values[row, unit, : self.values.shape[1]]
                    self.scores[unit] = judged.past[row, unit], judged.twin[row, unit]
            events = [e for verdict in judged.verdicts for e in self.drift_alerts.advance(verdict)]
            yield Step(seen, judged, events)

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
        self.detector.forget(unit)
        return self._review("the unit was paused")

    def resume(self, unit: int) -> list[Event]:
        if self.stops.paused[unit]:
            self.stops.paused[unit] = False
            self.stops.settling[unit] = self.settings.settle
        return self._review(None)

    def rebaseline(self, unit: int, sensor: int | None, history: Readings | None) -> list[Event]:
        """Accepts a new normal, from what comes next or from the start of ``history``."""
        self.had_reference = not self.on_first_reference
        seen = None if history is None else self._observe(history)
        if seen is not None:
            seen = seen[: int(seen.active[:, unit].cumsum().searchsorted(self.settings.learn)) + 1]
        self.detector.rebaseline(unit, sensor, seen)
        self.windows.rebaseline(unit, seen)
        return self._review("a new normal was accepted")

    def undo_rebaseline(self, unit: int) -> list[Event]:
        if not self.detector.undo_rebaseline(unit):
            raise ValueError("it has no rebaseline to undo")
        self.windows.undo_rebaseline(unit)
        return self._review("the earlier normal was restored")

    def reconfigured(self, settings: Settings) -> tuple["Monitor", list[Event], list[str]]:
        """A monitor that keeps what is still valid, and notes on what is not. Spends this one."""
        old = self.settings
        new, events = Monitor.create(self.name, settings), []
        new.had_reference = not self.on_first_reference
        if Grid.alike(old, settings):
            new.grid, new.values, new.scores = self.grid, self.values, self.scores
        else:
            events = [e for step in self.feed(NO_READINGS, finish=True) for e in step.events]
            new.grid.adopt(self.grid, old, settings)
        if settings.period == old.period:
            new.detector, notes = self.detector.reconfigured(settings)
            new.windows, more = self.windows.reconfigured(settings)
            notes += more
        else:
            notes = ["The period changed, so every reference must be relearned."]
        for unit, name in enumerate(settings.units):
            if name in old.units:
                for key, kept in vars(self.stops).items():
                    getattr(new.stops, key)[unit] = kept[old.units.index(name)]
        new.stops.stopped &= settings.stopped_when is not None
        for at, indicator in enumerate(settings.indicators):
            if tracker := self.trackers.get(indicator.name):
                new.trackers[indicator.name], more = tracker.reconfigured(settings, at)
                notes += more
        new.drift_alerts = self.drift_alerts
        new.wear_alerts |= self.wear_alerts
        events += new._review("the config changed", self.clock)
        new.wear_alerts = {name: new.wear_alerts[name] for name in new.trackers}
        return new, events, notes

    def retire(self, reason: str) -> list[Event]:
        """Resolves every alert of a monitor that goes out of use."""
        nothing = Verdict(self.clock, ())
        lifecycles = self.drift_alerts, *self.wear_alerts.values()
        return [e for each in lifecycles for e in each.advance(nothing, reason)]

    def _review(self, reason: str | None, time: float | None = None) -> list[Event]:
        """Brings the alerts into line with the findings after a command."""
        time = self.clock if time is None else time
        events = self.drift_alerts.advance(self._verdict(self.detector.findings, time), reason)
        for name, lifecycle in self.wear_alerts.items():
            findings = self.trackers[name].findings if name in self.trackers else ()
            events += lifecycle.advance(self._verdict(findings, time), reason)
        return events

    def _verdict(self, findings: tuple[Finding, ...], time: float) -> Verdict:
        return Verdict(time, tuple(item for item in findings if item.unit not in self.paused))

    def _observe(self, readings: Readings) -> Observations:
        """Readings in time order as the analyses would see them. Leaves this state alone."""
        stops, grid = Stops.create(len(self.settings.units)), Grid.create(self.settings)
        if len(readings):
            grid.assume(self.grid, readings.time.min())
        parts = [
            stops.observe(samples, self.settings) for samples in grid.add(readings, finish=True)
        ]
        if not parts:
            raise ValueError("no readings are stored for that time")
        return Observations.join(parts)
