"""One stretch of a unit's reference, screened and filtered just as live rows will be."""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles
from stillwatch_engine.drift.calibration import BLOCKS, ordinary_peak
from stillwatch_engine.drift.filters import TAPS, Filters, rates
from stillwatch_engine.drift.screening import Screen
from stillwatch_engine.drift.windows import UNSEEN
from stillwatch_engine.settings import Settings

FEWEST_READINGS = 10
RUN_DOWN = 10  # rows before a stop in which the unit may already be winding down


@dataclass(frozen=True)
class Sample:
    index: Ints  # [n]
    inputs: Floats  # [channels, TAPS, n]
    seen: Singles  # [n, channels]
    unseen: Singles  # [channels, n]
    known: Bools  # [channels] has enough readings
    varies: Bools  # [channels] known and not constant

    @classmethod
    def of(
        cls,
        settings: Settings,
        index: Ints,
        values: Singles,
        centre: Floats,
        leaps: Floats,
        habits: Floats,
    ) -> "Sample":
        sensors, rows = len(settings.sensors), len(index)
        table = values.astype(float)[:, None]
        readings = np.ascontiguousarray(table[:, :, :sensors])
        everything = np.ones((rows, 1), bool)
        table[:, :, :sensors] = Screen.create(1, sensors).apply(
            index, everything, readings, ~np.isnan(readings), habits[None]
        )[0]
        inputs, unseen, seen = Filters.create(1, len(centre)).apply(
            index, everything, table, centre[None], leaps[None], rates(settings)
        )
        known = (seen[:, 0] != UNSEEN).sum(axis=0) >= FEWEST_READINGS
        varies = known & (
            np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)
        )
        whole = cls(index, inputs[0].astype(float), seen[:, 0], unseen[0], known, varies)
        if settings.stopped_when is None:
            return whole
        stops = np.flatnonzero(np.diff(index) > max(settings.settle, RUN_DOWN))
        return whole.without(np.isin(np.arange(rows), stops[:, None] - np.arange(RUN_DOWN)))

    def without(self, rows: Bools) -> "Sample":
        """The same, less some rows, unless that leaves too few."""
        return self[~rows] if 0 < rows.sum() <= len(rows) // 4 else self

    def __getitem__(self, rows: Bools | Ints) -> "Sample":
        return Sample(
            self.index[rows], self.inputs[..., rows], self.seen[rows], self.unseen[:, rows],
            self.known, self.varies,
        )  # fmt: skip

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
    ordinary = ordinary_peak(peaks.T)[:, None]
    gross = ((size > ordinary) & (ordinary > 0)).any(axis=0)
    # The filters remember an upset for a while.
    after = min(48, rows // 50)
    return np.convolve(gross, np.ones(after + 3))[2 : rows + 2] > 0
