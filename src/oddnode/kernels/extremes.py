"""The lowest and highest product of a row with many others.

LANES rows at a time are laid side by side in a table, so each stored value of the others meets them all
in one vector step. A row's product with itself counts as 0.
"""

import numpy as np
from numpy import ndarray

from oddnode.kernels import kernel
from oddnode.kernels.lanes import LANES, if_positive, load, store, zeros_for
from oddnode.kernels.products import Rows, SparseRows


def extremes(features: Rows, blocks: ndarray, others: ndarray, start: int, stop: int) -> ndarray:
    """[block, lowest or highest, lane] for these blocks of rows. Consecutive blocks share a row of `others`.

    The lowest product is left at 0 for a dense matrix.
    """
    groups = np.arange(start, stop) * len(others) // len(blocks)
    if isinstance(features.values, SparseRows):
        out = np.zeros((stop - start, 2, LANES))
        _sparse(
            features.values, np.zeros(features.shape[1], np.int32), blocks[start:stop], others, groups, out
        )
    else:
        out = np.zeros((stop - start, 2, LANES), np.float32)
        _dense(features.values, blocks[start:stop], others, groups, out)
    return out


@kernel
def _sparse(
    matrix: SparseRows, place: ndarray, blocks: ndarray, others: ndarray, groups: ndarray, out: ndarray
) -> None:
    """`place` starts and ends as zeros; meanwhile it gives each word's row of the table."""
    indptr, indices, data = matrix
    for block in range(len(blocks)):
        rows, words = blocks[block], 1
        for row in rows:
            for word in indices[indptr[row] : indptr[row + 1]]:
                if not place[word]:
                    place[word] = words
                    words += 1
        table = np.zeros((words + 1, LANES))  # the first row stays 0, and the last names the lanes' rows
        for lane in range(LANES):
            table[words, lane] = rows[lane]
            for entry in range(indptr[rows[lane]], indptr[rows[lane] + 1]):
                table[place[indices[entry]], lane] = data[entry]
        low, high = zeros_for(table), zeros_for(table)
        for other in others[groups[block]]:
            sums = zeros_for(table)
            for entry in range(np.uint64(indptr[other]), np.uint64(indptr[other + 1])):
                sums += data[entry] * load(table, place[np.uint32(indices[entry])], 0)
            apart = load(table, words, 0) - other
            sums = if_positive(apart * apart, sums, 0)
            low, high = if_positive(low - sums, sums, low), if_positive(sums - high, sums, high)
        store(out[block], 0, 0, low)
        store(out[block], 1, 0, high)
        for row in rows:
            for word in indices[indptr[row] : indptr[row + 1]]:
                place[word] = 0


@kernel
def _dense(matrix: ndarray, blocks: ndarray, others: ndarray, groups: ndarray, out: ndarray) -> None:
    width = matrix.shape[1]
    table = np.empty((width + 2, LANES), np.float32)  # two last rows name the lanes' rows, 16 bits each
    for block in range(len(blocks)):
        for lane in range(LANES):
            row = blocks[block, lane]
            table[width, lane], table[width + 1, lane] = row >> 16, row & 0xFFFF
            for column in range(width):
                table[column, lane] = matrix[row, column]
        high = zeros_for(table)
        for other in others[groups[block]]:
            sums = zeros_for(table)
            for column in range(width):
                sums += matrix[other, column] * load(table, column, 0)
            upper, lower = load(table, width, 0) - (other >> 16), load(table, width + 1, 0) - (other & 0xFFFF)
            sums = if_positive(upper * upper + lower * lower, sums, 0)
            high = if_positive(sums - high, sums, high)
        store(out[block], 1, 0, high)


@kernel
def word_keys(matrix: SparseRows, luck: ndarray, start: int, stop: int) -> ndarray:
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
