"""Rows that tell of one event: a row that was delivered twice, and the two legs of a transfer."""

import numpy as np

from oddnode.graph import Origins
from oddnode.graph.batches import fill, kept
from oddnode.io.schema.spellings import SECONDS_PER_DAY

_SETTLING = 4 * SECONDS_PER_DAY  # the longest between a debit and its credit: a weekend with holidays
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
    transfers = _digests(columns)
    paired = _paired(transfers if times is None else _digests([transfers, times]), is_credit)
    if times is not None and dated:
        rest = np.flatnonzero(~paired)
        rest = rest[np.lexsort((times[rest], transfers[rest]))]
        first, second = rest[:-1], rest[1:]
        are_opposite = (transfers[first] == transfers[second]) & (is_credit[first] != is_credit[second])
        could_pair = are_opposite & (times[second] - times[first] <= _SETTLING)
        pairs = could_pair & (_places_in_runs(could_pair) % 2 == 0)  # no row is in two pairs
        paired[first[pairs]] = paired[second[pairs]] = True
    return paired & is_credit


def _paired(transfers: np.ndarray, is_credit: np.ndarray) -> np.ndarray:
    """Among like rows, the first debit goes with the first credit, and so on while both last."""
    sides = 2 * np.unique(transfers, return_inverse=True)[1] + is_credit
    order = np.argsort(sides, kind="stable")
    places = np.empty(len(sides), np.int64)
    places[order] = _places_in_runs(sides[order])
    return places < np.bincount(sides, minlength=2 * len(sides))[sides ^ 1]


def _places_in_runs(values: np.ndarray) -> np.ndarray:
    """How many equal values stand directly before each."""
    positions = np.arange(len(values))
    return positions - np.maximum.accumulate(np.where(values != np.roll(values, 1), positions, 0))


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
