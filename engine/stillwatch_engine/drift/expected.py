"""Stage 2, second half: what each series should read, given its inputs.

Regression adjustment for covariates (Mandel, The Regression Control Chart, 1969). A unit's sensor
is explained by its conditions and its fouling. The gap between twins is explained by how theirs
differ. Twins are taken to move alike unless the reference shows otherwise, so that a feed which it
never showed cancels too.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints, Singles, along_rows, joined
from stillwatch_engine.compiled import compiled
from stillwatch_engine.drift.doubt import Domain
from stillwatch_engine.drift.inputs import Inputs
from stillwatch_engine.drift.ridge import fold_edges, ridge
from stillwatch_engine.drift.tuning import TUNING

_PER_SD = 3  # an input that fills its range has a standard deviation of about a third


@dataclass(frozen=True)
class Residuals:
    values: Singles  # [P, S, n]
    moving: Singles  # [P, n] doubt about a change
    doubt: Singles  # [P, n] doubt about a level
    restart: Bools  # [P, n]
    leaps: Singles  # [P, LEAPS, S, n] as in the inputs, unless the conditions may explain them


@dataclass
class Regressions:
    weights: Singles  # [P, S, F + lags + 1] on the shared inputs, the common ones, and 1
    bounds: Singles  # [2, U, S] beyond which no sensor is expected to read
    domain: Domain

    @classmethod
    def fitted(cls, inputs: Inputs, bounds: Singles) -> tuple[Self, Residuals]:
        """Also returns the residuals of each fold, by the regressions on the others."""
        edges = fold_edges(inputs.series.shape[2])
        units, gaps = bounds.shape[1], len(inputs.common)
        each = [_of_unit(inputs, it, edges) for it in range(units)]
        each += [_of_gap(inputs, it, edges) for it in range(gaps)]
        weights = np.stack(each, axis=1).astype(np.float32)
        folds = [slice(a, b) for a, b in pairwise(edges.tolist())]
        domain, parts = Domain.of(inputs, folds), []
        for at, fold in enumerate(folds):
            parts.append(
                cls(weights[at], bounds, domain.without(at)).apply(along_rows(inputs, fold))
            )
            # The next fold's regression differs, which is no change in the plant.
            parts[-1].restart[:, :1] |= inputs.shared.shape[1] > 0
        return cls(weights[-1].copy(), bounds, domain), joined(parts)

    def apply(self, inputs: Inputs) -> Residuals:
        values = inputs.series.copy()
        shared, common = np.ascontiguousarray(inputs.shared), np.ascontiguousarray(inputs.common)
        _subtract(shared, common, self.weights, values)
        readings, (lowest, highest) = inputs.series[: self.bounds.shape[1]], self.bounds[..., None]
        own = values[: len(readings)]
        own.clip(readings - highest, readings - lowest, out=own)
        moving, doubt = self.domain.doubts(inputs)
        leaps = (inputs.leaps / (1 + TUNING.leap_doubt * moving[:, None, None])).astype(np.float32)
        return Residuals(values, moving, doubt, inputs.restart.copy(), leaps)

    def share_shown(self, panel: int, sign: int) -> Singles:
        """[S] how much of one twin's lasting move is left in a gap, as it moves their mean too."""
        common = self.weights[panel, :, -1 - len(TUNING.twin_lags) : -1].sum(axis=1)
        share: Singles = np.abs(sign - common / 2)
        return share


def _of_unit(inputs: Inputs, unit: int, edges: Ints) -> Floats:
    """[folds + 1, S, weights]. Sensors that were read at the same times share one solution."""
    series, count = inputs.series[unit], inputs.shared.shape[1] // 2
    weights = np.zeros((len(edges), len(series), 2 * count + inputs.common.shape[2] + 1))
    alike = defaultdict(list)
    for sensor, values in enumerate(series):
        alike[np.packbits(np.isnan(values)).tobytes()].append(sensor)
    for sensors in alike.values():
        rows = _some_rows(series[sensors[0]])
        given = inputs.shared[unit, :count][:, rows], series[sensors][:, rows]
        found = ridge(*given, rows.searchsorted(edges), np.full(count, float(_PER_SD)))
        weights[:, sensors, :count], weights[:, sensors, -1] = found[..., :-1], found[..., -1]
    return weights


def _of_gap(inputs: Inputs, gap: int, edges: Ints) -> Floats:
    panel, count = len(inputs.moving) + gap, inputs.shared.shape[1] // 2
    trust, weights = _PER_SD * np.repeat([1, TUNING.common_trust], count), []
    for series, common in zip(inputs.series[panel], inputs.common[gap], strict=True):
        rows = _some_rows(series)
        spread = max(common[0, rows].std(dtype=float), 1e-12) if len(rows) else 1
        columns = np.vstack([inputs.shared[panel][:, rows], common[:, rows]])
        trusts = np.r_[trust, np.full(len(common), TUNING.common_trust / spread)]
        weights.append(ridge(columns, series[None, rows], rows.searchsorted(edges), trusts))
    return np.concatenate(weights, axis=1)


def _some_rows(series: Singles) -> Ints:
    seen = np.flatnonzero(~np.isnan(series))
    return seen[:: 1 + len(seen) // TUNING.points]


@compiled
def _subtract(shared: Singles, common: Singles, weights: Singles, values: Singles) -> None:
    units, inputs = len(values) - len(common), shared.shape[1]
    for p in range(values.shape[0]):
        for s in range(values.shape[1]):
            series = values[p, s]
            for r in range(len(series)):
                series[r] -= weights[p, s, -1]
            for f in range(weights.shape[2] - 1):
                weight = weights[p, s, f]
                if weight != 0:
                    column = shared[p, f] if f < inputs else common[p - units, s, f - inputs]
                    for r in range(len(series)):
                        series[r] -= weight * column[r]
