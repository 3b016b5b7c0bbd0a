"""When a unit's wear deserves an alert: once a cycle, until the cleaning."""

from dataclasses import dataclass

from stillwatch_engine.findings import Evidence, Finding, Life
from stillwatch_engine.settings import DAY, Indicator
from stillwatch_engine.wear.model import Reading


@dataclass(frozen=True)
class Alarm:
    finding: Finding
    cycle: float  # the cleaning that came before it
    last_due: float


def judge(
    alarm: Alarm | None, reading: Reading, time: float, unit: str, indicator: Indicator, span: float
) -> Alarm | None:
    """The unit's alarm after this reading."""
    horizon = indicator.horizon
    # A cleaning ends the alarm, unless it is the last one timed anew, or lies long before it.
    if alarm and reading.cycle > max(alarm.cycle + DAY, alarm.finding.since - horizon):
        alarm = None
    level, life = reading.level, reading.life
    if reading.past_limit is not None:
        level, life = reading.past_limit, Life(0.0, 0.0, 0.0)
    # Early in the first cycles, a short p05 shows ignorance rather than wear.
    due = life is not None and life.p05 <= horizon and (reading.proven or life.p50 <= 2 * horizon)
    if not due:
        far = life is None or life.p05 > 3 * horizon
        if alarm is None or (far and time - alarm.last_due > horizon):
            return None
    since = alarm.finding.since if alarm else time
    evidence = Evidence(
        indicator.name, "high" if span > 0 else "low", since, level, indicator.limit
    )
    finding = Finding("wear", unit, since, (evidence,), indicator=indicator.name, life=life)
    return Alarm(finding, reading.cycle, alarm.last_due if alarm and not due else time)
