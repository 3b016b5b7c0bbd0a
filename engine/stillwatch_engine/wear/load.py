"""The part of an indicator that follows the operating conditions at once, and is not wear.

It is learned from changes over a few hours, in which wear hardly moves. The effect may be curved,
and may grow with the wear, as a pressure drop's does.
"""

from dataclasses import dataclass

import numpy as np

from stillwatch_engine.arrays import Bools, Floats
from stillwatch_engine.wear.cleanings import stops
from stillwatch_engine.wear.history import CONDITIONS, LEVEL, medians, robust_sd

_LAG = 3  # rows; long enough for a column to settle
_LEAST_ROWS = 8
_WILD = 10.0
_PRIORS = np.array([1.0, 0.02, 0.05])  # of the three kinds of term, in spans for one deviation


@dataclass(frozen=True)
class Gauge:
    """Measures conditions in standard deviations from their usual values."""

    usual: Floats  # [C]
    scale: Floats  # [C] infinite for a condition that plays no part
    reach: Floats  # [C] a larger value, such as -9999, is a code for a failed sensor

    @classmethod
    def of(cls, conditions: Floats, columns: list[int]) -> "Gauge":
        usual, scale = np.zeros(conditions.shape[1]), np.full(conditions.shape[1], np.inf)
        reach = scale.copy()
        for column in columns:
            known = conditions[~np.isnan(conditions[:, column]), column]
            if len(known):
                low, high = np.quantile(known, [0.05, 0.95])
                reach[column] = _WILD * max(abs(low), abs(high)) or np.inf
                known = known[abs(known) <= reach[column]]
            if len(known) and np.ptp(known) > 1e-9 * abs(known).max():
                usual[column], scale[column] = known.mean(), known.std()
        return cls(usual, scale, reach)

    def away(self, rows: Floats) -> Floats:
        return np.where(self.known(rows), (rows[:, CONDITIONS:] - self.usual) / self.scale, 0)

    def known(self, rows: Floats) -> Bools:
        return abs(rows[:, CONDITIONS:]) <= self.reach


@dataclass(frozen=True)
class Load:
    gauge: Gauge
    effects: Floats  # [3, C] linear, square, and growing with the level
    middle: float = 0.0

    @classmethod
    def none(cls, conditions: int) -> "Load":
        return cls(Gauge.of(np.empty((0, conditions)), []), np.zeros((3, conditions)))

    def levels(self, rows: Floats) -> Floats:
        """What the indicator would have read under the usual conditions."""
        if not self.effects.any():
            return rows[:, LEVEL]
        away = self.gauge.away(rows)
        linear, square, growing = self.effects
        level = rows[:, LEVEL] - self.middle - away @ linear - (away * away) @ square
        return np.asarray(self.middle + level / np.maximum(1 + away @ growing, 0.3))


def fit_load(rows: Floats, usable: list[int], span: float) -> Load:
    """From the conditions at the ``usable`` positions; ``span`` runs from clean to the limit."""
    gauge = Gauge.of(rows[:, CONDITIONS:], usable)
    if len(rows) < _LEAST_ROWS or np.isinf(gauge.scale).all():
        return Load.none(len(gauge.usual))
    level, away = rows[:, LEVEL], gauge.away(rows)
    middle = float(medians(level))
    change = level[_LAG:] - level[:-_LAG]
    moved = away[_LAG:] - away[:-_LAG]
    known = gauge.known(rows)
    moved *= known[_LAG:] & known[:-_LAG]
    # A stop after which half of the wear is gone was a cleaning, whatever else changed with it.
    stopped = np.cumsum(stops(rows))
    kept = (stopped[_LAG:] == stopped[:-_LAG]) | (change / span > -0.5)
    sound = abs(level - middle) < 3 * abs(span)
    kept &= sound[_LAG:] & sound[:-_LAG]
    ridge = np.append(0, np.repeat((_PRIORS * span) ** -2.0, len(gauge.usual)))
    weight, noise = kept * 1.0, max(robust_sd(change), 1e-4 * abs(span))
    for _ in range(5):
        wear = (level[_LAG:] + level[:-_LAG] - 2 * middle) / (2 * span)
        both = away[_LAG:] + away[:-_LAG]
        design = np.column_stack([np.ones(len(moved)), moved, moved * both, moved * wear[:, None]])
        weighted = design.T * weight / (_LAG * noise**2)
        solved = np.linalg.solve(
            weighted @ design + np.diag(ridge + 1e-12 / span**2), weighted @ change
        )
        misfit = change - design @ solved
        noise = max(1.4826 * float(medians(abs(misfit))), 1e-4 * abs(span))
        weight = kept / (1 + (misfit / (4 * noise)) ** 2) ** 2
        effects = solved[1:].reshape(3, -1) / np.array([[1], [1], [span]])
        load = Load(gauge, effects, middle)
        level = load.levels(rows)
    return load
