"""PyG's graphs that have types or times, as a table for each type of node and of edge."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.io.formats.arrays import anomaly_labels, edges_of_store, of_tensor
from oddnode.io.formats.networks import KEYS
from oddnode.io.formats.typed import Columns
from oddnode.matrices import dense

_TIMES = ("time", "edge_time", "t")
_OF_EDGES = dict.fromkeys(_TIMES, "time") | {"edge_weight": "weight", "edge_attr": "edge_attr", "msg": "msg"}


class Hetero(NamedTuple):
    """Each type numbers its nodes from 0. Edges are keyed by source type, relation and target type."""

    nodes: dict[str, Columns]
    edges: dict[tuple[str, str, str], Columns]


def is_hetero(source: Any) -> bool:
    """Whether this is a `HeteroData`, a `TemporalData`, or a `Data` with times."""
    if not hasattr(source, "edge_stores"):
        return False
    return hasattr(source, "node_types") or any(key in source for key in _TIMES)


def hetero_tables(data: Any) -> Hetero:
    """The mirrored edge types that PyG's `ToUndirected` adds are left out."""
    if hasattr(data, "node_types"):
        node_stores = dict(data.node_items())
        edge_stores = {
            (source, relation, target): store
            for (source, relation, target), store in data.edge_items()
            if not relation.startswith("rev_") or (target, relation[4:], source) not in data.edge_types
        }
    else:
        node_stores, edge_stores = _of_one_type(data)
    edges = {key: _edges(store, *key) for key, store in edge_stores.items()}
    named: dict[str, list[np.ndarray]] = {kind: [] for kind in node_stores}
    for (source, _, target), columns in edges.items():
        named.setdefault(source, []).append(columns[KEYS[1]])
        named.setdefault(target, []).append(columns[KEYS[2]])
    return Hetero(
        {kind: _nodes(node_stores.get(kind, {}), kind, ends) for kind, ends in named.items()}, edges
    )


def _of_one_type(data: Any) -> tuple[dict[str, Any], dict[tuple[str, str, str], Any]]:
    """`Data` has one store for both, and says which entries are about edges. In `TemporalData` all are."""
    entries = data.to_dict()
    if "src" in entries:
        of_edges = {key: entry for key, entry in entries.items() if key != "x"}
        of_edges["edge_index"] = data.edge_index
    else:
        of_edges = {key: entries[key] for key in entries if key.startswith("adj") or data.is_edge_attr(key)}
    of_nodes = {key: entries[key] for key in entries.keys() - of_edges} | {"num_nodes": _n_nodes(data)}
    return {"": of_nodes}, {("", "the PyG graph", ""): of_edges}


def _edges(store: Any, source: str, relation: str, target: str) -> Columns:
    if not (listed := edges_of_store(store)):
        raise OddnodeError(f"The edges {relation!r} have no edge_index or adj_t. Give them one.")
    columns = Columns(zip(KEYS[1:], listed["edge_index"], strict=True))
    columns |= {"weight": listed["edge_weight"]} if "edge_weight" in listed else {}
    columns |= {name: _values(store[key]) for key, name in _OF_EDGES.items() if key in store}
    if source == target and len(columns) > 2 and _is_mirrored(columns):
        columns = _each_pair_once(columns, relation)
    if "y" in store and columns.oriented:
        _add_labels(columns, store["y"])
    return columns


def _is_mirrored(columns: Columns) -> bool:
    """Whether each edge has a twin that goes back with the same numbers, as PyG writes undirected edges."""
    sources, targets, *numbers = columns.values()
    there, back = np.lexsort((targets, sources)), np.lexsort((sources, targets))
    pairs = [(sources, targets), (targets, sources), *((column, column) for column in numbers)]
    mirrored = all(np.array_equal(first[there], second[back], equal_nan=True) for first, second in pairs)
    return mirrored and bool((sources != targets).any())


def _each_pair_once(columns: Columns, relation: str) -> Columns:
    if "time" in columns:
        raise OddnodeError(
            f"Every edge of {relation!r} has a twin that goes back at the same time. ToUndirected makes "
            "those, and adds up the times of repeats. Give the graph as it was before."
        )
    once = columns[KEYS[1]] <= columns[KEYS[2]]
    undirected = Columns((name, column[once]) for name, column in columns.items())
    undirected.oriented = False
    return undirected


def _nodes(store: Any, kind: str, ends: list[np.ndarray]) -> Columns:
    columns = Columns({"x": dense(of_tensor(store["x"]))} if "x" in store else {})
    columns |= {"time": _values(store["time"])} if "time" in store else {}
    if "y" in store:
        _add_labels(columns, store["y"])
    named = np.concatenate([np.empty(0, np.int64), *ends])
    n = _n_nodes(store) or next(map(len, columns.values()), None) or int(named.max(initial=-1) + 1)
    if len(outside := named[(named < 0) | (named >= n)]):
        raise OddnodeError(f"An edge names {kind or 'row'} {outside[0]}, but there are {n:,}. Count from 0.")
    columns[KEYS[0]] = np.arange(n)
    return columns


def _n_nodes(store: Any) -> int | None:
    """By PyG's own rule, which warns where the graph does not say."""
    with warnings.catch_warnings(action="ignore"):
        return store.get("num_nodes") if isinstance(store, dict) else store.num_nodes


def _add_labels(columns: Columns, y: Any) -> None:
    labels, notes = anomaly_labels(of_tensor(y))
    if labels is None:
        columns.notes += tuple(notes)
    else:
        columns["label"] = labels.ravel().astype(np.int8)


def _values(tensor: Any) -> np.ndarray:
    values = dense(of_tensor(tensor))
    return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
