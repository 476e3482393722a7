"""Tables whose cells have types already: Parquet, workbooks, and frames and arrays in memory."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.io.database import Database, file_literal
from oddnode.io.limits import MOST_COLUMNS, check_rows, check_workbook, reading
from oddnode.io.tables.header import Expected, find_header
from oddnode.io.tables.table import SAMPLE_ROWS, Table, Type

_serial = count()


def open_parquet(db: Database, path: Path) -> Table:
    with reading(path, "Parquet file"):
        return _described(db, f"read_parquet({file_literal(path)}, hive_partitioning = false)", path.name)


def open_workbook(db: Database, path: Path, expected: Expected) -> Table:
    """The first sheet that holds anything."""
    from python_calamine import CalamineWorkbook

    with reading(path, "workbook"):
        check_workbook(path)
        with CalamineWorkbook.from_path(str(path)) as book:
            sheets = book.sheet_names
            sheet = next((s for s in map(book.get_sheet_by_name, sheets) if s.height), None)
            rows = sheet.to_python(skip_empty_area=False) if sheet else []
    top = [[_text(cell) or "" for cell in row] for row in rows[:SAMPLE_ROWS]]
    start, header = find_header(top, expected, path.name)
    columns = list(zip(*rows[start:], strict=True)) or [()] * len(top[0])
    table = of_columns(db, path.name, header, [np.array(list(map(_text, c)), object) for c in columns])
    table.first_row = start + 1
    if sheet and len(sheets) > 1:
        table.notes.append(f"{path.name}: read only the sheet {sheet.name!r}.")
    return table


def open_frame(db: Database, frame: Any, name: str) -> Table:
    """A frame of pandas, Polars or Arrow, a dict of columns, or rows. No frame library is imported."""
    if isinstance(frame, Table):
        return frame
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "iloc"):
        if frame.ndim == 1:  # values by id, or just ids
            frame = (
                frame.rename_axis("id") if frame.dtype.kind in "bf" or frame.isin((-1, 0, 1)).all() else frame
            ).to_frame()
        return _of_pandas(db, frame, name)
    if isinstance(frame, Mapping):
        return of_columns(db, name, list(map(str, frame)), list(frame.values()))
    if hasattr(frame, "__arrow_c_stream__"):
        with reading(name, "table", "Convert it to a frame."):
            db.register(
                view := f"t{next(_serial)}", SimpleNamespace(__arrow_c_stream__=frame.__arrow_c_stream__)
            )
            db.execute(f"CREATE TABLE {view}_rows AS FROM {view}")  # a stream can be read only once
            return _described(db, f"{view}_rows", name)
    rows = np.asarray(frame, None if isinstance(frame, np.ndarray) else object)
    if rows.ndim not in (1, 2) or not rows.size or isinstance(rows.flat[0], list | tuple | dict):
        raise OddnodeError(
            f"Cannot read this {type(frame).__name__} as {name}. Give a path, a frame or rows of one length."
        )
    return of_columns(db, name, None, list(rows.reshape(len(rows), -1).T))


def of_columns(db: Database, name: str, header: list[str] | None, columns: Sequence[Any]) -> Table:
    with reading(name, "table", "Check its columns."):
        if len({len(column) for column in columns}) != 1:
            raise OddnodeError(f"The columns of {name} are missing or differ in length. Give all one length.")
        db.register(view := f"t{next(_serial)}", {f"c{at}": _storable(c) for at, c in enumerate(columns)})
        table = _described(db, view, name, header or [f"column {at + 1}" for at in range(len(columns))])
    table.headed = bool(header)
    return table


def _of_pandas(db: Database, frame: Any, name: str) -> Table:
    """The index comes last, as a column that may hold the ids."""
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    series = [*(column for _, column in frame.items()), *levels]
    plain = [isinstance(s.dtype, np.dtype) and s.dtype != object for s in series]
    arrays = [
        s.to_numpy() if p else s.astype(object).to_numpy(na_value=None)
        for s, p in zip(series, plain, strict=True)
    ]
    table = of_columns(db, name, ["" if s.name is None else str(s.name) for s in series], arrays)
    for at, column in enumerate(series):
        if str(column.dtype) == "category" and len(table.types) == len(series):
            table.types[at] = "category"
    return table


def _described(db: Database, source: str, name: str, header: list[str] | None = None) -> Table:
    """The table with its columns renamed by position, and each list of numbers spread over columns."""
    relation = db.sql(f"FROM {source}")
    source += f" t({', '.join(f'c{at}' for at in range(len(relation.columns)))})"
    found: list[tuple[str, str, Type]] = []
    for at, (column, kind) in enumerate(zip(header or relation.columns, relation.types, strict=True)):
        if kind.id in ("list", "array") and _type(kind.children[0][1].id) in ("integer", "float"):
            length = db.execute(f"SELECT max(len(c{at})) FROM {source}").fetchall()[0][0] or 0
            found += [
                (f"{column}{i}", f"c{at}[{i + 1}]", "float") for i in range(min(length, MOST_COLUMNS + 1))
            ]
        else:
            found.append((column, f"c{at}", _type(kind.id)))
    cells = ", ".join(f"{cell} AS c{at}" for at, (_, cell, _) in enumerate(found))
    table = Table(db, name, f"(SELECT {cells} FROM {source})", [f[0] for f in found], [f[2] for f in found])
    check_rows(name, table.n_rows)
    return table


def _type(kind: str) -> Type:
    if kind.endswith(("int", "integer")):
        return "integer"
    if kind in ("float", "double", "decimal"):
        return "float"
    return (
        "category"
        if kind == "enum"
        else "nested"
        if kind in ("list", "array", "struct", "map", "blob")
        else "text"
    )


def _storable(column: Any) -> np.ndarray:
    """An array that DuckDB takes without guessing: numbers, text, or lists of numbers."""
    if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf":
        return np.ascontiguousarray(column, np.float32 if column.dtype == np.float16 else None)
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        return column.astype("datetime64[us]")
    cells = column.tolist() if hasattr(column, "tolist") else list(column)
    kinds = set(map(type, cells))
    if all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
        if not cells or -(2**63) <= min(cells) <= max(cells) < 2**63:
            return np.array(cells, np.int64)
    elif kinds <= {float, np.float64, type(None)}:
        return np.array(cells, np.float64)
    elif kinds <= {list, np.ndarray, type(None)} and (vectors := _vectors(cells)) is not None:
        return vectors
    return np.array(cells if kinds == {str} and all(cells) else list(map(_text, cells)), object)


def _vectors(cells: list[Any]) -> np.ndarray | None:
    try:
        return np.fromiter((c if c is None else np.ravel(c).astype(float).tolist() for c in cells), object)
    except (TypeError, ValueError):
        return None


def _text(cell: Any) -> str | None:
    if isinstance(cell, float):
        return None if cell != cell else str(cell).removesuffix(".0")
    return None if cell is None else str(cell) or None
