"""A simulated year of two columns through the real daemon: memory, disk and the time to restart."""

import signal
import time
from itertools import islice

from daemon_parts.common import WEAR_GROUP, eventful, megabytes, table
from stillwatch.demo.plant import CHANNELS, Fouling, row
from support.daemon import Daemon, messages
from support.mosquitto import Mosquitto

ROWS_A_MESSAGE = 10


def run(folder, options):
    stops = (10, 37) if options.quick else (10, 30, 90, 180, 270, 365)
    recording = eventful(stops[-1], fouling=Fouling(), setpoint_steps=True, load_changes=True)
    groups = {"stills": {"units": list(recording.units), **WEAR_GROUP}}
    line = table("Day", "Memory, MB", "Store, MB", "Restart after SIGKILL, s")
    with (
        Mosquitto(folder) as broker,
        Daemon(folder, broker.url, groups=groups, learn="7d") as daemon,
    ):
        day = 0
        for stop in stops:
            while day < stop:
                days = min(5, stop - day)
                daemon.feed(broker, _bundled(recording, range(row(day), row(day + days))))
                day += days
            time.sleep(10)  # for refits and retention
            memory, size = megabytes(daemon.process), daemon.status()["store"]["size"] / 1e6
            restart = _restart(daemon, folder / f"copy-{day}", broker)
            line(day, f"{memory:.0f}", f"{size:.0f}", f"{restart:.1f}")


def _bundled(recording, rows):
    streams = [messages(recording, rows, [unit], CHANNELS) for unit in recording.units]
    for _ in range(0, len(rows), ROWS_A_MESSAGE):
        for stream in streams:
            topics, payloads = zip(*islice(stream, ROWS_A_MESSAGE), strict=True)
            yield topics[0], payloads


def _restart(daemon, place, broker):
    """A copy of the running store is what a kill would leave, and the year goes on unbroken."""
    mqtt = {"url": broker.url, "client_id": place.name}
    sources = [{"topic": "nothing/{unit}"}]
    copy = Daemon(
        place, broker.url, groups=daemon.config["groups"], learn="7d", mqtt=mqtt, sources=sources
    )
    copy.state_dir.mkdir()
    daemon.command("backup", copy.state_dir / "stillwatch.db")
    started = time.perf_counter()
    copy.start()
    took = time.perf_counter() - started
    copy.stop(signal.SIGKILL)
    return took
