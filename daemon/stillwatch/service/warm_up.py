"""Loads the compiled loops before the first reading, which must not wait for them."""

import ctypes
import logging
import mmap
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from numba.core import event

from stillwatch_engine.markov import count, dissimilarity
from stillwatch_engine.monitor import Monitor
from stillwatch_engine.sampling.grid import Readings
from stillwatch_engine.settings import Settings

log = logging.getLogger(__name__)


def warm_up() -> None:
    try:
        with event.install_listener("numba:compile", _Refusal()):
            _exercise()
    except _NotCached:
        _compile_elsewhere()
        _exercise()
    _unmap_compiler()


def _compile_elsewhere() -> None:
    """Children fill the cache side by side: compiling takes 60 MB that is never given back."""
    log.info("Compiling for this machine, which takes some seconds once")
    command = [sys.executable, "-P", "-m", __name__]
    for child in [subprocess.Popen([*command, part], stderr=subprocess.DEVNULL) for part in _PARTS]:
        child.wait()


def _unmap_compiler() -> None:
    """Lets go of the 60 MB of LLVM that loading touched. Linux pages them in again if needed.

    Only read-only mappings without a page of their own are dropped, so nothing can be lost.
    """
    if sys.platform == "linux":
        madvise = ctypes.CDLL(None).madvise
        madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
        mapping = rb"(?m)^(\w+)-(\w+) r-.p .*/libllvmlite\.so\n(?:.*\n)*?Anonymous: +(\d+)"
        for start, end, own in re.findall(mapping, Path("/proc/self/smaps").read_bytes()):
            if not int(own):
                madvise(int(start, 16), int(end, 16) - int(start, 16), mmap.MADV_DONTNEED)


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
