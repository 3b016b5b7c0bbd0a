"""What can go wrong, and what a right alert about it names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from stillwatch.demo.plant.tags import SENSORS, row
from stillwatch_engine.arrays import Floats

FaultKind: TypeAlias = Literal[
    "bias", "creep", "stuck", "noise", "oscillation", "steam_loss", "feed_change"
]
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)

# How faults of the process move each sensor, as shares of the fault's size.
_PATTERNS = {
    "steam_loss": {"p_vapor": -1.0, "t_out": -0.8, "abv": -0.5, "level": 0.4},
    "feed_change": {"level": 1.0, "t_out": -0.9, "p_vapor": 0.7, "abv": 0.5},
}
_NEIGHBOUR = {
    "abv": "t_out",
    "level": "p_vapor",
    "t_in": "level",
    "t_out": "abv",
    "p_vapor": "t_out",
}
_ECHO = 0.25  # the share of an oscillation that shows on the neighbouring sensor


@dataclass(frozen=True)
class Fault:
    """Times are days from the start, and ``size`` is in the sensor's normal sd.

    ===========  ==========================================================================
    bias         ``sensor`` reads ``size`` too high
    creep        the same, reached over ``ramp`` days
    stuck        ``sensor`` repeats one reading
    noise        white noise with an sd of ``size`` is added to ``sensor``
    oscillation  a sticking valve swings ``sensor`` by ± ``size``, and a neighbour a little
    steam_loss   one column gets less steam, which moves several sensors; takes no ``sensor``
    feed_change  a foaming feed reaches all columns; takes neither ``unit`` nor ``sensor``
    ===========  ==========================================================================
    """

    kind: FaultKind
    unit: str | None = None  # the unit that a right alert names
    sensor: str | None = None
    start: float = 0.0
    end: float | None = None
    size: float = 1.5
    ramp: float = 0.5
    cycle: float = 24.0  # minutes, of an oscillation

    def __post_init__(self) -> None:
        if self.kind not in FAULT_KINDS:
            raise ValueError(f"{self.kind!r} is no fault; choose from {', '.join(FAULT_KINDS)}")
        if (self.unit is None) != (self.kind == "feed_change"):
            raise ValueError("feed_change takes no unit, and every other fault needs one")
        if self.kind in _PATTERNS and self.sensor is not None:
            raise ValueError(f"{self.kind} moves several sensors, and takes none")
        if self.kind not in _PATTERNS and self.sensor not in SENSORS:
            raise ValueError(f"{self.kind} needs one of the sensors {', '.join(SENSORS)}")
        if self.start < 0 or (self.end is not None and self.end <= self.start):
            raise ValueError("a fault starts on day 0 or later, and ends after that")

    @property
    def sensors(self) -> tuple[str, ...]:
        """A right alert names one of these first. The most affected comes first here."""
        return (self.sensor,) if self.sensor else tuple(_PATTERNS[self.kind])

    @property
    def rows(self) -> slice:
        return slice(row(self.start), None if self.end is None else row(self.end))

    @property
    def process_effects(self) -> dict[str, float]:
        """Shares of the course by which the column itself moves; none for a bad instrument."""
        if self.kind == "oscillation" and self.sensor:
            return {self.sensor: 1.0, _NEIGHBOUR[self.sensor]: _ECHO}
        return _PATTERNS.get(self.kind, {})

    def course(self, rows: int) -> Floats:
        """The fault's size at each of ``rows`` rows."""
        course = np.zeros(rows)
        during = course[self.rows]
        during[:] = self.size
        age = np.arange(1, len(during) + 1)
        if self.kind == "creep":
            during *= np.minimum(age / max(row(self.ramp), 1), 1)
        elif self.kind == "oscillation":
            during *= np.sin(2 * np.pi * age / self.cycle)
        return course


def misread(sensors: Floats, sd: Floats, faults: Sequence[Fault], seed: int) -> None:
    """Apply the faults of one unit's instruments to its ``sensors[n, S]``, in place."""
    for fault in sorted(faults, key=lambda fault: fault.kind == "stuck"):
        if fault.process_effects:
            continue
        place = SENSORS.index(fault.sensors[0])
        readings = sensors[:, place]
        if fault.kind == "stuck":
            readings[fault.rows] = readings[fault.rows][:1]
            continue
        error = sd[place] * fault.course(len(readings))
        if fault.kind == "noise":
            rng = np.random.default_rng([seed, place, row(fault.start), *str(fault.unit).encode()])
            error *= rng.standard_normal(len(error))
        readings += error
