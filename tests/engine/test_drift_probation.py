"""What is news and what is not: spikes, repairs, accepted levels, and sensors that stayed put."""

import numpy as np
import pytest

from stillwatch.demo import plant as demo
from stillwatch.demo import story as story_of_demo
from stillwatch_engine.drift import describe, verdicts
from stillwatch_engine.settings import DAY, Indicator, Settings
from support.drift import judge, observe, plant, raised, said, settings_for, story

FIRES, ENDS, SETTLES = (("drift", "u0", it) for it in (("a",), (), "settled"))


def settling(x):
    return settings_for(x, standing_after=DAY)


@pytest.mark.parametrize(("rows", "told"), [(8, []), (300, [FIRES, ENDS])])
def test_a_spiky_sensor_alerts_on_a_step_only_if_it_lasts(rows, told):
    x = plant()
    for start in range(100, 3000, 170):
        x[start : start + 4, 0, 0] += 1.2
    x[4000 : 4000 + rows, 0, 0] += 3
    assert said(judge(x)[1].verdicts) == told


def test_the_first_swing_of_a_spiky_sensor_is_not_taken_for_a_spike():
    x = plant()
    for start in range(100, 3000, 170):
        x[start : start + 4, 0, 0] += 1.2
    x[4000:5000, 0, 0] += np.resize(np.repeat([3, -3.5, 0], [8, 3, 9]), 1000)
    told = story(judge(x)[1].verdicts)
    assert told[0][1:] == FIRES and told[0][0] < 4040
    assert [it[1:] for it in told if it[3]] == [FIRES]


@pytest.mark.parametrize("end", [4600, 8000])
def test_the_overshoot_of_a_repair_raises_nothing(end):
    x = plant(10_000)
    x[4000:end, 0, 0] += 5
    x[end : end + 60, 0, 1] -= 3 * np.exp(-np.arange(60) / 10)
    detector, judged = judge(x, settling(x))
    assert len(raised(judged.verdicts)) == 1
    assert said(judged.verdicts)[-1] == (ENDS if end < 5440 else SETTLES)
    assert detector.changes.open == []


def test_a_fault_that_begins_with_a_repair_and_stays_is_told():
    x = plant(10_000)
    x[4000:8000, 0, 0] += 5
    x[8000:, 0, 1] -= 3
    told = story(judge(x[:9000], settling(x))[1].verdicts)
    assert [it[1:] for it in told] == [FIRES, SETTLES, ("drift", "u0", ("b",))]
    assert told[-1][0] < 8000 + 150


def test_a_fault_of_the_twin_leaves_a_standing_change_as_it_is():
    x = plant(10_000)
    x[4000:, 0, 0] += 4
    x[8000:, 1, 0] += 4
    detector, judged = judge(x[:8600], settling(x))
    assert said(judged.verdicts) == [FIRES, SETTLES, ("drift", "u1", ("a",))]
    (evidence,) = detector.changes.findings("standing")[0].evidence
    assert evidence.observed - evidence.expected == pytest.approx(4, abs=0.6)


@pytest.mark.parametrize(("stop", "waits"), [(4100, True), (5000, False)])
def test_an_alert_settles_in_a_stop_only_if_it_was_seen_long_enough(stop, waits):
    x, active = plant(9000), np.ones((9000, 2), bool)
    x[4000:, 0, 0] += 4
    active[stop:7500, 0] = False
    detector, judged = judge(x, settling(x), active=active)
    assert said(judged.verdicts) == [FIRES, SETTLES]
    assert (story(judged.verdicts)[1][0] > 7500) == waits
    assert detector.changes.open[0].symptoms[0].offset == pytest.approx(4, abs=0.5)


