"""A complete description to its graph. No role, unit or type is guessed here."""

from dataclasses import replace
from itertools import chain
from typing import Any

from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io.assembly import assemble
from oddnode.io.edges import load_edges
from oddnode.io.formats.files import checked
from oddnode.io.ids import match_ids, spell_ids
from oddnode.io.notes import listed
from oddnode.io.opening import Opened, Rows
from oddnode.io.parts import EdgeRows, NodeRows, ends_of
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.description import Description, Entry
from oddnode.io.schema.nodes import load_nodes, parse_nodes
from oddnode.io.schema.roles import Roles, distinct_titles, is_by_position
from oddnode.io.schema.sides import place_nodes


def load(description: Description, opened: Opened) -> Graph:
    """The graph. Each entry learns what its ids are prefixed with, for the sake of later rows."""
    edges, tables = _rows(description, opened)
    all_edges = list(chain.from_iterable(edges.values()))
    nodes = match_ids(all_edges, [table.ids for table in tables.values()])
    if not len(nodes.ids):
        raise OddnodeError(
            f"There are no edges in {listed(rows.name for rows in all_edges)}. Export it again."
        )
    for entry in description.edges:
        entry.source_prefix = edges[entry][0].source_ids.written_prefix
        entry.target_prefix = "" if (ids := edges[entry][0].target_ids).link else ids.written_prefix
    for entry, table in tables.items():
        entry.prefix = table.ids.written_prefix
    return assemble(all_edges, list(tables.values()), nodes)


def read_again(description: dict[str, Any], edges: list[Any] | dict[str, Any], nodes: Any = None) -> Graph:
    """The graph of later tables, which may have any number of rows, read as the first were.

    `description` is the first graph's. Each table is read by the entry whose columns it has, and an id is
    spelt one way whatever the other rows hold. `nodes` lists node tables, or is True for the first graph's.
    A dict names the tables. A ledger's events keep the marks DEBIT and CREDIT, since a leg may come later.
    """
    named = edges.items() if isinstance(edges, dict) else [(None, table) for table in edges]
    first = Description.from_data(description)
    with Opened() as opened:
        again = Description([_entry_for(table, name, first.edges, "edge", opened) for name, table in named])
        if nodes is True:
            again.nodes = [entry for entry in first.nodes if entry.source is not None]
        elif nodes is not None:
            again.nodes = [_entry_for(table, None, first.nodes, "node", opened) for table in nodes]
        rows, tables = _rows(again, opened)
    prefixes = {table.ids: entry.prefix for entry, table in tables.items()}
    for entry in again.edges:
        prefixes |= {
            rows[entry][0].target_ids: entry.target_prefix,
            rows[entry][0].source_ids: entry.source_prefix,
        }
    all_edges = list(chain.from_iterable(rows.values()))
    found = spell_ids([*ends_of(all_edges), *(table.ids for table in tables.values())], prefixes)
    return assemble(all_edges, list(tables.values()), found, as_legs=True).replace(description=description)


def _rows(
    description: Description, opened: Opened
) -> tuple[dict[Entry, list[EdgeRows]], dict[Entry, NodeRows]]:
    """The edges and links of each entry, and the nodes of each node table."""
    edges, tables = {}, {}
    for entry in description.edges:
        if entry.rows is not None:
            edges[entry] = [entry.rows]
            continue
        roles = Roles(opened.table(entry, "edge"), entry)
        edges[entry] = load_edges(roles, opened.cells.pop(entry, Cells(roles.table)))
    links = {
        names.key(name) for e in description.entries for name, role in e.columns.items() if role == "link"
    }
    for entry in description.nodes:
        if entry.rows is not None:
            tables[entry] = entry.rows
            continue
        roles = Roles(opened.table(entry, "node"), entry)
        if (parsed := opened.parsed.pop(entry, None)) is None:
            ends = ends_of(list(chain.from_iterable(edges.values())))
            parsed = parse_nodes(roles, {node for ids in ends if not ids.link for node in ids.texts})
        tables[entry], edges[entry] = load_nodes(roles, parsed)
        place_nodes(tables[entry].ids, roles, links)
    return edges, tables


def _entry_for(source: Any, title: str | None, entries: list[Entry], rows: Rows, opened: Opened) -> Entry:
    """A copy of the entry whose columns this table has. Labels and what is ignored may be absent."""
    source, faults = checked(source), []
    for described in (entry for entry in entries if entry.columns):
        entry = replace(described, source=source, name=title)
        if entry.header is None and all(map(is_by_position, entry.columns)):
            entry.header = list(entry.columns)
        try:
            table = opened.table(entry, rows)
        except OddnodeError as error:
            faults.append((len(entry.columns), str(error)))
            continue
        titles = distinct_titles(table.columns)
        entry.columns = {name: role for name, role in entry.columns.items() if names.matching(name, titles)}
        absent = [name for name, role in described.columns.items() if name not in entry.columns]
        absent = [name for name in absent if described.columns[name] not in ("ignore", "label")]
        new = [name for name in table.columns if not names.matching(name, list(described.columns))]
        new = [name for name in new if not (names.is_row_number(name) or names.is_label(name))]
        if not absent and not new:
            return entry
        changes = [
            f"{what} {listed(map(repr, found))}"
            for what, found in (("lacks", absent), ("adds", new))
            if found
        ]
        problem = f"{table.name} has other columns than before: it {' and '.join(changes)}"
        faults.append((len(absent) + len(new), f"{problem}. Export it as before, or fit a new model."))
    raise OddnodeError(
        min(faults)[1] if faults else f"The first graph had no table of {rows}s to go by. Give one."
    )
