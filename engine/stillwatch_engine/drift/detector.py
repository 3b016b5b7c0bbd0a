"""The drift detector of one group of twins."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.drift import carry_over
from stillwatch_engine.drift.blame import Blame
from stillwatch_engine.drift.description import UnitView, describe
from stillwatch_engine.drift.filters import LONGEST_SKIP, Filters
from stillwatch_engine.drift.layout import layout_of
from stillwatch_engine.drift.learning import following, learn
from stillwatch_engine.drift.library import Library
from stillwatch_engine.drift.lines import Residuals
from stillwatch_engine.drift.model import Model
from stillwatch_engine.drift.moment import Moment
from stillwatch_engine.drift.sample import RUN_DOWN
from stillwatch_engine.drift.scores import unit_scores
from stillwatch_engine.drift.screening import FINE, STUCK, Screen
from stillwatch_engine.drift.windows import ONSET, Windows
from stillwatch_engine.findings import Evidence, Finding, Kind, Verdict
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

ON_DELAY, LONGEST_ON_DELAY = 300.0, 3  # seconds, and rows, for which an excursion must last
CHUNK = 1000  # rows at a time, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Judgement:
    """Scores [n, U], where 1 is the alert line and NaN is unknown, and the changes of findings."""

    past: Floats
    twin: Floats
    verdicts: list[Verdict]


@dataclass
class Detector:
    settings: Settings
    library: Library
    model: Model
    screen: Screen
    filters: Filters
    doubts: Singles
    windows: Windows
    blame: Blame
    clock: int = 0  # rows taken

    @classmethod
    def create(cls, settings: Settings) -> "Detector":
        layout, units, library = layout_of(settings), len(settings.units), Library.create(settings)
        model = learn(settings, library.references)[0]
        return cls(
            settings, library, model, Screen.create(units, len(settings.sensors)),
            Filters.create(units, layout.channels), np.zeros(model.doubts, np.float32),
            Windows.create(layout.series), Blame(),
        )  # fmt: skip

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.blame.cases.findings

    def describe(self, unit: int) -> UnitView:
        return describe(self.settings, self.model, self.library.references[unit].stretches, unit)

    def update(self, observations: Observations) -> Judgement:
        settings, start = self.settings, 0
        scores = np.empty((2, len(settings.units), len(observations)))
        verdicts: list[Verdict] = []
        while start < len(observations):
            rows = observations[start : start + CHUNK]
            unheard = np.isnan(self.model.profile.ranges[:, : len(settings.sensors), 0])
            if (count := self.library.begin(settings, rows, unheard)) < len(rows):
                rows = rows[:count]
            learning = bool(self.library.learners())
            scores[..., start : start + count] = self._judge(rows, learning, verdicts)
            if learning and self.library.finish(settings):
                before = self.findings
                self._refit()
                self._announce(before, int(rows.index[-1]), verdicts)
            start += count
        return Judgement(scores[0].T.copy(), scores[1].T.copy(), verdicts)

    def rebaseline(self, unit: int, sensor: int | None, history: Observations | None) -> None:
        """Accept a new normal for a unit or a sensor, from the coming rows or from ``history``.

        Raises ValueError, and changes nothing, if the history is too short.
        """
        chosen = np.full(len(self.settings.sensors), sensor is None)
        chosen[sensor or 0] = True
        self.library.relearn(self.settings, unit, chosen, history)
        self._drop(unit, chosen)
        self._refit()

    def undo_rebaseline(self, unit: int) -> bool:
        if (changed := self.library.undo(unit)) is None:
            return False
        self._drop(unit, changed)
        self._refit()
        return True

    def forget(self, unit: int) -> None:
        """Drop a unit's windows and findings, but keep its reference."""
        self._drop(unit, np.ones(len(self.settings.sensors), bool))

    def reconfigured(self, settings: Settings) -> tuple["Detector", list[str]]:
        """A detector for new settings with all that is still valid, and what must be relearned."""
        old, new, copy = self.settings, Detector.create(settings), carry_over.copy_matching
        units = old.units, settings.units
        channels = carry_over.channel_names(old), carry_over.channel_names(settings)
        series = carry_over.series_names(old), carry_over.series_names(settings)
        for name, reference in zip(old.units, self.library.references, strict=True):
            if name in settings.units:
                carried = carry_over.carry_reference(reference, old, settings)
                new.library.references[settings.units.index(name)] = carried
        copy(self.screen.memory, new.screen.memory, units, (old.sensors, settings.sensors))
        for name, array in vars(new.filters).items():
            copy(getattr(self.filters, name), array, units, channels)
        for name, array in vars(new.windows).items():
            copy(getattr(self.windows, name).T, array.T, series)
        copy(self.model.offsets[: len(series[0])], new.model.offsets, series)
        new.blame, new.clock, new.doubts = deepcopy(self.blame), self.clock, self.doubts.copy()
        new.blame.cases.acquit(lambda case, tag: not carry_over.survives(case, tag, settings))
        new.library.finish(settings)
        new._refit()
        learned = [unit for u, unit in enumerate(old.units) if self.describe(u).learned]
        return new, carry_over.consequences(old, settings, learned)

    def _judge(self, rows: Observations, learning: bool, verdicts: list[Verdict]) -> Floats:
        settings, model, blame, count = self.settings, self.model, self.blame, len(rows)
        layout, profile, stopped = layout_of(settings), model.profile, rows.present & ~rows.active
        usable, live, changes = self.screen.apply(
            rows.index, rows.active, rows.sensors, rows.fresh, profile.habits
        )
        values = np.concatenate([usable, rows.conditions, rows.indicators], axis=2)
        inputs, unseen, seen = self.filters.apply(rows.index, live, stopped, values, profile)
        sums, slack = model.apply(inputs, unseen, stopped, self.doubts)
        residuals = Residuals(rows.index, sums, slack, seen.reshape(count, -1), layout.needs)

        each = np.empty((layout.series, count), np.float32)
        start, troubles = 0, changes[::-1].tolist()
        while start < count:
            end = int(troubles[-1][0]) + 1 if troubles else count
            if blame.wake is not None:
                end = min(end, start + blame.wake - self.clock)
            end, turned = self.windows.advance(
                residuals, start, end, model.lines, blame.watch(settings, model),
                _confirmation(settings), following(settings), each,
            )  # fmt: skip
            if learning:  # a known fault is not to be learned as normal
                part = slice(start, end)
                values[part, :, : len(settings.sensors)][:, self._named("drift")] = np.nan
                self.library.record(
                    settings, rows.index[part], rows.active[part], live[part], values[part]
                )
            self.clock += end - start
            start, row = end, end - 1
            if turned or self.clock == blame.wake or (troubles and troubles[-1][0] == row):
                before, index = self.findings, int(rows.index[row])
                while troubles and troubles[-1][0] == row:
                    self._trouble(*troubles.pop()[1:])
                running = live[row, :, None] & ~self._named("sensor")
                taps = profile.centre[..., None] + inputs[..., row]
                now = Moment(
                    settings,
                    layout,
                    model,
                    self.windows,
                    index,
                    running,
                    self._named("drift"),
                    stopped[row],
                    taps,
                )
                blame.review(now, self.clock)
                self._announce(before, index, verdicts)
        return unit_scores(layout, each, model.lines.band > 0, live)

    def _announce(self, before: tuple[Finding, ...], index: int, verdicts: list[Verdict]) -> None:
        if (findings := self.findings) != before:
            verdicts.append(Verdict((index + 1) * self.settings.period, findings))

    def _named(self, kind: Kind) -> Bools:
        """[U, S]"""
        named = [self.blame.cases.named(kind, unit) for unit in self.settings.units]
        return np.array([[sensor in names for sensor in self.settings.sensors] for names in named])

    def _trouble(self, u: float, s: float, trouble: float, since: float, value: float) -> None:
        settings, cases = self.settings, self.blame.cases
        unit, sensor = settings.units[int(u)], settings.sensors[int(s)]
        if trouble == FINE:
            cases.acquit(lambda case, tag: (case.kind, case.unit, tag) == ("sensor", unit, sensor))
            return
        evidence = Evidence(sensor, "missing", since * settings.period)
        if trouble == STUCK:
            evidence = Evidence(sensor, "stuck", evidence.since, value)
            # What the frozen value has done to the windows is this fault, and no other.
            series = layout_of(settings).of_sensor(int(u), int(s))
            older = self.windows.over[series] & (self.windows.clocks[ONSET, series] < since)
            self.windows.acquit(series[~older])
        cases.name("sensor", unit, evidence, self.clock)

    def _refit(self) -> None:
        self.library.tidy()
        layout, before = layout_of(self.settings), self.model.offsets
        self.model, smooth, ends = learn(self.settings, self.library.references)
        if self.model.doubts != len(self.doubts):
            self.doubts = np.zeros(self.model.doubts, np.float32)
        changed = self.model.offsets[: layout.series] != before[: layout.series]
        changed &= ~self.windows.over
        self.windows.clear(changed | (self.model.lines.band == 0))
        # Where a reference ends with the last row, the next one is judged at full strength.
        latest = self.filters.last[layout.needs // layout.channels].max(axis=0)
        primed = changed & (np.abs(latest - ends) <= LONGEST_SKIP)
        self.windows.smooth[:, primed] = smooth[:, primed]
        self.blame.release(self.settings, self.windows.over)

    def _drop(self, unit: int, sensors: Bools) -> None:
        settings, layout = self.settings, layout_of(self.settings)
        for sensor in np.flatnonzero(sensors).tolist():
            self.windows.clear(layout.of_sensor(unit, sensor))
        if sensors.all():
            self.windows.clear(layout.conditions[unit])
        self.screen.memory[unit, sensors] = 0
        label, names = settings.units[unit], np.array(settings.sensors)[sensors].tolist()
        self.blame.cases.acquit(lambda case, tag: case.unit == label and tag in names)
        self.blame.release(settings, self.windows.over)


def _confirmation(settings: Settings) -> int:
    """A unit that is stopping, or being washed, also gets the time to say so."""
    if settings.stopped_when or settings.indicators:
        return RUN_DOWN + 1
    return min(max(int(ON_DELAY / settings.period), 1), LONGEST_ON_DELAY)
