"""From format 1, with a store that the released daemon made and was killed on."""

import json
import signal
import subprocess
import sys

import pytest

from stillwatch.model.errors import UserError
from stillwatch.model.times import parse_instant
from stillwatch.service.describe import group_status, measure, wear_views
from stillwatch.service.silence import Silence
from stillwatch.store import format_1, outbox
from stillwatch.store.database import FILE_NAME
from support import kept_store
from support.daemon import stillwatch
from support.site import Site, execute

CONFIG = (kept_store.FIXTURES / "store-1-operated.yaml").read_text()
BEFORE = json.loads((kept_store.FIXTURES / "store-1-operated.json").read_text())


@pytest.fixture
def config(tmp_path):
    return kept_store.unpack(tmp_path, "1-operated", CONFIG)


def dump(path):
    code = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).iterdump())"
    return subprocess.check_output([sys.executable, "-c", code, path])


def test_references_wear_history_and_operators_marks_are_as_they_were(tmp_path):
    config = kept_store.unpack(tmp_path, "1-operated", CONFIG + "reference: fixed")
    with Site(config) as site:
        for old in BEFORE["groups"]:
            monitor = site.groups.runners[old["name"]].monitor
            figures = measure(monitor.windows.comparisons())
            new = group_status(config, monitor, figures, wear_views(monitor))
            for was, unit in zip(old["units"], new.units, strict=True):
                assert (unit.progress, unit.clock) == (was["progress"], parse_instant(was["clock"]))
                for key in ("sensors", "conditions"):
                    for before, tag in zip(was[key], getattr(unit, key), strict=True):
                        learned = [before["low"], before["high"]]
                        assert [tag.low, tag.high] == pytest.approx(learned, abs=1e-3)
                        assert (tag.detectable is None) == (before["detectable"] is None)
                pooled = [it["pooled"] for it in was["dissimilarities"]]
                assert [it.pooled for it in unit.dissimilarities] == pytest.approx(pooled, abs=0.03)
                for before, wear in zip(was["wear"], unit.wear, strict=True):
                    assert wear.last_cleaning == parse_instant(before["last_cleaning"])
                    assert wear.life.p50 == pytest.approx(before["life"]["p50"], rel=0.05)
        tracker = site.groups.runners["stills"].monitor.trackers["fouling"]
        assert [(len(it.told), len(it.withdrawn)) for it in tracker.marks] == [(0, 1), (1, 0)]
        assert all(log.age == pytest.approx(200 * 86400, rel=0.001) for log in tracker.logs)
        assert site.command("rebaseline", target="a", undo=True).done


def test_alerts_shelves_notices_and_commands_go_on(config):
    (waiting,) = execute(config.state_dir, "SELECT count(*) FROM outbox")[0]
    with Site(config) as site:
        assert [(it.notice.id, it.shelved) for it in site.alerts.statuses()] == [
            (it["notice"]["id"], it["shelved"]) for it in BEFORE["alerts"]
        ]
        assert [(it.who, it.why) for it in site.alerts.shelves] == [("operator", "planned")]
        assert waiting == BEFORE["receivers"][0]["waiting"]
        # The shift of x was only an update of an old alert, and is a change of its own.
        own = [it.notice for it in outbox.waiting(site.db, "webhook")[waiting:]]
        assert [(it.status, *it.sensors) for it in own] == [("firing", "x"), ("resolved", "x")]
        waiting += len(own)
        assert site.journal("command")[-1]["lines"] == ["c: resumed, and watched after 2 hours."]

        silence = Silence(config, site.alerts.firing(silent=True))
        site.alerts.tell(silence.review(config, {"d": 2e9}, set(), True, 2e9))
        site.command("pause", target="b")
        ends = [it.notice for it in outbox.waiting(site.db, "webhook")[waiting:]]
        assert [(it.status, it.kind) for it in ends] == [
            ("resolved", "silent"),
            ("resolved", "drift"),
            ("resolved", "wear"),
        ]


def test_it_happens_once_after_a_copy_and_changes_no_export(config, tmp_path):
    def exports():
        words = "export", "-c", tmp_path / "stillwatch.yaml"
        return stillwatch(*words).stdout, stillwatch(*words, "--events").stdout

    before, (samples, events) = dump(config.state_dir / FILE_NAME), exports()
    Site(config).close()
    copy = config.state_dir / f"{FILE_NAME}.format-1"
    assert dump(copy) == before
    assert exports()[0] == samples and exports()[1].startswith(events)
    copy.unlink()
    Site(config).close()
    assert not copy.exists()


@pytest.mark.parametrize("step", ["database.copy", "format_1._wear", "format_1._requests"])
def test_a_kill_leaves_format_1_whole(config, step):
    before = dump(config.state_dir / FILE_NAME)
    code = f"""
import os, pathlib, sys
from stillwatch.store import database, format_1
real = {step}
{step} = lambda *given: (real(*given), os.kill(os.getpid(), 9))
with database.own(pathlib.Path(sys.argv[1])): pass
"""
    assert subprocess.call([sys.executable, "-c", code, config.state_dir]) == -signal.SIGKILL
    with Site(config) as site:
        assert len(site.firing()) == len(BEFORE["alerts"])
        assert [it["command"] for it in site.journal("command")].count("resume") == 1
    assert dump(config.state_dir / f"{FILE_NAME}.format-1") == before


def test_a_failure_changes_nothing(config, monkeypatch):
    before = dump(config.state_dir / FILE_NAME)
    monkeypatch.setattr(format_1, "_receivers", lambda db: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Site(config)
    assert dump(config.state_dir / FILE_NAME) == before

    execute(config.state_dir, "UPDATE checkpoints SET state = substr(state, 1, 900)")
    before = dump(config.state_dir / FILE_NAME)
    with pytest.raises(UserError, match="checksum"):
        Site(config)
    assert dump(config.state_dir / FILE_NAME) == before
