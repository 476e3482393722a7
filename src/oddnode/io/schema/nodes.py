"""A node table to attributes, labels, types, names and links."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Column
from oddnode.graph.column import DENSEST_WORDS, FEWEST_WORDS
from oddnode.io.limits import check_rows
from oddnode.io.notes import column_summary
from oddnode.io.parts import Details, EdgeRows, Ids, NodeRows
from oddnode.io.schema import names
from oddnode.io.schema.description import KINDS, Entry
from oddnode.io.schema.links import read_links
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.rows import KeyedRows, is_wide
from oddnode.io.schema.times import are_moments, holds_numbers, in_seconds, read_times, settle_unit, time_sql
from oddnode.io.schema.values import Misfit, as_levels, as_verdicts, is_missing, tidied
from oddnode.io.table import Table
from oddnode.matrices import Matrix
from oddnode.spelling import counted

_MOST_TYPES = 12
_NAMES = ("name", "displayname", "fullname")


class Parsed(NamedTuple):
    """A node table's attributes, and how many values each one lacks."""

    rows: KeyedRows
    columns: list[Column]
    matrix: Matrix
    missing: list[int]


def infer_nodes(roles: Roles, known: Collection[str], types: Collection[str]) -> Parsed:
    """Give every column a role. Only parsing a column shows its kind, so that work is returned for loading.

    `known` holds the edges' ids, and `types` the keys of their types.
    """
    table, entry = roles.table, roles.entry
    rows = _keyed(table, known, _key(roles, types))
    roles.of[rows.key] = "id"
    for at in roles.free:
        if (why := _unwanted(rows, at)) is not None:
            roles.leave_out(at, why)
    kinds = {at: roles.of.get(at) for at in sorted(roles.free + roles.columns(*KINDS))}
    parsed = Parsed(rows, *_attributes(rows, kinds, entry))
    roles.of |= {at: column.kind for at, column in zip(kinds, parsed.columns, strict=True)}
    if entry.type_column is None:
        entry.type_column = next((c.name for c in parsed.columns if _names_types(c, len(rows.ids))), None)
    if entry.name_column is None:
        titles = (column.name for column in parsed.columns if column.levels)
        entry.name_column = next((title for title in titles if names.key(title) in _NAMES), None)
    if roles.columns("link"):
        _infer_link_time(roles, is_lone=not known)
    entry.notes += roles.ignored_notes()
    return parsed


def parse_nodes(roles: Roles, known: Collection[str]) -> Parsed:
    rows = _keyed(roles.table, known, roles.column("id"))
    return Parsed(rows, *_attributes(rows, {at: roles.of[at] for at in roles.columns(*KINDS)}, roles.entry))


def load_nodes(roles: Roles, parsed: Parsed) -> tuple[NodeRows, list[EdgeRows]]:
    """The nodes, and their links to the identifiers that they may share."""
    table, entry, (rows, columns, matrix, missing) = roles.table, roles.entry, parsed
    nodes = NodeRows(
        table.name, Ids(table.name, rows.ids, table.types[rows.key] == "integer"), columns, matrix
    )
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


def _keyed(table: Table, known: Collection[str], key: int | None) -> KeyedRows:
    check_rows(table.name, table.n_rows, _bytes_per_row(table))
    rows = KeyedRows(table, known, key)
    if not rows.ids:
        raise OddnodeError(f"{table.name} has no rows with an id. Export it again, or leave it out.")
    return rows


def _bytes_per_row(table: Table) -> int:
    """As measured: for the id, for each cell, and far more for a further text that seldom repeats."""
    columns = range(min(len(table.columns), 100))  # a wider table is mostly zeros
    texts = [table.sample[at] for at in columns if not table.looks_plain(at)]
    n_distinct = sum(len(set(cells)) > 0.99 * len(cells) for cells in texts)
    return 150 + 16 * len(columns) + 350 * max(n_distinct - 1, 0)


def _key(roles: Roles, types: Collection[str]) -> int | None:
    """The id column, if it is stated or is the only one named like an end of the edges."""
    columns = roles.table.columns
    if roles.columns("id") or len(types) < 2 or any(map(names.is_usual_id, columns)):
        return roles.column("id")
    named = [at for at in roles.free if names.key(names.type_named(columns[at])) in types]
    return next((at for at in named if "name" not in names.words(columns[at])), None)


def _summary(rows: KeyedRows) -> str:
    table = rows.table
    key = repr(table.columns[rows.key]) if table.columns[rows.key] else "the index"
    read, merged = counted(len(rows.used), "row"), len(rows.used) - len(rows.ids)
    return f"{table.name}: {read} read{f', {merged:,} merged' * bool(merged)}, with ids from {key}."


def _add_labels(nodes: NodeRows, rows: KeyedRows, roles: Roles) -> None:
    if (at := roles.column("label")) is None:
        return
    name, anomalous = rows.table.columns[at], roles.entry.anomalous
    try:
        nodes.labels = rows.verdicts(at, anomalous)
    except OddnodeError as error:
        if "is not a verdict" not in str(error):
            raise
        raise OddnodeError(f"{error} Or name the anomalous value, as in --label {name}=VALUE.") from None
    found = (nodes.labels == 1).sum()
    if anomalous is not None and not found:
        raise unknown(f"anomalous value in {name!r} of {nodes.name}:", anomalous, rows.texts(at)[0])
    nodes.notes.append(f"Labels from {name!r}, only to measure results: {found:,} anomalous.")


