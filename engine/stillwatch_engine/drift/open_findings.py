"""The findings that stand, and the sensors that each one names."""

from collections.abc import Callable
from dataclasses import dataclass, field

from stillwatch_engine.findings import Evidence, Finding, Kind


@dataclass
class OpenFinding:
    kind: Kind
    unit: str | None
    since: float
    named: int  # the count of rows at which it last gained a sensor
    twin_absent: bool = False
    evidence: dict[str, Evidence] = field(default_factory=dict)


@dataclass
class OpenFindings:
    open: list[OpenFinding] = field(default_factory=list)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(
            Finding(
                finding.kind,
                finding.unit,
                finding.since,
                (*finding.evidence.values(),),
                finding.twin_absent,
            )
            for finding in self.open
        )

    def find(self, kind: Kind, unit: str | None) -> OpenFinding | None:
        return next(
            (finding for finding in self.open if (finding.kind, finding.unit) == (kind, unit)), None
        )

    def named(self, kind: Kind, unit: str | None) -> dict[str, Evidence]:
        finding = self.find(kind, unit)
        return finding.evidence if finding else {}

    def name(self, kind: Kind, unit: str | None, evidence: Evidence, clock: int) -> OpenFinding:
        if (finding := self.find(kind, unit)) is None:
            self.open.append(finding := OpenFinding(kind, unit, evidence.since, clock))
        finding.evidence[evidence.sensor], finding.named = evidence, clock
        return finding

    def withdraw(self, cleared: Callable[[OpenFinding, str], bool]) -> None:
        """Drop the sensors that are ``cleared``, and the findings that then name none."""
        for finding in self.open:
            finding.evidence = {
                s: e for s, e in finding.evidence.items() if not cleared(finding, s)
            }
        self.open = [finding for finding in self.open if finding.evidence]
