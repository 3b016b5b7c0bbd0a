"""The one way a hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compile on first use, keep the machine code on disk, and run it without the GIL.

    Numba's cache notices edits only to the loop's own file, so a compiled loop calls no compiled
    function, and reads no constant, from another file.
    """
    return cast(Loop, numba.njit(cache=True, nogil=True, error_model="numpy")(loop))
