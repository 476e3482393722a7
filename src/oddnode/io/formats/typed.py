"""Tables whose cells have types already: frames and arrays in memory, and DuckDB's own scans."""

from collections.abc import Sequence, Set
from contextlib import suppress
from datetime import timedelta
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.io.database import Database
from oddnode.io.formats.header import check_stated_header
from oddnode.io.limits import MOST_COLUMNS, check_rows, reading
from oddnode.io.table import Table, Type

_serial = count()
_DAY = timedelta(days=1)  # the unit of every duration
_TYPES: dict[str, Type] = {
    **dict.fromkeys(("float", "double", "decimal"), "float"),
    **dict.fromkeys(("list", "array", "struct", "map", "blob"), "nested"),
    "enum": "category",
}


class Columns(dict[str, Any]):
    """Named arrays, with what their source says of them."""

    oriented = True
    notes: tuple[str, ...] = ()


def unused_name() -> str:
    """A name for a new table, view or attached file in the database."""
    return f"source_{next(_serial)}"


def open_frame(db: Database, frame: Any, name: str, header: Sequence[str] | None = None) -> Table:
    """A frame of pandas, Polars or Arrow, a DuckDB relation, a dict of columns, or rows.

    `header` names the columns of rows. No frame library is imported.
    """
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "iloc"):
        return _of_pandas(db, frame, name)
    if isinstance(frame, dict) and not any(map(np.isscalar, frame.values())):
        table = of_columns(db, name, list(map(str, frame)), list(frame.values()))
        if isinstance(frame, Columns):
            table.oriented, table.notes = frame.oriented, list(frame.notes)
        return table
    if hasattr(frame, "__arrow_c_stream__"):
        return _of_arrow(db, frame, name)
    if isinstance(frame, dict | Set):  # a value for each id, or networkx's view of edges
        frame = list(frame.items() if isinstance(frame, dict) else frame)
    rows = np.asarray(frame, None if isinstance(frame, np.ndarray) else object)
    if rows.ndim not in (1, 2) or not rows.size or isinstance(rows.flat[0], list | tuple | dict):
        raise OddnodeError(
            f"Cannot read this {type(frame).__name__} as {name}. Give a path, a frame or rows of one length."
        )
    columns = list(rows.reshape(len(rows), -1).T)
    if header:
        check_stated_header(header, len(columns), name)
    return of_columns(db, name, list(header) if header else None, columns)


def of_columns(db: Database, name: str, header: list[str] | None, columns: Sequence[Any]) -> Table:
    """A table of arrays, lists or series. A column of vectors is spread over several."""
    titles = header or [f"column {at + 1}" for at in range(len(columns))]
    found: list[tuple[str, np.ndarray, bool]] = []
    with reading(name, "table", "Check its columns."):
        if len({len(column) for column in columns}) != 1:
            raise OddnodeError(f"The columns of {name} are missing or differ in length. Give all one length.")
        for title, column in zip(titles, columns, strict=True):
            if (array := _storable(column)).ndim == 1:
                found.append((title, array, str(getattr(column, "dtype", "")) == "category"))
            else:
                found += [(f"{title}{at}", part.copy(), False) for at, part in enumerate(array.T)]
        db.execute("SET GLOBAL pandas_analyze_sample = 0")  # objects are text here, so DuckDB need not look
        db.register(view := unused_name(), {f"c{at}": part[1] for at, part in enumerate(found)})
        table = typed_table(db, view, name, [title for title, _, _ in found])
    table.types = ["category" if part[2] else kind for part, kind in zip(found, table.types, strict=True)]
    table.headed = bool(header)
    return table


def _of_pandas(db: Database, frame: Any, name: str) -> Table:
    """The index comes last, as a column that may hold the ids."""
    if frame.ndim == 1:  # either values by id, or just ids
        by_id = frame.dtype.kind == "f" or frame.isin((-1, 0, 1)).all()
        frame = (frame.rename_axis("id") if by_id else frame).to_frame()
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    series = [*(column for _, column in frame.items()), *levels]
    return of_columns(db, name, ["" if s.name is None else str(s.name) for s in series], series)


