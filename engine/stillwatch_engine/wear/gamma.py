"""The Gamma process: growth over a step Δt is Gamma(shape · Δt, rate), independently of the past.

>>> steps, growths = np.ones(4), np.array([0.8, 1.3, 0.9, 1.0])
>>> shape, pace = Increments.of(np.zeros(4, int), steps, growths).fit(np.ones(1))
>>> round(float(shape), 2), round(float(pace), 2)
(30.4, 1.0)

``pace`` is shape / rate, the mean growth in a unit of time.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import digamma, gammaln

from stillwatch_engine.arrays import Bools, Floats, Ints

_NODES = 32
_LEAST_SCATTER = 1e-9  # keeps the shape of perfectly straight paths finite


@dataclass(frozen=True)
class Increments:
    """Sufficient statistics of ``N`` paths.

    The likelihood needs one smooth function of each step's length. ``counts`` says how often each
    of ``steps`` occurs, or, for very irregular times, holds Chebyshev interpolation weights.
    """

    duration: Floats  # [N]
    growth: Floats  # [N]
    log_pace: Floats  # [N] Σ Δt ln(Δx / Δt)
    log_growth: Floats  # [N] Σ ln Δx
    counts: Floats  # [N, M]
    steps: Floats  # [M]

    @classmethod
    def of(cls, path: Ints, steps: Floats, growths: Floats) -> "Increments":
        """From positive steps and growths, each with the number of its path."""

        def total(values: Floats) -> Floats:
            return np.asarray(np.bincount(path, values), dtype=float)

        nodes = np.unique(steps)
        if len(nodes) <= _NODES:
            cell = path * len(nodes) + nodes.searchsorted(steps)
            counts = np.bincount(cell, minlength=(path.max() + 1) * len(nodes)).astype(float)
            counts = counts.reshape(-1, len(nodes))
        else:
            middle, half = np.log(nodes[-1] * nodes[0]) / 2, np.log(nodes[-1] / nodes[0]) / 2 + 1e-6
            points = chebyshev.chebpts1(_NODES)
            angle = np.arccos((np.log(steps) - middle) / half)
            sums = np.column_stack([total(np.cos(degree * angle)) for degree in range(_NODES)])
            counts = sums @ np.linalg.inv(chebyshev.chebvander(points, _NODES - 1))
            nodes = np.exp(middle + half * points)
        log_pace = total(steps * np.log(growths / steps))
        return cls(total(steps), total(growths), log_pace, total(np.log(growths)), counts, nodes)

    def __len__(self) -> int:
        return len(self.duration)

    def __getitem__(self, paths: Ints | Bools) -> "Increments":
        columns = {name: own[paths] for name, own in vars(self).items() if name != "steps"}
        return Increments(**columns, steps=self.steps)

    def log_likelihood(self, shape: Floats, pace: Floats) -> Floats:
        """[..., N] for parameters [...]."""
        shape, pace = shape[..., None], pace[..., None]
        fit = self.log_pace + self.duration * (1 - np.log(pace)) - self.growth / pace
        steps = _stirling(shape * self.steps) @ self.counts.T
        return np.asarray(shape * fit - steps - self.log_growth)

    def shape_likelihood(self, shape: Floats) -> Floats:
        """[..., N] of how each path's growth divides among its steps, whatever its own pace."""
        shape = shape[..., None]
        scatter = self.duration * np.log(self.growth / self.duration) - self.log_pace
        steps = _stirling(shape * self.steps) @ self.counts.T
        return _stirling(shape * self.duration) - steps - shape * scatter

    def fit(
        self, weights: Floats, *, one_shape: bool = False, rounds: int = 12
    ) -> tuple[Floats, Floats]:
        """Maximum-likelihood shape and pace [...] for path weights [..., N].

        With ``one_shape`` the last axis of the result shares its shape. Otherwise each fit borrows
        one step's worth of scatter from all paths, so that a tiny cluster cannot collapse onto a
        point; that leaves the fit of all paths together exact.
        """
        weights = weights + 1e-12
        duration = weights @ self.duration
        pace = weights @ self.growth / duration
        scatter = duration * np.log(pace) - weights @ self.log_pace
        counts = weights @ self.counts
        if one_shape:
            scatter, counts = scatter.sum(-1, keepdims=True), counts.sum(-2, keepdims=True)
        else:
            pooled, time = self.counts.sum(0), self.duration.sum()
            overall = time * np.log(self.growth.sum() / time) - self.log_pace.sum()
            scatter, counts = scatter + overall / pooled.sum(), counts + pooled / pooled.sum()
        times = counts * self.steps
        duration = times.sum(-1)
        mean = np.maximum(scatter / duration, _LEAST_SCATTER)
        # Minka's start is within 1.5% for equal steps, and each round gains a digit.
        start = (3 - mean + np.sqrt((mean - 3) ** 2 + 24 * mean)) / (12 * mean)
        shape = start * counts.sum(-1) / duration
        for _ in range(rounds):
            shapes = shape[..., None] * self.steps
            shape = shape * (times * (np.log(shapes) - digamma(shapes))).sum(-1) / (mean * duration)
        return shape * np.ones_like(pace), pace

    def split(self, clusters: int) -> Floats:
        """Weights [K, N] that cut the paths into equal groups, from slow to fast."""
        rank = np.argsort(np.argsort(self.growth / self.duration, kind="stable"))
        return np.eye(clusters)[:, rank * clusters // len(self)]


def _stirling(z: Floats) -> Floats:
    """ln Γ(z) without its two leading terms, which cancel in the likelihood."""
    return np.asarray(gammaln(z) - z * np.log(z) + z)


@dataclass(frozen=True)
class Clustering:
    """``K`` Gamma processes from slow to fast, and which of ``N`` paths follows which."""

    shape: Floats  # [K]
    pace: Floats  # [K]
    membership: Floats  # [K, N] probabilities
    expected: Floats  # [K, N] the same from the covariates and the other paths alone

    @property
    def labels(self) -> Ints:
        return np.asarray(self.membership.argmax(0))
