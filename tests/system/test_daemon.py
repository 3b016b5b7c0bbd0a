"""The daemon as a process, over a real Mosquitto."""

import csv
import io
import json
import os
import signal
import socket

import pytest

from stillwatch.demo.plant import (
    CHANNELS,
    CONDITIONS,
    SENSORS,
    Fault,
    Fouling,
    Scenario,
    row,
    simulate,
)
from stillwatch.model.times import parse_instant, rfc3339
from support.daemon import START, Daemon, messages, stillwatch, write_history
from support.programs import wait_for

BIAS = Fault("bias", "column-2", "t_out", start=2.25, end=2.5, size=4)
PLANT = simulate(Scenario(days=3.5, seed=3, faults=(BIAS,)))
LASTING = simulate(
    Scenario(days=3.5, seed=3, faults=(Fault("bias", "column-2", "t_out", 2.25, size=4),))
)


def days(first, last):
    return range(row(first), row(last))


@pytest.fixture
def learned(tmp_path, broker, hook):
    """A running daemon that has imported its reference."""
    daemon = Daemon(tmp_path, broker.url, hook)
    said = daemon.command("import", write_history(tmp_path / "past.csv", PLANT, days(0, 2.1)))
    assert said.stdout.count("has its reference") == 2
    with daemon:
        yield daemon


def test_learn_drift_restart_recover_and_replay_agrees(tmp_path, broker, hook):
    with Daemon(tmp_path, broker.url, hook) as daemon:
        daemon.feed(broker, messages(PLANT, days(0, 1)))
        assert daemon.unit("column-1")["state"] == "learning"
        wait_for(lambda: daemon.samples("stillwatch_dissimilarity", against="column-2"))
        assert daemon.samples("stillwatch_drift_score") == []

        daemon.feed(broker, messages(PLANT, days(1, 2.4)))
        alert = hook.wait_for_alert("firing", kind="drift", unit="column-2", group="stills")
        assert 0 < parse_instant(alert["startsAt"]) - (START + 2.25 * 86400) <= 3600
        assert "t_out" in alert["annotations"]["summary"]
        assert daemon.samples("stillwatch_alerts_firing", kind="drift", unit="column-2") == [1]
        assert daemon.samples("stillwatch_readings_total") == [row(2.4) * 5] * 2
        wait_for(lambda: len(daemon.samples("stillwatch_dissimilarity", partition="pooled")) == 8)
        assert "t_out" in daemon.command("status").stdout

        daemon.stop()
        broker.publish(messages(PLANT, days(2.4, 2.45)))
        daemon.start()
        assert daemon.unit("column-1")["state"] == "watching"
        daemon.feed(broker, messages(PLANT, days(2.45, 3.5)))
        assert hook.wait_for_alert("resolved")["fingerprint"] == alert["fingerprint"]
        assert [it["status"] for it in hook.alerts()] == ["firing", "resolved"]

        (tmp_path / "export.csv").write_text(daemon.command("export").stdout)
        live = daemon.journal("alert")
    sent = write_history(tmp_path / "sent.csv", PLANT, days(0, 3.5))
    assert (tmp_path / "export.csv").read_text().splitlines() == sent.read_text().splitlines()

    daemon.command("replay", tmp_path / "export.csv", "--out", tmp_path / "out")
    replayed = [json.loads(line) for line in (tmp_path / "out/alerts.jsonl").open()]
    assert replayed == [{key: entry[key] for key in replayed[0]} for entry in live]


