"""Runs the demo, and tells its story on the terminal."""

import threading
import time
from collections.abc import Callable
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stillwatch.config import Config
from stillwatch.config.broker import Broker
from stillwatch.config.model import Log
from stillwatch.demo import feeder, story
from stillwatch.demo.broker import start_broker
from stillwatch.demo.plant import PERIOD
from stillwatch.model.times import plant_time
from stillwatch.service import logs
from stillwatch.service.loop import open_service
from stillwatch.service.status_source import LiveStatus

_STYLES = {"info": "cyan", "warning": "yellow", "critical": "red"}


def run_demo(listen: str, seed: int) -> None:
    logs.set_up(Log(level="error"))
    with TemporaryDirectory(prefix="stillwatch-demo-") as folder:
        given = story.demo_config(start_broker(), listen, Path(folder))
        given["mqtt"]["version"] = "3.1.1"  # all that the embedded broker speaks
        config = Config.model_validate(given)
        with open_service(config, lambda: config) as service:
            print(f"Two simulated columns on one feed. Status page: {config.page_url}/")
            print(
                "Starting; the first time takes some seconds. Ctrl-C stops the demo.\n", flush=True
            )
            status = service.status
            _aside(lambda: play(config.broker(), seed, status.ready))
            _aside(lambda: _tell_alerts(status))
            service.handle_signals()
            service.run()


def play(broker: Broker, seed: int, ready: Callable[[], bool] = lambda: True) -> None:
    recording, lines = story.perform(seed)
    while not ready():
        time.sleep(0.05)
    start = feeder.first_time()
    for rows in feeder.feed(broker, recording, start):
        for row in rows:
            if row in lines:
                _say(start + row * PERIOD, "plant", lines[row], "dim")


def _tell_alerts(source: LiveStatus) -> None:
    told = set()
    while True:
        time.sleep(0.1)
        for notice in reversed(source.past_alerts(20) if source.healthy() else []):
            if notice.id not in told:
                told.add(notice.id)
                if notice.status == "firing":
                    sentence = f"{notice.kind}: {notice.summary}"
                    _say(notice.time, "ALERT", sentence, f"bold {_STYLES[notice.severity]}")
                else:
                    _say(notice.time, "resolved", notice.summary, "green")


def _say(at: float, who: str, sentence: str, style: str) -> None:
    console = Console(highlight=False)
    start = f"{plant_time(at, UTC)}  {who:<8}  "
    if console.is_terminal:
        line = Table.grid()
        line.add_column(no_wrap=True)
        line.add_row(Text(start, style), Text(sentence, style))
        console.print(line)
    else:
        print(start + sentence, flush=True)


def _aside(task: Callable[[], None]) -> None:
    threading.Thread(target=task, daemon=True).start()
