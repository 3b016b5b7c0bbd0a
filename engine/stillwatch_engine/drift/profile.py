"""What each channel's reference says about that channel alone."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles
from stillwatch_engine.drift.layout import layout_of
from stillwatch_engine.drift.reference import Reference, thinning
from stillwatch_engine.drift.screening import learn_habits, while_learning
from stillwatch_engine.sampling.expression import Expression
from stillwatch_engine.settings import DAY, Settings

FEWEST_READINGS = 10
SENSOR_LAGS = (1, 2, 6, 24)
CONDITION_LAGS = (3, 10, 30, 90)
WEAR_LAGS = (2, 10, 60, 240)
CONSTANT_WITHIN = 0.02  # share of its value by which a constant sensor may move
# Fouling may move a sensor by so many deviations, and along its trend for so long.
FOULING_DEVIATIONS, LONGEST_CYCLE = 6.0, 56 * DAY


@dataclass
class Profile:
    rates: Floats  # [channels, 4] of the filters
    centre: Floats  # [U, channels]
    spread: Floats  # [U, channels] the standard deviation
    ranges: Floats  # [U, channels, 2] the normal band; NaN without a reference
    leaps: Floats  # [U, channels] changes from one row to the next that may be glitches
    waits: Singles  # [U, channels, 2] rows usually missing, and rows until nothing is known
    trend: Floats  # [U, channels] how fast it moved in all, a second, where there is wear
    fouling: Floats  # [U, channels] how far wear may move it
    resolution: Floats  # [U, S] the least departure that means anything
    habits: Floats  # [U, S, 5] for screening
    wear: Floats  # [U, W, 2] each indicator's clean level, and from there to its limit

    @classmethod
    def of(cls, settings: Settings, references: list[Reference]) -> "Profile":
        units, sensors = len(references), len(settings.sensors)
        shape = units, layout_of(settings).channels
        lags = [SENSOR_LAGS] * sensors + [CONDITION_LAGS] * len(settings.conditions)
        rates = 1 / np.array(lags + [WEAR_LAGS] * len(settings.indicators))
        rates[sensors:] /= thinning(settings.learn)  # a plant is no faster for being read often
        profile = cls(
            rates,
            np.zeros(shape),
            np.zeros(shape),
            np.full((*shape, 2), np.nan),
            np.full(shape, np.inf),
            np.ones((*shape, 2), np.float32),
            np.zeros(shape),
            np.zeros(shape),
            np.zeros((units, sensors)),
            np.tile(while_learning(), (units, sensors, 1)),
            np.zeros((units, len(settings.indicators), 2)),
        )
        for unit, reference in enumerate(references):
            learned = reference.stretches.learned()
            for span, taught in learned.items():
                index, values = reference.between(*span)
                for sensor in taught.tolist():
                    profile.habits[unit, sensor] = learn_habits(values[:, sensor])
                    profile._measure(settings, unit, sensor, index, values[:, sensor])
            if learned:
                index, values = reference.between(min(learned)[0], max(s[1] for s in learned))
                for channel in range(sensors, shape[1]):
                    profile._measure(settings, unit, channel, index, values[:, channel])
            profile._measure_wear(settings, unit)
        return profile

    def only(self, unit: int) -> "Profile":
        rates, *by_unit = vars(self).values()
        return Profile(rates, *(array[unit : unit + 1] for array in by_unit))

    def _measure(
        self, settings: Settings, unit: int, channel: int, index: Ints, readings: Singles
    ) -> None:
        seen, place = np.flatnonzero(~np.isnan(readings)), (unit, channel)
        if len(seen) < FEWEST_READINGS:
            return
        values = readings[seen].astype(float)
        low, self.centre[place], high = np.quantile(values, [0.002, 0.5, 0.998])
        self.ranges[place] = low, high
        self.spread[place] = spread = values.clip(low, high).std() if high > low else 0
        steps = np.abs(np.diff(values))
        pace = np.mean(steps**2 / np.diff(seen))
        until_unknown = spread**2 / pace if pace > 0 else 1
        self.waits[place] = np.quantile(np.diff(seen), 0.9) - 1, max(until_unknown, 1)
        if channel >= len(settings.sensors):
            self.leaps[place] = max(10 * (high - low), abs(high)) or np.inf
            return
        self.resolution[place] = _resolution(values)
        if steps.any():
            self.leaps[place] = 2 * np.quantile(steps[steps > 0], 0.95)
        if settings.indicators:
            time = (index[seen] - index[seen].mean()) * settings.period
            self.trend[place] = trend = abs(time @ (values - values.mean())) / (time @ time)
            self.fouling[place] = FOULING_DEVIATIONS * spread + trend * LONGEST_CYCLE

    def _measure_wear(self, settings: Settings, unit: int) -> None:
        first = len(settings.sensors) + len(settings.conditions)
        for number, indicator in enumerate(settings.indicators):
            ends = self.ranges[unit, first + number]
            cleanest = ends[np.abs(ends - indicator.limit).argmax()]
            clean = cleanest if indicator.clean is None else indicator.clean
            self.wear[unit, number] = clean, indicator.limit - clean
            # How far the indicator itself has gone is for the wear alert to say.
            worn = np.isin(settings.sensors, Expression(indicator.expression).names)
            self.fouling[unit, : len(worn)][worn] *= 1000


def _resolution(values: Floats) -> float:
    levels, counts = np.unique(values, return_counts=True)
    least = max(1e-6 * np.abs(levels).max(), 1e-12)
    if counts.max() > 0.8 * len(values) and np.count_nonzero(np.diff(values)) >= FEWEST_READINGS:
        # A rounded sensor that mostly shows one value shows the next after the slightest move.
        return float(max(1.1 * np.diff(levels).min(), least))
    if counts.max() > 0.99 * len(values):
        return float(max(CONSTANT_WITHIN * abs(levels[counts.argmax()]), least))
    return float(least)
