"""The inputs of every view: each channel's present value, and its past at four time scales."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.layout import NEVER
from stillwatch_engine.drift.reference import thinning
from stillwatch_engine.settings import Settings

TAPS = 5  # inputs for each channel; the first is the present value
SENSOR_LAGS = (1, 2, 6, 24)
CONDITION_LAGS = (3, 10, 30, 90)
WEAR_LAGS = (3, 10, 60, 240)
LONGEST_SKIP = 5  # rows; after a longer gap the past says nothing about the present


def rates(settings: Settings) -> Floats:
    """[channels, 4]. A plant responds no faster for being sampled very often."""
    slow = [CONDITION_LAGS] * len(settings.conditions) + [WEAR_LAGS] * len(settings.indicators)
    lags = np.array([SENSOR_LAGS] * len(settings.sensors) + slow, float)
    lags[len(settings.sensors) :] *= thinning(settings.learn)
    return 1 / lags


@dataclass
class Filters:
    taps: Floats  # [U, channels, TAPS]
    unseen: Floats  # [U, channels] rows since the last value
    last: Ints  # [U] index of the last row

    @classmethod
    def create(cls, units: int, channels: int) -> "Filters":
        taps = np.full((units, channels, TAPS), np.nan)
        return cls(taps, np.zeros((units, channels)), np.full(units, NEVER))

    def apply(
        self, index: Ints, live: Bools, values: Floats, centre: Floats, leaps: Floats, rates: Floats
    ) -> tuple[Singles, Singles, Singles]:
        """Inputs [U, channels, TAPS, n] less their centre, with a missing value held; how long it
        has been missing [U, channels, n]; and UNSEEN, SEEN or RESUMED [n, U, channels].
        """
        inputs = np.empty((*self.taps.shape, len(index)), np.float32)
        unseen = np.empty((*self.unseen.shape, len(index)), np.float32)
        resumed, seen = np.empty(live.shape, bool), np.zeros(values.shape, np.float32)
        _filter(
            index, live, values, centre, leaps, rates,
            self.taps, self.unseen, self.last, resumed, inputs, unseen, seen,
        )  # fmt: skip
        return inputs, unseen, seen


@compiled
def _filter(
    index: Ints, live: Bools, values: Floats, centre: Floats, leaps: Floats, rates: Floats,
    taps: Floats, waited: Floats, last: Ints, resumed: Bools,
    inputs: Singles, unseen: Singles, seen: Singles,
) -> None:  # fmt: skip
    for u in range(taps.shape[0]):
        for r in range(len(index)):
            resumed[r, u] = live[r, u] and index[r] - last[u] > LONGEST_SKIP
            if live[r, u]:
                last[u] = index[r]
        for c in range(taps.shape[1]):
            now, wait, middle = taps[u, c, 0], waited[u, c], centre[u, c]
            p1, p2, p3, p4 = taps[u, c, 1], taps[u, c, 2], taps[u, c, 3], taps[u, c, 4]
            a1, a2, a3, a4 = rates[c, 0], rates[c, 1], rates[c, 2], rates[c, 3]
            for r in range(len(index)):
                if live[r, u]:
                    x = values[r, u, c]
                    # A leap that the next reading does not bear out is kept out of the past.
                    if abs(now - p1) > leaps[u, c] and not abs(x - now) < abs(x - p1):
                        now = p1
                    p1 += a1 * (now - p1)
                    p2 += a2 * (now - p2)
                    p3 += a3 * (now - p3)
                    p4 += a4 * (now - p4)
                    wait += 1
                    if abs(x) <= 1e15:
                        now, wait = x, 0.0
                        seen[r, u, c] = 2 if resumed[r, u] else 1
                    if resumed[r, u] or np.isnan(p1):
                        p1 = p2 = p3 = p4 = now
                known = not np.isnan(now)
                inputs[u, c, 0, r] = now - middle if known else 0.0
                inputs[u, c, 1, r] = p1 - middle if known else 0.0
                inputs[u, c, 2, r] = p2 - middle if known else 0.0
                inputs[u, c, 3, r] = p3 - middle if known else 0.0
                inputs[u, c, 4, r] = p4 - middle if known else 0.0
                unseen[u, c, r] = wait
            taps[u, c, 0], waited[u, c] = now, wait
            taps[u, c, 1], taps[u, c, 2], taps[u, c, 3], taps[u, c, 4] = p1, p2, p3, p4
