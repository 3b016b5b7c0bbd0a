"""Kept stores of every format, and stores that must be refused."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from stillwatch.model.errors import UserError
from stillwatch.store import cache, names, outbox, readings
from stillwatch.store.database import FILE_NAME, own, transaction
from stillwatch.store.lock import is_owned
from stillwatch.store.schema import FORMAT_VERSION
from stillwatch_engine.drift import describe
from support import kept_store
from support.site import Site, execute


@pytest.fixture
def config(tmp_path):
    """Of a folder with the kept store of the present format."""
    return kept_store.unpack(tmp_path, FORMAT_VERSION)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_kept_store_of_every_format_opens_whole_and_goes_on(tmp_path, version):
    with Site(kept_store.unpack(tmp_path, version)) as site:
        monitor = site.monitor
        assert describe(monitor.detector, 0).learned
        assert monitor.clock == kept_store.CLOCK
        assert monitor.windows.comparisons()
        assert monitor.trackers["dp"].describe().units["a"].life
        assert site.firing() == [("drift", "b")]
        assert [shelf.kind for shelf in site.alerts.shelves] == ["wear"]
        assert outbox.depth(site.db, "webhook") == 1
        kept = readings.stored(site.db, ["a", "b"], ["x", "dp"], readings.ALWAYS)
        assert len(kept) == 4 * kept_store.ROWS

        site.store(kept_store.readings(kept_store.ROWS, kept_store.ROWS + 200))
        fired, resolved = (it.notice for it in outbox.waiting(site.db, "webhook"))
        assert (resolved.alert_id, resolved.status) == (fired.alert_id, "resolved")
        assert "back to normal" in resolved.summary


def set_version(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")


def overwrite(path, start, data):
    content = bytearray(path.read_bytes())
    content[start : start + len(data)] = data
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (set_version, "from a newer stillwatch"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"not a database" * 500), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: overwrite(path, 4096 * 3, b"\xff" * 40_000), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_untouched(config, harm, message):
    path = config.state_dir / FILE_NAME
    harm(path)
    before = path.read_bytes()
    with pytest.raises(UserError, match=message):
        Site(config)
    assert path.read_bytes() == before


def test_a_damaged_cache_is_only_rebuilt(config):
    with Site(config) as site:
        before = describe(site.monitor.detector, 1)
    execute(config.state_dir, "UPDATE cache SET state = substr(state, 1, 5000)")
    with Site(config) as site:
        assert (describe(site.monitor.detector, 1), site.firing()) == (before, [("drift", "b")])


def test_a_monitor_over_the_size_of_one_value_is_cached_in_parts(config, monkeypatch):
    monkeypatch.setattr(cache, "PART_BYTES", 10_000)
    with Site(config) as site:
        site.db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 12_000)
        site.stop()
        assert site.count("cache") > 3
        assert cache.encode(cache.load(site.db, "stills")[0]) == cache.encode(site.monitor)


def test_a_second_owner_is_refused(config):
    with own(config.state_dir):
        assert is_owned(config.state_dir)
        with pytest.raises(UserError, match="another stillwatch"), own(config.state_dir):
            pass
    assert not is_owned(config.state_dir)


def test_the_first_reading_wins(tmp_path):
    with own(tmp_path) as db, transaction(db):
        names.numbered(db, "abx")
        writer = readings.Writer(db, [("a", "x"), ("b", "x")])
        first = [(0, second * 10**6, 1.0, False) for second in range(1, 101)] + [(1, 5, 1.0, False)]
        assert writer.add(db, first) == first
        new = (0, 7_500_000, np.nan, False)
        assert writer.add(db, [(0, 7_000_000, 2.0, False), new, new]) == [new]
