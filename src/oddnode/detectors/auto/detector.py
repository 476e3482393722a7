"""`Auto`: measure the evidence, learn from the graph how far to trust it, and fuse it."""

import numpy as np

from oddnode.detectors.auto.context import Contexts
from oddnode.detectors.auto.embedding import RANK, fit_embedding
from oddnode.detectors.auto.extremity import extremity, fit_extremity
from oddnode.detectors.auto.fusion import FLAG, Measures, fit_fusion, fuse
from oddnode.detectors.auto.mismatch import fit_mismatch, mismatch
from oddnode.detectors.auto.ring import ring_strength
from oddnode.detectors.base import Detector
from oddnode.detectors.result import Evidence
from oddnode.engine.workers import threads
from oddnode.graph import Graph, Matrix

_SAMPLE = 1 << 14


class Auto(Detector):
    """The detector to run blind."""

    def _fit(self, graph: Graph, features: Matrix) -> Evidence:
        state, rng = self.state_, np.random.default_rng(self.seed_)
        rows = features[np.sort(rng.permutation(graph.n_nodes)[:_SAMPLE])]
        with threads(1):
            state["embedding"] = fit_embedding(graph.edges, features, rows, rng)
            state["extremity"] = fit_extremity(rows, self.encoding_.owners)
        contexts = Contexts(graph.edges, features, state["embedding"])
        with threads(1):
            state["mismatch"] = fit_mismatch(contexts, rng)
        odds = mismatch(state["mismatch"], contexts)
        del contexts
        measures = self._measures(graph, features, *odds)
        state["fusion"] = fit_fusion(measures, state["mismatch"]["trust"], state["extremity"]["heaviness"])
        return self._evidence(measures, odds[1], np.arange(graph.n_nodes))

    def _score(self, graph: Graph, features: Matrix, nodes: np.ndarray) -> Evidence:
        odds = mismatch(self.state_["mismatch"], Contexts(graph.edges, features, self.state_["embedding"]))
        return self._evidence(self._measures(graph, features, *odds), odds[1], nodes)

    def _measures(
        self, graph: Graph, features: Matrix, of_nodes: np.ndarray, of_edges: np.ndarray
    ) -> Measures:
        ring = ring_strength(graph.edges, of_edges)
        return Measures(of_nodes, *ring, *extremity(self.state_["extremity"], features))

    def _evidence(self, measures: Measures, edge_odds: np.ndarray, nodes: np.ndarray) -> Evidence:
        parts = {name: part[nodes] for name, part in fuse(self.state_["fusion"], measures).items()}
        return Evidence(np.sum(list(parts.values()), axis=0), parts, edge_odds)

    def _threshold(self, evidence: Evidence) -> float:
        return FLAG

    def _memory(self, graph: Graph, n_features: int) -> float:
        return (8 * min(n_features + 1, RANK) + 150) * graph.n_nodes + 40 * graph.n_edges
