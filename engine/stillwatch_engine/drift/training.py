"""One stretch of a unit's reference, screened and filtered just as live rows will be."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.drift.calibration import BLOCKS, ordinary
from stillwatch_engine.drift.filters import TAPS, Filters
from stillwatch_engine.drift.profile import FEWEST_READINGS, Profile
from stillwatch_engine.drift.screening import Screen
from stillwatch_engine.settings import Settings

ENOUGH_READINGS = 50  # for a sensor that reports seldom to be watched
RUN_DOWN = 10  # rows before a stop in which the unit may already be winding down


@dataclass(frozen=True)
class TrainingSet:
    index: Ints  # [n]
    inputs: Floats  # [channels, TAPS, n]
    seen: Singles  # [n, channels]
    known: Bools  # [channels] has enough readings
    varies: Bools  # [channels] known and not constant

    @classmethod
    def of(
        cls, settings: Settings, index: Ints, values: Singles, profile: Profile
    ) -> "TrainingSet":
        """``profile`` is that of this unit alone."""
        sensors, rows = len(settings.sensors), len(index)
        table, every = values.astype(float)[:, None], np.ones((rows, 1), bool)
        readings = np.ascontiguousarray(table[:, :, :sensors])
        screen, filters = Screen.create(1, sensors), Filters.create(1, values.shape[1])
        fresh = ~np.isnan(readings)
        table[:, :, :sensors] = screen.apply(index, every, readings, fresh, profile.habits)[0]
        inputs, _, seen = filters.apply(index, every, ~every, table, profile)
        known = (~np.isnan(table[:, 0])).sum(axis=0) >= np.clip(
            rows // 4, FEWEST_READINGS, ENOUGH_READINGS
        )
        varies = known & (profile.spread[0] > 0)
        whole = cls(index, inputs[0].astype(float), seen[:, 0], known, varies)
        if settings.stopped_when is None:
            return whole
        stops = np.flatnonzero(np.diff(index) > max(settings.settle, RUN_DOWN))
        return whole.without(np.isin(np.arange(rows), stops[:, None] - np.arange(RUN_DOWN)))

    def without(self, rows: Bools) -> "TrainingSet":
        """The same, less some rows, unless that leaves too few."""
        return self[~rows] if 0 < rows.sum() <= len(rows) // 4 else self

    def __getitem__(self, rows: Bools | Ints) -> "TrainingSet":
        inputs = self.inputs[..., rows]
        return TrainingSet(self.index[rows], inputs, self.seen[rows], self.known, self.varies)

    @property
    def columns(self) -> Floats:
        return self.inputs.reshape(-1, len(self.index))


def taps_of(channels: Ints) -> Ints:
    """[channels, TAPS] their places among the columns."""
    return channels[:, None] * TAPS + np.arange(TAPS)


def upsets(residuals: Floats) -> Bools:
    """The rows [n] in which some residual [N, n] is far outside all that it did otherwise."""
    rows = residuals.shape[1]
    size = np.abs(residuals - np.median(residuals[:, :: 1 + rows // 1000], axis=1, keepdims=True))
    peaks = np.maximum.reduceat(size, np.arange(BLOCKS) * rows // BLOCKS, axis=1)
    highest = (peaks * ordinary(peaks.T).T).max(axis=1, keepdims=True)
    gross = ((size > highest) & (highest > 0)).any(axis=0)
    # The filters remember an upset for a while.
    after = min(48, rows // 50)
    return np.convolve(gross, np.ones(after + 3))[2 : rows + 2] > 0
