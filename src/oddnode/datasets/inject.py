"""Plant anomalies in a clean graph, and label them."""

from collections.abc import Mapping
from numbers import Integral

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.graph.flows import with_flows
from oddnode.matrices import Matrix, frozen
from oddnode.memory import require_memory

KINDS = ("standard", "subtle")
_DEFAULT_SHARE = 0.0275  # of the nodes, for each kind: the papers' 75 in Cora


def inject(
    graph: Graph,
    kind: str = "standard",
    *,
    count: int | None = None,
    clique_size: int = 15,
    candidates: int = 50,
    seed: int = 0,
) -> Graph:
    """Plant "structure" and "attribute" anomalies in a copy of a graph, and label them.

    Parameters
    ----------
    graph : Graph
        With attributes. Nodes that are labelled anomalous already keep their label.
    kind : {"standard", "subtle"}, default "standard"
        "standard" (Ding et al. 2019) joins some nodes into cliques, and gives others the attributes of a
        far-off node. "subtle" leaves no clue in degree or attribute norm: some nodes have each edge moved
        to a random node, and others swap attributes in a cycle.
    count : int, optional
        How many anomalies of each of the two kinds. By default about 2.75% of the nodes.
    clique_size : int, default 15
        The size of the standard injection's cliques. It must divide `count`.
    candidates : int, default 50
        The standard injection copies the farthest of this many random nodes.
    seed : int, default 0
        The same arguments give the same graph.

    Returns
    -------
    Graph
        With `labels`, and with `label_kinds` for "structure" and "attribute". Planted edges have no time or
        amount, so the copy has no `events`: each node's are summarised in further columns.

    Examples
    --------
    >>> import oddnode
    >>> clean = oddnode.read_graph("payments.csv", nodes="accounts.csv", ignore=["is_fraud"])
    >>> planted = oddnode.inject(clean, "subtle", count=10)
    >>> int(planted.labels.sum()), list(planted.label_kinds)
    (20, ['structure', 'attribute'])
    """
    if kind not in KINDS:
        raise unknown("kind of injection", kind, KINDS)
    _require_whole(clique_size=(clique_size, 2), candidates=(candidates, 1), seed=(seed, 0))
    group = clique_size if kind == "standard" else 1
    count = max(group * round(_DEFAULT_SHARE * graph.n_nodes / group), group, 2) if count is None else count
    _require_whole(count=(count, 2))
    if count % group:
        raise OddnodeError(
            f"count is {count}, which cliques of {group} don't fill. Use a multiple of {group}."
        )
    graph = with_flows(graph).replace(events=None)  # the old events would contradict the new edges
    if not graph.n_attributes:
        raise OddnodeError("The graph has no attributes to make anomalous. Give it a node table.")

    rng = np.random.default_rng(seed)
    structural, attribute = _choose(rng, graph, count, linked=kind == "subtle")
    copied_from = np.arange(graph.n_nodes)
    if kind == "standard":
        require_memory(60 * count * clique_size, "Injecting these cliques", "Ask for smaller ones.")
        added = clique_edges(structural.reshape(-1, clique_size))
        sources, targets = np.hstack([[graph.edges.sources(), graph.edges.indices], added])
        copied_from[attribute] = _farthest(rng, graph.attributes, attribute, candidates)
    else:
        sources, targets = _rewire(rng, graph, structural)
        copied_from[attribute] = np.roll(attribute, 1)
    changed = Graph.from_edges(sources, targets, graph.n_nodes, graph.attributes[copied_from])
    note = f"Injected {count:,} structure and {count:,} attribute anomalies ({kind}, seed {seed})."
    graph = graph.replace(edges=changed.edges, attributes=changed.attributes, notes=(*graph.notes, note))
    return labelled(graph, {"structure": structural, "attribute": attribute})


def clique_edges(cliques: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of every edge among the nodes of each row."""
    first, second = np.triu_indices(cliques.shape[1], 1)
    return cliques[:, first].ravel(), cliques[:, second].ravel()


def labelled(graph: Graph, planted: Mapping[str, np.ndarray]) -> Graph:
    """The graph with the nodes of each kind marked anomalous, beside any that were."""
    normal = np.zeros(graph.n_nodes, np.int8)

    def marked(marks: np.ndarray | None, nodes: np.ndarray) -> np.ndarray:
        marks = (normal if marks is None else marks).copy()
        marks[nodes] = 1
        return frozen(marks)

    kinds = {kind: marked(graph.label_kinds.get(kind), nodes) for kind, nodes in planted.items()}
    labels = marked(graph.labels, np.concatenate(list(planted.values())))
    return graph.replace(labels=labels, label_kinds={**graph.label_kinds, **kinds})


def _require_whole(**settings: tuple[object, int]) -> None:
    for name, (value, low) in settings.items():
        if not isinstance(value, Integral) or value < low:
            raise OddnodeError(f"{name} is {value!r}. Set it to a whole number of at least {low}.")


def _choose(rng: np.random.Generator, graph: Graph, count: int, linked: bool) -> np.ndarray:
    """Two rows of `count` distinct nodes that are not anomalous yet and, if `linked`, have an edge."""
    free = graph.degrees > 0 if linked else np.ones(graph.n_nodes, bool)
    free = np.flatnonzero(free if graph.labels is None else free & (graph.labels != 1))
    if 2 * count >= len(free):
        raise OddnodeError(
            f"{count:,} anomalies of each kind need more than {2 * count:,} normal nodes"
            f"{' with an edge' if linked else ''}, and the graph has {len(free):,}. "
            f"Lower the count{'' if linked else ' and the clique size'}."
        )
    return rng.choice(free, (2, count), replace=False)


def _farthest(rng: np.random.Generator, attributes: Matrix, nodes: np.ndarray, candidates: int) -> np.ndarray:
    """For each node, the farthest in Euclidean distance of some random others. Empty cells don't count."""
    n = attributes.shape[0]
    own = attributes[nodes]
    best, farthest = nodes, np.full(len(nodes), -1.0)
    for _ in range(candidates):
        others = (nodes + rng.integers(1, n, len(nodes))) % n
        squares = (attributes[others] - own) ** 2
        values = squares.data if sparse.issparse(squares) else squares
        values[np.isnan(values)] = 0
        distances = squares.sum(axis=1)
        best, farthest = np.where(distances > farthest, others, best), np.maximum(distances, farthest)
    return best


def _rewire(rng: np.random.Generator, graph: Graph, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges, with those of `nodes` moved to distinct random nodes outside that set."""
    outside = np.ones(graph.n_nodes, bool)
    outside[nodes] = False
    sources, targets = graph.edges.sources(), graph.edges.indices
    kept = outside[sources] & outside[targets]
    outsiders = np.flatnonzero(outside)
    degrees = np.minimum(graph.degrees[nodes], len(outsiders))
    moved = [rng.choice(outsiders, degree, replace=False) for degree in degrees]
    return np.append(sources[kept], np.repeat(nodes, degrees)), np.concatenate([targets[kept], *moved])
