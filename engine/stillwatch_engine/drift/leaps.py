"""Stage 3, for a unit without a twin: a step in a sensor's own readings, against its last week.

Limits that hold for all seasons are set by the liveliest. This self-starting chart (Hawkins, The
Statistician 36, 1987) takes its scale from the recent readings instead, so it hears in the quiet
ones too. A step counts if it is large beside both their spread and their usual steps.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.drift.tuning import TUNING, rows
from stillwatch_engine.settings import Settings
from stillwatch_engine.smoothing import RunningMeans

_SHOWN = 0.47  # share of a step that the second chart reaches


@dataclass
class Leaps:
    fast: RunningMeans
    level: RunningMeans
    sizes: RunningMeans  # of the departures from that level, and then of the steps

    @classmethod
    def create(cls, settings: Settings) -> Self:
        sensors, week = len(settings.sensors), [rows(settings, TUNING.leap_memory, 30)]
        fast = RunningMeans.create(TUNING.horizons[:2], 1, sensors)
        return cls(
            fast, RunningMeans.create(week, 1, sensors), RunningMeans.create(week, 1, 2 * sensors)
        )

    def add(self, readings: Singles, restart: Bools, least: Floats, alerted: Bools) -> Singles:
        """[1, S, n] from ``readings`` of that shape: 1 is the smallest step that may count.

        Sensors that are ``alerted`` [1, S] leave their scale as it is.
        """
        never = np.zeros_like(restart)
        (fast, slow), counts = self.fast.add(readings, restart)
        steps = np.where(np.isnan(readings) | (counts < 3), np.float32("nan"), fast - slow)
        usual = np.where(alerted[..., None], np.float32("nan"), readings)
        departures = usual - self.level.add(usual, never)[0][0]
        moves = np.hstack([departures, np.where(np.isnan(usual), usual, steps)])
        before = self.sizes.means.copy()
        (sizes,), seen = self.sizes.add(np.abs(moves), never)
        # As it was a row earlier, so that a step does not hide itself.
        spread, pace = np.split(np.dstack([before, sizes[..., :-1]]), 2, axis=1)
        smallest = np.maximum(_SHOWN * TUNING.leap_spread * spread, TUNING.leap_pace * pace)
        smallest = np.maximum(smallest, least[..., None].astype(np.float32))
        known = seen[:, len(readings[0]) :] * self.sizes.rates[0] >= 0.3
        return np.where(known, steps / smallest, np.float32("nan"))
