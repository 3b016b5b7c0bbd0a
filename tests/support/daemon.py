"""The real ``stillwatch`` command as a process, and plants to feed it."""

import csv
import json
import signal
import subprocess
import sys
from http.client import HTTPConnection

import numpy as np
import yaml
from prometheus_client.parser import text_string_to_metric_families

from stillwatch.demo.plant import PERIOD, SENSORS
from stillwatch.model.times import rfc3339
from stillwatch_engine.sampling.grid import Readings
from support.programs import free_port, wait_for

START = 1_780_272_000  # 2026-06-01
COMMAND = [sys.executable, "-m", "stillwatch"]


def stillwatch(*words, expect=0):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def messages(recording, rows=None, units=None, tags=SENSORS, start=START):
    """A (topic, payload) for each unit in each row, in the flat JSON shape."""
    columns = [recording.channels.index(tag) for tag in tags]
    for row in range(len(recording)) if rows is None else rows:
        for unit in units or recording.units:
            values = recording.values[row, recording.units.index(unit), columns].tolist()
            yield (
                f"plant/{unit}",
                {"ts": start + row * PERIOD, **dict(zip(tags, values, strict=True))},
            )


def write_history(path, recording, rows, tags=SENSORS, start=START):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", "unit", *tags])
        for topic, payload in messages(recording, rows, tags=tags, start=start):
            writer.writerow([rfc3339(payload.pop("ts")), topic.split("/")[1], *payload.values()])
    return path


def readings_of(values):
    """``values[n, units, tags]`` as readings, one minute apart."""
    rows, channels = len(values), values[0].size
    times = (START + 60 * np.arange(rows)) * 1_000_000
    return Readings(
        np.tile(np.arange(channels), rows),
        np.repeat(times, channels),
        np.ascontiguousarray(values).ravel(),
        np.zeros(rows * channels, bool),
    )


class Daemon:
    """A config in ``folder``, and in a ``with`` block a daemon that is ready on it."""

    def __init__(self, folder, broker_url, hook=None, **config):
        folder.mkdir(exist_ok=True)
        self.port = free_port()
        self.path, self.log_path = folder / "stillwatch.yaml", folder / "daemon.log"
        self.state_dir = folder / "state"
        self.process = None
        self.config = {
            "mqtt": {"url": broker_url},
            "listen": f"127.0.0.1:{self.port}",
            "state_dir": str(self.state_dir),
            "learn": "2d",
            "groups": {"stills": {"units": ["column-1", "column-2"], "sensors": list(SENSORS)}},
            "sources": [{"topic": "plant/{unit}/{sensor}"}, {"topic": "plant/{unit}"}],
            "webhooks": [{"url": hook.url}] if hook else [],
        }
        self.write_config(**config)

    def write_config(self, **changes):
        self.config |= changes
        self.path.write_text(yaml.safe_dump(self.config, sort_keys=False))

    def start(self, until="/-/ready", **options):
        with self.log_path.open("ab") as log:
            command = [*COMMAND, "run", "--config", self.path]
            self.process = subprocess.Popen(command, stderr=log, **options)
        wait_for(lambda: self.get(until)[0] == 200 or self.process.poll() is not None, what=until)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            assert self.process.wait(120) in (0, -signal.SIGKILL), self.log

    def __enter__(self):
        return self if self.process else self.start()

    def __exit__(self, failure, *_):
        if failure:
            print(self.log)
        self.stop(signal.SIGKILL if failure else signal.SIGTERM)
        assert failure or "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self.log_path.read_text()

    def get(self, path):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except OSError:
            return None, ""
        finally:
            connection.close()

    def status(self):
        return json.loads(self.get("/api/status")[1])

    def unit(self, name):
        units = (unit for group in self.status()["groups"] for unit in group["units"])
        return next(unit for unit in units if unit["name"] == name)

    def samples(self, name, **labels):
        """The values of the matching series of a metric."""
        return [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def total(self, name, **labels):
        return sum(self.samples(name, **labels))

    def feed(self, broker, sent):
        """Publishes, and waits until the daemon has taken it all."""
        sent, before = list(sent), self.status()["broker"]["messages"]
        broker.publish(sent)
        wait_for(lambda: self.status()["broker"]["messages"] >= before + len(sent), what="ingest")
        taken = self.status()["time"]
        wait_for(lambda: self.status()["time"] != taken, what="a turn of the loop")

    def command(self, *words, expect=0):
        return stillwatch(*words, "--config", self.path, expect=expect)

    def journal(self, kind):
        entries = map(json.loads, self.command("export", "--events").stdout.splitlines())
        return [entry for entry in entries if entry["type"] == kind]
