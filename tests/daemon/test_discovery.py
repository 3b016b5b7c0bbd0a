"""The starter config must load, and route what was heard to sensible units and sensors."""

from datetime import UTC
from io import StringIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from stillwatch.config import parse_config
from stillwatch.model.errors import UserError
from stillwatch.mqtt.discovery import survey as surveys
from stillwatch.mqtt.discovery.starter import starter_config
from stillwatch.reports.discovery import show_survey
from support.payloads import NOW, SIEMENS_META, SOURCES, UNITS, Feed, T, as_bytes, messages

VALUES = {"abv": 94.6, "level": None, "t_in": 78.4}


def survey_of(sent):
    survey = surveys.Survey(UTC)
    for topic, payload in sent:
        survey.hear(topic, as_bytes(payload), NOW, False)
    return survey


def discover(sent):
    """The config, and the readings that the same messages yield under it."""
    text, _ = starter_config(survey_of(sent), {"url": "mqtt://127.0.0.1:1883"}, "UTC")
    print(text)
    feed = Feed(config=parse_config(text))
    return feed.config, {key: value for each in sent for key, value in feed(*each).items()}


def shown(sent):
    console = Console(file=StringIO(), width=200)
    show_survey(console, survey_of(sent), 20)
    return console.file.getvalue()


@pytest.mark.parametrize("units", [UNITS, ["col1"], ["east", "west"]], ids="+".join)
@pytest.mark.parametrize("shape", SOURCES)
def test_each_shape(shape, units):
    sent = [m for n in range(3) for u in units for m in messages(shape, u, VALUES, T + 300 * n)]
    config, got = discover(sent)
    assert got == {(unit, name): value for unit in units for name, value in VALUES.items()}
    assert [list(group.units) for group in config.groups.values()] == [units]
    assert [source.tags for source in config.sources] == [{}]
    assert config.period == (60 if shape in ("bare", "nodered") else 300)


def test_all_shapes_at_once_among_noise():
    units = {f"col{2 * at + n}": shape for at, shape in enumerate(SOURCES) for n in (1, 2)}
    sent = [each for unit, shape in units.items() for each in messages(shape, unit, VALUES, T)]
    noise = [("bare/status", "online"), ("camera", b"\xff\xd8"), ("flat/log", {"text": "hi"})]
    _, got = discover(sent + noise)
    assert got == {(unit, name): value for unit in units for name, value in VALUES.items()}


@pytest.mark.parametrize(
    ("topic", "payload", "unit"),
    [
        ("plant/{s}/col{n}", "{v}", "col{n}"),
        ("col{n}/{s}", "{v}", "col{n}"),
        ("site/area/col{n}/{s}/value", "{v}", "col{n}"),
        ("site/hall{n}/col{n}/{s}", "{v}", "col{n}"),
        ("plant/col{n}_{s}", "{v}", "col{n}"),
        ("plant/column-{n}", '{{"{s}": {v}, "seq": 4}}', "column-{n}"),
        ("plant/col{n}/{s}", '{{"value": {v}, "unit": "kPa"}}', "col{n}"),
        ("plant/col{n}/{s}", '{{"value": {v}, "id": "0123456789abcdef{v}"}}', "col{n}"),
        ("gw", '{{"device": "d{n}", "{s}": {v}}}', "d{n}"),
        ("gw", '{{"unit": {n}, "sensor": "{s}", "value": {v}}}', "{n}"),
        ("gw", '{{"col{n}": {{"{s}": {v}}}}}', "col{n}"),
        ("gw", '{{"column_{n}_{s}": {v}}}', "column_{n}"),
        ("gw", '{{"name": "[default]Stills/C{n}/{s}", "value": {v}}}', "C{n}"),
        ("gw/pc{n}", '{{"values": [{{"id": "Ch.Col{n}.{s}", "v": {v}}}]}}', "Col{n}"),
        ("gw/{s}", "{s},host=pc{n},column=k{n} value={v}", "k{n}"),
    ],
)
def test_where_the_unit_may_be(topic, payload, unit):
    cases = [{"n": n, "s": s, "v": 10 * n + at} for n in (1, 2) for at, s in enumerate(VALUES)]
    config, got = discover([(topic.format(**case), payload.format(**case)) for case in cases])
    assert got == {(unit.format(**case), case["s"]): case["v"] for case in cases}
    assert len(config.groups) == 1