def test_a_standing_change_is_as_far_off_as_the_sensor_is_from_its_expected_value():
    x = plant(20_000)
    x[3500:4000, 0, 0] -= np.linspace(0, 0.3, 500)
    x[4000:, 0, 0] += 2
    detector = judge(x, settling(x))[0]
    (evidence,) = detector.changes.findings("standing")[0].evidence
    assert evidence.observed - evidence.expected == pytest.approx(2, abs=0.15)


def test_a_shared_step_that_ends_is_never_called_a_swing():
    x = plant()
    x[4000:4200, :, 0] += 6
    judged = judge(x)[1]
    assert [it[:2] for it in said(judged.verdicts)] == [("shared_cause", None)] * 2
    assert {it.evidence[0].pattern for v in judged.verdicts for it in v.findings} == {"high"}
    assert story(judged.verdicts)[-1][0] < 4600


def test_the_demos_batch_of_feed_is_one_alert_that_lasts_until_it_is_over():
    x = story_of_demo.perform(1)[0].values[: demo.row(12)]
    sensors, conditions = np.split(x, [len(demo.SENSORS)], axis=2)
    wear = Indicator("fouling", demo.WEAR_SENSOR, demo.WEAR_LIMIT, demo.WEAR_CLEAN)
    settings = Settings(
        ("u0", "u1"),
        demo.SENSORS,
        60.0,
        demo.row(7),
        demo.CONDITIONS,
        indicators=(wear,),
        stopped_when=demo.STOPPED_WHEN,
    )
    worn = sensors[:, :, [demo.SENSORS.index(demo.WEAR_SENSOR)]]
    judged = judge(sensors, settings, conditions=conditions, indicators=worn)[1]
    (shared,) = [it for it in raised(judged.verdicts) if it.kind == "shared_cause"]
    assert shared.evidence[0].pattern == "high"
    assert story(judged.verdicts)[-1][0] > demo.row(11.1)


@pytest.fixture
def accepted():
    x = plant(30_000)
    x[4000:12_000, 0, 0] += 6
    detector = judge(x[:4500], settling(x))[0]
    verdicts.accept(detector, detector.changes.open[0], None)
    return detector, x


def test_a_level_between_the_old_and_an_accepted_one_is_news(accepted):
    detector, x = accepted
    x[20_000:20_500, 0, 0] += 3
    told = story(detector.update(observe(x)[4500:]).verdicts)
    assert [it[1:] for it in told] == [FIRES, ENDS]
    assert 20_000 < told[0][0] < 20_030


def test_an_acceptance_does_not_widen_the_limits(accepted):
    detector, x = accepted
    detector.update(observe(x)[4500:])
    healthy = judge(plant(30_000))[0]
    ours, theirs = (describe(it, 0).sensors[0].detectable for it in (detector, healthy))
    assert ours < 1.3 * theirs


def test_an_accepted_dead_sensor_is_not_learned():
    x = plant(20_000)
    x[4000:15_000, 0, 0] = 0
    x[18_000:18_500, 0, 0] += 2
    detector = judge(x[:4500], settling(x))[0]
    verdicts.accept(detector, detector.changes.open[0], None)
    assert said(detector.update(observe(x)[4500:]).verdicts) == [FIRES, ENDS]
    assert describe(detector, 0).sensors[0].low > 40


@pytest.mark.parametrize("seed", range(3))
def test_a_jump_in_a_smooth_sensor_is_heard_though_it_ramps_further(seed):
    rng, hours = np.random.default_rng(seed), np.arange(24 * 60)
    smooth = sum(np.sin(hours / it + rng.uniform(0, 6)) for it in (5.1, 8.3, 13.7))
    x = (50 + smooth + 0.005 * rng.normal(size=len(hours)))[:, None, None]
    settings = Settings(("u0",), ("a",), 3600.0, 168)
    start = 24 * 50
    x[start:] += 3 * x[start - 168 : start].std()
    detector = judge(x[:start], settings)[0]
    (finding,) = raised(detector.update(observe(x)[start : start + 5]).verdicts)
    assert finding.evidence[0].pattern == "high"
