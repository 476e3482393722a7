"""A query's rows in batches of NumPy arrays, with no Python object for any cell."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from oddnode.engine.scratch import allocate
from oddnode.io.database import Database


class Utf8(NamedTuple):
    """Texts end to end. Text i is `data[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    data: np.ndarray

    @staticmethod
    def joined(parts: Sequence["Utf8"]) -> "Utf8":
        if len(parts) == 1:
            return parts[0]
        firsts = np.cumsum([0, *(len(part.data) for part in parts)])
        starts = [part.starts[:-1] + first for part, first in zip(parts, firsts, strict=False)]
        data = np.concatenate([part.data for part in parts], out=allocate(firsts[-1], np.uint8))
        return Utf8(np.concatenate([*starts, firsts[-1:]]), data)

    def with_batch(self, rows: slice, cells: "Utf8") -> "Utf8":
        """These texts with the next rows filled in. `starts` has a place for every row already."""
        starts, data = self
        first = starts[rows.start]
        starts[rows.start : rows.stop + 1] = cells.starts - cells.starts[0] + first
        if (size := starts[rows.stop]) > len(data):
            data = allocate(int(1.2 * size / rows.stop * len(starts)), np.uint8)
            data[:first] = self.data[:first]
        data[first:size] = cells.data[cells.starts[0] : cells.starts[-1]]
        return Utf8(starts, data[:size] if rows.stop + 1 == len(starts) else data)


def stream(
    db: Database, source: str, texts: Sequence[str], numbers: Sequence[str]
) -> Iterator[tuple[slice, list[Utf8], list[np.ndarray]]]:
    """Each batch of these expressions, in order, with its rows. A null is "" or NaN."""
    import pyarrow

    cells = [f"coalesce(({cell})::VARCHAR, '')" for cell in texts]
    cells += [f"coalesce(({cell})::DOUBLE, 'nan'::DOUBLE)" for cell in numbers]
    selected = ", ".join(f"{cell} AS v{at}" for at, cell in enumerate(cells))
    rows = slice(0, 0)
    with pyarrow.RecordBatchReader.from_stream(db.sql(f"SELECT {selected} FROM {source}")) as batches:
        for batch in batches:
            rows = slice(rows.stop, rows.stop + len(batch))
            columns = batch.columns
            values = [np.frombuffer(own.buffers()[1], np.float64, len(own)) for own in columns[len(texts) :]]
            yield rows, list(map(_utf8, columns[: len(texts)])), values


def _utf8(column: Any) -> Utf8:
    _, starts, data = column.buffers()
    return Utf8(np.frombuffer(starts, np.int64, len(column) + 1), np.frombuffer(data or b"", np.uint8))
