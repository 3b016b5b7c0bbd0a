"""What the windows say at one row: how far each sensor is out, and how twins compare."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.drift.layout import LEVEL, NOISE, VIEWS, Layout
from stillwatch_engine.drift.model import Model
from stillwatch_engine.drift.windows import FORCE, RELEASE, Windows
from stillwatch_engine.settings import Settings

UNEVEN = 1.3  # how much more strongly one twin may feel a common cause than the other
CAP = 1.5  # the highest share of the shortest window; beyond it, FORCE tells the size


@dataclass(frozen=True)
class Moment:
    settings: Settings
    layout: Layout
    model: Model
    windows: Windows
    index: int
    running: Bools  # [U, S] the unit is running, and the sensor is neither stuck nor missing
    stopped: Bools  # [U]
    taps: Floats  # [U, channels, TAPS] the present value, and the recent past

    def sizes(self, series: Ints | int) -> Floats:
        """[windows, ASPECTS, ...] shares of the line; of noise and swing, only a rise."""
        shares = self.windows.shares[..., series].astype(float)
        shares[:, NOISE:] = np.maximum(shares[:, NOISE:], 0)
        return shares

    def strength(self, series: Ints | int) -> float:
        return max(float(self.windows.score[series].max()), self._force(series))

    def twins(self, unit: int, sensor: int) -> dict[int, Ints]:
        """The twins that can vouch for a sensor now, and the views that compare each."""
        between = self.layout.between[:, :, sensor]
        return {
            twin: between[pair]
            for twin, pair in self.layout.twins[unit].items()
            if self.running[twin, sensor] and self.model.lines.band[between[pair, LEVEL]]
        }

    def apart(self, unit: int, sensor: int, views: int = 1) -> float:
        """How far a sensor is from its twins in the first ``views``, if that is worth a word."""
        sizes = [self.strength(series[:views]) for series in self.twins(unit, sensor).values()]
        apart = float(np.median(sizes)) if sizes else 0.0
        return apart if apart >= RELEASE else 0.0

    def direct(self, unit: int, sensor: int) -> float:
        """The evidence that no other sensor's fault can have caused."""
        return max(self.strength(self.layout.own[unit, LEVEL, sensor]), self.apart(unit, sensor))

    def rank(self, unit: int, sensor: int) -> float:
        return (
            self.strength(self.layout.own[unit, :, sensor])
            + self.direct(unit, sensor)
            + self.apart(unit, sensor, VIEWS)
        )

    def plain_series(self, unit: int, sensor: int) -> Ints:
        """The series that measure a sensor without leaning on its neighbours; its level first."""
        return np.array([self.layout.own[unit, :, sensor], *self.twins(unit, sensor).values()])[
            :, LEVEL
        ]

    def abrupt(self, unit: int, sensor: int) -> float:
        """How far the sensor itself is out in the short windows."""
        return float(np.abs(self.sizes(self.plain_series(unit, sensor))[:2]).max())

    def unrest(self, unit: int, named: Container[str]) -> float:
        """A unit's highest score against its past, apart from the sensors that are ``named``."""
        rest = [name not in named for name in self.settings.sensors]
        return float(self.windows.score[self.layout.own[unit][:, rest]].max(initial=0))

    def lead(self, pair: int, sensor: int) -> float:
        """By how many lines the first twin is further from its past than the second, in the
        statistics in which they differ.
        """
        apart = np.abs(self.sizes(self.layout.between[pair, :, sensor])).max(axis=2)
        telling = apart >= RELEASE * min(apart.max(), 1)
        own = [self.layout.own[unit, :, sensor] for unit in self.layout.pairs[pair]]
        sizes, forces = [np.abs(self.sizes(s))[telling] for s in own], [self._force(s) for s in own]
        first, second = (
            max((sizes[a] - UNEVEN * sizes[b]).max(), forces[a] - UNEVEN * forces[b] - 1, 0)
            for a, b in ((0, 1), (1, 0))
        )
        return float(first - second)

    def echo(self, unit: int, twin: int, sensor: int) -> float:
        """The twin's share of the line in the statistic in which the unit has its highest."""
        mine, theirs = (
            self.sizes(self.layout.own[unit, :, sensor]),
            self.layout.own[twin, :, sensor],
        )
        peak = np.unravel_index(np.abs(mine).argmax(), mine.shape)
        uncapped = max(self._force(theirs) / CAP, 1)
        return float(self.sizes(theirs)[peak] * np.sign(mine[peak]) * uncapped)

    def would_show(self, unit: int, sensor: int, between: Ints) -> bool:
        """Whether a comparison with a twin is fine enough to show a unit's largest move."""
        own, line = self.layout.own[unit, :, sensor], self.model.lines.line
        sizes = np.abs(self.sizes(own))
        window, aspect, view = peak = np.unravel_index(sizes.argmax(), sizes.shape)
        move = sizes[peak] * line[window, aspect, own[view]]
        return bool(aspect < NOISE and move > line[window, aspect, between[view]])

    def _force(self, series: Ints | int) -> float:
        return float(self.windows.smooth[FORCE, series].max()) - 0.5
