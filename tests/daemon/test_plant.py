from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from stillwatch.demo.plant import (
    FAULT_KINDS,
    SENSORS,
    TAGS,
    WEAR_CLEAN,
    WEAR_LIMIT,
    WEAR_SENSOR,
    Fault,
    Fouling,
    Scenario,
    Stop,
    simulate,
)
from stillwatch.demo.plant.signals import lag, wander

SD = np.array([TAGS[name].sd for name in SENSORS])
BUSY = Scenario(days=4, seed=3, setpoint_steps=True, load_changes=True, fouling=Fouling((2, 3)))


def fault_of(kind, **more):
    unit = None if kind == "feed_change" else "column-2"
    sensor = None if kind in ("feed_change", "steam_loss") else "t_out"
    return Fault(kind, unit, sensor, start=1, end=2, **more)


def effect_of(fault):
    """What the fault adds to each sensor, in its normal sd."""
    healthy = Scenario(days=3, seed=5)
    change = simulate(replace(healthy, faults=(fault,))).values - simulate(healthy).values
    return change[:, :, :5] / SD


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 3000), st.floats(0.2, 2000))
def test_lag_equals_the_recursion(rows, minutes):
    series = np.random.default_rng(rows).normal(5, 1, rows)
    kept = np.exp(-1 / minutes)
    expected, _ = lfilter([1 - kept], [1, -kept], series, zi=[kept * series[0]])
    np.testing.assert_allclose(lag(series, minutes), expected, atol=1e-7)


def test_wander_has_the_stated_variance_and_memory():
    series = wander(np.random.default_rng(0), 200_000, 20)
    assert series.var() == pytest.approx(1, abs=0.05)
    assert np.corrcoef(series[20:], series[:-20])[0, 1] == pytest.approx(1 / np.e, abs=0.03)


def test_a_longer_run_begins_with_the_shorter_and_seeds_differ():
    short = simulate(BUSY).values
    np.testing.assert_array_equal(simulate(replace(BUSY, days=6)).values[: len(short)], short)
    assert (simulate(replace(BUSY, seed=4)).values != short).mean() > 0.5


def test_healthy_columns_are_alike_but_not_equal():
    sensors = simulate(Scenario(days=30, columns=3)).values[:, :, :5]
    np.testing.assert_allclose(sensors.std(0) / SD, 1, atol=0.2)
    for place in range(5):
        assert 0.85 < np.corrcoef(sensors[:, 0, place], sensors[:, 2, place])[0, 1] < 0.99


def test_symbols_are_as_predictable_as_in_the_papers_plant():
    sensors = simulate(Scenario(days=15.5)).values[:, 0, :5]
    symbols = (sensors > np.median(sensors, axis=0)) @ 2 ** np.arange(5)
    counts = np.zeros((32, 32, 32))
    np.add.at(counts, (symbols[:-2], symbols[1:-1], symbols[2:]), 1)
    assert 0.73 <= counts.max(2).sum() / counts.sum() <= 0.81


@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_a_fault_moves_what_it_names_and_only_while_it_lasts(kind):
    fault = fault_of(kind)
    effect = effect_of(fault)
    assert not effect[:1440].any()
    assert not effect[3600:].any()
    assert effect[:, 0].any() == (fault.unit is None)
    assert SENSORS[effect[:, 1].std(0).argmax()] == fault.sensors[0]


@pytest.mark.parametrize(
    ("kind", "measure"),
    [("bias", np.mean), ("creep", np.mean), ("noise", np.std), ("oscillation", np.max)],
)
def test_sizes_are_in_the_sensors_normal_sd(kind, measure):
    assert measure(effect_of(fault_of(kind, size=2))[2200:2880, 1, 3]) == pytest.approx(2, rel=0.1)


def test_a_stuck_sensor_hides_other_faults():
    recording = simulate(Scenario(days=3, faults=(fault_of("stuck"), fault_of("noise"))))
    assert np.ptp(recording.channel("t_out")[1440:2880, 1]) == 0


def test_a_stopped_column_cools_and_is_back_within_the_settling_time():
    steady = Scenario(days=2)
    stopped = simulate(replace(steady, stops=(Stop("column-1", 1, 1.25),)))
    change = (stopped.values - simulate(steady).values)[:, :, :5] / SD
    assert (~stopped.running).sum(0).tolist() == [357, 0]
    assert stopped.channel("t_in")[1700, 0] == pytest.approx(TAGS["t_in"].idle, abs=1)
    assert np.abs(change[1830:]).max() < 0.2


def test_fouling_grows_faster_under_load_and_is_cleaned_near_the_limit():
    plan = Fouling(cycle_days=(12, 15), phase=(0.5, 0))
    recording = simulate(Scenario(days=120, load_changes=True, fouling=plan))
    assert recording.fouling[0].tolist() == [0.5, 0]
    assert len(recording.cleanings) > 15
    flow, indicator = recording.channel("feed_flow"), recording.channel(WEAR_SENSOR)
    for cleaning in recording.cleanings[:-1]:
        column, rows = recording.units.index(cleaning.unit), cleaning.rows
        assert 0.93 <= recording.fouling[rows.start, column] < 1.1
        assert recording.fouling[rows.stop, column] == 0
        assert indicator[rows.start - 1, column] == pytest.approx(WEAR_LIMIT, abs=8)
        assert flow[rows][20:, column].max() == 0
        assert flow[rows][20:, 1 - column].min() > 42
    clean = recording.running & (recording.fouling < 0.02)
    assert np.median(indicator[clean]) == pytest.approx(WEAR_CLEAN, abs=2)
    growth, running = np.diff(recording.fouling[:, 0]), recording.running[1:, 0]
    fast = growth[running & (growth >= 0) & (flow[1:, 0] > 42.5)].mean()
    slow = growth[running & (growth >= 0) & (flow[1:, 0] < 40.5)].mean()
    assert slow * 1440 == pytest.approx(1 / 12, rel=0.15)
    assert fast / slow == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Fault("leak", "column-1"), "no fault"),
        (lambda: Fault("bias", "column-1", "ph"), "needs one of the sensors"),
        (lambda: Fault("bias", None, "abv"), "needs one"),
        (lambda: Fault("bias", "column-1", "abv", start=2, end=1), "ends after"),
        (lambda: Scenario(stops=(Stop("column-3", 0, 1),)), "'column-3' is not one of"),
    ],
)
def test_impossible_scenarios_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
