"""Text tables with thousands of columns."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from oddnode.io.formats.typed import unused_name
from oddnode.io.limits import reading
from oddnode.io.table import Table

WIDE = 1000  # columns
_BLOCK = 100


class WideTable(Table):
    """Each scan of a text file pays for all its columns, so it is scanned once, into blocks of columns."""

    def scan(self, columns: Sequence[int]) -> str:
        cells = (f"b{at // _BLOCK}[{at % _BLOCK + 1}] AS c{at}" for at in dict.fromkeys(columns or [0]))
        return f"(SELECT {', '.join(cells)} FROM {self._blocks})"

    def plain_numbers(self, columns: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """One expression for each block, since planning one for each column takes longer than the work."""
        for block, members in groupby(filter(self.looks_plain, columns), lambda at: at // _BLOCK):
            cells = f"(SELECT unnest(b{block}) AS c0 FROM {self._blocks})"
            numbers = np.ma.filled(self.fetch(f"SELECT {self.number_sql(0)} FROM {cells}")[0], np.nan)
            width = min(_BLOCK, len(self.columns) - block * _BLOCK)
            for at in members:
                if not np.isinf(values := numbers[at % _BLOCK :: width].copy()).any():
                    yield at, values

    @cached_property
    def _blocks(self) -> str:
        cells, name = [f"c{at}" for at in range(len(self.columns))], unused_name()
        blocks = [
            f"[{', '.join(cells[start : start + _BLOCK])}] AS b{start // _BLOCK}"
            for start in range(0, len(cells), _BLOCK)
        ]
        with reading(self.name, "text table"):
            self.db.execute(f"CREATE TABLE {name} AS SELECT {', '.join(blocks)} FROM {self.query}")
        return name
