"""The graph folder: a graph's arrays as .npy files that are mapped, not loaded, beside one JSON file."""

import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from oddnode.atomic import scratch_beside
from oddnode.errors import OddnodeError
from oddnode.graph import Column, Edges, Graph
from oddnode.graph.events import Category, Events, Relation
from oddnode.graph.origins import Origins
from oddnode.graph.rules import Allowance, Rule
from oddnode.io.limits import reading
from oddnode.matrices import frozen

FORMAT = 3  # 2 lacks categories, marks, origins, rules and the manifest's checksum; 1 also events and types
MANIFEST = "oddnode-graph.json"
_BLOCK = 1 << 22
_EVENT_ARRAYS = {
    "sources": np.int32,
    "targets": np.int32,
    "relation_codes": np.uint16,
    "by_target": np.int32,
    "sent_starts": np.int64,
    "received_starts": np.int64,
}
_OPTIONAL_EVENT_ARRAYS = {"times": np.float64, "marks": np.uint8, "labels": np.int8}
_KEYS_OF_FORMAT_2 = {"format", "checksums", "columns", "label_kinds", "notes", "type_names", "events"}


def is_graph_folder(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def read_folder(path: Path) -> Graph:
    if not is_graph_folder(path):
        raise OddnodeError(f"{path} is a folder without {MANIFEST}. Give a file, or a graph folder.")
    with reading(path, "graph folder", "Convert the graph again."):
        manifest = json.loads((path / MANIFEST).read_bytes())
        check_format(path, manifest["format"], FORMAT)
        is_unsigned = manifest["format"] < 3 and manifest.keys() <= _KEYS_OF_FORMAT_2
        _require(is_unsigned or manifest == signed(manifest), f"{MANIFEST} has changed")
        arrays = {}
        for name, checksum in manifest["checksums"].items():
            file = path / f"{Path(name).name}.npy"
            _require(_checksum(file) == checksum, f"{file.name} has changed")
            arrays[name] = np.load(file, mmap_mode="r", allow_pickle=False)
        return _graph(manifest, arrays)


def write_folder(path: Path, graph: Graph) -> None:
    """Build the folder beside its place, then swap it in. A folder cannot replace another in one step."""
    target = path.resolve()
    with scratch_beside(path) as holder:
        new, earlier = holder / "new", holder / "earlier"
        _fill(new, graph)
        try:
            if target.exists():
                new.chmod(target.stat().st_mode)
                target.rename(earlier)
            new.rename(target)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)


def check_replaceable(path: Path) -> None:
    """Only an empty folder, or a graph folder that holds nothing else, may be replaced."""
    if not path.exists():
        return
    try:
        found = {file.name for file in path.iterdir()}
        listed = json.loads((path / MANIFEST).read_bytes())["checksums"] if found else ()
        if found <= {MANIFEST, *(f"{name}.npy" for name in listed)}:
            return
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise OddnodeError(f"{path} exists and holds more than a graph folder's files. Choose another name.")


def check_format(name: object, found: int, newest: int) -> None:
    if found > newest:
        raise OddnodeError(
            f"{name} has graph format {found}, and this oddnode reads up to {newest}. Upgrade it."
        )


