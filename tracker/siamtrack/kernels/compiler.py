"""How every CPU kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import cast

from numba import njit

# Sums may be reordered, which vectorises them, but NaN and infinity keep their meaning.
REORDER = {"reassoc", "contract", "arcp", "nsz"}


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Serial and without the GIL, since numba's parallel layer aborts when threads share it.

    numba caches beside the source or, where that is read-only, in the user's cache folder.
    """
    compiled = njit(fastmath=REORDER, nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # if no folder is writable, each process compiles again
        compiled.enable_caching()
    return cast(Function, compiled)
