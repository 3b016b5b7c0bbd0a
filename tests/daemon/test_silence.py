from stillwatch.config import parse_config
from stillwatch.service.silence import Silence

CONFIG = parse_config(
    "silent_after: 100s\ngroups: {g: {units: [a, b], sensors: [x]}, h: {units: [c], sensors: [x]}}"
)


def story(quiet, until=1000, paused=()):
    """The events, if each unit is heard once a second but for its (start, end) of quiet."""
    silence, heard, told = Silence(CONFIG), {}, []
    for now in range(1, until):
        for unit in "abc":
            start, end = quiet.get(unit, (0, 0))
            if not start <= now < end:
                heard[unit] = now - 0.5
        events = silence.review(CONFIG, heard, set(paused), True, now)
        told += [(e.time, e.status, e.group, e.finding.unit) for e in events]
    return told


def test_one_unit():
    assert story({"a": (10, 500)}) == [(109, "firing", "g", "a"), (500, "resolved", "g", "a")]


def test_twins_that_go_quiet_and_return_a_little_apart_are_one_alert():
    told = story({"a": (10, 500), "b": (30, 540)})
    assert told == [(109, "firing", "g", None), (500, "resolved", "g", None)]


def test_a_whole_plant_is_one_alert_and_a_unit_that_stays_away_gets_its_own():
    told = story({"a": (10, 500), "b": (10, 500), "c": (10, 9999)})
    assert told == [
        (109, "firing", "*", None),
        (500, "resolved", "*", None),
        (600, "firing", "h", "c"),
    ]


def test_a_unit_that_was_never_heard_is_silent_unless_paused():
    assert story({"c": (0, 9999)}) == [(101, "firing", "h", "c")]
    assert story({"c": (0, 9999)}, paused="c") == []
