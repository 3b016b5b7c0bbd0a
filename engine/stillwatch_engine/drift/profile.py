"""What the reference says about each channel alone: its range, its habits and its resolution."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.drift.validation import HABITS, habits_of
from stillwatch_engine.sampling.stops import indicator_levels
from stillwatch_engine.settings import Settings


@dataclass
class Profile:
    """Channels are the sensors and then the conditions. A figure is NaN without a reference."""

    centre: Floats  # [U, channels]
    spread: Floats  # [U, channels] the standard deviation
    band: Floats  # [2, U, channels] where it usually lies
    extremes: Floats  # [2, U, channels]
    resolution: Floats  # [U, S] the least departure that means anything
    habits: Floats  # [U, S, fields] for validation
    width: Floats  # [C] of each condition's range over all the units
    clean: Floats  # [U, W] each wear indicator's clean level,
    wear_span: Floats  # [U, W] and the way from there to its limit

    @property
    def varies(self) -> Bools:
        return self.spread > 0

    @property
    def share(self) -> Floats:
        """[U, S] of the rows that have a reading."""
        share: Floats = self.habits.view(HABITS)["share"][..., 0]
        return share

    @property
    def known_range(self) -> Floats:
        """[2, C] where each condition has been, on any of the twins."""
        return _widest(self.extremes[:, :, self.resolution.shape[1] :])

    def beyond(self, conditions: Floats) -> Floats:
        """How many of its ranges each of ``conditions`` [U, C, n] is outside its range."""
        low, high = self.known_range[..., None]
        beyond: Floats = np.maximum(conditions - high, low - conditions) / self.width[:, None]
        return beyond.clip(-9, 9)

    def in_ranges(self, conditions: Floats | Singles) -> Singles:
        """``conditions`` [..., U, C, n] in learned ranges from their middle."""
        middle = self.centre[:, self.resolution.shape[1] :, None]
        return ((conditions - middle) / self.width[:, None]).clip(-1e9, 1e9).astype(np.float32)

    @classmethod
    def of(cls, settings: Settings, values: Singles, counts: Bools) -> Self:
        """From ``values`` [U, channels, n]. ``counts`` [U, S, n] is where a reading was due."""
        units, sensors = counts.shape[:2]
        figures, resolution = (
            np.full((6, *values.shape[:2]), np.nan),
            np.full((units, sensors), np.nan),
        )
        for unit, channel in np.ndindex(values.shape[:2]):
            seen = values[unit, channel][~np.isnan(values[unit, channel])].astype(float)
            if len(seen) >= min(TUNING.fewest_readings, settings.learn // 2):
                lowest, low, middle, high, highest = np.quantile(seen, [0, 0.002, 0.5, 0.998, 1])
                spread = seen.clip(low, high).std() if high > low else 0
                figures[:, unit, channel] = middle, spread, low, high, lowest, highest
                resolution[unit, channel:sensors][:1] = _resolution(seen)
        centre, extremes = figures[0], figures[4:]
        habits = [
            [habits_of(values[u, s][counts[u, s]]) for s in range(sensors)] for u in range(units)
        ]
        low, high = _widest(extremes[:, :, sensors:])
        centre[:, sensors:] = (low + high) / 2  # the same for all twins
        width = np.where(high > low, high - low, 0.1 * np.abs(high) + 1e-9)
        clean = _clean_levels(settings, values[..., :: 1 + values.shape[2] // 500])
        span = np.array([it.limit for it in settings.indicators]) - clean
        wear = clean, np.where(span == 0, np.nan, span)
        return cls(
            centre, figures[1], figures[2:4], extremes, resolution, np.array(habits), width, *wear
        )


def wear_levels(settings: Settings, values: Floats | Singles) -> Floats:
    """[U, W, n] the wear indicators, from ``values`` [U, channels, n]."""
    return indicator_levels(settings, values.swapaxes(1, 2).astype(float)).swapaxes(1, 2)


def _widest(extremes: Floats) -> Floats:
    return np.array([np.fmin.reduce(extremes[0]), np.fmax.reduce(extremes[1])])


def _clean_levels(settings: Settings, values: Singles) -> Floats:
    """As given, or else the furthest from its limit that each indicator has been."""
    levels = wear_levels(settings, values)
    clean = np.full(levels.shape[:2], np.nan)
    for unit, at in np.ndindex(clean.shape):
        seen, indicator = levels[unit, at][np.isfinite(levels[unit, at])], settings.indicators[at]
        if indicator.clean is not None:
            clean[unit, at] = indicator.clean
        elif len(seen):
            ends = np.quantile(seen, [0.02, 0.98])
            clean[unit, at] = ends[np.abs(ends - indicator.limit).argmax()]
    return clean


def _resolution(values: Floats) -> float:
    levels, counts = np.unique(values, return_counts=True)
    least = max(1e-6 * np.abs(levels).max(), 1e-12)
    if counts.max() > 0.8 * len(values) and np.count_nonzero(np.diff(values)) >= 10:
        # A rounded sensor that mostly shows one value shows the next after the slightest move.
        return float(max(1.1 * np.diff(levels).min(), least))
    if counts.max() > 0.99 * len(values):
        return float(max(TUNING.constant_within * abs(levels[counts.argmax()]), least))
    return float(least)
