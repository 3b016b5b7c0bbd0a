"""A change of scale under which wear that speeds up, or slows down, grows at a steady pace.

Levels run from 0 (clean) to 1 (the limit). The pace at a level is taken as proportional to
(level + knee)^p, which holds Paris' law, powers of time and exponential growth. It is fitted to the
time that each path spends in equal bands of level. That needs no path to have reached the limit,
and neither noise nor a path's own pace disturbs it.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.wear.paths import Paths

_KNEES = np.array([0.005, 0.03, 0.12, 0.4, 1.3, 20.0])
_BENDS = np.linspace(-5, 5, 100)
# Given that wear bends at all, it more often speeds up than slows down.
_PRIOR = np.exp(-0.5 * ((_BENDS - 0.7) / 1.2) ** 2) + 0.005
_STEADY_ODDS = 2.5
_CLEAR_ODDS = 3.0  # at which a warp is applied
_SLIGHT = 0.035  # a warp that moves no level further is left among the doubts
DOUBTS = 64
_BANDS = 8


@dataclass(frozen=True)
class Warp:
    bend: float = 0.0  # ln of the pace at the limit over the pace when clean
    knee: float = 20.0
    doubts: tuple[float, ...] = (0.0,) * DOUBTS  # evenly spaced quantiles of the bend left over

    def __call__(self, level: Floats) -> Floats:
        """Keeps 0 and 1 in place."""
        return _warped(level, self.bend, self.knee) if self.bend else level

    def inverse(self, warped: Floats) -> Floats:
        if not self.bend:
            return warped
        level = np.concatenate([[-2.0], np.linspace(0, 1, 200) ** 2, np.linspace(1.02, 3, 50)])
        return np.asarray(np.interp(warped, self(level), level))


def _warped(level: Floats, bend: Floats | float, knee: Floats | float) -> Floats:
    whole = np.log1p(1 / knee)
    power = 1 - bend / whole + 1e-9
    rise = np.expm1(power * np.log1p(np.maximum(level, 0) / knee))
    # Below clean there is only noise, which must not be stretched.
    return np.asarray(rise / np.expm1(power * whole) + np.minimum(level, 0))


def fit_warp(paths: Paths) -> Warp:
    """No warp, unless the paths clearly call for one."""
    blocks = paths.sample(100).blocks(paths.typical_duration / 24)[0]
    edges, times = [], []
    for path in range(len(blocks)):
        time, level = blocks.one(path)
        if len(time) > 8:  # a path that was ended for its level ends on a jump, as if speeding up
            time, level = time[:-1], level[:-1]
        bands, level = min(_BANDS, max(len(time) // 2, 2)), np.sort(level)
        if len(time) > 2 and level[-1] > max(level[0], 0) + 0.01:
            edge = np.linspace(max(level[0], 0), level[-1], bands + 1)
            edges.append(np.pad(edge, (0, _BANDS - bands), mode="edge"))
            times.append(np.diff(np.interp(edges[-1], level, time)))
    edge, spent = np.reshape(edges, (-1, _BANDS + 1)), np.reshape(times, (-1, _BANDS))
    spent /= spent.sum(1, keepdims=True)
    width = edge[:, -1:] - edge[:, :1]
    freedom = (np.diff(edge) > 0).sum() - len(edge) - 1
    prior = np.tile(_PRIOR / (_PRIOR.sum() * len(_KNEES)), (len(_KNEES), 1))
    if freedom < 2:
        return _doubted(Warp(), prior, _STEADY_ODDS, 0.0, 0.5)

    def misfit(warped: Floats) -> Floats:
        """Multinomial deviance of the shares of time, each path counting by its growth."""
        share = np.diff(warped) / (warped[..., -1:] - warped[..., :1])
        terms = spent * np.log((spent + 1e-12) / (np.maximum(share, 0) + 1e-12))
        return np.asarray(2 * (width * terms).sum((-1, -2)))

    misfits = misfit(_warped(edge, _BENDS[:, None, None], _KNEES[:, None, None, None]))
    least = max(misfits.min(), 1e-9)

    def likelihood(of: Floats) -> Floats:
        return np.asarray(np.maximum(of / least, 1) ** (-freedom / 2))

    bent, steady = likelihood(misfits) * prior, float(_STEADY_ODDS * likelihood(misfit(edge)))
    warp = Warp()
    if bent.sum() > _CLEAR_ODDS * steady:
        knee = bent.sum(1).argmax()
        best = Warp(float(bent[knee] @ _BENDS / bent[knee].sum()), float(_KNEES[knee]))
        levels = np.linspace(0, 1, 11)
        warp = best if abs(best(levels) - levels).max() > _SLIGHT else warp
    low = min(float(edge[:, 0].min()), 0.8)
    return _doubted(warp, bent, steady, low, min(float(edge.max()), (1 + low) / 2))


def _doubted(warp: Warp, bent: Floats, steady: float, low: float, seen: float) -> Warp:
    """With the posterior of how much shorter the way from ``seen`` to the limit really is."""
    points = np.array([low, max(seen, low + 0.01), 1.0])
    candidates = _warped(points, _BENDS[:, None], _KNEES[:, None, None]).reshape(-1, 3)
    behind, ahead = np.diff(np.vstack([warp(points), points, candidates])).T
    left = np.log(behind[1:] / ahead[1:] * ahead[0] / behind[0]) * 2 / (1 - low)
    order = np.argsort(left)
    below = np.cumsum(np.append(steady, bent)[order])
    quantiles = below.searchsorted((np.arange(DOUBTS) + 0.5) / DOUBTS * below[-1])
    return Warp(warp.bend, warp.knee, tuple(left[order][quantiles].tolist()))
