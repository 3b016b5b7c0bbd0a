"""The limits of one panel, from its residuals on reference rows that their model had not seen."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles, mean_of
from stillwatch_engine.drift.calibration import (
    control_limit,
    ordinary_peak,
    variance_function,
)
from stillwatch_engine.drift.leaps import LEAPS
from stillwatch_engine.drift.limits import Limits
from stillwatch_engine.drift.relations import (
    ALONE,
    GIVEN_OTHERS,
    Weights,
    choose_neighbours,
    errors,
    fold_grams,
    weights_of,
)
from stillwatch_engine.drift.ridge import fold_edges
from stillwatch_engine.drift.scatter import BANDS, Scatter, liveliness
from stillwatch_engine.drift.statistics import Chart, Smoothed, charts_for
from stillwatch_engine.drift.tuning import TUNING, page_rows
from stillwatch_engine.settings import DAY, Settings


@dataclass(frozen=True)
class Panel:
    """Arrays of sensors are [S], and in their own units."""

    settings: Settings
    is_gap: bool
    index: Ints  # [n]
    smoothed: Smoothed
    unvetted: Bools  # [S, n] may hold upsets
    first: Bools  # [S, n] within the first stretch
    spread: Floats  # of the readings themselves
    resolution: Floats  # the least shift that is worth an alert


def learn_limits(panel: Panel) -> Limits:
    return _Learner(panel).limits()


class _Learner:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.settings = panel, panel.settings
        self.charts, sensors = charts_for(self.settings.period), len(panel.spread)
        self.readings: Ints = panel.smoothed.fresh[0].sum(axis=1)
        self.neighbours = self._neighbours()
        self.used = self.neighbours[:, 1:] != self.neighbours[:, :1]
        month = min(30 * DAY / self.settings.period, 20 * self.settings.learn)
        self.chances = month * sensors / TUNING.false_alerts
        self.brief = self.settings.learn * self.settings.period < DAY
        self.lone = len(self.settings.units) == 1
        each, size = (len(self.charts), 1, sensors), self.neighbours.shape[1]
        views = (len(self.charts), 2, 1, sensors)
        self.it = Limits(
            self.neighbours[None, :, 1:],
            np.tile(np.eye(size, dtype=np.float32), (*each, 1, 1)),
            np.zeros(each, np.float32),
            np.ones(each, np.float32),
            np.ones(views, np.float32),
            np.ones(views, np.float32),
            np.full(views, np.inf, np.float32),
            np.zeros((BANDS, *views[1:]), np.float32),
            np.full((len(TUNING.scatter_horizons), BANDS, *views[1:]), np.inf, np.float32),
            np.full((LEAPS * self.lone, 1, sensors), np.inf, np.float32),
        )

    def limits(self) -> Limits:
        it = self.it
        bands = np.stack([self._deviations(at, 1) for at in range(BANDS)])
        scatter = Scatter.create(1, len(self.readings)).add(bands, self.panel.smoothed)
        it.usual_scatter[:] = mean_of(scatter[0, ..., :: TUNING.scatter_horizons[0]])
        bands /= liveliness(scatter, it.usual_scatter)
        for at, chart in enumerate(self.charts[:-1]):
            stride = max(chart.horizon // 4, 1)
            if self._known(chart.horizon).any():
                self._limit(at, bands[at] if at < BANDS else self._deviations(at, stride), stride)
        self._scatter_limits(scatter)
        if self.lone and not self.brief:
            self._leap_limits()
        if self.settings.growing and not self.lone:
            self._anchor()
        alone = ~self.used.any(axis=1)
        it.limit[:, GIVEN_OTHERS, :, alone] = it.scatter_limit[:, :, GIVEN_OTHERS, :, alone] = (
            np.inf
        )
        return it

    def _known(self, horizon: int) -> Bools:
        enough: Bools = self.readings >= TUNING.horizons_learned * horizon
        return enough & ~np.isnan(self.panel.resolution)

    def _neighbours(self) -> Ints:
        some = self.panel.smoothed.every(1 + self.panel.unvetted.shape[1] // TUNING.points)
        live = some.fresh[0].any(axis=0)
        correlations, eligible = [], np.ones(len(self.readings), bool)
        for chart in (it for it in self.charts if it.horizon == TUNING.horizons[0]):
            values = some.value(chart)[0][:, live].astype(float)
            spread = np.sqrt(mean_of(values**2))
            eligible &= (np.isnan(values).sum(axis=1) <= 0.3 * live.sum()) & (spread > 0)
            values = np.nan_to_num(values) / np.where(spread > 0, spread, 1)[:, None]
            correlations.append(values @ values.T / max(live.sum(), 1))
        return choose_neighbours(np.array(correlations), eligible)

    def _deviations(self, at: int, stride: int) -> Singles:
        """Fit one chart's relations and variance. Returns its held-out errors [views, 1, S, n]."""
        it, panel, chart = self.it, self.panel, self.charts[at]
        some, unvetted = panel.smoothed.every(stride), panel.unvetted[:, stride - 1 :: stride]
        values, counts = some.value(chart), some.counts_for(chart)
        scale = np.sqrt(mean_of(np.where(counts, values, np.nan) ** 2))
        it.scale[at] = np.fmax(scale, panel.resolution / 100).clip(1e-15)
        standard = values / it.scale[at, :, :, None]
        faster = it.grams[at - 1, 0] if at and self.charts[at - 1].kind == chart.kind else None
        grams = fold_grams(
            standard[0], self.neighbours, self.readings / (2 * chart.horizon), faster
        )
        it.grams[at, 0], folds = grams[-1], weights_of(grams[:-1], self.used)
        held_out = np.concatenate(
            [
                errors(standard[..., a:b], it.neighbours, Weights(folds.slopes[f], folds.left[f]))
                for f, (a, b) in enumerate(pairwise(fold_edges(unvetted.shape[1])))
            ],
            axis=-1,
        )
        np.copyto(held_out, np.nan, where=~counts)

        doubt, unit = some.doubt_of(chart)[0], self._unit(at)
        steady, doubted = variance_function(held_out, doubt, unvetted)
        it.steady[at] = np.fmax(steady, (panel.resolution / 20 / unit) ** 2).clip(1e-4)
        it.doubted[at] = np.fmax(doubted, (self._prior_error(chart, doubt, stride) / unit) ** 2)
        held_out /= np.sqrt(
            it.steady[at, ..., None] + doubted[..., None].astype(np.float32) * doubt**2
        )
        return held_out

    def _prior_error(self, chart: Chart, doubt: Singles, stride: int) -> Floats:
        """How wrong a prediction may be at a doubt of 1, until the reference has shown that."""
        panel, seconds = self.panel, chart.horizon * self.settings.period
        practice = TUNING.practice if panel.is_gap or self.lone else TUNING.own_practice
        tried = float(np.minimum(doubt**2, 1).sum()) * stride / page_rows(self.settings)
        share = TUNING.gap_error if panel.is_gap else TUNING.own_error
        if chart.is_change:
            share *= min(TUNING.step_error, (seconds / TUNING.transient) ** 0.75)
        error: Floats = panel.spread * share * (practice / (practice + tried)) ** 0.5
        return error

    def _unit(self, at: int) -> Floats:
        """[views, 1, S] what an error of 1 is in the sensor's unit."""
        left = weights_of(self.it.grams[at], self.used).left
        unit: Floats = self.it.scale[at] * np.stack([np.ones(left.shape), left])
        return unit

    def _limit(self, at: int, deviations: Singles, stride: int) -> None:
        panel, settings, chart = self.panel, self.settings, self.charts[at]
        unvetted = panel.unvetted[:, stride - 1 :: stride]
        sd, least = self._unit(at) * np.sqrt(self.it.steady[at]), panel.resolution
        tail = TUNING.slow_tail if chart.horizon >= TUNING.slow else TUNING.fast_tail
        limit = control_limit(
            deviations, np.abs(deviations), unvetted, self.chances / stride, tail, brief=self.brief
        )
        limit = np.maximum(limit, TUNING.gross_deviations) * self._shortness()
        if settings.conditions and (chart.kind == "level" or chart.horizon >= TUNING.slow):
            # A short reference has seen few of their combinations.
            limit *= 1 + TUNING.youth * page_rows(settings) / np.maximum(self.readings, 1)
        if chart.kind == "level":
            if self.lone and chart.horizon * settings.period >= TUNING.lasting:
                gross = self._gross(deviations[ALONE], unvetted, sd[ALONE])
                limit[ALONE] = np.minimum(limit[ALONE], gross)
            shares = TUNING.least_level if self.lone or panel.is_gap else TUNING.least_own_level
            least = np.fmax(least, np.array(shares)[:, None, None] * panel.spread)
        scored = np.count_nonzero(~np.isnan(deviations), axis=-1) * stride
        enough = self._known(chart.horizon) & (
            2 * scored >= TUNING.horizons_learned * chart.horizon
        )
        if chart.is_change or chart.horizon < min(TUNING.slow, self.readings.max() / 40):
            enough &= panel.spread > 0  # of a constant sensor, only a lasting shift means anything
        self.it.limit[at] = np.where(enough, np.fmax(limit, least / sd), np.inf)

    def _shortness(self) -> float:
        """Under a week has not shown all that the feed does, or how twins differ."""
        settings, power = self.settings, TUNING.short[self.panel.is_gap]
        weeks = max(settings.learn, self.readings.max()) * settings.period / (7 * DAY)
        return 1.0 if self.lone else float(np.clip(weeks**-power, 1, 1 + power))

    def _gross(self, deviations: Singles, unvetted: Bools, sd: Floats) -> Floats:
        """A lasting shift that alerts however short the reference, where no twin would show it."""
        deviations_needed = TUNING.gross_deviations + 0.3 * np.log(len(self.readings))
        residual = np.sqrt(mean_of(self.panel.smoothed.means[0] ** 2))
        charted = deviations_needed * np.sqrt(mean_of(deviations**2))
        read = TUNING.gross_sd * np.sqrt(self.panel.spread * residual) / sd
        unseen = 1.05 * ordinary_peak(np.abs(deviations), unvetted)
        gross: Floats = np.max([charted, read, unseen], axis=0)
        return gross

    def _leap_limits(self) -> None:
        sizes = np.abs(self.panel.smoothed.leaps.swapaxes(0, 1))
        peak = ordinary_peak(sizes, self.panel.unvetted)
        limit = np.clip(TUNING.leap_margin * peak, 1, TUNING.gross_leap)
        limit *= max(len(self.settings.sensors) / TUNING.few_sensors, 1) ** TUNING.leap_tail
        self.it.leap_limit[:] = np.where(self.it.limit[1, ALONE] < np.inf, limit, np.inf)

    def _scatter_limits(self, scatter: Singles) -> None:
        it, usual = self.it, np.maximum(self.it.usual_scatter, 0.1)
        for at, horizon in enumerate(TUNING.scatter_horizons):
            stride = horizon // 4
            rise = scatter[at, ..., ::stride] - it.usual_scatter[..., None]
            unvetted, chances = self.panel.unvetted[:, ::stride], self.chances / stride
            limit = control_limit(rise, rise, unvetted, chances, TUNING.fast_tail, brief=self.brief)
            limit *= 1 + TUNING.skew * limit / usual  # scatter varies by factors
            limit *= self._shortness()
            limit = np.maximum(limit, TUNING.least_scatter * np.maximum(usual, 0.6))
            known = self._known(horizon) & (it.usual_scatter > 0.05) & (it.limit[:BANDS] < np.inf)
            it.scatter_limit[at] = np.where(known, limit, np.inf)
        it.scatter_limit[0, 1] = np.inf  # too few swings fit into the shortest horizon

    def _anchor(self) -> None:
        """The chart of creep lies about the residual in the first stretch. A unit's own only says
        which twin has moved. A gap's has a limit, as wide as its pages wander about their trend.
        """
        it, panel, page = self.it, self.panel, page_rows(self.settings)
        series = np.where(panel.smoothed.fresh[0], panel.smoothed.means[0, 0], np.nan)
        whole = series.shape[1] // page * page
        slowest = int(np.flatnonzero((it.limit[:, ALONE, 0] < np.inf).any(axis=1)).max(initial=0))
        if self.charts[slowest].kind != "level" or whole < 5 * page:
            return
        anchored = np.where(panel.first, series, np.nan)
        it.centre[-1] = mean_of(anchored)
        for each in it.grams, it.scale, it.steady, it.doubted:
            each[-1] = each[slowest]
        if not panel.is_gap:
            return
        pages = series[:, :whole].reshape(len(series), -1, page)
        means = np.where(np.isnan(pages).mean(axis=2) < 0.7, mean_of(pages), np.nan)
        times = np.where(np.isnan(means), np.nan, panel.index[:whole:page] - panel.index[0])
        times -= mean_of(times)[:, None]
        means -= times * (mean_of(times * means) / np.maximum(mean_of(times**2), 1))[:, None]
        wander = np.sqrt(mean_of((means[:, 3:] - means[:, :-3]) ** 2) / 2)
        youth = 1 + TUNING.creep_youth / means.shape[1]
        limit = np.maximum(TUNING.creep * youth * wander, TUNING.least_creep * panel.spread)
        known = (
            ~np.isnan(anchored).all(axis=1) & (it.limit[slowest, ALONE, 0] < np.inf) & (wander > 0)
        )
        sd = it.scale[-1, 0] * np.sqrt(it.steady[-1, ALONE, 0])
        it.limit[-1, ALONE, 0] = np.where(known, np.fmax(limit, panel.resolution) / sd, np.inf)
