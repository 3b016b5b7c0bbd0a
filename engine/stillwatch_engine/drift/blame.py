"""Who moved: from the series that are over their lines to the findings that explain them.

=====================  ==================  =================  ==========================
unit against its past  twin against its    twins against      finding
                       past                each other
=====================  ==================  =================  ==========================
moved                  steady, or absent   any                drift
moved                  moved alike         agree              shared_cause
unclear                unclear             apart              twins_differ, until clear
=====================  ==================  =================  ==========================

A sensor stays with the finding that named it until all its series are calm.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from stillwatch_engine.arrays import Bools
from stillwatch_engine.drift.evidence import Moment
from stillwatch_engine.drift.layout import LEVEL, RELATION, SHIFT, SWING, layout_of
from stillwatch_engine.drift.windows import RELEASE
from stillwatch_engine.findings import Evidence, Finding, Kind
from stillwatch_engine.settings import Settings

CLEAR_LEAD = 0.25  # in lines
ALIKE = 0.4  # share of a unit's move that its twin must show for the cause to be common
COMPANION = 0.7  # score from which a sensor is named along with one that is over its line
BUSY = 1.6  # lines by which all twins must swing: a run of batches makes them swing too
PATIENCE = 45  # rows for which twins may differ before that is said without a culprit
GROSS, SOON, LATER = 2.0, 12, 180  # a further sensor is named after so many rows: SOON if GROSS


@dataclass
class Case:
    kind: Kind
    unit: str | None
    since: float
    named: int  # the row count at which it last gained a sensor
    twin_absent: bool = False
    evidence: dict[str, Evidence] = field(default_factory=dict)

    @property
    def finding(self) -> Finding:
        evidence = tuple(self.evidence.values())
        return Finding(self.kind, self.unit, self.since, evidence, self.twin_absent)


@dataclass
class Blame:
    cases: list[Case] = field(default_factory=list)
    undecided: int | None = None  # the row count since which something has been left open
    apart: int | None = None  # the row count since which twins have differed without a culprit

    def named(self, kind: Kind, unit: str | None) -> dict[str, Evidence]:
        case = self._case(kind, unit)
        return case.evidence if case else {}

    def name(self, kind: Kind, unit: str | None, evidence: Evidence, clock: int) -> Case:
        if (case := self._case(kind, unit)) is None:
            self.cases.append(case := Case(kind, unit, evidence.since, clock))
        case.evidence[evidence.sensor], case.named = evidence, clock
        return case

    def acquit(self, cleared: Callable[[Case, str], bool]) -> None:
        for case in self.cases:
            case.evidence = {s: e for s, e in case.evidence.items() if not cleared(case, s)}
        self.cases = [case for case in self.cases if case.evidence]

    def _case(self, kind: Kind, unit: str | None) -> Case | None:
        return next((c for c in self.cases if (c.kind, c.unit) == (kind, unit)), None)

    def review(self, now: Moment, clock: int) -> None:
        """Bring the cases up to date. While ``undecided``, ask again after a few rows."""
        over, layout, units = now.windows.over, now.layout, now.settings.units
        suspects: dict[tuple[Kind, int | None], dict[int, float]] = {}
        unclear: list[tuple[int, int]] = []
        waiting = False
        for sensor in np.flatnonzero(
            over[layout.own].any(axis=(0, 1)) | over[layout.between].any(axis=0)
        ).tolist():
            name = now.settings.sensors[sensor]
            blamed = {u for u, unit in enumerate(units) if name in self.named("drift", unit)}
            for p, pair in enumerate(layout.pairs):
                if over[layout.between[p, sensor]] and not blamed & set(pair):
                    culprit = (
                        self._culprit(now, p, sensor) if now.running[list(pair)].all() else None
                    )
                    if culprit is None:
                        unclear.append((p, sensor))
                    else:
                        suspects.setdefault(("drift", culprit), {})[sensor] = _rank(
                            now, culprit, sensor
                        )
            for unit in np.flatnonzero(
                over[layout.own[:, :, sensor]].any(axis=1) & now.running
            ).tolist():
                if unit not in blamed:
                    kind = _own_cause(
                        now, unit, sensor, blamed, name in self.named("shared_cause", None)
                    )
                    if kind is None:
                        waiting = True
                    else:
                        key = kind, unit if kind == "drift" else None
                        suspects.setdefault(key, {})[sensor] = _rank(now, unit, sensor)
        for (kind, unit), ranks in suspects.items():
            waiting |= self._charge(now, kind, unit, ranks, clock)
        self._differ(now, unclear, clock)
        self._operate(now, clock)
        self.release(now.settings, over)
        if not (waiting or unclear):
            self.undecided = None
        elif self.undecided is None:
            self.undecided = clock

    def _culprit(self, now: Moment, pair: int, sensor: int) -> int | None:
        """Which of two twins that differ has moved."""
        first, second = now.layout.pairs[pair]
        between, score = now.layout.between[pair], now.windows.score
        others = [
            [
                score[s] / score[between[sensor]]
                for s in now.twins(u, sensor).values()
                if s != between[sensor]
            ]
            for u in (first, second)
        ]
        if all(others):  # the odd one out differs from the rest too
            odd = [float(np.median(shares)) for shares in others]
            if abs(odd[0] - odd[1]) > ALIKE:
                return first if odd[0] > odd[1] else second
        lead = now.lead(first, second, sensor, between[sensor])
        if abs(lead) < CLEAR_LEAD:  # one fault may show more clearly in another sensor
            also = np.flatnonzero(score[between] >= COMPANION).tolist()
            lead = (
                sum(now.lead(first, second, s, between[s]) for s in also) / max(len(also), 1) ** 0.5
            )
            drifting = [bool(self.named("drift", now.settings.units[u])) for u in (first, second)]
            lead += 1.5 * CLEAR_LEAD * (drifting[0] - drifting[1])
        return None if abs(lead) < CLEAR_LEAD else first if lead > 0 else second

    def _charge(
        self, now: Moment, kind: Kind, unit: int | None, ranks: dict[int, float], clock: int
    ) -> bool:
        """Name the likeliest suspect and what moved with it. True if some must wait."""
        label = None if unit is None else now.settings.units[unit]
        sensors, layout, windows = now.settings.sensors, now.layout, now.windows
        case, known = self._case(kind, label), self.named(kind, label)
        ranks = {s: rank for s, rank in ranks.items() if sensors[s] not in known}
        if not ranks:
            return False
        top = max(ranks, key=ranks.__getitem__)
        if unit is None:
            unit = int((windows.score[layout.own[:, :, top]].max(axis=1) * now.running).argmax())
        sudden = [s for s in ranks if _abrupt(now, unit, s)]
        if abrupt := bool(case and sudden):
            top = max(sudden, key=ranks.__getitem__)
        if case and clock - case.named < (SOON if abrupt else LATER):
            return True
        direct = {s: _direct(now, unit, s) for s in range(len(sensors)) if s != top}
        least = max(COMPANION, 0.2 * _direct(now, unit, top))
        taken = known | self.named("sensor", now.settings.units[unit])
        for other in now.settings.units:
            taken = taken | self.named("drift", other)
        company = [s for s, size in direct.items() if size >= least and sensors[s] not in taken]
        if kind == "drift":
            company = [s for s in company if _apart(now, unit, s) or not now.twins(unit, s)]
        for sensor in top, *sorted(company, key=lambda s: -_rank(now, unit, s)):
            case = self.name(kind, label, now.of_unit(unit, sensor, kind == "drift"), clock)
            series = layout.of_sensor(unit, sensor) if label else layout.own[unit, :, sensor]
            windows.over[series] |= windows.score[series] >= COMPANION
        if case and kind == "drift":
            case.twin_absent = not now.twins(unit, top)
            # What the named sensors have leaked into the others' relations is explained.
            rest = [s for s, name in enumerate(sensors) if name not in case.evidence]
            leaked = layout.own[unit, RELATION:][:, rest]
            windows.shares[..., leaked] = windows.score[leaked] = windows.over[leaked] = 0
        return len(ranks) > 1

    def _differ(self, now: Moment, unclear: list[tuple[int, int]], clock: int) -> None:
        self.apart = None if not unclear else clock if self.apart is None else self.apart
        if self.apart is None or clock - self.apart < PATIENCE:
            return
        case = self._case("twins_differ", None)
        if case and clock - case.named < LATER:
            return
        score, between = now.windows.score, now.layout.between
        for pair, sensor in sorted(unclear, key=lambda place: -score[between[place]]):
            known = now.settings.sensors[sensor] in self.named("twins_differ", None)
            if not known and now.running[list(now.layout.pairs[pair])].all():
                self.name("twins_differ", None, now.of_pair(pair, sensor), clock)

    def _operate(self, now: Moment, clock: int) -> None:
        for unit, condition in np.argwhere(now.windows.over[now.layout.conditions]).tolist():
            label = now.settings.units[unit]
            if now.settings.conditions[condition] not in self.named("operating_point", label):
                self.name("operating_point", label, now.of_condition(unit, condition), clock)

    def release(self, settings: Settings, over: Bools) -> None:
        """Let go of the sensors whose series are calm."""
        self.acquit(lambda case, name: not self._stands(settings, over, case, name))

    def _stands(self, settings: Settings, over: Bools, case: Case, name: str) -> bool:
        layout = layout_of(settings)
        unit = settings.units.index(case.unit) if case.unit is not None else 0
        if case.kind == "sensor":
            return True
        if case.kind == "operating_point":
            return bool(over[layout.conditions[unit, settings.conditions.index(name)]])
        sensor = settings.sensors.index(name)
        if case.kind == "drift":
            return bool(over[layout.of_sensor(unit, sensor)].any())
        free = np.array([name not in self.named("drift", label) for label in settings.units])
        if case.kind == "shared_cause":
            return bool(over[layout.own[free, :, sensor]].any())
        return any(
            over[series] and free[list(pair)].all()
            for series, pair in zip(layout.between[:, sensor], layout.pairs, strict=True)
        )


def _own_cause(now: Moment, unit: int, sensor: int, blamed: set[int], shared: bool) -> Kind | None:
    """What it means that a unit has left its past, or None if that is not clear yet."""
    twins = {twin: s for twin, s in now.twins(unit, sensor).items() if twin not in blamed}
    if not twins:
        return "shared_cause" if shared else "drift"
    strength = now.strength(now.layout.own[unit, :, sensor])
    if strength < COMPANION:
        return None
    echo = float(np.median([now.echo(unit, twin, sensor) for twin in twins]))
    apart = float(np.median(now.windows.score[list(twins.values())]))
    sizes = np.abs(now.sizes(now.layout.own[unit, :, sensor]))
    if echo >= ALIKE * strength:
        sizes[:, SWING] /= BUSY
        return (
            "shared_cause"
            if sizes.max() >= 1 and COMPANION <= echo and apart < max(1, echo)
            else None
        )
    beyond_doubt = strength >= GROSS or sizes[:, SHIFT, LEVEL].max() >= 1
    return "drift" if apart >= COMPANION or (beyond_doubt and not shared) else None


def _apart(now: Moment, unit: int, sensor: int) -> float:
    """How far a sensor is from its twins, if that is worth mentioning."""
    sizes = [now.strength(series) for series in now.twins(unit, sensor).values()]
    apart = float(np.median(sizes)) if sizes else 0.0
    return apart if apart >= RELEASE else 0.0


def _direct(now: Moment, unit: int, sensor: int) -> float:
    """The evidence that no other sensor's fault can have caused."""
    return max(now.strength(now.layout.own[unit, LEVEL, sensor]), _apart(now, unit, sensor))


def _abrupt(now: Moment, unit: int, sensor: int) -> bool:
    """Whether the sensor itself has just left its line, as it would after a fault of its own."""
    series = [now.layout.own[unit, LEVEL, sensor], *now.twins(unit, sensor).values()]
    return bool(np.abs(now.sizes(np.array(series))[:2]).max() >= 1)


def _rank(now: Moment, unit: int, sensor: int) -> float:
    return now.strength(now.layout.own[unit, :, sensor]) + _direct(now, unit, sensor)
