"""From the units' references to the model of their group."""

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles
from stillwatch_engine.drift import extrapolation
from stillwatch_engine.drift.assembly import Assembly
from stillwatch_engine.drift.calibration import DEVIATIONS, LONG, calibrate
from stillwatch_engine.drift.filters import TAPS
from stillwatch_engine.drift.layout import INNOVATION, LEVEL, SHIFT, STEP, SWING, VIEWS, layout_of
from stillwatch_engine.drift.lines import Lines
from stillwatch_engine.drift.model import Model
from stillwatch_engine.drift.profile import FEWEST_READINGS, Profile
from stillwatch_engine.drift.reference import MOST_ROWS, Reference, grouped
from stillwatch_engine.drift.sample import Sample, upsets
from stillwatch_engine.drift.views import View, explaining, own_views, twin_views
from stillwatch_engine.drift.windows import SEEN, UNSEEN, Windows, trace
from stillwatch_engine.settings import DAY, Settings

# Standard deviations of a sensor that always alert, whatever its reference was like: a step, a
# lasting shift, and a lasting shift where no twin would show a smaller one.
GROSS_STEP, GROSS_SHIFT, GROSS_SHIFT_ALONE = 4.3, 6.0, 4.5
BUSY = 2.0  # times its line that a level must swing, since a run of batches swings it too
LONG_SWING = 0.75  # share of its line that an innovation must swing in a long window
OPERATING_MARGIN = 3.2  # times the half-range that a condition may go from its middle
WEEK = 10_080  # rows of the reference for which the lines are meant
PRIMING = 2000  # last reference rows from which the running means start


def following(settings: Settings) -> float:
    """The rate a row at which slow changes are put down to fouling; 0 without an indicator."""
    rows = min(DAY / 2 / settings.period, settings.learn / 7)
    return 1 / max(rows, 100) if settings.indicators else 0.0


def learn(settings: Settings, references: list[Reference]) -> tuple[Model, Singles, Ints]:
    """The model, each series' ``smooth`` at the end of its reference, and the index of that end."""
    lesson = _Lesson(settings, references)
    for unit, reference in enumerate(references):
        for span, sensors in reference.stretches.learned().items():
            lesson.learn_unit(unit, span, sensors)
    for pair in range(len(lesson.layout.pairs)):
        lesson.learn_pair(pair)
    for unit in range(len(references)):
        lesson.bound_shifts(unit)
    lesson.assembly.lines.line /= settings.sensitivity
    lesson.learn_operating_ranges()
    return lesson.assembly.model(), lesson.smooth, lesson.ends


