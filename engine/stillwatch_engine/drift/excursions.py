"""Turns scores into excursions, by an on-delay and a deadband (ISA-18.2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Ints, Singles
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.tuning import TUNING

_RELEASE, _CALM = TUNING.release, 8


@dataclass
class Excursions:
    """A streak counts readings towards the start of an excursion. In one, it is negative."""

    streaks: Ints

    @classmethod
    def create(cls, *shape: int) -> Self:
        return cls(np.zeros(shape, np.int64))

    def advance(self, scores: Singles, delays: Ints) -> Bools:
        """Where excursions begin. ``scores`` have one more axis, of rows."""
        began = np.zeros(scores.shape, bool)
        flat = self.streaks.size, scores.shape[-1]
        _advance(
            np.ascontiguousarray(scores, np.float32).reshape(flat),
            np.broadcast_to(delays, self.streaks.shape).flatten(),
            self.streaks.reshape(-1),
            began.reshape(flat),
        )
        return began


@compiled
def _advance(scores: Singles, delays: Ints, streaks: Ints, began: Bools) -> None:
    for i in range(len(streaks)):
        streak = streaks[i]
        for r in range(scores.shape[1]):
            score = scores[i, r]
            if np.isnan(score):
                continue
            if streak < 0:
                streak = streak + 1 if score < _RELEASE else -_CALM
            elif score >= 1 or (streak > 0 and score >= _RELEASE and streak + 1 < delays[i]):
                streak += 1
                if streak >= delays[i]:
                    streak, began[i, r] = -_CALM, True
            elif score < _RELEASE:
                streak = 0
        streaks[i] = streak
