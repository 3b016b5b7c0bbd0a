"""The store under a real daemon: reloads, imports, backups, and who writes."""

import shutil
import signal
import sys

import pytest

from stillwatch.demo.plant import SENSORS, Fault, Scenario, row, simulate
from stillwatch.model.times import rfc3339
from support.daemon import START, Daemon, messages, write_history
from support.programs import wait_for
from support.site import execute

PLANT = simulate(Scenario(3, 3, faults=(Fault("bias", "column-2", "t_out", 2.25, size=4),)))
PAST, FAULTY = range(row(2.1)), range(row(2.1), row(2.4))


@pytest.fixture
def daemon(tmp_path, broker, hook):
    """It has its reference, and has not been started."""
    daemon = Daemon(tmp_path, broker.url, hook)
    daemon.command("import", write_history(tmp_path / "past.csv", PLANT, PAST))
    return daemon


def reload(daemon, **changes):
    count = daemon.log.count("The config is reloaded")
    daemon.write_config(**changes)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.log.count("The config is reloaded") > count)
    before = daemon.status()["time"]
    wait_for(lambda: daemon.status()["time"] != before)


def limits(unit):
    return [(it["state"], it["low"], it["high"], it["detectable"]) for it in unit["sensors"]]


def test_a_unit_is_set_aside_comes_back_and_is_renamed(daemon, broker, hook):
    with daemon:
        right, learned = daemon.config["groups"], limits(daemon.unit("column-2"))
        renamed = {"stills": {"units": ["column-1", "north"], "sensors": list(SENSORS)}}
        reload(daemon, groups=renamed)
        assert "the reference and readings of column-2" in daemon.log
        assert daemon.unit("north")["state"] == "waiting"
        reload(daemon, groups=right)
        assert limits(daemon.unit("column-2")) == learned

        reload(daemon, groups=renamed)
        assert "north has taken over" in daemon.command("rename", "column-2", "north").stdout
        wait_for(lambda: limits(daemon.unit("north")) == learned)
        sent = messages(PLANT, FAULTY)
        daemon.feed(broker, ((topic.replace("column-2", "north"), it) for topic, it in sent))
        hook.wait_for_alert("firing", kind="drift", unit="north")
        assert len(hook.alerts()) == 1


def test_old_history_imported_into_a_learned_store_can_be_learned_from(daemon, tmp_path):
    then = START - 120 * 86400
    said = daemon.command("import", write_history(tmp_path / "old.csv", PLANT, PAST, start=then))
    assert "rebaseline UNIT --from" in said.stdout and "keeps them for 7 days" in said.stdout
    with daemon:
        started = "SELECT count(until) FROM reprieves"
        wait_for(lambda: execute(daemon.state_dir, started) == [(4,)], what="a round of retention")
        said = daemon.command("rebaseline", "stills", "--from", rfc3339(then)).stdout
        assert said.count("learned a new normal") == 2


def test_after_a_restore_receivers_hear_the_end_of_what_fired_since(daemon, broker, hook, tmp_path):
    with daemon:
        daemon.command("backup", tmp_path / "backup.db")
        exported = daemon.command("export").stdout
        daemon.feed(broker, messages(PLANT, FAULTY))
        fired = hook.wait_for_alert("firing", kind="drift")
        assert "stop it first" in daemon.command("restore", tmp_path / "backup.db", expect=2).stderr
    assert "damaged" in daemon.command("restore", daemon.path, expect=2).stderr
    assert "receivers hear the end" in daemon.command("restore", tmp_path / "backup.db").stdout
    with daemon.start():
        ended = hook.wait_for_alert("resolved")
        assert ended["fingerprint"] == fired["fingerprint"]
        assert "restored from an earlier backup" in ended["annotations"]["summary"]
        assert (daemon.command("export").stdout, daemon.status()["alerts"]) == (exported, [])
    assert len(list(daemon.state_dir.glob("stillwatch.db.replaced-*[0-9]"))) == 1


@pytest.mark.parametrize("made_afresh", [False, True])
def test_a_restore_repeats_no_notice(daemon, broker, hook, tmp_path, made_afresh):
    with daemon:
        daemon.feed(broker, messages(PLANT, FAULTY))
        wait_for(lambda: daemon.journal("delivery"))
        daemon.command("backup", tmp_path / "backup.db")
        daemon.command("pause")
        hook.wait_for_alert("resolved")
    if made_afresh:
        shutil.rmtree(daemon.state_dir)
        daemon.start().stop()
    said = daemon.command("restore", tmp_path / "backup.db").stdout
    assert ("Close by hand" in said) == made_afresh
    with daemon.start():
        assert daemon.status()["receivers"][0]["waiting"] == 0
    assert [it["status"] for it in hook.alerts()] == ["firing", "resolved"]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_backup_takes_the_place_of_a_lost_store(daemon, tmp_path, by_hand):
    daemon.command("backup", tmp_path / "backup.db")
    (daemon.state_dir / "stillwatch.db").write_bytes(b"lost")
    if by_hand:
        (tmp_path / "backup.db").rename(daemon.state_dir / "stillwatch.db")
    else:
        assert "Close by hand" in daemon.command("restore", tmp_path / "backup.db").stdout
    with daemon:
        assert daemon.unit("column-1")["state"] == "watching"


AUDITED = """
import sys, threading
from stillwatch.cli import main

def audit(event, given):
    if event == "sqlite3.connect" and not str(given[0]).endswith("?mode=ro"):
        print("WRITER", threading.current_thread().name, file=sys.stderr, flush=True)

sys.addaudithook(audit)
main()
"""


def test_one_connection_on_one_thread_does_all_the_writing(daemon, broker, hook, monkeypatch):
    monkeypatch.setattr("support.daemon.COMMAND", [sys.executable, "-c", AUDITED])
    with daemon:
        daemon.feed(broker, messages(PLANT, FAULTY))
        wait_for(lambda: daemon.journal("delivery"))
        reload(daemon, webhooks=[{"url": hook.url, "name": "renamed"}])
        for words in (["shelve", "--for", "1h"], ["pause"], ["test-alert"], ["check"]):
            assert "WRITER" not in daemon.command(*words).stderr
        assert daemon.get("/")[0] == 200
    assert [line for line in daemon.log.splitlines() if "WRITER" in line] == ["WRITER MainThread"]


def test_a_wide_group_is_taken_or_refused_but_never_fatal(daemon):
    def wide(units, sensors):
        names = {"units": range(units), "sensors": range(sensors)}
        return {"wide": {key: [f"{key}{at}" for at in each] for key, each in names.items()}}

    with daemon:
        reload(daemon, groups=wide(64, 57))
        daemon.write_config(groups=wide(16, 500))
        assert "at most 312 sensors" in daemon.command("check", expect=2).stderr
        daemon.process.send_signal(signal.SIGHUP)
        assert "at most 312 sensors" in wait_for(lambda: daemon.status()["config_problem"])
        assert daemon.unit("units63")["state"] == "waiting"
