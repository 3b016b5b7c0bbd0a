"""A tracker's state as people and metrics want it."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.findings import Life
from stillwatch_engine.wear.cleanings import Marks
from stillwatch_engine.wear.fan import Fan, fan
from stillwatch_engine.wear.history import LEVEL, RUNNING, START, middles
from stillwatch_engine.wear.model import Model, Reading

_CHART_CYCLES = 4
_CHART_POINTS = 400


@dataclass(frozen=True)
class UnitWear:
    level: float | None  # under the usual conditions, like ``levels``
    clean: float | None
    cluster: int | None  # 0 is the slowest
    life: Life | None  # seconds of running time
    reason: str | None  # why there is no life
    cleanings: list[float]
    times: Floats  # of the last few cycles, thinned
    levels: Floats
    fan: Fan | None  # as if the unit ran without a stop


@dataclass(frozen=True)
class WearView:
    growth: list[float]  # each cluster's, a second, as a share of the span from clean to limit
    refits: int
    failures: int
    last_refit: float | None
    units: dict[str, UnitWear]


def unit_view(
    unit: int, rows: Floats, marks: Marks, model: Model | None, reading: Reading
) -> UnitWear:
    cleanings = marks.cleanings(rows, model.scale.steps[unit] if model else ())
    if len(cleanings) >= _CHART_CYCLES:
        rows = rows[rows[:, START].searchsorted(cleanings[-_CHART_CYCLES]) :]
    times, levels = middles(rows), model.scale.loads[unit].levels(rows) if model else rows[:, LEVEL]
    if len(rows) > _CHART_POINTS:
        cuts = times.searchsorted(cleanings)
        starts = np.union1d(
            np.arange(0, len(rows), -(-len(rows) // _CHART_POINTS)), cuts[cuts < len(rows)]
        )
        sizes = np.diff(starts, append=len(rows))
        times, levels = (np.add.reduceat(each, starts) / sizes for each in (times, levels))
    ahead = None
    if model and model.growth and reading.life and reading.level is not None and len(rows):
        now, scale = rows[-1, START] + rows[-1, RUNNING], model.scale
        limit = scale.clean + scale.span
        ahead = fan(now, reading.level, reading.life, scale.clean, limit, model.growth.warp)
    clean = model.scale.clean if model else None
    return UnitWear(
        reading.level,
        clean,
        reading.cluster,
        reading.life,
        reading.reason,
        cleanings,
        times,
        levels,
        ahead,
    )
