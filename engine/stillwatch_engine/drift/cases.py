"""The findings that stand, and the sensors that each one names."""

from collections.abc import Callable
from dataclasses import dataclass, field

from stillwatch_engine.findings import Evidence, Finding, Kind


@dataclass
class Case:
    kind: Kind
    unit: str | None
    since: float
    named: int  # the count of rows at which it last gained a sensor
    twin_absent: bool = False
    evidence: dict[str, Evidence] = field(default_factory=dict)


@dataclass
class Cases:
    open: list[Case] = field(default_factory=list)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(
            Finding(case.kind, case.unit, case.since, (*case.evidence.values(),), case.twin_absent)
            for case in self.open
        )

    def find(self, kind: Kind, unit: str | None) -> Case | None:
        return next((case for case in self.open if (case.kind, case.unit) == (kind, unit)), None)

    def named(self, kind: Kind, unit: str | None) -> dict[str, Evidence]:
        case = self.find(kind, unit)
        return case.evidence if case else {}

    def name(self, kind: Kind, unit: str | None, evidence: Evidence, clock: int) -> Case:
        if (case := self.find(kind, unit)) is None:
            self.open.append(case := Case(kind, unit, evidence.since, clock))
        case.evidence[evidence.sensor], case.named = evidence, clock
        return case

    def acquit(self, cleared: Callable[[Case, str], bool]) -> None:
        """Drop the sensors that are ``cleared``, and the cases that then name none."""
        for case in self.open:
            case.evidence = {s: e for s, e in case.evidence.items() if not cleared(case, s)}
        self.open = [case for case in self.open if case.evidence]
