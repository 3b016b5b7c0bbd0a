"""What to simulate, and what comes of it. Times are days from the start."""

from dataclasses import dataclass

import numpy as np

from stillwatch.demo.plant.faults import Fault
from stillwatch.demo.plant.tags import CHANNELS, row
from stillwatch_engine.arrays import Bools, Floats


@dataclass(frozen=True)
class Stop:
    unit: str
    start: float
    end: float

    @property
    def rows(self) -> slice:
        return slice(row(self.start), row(self.end))


@dataclass(frozen=True)
class Fouling:
    """Each tuple gives a value for each column, and is repeated if there are more columns."""

    cycle_days: tuple[float, ...] = (30.0, 36.0)  # from clean to the limit, at nominal load
    phase: tuple[float, ...] = (0.0, 0.55)  # at the start: 0 is clean, 1 is the limit
    cleaning_hours: int = 6


@dataclass(frozen=True)
class Scenario:
    days: float = 14.0
    seed: int = 0
    columns: int = 2
    setpoint_steps: bool = False
    load_changes: bool = False  # the plant's throughput changes, and is shared out unequally
    campaigns: tuple[tuple[float, float], ...] = ()  # first and last day of a stronger grade
    stops: tuple[Stop, ...] = ()
    fouling: Fouling | None = None
    faults: tuple[Fault, ...] = ()

    def __post_init__(self) -> None:
        if self.rows < 1 or self.columns < 1:
            raise ValueError("a scenario needs at least one minute and one column")
        named = {stop.unit for stop in self.stops} | {f.unit for f in self.faults if f.unit}
        if unknown := named - set(self.units):
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(self.units)}")

    @property
    def rows(self) -> int:
        return row(self.days)

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(f"column-{number + 1}" for number in range(self.columns))

    def random(self, *purpose: str | int) -> np.random.Generator:
        """A stream for one purpose alone, so that no switch or fault moves the other draws."""
        return np.random.default_rng([self.seed, *repr(purpose).encode()])


@dataclass(frozen=True)
class Recording:
    units: tuple[str, ...]
    values: Floats  # [n, U, channels] as the instruments read
    running: Bools  # [n, U]
    fouling: Floats  # [n, U] the truth: 0 is clean, 1 is the limit
    cleanings: tuple[Stop, ...] = ()
    channels: tuple[str, ...] = CHANNELS

    def __len__(self) -> int:
        return len(self.values)

    def channel(self, name: str) -> Floats:
        """One tag of all units, as ``[n, U]``."""
        return self.values[:, :, self.channels.index(name)]
