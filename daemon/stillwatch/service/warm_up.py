"""Compiles or loads the hot loops before the first reading, which must not wait for that."""

import numpy as np

from stillwatch_engine.grid import Readings
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.settings import Settings


def warm_up() -> None:
    rows, channels = 300, 4
    monitor = Monitor.create("warm-up", Settings(("a", "b"), ("x", "y"), period=1.0, learn=200))
    readings = Readings(
        channel=np.tile(np.arange(channels), rows),
        time=np.repeat(np.arange(rows) * 1_000_000, channels),
        value=np.random.default_rng(0).normal(size=rows * channels),
        lasting=np.zeros(rows * channels, bool),
    )
    list(monitor.feed(readings))
