"""Graphs and tables to files and frames."""

import errno
import os
from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from oddnode.atomic import PathLike, atomic_path
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.graph.flows import with_flows
from oddnode.io.copies import file_literal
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
_BATCH = 1 << 16  # rows whose text is held as Python's strings at once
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


def write_table(path: PathLike, columns: Mapping[str, Any]) -> None:
    """Write named columns as CSV, TSV, Parquet or JSON Lines.

    Parameters
    ----------
    path : path
        Its suffix chooses the format.
    columns : dict of arrays
        All of one length. NaN and None are missing values.

    Examples
    --------
    >>> from oddnode.io import write_table
    >>> write_table("pair.csv", {"node": ["ann", "bob"], "score": [0.5, 2]})
    """
    check_output(path, suffixes=TABLE_SUFFIXES)
    options, arrays = _OPTIONS[Path(path).suffix.lower()], _arrays(columns)
    starts = range(0, max(len(next(iter(arrays.values()))), 1), _BATCH)
    with atomic_path(path) as scratch, database() as db:
        parts = [scratch] if len(starts) == 1 else [scratch.with_name(f"{start}.part") for start in starts]
        for start, part in zip(starts, parts, strict=True):
            batch = {name: _as_objects(array[start : start + _BATCH]) for name, array in arrays.items()}
            db.register("source", {f"c{at}": np.ascontiguousarray(a) for at, a in enumerate(batch.values())})
            header = ", HEADER false" if start and options.startswith("csv") else ""
            _copy(db, f"SELECT {_cells(batch, options)} FROM source", part, options + header)
        if len(parts) > 1:
            _join(db, parts, scratch, options)


def _cells(batch: dict[str, np.ndarray], options: str) -> str:
    """The columns in SQL. In a CSV file, no text may start a spreadsheet's formula."""
    cells = []
    for at, (name, array) in enumerate(batch.items()):
        cell = f"c{at}::VARCHAR" if array.dtype == object and _holds_text(array) else f"c{at}"
        if options.startswith("csv"):
            name, cell = guard(name), guard_in_sql(cell) if cell != f"c{at}" else cell
        cells.append(f"{cell} AS {identifier(name)}")
    return ", ".join(cells)


def _copy(db: Database, query: str, path: Path, options: str) -> None:
    try:
        db.execute(f"COPY ({query}) TO {literal(str(path))} (FORMAT {options})")
    except duckdb.IOException as error:
        codes = (code for code in errno.errorcode if os.strerror(code) in str(error))  # amid DuckDB's JSON
        code = next(codes, errno.EIO)
        raise OSError(code, os.strerror(code)) from error


def _join(db: Database, parts: list[Path], path: Path, options: str) -> None:
    if options == "parquet":
        files = ", ".join(map(file_literal, parts))
        _copy(
            db,
            f"FROM read_parquet([{files}], union_by_name = true, hive_partitioning = false)",
            path,
            options,
        )
        return
    with path.open("wb") as whole:
        for part in parts:
            whole.write(part.read_bytes())
            part.unlink()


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
    return build({name: a.tolist() if a.dtype.kind in "OUT" else a for name, a in _arrays(columns).items()})


def _same(first: PathLike, second: PathLike) -> bool:
    try:
        return Path(first).samefile(second)
    except OSError:  # not written yet
        return os.path.realpath(first) == os.path.realpath(second)


def _arrays(columns: Mapping[str, Any]) -> dict[str, np.ndarray]:
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    if len({len(array) for array in arrays.values()}) != 1:
        raise OddnodeError("A table needs at least one column, and all of one length. Check the columns.")
    return arrays


def _as_objects(array: np.ndarray) -> np.ndarray:
    """DuckDB reads text only as Python's strings."""
    return array.astype(object) if array.dtype.kind in "UT" else array


def _holds_text(array: np.ndarray) -> bool:
    return not len(array) or any(isinstance(cell, str) for cell in array)