def test_twins_by_loop_number():
    _, got = discover([("dcs", {"TT-101": 1, "PT-102": 2, "TT-201": 3, "PT-202": 4})])
    assert got[("unit-1", "TT-x01")] == 1 and got[("unit-2", "PT-x02")] == 4


def test_sensors_with_similar_names_are_not_twins():
    tags = ["t_in", "t_out", "p_in", "p_out", "TT-101", "TT-102", "PT-101", "PT-102"]
    for names in (tags[:4], tags[4:]):
        assert list(discover([("dcs", dict.fromkeys(names, 1))])[1]) == [("dcs", n) for n in names]


def test_equal_names_in_two_halls_stay_apart():
    topics = [f"hall{h}/col{n}/{s}" for h in (1, 2) for n in (1, 2) for s in ("abv", "top/t")]
    _, got = discover([(topic, str(at)) for at, topic in enumerate(topics)])
    assert len(got) == 8 and got[("hall2/col1", "top/t")] == 5


def test_roles_groups_and_an_unusual_time_field():
    still = {"at": T, "abv": 1, "feed_flow": 2, "reflux_sp": 3, "mode": "RUN", "pump": True}
    sent = [("p/col1", still), ("p/col2", still), ("p/boiler", {"steam": 4})]
    config, got = discover(sent)
    twins, boiler = config.groups.values()
    assert (list(twins.sensors), list(boiler.units)) == (["abv"], ["boiler"])
    assert (list(twins.conditions), twins.states) == (["feed_flow", "reflux_sp"], ("mode", "pump"))
    feed = Feed(config=config)
    feed(*sent[0])
    assert len(got) == 11 and set(feed.times) == {T * 10**6}


def test_siemens_metadata_on_a_topic_of_its_own():
    sent = messages("siemens", "col1", VALUES, T)
    config, got = discover([(topic.replace(SIEMENS_META, "names"), each) for topic, each in sent])
    assert config.sources[0].metadata_topic == "names" and len(got) == 3


ODD = st.sampled_from(
    ["<b>x</b>", "a: b", "{unit}", "[red]", "no", "~", "01", " x", "a\nb", "é°", '"', "'", "a.b",
     "a/b", "*x", "\x1b[2J", "\u2028", "\x85", "<<", "value", "col1", "col2", "x\\", "%", "a,b"]
)  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(ODD, ODD, st.integers(0, 3)), min_size=1, max_size=6, unique=True))
def test_any_names_are_routed_and_stay_text(names):
    sent = []
    for value, (unit, tag, way) in enumerate(names):
        record = {"fields": {tag: value}, "tags": {"unit": unit}, "name": "m"}
        kepware = {"values": [{"id": f"S.{unit}.{tag}", "v": value}]}
        ways = [(f"a/{unit}/{tag}", str(value)), (f"b/{unit}", {tag: value})]
        sent.append([*ways, ("c", record), ("d", kepware)][way])
    feed = Feed(config=discover(sent)[0])
    assert [list(feed(*each).values()) for each in sent] == [[n] for n in range(len(sent))]
    assert all(line.isprintable() for line in shown(sent).split("\n"))


def test_no_secret_or_free_text_is_shown():
    payload = {"abv": 1, "password": 987654, "note": "hunter2", "api_key": "hunter2"}
    sent = [("p/col1", payload), ("p/login", "hunter2"), ("p/x", '{"hunter2')]
    text = shown(sent) + starter_config(survey_of(sent), {"url": "mqtt://x:1"}, "UTC")[0]
    assert "hunter2" not in text and "987654" not in text
    assert "malformed" in text and "p/login" in text


def test_a_flood_is_bounded(monkeypatch):
    monkeypatch.setattr(surveys, "MAX_SERIES", 300)
    sent = [(f"p/{n}/{kind}", kind) for n in range(1000) for kind in ("1", "{")]
    survey = survey_of(sent)
    assert (len(survey.series), survey.left_out, len(survey.unread)) == (300, 700, 201)
    assert len(discover(sent)[1]) == 300


def test_nothing_readable_is_an_error():
    with pytest.raises(UserError, match="no config"):
        discover([("status", "online")])
