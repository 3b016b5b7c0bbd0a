from collections import Counter
from itertools import combinations
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from scipy.special import xlogy

from stillwatch_engine.markov import (
    Counts,
    choose_sensors,
    count,
    cut_points,
    default_order,
    dissimilarity,
    fit,
    symbolise,
)
from stillwatch_engine.markov.dendrogram import dendrogram

seeded = settings(derandomize=True, deadline=None, max_examples=60)
seeds = st.integers(0, 2**32)


def counts_of(table):
    bits = table.shape[1].bit_length() - 1
    return Counts(bits, np.flatnonzero(table), table[table > 0])


def likelihood(table, labels):
    parts = np.array([table[labels == part].sum(axis=0) for part in np.unique(labels)])
    return xlogy(parts, parts / np.maximum(parts.sum(axis=1, keepdims=True), 1)).sum()


def bic(table, labels, alpha=2):
    penalty = (table.shape[1] - 1) * len(set(labels)) / alpha * log(table.sum())
    return likelihood(table, np.array(labels)) - penalty


def all_partitions(size):
    if size == 1:
        return [[0]]
    return [[*rest, last] for rest in all_partitions(size - 1) for last in range(max(rest) + 2)]


def random_table(rng, contexts, alphabet):
    laws = rng.dirichlet(np.full(alphabet, 0.7), 3)[rng.integers(0, 3, contexts)]
    return rng.multinomial(rng.integers(1, 120, contexts), laws)


def chain(laws, n, rng):
    """A chain of order 2 on four symbols, from the law after each of the 16 contexts."""
    bounds, symbols = np.cumsum(laws, axis=1).tolist(), [0, 0]
    for draw in rng.random(n).tolist():
        symbols.append(sum(draw > bound for bound in bounds[4 * symbols[-2] + symbols[-1]][:3]))
    return np.array(symbols)


PLANTED = np.arange(16) * 7 % 3
LAWS = np.array([[0.6, 0.2, 0.1, 0.1], [0.1, 0.1, 0.3, 0.5], [0.2, 0.45, 0.3, 0.05]])[PLANTED]


def test_fit_against_exhaustive_search():
    rng, partitions, shortfalls = np.random.default_rng(0), all_partitions(6), []
    for case in range(100):
        table = random_table(rng, 6, (2, 4)[case % 2])
        model = fit(counts_of(table))
        assert model.bic == pytest.approx(bic(table, model.labels))
        shortfalls.append(max(bic(table, labels) for labels in partitions) - model.bic)
    assert np.mean(np.array(shortfalls) < 1e-6) >= 0.97
    assert max(shortfalls) < 1


@seeded
@given(seeds, st.sampled_from([0.5, 2, 20]))
def test_no_merge_or_move_improves_a_fit(seed, alpha):
    table = random_table(np.random.default_rng(seed), 25, 4)
    model = fit(counts_of(table), alpha)
    labels, parts = model.labels, range(model.parts)
    merged = [np.where(labels == a, b, labels) for a, b in combinations(parts, 2)]
    moved = [np.where(np.arange(25) == c, part, labels) for c in range(25) for part in parts]
    assert max(bic(table, other, alpha) for other in merged + moved) <= model.bic + 1e-6


def test_a_planted_partition_is_recovered():
    model = fit(count(chain(LAWS, 20_000, np.random.default_rng(1)), 2, 2))
    assert model.parts == len(set(zip(model.labels, PLANTED, strict=True))) == 3
    assert model.predictive_ability == pytest.approx(0.52, abs=0.02)


def test_a_planted_partition_of_more_contexts_than_are_merged():
    rng = np.random.default_rng(2)
    planted = rng.integers(0, 4, 5000)
    model = fit(counts_of(rng.multinomial(200, rng.dirichlet(np.ones(32), 4)[planted])))
    assert model.parts == len(set(zip(model.labels, planted, strict=True))) == 4


def test_the_highest_order_fits_and_a_higher_one_is_refused():
    symbols = np.random.default_rng(3).integers(0, 32, 30_000)
    assert fit(count(symbols, 5, 11)).n == 30_000 - 11
    with pytest.raises(ValueError, match="from 1 to 11"):
        count(symbols, 5, 12)


