"""The changes that are not over, and what they mean for the stages, the reference and people."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from stillwatch_engine.arrays import Bools
from stillwatch_engine.drift import panels
from stillwatch_engine.drift.stages import Known
from stillwatch_engine.drift.symptoms import SCATTERS, SHIFTS, of_twin
from stillwatch_engine.drift.tuning import TUNING, rows
from stillwatch_engine.facts import Change, Mark, Source, Symptom
from stillwatch_engine.findings import Ending, Evidence, Finding, Kind
from stillwatch_engine.settings import Settings

DRIFTS = ("drift", "shared_cause", "twins_differ")
ACUTE = ("pending", "firing")


@dataclass
class Outcome:
    """What a review or a command has done, besides changing the list."""

    endings: list[Ending] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    restart: set[str] = field(default_factory=set)  # units whose charts no longer hold
    disturbed: set[str] = field(default_factory=set)  # those of them that have just moved
    look_again: bool = False  # an excursion came to nothing, but may yet grow


@dataclass
class Changes:
    settings: Settings
    open: list[Change] = field(default_factory=list)

    def findings(self, state: str = "firing") -> tuple[Finding, ...]:
        return tuple(self.finding(it) for it in self.open if it.state == state)

    def finding(self, change: Change) -> Finding:
        evidence: dict[str, Evidence] = {}
        for it in change.symptoms:
            if change.kind == "twins_differ" and it.unit == self.settings.units[-1]:
                it = of_twin(it, self.settings.units[0])
            evidence.setdefault(it.tag, _evidence(it, self.settings.period))
        units = tuple(
            it for it in self.settings.units if any(it == each.unit for each in change.symptoms)
        )
        told = (
            change.kind,
            change.unit,
            change.symptoms[0].since * self.settings.period,
            (*evidence.values(),),
        )
        return Finding(
            *told,
            change.twin_absent,
            units=units * (change.kind == "shared_cause"),
            change=change.id,
        )

    def find(self, change_id: str) -> Change | None:
        return next((it for it in self.open if it.id == change_id), None)

    def each(self) -> Iterator[tuple[Change, Symptom, int, int]]:
        """Every symptom of a sensor, with its unit's and its sensor's place."""
        units, sensors = self.settings.units, self.settings.sensors
        for change in self.open:
            for it in change.symptoms if change.kind != "operating_point" else ():
                yield change, it, units.index(it.unit), sensors.index(it.tag)

    def blamed(self) -> Bools:
        """[U, S] sensors whose readings are not to be trusted."""
        blamed = np.zeros((len(self.settings.units), len(self.settings.sensors)), bool)
        for change, it, unit, sensor in self.each():
            blamed[unit, sensor] |= change.state in ACUTE or it.pattern not in SHIFTS
        return blamed

    def known(self) -> Known:
        settings, blamed = self.settings, self.blamed()
        offsets, own, biases, slack, failed = np.zeros((5, *blamed.shape))
        for change, it, unit, sensor in self.each():
            offsets[unit, sensor] += it.offset
            own[unit, sensor] += it.offset * (change.kind == "drift")
            failed[unit, sensor] += change.kind == "sensor"
            slack[unit, sensor] += (
                (TUNING.regrown - 1) * abs(it.offset) * (change.state == "standing")
            )
            # Not its present size, which depends on the fouling and so would feed on itself.
            biases[unit, sensor] += it.bias * (it.pattern in SHIFTS and change.back is None)
        told = np.zeros((len(settings.units), len(settings.conditions)), bool)
        for change in (it for it in self.open if it.kind == "operating_point"):
            for it in change.symptoms:
                told[settings.units.index(it.unit), settings.conditions.index(it.tag)] = True
        wary = any(it.state in ACUTE and it.kind in DRIFTS for it in self.open)
        return Known(
            offsets,
            own,
            biases,
            panels.highest(slack),
            ~panels.highest(blamed),
            panels.highest(failed > 0),
            wary,
            told,
        )

    def begin(self, kind: Kind, unit: str | None, found: list[Symptom], now: int) -> Change:
        self.open.append(change := Change("", kind, unit, found, fired=now, moved=now, due=now + 4))
        self.name(change, [it.id for it in self.open])
        return change

    def name(self, change: Change, salt: object = None) -> None:
        """The same inputs give the same ids."""
        seed = (
            self.settings.units,
            change.kind,
            change.unit,
            change.symptoms[0].tag,
            change.fired,
            salt,
        )
        change.id = hashlib.sha256(repr(seed).encode()).hexdigest()[:24]

    def drop(
        self,
        change: Change,
        gone: list[Symptom],
        now: int,
        outcome: Outcome,
        reason: str | None = None,
    ) -> None:
        """End some symptoms, and the change if they were its last."""
        if reason and change.state == "firing" and len(gone) == len(change.symptoms):
            outcome.endings.append(Ending(self.finding(change), reason))
        for it in gone if change.kind != "operating_point" else ():
            outcome.marks += self.marks(change, it, now, over=True)
            outcome.restart.add(it.unit)
        change.symptoms = [it for it in change.symptoms if not any(it is other for other in gone)]
        self.open = [it for it in self.open if it.symptoms]

    def stand(self, change: Change, now: int, outcome: Outcome, reason: str) -> None:
        """Its alert closes. It takes in any standing change of the same kind on its sensors."""
        for it in change.symptoms if change.kind != "operating_point" else ():
            outcome.restart.add(it.unit)
            for other, older, _, _ in list(self.each()):
                same = (older.unit, older.tag, older.pattern in SHIFTS) == (
                    it.unit,
                    it.tag,
                    it.pattern in SHIFTS,
                )
                if same and other.state == "standing" and other is not change:
                    if it.pattern in SHIFTS:
                        it.size = it.peak = it.offset = it.offset + older.offset
                        it.bias += older.bias
                        it.pattern, it.expected = (
                            "high" if it.offset > 0 else "low",
                            it.expected - older.offset,
                        )
                    self.drop(other, [older], now, outcome)
        if change.state == "firing":
            outcome.endings.append(Ending(self.finding(change), reason))
        change.state, change.settled, change.back = "standing", now, None

    def may_settle(self, change: Change, now: int) -> bool:
        after, critical = self.settings.standing_after, self.settings.critical
        if after is None or change.confirmed or change.state != "firing":
            return False
        if any((change.kind, change.unit, it.tag) in critical for it in change.symptoms):
            return False
        return (now - change.moved) * self.settings.period >= after

    def open_marks(self, now: int) -> list[Mark]:
        return [mark for change, it, _, _ in self.each() for mark in self.marks(change, it, now)]

    def marks(self, change: Change, it: Symptom, now: int, *, over: bool = False) -> list[Mark]:
        """What a symptom has done to the reference up to ``now``."""
        alert = Mark(it.unit, it.tag, it.since, now, "alert", normal=False, change=change.id)
        accepted = change.state == "accepted"
        if accepted:  # its scatter is learned, but not what a failed sensor read
            alert = replace(alert, source="accepted", normal=it.pattern in SCATTERS)
        if not it.offset:
            return [alert]
        # A shift is taken off its readings. With both levels as normal, all between would be too.
        source: Source = "accepted" if accepted else "standing"
        around = replace(alert, first=change.settled, source=source, normal=True, offset=it.offset)
        repair = replace(alert, first=now - rows(self.settings, TUNING.off_delay, 3))
        return [around, replace(alert, last=change.settled), *[repair] * over]


def _evidence(it: Symptom, period: float) -> Evidence:
    figures: tuple[float | None, float | None] = it.observed, it.expected
    if it.pattern == "stuck":
        figures = it.observed, None
    elif it.pattern == "missing" and not it.expected:
        figures = None, None
    return Evidence(it.tag, it.pattern, it.since * period, *figures, it.episode)
