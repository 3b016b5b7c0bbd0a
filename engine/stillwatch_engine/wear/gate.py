"""Clusters whose shares vary smoothly with the covariates, with their number chosen by evidence.

The shares are a stick-breaking of K − 1 Gaussian processes through the probit function, fitted by
expectation propagation (Rasmussen and Williams, Gaussian Processes for Machine Learning, 3.6).
Gates of several smoothnesses, and one that ignores the covariates, are averaged by their evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from stillwatch_engine.arrays import Floats
from stillwatch_engine.wear.gamma import Clustering, Increments
from stillwatch_engine.wear.kernels import rival_gates, standardised

MOST_CLUSTERS = 6
_LOYALTY = 2.0  # log odds
_SWEEPS = 25
_SCREEN = 3000  # with more paths, the gates compete on this many and only the best goes on


@dataclass(frozen=True)
class _Fits:
    evidence: Floats  # [G]
    membership: Floats  # [G, K, N]
    expected: Floats  # [G, K, N]


def cluster(
    paths: Increments,
    covariates: Floats,
    clusters: int | None = None,
    *,
    one_shape: bool = False,
    incumbent: int | None = None,
    least: float = 1,
) -> Clustering:
    """Cluster ``N`` paths with covariates [N, C] in any units; C may be 0.

    An ``incumbent`` number of clusters gives way only to a clearly better one. Each cluster of a
    chosen number holds at ``least`` so many paths.
    """
    count = len(paths)
    places = standardised(covariates)
    sample = np.sort(np.random.default_rng(0).permutation(count)[:_SCREEN])
    gates = rival_gates(places[sample], (paths.growth / paths.duration)[sample])
    features = np.stack([gate.features(places[sample]) for gate in gates])
    log_prior = np.log([gate.prior for gate in gates])

    def fitted(size: int) -> tuple[float, Floats, Floats]:
        if size == 1:
            everyone = np.ones((1, count))
            return paths.log_likelihood(*paths.fit(everyone)).sum(), everyone, everyone
        fits = _propagate(paths[sample], features, size, one_shape)
        evidence = fits.evidence + log_prior
        if count > _SCREEN:
            best = gates[evidence.argmax()].features(places)
            fits = _propagate(paths, best[None], size, one_shape)
            evidence = fits.evidence + log_prior[evidence.argmax()]
        weights = softmax(evidence)
        return (
            float(logsumexp(evidence)),
            np.tensordot(weights, fits.membership, 1),
            np.tensordot(weights, fits.expected, 1),
        )

    evidence, membership, expected = fitted(clusters or 1)
    # Few paths with many steps each still carry much information, hence the floor.
    penalty = np.log(max(count, 40 if one_shape else 8))
    for size in range(2, 0 if clusters else min(MOST_CLUSTERS, count) + 1):
        larger = fitted(size)
        loyalty = _LOYALTY * ((size <= incumbent) * 2 - 1) if incumbent else 0
        smallest = np.bincount(larger[1].argmax(0), minlength=size).min()
        if larger[0] - penalty + loyalty <= evidence or smallest < least:
            break
        evidence, membership, expected = larger
    shape, pace = paths.fit(membership, one_shape=one_shape)
    order = np.argsort(pace, kind="stable")
    return Clustering(shape[order], pace[order], membership[order], expected[order])


def _propagate(paths: Increments, features: Floats, clusters: int, one_shape: bool) -> _Fits:
    """Fit ``G`` gates with features [G, N, F] side by side."""
    gates, count, width = features.shape
    basis = features[:, None]
    across = np.ascontiguousarray(basis.swapaxes(-1, -2))
    site_precision, site_shift = np.zeros((2, gates, clusters - 1, count))
    membership = np.tile(paths.split(clusters), (gates, 1, 1))
    for sweep in range(_SWEEPS + 1):
        if sweep == 0 or sweep >= 4:
            shape, pace = paths.fit(membership, one_shape=one_shape, rounds=2)
            likelihood = paths.log_likelihood(shape, pace)
            peak = likelihood.max(1, keepdims=True)
            likelihood = np.exp(likelihood - peak)

        precision = np.eye(width) + (across * site_precision[:, :, None]) @ basis
        spread = np.linalg.inv(precision) @ across
        weights = spread @ site_shift[..., None]
        marginal_mean = (basis @ weights)[..., 0]
        marginal_variance = np.einsum("...fn,...fn->...n", spread, across) + 1e-12
        variance = 1 / np.maximum(1 / marginal_variance - site_precision, 1e-6)
        mean = variance * (marginal_mean / marginal_variance - site_shift)

        scale = np.sqrt(1 + variance)
        taken = np.clip(ndtr(mean / scale), 1e-9, 1 - 1e-9)
        expected = np.ones_like(membership)
        expected[:, 1:] = np.cumprod(1 - taken, axis=1)
        expected[:, :-1] *= taken
        total = (expected * likelihood).sum(1, keepdims=True)
        membership = expected * likelihood / total
        if sweep == _SWEEPS:
            break

        later = np.maximum(1 - np.cumsum(membership[:, :-1], axis=1), 0)
        density = np.exp(-0.5 * (mean / scale) ** 2) / (scale * np.sqrt(2 * np.pi))
        slope = (membership[:, :-1] / taken - later / (1 - taken)) * density
        curvature = np.maximum(slope * (slope + mean / scale**2), 0)
        target = curvature / np.maximum(1 - variance * curvature, 1e-3)
        site_precision += 0.5 * (target - site_precision)
        site_shift += 0.5 * (slope * (1 + variance * target) + mean * target - site_shift)

    sites = (
        np.log(variance / marginal_variance)
        + mean**2 / variance
        + marginal_mean * (site_shift - marginal_mean / marginal_variance)
    )
    evidence = (np.log(total) + peak).sum((1, 2))
    evidence += 0.5 * (sites.sum((1, 2)) - np.linalg.slogdet(precision)[1].sum(1))
    order = np.argsort(pace, axis=1)[..., None]
    return _Fits(
        evidence, np.take_along_axis(membership, order, 1), np.take_along_axis(expected, order, 1)
    )
