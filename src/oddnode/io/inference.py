"""Tables and options to a description that leaves nothing open."""

from itertools import chain
from pathlib import Path

from oddnode.io import graphs
from oddnode.io.edges import sides_of
from oddnode.io.formats import networks
from oddnode.io.formats.markup import CAPTION
from oddnode.io.opening import Opened
from oddnode.io.parts import Ids
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.description import Description, Entry
from oddnode.io.schema.edges import infer_edges, missing_columns
from oddnode.io.schema.node_types import end_types, infer_node_types
from oddnode.io.schema.nodes import infer_nodes
from oddnode.io.schema.options import Options
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.shapes import check_not_nodes, flat_table_key


def infer(description: Description, options: Options, opened: Opened) -> Description:
    """Complete each entry. If that fails, they hold what was found so far.

    Every table is opened first, so that a misspelt option is refused before the long work of reading.
    """
    for entry in description.entries:
        entry.encoding = options.encoding or entry.encoding
    _take_graphs_apart(description, options, opened)
    edge_tables = _edge_tables(description, options, opened)
    node_tables = [_node_table(entry, options, opened) for entry in description.nodes if entry.rows is None]
    options.check_all_used()
    try:
        for roles in edge_tables:
            infer_edges(roles, opened.cells.setdefault(roles.entry, Cells(roles.table)), options.bipartite)
        if node_tables:
            ends = [entry.rows.source_ids for entry in description.edges if entry.rows is not None]
            for roles in edge_tables:
                ends += sides_of(roles, *opened.cells[roles.entry].spellings(*roles.ends))[0]
            links = [roles.titles[at] for roles in edge_tables + node_tables for at in roles.columns("link")]
            _infer_node_tables(node_tables, list(dict.fromkeys(ends)), links, options, opened)
    finally:
        for roles in edge_tables + node_tables:
            roles.record()
    return description


def _take_graphs_apart(description: Description, options: Options, opened: Opened) -> None:
    """A source that is a whole graph becomes one entry of edges and one of nodes."""
    nodes = []
    for entry in description.edges:
        if whole := graphs.whole_graph(entry.source):
            entry.rows, node_rows = graphs.taken_apart(*whole, options)
            nodes.append(Entry(None, rows=node_rows))
        elif networks.is_network(source := entry.source):
            is_file = isinstance(source, Path)
            network = networks.load_network(opened.db, source, entry.encoding) if is_file else source
            name = source.name if is_file else "the networkx graph"
            entry.source, table = networks.network_tables(opened.db, network, name)
            entry.source.oriented, entry.name = network.is_directed(), None
            node_key, source_key, target_key = networks.KEYS
            entry.columns = {source_key: "source", target_key: "target"}
            nodes.append(Entry(table, columns={node_key: "id"}, type=""))
            if CAPTION in table.columns:
                nodes[-1].name_column, nodes[-1].columns[CAPTION] = CAPTION, "ignore"
    for entry in description.nodes:
        if graphs.is_matrix(entry.source):
            entry.rows = graphs.matrix_rows(entry.source, options)
    description.nodes[:0] = nodes


def _edge_tables(description: Description, options: Options, opened: Opened) -> list[Roles]:
    """A lone table with a row for each node and columns to link on turns out to be a node table."""
    found = []
    for entry in [entry for entry in description.edges if entry.rows is None]:
        table = opened.table(entry, "edge", options.named_in("edge"))
        is_lone = description.entries == [entry] and not entry.columns
        if is_lone and (key := flat_table_key(table, options)) is not None:
            description.nodes.append(description.edges.pop())
            options.id_column = options.id_column or table.columns[key]
            break
        if entry.sql is None and not entry.columns and (sql := missing_columns(table, options)):
            entry.sql, entry.place = sql, f"{table.name}, read as {sql!r}"
            options.edge_columns += table.columns
            entry.notes.append(f"{table.name} is read as: {sql}")
            table = opened.apply_sql(entry)
        found.append(roles := Roles(table, entry))
        options.state_for_edges(roles)
        if len(description.edges) > 1:
            check_not_nodes(roles)
    return found


def _node_table(entry: Entry, options: Options, opened: Opened) -> Roles:
    roles = Roles(opened.table(entry, "node", options.named_in("node")), entry)
    if entry.name_column == CAPTION:
        roles.leave_out(roles.table.find(CAPTION), "")
    options.state_for_nodes(roles)
    return roles


def _infer_node_tables(
    tables: list[Roles], ends: list[Ids], links: list[str], options: Options, opened: Opened
) -> None:
    known, types = set(chain.from_iterable(ids.texts for ids in ends)), end_types(ends)
    for roles in tables:
        opened.parsed[roles.entry] = infer_nodes(roles, known, types)
    link_types = {names.key(link): link.lower() for link in links}
    ids = [opened.parsed[roles.entry].rows.ids for roles in tables]
    infer_node_types(tables, ids, types, link_types, options.bipartite)
