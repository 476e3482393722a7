"""A complete description to its graph. Nothing is guessed here."""

from dataclasses import replace
from typing import Any

from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io.assembly import assemble
from oddnode.io.edges import load_edges
from oddnode.io.formats.files import checked
from oddnode.io.ids import match_ids, spell_ids
from oddnode.io.nodes import load_nodes
from oddnode.io.notes import listed
from oddnode.io.opening import Opened, Rows
from oddnode.io.parts import Loaded, ends_of
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.description import KINDS, Description, Entry
from oddnode.io.schema.parsing import keyed, parse
from oddnode.io.schema.roles import Roles, distinct_titles, is_by_position


def load(description: Description, opened: Opened) -> Loaded:
    loaded = Loaded()
    for entry in description.edges:
        if entry.rows is not None:
            loaded.edges[entry] = [entry.rows]
            continue
        roles = Roles(opened.table(entry, "edge"), entry)
        loaded.edges[entry] = load_edges(roles, opened.cells.pop(entry, Cells(roles.table)))
    links = {
        names.key(name) for e in description.entries for name, role in e.columns.items() if role == "link"
    }
    for entry in description.nodes:
        if entry.rows is not None:
            loaded.nodes[entry] = entry.rows
            continue
        roles = Roles(opened.table(entry, "node"), entry)
        if (parsed := opened.parsed.pop(entry, None)) is None:
            known = {node for ids in ends_of(loaded.all_edges) if not ids.link for node in ids.texts}
            rows = keyed(roles.table, known, roles.column("id"))
            parsed = parse(rows, {at: roles.of[at] for at in roles.columns(*KINDS)}, entry)
        loaded.nodes[entry], loaded.edges[entry] = load_nodes(roles, parsed, links)
    return loaded


def graph_of(loaded: Loaded) -> Graph:
    nodes = match_ids(loaded)
    if not len(nodes.ids):
        tables = listed(rows.name for rows in loaded.all_edges)
        raise OddnodeError(f"There are no edges in {tables}. Export it again.")
    return assemble(loaded, nodes)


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
        loaded = load(again, opened)
    return assemble(loaded, spell_ids(loaded), as_legs=True).replace(description=description)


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
