"""Decides which samples count: not those of a unit that is stopped, settling or paused."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.sampling.expression import Expression
from stillwatch_engine.sampling.grid import Samples
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import Settings

_parsed = cache(Expression)


def indicator_levels(settings: Settings, values: Floats) -> Floats:
    """[..., W] from ``values``, whose last axis starts with the sensors and the conditions."""
    levels = np.empty((*values.shape[:-1], len(settings.indicators)))
    for at, indicator in enumerate(settings.indicators):
        expression = _parsed(indicator.expression)
        tags = {name: values[..., settings.channels.index(name)] for name in expression.names}
        levels[..., at] = expression.evaluate(tags)
    return levels


@dataclass
class Stops:
    paused: Bools  # [U]
    stopped: Bools  # [U] the stop condition when it was last known
    settling: Ints  # [U] samples still to pass

    @classmethod
    def create(cls, units: int) -> Self:
        return cls(np.zeros(units, bool), np.zeros(units, bool), np.zeros(units, np.int64))

    def state(self, unit: int) -> Literal["paused", "stopped", "settling"] | None:
        if self.paused[unit]:
            return "paused"
        if self.stopped[unit]:
            return "stopped"
        return "settling" if self.settling[unit] else None

    def observe(self, samples: Samples, settings: Settings) -> Observations:
        sensors = len(settings.sensors)
        return Observations(
            index=samples.index,
            present=samples.present,
            active=self._active(samples, settings),
            sensors=np.ascontiguousarray(samples.values[:, :, :sensors]),
            fresh=np.ascontiguousarray(samples.fresh[:, :, :sensors]),
            conditions=samples.values[:, :, sensors : sensors + len(settings.conditions)].copy(),
            indicators=indicator_levels(settings, samples.values),
        )

    def _active(self, samples: Samples, settings: Settings) -> Bools:
        idle = samples.present & self.paused
        if settings.stopped_when:
            verdict = _parsed(settings.stopped_when).evaluate(samples.tags(settings.channels))
            idle |= samples.present & self._stopped(verdict != 0, ~np.isnan(verdict))
        if not (idle.any() or self.settling.any()):
            return samples.present
        # Settling is counted in the unit's own samples, so that a gap does not use it up.
        position = np.cumsum(samples.present, axis=0)
        ends = np.maximum.accumulate(np.where(idle, position + settings.settle, self.settling))
        ends = np.maximum(ends, self.settling)
        self.settling = np.maximum(ends[-1] - position[-1], 0)
        active: Bools = samples.present & (position > ends)
        return active

    def _stopped(self, stopped: Bools, known: Bools) -> Bools:
        """Where the condition cannot be evaluated, the unit stays as it was."""
        if not known.all():
            rows = np.arange(len(known))[:, None]
            last = np.maximum.accumulate(np.where(known, rows, -1))
            stopped = np.where(last < 0, self.stopped, np.take_along_axis(stopped, last, axis=0))
        self.stopped = stopped[-1].copy()
        return stopped
