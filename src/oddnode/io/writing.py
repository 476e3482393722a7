"""Graphs and tables to files and frames."""

import errno
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import duckdb
import numpy as np

from oddnode.atomic import PathLike, atomic_path
from oddnode.engine.workers import in_background, thread_count
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.graph.flows import with_flows
from oddnode.io.database import Database, database, identifier, literal
from oddnode.io.formats.arrays import write_arrays
from oddnode.io.formats.folder import check_replaceable, write_folder
from oddnode.io.formulas import guard, guard_in_sql

FOLDER_SUFFIXES = ("", ".oddnode", ".graph")
GRAPH_SUFFIXES = (".mat", ".npz", *FOLDER_SUFFIXES)
_OPTIONS = {
    ".csv": "csv",
    ".tsv": "csv, DELIMITER '\t'",
    ".parquet": "parquet",
    ".jsonl": "json",
    ".ndjson": "json",
}
TABLE_SUFFIXES = tuple(_OPTIONS)
_BATCH = 1 << 17  # rows that are converted at once
_MOST_WRITERS = 4  # threads, each of which holds two batches
_FRAMES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "table"}


def check_output(
    path: PathLike, inputs: Iterable[PathLike | None] = (), suffixes: Collection[str] | None = None
) -> None:
    """Refuse an output of another format, one that cannot be written, or one that would replace an input.

    Parameters
    ----------
    path : path
        What is about to be written.
    inputs : paths
        The files and folders that are read.
    suffixes : collection of str, optional
        The endings that the name may have, such as `TABLE_SUFFIXES`.

    Examples
    --------
    >>> from oddnode.io import TABLE_SUFFIXES, check_output
    >>> check_output("scores.csv", ["payments.csv"], TABLE_SUFFIXES)
    """
    suffix, target = Path(path).suffix.lower(), Path(os.path.realpath(path))
    if suffixes is not None and suffix not in suffixes:
        endings = ", ".join(filter(None, suffixes))
        raise OddnodeError(f"The format of {path} is unknown. End its name with one of: {endings}.")
    for source in filter(None, inputs):
        if any(_same(place, source) for place in (target, *target.parents)):
            raise OddnodeError(f"Writing {path} would overwrite the input {source}. Choose another name.")
    if not os.path.isdir(target.parent):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        raise OddnodeError(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
    if not os.access(target.parent, os.W_OK | os.X_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise OddnodeError(f"Cannot write {path}: permission denied. Choose another place.")
    if suffixes is not None and "" in suffixes and suffix in FOLDER_SUFFIXES:
        check_replaceable(target)
    elif target.exists() and not target.is_file():
        raise OddnodeError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")


def write_graph(path: PathLike, graph: Graph) -> None:
    """Write a .mat file, an .npz file or, given a name with no suffix, a graph folder.

    Parameters
    ----------
    path : path
        Only a graph folder keeps events, types and names. In the other two, summaries of each node's events
        become attributes.
    graph : Graph

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.io import write_graph
    >>> write_graph("pair.graph", oddnode.read_graph([("ann", "bob")]))
    >>> oddnode.read_graph("pair.graph").n_nodes
    2
    """
    check_output(path, suffixes=GRAPH_SUFFIXES)
    if (suffix := Path(path).suffix.lower()) in FOLDER_SUFFIXES:
        write_folder(Path(path), graph)
        return
    with atomic_path(path) as scratch:
        write_arrays(scratch, suffix, with_flows(graph))


def write_table(path: PathLike, columns: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> None:
    """Write named columns as CSV, TSV, Parquet or JSON Lines.

    Parameters
    ----------
    path : path
        Its suffix chooses the format.
    columns : dict of arrays, or several such dicts in turn
        Lists, or arrays of NumPy or Arrow, all of one length. NaN, NaT and None are missing values. A table
        that comes in batches is never in memory whole.

    Examples
    --------
    >>> from oddnode.io import write_table
    >>> write_table("pair.csv", {"node": ["ann", "bob"], "score": [0.5, 2]})
    """
    check_output(path, suffixes=TABLE_SUFFIXES)
    options = _OPTIONS[Path(path).suffix.lower()]
    batches = chain.from_iterable(map(_batches, [columns] if isinstance(columns, Mapping) else columns))
    if (first := next(batches, None)) is None:
        raise OddnodeError("A table needs at least one batch of columns. Give one, even if it has no rows.")
    with atomic_path(path) as scratch:
        write = _write_parquet if options == "parquet" else partial(_write_text, options=options)
        write(scratch, chain([first], batches))


def _batches(columns: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The table in pieces, with NumPy's text as Python's strings. There is one even if it has no rows."""
    arrays = _arrays(columns)
    for start in range(0, max(len(next(iter(arrays.values()))), 1), _BATCH):
        yield {name: _as_objects(array[start : start + _BATCH]) for name, array in arrays.items()}


def _write_parquet(path: Path, batches: Iterator[dict[str, Any]]) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(batches)
    schema = _arrow_table(first).schema
    with (
        path.open("wb") as file,
        ParquetWriter(file, schema, use_dictionary=False, store_schema=False) as writer,
    ):
        for table in map(_arrow_table, chain([first], batches)):
            writer.write_table(table if table.schema == schema else table.cast(schema))


def _write_text(path: Path, batches: Iterator[dict[str, Any]], options: str) -> None:
    """DuckDB spells a batch on one thread, so several are written at once, each to a file of its own."""
    is_csv = options.startswith("csv")

    def write_part(at: int, batch: dict[str, Any]) -> Path:
        part = path.with_name(f"{path.name}.part{at}")
        columns = {f"c{place}": column for place, column in enumerate(batch.values())}
        header = ", HEADER false" if at and is_csv else ""
        with database() as db:
            db.register("source", _for_duckdb(columns))
            _copy(db, f"SELECT {_cells(batch, is_csv)} FROM source", part, options + header)
        return part

    calls = (partial(write_part, at, batch) for at, batch in enumerate(batches))
    with path.open("wb") as whole, closing(in_background(calls, min(thread_count(), _MOST_WRITERS))) as parts:
        for part in parts:
            with part.open("rb") as rows:
                shutil.copyfileobj(rows, whole)
            part.unlink()


def _for_duckdb(batch: dict[str, Any]) -> Any:
    """PyArrow takes long to load, so a batch without its arrays does without it."""
    if any(map(_is_arrow, batch.values())):
        return SimpleNamespace(__arrow_c_stream__=_arrow_table(batch).__arrow_c_stream__)
    return {name: np.ascontiguousarray(column) for name, column in batch.items()}


def _arrow_table(batch: dict[str, Any]) -> Any:
    import pyarrow as pa

    def converted(column: np.ndarray) -> Any:
        is_text = _holds_text(column) or (column.dtype == object and all(cell is None for cell in column))
        return pa.array(column, pa.string() if is_text else None, from_pandas=True)  # NaN is missing

    return pa.table({name: each if _is_arrow(each) else converted(each) for name, each in batch.items()})


def _cells(batch: dict[str, Any], is_csv: bool) -> str:
    """The columns in SQL. In a CSV file, no text may start a spreadsheet's formula."""
    cells = []
    for at, (name, column) in enumerate(batch.items()):
        cell = guard_in_sql(f"c{at}::VARCHAR") if is_csv and _holds_text(column) else f"c{at}"
        cells.append(f"{cell} AS {identifier(guard(name) if is_csv else name)}")
    return ", ".join(cells)


def _copy(db: Database, query: str, path: Path, options: str) -> None:
    try:
        db.execute(f"COPY ({query}) TO {literal(str(path))} (FORMAT {options})")
    except duckdb.IOException as error:
        codes = (code for code in errno.errorcode if os.strerror(code) in str(error))  # amid DuckDB's JSON
        code = next(codes, errno.EIO)
        raise OSError(code, os.strerror(code)) from error


def to_frame(columns: Mapping[str, Any], library: str = "pandas") -> Any:
    """Named columns as a frame of pandas, Polars or PyArrow.

    Parameters
    ----------
    columns : dict of arrays
        All of one length.
    library : {"pandas", "polars", "pyarrow"}

    Returns
    -------
    DataFrame or Table

    Examples
    --------
    >>> from oddnode.io import to_frame
    >>> to_frame({"node": ["ann", "bob"], "score": [0.5, 2]}).shape
    (2, 2)
    """
    if library not in _FRAMES:
        raise unknown("frame library", library, _FRAMES)
    try:
        build = getattr(import_module(library), _FRAMES[library])
    except ImportError as error:
        raise OddnodeError(f"A {library} frame needs {library}. Run: pip install {library}") from error
    arrays = {name: np.asarray(column) for name, column in _arrays(columns).items()}
    return build({name: a.tolist() if a.dtype.kind in "OUT" else a for name, a in arrays.items()})


def _same(first: PathLike, second: PathLike) -> bool:
    try:
        return Path(first).samefile(second)
    except OSError:  # not written yet
        return os.path.realpath(first) == os.path.realpath(second)


def _arrays(columns: Mapping[str, Any]) -> dict[str, Any]:
    arrays = {name: each if _is_arrow(each) else np.asarray(each) for name, each in columns.items()}
    if len({len(array) for array in arrays.values()}) != 1:
        raise OddnodeError("A table needs at least one column, and all of one length. Check the columns.")
    return arrays


def _is_arrow(column: Any) -> bool:
    return type(column).__module__.startswith("pyarrow")


def _as_objects(column: Any) -> Any:
    return column if _is_arrow(column) or column.dtype.kind not in "UT" else column.astype(object)


def _holds_text(column: Any) -> bool:
    if _is_arrow(column):
        return "string" in str(column.type)  # of any width, or in a dictionary
    return column.dtype == object and any(isinstance(cell, str) for cell in column)
