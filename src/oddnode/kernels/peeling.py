"""Dense blocks by greedy peeling (Charikar, 2000), with Fraudar's weights for users and items."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from oddnode.kernels import kernel
from oddnode.matrices import Edges, frozen

_FAN_OUT = 4  # children for each parent in the heap: a shallow heap misses the cache less


class Block(NamedTuple):
    """Sorted rows and columns of a matrix, and the weight between them divided by their number."""

    users: np.ndarray
    items: np.ndarray
    density: float


def user_item_blocks(links: sparse.csr_array) -> Iterator[Block]:
    """Fraudar's blocks in a users x items matrix that stores each link once. Its values are ignored.

    A link weighs 1 / log(its item's degree + 5), so that links to popular items hide nothing. Each block's
    links are deleted before the next is sought, until none is left: take as many blocks as you need.
    """
    n_users, n_items = links.shape
    by_item = links.tocsc()
    edges = Edges(
        frozen(np.append(links.indptr, by_item.indptr[1:].astype(np.int64) + links.nnz), np.int64),
        frozen(np.append(links.indices + n_users, by_item.indices), np.int32),
    )
    while len(edges.indices):
        item_degrees = edges.degrees[n_users:]
        item_weights = (1 / np.log(item_degrees + 5)).astype(np.float32)
        linked_items = edges.indices[: edges.indptr[n_users]] - n_users
        weights = np.append(item_weights[linked_items], item_weights.repeat(item_degrees))
        members, density = densest_block(edges, weights)
        users, items = np.split(members, [np.searchsorted(members, n_users)])
        yield Block(users, items - n_users, density)
        inside = np.zeros(n_users + n_items, bool)
        inside[members] = True
        edges = edges.subset(~(inside.repeat(edges.degrees) & inside[edges.indices]))


def densest_block(edges: Edges, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The nodes with the most weight inside per node that peeling meets, and that density.

    Peeling removes the node of least weighted degree, the first among equals, again and again. Its best
    set has at least half the best possible density. `edges` is symmetric and has no loops, and `weights`
    holds a number that is not negative for each entry, the same in both directions.
    """
    # Sums of 32-bit weights are exact in 64 bits, so that equal degrees stay equal in any order.
    weights = frozen(weights, np.float32)
    degrees, alive = np.zeros(len(edges.indptr) - 1), np.ones(len(edges.indptr) - 1, bool)
    _add_degrees(edges, weights, degrees)
    if not degrees.any():
        return np.empty(0, np.int32), 0.0
    _prune(edges, weights, degrees.sum() / 2, degrees, alive)
    core = np.flatnonzero(alive).astype(np.int32)
    heap = core[np.argsort(degrees[core], kind="stable")]  # a sorted list is a heap
    places = np.full(len(alive), -1, np.int32)
    places[heap] = np.arange(len(heap))
    size, density = _peel(edges, weights, degrees[heap].sum() / 2, heap, degrees[heap], places)
    return np.sort(heap[:size]), density


@kernel
def _add_degrees(edges: Edges, weights: np.ndarray, degrees: np.ndarray) -> None:
    for node in range(len(degrees)):
        for entry in range(edges.indptr[node], edges.indptr[node + 1]):
            degrees[node] += weights[entry]


@kernel
def _prune(edges: Edges, weights: np.ndarray, total: float, degrees: np.ndarray, alive: np.ndarray) -> None:
    """Remove the nodes whose degree is below the density, which needs no heap.

    Each removal raises the density, so the best set holds none of them, and peeling would remove them first.
    """
    size, size_before = len(degrees), np.inf
    while size < 0.95 * size_before:
        size_before = size
        for node in range(len(degrees)):
            if alive[node] and degrees[node] * size < total:
                alive[node], total, size = False, total - degrees[node], size - 1
                for entry in range(edges.indptr[node], edges.indptr[node + 1]):
                    degrees[edges.indices[entry]] -= weights[entry]


@kernel
def _peel(
    edges: Edges, weights: np.ndarray, total: float, heap: np.ndarray, degrees: np.ndarray, places: np.ndarray
) -> tuple[int, float]:
    """The best set's size and density. Removed nodes fill `heap` from its end, so that set is its start.

    `degrees` goes with `heap`, and `places` holds each node's place in both, or -1 once it is removed.
    """
    best_size, best_density = len(heap), total / len(heap)
    for size in range(len(heap) - 1, 0, -1):
        node, total = heap[0], total - degrees[0]
        _sink(heap, degrees, places, size, heap[size], degrees[size])
        heap[size], places[node] = node, -1
        for entry in range(edges.indptr[node], edges.indptr[node + 1]):
            place = places[edges.indices[entry]]
            if place >= 0:
                _rise(heap, degrees, places, place, heap[place], degrees[place] - weights[entry])
        if total / size > best_density:
            best_size, best_density = size, total / size
    return best_size, best_density


@kernel
def _precedes(degree: float, node: int, other_degree: float, other: int) -> bool:
    return degree < other_degree or (degree == other_degree and node < other)


@kernel
def _rise(
    heap: np.ndarray, degrees: np.ndarray, places: np.ndarray, place: int, node: int, degree: float
) -> None:
    """Move `node` up from `place` to where its lowered degree belongs."""
    while place > 0:
        parent = (place - 1) // _FAN_OUT
        if not _precedes(degree, node, degrees[parent], heap[parent]):
            break
        heap[place], degrees[place], places[heap[parent]] = heap[parent], degrees[parent], place
        place = parent
    heap[place], degrees[place], places[node] = node, degree, place


@kernel
def _sink(
    heap: np.ndarray, degrees: np.ndarray, places: np.ndarray, size: int, node: int, degree: float
) -> None:
    """Move `node` down from the top of a heap of `size` to where its degree belongs."""
    place = 0
    while _FAN_OUT * place + 1 < size:
        least = first = _FAN_OUT * place + 1
        for child in range(first + 1, min(first + _FAN_OUT, size)):
            if _precedes(degrees[child], heap[child], degrees[least], heap[least]):
                least = child
        if not _precedes(degrees[least], heap[least], degree, node):
            break
        heap[place], degrees[place], places[heap[least]] = heap[least], degrees[least], place
        place = least
    heap[place], degrees[place], places[node] = node, degree, place
