import numpy as np
import pytest

from stillwatch_engine.sampling.grid import Samples
from stillwatch_engine.sampling.stops import Stops
from stillwatch_engine.settings import Indicator, Settings

SETTINGS = Settings(
    ("a",), ("p",), 60.0, 100, ("feed",), stopped_when="feed < 5", settle=2,
    indicators=(Indicator("fouling", "p / feed", limit=9),),
)  # fmt: skip


def observe(stops, feeds):
    values = np.array([[[80.0, feed]] for feed in feeds])
    count = len(feeds)
    samples = Samples(np.arange(count), np.ones((count, 1), bool), values, ~np.isnan(values))
    return stops.observe(samples, SETTINGS)


@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_a_stop_lasts_through_an_unknown_condition_and_then_settles(size):
    feeds = [np.nan, 40, 0, np.nan, np.nan, np.nan, 40, 40, 40, np.nan, 40]
    stops = Stops.create(1)
    parts = [
        observe(stops, feeds[at : at + size]).active[:, 0] for at in range(0, len(feeds), size)
    ]
    assert np.concatenate(parts).tolist() == [True] * 2 + [False] * 6 + [True] * 3


def test_states_follow_the_stop():
    stops, states = Stops.create(1), []
    for feed in (40, 0, 40, 40):
        observe(stops, [feed])
        states.append(stops.state(0))
    assert states == [None, "stopped", "settling", None]


def test_a_paused_unit_is_not_active():
    stops = Stops.create(1)
    stops.paused[0] = True
    assert not observe(stops, [40, 40]).active.any()


def test_an_indicator_is_unknown_where_its_arithmetic_fails():
    levels = observe(Stops.create(1), [40, 0]).indicators.ravel()
    np.testing.assert_equal(levels, [2.0, np.nan])
