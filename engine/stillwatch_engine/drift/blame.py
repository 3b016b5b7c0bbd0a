"""Keeps the findings in step with the windows, so that one fault is one alert.

A sensor stays with the finding that named it until all its series are calm. What follows from a
fault is named with it, or much later; a fault of its own, on any sensor, is named at once.
"""

from dataclasses import dataclass, field

import numpy as np

from stillwatch_engine.arrays import Bools
from stillwatch_engine.drift import evidence
from stillwatch_engine.drift.cases import Case, Cases
from stillwatch_engine.drift.episodes import Episodes
from stillwatch_engine.drift.layout import LEVEL, RELATION, layout_of
from stillwatch_engine.drift.model import Model
from stillwatch_engine.drift.moment import Moment
from stillwatch_engine.drift.suspects import SUPPORT, find_suspects
from stillwatch_engine.drift.windows import ONSET, STEADY, Watch
from stillwatch_engine.findings import Kind
from stillwatch_engine.settings import DAY, Settings

# In rows.
SOON, LATER = 12, 180  # between two namings: of an abrupt move, and of any other
PATIENCE = 45  # for which twins may differ before that is said without a culprit
LONGEST_NAP = 1024  # between two looks at what is undecided
LONGEST_CLEANING = 2 * DAY  # for which a unit may carry its stopped twin's load unremarked


