"""What every method is given, and what it answers."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.findings import Evidence
from stillwatch_engine.sampling.grid import Grid, Readings
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.sampling.stops import Stops
from stillwatch_engine.settings import Settings

START = 1_780_272_000  # 2026-06-01


@dataclass(frozen=True)
class Case:
    name: str
    settings: Settings
    observations: Observations
    learned: int  # the first row after every unit's reference

    def __len__(self) -> int:
        return len(self.observations)


@dataclass
class Alert:
    row: int
    end: int  # the first row at which it no longer stands
    kind: str  # "alarm" for a peer
    unit: str | None = None
    sensors: tuple[str, ...] = ()
    detail: str = ""
    again: bool = False  # a standing alert that names new sensors
    evidence: Evidence | None = None  # of the first sensor

    def __str__(self) -> str:
        what = f"{self.kind}{' (again)' if self.again else ''} on {self.unit or 'the group'}"
        return f"rows {self.row}-{self.end}: {what}: {self.detail or ', '.join(self.sensors)}"


@dataclass(frozen=True)
class Outcome:
    alarm: Bools  # [n, U]
    notices: list[Alert]
    scores: dict[str, Floats]  # each [n, U], with 1 as the control limit
    standing: Bools | None = None  # [n, U]; a peer has no standing changes

    @property
    def alerts(self) -> list[Alert]:
        return [alert for alert in self.notices if not alert.again]


def make_case(
    name: str,
    settings: Settings,
    values: Floats,
    running: Bools | None = None,
) -> Case:
    """``values[n, U, channels]`` are evenly spaced, and ordered as ``settings.channels``."""
    sensors, conditions = np.split(values, [len(settings.sensors)], axis=2)
    conditions = conditions[:, :, : len(settings.conditions)]
    fresh = np.isfinite(sensors)
    present = fresh.any(axis=2)
    rows = np.arange(len(values))
    active = present.copy()
    if running is not None:
        last_stop = np.maximum.accumulate(np.where(running, -np.inf, rows[:, None]))
        active &= rows[:, None] - last_stop > settings.settle
    worn = [settings.channels.index(indicator.expression) for indicator in settings.indicators]
    index = rows + round(START / settings.period)
    arrays = (index, present, active, sensors, fresh, conditions, values[:, :, worn])
    kept = present.any(axis=1)
    return _case(name, settings, Observations(*(np.ascontiguousarray(it[kept]) for it in arrays)))


def sampled_case(name: str, settings: Settings, times: Ints, values: Floats) -> Case:
    """The same from readings at any ``times`` [n] in microseconds, sampled as ``replay`` does."""
    row, channel = np.nonzero(np.isfinite(flat := values.reshape(len(times), -1)))
    readings = Readings(channel, times[row], flat[row, channel], np.zeros(len(row), bool))
    stops, samples = (
        Stops.create(len(settings.units)),
        Grid.create(settings).add(readings, finish=True),
    )
    return _case(name, settings, Observations.join([stops.observe(it, settings) for it in samples]))


def _case(name: str, settings: Settings, seen: Observations) -> Case:
    learned = int((seen.active.cumsum(axis=0).min(axis=1) < settings.learn).sum()) + 1
    return Case(name, settings, seen, learned)


def by_kind(alerts: list[Alert]) -> str:
    counts = Counter(alert.kind for alert in alerts if alert.kind != "alarm")
    return ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
