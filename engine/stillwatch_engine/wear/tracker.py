"""One wear indicator of one group, followed live.

``update`` only keeps history, and queues a job every six hours of event time. A job sees the
history and the operators' marks as they stood when it was queued, and the outcome of the job
before it. So verdicts do not depend on batching, nor on how long the jobs wait.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.findings import Finding, Verdict
from stillwatch_engine.sampling.expression import Expression
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import DAY, HOUR, Indicator, Settings
from stillwatch_engine.wear.alarm import Alarm, judge
from stillwatch_engine.wear.cleanings import Marks, near
from stillwatch_engine.wear.history import AGE, START, Slots, WearLog
from stillwatch_engine.wear.job import Job, Outcome
from stillwatch_engine.wear.model import Model, Reading, Record
from stillwatch_engine.wear.view import WearView, unit_view

_EVERY = 6 * HOUR


@dataclass(frozen=True)
class _Waiting:
    time: float
    closed: tuple[float, ...]  # each unit's history before this time
    marks: tuple[Marks, ...]
    urgent: bool = False  # refit, whether or not one is due


@dataclass
class Tracker:
    indicator: Indicator
    position: int  # in Observations.indicators
    units: tuple[str, ...]
    tags: tuple[
        str, ...
    ]  # kept beside the level: the sensors among the covariates, then conditions
    sensors: list[int]  # the positions of those sensors
    slots: Slots
    logs: list[WearLog]
    marks: tuple[Marks, ...]
    last: Outcome
    alarms: list[Alarm | None]
    waiting: list[_Waiting] = field(default_factory=list)
    clock: int | None = None  # the end of the newest sample, in periods
    refit_age: float = 0.0  # the running times at which the next ones are due
    recluster_age: float = 0.0
    failed: bool = False
    refits: int = 0
    failures: int = 0
    last_refit: float | None = None

    @classmethod
    def create(cls, settings: Settings, indicator: int) -> "Tracker":
        named, count = settings.indicators[indicator], len(settings.units)
        sensors = [at for at, name in enumerate(settings.sensors) if name in named.covariates]
        tags = tuple(settings.sensors[at] for at in sensors) + settings.conditions
        slots = Slots.of(settings.period)
        logs = [WearLog.empty(slots, len(tags)) for _ in range(count)]
        marks, nothing = (Marks(),) * count, Outcome(None, (Reading(),) * count)
        return cls(
            named,
            indicator,
            settings.units,
            tags,
            sensors,
            slots,
            logs,
            marks,
            nothing,
            [None] * count,
        )

    def update(self, observations: Observations) -> None:
        index, present = observations.index, observations.present
        if not present.any():
            return
        every = self.slots.size * max(round(_EVERY / self.slots.seconds), 1)
        if self.clock is None:
            self.clock = int(index[present.any(1)][0])
        if int(index.max()) + 1 >= (self.clock // every + 1) * every:
            self._queue_boundaries(observations, self.clock, every)
        parts = [observations.indicators[..., self.position, None], observations.conditions]
        if self.sensors:
            parts.insert(1, observations.sensors.take(self.sensors, axis=2))
        values = np.concatenate(parts, axis=2)
        whole = present.all()
        for unit, log in enumerate(self.logs):
            rows = slice(None) if whole else np.flatnonzero(present[:, unit])
            if len(own := index[rows]):
                log.add(self.slots, own, values[rows, unit], observations.active[rows, unit])
                self.clock = max(self.clock, int(own[-1]) + 1)

    def _queue_boundaries(self, observations: Observations, clock: int, every: int) -> None:
        present, size = observations.present, self.slots.size
        ends = [np.maximum.accumulate((observations.index + 1) * own) for own in present.T]
        latest = np.maximum.reduce([*ends, np.full(len(present), clock)])
        rows = np.flatnonzero(np.diff(latest // every, prepend=clock // every))
        closed = [
            np.maximum(end[rows] // size * self.slots.seconds, log.closed(self.slots)).tolist()
            for end, log in zip(ends, self.logs, strict=True)
        ]
        for time, *each in zip((latest[rows] * self.slots.period).tolist(), *closed, strict=True):
            self.waiting.append(_Waiting(time, tuple(each), self.marks))

    def next_job(self) -> Job | None:
        """The oldest waiting job. It stays the oldest until ``finish``."""
        if not self.waiting:
            return None
        first = self.waiting[0]
        rows = tuple(log.before(time) for log, time in zip(self.logs, first.closed, strict=True))
        recluster = _age(rows) >= self.recluster_age
        refit = first.urgent or recluster or _age(rows) >= self.refit_age
        # A sensor that is part of the indicator would explain the wear itself away.
        own = set(Expression(self.indicator.expression).names) if self.sensors else set()
        loads = [
            at for at, tag in enumerate(self.tags) if at >= len(self.sensors) or tag not in own
        ]
        covariates = [at for at, tag in enumerate(self.tags) if tag in self.indicator.covariates]
        record = Record(self.indicator, rows, first.marks, loads, covariates)
        return Job(first.time, record, self.last, refit, recluster, not self.failed)

    def finish(self, outcome: Outcome | None) -> Verdict | None:
        """Take the oldest job's outcome, or None if it raised. Gives a verdict if alerts change."""
        job = self.next_job()
        if job is None:
            raise ValueError("no job is waiting")
        first = self.waiting.pop(0)
        age = _age(job.record.rows)
        if job.recluster:
            self.recluster_age = age + min(max(0.4 * age, 4 * DAY), 45 * DAY)
        if outcome is None or outcome.refitted:
            self.refit_age = age + min(max(0.2 * age, 2 * _EVERY), 20 * DAY)
            self.failed = outcome is None
            for log, time in zip(self.logs, first.closed, strict=True):
                log.fold(time)
        if outcome is None:
            self.failures += 1
            return None
        if outcome.refitted:
            self.refits, self.last_refit = self.refits + 1, job.time
        self.last, before = outcome, [(each.unit, each.since) for each in self.findings]
        span = outcome.model.scale.span if outcome.model else 1.0
        self.alarms = [
            judge(alarm, reading, job.time, unit, self.indicator, span)
            for alarm, reading, unit in zip(self.alarms, outcome.readings, self.units, strict=True)
        ]
        changed = before != [(each.unit, each.since) for each in self.findings]
        return Verdict(job.time, self.findings) if changed else None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(alarm.finding for alarm in self.alarms if alarm)

    def cleaned(self, unit: int, time: float) -> None:
        """An operator says that the unit was cleaned then."""
        rows, now = self.logs[unit].rows, (self.clock or 0) * self.slots.period
        if not len(rows):
            raise ValueError(f"{self.units[unit]} has no history of {self.indicator.name} yet")
        if not rows[0, START] <= time <= now + self.slots.seconds:
            side = "after the newest reading" if time > now else "before the oldest reading"
            raise ValueError(f"that time is {side} of {self.indicator.name} on {self.units[unit]}")
        marks = self.marks[unit]
        told = (*(other for other in marks.told if abs(other - time) > _EVERY), time)
        withdrawn = tuple(at for at in marks.withdrawn if not near(rows, at, (time,)))
        self._mark(unit, Marks(told, withdrawn, now))

    def undo_cleaned(self, unit: int) -> float | None:
        """Withdraw the cleaning told last, or a later detected one. Gives its time, if any."""
        marks, steps = (
            self.marks[unit],
            self.last.model.scale.steps[unit] if self.last.model else (),
        )
        rows = self.logs[unit].rows
        detected = [at for at in steps if not near(rows, at, marks.withdrawn + marks.told)]
        if marks.told and marks.told_at >= max(detected, default=0):
            time, told = marks.told[-1], marks.told[:-1]
        elif detected:
            time, told = detected[-1], marks.told
        else:
            return None
        seen = tuple(near(rows, time, steps))
        self._mark(unit, Marks(told, marks.withdrawn + seen, told[-1] if told else 0.0))
        return time

    def _mark(self, unit: int, marks: Marks) -> None:
        self.marks = (*self.marks[:unit], marks, *self.marks[unit + 1 :])
        self._queue_now()

    def _queue_now(self) -> None:
        if self.clock is not None:
            closed = tuple(log.closed(self.slots) for log in self.logs)
            self.waiting.append(_Waiting(self.clock * self.slots.period, closed, self.marks, True))

    def describe(self) -> WearView:
        model = self.last.model
        units = {
            name: unit_view(at, self.logs[at].rows, self.marks[at], model, self.last.readings[at])
            for at, name in enumerate(self.units)
        }
        growth = model.regimes.pace.tolist() if model and model.regimes else []
        return WearView(growth, self.refits, self.failures, self.last_refit, units)

    def reconfigured(self, settings: Settings, indicator: int) -> tuple["Tracker", list[str]]:
        """A tracker for new settings with all that still holds, and a note on what does not."""
        new = Tracker.create(settings, indicator)
        if new.indicator.expression != self.indicator.expression:
            return new, [
                f"the wear history of {new.indicator.name} starts again: its value changed"
            ]
        columns = [self.tags.index(tag) if tag in self.tags else -1 for tag in new.tags]
        old = [self.units.index(unit) if unit in self.units else None for unit in new.units]
        for at, was in enumerate(old):
            if was is not None:
                new.logs[at] = self.logs[was].carried(self.slots, new.slots, columns)
                new.alarms[at] = self.alarms[was]
        new.marks = tuple(Marks() if was is None else self.marks[was] for was in old)
        new.refits, new.failures, new.last_refit = self.refits, self.failures, self.last_refit
        if self.clock is not None:
            new.clock = int(self.clock * (self.slots.period / new.slots.period))
        alike = ("indicator", "units", "tags", "slots")
        if all(getattr(new, name) == getattr(self, name) for name in alike):
            same = {"position": indicator, "sensors": new.sensors, "waiting": list(self.waiting)}
            return replace(self, logs=new.logs, alarms=new.alarms, **same), []  # type: ignore[arg-type]
        if self.last.model:
            scale = self.last.model.scale.carried(new.indicator, old, len(new.tags))
            new.last = replace(new.last, model=Model(scale))
        new._queue_now()
        added = [tag for tag in new.indicator.covariates if tag not in self.tags]
        return new, [
            f"{tag} has no past in the wear history of {new.indicator.name}" for tag in added
        ]


def _age(rows: tuple[Floats, ...]) -> float:
    return max((float(own[-1, AGE]) for own in rows if len(own)), default=0.0)
