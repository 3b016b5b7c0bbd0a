"""The paper's whole analysis: cut each unit's series into portions, and compare them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.markov.counts import default_order
from stillwatch_engine.markov.dendrogram import Branch, dendrogram
from stillwatch_engine.markov.dissimilarity import pooled, separate
from stillwatch_engine.markov.habits import Habits
from stillwatch_engine.markov.partition import Partition, fit
from stillwatch_engine.markov.significance import FEWEST_BLOCKS, Sample, adjusted, p_value
from stillwatch_engine.markov.symbols import MISSING, choose_sensors, cut_points, symbolise

MOST_SAMPLES = 120
FEWEST_ROWS = 2 * FEWEST_BLOCKS  # in a sample
_SENSORS = 6, 8  # the most that form a symbol, in short samples and in very long ones
_PERMUTATIONS = 999, 9999


@dataclass(frozen=True)
class Series:
    """One unit's samples."""

    name: str
    index: Ints  # the period of each row, increasing, on the same clock for all units
    values: Floats  # [rows, sensors]; NaN is missing

    @classmethod
    def on_grid(cls, name: str, times: Ints, values: Floats, period: float) -> "Series":
        """Average rows into periods. ``times`` ascend, and are in the unit of ``period``.

        Each period is centred on the usual phase of the times, so that jitter makes no gaps.
        """
        known = np.isfinite(values)
        if not (rows := known.any(axis=1)).all():
            times, values, known = times[rows], values[rows], known[rows]
        turns = times / period
        phase = np.angle(np.exp(2j * np.pi * (turns[:4096] % 1)).sum()) / (2 * np.pi)
        index = np.floor(turns - (phase + 0.25) % 1 + 0.75).astype(np.int64)
        starts = np.flatnonzero(np.diff(index, prepend=index[:1] - 1))
        if len(starts) == len(index):
            return cls(name, index, values)
        sums = np.add.reduceat(np.where(known, values, 0), starts)
        counts = np.add.reduceat(known, starts, dtype=int)
        return cls(name, index[starts], sums / np.where(counts, counts, np.nan))


@dataclass(frozen=True)
class Portion:
    """One of the paper's subsamples."""

    name: str
    unit: str
    number: int  # within its unit, from 1
    start: int  # index of its first period
    end: int  # and of the one after its last
    rows: int  # that hold all the chosen sensors
    sample: Sample
    model: Partition
    habits: Habits


@dataclass(frozen=True)
class Pair:
    a: Portion
    b: Portion
    pooled: float
    separate: float | None
    p_value: float
    # Among the pairs that differ in unit or in portion but not in both; else None.
    p_adjusted: float | None = None


@dataclass(frozen=True)
class Study:
    sensors: list[int]  # that form the symbols
    left_out: dict[int, str]  # see choose_sensors
    order: int
    alpha: float
    portions: list[Portion]
    pairs: list[Pair]
    tree: Branch  # of the portions, by pooled d_α


def study(
    units: Sequence[Series],
    split: int = 2,
    order: int | None = None,
    alpha: float = 2.0,
    advance: Callable[[int], None] = lambda pairs: None,
) -> Study:
    """Raises ValueError, with a message for the user, if the data cannot be compared.

    ``advance`` is told each time that a pair is done.
    """
    _check(units, split, alpha)
    cuts = [[len(unit.index) * k // split for k in range(split + 1)] for unit in units]
    slices = [[slice(*ends) for ends in pairwise(edges)] for edges in cuts]
    pieces = [unit.values[rows] for unit, own in zip(units, slices, strict=True) for rows in own]
    most = int(np.clip((min(map(len, pieces)).bit_length() - 1) // 2, *_SENSORS))
    sensors, left_out = choose_sensors(pieces, most)
    if not sensors:
        raise ValueError(
            "no sensor both varies and has values in most rows of every sample; check that the "
            "units name their sensors alike, and use a longer period if they are logged rarely"
        )
    if order is None:
        shortest = min(int(np.isfinite(piece[:, sensors]).all(axis=1).sum()) for piece in pieces)
        order = default_order(shortest, len(sensors))
    portions = [
        portion
        for unit, own in zip(units, slices, strict=True)
        for portion in _portions(unit, own, sensors, order, alpha)
    ]

    places = list(combinations(range(len(portions)), 2))
    direct = [k for k, (i, j) in enumerate(places) if _direct(portions[i], portions[j])]
    fine = int(np.clip(100 * len(direct) - 1, *_PERMUTATIONS))  # so that one finding can stand
    pairs, distances = [], np.zeros((len(portions), len(portions)))
    for i, j in places:
        a, b = portions[i], portions[j]
        joint = fit(a.sample.counts + b.sample.counts, alpha)
        distances[i, j] = distances[j, i] = d = pooled(a.sample.counts, b.sample.counts, joint)
        p = p_value(a.sample, b.sample, joint, fine if _direct(a, b) else _PERMUTATIONS[0])
        pairs.append(Pair(a, b, d, separate(a.model, b.model, joint), p))
        advance(1)
    for k, p in zip(direct, adjusted(np.array([pairs[k].p_value for k in direct])), strict=True):
        pairs[k] = replace(pairs[k], p_adjusted=float(p))
    return Study(sensors, left_out, order, alpha, portions, pairs, dendrogram(distances))


def _check(units: Sequence[Series], split: int, alpha: float) -> None:
    if not 1e-6 <= alpha <= 1e6:
        raise ValueError(f"alpha must be from 0.000001 to 1,000,000, not {alpha:g}; 2 is usual")
    if len(units) * split < 2:
        raise ValueError("one sample has nothing to compare with; add a file, or split it in 2")
    if len(units) * split > MOST_SAMPLES:
        raise ValueError(
            f"that makes {len(units) * split:,} samples, and at most {MOST_SAMPLES} can be "
            "compared; give fewer units, or a smaller split"
        )
    for unit in units:
        if len(unit.index) < FEWEST_ROWS * split:
            raise ValueError(
                f"{unit.name} has {len(unit.index):,} rows with values, and a split of {split} "
                f"needs at least {FEWEST_ROWS * split:,}; give more data, or a smaller split"
            )


def _direct(a: Portion, b: Portion) -> bool:
    return a.unit == b.unit or a.number == b.number


def _portions(
    unit: Series, slices: list[slice], sensors: list[int], order: int, alpha: float
) -> list[Portion]:
    cuts = cut_points(unit.values)
    symbols = symbolise(unit.values[:, sensors], cuts[sensors])
    portions = []
    for number, rows in enumerate(slices, 1):
        name = unit.name if len(slices) == 1 else f"{unit.name} {number}/{len(slices)}"
        index = unit.index[rows]
        sample = Sample.of(symbols[rows], len(sensors), order, index)
        if len(sample.codes) < FEWEST_BLOCKS:
            raise ValueError(
                f"{name} has only {len(sample.codes)} runs of {order + 1} complete rows without "
                f"a gap, and needs {FEWEST_BLOCKS}; use a lower order, or a longer period"
            )
        span = int(index[0]), int(index[-1]) + 1
        complete = int(np.count_nonzero(symbols[rows] != MISSING))
        habits = Habits.of(index, unit.values[rows], cuts)
        model = fit(sample.counts, alpha)
        portions.append(Portion(name, unit.name, number, *span, complete, sample, model, habits))
    return portions
