"""The drift detector of one group of twins."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift import carry_over
from stillwatch_engine.drift.blame import Blame, Case
from stillwatch_engine.drift.description import UnitView, describe
from stillwatch_engine.drift.evidence import Moment
from stillwatch_engine.drift.filters import LONGEST_SKIP, Filters
from stillwatch_engine.drift.layout import RELATION, layout_of
from stillwatch_engine.drift.learning import learn
from stillwatch_engine.drift.model import Model
from stillwatch_engine.drift.reference import Reference
from stillwatch_engine.drift.sample import FEWEST_READINGS, RUN_DOWN
from stillwatch_engine.drift.screening import FINE, STUCK, Screen
from stillwatch_engine.drift.windows import ONSET, Residuals, Windows
from stillwatch_engine.findings import Evidence, Finding, Verdict
from stillwatch_engine.observations import Observations
from stillwatch_engine.settings import Settings

CHUNK = 1000  # rows at a time: the work stays in the processor's cache
CONFIRM = 1  # readings over the line that make an excursion
LONGEST_NAP = 1024  # rows between two looks at what is undecided


@dataclass(frozen=True)
class Judgement:
    """Scores [n, U], where 1 is the alert line and NaN is unknown, and the changes of findings."""

    past: Floats
    twin: Floats
    verdicts: list[Verdict]


@dataclass
class Detector:
    settings: Settings
    references: list[Reference]
    model: Model
    screen: Screen
    filters: Filters
    lingering: Singles
    windows: Windows
    blame: Blame
    clock: int = 0  # rows taken
    wake: int | None = None  # the clock at which to look again at what is undecided

    @classmethod
    def create(cls, settings: Settings) -> "Detector":
        layout, units, sensors = layout_of(settings), len(settings.units), len(settings.sensors)
        references = [Reference.create(sensors, layout.channels) for _ in range(units)]
        model = learn(settings, references)[0]
        return cls(
            settings, references, model, Screen.create(units, sensors),
            Filters.create(units, layout.channels), np.zeros(model.doubts, np.float32),
            Windows.create(layout.series), Blame(),
        )  # fmt: skip

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(case.finding for case in self.blame.cases)

    def describe(self, unit: int) -> UnitView:
        return describe(self.settings, self.model, self.references[unit].stretches, unit)

    def update(self, observations: Observations) -> Judgement:
        units = len(self.references)
        scores = np.empty((len(observations), 2 * units))
        verdicts: list[Verdict] = []
        start = 0
        while start < len(observations):
            whole = start == 0 and len(observations) <= CHUNK
            rows = observations if whole else observations[start : start + CHUNK]
            learning = [u for u in range(units) if not self.references[u].stretches.done.all()]
            for unit in learning:  # stop at the row that completes a reference
                stretches = self.references[unit].stretches
                left = max(self.settings.learn - stretches.rows[~stretches.done].max(), 1)
                if left < len(rows):
                    rows = rows[: int(np.searchsorted(rows.active[:, unit].cumsum(), left)) + 1]
            self._judge(rows, learning, scores[start : start + len(rows)], verdicts)
            if learning:
                self._finish_learning()
            start += len(rows)
        return Judgement(scores[:, :units], scores[:, units:], verdicts)

    def rebaseline(self, unit: int, sensor: int | None, history: Observations | None) -> None:
        """Accept a new normal, from the coming rows or at once from ``history``."""
        settings, reference = self.settings, self.references[unit]
        chosen = np.full(len(settings.sensors), sensor is None)
        chosen[sensor or 0] = True
        if history is not None:
            history = history[history.active[:, unit]]
            found = int(history.fresh[:, unit, chosen].any(axis=1).sum())
            needed = max(settings.learn // 10, min(settings.learn, 100))
            if len(history) < needed or found < FEWEST_READINGS:
                raise ValueError(
                    f"that time holds {found} running samples of {settings.units[unit]}, "
                    f"and a reference needs at least {needed}"
                )
        reference.undo = [deepcopy(reference.stretches)]
        reference.stretches.restart(chosen)
        self._drop(unit, chosen)
        if history is not None:
            history = history[-settings.learn :]
            fresh = np.where(history.fresh, history.sensors, np.nan)
            values = np.concatenate([fresh, history.conditions, history.indicators], axis=2)
            live = history.active & history.fresh.any(axis=2)
            for recorded in unit, *layout_of(settings).twins[unit]:
                rows = live[:, recorded]
                self.references[recorded].record(
                    history.index[rows], values[rows, recorded], settings.learn
                )
            reference.stretches.extend(chosen, history.index)
            reference.stretches.done[chosen] = True
        self._refit()

    def undo_rebaseline(self, unit: int) -> bool:
        reference = self.references[unit]
        if not reference.undo:
            return False
        newer, reference.stretches = reference.stretches, reference.undo.pop()
        older = reference.stretches
        self._drop(unit, (newer.first != older.first) | (newer.done != older.done))
        self._refit()
        return True

    def forget(self, unit: int) -> None:
        """Drop a unit's windows and findings, but keep its reference."""
        self._drop(unit, np.ones(len(self.settings.sensors), bool))

    def reconfigured(self, settings: Settings) -> tuple["Detector", list[str]]:
        """A detector for new settings with all that is still valid, and what must be relearned."""
        old, new = self.settings, Detector.create(settings)
        units = old.units, settings.units
        channels = carry_over.channel_names(old), carry_over.channel_names(settings)
        series = carry_over.series_names(old), carry_over.series_names(settings)
        for name, reference in zip(old.units, self.references, strict=True):
            if name in settings.units:
                carried = carry_over.carry_reference(reference, old, settings)
                new.references[settings.units.index(name)] = carried
        copy = carry_over.copy_matching
        copy(self.screen.memory, new.screen.memory, units, (old.sensors, settings.sensors))
        for name, array in vars(new.filters).items():
            copy(getattr(self.filters, name), array, units, channels)
        for name, array in vars(new.windows).items():
            copy(getattr(self.windows, name).T, array.T, series)
        copy(self.model.offsets[: len(series[0])], new.model.offsets, series)
        new.blame, new.clock, new.wake = deepcopy(self.blame), self.clock, self.wake
        new.blame.acquit(
            lambda case, tag: (
                (case.unit is not None and case.unit not in settings.units)
                or tag
                not in (settings.conditions if case.kind == "operating_point" else settings.sensors)
            )
        )
        new._refit()
        new._finish_learning()
        learned = [unit for u, unit in enumerate(old.units) if self.describe(u).learned]
        return new, carry_over.consequences(old, settings, learned)

    def _judge(
        self, rows: Observations, learning: list[int], scores: Floats, verdicts: list[Verdict]
    ) -> None:
        model, layout, count = self.model, layout_of(self.settings), len(rows)
        usable, live, changes = self.screen.apply(
            rows.index, rows.active, rows.sensors, rows.fresh, model.habits
        )
        values = np.concatenate([usable, rows.conditions, rows.indicators], axis=2)
        inputs, unseen, seen = self.filters.apply(
            rows.index, live, values, model.centre, model.leaps, model.rates
        )
        stopped = rows.present & ~rows.active
        residuals = Residuals(
            rows.index, *model.apply(inputs, unseen, stopped, self.lingering),
            seen.reshape(count, -1), layout.needs,
        )  # fmt: skip
        each = np.empty((count, layout.series), np.float32)
        confirm = CONFIRM + (RUN_DOWN if self.settings.stopped_when else 0)
        start, troubles = 0, changes[::-1].tolist()
        while start < count:
            end = int(troubles[-1][0]) + 1 if troubles else count
            if self.wake is not None:
                end = min(end, start + self.wake - self.clock)
            end, turned = self.windows.advance(
                residuals, start, end, model.lines, *self._faulty(), confirm, each
            )
            if learning:
                part = slice(start, end)
                self._record(
                    learning, rows.index[part], rows.active[part], live[part], values[part]
                )
            self.clock += end - start
            start, row = end, end - 1
            if turned or self.clock == self.wake or (troubles and troubles[-1][0] == row):
                before = self._names()
                while troubles and troubles[-1][0] == row:
                    self._trouble(*troubles.pop()[1:])
                recent = model.centre[..., None] + inputs[..., row]
                self._review(int(rows.index[row]), live[row], recent)
                if self._names() != before:
                    time = float(rows.index[row] + 1) * self.settings.period
                    verdicts.append(Verdict(time, self.findings))
        _gather(each, model.lines.band, layout.counts, live, scores)

    def _names(self) -> list[tuple[object, ...]]:
        return [(case.kind, case.unit, *case.evidence) for case in self.blame.cases]

    def _faulty(self) -> tuple[Ints, Singles]:
        """The series that measure each blamed sensor's error, and where that error leaks to."""
        layout, settings = layout_of(self.settings), self.settings
        series, leaks = [np.zeros(0, np.int64)], [self.model.leaks[0, :0]]
        for case in self.blame.cases:
            if case.kind in ("drift", "shared_cause"):
                sensors = [settings.sensors.index(name) for name in case.evidence]
                if case.unit is None:
                    series.append(layout.own[:, RELATION, sensors].ravel())
                    leaks.append(self.model.unlike[:, sensors].reshape(-1, layout.series))
                else:
                    unit = settings.units.index(case.unit)
                    series.append(layout.own[unit, RELATION, sensors])
                    leaks.append(self.model.leaks[unit, sensors])
                    leaks[-1][:, layout.own[unit, :, sensors]] = 0
        return np.concatenate(series), np.concatenate(leaks)

    def _trouble(self, u: float, s: float, trouble: float, since: float, value: float) -> None:
        unit, sensor = self.settings.units[int(u)], self.settings.sensors[int(s)]
        since *= self.settings.period
        if trouble == FINE:
            self.blame.acquit(
                lambda case, name: (case.kind, case.unit, name) == ("sensor", unit, sensor)
            )
        elif trouble == STUCK:
            self.blame.name("sensor", unit, Evidence(sensor, "stuck", since, value), self.clock)
            series = layout_of(self.settings).of_sensor(int(u), int(s))
            onset = self.windows.clocks[ONSET, series] * self.settings.period
            self.windows.clear(series[~self.windows.over[series] | (onset >= since)])
        else:
            self.blame.name("sensor", unit, Evidence(sensor, "missing", since), self.clock)

    def _review(self, index: int, running: Bools, recent: Floats) -> None:
        layout = layout_of(self.settings)
        now = Moment(self.settings, layout, self.model, self.windows, index, running, recent)
        self.blame.review(now, self.clock)
        self.wake = None
        if self.blame.undecided is not None:
            self.wake = self.clock + min(1 + (self.clock - self.blame.undecided) // 8, LONGEST_NAP)

    def _record(
        self, learning: list[int], index: Ints, active: Bools, live: Bools, values: Floats
    ) -> None:
        settings, twins = self.settings, layout_of(self.settings).twins
        for unit, reference in enumerate(self.references):
            taught = [u for u in learning if u == unit or u in twins[unit]]
            rows = live[:, unit] & active[:, taught].any(axis=1)
            kept = values[rows, unit]
            for name in self.blame.named("drift", settings.units[unit]):
                kept[:, settings.sensors.index(name)] = np.nan
            reference.record(index[rows], kept, settings.learn)
            if unit in learning:
                reference.stretches.extend(~reference.stretches.done, index[active[:, unit]])

    def _finish_learning(self) -> None:
        finished = False
        for reference in self.references:
            stretches = reference.stretches
            complete = ~stretches.done & (stretches.rows >= self.settings.learn)
            stretches.done |= complete
            finished |= bool(complete.any())
        if finished:
            self._refit()

    def _refit(self) -> None:
        every = [s for r in self.references for s in (r.stretches, *r.undo)]
        for reference in self.references:
            reference.tidy(set().union(*(stretches.spans() for stretches in every)))
        before, series = self.model, len(self.windows.over)
        self.model, smooth, ends = learn(self.settings, self.references)
        if self.model.doubts != before.doubts:
            self.lingering = np.zeros(self.model.doubts, np.float32)
        changed = (self.model.offsets[:series] != before.offsets[:series]) & ~self.windows.over
        self.windows.clear(changed | (self.model.lines.band == 0))
        layout = layout_of(self.settings)
        latest = self.filters.last[layout.needs // layout.channels].max(axis=0)
        primed = changed & (np.abs(latest - ends) <= LONGEST_SKIP)
        self.windows.smooth[:, primed] = smooth[:, primed]
        self._release()

    def _drop(self, unit: int, sensors: Bools) -> None:
        layout, label = layout_of(self.settings), self.settings.units[unit]
        for sensor in np.flatnonzero(sensors).tolist():
            self.windows.clear(layout.of_sensor(unit, sensor))
        if sensors.all():
            self.windows.clear(layout.conditions[unit])
        self.screen.memory[unit, sensors] = 0
        names = [
            name for name, chosen in zip(self.settings.sensors, sensors, strict=True) if chosen
        ]

        def dropped(case: Case, name: str) -> bool:
            return case.unit == label and name in names

        self.blame.acquit(dropped)
        self._release()

    def _release(self) -> None:
        self.blame.release(self.settings, self.windows.over)


@compiled
def _gather(each: Singles, band: Singles, counts: Ints, live: Bools, scores: Floats) -> None:
    """Each unit's highest score against its past, and against its twins."""
    units = live.shape[1]
    for r in range(len(each)):
        for j in range(2 * units):
            scores[r, j] = -1.0
        for i in range(counts.shape[1]):
            one, other = np.uint64(counts[0, i]), np.uint64(counts[1, i])
            first = one if one < units else one - np.uint64(units)
            second = other if other < units else other - np.uint64(units)
            if band[i] > 0 and live[r, first] and live[r, second]:
                scores[r, one] = max(scores[r, one], each[r, i])
                scores[r, other] = max(scores[r, other], each[r, i])
        for j in range(2 * units):
            if scores[r, j] < 0:
                scores[r, j] = np.nan
