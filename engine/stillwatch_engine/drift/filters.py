"""The inputs of every residual: each channel's present value, and its past at four time scales."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.ewma import CLEANED, RESUMED, SEEN, STOPPED
from stillwatch_engine.drift.layout import NEVER
from stillwatch_engine.drift.profile import Profile

TAPS = 5  # inputs for each channel; the first is the present value
LONGEST_SKIP = 5  # rows; after a longer gap the past says nothing about the present
GUESSED = 3  # a past that is made up after a gap is as doubtful as so many missing rows
# Shares of the span from clean to limit. A fall of an indicator is a cleaning if it is this large
# across a stop; or, while the unit runs, this large and to this near the clean level.
FALL_IN_STOP, FALL, NEAR_CLEAN = 0.15, 0.3, 0.25
_STATUSES = (float(STOPPED), float(SEEN), float(RESUMED), float(CLEANED))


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
        self, index: Ints, live: Bools, stopped: Bools, values: Floats, profile: Profile
    ) -> tuple[Singles, Singles, Singles]:
        """Inputs [U, channels, TAPS, n] less their centre, with a missing value held; how long it
        has been missing [U, channels, n]; and each reading's status [n, U, channels].
        """
        inputs = np.empty((*self.taps.shape, len(index)), np.float32)
        unseen = np.empty((*self.unseen.shape, len(index)), np.float32)
        resumed, seen = np.empty(live.shape, bool), np.zeros(values.shape, np.float32)
        _filter(
            index,
            live,
            stopped,
            values,
            profile.centre,
            profile.leaps,
            profile.rates,
            profile.wear,
            _STATUSES,
            self.taps,
            self.unseen,
            self.last,
            resumed,
            inputs,
            unseen,
            seen,
        )
        return inputs, unseen, seen


@compiled
def _filter(
    index: Ints,
    live: Bools,
    stopped: Bools,
    values: Floats,
    centre: Floats,
    leaps: Floats,
    rates: Floats,
    wear: Floats,
    statuses: tuple[float, float, float, float],
    taps: Floats,
    waited: Floats,
    last: Ints,
    resumed: Bools,
    inputs: Singles,
    unseen: Singles,
    seen: Singles,
) -> None:
    is_stopped, is_seen, is_resumed, is_cleaned = statuses
    channels = taps.shape[1]
    for u in range(taps.shape[0]):
        for r in range(len(index)):
            resumed[r, u] = live[r, u] and index[r] - last[u] > LONGEST_SKIP
            if live[r, u]:
                last[u] = index[r]
        for c in range(channels - 1, -1, -1):  # the indicators first
            now, wait, middle = taps[u, c, 0], waited[u, c], centre[u, c]
            p1, p2, p3, p4 = taps[u, c, 1], taps[u, c, 2], taps[u, c, 3], taps[u, c, 4]
            a1, a2, a3, a4 = rates[c, 0], rates[c, 1], rates[c, 2], rates[c, 3]
            indicator = c - channels + wear.shape[1]
            for r in range(len(index)):
                if stopped[r, u]:
                    seen[r, u, c] = is_stopped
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
                    anew = resumed[r, u]
                    if abs(x) <= 1e15:
                        now, wait = x, 0.0
                        seen[r, u, c] = max(seen[r, u, c], is_resumed if anew else is_seen)
                    if indicator >= 0:
                        clean, span = wear[u, indicator, 0], wear[u, indicator, 1]
                        washed = (p4 - p1) / span > FALL and abs((now - clean) / span) < NEAR_CLEAN
                        if washed or (anew and not (p4 - now) / span < FALL_IN_STOP):
                            anew = resumed[r, u] = True
                            for other in range(channels):
                                seen[r, u, other] = is_cleaned
                    if anew or np.isnan(p1):
                        p1 = p2 = p3 = p4 = now
                known = not np.isnan(now)
                inputs[u, c, 0, r] = now - middle if known else 0.0
                inputs[u, c, 1, r] = p1 - middle if known else 0.0
                inputs[u, c, 2, r] = p2 - middle if known else 0.0
                inputs[u, c, 3, r] = p3 - middle if known else 0.0
                inputs[u, c, 4, r] = p4 - middle if known else 0.0
                unseen[u, c, r] = wait + GUESSED * resumed[r, u]
            taps[u, c, 0], waited[u, c] = now, wait
            taps[u, c, 1], taps[u, c, 2], taps[u, c, 3], taps[u, c, 4] = p1, p2, p3, p4
