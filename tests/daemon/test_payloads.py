"""Every payload shape, and the rules for times, values and rejections."""

from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from stillwatch.mqtt.payloads.points import MAX_BYTES
from stillwatch_engine.sampling.expression import word_code
from support.payloads import NOW, SIEMENS_META, SOURCES, Feed, T, messages

ABV = ("col1", "abv")
LEVEL = ("col1", "level")


@pytest.mark.parametrize("told", [True, False], ids=["named", "recognised"])
@pytest.mark.parametrize("shape", SOURCES)
def test_each_shape_gives_its_values_time_and_quality(shape, told):
    feed = Feed(SOURCES[shape] | ({} if told else {"format": "auto"}))
    values = {"abv": 94.6, "level": None, "t_in": -3.5}
    got, times, rejected = {}, set(), Counter()
    for topic, payload in messages(shape, "col2", values, T):
        got |= feed(topic, payload)
        times.update(feed.times)
        rejected.update(feed.rejected)
    assert got == {("col2", name): value for name, value in values.items()}
    assert times == {(NOW if shape in ("bare", "nodered") else T) * 10**6}
    assert rejected == {"bad_quality": 1}


@pytest.mark.parametrize(
    "sent",
    [T + 0.25, T * 1000 + 250, T * 10**6 + 250_000, T * 10**9 + 250_000_000, f"{T}.25",
     f"{T}250000000", "2026-06-01T00:00:00.2500000Z", "2026-06-01T05:30:00.25+05:30",
     "2026-06-01 02:00:00.250"],
)  # fmt: skip
def test_times_in_any_unit_or_zone(sent):
    feed = Feed(timezone="Europe/Paris")
    assert feed("plant/col1/abv", {"ts": sent, "value": 1}) == {ABV: 1}
    assert feed.times == [T * 10**6 + 250_000]


@pytest.mark.parametrize(
    ("sent", "reason"),
    [(0, "too_old"), (-5, "too_old"), (946_684_799, "too_old"), ("1970-01-22T00:00Z", "too_old"),
     (NOW + 301, "in_future"), ("2100-01-01", "in_future"), ("9999-01-01T00:00Z", "in_future"),
     ("noon", "bad_time"), (True, "bad_time"), ([T], "bad_time"), (float("nan"), "bad_time")],
)  # fmt: skip
def test_a_bad_time_rejects_the_message_once(sent, reason):
    feed = Feed()
    assert feed("plant/col1", {"ts": sent, "abv": 1, "level": 2}) == {}
    assert feed.rejected == {reason: 1}


def test_the_repeated_hour_of_a_clock_change_is_told_apart():
    feed, zone = Feed(timezone="Europe/Paris"), ZoneInfo("Europe/Paris")
    for fold in (0, 1):
        moment = datetime(2026, 10, 25, 2, 30, tzinfo=zone, fold=fold).timestamp()
        feed("plant/col1/abv", {"ts": "2026-10-25T02:30:00", "value": 1}, now=moment + 2)
        assert feed.times == [moment * 10**6]


@pytest.mark.parametrize(
    ("payload", "value"),
    [("94.6", 94.6), ('"94.6"', 94.6), (" +94.6\r\n", 94.6), (b"94.6\0", 94.6), ("007", 7),
     ("ON", 1), ("off", 0), ("true", 1), ({"value": False}, 0), ({"value": "1e2"}, 100),
     ({"value": 5, "quality": "Good", "rssi": -50}, 5), ({"abv": 5, "battery": 90}, 5),
     ("", None), ("null", None), ("nan", None), ("-inf", None), ("1e999", None), ("3.4e38", None),
     ("Bad", None), ({"value": ""}, None), ({"value": 5, "quality": "bad"}, None),
     ({"value": 10**30}, None)],
)  # fmt: skip
def test_values(payload, value):
    feed = Feed()
    assert feed("plant/col1/abv", payload) == {ABV: value}
    assert feed.rejected == ({"bad_quality": 1} if value is None else {})


@pytest.mark.parametrize(
    "bad", [b"NaN", b"nan", b"-Infinity", b"1e999", b"9" * 5000, b'"\xb0C"', b"[1]", b'"x"']
)
def test_one_bad_field_costs_no_other(bad):
    feed = Feed()
    got = feed("plant/col1", b'{"note": "nan \\" inf", "abv": %s, "level": 2}' % bad)
    assert got.pop(LEVEL) == 2
    assert got in ({}, {ABV: None})


def test_only_a_state_takes_words():
    feed = Feed()
    assert feed("plant/col1/mode", "CIP") == {("col1", "mode"): word_code("cip")}
    got = feed("plant/col1", {"mode": "Run", "abv": "Run", "other": 1})
    assert (got, feed.rejected) == ({("col1", "mode"): word_code("run")}, {"not_a_number": 1})


