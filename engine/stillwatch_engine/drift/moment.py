"""What the stages show at one row, for isolation and for measuring a change."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles, mean_of, some
from stillwatch_engine.drift import panels
from stillwatch_engine.drift.expected import Residuals
from stillwatch_engine.drift.fit import Model
from stillwatch_engine.drift.relations import ALONE, GIVEN_OTHERS, Weights
from stillwatch_engine.drift.stages import Known
from stillwatch_engine.drift.statistics import Chart, charts_for
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.settings import Settings


@dataclass
class Recent:
    """A ring of the last rows."""

    index: Ints  # [R]
    residuals: Singles  # [P, S, R]
    readings: Singles  # [U, S, R]
    shift: Singles  # [charts, views, P, S] each chart's last score,
    deviations: Singles  # in standard deviations too,
    scatter: Singles  # [views, P, S] and the highest for scatter
    taken: int = 0

    @classmethod
    def create(cls, settings: Settings) -> Self:
        units, sensors = len(settings.units), len(settings.sensors)
        count, charts = units + panels.gaps(units), len(charts_for(settings.period))
        shapes = (count, sensors, TUNING.memory), (units, sensors, TUNING.memory)
        latest = (charts, 2, count, sensors), (charts, 2, count, sensors), (2, count, sensors)
        residuals, readings, shift, deviations, scatter = (
            np.full(it, np.nan, np.float32) for it in (*shapes, *latest)
        )
        return cls(
            np.zeros(TUNING.memory, np.int64), residuals, readings, shift, deviations, scatter
        )

    def add(self, index: Ints, residuals: Residuals, readings: Floats) -> None:
        """What came before a stop or a cleaning says nothing of what follows."""
        places = (self.taken + np.arange(len(index))) % len(self.index)
        self.index[places], self.taken = index, self.taken + len(index)
        self.forget(some(residuals.restart, axis=1))
        later = residuals.restart[:, ::-1].cumsum(axis=1)[:, ::-1] - residuals.restart
        self.residuals[..., places] = np.where(later[:, None] > 0, np.nan, residuals.values)
        self.readings[..., places] = readings

    def note(self, shift: Singles, deviations: Singles, scatter: Singles, fresh: Bools) -> None:
        """Keep the scores at each series' last ``fresh`` [P, S, n] row."""
        last = fresh.shape[2] - 1 - fresh[..., ::-1].argmax(axis=2)
        panel, sensor = np.nonzero(fresh.any(axis=2))
        row = last[panel, sensor]
        self.shift[..., panel, sensor] = shift[..., panel, sensor, row]
        self.deviations[..., panel, sensor] = deviations[..., panel, sensor, row]
        self.scatter[..., panel, sensor] = np.fmax.reduce(
            scatter[..., panel, sensor, row], axis=(0, 1)
        )

    def forget(self, chosen: Bools) -> None:
        self.residuals[chosen] = np.nan
        for latest in self.shift, self.deviations, self.scatter:
            latest[..., chosen, :] = np.nan


@dataclass(frozen=True)
class Series:
    """One way to look at a sensor."""

    panel: int
    sensor: int
    view: int


@dataclass(frozen=True)
class Step:
    """The best single step in a series' recent rows (least squares; Hinkley, 1970)."""

    since: int  # index
    rows: int  # after it
    before: float
    after: float
    scatter_before: float  # infinite if too little is known


