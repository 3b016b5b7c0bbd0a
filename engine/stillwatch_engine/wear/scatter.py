"""How unevenly paths grow, told apart from the noise of the instrument that reads them.

Unevenness accumulates along a path and noise does not. So once each path's own line is taken out,
its block means split into independent contrasts of variance λ · pace² / shape + noise, each with a
known λ. Their likelihood gives a posterior of the shape that differences in pace do not disturb.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Floats
from stillwatch_engine.wear.paths import Paths

# Five-point Gauss–Hermite quadrature, as quantiles and weights.
_QUANTILES = np.array([0.00214, 0.0876, 0.5, 0.9124, 0.99786])
SHAPE_WEIGHTS = np.array([0.01126, 0.22208, 0.53332, 0.22208, 0.01126])
_BLOCKS = 16  # in a typical path; longer blocks see through more of coloured noise
_LONGEST = 48  # blocks in one piece
_USUAL_SHAPE = 80.0  # over a whole span; a weak prior, which matters only early in a first cycle
_STEADY, _ONWARD = 6.0, 6.0
_SMALL, _LARGE = 0.02, 0.15


@dataclass(frozen=True)
class Scatter:
    shapes: Floats  # [5] the shape's posterior, weighted by SHAPE_WEIGHTS
    noise: float = 0.0  # the variance of a mean over a time w is noise / w
    pace: float = 1.0  # of all paths together

    @property
    def shape(self) -> float:
        return float(self.shapes[2])

    @property
    def window(self) -> float:
        """The mean over this much time tells the level best."""
        return float(np.sqrt(3 * self.noise * self.shape) / self.pace)


def shape_posterior(grid: Floats, log_likelihood: Floats, near: float | None = None) -> Floats:
    """Quantiles over an even grid of ln shape. The prior is vague, or centred on ``near``."""
    prior = -0.25 * grid if near is None else -0.5 * ((grid - np.log(near)) / 0.4) ** 2
    density = np.exp(log_likelihood + prior - (log_likelihood + prior).max())
    below = np.cumsum(density) / density.sum()
    return np.asarray(np.exp(np.interp(_QUANTILES, below, grid + (grid[1] - grid[0]) / 2)))


def noisy_scatter(paths: Paths, near: float | None = None) -> Scatter | None:
    """None when the paths are too short, or have not grown."""
    length = paths.typical_duration / _BLOCKS
    paths = paths.sample(150)
    blocks, spans = paths.blocks(length)
    growth = blocks.level[blocks.last] - blocks.level[blocks.first]
    if growth.sum() <= 0 or len(blocks.time) - 2 * len(blocks) < 3:
        return None
    pace = growth.sum() / blocks.duration.sum()
    borrowed = length * _BLOCKS / 8
    paces = np.maximum((growth + pace * borrowed) / (blocks.duration + borrowed), pace / 4)
    gains, squares = _contrasts(blocks, spans, paces)

    step = float(np.median(blocks.steps()[1]))
    grid = np.log(gains.mean() / (squares.mean() + (1e-4 * pace * step) ** 2))
    grid = grid + np.linspace(-3, 7, 51)
    # Noise that shows between single readings cannot vanish from their mean.
    _, spacing, jumps = paths.steps()
    white = max(-float(np.mean((jumps - pace * spacing)[1:] * (jumps - pace * spacing)[:-1])), 0.0)
    most = 4 * squares.mean() + (1e-4 * pace * step) ** 2
    least = np.clip(
        0.5 * white * np.median(spacing) / step * (step > 2 * np.median(spacing)),
        most * 1e-4,
        most / 8,
    )
    noises = np.geomspace(least, most, 20)
    variance = gains * np.exp(-grid)[:, None, None] + noises[:, None]
    fit = -0.5 * (np.log(variance) + squares / variance).sum(-1)
    # Jumpy growth has heavy tails, and says less about its variance than normal growth would.
    best = np.unravel_index(fit.argmax(), fit.shape)
    tails = 3 / (np.exp(grid[best[0]]) * step) * (1 - noises[best[1]] / variance[best]).mean() ** 2
    weight = np.exp((fit - fit.max()) / (1 + min(tails, 4.0)))
    if near is None:
        away = (grid - np.log(_USUAL_SHAPE * pace)) / 1.5
        weight *= ((1 + away**2 / 4) ** -2.5 * np.exp(0.25 * (grid - grid[0])))[:, None]
    shapes = shape_posterior(grid, np.log(weight.sum(1) + 1e-300), near)
    noise = weight.sum(0) @ noises / weight.sum()
    return Scatter(shapes, float(noise * step), float(pace))


def _contrasts(blocks: Paths, spans: Floats, paces: Floats) -> tuple[Floats, Floats]:
    """Each contrast's variance at shape 1 without noise, and its observed square."""
    gains, squares = [], []
    for path in range(len(blocks)):
        for start in range(blocks.first[path], blocks.last[path] - 1, _LONGEST):
            rows = slice(start, min(start + _LONGEST, blocks.last[path] + 1))
            age = blocks.time[rows] - blocks.time[start]
            line = np.column_stack([np.ones(len(age)), age / age[-1]])
            rest = np.linalg.qr(line, mode="complete")[0][:, 2:]
            walk = np.minimum.outer(age, age) - np.diag(spans[rows] / 6)
            values, vectors = np.linalg.eigh(rest.T @ walk @ rest)
            gains.append(np.maximum(values, 0) * paces[path] ** 2)
            squares.append((blocks.level[rows] @ rest @ vectors) ** 2)
    return np.concatenate(gains), np.concatenate(squares)


