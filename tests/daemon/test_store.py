import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from stillwatch.cli import app
from stillwatch.config import load_config
from stillwatch.model.errors import UserError
from stillwatch.service.alerts import Alerts
from stillwatch.service.site import Site
from stillwatch.service.wear_jobs import run_waiting_jobs
from stillwatch.store import journal, outbox, readings
from stillwatch.store.database import FILE_NAME, is_owned, own, transaction
from stillwatch.store.ledger import Ledger
from stillwatch.store.schema import FORMAT_VERSION
from support import kept_store

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def config(tmp_path):
    """Of a folder with the kept store of the present format."""
    return unpack(tmp_path, FORMAT_VERSION)


def unpack(folder, version):
    (folder / "stillwatch.yaml").write_text(kept_store.CONFIG)
    (folder / "state").mkdir()
    packed = (FIXTURES / f"store-{version}.db.gz").read_bytes()
    (folder / "state" / FILE_NAME).write_bytes(gzip.decompress(packed))
    return load_config(folder / "stillwatch.yaml")


def open_site(config, db):
    ledger = Ledger(db, config.state_dir)
    alerts = Alerts(config, ledger)
    site = Site(config, ledger, alerts)
    ledger.require()
    alerts.committed()
    return site, alerts, ledger


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_kept_store_of_every_format_opens_whole_and_goes_on(tmp_path, version):
    config = unpack(tmp_path, version)
    with own(config.state_dir) as db:
        site, alerts, ledger = open_site(config, db)
        monitor = site.watches["stills"].monitor
        assert monitor.detector.describe(0).learned
        assert monitor.clock == kept_store.CLOCK
        assert monitor.windows.comparisons()
        assert run_waiting_jobs(monitor) == []
        assert monitor.trackers["dp"].describe().units["a"].life
        assert [(it.notice.kind, it.notice.unit) for it in alerts.firing] == [("drift", "b")]
        assert [shelf.kind for shelf in alerts.shelves] == ["wear"]
        assert outbox.depth(db, "webhook") == 1
        assert {kind for _, kind, _ in journal.entries(db, 0, 2**40)} == {"config", "alert"}
        kept = readings.stored(db, ["a", "b"], ["x", "dp"], readings.ALWAYS)
        assert len(kept) == 4 * kept_store.ROWS

        site.store(kept_store.readings(kept_store.ROWS, kept_store.ROWS + 200))
        site.analyse()
        ledger.require()
        alerts.committed()
        assert alerts.firing == []


def set_version(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")


def overwrite(path, start, data):
    content = bytearray(path.read_bytes())
    content[start : start + len(data)] = data
    path.write_bytes(content)


def spoil_checkpoint(path):
    overwrite(path, path.read_bytes().index(b"drift_alerts"), b"X")


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (set_version, "from a newer stillwatch"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"not a database" * 500), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: overwrite(path, 4096 * 3, b"\xff" * 40_000), "damaged"),
        (spoil_checkpoint, "checksum"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_untouched(config, harm, message):
    path = config.state_dir / FILE_NAME
    harm(path)
    before = path.read_bytes()
    with pytest.raises(UserError, match=message), own(config.state_dir) as db:
        open_site(config, db)
    assert path.read_bytes() == before


def test_a_second_owner_is_refused(config):
    with own(config.state_dir):
        assert is_owned(config.state_dir)
        with pytest.raises(UserError, match="another stillwatch"), own(config.state_dir):
            pass
    assert not is_owned(config.state_dir)


def test_a_backup_beside_a_writer_restores(config, tmp_path):
    def run(*words):
        result = CliRunner().invoke(
            app, [*map(str, words), "-c", str(tmp_path / "stillwatch.yaml")]
        )
        assert result.exit_code == 0, result.exception
        return result.stdout

    with own(config.state_dir) as db:
        site, *_ = open_site(config, db)
        site.store(kept_store.readings(kept_store.ROWS, kept_store.ROWS + 5))
        before = run("export"), run("export", "--events")
        run("backup", tmp_path / "copy.db")
    config.state_dir.rename(tmp_path / "lost")
    config.state_dir.mkdir()
    (tmp_path / "copy.db").rename(config.state_dir / FILE_NAME)
    with own(config.state_dir) as db:
        assert open_site(config, db)[0].watches["stills"].monitor.clock > kept_store.CLOCK
    assert (run("export"), run("export", "--events")) == before


def test_the_first_reading_wins_and_retention_goes_by_the_units_own_clock(tmp_path):
    with own(tmp_path) as db, transaction(db):
        writer = readings.Writer(db, [("a", "x"), ("b", "x")])
        first = [(0, second * 10**6, 1.0, False) for second in range(1, 101)] + [(1, 5, 1.0, False)]
        assert writer.add(first) == first
        new = (0, 7_500_000, np.nan, False)
        assert writer.add([(0, 7_000_000, 2.0, False), new, new]) == [new]
        assert [readings.prune(db, "a", 10, at_most=50) for _ in range(2)] == [True, False]
        assert not readings.prune(db, "b", 10, at_most=50)
        assert readings.extent(db, "a") == (90 * 10**6, 100 * 10**6)
        assert readings.extent(db, "b") == (5, 5)
