"""From the units' references to the model of their group."""

import numpy as np

from stillwatch_engine.arrays import Floats, Ints, Singles
from stillwatch_engine.drift import extrapolation
from stillwatch_engine.drift.calibration import calibrate
from stillwatch_engine.drift.extrapolation import Axes
from stillwatch_engine.drift.filters import TAPS, rates
from stillwatch_engine.drift.layout import SHIFT, STEP, VIEWS, layout_of
from stillwatch_engine.drift.model import Model
from stillwatch_engine.drift.reference import Reference
from stillwatch_engine.drift.sample import FEWEST_READINGS, Sample, upsets
from stillwatch_engine.drift.screening import CEILING, ENOUGH_CHANGES, learn_habits
from stillwatch_engine.drift.sparse import Sparse
from stillwatch_engine.drift.views import View, explaining, own_views, twin_view
from stillwatch_engine.drift.windows import SEEN, UNSEEN, Lines, Windows, trace
from stillwatch_engine.settings import Settings

I_FROM = 2
GROSS_SHIFT = 6.0
GROSS_STEP = 4.3  # standard deviations of the sensor: a step of this size always alerts
CONSTANT_WITHIN = 0.02  # share of its value by which a constant sensor may move
OPERATING_MARGIN = 3.2  # times the half-range that the conditions may go from their middle
UNKNOWN = 4.0  # standard deviations by which a long-missing input may be wrong
PRIMING = 400  # last reference rows from which the baselines start


def learn(settings: Settings, references: list[Reference]) -> tuple[Model, Singles, Ints]:
    """The model, each series' ``smooth`` at the end of its reference, and the index of that end."""
    lesson = _Lesson(settings, references)
    for unit in range(len(references)):
        lesson.learn_unit(unit)
    for unit in range(len(references)):
        lesson.learn_operating_range(unit)
    for pair in range(len(lesson.layout.pairs)):
        lesson.learn_pair(pair)
    return lesson.model(), lesson.smooth, lesson.ends


