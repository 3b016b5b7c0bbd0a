"""The command line as a process: what it imports, what it says, and the demo."""

import signal
import subprocess
import sys

import pytest

from support.daemon import COMMAND, Daemon, stillwatch
from support.programs import free_port, running, wait_for

HEAVY = {"numpy", "scipy", "numba", "polars", "plotly", "matplotlib", "pandas"}


@pytest.mark.parametrize("command", ["--help", "check", "status", "pause"])
def test_light_commands_import_no_numerical_library(tmp_path, command):
    config = Daemon(tmp_path, "mqtt://127.0.0.1:1").path
    words = [sys.executable, "-X", "importtime", *COMMAND[1:], command, "--config", config]
    lines = subprocess.run(words, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "stillwatch.cli" in imported
    assert not imported & HEAVY


def test_check_says_what_is_unwatched_and_what_is_wrong(tmp_path):
    daemon = Daemon(tmp_path, "mqtt://127.0.0.1:1")
    said = daemon.command("check").stdout
    assert all(words in said for words in ("no stop condition", "no wear indicator", "no receiver"))
    daemon.write_config(webhooks=[{"url": {"file": "absent"}}])
    assert "absent" in daemon.command("check", expect=2).stderr
    assert "No such file" in stillwatch("run", "--config", tmp_path / "none.yaml", expect=2).stderr


def test_check_takes_files_that_only_the_service_is_given(tmp_path):
    key = "/run/credentials/stillwatch.service/client-key"
    (tmp_path / "client.pem").touch()
    mqtt = {"url": "mqtts://127.0.0.1:1", "tls": {"cert": "client.pem", "key": key}}
    daemon = Daemon(tmp_path, mqtt["url"], mqtt=mqtt)
    said = daemon.command("check").stdout
    assert "is valid" in said and f"{key}: No such file or directory. The daemon will need" in said
    daemon.write_config(webhooks=[{"url": "https://127.0.0.1:1", "ca": "absent.pem"}])
    assert "absent.pem" in daemon.command("check", expect=2).stderr


def test_a_refused_reload_shows_no_secret_and_a_reason_no_terminal_code(tmp_path):
    with Daemon(tmp_path, "mqtt://127.0.0.1:1").start("/-/healthy") as daemon:
        daemon.command("shelve", "--for", "1h", "--why", "\x1b[2J\x9b31m\nNo alert")
        assert r"\x1b[2J\x9b31m\nNo alert" in daemon.command("status").stdout
        good = daemon.path.read_text()
        for line, typed in enumerate(["!Abc123", "{Abc123}", "{text:Abc123}"], 3):
            daemon.path.write_text(
                "\n" * line + good.replace("  url:", f"  password: {typed}\n  url:")
            )
            daemon.process.send_signal(signal.SIGHUP)
            wait_for(lambda n=line + 2: f"line {n}" in (daemon.status()["config_problem"] or ""))
            assert "Abc123" not in daemon.get("/")[1] + daemon.get("/api/status")[1]
        daemon.path.write_text(good)
        shown = daemon.command("status", "--json").stdout
    shown += daemon.log + daemon.command("export", "--events").stdout
    assert len([entry for entry in daemon.journal("config") if "refused" in entry]) == 3
    assert not any(text in shown for text in ("Abc123", "\x1b", "\x9b"))


def test_the_demo_injects_a_fault_and_alerts_on_it():
    command = [*COMMAND, "demo", "--listen", f"127.0.0.1:{free_port()}"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        story = []
        for line in demo.stdout:
            story.append(line)
            if "ALERT" in line:
                break
    assert "Status page: http://127.0.0.1:" in story[0]
    assert "Injected: Column 2's outlet thermometer" in story[-2]
    assert "drift: Column 2: Outlet temperature" in story[-1]
    assert demo.returncode == 0
