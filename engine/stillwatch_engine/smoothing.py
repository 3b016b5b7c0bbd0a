"""Running means that start afresh: plain means at first, and then EWMAs (Roberts, 1959)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles
from stillwatch_engine.compiled import compiled


@dataclass
class RunningMeans:
    """Of S series in each of P panels, over H horizons. A NaN leaves its series as it was.

    >>> means = RunningMeans.create([2], 1, 1)
    >>> means.add(np.array([[[4, 0, np.nan, 0]]], np.float32), np.zeros((1, 4), bool))[0].ravel()
    array([4., 2., 2., 1.], dtype=float32)
    """

    rates: Singles  # [H]
    means: Singles  # [P, S, H]
    counts: Singles  # [P, S] values since the start

    @classmethod
    def create(cls, horizons: Sequence[float], panels: int, series: int) -> Self:
        means = np.full((panels, series, len(horizons)), np.nan, np.float32)
        rates = np.reciprocal(np.maximum(horizons, 1), dtype=np.float32)
        return cls(rates, means, np.zeros((panels, series), np.float32))

    def add(self, values: Singles | Floats, restart: Bools) -> tuple[Singles, Singles]:
        """From ``values`` [P, S, n] and ``restart`` [P, n]: means [H, P, S, n] and their counts."""
        values = np.ascontiguousarray(values, np.float32)
        means = np.empty((len(self.rates), *values.shape), np.float32)
        counts = np.empty_like(values)
        _add(
            values,
            np.ascontiguousarray(restart),
            self.rates,
            self.means,
            self.counts,
            means,
            counts,
        )
        return means, counts


@compiled
def _add(
    values: Singles,
    restart: Bools,
    rates: Singles,
    state: Singles,
    counted: Singles,
    means: Singles,
    counts: Singles,
) -> None:
    one = np.float32(1)
    for p in range(values.shape[0]):
        for s in range(values.shape[1]):
            series, numbers, count = values[p, s], counts[p, s], counted[p, s]
            for r in range(len(series)):
                count = np.float32(0) if restart[p, r] else count
                count += np.float32(series[r] == series[r])
                numbers[r] = count
            counted[p, s] = count
            for h in range(len(rates)):
                mean, rate, out = state[p, s, h], rates[h], means[h, p, s]
                for r in range(len(series)):
                    x = series[r]
                    if x == x:
                        if numbers[r] * rate >= one and rate < one:
                            mean += rate * (x - mean)
                        elif numbers[r] == one or rate == one:
                            mean = x
                        else:
                            mean += (x - mean) / numbers[r]
                    out[r] = mean
                state[p, s, h] = mean
