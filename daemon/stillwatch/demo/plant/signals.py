"""Random and filtered series from which the plant is made. Time runs along the first axis."""

import numpy as np

from stillwatch_engine.arrays import Floats


def lag(series: Floats, minutes: float) -> Floats:
    """A first-order lag that starts at rest on the first value.

    Each pass doubles the stretch of the past that has been summed, so a dozen array operations
    replace a loop over the rows, and no row depends on a later one.

    >>> lag(np.array([0.0, 1, 1, 1]), 1 / np.log(2)).round(3).tolist()
    [0.0, 0.5, 0.75, 0.875]
    """
    kept = float(np.exp(-1 / minutes))
    result = (1 - kept) * series
    result[0] = series[0]
    reach = 1
    while kept > 1e-9 and reach < len(series):
        result[reach:] += kept * result[:-reach]
        kept, reach = kept * kept, 2 * reach
    return result


def wander(rng: np.random.Generator, rows: int, minutes: float) -> Floats:
    """A stationary AR(1) series of variance 1 that forgets in about ``minutes``."""
    shocks = rng.standard_normal(rows)
    shocks[1:] /= np.sqrt(np.tanh(0.5 / minutes))
    return lag(shocks, minutes)


def steps(
    rng: np.random.Generator, rows: int, shortest: int, longest: int, count: int = 1
) -> Floats:
    """``count`` series in [-1, 1] that step together, every ``shortest`` to ``longest`` rows."""
    draws = rng.random((rows // shortest + 1, 1 + count))
    ends = np.cumsum(shortest + draws[:, 0] * (longest - shortest))
    return 2 * draws[np.searchsorted(ends, np.arange(rows), side="right"), 1:] - 1
