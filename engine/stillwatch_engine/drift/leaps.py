"""Stage 3, for a unit without a twin: a step in a sensor's own readings, against its last week.

Limits that hold for all seasons are set by the liveliest. These self-starting charts (Hawkins, The
Statistician 36, 1987) take their scale from the recent readings instead, so they hear in the quiet
ones too. A move counts if it is large beside both their spread and their usual moves of that speed.
One chart is of steps over a few rows. The other sums jumps from one row to the next, which a smooth
sensor never makes, however far it ramps.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.drift.tuning import TUNING, rows
from stillwatch_engine.settings import Settings
from stillwatch_engine.smoothing import RunningMeans

LEAPS = 2  # charts: of steps, and of jumps
_SHOWN = 0.47  # share of a step that the second chart reaches
_NAN = np.float32("nan")


@dataclass
class Leaps:
    fast: RunningMeans
    level: RunningMeans
    sizes: RunningMeans  # of the departures from that level, of the steps, and of the jumps
    jumps: RunningMeans  # a sum that fades

    @classmethod
    def create(cls, settings: Settings) -> Self:
        sensors, week = len(settings.sensors), [rows(settings, TUNING.leap_memory, 30)]
        leaps = cls(
            RunningMeans.create([1, *TUNING.horizons[:2]], 1, sensors),
            RunningMeans.create(week, 1, sensors),
            RunningMeans.create(week, 1, 3 * sensors),
            RunningMeans.create(TUNING.horizons[1:2], 1, sensors),
        )
        leaps.restart()
        return leaps

    def restart(self) -> None:
        self.fast.counts[:], self.jumps.means[:], self.jumps.counts[:] = 0, 0, np.inf

    def add(self, readings: Singles, restart: Bools, least: Floats, alerted: Bools) -> Singles:
        """[1, LEAPS, S, n] from ``readings`` [1, S, n]: 1 is the smallest move that may count.

        Sensors that are ``alerted`` [1, S] leave their scale as it is.
        """
        never, last = np.zeros_like(restart), self.fast.means[..., :1].copy()
        (held, fast, slow), counts = self.fast.add(readings, restart)
        unknown = np.isnan(readings) | (counts < 3)
        steps = np.where(unknown, _NAN, fast - slow)
        jumps = np.where(unknown, _NAN, np.diff(held, prepend=last))
        usual = np.where(alerted[..., None], _NAN, readings)
        departures = usual - self.level.add(usual, never)[0][0]
        moves = np.hstack([departures, *np.where(np.isnan(usual), _NAN, [steps, jumps])])
        before = self.sizes.means.copy()
        (sizes,), seen = self.sizes.add(np.abs(moves), never)
        # As they were a row earlier, so that a move does not hide itself.
        spread, pace, stride = np.split(np.dstack([before, sizes[..., :-1]]), 3, axis=1)

        sudden = jumps * (np.abs(jumps) > TUNING.jump * stride) / self.jumps.rates
        jumped = self.jumps.add(sudden, never)[0][0]
        smallest = np.stack(
            [
                np.maximum(_SHOWN * TUNING.leap_spread * spread, TUNING.leap_pace * pace),
                np.maximum(TUNING.jump_spread * spread, TUNING.jump * stride),
            ],
            axis=1,
        ).clip(least[:, None, :, None].astype(np.float32))
        known = (seen[:, -len(readings[0]) :] * self.sizes.rates[0] >= 0.3) & ~unknown
        return np.where(known[:, None], np.stack([steps, jumped], axis=1) / smallest, _NAN)
