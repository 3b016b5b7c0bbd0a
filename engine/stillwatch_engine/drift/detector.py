"""The drift detector of one group of twins."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.drift.chart_state import ChartState
from stillwatch_engine.drift.description import ReferenceView, describe
from stillwatch_engine.drift.ewma import ONSET, Charts
from stillwatch_engine.drift.filters import LONGEST_SKIP, Filters
from stillwatch_engine.drift.fit import following, learn
from stillwatch_engine.drift.isolation import Isolation
from stillwatch_engine.drift.layout import layout_of
from stillwatch_engine.drift.limits import Residuals
from stillwatch_engine.drift.model import DriftModel
from stillwatch_engine.drift.references import References
from stillwatch_engine.drift.scores import unit_scores
from stillwatch_engine.drift.screening import FINE, STUCK, Screen
from stillwatch_engine.drift.training import RUN_DOWN
from stillwatch_engine.facts import ReferenceSamples
from stillwatch_engine.findings import Evidence, Finding, Kind, Verdict
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

ON_DELAY, LONGEST_ON_DELAY = 300.0, 3  # seconds, and rows, for which an excursion must last
CHUNK = 1000  # rows at a time, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Judgement:
    """Scores [n, U], where 1 is the control limit and NaN is unknown, and changes of findings."""

    past: Floats
    twin: Floats
    verdicts: list[Verdict]
    learned: list[ReferenceSamples]  # the rows that have joined a reference

    @classmethod
    def joined(cls, parts: list[tuple[slice, "Judgement"]], shape: tuple[int, ...]) -> "Judgement":
        """Of some of the rows each. The rest have no score."""
        if parts and parts[0][1].past.shape == shape:
            return parts[0][1]
        whole = cls(np.full(shape, np.nan), np.full(shape, np.nan), [], [])
        for rows, part in parts:
            whole.past[rows], whole.twin[rows] = part.past, part.twin
            whole.verdicts.extend(part.verdicts)
            whole.learned.extend(part.learned)
        return whole


@dataclass
class Detector:
    settings: Settings
    references: References
    model: DriftModel
    screen: Screen
    filters: Filters
    uncertainties: Singles
    charts: Charts
    isolation: Isolation
    clock: int = 0  # rows taken

    @classmethod
    def create(cls, settings: Settings) -> "Detector":
        layout, units = layout_of(settings), len(settings.units)
        references = References.create(settings)
        model = learn(settings, references.units)[0]
        return cls(
            settings,
            references,
            model,
            Screen.create(units, len(settings.sensors)),
            Filters.create(units, layout.channels),
            np.zeros(model.uncertainties, np.float32),
            Charts.create(layout.series),
            Isolation(),
        )

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.isolation.open_findings.findings

    def describe(self, unit: int) -> ReferenceView:
        return describe(self.settings, self.model, self.references.units[unit].stretches, unit)

    def update(self, observations: Observations, *, learns: bool = True) -> Judgement:
        """Without ``learns``, the rows are judged but the references stay as they are."""
        settings, start = self.settings, 0
        scores = np.empty((2, len(settings.units), len(observations)))
        verdicts: list[Verdict] = []
        learned: list[ReferenceSamples] = []
        while start < len(observations):
            rows = observations[start : start + CHUNK]
            unheard = np.isnan(self.model.profile.ranges[:, : len(settings.sensors), 0])
            if learns and (count := self.references.begin(settings, rows, unheard)) < len(rows):
                rows = rows[:count]
            learning = learns and bool(self.references.learners())
            suspect = np.zeros_like(rows.fresh) if learning else None
            scores[..., start : start + len(rows)] = self._judge(rows, suspect, verdicts)
            if suspect is not None:
                learned += self.references.record(settings, rows, suspect)
            if learning and self.references.finish(settings):
                before = self.findings
                self._refit()
                self._announce(before, int(rows.index[-1]), verdicts)
            start += len(rows)
        return Judgement(scores[0].T.copy(), scores[1].T.copy(), verdicts, learned)

    def rebaseline(
        self, unit: int, sensor: int | None, history: Observations | None
    ) -> list[ReferenceSamples]:
        """Accept a new normal for a unit or a sensor, from the coming rows or from ``history``.

        Raises Refusal if the history is too short.
        """
        chosen = np.full(len(self.settings.sensors), sensor is None)
        chosen[sensor or 0] = True
        learned = self.references.relearn(self.settings, unit, chosen, history)
        self._drop(unit, chosen)
        self._refit()
        return learned

    def undo_rebaseline(self, unit: int) -> bool:
        if (changed := self.references.undo(unit)) is None:
            return False
        self._drop(unit, changed)
        self._refit()
        return True

    def forget(self, unit: int, sensors: Bools | None = None) -> None:
        """Drop the charts and findings of some sensors, or of all, but keep their reference."""
        self._drop(unit, np.ones(len(self.settings.sensors), bool) if sensors is None else sensors)

    def excuse(self, unit: int, sensor: int) -> None:
        """The sensor was not being listened to, so its silence until now is no fault."""
        self.screen.memory[unit, sensor] = 0
        self._trouble(unit, sensor, FINE, 0, 0)

    def judge_by(self, complete: Bools) -> None:
        """Use the stretches of these sensors [U, S], and leave the others unjudged."""
        stretches = [reference.stretches for reference in self.references.units]
        if not np.array_equal([it.done for it in stretches], complete):
            for it, done in zip(stretches, complete, strict=True):
                it.done = done.copy()
            self._refit()

    def _judge(self, rows: Observations, suspect: Bools | None, verdicts: list[Verdict]) -> Floats:
        """Returns scores [2, U, n]. Fills in ``suspect`` [n, U, S], and adds to ``verdicts``."""
        settings, model, isolation, count = self.settings, self.model, self.isolation, len(rows)
        layout, profile, stopped = layout_of(settings), model.profile, rows.present & ~rows.active
        usable, live, changes = self.screen.apply(
            rows.index, rows.active, rows.sensors, rows.fresh, profile.habits
        )
        values = np.concatenate([usable, rows.conditions, rows.indicators], axis=2)
        inputs, unseen, seen = self.filters.apply(rows.index, live, stopped, values, profile)
        sums, inflation = model.apply(inputs, unseen, stopped, self.uncertainties)
        residuals = Residuals(rows.index, sums, inflation, seen.reshape(count, -1), layout.needs)

        each = np.empty((layout.series, count), np.float32)
        start, troubles = 0, changes[::-1].tolist()
        while start < count:
            end = int(troubles[-1][0]) + 1 if troubles else count
            if isolation.wake is not None:
                end = min(end, start + isolation.wake - self.clock)
            end, turned = self.charts.advance(
                residuals,
                start,
                end,
                model.limits,
                isolation.known_faults(settings, model),
                _confirmation(settings),
                following(settings),
                each,
            )
            if suspect is not None:  # a known fault is not to be learned as normal
                doubted = np.isnan(usable[start:end]) | self._named("drift")
                suspect[start:end] = rows.fresh[start:end] & doubted
            self.clock += end - start
            start, row = end, end - 1
            if turned or self.clock == isolation.wake or (troubles and troubles[-1][0] == row):
                before, index = self.findings, int(rows.index[row])
                while troubles and troubles[-1][0] == row:
                    self._trouble(*troubles.pop()[1:])
                running = live[row, :, None] & ~self._named("sensor")
                taps = profile.centre[..., None] + inputs[..., row]
                now = ChartState(
                    settings,
                    layout,
                    model,
                    self.charts,
                    index,
                    running,
                    self._named("drift"),
                    stopped[row],
                    taps,
                )
                isolation.review(now, self.clock)
                self._announce(before, index, verdicts)
        return unit_scores(layout, each, model.limits.band > 0, live)

    def _announce(self, before: tuple[Finding, ...], index: int, verdicts: list[Verdict]) -> None:
        if (findings := self.findings) != before:
            verdicts.append(Verdict((index + 1) * self.settings.period, findings))

    def _named(self, kind: Kind) -> Bools:
        """[U, S]"""
        named = [self.isolation.open_findings.named(kind, unit) for unit in self.settings.units]
        return np.array([[sensor in names for sensor in self.settings.sensors] for names in named])

    def _trouble(self, u: float, s: float, trouble: float, since: float, value: float) -> None:
        settings, open_findings = self.settings, self.isolation.open_findings
        unit, sensor = settings.units[int(u)], settings.sensors[int(s)]
        if trouble == FINE:
            open_findings.withdraw(
                lambda finding, tag: (finding.kind, finding.unit, tag) == ("sensor", unit, sensor)
            )
            return
        evidence = Evidence(sensor, "missing", since * settings.period)
        if trouble == STUCK:
            evidence = Evidence(sensor, "stuck", evidence.since, value)
            # What the frozen value has done to the charts is this fault, and no other.
            series = layout_of(settings).of_sensor(int(u), int(s))
            older = self.charts.over[series] & (self.charts.clocks[ONSET, series] < since)
            self.charts.discard(series[~older])
        open_findings.name("sensor", unit, evidence, self.clock)

    def _refit(self) -> None:
        self.references.tidy()
        layout, before = layout_of(self.settings), self.model.offsets
        self.model, smooth, ends = learn(self.settings, self.references.units)
        if self.model.uncertainties != len(self.uncertainties):
            self.uncertainties = np.zeros(self.model.uncertainties, np.float32)
        changed = self.model.offsets[: layout.series] != before[: layout.series]
        changed &= ~self.charts.over
        self.charts.clear(changed | (self.model.limits.band == 0))
        # Where a reference ends with the last row, the next one is judged at full strength.
        latest = self.filters.last[layout.needs // layout.channels].max(axis=0)
        primed = changed & (np.abs(latest - ends) <= LONGEST_SKIP)
        self.charts.smooth[:, primed] = smooth[:, primed]
        self.isolation.release(self.settings, self.charts.over)

    def _drop(self, unit: int, sensors: Bools) -> None:
        settings, layout = self.settings, layout_of(self.settings)
        for sensor in np.flatnonzero(sensors).tolist():
            self.charts.clear(layout.of_sensor(unit, sensor))
        if sensors.all():
            self.charts.clear(layout.conditions[unit])
        self.screen.memory[unit, sensors] = 0
        label, names = settings.units[unit], np.array(settings.sensors)[sensors].tolist()
        self.isolation.open_findings.withdraw(
            lambda finding, tag: finding.unit == label and tag in names
        )
        self.isolation.release(settings, self.charts.over)


def _confirmation(settings: Settings) -> int:
    """A unit that is stopping, or being washed, also gets the time to say so."""
    if settings.stopped_when or settings.indicators:
        return RUN_DOWN + 1
    return min(max(int(ON_DELAY / settings.period), 1), LONGEST_ON_DELAY)