def _of_arrow(db: Database, frame: Any, name: str) -> Table:
    """Given a Polars frame itself, DuckDB asks for PyArrow. Given only its stream, it does not."""
    if hasattr(frame, "get_columns"):  # DuckDB refuses how Polars exports a column with no type
        frame = frame.with_columns(column.cast(float) for column in frame if str(column.dtype) == "Null")
    stream, view = SimpleNamespace(__arrow_c_stream__=frame.__arrow_c_stream__), unused_name()
    with reading(name, "table", "Convert it to a frame."):
        db.register(view, stream)
        db.execute(f"CREATE TABLE {view}_rows AS FROM {view}")  # a stream can be read only once
        return typed_table(db, f"{view}_rows", name)


def typed_table(db: Database, source: str, name: str, header: list[str] | None = None) -> Table:
    """The table with its columns renamed by position, and each list of numbers spread over columns."""
    relation = db.sql(f"FROM {source}")
    source += f" t({', '.join(f'c{at}' for at in range(len(relation.columns)))})"
    found: list[tuple[str, str, Type]] = []
    for at, (column, kind) in enumerate(zip(header or relation.columns, relation.types, strict=True)):
        if kind.id in ("list", "array") and _type(kind.children[0][1]) in ("integer", "float"):
            length = db.execute(f"SELECT max(len(c{at})) FROM {source}").fetchall()[0][0] or 0
            found += [
                (f"{column}{i}", f"c{at}[{i + 1}]", "float") for i in range(min(length, MOST_COLUMNS + 1))
            ]
        elif kind.id == "interval":
            found.append((column, f"epoch(c{at}) / {_DAY.total_seconds()}", "float"))
        else:
            found.append((column, f"c{at}", _type(kind)))
    cells = ", ".join(f"{cell} AS c{at}" for at, (_, cell, _) in enumerate(found))
    query = f"(SELECT {cells} FROM {source})"
    table = Table(db, name, query, [f[0] for f in found], [f[2] for f in found])
    check_rows(name, table.n_rows)
    return table


def _type(kind: Any) -> Type:
    is_whole = kind.id.endswith(("int", "integer")) or (kind.id == "decimal" and str(kind).endswith(",0)"))
    return "integer" if is_whole else _TYPES.get(kind.id, "text")


def _storable(column: Any) -> np.ndarray:
    """Numbers, moments or text, which DuckDB takes without guessing; or a row of numbers for each cell."""
    if isinstance(dtype := getattr(column, "dtype", None), np.dtype) and dtype.kind in "biufM":
        wider = "datetime64[us]" if dtype.kind == "M" else np.float32 if dtype == np.float16 else None
        return np.ascontiguousarray(column, wider)
    if isinstance(dtype, np.dtype) and dtype.kind == "m":
        return np.asarray(column) / np.timedelta64(1, "D")
    if hasattr(column, "isna"):  # pandas has several spellings of a missing value
        column = np.where(column.isna(), np.array(None), column.astype(object))
    cells = column.tolist() if hasattr(column, "tolist") else list(column)
    kinds = set(map(type, cells))
    with suppress(OverflowError, TypeError, ValueError):  # what is neither, in the end, is text
        if all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
            return np.array(cells, np.int64)
        if kinds <= {float, np.float64, type(None)}:
            return np.array(cells, np.float64)
        if kinds <= {list, np.ndarray, type(None)}:
            gap = np.full(next(np.size(cell) for cell in cells if cell is not None), np.nan)
            return np.array([gap if cell is None else np.ravel(cell) for cell in cells], np.float64)
    return np.array(cells if kinds == {str} and all(cells) else list(map(cell_text, cells)), object)


def cell_text(cell: Any) -> str | None:
    if isinstance(cell, timedelta):
        cell /= _DAY
    if isinstance(cell, float):
        return None if cell != cell else str(cell).removesuffix(".0")
    return None if cell is None else str(cell) or None
