"""Stage 4: each chart as a score, where 1 is its control limit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Ints, Singles
from stillwatch_engine.drift.relations import ALONE, Weights, errors, weights_of
from stillwatch_engine.drift.scatter import BANDS, Scatter, liveliness
from stillwatch_engine.drift.statistics import Chart, Smoothed


@dataclass(frozen=True)
class Scores:
    """NaN where a chart has nothing new to say."""

    deviations: Singles  # [charts, views, P, S, n] signed, in standard deviations
    shift: Singles  # the same as shares of the control limits
    scatter: Singles  # [horizons, BANDS, views, P, S, n]


@dataclass
class Limits:
    """A chart that is not in use has an infinite limit."""

    neighbours: Ints  # [P, S, K]
    grams: Singles  # [charts, P, S, 1 + K, 1 + K] correlations of a series and its neighbours
    centre: Singles  # [charts, P, S]
    scale: Singles  # [charts, P, S] the standard deviation, in the sensor's unit
    steady: Singles  # [charts, views, P, S] variance of the errors; see `variance_function`
    doubted: Singles
    limit: Singles  # [charts, views, P, S] in standard deviations
    usual_scatter: Singles  # [BANDS, views, P, S]
    scatter_limit: Singles  # [horizons, BANDS, views, P, S] above the usual
    leap_limit: Singles  # [LEAPS, P, S]

    @classmethod
    def joined(cls, panels: list["Limits"]) -> Self:
        axes = {"neighbours": 0, "grams": 1}
        return cls(
            *(
                np.concatenate([getattr(it, name) for it in panels], axis=axes.get(name, -2))
                for name in vars(panels[0])
            )
        )

    def weights(self, trusted: Bools) -> Weights:
        """[charts, P, S, ...] with only the ``trusted`` [P, S] series as neighbours."""
        used = np.take_along_axis(trusted[:, None], self.neighbours, axis=2)
        others = self.neighbours != np.arange(trusted.shape[1])[:, None]
        return weights_of(self.grams, used & others)

    def deviation(self, weights: Weights) -> Singles:
        """[charts, views, P, S] one standard deviation when steady, in the sensor's unit."""
        left = np.stack([np.ones_like(weights.left), weights.left], axis=1)
        deviation: Singles = np.sqrt(self.steady) * left * self.scale[:, None]
        return deviation

    def score(
        self, charts: tuple[Chart, ...], smoothed: Smoothed, weights: Weights, scatter: Scatter
    ) -> Scores:
        standard = np.stack([smoothed.value(it) for it in charts])
        standard -= self.centre[..., None]
        standard /= self.scale[..., None]
        deviations = errors(standard, self.neighbours, weights).swapaxes(0, 1)
        doubt = np.stack([smoothed.doubt_of(it) for it in charts])[:, None, :, None] ** 2
        deviations /= np.sqrt(self.steady[..., None] + self.doubted[..., None] * doubt)
        counts = np.stack([smoothed.counts_for(it) for it in charts])[:, None]
        np.copyto(deviations, np.nan, where=~counts)
        sizes = scatter.add(deviations[:BANDS], smoothed)
        deviations[:BANDS] /= liveliness(sizes, self.usual_scatter)
        sizes -= self.usual_scatter[..., None]
        sizes /= self.scatter_limit[..., None]
        shift = deviations / self.limit[..., None]
        for leaps in smoothed.leaps.swapaxes(0, 1) / self.leap_limit[..., None]:
            np.copyto(shift[1, ALONE], leaps, where=np.abs(leaps) > np.abs(shift[1, ALONE]))
        return Scores(deviations, shift, sizes)