class _Lesson:
    def __init__(self, settings: Settings, references: list[Reference]) -> None:
        self.settings, self.references = settings, references
        self.layout = layout = layout_of(settings)
        units, sensors = len(references), len(settings.sensors)
        self.conditions = sensors + np.arange(len(settings.conditions))
        self.centre = np.zeros((units, layout.channels))
        self.leaps = np.full((units, layout.channels), np.inf)
        self.spread = np.zeros((units, layout.channels))
        self.ranges = np.full((units, layout.channels, 2), np.nan)
        self.habits = np.full((units, sensors, CEILING + 1), np.inf)
        self.habits[..., 0] = np.nan
        self.resolution = np.zeros((units, sensors))
        self.waits = np.ones((units, layout.channels, 2), np.float32)
        self.levels = np.zeros((units, sensors, layout.channels * TAPS))
        self.lines = Lines.unwatched(layout.series)
        self.offsets = np.zeros(layout.series)
        self.leaks = np.zeros((units, sensors, layout.series), np.float32)
        self.unlike = self.leaks.copy()
        self.smooth = Windows.create(layout.series).smooth
        self.ends = np.zeros(layout.series, np.int64)
        self.weights: list[tuple[Ints, Ints, Floats]] = []
        self.slack: list[tuple[Ints, Ints, Floats]] = []
        self.restart: list[tuple[Ints, int]] = []
        self.axes: list[Axes] = []

    def learn_unit(self, unit: int) -> None:
        reference = self.references[unit]
        stretches = reference.stretches
        if not stretches.done.any():
            return
        _, values = reference.between(stretches.first[stretches.done].min(), stretches.last.max())
        for channel in self.layout.explaining:
            self._describe(unit, channel, values[:, channel])
        spans = []
        for first, last in sorted(stretches.spans()):
            mine = stretches.done & (stretches.first == first) & (stretches.last == last)
            spans.append((first, last, np.flatnonzero(mine)))
            _, values = reference.between(first, last)
            for sensor in np.flatnonzero(mine):
                self._describe(unit, sensor, values[:, sensor])
                self.habits[unit, sensor] = learn_habits(values[:, sensor])
                self.resolution[unit, sensor] = _resolution(values[:, sensor])
        for first, last, sensors in spans:
            if sample := self._sample(unit, first, last):
                self._learn_own(unit, sample, sensors[sample.known[sensors]])

    def _describe(self, unit: int, channel: int, readings: Singles) -> None:
        seen = np.flatnonzero(~np.isnan(readings))
        if len(seen) < FEWEST_READINGS:
            return
        values = readings[seen].astype(float)
        low, self.centre[unit, channel], high = np.quantile(values, [0.002, 0.5, 0.998])
        self.ranges[unit, channel] = low, high
        self.spread[unit, channel] = spread = values.clip(low, high).std()
        steps = np.abs(np.diff(values))
        if channel < len(self.settings.sensors) and steps.any():
            self.leaps[unit, channel] = 2 * np.quantile(steps[steps > 0], 0.95)
        pace = np.mean(np.diff(values) ** 2 / np.diff(seen))
        until_unknown = spread**2 / pace if pace > 0 else 1
        self.waits[unit, channel] = np.quantile(np.diff(seen), 0.9) - 1, max(until_unknown, 1)

    def _sample(self, unit: int, first: int, last: int) -> Sample | None:
        index, values = self.references[unit].between(first, last)
        if len(index) < FEWEST_READINGS:
            return None
        return Sample.of(
            self.settings, index, values, self.centre[unit], self.leaps[unit], self.habits[unit]
        )

    def _learn_own(self, unit: int, whole: Sample, targets: Ints) -> None:
        if not len(targets):
            return
        sample = whole
        views = own_views(self.settings, sample, targets)
        if (clean := sample.without(upsets(views[0].residuals(sample.columns)))) is not sample:
            sample, views = clean, own_views(self.settings, clean, targets)
        self.levels[unit, targets] = views[0].weights
        series = self.layout.own[unit][:, targets]
        view = View(*(np.concatenate([getattr(v, part) for v in views]) for part in vars(views[0])))
        each = np.tile(targets, VIEWS)
        scatter = self._watch(
            series.ravel(),
            [unit],
            view,
            sample.seen[:, each],
            self.resolution[unit, each],
            whole.columns,
            whole.index[-1],
        )
        line = self.lines.line
        gross = np.maximum(GROSS_STEP * self.spread[unit, targets], self.resolution[unit, targets])
        line[0, STEP, series[0]] = np.minimum(line[0, STEP, series[0]], gross)
        gross = np.maximum(
            (GROSS_SHIFT if len(self.references) > 1 else 4.5) * self.spread[unit, targets],
            self.resolution[unit, targets],
        )
        longer = slice(1 if len(sample.index) >= 1000 else 4, None)
        line[longer, SHIFT, series[0]] = np.minimum(line[longer, SHIFT, series[0]], gross)
        line[:, STEP, series[2]] = line[I_FROM:, SHIFT, series[2]] = np.inf
        self.lines.grip[series[1:]] = np.inf
        constant = series[:, ~sample.varies[targets]]
        line[0, :, constant] = line[:, STEP:, constant] = np.inf
        self.lines.band[constant[1:]] = 0

        sensors = explaining(self.settings, sample)[0]
        leaks = self.leaks[unit, sensors][:, series.ravel()].T.astype(float)
        spread = np.maximum(self.spread[unit, sensors], 1e-9)
        self._distrust(
            series.ravel(),
            [unit],
            extrapolation.sensor_axes(sample.columns, sensors, spread, leaks),
        )
        conditions = self.conditions[sample.known[self.conditions]]
        effects = _gains(view.weights)[:, conditions]
        effects = np.maximum(
            np.abs(effects), np.tile(np.abs(effects[: len(targets)]), (VIEWS, 1)) / 4
        )
        for axes in extrapolation.condition_axes(
            sample.columns, conditions, self.centre[unit, conditions], effects, scatter
        ):
            self._distrust(series.ravel(), [unit], axes)

    def learn_operating_range(self, unit: int) -> None:
        for series, channel in zip(self.layout.conditions[unit], self.conditions, strict=True):
            low, high = self.ranges[unit, channel]
            if not np.isnan(low):
                widest = np.nanmax(np.diff(self.ranges[:, channel])) if high > low else 0
                half = max(widest / 2, *extrapolation.least_spread(np.array([low])))
                column = self._columns([unit])[[channel * TAPS]]
                self.weights.append((np.array([series]), column, np.ones((1, 1))))
                self.offsets[series] = self.centre[unit, channel] - (low + high) / 2
                self.lines.line[1, SHIFT, series] = OPERATING_MARGIN * half
                self.lines.band[series] = half

    def learn_pair(self, pair: int) -> None:
        """Each sensor is compared over the stretch of whichever twin learned it last."""
        units = list(self.layout.pairs[pair])
        one, other = (self.references[unit].stretches for unit in units)
        first, last = np.maximum(one.first, other.first), np.maximum(one.last, other.last)
        ready = one.done & other.done
        for span in sorted(set(zip(first[ready], last[ready], strict=True))):
            a, b = (self._sample(unit, *span) for unit in units)
            if a and b:
                _, *rows = np.intersect1d(a.index, b.index, return_indices=True)
                a, b = a[rows[0]], b[rows[1]]
                mine = np.flatnonzero(ready & (first == span[0]) & (last == span[1]))
                shared = (a.seen[:, mine] * b.seen[:, mine] != UNSEEN).sum(axis=0)
                mine = mine[(shared >= FEWEST_READINGS) & a.varies[mine] & b.varies[mine]]
                if len(mine) and len(a.index) >= max(len(rows[0]), one.rows.max()) // 64:
                    self._learn_between(pair, a, b, mine)

    def _learn_between(self, pair: int, a: Sample, b: Sample, targets: Ints) -> None:
        units = list(self.layout.pairs[pair])
        # Twins are taken to answer their conditions alike, as far as each has shown how.
        levels, shown = (
            self.levels[units][:, targets],
            self.spread[units].repeat(TAPS, axis=1) ** 2 + 1e-30,
        )
        level = (levels * shown[:, None]).sum(axis=0) / shown.sum(axis=0)
        difference = np.hstack([level, -level])
        whole, end = np.vstack([a.columns, b.columns]), a.index[-1]
        upset = upsets(difference @ whole)
        a, b = a.without(upset), b.without(upset)
        view = twin_view(self.settings, a, b, difference)
        one, other = a.seen[:, targets], b.seen[:, targets]
        seen = np.where(one * other == UNSEEN, UNSEEN, np.maximum(one, other))
        series, resolution = self.layout.between[pair, targets], self.resolution[units].max(axis=0)
        scatter = self._watch(series, units, view, seen, resolution[targets], whole, end)

        both = np.vstack([a.columns, b.columns])
        conditions = self.conditions[(a.known & b.known)[self.conditions]]
        effects = _gains(level)[:, conditions]
        centre, spread = self.centre[units[0], conditions], self.spread[units].mean(axis=0)
        for unit in units:
            ratios = spread[targets] / np.maximum(spread[targets, None], 1e-30)
            self.unlike[unit, targets[:, None], series] = extrapolation.UNLIKE * ratios
        for axes in (
            *extrapolation.imbalance_axes(both, conditions, centre, effects, scatter),
            *extrapolation.common_axes(both, targets, np.maximum(spread, 1e-9)[targets]),
        ):
            self._distrust(series, units, axes)

    def _watch(
        self, series: Ints, units: list[int], view: View, seen: Singles, resolution: Floats,
        columns: Floats, end: int,
    ) -> Floats:  # fmt: skip
        """Put a view into the model. Returns the slow scatter of its residuals."""
        level_of = np.arange(len(series)) % (len(series) // (VIEWS if len(units) == 1 else 1))
        lines, scatter = calibrate(view.held_out, seen, resolution, level_of, len(units) > 1)
        self.lines.put(series, lines)
        self.weights.append((series, self._columns(units), view.weights))
        self.offsets[series] = view.offsets
        self.restart += [(series, unit) for unit in units]
        recent = np.ascontiguousarray(view.residuals(columns[:, -PRIMING:]).T, np.float32)
        self.smooth[:, series] = trace(recent, np.full_like(recent, SEEN), PRIMING + 1)[1]
        self.ends[series] = end

        # An error in an input shows at once by its first weight, and in the end by their sum.
        taps = view.weights.reshape(len(series), -1, TAPS)
        leaks = np.abs(taps.cumsum(axis=2)).max(axis=2)
        channels = self._columns(units)[::TAPS] // TAPS
        leaks[(self.layout.needs[:, series, None] == channels).any(axis=0)] = 0
        by_unit = leaks.T.reshape(len(units), -1, len(series))
        for unit, leak in zip(units, by_unit, strict=True):
            self.leaks[unit][:, series] = leak[: len(self.settings.sensors)]
        slack = leaks * UNKNOWN * self.spread[units].ravel()
        self.slack += [(series, channels, slack), (self.layout.series + series, channels, slack)]
        return scatter

    def _distrust(self, series: Ints, units: list[int], axes: Axes) -> None:
        places = sum(len(earlier.reach) for earlier in self.axes) + np.arange(len(axes.reach))
        self.axes.append(axes)
        self.weights.append((self.layout.series + places, self._columns(units), axes.weights))
        doubts = self.centre.size + places
        self.slack.append((series, doubts, axes.lasting))
        self.slack.append((self.layout.series + series, doubts, axes.passing))

    def _columns(self, units: list[int]) -> Ints:
        return np.arange(self.centre.size * TAPS).reshape(len(self.centre), -1)[units].ravel()

    def model(self) -> Model:
        lines, series = self.lines, self.layout.series
        sensed = slice(self.layout.counts.shape[1])
        lines.line[..., sensed] /= self.settings.sensitivity
        reach = np.concatenate([[], *(axes.reach for axes in self.axes)])
        offsets = np.concatenate([self.offsets, *(axes.offsets for axes in self.axes)])
        doubts = self.centre.size + len(reach)
        for watched, unit in self.restart:
            band = np.tile(lines.band[watched], 2)[:, None].astype(float)
            self.slack.append((np.r_[watched, series + watched], np.array([doubts + unit]), band))
        return Model(
            self.centre, self.leaps, rates(self.settings), self.habits, self.ranges,
            Sparse.of(len(offsets), self.centre.size * TAPS, self.weights),
            offsets.astype(np.float32), reach.astype(np.float32), self.waits.reshape(-1, 2),
            Sparse.of(2 * series, doubts + len(self.centre), self.slack), self.leaks,
            self.unlike, lines,
        )  # fmt: skip


def _gains(weights: Floats) -> Floats:
    """The lasting effect of each channel: the sum of its taps."""
    gains: Floats = weights.reshape(*weights.shape[:-1], -1, TAPS).sum(axis=-1)
    return gains


def _resolution(readings: Singles) -> float:
    """The least departure that means anything for a sensor that gave these readings."""
    values, counts = np.unique(readings[~np.isnan(readings)].astype(float), return_counts=True)
    if not len(values):
        return 0.0
    least = max(1e-6 * np.abs(values).max(), 1e-12)
    if len(values) == 1:
        return float(max(CONSTANT_WITHIN * abs(values[0]), least))
    # A rounded sensor that mostly shows one value shows the next after the slightest move.
    flickers = np.count_nonzero(np.diff(readings[~np.isnan(readings)])) >= ENOUGH_CHANGES / 3
    if flickers and counts.max() > 0.8 * counts.sum():
        return float(max(1.1 * np.diff(values).min(), least))
    return float(least)
