"""Dense and sparse matrices, handled alike on any device."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse

from oddnode.devices import device_of, library

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Matrix: TypeAlias = np.ndarray | sparse.csr_array


def frozen(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """A contiguous read-only view. Kernels compile once because their inputs all look like this."""
    view = library(array).ascontiguousarray(array, dtype=dtype).view()
    if isinstance(view, np.ndarray):
        view.flags.writeable = False
    return view


def is_dense(matrix: Any) -> "TypeIs[np.ndarray]":
    return not hasattr(matrix, "toarray")


def dense(matrix: Any) -> np.ndarray:
    return matrix if is_dense(matrix) else matrix.toarray()


def csr(values: np.ndarray, indices: np.ndarray, indptr: np.ndarray, width: int) -> sparse.csr_array:
    """A sparse matrix on the device of these arrays."""
    return device_of(values).matrix((values, indices, indptr), (len(indptr) - 1, width))


def refilled(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """`matrix` with other values in its stored cells."""
    return csr(values, matrix.indices, matrix.indptr, matrix.shape[1])


def row_lengths(rows: Matrix) -> np.ndarray:
    if is_dense(rows):
        return np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.sqrt(refilled(rows, rows.data**2) @ library(rows.data).ones(rows.shape[1]))
