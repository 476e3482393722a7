"""Two scores that need no training. A detector has to beat them to show that it learnt anything."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from oddnode.columns import Encoding
from oddnode.graph import Graph
from oddnode.graph.flows import with_flows
from oddnode.graph.structure import shared_neighbours, with_structure
from oddnode.matrices import Matrix
from oddnode.storage import Tree

_BLOCK = 16_384
_HUB_CAP = 1024  # triangles are exact unless both ends of an edge have more neighbours


def triangles_or_norm(graph: Graph) -> Tree:
    """The higher of a node's rank by triangles and its rank by attribute norm."""
    triangles = graph.edges.matrix(shared_neighbours(graph.edges, _HUB_CAP)).sum(axis=1, dtype=np.float64)
    norms = row_norms(_values(graph)).astype(np.float32)  # equal norms must tie, in any order of summing
    return {"scores": np.maximum(rankdata(triangles), rankdata(norms)) / graph.n_nodes}


def neighbour_cosine(graph: Graph) -> Tree:
    """Minus the mean cosine between a node's attributes and each neighbour's. A lone node's cosine is 0."""
    rows, adjacency = normalize(_values(graph)), graph.adjacency
    blocks = (slice(start, start + _BLOCK) for start in range(0, graph.n_nodes, _BLOCK))
    totals = np.concatenate([((adjacency[block] @ rows) * rows[block]).sum(axis=1) for block in blocks])
    return {"scores": -totals / np.maximum(graph.degrees, 1)}


YARDSTICKS: dict[str, Callable[[Graph], Tree]] = {
    "triangles-or-norm": triangles_or_norm,
    "neighbour-cosine": neighbour_cosine,
}


def with_columns(graph: Graph) -> Graph:
    """The graph with summaries of its events as columns or, if it has no columns at all, of its structure."""
    graph = with_flows(graph)
    return graph if graph.n_attributes else with_structure(graph)


def _values(graph: Graph) -> Matrix:
    """Numbers as they are, and any other table encoded."""
    graph = with_columns(graph)
    encoding = Encoding.fit(graph, raw=True)
    if encoding.words and not sparse.issparse(graph.attributes):
        return np.nan_to_num(graph.attributes)
    return encoding.transform(graph)
