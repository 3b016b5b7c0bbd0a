"""The rival ideas of how cluster shares depend on the covariates, each as a set of features."""

from dataclasses import dataclass
from math import comb

import numpy as np

from stillwatch_engine.arrays import Floats, Ints

_FEATURES = 24
_LANDMARKS = 100
_LENGTHS = {0.5: 0.1, 1.0: 1.0, 2.0: 1.0, 4.0: 1.0}  # in standard deviations, with prior weights
_SHARPNESS = {3.0: 0.1, 30.0: 1.0}
_FEW = {1: 2.0, 2: 2.0}  # how many covariates may matter alone, with the kernel's length
# The prior of all gates that use covariates. The one that ignores them has 1, so that useless
# covariates never cost a cluster.
_USEFUL = 0.25


@dataclass(frozen=True)
class Gate:
    """Nyström features of a radial kernel on some of the covariates."""

    prior: float
    length: float
    columns: Ints
    landmarks: Floats  # [L, columns]
    projection: Floats  # [L, features]

    def features(self, places: Floats) -> Floats:
        return _kernel(places[:, self.columns], self.landmarks, self.length) @ self.projection


def standardised(covariates: Floats) -> Floats:
    """The covariates that vary, in standard deviations."""
    kept = covariates[:, np.ptp(covariates, axis=0) > 1e-9 * abs(covariates).max(0)]
    return np.asarray((kept - kept.mean(0)) / kept.std(0))


def rival_gates(places: Floats, pace: Floats) -> list[Gate]:
    """The first ignores the covariates. Some use only those that follow the paths' pace best."""
    count, known = places.shape
    width = min(_FEATURES, count) if known else 1
    gates = [Gate(1.0, 1.0, np.arange(0), np.empty((1, 0)), np.eye(1, width))]
    if not known:
        return gates
    ranked = np.argsort([-_relevance(column, pace) for column in places.T], kind="stable")
    total = sum(_LENGTHS.values())
    kinds = [(np.arange(known), length, prior / total) for length, prior in _LENGTHS.items()]
    kinds += [
        (ranked[:few], length, 1 / comb(known, few)) for few, length in _FEW.items() if few < known
    ]
    sample = places[np.random.default_rng(0).permutation(count)[:_LANDMARKS]]
    for columns, length, prior in kinds:
        landmarks = sample[:, columns]
        values, vectors = np.linalg.eigh(_kernel(landmarks, landmarks, length))
        projection = vectors[:, -width:] / np.sqrt(np.maximum(values[-width:], 1e-8))
        gates += [
            Gate(_USEFUL * prior * weight, length, columns, landmarks, sharpness * projection)
            for sharpness, weight in _SHARPNESS.items()
        ]
    return gates


def _relevance(column: Floats, pace: Floats) -> float:
    """How much of the order of the paths' pace a parabola in this covariate explains."""
    rank = np.argsort(np.argsort(pace, kind="stable"))
    design = np.vander(column, 3)
    return float(np.var(design @ np.linalg.lstsq(design, rank)[0]))


def _kernel(places: Floats, landmarks: Floats, length: float) -> Floats:
    squares = (places**2).sum(1)[:, None] + (landmarks**2).sum(1) - 2 * places @ landmarks.T
    return np.asarray(np.exp(squares / (-2 * length**2)))
