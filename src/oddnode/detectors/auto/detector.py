"""`Auto`: measure the evidence, learn from the graph how far to trust it, and fuse it."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from oddnode.detectors.auto.context import Contexts
from oddnode.detectors.auto.embedding import RANK, fit_embedding
from oddnode.detectors.auto.extremity import extremity, fit_extremity
from oddnode.detectors.auto.fusion import FLAG, Measures, fit_fusion, fuse
from oddnode.detectors.auto.mismatch import fit_mismatch, mismatch
from oddnode.detectors.auto.notes import trust_notes
from oddnode.detectors.auto.ring import fit_tightness, overlaps, rings
from oddnode.detectors.auto.verdicts import Clues, apply_verdicts, checked_verdicts, fit_verdicts
from oddnode.detectors.base import Detector
from oddnode.detectors.result import Evidence
from oddnode.engine.workers import threads
from oddnode.graph import Graph, Matrix

_SAMPLE = 1 << 14


class Auto(Detector):
    """The detector to run blind. It has no settings of its own; docs/auto.md explains it.

    The score is the sum of three parts: "mismatch" (a node is unlike its context), "ring" (it is in a knot
    of unlikely edges) and "extremity" (its attributes are far from everyone's). `trust_` says how far the
    graph let each be trusted. `fit(graph, y)` takes verdicts, 1 for anomalous, 0 for normal and -1 for
    unknown, which add a fourth part, "verdicts".
    """

    takes_verdicts: ClassVar[bool] = True

    @property
    def trust_(self) -> dict[str, float]:
        self._fitted()
        return dict(self.state_["fusion"]["trust"])

    def _fit(self, graph: Graph, features: Matrix) -> Evidence:
        return self._evidence(graph, *self._calibrate(graph, features))

    def _learn_verdicts(self, graph: Graph, features: Matrix, y: Any) -> Evidence:
        verdicts = checked_verdicts(y, graph)
        measures, edge_odds = self._calibrate(graph, features)
        evidence = self._evidence(graph, measures, edge_odds)
        clues = Clues(graph, features, self.state_["embedding"], measures, evidence.scores)
        with threads(1):
            self.state_["verdicts"] = fit_verdicts(clues, verdicts, self.seed_)
        return apply_verdicts(self.state_["verdicts"], clues, evidence)

    def _score(self, graph: Graph, features: Matrix, nodes: np.ndarray) -> Evidence:
        measures, edge_odds = self._measure(graph, features)
        evidence = self._evidence(graph, measures, edge_odds)
        if "verdicts" in self.state_:
            clues = Clues(graph, features, self.state_["embedding"], measures, evidence.scores)
            evidence = apply_verdicts(self.state_["verdicts"], clues, evidence)
        parts = {name: part[nodes] for name, part in evidence.parts.items()}
        known = None if evidence.known is None else evidence.known[nodes]
        return replace(evidence, scores=evidence.scores[nodes], parts=parts, known=known)

    def _calibrate(self, graph: Graph, features: Matrix) -> tuple[Measures, np.ndarray]:
        """As `_measure`, while learning what is usual in this graph.

        Fits use one thread, since rounding that varied with threads could tip an edge into a ring.
        """
        state, rng = self.state_, np.random.default_rng(self.seed_)
        rows = features[np.sort(rng.permutation(graph.n_nodes)[:_SAMPLE])]
        with threads(1):
            state["embedding"] = fit_embedding(graph.edges, features, rows, rng)
            state["extremity"] = fit_extremity(rows, self.encoding_.owners, rng)
        measures, edge_odds = self._measure(graph, features, rng)
        state["fusion"] = fit_fusion(measures, state["mismatch"]["trust"], self.encoding_.words)
        return measures, edge_odds

    def _measure(
        self, graph: Graph, features: Matrix, rng: np.random.Generator | None = None
    ) -> tuple[Measures, np.ndarray]:
        """The measures of every node, and each entry's log-odds. Given `rng`, it fits on the way."""
        state = self.state_
        contexts = Contexts(graph.edges, features, state["embedding"])
        if rng is not None:
            with threads(1):
                state["mismatch"] = fit_mismatch(contexts, rng)
        node_odds, edge_odds = mismatch(state["mismatch"], contexts)
        del contexts  # the largest thing held
        overlap = overlaps(graph.edges)
        if rng is not None:
            state["tightness"] = fit_tightness(overlap)
        knots = rings(graph.edges, edge_odds, overlap > float(state["tightness"]))
        return Measures(node_odds, *knots, *extremity(state["extremity"], features)), edge_odds

    def _evidence(self, graph: Graph, measures: Measures, edge_odds: np.ndarray) -> Evidence:
        parts = fuse(self.state_["fusion"], measures)
        scores = np.sum(list(parts.values()), axis=0)
        ring = parts["ring"].astype(np.float32)  # an edge inside a ring is suspect, however alike its ends
        edge_scores = edge_odds + np.minimum(np.repeat(ring, graph.degrees), ring[graph.edges.indices])
        return Evidence(scores, parts, edge_scores, notes=trust_notes(self.state_["fusion"]))

    def _threshold(self, evidence: Evidence) -> float:
        return FLAG

    def _memory(self, graph: Graph, n_features: int) -> float:
        return (8 * min(n_features + 1, RANK) + 150) * graph.n_nodes + 40 * graph.n_edges
