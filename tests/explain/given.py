"""A detector whose verdict the test dictates, so that explanations are tested apart from any method."""

import numpy as np

from oddnode import Detector
from oddnode.detectors.result import Evidence


def flagging(graph, flagged, **evidence):
    """A fitted model that flags the nodes at these positions, the first of them highest."""
    scores = np.zeros(graph.n_nodes)
    scores[np.asarray(flagged, int)] = np.linspace(2, 1, len(flagged))

    class Given(Detector):
        def _fit(self, graph, features):
            return Evidence(scores, **evidence)

    return Given(top_k=len(flagged), n_jobs=1).fit(graph)
