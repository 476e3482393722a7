"""Graphs that come as named arrays: the field's .mat files, .npz files, Matrix Market and PyG's `Data`."""

import json
import math
import os
import struct
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io.formats.folder import check_format, columns_of
from oddnode.io.limits import check_archive, reading
from oddnode.io.notes import edge_summary, listed
from oddnode.io.parts import Links
from oddnode.matrices import dense
from oddnode.memory import more_memory, require_memory
from oddnode.spelling import counted

FORMAT = 1
_MAT_VARIABLE = 14
_MAT_TYPES = (1, 2, 3, 4, 5, 6, 7, 9, 12, 13, _MAT_VARIABLE, 16, 17, 18)
_ADJACENCY = ("network", "a", "adj", "adjacency", "adj_matrix", "homo")
_EDGE_LIST = ("edge_index", "edges")
_ATTRIBUTES = ("attributes", "x", "features", "node_features", "attr", "attr_matrix", "feat")
_WEIGHTS = ("edge_weight", "edge_attr")
LABELS = ("label", "gnd", "y", "labels", "node_labels")
_KIND_SUFFIX = "_anomaly_label"
_KINDS = {"str": "structure", "attr": "attribute"}
_IDS = "oddnode_ids"
_NAMES = "oddnode_names"  # our ids and columns, as the bytes of a JSON object


def load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import matlab

    with reading(path, ".mat file"), path.open("rb") as file:
        if (version := matlab.matfile_version(file)[0]) == 2:
            raise OddnodeError(f"{path} is a MATLAB 7.3 file, which is HDF5. Save it with the option -v7.")
        if version == 1:
            _check_mat_tags(file)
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


def load_mtx(path: Path) -> dict[str, Any]:
    """The nodes keep the numbers that the file gives them, which start at 1."""
    from scipy.io import mminfo, mmread

    with reading(path, "Matrix Market file"):
        n, _, entries, *_ = mminfo(path)
        require_memory(40 * (n + 2 * entries), f"Reading {path}", more_memory())
        return {"adjacency": mmread(path, spmatrix=False), _IDS: np.arange(1, n + 1)}


_LOADERS = {".mat": load_mat, ".npz": load_npz, ".mtx": load_mtx}


def load_file(path: Path) -> dict[str, Any] | None:
    """The arrays in a file of one of these formats, or None for any other."""
    load = _LOADERS.get(".mtx" if path.name.endswith(".mtx.gz") else path.suffix.lower())
    return load(path) if load and path.is_file() else None


def load_pyg(data: Any) -> dict[str, Any]:
    arrays = {key: of_tensor(data[key]) for key in ("x", "y", *_WEIGHTS) if key in data}
    no_edges = {"edge_index": np.empty((2, 0), int), "num_nodes": np.array(data.num_nodes or 0)}
    return no_edges | edges_of_store(data) | arrays


def edges_of_store(store: Any) -> dict[str, np.ndarray]:
    """PyG's `edge_index`, or else the cells of its `adj`, or of `adj_t`, whose rows are targets."""
    if "edge_index" in store:
        return {"edge_index": of_tensor(store["edge_index"])}
    for key in (key for key in ("adj_t", "adj") if key in store):
        matrix = store[key].to_torch_sparse_coo_tensor() if hasattr(store[key], "coo") else store[key]
        if matrix.dim() != 2:
            raise OddnodeError(f"The PyG graph's {key} has several numbers in a cell. Give an edge_index.")
        cells = sparse.coo_array(of_tensor(matrix))
        ends = np.array([cells.col, cells.row] if key == "adj_t" else [cells.row, cells.col], np.int64)
        return {"edge_index": ends} | ({"edge_weight": cells.data} if (cells.data != 1).any() else {})
    return {}


