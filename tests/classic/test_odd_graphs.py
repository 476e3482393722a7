"""Graphs on which the textbook forms divide by zero, and scores that must not depend on threads."""

import numpy as np
import pytest
from graphs import planted_graph, word_graph
from scipy import sparse

from oddnode import Graph
from oddnode.detectors import detector_class

METHODS = ["dominant", "radar", "anomalous", "lof", "scan", "amen", "ocgnn", "aagnn", "guide", "comga"]
NUMBERS = np.random.default_rng(0).normal(size=(6, 3))
PIECES = sparse.coo_array(
    ([1, 1, 1, 1], ([0, 1, 2, 3], [1, 2, 0, 4])), (6, 6)
)  # a triangle, a pair, a lone node
GRAPHS = {
    "one node": Graph([[0]], [[1.5]]),
    "two nodes": Graph([[0, 1], [1, 0]], NUMBERS[:2]),
    "pieces": Graph(PIECES, NUMBERS),
    "no edges": Graph(np.zeros((6, 6)), NUMBERS),
    "complete": Graph(np.ones((6, 6)), NUMBERS),
    "no attributes": Graph(PIECES),
    "zeros": Graph(PIECES, np.zeros((6, 60))),
    "equal rows": Graph(PIECES, np.ones((6, 3))),
    "large values": Graph(PIECES, 1e6 * NUMBERS),
}


def quick(method, epochs, **settings):
    model = detector_class(method)(**settings)
    return model.set_params(epochs=epochs) if hasattr(model, "epochs") else model


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("raw", [False, True], ids=["encoded", "raw"])
@pytest.mark.parametrize("method", METHODS)
def test_every_node_gets_a_finite_score(method, raw):
    for name, graph in GRAPHS.items():
        scores = quick(method, 3, raw_attributes=raw, n_jobs=1).fit(graph).decision_scores_
        assert np.isfinite(scores).sum() == graph.n_nodes, name


@pytest.mark.parametrize("graph", [planted_graph(1500), word_graph(700)], ids=["table", "words"])
@pytest.mark.parametrize("method", METHODS)
def test_threads_do_not_move_a_score(method, graph):
    one, three = (quick(method, 3, n_jobs=jobs).fit(graph).decision_scores_ for jobs in (1, 3))
    np.testing.assert_allclose(one, three, rtol=1e-6)
