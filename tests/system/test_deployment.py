"""The shipped unit, rules and broker config, each checked by the program that will read it."""

import getpass
import subprocess
import sys
from pathlib import Path

import yaml

from stillwatch.demo.plant import Scenario, simulate
from stillwatch.demo.story import demo_config
from support.daemon import Daemon, messages
from support.monitoring import CONFIGS
from support.mosquitto import Mosquitto
from support.programs import require, wait_for

UNIT = CONFIGS.parent / "systemd/stillwatch.service"


def passes(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_the_units_exposure_is_at_most_1_6():
    passes(require("systemd-analyze"), "security", "--offline=true", "--threshold=16", UNIT)


def test_systemd_knows_every_key_of_the_unit(tmp_path):
    unit = tmp_path / UNIT.name
    text = UNIT.read_text().replace("#LoadCredential", "LoadCredential")
    unit.write_text(text.replace("/opt/stillwatch/bin", str(Path(sys.executable).parent)))
    done = passes(require("systemd-analyze"), "verify", "--recursive-errors=no", unit)
    assert UNIT.name not in done.stderr


def test_promtool_passes_the_config_and_the_rule_tests():
    passes(require("promtool"), "check", "config", CONFIGS / "prometheus/prometheus.yml")
    passes(require("promtool"), "test", "rules", CONFIGS / "prometheus/rules.test.yml")


def test_compose_publishes_on_loopback_and_mounts_what_exists():
    for service in yaml.safe_load((CONFIGS / "compose.yaml").read_text())["services"].values():
        assert all(port.startswith("${BIND:-127.0.0.1}:") for port in service.get("ports", []))
        mounts = [volume for volume in service.get("volumes", []) if volume.startswith("./")]
        assert all((CONFIGS / mount.partition(":")[0]).exists() for mount in mounts)


def test_the_compose_demo_watches_the_demos_plant():
    """If not, bring the file in line with: stillwatch demo --print-config"""
    shipped = yaml.safe_load((CONFIGS / "demo/stillwatch.yaml").read_text(encoding="utf-8"))
    assert shipped == demo_config("mqtt://mosquitto:1883", "0.0.0.0:19883", Path("/tmp/state"))


def test_the_broker_keeps_the_queue_and_lets_stillwatch_only_read(tmp_path):
    broker, passwords = Mosquitto(tmp_path), tmp_path / "passwords"
    passwords.touch(0o600)
    for user in ("stillwatch", "gateway"):
        passes(require("mosquitto_passwd"), "-b", passwords, user, "secret")
    broker.config.write_text(
        f"user {getpass.getuser()}\n"
        + (CONFIGS / "mosquitto/mosquitto.conf")
        .read_text()
        .replace("/etc/mosquitto/acl", str(CONFIGS / "mosquitto/acl"))
        .replace("/etc/mosquitto", str(tmp_path))
        .replace("/var/lib/mosquitto", str(tmp_path))
        .replace("listener 1883", f"listener {broker.port}")
    )
    login = {"url": broker.url, "username": "stillwatch", "password": "secret"}
    daemon = Daemon(tmp_path, broker.url, mqtt=login)
    sent = list(messages(simulate(Scenario(days=1, seed=1))))
    with broker:
        daemon.start().stop()
        with broker.publisher("stillwatch", "secret") as send:
            send("plant/column-1/abv", "1")
        with broker.publisher("gateway", "secret") as send:
            for topic, payload in sent:
                send(topic, payload)
    with broker, daemon.start():
        wait_for(lambda: daemon.total("stillwatch_readings_total") >= 5 * len(sent))
        assert daemon.status()["broker"]["messages"] == len(sent) > 1000
