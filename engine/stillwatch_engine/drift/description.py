"""What a user is told about a unit's reference."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from stillwatch_engine.drift.layout import INNOVATION, RESIDUALS, SHIFT, layout_of
from stillwatch_engine.drift.model import DriftModel
from stillwatch_engine.drift.reference import Stretches
from stillwatch_engine.settings import Settings


@dataclass(frozen=True)
class SensorView:
    name: str
    state: Literal["learning", "watched", "constant", "no data"]
    low: float | None = None  # the normal band
    high: float | None = None
    detectable: float | None = None  # the smallest lasting shift that alerts


@dataclass(frozen=True)
class ReferenceView:
    progress: float  # 0 to 1; of the sensor that is furthest on
    learned: bool  # some sensor is being judged
    sensors: list[SensorView]
    conditions: list[SensorView]  # low and high are the learned range


def describe(
    settings: Settings, model: DriftModel, stretches: Stretches, unit: int
) -> ReferenceView:
    layout = layout_of(settings)
    finest = model.limits.limit[:, SHIFT].min(axis=0)
    series = np.vstack([layout.own[unit], *layout.between[list(layout.twins[unit].values())]])
    lasting = np.arange(len(series)) % RESIDUALS != INNOVATION
    detectable = finest[series[lasting]].min(axis=0).tolist() + [None] * len(settings.conditions)
    learned = bool(stretches.done.any())
    done = stretches.done.tolist() + [learned] * len(settings.conditions)
    views = []
    for c, name in enumerate(settings.sensors + settings.conditions):
        low, high = model.profile.ranges[unit, c].tolist()
        if not done[c]:
            views.append(SensorView(name, "learning"))
        elif np.isnan(low) or detectable[c] == np.inf:
            views.append(SensorView(name, "no data"))
        else:
            state: Literal["watched", "constant"] = "watched" if high > low else "constant"
            views.append(SensorView(name, state, low, high, detectable[c]))
    progress = 1.0 if learned else min(int(stretches.rows.max()) / settings.learn, 1.0)
    sensors = len(settings.sensors)
    return ReferenceView(progress, learned, views[:sensors], views[sensors:])
