"""Readings become symbols: one bit a sensor, set when it is above its median."""

from collections.abc import Sequence

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Ints

MISSING = -1
ENOUGH_COVER = 0.5  # share of a sample that must stay usable when a sensor with holes is taken in
_LOPSIDED = 0.05
_ROWS_TO_RANK = 4096


def cut_points(values: Floats) -> Floats:
    """For each column, the value above which its bit is set.

    That is the median, unless a sensor rests there and hardly ever goes higher, like a valve that
    is mostly wide open. Its bit would never be set, so the cut goes just below the median. A
    column without values gets NaN.

    >>> cut_points(np.array([[1.0, 100.0], [2.0, 100.0], [3.0, 60.0]]))
    array([ 2., 80.])
    """
    cuts = np.full(values.shape[1], np.nan)
    for sensor, column in enumerate(values.T):
        if not len(finite := column[np.isfinite(column)]):
            continue
        cuts[sensor] = np.median(finite)
        above, below = np.count_nonzero(finite > cuts[sensor]), finite[finite < cuts[sensor]]
        if above < min(_LOPSIDED * len(finite), len(below)):
            cuts[sensor] = cuts[sensor] / 2 + below.max() / 2
    return cuts


def symbolise(values: Floats, cuts: Floats) -> Ints:
    """One symbol a row, with the first sensor as its lowest bit; MISSING if any value is.

    >>> symbolise(np.array([[1.0, 5.0], [3.0, 5.0], [np.nan, 9.0]]), np.array([2.0, 4.0]))
    array([ 2,  3, -1])
    """
    symbols = np.zeros(len(values), np.int64)
    for sensor, column in enumerate(values.T):
        symbols[column > cuts[sensor]] += 1 << sensor
    symbols[~np.isfinite(values).all(axis=1)] = MISSING
    return symbols


def choose_sensors(units: Sequence[Floats], most: int) -> tuple[list[int], dict[int, str]]:
    """The sensors that form the symbols of all these units, and why each other one does not.

    A sensor is left out as "constant" if it moves in no unit, and as "missing" if its holes would
    cost some unit half its transitions. Of the rest, ``most`` are taken one by one: each time the
    one whose bit is the best balanced, most complete, and least like those already taken. The
    others are "surplus". The choice never looks at how the units differ, so it biases no test.
    """
    units = [values for values in units if np.isfinite(values).any()]
    if not units:
        return [], {}
    known = [np.isfinite(values) for values in units]
    signs = np.concatenate([_signs(values) for values in units])
    merit = np.mean(signs**2, axis=0)
    likeness = (signs.T @ signs / len(signs)) ** 2 / np.maximum(np.outer(merit, merit), 1e-300)
    left_out = {int(sensor): "constant" for sensor in np.flatnonzero(merit == 0)}
    for sensor in left_out:
        if not all(cells[:, sensor].any() for cells in known):
            left_out[sensor] = "missing"

    usable = [np.count_nonzero(cells, axis=1) > 0 for cells in known]
    needed = [ENOUGH_COVER * _steps(rows) for rows in usable]
    merit *= np.min([cells.mean(axis=0) for cells in known], axis=0)
    waiting = [sensor for sensor in range(len(merit)) if sensor not in left_out]
    chosen: list[int] = []
    while waiting and len(chosen) < most:
        novelty = 1 - likeness[chosen].max(axis=0, initial=0)
        sensor = waiting.pop(int(np.argmax((merit * novelty)[waiting])))
        narrowed = [rows & cells[:, sensor] for rows, cells in zip(usable, known, strict=True)]
        if all(_steps(rows) >= need for rows, need in zip(narrowed, needed, strict=True)):
            chosen.append(sensor)
            usable = narrowed
        else:
            left_out[sensor] = "missing"
    return sorted(chosen), dict(sorted((left_out | dict.fromkeys(waiting, "surplus")).items()))


def _steps(rows: Bools) -> int:
    return int(np.count_nonzero(rows[1:] & rows[:-1]))


def _signs(values: Floats) -> Floats:
    """Centred bits of a spread of rows, 0 where missing."""
    spread = values[:: -(-len(values) // _ROWS_TO_RANK)]
    known = np.isfinite(spread)
    bits = (spread > cut_points(spread)) & known
    return np.where(known, bits - bits.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 0.0)
