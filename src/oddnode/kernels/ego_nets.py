"""Sums over the edges inside each ego-net: a node, its neighbours, and the edges among them."""

import numpy as np

from oddnode.kernels import kernel
from oddnode.kernels.products import SparseRows
from oddnode.kernels.search import entry_of
from oddnode.matrices import Edges

_LOOK_UP = 8  # a list this many times longer than the ego-net is searched, not read


@kernel
def inner_sums(
    closed: Edges, weights: np.ndarray, attributes: SparseRows, width: int, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each ego, over its inner edges taken once: Σ x_i x_j and Σ w [only one end has it] for each
    attribute, and Σ w. `closed` lists each node among its own neighbours; `weights` has w for its entries.
    """
    indptr, indices = closed
    rows, columns, values = attributes
    products, disagreements = np.zeros((stop - start, width)), np.zeros((stop - start, width))
    totals, row = np.zeros(stop - start), np.zeros(width)
    inner = np.empty(len(indptr), np.int64)
    owner = np.zeros(len(indptr), np.int64)  # the last ego, plus one, whose net held each node
    for ego in range(start, stop):
        at, members = ego - start, indices[indptr[ego] : indptr[ego + 1]]
        for i in members:
            owner[i] = ego + 1
        for i in members:
            strength = 0.0
            for cell in range(rows[i], rows[i + 1]):
                row[columns[cell]] = values[cell]
            for entry in inner[: _inner_entries(closed, members, owner, i, inner)]:
                j, weight = indices[entry], weights[entry]
                strength += weight
                if j < i:
                    for cell in range(rows[j], rows[j + 1]):
                        products[at, columns[cell]] += row[columns[cell]] * values[cell]
                        disagreements[at, columns[cell]] -= 2 * weight * (row[columns[cell]] > 0)
            for cell in range(rows[i], rows[i + 1]):
                disagreements[at, columns[cell]] += strength
                row[columns[cell]] = 0
            totals[at] += strength / 2
    return products, disagreements, totals


@kernel
def _inner_entries(closed: Edges, members: np.ndarray, owner: np.ndarray, node: int, out: np.ndarray) -> int:
    """Put in `out` the entries of `node` that lead to `members`, and return how many there are."""
    indptr, indices = closed
    first, last, count = indptr[node], indptr[node + 1], 0
    if last - first <= _LOOK_UP * len(members):
        for entry in range(first, last):
            out[count] = entry
            count += owner[indices[entry]] == owner[node]
        return count
    for member in members:
        out[count] = entry_of(indices, first, last, member)
        count += out[count] >= 0
    return count
