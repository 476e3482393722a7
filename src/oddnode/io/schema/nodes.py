"""The role of every column of a node table."""

from collections.abc import Collection

from oddnode.graph import Column
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.description import KINDS
from oddnode.io.schema.parsing import Parsed, keyed, parse
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.rows import KeyedRows, is_wide
from oddnode.io.schema.times import are_moments, holds_numbers, settle_unit
from oddnode.io.schema.values import Misfit, as_verdicts, is_missing

_MOST_TYPES = 12
_NAMES = ("name", "displayname", "fullname")


def infer_nodes(roles: Roles, known: Collection[str], types: Collection[str]) -> Parsed:
    """Give every column a role. Only parsing a column shows its kind, so that work is returned for loading.

    `known` holds the edges' ids, and `types` the keys of their types.
    """
    table, entry = roles.table, roles.entry
    rows = keyed(table, known, _key(roles, types))
    roles.of[rows.key] = "id"
    for at in roles.free:
        if (why := _unwanted(rows, at)) is not None:
            roles.leave_out(at, why)
    kinds = {at: roles.of.get(at) for at in sorted(roles.free + roles.columns(*KINDS))}
    parsed = parse(rows, kinds, entry)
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


def _key(roles: Roles, types: Collection[str]) -> int | None:
    """The id column, if it is stated or is the only one named like an end of the edges."""
    columns = roles.table.columns
    if roles.columns("id") or len(types) < 2 or any(map(names.is_usual_id, columns)):
        return roles.column("id")
    named = [at for at in roles.free if names.key(names.type_named(columns[at])) in types]
    return next((at for at in named if "name" not in names.words(columns[at])), None)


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
        settle_unit(table, at, Cells(table).time(at, True, entry), entry)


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
