"""From the units' references to the model of their group."""

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles
from stillwatch_engine.drift import extrapolation
from stillwatch_engine.drift.assembly import Assembly
from stillwatch_engine.drift.calibration import DEVIATIONS, LONG, calibrate
from stillwatch_engine.drift.ewma import SEEN, UNSEEN, Charts, trace
from stillwatch_engine.drift.filters import TAPS
from stillwatch_engine.drift.layout import (
    INNOVATION,
    LEVEL,
    RESIDUALS,
    SHIFT,
    STEP,
    SWING,
    layout_of,
)
from stillwatch_engine.drift.limits import ControlLimits
from stillwatch_engine.drift.model import DriftModel
from stillwatch_engine.drift.profile import FEWEST_READINGS, Profile
from stillwatch_engine.drift.reference import MOST_ROWS, Reference, grouped
from stillwatch_engine.drift.residuals import (
    Regression,
    explaining,
    own_regressions,
    twin_regressions,
)
from stillwatch_engine.drift.training import TrainingSet, upsets
from stillwatch_engine.settings import DAY, Settings

# Standard deviations of a sensor that always alert, whatever its reference was like: a step, a
# lasting shift, and a lasting shift where no twin would show a smaller one.
GROSS_STEP, GROSS_SHIFT, GROSS_SHIFT_ALONE = 4.3, 6.0, 4.5
BUSY = 2.0  # times its limit that a level must swing, since a run of batches swings it too
LONG_SWING = 0.75  # share of its limit that an innovation must swing in a long chart
OPERATING_MARGIN = 3.2  # times the half-range that a condition may go from its middle
WEEK = 10_080  # rows of the reference for which the limits are meant
PRIMING = 2000  # last reference rows from which the running means start


def following(settings: Settings) -> float:
    """The rate a row at which slow changes are put down to fouling; 0 without an indicator."""
    rows = min(DAY / 2 / settings.period, settings.learn / 7)
    return 1 / max(rows, 100) if settings.indicators else 0.0


def learn(settings: Settings, references: list[Reference]) -> tuple[DriftModel, Singles, Ints]:
    """The model, each series' ``smooth`` at the end of its reference, and the index of that end."""
    fit = _Fit(settings, references)
    for unit, reference in enumerate(references):
        for span, sensors in reference.stretches.learned().items():
            fit.learn_unit(unit, span, sensors)
    for pair in range(len(fit.layout.pairs)):
        fit.learn_pair(pair)
    for unit in range(len(references)):
        fit.bound_shifts(unit)
    fit.assembly.limits.limit /= settings.sensitivity
    fit.learn_operating_ranges()
    return fit.assembly.model(), fit.smooth, fit.ends


