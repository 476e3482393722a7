"""Dot products between rows of an attribute matrix (Eq. 1)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from oddnode.devices import library
from oddnode.kernels import each, each_group, each_lane, kernel, portable
from oddnode.kernels.lanes import AHEAD, prefetch
from oddnode.matrices import Matrix, frozen, is_dense

_REMEMBERED = 64  # recent products


class SparseRows(NamedTuple):
    """A CSR matrix in the form that kernels take."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "SparseRows":
        return cls(
            frozen(matrix.indptr, np.int64), frozen(matrix.indices, np.int32), frozen(matrix.data, float)
        )


class Rows:
    """An attribute matrix, ready for kernels: float32 if dense, float64 if sparse."""

    def __init__(self, matrix: Matrix) -> None:
        self.shape = matrix.shape
        self.values = frozen(matrix, np.float32) if is_dense(matrix) else SparseRows.of(matrix)

    @property
    def xp(self) -> Any:
        return library(self.values.data if isinstance(self.values, SparseRows) else self.values)

    def dots(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Row `left[i]` times row `right[i]`, or 0 if `right[i]` is -1. Runs of one `left` are quickest."""
        out = self.xp.zeros(len(left))
        left, right = frozen(left, np.int32), frozen(right, np.int32)
        if not isinstance(self.values, SparseRows):
            _dense_dots(self.values, left, right, out)
        elif self.xp is np:
            _sparse_dots(self.values, left, right, np.zeros(self.shape[1]), out)
        else:
            _merged_dots(*self.values, left, right, out)
        return out

    def dense(self, rows: np.ndarray) -> np.ndarray:
        """These rows as a new float32 array."""
        if not isinstance(self.values, SparseRows):
            return self.values.take(rows, axis=0)
        out = self.xp.zeros((len(rows), self.shape[1]), np.float32)
        _spread(*self.values, frozen(rows, np.int32), out)
        return out


def multiply(matrix: sparse.csr_array, other: np.ndarray) -> np.ndarray:
    """`matrix @ other` for a table `other`, each row added up in order."""
    xp = library(other)
    out = xp.zeros((matrix.shape[0], other.shape[1]), np.result_type(matrix.data.dtype, other.dtype))
    _multiply(
        frozen(matrix.indptr, np.int64),
        frozen(matrix.indices, np.int32),
        frozen(matrix.data),
        frozen(other),
        out,
    )
    return out


@portable
def _multiply(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, other: np.ndarray, out: np.ndarray
) -> None:
    for row in each_group(len(out)):
        for entry in range(indptr[row], indptr[row + 1]):
            prefetch(other, indices[min(entry + AHEAD, len(indices) - 1)], 5)
            value, source = data[entry], np.uint32(indices[entry])
            for k in each_lane(out.shape[1]):
                out[row, k] += value * other[source, k]


@portable
def _spread(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    for at in each_group(len(rows)):
        first = indptr[rows[at]]
        for entry in each_lane(indptr[rows[at] + 1] - first):
            out[at, indices[first + entry]] = data[first + entry]


@portable
def _dense_dots(matrix: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for at in each(len(left)):
        prefetch(matrix, right[min(at + AHEAD, len(left) - 1)], 5)
        if right[at] >= 0:
            total = np.float32(0)
            for k in range(matrix.shape[1]):
                total += matrix[left[at], k] * matrix[right[at], k]
            out[at] = total


@portable
def _merged_dots(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
) -> None:
    """Walks two sorted rows side by side, as a GPU's thread has no room to spread one out."""
    for at in each(len(left)):
        if right[at] >= 0:
            one, other, total = indptr[left[at]], indptr[right[at]], np.float64(0)
            one_end, other_end = indptr[left[at] + 1], indptr[right[at] + 1]
            while one < one_end and other < other_end:
                gap = indices[one] - indices[other]
                if gap == 0:
                    total += data[one] * data[other]
                one += gap <= 0
                other += gap >= 0
            out[at] = total


@kernel
def prefetch_row(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, rows: np.ndarray, at: int
) -> None:
    """For a loop that is now at `rows[at]`, start loading the sparse rows that it will soon read."""
    prefetch(indptr, rows[min(at + 2 * AHEAD, len(rows) - 1)], 1)
    soon = indptr[rows[min(at + AHEAD, len(rows) - 1)]]
    prefetch(indices, soon, 2)
    prefetch(data, soon, 4)


@kernel
def _sparse_dots(
    matrix: SparseRows, left: np.ndarray, right: np.ndarray, row: np.ndarray, out: np.ndarray
) -> None:
    indptr, indices, data = matrix
    recent = np.empty(_REMEMBERED, np.int64)  # where each recent right-hand row was met
    for slot in range(_REMEMBERED):
        recent[slot] = 0
    start = 0
    while start < len(left):
        node, at = left[start], start
        for entry in range(indptr[node], indptr[node + 1]):
            row[indices[entry]] = data[entry]
        while at < len(left) and left[at] == node:
            prefetch_row(indptr, indices, data, right, at)
            other = right[at]
            before = recent[other % _REMEMBERED]
            if start <= before < at and right[before] == other:
                out[at] = out[before]
            elif other >= 0:
                total = 0.0
                for entry in range(np.uint64(indptr[other]), np.uint64(indptr[other + 1])):
                    total += data[entry] * row[np.uint32(indices[entry])]
                out[at], recent[other % _REMEMBERED] = total, at
            at += 1
        for entry in range(indptr[node], indptr[node + 1]):
            row[indices[entry]] = 0
        start = at
