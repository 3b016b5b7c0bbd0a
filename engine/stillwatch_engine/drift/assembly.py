"""Puts fitted regressions, one after another, into the matrices of a model."""

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.drift.extrapolation import Axes
from stillwatch_engine.drift.filters import TAPS
from stillwatch_engine.drift.layout import SHIFT, SeriesLayout
from stillwatch_engine.drift.limits import ControlLimits
from stillwatch_engine.drift.model import DriftModel
from stillwatch_engine.drift.profile import Profile
from stillwatch_engine.drift.sparse import Sparse

UNKNOWN = 4.0  # standard deviations by which a long-missing input may be wrong


class Assembly:
    """Weights are given on the columns of some ``units``, side by side."""

    def __init__(self, layout: SeriesLayout, profile: Profile, lag: float) -> None:
        """``lag`` is the time in seconds by which the following of fouling is behind."""
        self._layout, self._profile, self._lag = layout, profile, lag
        self.limits = ControlLimits.unwatched(layout.series)
        self.leaks = np.zeros((*profile.resolution.shape, layout.of_unit.shape[1]), np.float32)
        self.unlike = self.leaks.copy()
        self._offsets = np.zeros(layout.series)
        self._weights: list[tuple[Ints, Ints, Floats]] = []
        self._slack: list[tuple[Ints, Ints, Floats]] = []
        self._axes: list[Axes] = []

    def add(
        self,
        series: Ints,
        units: list[int],
        weights: Floats,
        offsets: Floats,
        limits: ControlLimits,
    ) -> None:
        profile, channels = self._profile, self._columns(units)[::TAPS] // TAPS
        self._weights.append((series, self._columns(units), weights))
        self._offsets[series] = offsets
        # An error in an input shows at once by its first weight, and in the end by their sum.
        leaks = np.abs(weights.reshape(len(series), -1, TAPS).cumsum(axis=2)).max(axis=2)
        limits.wear[:] = leaks @ profile.fouling[units].ravel()
        limits.limit[:, SHIFT] += self._lag * leaks @ profile.trend[units].ravel()
        self.limits.put(series, limits)
        leaks[(self._layout.needs[:, series, None] == channels).any(axis=0)] = 0
        for unit, leak in zip(units, leaks.T.reshape(len(units), -1, len(series)), strict=True):
            self.leaks[unit][:, self._layout.places(unit, series)] = leak[: self.leaks.shape[1]]
        missing = leaks * UNKNOWN * profile.spread[units].ravel()
        self._widen(series, channels, missing, missing)
        restart = np.repeat(limits.band[:, None].astype(float), len(units), axis=1)
        self._widen(series, profile.centre.size + np.array(units), restart, restart)

    def distrust(self, series: Ints, units: list[int], axes: Axes) -> None:
        places = sum(len(earlier.reach) for earlier in self._axes) + np.arange(len(axes.reach))
        self._axes.append(axes)
        self._weights.append((self._layout.series + places, self._columns(units), axes.weights))
        first = self._profile.centre.size + len(self.leaks)
        self._widen(series, first + places, axes.lasting, axes.passing)

    def model(self) -> DriftModel:
        reach = np.concatenate([[], *(axes.reach for axes in self._axes)])
        offsets = np.concatenate([self._offsets, *(axes.offsets for axes in self._axes)])
        channels = self._profile.centre.size
        return DriftModel(
            self._profile,
            Sparse.of(len(offsets), channels * TAPS, self._weights),
            offsets.astype(np.float32),
            reach.astype(np.float32),
            Sparse.of(
                2 * self._layout.series, channels + len(self.leaks) + len(reach), self._slack
            ),
            self.leaks,
            self.unlike,
            self.limits,
        )

    def _widen(self, series: Ints, uncertainties: Ints, lasting: Floats, passing: Floats) -> None:
        self._slack += [
            (series, uncertainties, lasting),
            (self._layout.series + series, uncertainties, passing),
        ]

    def _columns(self, units: list[int]) -> Ints:
        every = np.arange(self._profile.centre.size * TAPS)
        return every.reshape(len(self.leaks), -1)[units].ravel()
