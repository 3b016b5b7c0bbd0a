"""A reference that grows, changes that settle, and what operators say of them."""

import numpy as np
import pytest

from stillwatch.demo import plant as demo
from stillwatch_engine.drift import Detector, describe, verdicts
from stillwatch_engine.drift.tuning import TUNING
from stillwatch_engine.facts import Mark
from stillwatch_engine.settings import DAY, Settings
from support.drift import FIRST, judge, observe, plant, raised, said, settings_for, story, wander

WEEK = 7 * 1440


def settling(x, **changes):
    return settings_for(x, standing_after=DAY, **changes)


def standing(detector):
    return [(it.unit, it.evidence[0].sensor) for it in detector.changes.findings("standing")]


def size_of(finding):
    return finding.evidence[0].observed - finding.evidence[0].expected


@pytest.mark.parametrize("units", [1, 2])
def test_a_fault_settles_is_judged_around_and_its_repair_raises_nothing(units):
    x = plant(30_000, units)
    x[4000:25_000, 0, 0] += 5
    x[15_000:16_000, 0, 2] -= 4
    detector, judged = judge(x[:24_000], settling(x))
    assert said(judged.verdicts) == [
        ("drift", "u0", ("a",)),
        ("drift", "u0", "settled"),
        ("drift", "u0", ("c",)),
        ("drift", "u0", ()),
    ]
    assert 1440 < story(judged.verdicts)[1][0] - 4000 < 2100
    assert size_of(judged.verdicts[1].endings[0].finding) == pytest.approx(5, abs=0.5)
    assert size_of(detector.changes.findings("standing")[0]) == pytest.approx(5, abs=0.5)
    assert judged.standing[6100:, 0].all()
    assert not judged.standing[:5400].any() and not judged.standing[:, 1:].any()
    assert detector.update(observe(x)[24_000:]).verdicts == []
    assert detector.changes.open == []


def test_a_standing_change_that_grows_again_is_a_new_alert_and_then_one_change():
    x = plant(12_000)
    x[4000:, 0, 0] += 3
    x[8000:, 0, 0] += 4
    detector, judged = judge(x, settling(x))
    assert said(judged.verdicts) == [("drift", "u0", ("a",)), ("drift", "u0", "settled")] * 2
    (change,) = detector.changes.findings("standing")
    assert size_of(change) == pytest.approx(7, abs=0.5)


@pytest.mark.parametrize("after", [DAY, None])
def test_the_repair_of_a_ramp_ends_its_alert_and_raises_none(after):
    x = plant(16_000)
    x[4000:10_000, 0, 1] += np.minimum(np.arange(6000) / 1440 * 6, 11)
    detector, judged = judge(x, settings_for(x, standing_after=after))
    assert said(judged.verdicts) == [
        ("drift", "u0", ("b",)),
        ("drift", "u0", "settled" if after else ()),
    ]
    assert detector.changes.open == []


def test_a_dead_sensor_settles_too():
    x = plant(8000)
    x[4000:7500, 1, 2] = np.nan
    detector, judged = judge(x[:7000], settling(x))
    assert said(judged.verdicts) == [("sensor", "u1", ("c",)), ("sensor", "u1", "settled")]
    assert standing(detector) == [("u1", "c")]
    assert detector.update(observe(x)[7000:]).verdicts == []
    assert standing(detector) == []


def test_a_critical_alert_keeps_firing():
    x = plant(9000)
    x[4000:, 0, 0] += 4
    detector, judged = judge(x, settling(x, critical=(("drift", "u0", "a"),)))
    assert said(judged.verdicts) == [("drift", "u0", ("a",))]
    assert standing(detector) == []


def test_a_slow_creep_in_one_twin_is_reported_and_never_learned_away():
    x = plant(90 * 1440)
    x[WEEK:, 1, 2] += np.arange(len(x) - WEEK) / (30 * 1440)
    detector, judged = judge(x, settling(x, learn=WEEK))
    assert story(judged.verdicts)[0][0] < WEEK + 25 * 1440
    assert {it.evidence[0].sensor for it in raised(judged.verdicts)} == {"c"}
    assert len(raised(judged.verdicts)) <= 8
    last = [*detector.changes.findings("standing"), *detector.findings]
    assert sum(abs(it.size) for change in detector.changes.open for it in change.symptoms) > 2.2
    assert {it.unit for it in last} == {"u1"}


