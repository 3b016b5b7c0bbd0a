"""The one way a hot loop is compiled."""

import importlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compile on first use, keep the machine code on disk, and run it without the GIL.

    Numba's cache notices edits only to the loop's own file, so a compiled loop calls no compiled
    function, and reads no constant, from another file.
    """
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Loop, numba.njit(cache=True, **options)(loop))
    except RuntimeError:  # no folder for the cache can be written
        return cast(Loop, numba.njit(**options)(loop))


def _start_numba_without_blas() -> None:
    """Numba would import scipy.linalg to see if it is there: 0.4 s and 30 MB that no loop needs."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]


_start_numba_without_blas()
