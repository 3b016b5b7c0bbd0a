"""Clusters and remaining life for a table of paths: the whole analysis in one call.

>>> rng = np.random.default_rng(1)
>>> paces = [1, 1, 1, 1, 3, 3, 3, 3]
>>> paths = Paths.join([(np.arange(11.0), rng.gamma(9, p / 9, 11).cumsum()) for p in paces])
>>> found = study(paths, np.empty((8, 0)), limit=50)
>>> found.clustering.labels.tolist()
[0, 0, 0, 0, 1, 1, 1, 1]
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints
from stillwatch_engine.wear import gate
from stillwatch_engine.wear.gamma import Clustering, Increments
from stillwatch_engine.wear.life import BOUNDS, Fleet
from stillwatch_engine.wear.paths import Paths
from stillwatch_engine.wear.scatter import (
    Scatter,
    clarity,
    noisy_scatter,
    progress,
    shape_posterior,
)
from stillwatch_engine.wear.tidying import despiked
from stillwatch_engine.wear.warp import Warp, fit_warp

if TYPE_CHECKING:
    from stillwatch_engine.wear.local import Reach, TuningCurve

_STALLED = 0.05  # with more steps than this that show no growth, the readings count as noisy
_DENSE = 32  # readings in a path beyond which the shape is taken from block means


@dataclass(frozen=True)
class Published:
    """Asks for the paper's method. Without a size, the data choose it."""

    reach: "Reach" = "radius"
    size: float | None = None


@dataclass(frozen=True)
class WearStudy:
    """Shapes and paces are in the units of the table, with growth counted towards the limit."""

    clustering: Clustering
    falling: bool
    noisy: bool
    clean: float
    warp: Warp
    level: Floats  # [N] now, with the noise taken out
    lives: Floats | None  # [N, 3] p05, p50 and p95
    reason: str | None  # why there are no lives, though there is a limit
    tuning: "TuningCurve | None"


def study(
    paths: Paths,
    covariates: Floats,
    *,
    limit: float | None = None,
    clusters: int | None = None,
    published: Published | None = None,
) -> WearStudy:
    """Every path needs two readings. Raises ValueError, in plain words, for data without wear."""
    if clusters and clusters > len(paths):
        raise ValueError(f"{clusters} clusters need as many paths, and there are {len(paths)}")
    paths = despiked(paths)
    noisy, clean, span = _scale(paths, limit)
    plain = paths.at((paths.level - clean) / span)
    warp = fit_warp(plain)
    # Noise is averaged before the warp, which would otherwise bias it.
    fine = plain.blocks(plain.typical_duration / 400)[0] if noisy and warp.bend else plain
    warped = fine.at(warp(fine.level))
    dense = noisy or np.median(paths.last - paths.first) > _DENSE
    pooled = noisy_scatter(warped) if dense else None

    def increments(of: Paths) -> Increments:
        if noisy and pooled:
            of = of.blocks(max(6 * pooled.window, of.typical_duration / 8))[0]
        return Increments.of(*of.rising().steps())

    steps = increments(warped)
    raw = increments(plain) if warp.bend else steps
    tuning = None
    if published:
        from stillwatch_engine.wear.local import tune  # needs scipy.spatial

        clusters = clusters or len(gate.cluster(raw, covariates).pace)
        found, tuning = tune(raw, covariates, clusters, published.reach, published.size)
    else:
        found = gate.cluster(steps, covariates, clusters, one_shape=noisy)
        if warp.bend:
            found = Clustering(*raw.fit(found.membership), found.membership, found.expected)
            order = np.argsort(found.pace)
            found = Clustering(*(array[order] for array in vars(found).values()))

    def scatter(members: Bools, near: float | None = None) -> Scatter | None:
        if pooled is None:
            return _exact_scatter(steps[members], near)
        return noisy_scatter(warped.select(members), near)

    overall = pooled or scatter(np.ones(len(paths), dtype=bool))
    level, lives, reason = plain.level[plain.last], None, None
    if overall is None:
        reason = "too few readings to tell how evenly the wear grows"
    else:
        groups = [found.labels == label for label in range(len(found.pace))]
        shapes = np.array(
            [
                (scatter(group, overall.shape) or overall).shapes
                if 0 < group.sum() < len(paths)
                else overall.shapes
                for group in groups
            ]
        )
        state = progress(warped, overall)
        level = warp.inverse(state.level) if overall.noise else level
        if noisy:
            found = replace(found, shape=shapes[:, 2])
        if pooled and clarity(warped, pooled, state) < 1:
            reason = "the growth does not yet stand out from the noise"
        elif limit is not None:
            log_prior = np.log(found.expected + 1e-12)
            if pooled is None:
                log_prior += steps.shape_likelihood(shapes[:, 2])
            lives = _percentiles(Fleet(state, found.membership, shapes, warp), log_prior)
            lives[level >= 1 - 1e-12] = 0
    found = replace(found, pace=found.pace * abs(span))
    reason = None if limit is None else reason
    return WearStudy(
        found, span < 0, noisy, clean, warp, clean + span * level, lives, reason, tuning
    )