class _Fit:
    def __init__(self, settings: Settings, references: list[Reference]) -> None:
        self.settings, self.references = settings, references
        self.layout, self.profile = layout_of(settings), Profile.of(settings, references)
        self.assembly = Assembly(
            self.layout, self.profile, settings.period / (following(settings) or np.inf)
        )
        self.conditions = len(settings.sensors) + np.arange(len(settings.conditions))
        self.levels = np.zeros((*self.profile.resolution.shape, self.layout.channels * TAPS))
        self.smooth = Charts.create(self.layout.series).smooth
        self.ends = np.zeros(self.layout.series, np.int64)

    def learn_unit(self, unit: int, span: tuple[int, int], sensors: Ints) -> None:
        whole, profile = self._sample(unit, span), self.profile
        if whole is None or not len(targets := sensors[whole.known[sensors]]):
            return
        regressions = own_regressions(self.settings, whole, targets)
        sample = whole.without(upsets(regressions[LEVEL].residuals(whole.columns)))
        if sample is not whole:
            regressions = own_regressions(self.settings, sample, targets)
        self.levels[unit, targets] = regressions[LEVEL].weights
        series, each = self.layout.own[unit][:, targets], np.tile(targets, RESIDUALS)
        regression = Regression.joined(regressions)
        error = self._watch(
            series,
            [unit],
            regression,
            sample.seen[:, each],
            profile.resolution[unit, each],
            [whole],
        )
        self._bound_own_limits(unit, targets, sample)

        sensors = explaining(self.settings, sample)[0]
        conditions = self.conditions[sample.known[self.conditions]]
        places = self.layout.places(unit, series.ravel())
        leaks = self.assembly.leaks[unit, sensors][:, places].T.astype(float)
        effects = np.abs(_gains(regression.weights)[:, conditions])
        # Where other sensors stand in for a condition, they may not do so further out.
        effects = np.maximum(effects, np.tile(effects[: len(targets)], (RESIDUALS, 1)) / 4)
        centre = profile.centre[unit, conditions]
        for axes in (
            extrapolation.sensor_axes(
                sample.columns, sensors, profile.spread[unit, sensors], leaks
            ),
            *extrapolation.condition_axes(sample.columns, conditions, centre, effects, error),
        ):
            self.assembly.distrust(series.ravel(), [unit], axes)

    def _bound_own_limits(self, unit: int, targets: Ints, sample: TrainingSet) -> None:
        limits, series = self.assembly.limits, self.layout.own[unit][:, targets]
        finest = self.profile.resolution[unit, targets]
        self._cap(unit, targets, slice(1), STEP, GROSS_STEP)
        self._cap(unit, targets, slice(-1, None), SHIFT, GROSS_SHIFT)
        # Of a constant sensor, only a lasting shift means anything.
        constant = series[:, ~sample.varies[targets]]
        limits.limit[:2, :, constant] = limits.limit[:, STEP:, constant] = np.inf
        limits.limit[2, SHIFT, constant[LEVEL]] = finest[~sample.varies[targets]]
        limits.band[constant[LEVEL + 1 :]] = 0

    def bound_shifts(self, unit: int) -> None:
        """Where the reference is long enough to know a sensor's range, leaving it alerts soon."""
        pairs = self.layout.between[list(self.layout.twins[unit].values()), LEVEL]
        by_twins = self.assembly.limits.limit[1, SHIFT, pairs].min(axis=0, initial=np.inf)
        spread = self.profile.spread[unit, : len(by_twins)]
        known = (self.references[unit].stretches.rows >= LONG) & (spread > 0)
        alone = by_twins > GROSS_SHIFT / 2 * spread
        for sensors, gross in (known, GROSS_SHIFT), (known & alone, GROSS_SHIFT_ALONE):
            self._cap(unit, np.flatnonzero(sensors), slice(1, None), SHIFT, gross)

    def _cap(self, unit: int, sensors: Ints, charts: slice, statistic: int, gross: float) -> None:
        limits, place = (
            self.assembly.limits,
            (charts, statistic, self.layout.own[unit, LEVEL, sensors]),
        )
        most = gross * self.profile.spread[unit, sensors]
        most = np.maximum(most, self.profile.resolution[unit, sensors])
        watched = limits.band[place[2]] > 0
        limits.limit[place] = np.minimum(limits.limit[place], np.where(watched, most, np.inf))

    def learn_pair(self, pair: int) -> None:
        """Each sensor is compared over the stretch of whichever twin learned it last."""
        units = self.layout.pairs[pair]
        one, other = (self.references[unit].stretches for unit in units)
        first, last = np.maximum(one.first, other.first), np.maximum(one.last, other.last)
        fewest = min(one.rows.max(), other.rows.max(), MOST_ROWS) // 8
        for span, sensors in grouped(first, last, one.done & other.done).items():
            a, b = (self._sample(unit, span) for unit in units)
            if a and b:
                _, *rows = np.intersect1d(a.index, b.index, return_indices=True)
                a, b = a[rows[0]], b[rows[1]]
                together = (a.seen * b.seen != UNSEEN).sum(axis=0) >= FEWEST_READINGS
                targets = sensors[(together & a.varies & b.varies)[sensors]]
                if len(targets) and len(a.index) >= fewest:
                    self._learn_between(pair, a, b, targets)

    def _learn_between(self, pair: int, a: TrainingSet, b: TrainingSet, targets: Ints) -> None:
        units, profile, whole = list(self.layout.pairs[pair]), self.profile, [a, b]
        # Twins are taken to answer their conditions alike, as far as each has shown how.
        shown = profile.spread[units].repeat(TAPS, axis=1) ** 2 + 1e-30
        level = (self.levels[units][:, targets] * shown[:, None]).sum(axis=0) / shown.sum(axis=0)
        upset = upsets(level @ (a.columns - b.columns))
        a, b = a.without(upset), b.without(upset)
        regression, each = (
            Regression.joined(twin_regressions(self.settings, a, b, targets, level)),
            np.tile(targets, RESIDUALS),
        )
        one, other = a.seen[:, each], b.seen[:, each]
        seen = np.where(one * other == UNSEEN, UNSEEN, np.maximum(one, other))
        blocks, finest = (
            self.layout.between[pair][:, targets],
            profile.resolution[units].max(axis=0),
        )
        error = self._watch(blocks, units, regression, seen, finest[each], whole)

        both, spread = (
            np.vstack([a.columns, b.columns]),
            profile.spread[units].mean(axis=0)[targets],
        )
        conditions = self.conditions[(a.known & b.known)[self.conditions]]
        centre, effects = profile.centre[units[0], conditions], _gains(level)[:, conditions]
        # What each series makes of a difference in each sensor: in the end, and at most.
        sums = regression.weights.reshape(len(each), -1, TAPS)[:, targets].cumsum(axis=2)
        gains, peaks, series = sums[..., -1], np.abs(sums).max(axis=2), blocks.ravel()
        effects = np.maximum(np.abs(gains @ effects), peaks @ np.abs(effects) / 4)
        for axes in (
            *extrapolation.imbalance_axes(both, conditions, centre, effects, error),
            *extrapolation.common_axes(both, targets, spread, np.abs(gains), peaks),
        ):
            self.assembly.distrust(series, units, axes)
        unlike = extrapolation.UNLIKE * (np.abs(gains) * spread).max(axis=1) / spread[:, None]
        for unit in units:
            self.assembly.unlike[unit, targets[:, None], self.layout.places(unit, series)] = unlike

    def learn_operating_ranges(self) -> None:
        """A condition that an operator moves may go about as far as it went on any of the twins."""
        ranges, centre = self.profile.ranges, self.profile.centre
        for (unit, number), series in np.ndenumerate(self.layout.conditions):
            channel = self.conditions[number]
            low, high = ranges[unit, channel]
            if not np.isnan(low):
                widest = np.nanmax(np.diff(ranges[:, channel])) if high > low else 0
                half = np.maximum(widest / 2, extrapolation.least_spread(np.array([low])))
                limits = ControlLimits.unwatched(1)
                limits.limit[1, SHIFT], limits.band[:] = OPERATING_MARGIN * half, half
                weights = np.eye(1, self.layout.channels * TAPS, int(channel) * TAPS)
                offset = centre[unit, [channel]] - (low + high) / 2
                self.assembly.add(np.array([series]), [unit], weights, offset, limits)

    def _sample(self, unit: int, span: tuple[int, int]) -> TrainingSet | None:
        index, values = self.references[unit].between(*span)
        if len(index) < FEWEST_READINGS:
            return None
        return TrainingSet.of(self.settings, index, values, self.profile.only(unit))

    def _watch(
        self,
        blocks: Ints,
        units: list[int],
        regression: Regression,
        seen: Singles,
        resolution: Floats,
        whole: list[TrainingSet],
    ) -> Floats:
        """Calibrate a regression, and add it to the model. Returns its means' standard errors."""
        series, follow = blocks.ravel(), following(self.settings)
        level_of = np.arange(len(series)) % blocks.shape[1]
        limits, error = calibrate(
            regression.held_out, seen, resolution, level_of, len(units) == 1, follow
        )
        # An innovation has no level to keep: it shows a change as it happens. Nor does one step
        # swing it for long, so only there is a short chart of swing to be trusted.
        limit = limits.limit.reshape(*limits.limit.shape[:2], *blocks.shape)
        limit[:, STEP, INNOVATION] = limit[2:, SHIFT, INNOVATION] = limit[2, SWING, :INNOVATION] = (
            np.inf
        )
        limit[:, SWING, :INNOVATION] *= BUSY
        limit[3:, SWING, INNOVATION] *= LONG_SWING
        np.maximum(limits.limit, resolution, out=limits.limit)
        # More rows in a reference mean more rows in a month, each with its chance to cross.
        limit *= (1 + 2 * np.log(max(self.settings.learn / WEEK, 1)) / DEVIATIONS**2) ** 0.5
        if len(units) > 1:  # under a week has not shown all the ways in which twins differ
            limit[:, SHIFT] *= np.clip((0.9 * WEEK / len(seen)) ** 0.3, 1, 1.6)
        limits.grip[blocks.shape[1] :] = np.inf
        self.assembly.add(series, units, regression.weights, regression.offsets, limits)
        last = [sample[np.arange(len(sample.index))[-PRIMING:]] for sample in whole]
        recent = regression.residuals(np.vstack([sample.columns for sample in last]))
        status = np.max([sample.seen for sample in last], axis=(0, 2), initial=SEEN)
        status = np.repeat(status[:, None], len(series), axis=1)
        self.smooth[:, series] = trace(recent, status, PRIMING + 1, follow)[1]
        self.ends[series] = last[0].index[-1]
        return error


def _gains(weights: Floats) -> Floats:
    """The lasting effect of each channel: the sum of its taps."""
    gains: Floats = weights.reshape(len(weights), -1, TAPS).sum(axis=-1)
    return gains
