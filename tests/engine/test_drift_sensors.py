"""Stuck and missing sensors, and the healthy ones that look like them."""

import numpy as np
import pytest

from stillwatch_engine.drift import Detector, describe
from support.drift import judge, observe, plant, raised, row_of, said, settings_for, story


@pytest.mark.parametrize("start", [1000, 4000])
@pytest.mark.parametrize("pattern", ["stuck", "missing"])
def test_a_dead_sensor_is_one_alert_while_learning_or_after(pattern, start):
    x = plant()
    x[start : start + 600, 1, 2] = x[start, 1, 2] if pattern == "stuck" else np.nan
    _, judged = judge(x)
    (row, *alert), resolved = story(judged.verdicts)
    assert alert == ["sensor", "u1", ("c",)]
    assert row <= start + 60
    assert resolved == (start + 600, "sensor", "u1", ())
    evidence = judged.verdicts[0].findings[0].evidence[0]
    assert (evidence.pattern, row_of(evidence.since)) == (pattern, start)


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_the_other_sensors_stay_watched(value):
    x = plant()
    x[3500:, 0, 0] = value
    x[4500:, 0, 3] += 2
    assert said(judge(x)[1].verdicts) == [("sensor", "u0", ("a",)), ("drift", "u0", ("d",))]


def _held(values, fresh):
    return values[np.maximum.accumulate(np.where(fresh, np.arange(len(values)), 0))]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "habit", ["rounded", "nearly constant", "saturated", "analyser", "on change", "constant", "off"]
)
def test_odd_but_healthy_sensors_raise_nothing(habit, seed):
    x = plant(12_000, seed=seed)
    fresh = np.ones(x.shape, bool)
    for unit in range(2):
        values = x[:, unit, 0]
        middle = values.mean()
        if habit in ("rounded", "on change"):
            values[:] = values.round()
        if habit == "on change":
            fresh[1:, unit, 0] = np.diff(values) != 0
        elif habit == "nearly constant":
            values[:] = ((values - middle) / 4).round()
        elif habit == "saturated":
            values[:] = np.minimum(values, middle + 0.5)
        elif habit == "analyser":
            values[:] = _held(values, np.arange(len(x)) % 20 == 0)
        elif habit == "constant":
            values[:] = 7
        elif habit == "off":
            values[:] = np.nan
            fresh[:, unit, 0] = False
    detector, judged = judge(x, fresh=fresh)
    assert story(judged.verdicts) == []
    state = {"constant": "constant", "off": "no data"}.get(habit, "watched")
    assert [sensor.state for sensor in describe(detector, 0).sensors] == [state, *["watched"] * 3]


def test_a_held_value_is_not_stuck_and_a_gap_is_not_missing():
    x = plant()
    fresh = np.ones(x.shape, bool)
    x[3500:4000, 0, 0], fresh[3500:4000, 0, 0] = x[3499, 0, 0], False
    x[4500:5000, 1], fresh[4500:5000, 1] = np.nan, False
    x[4500:4515, 1] = x[4499, 1]
    assert judge(x, fresh=fresh)[1].verdicts == []


@pytest.mark.parametrize(("value", "rows", "alerts"), [(7.05, 999, 0), (8, 3, 0), (8, 999, 1)])
def test_a_constant_sensor_alerts_when_it_moves_far_and_stays(value, rows, alerts):
    x = plant(4500)
    x[:, :, 0] = 7
    x[4000 : 4000 + rows, 0, 0] = value
    assert said(judge(x)[1].verdicts) == [("drift", "u0", ("a",))] * alerts


def test_a_sensor_that_first_reports_late_is_learned_then():
    x = plant(8000)
    x[:3500, 0, 1] = np.nan
    x[7000:, 0, 1] += 2
    assert said(judge(x)[1].verdicts) == [("drift", "u0", ("b",))]


@pytest.mark.parametrize("seed", range(6))
def test_a_sensor_that_reads_zero_for_two_hours_is_one_sensor_alert(seed):
    x = plant(seed=seed)
    x[4000:4120, seed % 2, seed % 4] = 0
    about = "sensor", f"u{seed % 2}"
    assert said(judge(x)[1].verdicts) == [(*about, ("abcd"[seed % 4],)), (*about, ())]


@pytest.mark.parametrize("rows", [1, 3])
def test_a_wild_code_in_the_learning_week_has_no_effect(rows):
    x = plant()
    x[4000:5000, 0, 1] += 1.5
    clean, expected = judge(x)
    x[1234 : 1234 + rows, 0, 1] = 2_147_483_647
    detector, judged = judge(x)
    assert (
        said(judged.verdicts)
        == said(expected.verdicts)
        == [("drift", "u0", ("b",)), ("drift", "u0", ())]
    )
    for ours, theirs in zip(*(describe(it, 0).sensors for it in (detector, clean)), strict=True):
        assert ours.detectable == pytest.approx(theirs.detectable, rel=0.1)


@pytest.mark.parametrize(("lost", "within"), [(0.6, 12), (1, 0)])
def test_lost_readings_are_a_sensor_alert_that_is_rightly_dated(lost, within):
    x, fresh = plant(), np.ones((6000, 2, 4), bool)
    fresh[4000:5000, 0, 1] = np.random.default_rng(1).random(1000) >= lost
    x[:, 0, 1] = _held(x[:, 0, 1], fresh[:, 0, 1])
    x[4015:5000, 0, 1] *= np.nan if lost == 1 else 1  # the hold has run out
    judged = judge(x, fresh=fresh)[1]
    assert said(judged.verdicts) == [("sensor", "u0", ("b",)), ("sensor", "u0", ())]
    (evidence,) = raised(judged.verdicts)[0].evidence
    assert evidence.pattern == "missing"
    assert abs(row_of(evidence.since) - 4000) <= within
    assert evidence.observed is None if lost == 1 else evidence.observed < 0.6 < evidence.expected


def test_a_standby_pump_that_ran_four_hours_in_its_reference_is_quiet_while_it_stands():
    x = plant(40_000, units=1)
    runs = np.zeros(40_000, bool)
    runs[9000:9240] = runs[35_000:35_240] = True
    x[:, 0, :2] *= runs[:, None]
    detector = Detector.create(settings_for(x, learn=30_000))
    assert all(35_000 <= it[0] < 35_500 for it in story(detector.update(observe(x)).verdicts))
    assert detector.changes.open == []
