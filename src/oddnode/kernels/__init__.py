"""Numba kernels: serial, free of the GIL, and handed ranges of work by `engine.workers`.

Those marked `portable` also run on a GPU.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from oddnode.kernels.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


# Loops whose turns are independent. A GPU deals them out to all its threads, to groups of LANES threads, or
# to the threads of one group.
each = each_group = each_lane = range


class _FirstCompilation(event.Listener):
    """Says why the first run is slow."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("oddnode."):
            self.said = True
            logging.getLogger("oddnode").info("Compiling for this machine. That can take a minute, once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


def kernel(function: F) -> F:
    """Compile on first use, and cache the result wherever Numba finds a writable folder."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = KernelCache(compiled)  # where cache=True puts Numba's own
    return cast(F, compiled)


def portable(function: F) -> F:
    """A kernel that runs where its first argument lives.

    It takes only arrays and numbers, makes no arrays, and writes each result in a loop over `each`,
    `each_group` or `each_lane`. On a GPU a variable keeps its first type, and a plain number has 32 bits.
    """
    on_cpu = kernel(function)

    @wraps(function)
    def run(*arguments: Any) -> None:
        if isinstance(arguments[0], np.ndarray):
            on_cpu(*arguments)
        else:
            from oddnode.kernels.cuda import launch

            launch(function, arguments)

    return cast(F, run)
