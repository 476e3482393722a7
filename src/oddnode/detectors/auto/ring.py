"""Ring: a tight knot of edges that the attributes do not explain."""

import numpy as np

from oddnode.detectors.structure import HUB_CAP, shared_neighbours
from oddnode.graph import Edges

_SUSPICIOUS = -np.log(2)  # an edge that is less than twice as likely to be real as random


def ring_strength(edges: Edges, edge_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """√Σ overlap² over each node's suspicious edges, and its clustering among them.

    An edge's overlap is the share of the busier end's suspicious neighbours that the other end has too. So
    a member of a clique of k has about √k, and the triangles that a hub gathers by chance add little.
    """
    suspicious = edges.subset(edge_odds > _SUSPICIOUS)
    degrees = suspicious.degrees.astype(np.float32)
    overlaps = shared_neighbours(suspicious, HUB_CAP)
    clustering = suspicious.matrix(overlaps).sum(axis=1) / np.maximum(degrees * (degrees - 1), 1)
    overlaps /= np.maximum(degrees[suspicious.indices], np.repeat(degrees, suspicious.degrees))
    return np.sqrt(suspicious.matrix(overlaps**2).sum(axis=1), dtype=np.float64), clustering
