"""The usual time between rows, and the times of rows whose stamps are too coarse to differ."""

from collections.abc import Iterable

import numpy as np

from stillwatch.model.times import MICRO
from stillwatch_engine.arrays import Floats, Ints

_ROUND = np.array([
    0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 3, 4, 5, 6, 10, 12, 15, 20,
    30, 45, 60, 90, *(60 * minutes for minutes in (2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 45, 60, 90)),
    *(3600 * hours for hours in (2, 3, 4, 6, 8, 12, 24, 48, 168)),
])  # fmt: skip
_RESOLUTIONS = [seconds * MICRO for seconds in (1, 60, 3600, 86_400)]
_ENOUGH_STEPS = 20_000


def usual_period(series: Iterable[Ints]) -> float | None:
    """Seconds between the times of a series, as a round figure unless they keep to another.

    >>> usual_period([np.array([0, 59, 121, 180, 5000, 5061]) * MICRO])
    60.0
    """
    parts = [np.zeros(0, dtype=np.int64)]
    for times in series:
        stride = len(times) // _ENOUGH_STEPS + 1
        parts.append(np.abs(times[1::stride] - times[:-1:stride]))
    steps = np.concatenate(parts)
    steps = steps[steps > 0]
    if not len(steps):
        return None
    median = np.quantile(steps, 0.5, method="lower")
    near = steps[(steps > median / 1.9) & (steps < median * 1.9)]
    usual = float(near.mean()) / MICRO
    nearest = float(_ROUND[np.abs(np.log(_ROUND / usual)).argmin()])
    if np.mean(near == median) > 0.9 and abs(median / MICRO / nearest - 1) > 0.001:
        return float(median) / MICRO
    return nearest if abs(usual / nearest - 1) < 0.1 else float(f"{usual:.2g}")


def spread(times: Ints, columns: Iterable[Floats], period: float | None) -> Ints | None:
    """Even times for rows in time order that are stamped to the hour, say, but logged more often.

    None if the equal stamps are only doubled rows.
    """
    steps = np.diff(times)
    same = steps == 0
    if 5 * same.sum() < len(steps) or same.all() or (steps < 0).mean() > 0.01:
        return None
    changed = np.zeros(len(steps), dtype=bool)
    for values in columns:
        changed |= (values[1:] != values[:-1]) & np.isfinite(values[1:]) & np.isfinite(values[:-1])
    starts = np.concatenate([[0], np.flatnonzero(~same) + 1])
    counts = np.diff(starts, append=len(times))
    resolution = int(np.quantile(steps[steps > 0], 0.5, method="lower"))
    few = len(starts) < 10 and counts.max() < 4
    if few or changed[same].mean() < 0.1 or not (period or resolution in _RESOLUTIONS):
        return None
    full = np.median(counts[1:-1]) if len(counts) > 2 else counts.max()
    slots = counts.astype(np.float64)
    # A file begins and ends within a stamp's span, so its first rows belong at the end of theirs.
    slots[[0, -1]] = np.maximum(slots[[0, -1]], full)
    places = (np.arange(len(times)) - np.repeat(starts, counts)).astype(np.float64)
    places[: counts[0]] += slots[0] - counts[0]
    even: Ints = times + np.rint(places * np.repeat(resolution / slots, counts)).astype(np.int64)
    return even
