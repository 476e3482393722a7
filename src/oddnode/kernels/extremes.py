"""The lowest and highest product of a row with many others.

LANES rows at a time are laid side by side in a table, so each stored value of the others meets them all
in one vector step. A row's product with itself counts as 0.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from oddnode.kernels import each, kernel, portable
from oddnode.kernels.lanes import AHEAD, LANES, if_positive, load, prefetch, store, zeros_for
from oddnode.kernels.products import Rows, SparseRows, prefetch_row


def extremes(features: Rows, dtype: type, blocks: ndarray, others: ndarray, start: int, stop: int) -> ndarray:
    """[block, lowest or highest, lane] for these blocks of rows. Consecutive blocks share a row of `others`.

    The lowest product may be left at 0 for a dense matrix. A sparse one's may be rounded to `dtype`.
    """
    groups = features.xp.arange(start, stop) * len(others) // len(blocks)
    if features.xp is not np:
        return plain_extremes(features, blocks[start:stop], others[groups])
    if isinstance(features.values, SparseRows):
        out: ndarray = np.zeros((stop - start, 2, LANES), dtype)
        _sparse(
            features.values, np.zeros(features.shape[1], np.int32), blocks[start:stop], others, groups, out
        )
    else:
        out = np.zeros((stop - start, 2, LANES), np.float32)
        _dense(features.values, blocks[start:stop], others, groups, out)
    return out


def plain_extremes(features: Rows, blocks: ndarray, others: ndarray) -> ndarray:
    """The same from all the products at once, which suits a GPU. Each block has its own row of `others`."""
    rows, columns = blocks[:, :, None], others[:, None]
    if isinstance(features.values, SparseRows):
        left, right = np.broadcast_arrays(rows, columns)
        products = features.dots(left.ravel(), right.ravel()).reshape(left.shape)
    else:
        products = features.values[blocks] @ features.values[others].swapaxes(1, 2)
    products *= rows != columns
    return np.stack([products.min(axis=2).clip(max=0), products.max(axis=2).clip(0)], axis=1)


@kernel
def _sparse(
    matrix: SparseRows, place: ndarray, blocks: ndarray, others: ndarray, groups: ndarray, out: ndarray
) -> None:
    """`place` starts and ends as zeros; meanwhile it gives each word's row of the table."""
    indptr, indices, data = matrix
    table = np.zeros((0, LANES), out.dtype)  # its first row stays 0, and so do the others between blocks
    for block in range(len(blocks)):
        rows, group, words = blocks[block], others[groups[block]], 1
        for at, row in enumerate(rows):
            prefetch_row(indptr, indices, data, rows, at)
            for word in indices[indptr[row] : indptr[row + 1]]:
                is_new = not place[word]
                place[word] += is_new * words
                words += is_new
        if len(table) < words + 2:
            table = np.zeros((2 * words + 2, LANES), out.dtype)
        _name_lanes(table, rows)
        for lane in range(LANES):
            for entry in range(indptr[rows[lane]], indptr[rows[lane] + 1]):
                table[place[indices[entry]], lane] = data[entry]
        low, high = zeros_for(table), zeros_for(table)
        for at, other in enumerate(group):
            prefetch_row(indptr, indices, data, group, at)
            sums = zeros_for(table)
            for entry in range(np.uint64(indptr[other]), np.uint64(indptr[other + 1])):
                sums += data[entry] * load(table, place[np.uint32(indices[entry])], 0)
            sums = _unless_itself(table, other, sums)
            low, high = if_positive(low - sums, sums, low), if_positive(sums - high, sums, high)
        store(out[block], 0, 0, low)
        store(out[block], 1, 0, high)
        for word in range(words):
            store(table, word, 0, zeros_for(table))
        for row in rows:
            for word in indices[indptr[row] : indptr[row + 1]]:
                place[word] = 0


@kernel
def _dense(matrix: ndarray, blocks: ndarray, others: ndarray, groups: ndarray, out: ndarray) -> None:
    """Four others share each load from the table, and their sums don't wait for one another."""
    width, last = matrix.shape[1], others.shape[1] - 1
    table = np.empty((width + 2, LANES), np.float32)
    for block in range(len(blocks)):
        rows, group = blocks[block], others[groups[block]]
        _name_lanes(table, rows)
        for lane in range(LANES):
            for column in range(width):
                table[column, lane] = matrix[rows[lane], column]
        high = zeros_for(table)
        for at in range(0, len(group), 4):
            for later in range(at + AHEAD, at + AHEAD + 4):
                prefetch(matrix, group[min(later, last)], 5)
            a, b, c, d = (
                group[at],
                group[min(at + 1, last)],
                group[min(at + 2, last)],
                group[min(at + 3, last)],
            )
            with_a = with_b = with_c = with_d = zeros_for(table)
            for column in range(width):
                lanes = load(table, column, 0)
                with_a += matrix[a, column] * lanes
                with_b += matrix[b, column] * lanes
                with_c += matrix[c, column] * lanes
                with_d += matrix[d, column] * lanes
            for other, sums in ((a, with_a), (b, with_b), (c, with_c), (d, with_d)):
                products = _unless_itself(table, other, sums)
                high = if_positive(products - high, products, high)
        store(out[block], 1, 0, high)


@kernel
def _name_lanes(table: ndarray, rows: ndarray) -> None:
    """The table's last two rows say whose lane each is, in halves that a float32 holds exactly."""
    for lane in range(LANES):
        table[-2, lane], table[-1, lane] = rows[lane] >> 16, rows[lane] & 0xFFFF


@kernel
def _unless_itself(table: ndarray, other: int, products: Any) -> Any:
    """`products`, with 0 in the lane of the row `other`."""
    upper, lower = (
        load(table, len(table) - 2, 0) - (other >> 16),
        load(table, len(table) - 1, 0) - (other & 0xFFFF),
    )
    return if_positive(upper * upper + lower * lower, products, 0)


@portable
def widen(indptr: ndarray, values: ndarray, low: ndarray, high: ndarray) -> None:
    """Stretch each row's bounds to hold its own `values`."""
    for row in each(len(low)):
        lowest, highest = low[row], high[row]
        for entry in range(indptr[row], indptr[row + 1]):
            lowest, highest = min(lowest, values[entry]), max(highest, values[entry])
        low[row], high[row] = lowest, highest


@portable
def minhash_keys(
    indptr: ndarray, indices: ndarray, data: ndarray, priorities: ndarray, keys: ndarray
) -> None:
    """A weighted MinHash of each row: its two words with the highest value times priority, as one number."""
    for row in each(len(keys)):
        first, second, best, runner_up = 0, 0, np.float64(0), np.float64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            word = indices[entry]
            weighted = max(data[entry], -data[entry]) * priorities[word]
            if weighted > best:
                first, second, best, runner_up = word, first, weighted, best
            elif weighted > runner_up:
                second, runner_up = word, weighted
        keys[row] = first * len(priorities) + second
