"""Anything that holds a graph, to a `Graph`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io.arrays import graph_of_arrays, load_mat, load_npz
from oddnode.io.folder import read_folder


def read_graph(
    source: Any,
    nodes: Any = None,
    *,
    label: str | None = None,
    ignore: Iterable[str] = (),
    directed: bool = False,
    id_column: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
) -> Graph:
    """Read a graph."""
    path = Path(source)
    if path.is_dir():
        return read_folder(path)
    if not path.exists():
        raise OddnodeError(f"There is no file {path}. Check the path.")
    return graph_of_arrays({".mat": load_mat, ".npz": load_npz}[path.suffix.lower()](path), path.name)
