"""The series that are watched. A panel holds one series for each sensor.

Each unit has a panel against its own past. After those come the panels of the gap between a unit
and the mean of its running twins: one for a pair, and one for each unit of a larger group.
"""

from typing import TypeVar, cast

import numpy as np

from stillwatch_engine.arrays import Bools, Floats, Singles, Values

Array = TypeVar("Array", Bools, Floats, Singles)


def gaps(units: int) -> int:
    """
    >>> gaps(1), gaps(2), gaps(3)
    (0, 1, 3)
    """
    return units if units > 2 else units - 1


def gap_panel(units: int, unit: int) -> tuple[int, int]:
    """The panel of a unit against its twins, and the sign that the unit has in it."""
    return (units, 1 - 2 * unit) if units == 2 else (units + unit, 1)


def twin_means(values: Values) -> Values:
    """[gaps, ...] from [U, ...]: the mean of the other units that have a value."""
    if len(values) <= 2:
        return values[1:]
    known = ~np.isnan(values)
    own = np.where(known, values, 0)
    others = known.sum(axis=0) - known
    total = np.zeros_like(own[0])
    for unit in own:  # in this order whatever the shape, so that batches change nothing
        total += unit
    means: Values = (total - own) / np.where(others > 0, others, np.nan).astype(values.dtype)
    return means


def highest(values: Array) -> Array:
    """[P, ...] from [U, ...]: a unit's own value, and for a gap the highest of any unit."""
    every = np.broadcast_to(np.fmax.reduce(values), (gaps(len(values)), *values.shape[1:]))
    return cast(Array, np.concatenate([values, every]))