@dataclass(frozen=True)
class Moment:
    settings: Settings
    model: Model
    weights: Weights
    recent: Recent
    index: int
    live: Bools  # [U] ran in one of the last few rows
    conditions: Floats  # [U, C]
    known: Known
    _traces: dict[Series, tuple[Ints, Floats]] = field(default_factory=dict)

    @property
    def charts(self) -> tuple[Chart, ...]:
        return charts_for(self.settings.period)

    @cached_property
    def order(self) -> Ints:
        return (self.recent.taken + np.arange(TUNING.memory)) % TUNING.memory

    @cached_property
    def deviation(self) -> Singles:
        return self.model.limits.deviation(self.weights)

    @cached_property
    def _levels(self) -> list[int]:
        used = some(self.model.limits.limit < np.inf, axis=(1, 2, 3))
        levels = [at for at, it in enumerate(self.charts) if it.kind == "level"]
        return [at for at in levels if used[at]] or levels[:1]

    def level_chart(self, horizon: int) -> int:
        """The slowest chart of level, up to this horizon, that has a limit."""
        return max(
            (at for at in self._levels if self.charts[at].horizon <= horizon),
            default=self._levels[0],
        )

    def level_limit(self, series: Series, horizon: int) -> float:
        """The smallest lasting shift that a chart up to this horizon reports."""
        charts = slice(self.level_chart(0), self.level_chart(horizon) + 1)
        place = charts, series.view, series.panel, series.sensor
        return float((self.deviation[place] * self.model.limits.limit[place]).min())

    def trace(self, series: Series) -> tuple[Ints, Floats]:
        """The series' recent residuals, oldest first, and their indices."""
        if series not in self._traces:
            panel, sensor, limits = series.panel, series.sensor, self.model.limits
            values = self.recent.residuals[panel, sensor, self.order].astype(float)
            if series.view == GIVEN_OTHERS:
                chart, others = (
                    self.level_chart(TUNING.horizons[1]),
                    limits.neighbours[panel, sensor],
                )
                scale = limits.scale[chart, panel]
                slopes = self.weights.slopes[chart, panel, sensor] * scale[sensor] / scale[others]
                used = self.recent.residuals[panel, others[slopes != 0]][:, self.order]
                values -= (slopes[slopes != 0, None] * _held(used)).sum(axis=0)
            seen = ~np.isnan(values)
            self._traces[series] = self.recent.index[self.order][seen], values[seen]
        return self._traces[series]

    def step(self, series: Series, horizon: int) -> Step:
        index, values = self.trace(series)
        index, values = index[-16 * horizon :], values[-16 * horizon :]
        if len(values) < 4:
            return Step(
                int(index[0]) if len(index) else self.index,
                len(values),
                0,
                float(mean_of(values)),
                np.inf,
            )
        before = np.arange(1, len(values))
        sums = (values - values.mean()).cumsum()[:-1]
        at = int((sums**2 / (before * before[::-1])).argmax()) + 1
        earlier = values[max(at - 8 * horizon, 0) : at]
        return Step(
            int(index[at]),
            len(values) - at,
            float(earlier.mean()),
            float(values[at:].mean()),
            float(earlier.std()) if len(earlier) >= 16 else np.inf,
        )

    def errors_at(self, place: int) -> Singles:
        """[views, P, S] every series' residual at one place of the ring, in its sensor's unit."""
        chart, limits = self.level_chart(TUNING.horizons[1]), self.model.limits
        residuals, scale = self.recent.residuals[..., place], limits.scale[chart]
        others = np.take_along_axis((residuals / scale)[:, None], limits.neighbours, axis=2)
        slopes = self.weights.slopes[chart]
        return np.stack(
            [residuals, residuals - scale * np.where(slopes != 0, slopes * others, 0).sum(axis=2)]
        )

    def plausible(self, unit: int) -> Floats:
        """[2, S] the lowest and highest that each sensor has read, in the reference or lately."""
        low, high = self.model.profile.extremes[:, unit, : len(self.settings.sensors)]
        lately = self.recent.readings[unit]
        return np.array(
            [
                np.fmin(low, np.fmin.reduce(lately, axis=1)),
                np.fmax(high, np.fmax.reduce(lately, axis=1)),
            ]
        )

    def reading(self, unit: int, sensor: int, count: int) -> float:
        """The mean of the last readings."""
        values = self.recent.readings[unit, sensor, self.order]
        values = values[~np.isnan(values)][-count:]
        return float(values.astype(float).mean()) if len(values) else np.nan

    def running_twins(self, unit: int) -> list[int]:
        return [it for it in np.flatnonzero(self.live).tolist() if it != unit]

    def series(self, unit: int, sensor: int, *, twin: bool, given: bool) -> tuple[Series, int]:
        """Also the sign with which the unit's sensor shows in it."""
        panel, sign = panels.gap_panel(len(self.live), unit) if twin else (unit, 1)
        return Series(panel, sensor, GIVEN_OTHERS if given else ALONE), sign


def _held(values: Singles) -> Singles:
    """Each gap filled with the value before it, as the charts do."""
    last = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(values.shape[1])), axis=1)
    return np.take_along_axis(values, last, axis=1)
