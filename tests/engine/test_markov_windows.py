import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from stillwatch_engine.markov import Windows, count, cut_points, dissimilarity, symbolise
from stillwatch_engine.markov.sliding import SlidingCounts, project
from stillwatch_engine.sampling.observations import Observations
from stillwatch_engine.settings import DAY, Settings

SHORT = Settings(("a", "b"), tuple("vwxyz"), 60.0, learn=1500, windows=(DAY / 2, 7 * DAY))


def readings(rows, units=2, sensors=5, memory=0.95, seed=0):
    noise = np.random.default_rng(seed).normal(size=(rows, units, sensors))
    return lfilter([1], [1, -memory], noise, axis=0).round(2)


def observed(values, index=None, active=None):
    rows, units, _ = values.shape
    present = ~np.isnan(values).all(axis=2)
    index = np.arange(rows) + 29_000_000 if index is None else index
    active = present if active is None else present & active
    nothing = np.zeros((rows, units, 0))
    values = np.ascontiguousarray(values)
    return Observations(index, present, active, values, ~np.isnan(values), nothing, nothing)


def fed(rows, config=SHORT):
    windows = Windows.create(config)
    windows.update(rows)
    return windows


def gauges(windows):
    return {(c.unit, c.against, c.window): c.measure() for c in windows.comparisons()}


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 2**32), st.sampled_from([1, 2, 5, 61, 62, 700]), st.integers(1, 2))
def test_sliding_counts_equal_a_recount_under_any_batching_and_gaps(seed, span, order):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(1, 2500))
    jumps = [1, 2, 3, span, span + 1, span + 2, span + 3, span + 6, 10**9]
    index = np.cumsum(rng.choice(jumps, rows, p=[0.98] + [0.0025] * 8)) - 40
    bits, known = rng.integers(0, 8, rows), np.where(rng.random(rows) < 0.05, 5, 7)
    window = SlidingCounts.create(span)
    for part in np.split(np.arange(rows), np.sort(rng.integers(0, rows, rng.integers(0, 30)))):
        window.add(index[part], (known << 6 | bits & known)[part])

    whole = {int(at): int(bit) for at, bit, k in zip(index, bits, known, strict=True) if k == 7}
    recount = Counter(
        sum(whole[at - lag] << 3 * lag for lag in range(order + 1))
        for at in whole
        if at > index[-1] - span and all(at - lag in whole for lag in range(order + 1))
    )
    counts = project(window.entries(), 0b111, order)
    assert dict(zip(counts.codes.tolist(), counts.times.tolist(), strict=True)) == recount


def test_live_values_equal_the_batch_library():
    values = readings(5000)
    live = gauges(fed(observed(values)))
    single = values.astype(np.float32).astype(float)
    a, b = (symbolise(single[:, u], cut_points(single[:1500, u])) for u in range(2))
    assert len(live) == 6
    assert live["a", "b", 7 * DAY] == dissimilarity(count(a, 5, 2), count(b, 5, 2))
    assert live["a", "past", 7 * DAY] == dissimilarity(count(a[1498:], 5, 2), count(a[:1500], 5, 2))
    assert live["b", "past", DAY / 2] == dissimilarity(count(b[-721:], 5, 1), count(b[:1500], 5, 1))


@pytest.mark.parametrize("sensors", [1, 5, 12])
def test_batching_and_reading_the_gauges_change_nothing(sensors):
    rng = np.random.default_rng(sensors)
    values = readings(3000, sensors=sensors)
    values[rng.random(values.shape) < 0.01] = np.nan
    active = np.ones((3000, 2), bool)
    active[100:400, 0] = active[2000:2100, 1] = False
    rows = observed(values, np.cumsum(rng.choice([1, 4], 3000, p=[0.99, 0.01])), active)
    config = replace(SHORT, sensors=tuple(f"s{s}" for s in range(sensors)))
    pieces = Windows.create(config)
    for part in np.split(np.arange(3000), np.sort(rng.integers(0, 3000, 40))):
        pieces.update(rows[part])
        pieces.comparisons()
    assert len(gauges(pieces)) == 6
    assert gauges(pieces) == gauges(fed(rows, config))


def test_twins_are_compared_while_learning_and_the_past_soon_after():
    rows = observed(readings(400))
    config = replace(SHORT, learn=300)
    assert not gauges(fed(rows[:20], config))
    assert {key[1] for key in gauges(fed(rows[:100], config))} == {"b"}
    assert {key[1] for key in gauges(fed(rows[:320], config))} == {"b"}
    assert len(gauges(fed(rows[:370], config))) == 6


