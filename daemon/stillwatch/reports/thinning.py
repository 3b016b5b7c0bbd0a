"""Cuts a long series down to what a chart can show, without losing a spike."""

from collections.abc import Sequence

import numpy as np

from stillwatch.model.status import Curve
from stillwatch_engine.arrays import Floats, Ints

DIGITS = 7


def thin(
    times: Floats,
    values: Floats,
    *,
    gap: float = np.inf,
    buckets: int = 500,
    detail: Sequence[tuple[float, float]] = (),
) -> list[Curve]:
    """A line for each column of ``values``, through the lowest and highest sample of each bucket.

    ``times`` ascend. A line keeps its two ends. It breaks at a bucket that holds only NaN, and
    where the times are more than ``gap`` apart. The ranges of time in ``detail`` share up to twice
    as many buckets again.

    >>> [line] = thin(np.arange(8.0), np.array([1.0, 9, 2, 5, 4, 0, 6, 3]), buckets=2)
    >>> line.time, line.value
    ([0.0, 1.0, 5.0, 6.0, 7.0], [1.0, 9.0, 0.0, 6.0, 3.0])
    """
    columns = values.T if values.ndim == 2 else values[None]
    if not len(times):
        return [Curve(time=[], value=[]) for _ in columns]
    breaks = _widest_gaps(times, gap, buckets)
    cuts = [_even(0, len(times), buckets), breaks]
    for span in detail:
        start, end = np.searchsorted(times, span)
        cuts += [_even(start, end, max(1, 2 * buckets // max(8, len(detail)))), np.array([end])]
    starts = np.unique(np.concatenate(cuts))
    starts = starts[starts < len(times)]
    ends = np.concatenate([[0, len(times) - 1], breaks - 1, breaks])

    lines = []
    for column in map(np.ascontiguousarray, columns):
        extremes = [_positions(extreme, column, starts) for extreme in (np.fmin, np.fmax)]
        kept = np.unique(np.concatenate([ends, *extremes]))
        before = np.searchsorted(kept, breaks)
        drawn = np.insert(_rounded(column[kept]), before, np.nan)
        shown = drawn.astype(object)
        shown[~np.isfinite(drawn)] = None
        time = np.insert(times[kept], before, times[breaks]).round(3)
        lines.append(Curve(time=time.tolist(), value=shown.tolist()))
    return lines


def _even(start: int, end: int, buckets: int) -> Ints:
    return np.arange(start, end, max(1, -((start - end) // buckets)))


def _widest_gaps(times: Floats, gap: float, most: int) -> Ints:
    """The positions that follow a gap, in order."""
    steps = np.diff(times)
    wide = np.flatnonzero(steps > gap)
    return np.sort(wide[np.argsort(steps[wide])[-most:]]) + 1


def _positions(extreme: np.ufunc, values: Floats, starts: Ints) -> Ints:
    """Where each bucket first reaches its extreme; its start, if it holds only NaN."""
    extremes = extreme.reduceat(values, starts)
    reached = values == np.repeat(extremes, np.diff(starts, append=len(values)))
    reached[starts[np.isnan(extremes)]] = True
    positions = np.flatnonzero(reached)
    return positions[np.searchsorted(positions, starts)]


def _rounded(values: Floats) -> Floats:
    """Digits that no chart shows would double the size of a page."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.clip(DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 22)
        rounded: Floats = np.round(values * scale) / scale
    return rounded
