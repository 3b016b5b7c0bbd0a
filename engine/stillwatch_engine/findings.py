"""What the analyses conclude, before anyone is told. Times are Unix seconds of event time."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "drift", "shared_cause", "twins_differ", "operating_point", "sensor", "silent", "wear"
]
Pattern: TypeAlias = Literal["high", "low", "noisy", "quiet", "oscillating", "stuck", "missing"]

OF_CHANGES: tuple[Kind, ...] = (
    "drift",
    "shared_cause",
    "twins_differ",
    "operating_point",
    "sensor",
)
SETTLED = "it has settled into a standing change"


@dataclass(frozen=True)
class Evidence:
    """How one sensor (or condition, or wear indicator) departs from normal, in its own units.

    =========================  ===============================  ==============================
    pattern                    observed                         expected
    =========================  ===============================  ==============================
    high, low                  the recent level                 the level that would be normal
    noisy, quiet, oscillating  the recent scatter (sd)          the normal scatter
    stuck                      the value it is stuck at         None
    missing                    None, or the share that arrives  None, or the usual share
    =========================  ===============================  ==============================

    For ``operating_point``, expected is the edge of the learned range; for ``wear``, the limit.
    For ``twins_differ``, both are the first unit's reading minus the second's.
    """

    sensor: str
    pattern: Pattern
    since: float
    observed: float | None = None
    expected: float | None = None
    episode: int = 0  # goes up when the pattern of a sensor that is already blamed is corrected


@dataclass(frozen=True)
class Life:
    """Percentiles of the running time left until a wear limit."""

    p05: float
    p50: float
    p95: float


@dataclass(frozen=True)
class Finding:
    """A conclusion about a unit, or about its whole group when ``unit`` is None."""

    kind: Kind
    unit: str | None
    since: float
    evidence: tuple[Evidence, ...] = ()  # most to blame first
    twin_absent: bool = False  # no twin was running, so the feed could not be ruled out
    indicator: str | None = None  # wear only
    life: Life | None = None  # wear only, in seconds
    units: tuple[str, ...] = ()  # of a shared cause, those that moved
    change: str | None = None  # the id of a change, which is also that of its alert

    @property
    def key(self) -> str:
        """Findings with equal keys are one alert."""
        return self.change or repr((self.kind, self.unit, self.indicator))


@dataclass(frozen=True)
class Ending:
    finding: Finding  # with its present figures
    reason: str


@dataclass(frozen=True)
class Verdict:
    """All that one analysis finds, from ``time`` until its next verdict."""

    time: float
    findings: tuple[Finding, ...]
    endings: tuple[Ending, ...] = ()  # of findings that have left although the unit is not back