@dataclass(frozen=True)
class Progress:
    """Each path's growth and present level, seen through the noise."""

    duration: Floats  # these two shrink together as far as noise hides the growth
    growth: Floats
    level: Floats
    level_error: Floats
    start: Floats


def progress(paths: Paths, scatter: Scatter) -> Progress:
    first, last = paths.first, paths.last
    if not scatter.noise:
        start, level = paths.level[first], paths.level[last]
        return Progress(paths.duration, np.maximum(level - start, 0), level, 0 * level, start)
    window = np.minimum(scatter.window, paths.duration / 3)[paths.path]
    age = paths.time - paths.time[first][paths.path]
    ends = np.array([age <= window, age >= paths.duration[paths.path] - window], dtype=float)
    sizes = np.add.reduceat(ends, first, axis=1)
    ages = np.add.reduceat(ends * age, first, axis=1) / sizes
    levels = np.add.reduceat(ends * paths.level, first, axis=1) / sizes

    spacing = np.where(last > first, paths.duration / np.maximum(last - first, 1), scatter.window)
    noise = scatter.noise / (sizes * spacing)
    unevenness = scatter.pace**2 / scatter.shape
    duration, lag = ages[1] - ages[0], paths.duration - ages[1]
    seen = unevenness * duration / (unevenness * duration + noise.sum(0))
    growth = np.maximum(levels[1] - levels[0], 0)
    borrowed = 4 / scatter.shape + scatter.window
    pace = (seen * growth + scatter.pace * borrowed) / (seen * duration + borrowed)
    error = np.sqrt(noise[1] + pace**2 / scatter.shape * lag * 2 / 3)
    return Progress(seen * duration, seen * growth, levels[1] + pace * lag, error, levels[0])


def clarity(paths: Paths, scatter: Scatter, state: Progress) -> float:
    """1 or more when the growth is more than a wander. Levels are shares of the span.

    Either it is steady for its size, or it is large and seldom turns back.
    """
    steady = min(1.5 * scatter.shapes[1], scatter.shape) * state.duration.sum() / _STEADY
    blocks = paths.sample(150).blocks(paths.typical_duration / _BLOCKS)[0]
    grown = blocks.level[blocks.last] - blocks.level[blocks.first]
    turned = (blocks.level - blocks.level[np.lexsort((blocks.level, blocks.path))]).std()
    onward = grown.sum() / np.sqrt(len(grown)) / (_ONWARD * turned + 1e-12)
    return float(max(min(steady, grown.sum() / _SMALL), min(onward, grown.sum() / _LARGE)))
