"""Ranks of one byte each, and the curves that read them. A rank of 0 is a missing value."""

import numpy as np

from oddnode.kernels import kernel


@kernel
def byte_ranks(values: np.ndarray, cuts: np.ndarray, start: int, stop: int) -> np.ndarray:
    """One more than the number of sorted `cuts` below each value, with those equal to it counting half."""
    padded = np.full(256, np.inf, np.float32)
    padded[: len(cuts)] = cuts
    ranks = np.zeros(stop - start, np.uint8)
    for at in range(start, stop):
        value, below, up_to = values[at], 0, 0
        for step in (128, 64, 32, 16, 8, 4, 2, 1):  # a bisection without branches
            below += step * (padded[below + step - 1] < value)
            up_to += step * (padded[up_to + step - 1] <= value)
        if not np.isnan(value):
            ranks[at - start] = 1 + (below + up_to) // 2 if up_to < 255 else 255
    return ranks


@kernel
def neighbour_means(
    indptr: np.ndarray, indices: np.ndarray, ranks: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """For these nodes, each column's mean over the neighbours that have a value in it."""
    width = ranks.shape[1]
    means = np.zeros((stop - start, width), np.uint8)
    sums, counts = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for node in range(start, stop):
        sums[:] = 0
        counts[:] = 0
        for entry in range(indptr[node], indptr[node + 1]):
            row = ranks[indices[entry]]
            for column in range(width):
                sums[column] += np.float32(row[column])
                counts[column] += np.float32(row[column] > 0)
        for column in range(width):
            means[node - start, column] = np.uint8(sums[column] / max(counts[column], 1) + 0.5)
    return means


@kernel
def sum_curves(
    rows: np.ndarray, columns: np.ndarray, curves: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """For these rows, the sum over `columns` of what its curve has at the row's rank."""
    sums = np.zeros(stop - start)
    for row in range(start, stop):
        total = 0.0
        for at in range(len(columns)):
            total += curves[at, rows[row, columns[at]]]
        sums[row - start] = total
    return sums


@kernel
def meeting_chances(
    indptr: np.ndarray, indices: np.ndarray, judged: np.ndarray, hub: int
) -> tuple[np.ndarray, np.ndarray]:
    """For every node, the chance that one random step reaches a judged node, and that two do.

    No walk passes a node with more than `hub` neighbours.
    """
    degrees = indptr[1:] - indptr[:-1]
    near, far = np.zeros(len(degrees)), np.zeros(len(degrees))
    for node in judged:
        for at in range(indptr[node], indptr[node + 1]):
            between = indices[at]
            near[between] += 1
            if degrees[between] <= hub:  # a walk back to this node would give its own verdict away
                far[node] -= 1 / degrees[between]
    for between in range(len(degrees)):
        if near[between]:
            near[between] /= degrees[between]
            if degrees[between] <= hub:
                for at in range(indptr[between], indptr[between + 1]):
                    far[indices[at]] += near[between]
    return near, far / np.maximum(degrees, 1)
