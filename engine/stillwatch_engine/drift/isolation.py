"""Keeps the findings in step with the charts, so that one fault is one alert.

A sensor stays with the finding that named it until all its series are calm. What follows from a
fault is named with it, or much later; a fault of its own, on any sensor, is named at once.
"""

from dataclasses import dataclass, field

import numpy as np

from stillwatch_engine.arrays import Bools
from stillwatch_engine.drift import evidence
from stillwatch_engine.drift.chart_state import ChartState
from stillwatch_engine.drift.episodes import Episodes
from stillwatch_engine.drift.ewma import ONSET, STEADY, KnownFaults
from stillwatch_engine.drift.hypotheses import SUPPORT, find_hypotheses
from stillwatch_engine.drift.layout import LEVEL, RELATION, layout_of
from stillwatch_engine.drift.model import DriftModel
from stillwatch_engine.drift.open_findings import OpenFinding, OpenFindings
from stillwatch_engine.findings import Kind
from stillwatch_engine.settings import DAY, Settings

# In rows.
SOON, LATER = 12, 180  # between two namings: of an abrupt move, and of any other
PATIENCE = 45  # for which twins may differ before that is said without a culprit
LONGEST_NAP = 1024  # between two looks at what is undecided
LONGEST_CLEANING = 2 * DAY  # for which a unit may carry its stopped twin's load unremarked