def test_changed_dynamics_show_against_the_past_and_the_twin():
    values = readings(9000)
    healthy = gauges(fed(observed(values)))
    values[1500:, 1] = readings(7500, memory=0.5, seed=1)[:, 1]
    changed = gauges(fed(observed(values)))
    assert changed["a", "past", 7 * DAY] == healthy["a", "past", 7 * DAY]
    for key in (("b", "past", 7 * DAY), ("a", "b", 7 * DAY)):
        assert changed[key].pooled > 1.5 * healthy[key].pooled


def test_a_comparison_is_a_copy():
    rows = observed(readings(4000))
    windows = fed(rows[:3000])
    taken, then = windows.comparisons(), gauges(windows)
    windows.update(rows[3000:])
    assert [c.measure() for c in taken] == list(then.values())


def test_a_stopped_unit_and_a_twin_far_behind_are_left_out():
    values = readings(4000)
    active = np.ones((4000, 2), bool)
    active[-5:, 1] = False
    assert {key[:2] for key in gauges(fed(observed(values, active=active)))} == {("a", "past")}
    values[3000:, 1] = np.nan
    assert [key[2] for key in gauges(fed(observed(values))) if key[1] == "b"] == [7 * DAY]


def test_dead_and_constant_sensors_take_no_other_with_them():
    values = readings(4000)
    values[:, :, 0] = 3.0
    values[np.arange(4000) % 10 > 0, 0, 1] = np.nan
    values[2000:, 1, 2] = np.nan
    used = {(c.unit, c.against, c.window): c.sensors for c in fed(observed(values)).comparisons()}
    assert used["a", "past", DAY / 2] == ("x", "y", "z")
    assert used["b", "past", DAY / 2] == ("w", "y", "z")
    assert used["a", "b", DAY / 2] == ("y", "z")


def test_units_that_never_move_are_equal():
    values = np.full((2000, 2, 5), 7.0)
    values[5, 0, 0], values[1700, 1, 1] = 1e300, np.inf
    assert [d.pooled for d in gauges(fed(observed(values))).values()] == [0.0] * 6


def test_a_wide_unit_uses_six_live_sensors_and_a_large_group_a_ring_of_pairs():
    values = readings(400, units=10, sensors=108)
    values[:, :, :50] = 1.0
    config = Settings(tuple("abcdefghij"), tuple(map(str, range(108))), 60.0, 300, windows=(DAY,))
    comparisons = fed(observed(values), config).comparisons()
    (sensors,) = {c.sensors for c in comparisons}
    assert len(sensors) == 6 and min(map(int, sensors)) >= 50
    twins = Counter(
        name for c in comparisons if c.against != "past" for name in (c.unit, c.against)
    )
    assert twins == dict.fromkeys("abcdefghij", 2)


@pytest.mark.parametrize(("period", "rows", "limit"), [(60, 10_080, 0.4e6), (1, 100_000, 2.5e6)])
def test_memory_is_bounded(period, rows, limit):
    data = observed(readings(3 * rows, units=1, memory=0))
    windows = Windows.create(Settings(("a",), SHORT.sensors, period, rows))
    for part in (data[: rows - 1], data[rows - 1 :]):
        windows.update(part)
        assert len(pickle.dumps(windows)) < limit
    assert len(gauges(windows)) == 2


def test_a_long_learning_time_is_thinned_alike_in_any_batches():
    rows, config = observed(readings(45_000)), replace(SHORT, learn=40_000)
    pieces = Windows.create(config)
    for start in range(0, 45_000, 777):
        pieces.update(rows[start : start + 777])
    assert gauges(pieces) == gauges(fed(rows, config))


def test_rebaseline_from_history_or_anew_and_its_undoing():
    values = readings(6000)
    values[2000:, 1] = readings(4000, memory=0.3, seed=2)[:, 1] + 1
    rows, key = observed(values), ("b", "past", DAY / 2)
    windows = fed(rows[:4000])
    before = gauges(windows)
    windows.rebaseline(1, None)
    assert key not in gauges(windows)
    windows.undo_rebaseline(1)
    assert gauges(windows) == before
    windows.rebaseline(1, rows[3000:4000])
    windows.update(rows[4000:])
    assert gauges(windows)[key].pooled < gauges(fed(rows))[key].pooled / 1.5
    windows.undo_rebaseline(1)
    windows.update(observed(readings(100), rows.index[-100:] + 100))
    assert key in gauges(windows)


def test_importing_loads_no_scipy_subpackage():
    heavy = "{'scipy.stats', 'scipy.cluster', 'scipy.signal', 'scipy.special', 'scipy.linalg'}"
    code = f"import sys, stillwatch_engine.markov; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
