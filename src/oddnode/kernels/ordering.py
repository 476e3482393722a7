"""Group events by node, and put each node's events in order of time."""

import numpy as np

from oddnode.kernels import kernel

_RUN = 16  # keys that are sorted by insertion before merging starts


@kernel
def group_by_node(nodes: np.ndarray, starts: np.ndarray, order: np.ndarray) -> None:
    """A counting sort. Node v's rows go to order[starts[v]:starts[v + 1]]. `starts` must come as zeros."""
    for node in nodes:
        starts[node + 1] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    filled = starts[:-1].copy()
    for row, node in enumerate(nodes):
        order[filled[node]] = row
        filled[node] += 1


def sort_groups(
    starts: np.ndarray,
    order: np.ndarray,
    times: np.ndarray,
    partners: np.ndarray,
    ties: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """The rows of these nodes, each node's sorted stably by time (missing last), partner and tie.

    `times` and `ties` may be empty.
    """
    rows = order[starts[start] : starts[stop]]
    keys, places = np.zeros((len(rows), 3)), np.arange(len(rows))
    _fill_keys(rows, times, partners, ties, keys)
    _sort_each(starts[start : stop + 1] - starts[start], keys, places, np.empty_like(places))
    return rows[places]


@kernel
def _fill_keys(
    rows: np.ndarray, times: np.ndarray, partners: np.ndarray, ties: np.ndarray, keys: np.ndarray
) -> None:
    for at, row in enumerate(rows):
        if len(times):
            keys[at, 0] = np.inf if np.isnan(times[row]) else times[row]
        keys[at, 1] = partners[row]
        if len(ties):
            keys[at, 2] = ties[row]


@kernel
def _sort_each(bounds: np.ndarray, keys: np.ndarray, places: np.ndarray, spare: np.ndarray) -> None:
    for group in range(len(bounds) - 1):
        _merge_sort(keys, places, spare, bounds[group], bounds[group + 1])


@kernel
def _precedes(keys: np.ndarray, first: int, second: int) -> bool:
    for key in range(3):
        if keys[first, key] != keys[second, key]:
            return keys[first, key] < keys[second, key]
    return False


@kernel
def _merge_sort(keys: np.ndarray, places: np.ndarray, spare: np.ndarray, low: int, high: int) -> None:
    for at in range(low, high):
        place, run_start = places[at], at - (at - low) % _RUN
        while at > run_start and _precedes(keys, place, places[at - 1]):
            places[at] = places[at - 1]
            at -= 1
        places[at] = place
    width = _RUN
    while width < high - low:
        for left in range(low, high - width, 2 * width):
            _merge(keys, places, spare, left, left + width, min(left + 2 * width, high))
        width *= 2


@kernel
def _merge(keys: np.ndarray, places: np.ndarray, spare: np.ndarray, low: int, middle: int, high: int) -> None:
    if not _precedes(keys, places[middle], places[middle - 1]):
        return
    for at in range(low, middle):
        spare[at] = places[at]
    left, right, at = low, middle, low
    while left < middle:
        if right < high and _precedes(keys, places[right], spare[left]):
            places[at] = places[right]
            right += 1
        else:
            places[at] = spare[left]
            left += 1
        at += 1
