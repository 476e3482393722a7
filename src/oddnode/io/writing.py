"""Graphs and tables to files and frames."""

import csv
import os
from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from oddnode.atomic import PathLike, atomic_path
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.io.arrays import write_arrays
from oddnode.io.database import database, identifier, literal
from oddnode.io.folder import check_replaceable, write_folder
from oddnode.io.formulas import guard

FOLDER_SUFFIXES = ("", ".oddnode", ".graph")
GRAPH_SUFFIXES = (".mat", ".npz", *FOLDER_SUFFIXES)
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson")
_FRAMES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "table"}
_BLOCK_ROWS = 65_536


def check_output(
    path: PathLike, inputs: Iterable[PathLike | None] = (), suffixes: Collection[str] | None = None
) -> None:
    """Refuse an output of another format, one that cannot be written, or one that would replace an input."""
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
    """Write a .mat file, an .npz file or, given a name with no suffix, a graph folder."""
    check_output(path, suffixes=GRAPH_SUFFIXES)
    if (suffix := Path(path).suffix.lower()) in FOLDER_SUFFIXES:
        write_folder(Path(path), graph)
        return
    with atomic_path(path) as scratch:
        write_arrays(scratch, suffix, graph)


def write_table(path: PathLike, columns: Mapping[str, Any]) -> None:
    """Write named columns as CSV, TSV, Parquet or JSON Lines. NaN and None are missing values."""
    check_output(path, suffixes=TABLE_SUFFIXES)
    suffix, arrays = Path(path).suffix.lower(), _arrays(columns)
    with atomic_path(path) as scratch:
        if suffix in (".csv", ".tsv"):
            _write_text(scratch, arrays, "," if suffix == ".csv" else "\t")
        else:
            _write_exact(scratch, arrays, "parquet" if suffix == ".parquet" else "json")


def to_frame(columns: Mapping[str, Any], library: str = "pandas") -> Any:
    """Named columns as a frame of pandas, Polars or PyArrow."""
    if library not in _FRAMES:
        raise unknown("frame library", library, _FRAMES)
    try:
        build = getattr(import_module(library), _FRAMES[library])
    except ImportError as error:
        raise OddnodeError(f"A {library} frame needs {library}. Run: pip install {library}") from error
    return build({name: a.tolist() if a.dtype == object else a for name, a in _arrays(columns).items()})


def _same(first: PathLike, second: PathLike) -> bool:
    try:
        return Path(first).samefile(second)
    except OSError:
        return False


def _arrays(columns: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Each column as an array, with text of any dtype as Python objects."""
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    if len({len(array) for array in arrays.values()}) != 1:
        raise OddnodeError("A table needs at least one column, and all of one length. Check the columns.")
    return {name: a.astype(object) if a.dtype.kind in "UT" else a for name, a in arrays.items()}


def _write_text(path: Path, arrays: dict[str, np.ndarray], separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(guard, arrays))
        for start in range(0, len(next(iter(arrays.values()))), _BLOCK_ROWS):
            block = [_cells(array[start : start + _BLOCK_ROWS]) for array in arrays.values()]
            writer.writerows(zip(*block, strict=True))


def _cells(array: np.ndarray) -> list[Any]:
    if array.dtype.kind == "b":
        return np.where(array, "true", "false").tolist()
    cells = np.where(array == array, array, None).tolist()  # NaN differs from itself
    return [guard(c) if isinstance(c, str) else c for c in cells] if array.dtype == object else cells


def _write_exact(path: Path, arrays: dict[str, np.ndarray], form: str) -> None:
    with database() as db:
        db.register("source", {f"c{at}": np.ascontiguousarray(a) for at, a in enumerate(arrays.values())})
        named = ", ".join(f"c{at} AS {identifier(name)}" for at, name in enumerate(arrays))
        db.execute(f"COPY (SELECT {named} FROM source) TO {literal(str(path))} (FORMAT {form})")
