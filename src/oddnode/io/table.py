"""A table that DuckDB scans. Its columns are called c0, c1, ... there, so no user's name enters a query."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from oddnode.engine.scratch import allocate
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Origins
from oddnode.graph.batches import fill, take
from oddnode.io.database import Database, literal
from oddnode.io.formulas import unguard
from oddnode.io.limits import check_columns, reading
from oddnode.io.schema import names
from oddnode.io.schema.spellings import number
from oddnode.io.schema.values import Misfit
from oddnode.io.stream import Utf8, stream
from oddnode.memory import require_memory

Type = Literal["text", "integer", "float", "category", "nested"]
SAMPLE_ROWS = 200
_BATCH_CELLS = 70_000_000
_BATCH_COLUMNS = 1000
_SKETCH = 2000


class Spellings(NamedTuple):
    """The distinct texts in some columns, shortest first, and each cell's place there; -1 if blank."""

    texts: list[str]
    codes: list[np.ndarray]  # an array for each column


class Scanned(NamedTuple):
    spellings: dict[tuple[int, ...], Spellings]  # by group of columns
    numbers: dict[Any, np.ndarray]
    verbatim: dict[int, Utf8]  # by column


@dataclass
class Table:
    db: Database
    name: str
    query: str
    columns: list[str]
    types: list[Type]
    headed: bool = True
    decimal_mark: str | None = "."  # None where the file leaves it open
    guarded: bool = False  # whether apostrophes stand before text that looks like a formula
    first_row: int = 1  # the number that the user knows the first row of data by
    find_lines: Callable[[int, str], Iterator[int]] | None = None
    notes: list[str] = field(default_factory=list)
    bipartite: bool = False  # whether the file says that its ends are two types
    oriented: bool = True  # false where it says that its edges have no direction
    pieces: Sequence[tuple[str, int]] = ()  # the name and number of rows of each file, if it has several
    input_rows: np.ndarray | None = None  # after a query, where each row stood in its input, or -1

    def __post_init__(self) -> None:
        check_columns(self.name, len(self.columns))
        self.columns = [names.display(name) for name in self.columns]

    @cached_property
    def n_rows(self) -> int:
        return int(self.fetch(f"SELECT count(*) FROM {self.query}")[0][0])

    @cached_property
    def sample(self) -> list[list[str]]:
        """The filled cells in the first rows of each column. It guides the reading, and decides no value."""
        cells = ", ".join(map(self.text_sql, range(len(self.columns))))
        first = self.fetch(f"SELECT {cells} FROM (FROM {self.query} LIMIT {SAMPLE_ROWS})")
        return [[cell for cell in column.tolist() if cell and cell.strip()] for column in first]

    def scan(self, columns: Sequence[int]) -> str:
        """What to select these columns from. A wide file is quicker to open for only some."""
        return self.query

    def matches(self, name: str) -> list[int]:
        return names.matching(name, self.columns)

    def find(self, name: str) -> int:
        if not (found := self.matches(name)):
            raise unknown(f"column of {self.name}:", name, self.columns)
        return found[0]

    def read(
        self, groups: Sequence[tuple[int, ...]], numbers: Mapping[Any, str], verbatim: Sequence[int] = ()
    ) -> Scanned:
        """In one scan: the spellings of each group of columns, numbers by their SQL, and whole columns.

        The rows stream into arrays from `allocate`, so the table need not fit in memory.
        """
        from oddnode.io.dictionary import Dictionary  # late, since it loads Numba

        dictionaries = {group: Dictionary() for group in groups}
        codes = {group: [allocate(self.n_rows, np.int32) for _ in group] for group in groups}
        values = {key: allocate(self.n_rows, np.float64) for key in numbers}
        whole = {at: Utf8(allocate(self.n_rows + 1, np.int64), np.empty(0, np.uint8)) for at in verbatim}
        encoders = [(dictionaries[group], own) for group in codes for own in codes[group]]
        texts = [self.text_sql(at) for group in (*codes, verbatim) for at in group]
        source = self.scan(
            [int(at) for sql in (*texts, *numbers.values()) for at in re.findall(r"\bc(\d+)", sql)]
        )
        rows = slice(0, 0)
        with reading(self.name, "table"):
            for rows, cells, columns in stream(self.db, source, texts, [*numbers.values()]):
                if rows.stop > self.n_rows:
                    break
                for dictionary, own in encoders:
                    dictionary.encode(cells.pop(0), own[rows])
                whole = {at: own.with_batch(rows, cells.pop(0)) for at, own in whole.items()}
                for own, column in zip(values.values(), columns, strict=True):
                    own[rows] = column
        if rows.stop != self.n_rows:
            raise OddnodeError(f"{self.name} changed while it was read. Run again when it is complete.")
        needed = sum(dictionary.bytes_to_list for dictionary in dictionaries.values())
        require_memory(needed, f"Reading {self.name}", "Use a larger machine, or ignore some columns.")
        spellings = {group: self._in_order(*dictionaries[group].sorted(), codes[group]) for group in codes}
        return Scanned(spellings, values, whole)

    def origins(self, ids: Utf8 | None = None) -> Origins:
        """Where each row came from."""
        tables, sizes = zip(*(self.pieces or [(self.name, self.n_rows)]), strict=True)
        firsts, given = np.cumsum([0, *sizes[:-1]]), self.input_rows

        def numbered(rows: slice) -> np.ndarray:
            places = np.arange(rows.start, rows.stop) if given is None else given[rows]
            return np.where(places < 0, 0, places + firsts.searchsorted(places, side="right"))

        origins = Origins(
            tables, firsts + np.arange(len(tables)), fill(allocate(self.n_rows, np.int32), numbered)
        )
        if ids is None:
            return origins
        places = fill(allocate(self.n_rows, np.int32), lambda rows: np.arange(rows.start, rows.stop))
        return origins._replace(id_places=places, id_starts=ids.starts, id_bytes=ids.data)

    def count_filled(self, columns: Sequence[int]) -> list[int]:
        counts = ", ".join(f"count(nullif(trim({self.text_sql(at)}), '')) AS n{at}" for at in columns)
        return [n for (n,) in self.fetch(f"SELECT {counts} FROM {self.scan(columns)}")]

    def count_distinct(self, columns: Sequence[int], n_first: int) -> list[int]:
        """How many values each of these columns has in the first rows."""
        if not columns:
            return []
        counts = ", ".join(f"count(DISTINCT c{at}) AS n{at}" for at in columns)
        return [n for (n,) in self.fetch(f"SELECT {counts} FROM (FROM {self.scan(columns)} LIMIT {n_first})")]

    def spellings(self, columns: Sequence[int]) -> Spellings:
        return self.read([tuple(columns)], {}).spellings[tuple(columns)]

    def sketch(self, column: int) -> set[str]:
        """The column's distinct texts, or those with the lowest hashes: alike for columns that are alike."""
        distinct = (
            f"SELECT DISTINCT {self.text_sql(column)} AS v FROM {self.scan([column])} WHERE v IS NOT NULL"
        )
        return set(self.fetch(f"FROM ({distinct}) ORDER BY hash(v) LIMIT {_SKETCH}")[0].tolist())

    def is_key(self, column: int) -> bool:
        """Whether rows that share a value of this column are alike in all others."""
        rows = f"SELECT DISTINCT * FROM {self.query} WHERE c{column} IS NOT NULL"
        return bool(self.fetch(f"SELECT count(*) = count(DISTINCT c{column}) FROM ({rows})")[0][0])

    def plain_numbers(self, columns: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Those of the columns that hold nothing but finite numbers as programs write them, and blanks."""
        likely = [at for at in columns if self.looks_plain(at)]
        step = min(_BATCH_COLUMNS, _BATCH_CELLS // max(self.n_rows, 1) + 1)
        for start in range(0, len(likely), step):
            batch = likely[start : start + step]
            fetched = self.read([], {at: self.number_sql(at) for at in batch}).numbers
            for at in batch:
                if not np.isinf(values := fetched.pop(at)).any():
                    yield at, values

    def check_ids(self, at: int) -> None:
        """Refuse ids that are floats too large to tell neighbouring whole numbers apart."""
        if self.types[at] != "float":
            return
        exact = f"CASE typeof(c{at}) WHEN 'FLOAT' THEN {2**24} WHEN 'DOUBLE' THEN {2**53} END"
        rounded = f"SELECT c{at} FROM {self.query} WHERE isfinite(c{at}) AND abs(c{at}) >= {exact} LIMIT 1"
        if len(found := self.fetch(rounded)[0]):
            raise OddnodeError(
                f"In {self.name}, column {self.columns[at]!r} has ids such as {found[0]:.17g} in a type that "
                "rounds them when read, so that some would merge. Save the column as text."
            )

    def rows_with(self, column: int, spelling: str) -> str:
        """The first rows where the column holds this text, in words. "" finds the blanks in used rows."""
        if self.find_lines:
            found = [line for line, _ in zip(self.find_lines(column, spelling), range(3), strict=False)]
        else:
            used = " OR ".join(f"c{at} IS NOT NULL" for at in range(min(len(self.columns), 100)))
            text = f"coalesce({self.text_sql(column)}, '')"
            test = f"{text} = {literal(spelling)}" if spelling else f"trim({text}) = '' AND ({used})"
            hits = self.fetch(f"SELECT {test} FROM {self.query}")[0]
            rows = np.flatnonzero(hits)[:3]
            if self.input_rows is not None and (self.input_rows[rows] >= 0).all():
                rows = self.input_rows[rows]
            found = (rows + self.first_row).tolist()
        return ("row " if len(found) == 1 else "rows ") + ", ".join(map(str, found))

    def error(self, column: int, misfit: Misfit) -> OddnodeError:
        place = f"{self.name}, {self.rows_with(column, misfit.spelling)}, column {self.columns[column]!r}"
        value = repr(misfit.spelling[:80]) if misfit.spelling else "the cell"
        return OddnodeError(f"In {place}: {value} {misfit.problem}.")

    @contextmanager
    def blaming(self, column: int) -> Iterator[None]:
        """Say where in this column the spelling of a `Misfit` stands."""
        try:
            yield
        except Misfit as misfit:
            raise self.error(column, misfit) from None

    def fetch(self, query: str) -> list[Any]:
        with reading(self.name, "table"):
            return list(self.db.execute(query).fetchnumpy().values())

    def _in_order(self, texts: list[str], places: np.ndarray, codes: list[np.ndarray]) -> Spellings:
        """The texts without blanks and guards, given the place among them of the text of each code."""
        if any(text[0] == "'" or text.isspace() for text in texts):
            cleaned = list(map(unguard, texts)) if self.guarded else texts
            texts = in_id_order({text for text in cleaned if not text.isspace()})
            place = {text: at for at, text in enumerate(texts)}
            places = np.array([place.get(text, -1) for text in cleaned], np.int32)[places]
        places = np.append(places, np.int32(-1))
        return Spellings(texts, [take(places, own, out=own) for own in codes])

    def text_sql(self, at: int) -> str:
        if self.types[at] == "float":  # whole numbers become floats in a frame that has a gap
            return rf"nullif(regexp_replace(c{at}::VARCHAR, '\.0$', ''), 'nan')"
        return f"c{at}::VARCHAR"

    def looks_plain(self, at: int) -> bool:
        if self.types[at] != "text":
            return self.types[at] in ("integer", "float")
        return all(number(self.decimal_mark or ".", cell) is not None for cell in self.sample[at][:5])

    def number_sql(self, at: int) -> str:
        """The column as numbers, with infinity in place of a cell that needs a closer look."""
        if self.types[at] != "text":
            return f"c{at}::DOUBLE"
        text = {
            ".": f"c{at}",
            ",": f"replace(replace(c{at}, '.', '?'), ',', '.')",
            None: f"replace(c{at}, '.', '?')",
        }[self.decimal_mark]
        return f"CASE WHEN c{at} IS NOT NULL THEN coalesce(TRY_CAST({text} AS DOUBLE), 'inf'::DOUBLE) END"


def in_id_order(texts: Iterable[str]) -> list[str]:
    """Shorter text first, so that 9 precedes 10."""
    return sorted(sorted(texts), key=len)
