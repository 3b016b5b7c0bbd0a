"""Real outside programs for tests: finding them, and running them on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


def require(*names):
    """The path of the first program found. Skips without one, unless skips are forbidden."""
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
    for name in names:
        if path := shutil.which(name, path=search):
            return path
    reason = f"needs the program {names[0]}, which is not installed"
    if os.environ.get("STILLWATCH_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(check, seconds=90, what=None):
    """Poll until ``check`` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or check}"
        time.sleep(0.05)
    return result


@contextmanager
def running(command, port=None, **options):
    """A process that lasts as long as the block; with ``port``, once it listens there."""
    process = subprocess.Popen([str(word) for word in command], **options)
    try:
        if port:
            wait_for(lambda: listening(port) or process.poll() is not None, what=command[0])
            assert process.poll() is None, f"{command[0]} exited with {process.returncode}"
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
