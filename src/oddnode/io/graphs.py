"""Sources that are a whole graph already, taken apart so that tables and options can join them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError
from oddnode.graph import Graph, Relation
from oddnode.io.formats import arrays
from oddnode.io.formats.folder import is_graph_folder, read_folder
from oddnode.io.notes import listed
from oddnode.io.parts import Details, EdgeRows, Ids, Links, NodeRows
from oddnode.io.schema import names
from oddnode.io.schema.options import Options
from oddnode.matrices import dense


class Whole(NamedTuple):
    graph: Graph
    cells: Links | None = None  # its edges as they were listed, if the source is a matrix


def is_matrix(source: Any) -> bool:
    return sparse.issparse(source) or (isinstance(source, np.ndarray) and source.dtype.kind in "biuf")


def of_matrices(edges: Any, attributes: Any = None) -> Whole:
    """A dense array with two rows or two columns, but not both, lists edges."""
    pairs = isinstance(edges, np.ndarray) and edges.ndim == 2 and edges.shape.count(2) == 1
    named = {"edges" if pairs else "adjacency": edges, "x": attributes}
    return Whole(*arrays.graph_of_arrays(named, "the matrix"))


def whole_graph(source: Any) -> Whole | None:
    """The graph in a source that needs no tables."""
    if isinstance(source, Graph):
        return Whole(source)
    if isinstance(source, Whole):
        return source
    if isinstance(source, Path):
        if is_graph_folder(source):
            return Whole(read_folder(source))
        found = arrays.load_file(source)
        return None if found is None else Whole(*arrays.graph_of_arrays(found, source.name))
    if hasattr(source, "edge_stores"):
        return Whole(*arrays.graph_of_arrays(arrays.load_pyg(source), "the PyG graph"))
    return of_matrices(source) if is_matrix(source) else None


def taken_apart(graph: Graph, cells: Links | None, options: Options) -> tuple[EdgeRows, NodeRows]:
    if options.bipartite:
        raise OddnodeError("Only the ends of an edge table can be made two types. Leave out --bipartite.")
    nodes = node_rows(graph, cells.name if cells else "the graph", options)
    ids = replace(nodes.ids)  # as a set of its own, so that further node tables are checked against it
    if (events := graph.events) is not None:
        directed = options.directed
        relations = [
            replace(relation, directed=relation.directed or directed) for relation in events.relations
        ]
        options.edge_columns += events.categories
        if options.event_label and events.labels is not None:  # under whatever name it had
            options.edge_columns.append(options.event_label)
        ignored = {names.key(name) for name in options.ignore}
        categories = {name: own for name, own in events.categories.items() if names.key(name) not in ignored}
        marks = None if events.marks is None else events.marks.copy()
        rest = categories, marks, events.labels, events.provenance
        details = Details(events.times, events.dated, dict(events.values), *rest)
        ends = events.sources, events.targets
        return EdgeRows(nodes.name, ids, ids, *ends, relations, events.relation_codes, details), nodes
    if cells is None:
        if options.directed:
            raise OddnodeError("This graph has lost its directions. Read its edge table as directed instead.")
        once = graph.edges.sources() < graph.edges.indices
        return EdgeRows(nodes.name, ids, ids, graph.edges.sources()[once], graph.edges.indices[once]), nodes
    edges = EdgeRows(nodes.name, ids, ids, cells.sources, cells.targets)
    if options.directed:
        edges.relations = [Relation(nodes.name, amount=next(iter(cells.numbers), None))]
        edges.details.values = cells.numbers
    return edges, nodes


def matrix_rows(attributes: Any, options: Options) -> NodeRows:
    """A matrix of attributes, whose ids are its row numbers."""
    n = attributes.shape[0] if attributes.ndim else 0
    return node_rows(Graph(sparse.coo_array((n, n)), attributes), "the matrix", options)


def node_rows(graph: Graph, name: str, options: Options) -> NodeRows:
    """The graph's nodes, without the columns that the options name as the label or to ignore."""
    own, label = [column.name for column in graph.columns], options.label
    for asked in filter(
        None, (options.type_column, options.name_column, options.time_column, *options.link_on)
    ):
        if names.matching(asked, own):
            raise OddnodeError(
                f"{asked!r} is an attribute of {name} already. Give it a role where it is a table."
            )
    options.node_columns += own
    labels, label_at = graph.labels, names.matching(label, own) if label else []
    if label_at:
        labels = _label_column(graph, label_at[0])
    elif label and labels is not None:  # under whatever name it had, this is the graph's label
        options.node_columns.append(label)
    dropped = {at for ignored in options.ignore for at in names.matching(ignored, own)} | set(label_at)
    kept = [at for at in range(len(own)) if at not in dropped]
    return NodeRows(
        name,
        Ids(name, list(map(str, graph.ids.tolist())), graph.ids.dtype.kind in "iu"),
        [graph.columns[at] for at in kept],
        graph.attributes[:, kept] if dropped else graph.attributes,
        labels,
        dict(graph.label_kinds),
        graph.types,
        graph.type_names,
        graph.names,
        [f"Left out of {name}: {listed(own[at] for at in sorted(dropped))}."] if dropped else [],
    )


def _label_column(graph: Graph, at: int) -> np.ndarray:
    values = dense(graph.attributes[:, [at]]).ravel()
    if graph.columns[at].levels or not np.isin(values := np.nan_to_num(values, nan=-1), (-1, 0, 1)).all():
        raise OddnodeError(
            f"The column {graph.columns[at].name!r} holds more than 0 and 1. Name another label."
        )
    return values
