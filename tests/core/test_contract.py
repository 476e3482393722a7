"""What every detector promises."""

from functools import cache

import numpy as np
import pytest
import torch
from graphs import communities, planted_graph, word_graph
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import oddnode
from oddnode import Graph, OddnodeError
from oddnode.detectors import METHODS, PRESETS, detector_class

pytestmark = pytest.mark.parametrize("method", METHODS)
PLANTED, WORDS = planted_graph(), word_graph()


def brief(method, **settings):
    """The detector with little training, for the checks that do not concern accuracy."""
    model = detector_class(method)(**settings)
    short = {"steps": 6, "rounds": 4} if "steps" in model.get_params() else {"epochs": 3}
    return model.set_params(**{name: short[name] for name in short.keys() & model.get_params().keys()})


@cache
def fitted(method, words=False):
    return brief(method).fit(WORDS if words else PLANTED)


def test_it_clones_and_has_every_preset(method):
    cls = detector_class(method)
    assert getattr(oddnode, cls.__name__) is cls
    copy = clone(fitted(method))
    assert copy.get_params() == fitted(method).get_params()
    assert not hasattr(copy, "decision_scores_")
    assert all(cls.preset(name).check().raw_attributes for name in PRESETS)


@pytest.mark.parametrize("words", [False, True])
def test_a_seed_fixes_the_scores_for_any_number_of_threads(method, words):
    graph, scores = WORDS if words else PLANTED, fitted(method, words).decision_scores_
    np.testing.assert_array_equal(brief(method).fit(graph).decision_scores_, scores)
    np.testing.assert_allclose(
        brief(method, n_jobs=1).fit(graph).decision_scores_, scores, rtol=1e-4, atol=1e-4
    )


def test_labels_and_row_order_change_nothing(method):
    order = np.random.default_rng(0).permutation(PLANTED.n_nodes)
    shuffled = Graph(PLANTED.adjacency[order][:, order], PLANTED.attributes[order], ids=order)
    np.testing.assert_array_equal(
        brief(method).fit(shuffled).decision_scores_, fitted(method).decision_scores_
    )


def test_input_and_global_state_stay_untouched(method):
    adjacency, attributes = WORDS.adjacency.copy(), sparse.csr_array(WORDS.attributes)
    graph, torch_state, threads = Graph(adjacency, attributes), torch.get_rng_state(), torch.get_num_threads()
    scores = brief(method, n_jobs=1).fit(graph).decision_scores_
    assert (adjacency != WORDS.adjacency).nnz == 0
    assert (attributes.toarray() == WORDS.attributes).all()
    assert attributes.data.flags.writeable
    assert graph.replace().fingerprint == Graph(adjacency, attributes).fingerprint
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert torch.get_num_threads() == threads
    np.testing.assert_allclose(scores, fitted(method, True).decision_scores_, rtol=1e-3, atol=1e-3)


def awkward_graphs():
    parts = communities(40)
    values, ends = parts.attributes, (parts.sources, parts.targets, 40)
    holed = values.copy()
    holed[0, 0], holed[1], holed[:, 2] = np.nan, 0, 7
    yield "a triangle, a pair and a lone node", Graph.from_edges([0, 1, 2, 3], [1, 2, 0, 4], 6, values[:6])
    yield "one node", Graph(np.zeros((1, 1)), values[:1])
    yield "an empty cell, a zero row and a constant column", Graph.from_edges(*ends, holed)
    yield "identical rows", Graph.from_edges(*ends, np.ones((40, 3)))
    yield "one column", Graph.from_edges(*ends, values[:, 0])
    yield "only zeros", Graph.from_edges(*ends, sparse.csr_array((40, 100)))
    yield "no edges", Graph(np.zeros((40, 40)), values)
    yield "no attributes", Graph.from_edges(*ends)


def test_awkward_graphs_get_finite_scores(method):
    for name, graph in awkward_graphs():
        model = brief(method).fit(graph)
        assert model.decision_scores_.shape == model.labels_.shape == (graph.n_nodes,), name
        assert np.isfinite([*model.decision_scores_, model.threshold_]).all(), name


def test_a_saved_model_is_whole(method, tmp_path):
    model = fitted(method)
    model.save(tmp_path / "model")
    loaded = oddnode.load(tmp_path / "model")
    assert (type(loaded), loaded.get_params(), loaded.threshold_) == (
        type(model),
        model.get_params(),
        model.threshold_,
    )
    np.testing.assert_array_equal(loaded.decision_scores_, model.decision_scores_)
    if not model.scores_new_graphs():
        with pytest.raises(OddnodeError, match="only the graph that it was fitted on"):
            loaded.decision_function(PLANTED)
        return
    np.testing.assert_allclose(
        loaded.decision_function(PLANTED), model.decision_scores_, rtol=1e-4, atol=1e-4
    )
    grown = planted_graph(400, seed=1)
    chosen = loaded.decision_function(grown, nodes=[399, 5])
    np.testing.assert_allclose(chosen, model.decision_function(grown)[[399, 5]], rtol=1e-4, atol=1e-4)


def test_flags_follow_the_threshold_or_the_quota(method):
    model = fitted(method)
    np.testing.assert_array_equal(model.labels_, model.decision_scores_ > model.threshold_)
    assert brief(method, contamination=0.1).fit_predict(PLANTED).sum() == 30


def test_it_finds_the_planted_anomalies_that_it_is_made_for(method):
    parts = communities(planted=True)
    parts.attributes[parts.swapped] *= 3  # odd in themselves too, for the methods that see no edges
    graph = Graph.from_edges(parts.sources, parts.targets, 300, parts.attributes)
    if method in ("scan", "amen"):  # they look for loose neighbourhoods, which need tight ones around them
        group, words = np.arange(300) // 10, np.eye(30)[np.arange(300) // 10]
        adjacency, strays = group[:, None] == group, parts.swapped
        adjacency[strays], adjacency[:, strays] = np.random.default_rng(0).random((5, 300)) < 0.03, False
        graph = Graph(adjacency, words)
    model = brief(method).set_params(epochs=20) if method == "comga" else detector_class(method)()
    scores, normal = model.fit(graph).decision_scores_, np.flatnonzero(parts.labels == 0)
    aucs = [
        roc_auc_score([1] * len(kind) + [0] * len(normal), scores[np.append(kind, normal)])
        for kind in (parts.swapped, parts.clique)
    ]
    assert max(aucs) > 0.85
    assert method not in ("auto", "scala") or min(aucs) > 0.95


def test_a_graph_that_would_not_fit_is_refused_with_the_estimate(method, monkeypatch):
    monkeypatch.setattr("oddnode.memory.available_memory", lambda: 1000)
    with pytest.raises(OddnodeError, match=r"needs about [\d,.]+ [MG]B"):
        brief(method).fit(PLANTED)