def _scale(paths: Paths, limit: float | None) -> tuple[bool, float, float]:
    """Whether the readings are noisy, the clean level, and the signed span up to the limit."""
    blocks = paths.blocks(paths.typical_duration / 24)[0]
    growth = (blocks.level[blocks.last] - blocks.level[blocks.first]).sum()
    if growth == 0:
        raise ValueError("the values neither rise nor fall, so there is no wear to analyse")
    sign = np.sign(growth)
    noisy = bool(np.mean(sign * paths.steps()[2] <= 0) > _STALLED) or _zigzags(paths)
    if noisy:
        paths = paths.blocks(paths.typical_duration / 100)[0]
    clean = sign * np.quantile(sign * paths.level[paths.first], 0.25)
    if limit is None:
        return noisy, float(clean), float(sign * (sign * (paths.level - clean)).max())
    if sign * (limit - clean) <= 0:
        raise ValueError(
            f"the values {'rise' if sign > 0 else 'fall'} from about {clean:.4g}, away from the "
            f"limit of {limit:g}; give a limit {'above' if sign > 0 else 'below'} that"
        )
    return noisy, float(clean), float(limit - clean)


def _zigzags(paths: Paths) -> bool:
    """Noise makes a long step follow a short one, even where it never turns the readings back."""
    path, steps, growths = paths.steps()
    ratio = growths / steps * (paths.duration / (np.bincount(path, abs(growths)) + 1e-200))[path]
    ratio = abs(ratio) - 1
    pairs = (path[1:] == path[:-1]) & (paths.last - paths.first >= 8)[path[1:]]
    left, right = np.clip(ratio[1:][pairs], -3, 3), np.clip(ratio[:-1][pairs], -3, 3)
    if len(left) < 20 or left @ left < 1e-12:
        return False
    # Taking out each path's own pace makes the correlation −1/n by itself.
    correlation = left @ right / (left @ left) + len(np.unique(path[1:][pairs])) / len(left)
    return bool(correlation < -max(0.15, 3.5 / np.sqrt(len(left))))


def _exact_scatter(steps: Increments, near: float | None) -> Scatter | None:
    """From the Gamma likelihood itself, for readings without noise."""
    steps = steps[np.random.default_rng(0).permutation(len(steps))[:300]]
    shape, pace = steps.fit(np.ones(len(steps)))
    grid = np.log(shape) + np.linspace(-5, 9, 281)
    freedom = round(steps.counts.sum()) - len(steps)
    if freedom >= 2:
        likelihood = steps.shape_likelihood(np.exp(grid))
    elif len(steps) >= 4:  # single steps: only the differences between paths can tell
        likelihood = steps.log_likelihood(np.exp(grid), np.full(len(grid), pace))
    else:
        return None
    return Scatter(shape_posterior(grid, likelihood.sum(1), near))


def _percentiles(fleet: Fleet, log_prior: Floats) -> Floats:
    everyone: Ints = np.arange(log_prior.shape[1])
    return np.concatenate([np.sort(draws)[:, BOUNDS] for draws in fleet.lives(everyone, log_prior)])
