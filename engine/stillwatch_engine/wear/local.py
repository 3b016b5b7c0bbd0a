"""Classification EM with a local posterior, as published.

Grall-Maës, Wang and Beauseroy, "Tuning the Covariate Influence in a Gamma Process Clustering
Algorithm". A path is judged together with its neighbours in the covariates (equation 4). Distances
are in the covariates' own units. The paper's α is ``radius`` or ``neighbours`` here.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import logsumexp, softmax

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.wear.gamma import Clustering, Increments

Reach: TypeAlias = Literal["radius", "neighbours"]

MOST_PAIRS = 10_000_000
_ROUNDS = 50
_SAMPLE = 2000  # paths from which homogeneity is taken


@dataclass(frozen=True)
class TuningCurve:
    """The paper's criteria along its tuning parameter (figure 3)."""

    reach: Reach
    chosen: float
    values: Floats
    homogeneity: Floats
    likelihood: Floats  # normalised: 1 without the covariates, 0 for a single cluster
    held_out: Floats  # log-likelihood of each path, given the clusters of its neighbours


def neighbourhoods(paths: Increments, places: Floats, reach: Reach, size: float) -> csr_array:
    """[N, N], 1 where the column's path is in the row's neighbourhood (equation 5).

    As in the paper, ``neighbours`` counts increments, the path's own included.
    """
    count = len(paths)
    rows = columns = np.arange(count)
    if size > 0 and reach == "radius":
        tree = KDTree(places)
        probe = places[:: 1 + count // 500]
        _check_size(tree.query_ball_point(probe, size, return_length=True).mean() * count)
        near, far = tree.query_pairs(size, output_type="ndarray").T
        rows, columns = np.concatenate([rows, near, far]), np.concatenate([rows, far, near])
    elif size > 0:
        steps = np.rint(paths.counts.sum(1))
        most = min(count, int(np.ceil(size / steps.min())))
        _check_size(most * count)
        nearest = np.reshape(KDTree(places).query(places, most)[1], (count, most))
        # Among paths at one place, the path itself comes first.
        nearest = np.where(nearest == rows[:, None], nearest[:, :1], nearest)
        nearest[:, 0] = rows
        needed = np.cumsum(steps[nearest], axis=1) - steps[nearest] < size
        rows, columns = np.nonzero(needed)[0], nearest[needed]
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=(count, count))


def _check_size(pairs: float) -> None:
    if pairs > MOST_PAIRS:
        raise ValueError(
            f"the neighbourhoods hold about {pairs:,.0f} pairs of paths, and at most "
            f"{MOST_PAIRS:,} are allowed; make them smaller"
        )


def classify(paths: Increments, near: csr_array, clusters: int) -> Clustering:
    members = paths.split(clusters)
    for _ in range(_ROUNDS):
        likelihood = paths.log_likelihood(*paths.fit(members))
        with np.errstate(divide="ignore"):
            local = np.log(members.mean(1))[:, None] + (near @ likelihood.T).T
        previous, members = members, np.eye(clusters)[:, local.argmax(0)]
        if np.array_equal(previous, members):
            break
    shape, pace = paths.fit(members)
    votes = (near @ members.T).T - members + members.mean(1, keepdims=True) + 1e-9
    order = np.argsort(pace, kind="stable")
    return Clustering(
        shape[order], pace[order], softmax(local, axis=0)[order], (votes / votes.sum(0))[order]
    )


def homogeneity(labels: Ints, places: Floats, disk: float = 2.0) -> float:
    """G of equation 6: the share of close pairs, weighted by closeness, that share a cluster."""
    sample = np.random.default_rng(0).permutation(len(labels))[:_SAMPLE]
    labels, places = labels[sample], places[sample]
    near, far = KDTree(places).query_pairs(disk, output_type="ndarray").T
    closeness = 2 * np.exp(-(((places[near] - places[far]) / disk) ** 2).sum(1))
    alike = closeness @ (labels[near] == labels[far])
    return float((alike + len(labels)) / (closeness.sum() + len(labels)))


def tune(
    paths: Increments, places: Floats, clusters: int, reach: Reach, size: float | None = None
) -> tuple[Clustering, TuningCurve]:
    """Cluster at ``size``, or else where the neighbours predict each path best."""
    # The paper's disk of 2 in a square of side 10, in terms that hold for any units.
    disk = float(np.sqrt(0.48 * places.var(0).mean())) or 1.0
    if reach == "radius":
        crowd = KDTree(places).query(places[:_SAMPLE], [min(len(paths), 40)])[0]
        values = np.linspace(0, min(2 * disk, float(np.median(crowd))) or disk, 17)
    else:
        multiples = np.array([0, 2, 3, 4, 6, 8, 10, 12, 16, 20, 26, 32])
        values = np.rint(np.median(paths.counts.sum(1))) * multiples
    values = np.unique(np.append(values, size or 0.0))
    fits = [classify(paths, neighbourhoods(paths, places, reach, at), clusters) for at in values]

    likelihoods = [paths.log_likelihood(fit.shape, fit.pace) for fit in fits]
    pairs = list(zip(fits, likelihoods, strict=True))
    own = np.array([each[fit.labels, np.arange(len(paths))].sum() for fit, each in pairs])
    held_out = np.array([logsumexp(each, b=fit.expected, axis=0).sum() for fit, each in pairs])
    single = paths.log_likelihood(*paths.fit(np.ones(len(paths)))).sum()
    normalised = (own - single) / (own[0] - single) if own[0] > single + 1e-6 else np.ones(len(own))
    chosen = held_out.argmax() if size is None else values.searchsorted(size)
    curve = np.array([homogeneity(fit.labels, places, disk) for fit in fits])
    return fits[chosen], TuningCurve(
        reach, float(values[chosen]), values, curve, normalised, held_out
    )
