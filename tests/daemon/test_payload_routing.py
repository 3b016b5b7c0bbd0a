"""From the plant's names to units and sensors, and the subscriptions that this takes."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from stillwatch.model.errors import UserError
from stillwatch.mqtt.payloads import tag_map
from stillwatch.mqtt.payloads.filters import without_overlap
from support.payloads import Feed, config_of

ABV = {("col1", "abv"): 1}
BOTH = {("col1", "feed"): 1, ("col2", "feed"): 1}


@pytest.mark.parametrize(
    ("source", "topic", "payload", "expected"),
    [
        ({"topic": "p/{unit}/{sensor}"}, "p/stills/feed", "1", BOTH),
        ({"topic": "p/{sensor}/{unit}/#"}, "p/abv/col1", "1", ABV),
        ({"topic": "p/{unit}_{sensor}"}, "p/col2_t_in", "1", {("col2", "t_in"): 1}),
        ({"topic": "p/{n}/{sensor}", "unit": "col{n}"}, "p/1/abv", "1", ABV),
        ({"topic": "p/{{x}}", "unit": "col1", "sensor": "abv"}, "p/{x}", "1", ABV),
        ({"topic": "p/{tag}", "tags": {"a/AI 1": "col1/abv"}}, "p/a/AI 1", "1", ABV),
        ({"topic": "p/{tag}", "pattern": "{any}/{unit}.{sensor}"}, "p/x/col1.abv", "1", ABV),
        ({"topic": "p", "tags": {"FT": "stills/feed"}}, "p", {"FT": 1, "x": 2}, BOTH),
        ({"topic": "p", "tags": {"FT": {"unit": ["col1", "stills"], "sensor": "feed"}}},
         "p", {"FT": 1}, BOTH),
        ({"topic": "p/{unit}", "unit_aliases": {"C1": "col1"}, "sensor_aliases": {"AI": "abv"}},
         "p/C1", {"AI": 1}, ABV),
        ({"topic": "p", "pattern": ["x.{unit}", "{unit}.{sensor}"]},
         "p", {"col1": {"abv": 1}}, ABV),
        ({"topic": "p"}, "p", {"unit": "col1", "abv": 1}, ABV),
        ({"topic": "p"}, "p", {"unit": "col1", "sensor": "abv", "value": 1}, ABV),
        ({"topic": "p"}, "p", {"unit": "col3", "group": "col1", "abv": 1}, {}),
        ({"topic": "p/{unit}"}, "p/col1", [{"name": "abv", "value": 1}], ABV),
        ({"topic": "p/{unit}"}, "p/col1", {"abv": {"value": 1, "unit": "%"}}, ABV),
        ({"topic": "p", "tag": "{loop}.{field}", "tags": {"7.pv": "col1/abv"}},
         "p", "m,loop=7 pv=1,sp=2\nm,loop=8 pv=3", ABV),
    ],
)  # fmt: skip
def test_mapping(source, topic, payload, expected):
    feed = Feed(source)
    for _ in ("cold", "cached"):
        assert feed(topic, payload) == expected
        assert len(feed.batch.readings) == len(expected)
    assert sum(topic_matches_sub(each, topic) for each in feed.decoder.filters) == 1


def test_sources_that_share_a_topic_take_each_tag_once():
    feed = Feed(
        {"topic": "p/col1", "tags": {"abv": "col2/abv"}},
        {"topic": "p/{unit}"},
        {"topic": "p/{unit}"},
    )
    assert feed("p/col1", {"abv": 1, "level": 2}) == {("col2", "abv"): 1, ("col1", "level"): 2}
    assert (len(feed.batch.readings), feed.decoder.filters) == (2, ["p/+"])


def test_a_pattern_with_many_wildcards_gives_up_on_a_long_name():
    feed = Feed({"topic": "p", "pattern": "{any}." * 6 + "{unit}.{sensor}"})
    assert feed("p", {"a." * 240: 2, "a." * 9 + "col1.abv": 1}) == ABV


def test_a_lone_unit_needs_no_name():
    feed = Feed({"topic": "p/{sensor}"}, group={"units": ["col1"], "sensors": ["abv"]})
    assert feed("p/abv", "1") == ABV


def test_tag_map():
    config = config_of({"topic": "p", "tags": {"FT": "stills/feed", "AI": "col1/abv"}})
    assert tag_map(config) == {"FT": list(BOTH), "AI": list(ABV)}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"topic": "p/{unti}"}, "did you mean 'unit'"),
        ({"topic": "p/{unit"}, "write a placeholder like"),
        ({"topic": "p/{unit}/{unit}"}, "twice"),
        ({"topic": "p/#/x"}, "only end"),
        ({"topic": "p/a+"}, "whole level"),
        ({"topic": "$share/g/p"}, "split a unit"),
        ({"topic": "p", "format": "kepwar"}, "'kepware'"),
        ({"topic": "p", "format": "sparkplug"}, "spBv1.0/GROUP"),
        ({"topic": "p", "unit": "col3"}, r"sources\[0\].unit: 'col3' is no unit"),
        ({"topic": "p", "tags": {"AI": "col1/abw"}}, "tags.AI.*did you mean 'abv'"),
        ({"topic": "p", "tags": {"AI": "abv"}}, "column-1/t_in"),
        ({"topic": "p", "sensor_aliases": {"AI": "ph"}}, "'ph' is no sensor"),
    ],
)
def test_mistakes_are_named(source, message):
    with pytest.raises(UserError, match=message):
        config_of(source)


FILTERS = st.builds(
    lambda levels, end: "/".join(levels + end),
    st.lists(st.sampled_from(["a", "b", "+", "$s"]), min_size=1, max_size=3),
    st.sampled_from([[], ["#"]]),
)
TOPICS = ["/".join(each) for n in range(1, 5) for each in product(["a", "b", "$s"], repeat=n)]


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(FILTERS | st.just("#"), max_size=5))
def test_every_wanted_topic_is_delivered_exactly_once(filters):
    merged = without_overlap(filters)
    for topic in TOPICS:
        wanted = any(topic_matches_sub(each, topic) for each in filters)
        assert wanted <= sum(topic_matches_sub(each, topic) for each in merged) <= 1
