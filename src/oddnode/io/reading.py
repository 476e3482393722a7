"""Anything that holds a graph, to a `Graph`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from oddnode.graph import Graph
from oddnode.io import graphs
from oddnode.io.inference import infer
from oddnode.io.loading import graph_of, load
from oddnode.io.opening import Opened
from oddnode.io.schema.description import Description, Entry
from oddnode.io.schema.options import Options
from oddnode.io.schema.sides import infer_prefixes
from oddnode.io.sources import describe_sources


def read_graph(
    source: Any,
    nodes: Any = None,
    *,
    label: str | None = None,
    ignore: Iterable[str] = (),
    directed: bool = False,
    id_column: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    type_column: str | None = None,
    name_column: str | None = None,
    time_column: str | None = None,
    amount_column: str | None = None,
    currency_column: str | None = None,
    event_id_column: str | None = None,
    event_label: str | None = None,
    link_on: Iterable[str] = (),
    bipartite: bool | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read a graph from tables, a description, a graph file or folder, a matrix, networkx or PyG.

    Roles that are not given are inferred, and `graph.notes` says how. A column's name counts in every table
    that has it.

    Parameters
    ----------
    source : path, frame, matrix or graph
        The edges. Several tables go in a list, or in a dict by name. A .toml file is a description.
    nodes : path, frame or matrix, optional
        Attributes, with a row for each node. Several tables go in a list, or in a dict by type of node.
    label : str, optional
        The column of known anomalies, only to measure results. "class=1" also names the anomalous value.
    ignore : list of str
        Columns to leave out.
    directed : bool
        Take direction and repeats as evidence, even where edges have no time and no numbers.
    id_column, type_column, name_column : str, optional
        The columns of the node tables that hold each node's id, type and display name.
    source_column, target_column, time_column, amount_column, currency_column, event_id_column : str, optional
        The columns of the edge tables that hold these.
    event_label : str, optional
        As `label`, for the rows of the edge tables.
    link_on : list of str
        Columns of identifiers, such as phones. Each value becomes a node, linked to the node of its row.
    bipartite : bool, optional
        Whether the two ends of an edge are two types of node. By default their names and ids tell.
    encoding : str, optional
        The encoding of text files that are not in UTF-8, such as "cp1250".

    Returns
    -------
    Graph

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> graph.events.relations[0].amount
    'amount'
    """
    options = Options(
        label=label,
        ignore=_names(ignore),
        link_on=_names(link_on),
        directed=directed,
        bipartite=bipartite,
        encoding=encoding,
        id_column=id_column,
        source_column=source_column,
        target_column=target_column,
        type_column=type_column,
        name_column=name_column,
        time_column=time_column,
        amount_column=amount_column,
        currency_column=currency_column,
        event_id_column=event_id_column,
        event_label=event_label,
    )
    if graphs.is_matrix(source) and graphs.is_matrix(nodes):
        return read_described(Description([Entry(graphs.of_matrices(source, nodes))]), options)
    return read_described(describe_sources(source, nodes), options)


def read_described(description: Description, options: Options) -> Graph:
    """The graph of these sources. Each entry of the description is completed with what was inferred."""
    wholes = [graphs.whole_graph(entry.source) for entry in description.edges]
    is_ready = len(description.entries) == 1 and options == Options()
    if is_ready and wholes and wholes[0] and not (description.rules or description.allowances):
        return wholes[0].graph
    saved = [Description.from_data(whole.graph.description or {}) for whole in wholes if whole]
    for earlier in saved:
        description.rules += [rule for rule in earlier.rules if rule not in description.rules]
        description.allowances += earlier.allowances
    if is_ready and wholes and wholes[0]:
        graph = wholes[0].graph
    else:
        for entry, whole in zip(description.edges, wholes, strict=True):
            entry.source = whole or entry.source
        with Opened() as opened:
            loaded = load(infer(description, options, opened), opened)
            infer_prefixes(loaded)
            graph = graph_of(loaded)
    return _with_description(graph, [*saved, description])


def _with_description(graph: Graph, descriptions: list[Description]) -> Graph:
    """The graph with how all its tables were read, and with what the last description's rules select."""
    edges = [entry for each in descriptions for entry in each.edges if entry.columns]
    nodes = [entry for each in descriptions for entry in each.nodes if entry.columns]
    data = replace(descriptions[-1], edges=edges, nodes=nodes).as_data()
    graph = graph.replace(description=data)
    if not data["rule"] and not data["allow"]:
        return graph
    from oddnode.io.rules import with_rules  # late, since it loads PyArrow

    return with_rules(graph, data["rule"], data["allow"])


def _names(given: Iterable[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())
