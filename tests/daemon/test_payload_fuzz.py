"""Whatever arrives, the decoder yields sound readings or a known reason, in bounded memory."""

import gc
import tracemalloc
from math import isnan

from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch.mqtt.batch import Batch
from stillwatch.mqtt.payloads import REASONS, routing
from support.payloads import (
    BASIC,
    NOW,
    SIEMENS_META,
    SOURCES,
    Feed,
    T,
    as_bytes,
    config_of,
    messages,
    metric,
    sparkplug,
)

fuzz = settings(derandomize=True, deadline=None, max_examples=250)
CONFIG = config_of(*BASIC, *SOURCES.values())
SAMPLES = [each for shape in SOURCES for each in messages(shape, "col1", {"abv": 1.5}, T)]
KEYS = st.sampled_from(
    ["abv", "mode", "value", "ts", "unit", "name", "id", "v", "q", "t", "values", "tags", "fields",
     "metrics", "vals", "val", "qc", "records", "errors", "Messages", "Payload", "Value", "Status",
     "Code", "quality", "connections", "dataPoints", "topic", "\ud800"]
)  # fmt: skip
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | KEYS
    | st.sampled_from(["col1", T, T * 1000.5, "2026-06-01T00:00", "0001-01-01T00:00+01:00", "²"])
)  # fmt: skip
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)  # fmt: skip


def check(feed, topic, payload):
    feed(topic, payload)
    assert set(feed.rejected) <= set(REASONS)
    assert all(example.isprintable() for example in feed.batch.examples.values())
    for _, time, value, _ in feed.batch.readings:
        assert type(time) is int and 946_684_800e6 <= time <= (NOW + 301) * 1e6
        assert type(value) is float and (isnan(value) or abs(value) <= 1e15)


@fuzz
@given(JSON)
def test_any_json(document):
    feed = Feed(config=CONFIG)
    for topic in {topic for topic, _ in SAMPLES} | {"plant/col1", "plant/col1/mode"}:
        check(feed, topic, document)
        if not feed.batch.readings and not topic.startswith(("spB", SIEMENS_META)):
            assert sum(feed.rejected.values()) <= 1


@settings(fuzz, max_examples=600)
@given(st.sampled_from(SAMPLES), st.integers(0, 300), st.integers(0, 4), st.binary(max_size=4))
def test_damaged_messages(sample, at, cut, noise):
    topic, payload = sample[0], as_bytes(sample[1])
    at %= len(payload)
    check(Feed(config=CONFIG), topic, payload[:at] + noise + payload[at + cut :])


@fuzz
@given(st.lists(st.sampled_from([*' ,=\\"\n#i', "m,unit=col1 ", "abv=", "1", str(T)]), max_size=15))
def test_any_line_protocol(pieces):
    check(Feed(config=CONFIG), "influx", "".join(pieces))


METRICS = st.fixed_dictionaries(
    {},
    optional={
        "name": st.sampled_from(["abv", "bdSeq", b"\xff"]), "alias": st.integers(0, 1),
        "time": st.sampled_from([1, T * 1000, 2**64 - 1]), "type": st.integers(0, 20),
        "long": st.integers(0, 2**64 - 1), "double": st.floats(), "historical": st.just(1),
    },
).map(lambda fields: metric(**fields))  # fmt: skip
EVENTS = st.tuples(
    st.sampled_from(["NBIRTH/Edge", "NDEATH/Edge", "NDATA/Edge", "DBIRTH/Edge/col1",
                     "DDATA/Edge/col1", "DDEATH/Edge/col1", "DDATA/Edge", "X/Edge/col1/y"]),
    st.sampled_from([0, T, T + 1, 2 * T]), st.integers(0, 3), st.lists(METRICS, max_size=3),
)  # fmt: skip


@settings(fuzz, max_examples=150)
@given(st.lists(EVENTS, max_size=6))
def test_any_sparkplug_session(events):
    feed = Feed(config=CONFIG)
    for event, time, seq, metrics in events:
        check(feed, f"spBv1.0/Plant/{event}", sparkplug(time, seq, *metrics))
    check(Feed(config=CONFIG, memory=feed.memory), *SAMPLES[-1])


@fuzz
@given(st.dictionaries(st.sampled_from(["ts", "timestamp_ms"]), SCALARS), SCALARS)
def test_the_quick_path_agrees_with_the_general_one(times, value):
    payload = as_bytes({**times, "value": value})
    quick, general = Feed(config=CONFIG), Feed(config=CONFIG)
    assert quick("plant/col1/abv", payload) == general("plant/col1/abv", payload + b" " * 200)
    assert (quick.times, quick.rejected) == (general.times, general.rejected)


def test_unknown_topics_and_tags_leave_memory_bounded(monkeypatch):
    monkeypatch.setattr(routing, "CACHE_BYTES", 100_000)
    feed, batch = Feed(), Batch()
    tracemalloc.start()
    try:
        for n in range(5000):
            for topic in (f"other/{n}", f"plant/col1/{n}", "plant/col1"):
                feed.decoder.decode(batch, topic, b'{"tag%d": 1}' % n, NOW, False, False)
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 400_000
    assert batch.rejected == {"unknown_topic": 5000, "unknown_tag": 10_000}
    assert feed("plant/col1/abv", "1") == {("col1", "abv"): 1}
