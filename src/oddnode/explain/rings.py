"""Rings: flagged nodes that hold together by more than a chance edge."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from oddnode.detectors.structure import HUB_CAP, shared_neighbours
from oddnode.graph import Edges, Graph

_MOST_PEELINGS = 200


def rings(graph: Graph, flagged: np.ndarray) -> list[np.ndarray]:
    """Sets of flagged nodes that are joined by triangles, then those of the rest that lie on cycles.

    So a flagged node with one edge into a ring is no member, and one edge does not merge two rings.
    """
    nodes = np.flatnonzero(flagged)
    among = graph.adjacency[nodes][:, nodes].sorted_indices()
    if among.nnz < 6:
        return []
    edges = Edges.of(among)
    tight = edges.subset(shared_neighbours(edges, HUB_CAP) > 0)
    loose = _on_cycles(among, tight.degrees == 0)
    links = tight.matrix() + edges.subset(loose[edges.sources()] & loose[edges.indices]).matrix()
    return [nodes[members] for members in _components(links)]


def _on_cycles(among: sparse.csr_array, keep: np.ndarray) -> np.ndarray:
    """Peel off nodes with fewer than two kept neighbours, and drop whatever is left without a cycle."""
    for _ in range(_MOST_PEELINGS):
        before, keep = keep, keep & (among @ keep.astype(np.float32) >= 2)
        if np.array_equal(before, keep):
            return keep
    _, component = csgraph.connected_components(among * keep * keep[:, None] > 0, directed=False)
    return keep & (np.bincount(component, keep * (among @ keep.astype(np.float32) - 2)) >= 0)[component]


def _components(links: sparse.csr_array) -> list[np.ndarray]:
    _, component = csgraph.connected_components(links, directed=False)
    linked = np.flatnonzero(np.diff(links.indptr))
    linked = linked[np.argsort(component[linked], kind="stable")]
    return np.split(linked, np.flatnonzero(np.diff(component[linked])) + 1) if len(linked) else []
