"""The way from the present level to the limit, for a chart."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.findings import Life
from stillwatch_engine.wear.warp import Warp


@dataclass(frozen=True)
class Fan:
    """Three courses of the level, which meet the limit at the life's p05, p50 and p95."""

    times: Floats
    early: Floats
    middle: Floats
    late: Floats


def fan(now: float, level: float, life: Life, clean: float, limit: float, warp: Warp) -> Fan | None:
    """The ends are the forecast's own. Between them, the width is a smooth interpolation."""
    if life.p50 <= 0:
        return None
    ends = np.array([[max(life.p05, 1e-3 * life.p50)], [life.p50], [life.p95]])
    ahead = np.union1d(np.linspace(0, min(life.p95, 4 * life.p50), 25), ends[ends <= 4 * life.p50])
    done = ahead / life.p50 + (1 - ends / life.p50) * (ahead / ends) ** 0.75
    done[2] = np.minimum(done[1], np.maximum(done[2], (ahead / life.p95) ** 1.5))
    start = warp(np.array((level - clean) / (limit - clean)))
    shares = warp.inverse(start + (1 - start) * np.minimum(done, 1))
    return Fan(now + ahead, *(clean + (limit - clean) * shares))