def test_a_shelf_mutes_across_a_restart_and_its_end_tells(learned, broker, hook):
    learned.command("shelve", "column-2", "--sensor", "t_out", "--for", "1h", "--why", "on order")
    learned.stop(signal.SIGKILL)
    learned.start()
    learned.feed(broker, messages(LASTING, days(2.1, 2.4)))
    assert [alert["shelved"] for alert in learned.status()["alerts"]] == [True]
    assert hook.alerts() == []
    assert learned.total("stillwatch_alerts_firing") == 0

    learned.command("shelve", "column-2", "--sensor", "t_out", "--undo")
    hook.wait_for_alert("firing", kind="drift")
    entry = learned.journal("command")[1]
    assert (entry["command"], entry["why"], bool(entry["who"])) == ("shelve", "on order", True)
    assert "did you mean 'column-2'" in learned.command("pause", "colum-2", expect=2).stderr


def test_rebaseline_accepts_a_new_normal_and_can_be_undone(learned, broker, hook):
    learned.feed(broker, messages(LASTING, days(2.1, 2.4)))
    hook.wait_for_alert("firing", kind="drift")
    learned.command("rebaseline", "column-2", "--sensor", "t_out")
    hook.wait_for_alert("resolved", kind="drift")
    learned.stop(signal.SIGKILL)
    learned.start()
    learned.feed(broker, messages(LASTING, days(2.4, 2.6)))
    states = {it["name"]: it["state"] for it in learned.unit("column-2")["sensors"]}
    assert states == dict.fromkeys(SENSORS, "watched") | {"t_out": "learning"}
    assert learned.status()["alerts"] == []

    learned.command("rebaseline", "column-2", "--undo")
    learned.feed(broker, messages(LASTING, days(2.6, 3.4)))
    wait_for(lambda: len(hook.alerts("firing", kind="drift")) == 2)

    refused = learned.command("rebaseline", "column-2", "--from", "2026-01-01", expect=2)
    assert "no readings" in refused.stderr
    learned.command("rebaseline", "column-2", "--from", rfc3339(START + 2.3 * 86400))
    learned.feed(broker, messages(LASTING, days(3.4, 3.5)))
    assert learned.status()["alerts"] == []
    assert learned.unit("column-2")["state"] == "watching"


def test_a_long_pause_raises_nothing_and_keeps_the_reference(learned, broker, hook):
    learned.command("pause", "--why", "end of season")
    learned.write_config(silent_after="1s")
    learned.stop()
    learned.start()
    since = learned.status()["time"]
    wait_for(lambda: parse_instant(learned.status()["time"]) > parse_instant(since) + 2)
    assert learned.unit("column-1")["state"] == "paused"

    learned.write_config(silent_after="1h")
    learned.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "reloaded" in learned.log)
    learned.command("resume")
    later = START + 120 * 86400
    learned.feed(broker, messages(LASTING, days(2.1, 2.25), start=later))
    assert learned.status()["alerts"] == hook.alerts() == []
    learned.feed(broker, messages(LASTING, days(2.25, 2.4), start=later))
    hook.wait_for_alert("firing", kind="drift", unit="column-2")
    learned.command("forget", "--expired")
    wait_for(lambda: "2026-06-01" not in learned.command("export").stdout, what="retention")


def test_a_reload_keeps_what_is_valid_and_a_bad_one_changes_nothing(learned, broker, hook):
    good = dict(learned.config)
    learned.write_config(perod="1m")
    learned.process.send_signal(signal.SIGHUP)
    assert "did you mean 'period'" in wait_for(lambda: learned.status()["config_problem"])

    learned.config = good
    sensors = ["reflux", *reversed(SENSORS)]
    learned.write_config(groups={"stills": {"units": ["column-2", "column-1"], "sensors": sensors}})
    learned.process.send_signal(signal.SIGHUP)
    wait_for(lambda: learned.status()["config_problem"] is None)
    assert "reflux" in " ".join(learned.journal("config")[-1]["notes"])
    sent = messages(PLANT, days(2.1, 2.4))
    learned.feed(broker, ((topic, it | {"reflux": it["ts"] % 7}) for topic, it in sent))
    hook.wait_for_alert("firing", kind="drift", unit="column-2")
    assert len(hook.alerts()) == 1


