"""How quiet a method is over a long run, and whether it can still hear."""

from dataclasses import dataclass, replace

import numpy as np

from alert_parts.cases import Case, Outcome
from alert_parts.report import Method
from stillwatch_engine.settings import DAY

MONTH = 30 * DAY
WITHIN = 30  # samples in which an added step must be named
HEADER = ("Alerts a unit-month", "Time in alarm", "With a standing change")


@dataclass(frozen=True)
class Quiet:
    """All are counted for each unit, so an alert about a pair counts twice."""

    alerts: int = 0
    months: float = 0.0
    watched: int = 0  # samples
    alarmed: int = 0
    standing: int = 0

    @classmethod
    def of(cls, case: Case, outcome: Outcome, first: int | None = None) -> "Quiet":
        """From the end of learning on, or from the row ``first``."""
        rows, units = slice(first or case.learned, None), len(case.settings.units)
        present, index = case.observations.present[rows], case.observations.index[rows]
        return cls(
            sum(1 if it.unit else units for it in outcome.alerts if it.row >= rows.start),
            units * float(np.ptp(index) + 1) * case.settings.period / MONTH,
            int(present.sum()),
            int((outcome.alarm[rows] & present).sum()),
            0 if outcome.standing is None else int((outcome.standing[rows] & present).sum()),
        )

    def __add__(self, other: "Quiet") -> "Quiet":
        return Quiet(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def figures(self) -> tuple[float, float, float]:
        return self.alerts / self.months, self.alarmed / self.watched, self.standing / self.watched

    @property
    def cells(self) -> tuple[str, str, str]:
        rate, alarmed, standing = self.figures
        return f"{rate:.2f}", f"{alarmed:.1%}", f"{standing:.1%}"


def added_steps(method: Method, case: Case, size: float, seed: int) -> list[bool]:
    """Adds a step for a day, every ten days, in sd of the past week of one sensor after another.

    Returns for each whether an alert of its own named that sensor first, and in time.
    """
    seen, settings, rng = case.observations, case.settings, np.random.default_rng(seed)
    sensors, day, steps = seen.sensors.copy(), round(DAY / settings.period), []
    places = [(u, s) for s in range(len(settings.sensors)) for u in range(len(settings.units))]
    first = seen.index[case.learned] + rng.integers(day // 2, 10 * day)
    for number, index in enumerate(range(first, seen.index[-1] - day, 10 * day), rng.integers(99)):
        unit, sensor = places[number % len(places)]
        week, start, end = seen.index.searchsorted([index - 7 * day, index, index + day])
        counts = seen.fresh[:, unit, sensor] & seen.active[:, unit]
        past = seen.sensors[week:start, unit, sensor][counts[week:start]]
        if len(past) > 30 and past.std() > 0 and counts[start : start + WITHIN].mean() > 0.5:
            sensors[start:end, unit, sensor] += rng.choice([-1, 1]) * size * past.std()
            steps.append((start, settings.units[unit], settings.sensors[sensor]))
    alerts = method(replace(case, observations=replace(seen, sensors=sensors))).alerts
    return [
        any(
            0 <= it.row - start < WITHIN and it.unit in (unit, None) and it.sensors[:1] == (sensor,)
            for it in alerts
        )
        for start, unit, sensor in steps
    ]
