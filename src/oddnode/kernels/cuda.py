"""Portable kernels on a GPU. CuPy compiles their Python source, with the names below in place of the CPU's.

A group is a block of LANES threads, and each thread holds one lane.
"""

import warnings
from collections.abc import Callable
from functools import cache
from inspect import getclosurevars
from types import FunctionType
from typing import Any

import numpy as np
from cupyx import jit
from cupyx.jit._cuda_types import Scalar
from cupyx.jit._internal_types import Constant, Data

from oddnode.kernels.lanes import LANES

_GROUPS = 1 << 13  # enough to fill any GPU; each takes its share of the work in turns
_INDEX = Scalar(np.int64)


def launch(function: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    with warnings.catch_warnings(action="ignore"):  # CuPy remarks on decorators that it does not know
        _compiled(function, False)((_GROUPS,), (LANES,), arguments)


@cache
def _compiled(function: Any, is_helper: bool) -> Any:
    names = {
        name: _compiled(value.py_func, True) if hasattr(value, "py_func") else value
        for name, value in getclosurevars(function).globals.items()
    }
    for name in names.keys() & _ON_GPU.keys():
        meaning = _ON_GPU[name]
        names[name] = _compiled(meaning, True) if isinstance(meaning, FunctionType) else meaning
    twin = FunctionType(function.__code__, function.__globals__ | names | {"range": _Range()})
    return jit.rawkernel(device=is_helper)(twin)


class _Range(type(jit.range)):  # type: ignore[misc]
    """Counts in 64 bits, as Numba does. CuPy's own takes the type of its upper bound."""

    def call(self, scope: Any, *bounds: Any) -> Any:
        loop = super().call(scope, *bounds)
        loop.ctype = _INDEX
        return loop


class _Share(_Range):
    """`range(count)` from `first`, in strides of `step`."""

    def __init__(self, first: str, step: int) -> None:
        self.first, self.step = Data(first, _INDEX), Constant(step)

    def call(self, scope: Any, *bounds: Any) -> Any:
        return super().call(scope, self.first, *bounds, self.step)


def _load(matrix: Any, row: int, column: int) -> Any:
    return matrix[row, column + jit.threadIdx.x]


def _store(matrix: Any, row: int, column: int, value: Any) -> None:
    matrix[row, column + jit.threadIdx.x] = value


def _zeros_for(array: Any) -> Any:
    return np.float32(0)


def _if_positive(test: Any, then: Any, otherwise: Any) -> Any:
    return np.float32(then) if test > 0 else np.float32(otherwise)


def _find(array: Any, start: int, wanted: int) -> Any:
    return 0 if array[start] == wanted else 1


def _prefetch(array: Any, index: int, lines: int) -> None:
    """Other threads run while one waits for memory."""


_ON_GPU = {
    "each": _Share("blockIdx.x * blockDim.x + threadIdx.x", _GROUPS * LANES),
    "each_group": _Share("blockIdx.x", _GROUPS),
    "each_lane": _Share("threadIdx.x", LANES),
    "load": _load,
    "store": _store,
    "zeros_for": _zeros_for,
    "if_positive": _if_positive,
    "find": _find,
    "prefetch": _prefetch,
    "WINDOW": 1,
}
