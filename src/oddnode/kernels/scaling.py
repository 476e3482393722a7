"""Rescaling the stored values of a CSR matrix. In NumPy each would take several arrays of their size."""

import numpy as np
from numpy import ndarray

from oddnode.kernels import each, kernel, portable


@portable
def unit_sums(indptr: ndarray, values: ndarray, out: ndarray) -> None:
    """Each row's values over their L1 norm."""
    for row in each(len(indptr) - 1):
        norm = np.float64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            norm += max(values[entry], -values[entry])
        for entry in range(indptr[row], indptr[row + 1]):
            out[entry] = values[entry] / (norm if norm > 0 else 1.0)


@portable
def scale_entries(indptr: ndarray, values: ndarray, low: ndarray, span: ndarray) -> None:
    """Scale each row's values in place, from 0 at `low`. Those below it become 0."""
    for row in each(len(low)):
        for entry in range(indptr[row], indptr[row + 1]):
            values[entry] = max((values[entry] - low[row]) / span[row], 0.0)


@portable
def scale_both_ends(indptr: ndarray, indices: ndarray, scale: ndarray, out: ndarray) -> None:
    """For each entry, the product of its two nodes' scales."""
    for node in each(len(scale)):
        for entry in range(indptr[node], indptr[node + 1]):
            out[entry] = scale[node] * scale[np.uint32(indices[entry])]


@kernel
def count_words(words: ndarray, counts: ndarray) -> None:
    for word in words:
        counts[word] += 1


@portable
def drop_words(words: ndarray, values: ndarray, survival: ndarray, draws: ndarray, out: ndarray) -> None:
    """Keep each value whose draw is below its word's chance of survival, scaled up by that chance."""
    for at in each(len(out)):
        chance = survival[np.uint32(words[at])]
        out[at] = values[at] * (draws[at] < chance) / chance
