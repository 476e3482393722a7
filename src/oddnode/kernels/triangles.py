"""Triangle counts by intersecting sorted neighbour lists."""

import numpy as np

from oddnode.graph import Edges
from oddnode.kernels import kernel

EXACT = 2**31


@kernel
def edge_triangles(edges: Edges, cap: int, start: int, stop: int) -> np.ndarray:
    """For each entry of the nodes from `start` to `stop`, how many neighbours its two ends share.

    The shorter list is looked up in the longer. If it has more than `cap` members, that many evenly
    spaced ones stand for the rest, which bounds the work between hubs.
    """
    indptr, indices = edges
    counts = np.zeros(indptr[stop] - indptr[start], np.float32)
    for node in range(start, stop):
        for entry in range(indptr[node], indptr[node + 1]):
            short, long = min(node, indices[entry]), max(node, indices[entry])
            if indptr[short + 1] - indptr[short] > indptr[long + 1] - indptr[long]:
                short, long = long, short
            degree = indptr[short + 1] - indptr[short]
            tried = min(degree, cap)
            shared = 0
            for step in range(tried):
                wanted = indices[indptr[short] + (step if tried == degree else step * degree // tried)]
                at, span = indptr[long], indptr[long + 1] - indptr[long]
                while span > 1:
                    half = span >> 1
                    at += half * (indices[at + half] <= wanted)
                    span -= half
                shared += indices[at] == wanted
            counts[entry - indptr[start]] = shared * degree / tried
    return counts
