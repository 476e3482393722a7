"""Dot products between rows of an attribute matrix (Eq. 1)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from oddnode.graph import Matrix, frozen
from oddnode.kernels import kernel

_LANES = 64  # rows compared at once; also the number of recent products remembered


class SparseRows(NamedTuple):
    """A CSR matrix in the form that kernels take."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


class Rows:
    """An attribute matrix, ready for kernels: float32 if dense, float64 if sparse."""

    def __init__(self, matrix: Matrix) -> None:
        self.shape = matrix.shape
        self.values: SparseRows | np.ndarray = (
            SparseRows(
                frozen(matrix.indptr, np.int64),
                frozen(matrix.indices, np.int32),
                frozen(matrix.data, np.float64),
            )
            if isinstance(matrix, sparse.csr_array)
            else frozen(matrix, np.float32)
        )

    def dots(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Row `left[i]` times row `right[i]`, or 0 where that is negative. Runs of one `left` are quickest."""
        out = np.zeros(len(left))
        left, right = frozen(left, np.int32), frozen(right, np.int32)
        if isinstance(self.values, SparseRows):
            _sparse_dots(self.values, left, right, np.zeros(self.shape[1]), out)
        else:
            _dense_dots(self.values, left, right, out)
        return out

    def dense(self, rows: np.ndarray) -> np.ndarray:
        """These rows as a new float32 array."""
        if not isinstance(self.values, SparseRows):
            return self.values.take(rows, axis=0)
        out = np.zeros((len(rows), self.shape[1]), np.float32)
        _spread(self.values, frozen(rows, np.int32), out)
        return out


@kernel
def _spread(matrix: SparseRows, rows: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(rows)):
        for entry in range(matrix.indptr[rows[at]], matrix.indptr[rows[at] + 1]):
            out[at, matrix.indices[entry]] = matrix.data[entry]


@kernel
def _dense_dots(matrix: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(left)):
        if right[at] >= 0:
            total = np.float32(0)
            for k in range(matrix.shape[1]):
                total += matrix[left[at], k] * matrix[right[at], k]
            out[at] = total


@kernel
def _sparse_dots(
    matrix: SparseRows, left: np.ndarray, right: np.ndarray, row: np.ndarray, out: np.ndarray
) -> None:
    indptr, indices, data = matrix
    recent = np.empty(_LANES, np.int64)  # where each recent right-hand row was met
    for lane in range(_LANES):
        recent[lane] = 0
    start = 0
    while start < len(left):
        node, at = left[start], start
        for entry in range(indptr[node], indptr[node + 1]):
            row[indices[entry]] = data[entry]
        while at < len(left) and left[at] == node:
            other = right[at]
            before = recent[other % _LANES]
            if start <= before < at and right[before] == other:
                out[at] = out[before]
            elif other >= 0:
                total = 0.0
                for entry in range(np.uint64(indptr[other]), np.uint64(indptr[other + 1])):
                    total += data[entry] * row[np.uint32(indices[entry])]
                out[at], recent[other % _LANES] = total, at
            at += 1
        for entry in range(indptr[node], indptr[node + 1]):
            row[indices[entry]] = 0
        start = at


@kernel
def sparse_extremes(
    matrix: SparseRows, width: int, rows: np.ndarray, others: np.ndarray, out: np.ndarray
) -> None:
    """Widen `out[group, i]`, a (lowest, highest) pair, to the products of `rows[group, i]` with `others[group]`.

    A row's product with itself counts as 0. Some rows at a time are laid side by side in a dense table,
    so that each stored value of the others meets them all in a few vector instructions.
    """
    indptr, indices, data = matrix
    place = np.zeros(width, np.int64)  # each word's row of the table; 0 if no lane has the word
    sums, low, high = np.empty(_LANES), np.empty(_LANES), np.empty(_LANES)
    for group in range(len(rows)):
        for start in range(0, rows.shape[1], _LANES):
            lanes = rows[group, start : start + _LANES]
            stored = 0
            for node in lanes:
                stored += indptr[node + 1] - indptr[node]
            table = np.zeros((min(stored, width) + 1, _LANES))
            words = 0
            for lane in range(len(lanes)):
                low[lane], high[lane] = out[group, start + lane, 0], out[group, start + lane, 1]
                for entry in range(indptr[lanes[lane]], indptr[lanes[lane] + 1]):
                    if not place[indices[entry]]:
                        words += 1
                        place[indices[entry]] = words
                    table[place[indices[entry]], lane] = data[entry]
            for other in others[group]:
                for lane in range(len(sums)):
                    sums[lane] = 0
                for entry in range(np.uint64(indptr[other]), np.uint64(indptr[other + 1])):
                    word, value = np.uint64(place[np.uint32(indices[entry])]), data[entry]
                    if word:
                        for lane in range(len(sums)):
                            sums[lane] += value * table[word, lane]
                for lane in range(len(lanes)):
                    product = sums[lane] if lanes[lane] != other else 0.0
                    low[lane] = product if product < low[lane] else low[lane]
                    high[lane] = product if product > high[lane] else high[lane]
            for lane in range(len(lanes)):
                out[group, start + lane, 0], out[group, start + lane, 1] = low[lane], high[lane]
                for entry in range(indptr[lanes[lane]], indptr[lanes[lane] + 1]):
                    place[indices[entry]] = 0


@kernel
def word_keys(matrix: SparseRows, luck: np.ndarray, start: int, stop: int) -> np.ndarray:
    """For each row, its two words with the highest value times `luck`, as one number."""
    indptr, indices, data = matrix
    keys = np.empty(stop - start, np.int64)
    for row in range(start, stop):
        first, second, best, runner_up = 0, 0, 0.0, 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            word = indices[entry]
            merit = abs(data[entry]) * luck[word]
            if merit > best:
                first, second, best, runner_up = word, first, merit, best
            elif merit > runner_up:
                second, runner_up = word, merit
        keys[row - start] = first * len(luck) + second
    return keys
