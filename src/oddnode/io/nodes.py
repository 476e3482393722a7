"""A node table to attributes, labels, types, names and links, exactly as its description says."""

from collections.abc import Collection

import numpy as np

from oddnode.errors import unknown
from oddnode.io.notes import column_summary
from oddnode.io.parts import Details, EdgeRows, Ids, NodeRows
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.links import read_links
from oddnode.io.schema.parsing import Parsed
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.rows import KeyedRows
from oddnode.io.schema.times import in_seconds
from oddnode.io.schema.values import as_levels, tidied
from oddnode.spelling import counted


def load_nodes(roles: Roles, parsed: Parsed, links: Collection[str]) -> tuple[NodeRows, list[EdgeRows]]:
    """The nodes, and their links to the identifiers that they may share.

    `links` has the keys of all tables' columns to link on. A table of such a type describes their values.
    """
    table, entry, (rows, columns, matrix, missing) = roles.table, roles.entry, parsed
    ids = Ids(
        table.name, rows.ids, table.types[rows.key] == "integer", entry.type or "", table.columns[rows.key]
    )
    ids.link = bool(ids.type) and names.key(ids.type) in links
    nodes = NodeRows(table.name, ids, columns, matrix)
    nodes.notes = [_summary(rows), *table.notes, *rows.notes, *column_summary(columns, missing), *entry.notes]
    _add_labels(nodes, rows, roles)
    if entry.type_column:
        spellings, codes = rows.texts(table.find(entry.type_column))
        counts = np.bincount(codes + 1, minlength=len(spellings) + 1)[1:]
        column, levels = as_levels(entry.type_column, spellings, counts)
        nodes.types, nodes.type_names = np.append(levels, -1).astype(np.int32)[codes], column.levels
        nodes.notes.append(f"Types of node from {entry.type_column!r}.")
    if entry.name_column:
        spellings, codes = rows.texts(table.find(entry.name_column))
        nodes.names = np.array([*map(tidied, spellings), ""], np.dtypes.StringDType())[codes]
    return nodes, _links(nodes.ids, rows, roles) if roles.columns("link") else []


def _summary(rows: KeyedRows) -> str:
    table = rows.table
    key = repr(table.columns[rows.key]) if table.columns[rows.key] else "the index"
    read, merged = counted(len(rows.used), "row"), len(rows.used) - len(rows.ids)
    return f"{table.name}: {read} read{f', {merged:,} merged' * bool(merged)}, with ids from {key}."


def _add_labels(nodes: NodeRows, rows: KeyedRows, roles: Roles) -> None:
    if (at := roles.column("label")) is None:
        return
    name, anomalous = rows.table.columns[at], roles.entry.anomalous
    nodes.labels = rows.verdicts(at, anomalous)
    found = (nodes.labels == 1).sum()
    if anomalous is not None and not found:
        raise unknown(f"anomalous value in {name!r} of {nodes.name}:", anomalous, rows.texts(at)[0])
    nodes.notes.append(f"Labels from {name!r}, only to measure results: {found:,} anomalous.")


def _links(ids: Ids, rows: KeyedRows, roles: Roles) -> list[EdgeRows]:
    table, entry = roles.table, roles.entry
    nodes = np.full(table.n_rows, -1, np.int32)
    nodes[rows.used] = rows.node_of
    details = Details(origins=table.origins())
    if entry.time_column:
        times = Cells(table).time(table.find(entry.time_column), entry.has_numeric_time, entry)
        if not np.isnan(times).all():
            details.times, details.dated = in_seconds(times, entry)
    return [read_links(table, at, table.spellings([at]), ids, nodes, details) for at in roles.columns("link")]
