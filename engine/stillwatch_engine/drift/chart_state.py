"""What the charts say at one row: how far each sensor is out, and how twins compare."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.drift.ewma import FAST, FORCE, MEDIUM, RELEASE, Charts
from stillwatch_engine.drift.layout import LEVEL, NOISE, RESIDUALS, SHIFT, SeriesLayout
from stillwatch_engine.drift.model import DriftModel
from stillwatch_engine.settings import Settings

UNEVEN = 1.3  # how much more strongly one twin may feel a common cause than the other
UNSEEN_SHARE = 0.4  # of a limit, that may hide in a residual whose limit is much inflated
BY_LEVEL = 0.6  # weight of a lead in level alone, which the feed may have given
CAP = 1.5  # the highest share of the shortest chart; beyond it, FORCE tells the size


@dataclass(frozen=True)
class ChartState:
    settings: Settings
    layout: SeriesLayout
    model: DriftModel
    charts: Charts
    index: int
    running: Bools  # [U, S] the unit is running, and the sensor is neither stuck nor missing
    blamed: Bools  # [U, S] for drift
    stopped: Bools  # [U]
    taps: Floats  # [U, channels, TAPS] the present value, and the recent past

    def sizes(self, series: Ints | int) -> Floats:
        """[charts, STATISTICS, ...] shares of the limit; of noise and swing, only a rise."""
        shares = self.charts.shares[..., series].astype(float)
        shares[:, NOISE:] = np.maximum(shares[:, NOISE:], 0)
        return shares

    def strength(self, series: Ints | int) -> float:
        return max(float(self.charts.score[series].max()), self._force(series))

    def twins(self, unit: int, sensor: int) -> dict[int, Ints]:
        """The twins that can vouch for a sensor now, and the residuals that compare each."""
        between = self.layout.between[:, :, sensor]
        return {
            twin: between[pair]
            for twin, pair in self.layout.twins[unit].items()
            if self.running[twin, sensor] and self.model.limits.band[between[pair, LEVEL]]
        }

    def apart(self, unit: int, sensor: int, residuals: int = 1) -> float:
        """How far a sensor is from its twins in its first ``residuals``, if worth a word."""
        twins = self.twins(unit, sensor)
        sizes = [self.strength(twins[t][:residuals]) for t in twins if not self.blamed[t, sensor]]
        apart = float(np.median(sizes)) if sizes else 0.0
        return apart if apart >= RELEASE else 0.0

    def direct(self, unit: int, sensor: int) -> float:
        """The evidence that no other sensor's fault can have caused."""
        return max(self.strength(self.layout.own[unit, LEVEL, sensor]), self.apart(unit, sensor))

    def rank(self, unit: int, sensor: int) -> float:
        return (
            self.strength(self.layout.own[unit, :, sensor])
            + self.direct(unit, sensor)
            + self.apart(unit, sensor, RESIDUALS)
        )

    def plain_series(self, unit: int, sensor: int) -> Ints:
        """The series that measure a sensor without leaning on its neighbours; its level first."""
        return np.array([self.layout.own[unit, :, sensor], *self.twins(unit, sensor).values()])[
            :, LEVEL
        ]

    def abrupt(self, unit: int, sensor: int) -> float:
        """How far the sensor itself is out in the short charts."""
        return float(np.abs(self.sizes(self.plain_series(unit, sensor))[:2]).max())

    def step(self, unit: int, sensor: int) -> float:
        """How far a sensor's own level has just jumped, in normal bands."""
        series, smooth = self.layout.own[unit, LEVEL, sensor], self.charts.smooth
        band = self.model.limits.band[series]
        return float(abs(smooth[FAST, series] - smooth[MEDIUM, series]) / band) if band else 0.0

    def unrest(self, unit: int) -> float:
        """A unit's highest score against its past, apart from the sensors that are blamed."""
        rest = ~self.blamed[unit]
        return float(self.charts.score[self.layout.own[unit][:, rest]].max(initial=0))

    def lead(self, pair: int, sensor: int) -> float:
        """By how many limits the first twin is further from its past than the second, in the
        statistics in which they differ.
        """
        apart = np.abs(self.sizes(self.layout.between[pair, :, sensor])).max(axis=2)
        telling = apart >= RELEASE * min(apart.max(), 1)
        own = [self.layout.own[unit, :, sensor] for unit in self.layout.pairs[pair]]
        leads = []
        for mine, theirs in own, own[::-1]:
            # A twin whose limits are inflated may be further out than it shows.
            inflation = self.charts.inflation[[0, 1, 1, 1]][:, theirs]
            blind = inflation / (inflation + self.model.limits.limit[..., theirs])
            echoes = np.maximum(np.abs(self._on_limits_of(mine, theirs)), UNSEEN_SHARE * blind)
            ahead = np.abs(self.sizes(mine)) - UNEVEN * echoes
            ahead[:, SHIFT, LEVEL] *= BY_LEVEL
            lead = ahead[telling].max()
            leads.append(max(lead, self._force(mine) - UNEVEN * self._force(theirs) - 1, 0))
        return float(leads[0] - leads[1])

    def echo(self, unit: int, twin: int, sensor: int) -> tuple[float, float]:
        """The twin's share in the statistic in which the unit has its highest: of the twin's own
        limit, and of the unit's.
        """
        mine, theirs = self.layout.own[unit, :, sensor], self.layout.own[twin, :, sensor]
        sizes = self.sizes(mine)
        peak = np.unravel_index(np.abs(sizes).argmax(), sizes.shape)
        factor = np.sign(sizes[peak]) * max(self._force(theirs) / CAP, 1)
        return self.sizes(theirs)[peak] * factor, self._on_limits_of(mine, theirs)[peak] * factor

    def would_show(self, unit: int, sensor: int, between: Ints) -> bool:
        """Whether a comparison with a twin is fine enough to show a unit's largest move."""
        own, limit = self.layout.own[unit, :, sensor], self.model.limits.limit
        sizes = np.abs(self.sizes(own))
        chart, statistic, residual = peak = np.unravel_index(sizes.argmax(), sizes.shape)
        move = sizes[peak] * limit[chart, statistic, own[residual]]
        return bool(statistic < NOISE and move > limit[chart, statistic, between[residual]])

    def _force(self, series: Ints | int) -> float:
        return float(self.charts.smooth[FORCE, series].max()) - 0.5

    def _on_limits_of(self, mine: Ints, theirs: Ints) -> Floats:
        """The sizes of some series, were their limits those of others."""
        limits = [
            np.minimum(self.model.limits.limit[..., s], 1e30).astype(float) for s in (mine, theirs)
        ]
        sizes: Floats = self.sizes(theirs) * limits[1] / limits[0]
        return sizes
