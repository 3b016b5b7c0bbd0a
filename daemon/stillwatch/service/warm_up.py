"""Loads the compiled loops before the first reading, which must not wait for them."""

import logging
import subprocess
import sys

import numpy as np

from stillwatch_engine import compiled
from stillwatch_engine.markov import count, dissimilarity
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.sampling.grid import Readings
from stillwatch_engine.settings import Settings

log = logging.getLogger(__name__)


def warm_up() -> None:
    if compiled.uncached:
        # Children fill the cache side by side: compiling takes memory that is never given back.
        log.info("Compiling for this machine, which takes some seconds once")
        command = [sys.executable, "-P", "-m", __name__]
        children = [subprocess.Popen([*command, it], stderr=subprocess.DEVNULL) for it in _PARTS]
        for child in children:
            child.wait()
    for part in _PARTS.values():
        part()


def _monitor() -> None:
    rows, channels = 300, 6
    monitor = Monitor.create(
        "warm-up", Settings(("a", "b"), ("x", "y"), period=1.0, learn=200, conditions=("z",))
    )
    readings = Readings(
        channel=np.tile(np.arange(channels), rows),
        time=np.repeat(np.arange(rows) * 1_000_000, channels),
        value=np.random.default_rng(0).normal(size=rows * channels),
        lasting=np.zeros(rows * channels, bool),
    )
    list(monitor.feed(readings))
    monitor.windows.comparisons()


def _partition() -> None:
    counts = count(np.random.default_rng(0).integers(4, size=100), bits=2, order=1)
    dissimilarity(counts, counts)


_PARTS = {"monitor": _monitor, "partition": _partition}


if __name__ == "__main__":
    _PARTS[sys.argv[1]]()
