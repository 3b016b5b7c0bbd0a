"""The array types that the engine passes around, and a few plain operations on them."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Singles: TypeAlias = np.ndarray[Any, np.dtype[np.float32]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

Values = TypeVar("Values", Floats, Singles)
Record = TypeVar("Record")  # a dataclass of arrays, whose last axes are the same rows


def some(flags: Bools, axis: int | tuple[int, ...]) -> Bools:
    """``any``, along axes that leave an array."""
    return np.asarray(flags.any(axis=axis))


def filled(values: Values) -> Values:
    """With 0 for NaN."""
    return np.where(np.isnan(values), values.dtype.type(0), values)


def mean_of(values: Floats | Singles) -> Floats:
    """Along the last axis, without the NaNs. It is 0 where there is nothing else."""
    seen = ~np.isnan(values)
    total = np.where(seen, values, 0).sum(axis=-1, dtype=float)
    mean: Floats = total / np.maximum(np.count_nonzero(seen, axis=-1), 1)
    return mean


def along_rows(record: Record, rows: slice) -> Record:
    return type(record)(*(it[..., rows] for it in vars(record).values()))


def joined(records: Sequence[Record]) -> Record:
    columns = zip(*(vars(it).values() for it in records), strict=True)
    return type(records[0])(*(np.concatenate(it, axis=-1) for it in columns))


def crossings(values: Floats, deadband: float) -> int:
    """How often a series goes from one side of its mean to the other."""
    off = values - values.mean()
    return int(np.count_nonzero(np.diff(np.sign(off[np.abs(off) > deadband]))))
