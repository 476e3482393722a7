"""Triangle counts by intersecting sorted neighbour lists."""

import numpy as np

from oddnode.kernels import kernel
from oddnode.kernels.lanes import AHEAD, prefetch
from oddnode.kernels.search import entry_of
from oddnode.matrices import Edges

EXACT = 2**31
CLOSED_EDGE = np.dtype([("busier", "i4"), ("other", "i4"), ("shared", "f4")])
_BITS = 1 << 22


def edge_triangles(edges: Edges, cap: int, start: int, stop: int) -> np.ndarray:
    """For each entry of the nodes from `start` to `stop`, how many neighbours its two ends share.

    The shorter list is looked up in the longer. If it has more than `cap` members, that many evenly
    spaced ones stand for the rest, which bounds the work between hubs.
    """
    bounds = edges.indptr[start : stop + 1]
    sources = np.arange(start, stop, dtype=np.int32).repeat(bounds[1:] - bounds[:-1])
    counts = np.empty(len(sources), np.float32)
    _count(*edges, cap, int(bounds[0]), sources, counts)
    return counts


@kernel
def _count(
    indptr: np.ndarray, indices: np.ndarray, cap: int, first: int, sources: np.ndarray, counts: np.ndarray
) -> None:
    for entry in range(len(sources)):
        prefetch(indptr, indices[min(first + entry + 2 * AHEAD, len(indices) - 1)], 1)
        prefetch(indices, indptr[indices[min(first + entry + AHEAD, len(indices) - 1)]], 2)
        node, other = sources[entry], indices[first + entry]
        shorter, longer = min(node, other), max(node, other)
        if indptr[shorter + 1] - indptr[shorter] > indptr[longer + 1] - indptr[longer]:
            shorter, longer = longer, shorter
        degree = indptr[shorter + 1] - indptr[shorter]
        tried = min(degree, cap)
        shared = 0
        for step in range(tried):
            wanted = indices[indptr[shorter] + (step if tried == degree else step * degree // tried)]
            shared += entry_of(indices, indptr[longer], indptr[longer + 1], wanted) >= 0
        counts[entry] = shared * degree / tried


def closed_edges(edges: Edges, cap: int, start: int, stop: int) -> np.ndarray:
    """The edges that lie on a triangle and whose busier end is one of these nodes, as `CLOSED_EDGE` records.

    The counts are those of `edge_triangles`. It is quicker to take each edge once, and to rule out most
    candidates with a table of bits that stays in the CPU's cache.
    """
    found = np.empty(edges.indptr[stop] - edges.indptr[start], CLOSED_EDGE)
    return found[: _close(*edges, cap, start, stop, np.zeros(_BITS // 8, np.uint8), found)].copy()


@kernel
def _close(
    indptr: np.ndarray,
    indices: np.ndarray,
    cap: int,
    start: int,
    stop: int,
    marks: np.ndarray,
    found: np.ndarray,
) -> int:
    """How many records it wrote to `found`."""
    filled, final = 0, len(indices) - 1
    for node in range(start, stop):
        own = indices[indptr[node] : indptr[node + 1]]
        for other in own:
            marks[(other & (_BITS - 1)) >> 3] |= 1 << (other & 7)
        for entry in range(indptr[node], indptr[node + 1]):
            prefetch(indptr, indices[min(entry + 2 * AHEAD, final)], 1)
            prefetch(indices, indptr[indices[min(entry + AHEAD, final)]], 2)
            other = indices[entry]
            theirs, degree = indptr[other], indptr[other + 1] - indptr[other]
            if degree > len(own) or (degree == len(own) and other > node):
                continue
            tried, shared = min(degree, cap), 0
            for step in range(tried):
                wanted = indices[np.uint64(theirs + (step if tried == degree else step * degree // tried))]
                if marks[np.uint32((wanted & (_BITS - 1)) >> 3)] >> (wanted & 7) & 1:
                    is_exact = len(indptr) <= _BITS
                    shared += is_exact or entry_of(indices, indptr[node], indptr[node + 1], wanted) >= 0
            if shared:
                edge = found[filled]
                edge.busier, edge.other, edge.shared = node, other, shared * degree / tried
                filled += 1
        for other in own:
            marks[(other & (_BITS - 1)) >> 3] = 0
    return filled
