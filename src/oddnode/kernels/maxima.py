"""The column-wise maximum over each node's neighbours."""

import numpy as np

from oddnode.kernels import kernel


@kernel
def best_neighbours(indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """`out[node, k]` is the first in the node's list with the highest `values[:, k]`, or 0 if none is."""
    highest = np.empty(values.shape[1], np.float32)
    for node in range(len(out)):
        first = indices[indptr[node]] if indptr[node] < indptr[node + 1] else 0
        for k in range(len(highest)):
            highest[k], out[node, k] = values[first, k], first
        for other in indices[indptr[node] + 1 : indptr[node + 1]]:
            for k in range(len(highest)):
                value, best = values[other, k], highest[k]
                out[node, k] = other if value > best else out[node, k]
                highest[k] = value if value > best else best