@pytest.mark.parametrize(
    ("topic", "payload", "reason"),
    [
        ("other/x", "1", "unknown_topic"),
        ("plant/" + "x" * 2000, "1", "unknown_topic"),
        ("plant/col9/abv", "1", "unknown_unit"),
        ("plant/col1/ph", "1", "unknown_tag"),
        ("plant/col1", {"ph": 1, "orp": 2}, "unknown_tag"),
        ("plant/col1/abv", {"battery": 90}, "unknown_tag"),
        ("plant/col1/abv", "hello", "not_a_number"),
        ("plant/col1/abv", {"value": [1]}, "not_a_number"),
        ("plant/col1/abv", '{"value": ', "malformed"),
        ("plant/col1/abv", b"\xff\xfe\x00\x01", "malformed"),
        ("plant/col1", {}, "no_readings"),
        ("plant/col1", b" " * (MAX_BYTES + 1), "too_large"),
        ("plant/col1", {f"t{n}": n for n in range(50_001)}, "too_large"),
        ("plant/col1", "[" * 100_000, "too_deep"),
        ("plant/col1", '{"a":' * 30 + "1" + "}" * 30, "too_deep"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_message_without_readings_is_counted_once(topic, payload, reason):
    feed = Feed()
    assert (feed(topic, payload), feed.rejected) == ({}, {reason: 1})
    assert len(feed.batch.examples[reason]) < 300


def test_readings_without_a_time_never_collide():
    feed = Feed()
    feed("plant/col1", [{"abv": 1}, {"abv": 2}])
    first = feed.times
    feed("plant/col1/abv", "3")
    assert [time - NOW * 10**6 for time in first + feed.times] == [0, 1, 2]
    feed("plant/col1/abv", "4", now=NOW - 600)
    assert feed.times == [(NOW - 600) * 10**6]


def test_a_queued_reading_is_analysed_only_if_it_has_a_time():
    feed = Feed()
    assert feed("plant/col1/abv", "1", queued=True) == {}
    assert feed.batch.undated == [(0, NOW * 10**6, 1.0, False)]
    assert feed("plant/col1/abv", {"ts": T, "value": 1}, queued=True) == {ABV: 1}


def test_a_retained_value_counts_only_for_conditions_and_states():
    feed = Feed()
    assert (feed("plant/col1/abv", "1", retained=True), feed.rejected) == ({}, {"retained": 1})
    got = feed("plant/col1", {"ts": T, "abv": 1, "feed": 2, "mode": "ON"}, retained=True)
    assert got == {("col1", "feed"): 2, ("col1", "mode"): 1}


def test_line_protocol_with_escapes_types_and_a_bad_line():
    feed = Feed({"topic": "lp", "unit_aliases": {"col 1,a": "col1"}})
    lines = (
        f'# note\nmy\\ still,unit=col\\ 1\\,a note="a, b=\\"c\\"",level=-61i,feed=t {T}\r\n'
        'broken line="\n'
        f"abv,unit=col2 value=7u {T}\n"
    )
    assert feed("lp", lines) == {LEVEL: -61, ("col1", "feed"): 1, ("col2", "abv"): 7}
    assert feed.rejected == {"malformed": 1}


@pytest.mark.parametrize(
    ("status", "value"),
    [({"StatusCode": 0}, 1), ({"Status": {"Code": 0x00960000}}, 1), ({"Status": {}}, 1),
     ({"StatusCode": 0x40000000}, None), ({"StatusCode": {"Symbol": "BadTimeout"}}, None)],
)  # fmt: skip
def test_opc_ua_status_codes(status, value):
    payload = {"abv": {"Value": {"Type": 11, "Body": 1}, **status}, "level": 2}
    feed = Feed()
    got = feed("plant/col1", {"Timestamp": "2026-06-01T00:00:00Z", "Payload": payload})
    assert (got, feed.times) == ({ABV: value, LEVEL: 2}, [T * 10**6] * 2)


def test_a_layout_of_ones_own():
    layout = {
        "records": "body.rows", "readings": "points", "name": "key", "value": "reading.x",
        "time": "at", "quality": "flag", "good": ["0", "fine*"], "labels": "meta",
    }  # fmt: skip
    feed = Feed({"topic": "own", "layout": layout, "unit": "col{line}"})
    points = [
        {"key": "abv", "reading": {"x": 1}, "flag": "Fine enough"},
        {"key": "level", "reading": {"x": 2}, "flag": 8},
    ]
    got = feed("own", {"at": T, "body": {"rows": [{"meta": {"line": 1}, "points": points}]}})
    assert (got, feed.times) == ({ABV: 1, LEVEL: None}, [T * 10**6] * 2)


def test_siemens_names_are_missed_learned_kept_and_replaced():
    feed = Feed(SOURCES["siemens"])
    assert SIEMENS_META in feed.decoder.filters
    metadata, data = messages("siemens", "col1", {"abv": 1, "level": 2}, T)
    assert (feed(*data), feed.rejected) == ({}, {"no_metadata": 1})
    assert "metadata" in feed.decoder.problems()[0]
    assert (feed(*metadata, retained=True), feed.rejected) == ({}, {})
    assert feed.decoder.problems() == []
    restarted = Feed(SOURCES["siemens"], memory=feed.memory)
    assert restarted(*data) == {ABV: 1, LEVEL: 2}
    restarted(*messages("siemens", "col1", {"level": 0, "abv": 0}, T)[0])
    assert restarted(*data) == {ABV: 2, LEVEL: 1}
