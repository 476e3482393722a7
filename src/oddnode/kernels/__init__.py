"""Numba kernels: serial, free of the GIL, and handed ranges of work by `engine.workers`.

Those marked `portable` also run on a GPU. Equation and section numbers are those of the SCALA paper.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from oddnode.kernels.compiler import Kernel

F = TypeVar("F", bound=Callable[..., Any])

# Loops whose turns are independent. A GPU deals them out to all its threads, to groups of LANES threads, or
# to the threads of one group.
each = each_group = each_lane = range


def kernel(function: F) -> F:
    """Compile on first use, and cache the result wherever Numba finds a writable folder."""
    return cast(F, Kernel(function))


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
