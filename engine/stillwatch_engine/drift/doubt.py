"""Stage 2, continued: how far a unit is from anything that its reference has seen.

Doubt comes from conditions that are moving, and from the distance to the nearest known operating
point, as in a model's applicability domain (Sahigara et al., Molecules 17, 2012). It is in ranges
of the conditions. `learning_limits` finds what it costs each chart.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Singles, some
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift import panels
from stillwatch_engine.drift.inputs import Inputs
from stillwatch_engine.drift.tuning import TUNING

_FARTHEST = 9


@dataclass
class Domain:
    centres: Singles  # [P, centres, C + W] operating points; NaN for a fold that had none
    usual_moving: float = 0.0  # what the reference had most of the time is no doubt
    usual_distance: float = 0.0

    @classmethod
    def of(cls, inputs: Inputs, folds: list[slice]) -> Self:
        live, points = some(~np.isnan(inputs.series), axis=1), inputs.points.swapaxes(1, 2)
        stride = 1 + live.shape[1] // TUNING.points
        centres = [
            np.vstack([_spread_out(own[it][ran[it]][::stride]) for it in folds])
            for own, ran in zip(points, live, strict=True)
        ]
        domain = cls(np.array(centres))
        distances = domain.distance(inputs.points[..., ::stride])[live[:, ::stride]]
        moving = inputs.moving[live[: len(inputs.moving)]]
        if len(distances):
            domain.usual_moving = float(np.median(moving))
            domain.usual_distance = float(np.quantile(distances, 0.75))
        return domain

    def without(self, fold: int) -> "Domain":
        others = np.arange(self.centres.shape[1]) // TUNING.centres != fold
        return Domain(self.centres.compress(others, axis=1), self.usual_moving, self.usual_distance)

    def distance(self, points: Singles) -> Singles:
        """[P, n] from ``points`` [P, C + W, n] to the nearest centre, beyond the usual."""
        nearest = np.full((len(points), points.shape[2]), _FARTHEST, np.float32)
        _nearest(np.ascontiguousarray(points), self.centres, nearest)
        return np.maximum(nearest - np.float32(self.usual_distance), 0)

    def doubts(self, inputs: Inputs) -> tuple[Singles, Singles]:
        """[P, n] each: about a change, and about a level."""
        units, novelty = len(inputs.moving), self.distance(inputs.points)
        own, centres = inputs.points[:units], self.centres[:units, ..., None]
        outside = np.maximum(
            np.fmin.reduce(centres, axis=1) - own, own - np.fmax.reduce(centres, axis=1)
        )
        outside = np.fmax(outside.max(axis=1, initial=0), inputs.outside).clip(0, _FARTHEST)
        beyond = outside * (TUNING.unlike + outside)  # a curve leaves its tangent ever faster
        novelty[:units] = np.fmax(novelty[:units], beyond)
        novelty *= some(~np.isnan(inputs.series), axis=1)
        novelty = np.maximum(novelty, panels.highest(novelty[:units]))
        moving = panels.highest(
            np.maximum(inputs.moving - np.float32(self.usual_moving), inputs.unsettled)
        )
        return moving * (1 + novelty) + TUNING.skipped_row * inputs.skipped, moving + novelty


def _spread_out(points: Singles) -> Singles:
    """A few of the points [n, D], each the farthest from those before it (Gonzalez, 1985)."""
    if not len(points):
        return np.full((TUNING.centres, points.shape[1]), np.nan, np.float32)
    chosen = [int(np.abs(points - points.mean(axis=0)).sum(axis=1).argmin())]
    nearest = np.full(len(points), np.inf)
    for _ in range(TUNING.centres - 1):
        nearest = np.minimum(nearest, np.abs(points - points[chosen[-1]]).max(axis=1, initial=0))
        chosen.append(int(nearest.argmax()))
    return points[chosen]


@compiled
def _nearest(points: Singles, centres: Singles, nearest: Singles) -> None:
    distance = np.empty(points.shape[2], np.float32)
    for p in range(len(points)):
        for c in range(centres.shape[1]):
            if points.shape[1] and np.isnan(centres[p, c, 0]):
                continue
            for r in range(len(distance)):
                distance[r] = 0
            for d in range(points.shape[1]):
                for r in range(len(distance)):
                    distance[r] = max(distance[r], abs(points[p, d, r] - centres[p, c, d]))
            for r in range(len(distance)):
                nearest[p, r] = min(nearest[p, r], distance[r])
