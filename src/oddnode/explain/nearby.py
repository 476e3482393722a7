"""Bounded samples, so that neither a hub nor a huge graph makes an explanation slow."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from oddnode.graph import Edges


def neighbour_rows(edges: Edges, nodes: np.ndarray, most: int) -> sparse.csr_array:
    """The adjacency rows of `nodes`. A longer list than `most` is thinned to that many, evenly spaced."""
    starts = edges.indptr[nodes]
    degrees = edges.indptr[nodes + 1] - starts
    taken = np.minimum(degrees, most)
    indptr = np.concatenate([[0], np.cumsum(taken)])
    steps = np.arange(indptr[-1]) - np.repeat(indptr[:-1], taken)
    strides = np.repeat(degrees / np.maximum(taken, 1), taken)
    indices = edges.indices[np.repeat(starts, taken) + (steps * strides).astype(np.int64)]
    shape = len(nodes), len(edges.indptr) - 1
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, indptr.astype(np.int32)), shape)


def entries_of(edges: Edges, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where each node of `second` stands in the list of its partner in `first`: binary searches in step."""
    at = edges.indptr[first]
    span = edges.indptr[first + 1] - at
    searching = np.flatnonzero(span > 1)
    while len(searching):
        half = span[searching] >> 1
        at[searching] += half * (edges.indices[at[searching] + half] <= second[searching])
        span[searching] -= half
        searching = searching[span[searching] > 1]
    return at


def row_of_entries(rows: sparse.csr_array) -> np.ndarray:
    return np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))


def some_nodes(n_nodes: int, most: int) -> np.ndarray:
    """All the nodes, or always the same `most` of them."""
    return np.sort(np.random.default_rng(0).choice(n_nodes, min(n_nodes, most), replace=False))


def blocks(total: int, size: int) -> Iterator[slice]:
    """Slices that cover `total` items. There is always one, so that their results can be joined."""
    return (slice(start, start + size) for start in range(0, max(total, 1), size))
