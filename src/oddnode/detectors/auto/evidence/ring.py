"""Ring: a tight knot of edges, above all of edges that the attributes do not explain."""

from functools import partial
from typing import NamedTuple

import numpy as np

from oddnode.detectors.auto.calibration import Measure, unjudged
from oddnode.detectors.auto.evidence.mismatch import Mismatch
from oddnode.detectors.auto.scales import LIFT, SEVERAL
from oddnode.detectors.auto.scene import Kind
from oddnode.engine.workers import NODES_PER_TASK, map_ranges
from oddnode.graph import Edges
from oddnode.graph.checks import undirected
from oddnode.graph.structure import HUB_CAP, kept_entries
from oddnode.kernels import kernel
from oddnode.kernels.triangles import closed_edges
from oddnode.storage import Tree

_FAINT = 0.01  # the trust in triangles, which honest friends make too
_HUB = 4 * HUB_CAP  # neighbours: a node with more is in no knot
_LEAST = 1.2  # strength, of which a triangle of friends has under 1
_LEAST_KNOT = 1.9  # that of a clique of seven: a few friends and their employer make smaller ones
_PEELINGS = 3  # of a knot: each drops the stray edges that the last one exposed


class Triangles(NamedTuple):
    """What the triangles of some edges say about each node."""

    strength: np.ndarray  # about √k for a member of a clique of k; those that a hub gathers add little
    clustering: np.ndarray
    cliquishness: float  # 1 or, if linked nodes usually share over a third of their neighbours, more
    tight: np.ndarray  # the tight edges, as `closed_edges` lists them


class Ring(Kind):
    name, meaning = "ring", "is in a tight knot of nodes"
    is_pattern = False

    def measure(self, state: Tree) -> dict[str, Measure]:
        mismatch, edges = self.scene.kind(Mismatch), self.scene.graph.edges
        degrees = self.scene.graph.degrees
        of_all = of_suspicious = _triangles(edges, degrees)
        if mismatch.edge_odds is not None:
            suspicious = kept_entries(edges, partial(_is_suspicious, edges, mismatch.edge_odds))
            of_suspicious = _triangles(suspicious, degrees)
        of_knots = _triangles(_knots(of_all.tight, len(degrees)), degrees)
        linked = np.where(self.scene.is_identifier, np.float32(np.nan), np.float32(1))
        knot = linked * of_knots.strength * of_knots.clustering**2
        # Where friends of friends are friends anyway, ask for more.
        least_knot = max(_LEAST * of_all.cliquishness, _LEAST_KNOT)
        least_ring = _LEAST * of_suspicious.cliquishness**2
        # A few triangles tell something only as far as the attributes tell nothing.
        trust = _FAINT * (1 - mismatch.trust)
        return {
            "knot": _measure(knot, least_knot, trust),
            "ring": _measure(linked * of_suspicious.strength, least_ring, trust),
            "clustering": unjudged(linked * of_suspicious.clustering),
        }


def _measure(strength: np.ndarray, least: float, trust: float) -> Measure:
    return Measure(strength, unit=least / 6, least=least, trust=trust)


def _is_suspicious(edges: Edges, log_odds: np.ndarray, start: int, stop: int) -> np.ndarray:
    """An edge that is less than twice as likely to be real as random."""
    return log_odds[edges.indptr[start] : edges.indptr[stop]] > -np.log(2)


def _triangles(edges: Edges, all_degrees: np.ndarray) -> Triangles:
    """`edges` may be a part of a graph that has `all_degrees`."""
    sums, tight = np.zeros((len(all_degrees), 3), np.float32), []
    n_entries = max(float(all_degrees.sum()), 1)
    # In a random graph with these degrees, two nodes share the product of their degrees times this.
    by_chance = float(np.square(all_degrees, dtype=np.float64).sum()) / n_entries**2
    task = partial(closed_edges, edges, _HUB)
    for closed in map_ranges(task, len(all_degrees), NODES_PER_TASK, "Counting triangles"):
        _add_up(closed, edges.indptr, all_degrees, n_entries, sums)
        tight.append(_tight(closed[closed["shared"] >= SEVERAL], all_degrees, by_chance))
    squares, closed_pairs, closedness = sums.T
    degrees = edges.degrees.astype(np.float32)
    clustering = closed_pairs / np.maximum(degrees * (degrees - 1), 1)
    usual_overlap = float(np.median(closedness[:: len(sums) // 100_000 + 1]))
    return Triangles(np.sqrt(squares), clustering, max(3 * usual_overlap, 1), np.concatenate(tight))


def _tight(closed: np.ndarray, degrees: np.ndarray, by_chance: float) -> np.ndarray:
    """The edges, but for those of hubs, whose ends share far more neighbours than chance gives."""
    busier, other, shared = degrees[closed["busier"]], degrees[closed["other"]], closed["shared"]
    # Few pairs of a small graph can share thrice what chance gives. Half that will do for a large overlap.
    lift = np.where(4 * shared >= busier, LIFT / 2, LIFT)
    return closed[(busier <= _HUB) & (shared > lift * by_chance * busier * other)]


def _knots(tight: np.ndarray, n_nodes: int) -> Edges:
    """The tight edges that lie on several triangles of tight edges."""
    for _ in range(_PEELINGS if len(tight) else 0):
        task = partial(closed_edges, undirected(tight["busier"], tight["other"], n_nodes), _HUB)
        blocks = map_ranges(task, n_nodes, NODES_PER_TASK)
        tight = np.concatenate([closed[closed["shared"] >= SEVERAL - 1] for closed in blocks])
    return undirected(tight["busier"], tight["other"], n_nodes)


@kernel
def _add_up(
    closed: np.ndarray, indptr: np.ndarray, all_degrees: np.ndarray, n_entries: float, sums: np.ndarray
) -> None:
    """Add to both ends of each edge its squared overlap, its triangles, and its share of possible ones."""
    for edge in closed:
        most = indptr[edge.busier + 1] - indptr[edge.busier]
        fewest = indptr[edge.other + 1] - indptr[edge.other]
        linked_by_degree = (all_degrees[edge.busier] * all_degrees[edge.other] / n_entries) ** 2
        overlap = edge.shared / most * max(1 - linked_by_degree, 0)
        for node, degree in ((edge.busier, most), (edge.other, fewest)):
            sums[node, 0] += overlap**2
            sums[node, 1] += edge.shared
            sums[node, 2] += edge.shared / (fewest - 1) / degree
