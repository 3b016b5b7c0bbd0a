"""What the windows say at one moment: who leads, who moved alike, and by how much."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.drift.filters import TAPS
from stillwatch_engine.drift.layout import INNOVATION, LEVEL, NOISE, RELATION, SWING, Layout
from stillwatch_engine.drift.model import Model
from stillwatch_engine.drift.windows import (
    BASELINE,
    FAST,
    FORCE,
    MEDIUM,
    ONSET,
    PREVIOUS,
    RELEASE,
    Windows,
)
from stillwatch_engine.findings import Evidence, Pattern
from stillwatch_engine.settings import Settings

UNEVEN = 1.3  # how much more strongly one twin may feel a common cause than the other


@dataclass(frozen=True)
class Moment:
    settings: Settings
    layout: Layout
    model: Model
    windows: Windows
    index: int
    running: Bools  # [U]
    taps: Floats  # [U, channels, TAPS] the present value, and the recent past

    def sizes(self, series: Ints | int) -> Floats:
        """[windows, ASPECTS, ...] shares of the line; of noise and swing, only a rise."""
        shares = self.windows.shares[..., series].astype(float)
        shares[:, NOISE:] = np.maximum(shares[:, NOISE:], 0)
        return shares

    def strength(self, series: Ints | int) -> float:
        force = self.windows.smooth[FORCE, series].max() - 0.5
        return float(max(np.abs(self.sizes(series)).max(), force))

    def twins(self, unit: int, sensor: int) -> dict[int, int]:
        """The twins that can vouch for a sensor now, and the series that compares each."""
        return {
            twin: int(self.layout.between[pair, sensor])
            for twin, pair in self.layout.twins[unit].items()
            if self.running[twin] and self.model.lines.band[self.layout.between[pair, sensor]]
        }

    def lead(self, unit: int, twin: int, sensor: int, between: int) -> float:
        """By how many lines a unit is further from its past than its twin, where the two differ."""
        mine, theirs = (self.sizes(self.layout.own[u, :, sensor]) for u in (unit, twin))
        apart = np.abs(self.sizes(between))
        telling = apart >= RELEASE * min(apart.max(), 1)
        leads = [
            (np.abs(a) - UNEVEN * np.abs(b))[telling].max(initial=0)
            for a, b in ((mine, theirs), (theirs, mine))
        ]
        force = [
            self.windows.smooth[FORCE, self.layout.own[u, :, sensor]].max() for u in (unit, twin)
        ]
        leads = [
            max(lead, a - UNEVEN * b - 1)
            for lead, a, b in zip(leads, force, force[::-1], strict=True)
        ]
        return float(leads[0] - leads[1])

    def echo(self, unit: int, twin: int, sensor: int) -> float:
        """The twin's share of the line in the statistic in which the unit has its highest."""
        mine, theirs = (self.sizes(self.layout.own[u, :, sensor]) for u in (unit, twin))
        peak = np.unravel_index(np.abs(mine).argmax(), mine.shape)
        force = [
            self.windows.smooth[FORCE, self.layout.own[u, :, sensor]].max() for u in (unit, twin)
        ]
        capped = max(force[1] - 0.5, 1.5) / 1.5
        return float(theirs[peak] * np.sign(mine[peak]) * capped)

    def of_unit(self, unit: int, sensor: int, with_twins: bool = True) -> Evidence:
        own = self.layout.own[unit, :, sensor]
        signs = {int(own[LEVEL]): 1, int(own[RELATION]): 1}
        if with_twins:
            signs |= {s: 1 if unit < twin else -1 for twin, s in self.twins(unit, sensor).items()}
        return self._tell(sensor, signs, self.taps[unit, sensor], int(own[INNOVATION]))

    def of_pair(self, pair: int, sensor: int) -> Evidence:
        first, second = self.layout.pairs[pair]
        gap = self.taps[first, sensor] - self.taps[second, sensor]
        return self._tell(sensor, {int(self.layout.between[pair, sensor]): 1}, gap)

    def of_condition(self, unit: int, condition: int) -> Evidence:
        series = self.layout.conditions[unit, condition]
        channel = len(self.settings.sensors) + condition
        high = bool(self.windows.smooth[FAST, series] > 0)
        return Evidence(
            self.settings.conditions[condition], "high" if high else "low", self._since([series]),
            float(self.taps[unit, channel, 0]), float(self.model.ranges[unit, channel, int(high)]),
        )  # fmt: skip

    def _tell(self, sensor: int, signs: dict[int, int], taps: Floats, *also: int) -> Evidence:
        """From the strongest of the series that are in the sensor's own terms."""
        series, lines = np.array(list(signs)), self.model.lines
        sizes = self.sizes(series)
        name, since = self.settings.sensors[sensor], self._since([*signs, *also])
        moved, scattered = np.abs(sizes[:, :NOISE]), sizes[:, NOISE:]
        if scattered.max() < max(moved[1:].max(), moved[0].max() / 2):
            window, aspect, which = np.unravel_index(moved.argmax(), moved.shape)
            smooth = self.windows.smooth[:, series[which]]
            # The shorter the window that has seen it, the more recent and the larger the move.
            lately = smooth[(PREVIOUS, FAST, MEDIUM, MEDIUM, MEDIUM)[window]]
            level = float(taps[: (1, 3, TAPS, TAPS, TAPS)[window]].mean())
            mean = sizes[window, aspect, which] * lines.line[window, aspect, series[which]]
            lately -= aspect * smooth[BASELINE]
            shift = float(lately if lately / mean > 1 else mean) * signs[series[which]]
            return Evidence(name, "high" if shift > 0 else "low", since, level, level - shift)
        window, aspect, which = np.unravel_index(scattered.argmax(), scattered.shape)
        place = NOISE + aspect, series[which]
        usual, line = float(lines.usual[place]), float(lines.line[window][place])
        size = usual + self.windows.shares[window][place] * line
        pattern: Pattern = "oscillating" if place[0] == SWING else "noisy"
        # From a mean size to a normal's sd. A change holds the noise of two readings.
        to_sd = (np.pi / (2 if place[0] == SWING else 4)) ** 0.5
        return Evidence(name, pattern, since, float(size * to_sd), usual * to_sd)

    def _since(self, series: list[int]) -> float:
        strongest = max(series, key=lambda one: float(self.windows.score[one]))
        return min(float(self.windows.clocks[ONSET, strongest]), self.index) * self.settings.period
