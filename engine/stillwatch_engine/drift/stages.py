"""The stages from readings to excursions, in order. Each knows nothing of those after it.

All that the findings tell them is `Known`: the changes that a unit is judged around.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.drift import panels
from stillwatch_engine.drift.excursions import Excursions
from stillwatch_engine.drift.expected import Residuals
from stillwatch_engine.drift.fit import Model
from stillwatch_engine.drift.inputs import Lags
from stillwatch_engine.drift.limits import Scores
from stillwatch_engine.drift.profile import wear_levels
from stillwatch_engine.drift.relations import Weights
from stillwatch_engine.drift.scatter import Scatter
from stillwatch_engine.drift.statistics import Smoother, charts_for
from stillwatch_engine.drift.tuning import TUNING, rows
from stillwatch_engine.drift.validation import Validator, habits_of
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

STEP, LEVEL, SCATTER = FAMILIES = range(3)


@dataclass
class Known:
    offsets: Floats  # [U, S] of standing changes, which are taken from the readings
    own: Floats  # [U, S] the part of them that is known to be that unit's doing
    biases: Floats  # [U, S] of transmitters, which are not to be taken for fouling
    slack: Floats  # [P, S] by which a standing change may vary
    trusted: Bools  # [P, S] named by no alert: it may explain others, and its level is news
    failed: Bools  # [P, S] nothing that it does is news
    wary: bool  # an alert is firing, whose echoes are no news
    told: Bools  # [U, C] conditions that are known to be outside their range


@dataclass(frozen=True)
class Judged:
    """Rows that have been through the stages."""

    live: Bools  # [U, n]
    usable: Floats  # [U, S, n]
    turned: Bools  # [n] some sensor has failed or recovered
    residuals: Residuals | None = None  # all from here on need a model
    scores: Scores | None = None
    families: Singles | None = None  # [families, P, S, n] the highest score of each
    began: Bools | None = None  # [families, P, S, n] an excursion that is news
    left: Bools | None = None  # [U, C, n] a condition has left its range

    def first_news(self) -> int | None:
        news = self.turned
        if self.began is not None and self.left is not None:
            news = news | self.began.any(axis=(0, 1, 2)) | self.left.any(axis=(0, 1))
        return int(news.argmax()) if news.any() else None


@dataclass
class Stages:
    validator: Validator
    lags: Lags
    smoother: Smoother
    scatter: Scatter
    excursions: Excursions
    outside: Excursions

    @classmethod
    def create(cls, settings: Settings) -> Self:
        units, sensors = len(settings.units), len(settings.sensors)
        count = units + panels.gaps(units)
        return cls(
            Validator.create(units, sensors),
            Lags.create(settings),
            Smoother.create(settings, count),
            Scatter.create(count, sensors),
            Excursions.create(len(FAMILIES), count, sensors),
            Excursions.create(units, len(settings.conditions)),
        )

    def copy(self) -> Self:
        copy: Self = _copied(self)
        return copy

    def restart(self, chosen: Bools) -> None:
        """Forget the charts of some panels [P]."""
        self.smoother.restart(chosen)
        self.scatter.restart(chosen)
        if chosen[0]:
            self.lags.leaps.restart()
        self.excursions.streaks[:, chosen] = 0

    def run(
        self,
        settings: Settings,
        model: Model | None,
        weights: Weights | None,
        known: Known,
        seen: Observations,
    ) -> Judged:
        live = (seen.active & seen.fresh.any(axis=2)).T
        readings, fresh = seen.sensors.transpose(1, 2, 0), seen.fresh.transpose(1, 2, 0)
        if model is None or weights is None:
            habits = np.tile(habits_of(np.zeros(0, np.float32)), (*known.offsets.shape, 1))
            return Judged(live, *self.validator.apply(seen.index, live, readings, fresh, habits))
        profile, charts = model.profile, charts_for(settings.period)
        usable, turned = self.validator.apply(seen.index, live, readings, fresh, profile.habits)

        conditions = np.where(live[:, None], seen.conditions.transpose(1, 2, 0), np.nan)
        values = np.concatenate([usable - known.offsets[..., None], conditions], axis=1)
        sound = np.concatenate([usable - known.biases[..., None], conditions], axis=1)
        wear, alerted = wear_levels(settings, sound), ~known.trusted[: len(live)]
        inputs = self.lags.inputs(profile, seen.index, live, values, wear, alerted)
        residuals = model.regressions.apply(inputs)
        smoothed = self.smoother.add(residuals)
        scores = model.limits.score(charts, smoothed, weights, self.scatter)

        sizes, levels = np.abs(scores.shift), sum(it.is_change for it in charts)
        if known.slack.any():
            smallest = (model.limits.deviation(weights) * model.limits.limit)[levels:]
            sizes[levels:] /= (1 + known.slack / smallest)[..., None]
        parts = sizes[:levels], sizes[levels:], scores.scatter
        families = np.stack([np.fmax.reduce(it.reshape(-1, *sizes.shape[2:])) for it in parts])
        news = families / np.float32(TUNING.wary if known.wary else 1)
        news[LEVEL:, ~known.trusted] = news[:, known.failed] = 0
        delays = (
            np.ceil(on_delay(settings) * panels.highest(profile.share)).clip(1).astype(np.int64)
        )
        began = self.excursions.advance(news, delays)
        # While a twin is stopped, the others take its load.
        expected = known.told[..., None] | (seen.present & ~seen.active).any(axis=1)
        beyond = np.where(expected, 0, profile.beyond(conditions) / TUNING.operating_margin)
        left = self.outside.advance(beyond, np.array(rows(settings, TUNING.operating_delay, 2)))
        return Judged(live, usable, turned, residuals, scores, families, began, left)


def on_delay(settings: Settings) -> int:
    """A unit that is stopping, or being washed, also gets the time to say so."""
    delay = min(round(TUNING.on_delay / settings.period), 3)
    if settings.stopped_when or settings.indicators:
        delay = rows(settings, TUNING.run_down) + 1
    return max(delay, 1)


def _copied(state: Any) -> Any:
    """A deep copy of dataclasses of arrays, several times quicker than ``deepcopy``."""
    if isinstance(state, np.ndarray):
        return state.copy()
    return type(state)(*map(_copied, vars(state).values()))
