"""Where each event stands in the user's own tables."""

from typing import NamedTuple

import numpy as np


class Origins(NamedTuple):
    """Arrays that lead from an event back to its table, row and id. All of them can be mapped from disk.

    Attributes
    ----------
    tables : tuple of str
        The name of each file, sheet or frame.
    starts : int64 array
        For each table, the number that stands for its row 0, which is an unknown row.
    rows : int32 array
        For each event, its table's start plus its data row.
    id_places : int32 array or None
        For each event, the position of its own id, or -1. None if no table has ids.
    id_starts, id_bytes : int64 and uint8 arrays, or None
        Id i is the UTF-8 in `id_bytes[id_starts[i]:id_starts[i + 1]]`.

    Examples
    --------
    >>> import oddnode
    >>> oddnode.read_graph("payments.csv").events.provenance.tables
    ('payments.csv',)
    """

    tables: tuple[str, ...]
    starts: np.ndarray
    rows: np.ndarray
    id_places: np.ndarray | None = None
    id_starts: np.ndarray | None = None
    id_bytes: np.ndarray | None = None

    def of(self, events: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The table, data row and id of these events."""
        text, rows = np.dtypes.StringDType(), self.rows[events]
        tables = np.searchsorted(self.starts, rows, side="right") - 1
        ids = np.full(len(rows), "", text)
        if self.id_places is not None and self.id_starts is not None and self.id_bytes is not None:
            places, letters = self.id_places[events], self.id_bytes.data
            known = places[places >= 0]
            spans = zip(self.id_starts[known].tolist(), self.id_starts[known + 1].tolist(), strict=True)
            ids[places >= 0] = [str(letters[start:stop], "utf-8") for start, stop in spans]
        return np.array(self.tables, text)[tables], rows - self.starts[tables], ids
