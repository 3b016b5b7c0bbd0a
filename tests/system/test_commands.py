"""The command line as a process: what it imports, what it says, and the demo."""

import subprocess
import sys

import pytest

from support.daemon import COMMAND, Daemon, stillwatch
from support.programs import free_port, running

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
