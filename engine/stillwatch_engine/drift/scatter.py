"""Stage 3, continued: how much each series scatters.

EWMAs of the size of the two fastest steps (MacGregor and Harris, Journal of Quality Technology 25,
1993). The first rises with noise, and the second with oscillation.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Singles
from stillwatch_engine.drift.relations import VIEWS
from stillwatch_engine.drift.statistics import Smoothed
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.smoothing import RunningMeans

BANDS = 2  # the first charts
_EACH = BANDS * len(VIEWS)


@dataclass
class Scatter:
    trend: RunningMeans
    size: RunningMeans

    @classmethod
    def create(cls, panels: int, sensors: int) -> Self:
        horizons = [TUNING.scatter_trend], TUNING.scatter_horizons
        return cls(*(RunningMeans.create(it, _EACH * panels, sensors) for it in horizons))

    def restart(self, panels: Bools) -> None:
        for means in self.trend, self.size:
            means.counts[np.tile(panels, _EACH)] = 0

    def add(self, deviations: Singles, smoothed: Smoothed) -> Singles:
        """[horizons, BANDS, views, P, S, n]. What keeps one sign is a step or a ramp instead."""
        calm = np.where(
            np.maximum(smoothed.moving[0], smoothed.doubt[0] / 4)[:, None] < TUNING.calm,
            deviations,
            np.nan,
        )
        flat, restart = calm.reshape(-1, *calm.shape[-2:]), np.tile(smoothed.restart, (_EACH, 1))
        sizes = np.minimum(np.abs(flat - self.trend.add(flat, restart)[0][0]), np.abs(flat))
        scatter, counts = self.size.add(np.minimum(sizes, TUNING.scatter_cap), restart)
        counts[np.isnan(sizes)] = 0
        for horizon, it in zip(TUNING.scatter_horizons, scatter, strict=True):
            np.copyto(it, np.nan, where=counts < horizon)
        return scatter.reshape(-1, *deviations.shape)


def liveliness(scatter: Singles, usual: Singles) -> Singles:
    """The recent scatter over the usual, so that a jump counts for more in a quiet spell."""
    relative = np.where(np.isnan(scatter[-1]), scatter[-2], scatter[-1]) / np.maximum(
        usual[..., None], np.float32(0.05)
    )
    return np.where(
        np.isnan(relative),
        np.float32(1),
        np.maximum(relative, TUNING.quietest),
    )
