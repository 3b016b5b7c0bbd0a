"""What a plant does to a daemon over the years, with a real Mosquitto and real processes."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest
import trustme

from stillwatch.demo.plant import Fault, Scenario, row, simulate
from stillwatch.model.times import rfc3339
from support.daemon import START, Daemon, messages
from support.hook import Hook
from support.mosquitto import Mosquitto
from support.programs import free_port, require, wait_for

KILLS = int(os.environ.get("STILLWATCH_KILLS", 4))
FAULTS = tuple(
    Fault("bias", f"column-{1 + day % 2}", "t_out", day + 0.2, day + 0.5, size=4)
    for day in range(2, 4 + KILLS // 5)
)
PLANT = simulate(Scenario(days=len(FAULTS) + 2.5, seed=3, faults=FAULTS))


def failures(daemon, cause):
    return daemon.total("stillwatch_mqtt_failures_total", cause=cause)


def stored(daemon):
    return len(daemon.command("export").stdout.splitlines()) - 1


@pytest.mark.timeout(300 + 10 * KILLS)
def test_kills_under_load_change_neither_samples_nor_alerts(tmp_path):
    sent, chance = list(messages(PLANT)), random.Random(1)
    with Mosquitto(tmp_path) as broker, Hook() as calm_hook, Hook() as hook:
        with Daemon(tmp_path / "calm", broker.url, calm_hook) as calm:
            calm.feed(broker, sent)
            wait_for(lambda: calm.total("stillwatch_outbox_waiting") == 0)
        with Daemon(tmp_path / "killed", broker.url, hook) as killed:
            share = len(sent) // KILLS + 1
            for start in range(0, len(sent), share):
                load = threading.Thread(target=broker.publish, args=[sent[start : start + share]])
                load.start()
                time.sleep(chance.uniform(0.02, 0.05 + share / 10_000))
                killed.stop(signal.SIGKILL)
                load.join()
                killed.start()
            wait_for(lambda: stored(killed) == len(sent))
            wait_for(lambda: killed.unit("column-2")["clock"] == rfc3339(sent[-1][1]["ts"]))
            wait_for(lambda: killed.total("stillwatch_outbox_waiting") == 0)
    assert killed.command("export").stdout == calm.command("export").stdout
    expected, found = (
        [(it["id"], it["time"], it["summary"]) for it in each.journal("alert")]
        for each in (calm, killed)
    )
    assert found == expected
    assert len(expected) >= 2 * len(FAULTS)
    delivered = dict.fromkeys(request.headers["webhook-id"] for request in hook.accepted)
    assert list(delivered) == [request.headers["webhook-id"] for request in calm_hook.accepted]


def test_a_broker_that_is_down_then_loses_the_session_is_one_silent_alert_each_time(tmp_path):
    broker = Mosquitto(tmp_path)
    with (
        Hook() as hook,
        Daemon(tmp_path, broker.url, hook, silent_after="3s").start("/-/healthy") as daemon,
    ):
        for outage in (1, 2):
            wait_for(lambda n=outage: len(hook.alerts("firing", kind="silent")) == n)
            assert f"broker at {broker.url}" in hook.alerts("firing")[-1]["annotations"]["summary"]
            assert daemon.get("/-/ready")[0] == 503
            assert failures(daemon, "unreachable") > 0
            with broker:
                wait_for(lambda: daemon.get("/-/ready")[0] == 200)
                broker.publish(messages(PLANT, [outage]))
                wait_for(lambda n=outage: len(hook.alerts("resolved", kind="silent")) == n)
        assert [alert["status"] for alert in hook.alerts()][:4] == ["firing", "resolved"] * 2
        assert daemon.status()["broker"]["sessions_lost"] == 1
        assert "lost our session" in daemon.log
        assert daemon.journal("outage")


def test_a_wrong_password_is_named_and_a_reload_puts_it_right(tmp_path):
    passwords, secret = tmp_path / "passwords", tmp_path / "secret"
    subprocess.run(
        [require("mosquitto_passwd"), "-c", "-b", passwords, "watch", "right-word"], check=True
    )
    secret.write_text("wrong-word")
    with Mosquitto(tmp_path, f"password_file {passwords}", anonymous=False) as broker:
        mqtt = {"url": broker.url, "username": "watch", "password": {"file": "secret"}}
        with Daemon(tmp_path, broker.url, mqtt=mqtt).start("/-/healthy") as daemon:
            wait_for(lambda: failures(daemon, "credentials") >= 2)
            assert daemon.log.count("username or password") == 1
            secret.write_text("right-word")
            daemon.process.send_signal(signal.SIGHUP)
            wait_for(lambda: daemon.get("/-/ready")[0] == 200)
            assert "-word" not in daemon.log + daemon.get("/api/status")[1]


@pytest.mark.parametrize(("scheme", "version"), [("mqtts", "3.1.1"), ("wss", "5")])
def test_tls_with_a_private_ca_and_a_client_certificate(tmp_path, scheme, version):
    ca, port = trustme.CA(), free_port()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    ca.issue_cert("watch").private_key_and_cert_chain_pem.write_to_path(tmp_path / "client.pem")
    server = tmp_path / "server.pem"
    listener = (
        f"listener {port} 127.0.0.1\ncafile {tmp_path}/ca.pem\n"
        f"certfile {server}\nkeyfile {server}\n"
        + (
            "protocol websockets\nsocket_domain ipv4"
            if scheme == "wss"
            else "require_certificate true"
        )
    )
    url = f"{scheme}://127.0.0.1:{port}"
    mqtt = {"url": url, "version": version, "tls": {"ca": "ca.pem", "cert": "client.pem"}}
    broker = Mosquitto(tmp_path, listener)
    with Daemon(tmp_path, url, mqtt=mqtt).start("/-/healthy") as daemon:
        ca.issue_cert("another.example").private_key_and_cert_chain_pem.write_to_path(server)
        with broker:
            wait_for(lambda: failures(daemon, "certificate"))
            assert "mismatch" in daemon.log
        ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(server)
        with broker:
            wait_for(lambda: daemon.get("/-/ready")[0] == 200)
            daemon.feed(broker, messages(PLANT, range(500)))
            assert daemon.samples("stillwatch_readings_total") == [2500, 2500]


@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_acknowledges_nothing_unsaved(tmp_path, killed):
    with Mosquitto(tmp_path) as broker, Daemon(tmp_path, broker.url) as daemon:
        daemon.feed(broker, messages(PLANT, range(100)))
        # Past this limit the kernel refuses to grow a file, as it does on a full disk.
        size = (daemon.state_dir / "stillwatch.db-wal").stat().st_size
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        daemon.feed(broker, messages(PLANT, range(100, 600)))
        assert "cannot be written" in wait_for(lambda: daemon.status()["store"]["problem"])
        assert daemon.samples("stillwatch_readings_total") == [500, 500]
        if killed:
            daemon.stop(signal.SIGKILL)
            daemon.start()
        else:
            resource.prlimit(
                daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2
            )
        wait_for(lambda: daemon.total("stillwatch_readings_total") == (5000 if killed else 6000))
        assert stored(daemon) == 1200
        assert daemon.status()["store"]["problem"] is None


def test_untidy_arrivals_raise_nothing_and_wedge_nothing(tmp_path):
    plant = simulate(
        Scenario(days=5, seed=5, faults=(Fault("bias", "column-1", "abv", 4.8, size=4),))
    )

    def span(first, last, **options):
        return list(messages(plant, range(row(first), row(last)), **options))

    with (
        Mosquitto(tmp_path) as broker,
        Hook() as hook,
        Daemon(tmp_path, broker.url, hook, learn="3d") as daemon,
    ):
        daemon.feed(broker, span(0, 3.2))
        daemon.feed(broker, span(3.2, 4.2, units=["column-1"]) + span(3.2, 4.2, units=["column-2"]))
        swapped = span(4.2, 4.4)
        swapped[0::4], swapped[2::4] = swapped[2::4], swapped[0::4]
        odd = [
            ("plant/column-1/abv", {"ts": ts, "value": 1}) for ts in (0, 4_102_444_800, START + 30)
        ]
        daemon.feed(broker, swapped + odd + span(4.3, 4.4))
        last, changes = {}, []
        for topic, payload in span(4.4, 4.7):
            ts = payload.pop("ts")
            for tag, value in payload.items():
                if last.get((topic, tag)) != value:
                    changes.append((f"{topic}/{tag}", {"ts": ts, "value": value}))
                last[topic, tag] = value
        daemon.feed(broker, changes)
        assert hook.alerts() == []
        assert [daemon.unit(unit)["late"] for unit in plant.units] == [1, 0]
        assert daemon.status()["rejected"]["duplicate"] == row(0.1) * 10

        daemon.stop()
        with broker.publisher() as send:
            send("plant/column-1/abv", "1", qos=0, retain=True)
            send(*span(4.3, 4.4)[0], retain=True)
        daemon.start()
        wait_for(lambda: daemon.status()["rejected"]["retained"] == 2)
        assert daemon.total("stillwatch_readings_total") == 0
        daemon.feed(broker, span(4.7, 5))
        hook.wait_for_alert("firing", kind="drift", unit="column-1")
        assert len(hook.alerts()) == 1
    with closing(sqlite3.connect(daemon.state_dir / "stillwatch.db")) as db:
        query = "SELECT value FROM readings WHERE time = ?"
        assert db.execute(query, [(START + 30) * 10**6]).fetchall() == [(1,)]


def test_readings_queued_without_a_time_are_stored_but_not_analysed(tmp_path):
    with Mosquitto(tmp_path) as broker:
        with Daemon(tmp_path, broker.url, mqtt={"url": broker.url, "version": "3.1.1"}) as daemon:
            pass
        broker.publish(("plant/column-1/abv", str(value)) for value in range(500))
        with daemon.start():
            wait_for(lambda: daemon.total("stillwatch_readings_total") == 500)
            assert daemon.unit("column-1")["clock"] is None
            daemon.feed(broker, [("plant/column-1/abv", "94.6")])
            assert daemon.unit("column-1")["clock"] is not None


def test_a_flood_of_rubbish_stays_bounded(tmp_path):
    count = int(os.environ.get("STILLWATCH_FLOOD", 5000))
    rubbish = [b"\xff\x00", b"[" * 5000, b'{"ts": {}, "value": []}', b"", b"{", b'"a"' * 40]

    def flood():
        for at in range(count):
            yield "plant/column-1/abv", b"9" * 2_000_000 if at % 1000 == 0 else rubbish[at % 6]
            yield f"plant/unknown-{at}/tag-{at}", b"1"

    with Mosquitto(tmp_path) as broker, Daemon(tmp_path, broker.url) as daemon:
        wait_for(lambda: daemon.total("process_resident_memory_bytes"))
        memory, series = (
            daemon.total("process_resident_memory_bytes"),
            daemon.get("/metrics")[1].count("\n"),
        )
        daemon.feed(broker, flood())
        assert daemon.total("stillwatch_rejected_total") >= 2 * count
        assert daemon.get("/metrics")[1].count("\n") == series
        assert daemon.total("process_resident_memory_bytes") < memory + 50 * 2**20
        assert len(daemon.log) < 5000
        daemon.feed(broker, messages(PLANT, range(10)))
        assert daemon.samples("stillwatch_readings_total") == [50, 50]
