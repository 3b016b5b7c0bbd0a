"""Numba's cache is never stale, and its damage stops nothing."""

import os
import subprocess
import sys

import pytest

from support.daemon import Daemon

LOOP = """
from constants import RATES, scale
from stillwatch_engine.compiled import compiled

DOUBLED = 2 * RATES

@compiled
def loop(x):
    return scale(x) * DOUBLED[1]

print(loop(1.0), "loaded" if loop.stats.cache_hits else "compiled")
"""
CONSTANTS = """
import numpy as np
from stillwatch_engine.compiled import compiled

RATES = np.array([1.0, {rate}])

@compiled
def scale(x):
    return x * {factor}
"""


def run(folder, rate=3.0, factor=1):
    for name, text in ("loop", LOOP), ("constants", CONSTANTS.format(rate=rate, factor=factor)):
        path = folder / f"{name}.py"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-B", folder / "loop.py"]
    return subprocess.check_output(command, env=variables, text=True).strip()


def test_a_constant_or_a_callee_changed_in_another_file_compiles_the_loop_again(tmp_path):
    assert [run(tmp_path), run(tmp_path)] == ["6.0 compiled", "6.0 loaded"]
    assert run(tmp_path, rate=4.0) == "8.0 compiled"
    assert run(tmp_path, rate=4.0, factor=5) == "40.0 compiled"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_file_is_compiled_again(tmp_path, suffix):
    run(tmp_path)
    for harm in (lambda it: b"", lambda it: it[: len(it) // 2], lambda it: bytes(len(it))):
        (file,) = tmp_path.rglob(f"loop.*.{suffix}")
        file.write_bytes(harm(file.read_bytes()))
        assert run(tmp_path) == "6.0 compiled"
    assert run(tmp_path) == "6.0 loaded"


def test_a_second_start_of_the_daemon_compiles_nothing(tmp_path):
    daemon = Daemon(tmp_path, "mqtt://127.0.0.1:1")
    for _ in range(2):
        daemon.log_path.write_text("")
        with daemon.start("/-/healthy"):
            pass
    assert "Stopped" in daemon.log
    assert "Compiling" not in daemon.log