@seeded
@given(st.lists(st.tuples(st.integers(-1, 3), st.sampled_from([1, 1, 1, 2]))), st.integers(1, 3))
def test_no_context_spans_a_gap(rows, order):
    symbols, steps = np.array(rows, dtype=int).reshape(-1, 2).T
    index = np.cumsum(steps)
    at = {int(i): int(symbol) for i, symbol in zip(index, symbols, strict=True) if symbol >= 0}
    runs = ([at.get(i - lag) for lag in range(order, -1, -1)] for i in at)
    expected = Counter(int("".join(map(str, run)), 4) for run in runs if None not in run)
    counts = count(symbols, 2, order, index)
    assert dict(zip(counts.codes.tolist(), counts.times.tolist(), strict=True)) == expected


def test_both_forms_follow_equation_4():
    rng = np.random.default_rng(4)
    a, b = count(chain(LAWS, 5000, rng), 2, 2), count(chain(0.8 * LAWS + 0.05, 3000, rng), 2, 2)
    one, two = (np.bincount(c.codes, c.times, 64).reshape(16, 4) for c in (a, b))

    def equation_4(first, second, joint):
        gain = likelihood(one, first) + likelihood(two, second) - likelihood(one + two, joint)
        k1, k2, k = (len(set(labels)) for labels in (first, second, joint))
        return 3 * gain / (3 * (k1 * log(5000) + k2 * log(3000) - k * log(8000)))

    first, second, joint = (fit(c, 3).labels for c in (a, b, a + b))
    d = dissimilarity(a, b, 3)
    assert d.pooled == pytest.approx(equation_4(joint, joint, joint))
    assert d.separate == pytest.approx(equation_4(first, second, joint))
    assert dissimilarity(b, a, 3).pooled == pytest.approx(d.pooled)


def test_separate_is_absent_where_its_denominator_is_not_positive():
    law = np.array([[26, 14], [14, 26]])
    half = counts_of(law * 2 // 3)
    assert (fit(half).parts, fit(half + half).parts) == (2, 2)
    half = counts_of(law // 2)
    assert (fit(half).parts, fit(half + half).parts) == (1, 2)
    assert dissimilarity(half, half).separate is None


def test_the_gap_between_different_and_equal_laws_grows_with_n():
    rng, gaps = np.random.default_rng(5), []
    for n in (1000, 6000, 36_000):
        a, same, other = (count(chain(w, n, rng), 2, 2) for w in (LAWS, LAWS, 0.8 * LAWS + 0.05))
        assert dissimilarity(a, same).pooled < 0.5
        gaps.append(dissimilarity(a, other).pooled - dissimilarity(a, same).pooled)
    assert 0 < 2 * gaps[0] < gaps[1] < gaps[2] / 2


def test_the_default_order_is_exact_at_powers_of_the_alphabet():
    assert [default_order(n, 5) for n in (1, 1023, 1024, 32_767, 32_768)] == [1, 1, 2, 2, 3]


def test_ties_at_the_median_still_split():
    shut, wide_open = np.r_[np.zeros(80), np.ones(20)], np.r_[np.ones(80), np.zeros(20)]
    values = np.column_stack([shut, wide_open, np.ones(100)])
    assert Counter(symbolise(values, cut_points(values)).tolist()) == {0b010: 80, 0b001: 20}


def test_sensors_are_chosen_for_being_alive_complete_and_unlike():
    a, b = np.random.default_rng(6).normal(size=(2, 1000, 7))
    for values in (a, b):
        values[:, 0] = 1.0
        values[:, 2] = 3 * values[:, 1]
    a[:, 3] = 5.0  # constant in one unit only: a real difference
    b[100:, 4] = np.nan
    b[:, 5] = np.nan
    assert choose_sensors([a, b], 8) == ([1, 2, 3, 6], {0: "constant", 4: "missing", 5: "missing"})
    assert choose_sensors([a, b], 3)[0] == [1, 3, 6]


@seeded
@given(seeds, st.integers(2, 12))
def test_dendrogram_equals_scipys(seed, size):
    condensed = np.random.default_rng(seed).random(size * (size - 1) // 2)
    heights, branches = np.zeros((size, size)), [dendrogram(squareform(condensed))]
    for branch in branches:
        heights[np.ix_(branch.leaves, branch.leaves)] = branch.height
        branches += branch.children
    assert squareform(heights) == pytest.approx(cophenet(linkage(condensed, "average")))