@dataclass
class Isolation:
    open_findings: OpenFindings = field(default_factory=OpenFindings)
    episodes: Episodes = field(default_factory=Episodes)
    # Counts of rows: since when something has been open, since when twins have differed without a
    # culprit, and when to look again.
    undecided: int | None = None
    apart: int | None = None
    wake: int | None = None

    def review(self, now: ChartState, clock: int) -> None:
        """To be called whenever a series turns or steps, and at the row ``wake``."""
        waited = self.undecided is not None and clock - self.undecided >= SOON // 2
        hypotheses = find_hypotheses(now, self.open_findings, waited)
        waiting = [hypotheses.unclear, bool(hypotheses.apart), self._operate(now, clock)]
        for (kind, unit), ranked in hypotheses.ranked.items():
            label = None if unit is None else now.settings.units[unit]
            waiting.append(self._isolate(now, kind, label, ranked, clock))
        self._differ(now, hypotheses.apart, clock)
        self.release(now.settings, now.charts.over)
        self.wake = self.episodes.review(now, self.open_findings, clock)
        self.undecided = _since(any(waiting), self.undecided, clock)
        if self.undecided is not None:
            nap = clock + min(1 + (clock - self.undecided) // 8, LONGEST_NAP)
            self.wake = min(nap, self.wake or nap)

    def release(self, settings: Settings, over: Bools) -> None:
        """Let go of the sensors whose series are calm."""
        self.open_findings.withdraw(
            lambda finding, name: not self._stands(settings, over, finding, name)
        )

    def known_faults(self, settings: Settings, model: DriftModel) -> KnownFaults:
        """A named sensor's error reaches other series, and is no evidence there."""
        layout = layout_of(settings)
        faulty, named = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        leaks = [np.zeros((0, layout.series), np.float32)]
        kept = np.zeros(layout.series, bool)
        for finding in self.open_findings.open:
            if finding.kind not in ("drift", "shared_cause"):
                continue
            sensors = [settings.sensors.index(name) for name in finding.evidence]
            for unit, label in enumerate(settings.units):
                blocks = [layout.own[unit]] if finding.unit in (None, label) else []
                if finding.unit == label:
                    blocks += [layout.between[pair] for pair in layout.twins[unit].values()]
                    named.append(layout.own[unit, LEVEL, sensors])
                for block in blocks:  # each has its own measure of the error
                    others = np.delete(block, sensors, axis=1)
                    leak = np.zeros((len(sensors), layout.series), np.float32)
                    if finding.unit is None:
                        leak[:, layout.of_unit[unit]] = model.unlike[unit, sensors]
                    leak[:, others] = model.leaks[unit, sensors][:, layout.places(unit, others)]
                    kept[block[:, sensors]] |= finding.unit is not None
                    faulty.append(block[RELATION, sensors])
                    leaks.append(leak)
        return KnownFaults(
            np.concatenate(faulty), np.concatenate(leaks), np.concatenate(named), kept
        )

    def _isolate(
        self,
        now: ChartState,
        kind: Kind,
        label: str | None,
        ranked: dict[int, tuple[float, int]],
        clock: int,
    ) -> bool:
        """Name the likeliest suspect, and what moved with it. True if some must wait."""
        sensors, layout, charts = now.settings.sensors, now.layout, now.charts
        finding, known = self.open_findings.find(kind, label), self.open_findings.named(kind, label)
        new = [s for s in ranked if sensors[s] not in known]
        sudden = [s for s in new if finding and now.abrupt(ranked[s][1], s) >= 1]
        if finding and not label:  # the rest of what a common cause has moved is no news
            onsets = charts.clocks[ONSET, layout.own[:, LEVEL]].max(axis=0)
            new = sudden = [
                s for s in sudden if now.index - onsets[s] < clock - finding.named - SOON
            ]
        if not new or (finding and clock - finding.named < (SOON if sudden else LATER)):
            return bool(new)
        top = max(sudden or new, key=ranked.__getitem__)
        unit = ranked[top][1]
        for sensor in top, *self._company(now, kind, unit, top, set(known)):
            finding = self.open_findings.name(
                kind, label, evidence.of_unit(now, unit, sensor, bool(label)), clock
            )
            series = layout.of_sensor(unit, sensor) if label else layout.own[unit, :, sensor]
            charts.over[series] |= charts.score[series] >= SUPPORT
            charts.smooth[STEADY, series] = 0
        # What the named sensors have leaked into the others' relations is explained.
        rest = [
            s for s, name in enumerate(sensors) if name not in self.open_findings.named(kind, label)
        ]
        pairs = layout.between[list(layout.twins[unit].values())]
        for block in (layout.own[unit], *pairs) if label else layout.own:
            charts.discard(block[RELATION:, rest])
        if finding and label:
            finding.twin_absent = not now.running[list(layout.twins[unit])].any()
        return len(new) > 1

    def _company(
        self, now: ChartState, kind: Kind, unit: int, top: int, known: set[str]
    ) -> list[int]:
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

    def _differ(self, now: ChartState, apart: list[tuple[int, int]], clock: int) -> None:
        self.apart = _since(bool(apart), self.apart, clock)
        finding = self.open_findings.find("twins_differ", None)
        if self.apart is None or clock - self.apart < PATIENCE:
            return
        if finding and clock - finding.named < LATER:
            return
        scores = now.charts.score[now.layout.between]
        for place, (pair, sensor) in enumerate(
            sorted(apart, key=lambda it: -scores[it[0], :, it[1]].sum())
        ):
            known = now.settings.sensors[sensor] in self.open_findings.named("twins_differ", None)
            leaked = place > 0 and scores[pair, LEVEL, sensor] < SUPPORT
            if not (known or leaked) and now.running[list(now.layout.pairs[pair]), sensor].all():
                self.open_findings.name(
                    "twins_differ", None, evidence.of_pair(now, pair, sensor), clock
                )

    def _operate(self, now: ChartState, clock: int) -> bool:
        """Name the conditions that are outside their range. True if some must wait."""
        settings, conditions, waiting = now.settings, now.layout.conditions, False
        for unit, condition in np.argwhere(now.charts.over[conditions]).tolist():
            label = settings.units[unit]
            if settings.conditions[condition] in self.open_findings.named("operating_point", label):
                continue
            lasted = now.index - now.charts.clocks[ONSET, conditions[unit, condition]]
            helping = now.stopped.any() and lasted * settings.period < LONGEST_CLEANING
            if helping or now.charts.score[conditions[unit, condition]] < 1:
                waiting = True
            else:
                outside = evidence.of_condition(now, unit, condition)
                self.open_findings.name("operating_point", label, outside, clock)
        return waiting

    def _stands(self, settings: Settings, over: Bools, finding: OpenFinding, name: str) -> bool:
        layout = layout_of(settings)
        unit = 0 if finding.unit is None else settings.units.index(finding.unit)
        if finding.kind == "sensor":
            return True
        if finding.kind == "operating_point":
            return bool(over[layout.conditions[unit, settings.conditions.index(name)]])
        sensor = settings.sensors.index(name)
        free = np.array([name not in self.open_findings.named("drift", u) for u in settings.units])
        if finding.kind == "drift":  # a twin that has plainly moved explains the difference
            moved = np.asarray(over[layout.own[:, :, sensor]].any(axis=1))
            pairs = [p for twin, p in layout.twins[unit].items() if free[twin] or not moved[twin]]
            return bool(moved[unit] or over[layout.between[pairs, :, sensor]].any())
        if finding.kind == "shared_cause":
            return bool(over[layout.own[free, :, sensor]].any())
        return any(
            over[series].any() and free[list(pair)].all()
            for series, pair in zip(layout.between[:, :, sensor], layout.pairs, strict=True)
        )


def _since(holds: bool, since: int | None, clock: int) -> int | None:
    return None if not holds else clock if since is None else since
