"""Each kind of fault gives one alert that names the right unit and sensor."""

import numpy as np
import pytest

from stillwatch_engine.drift import describe
from support.drift import LEARN, judge, plant, raised, row_of, said, settings_for, story

ONSET, END = 4000, 5000


@pytest.mark.parametrize("seed", range(4))
def test_healthy_twins_raise_nothing(seed):
    _, judged = judge(plant(20_000, seed=seed))
    assert judged.verdicts == []
    for scores in judged.past, judged.twin:
        assert np.isnan(scores[:LEARN]).all()
        assert 0.1 < scores[LEARN:].mean() < 0.7


@pytest.mark.parametrize(("unit", "sensor", "size"), [(0, 0, 1.2), (1, 2, -1.2), (1, 3, 40.0)])
def test_a_bias_is_one_alert_that_says_how_far_and_since_when(unit, sensor, size):
    x = plant()
    x[ONSET:END, unit, sensor] += size
    _, judged = judge(x)
    (start, *raised), (end, *_) = story(judged.verdicts)
    assert raised == ["drift", f"u{unit}", ("abcd"[sensor],)]
    assert ONSET < start <= ONSET + 15  # within the hold for a spike
    assert END < end < END + 400
    (finding,) = judged.verdicts[0].findings
    evidence = finding.evidence[0]
    assert not finding.twin_absent
    assert evidence.pattern == ("high" if size > 0 else "low")
    assert evidence.observed == pytest.approx(x[start, unit, sensor], abs=0.5)
    assert evidence.observed - evidence.expected == pytest.approx(size, rel=0.35)
    assert abs(row_of(evidence.since) - ONSET) <= 15


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [
        ("noisy", 0.35 * np.random.default_rng(1).normal(size=END - ONSET)),
        ("oscillating", 0.35 * np.sin(np.arange(END - ONSET) / 3)),
        ("high", np.linspace(0, 1.5, END - ONSET)),
    ],
)
def test_noise_oscillation_and_creep_are_told_apart(pattern, fault):
    x = plant()
    x[ONSET:END, 1, 1] += fault
    _, judged = judge(x)
    assert said(judged.verdicts) == [("drift", "u1", ("b",)), ("drift", "u1", ())]
    evidence = judged.verdicts[0].findings[0].evidence[0]
    assert evidence.pattern == pattern
    assert evidence.observed > evidence.expected


def test_a_step_to_where_a_faulty_twin_already_is_blames_the_unit_that_stepped():
    x = plant()
    x[ONSET:, 1, 0] += 12
    x[END:, 0, 0] += 12
    assert said(judge(x)[1].verdicts) == [("drift", "u1", ("a",)), ("drift", "u0", ("a",))]


@pytest.mark.parametrize("size", [3, 30])
def test_a_change_in_both_twins_blames_neither(size):
    x = plant()
    x[ONSET:END, :, 0] += size * np.array([1, 1.1])
    assert said(judge(x)[1].verdicts) == [
        ("shared_cause", None, ("a",)),
        ("shared_cause", None, ()),
    ]


def test_twins_that_part_without_a_culprit_differ_until_one_is_clear():
    x = plant(sensors=1)
    x[ONSET:, 1] -= np.minimum(np.arange(2000) / 600, 1)[:, None]
    x[4500:, 1] -= 8
    _, judged = judge(x)
    kinds = [("twins_differ", None, ("a",)), ("twins_differ", None, ()), ("drift", "u1", ("a",))]
    assert said(judged.verdicts)[:3] == kinds
    assert "replaced" in judged.verdicts[1].endings[0].reason
    evidence = judged.verdicts[0].findings[0].evidence[0]
    assert evidence.pattern == "high"
    assert evidence.observed > evidence.expected


def test_among_seven_units_the_odd_one_is_blamed():
    x = plant(units=7, sensors=1)
    x[ONSET:, 4] += np.minimum(np.arange(2000) / 600, 1)[:, None]
    assert said(judge(x)[1].verdicts) == [("drift", "u4", ("a",))]


def test_each_further_fault_is_an_alert_of_its_own():
    x = plant(8000)
    x[ONSET:, 0, 0] += 5
    x[5000:, 0, 2] -= 2
    x[6000:, 1, 3] += 2
    x[7000:, 0, 0] += 6
    _, judged = judge(x)
    named = [("u0", ("a",)), ("u0", ("c",)), ("u1", ("d",)), ("u0", ("a",))]
    assert said(judged.verdicts) == [("drift", *entry) for entry in named]
    assert all(0 < row % 1000 < 30 for row, *_ in story(judged.verdicts))
    assert len(judged.verdicts[-1].findings) == 4
    again = judged.verdicts[-1].findings[-1].evidence[0]
    assert row_of(again.since) == pytest.approx(7000, abs=3)


