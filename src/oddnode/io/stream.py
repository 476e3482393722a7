"""A query's rows in batches of NumPy arrays, through Arrow's C stream interface.

DuckDB's own calls for this need PyArrow or pandas, and `fetchnumpy` makes a Python object of each text.
https://arrow.apache.org/docs/format/CStreamInterface.html
"""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, byref, c_char_p, c_int, c_int64, c_void_p, py_object
from typing import Any, NamedTuple

import numpy as np

from oddnode.io.database import Database

_capsule_pointer = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


class Utf8(NamedTuple):
    """Texts end to end. Text i is `data[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    data: np.ndarray


class Batch(NamedTuple):
    rows: slice
    texts: list[Utf8]
    numbers: list[np.ndarray]


class _Array(ctypes.Structure):
    pass


_Array._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_Array))),
    ("dictionary", c_void_p),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
]


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", c_void_p),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", CFUNCTYPE(None, c_void_p)),
    )


def stream(
    db: Database, source: str, texts: Sequence[str], numbers: Sequence[str], use: Callable[[Batch], None]
) -> int:
    """Call `use` on each batch of these expressions, in order, and return the number of rows.

    A null is "" or NaN. The arrays are DuckDB's memory, which is freed when `use` returns.
    """
    cells = [f"coalesce(({cell})::VARCHAR, '')" for cell in texts]
    cells += [f"coalesce(({cell})::DOUBLE, 'nan'::DOUBLE)" for cell in numbers]
    selected = ", ".join(f"{cell} AS v{at}" for at, cell in enumerate(cells))
    capsule = db.sql(f"SELECT {selected} FROM {source}").__arrow_c_stream__()
    batches, n_rows = _Stream.from_address(_capsule_pointer(capsule, b"arrow_array_stream")), 0
    try:
        while (array := _next(batches)).release:
            try:
                use(_batch(array, n_rows, len(texts)))
                n_rows += array.length
            finally:
                array.release(byref(array))
    finally:
        batches.release(byref(batches))
    return n_rows


def _next(batches: _Stream) -> _Array:
    """The next batch. After the last one, it has no `release`."""
    array = _Array()
    if batches.get_next(byref(batches), byref(array)):
        raise RuntimeError((batches.get_last_error(byref(batches)) or b"").decode(errors="replace"))
    return array


def _batch(array: _Array, first_row: int, n_texts: int) -> Batch:
    batch = Batch(slice(first_row, first_row + array.length), [], [])
    for at in range(array.n_children):
        column = array.children[at].contents
        first = array.offset + column.offset
        if at < n_texts:
            starts = _view(column.buffers[1], first + array.length + 1, np.int64)[first:]
            batch.texts.append(Utf8(starts, _view(column.buffers[2], int(starts[-1]), np.uint8)))
        else:
            batch.numbers.append(_view(column.buffers[1], first + array.length, np.float64)[first:])
    return batch


def _view(address: int | None, length: int, dtype: Any) -> np.ndarray:
    memory = ctypes.c_char * (length * np.dtype(dtype).itemsize)
    return np.frombuffer(memory.from_address(address or 0), dtype) if length else np.empty(0, dtype)
