import time
from functools import partial

import numpy as np
import pytest

from stillwatch.store import names, readings, retention
from stillwatch.store.database import own, transaction
from support import stills
from support.site import Site, config_in

SECOND = 10**6


def left(db, unit="a"):
    return (readings.stored(db, [unit], ["x"], readings.ALWAYS)["time"] // SECOND).tolist()


def prune(db, unit, seconds, at_most=1e9):
    while retention.prune(db, unit, seconds, at_most):
        pass


@pytest.fixture
def db(tmp_path):
    with own(tmp_path) as db, transaction(db):
        names.numbered(db, "abx")
        sent = [(0, second * SECOND, 1.0, False) for second in range(1, 101)]
        readings.Writer(db, [("a", "x"), ("b", "x")]).add(db, [*sent, (1, SECOND, 1.0, False)])
        yield db


def test_it_goes_by_the_units_own_clock_a_little_at_a_time(db):
    assert [retention.prune(db, "a", 10, at_most=50) for _ in range(2)] == [True, False]
    assert not retention.prune(db, "b", 10, at_most=50)
    assert (left(db), left(db, "b")) == (list(range(90, 101)), [1])


@pytest.mark.parametrize("seed", range(10))
def test_exactly_what_is_reprieved_stays(db, seed):
    first = np.sort(np.random.default_rng(seed).integers(0, 110, 2)).tolist()
    retention.reprieve(db, "a", *first)
    prune(db, "a", 5, at_most=7)
    kept = [(first[0], first[1] + 1), (95, 101)]
    assert left(db) == [at for at in range(1, 101) if any(a <= at < b for a, b in kept)]


def test_a_reprieve_lasts_a_week_from_when_a_daemon_first_sees_it(db, monkeypatch):
    retention.reprieve(db, "a", 1, 50)
    for days, oldest in (30, 1), (36.9, 1), (37.1, 90):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", partial(float, time.time() + days * 86400))
            prune(db, "a", 10)
        assert left(db)[0] == oldest


def test_a_shortened_retention_deletes_nothing_at_once(folder):
    with Site(config_in(folder, stills.groups())) as site:
        count = site.count("readings")
        site.reload(config_in(folder, stills.groups(), retention="6min"))
        assert "kept for another 7 days" in site.journal("config")[-1]["notes"][0]
        prune(site.db, "column-1", 360)
        assert site.count("readings") == count
        site.command("forget")
        prune(site.db, "column-1", 360)
        assert site.count("readings") == count // 2 + 7 * 7
