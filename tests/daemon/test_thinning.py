import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch.reports.thinning import thin


def drawn(line):
    return [(t, v) for t, v in zip(line.time, line.value, strict=True) if v is not None]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 9), st.none() | st.integers(-99, 99)), max_size=200),
    st.integers(1, 30),
    st.lists(st.tuples(st.integers(0, 500), st.integers(0, 500)), max_size=3),
)
def test_only_real_samples_are_drawn_and_the_extremes_are_among_them(rows, buckets, detail):
    times = np.cumsum([step for step, _ in rows], dtype=float)
    values = np.array([value for _, value in rows], dtype=float)
    [line] = thin(times, values, gap=5, buckets=buckets, detail=detail)
    samples = [(t, v) for t, v in zip(times, values, strict=True) if not np.isnan(v)]
    assert set(drawn(line)) <= set(samples)
    assert line.time == sorted(line.time)
    for extreme in (min, max):
        kept = extreme((v for _, v in drawn(line)), default=None)
        assert kept == extreme((v for _, v in samples), default=None)


def test_spikes_of_one_sample_survive_a_year_at_their_own_times():
    times = 60.0 * np.arange(525_600)
    values = np.random.default_rng(1).normal(size=(len(times), 2))
    values[123_457, 0], values[400_001, 1] = 50, -50
    first, second = thin(times, values)
    assert len(first.time) <= 1002
    assert (times[123_457], 50) in drawn(first)
    assert (times[400_001], -50) in drawn(second)


def test_a_line_breaks_at_a_gap_in_the_times_and_at_missing_values():
    times = np.array([0.0, 1, 2, 10, 11, 12, 13])
    [line] = thin(times, np.array([1, 2, 3, 4, 5, np.nan, 7]), gap=1.5)
    assert line.value == [1, 2, 3, None, 4, 5, None, 7]


def test_a_range_of_detail_keeps_every_sample():
    times = np.arange(100_000.0)
    [line] = thin(times, np.sin(times), detail=[(5000, 5200)])
    assert set(range(5000, 5200)) <= set(line.time)


def test_rounding_keeps_small_changes_in_large_and_tiny_values():
    [line] = thin(np.arange(4.0), np.array([101325.1, 101325.2, 1.23456789e-9, 0.0]))
    assert line.value == [101325.1, 101325.2, 1.234568e-9, 0.0]
