"""Is a d_α larger than chance? A permutation test on blocks of time.

The paper assumes independent samples, which columns on one feed are not. So both samples are cut
into the same blocks. Where both have data, their labels are swapped at random, which keeps what
they share. Blocks that only one has are dealt out anew. The joint counts never change, so one
fitted partition serves every permutation.

That is exact if the blocks are independent. Slow plant data can remember longer than any block
that a sample can afford, so the permuted values are widened by the dependence that is left.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.markov.counts import Counts, transitions
from stillwatch_engine.markov.partition import Partition, k_ln_k
from stillwatch_engine.markov.symbols import MISSING

FEWEST_BLOCKS = 12  # in a sample; with fewer, no p-value could be small
MOST_BLOCKS = 64
MEMORIES_A_BLOCK = 4
_BINS = 1024
_UNSEEN_DEPENDENCE = 0.01  # about the error of its estimate, which is taken on the safe side
_MOST_DEPENDENCE = 0.2  # beyond this, it is a change within a sample, which must not hide itself
_CELLS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Sample:
    """A series of symbols, as its complete transitions."""

    bits: int
    index: Ints  # the period in which each transition ends, increasing
    codes: Ints

    @classmethod
    def of(cls, symbols: Ints, bits: int, order: int, index: Ints | None = None) -> "Sample":
        codes = transitions(symbols, bits, order, index)
        whole = np.flatnonzero(codes != MISSING)
        return cls(bits, whole if index is None else index[whole], codes[whole])

    @cached_property
    def counts(self) -> Counts:
        return Counts.tally(self.bits, self.codes)

    @cached_property
    def places(self) -> Ints:
        """Where each transition's code is in ``counts``."""
        return np.searchsorted(self.counts.codes, self.codes)

    @cached_property
    def memory(self) -> float:
        """In transitions, the longest autocorrelation time of any sensor's bit or its crossings."""
        size = -(-len(self.codes) // _BINS)
        starts = np.arange(0, len(self.codes) - size + 1, size)
        series = [
            np.add.reduceat(masks[: starts[-1] + size] >> bit & 1, starts)
            for masks in (self.codes, self.codes ^ self.codes >> self.bits)
            for bit in range(self.bits)
        ]
        return size * max(_autocorrelation_time(binned - binned.mean()) for binned in series)


def p_value(
    a: Sample, b: Sample, joint: Partition, permutations: int = 999, seed: int = 0
) -> float:
    """The chance of a pooled d_α this large if both samples follow one law.

    ``joint`` is the model fitted to ``a.counts + b.counts``.
    """
    edges = _half_block_edges(a, b)
    halves = [_tables(sample, joint, edges) for sample in (a, b)]
    ours, theirs = (table[::2] + table[1::2] for table in halves)
    has_ours, has_theirs = ours.sum(axis=1) > 0, theirs.sum(axis=1) > 0
    shared, lone = has_ours & has_theirs, has_ours ^ has_theirs

    # Each row of ``dealt`` says which pieces the first sample gets. Row 0 is what happened.
    rng = np.random.default_rng(seed)
    swaps = rng.random((permutations + 1, shared.sum())) < 0.5
    deals = rng.permuted(np.tile(has_ours[lone], (permutations + 1, 1)), axis=1)
    swaps[0], deals[0] = False, has_ours[lone]
    dealt = np.hstack([swaps, deals]).astype(np.float64)
    pieces = np.vstack([(theirs - ours)[shared], (ours + theirs)[lone]]).astype(np.float64)
    base, total = ours[shared].sum(axis=0), (ours + theirs).sum(axis=0)

    terms = k_ln_k(np.arange(joint.n + 1))
    signs = np.where(np.arange(len(total)) < joint.parts, -1.0, 1.0)
    gains = []
    for rows in np.array_split(dealt, -(-len(dealt) * len(total) // _CELLS_AT_ONCE)):
        first = (rows @ pieces).astype(np.int64) + base
        gains.append((terms[first] + terms[total - first] - terms[total]) @ signs)
    numerators = np.concatenate(gains)
    rho = _dependence(halves[0], halves[1], joint) + _UNSEEN_DEPENDENCE
    return float(np.mean(numerators * (1 + rho) / (1 - rho) >= numerators[0] - 1e-6))


def adjusted(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's adjustment, which bounds the share of false findings among many.

    Block permutations cannot give very small p-values, so a rule that needs them, such as Holm's,
    finds nothing among many units however plainly they differ.

    >>> adjusted(np.array([0.01, 0.04, 0.03]))
    array([0.03, 0.04, 0.04])
    """
    falling, n = np.argsort(-p_values), len(p_values)
    result = np.empty(n)
    result[falling] = np.minimum.accumulate(p_values[falling] * n / np.arange(n, 0, -1))
    return result


def _autocorrelation_time(centred: Floats) -> float:
    """1 + 2 Σ ρ, summed until the first lag at which ρ is no longer positive."""
    covariances = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * _BINS)) ** 2)[: len(centred)]
    if covariances[0] < 1e-9:
        return 1.0
    positive = np.logical_and.accumulate(covariances > 0)
    return float(2 * covariances[positive].sum() / covariances[0] - 1)


def _half_block_edges(a: Sample, b: Sample) -> Ints:
    """Where each half of a block begins. Periods in which neither sample has data take no room."""
    shorter, longer = sorted((len(a.codes), len(b.codes)))
    size = max(MEMORIES_A_BLOCK * max(a.memory, b.memory), longer / MOST_BLOCKS)
    size = max(min(size, shorter / FEWEST_BLOCKS), longer / (8 * MOST_BLOCKS))
    periods = np.sort(np.concatenate([a.index, b.index]), kind="stable")
    periods = periods[np.diff(periods, prepend=periods[0] - 1) > 0]
    halves = 2 * round(len(periods) / max(size, 1))
    return periods[np.arange(halves) * len(periods) // halves]


def _tables(sample: Sample, joint: Partition, edges: Ints) -> Ints:
    """A row for each stretch of time: its count in each part, then in each cell that is in use."""
    lengths = np.diff(np.searchsorted(sample.index, edges), append=len(sample.index))
    row = np.repeat(np.arange(len(edges)), lengths)
    used = np.flatnonzero(joint.table)
    cells = joint.cells(sample.counts.codes)
    width = joint.parts + len(used)
    columns = cells // joint.table.shape[1], joint.parts + np.searchsorted(used, cells)
    places = np.concatenate([row * width + column[sample.places] for column in columns])
    return np.bincount(places, minlength=len(edges) * width).reshape(-1, width)


def _dependence(ours: Ints, theirs: Ints, joint: Partition) -> float:
    """The correlation between what the model leaves unexplained in neighbouring half blocks."""
    part, symbol = np.nonzero(joint.table)
    joint_counts = joint.table[part, symbol]
    chance = joint_counts / joint.table.sum(axis=1)[part]
    left, right = (
        (table[:, joint.parts :] - table[:, part] * chance) / np.sqrt(joint_counts)
        for table in (ours, theirs)
    )
    has_ours, has_theirs = ours.any(axis=1), theirs.any(axis=1)
    covariance = variance = 0.0
    for rows in (has_ours & has_theirs, has_ours & ~has_theirs, has_theirs & ~has_ours):
        if len(residuals := (left - right)[rows]) > 2:
            residuals -= residuals.mean(axis=0)  # which lowers the correlation by 1 / len
            squares = np.sum(residuals**2)
            covariance += np.sum(residuals[1:] * residuals[:-1]) + squares / len(residuals)
            variance += squares
    return float(np.clip(covariance / variance, 0, _MOST_DEPENDENCE)) if variance > 1e-9 else 0.0
