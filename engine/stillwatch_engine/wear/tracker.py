"""One wear indicator of one group, followed live.

``update`` only keeps history, and queues a job every six hours of event time. A job sees the
history and the operators' marks as they stood when it was queued, and the outcome of the job
before it. So verdicts do not depend on batching, nor on how long the jobs wait.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.errors import Refusal
from stillwatch_engine.facts import Cleanings, WearHours
from stillwatch_engine.findings import Finding, Verdict
from stillwatch_engine.sampling.expression import Expression
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import DAY, HOUR, Indicator, Settings
from stillwatch_engine.wear.alarm import Alarm, judge
from stillwatch_engine.wear.cleanings import Marks, near
from stillwatch_engine.wear.history import AGE, FINE_ROWS, START, Slots, WearLog
from stillwatch_engine.wear.job import Job, Outcome
from stillwatch_engine.wear.model import Model, Reading, Record, Scale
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
    tags: tuple[str, ...]  # kept beside the level: the sensors among the covariates, and conditions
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

    def update(self, observations: Observations) -> list[WearHours]:
        """Returns the hours that have joined the history."""
        index, present, every = observations.index, observations.present, self._every
        if not present.any():
            return []
        if self.clock is None:
            self.clock = int(index[present.any(1)][0])
        if int(index.max()) + 1 >= (self.clock // every + 1) * every:
            self._queue_boundaries(observations, self.clock, every)
        parts = [observations.indicators[..., self.position, None], observations.conditions]
        if self.sensors:
            parts.insert(1, observations.sensors.take(self.sensors, axis=2))
        values = np.concatenate(parts, axis=2)
        whole, added = present.all(), []
        for unit, log in enumerate(self.logs):
            rows = slice(None) if whole else np.flatnonzero(present[:, unit])
            if len(own := index[rows]):
                known = len(log.rows)
                log.add(self.slots, own, values[rows, unit], observations.active[rows, unit])
                self.clock = max(self.clock, int(own[-1]) + 1)
                if len(log.rows) > known:
                    added.append(log.hours(known, self.units[unit], self.indicator.name, self.tags))
        return added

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
            raise Refusal(f"{self.units[unit]} has no history of {self.indicator.name} yet")
        if not rows[0, START] <= time <= now + self.slots.seconds:
            side = "after the newest reading" if time > now else "before the oldest reading"
            raise Refusal(f"that time is {side} of {self.indicator.name} on {self.units[unit]}")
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

    def cleanings(self) -> list[Cleanings]:
        """Those that operators have told, and those that the finished jobs have detected."""
        model, found = self.last.model, []
        for at, (log, marks) in enumerate(zip(self.logs, self.marks, strict=True)):
            known = Cleanings(
                self.units[at], self.indicator.name, (), marks.told, marks.withdrawn, marks.told_at
            )
            if model and len(log.rows):
                first = float(log.rows[0, START])
                known = replace(known, detected=model.scale.steps[at], sought_from=first)
            found.append(known)
        return found

    def restore(
        self, history: Sequence[WearHours], cleanings: Sequence[Cleanings], since: float
    ) -> None:
        """Take the units' stored past, and queue again the jobs that fell due after ``since``."""
        for hours in history:
            self.logs[self.units.index(hours.unit)] = WearLog.restored(self.slots, hours, self.tags)
        known = {it.unit: it for it in cleanings}
        each = [known.get(unit, Cleanings(unit, self.indicator.name)) for unit in self.units]
        self.marks = tuple(Marks(it.told, it.withdrawn, it.told_at) for it in each)
        if not (logs := [log for log in self.logs if len(log.rows)]):
            return
        end = max(log.closed(self.slots) for log in logs)
        self.clock = round(end / self.slots.period)
        # A job seeks cleanings afresh in the latest FINE_ROWS, where merged rows would blur them.
        merged = [log.rows[: log.folded + FINE_ROWS][-1, START] for log in logs if log.folded]
        first = min(log.rows[0, START] for log in logs)
        if (since := min(max(since, first, *merged), end)) > first:
            for log in logs:
                log.fold(since)
            rows = tuple(log.before(since) for log in self.logs)
            scale = Scale.guess(Record(self.indicator, rows, self.marks, [], []))
            steps = tuple(tuple(at for at in it.detected if at < since) for it in each)
            self.last = replace(self.last, model=Model(replace(scale, steps=steps)))
        every = self._every * self.slots.period
        due = dict.fromkeys((np.arange(since // every, end // every) + 1) * every, False)
        urgent = [min(it.told_at, end) for it in self.marks if it.told_at > since]
        due |= dict.fromkeys([*urgent, since] if since > first else urgent, True)
        for time in sorted(map(float, due)):
            marks = tuple(it.until(time) for it in self.marks)
            self.waiting.append(_Waiting(time, (time,) * len(self.units), marks, due[time]))
        if self.waiting and self.waiting[-1].marks != self.marks:
            self._queue_now()

    @property
    def _every(self) -> int:
        """Periods from one job to the next."""
        return self.slots.size * max(round(_EVERY / self.slots.seconds), 1)


def _age(rows: tuple[Floats, ...]) -> float:
    return max((float(own[-1, AGE]) for own in rows if len(own)), default=0.0)
