"""What operators do, and what wear does, is no drift."""

import numpy as np
import pytest

from stillwatch.demo import plant as demo
from stillwatch.demo.plant import Fault, Fouling, Scenario
from stillwatch_engine.settings import Indicator, Settings
from support.drift import judge, plant, said, settings_for, story


def loaded(rows=9000):
    """Twins whose loads step on their own, and move every sensor by several deviations."""
    load = np.random.default_rng(3).uniform(90, 110, (rows // 250, 2, 1)).repeat(250, axis=0)
    x = plant(rows)
    return x, load, settings_for(x, conditions=("load",))


def respond(x, load):
    return x + (load - 100) * [0.3, -0.2, 0.1, 0.4]


def test_unequal_load_is_explained_and_a_fault_under_it_is_found():
    x, load, settings = loaded()
    x = respond(x, load)
    x[8100:, 1, 0] += 1.5
    load[5100:5700, 0] = np.nan
    ((row, *alert),) = story(judge(x, settings, conditions=load)[1].verdicts)
    assert alert == ["drift", "u1", ("a",)]
    assert 8100 < row < 8130


@pytest.mark.parametrize("steady", [False, True])
def test_far_outside_the_learned_load_nothing_is_guessed(steady):
    x, load, settings = loaded()
    load = np.full_like(load, 100) if steady else load
    load[5000:6000, 0] = 150
    x = respond(x, load) + 0.001 * np.maximum(load - 110, 0) ** 2
    _, judged = judge(x, settings, conditions=load)
    assert said(judged.verdicts) == [
        ("operating_point", "u0", ("load",)),
        ("operating_point", "u0", ()),
    ]
    evidence = judged.verdicts[0].findings[0].evidence[0]
    assert (evidence.pattern, evidence.observed) == ("high", 150)
    assert evidence.expected == pytest.approx(load[:3000].max())


def test_stops_raise_nothing_and_leave_alerts_firing():
    x = plant(8000)
    active = np.ones((8000, 2), bool)
    for start in 1000, 4000, 6000:
        x[start - 6 : start + 300, 0] -= np.minimum(np.arange(306), 10)[:, None] * 4
        active[start : start + 330, 0] = False
    x[5000:, 0, 1] += 2
    detector, judged = judge(x, settings_for(x, stopped_when="a < 30"), active=active)
    assert said(judged.verdicts) == [("drift", "u0", ("b",))]
    assert np.isnan(judged.past[~active]).all()
    assert np.isnan(judged.past[3329, 0]) != np.isnan(judged.past[3330, 0])
    assert detector.findings


def fouled(*faults, clean=demo.WEAR_CLEAN, seed=3):
    """Fifty days, in which each column is cleaned while its twin takes more feed."""
    steps = bool(seed % 2)
    scenario = Scenario(
        50, seed, setpoint_steps=steps, load_changes=steps, fouling=Fouling(), faults=faults
    )
    recording = demo.simulate(scenario)
    assert {stop.unit for stop in recording.cleanings} == set(recording.units)
    settings = Settings(
        recording.units,
        demo.SENSORS,
        demo.PERIOD,
        demo.row(7),
        conditions=demo.CONDITIONS,
        indicators=(Indicator("fouling", demo.WEAR_SENSOR, demo.WEAR_LIMIT, clean),),
        stopped_when=demo.STOPPED_WHEN,
        standing_after=None,
    )
    rows = np.arange(len(recording))[:, None]
    active = rows - np.maximum.accumulate(np.where(recording.running, -99, rows)) > settings.settle
    sensors, conditions = np.split(recording.values, [len(demo.SENSORS)], axis=2)
    worn = sensors[:, :, [demo.SENSORS.index(demo.WEAR_SENSOR)]]
    return judge(sensors, settings, conditions=conditions, active=active, indicators=worn)[1]


@pytest.mark.parametrize(("clean", "seed"), [(demo.WEAR_CLEAN, 3), (None, 2)])
def test_a_whole_cycle_of_fouling_raises_nothing(clean, seed):
    assert story(fouled(clean=clean, seed=seed).verdicts) == []


@pytest.mark.parametrize(("sensor", "days"), [("t_out", 1), (demo.WEAR_SENSOR, 1), ("t_in", 25)])
def test_a_fault_on_a_fouling_unit_fires_until_it_is_repaired(sensor, days):
    fault = Fault("bias", "column-1", sensor, start=18, end=18 + days, size=-3)
    (start, *raised), (end, *_) = story(fouled(fault).verdicts)
    assert raised == ["drift", "column-1", (sensor,)]
    assert 0 < start - fault.rows.start < 30
    assert 0 < end - fault.rows.stop < 1440


def test_a_wash_without_a_stop_is_a_cleaning():
    x = plant(24_000)
    wear = (np.arange(24_000)[:, None] + [0, 6000]) % 16_000 / 16_000
    x += wear[:, :, None] * [15, -3, 2, 0]
    clean = x[:100, 0, 0].mean()
    settings = settings_for(x, indicators=(Indicator("scale", "a", clean + 16, clean),))
    assert story(judge(x, settings, indicators=x[:, :, :1])[1].verdicts) == []
