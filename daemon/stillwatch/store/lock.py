"""Lets only one process own a ``state_dir``.

The folder itself is locked, so there is no lock file to be left with the wrong owner.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stillwatch.model.errors import UserError


@contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    """Makes the folder if there is none."""
    try:
        state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
        folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise UserError(f"cannot use {state_dir} as state_dir: {error.strerror}") from None
    try:
        if not _lock(folder, fcntl.LOCK_EX):
            time.sleep(0.2)  # is_owned holds the lock for an instant
            if not _lock(folder, fcntl.LOCK_EX):
                raise UserError(f"another stillwatch is running on {state_dir}; stop it first")
        yield
    finally:
        os.close(folder)


def is_owned(state_dir: Path) -> bool:
    """Whether a daemon is running on ``state_dir``."""
    try:
        folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return False
    except OSError as error:
        raise UserError(f"cannot open {state_dir}: {error.strerror}") from None
    try:
        return not _lock(folder, fcntl.LOCK_SH)
    finally:
        os.close(folder)


def _lock(folder: int, mode: int) -> bool:
    try:
        fcntl.flock(folder, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
