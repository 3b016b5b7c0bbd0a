"""Stage 3: what each residual has done over several horizons.

A multiscale EWMA chart (Bakshi, AIChE Journal 44, 1998, with running means for wavelets):

======  ====================================================  ============================
step    a running mean less the next slower one               a change from the recent past
level   a running mean                                        a change from the reference
creep   the slowest, of a gap between twins                   a change from the first stretch
======  ====================================================  ============================

The two fastest steps also measure `scatter`.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np

from stillwatch_engine.arrays import Bools, Singles, along_rows, filled
from stillwatch_engine.drift.expected import Residuals
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.settings import Settings
from stillwatch_engine.smoothing import RunningMeans


@dataclass(frozen=True)
class Chart:
    kind: Literal["step", "level", "creep"]
    place: int  # of its faster mean, where 0 is the residual itself
    horizon: int  # rows
    baseline: int = 0  # the place of a step's slower mean

    @property
    def is_change(self) -> bool:
        return self.kind == "step"


@cache
def charts_for(period: float) -> tuple[Chart, ...]:
    horizons = [it for it in TUNING.horizons if it <= max(TUNING.longest_horizon / period, 8)]
    return (
        *(Chart("step", a, [1, *horizons][a], b) for a, b in TUNING.steps if b <= len(horizons)),
        *(Chart("level", at, it) for at, it in enumerate(horizons, 1)),
        Chart("creep", len(horizons), horizons[-1]),
    )


@dataclass(frozen=True)
class Smoothed:
    means: Singles  # [1 + horizons, P, S, n], NaN where the series has no value
    counts: Singles  # [P, S, n]
    fresh: Bools  # [P, S, n]
    moving: Singles  # [1 + horizons, P, n]
    doubt: Singles
    restart: Bools  # [P, n]
    leaps: Singles  # [P, LEAPS, S, n]

    def every(self, stride: int) -> "Smoothed":
        return along_rows(self, slice(stride - 1, None, stride))

    def value(self, chart: Chart) -> Singles:
        """[P, S, n]"""
        value: Singles = self.means[chart.place]
        if chart.is_change:
            value = value - self.means[chart.baseline]
        if chart.place == 0:  # a ramp gives the next step six times as much, and is taken out
            value = value - (self.means[1] - self.means[2]) / 6
        return value

    def counts_for(self, chart: Chart) -> Bools:
        """[P, S, n] where it has a new value, and enough before that."""
        return self.fresh & (self.counts >= max(chart.horizon * (1 if chart.is_change else 2), 3))

    def doubt_of(self, chart: Chart) -> Singles:
        """[P, n]"""
        doubt: Singles = np.maximum(self.doubt[0], self.doubt[chart.place])
        if chart.is_change:  # a level that has become doubtful makes a step too
            doubt = np.maximum(self.moving[chart.place], self.moving[chart.baseline])
            doubt += 2 * np.abs(self.doubt[chart.place] - self.doubt[chart.baseline])
        return doubt


@dataclass
class Smoother:
    residuals: RunningMeans
    doubts: RunningMeans

    @classmethod
    def create(cls, settings: Settings, panels: int) -> Self:
        levels = [it.horizon for it in charts_for(settings.period) if it.kind == "level"]
        horizons: list[float] = [1, *levels]
        return cls(
            RunningMeans.create(horizons, panels, len(settings.sensors)),
            RunningMeans.create(horizons, panels, 2),
        )

    def restart(self, panels: Bools) -> None:
        for means in vars(self).values():
            means.counts[panels] = 0

    def add(self, residuals: Residuals) -> Smoothed:
        fresh = ~np.isnan(residuals.values)
        live = fresh.any(axis=1, keepdims=True)
        means, counts = self.residuals.add(residuals.values, residuals.restart)
        np.copyto(means, np.nan, where=~fresh)
        doubts = np.where(live, np.stack([residuals.moving, residuals.doubt], axis=1), np.nan)
        doubts = filled(self.doubts.add(doubts, residuals.restart)[0])
        return Smoothed(
            means,
            counts,
            fresh,
            doubts[:, :, 0],
            doubts[:, :, 1],
            residuals.restart,
            residuals.leaps,
        )
