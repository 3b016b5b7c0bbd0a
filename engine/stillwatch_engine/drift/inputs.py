"""Stage 2, first half: the series that are watched, and what may explain them.

A condition enters by distributed lags (Almon, 1965) and by a linear spline, so that its effect may
take time and may bend. Fouling enters as one more condition, which `wear` supplies.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles, filled, some
from stillwatch_engine.drift import panels
from stillwatch_engine.drift.leaps import Leaps
from stillwatch_engine.drift.profile import Profile
from stillwatch_engine.drift.tuning import TUNING, rows
from stillwatch_engine.settings import Settings
from stillwatch_engine.smoothing import RunningMeans
from stillwatch_engine.wear.fouling import Fouling

NEVER = -(2**60)  # an index before all others


@dataclass(frozen=True)
class Inputs:
    """Conditions are in learned ranges from their middle. The last axis is always of rows."""

    series: Singles  # [P, S, n] about the middle of their reference
    shared: Singles  # [P, F, n] explain all the sensors of a panel
    common: Singles  # [gaps, S, lags, n] what twins have in common, of each sensor
    points: Singles  # [P, C + W, n] the operating point; of a gap, how those of the twins differ
    unsettled: Singles  # [U, n] by a stop, a cleaning, or a condition that is not known
    moving: Singles  # [U, n] how far the conditions have lately moved
    outside: Singles  # [U, n] how far they are beyond their range at present
    leaps: Singles  # [P, LEAPS, S, n] see `leaps`; none where there are twins
    skipped: Singles  # [P, n] rows without a sample just before this one
    restart: Bools  # [P, n] after a longer gap, or a cleaning


@dataclass
class Lags:
    """What this stage remembers. It is in the plant's own units, and so outlives a model."""

    last: Ints  # [P] index of each panel's last row
    rows: Ints  # [U] in which each unit has run
    read: Ints  # [U, S] that count at each sensor's last reading
    conditions: RunningMeans
    fouling: Fouling
    common: RunningMeans
    leaps: Leaps
    aftermath: RunningMeans  # of stops, and of moves

    @classmethod
    def create(cls, settings: Settings) -> Self:
        units, gaps = len(settings.units), panels.gaps(len(settings.units))
        lags = sorted({max(it / settings.period, 1) for it in TUNING.condition_lags})
        aftermath = RunningMeans.create([rows(settings, TUNING.settling)], units, 2)
        aftermath.means[:], aftermath.counts[:] = 0, np.inf
        return cls(
            np.full(units + gaps, NEVER),
            np.zeros(units, np.int64),
            np.zeros((units, len(settings.sensors)), np.int64),
            RunningMeans.create(lags, units, len(settings.conditions)),
            Fouling.create(settings),
            RunningMeans.create(TUNING.twin_lags, gaps, len(settings.sensors)),
            Leaps.create(settings),
            aftermath,
        )

    def disturb(self, units: Bools) -> None:
        """These units have just been repaired."""
        means = self.aftermath.means
        means[units, 0] = np.maximum(means[units, 0], TUNING.after_repair)

    def inputs(
        self,
        profile: Profile,
        index: Ints,
        live: Bools,
        values: Floats,
        levels: Floats,
        alerted: Bools,
    ) -> Inputs:
        """``values`` [U, S + C, n] and wear ``levels`` [U, W, n] are NaN where unknown.

        ``alerted`` [U, S] are named by an alert.
        """
        units, sensors = profile.resolution.shape
        gaps = panels.gaps(units)
        skipped, resumed, stopped = self._gaps(index, live)
        conditions = values[:, sensors:]
        wild = np.abs(profile.in_ranges(conditions)) > TUNING.wild**3
        conditions = np.where(wild, np.nan, conditions)
        lagged = profile.in_ranges(self.conditions.add(conditions, resumed[:units])[0])
        worn, cleaned = self.fouling.follow(
            levels, profile.clean, profile.wear_span, resumed[:units]
        )
        points = np.concatenate([lagged[-1], worn * TUNING.wear_scale], axis=1)
        middle = lagged[len(lagged) // 2].clip(-0.5, 0.5)
        bends = [np.maximum(side * middle - TUNING.knot, 0) for side in (-1, 1)]
        passing = TUNING.transient_trust * (lagged[:-1] - lagged[-1])
        own = filled(np.concatenate([points, *passing, *bends], axis=1))
        own, points = (np.where(live[:, None], it, np.nan) for it in (own, points))

        unknown = some(np.isnan(conditions) & profile.varies[:, sensors:, None], axis=1)
        unsettled, moving = self._unrest(live, lagged, stopped, cleaned)
        centred = (values[:, :sensors] - profile.centre[:, :sensors, None]).astype(np.float32)
        twins, twins_own, twins_points = map(panels.twin_means, (centred, own, points))
        restart = resumed | panels.highest(cleaned | self._returned(profile, live, centred))
        common = self.common.add((centred[:gaps] + twins) / 2, restart[units:])[0]
        of_units = np.concatenate([own, np.zeros_like(own)], axis=1)
        of_gaps = np.concatenate([own[:gaps] - twins_own, own[:gaps] + twins_own], axis=1)
        leaps = np.empty((units + gaps, 0, *centred.shape[1:]), np.float32)
        if units == 1:
            least = np.fmax(profile.resolution, TUNING.least_leap * profile.spread[:, :sensors])
            leaps = self.leaps.add(values[:, :sensors].astype(np.float32), restart, least, alerted)
        apart = TUNING.unlike * (points[:gaps] - twins_points)
        return Inputs(
            np.concatenate([centred, centred[:gaps] - twins]),
            filled(np.concatenate([of_units, of_gaps], dtype=np.float32)),
            filled(common.transpose(1, 2, 0, 3)),
            filled(np.concatenate([points, apart], dtype=np.float32)),
            np.maximum(unsettled, np.float32(TUNING.unknown) * (unknown & live)),
            moving,
            np.fmax.reduce(np.abs(lagged[0]) - 0.5, axis=1, initial=0) * live,
            leaps,
            skipped,
            restart,
        )

    def _gaps(self, index: Ints, live: Bools) -> tuple[Singles, Bools, Bools]:
        """The lengths of short gaps, and the first rows after long ones: of each panel, and of
        each unit that has run before.
        """
        units = len(live)
        live = np.concatenate([live, live[: panels.gaps(units)] & (live.sum(axis=0) > 1)])
        ran = np.hstack([self.last[:, None], np.where(live, index, NEVER)])
        last = np.maximum.accumulate(ran, axis=1)
        self.last, before = last[:, -1].copy(), last[:, :-1]
        resumed = live & (index - before > TUNING.longest_gap)
        skipped = np.where(live & ~resumed, np.maximum(index - before - 1, 0), 0)
        return skipped.astype(np.float32), resumed, (resumed & (before > NEVER))[:units]

    def _returned(self, profile: Profile, live: Bools, readings: Singles) -> Bools:
        """[U, n] where a regular sensor is back, whose charts have lost step with the others."""
        ran = self.rows[:, None] + live.cumsum(axis=1)
        read = np.where(np.isnan(readings), NEVER, ran[:, None])
        last = np.maximum.accumulate(np.dstack([self.read, read]), axis=2)
        self.rows, self.read = ran[:, -1].copy(), last[..., -1].copy()
        regular = profile.share[..., None] > TUNING.regular_share
        return some((np.diff(last) > TUNING.longest_gap + 1) & regular, axis=1)

    def _unrest(self, live: Bools, lagged: Singles, stopped: Bools, cleaned: Bools) -> Singles:
        """[2, U, n] the doubt that stops and that moves have left."""
        now = np.stack([cleaned, np.fmax.reduce(np.abs(lagged[0] - lagged[-1]), axis=1, initial=0)])
        pushes = TUNING.aftermath * now
        pushes[0] += TUNING.after_stop * stopped / self.aftermath.rates
        pushes = np.where(live, pushes, np.nan).swapaxes(0, 1)
        left = self.aftermath.add(pushes, np.zeros_like(live))[0][0].swapaxes(0, 1)
        return np.where(live, np.maximum(now, left), 0).astype(np.float32)
