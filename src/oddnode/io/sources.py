"""What `read_graph` is given, as a description with one entry for each table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.io.formats.files import STANDARD_INPUT, checked, inputs_of
from oddnode.io.formats.folder import is_graph_folder
from oddnode.io.formats.hetero import hetero_tables, is_hetero
from oddnode.io.formats.networks import KEYS, is_network
from oddnode.io.schema.description import Description, Entry, is_description, read_description


def describe_sources(source: Any, nodes: Any) -> Description:
    """A dict of tables names them: a relation for edges, and a type for nodes."""
    if _is_dict_of_tables(source) and ("nodes" in source or set(source) == {"edges"}):
        edges = {name: table for name, table in source.items() if name != "nodes"}
        if not edges:
            raise OddnodeError('The dict has only nodes. Add a table of edges to it, under "edges".')
        description = describe_sources(
            edges["edges"] if set(edges) == {"edges"} else edges, source.get("nodes")
        )
    elif is_hetero(source):
        description = _of_hetero(source)
    else:
        description = Description()
        for name, table in _tables(source, "edge"):
            if is_description(table):
                described = read_description(Path(table))
                description.edges += described.edges
                description.nodes += described.nodes
                description.rules += described.rules
                description.allowances += described.allowances
            else:
                description.edges.append(Entry(table, name))
    for name, table in _tables(nodes, "node") if nodes is not None else ():
        description.nodes.append(Entry(table, name, type=name if _is_dict_of_tables(nodes) else None))
    if not description.entries:
        raise OddnodeError(
            "The description lists no tables. Give them beside it, or write one with oddnode describe."
        )
    for entry in description.entries:
        entry.source = checked(entry.source)
    for entries in (description.edges, description.nodes):
        _check_distinct(entries)
    return description


def files_of(paths: list[Path]) -> list[Path]:
    """The files and folders that reading these paths touches, which no output may replace."""
    described = [
        entry.source for path in paths if is_description(path) for entry in read_description(path).entries
    ]
    return [file for path in paths + described for file in inputs_of(path)]


def check_describable(description: Description) -> None:
    """Refuse the sources that a description file cannot stand for."""
    for path in (entry.source for entry in description.entries):
        if path == STANDARD_INPUT:
            raise OddnodeError("A description names files, not standard input. Save the table first.")
        if is_network(path) or is_graph_folder(path) or path.suffix.lower() in (".mat", ".npz", ".mtx"):
            raise OddnodeError(f"{path} is a whole graph, and a description is of tables. Leave out -o.")


def _of_hetero(data: Any) -> Description:
    tables, description = hetero_tables(data), Description()
    for (source, relation, target), table in tables.edges.items():
        name, ends = f"{source} {relation} {target}", {KEYS[1]: "source", KEYS[2]: "target"}
        ends |= {"label": "label"} if "label" in table else {}
        description.edges.append(Entry(table, name, source_type=source, target_type=target, columns=ends))
    for kind, table in tables.nodes.items():
        roles = {KEYS[0]: "id"} | ({"label": "label"} if "label" in table else {})
        description.nodes.append(Entry(table, kind, type=kind, columns=roles))
    return description


def _tables(given: Any, rows: str) -> list[tuple[str | None, Any]]:
    """Each table, with a name if it needs one."""
    if _is_dict_of_tables(given):
        return [(str(name), table) for name, table in given.items()]
    if isinstance(given, list | tuple) and given and all(map(_is_table, given)):
        several = len(given) > 1
        return [
            (f"{rows} table {place}" if several and not isinstance(table, str | os.PathLike) else None, table)
            for place, table in enumerate(given, 1)
        ]
    return [(None, given)]


def _is_table(value: Any) -> bool:
    """Whether this is a whole table, and not one row or column of one."""
    if isinstance(value, Mapping):
        return bool(value) and not any(map(np.isscalar, value.values()))
    return (
        isinstance(value, str | os.PathLike) or hasattr(value, "columns") or hasattr(value, "collect_schema")
    )


def _is_dict_of_tables(given: Any) -> bool:
    if not isinstance(given, Mapping) or not given:
        return False
    return all(_is_table(value) or _is_list_of_frames(value) for value in given.values())


def _is_list_of_frames(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(not np.isscalar(v) and _is_table(v) for v in value)


def _check_distinct(entries: list[Entry]) -> None:
    """A table that is given twice would count each of its rows twice."""
    seen = set()
    for entry in entries:
        if isinstance(entry.source, Path):
            identity = (entry.source.resolve(), entry.table, entry.sql, tuple(entry.columns.items()))
            if identity in seen:
                raise OddnodeError(f"{entry.source} is given twice. Give it once.")
            seen.add(identity)