def graded(rows):
    """A third grade comes in two campaigns. Its effect is no straight line from the first two."""
    grade = np.repeat(np.arange(rows // 500) % 2, 500)
    grade[8000:14_000] = grade[22_000:26_000] = 2
    conditions = np.tile(grade[:, None, None], (1, 2, 1)).astype(float)
    effects = np.array([[0, 0, 0, 0], [3, -2, 1, 0], [1, 4, 5, -3]])
    x = plant(rows) + effects[grade][:, None]
    x[:, 1] += 0.1 * effects[grade] ** 2
    return x, conditions


def test_a_new_grade_is_said_once_learned_and_then_watched():
    x, grade = graded(27_000)
    x[24_000:, 1, 0] += 2
    judged = judge(x, settling(x, conditions=("grade",)), conditions=grade)[1]
    found = [(it.kind, it.unit) for it in raised(judged.verdicts)]
    assert found == [("operating_point", "u0"), ("operating_point", "u1"), ("drift", "u1")]
    rows = [row for row, *_ in story(judged.verdicts)]
    assert max(rows[:4]) < 8400 and 24_000 < rows[4] < 24_030


def test_a_fixed_reference_learns_nothing_more():
    x, grade = graded(27_000)
    settings = settings_for(x, conditions=("grade",), growing=False)
    detector, judged = judge(x, settings, conditions=grade)
    assert [it.kind for it in raised(judged.verdicts)].count("operating_point") == 4
    assert detector.fitted == FIRST + 3000
    assert max(it.index.max() for it in judged.learned) == FIRST + 2999


def test_a_batch_flag_that_the_reference_lacks_is_said_once():
    x = plant(20_000)
    flag = np.tile((np.arange(20_000) // 40 % 5 == 0)[:, None, None], (1, 2, 1)).astype(float)
    flag[:5000] = 0
    judged = judge(x, settling(x, conditions=("flag",)), conditions=flag)[1]
    assert [it.kind for it in raised(judged.verdicts)] == ["operating_point"] * 2


def test_memory_is_bounded_and_last_winter_is_still_known(monkeypatch):
    monkeypatch.setattr(TUNING.__class__, "__setattr__", object.__setattr__)
    monkeypatch.setattr(TUNING, "grown_rows", 24 * 40)
    hours = np.arange(3 * 365 * 24)
    rng = np.random.default_rng(0)
    outdoor = (
        10 - 14 * np.cos(2 * np.pi * (hours / 24 / 365 + 0.3)) + 2 * wander(rng, len(hours), 50)
    )
    heating = np.maximum(15 - outdoor, 0)[:, None, None] * [0.5, -0.3]
    x = 50 + heating + 0.3 * rng.normal(size=heating.shape)
    settings = Settings(("u0",), ("a", "b"), 3600.0, 168, ("outdoor",))
    detector, rows = Detector.create(settings), observe(x, outdoor[:, None, None])
    detector.update(rows[: 365 * 24])
    assert len(raised(detector.update(rows[365 * 24 :]).verdicts)) < 24  # in as many months
    assert len(detector.reference.pages.kept) <= 8 + 40 + 18
    (condition,) = describe(detector, 0).conditions
    assert condition.low < -4 and condition.high > 24


def test_limits_tighten_as_the_reference_grows_and_alerts_do_not_widen_them():
    x = plant(30_000)
    first, calm = (describe(judge(x[:rows])[0], 0).sensors[0].detectable for rows in (3100, None))
    for start in range(4000, 28_000, 3000):
        x[start : start + 600, 0, 0] += 3
    detector, judged = judge(x)
    assert len(raised(judged.verdicts)) == 8
    assert describe(detector, 0).sensors[0].detectable < 1.15 * calm
    assert calm < first


@pytest.mark.parametrize("seed", range(3))
def test_three_days_give_limits_as_wide_as_they_need(seed):
    values = demo.simulate(demo.Scenario(5, seed)).values[:, :, :5]
    assert judge(values, settings_for(values, learn=3 * 1440))[1].verdicts == []


def test_it_says_where_it_is_blind():
    x = plant(8000)
    for start in 200, 350, 900, 1500, 1700, 1850, 2500, 4000, 6000:
        x[start : start + 140, 0, 0] = np.random.default_rng(start).normal(2, 0.1, 140)
    x[1500:1540, 1, 1] += 30
    own, twin = (describe(judge(x)[0], unit).sensors for unit in (0, 1))
    assert [it.blind for it in own] == [True, False, False, False]
    assert [it.upsets for it in twin] == [False, True, False, False]


def test_the_expected_value_is_that_of_the_alert_and_its_band_holds_healthy_readings():
    x = plant(4600)
    x[4400:, 0, 0] += 3
    detector, inside = judge(x[:4000])[0], []
    for row in range(4000, 4600, 5):
        judged = detector.update(observe(x)[row : row + 5])
        low, expected, high = describe(detector, 0).sensors[0].expected
        inside.append(low < x[row + 4, 0, 0] < high)
        for found in raised(judged.verdicts):
            assert expected == pytest.approx(found.evidence[0].expected, abs=0.5)
    assert np.mean(inside[:80]) > 0.95 and not any(inside[81:])
    assert expected == pytest.approx(x[-1, 0, 0] - 3, abs=0.5)
    assert high - low < 1.5


def test_no_valve_is_expected_beyond_its_travel():
    rng = np.random.default_rng(0)
    load = np.r_[wander(rng, 3000, 100), np.linspace(0, 8, 1000)]
    valve = np.clip(0.5 + 0.3 * load + 0.02 * rng.normal(size=4000), 0, 1)
    valve[3900:] = 0.1 + 0.02 * rng.normal(size=100)
    x, conditions = valve[:, None, None], load[:, None, None]
    detector, rows = Detector.create(settings_for(x, conditions=("load",))), observe(x, conditions)
    detector.update(rows[:3100])
    for row in range(3100, 4000, 50):
        judged = detector.update(rows[row : row + 50])
        figures = [*(describe(detector, 0).sensors[0].expected or ())]
        figures += [it.evidence[0].expected for it in raised(judged.verdicts) if it.kind == "drift"]
        assert all(0 <= it <= 1 for it in figures)


@pytest.fixture
def biased():
    x = plant(30_000)
    x[4000:12_000, 0, 0] += 4
    detector = judge(x[:4500], settling(x))[0]
    return detector, detector.changes.open[0], x


def test_an_accepted_change_is_no_news_now_or_next_time_and_hides_nothing(biased):
    detector, change, x = biased
    x[8000:8500, 0, 0] += 2
    x[20_000:22_000, 0, 0] += 4
    verdicts.accept(detector, change, None)
    assert (detector.findings, standing(detector)) == ((), [])
    told = story(detector.update(observe(x)[4500:]).verdicts)
    assert [entry[1:] for entry in told] == [("drift", "u0", ("a",)), ("drift", "u0", ())]
    assert 8000 < told[0][0] < 8020


def test_an_acceptance_can_be_taken_back(biased):
    detector, change, _ = biased
    verdicts.accept(detector, change, None)
    verdicts.withdraw(detector, change.id)
    assert standing(detector) == [("u0", "a")]
    with pytest.raises(ValueError, match="has not been accepted"):
        verdicts.withdraw(detector, change.id)


@pytest.mark.parametrize("row", [4500, 7000])
def test_a_confirmed_fault_fires_until_it_is_repaired_and_is_never_learned(biased, row):
    detector, change, x = biased
    detector.update(observe(x)[4500:row])
    verdicts.confirm(detector, change)
    detector.update(observe(x)[row:11_900])
    assert size_of(*detector.findings) == pytest.approx(4, abs=0.5)
    assert describe(detector, 0).sensors[0].high < x[:, 0, 0].max() - 3
    detector.update(observe(x)[11_900:12_500])
    assert detector.changes.open == []


def test_an_excluded_time_leaves_the_reference_and_an_added_one_joins_it():
    x = plant(5000)
    x[1000:1900, 0, 0] += 8
    x[4000:4900, 0, 1] += 8
    detector = judge(x, settings_for(x, growing=False))[0]

    def highs():
        detector.run_fit()
        return [
            it.high - np.median(x[:, 0, at]) > 6
            for at, it in enumerate(describe(detector, 0).sensors[:2])
        ]

    assert highs() == [True, False]
    verdicts.mark(detector, [Mark("u0", None, FIRST + 990, FIRST + 1910, "excluded", False)], None)
    assert highs() == [False, False]
    added = Mark("u0", None, FIRST + 4000, FIRST + 4899, "added", True)
    verdicts.mark(detector, [added], observe(x)[4000:4900])
    assert highs() == [False, True]
    assert verdicts.unmark(detector, "u0") == added
    assert highs() == [False, False]
    with pytest.raises(ValueError, match="too little of its reference"):
        verdicts.mark(detector, [Mark("u0", None, 0, 2 * FIRST, "excluded", False)], None)