@dataclass
class Blame:
    cases: Cases = field(default_factory=Cases)
    episodes: Episodes = field(default_factory=Episodes)
    # Counts of rows: since when something has been open, since when twins have differed without a
    # culprit, and when to look again.
    undecided: int | None = None
    apart: int | None = None
    wake: int | None = None

    def review(self, now: Moment, clock: int) -> None:
        """To be called whenever a series turns or steps, and at the row ``wake``."""
        waited = self.undecided is not None and clock - self.undecided >= SOON // 2
        suspects = find_suspects(now, self.cases, waited)
        waiting = [suspects.unclear, bool(suspects.apart), self._operate(now, clock)]
        for (kind, unit), ranked in suspects.ranked.items():
            label = None if unit is None else now.settings.units[unit]
            waiting.append(self._charge(now, kind, label, ranked, clock))
        self._differ(now, suspects.apart, clock)
        self.release(now.settings, now.windows.over)
        self.wake = self.episodes.review(now, self.cases, clock)
        self.undecided = _since(any(waiting), self.undecided, clock)
        if self.undecided is not None:
            nap = clock + min(1 + (clock - self.undecided) // 8, LONGEST_NAP)
            self.wake = min(nap, self.wake or nap)

    def release(self, settings: Settings, over: Bools) -> None:
        """Let go of the sensors whose series are calm."""
        self.cases.acquit(lambda case, name: not self._stands(settings, over, case, name))

    def watch(self, settings: Settings, model: Model) -> Watch:
        """A named sensor's error reaches other series, and is no evidence there."""
        layout = layout_of(settings)
        faulty, leaks, named = [np.zeros(0, np.int64)], [model.leaks[0, :0]], [layout.own[0, 0, :0]]
        kept = np.zeros(layout.series, bool)
        for case in self.cases.open:
            if case.kind not in ("drift", "shared_cause"):
                continue
            sensors = [settings.sensors.index(name) for name in case.evidence]
            for unit, label in enumerate(settings.units):
                blocks = [layout.own[unit]] if case.unit in (None, label) else []
                if case.unit == label:
                    blocks += [layout.between[pair] for pair in layout.twins[unit].values()]
                    named.append(layout.own[unit, LEVEL, sensors])
                for views in blocks:  # each has its own measure of the error
                    others = np.delete(views, sensors, axis=1)
                    leak = model.unlike[unit, sensors] * (case.unit is None)
                    leak[:, others] = model.leaks[unit, sensors][:, others]
                    kept[views[:, sensors]] |= case.unit is not None
                    faulty.append(views[RELATION, sensors])
                    leaks.append(leak)
        return Watch(np.concatenate(faulty), np.concatenate(leaks), np.concatenate(named), kept)

    def _charge(
        self, now: Moment, kind: Kind, label: str | None, ranked: dict[int, tuple[float, int]],
        clock: int,
    ) -> bool:  # fmt: skip
        """Name the likeliest suspect, and what moved with it. True if some must wait."""
        sensors, layout, windows = now.settings.sensors, now.layout, now.windows
        case, known = self.cases.find(kind, label), self.cases.named(kind, label)
        new = [s for s in ranked if sensors[s] not in known]
        sudden = [s for s in new if case and now.abrupt(ranked[s][1], s) >= 1]
        if case and not label:  # the rest of what a common cause has moved is no news
            onsets = windows.clocks[ONSET, layout.own[:, LEVEL]].max(axis=0)
            new = sudden = [s for s in sudden if now.index - onsets[s] < clock - case.named - SOON]
        if not new or (case and clock - case.named < (SOON if sudden else LATER)):
            return bool(new)
        top = max(sudden or new, key=ranked.__getitem__)
        unit = ranked[top][1]
        for sensor in top, *self._company(now, kind, unit, top, set(known)):
            case = self.cases.name(
                kind, label, evidence.of_unit(now, unit, sensor, bool(label)), clock
            )
            series = layout.of_sensor(unit, sensor) if label else layout.own[unit, :, sensor]
            windows.over[series] |= windows.score[series] >= SUPPORT
            windows.smooth[STEADY, series] = 0
        # What the named sensors have leaked into the others' relations is explained.
        rest = [s for s, name in enumerate(sensors) if name not in self.cases.named(kind, label)]
        pairs = layout.between[list(layout.twins[unit].values())]
        for views in (layout.own[unit], *pairs) if label else layout.own:
            windows.acquit(views[RELATION:, rest])
        if case and label:
            case.twin_absent = not now.running[list(layout.twins[unit])].any()
        return len(new) > 1

    def _company(self, now: Moment, kind: Kind, unit: int, top: int, known: set[str]) -> list[int]:
        """The other sensors that have plainly moved too, and are in no finding yet."""
        least = max(SUPPORT, 0.2 * now.direct(unit, top))
        company = [
            s
            for s, name in enumerate(now.settings.sensors)
            if s != top
            and name not in known
            and now.running[unit, s]
            and not now.blamed[:, s].any()
            if now.direct(unit, s) >= least
            if kind != "drift" or now.apart(unit, s) or not now.twins(unit, s)
        ]
        return sorted(company, key=lambda sensor: -now.rank(unit, sensor))

    def _differ(self, now: Moment, apart: list[tuple[int, int]], clock: int) -> None:
        self.apart = _since(bool(apart), self.apart, clock)
        case = self.cases.find("twins_differ", None)
        if self.apart is None or clock - self.apart < PATIENCE:
            return
        if case and clock - case.named < LATER:
            return
        scores = now.windows.score[now.layout.between]
        for place, (pair, sensor) in enumerate(
            sorted(apart, key=lambda it: -scores[it[0], :, it[1]].sum())
        ):
            known = now.settings.sensors[sensor] in self.cases.named("twins_differ", None)
            leaked = place > 0 and scores[pair, LEVEL, sensor] < SUPPORT
            if not (known or leaked) and now.running[list(now.layout.pairs[pair]), sensor].all():
                self.cases.name("twins_differ", None, evidence.of_pair(now, pair, sensor), clock)

    def _operate(self, now: Moment, clock: int) -> bool:
        """Name the conditions that are outside their range. True if some must wait."""
        settings, conditions, waiting = now.settings, now.layout.conditions, False
        for unit, condition in np.argwhere(now.windows.over[conditions]).tolist():
            label = settings.units[unit]
            if settings.conditions[condition] in self.cases.named("operating_point", label):
                continue
            lasted = now.index - now.windows.clocks[ONSET, conditions[unit, condition]]
            helping = now.stopped.any() and lasted * settings.period < LONGEST_CLEANING
            if helping or now.windows.score[conditions[unit, condition]] < 1:
                waiting = True
            else:
                outside = evidence.of_condition(now, unit, condition)
                self.cases.name("operating_point", label, outside, clock)
        return waiting

    def _stands(self, settings: Settings, over: Bools, case: Case, name: str) -> bool:
        layout = layout_of(settings)
        unit = 0 if case.unit is None else settings.units.index(case.unit)
        if case.kind == "sensor":
            return True
        if case.kind == "operating_point":
            return bool(over[layout.conditions[unit, settings.conditions.index(name)]])
        sensor = settings.sensors.index(name)
        free = np.array([name not in self.cases.named("drift", u) for u in settings.units])
        if case.kind == "drift":  # a twin that has plainly moved explains the difference
            moved = np.asarray(over[layout.own[:, :, sensor]].any(axis=1))
            pairs = [p for twin, p in layout.twins[unit].items() if free[twin] or not moved[twin]]
            return bool(moved[unit] or over[layout.between[pairs, :, sensor]].any())
        if case.kind == "shared_cause":
            return bool(over[layout.own[free, :, sensor]].any())
        return any(
            over[series].any() and free[list(pair)].all()
            for series, pair in zip(layout.between[:, :, sensor], layout.pairs, strict=True)
        )


def _since(holds: bool, since: int | None, clock: int) -> int | None:
    return None if not holds else clock if since is None else since
