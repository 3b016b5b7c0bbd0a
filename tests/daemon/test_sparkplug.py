import pytest

from stillwatch_engine.sampling.expression import word_code
from support.payloads import NOW, SOURCES, Feed, T, metric, sparkplug

SOURCE = SOURCES["sparkplug"]
ABV, LEVEL = ("col1", "abv"), ("col1", "level")


def topic(event, device="col1"):
    return f"spBv1.0/Plant/{event}/Edge" + (f"/{device}" if event[0] == "D" else "")


def session(number):
    return metric(name="bdSeq", type=4, long=number)


def data(seq, time=T + 10):
    return topic("DDATA"), sparkplug(time, seq, metric(alias=1, double=2.0))


def bear(feed, time=T, number=3, **options):
    feed(topic("NBIRTH"), sparkplug(time, 0, session(number)), **options)
    declared = (
        metric(name="abv", alias=1, type=10, double=1.0, time=(T - 9999) * 1000),
        metric(name="level", alias=2, type=2, int=64),
    )
    return feed(topic("DBIRTH"), sparkplug(time, 1, *declared), **options)


@pytest.fixture
def feed():
    feed = Feed(SOURCE)
    assert bear(feed) == {ABV: 1, LEVEL: 64}
    return feed


def test_a_birth_s_values_last_from_the_birth_on(feed):
    assert [(time, lasting) for _, time, _, lasting in feed.batch.readings] == [(T * 1e6, True)] * 2
    assert feed.decoder.filters == ["spBv1.0/Plant/+/Edge/#"]


def test_aliases_outlive_a_restart(feed):
    assert Feed(SOURCE, memory=feed.memory)(*data(9)) == {ABV: 2}


@pytest.mark.parametrize(
    ("fields", "value"),
    [
        ({"type": 2, "int": 65533}, -3),
        ({"type": 2, "int": 4294967293}, -3),
        ({"type": 1, "int": 253}, -3),
        ({"type": 4, "long": 2**64 - 3}, -3),
        ({"type": 6, "int": 65533}, 65533),
        ({"type": 7, "long": 4294967293}, 4294967293),
        ({"type": 9, "float": 1.5}, 1.5),
        ({"type": 11, "boolean": 1}, 1),
        ({"type": 12, "string": "CIP"}, word_code("cip")),
        ({"type": 10, "null": 1}, None),
        ({"type": 10, "double": 1.0, "quality": 500}, None),
    ],
)
def test_values_by_declared_type(feed, fields, value):
    feed(topic("DBIRTH"), sparkplug(T, 2, metric(name="mode", alias=7, type=fields["type"])))
    sent = {key: each for key, each in fields.items() if key != "type"}
    got = feed(topic("DDATA"), sparkplug(T + 1, 3, metric(alias=7, **sent)))
    assert got == {("col1", "mode"): value}


def test_backlog_keeps_its_own_time(feed):
    old = metric(alias=1, double=5.0, historical=1, time=(T - 60) * 1000)
    assert feed(topic("DDATA"), sparkplug(T + 1, 2, old)) == {ABV: 5}
    assert feed.times == [(T - 60) * 10**6]


def test_a_node_s_death_withdraws_its_devices_values_on_the_node_s_clock(feed):
    assert (feed(topic("NDEATH"), sparkplug(T - 1, None, session(2))), feed.rejected) == ({}, {})
    will = sparkplug(T - 1, None, session(3))
    assert feed(topic("NDEATH"), will, now=NOW + 30) == {ABV: None, LEVEL: None}
    assert feed.times == [(T + 30) * 10**6] * 2
    assert (feed(*data(2)), feed.rejected) == ({}, {"no_birth": 1})
    assert bear(feed, T + 29, number=4) == {ABV: 1, LEVEL: 64}
    assert min(feed.times) > (T + 30) * 10**6


def test_a_device_s_death_spares_the_others(feed):
    feed(topic("DDATA", "col2"), sparkplug(T, 2, metric(name="abv", double=3.0)))
    assert feed(topic("DDEATH", "col2"), sparkplug(T + 5, 3)) == {("col2", "abv"): None}
    assert feed(*data(4)) == {ABV: 2}


def test_a_new_session_withdraws_values_and_aliases(feed):
    assert feed(topic("NBIRTH"), sparkplug(T + 5, 0, session(4))) == {ABV: None, LEVEL: None}
    assert feed(*data(1)) == {}


def test_a_retained_birth_gives_names_but_no_readings():
    feed = Feed(SOURCE)
    assert bear(feed, retained=True) == {}
    assert feed(topic("NDEATH"), sparkplug(T, None, session(3)), retained=True) == {}
    assert feed(*data(7)) == {ABV: 2}


def test_a_missing_birth_is_told_and_nothing_is_published():
    feed = Feed(SOURCE)
    assert (feed(*data(5)), feed.rejected, feed.batch.requests) == ({}, {"no_birth": 1}, [])
    [problem] = feed.decoder.problems()
    assert "Plant/Edge/col1" in problem and "rebirth: true" in problem
    bear(feed)
    assert feed.decoder.problems() == []


def test_rebirth_requests_are_rate_limited():
    feed, requests = Feed(SOURCE | {"rebirth": True}), []
    for second in range(150):
        feed(*data(second), now=NOW + second)
        requests += feed.batch.requests
    asked = metric(name="Node Control/Rebirth", time=int(NOW * 1000), type=11, boolean=1)
    assert len(requests) == 3
    assert requests[0] == (topic("NCMD"), sparkplug(NOW, None, asked))
    assert (feed(*requests[0]), feed.rejected) == ({}, {})


def test_a_gap_or_a_reconnection_asks_for_a_birth_and_a_wrap_does_not():
    feed = Feed(SOURCE | {"rebirth": True})
    bear(feed)
    for seq in range(2, 300):
        feed(topic("DDATA", "col1" if seq % 2 else "pump"), data(seq % 256)[1])
        assert not feed.batch.requests
    assert feed(*data(77)) == {ABV: 2}
    assert feed.batch.requests and "lost" in feed.decoder.problems()[0]
    bear(feed)
    feed.decoder.reconnected()
    feed(*data(2), now=NOW + 61)
    assert feed.batch.requests and not feed.decoder.problems()


def test_strange_nodes_cannot_crowd_out_a_real_one():
    feed = Feed({"topic": "spBv1.0/#", "rebirth": True})
    requests = 0
    for node in range(3000):
        feed(f"spBv1.0/X/NBIRTH/{node}", sparkplug(T, 0, metric(name="x" * 400, alias=1)))
        feed(f"spBv1.0/Y/NDATA/{node}", data(0)[1])
        requests += len(feed.batch.requests)
    assert len(feed.memory) <= 1000 and len(feed.decoder.problems()) <= 20 and requests <= 60
    bear(feed)
    assert feed(*data(2)) == {ABV: 2}
    assert feed(topic("NDEATH"), sparkplug(T, None, session(2))) == {}