def signed(manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest with a checksum of all its other entries."""
    entries = {key: entry for key, entry in manifest.items() if key != "checksum"}
    return entries | {"checksum": zlib.crc32(json.dumps(entries).encode())}


def columns_of(saved: list[dict[str, Any]]) -> tuple[Column, ...]:
    return tuple(Column(**_with_tuples(column)) for column in saved)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON turns a tuple into a list."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def _fill(folder: Path, graph: Graph) -> None:
    folder.mkdir()
    checksums = {}
    for name, array in _arrays(graph).items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
        checksums[name] = _checksum(folder / f"{name}.npy")
    manifest = {
        "format": FORMAT,
        "checksums": checksums,
        "columns": [asdict(column) for column in graph.columns],
        "label_kinds": list(graph.label_kinds),
        "notes": graph.notes,
        "type_names": graph.type_names,
        "description": graph.description,
        "rules": [rule.name for rule in graph.rules],
        "allowances": [{"kind": each.kind, "until": str(each.until)} for each in graph.allowances],
    }
    if (events := graph.events) is not None:
        manifest["events"] = {
            "relations": [asdict(relation) for relation in events.relations],
            "dated": events.dated,
            "values": list(events.values),
            "categories": {name: category.levels for name, category in events.categories.items()},
            "tables": events.provenance and events.provenance.tables,
        }
    (folder / MANIFEST).write_text(json.dumps(signed(manifest)), encoding="utf-8")


def _arrays(graph: Graph) -> dict[str, np.ndarray]:
    arrays, matrix = graph.edges._asdict(), graph.attributes
    if isinstance(matrix, np.ndarray):
        arrays["attributes"] = matrix
    else:
        arrays |= {f"attribute_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}
    if graph.ids.dtype.kind in "iu":
        arrays["ids"] = graph.ids
    else:
        arrays["ids_json"] = _as_json(graph.ids)
    if graph.names is not None:
        arrays["names_json"] = _as_json(graph.names)
    optional = {"labels": graph.labels, "types": graph.types}
    optional |= {f"labels_{at}": marks for at, marks in enumerate(graph.label_kinds.values())}
    for at, rule in enumerate(graph.rules):
        optional |= {f"rule_nodes_{at}": rule.nodes, f"rule_events_{at}": rule.events}
    optional |= {f"allowance_nodes_{at}": each.nodes for at, each in enumerate(graph.allowances)}
    if (events := graph.events) is not None:
        optional |= {
            f"event_{name}": getattr(events, name) for name in _EVENT_ARRAYS | _OPTIONAL_EVENT_ARRAYS
        }
        optional |= {f"event_values_{at}": values for at, values in enumerate(events.values.values())}
        optional |= {f"event_category_{at}": each.codes for at, each in enumerate(events.categories.values())}
        optional |= {f"origin_{name}": getattr(events.provenance, name, None) for name in Origins._fields[1:]}
    return arrays | {name: array for name, array in optional.items() if array is not None}


def _as_json(texts: np.ndarray) -> np.ndarray:
    """Text of varying length cannot be mapped, so it is stored as the bytes of a JSON list."""
    return np.frombuffer(json.dumps(texts.tolist()).encode(), np.uint8)


def _texts(stored: np.ndarray) -> np.ndarray:
    return frozen(np.array(json.loads(stored.tobytes()), np.dtypes.StringDType()))


def _graph(manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Graph:
    columns = columns_of(manifest["columns"])
    edges = Edges(arrays["indptr"], arrays["indices"])
    n = len(edges.indptr) - 1
    _require((edges.indptr.dtype, edges.indices.dtype) == (np.int64, np.int32), "the edges have another type")
    _check_lists(edges.indptr, edges.indices, n)
    if (attributes := arrays.get("attributes")) is None:
        data, indices, indptr = (arrays[f"attribute_{part}"] for part in ("data", "indices", "indptr"))
        _check_lists(indptr, indices, len(columns))
        attributes = sparse.csr_array((data, indices, indptr), (n, len(columns)))
    of_nodes = {
        "ids": arrays["ids"] if "ids" in arrays else _texts(arrays["ids_json"]),
        "names": _texts(arrays["names_json"]) if "names_json" in arrays else None,
        "labels": arrays.get("labels"),
        "types": arrays.get("types"),
    }
    kinds = {kind: arrays[f"labels_{at}"] for at, kind in enumerate(manifest["label_kinds"])}
    _check_lengths(n, *of_nodes.values(), *kinds.values())
    _require(n > 0 and attributes.shape == (n, len(columns)), "its arrays differ in size")
    type_names = tuple(manifest.get("type_names", ()))
    if "types" in arrays:
        _check_positions(arrays["types"], len(type_names))
    events = _events(manifest["events"], arrays, n) if "events" in manifest else None
    return Graph.trusted(
        edges=edges,
        attributes=attributes,
        columns=columns,
        **of_nodes,
        label_kinds=kinds,
        notes=tuple(manifest["notes"]),
        type_names=type_names,
        events=events,
        description=manifest.get("description"),
        **_rules(manifest, arrays, n, len(events or ())),
    )


def _rules(manifest: dict[str, Any], arrays: dict[str, Any], n_nodes: int, n_events: int) -> dict[str, Any]:
    rules = tuple(
        Rule(name, arrays[f"rule_nodes_{at}"], arrays[f"rule_events_{at}"])
        for at, name in enumerate(manifest.get("rules", ()))
    )
    allowances = tuple(
        Allowance(saved["kind"], arrays[f"allowance_nodes_{at}"], float(saved["until"]))
        for at, saved in enumerate(manifest.get("allowances", ()))
    )
    for rule in rules:
        _check_lengths(len(rule.nodes), rule.events)
        _check_positions(rule.events, n_events, lowest=-1)
    for nodes in [rule.nodes for rule in rules] + [allowance.nodes for allowance in allowances]:
        _check_positions(nodes, n_nodes)
    return {"rules": rules, "allowances": allowances}


def _events(saved: dict[str, Any], arrays: dict[str, np.ndarray], n_nodes: int) -> Events:
    types = _EVENT_ARRAYS | _OPTIONAL_EVENT_ARRAYS
    own: dict[str, Any] = {name: arrays.get(f"event_{name}") for name in types}
    as_written = all(own[name] is None or own[name].dtype == dtype for name, dtype in types.items())
    _require(as_written, "the events have another type")
    origins: list[Any] = [arrays.get(f"origin_{name}") for name in Origins._fields[1:]]
    events = Events(
        **own,
        relations=tuple(Relation(**_with_tuples(relation)) for relation in saved["relations"]),
        dated=saved["dated"],
        values={name: arrays[f"event_values_{at}"] for at, name in enumerate(saved["values"])},
        categories={
            name: Category(arrays[f"event_category_{at}"], tuple(levels))
            for at, (name, levels) in enumerate(saved.get("categories", {}).items())
        },
        provenance=Origins(tuple(saved["tables"]), *origins) if saved.get("tables") else None,
    )
    _check_events(events, n_nodes)
    return events


def _check_events(events: Events, n_nodes: int) -> None:
    numbers = [array for array in (events.times, *events.values.values()) if array is not None]
    _require(all(array.dtype == np.float64 for array in numbers), "the events have another type")
    _check_lengths(len(events), events.targets, events.relation_codes, events.by_target, *numbers)
    _check_lengths(len(events), events.marks, events.labels)
    for codes, levels in events.categories.values():
        _check_lengths(len(events), codes)
        _check_positions(codes, len(levels), lowest=-1)
    if origins := events.provenance:
        _check_lengths(len(events), origins.rows, origins.id_places)
    _check_lengths(n_nodes + 1, events.sent_starts, events.received_starts)
    _check_lists(events.sent_starts, events.sources, n_nodes)
    _check_lists(events.received_starts, events.by_target, len(events))
    _check_positions(events.targets, n_nodes)
    _check_positions(events.relation_codes, len(events.relations))
    roles = {name for each in events.relations for name in (each.amount, each.rating, each.count)}
    _require(roles <= {None, *events.values}, "a relation names numbers that are not there")


def _check_lengths(length: int, *arrays: np.ndarray | None) -> None:
    _require(all(array is None or array.shape == (length,) for array in arrays), "its arrays differ in size")


def _check_lists(indptr: np.ndarray, indices: np.ndarray, bound: int) -> None:
    ends = indptr.ndim == indices.ndim == 1 and indptr[0] == 0 and indptr[-1] == len(indices)
    _require(ends and (indptr[1:] >= indptr[:-1]).all(), "a position is out of range")
    _check_positions(indices, bound)


def _check_positions(positions: np.ndarray, bound: int, lowest: int = 0) -> None:
    """Kernels check no bounds, so no position may point outside its array."""
    inside = not len(positions) or lowest <= positions.min() <= positions.max() < bound
    _require(positions.dtype.kind in "iu" and inside, "a position is out of range")


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            total = zlib.crc32(block, total)
    return total
