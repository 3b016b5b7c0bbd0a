import numpy as np
import pytest
from scipy.signal import lfilter

from stillwatch_engine.markov import Sample, Series, cut_points, fit, p_value, study, symbolise


def wander(rng, rows, memory, sensors=3):
    noise = rng.normal(size=(rows + 500, sensors))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[500:]


def rejected(pairs, feed, shift, memory=0.9, rows=3000):
    """The share of pairs rejected at 5%. The second sample starts ``shift`` rows later."""
    rng, index, found = np.random.default_rng(0), np.arange(rows + shift), 0
    for seed in range(pairs):
        shared = feed * wander(rng, rows + shift, 0.98)
        units = (shared + wander(rng, rows + shift, own) for own in (0.9, memory))
        first, second = (symbolise(values, cut_points(values)) for values in units)
        a = Sample.of(first[:rows], 3, 2, index[:rows])
        b = Sample.of(second[shift:], 3, 2, index[shift:])
        found += p_value(a, b, fit(a.counts + b.counts), 99, seed) <= 0.05
    return found / pairs


@pytest.mark.parametrize(("feed", "shift"), [(0, 0), (2, 0), (0, 3000), (2, 3000), (2, 1400)])
def test_at_most_7_percent_of_400_equal_pairs_are_rejected(feed, shift):
    assert rejected(400, feed, shift) <= 0.07


@pytest.mark.parametrize(("feed", "shift"), [(0, 0), (1, 0), (0, 3000)])
def test_faster_dynamics_are_rejected(feed, shift):
    assert rejected(40, feed, shift, memory=0.7) >= 0.8


def units(*memories, rows=4000):
    rng = np.random.default_rng(1)
    return [Series(f"u{k}", np.arange(rows), wander(rng, rows, m)) for k, m in enumerate(memories)]


def test_the_papers_layout():
    result = study(units(0.9, 0.6, rows=4001))
    assert [(it.name, it.rows) for it in result.portions] == [
        ("u0 1/2", 2000),
        ("u0 2/2", 2001),
        ("u1 1/2", 2000),
        ("u1 2/2", 2001),
    ]
    assert result.order == 3
    assert [branch.leaves for branch in result.tree.children] == [(0, 1), (2, 3)]
    verdicts = [pair.p_adjusted and pair.p_adjusted <= 0.05 for pair in result.pairs]
    assert verdicts == [False, True, None, None, True, False]


def test_a_copy_at_another_level_is_identical():
    (unit,) = units(0.9)
    (pair,) = study([unit, Series("copy", unit.index, 2 * unit.values + 50)], split=1).pairs
    assert (pair.pooled, pair.p_value) == (pytest.approx(0, abs=1e-9), 1)


def test_very_unequal_lengths_can_be_compared():
    short, long = units(0.9, rows=24)[0], units(0.9, 0.9, rows=50_000)[1]
    (pair,) = study([short, long], split=1).pairs
    assert 0 < pair.p_value <= 1 and pair.pooled >= 0


@pytest.mark.parametrize("phase", [0, 10, 30, 45, 59])
def test_jitter_makes_no_gaps(phase):
    times = 60 * np.arange(100, 600) + phase + np.random.default_rng(2).integers(-9, 10, 500)
    assert set(np.diff(Series.on_grid("u", times, np.ones((500, 1)), 60).index)) == {1}


def test_rows_in_one_period_are_averaged():
    values = np.array([[1, np.nan], [3, 5], [np.nan, np.nan], [7, np.nan]])
    series = Series.on_grid("u", np.array([600, 601, 660, 720]), values, 60)
    assert series.index.tolist() == [10, 12]
    np.testing.assert_equal(series.values, [[2, 5], [7, np.nan]])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"split": 1}, "nothing to compare"),
        ({"split": 500}, "at most 120"),
        ({"split": 100}, "u0 has 1,000 rows"),
        ({"order": 99}, "from 1 to 19"),
        ({"alpha": 0}, "alpha must be"),
        ({"alpha": float("nan")}, "alpha must be"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(ValueError, match=words):
        study(units(0.9, rows=1000), **arguments)
