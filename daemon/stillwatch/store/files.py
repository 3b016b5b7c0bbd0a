"""Puts a file into ``state_dir`` whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def drafted(target: Path, mode: int = 0o640) -> Iterator[Path]:
    """Yields an empty file to fill, which takes the name ``target`` once it is on disk."""
    draft = target.with_name(f"{target.name}.new")
    for left in draft, draft.with_name(f"{draft.name}-journal"):
        left.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            os.fchmod(file.fileno(), mode)
            if os.geteuid() == 0:  # root acts for the service's user, who must be able to open it
                owner = target.parent.stat()
                os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
            yield draft
            os.fsync(file.fileno())
        draft.rename(target)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
