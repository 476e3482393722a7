"""Numba kernels: serial, free of the GIL, and handed ranges of work by `engine.workers`.

Numba's cache misses edits to other files, so a kernel and its callees share a file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile on first use, and cache the result wherever Numba finds a writable folder."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable
        return cast(F, numba.njit(**_OPTIONS)(function))
