"""The time left until the limit, averaged over everything that is not known.

That is the path's cluster, the cluster's shape and pace, how much the paths of a cluster differ in
pace (Lawless and Crowder's random effect), the present level, the bend, and chance. Given the first
four the rate has a Gamma posterior. The average is taken over a fixed lattice of draws, so equal
inputs give equal forecasts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import gammaln, gdtrib, ndtr, ndtri

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.wear.scatter import SHAPE_WEIGHTS, Progress
from stillwatch_engine.wear.warp import DOUBTS, Warp

DRAWS = 509
BOUNDS = np.rint(np.array([0.05, 0.5, 0.95]) * DRAWS - 0.5).astype(int)  # among sorted draws
_LATTICE = np.arange(DRAWS) * 95 ** np.arange(7)[:, None]  # Korobov's, in seven dimensions
UNIFORM = (_LATTICE + np.array([[0], [97], [211], [331], [53], [419], [277]])) % DRAWS / DRAWS
UNIFORM += 0.5 / DRAWS
NORMAL = ndtri(UNIFORM)
_UNSEEN = np.expm1(0.4 * NORMAL[3]) / 0.4  # a level errs mostly by a jump too recent to show
_DOUBT = (UNIFORM[4] * DOUBTS).astype(int)

# Relative variances of pace among the paths of one cluster, and their prior weights.
_VARIETY = np.array([0.0, 0.03, 0.07, 0.15, 0.3, 0.55]) ** 2
_VARIETY_PRIOR = np.array([0.4, 0.1, 0.12, 0.14, 0.14, 0.1])
_NOVELTY = 0.5  # a path may be of a kind not yet seen: that counts as this many paths
_NOVEL_CERTAINTY = 2.0  # and its pace is known this vaguely (the shape of its prior)
_MARGINS = np.arange(-16, 24, 0.25)  # ln(rate × margin)
_STRATA = 128
_BATCH = 64


@dataclass(frozen=True)
class Fleet:
    """What ``N`` paths in ``K`` clusters teach about the next one. Levels are warped."""

    paths: Progress
    membership: Floats  # [K, N]
    shapes: Floats  # [K, 5]
    warp: Warp

    def lives(self, chosen: Ints, log_prior: Floats) -> Iterator[Floats]:
        """Draws [n, DRAWS], a few of the chosen paths at a time. ``log_prior`` is [K, n]."""
        lessons = self._lessons()
        for start in range(0, len(chosen), _BATCH):
            batch = slice(start, start + _BATCH)
            yield self._lives(chosen[batch], log_prior[:, batch], lessons)

    def _weights(self, paths: Ints | slice) -> Floats:
        """[K, shapes, varieties, n] the precision of each path's own pace, relative to its mean."""
        exposure = self.shapes[:, :, None, None] * self.paths.duration[paths]
        return np.asarray(exposure / (1 + _VARIETY[:, None] * exposure))

    def _lessons(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each path's pace; each cluster's total precision, weighted pace and log weight."""
        duration, growth = self.paths.duration, self.paths.growth
        pooled = growth.sum() / duration.sum()
        pace = np.maximum(growth / np.maximum(duration, 1e-300), 0.02 * pooled)
        own, member = self._weights(slice(None)) + 1e-9, self.membership[:, None, None] + 1e-12
        precision = (own * member).sum(-1)
        total = (own * member) @ pace
        ratio = pace * (precision / total)[..., None]
        fit = member * (own * np.log(own * ratio) - own * ratio - gammaln(own))
        evidence = fit.sum(-1) - 0.5 * np.log(precision) + np.log(_VARIETY_PRIOR)
        evidence -= np.logaddexp.reduce(evidence, axis=-1, keepdims=True)
        return pace, precision, total, evidence + np.log(SHAPE_WEIGHTS)[:, None]

    def _lives(
        self, chosen: Ints, log_prior: Floats, lessons: tuple[Floats, Floats, Floats, Floats]
    ) -> Floats:
        paces, precision, total, log_weight = lessons
        paths, count = self.paths, len(chosen)
        pooled = paths.growth.sum() / paths.duration.sum()

        # A path's prior comes from the others, for it then updates that prior itself.
        own = self._weights(chosen) * self.membership[:, None, None, chosen]
        others = np.maximum(precision[..., None] - own, 0) + 1e-3
        pace = (np.maximum(total[..., None] - own * paces[chosen], 0) + 1e-3 * pooled) / others
        certainty = 1 / (_VARIETY[:, None] + 1 / others)
        log_prior = log_prior - np.logaddexp.reduce(log_prior, axis=0)
        weight = log_weight[..., None] + log_prior[:, None, None] - 4 / (1 + 4 * others)
        novel = np.log(SHAPE_WEIGHTS * _NOVELTY / max(len(paces) - 1, 0.01))

        def with_novel(known: Floats, new: Floats | float) -> Floats:
            table = np.empty((count, log_weight.size + len(novel)))
            table[:, : -len(novel)], table[:, -len(novel) :] = known.reshape(-1, count).T, new
            return table

        shape = np.append(self.shapes.repeat(len(_VARIETY)), self.shapes.mean(0))
        alpha = with_novel(certainty, _NOVEL_CERTAINTY)
        beta = alpha * with_novel(pace, pooled) / shape
        exposure = shape * paths.duration[chosen, None] + 1e-9
        growth = (paces * paths.duration)[chosen, None] + 1e-9 * pooled / shape
        weight = with_novel(weight, novel) + gammaln(alpha + exposure) - gammaln(alpha)
        weight -= gammaln(exposure) + alpha * np.log1p(growth / beta)
        weight -= exposure * np.log1p(beta / growth)
        alpha, beta = np.maximum(alpha + exposure, 1.0), beta + growth

        rows = np.arange(count)[:, None]
        below = np.cumsum(np.exp(weight - weight.max(1, keepdims=True)), axis=1)
        drawn = (below / below[:, -1:] + rows).ravel().searchsorted(UNIFORM[0] + rows)
        # Wilson and Hilferty's cube of a normal variable is close to a Gamma one.
        spread = (1 / (3 * np.sqrt(alpha))).take(drawn)
        root = np.maximum(1 + spread * (NORMAL[1] - spread), 0.05)
        rate = (alpha / beta).take(drawn) * root * root * root
        level = paths.level[chosen, None]
        margin = np.maximum(1 - level - paths.level_error[chosen, None] * _UNSEEN, 0)
        life = _passage(rate * margin) / shape.take(drawn - rows * len(shape))

        learned = (paths.level + paths.start) @ paths.growth / (2 * paths.growth.sum())
        ahead = (1 + level) / 2 - learned
        return np.asarray(life * np.exp(-ahead * np.take(self.warp.doubts, _DOUBT)))


def _passage(margin: Floats) -> Floats:
    """Draws of the time that a process of shape 1 and rate 1 takes to grow by ``margin``."""
    table, column = _passage_table()
    place = (np.log(margin + 1e-300) - _MARGINS[0]) / (_MARGINS[1] - _MARGINS[0])
    inside = np.minimum(np.maximum(place, 0), len(_MARGINS) - 1.001)
    row = inside.astype(np.intp)
    low = table.take(column + row)
    time = np.exp(low + (table.take(column + row + 1) - low) * (inside - row))
    return np.where(place > inside, margin, time * (margin > 0))


@cache
def _passage_table() -> tuple[Floats, Ints]:
    """ln of the time by stratum of chance and margin, and each draw's offset in the table."""
    normal, margin = ndtri((np.arange(_STRATA)[:, None] + 0.5) / _STRATA), np.exp(_MARGINS)
    times = margin + 0.5 + normal * np.sqrt(margin) + (normal**2 - 1) / 6
    small = margin < 50
    times[:, small] = gdtrib(1.0, ndtr(-normal), margin[small])
    return np.log(times).ravel(), (UNIFORM[2] * _STRATA).astype(np.int64) * len(_MARGINS)
