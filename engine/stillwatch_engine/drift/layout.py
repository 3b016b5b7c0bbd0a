"""Where each residual and each statistic lies in the detector's arrays.

A *series* is one of a sensor's three residuals, either of a unit or of the difference between a
pair of twins. After these come the conditions of each unit, as series of their own. Each series
has four *statistics*, and each of those an EWMA *chart* for several time constants.
"""

from functools import cache

import numpy as np

from stillwatch_engine.arrays import Ints
from stillwatch_engine.settings import Settings, twin_pairs

LEVEL, RELATION, INNOVATION = range(3)
RESIDUALS = 3

SHIFT, STEP, NOISE, SWING = range(4)
STATISTICS = 4

TIME_CONSTANTS = (2, 8, 32, 128, 512)  # of the charts, in readings

NEVER = -(2**60)  # an index before all others


class SeriesLayout:
    def __init__(self, units: int, sensors: int, conditions: int, indicators: int) -> None:
        self.pairs = twin_pairs(units)
        self.channels = sensors + conditions + indicators
        blocks = np.arange((units + len(self.pairs)) * RESIDUALS * sensors).reshape(
            -1, RESIDUALS, sensors
        )
        # The numbers of the series: [U, RESIDUALS, S], [pairs, RESIDUALS, S] and [U, C].
        self.own: Ints = blocks[:units]
        self.between: Ints = blocks[units:]
        self.conditions: Ints = blocks.size + np.arange(units * conditions).reshape(
            units, conditions
        )
        self.series = blocks.size + self.conditions.size
        # For each unit, its twins and the pair that it forms with each.
        self.twins = [
            {sum(pair) - u: p for p, pair in enumerate(self.pairs) if u in pair}
            for u in range(units)
        ]
        # The two channels that each series measures; all but the pairs name one twice.
        channel = np.arange(units * self.channels).reshape(units, -1)
        self.needs: Ints = np.empty((2, self.series), np.int64)
        self.needs[:, self.own] = channel[:, None, :sensors]
        self.needs[:, self.conditions] = channel[:, sensors : sensors + conditions]
        for series, pair in zip(self.between, self.pairs, strict=True):
            self.needs[:, series] = channel[list(pair), None, :sensors]
        # [U, K] in order, the series that each unit has a part in.
        owners = self.needs // self.channels
        self.of_unit: Ints = np.array(
            [np.flatnonzero((owners == u).any(axis=0)) for u in range(units)]
        )

    def places(self, unit: int, series: Ints) -> Ints:
        """Where some series lie in ``of_unit``."""
        return np.searchsorted(self.of_unit[unit], series)

    def of_sensor(self, unit: int, sensor: int) -> Ints:
        """Every series that measures this sensor."""
        return np.flatnonzero((self.needs == unit * self.channels + sensor).any(axis=0))


_shared = cache(SeriesLayout)


def layout_of(settings: Settings) -> SeriesLayout:
    sizes = settings.units, settings.sensors, settings.conditions, settings.indicators
    return _shared(*map(len, sizes))
