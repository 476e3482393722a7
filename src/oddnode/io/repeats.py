"""Rows that tell of one event: a row that was delivered twice, and the two legs of a transfer."""

import numpy as np

from oddnode.graph import Origins
from oddnode.graph.batches import fill, kept
from oddnode.io.schema.spellings import SECONDS_PER_DAY

SETTLING = 4 * SECONDS_PER_DAY  # the longest between a debit and its credit: a weekend with holidays
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # from the golden ratio


def repeated_rows(keys: np.ndarray, origins: Origins, columns: list[np.ndarray]) -> np.ndarray:
    """The rows that agree with an earlier one in their key, in their id's text and in all these columns."""
    in_order = kept(keys, ~np.isnan(keys))
    in_order.sort()
    shared = np.append(in_order[1:][in_order[1:] == in_order[:-1]], np.inf)
    if len(shared) == 1:
        return np.empty(0, np.int64)
    is_shared = fill(
        np.empty(len(keys), bool), lambda at: shared[shared[:-1].searchsorted(keys[at])] == keys[at]
    )
    rows = np.flatnonzero(is_shared)
    digests = _digests([keys[rows], _id_numbers(origins, rows), *(column[rows] for column in columns)])
    return np.delete(rows, np.unique(digests, return_index=True)[1])


def second_legs(
    is_credit: np.ndarray, columns: list[np.ndarray], times: np.ndarray | None, dated: bool
) -> np.ndarray:
    """Which rows are credits whose debit is among the rows too: alike in these columns, and close in time."""
    from oddnode.kernels.legs import pair_legs  # late, since it loads Numba

    transfers, paired = _digests(columns), np.zeros(len(is_credit), bool)
    times = np.zeros(len(transfers)) if times is None else np.nan_to_num(times)
    order = np.lexsort((times, transfers))
    pair_legs(
        order[~is_credit[order]], order[is_credit[order]], transfers, times, float(SETTLING * dated), paired
    )
    return paired


def _id_numbers(origins: Origins, rows: np.ndarray) -> np.ndarray:
    """A number for the id of each of these rows, the same for the same text."""
    import pyarrow

    assert origins.id_starts is not None and origins.id_places is not None
    buffers = map(pyarrow.py_buffer, (origins.id_starts, origins.id_bytes))
    ids = pyarrow.LargeStringArray.from_buffers(len(origins.id_starts) - 1, *buffers)
    return ids.take(origins.id_places[rows]).dictionary_encode().indices.to_numpy()


def _digests(columns: list[np.ndarray]) -> np.ndarray:
    """A hash of each row, in 64 bits."""
    digests = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        digests ^= column.view(np.uint64) if column.itemsize == 8 else column.astype(np.uint64)
        for _ in range(2):
            digests *= _MIXER
            digests ^= digests >> np.uint64(32)
    return digests
