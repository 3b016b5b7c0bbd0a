"""What the engine must be told about one group of twins. Durations are seconds."""

from dataclasses import dataclass

HOUR = 3600.0
DAY = 24 * HOUR


@dataclass(frozen=True)
class Indicator:
    """A quantity that creeps towards a limit, up or down, and that cleaning resets."""

    name: str
    expression: str  # a sensor, or arithmetic on sensors and conditions
    limit: float
    clean: float | None = None  # the level after a cleaning; learned when None
    covariates: tuple[str, ...] = ()  # sensors or conditions that may set the rate of wear
    horizon: float = 7 * DAY  # alert when the limit may be reached this soon


@dataclass(frozen=True)
class Settings:
    units: tuple[str, ...]
    sensors: tuple[str, ...]
    period: float
    learn: int  # active samples of a unit that become its reference
    conditions: tuple[str, ...] = ()  # explain the sensors, and are never blamed
    states: tuple[str, ...] = ()  # tags that only the stop condition reads
    indicators: tuple[Indicator, ...] = ()
    stopped_when: str | None = None
    settle: int = 60  # samples after a stop that are still not judged
    lateness: int = 2  # periods
    twin_wait: int = 15  # periods
    holds: tuple[int, ...] = ()  # periods, for each sensor; DEFAULT_HOLD for all when empty
    windows: tuple[float, ...] = (DAY, 7 * DAY)  # of d_α
    alpha: float = 2.0
    sensitivity: float = 1.0  # 2 halves every control limit
    growing: bool = True  # running time joins the reference
    standing_after: float | None = DAY  # a change that has not grown for so long has settled
    critical: tuple[tuple[str, str | None, str], ...] = ()  # kind, unit and tag; these never settle

    @property
    def channels(self) -> tuple[str, ...]:
        """Every tag of a unit, in the order that arrays of samples use."""
        return self.sensors + self.conditions + self.states


DEFAULT_HOLD = 15
FOREVER = 2**40
MOST_SERIES = 5000  # units times sensors of a group, whose fit then takes minutes, and some GB
