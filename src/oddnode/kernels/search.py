"""Finding a node in a sorted list of neighbours."""

from typing import Any

import numpy as np

from oddnode.kernels import kernel
from oddnode.kernels.lanes import WINDOW, find


@kernel
def entry_of(indices: np.ndarray, first: int, last: int, other: int) -> Any:
    """Where `other` stands in the sorted `indices[first:last]`, or -1."""
    at, span = first, last - first
    has_room = last + WINDOW <= len(indices)  # `find` reads a whole window
    while span > (WINDOW if has_room else 1):
        half = span >> 1
        at += half if indices[np.uint64(at + half)] <= other else 0
        span -= half
    offset = np.int64(span)
    if has_room:
        offset = np.int64(find(indices, at, other))
    elif span and indices[at] == other:
        offset = np.int64(0)
    return at + offset if offset < span else -1
