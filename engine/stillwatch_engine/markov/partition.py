"""The partition Markov model: contexts that predict alike share one part, chosen by BIC.

García and González-López, "Minimal Markov Models" (2010). Every likelihood here is a sum of
k ln k over integer counts, which the compiled loops read from a table.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from stillwatch_engine.arrays import Floats, Ints
from stillwatch_engine.compiled import compiled
from stillwatch_engine.markov.counts import Counts

# Merging is quadratic, so only this many contexts, the most frequent, start as parts of their own.
# The others join by moves.
MOST_PARTS = 1024
_MOST_ROUNDS = 100
_GAIN = 1e-7  # a smaller gain may be rounding, and two moves could then undo each other for ever


@dataclass(frozen=True)
class Partition:
    """A fitted model."""

    contexts: Ints  # those that were seen, increasing
    labels: Ints  # the part of each
    table: Ints  # [parts, alphabet], the paper's N(L, a)
    alpha: float

    @property
    def parts(self) -> int:
        return len(self.table)

    @property
    def n(self) -> int:
        return int(self.table.sum())

    @property
    def log_likelihood(self) -> float:
        return log_likelihood(self.table)

    @property
    def bic(self) -> float:
        """The paper's equation 1."""
        cost = part_cost(self.table.shape[1], self.n, self.alpha)
        return self.log_likelihood - self.parts * cost

    @property
    def predictive_ability(self) -> float:
        """The share of the sample's symbols that were the likeliest one after their context."""
        return int(self.table.max(axis=1).sum()) / self.n

    def cells(self, codes: Ints) -> Ints:
        """Where these transitions lie in the flattened table. Their contexts must be known."""
        alphabet = self.table.shape[1]
        parts = self.labels[np.searchsorted(self.contexts, codes // alphabet)]
        cells: Ints = parts * alphabet + codes % alphabet
        return cells

    def tabulate(self, counts: Counts) -> Ints:
        """N(L, a) for a part of the sample that was fitted."""
        cells = np.bincount(self.cells(counts.codes), counts.times, self.table.size)
        return cells.astype(np.int64).reshape(self.table.shape)


def k_ln_k(counts: Ints) -> Floats:
    return np.asarray(counts * np.log(np.maximum(counts, 1)), np.float64)


def log_likelihood(table: Ints) -> float:
    return float(k_ln_k(table).sum() - k_ln_k(table.sum(axis=1)).sum())


def part_cost(alphabet: int, n: int, alpha: float) -> float:
    return (alphabet - 1) / alpha * log(n)


def fit(counts: Counts, alpha: float = 2.0) -> Partition:
    """Merge the parts that lose least while BIC gains, move single contexts, and repeat.

    >>> from stillwatch_engine.markov import count
    >>> model = fit(count(np.tile([0, 1, 2, 1, 3], 100), bits=2, order=1))
    >>> model.contexts, model.labels, round(model.predictive_ability, 2)
    (array([0, 1, 2, 3]), array([2, 0, 2, 1]), 0.8)
    """
    if not len(counts.codes):
        raise ValueError("a model needs at least one transition")
    contexts, first, owner = np.unique(
        counts.codes >> counts.bits, return_index=True, return_inverse=True
    )
    starts, symbols = np.append(first, len(owner)), counts.codes & (counts.alphabet - 1)
    terms = k_ln_k(np.arange(counts.n + 1))
    cost = part_cost(counts.alphabet, counts.n, alpha)

    def by_symbol(labels: Ints, parts: int) -> Ints:
        placed = labels[owner] >= 0
        cells = (symbols * parts + labels[owner])[placed]
        table = np.bincount(cells, counts.times[placed], counts.alphabet * parts)
        return table.astype(np.int64).reshape(counts.alphabet, parts)

    labels = _first_parts(starts, symbols, counts.times)
    for _ in range(_MOST_ROUNDS):
        parts = int(labels.max()) + 1
        table = by_symbol(labels, parts)
        into, nearest = np.arange(parts), np.zeros(parts, np.int64)
        losses, row = np.empty((parts, parts)), np.empty(parts)
        _merge(table, table.sum(axis=0), terms, cost, into, np.arange(parts), nearest, losses, row)
        labels = _renumbered(np.where(labels >= 0, into[labels], -1))

        parts = min(int(labels.max()) + 2, MOST_PARTS)  # a context may leave for an empty part
        table = by_symbol(labels, parts)
        sizes, row = table.sum(axis=0), np.empty(parts)
        moved = _move(starts, symbols, counts.times, labels, table, sizes, terms, cost, row)
        labels = _renumbered(labels)
        if not moved:
            break
    return Partition(contexts, labels, by_symbol(labels, int(labels.max()) + 1).T.copy(), alpha)


def _first_parts(starts: Ints, symbols: Ints, times: Ints) -> Ints:
    """A part for each context, or -1. Those with one and the same successor merge at no loss."""
    certain = np.diff(starts) == 1
    labels = _renumbered(np.where(certain, symbols[starts[:-1]] + len(times), starts[:-1]))
    sizes = np.bincount(labels, np.add.reduceat(times, starts[:-1]))
    kept = np.isin(labels, np.argsort(-sizes, kind="stable")[:MOST_PARTS])
    return _renumbered(np.where(kept, labels, -1))


def _renumbered(labels: Ints) -> Ints:
    """The same parts, numbered from 0 without holes; -1 stays."""
    rank = np.cumsum(np.bincount(labels[labels >= 0]) > 0) - 1
    return np.where(labels >= 0, rank[labels], -1)


@compiled
def _merge(
    table: Ints,
    sizes: Ints,
    terms: Floats,
    cost: float,
    into: Ints,
    alive: Ints,
    nearest: Ints,
    losses: Floats,
    row: Floats,
) -> None:
    """Greedy merging of the columns of ``table``; ``into`` gets the part that each ends in.

    The first ``live`` columns are the parts left, and ``alive`` holds their first numbers.
    """
    live = len(sizes)
    for part in range(live):
        _losses(table, sizes, terms, part, part, row)
        losses[part, part] = np.inf
        for other in range(part):
            losses[part, other] = losses[other, part] = row[other]
    for part in range(live):
        nearest[part] = _least(losses[part], alive, live)
    while live > 1:
        at = 0
        for place in range(live):
            row[place] = losses[alive[place], nearest[alive[place]]]
            if row[place] < row[at]:
                at = place
        if row[at] >= cost:
            break
        kept, gone, hole = alive[at], nearest[alive[at]], 0
        while alive[hole] != gone:
            hole += 1
        live -= 1
        for symbol in range(len(table)):
            table[symbol, at] += table[symbol, hole]
            table[symbol, hole] = table[symbol, live]
        sizes[at] += sizes[hole]
        sizes[hole], alive[hole] = sizes[live], alive[live]
        if at == live:
            at = hole
        for part in range(len(into)):
            if into[part] == gone:
                into[part] = kept

        _losses(table, sizes, terms, at, live, row)
        row[at] = np.inf
        for place in range(live):
            losses[kept, alive[place]] = losses[alive[place], kept] = row[place]
        for place in range(live):
            part = alive[place]
            if nearest[part] == kept or nearest[part] == gone:
                nearest[part] = _least(losses[part], alive, live)
            elif row[place] < losses[part, nearest[part]]:
                nearest[part] = kept


@compiled
def _losses(table: Ints, sizes: Ints, terms: Floats, part: int, live: int, row: Floats) -> None:
    """The log-likelihood lost by merging ``part`` with each other one of the first ``live``."""
    top = len(terms) - 1  # only the part's meaningless sum with itself can pass it
    own = sizes[part]
    for other in range(live):
        row[other] = terms[min(own + sizes[other], top)] - terms[own] - terms[sizes[other]]
    for symbol in range(len(table)):
        own = table[symbol, part]
        if own:
            for other in range(live):
                theirs = table[symbol, other]
                row[other] -= terms[min(own + theirs, top)] - terms[own] - terms[theirs]


@compiled
def _least(losses: Floats, alive: Ints, live: int) -> int:
    best: int = alive[0]
    for place in range(live):
        if losses[alive[place]] < losses[best]:
            best = alive[place]
    return best


@compiled
def _move(
    starts: Ints,
    symbols: Ints,
    times: Ints,
    labels: Ints,
    table: Ints,
    sizes: Ints,
    terms: Floats,
    cost: float,
    gains: Floats,
) -> int:
    """Take each context out and put it in the part where BIC gains most; say how many moved."""
    moved = 0
    for context in range(len(labels)):
        old, size = labels[context], 0
        for cell in range(starts[context], starts[context + 1]):
            size += times[cell]
            if old >= 0:
                table[symbols[cell], old] -= times[cell]
                sizes[old] -= times[cell]
        for part in range(len(sizes)):
            gains[part] = terms[sizes[part]] - terms[sizes[part] + size]
            if sizes[part] == 0:
                gains[part] -= cost
        for cell in range(starts[context], starts[context + 1]):
            for part in range(len(sizes)):
                held = table[symbols[cell], part]
                gains[part] += terms[held + times[cell]] - terms[held]
        new = max(old, 0)
        for part in range(len(sizes)):
            if gains[part] > gains[new] + _GAIN:
                new = part
        for cell in range(starts[context], starts[context + 1]):
            table[symbols[cell], new] += times[cell]
        sizes[new] += size
        labels[context] = new
        moved += new != old
    return moved
