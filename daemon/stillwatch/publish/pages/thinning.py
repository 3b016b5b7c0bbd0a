"""Cuts a long series down to what a chart can show, without losing a spike."""

from collections.abc import Iterable

import numpy as np

from stillwatch.status import Line
from stillwatch_engine.arrays import Floats, Ints

DIGITS = 7


def thin(
    times: Floats,
    values: Floats,
    *,
    gap: float = np.inf,
    buckets: int = 500,
    detail: Iterable[tuple[float, float]] = (),
) -> list[Line]:
    """A line for each column of ``values``, through the least and greatest value of each bucket.

    ``times`` ascend. A line breaks at a bucket that holds only NaN, and where the times are more
    than ``gap`` apart. Each range of time in ``detail`` gets a quarter as many buckets of its own.

    >>> [line] = thin(np.arange(6.0), np.array([1.0, 9, 2, 5, 0, 4]), buckets=2)
    >>> line.time, line.value
    ([0.0, 2.0, 3.0, 5.0], [1.0, 9.0, 5.0, 0.0])
    """
    columns = values if values.ndim == 2 else values[:, None]
    if not len(times):
        return [Line(time=[], value=[]) for _ in range(columns.shape[1])]
    breaks = _widest_gaps(times, gap, buckets)
    cuts = [_even(0, len(times), buckets), breaks]
    for span in detail:
        start, end = np.searchsorted(times, span)
        cuts += [_even(start, end, max(1, buckets // 4)), np.array([end])]
    first = np.unique(np.concatenate(cuts))
    first = first[first < len(times)]
    last = np.append(first[1:], len(times)) - 1

    low, high = np.fmin.reduceat(columns, first), np.fmax.reduceat(columns, first)
    falls = columns[first] > columns[last]
    # Three slots a bucket: a break before it, if there is one, and its two ends.
    slots = [np.full(low.shape, np.nan), np.where(falls, high, low), np.where(falls, low, high)]
    used = np.stack([np.isin(first, breaks), np.ones(len(first), bool), last > first], axis=1)
    time = np.stack([times[first], times[first], times[last]], axis=1)[used].round(3).tolist()
    drawn = _rounded(np.stack(slots, axis=1)[used]).T
    shown = drawn.astype(object)
    shown[~np.isfinite(drawn)] = None
    return [Line(time=time, value=value) for value in shown.tolist()]


def _even(start: int, end: int, buckets: int) -> Ints:
    return np.arange(start, end, max(1, -((start - end) // buckets)))


def _widest_gaps(times: Floats, gap: float, most: int) -> Ints:
    """The positions that follow a gap."""
    steps = np.diff(times)
    wide = np.flatnonzero(steps > gap)
    return wide[np.argsort(steps[wide])[-most:]] + 1


def _rounded(values: Floats) -> Floats:
    """Digits that no chart shows would double the size of a page."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.clip(DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 22)
        rounded: Floats = np.round(values * scale) / scale
    return rounded
