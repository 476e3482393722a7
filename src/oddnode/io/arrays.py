"""Graphs that come as named arrays: the field's .mat files, .npz files and PyG's `Data`."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError
from oddnode.graph import Column, Graph
from oddnode.io.limits import check_archive, reading
from oddnode.memory import require_memory

FORMAT = 1
_ADJACENCY = ("network", "a", "adj", "adjacency", "adj_matrix", "homo")
_EDGE_LIST = ("edge_index", "edges")
_ATTRIBUTES = ("attributes", "x", "features", "node_features", "attr", "attr_matrix", "feat")
_LABELS = ("label", "gnd", "y", "labels", "node_labels")
_KIND_SUFFIX = "_anomaly_label"
_KINDS = {"str": "structure", "attr": "attribute"}
_NAMES = "oddnode_names"  # our ids and columns, as the bytes of a JSON object


def load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import matlab

    with reading(path, ".mat file"), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise OddnodeError(f"{path} is a MATLAB 7.3 file, which is HDF5. Save it with the option -v7.")
        found = [entry for entry in matlab.whosmat(file) if entry[2] not in ("cell", "struct", "object")]
        cells = sum(math.prod(shape) for _, shape, kind in found if kind not in ("sparse", "logical"))
        require_memory(8 * cells, f"Unpacking {path}", "Save its matrices as sparse ones.")
        names = [name for name, _, _ in found]
        arrays = matlab.loadmat(file, variable_names=names, spmatrix=False)
        return {name: _checked(arrays[name]) for name in names}


def load_npz(path: Path) -> dict[str, Any]:
    with reading(path, ".npz file"):
        check_archive(path)
        arrays = {}
        with np.load(path, allow_pickle=False) as archive:
            if {"format", "data", "shape"} <= set(archive):
                return {"adjacency": _checked(sparse.load_npz(path))}
            for name in archive:
                try:
                    arrays[name] = archive[name]
                except ValueError as error:  # pickled extras, such as class names, are passed over
                    if "allow_pickle" not in str(error):
                        raise
                    if name.lower() in (*_ADJACENCY, *_EDGE_LIST, *_ATTRIBUTES):
                        raise OddnodeError(
                            f"{name!r} in {path} is pickled, which is unsafe to load. Save plain arrays."
                        ) from error
        for stem in [name[:-7] for name in arrays if name.endswith(("_indptr", ".indptr"))]:
            joint = "_" if f"{stem}_indptr" in arrays else "."
            *parts, shape = (arrays.pop(stem + joint + p) for p in ("data", "indices", "indptr", "shape"))
            arrays[stem] = _checked(sparse.csr_array(tuple(parts), tuple(shape)))
        return arrays


def graph_of_arrays(arrays: dict[str, Any], name: str) -> Graph:
    names = json.loads(arrays[_NAMES].tobytes()) if _NAMES in arrays else {}
    attributes, labels = _first(arrays, _ATTRIBUTES), _first(arrays, _LABELS)
    if labels is not None and not np.isin(labels, (-1, 0, 1)).all():
        labels = None
    kinds = {key.removesuffix(_KIND_SUFFIX): a for key, a in arrays.items() if key.endswith(_KIND_SUFFIX)}
    rest = {
        "ids": names.get("ids"),
        "columns": [Column(c["name"], c["kind"], tuple(c["levels"])) for c in names["columns"]]
        if names
        else None,
        "labels": labels,
        "label_kinds": {_KINDS.get(kind, kind): marks for kind, marks in kinds.items()},
    }
    if (adjacency := _first(arrays, _ADJACENCY)) is not None:
        return Graph(adjacency, attributes, **rest)
    if (pairs := _first(arrays, _EDGE_LIST)) is None:
        raise OddnodeError(f"{name} has no adjacency matrix. Name one Network or A, or give an edge_index.")
    sources, targets = pairs if len(pairs) == 2 else pairs.T
    n = int(pairs.max()) + 1 if attributes is None else attributes.shape[0]
    return Graph.from_edges(sources, targets, n, attributes, **rest)


def write_arrays(path: Path, suffix: str, graph: Graph) -> None:
    """The field's .mat layout, or the same names in an .npz file."""
    names: dict[str, Any] = {"format": FORMAT, "columns": [asdict(column) for column in graph.columns]}
    if graph.ids.dtype.kind not in "iu" or (graph.ids != np.arange(graph.n_nodes)).any():
        names["ids"] = graph.ids.tolist()
    short = {kind: key for key, kind in _KINDS.items()}
    marks = {short.get(kind, kind) + _KIND_SUFFIX: labels for kind, labels in graph.label_kinds.items()}
    arrays = {"Network": graph.adjacency, "Attributes": graph.attributes, "Label": graph.labels, **marks}
    arrays = {key: array for key, array in arrays.items() if array is not None}
    arrays[_NAMES] = np.frombuffer(json.dumps(names).encode(), np.uint8)
    with path.open("wb") as file:
        if suffix == ".mat":
            _save_mat(file, arrays)
            return
        for key in [key for key, array in arrays.items() if sparse.issparse(array)]:
            matrix = arrays.pop(key)
            arrays |= {f"{key}_{p}": getattr(matrix, p) for p in ("data", "indices", "indptr", "shape")}
        np.savez(file, **arrays)


def _save_mat(file: Any, arrays: dict[str, Any]) -> None:
    from scipy.io import matlab

    try:
        matlab.savemat(file, arrays, do_compression=True, oned_as="column")
    except (matlab.MatWriteError, OverflowError) as error:
        raise OddnodeError("The graph is too large for a .mat file. Write a graph folder.") from error


def _first(arrays: dict[str, Any], keys: Iterable[str]) -> Any:
    lowered = {key.lower(): array for key, array in arrays.items()}
    return next((lowered[key] for key in keys if key in lowered), None)


def _checked(array: Any) -> Any:
    """SciPy trusts a sparse matrix's positions unless it is asked to check them."""
    if hasattr(array, "check_format"):
        array.check_format(full_check=True)
    return array