def graph_of_arrays(arrays: dict[str, Any], name: str) -> tuple[Graph, Links]:
    """The graph, and its edges as they were listed, without their ids."""
    attributes, (labels, notes) = _first(arrays, _ATTRIBUTES), anomaly_labels(_first(arrays, LABELS))
    kinds = {key.removesuffix(_KIND_SUFFIX): a for key, a in arrays.items() if key.endswith(_KIND_SUFFIX)}
    kinds = {_KINDS.get(kind, kind): marks for kind, marks in kinds.items()}
    weights = _first(arrays, _WEIGHTS)
    try:
        if (adjacency := _first(arrays, _ADJACENCY)) is None:
            adjacency = _of_pairs(arrays, attributes)
        graph = Graph(adjacency, attributes, labels=labels, label_kinds=kinds, **_names(arrays, name))
    except OddnodeError as error:
        raise OddnodeError(f"In {name}: {str(error)[0].lower()}{str(error)[1:]}") from error
    cells = sparse.coo_array(adjacency)
    real = cells.data != 0
    links = Links(name, cells.row[real], cells.col[real])
    weights = cells.data if weights is None or weights.size != cells.nnz else weights.ravel()
    if (weights[real] != 1).any():
        links.numbers["weight"] = weights[real].astype(np.float64)
    loops = int((links.sources == links.targets).sum())
    summary = edge_summary(name, len(links.sources), loops, graph.n_edges, "link")
    size = f"{counted(graph.n_nodes, 'node')} with {counted(graph.n_attributes, 'attribute')}."
    return graph.replace(notes=(summary, size, *notes)), links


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


def _of_pairs(arrays: dict[str, Any], attributes: Any) -> sparse.coo_array:
    if (pairs := _first(arrays, _EDGE_LIST)) is None:
        raise OddnodeError(
            f"There is no adjacency matrix among the arrays ({listed(arrays)}). Name it Network or A, "
            "or give an edge_index."
        )
    if pairs.ndim != 2 or 2 not in pairs.shape or pairs.dtype.kind not in "iuf" or (pairs % 1 != 0).any():
        raise OddnodeError(f"The edges are {pairs.dtype} of shape {pairs.shape}. Give pairs of row numbers.")
    ends = (pairs if len(pairs) == 2 else pairs.T).astype(np.int64)
    if attributes is not None and attributes.ndim:
        n = attributes.shape[0]
    else:
        n = int(arrays["num_nodes"].item() if "num_nodes" in arrays else ends.max(initial=-1) + 1)
    if len(outside := ends[(ends < 0) | (ends >= n)]):
        raise OddnodeError(f"An edge names row {outside[0]}, but there are {n:,} nodes. Count from 0.")
    require_memory(40 * n, f"A graph of {n:,} nodes", "Number the nodes from 0, without gaps.")
    return sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (n, n))


def anomaly_labels(labels: Any) -> tuple[Any, list[str]]:
    """Labels that mark anomalies. Those of a classification task are left out."""
    if labels is None:
        return None, []
    labels = dense(labels)
    if labels.dtype.kind in "biuf" and labels.size in labels.shape:
        labels = np.where(labels == labels, labels, np.int8(-1))
        if np.isin(labels, (-1, 0, 1)).all():
            return labels, [f"Labels, only to measure results: {(labels == 1).sum():,} anomalous."]
    return None, ["Ignored the labels, which hold more than 1 for anomalous and 0 for normal."]


def _names(arrays: dict[str, Any], name: str) -> dict[str, Any]:
    if _NAMES not in arrays:
        return {"ids": arrays.get(_IDS)}
    with reading("Its list of names", "JSON object"):
        names = json.loads(arrays[_NAMES].tobytes())
        check_format(name, names["format"], FORMAT)
        return {"ids": names.get("ids"), "columns": columns_of(names["columns"])}


def of_tensor(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    tensor = tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    cells = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((cells.values().numpy(), tuple(cells.indices().numpy())), tuple(cells.shape))


def _first(arrays: dict[str, Any], keys: Iterable[str]) -> Any:
    lowered = {key.lower(): array for key, array in arrays.items()}
    return next((lowered[key] for key in keys if key in lowered), None)


def _checked(array: Any) -> Any:
    """SciPy trusts a sparse matrix's positions unless it is asked to check them."""
    if hasattr(array, "check_format"):
        array.check_format(full_check=True)
    return array


def _check_mat_tags(file: BinaryIO) -> None:
    """SciPy crashes on an unknown type of element. Compressed variables have a checksum; the rest do not."""
    file.seek(126)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    while head := file.read(8):
        kind, size = tag.unpack(head)
        end = file.tell() + size
        while kind == _MAT_VARIABLE and file.tell() < end:
            inner, length = tag.unpack(file.read(8))
            if inner & 0xFFFF not in _MAT_TYPES or (not inner >> 16 and file.tell() + length > end):
                raise ValueError("an element has an unknown type or size")
            file.seek(0 if inner >> 16 else length + -length % 8, os.SEEK_CUR)  # a small one fits in its tag
        file.seek(end)
