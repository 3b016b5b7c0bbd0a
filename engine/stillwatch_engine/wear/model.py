"""What the live tracker has learned. Nothing here needs SciPy, so a restart does not load it.

A *share* is a level from 0 (clean) to 1 (the limit). *Effort* is running time weighted by how fast
the conditions make a unit wear; in effort, all cycles grow at much the same pace.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.findings import Life
from stillwatch_engine.settings import Indicator
from stillwatch_engine.wear.cleanings import RUNNING_DROP, Marks
from stillwatch_engine.wear.history import AGE, CONDITIONS, LEVEL, middles
from stillwatch_engine.wear.load import Gauge, Load
from stillwatch_engine.wear.paths import Paths
from stillwatch_engine.wear.scatter import Progress, Scatter
from stillwatch_engine.wear.warp import Warp


@dataclass(frozen=True)
class Record:
    """The histories of a group's units up to one moment, and what is needed to read them."""

    indicator: Indicator
    rows: tuple[Floats, ...]
    marks: tuple[Marks, ...]
    loads: list[int]  # the conditions that may move the level
    covariates: list[int]  # and those that may set the pace


@dataclass(frozen=True)
class Regimes:
    """Clusters of stretches of operation, slowest first, and the conditions that favour each."""

    window: float  # the running time in a stretch
    shape: float
    lift: float  # added to a noisy pace to make it a Gamma one
    pace: Floats  # [K] of the warped share, a second
    gauge: Gauge
    places: Floats  # [L, C] standardised conditions
    expected: Floats  # [L, K]
    speeds: Floats  # [L] effort a second

    def nearest(self, rows: Floats) -> Ints:
        place = self.gauge.away(rows)
        return np.asarray((place @ self.places.T - 0.5 * (self.places**2).sum(1)).argmax(1))

    def speed(self, rows: Floats) -> Floats:
        if len(self.speeds) == 1:
            return np.ones(len(rows))
        return self.speeds.take(self.nearest(rows))


@dataclass(frozen=True)
class Swings:
    """How the speed has varied: it holds for a random time, then takes another value."""

    mean: float = 1.0
    variance: float = 0.0
    memory: float = 1.0  # seconds


@dataclass(frozen=True)
class Growth:
    warp: Warp
    scatter: Scatter
    finished: Progress  # the cycles that have ended, in effort
    swings: Swings


@dataclass(frozen=True)
class Scale:
    """Turns each unit's rows into cycles of shares."""

    clean: float
    span: float  # from clean to the limit; negative for a falling indicator
    loads: tuple[Load, ...]
    steps: tuple[tuple[float, ...], ...]  # each unit's detected cleanings
    least_steps: tuple[float, ...]  # each unit's smallest step that is more than noise

    @classmethod
    def guess(cls, record: Record) -> "Scale":
        """From the first readings alone. One unit must have a row."""
        limit, clean = record.indicator.limit, record.indicator.clean
        if clean is None:
            firsts = np.array([np.median(rows[:6, LEVEL]) for rows in record.rows if len(rows)])
            falling = np.mean(firsts > limit) > 0.5
            clean = float(firsts.max() if falling else firsts.min())
        conditions = record.rows[0].shape[1] - CONDITIONS
        units = len(record.rows)
        loads = (Load.none(conditions),) * units
        return cls(clean, limit - clean or 1.0, loads, ((),) * units, (RUNNING_DROP,) * units)

    def shares(self, unit: int, rows: Floats) -> Floats:
        return (self.loads[unit].levels(rows) - self.clean) / self.span

    def cycles(self, record: Record, unit: int) -> list[Floats]:
        """The unit's rows, cut at its cleanings. The last cycle is running; any may be empty."""
        rows = record.rows[unit]
        breaks = record.marks[unit].breaks(rows, self.steps[unit])
        return np.split(rows, middles(rows).searchsorted(breaks))

    def running(self, record: Record, unit: int) -> Floats:
        rows = record.rows[unit]
        breaks = record.marks[unit].breaks(rows, self.steps[unit])
        return rows[middles(rows).searchsorted(breaks[-1]) :] if breaks else rows


@dataclass(frozen=True)
class Model:
    scale: Scale
    regimes: Regimes | None = None
    growth: Growth | None = None  # None until the growth is clear


@dataclass(frozen=True)
class Reading:
    """One unit's state at the last forecast."""

    level: float | None = None  # in the indicator's units, under the usual conditions
    life: Life | None = None  # seconds of running time
    reason: str | None = "no readings from a running unit yet"  # why there is no life
    cluster: int | None = None
    past_limit: float | None = None  # the recent level as read, if that is beyond the limit
    cycle: float = 0.0  # the time of the last cleaning
    proven: bool = False  # the forecast rests on several finished cycles


def in_effort(cycles: list[tuple[Floats, Floats]], speeds: list[Floats]) -> Paths:
    """Paths from the rows and levels of cycles, and the speed in each row."""
    return Paths.join(
        [
            (np.cumsum(speed * np.diff(middles(rows, AGE), prepend=rows[0, AGE])), level)
            for (rows, level), speed in zip(cycles, speeds, strict=True)
        ]
    )
