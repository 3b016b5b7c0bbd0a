from dataclasses import replace

from stillwatch_engine.findings import SETTLED, Ending, Evidence, Finding, Verdict
from stillwatch_engine.lifecycle import Lifecycle


def finding(*sensors, kind="drift", unit="a"):
    return Finding(kind, unit, 0.0, tuple(Evidence(name, "high", 0.0) for name in sensors))


def play(*verdicts):
    life = Lifecycle("stills")
    return [e for at, found in enumerate(verdicts) for e in life.advance(Verdict(at, tuple(found)))]


def test_one_fault_is_one_alert_and_a_second_sensor_is_told_once():
    x, both = finding("x"), finding("y", "x")
    events = play([x], [x], [both], [x], [both], [])
    assert [(e.status, e.time, e.added) for e in events] == [
        ("firing", 0, ()),
        ("firing", 2, ("y",)),
        ("resolved", 5, ()),
    ]
    assert len({e.alert_id for e in events}) == 1
    assert len({e.id for e in events}) == 3


def test_a_corrected_pattern_is_told_once():
    again = Finding("drift", "a", 0.0, (Evidence("x", "low", 5.0, episode=1),))
    first, update = play([finding("x")], [again], [finding("x")], [again])
    assert (update.added, update.blamed, update.alert_id) == (("x",), ("x",), first.alert_id)
    assert update.id != first.id


def test_a_fault_that_returns_is_a_new_alert_and_ids_are_repeatable():
    verdicts = [finding("x")], [], [finding("x")]
    first, _, second = play(*verdicts)
    assert first.alert_id != second.alert_id
    assert [e.id for e in play(*verdicts)] == [e.id for e in play(*verdicts)]


def test_an_alert_that_fires_again_at_the_same_time_has_another_id():
    life = Lifecycle("stills")
    events = [e for found in [(finding("x"),), ()] * 2 for e in life.advance(Verdict(5, found))]
    assert len({e.id for e in events}) == 4


def test_two_changes_of_one_unit_are_two_alerts_under_their_own_ids():
    first, second = (replace(finding(name), change=f"id-{name}") for name in "xy")
    events = play([first], [first, second], [second])
    told = [("firing", "id-x"), ("firing", "id-y"), ("resolved", "id-x")]
    assert [(it.status, it.alert_id) for it in events] == told


def test_an_ending_gives_its_reason_and_its_present_figures():
    life, now = Lifecycle("stills"), Finding("drift", "a", 0.0, (Evidence("x", "high", 0, 7, 5),))
    life.advance(Verdict(0, (finding("x"),)))
    (ended,) = life.advance(Verdict(9, (), (Ending(now, SETTLED),)), "another reason")
    assert (ended.status, ended.reason, ended.finding) == ("resolved", SETTLED, now)
