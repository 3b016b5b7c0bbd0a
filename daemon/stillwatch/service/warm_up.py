"""Loads the compiled loops before the first reading, which must not wait for them."""

import logging
import subprocess
import sys
from contextlib import suppress

import numpy as np
from numba.core import event

from stillwatch_engine.grid import Readings
from stillwatch_engine.markov import count, dissimilarity
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.settings import Settings

log = logging.getLogger(__name__)


def warm_up() -> None:
    """Children do any compiling, side by side: it takes 60 MB that a process never gives back."""
    with suppress(_NotCached), event.install_listener("numba:compile", _Refusal()):
        _exercise()
        return
    log.info("Compiling for this machine, which takes some seconds once")
    command = [sys.executable, "-P", "-m", __name__]
    for child in [subprocess.Popen([*command, part], stderr=subprocess.DEVNULL) for part in _PARTS]:
        child.wait()
    _exercise()


class _NotCached(Exception):
    pass


class _Refusal(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        raise _NotCached

    def on_end(self, _: object) -> None:
        pass


def _monitor() -> None:
    rows, channels = 300, 4
    monitor = Monitor.create("warm-up", Settings(("a", "b"), ("x", "y"), period=1.0, learn=200))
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


def _exercise() -> None:
    for part in _PARTS.values():
        part()


if __name__ == "__main__":
    _PARTS[sys.argv[1]]()
