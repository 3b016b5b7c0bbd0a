import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch_engine.sampling.grid import NO_READINGS, Grid, Readings
from stillwatch_engine.settings import Settings

TWINS = Settings(("a", "b"), ("x", "y"), 10.0, 100, ("feed",), ("mode",), holds=(3, 3), twin_wait=4)
A_X, A_Y, A_FEED, A_MODE, B_X = range(5)


def readings(items, lasting=False):
    channel, time, value = zip(*items, strict=True)
    return Readings(
        np.array(channel),
        (np.array(time) * 1e6).astype(np.int64),
        np.array(value, float),
        np.full(len(items), lasting),
    )


def rows(grid, *batches, finish=True):
    """(index, present, values, fresh) for each row, with None for NaN."""
    made = [samples for batch in batches for samples in grid.add(batch)]
    made += grid.add(NO_READINGS, finish=finish)
    return [
        (index, present.tolist(), np.where(np.isnan(values), None, values).tolist(), fresh.tolist())
        for samples in made
        for index, present, values, fresh in zip(*vars(samples).values(), strict=True)
    ]


def series(made, unit, tag):
    return {index: values[unit][tag] for index, present, values, _ in made if present[unit]}


def test_readings_are_averaged_and_a_sample_closes_after_its_lateness():
    grid = Grid.create(Settings(("a",), ("x",), 10.0, 100))
    assert rows(grid, readings([(0, 0, 1), (0, 29.9, 7), (0, 9, 3)]), finish=False) == []
    assert series(rows(grid, readings([(0, 30, 0)]), finish=False), 0, 0) == {0: 2.0}
    assert series(rows(grid, readings([(0, 5, 99)])), 0, 0) == {1: 3.0, 2: 7.0, 3: 0.0}
    assert grid.late(0) == 1


def test_a_value_holds_and_then_is_missing_while_the_others_go_on():
    made = rows(
        Grid.create(TWINS), readings([(A_Y, 0, 5)] + [(A_X, t, 1) for t in range(0, 60, 10)])
    )
    assert list(series(made, 0, 1).values()) == [5, 5, 5, 5, None, None]
    assert [fresh[0][1] for *_, fresh in made] == [True] + [False] * 5


def test_bad_quality_ends_a_hold_even_of_a_lasting_value_and_moves_no_clock():
    grid = Grid.create(TWINS)
    ticks = [(A_X, t, 1) for t in range(0, 100, 10)]
    first = readings([(A_Y, 0, 5), *ticks[:8]], lasting=True)
    made = rows(grid, first, readings([(A_Y, 10**6, np.nan), *ticks[8:]]))
    assert list(series(made, 0, 1).values()) == [5] * 8 + [None] * 2
    assert grid.clock(0) == 90


def test_a_gap_of_years_makes_only_the_held_samples():
    made = rows(Grid.create(TWINS), readings([(A_X, 0, 1), (A_X, 1e9, 2)]))
    assert series(made, 0, 0) == {0: 1, 1: 1, 2: 1, 3: 1, 10**8: 2}


def test_conditions_move_no_clock_and_stand_even_when_late():
    grid = Grid.create(TWINS)
    items = [(A_FEED, 0, 40), *((A_X, t, 1) for t in range(0, 60, 10)), (A_FEED, 5, 50)]
    made = rows(grid, readings([*items, (A_FEED, 10**6, 60), (A_X, 60, 1)]))
    assert list(series(made, 0, 2).values()) == [40, 40, 40, 50, 50, 50, 60]
    assert grid.clock(0) == 60


def test_a_state_keeps_its_last_value_rather_than_a_mean():
    made = rows(Grid.create(TWINS), readings([(A_X, 0, 1), (A_MODE, 1, 7), (A_MODE, 2, 9)]))
    assert series(made, 0, 3) == {0: 9}


def test_twins_share_rows_within_the_wait_and_across_a_joint_gap():
    times = [*range(0, 100, 10), *range(10**6, 10**6 + 100, 10)]
    items = [item for t in times for item in ((A_X, t, 1), (B_X, t, 2))]
    assert all(
        present == [True, True] for _, present, *_ in rows(Grid.create(TWINS), readings(items))
    )


def test_a_unit_goes_on_without_its_twin_whose_backlog_follows():
    grid = Grid.create(TWINS)
    together = [item for t in range(0, 50, 10) for item in ((A_X, t, 1), (B_X, t, 2))]
    alone = rows(grid, readings(together + [(A_X, t, 1) for t in range(50, 500, 10)]), finish=False)
    assert list(series(alone, 0, 0)) == list(range(47))
    backlog = rows(grid, readings([(B_X, t, 2) for t in range(50, 500, 10)]))
    assert list(series(alone + backlog, 1, 0)) == list(range(50))
    assert grid.late(1) == 0


def test_two_jumps_while_the_twin_is_awaited_lose_nothing():
    grid = Grid.create(Settings(("a", "b"), ("x",), 1.0, 100))
    items = [(u, t, t) for t in range(10) for u in (0, 1)]
    items += [(0, t, t) for t in (*range(10, 22), 60, 100)]
    made = [index for index, present, *_ in rows(grid, readings(items)) if present[0]]
    assert made == [*range(37), *range(60, 76), 100]


streams = st.lists(
    st.tuples(
        st.integers(0, 7), st.sampled_from([-35, -8, 0, 1, 4, 10, 10, 25, 400]), st.booleans()
    ),
    min_size=1,
    max_size=150,
)


def stream(steps):
    times = np.cumsum([step for _, step, _ in steps]) + 10_000
    return [
        (channel, time, np.nan if bad and at % 4 == 0 else float(at))
        for at, ((channel, _, bad), time) in enumerate(zip(steps, times, strict=True))
    ]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(streams, st.integers(1, 20))
def test_batching_changes_nothing(steps, size):
    whole = readings(stream(steps))
    pieces = [whole[start : start + size] for start in range(0, len(whole), size)]
    assert rows(Grid.create(TWINS), *pieces) == rows(Grid.create(TWINS), whole)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(streams)
def test_fresh_samples_are_the_means_of_the_readings_that_came_in_time(steps):
    items, clocks, expected = stream(steps), {}, {}
    for channel, time, value in items:
        unit, tag = divmod(channel, 4)
        if tag < 2 and not np.isnan(value):
            clocks[unit] = max(clocks.get(unit, time), time)
            if clocks[unit] < (time // 10 + 1) * 10 + 20:
                expected.setdefault((unit, tag, time // 10), []).append(value)
    made = rows(Grid.create(TWINS), readings(items))
    found = {
        (unit, tag, index): values[unit][tag]
        for index, _, values, fresh in made
        for unit in range(2)
        for tag in range(2)
        if fresh[unit][tag]
    }
    assert found == {key: sum(values) / len(values) for key, values in expected.items()}
    for unit in range(2):
        order = [index for index, present, *_ in made if present[unit]]
        assert order == sorted(set(order))