@pytest.mark.parametrize("units", [1, 2])
def test_a_fault_that_grows_and_fades_stays_one_alert(units):
    x = plant(9000, units)
    x[:, 0, 1] += np.interp(np.arange(9000), [ONSET, 6000, 7000, 7100], [0, 20, 20, 0])
    assert said(judge(x)[1].verdicts) == [("drift", "u0", ("b",)), ("drift", "u0", ())]


def test_without_a_twin_the_feed_is_not_ruled_out():
    x = plant()
    x[3500:, 1] = np.nan
    x[ONSET:, 0, 0] += 3
    detector, judged = judge(x)
    assert said(judged.verdicts) == [("drift", "u0", ("a",))]
    assert detector.findings[0].twin_absent
    assert np.isnan(judged.twin[3500:]).all()
    assert np.isnan(judged.past[3500:, 1]).all()


@pytest.mark.parametrize("sensors", [1, 108])
def test_a_gross_shift_on_the_first_judged_row_is_named(sensors):
    x = plant(1700, units=1, sensors=sensors)
    x[1500:, 0, -1] += 6 * x[:1500, 0, -1].std()
    settings = settings_for(x, learn=1500)
    ((row, *alert),) = story(judge(x, settings)[1].verdicts)
    assert alert == ["drift", "u0", settings.sensors[-1:]]
    assert row < 1530


def test_upsets_in_the_reference_do_not_blunt_it():
    x = plant()
    for start in 400, 1300, 2500:
        x[start : start + 40, 0, 0] += 15
    x[ONSET:, 0, 0] += 1.2
    ((row, *alert),) = story(judge(x)[1].verdicts)
    assert alert == ["drift", "u0", ("a",)]
    assert row < ONSET + 30


@pytest.mark.parametrize("wild", [20.0, -9999.0, 1e300, np.inf])
def test_lone_glitches_raise_nothing(wild):
    x = plant()
    x[3200::500, 0, 1] = wild
    assert judge(x)[1].verdicts == []


def test_sensitivity_scales_the_lines():
    x = plant()
    usual, keen = (describe(judge(x, settings_for(x, sensitivity=s))[0], 0) for s in (1, 2))
    assert keen.sensors[0].detectable == pytest.approx(usual.sensors[0].detectable / 2, rel=0.02)


@pytest.mark.parametrize(("share", "found"), [(0.3, False), (1.5, True)])
def test_the_detectable_shift_is_honest(share, found):
    x = plant()
    sensor = describe(judge(x)[0], 0).sensors[1]
    assert sensor.low < np.median(x[:, 0, 1]) < sensor.high
    x[ONSET:, 0, 1] += share * sensor.detectable
    assert bool(judge(x)[1].verdicts) == found


@pytest.mark.parametrize("sensor", [0, 1])
def test_a_change_of_feed_behind_an_open_alert_is_a_shared_cause(sensor):
    x = plant()
    x[3500:, 0, 0] += 4
    x[END:, :, sensor] -= 8
    told = [("drift", "u0", ("a",)), ("shared_cause", None, ("abcd"[sensor],))]
    assert said(judge(x)[1].verdicts) == told


def test_a_tag_that_feeds_both_units_blames_neither():
    x = plant()
    x[:, :, 3] = x[:, :1, 3]
    x[ONSET:END, :, 3] -= 6
    assert [it.kind for it in raised(judge(x)[1].verdicts)] == ["shared_cause"]


def test_when_three_of_seven_move_together_none_is_said_to_have_moved_alone():
    x = plant(units=7, sensors=2)
    x[ONSET:END, [1, 2, 5], 0] += 12
    (found,) = raised(judge(x)[1].verdicts)
    assert (found.kind, found.units) == ("shared_cause", ("u1", "u2", "u5"))


@pytest.mark.parametrize("seed", range(6))
def test_the_onset_of_a_clean_step_is_right_within_a_few_samples(seed):
    x = plant(4400, units=1 + seed % 2, seed=seed)
    x[ONSET:, 0, seed % 4] += 5
    found = raised(judge(x)[1].verdicts)[-1]
    assert abs(row_of(found.since) - ONSET) <= 2