def _names_types(column: Column, n_nodes: int) -> bool:
    """Whether the column is called "type" and has few values, so that each has many nodes to compare."""
    few = 1 < len(column.levels) <= min(_MOST_TYPES, n_nodes / _MOST_TYPES)
    return few and names.key(column.name) in ("type", "kind", "nodetype", "entitytype")


def _infer_link_time(roles: Roles, is_lone: bool) -> None:
    table, entry = roles.table, roles.entry
    if entry.time_column is None and is_lone:
        dates = roles.columns("date") + [
            at for at in roles.columns("number") if are_moments(table.sample[at])
        ]
        titles = (table.columns[at] for at in dates)
        entry.time_column = next((t for t in titles if names.is_time(t) and not names.is_birth(t)), None)
    if entry.time_column and holds_numbers(table, at := table.find(entry.time_column), entry):
        settle_unit(table, at, _times(roles, numeric=True), entry)


def _times(roles: Roles, numeric: bool) -> np.ndarray:
    table, at = roles.table, roles.table.find(roles.entry.time_column or "")
    return read_times(
        table, at, table.read([], {at: time_sql(table, at, numeric)}).numbers[at], numeric, roles.entry
    )


def _links(ids: Ids, rows: KeyedRows, roles: Roles) -> list[EdgeRows]:
    table, entry = roles.table, roles.entry
    nodes = np.full(table.n_rows, -1, np.int32)
    nodes[rows.used] = rows.node_of
    details = Details(origins=table.origins())
    if entry.time_column and not np.isnan(times := _times(roles, entry.has_numeric_time)).all():
        details.times, details.dated = in_seconds(times, entry)
    return [read_links(table, at, table.spellings([at]), ids, nodes, details) for at in roles.columns("link")]


def _unwanted(rows: KeyedRows, at: int) -> str | None:
    """Why a column is no attribute; "" if that needs no mention."""
    table = rows.table
    name = table.columns[at]
    if table.types[at] == "nested":
        return "nested values"
    if not name:
        return "no name" if table.sample[at] and table.types[at] != "integer" else ""
    if names.is_row_number(name) and not (is_wide(table) and name.isalpha()):
        return "row numbers"
    surely_label = names.is_surely_label(name) and not is_wide(table)
    if surely_label or (names.is_label(name) and _holds_verdicts(rows, at)):
        return "looks like a label: name it as the label to measure results"
    return None


def _holds_verdicts(rows: KeyedRows, at: int) -> bool:
    """Whether the values are verdicts, or a few classes that are numbered from 1."""
    spellings = [text for text in rows.table.spellings([at])[0] if not is_missing(text)]
    if set(spellings) in ({"1", "2"}, {"1", "2", "3"}):
        return True
    try:
        return bool((as_verdicts(spellings) >= 0).any())
    except Misfit:
        return False


class _Values(NamedTuple):
    """One column's values: all of them or, if few are not zero, just those and their rows."""

    column: Column
    values: np.ndarray
    rows: np.ndarray | None

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "_Values":
        if np.count_nonzero(values) > DENSEST_WORDS * len(values):
            return cls(column, values, None)
        return cls(column, values[rows := np.flatnonzero(values)], rows)


def _attributes(
    rows: KeyedRows, kinds: Mapping[int, str | None], entry: Entry
) -> tuple[list[Column], Matrix, list[int]]:
    """The columns, their matrix, and how many values each one lacks. Word counts are never all dense."""
    found = {at: _Values.of(column, values) for at, column, values in rows.attributes(kinds, entry)}
    parts, n = [found.pop(at) for at in kinds], len(rows.ids)
    columns, missing = [part.column for part in parts], [np.isnan(part.values).sum() for part in parts]
    filled = [count for part in parts if (count := np.count_nonzero(part.values))]
    if len(filled) >= FEWEST_WORDS and sum(filled) <= DENSEST_WORDS * n * len(parts):
        places = [np.arange(n) if part.rows is None else part.rows for part in parts]
        cells = np.concatenate([part.values for part in parts]), np.concatenate(places)
        starts = np.cumsum([0, *map(len, places)])
        return columns, sparse.csc_array((*cells, starts), (n, len(parts))), missing
    matrix = np.zeros((n, len(parts)), order="F")
    for at in range(len(parts)):
        column, values, filled_rows = parts.pop(0)  # freed as the matrix fills
        matrix[slice(None) if filled_rows is None else filled_rows, at] = values
        if column.kind == "number" and _is_binary(matrix[:, at]):
            columns[at] = replace(column, kind="boolean")
    return columns, matrix, missing


def _is_binary(values: np.ndarray) -> bool:
    zeros, ones = np.count_nonzero(values == 0), np.count_nonzero(values == 1)
    return bool(zeros and ones and zeros + ones + np.isnan(values).sum() == len(values))
