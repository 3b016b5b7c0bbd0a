"""Where each residual and each statistic lies in the detector's arrays.

A *series* is one sensor's residual in one *view*, either of a unit or of the difference between a
pair of twins. After these come the conditions of each unit, as series of their own. A statistic is
one *aspect* of a series in one *window*.
"""

from functools import cache

import numpy as np

from stillwatch_engine.arrays import Ints
from stillwatch_engine.settings import Settings

LEVEL, RELATION, INNOVATION = range(3)
VIEWS = 3

SHIFT, STEP, NOISE, SWING = range(4)
ASPECTS = 4

WINDOWS = (2, 8, 32, 128, 512)  # time constants, in readings

NEVER = -(2**60)  # an index before all others


class Layout:
    """Up to five units are all compared with each other; of more, each with four neighbours.

    >>> Layout(units=3, sensors=2, conditions=0, indicators=0).pairs
    [(0, 1), (0, 2), (1, 2)]
    """

    def __init__(self, units: int, sensors: int, conditions: int, indicators: int) -> None:
        ring = {(u, (u + reach) % units) for u in range(units) for reach in (1, 2)}
        self.pairs = sorted({(min(pair), max(pair)) for pair in ring if pair[0] != pair[1]})
        self.channels = sensors + conditions + indicators
        blocks = np.arange((units + len(self.pairs)) * VIEWS * sensors).reshape(-1, VIEWS, sensors)
        # The numbers of the series: [U, VIEWS, S], [pairs, VIEWS, S] and [U, C].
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

    def of_sensor(self, unit: int, sensor: int) -> Ints:
        """Every series that measures this sensor."""
        return np.flatnonzero((self.needs == unit * self.channels + sensor).any(axis=0))


_shared = cache(Layout)


def layout_of(settings: Settings) -> Layout:
    sizes = settings.units, settings.sensors, settings.conditions, settings.indicators
    return _shared(*map(len, sizes))
