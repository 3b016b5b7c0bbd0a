"""The one way a hot loop is compiled, and the engine's only use of the disk.

Numba compiles a loop again when the loop's own file changes. It does not notice a constant or a
callee that has changed in another file, and it raises on a cache file that a power cut has left
empty. Both are seen to here, before Numba first reads the cache.
"""

import hashlib
import io
import pickletools
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np

Loop = TypeVar("Loop", bound=Callable[..., Any])

uncached: list[str] = []  # the loops imported so far that have a place in the cache, but no file


def compiled(loop: Loop) -> Loop:
    """Compile on first use, keep the machine code on disk, and run it without the GIL.

    A loop's constants and callees must be defined or imported above it.
    """
    options = {"nogil": True, "error_model": "numpy"}
    # Numba names its files after the loop, so other constants lead to other files.
    digest = hashlib.sha256(repr(list(_built_in(loop.__code__, loop.__globals__))).encode())
    name = loop.__qualname__ = f"{loop.__qualname__}_{digest.hexdigest()[:12]}"
    try:
        dispatcher = numba.njit(cache=True, **options)(loop)
    except RuntimeError:  # no folder for the cache can be written
        return cast(Loop, numba.njit(**options)(loop))
    files = list(Path(dispatcher.stats.cache_path).glob(f"*.{name}-*.nb[ic]"))
    if not (files and all(map(_whole, files))):
        uncached.append(name)
        for file in files:
            file.unlink(missing_ok=True)
    return cast(Loop, dispatcher)


def _built_in(code: CodeType, scope: dict[str, Any]) -> Iterator[object]:
    """All that becomes part of a function's machine code: its own code, constants and callees."""
    yield code.co_code
    for constant in code.co_consts:
        yield from _built_in(constant, scope) if isinstance(constant, CodeType) else [constant]
    for value in (scope[name] for name in code.co_names if name in scope):
        if callee := getattr(value, "py_func", None):
            yield callee.__qualname__  # which ends in its digest
        elif not (callable(value) or isinstance(value, ModuleType)):
            yield value.tolist() if isinstance(value, np.ndarray) else value


def _whole(file: Path) -> bool:
    """Whether a cache file is one or more complete pickles. Nothing in it is run."""
    with suppress(OSError, ValueError):
        stream = io.BytesIO(content := file.read_bytes())
        while list(pickletools.genops(stream)):
            if stream.tell() == len(content):
                return True
    return False