class _Lesson:
    def __init__(self, settings: Settings, references: list[Reference]) -> None:
        self.settings, self.references = settings, references
        self.layout, self.profile = layout_of(settings), Profile.of(settings, references)
        self.assembly = Assembly(
            self.layout, self.profile, settings.period / (following(settings) or np.inf)
        )
        self.conditions = len(settings.sensors) + np.arange(len(settings.conditions))
        self.levels = np.zeros((*self.profile.resolution.shape, self.layout.channels * TAPS))
        self.smooth = Windows.create(self.layout.series).smooth
        self.ends = np.zeros(self.layout.series, np.int64)

    def learn_unit(self, unit: int, span: tuple[int, int], sensors: Ints) -> None:
        whole, profile = self._sample(unit, span), self.profile
        if whole is None or not len(targets := sensors[whole.known[sensors]]):
            return
        views = own_views(self.settings, whole, targets)
        sample = whole.without(upsets(views[LEVEL].residuals(whole.columns)))
        if sample is not whole:
            views = own_views(self.settings, sample, targets)
        self.levels[unit, targets] = views[LEVEL].weights
        series, each = self.layout.own[unit][:, targets], np.tile(targets, VIEWS)
        view = View.joined(views)
        error = self._watch(
            series, [unit], view, sample.seen[:, each], profile.resolution[unit, each], [whole]
        )
        self._bound_own_lines(unit, targets, sample)

        sensors = explaining(self.settings, sample)[0]
        conditions = self.conditions[sample.known[self.conditions]]
        leaks = self.assembly.leaks[unit, sensors][:, series.ravel()].T.astype(float)
        effects = np.abs(_gains(view.weights)[:, conditions])
        # Where other sensors stand in for a condition, they may not do so further out.
        effects = np.maximum(effects, np.tile(effects[: len(targets)], (VIEWS, 1)) / 4)
        centre = profile.centre[unit, conditions]
        for axes in (
            extrapolation.sensor_axes(
                sample.columns, sensors, profile.spread[unit, sensors], leaks
            ),
            *extrapolation.condition_axes(sample.columns, conditions, centre, effects, error),
        ):
            self.assembly.distrust(series.ravel(), [unit], axes)

    def _bound_own_lines(self, unit: int, targets: Ints, sample: Sample) -> None:
        lines, series = self.assembly.lines, self.layout.own[unit][:, targets]
        finest = self.profile.resolution[unit, targets]
        self._cap(unit, targets, slice(1), STEP, GROSS_STEP)
        self._cap(unit, targets, slice(-1, None), SHIFT, GROSS_SHIFT)
        # Of a constant sensor, only a lasting shift means anything.
        constant = series[:, ~sample.varies[targets]]
        lines.line[:2, :, constant] = lines.line[:, STEP:, constant] = np.inf
        lines.line[2, SHIFT, constant[LEVEL]] = finest[~sample.varies[targets]]
        lines.band[constant[LEVEL + 1 :]] = 0

    def bound_shifts(self, unit: int) -> None:
        """Where the reference is long enough to know a sensor's range, leaving it alerts soon."""
        pairs = self.layout.between[list(self.layout.twins[unit].values()), LEVEL]
        by_twins = self.assembly.lines.line[1, SHIFT, pairs].min(axis=0, initial=np.inf)
        spread = self.profile.spread[unit, : len(by_twins)]
        known = (self.references[unit].stretches.rows >= LONG) & (spread > 0)
        alone = by_twins > GROSS_SHIFT / 2 * spread
        for sensors, gross in (known, GROSS_SHIFT), (known & alone, GROSS_SHIFT_ALONE):
            self._cap(unit, np.flatnonzero(sensors), slice(1, None), SHIFT, gross)

    def _cap(self, unit: int, sensors: Ints, windows: slice, aspect: int, gross: float) -> None:
        lines, place = self.assembly.lines, (windows, aspect, self.layout.own[unit, LEVEL, sensors])
        most = gross * self.profile.spread[unit, sensors]
        most = np.maximum(most, self.profile.resolution[unit, sensors])
        watched = lines.band[place[2]] > 0
        lines.line[place] = np.minimum(lines.line[place], np.where(watched, most, np.inf))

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

    def _learn_between(self, pair: int, a: Sample, b: Sample, targets: Ints) -> None:
        units, profile, whole = list(self.layout.pairs[pair]), self.profile, [a, b]
        # Twins are taken to answer their conditions alike, as far as each has shown how.
        shown = profile.spread[units].repeat(TAPS, axis=1) ** 2 + 1e-30
        level = (self.levels[units][:, targets] * shown[:, None]).sum(axis=0) / shown.sum(axis=0)
        upset = upsets(level @ (a.columns - b.columns))
        a, b = a.without(upset), b.without(upset)
        view, each = (
            View.joined(twin_views(self.settings, a, b, targets, level)),
            np.tile(targets, VIEWS),
        )
        one, other = a.seen[:, each], b.seen[:, each]
        seen = np.where(one * other == UNSEEN, UNSEEN, np.maximum(one, other))
        blocks, finest = (
            self.layout.between[pair][:, targets],
            profile.resolution[units].max(axis=0),
        )
        error = self._watch(blocks, units, view, seen, finest[each], whole)

        both, spread = (
            np.vstack([a.columns, b.columns]),
            profile.spread[units].mean(axis=0)[targets],
        )
        conditions = self.conditions[(a.known & b.known)[self.conditions]]
        centre, effects = profile.centre[units[0], conditions], _gains(level)[:, conditions]
        # What each series makes of a difference in each sensor: in the end, and at most.
        sums = view.weights.reshape(len(each), -1, TAPS)[:, targets].cumsum(axis=2)
        gains, peaks, series = sums[..., -1], np.abs(sums).max(axis=2), blocks.ravel()
        effects = np.maximum(np.abs(gains @ effects), peaks @ np.abs(effects) / 4)
        for axes in (
            *extrapolation.imbalance_axes(both, conditions, centre, effects, error),
            *extrapolation.common_axes(both, targets, spread, np.abs(gains), peaks),
        ):
            self.assembly.distrust(series, units, axes)
        unlike = extrapolation.UNLIKE * (np.abs(gains) * spread).max(axis=1) / spread[:, None]
        for unit in units:
            self.assembly.unlike[unit, targets[:, None], series] = unlike

    def learn_operating_ranges(self) -> None:
        """A condition that an operator moves may go about as far as it went on any of the twins."""
        ranges, centre = self.profile.ranges, self.profile.centre
        for (unit, number), series in np.ndenumerate(self.layout.conditions):
            channel = self.conditions[number]
            low, high = ranges[unit, channel]
            if not np.isnan(low):
                widest = np.nanmax(np.diff(ranges[:, channel])) if high > low else 0
                half = np.maximum(widest / 2, extrapolation.least_spread(np.array([low])))
                lines = Lines.unwatched(1)
                lines.line[1, SHIFT], lines.band[:] = OPERATING_MARGIN * half, half
                weights = np.eye(1, self.layout.channels * TAPS, int(channel) * TAPS)
                offset = centre[unit, [channel]] - (low + high) / 2
                self.assembly.add(np.array([series]), [unit], weights, offset, lines)

    def _sample(self, unit: int, span: tuple[int, int]) -> Sample | None:
        index, values = self.references[unit].between(*span)
        if len(index) < FEWEST_READINGS:
            return None
        return Sample.of(self.settings, index, values, self.profile.only(unit))

    def _watch(
        self, blocks: Ints, units: list[int], view: View, seen: Singles, resolution: Floats,
        whole: list[Sample],
    ) -> Floats:  # fmt: skip
        """Calibrate a view and put it into the model. Returns the standard error of its means."""
        series, follow = blocks.ravel(), following(self.settings)
        level_of = np.arange(len(series)) % blocks.shape[1]
        lines, error = calibrate(view.held_out, seen, resolution, level_of, len(units) == 1, follow)
        # An innovation has no level to keep: it shows a change as it happens. Nor does one step
        # swing it for long, so only there is a short window of swing to be trusted.
        line = lines.line.reshape(*lines.line.shape[:2], *blocks.shape)
        line[:, STEP, INNOVATION] = line[2:, SHIFT, INNOVATION] = line[2, SWING, :INNOVATION] = (
            np.inf
        )
        line[:, SWING, :INNOVATION] *= BUSY
        line[3:, SWING, INNOVATION] *= LONG_SWING
        np.maximum(lines.line, resolution, out=lines.line)
        # More rows in a reference mean more rows in a month, each with its chance to cross.
        line *= (1 + 2 * np.log(max(self.settings.learn / WEEK, 1)) / DEVIATIONS**2) ** 0.5
        if len(units) > 1:  # under a week has not shown all the ways in which twins differ
            line[:, SHIFT] *= np.clip((0.9 * WEEK / len(seen)) ** 0.3, 1, 1.6)
        lines.grip[blocks.shape[1] :] = np.inf
        self.assembly.add(series, units, view.weights, view.offsets, lines)
        last = [sample[np.arange(len(sample.index))[-PRIMING:]] for sample in whole]
        recent = view.residuals(np.vstack([sample.columns for sample in last]))
        status = np.max([sample.seen for sample in last], axis=(0, 2), initial=SEEN)
        status = np.repeat(status[:, None], len(series), axis=1)
        self.smooth[:, series] = trace(recent, status, PRIMING + 1, follow)[1]
        self.ends[series] = last[0].index[-1]
        return error


def _gains(weights: Floats) -> Floats:
    """The lasting effect of each channel: the sum of its taps."""
    gains: Floats = weights.reshape(len(weights), -1, TAPS).sum(axis=-1)
    return gains
