"""``stillwatch discover`` as a process, against Mosquitto."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import UTC

import pytest
import trustme

from stillwatch.config import load_config
from stillwatch.config.broker import Broker
from stillwatch.mqtt.discovery import listening
from stillwatch.mqtt.discovery.survey import Survey
from support.mosquitto import Mosquitto
from support.payloads import Feed, T, messages
from support.programs import free_port, require, running

COMMAND = [sys.executable, "-m", "stillwatch", "discover"]
VALUES = {"abv": 94.6, "level": 61.5}
SHAPES = {"col1": "kepware", "col2": "kepware", "col3": "sparkplug", "col4": "siemens"}
SENT = [each for unit, shape in SHAPES.items() for each in messages(shape, unit, VALUES, T)]


def discover(*words, **options):
    command = [*COMMAND, *map(str, words)]
    return subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60, **options
    )


def test_the_printed_config_reads_what_was_heard(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        Mosquitto(tmp_path) as broker,
        broker.publisher() as send,
        running([*COMMAND, broker.url, "--seconds", 1.5], **pipes) as process,
    ):
        while process.poll() is None:
            for message in [*SENT, ("camera", b"\xff")]:
                send(*message)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        config, found = process.communicate()
    assert process.returncode == 0, found
    assert all(word in found for word in ("Kepware", "Sparkplug", "94.6", "camera", "malformed"))
    (tmp_path / "plant.yaml").write_text(config)
    feed = Feed(config=load_config(tmp_path / "plant.yaml"))
    got = {key: value for message in SENT for key, value in feed(*message).items()}
    assert got == {(unit, name): value for unit in SHAPES for name, value in VALUES.items()}


@pytest.mark.parametrize(("twice", "limit"), [(True, "USUAL"), (False, "LONGEST")])
def test_it_listens_longer_only_until_something_comes_twice(tmp_path, monkeypatch, twice, limit):
    monkeypatch.setattr(listening, "USUAL", 0.2)
    monkeypatch.setattr(listening, "LONGEST", 1000 if twice else 0.5)
    survey = Survey(UTC)
    with Mosquitto(tmp_path) as broker, broker.publisher() as send:
        send("p/col1/abv", "1", retain=True)
        progress = (lambda _: send("p/col1/abv", "2")) if twice else (lambda _: None)
        elapsed = listening.listen(Broker(url=broker.url), ["#"], survey, None, progress)
    assert elapsed >= getattr(listening, limit) and survey.heard_twice == twice


def test_ctrl_c_keeps_what_was_heard(tmp_path):
    survey = Survey(UTC)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with Mosquitto(tmp_path) as broker, broker.publisher() as send:
            send("p/col1/abv", "1", retain=True)
            listening.listen(
                Broker(url=broker.url), ["#"], survey, 1000,
                lambda _: survey.series and signal.raise_signal(signal.SIGINT),
            )  # fmt: skip
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(survey.series) == 1


def test_tls_and_a_password(tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    users = tmp_path / "users"
    subprocess.run([require("mosquitto_passwd"), "-c", "-b", users, "op", "s3cr3t"], check=True)
    extra = (
        f"password_file {users}\nlistener {port} 127.0.0.1\n"
        f"certfile {tmp_path}/pem\nkeyfile {tmp_path}/pem\n"
    )
    words = f"mqtts://127.0.0.1:{port}", "--ca", "ca.pem", "--username", "op", "--seconds", 1
    with Mosquitto(tmp_path, extra, anonymous=False) as broker:
        with broker.publisher("op", "s3cr3t") as send:
            send("p/col1", VALUES, retain=True)
        refused = discover(*words, cwd=tmp_path)
        environment = os.environ | {"STILLWATCH_MQTT_PASSWORD": "s3cr3t"}
        done = discover(*words, "--out", "plant.yaml", cwd=tmp_path, env=environment)
    assert refused.returncode == 2 and "password" in refused.stderr
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "s3cr3t" not in done.stderr + (tmp_path / "plant.yaml").read_text()
    mqtt = load_config(tmp_path / "plant.yaml").mqtt
    assert (mqtt.password.env, mqtt.tls.ca) == ("STILLWATCH_MQTT_PASSWORD", tmp_path / "ca.pem")


def test_mistakes_get_a_short_message(tmp_path):
    (tmp_path / "plant.yaml").write_text("mine")
    url = f"127.0.0.1:{free_port()}"
    for words, message in [
        ([f"mqtt://op:s3cr3t@{url}"], "not in the URL"),
        ([url, "--out", tmp_path / "plant.yaml"], "new file"),
        ([url], "cannot be reached"),
    ]:
        done = discover(*words)
        assert done.returncode == 2 and message in done.stderr
        assert len(done.stderr.splitlines()) == 1 and "s3cr3t" not in done.stderr