def test_history_imported_after_a_false_start_is_learned(tmp_path, broker):
    with Daemon(tmp_path, broker.url) as daemon:
        daemon.feed(broker, messages(PLANT, days(2.1, 2.2)))
        past = write_history(tmp_path / "past.csv", PLANT, days(0, 2.15))
        assert "stop it first" in daemon.command("import", past, expect=2).stderr
    said = daemon.command("import", past).stdout
    assert said.count("has its reference") == 2
    assert f"{row(0.05) * 10} were there already" in said


def test_wear_is_forecast_alerted_and_cleaned(tmp_path, broker, hook):
    plant = simulate(Scenario(days=22, seed=2, fouling=Fouling((25, 60), (0.0, 0.1))))
    group = {
        "units": list(plant.units),
        "sensors": list(SENSORS),
        "conditions": list(CONDITIONS),
        "stopped_when": "feed_flow < 5",
        "wear": {"p_vapor": {"limit": 165, "clean": 135, "horizon": "10d"}},
    }
    daemon = Daemon(
        tmp_path, broker.url, hook, groups={"stills": group}, learn="7d", retention="2d"
    )
    daemon.command("import", write_history(tmp_path / "past.csv", plant, days(0, 18), CHANNELS))
    with daemon:
        hook.wait_for_alert("firing", kind="wear", unit="column-1")
        life = daemon.samples("stillwatch_remaining_life_seconds", unit="column-1")
        assert life == sorted(life)
        assert 2 < life[1] / 86400 < 14
        assert daemon.samples("stillwatch_wear_growth_per_second", cluster="0")

        daemon.command("forget", "--expired")
        wait_for(lambda: "2026-06-10" not in daemon.command("export").stdout, what="retention")
        at = rfc3339(START + 17 * 86400)
        daemon.command("cleaned", "column-1", "--at", at)
        daemon.stop(signal.SIGKILL)
        daemon.start()
        wait_for(lambda: daemon.unit("column-1")["wear"][0]["last_cleaning"] == at)
        daemon.command("cleaned", "column-1", "--undo")
        wait_for(lambda: daemon.unit("column-1")["wear"][0]["last_cleaning"] is None)
        wait_for(lambda: daemon.samples("stillwatch_remaining_life_seconds", unit="column-1"))
        assert hook.alerts(kind="drift") == []


def test_two_instances_share_a_broker(tmp_path, broker):
    def one(unit):
        return Daemon(
            tmp_path / unit, broker.url, groups={"g": {"units": [unit], "sensors": ["abv"]}}
        )

    with one("column-1") as first, one("column-2") as second:
        broker.publish(messages(PLANT, range(100)))
        for daemon, unit in ((first, "column-1"), (second, "column-2")):
            wait_for(lambda it=daemon: it.samples("stillwatch_readings_total") == [100])
            table = list(csv.DictReader(io.StringIO(daemon.command("export").stdout)))
            assert {line["unit"] for line in table} == {unit}
            assert daemon.total("stillwatch_mqtt_failures_total") == 0


def test_systemd_hears_of_start_life_reload_and_stop(tmp_path, broker, hook):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "n"))
        systemd.settimeout(60)

        def hear(word):
            return wait_for(lambda: systemd.recv(200).startswith(word))

        variables = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "n"), "WATCHDOG_USEC": "4000000"}
        with Daemon(tmp_path, broker.url, hook, log={"format": "json"}).start(
            env=variables
        ) as daemon:
            assert hear(b"READY=1") and hear(b"WATCHDOG=1")
            daemon.process.send_signal(signal.SIGHUP)
            assert hear(b"RELOADING=1") and hear(b"READY=1")
            assert daemon.command("test-alert").stdout == "webhook: delivered\n"
        assert hear(b"STOPPING=1")
    assert all(json.loads(line)["message"] for line in daemon.log.splitlines())
    assert hook.url not in daemon.log
    assert "no daemon answers" in stillwatch("status", "-c", daemon.path, expect=1).stderr
