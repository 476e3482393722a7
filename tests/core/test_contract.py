"""What every detector promises."""

import pickle
from functools import cache

import numpy as np
import pytest
import torch
from graphs import build, communities, graph_of_every_kind, planted_graph, word_graph
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import oddnode
from oddnode import Graph, OddnodeError
from oddnode.detectors import METHODS, PRESETS, detector_class
from oddnode.detectors.result import Evidence
from oddnode.graph.events import Events, Relation

PLANTED, WORDS, EVERY_KIND = planted_graph(), word_graph(), graph_of_every_kind()

FLOOR = 0.9  # of ROC-AUC

# The kinds of anomaly that each method is made for. Any other must find nodes unlike their neighbours.
UNLIKE_NEIGHBOURS = ("swapped", "stray", "clique")
FINDS = {
    **dict.fromkeys(("auto", "sl-gad", "sub-cr", "dominant", "guide"), (*UNLIKE_NEIGHBOURS, "extreme")),
    **dict.fromkeys(("comga", "aagnn", "prem"), ("swapped", "stray", "extreme")),
    **dict.fromkeys(("radar", "anomalous", "lof", "ocgnn"), ("extreme",)),
    **dict.fromkeys(("scan", "amen"), ("stray",)),
    "freegad": ("swapped", "stray"),
    "fraudar": ("clique",),
    "midas": (),  # bursts, which need times: see test_midas.py
}


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


def brief(method, **settings):
    """The detector with little training, for the checks that do not concern accuracy."""
    model = detector_class(method)(**settings)
    short = {"steps": 6, "rounds": 4} if "steps" in model.get_params() else {"epochs": 3}
    short |= {"global_epochs": 3, "truncations": 2, "repeats": 1}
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


def changed_by(model, graph):
    """The fields of the graph itself, not of what it was built from, that fitting and scoring change."""
    before = {name: pickle.dumps(arrays) for name, arrays in contents(graph).items()}
    model.fit(graph)
    if model.scores_new_graphs():
        model.assess(graph)
    return [name for name, arrays in contents(graph).items() if pickle.dumps(arrays) != before[name]]


def contents(graph):
    matrix, events = graph.attributes, graph.events
    return {
        "edges": [*graph.edges, graph.degrees],
        "attributes": [matrix.indptr, matrix.indices, matrix.data] if sparse.issparse(matrix) else matrix,
        "nodes": [graph.ids, graph.labels],
        "events": events and [events.sources, events.targets, events.times, *events.values.values()],
    }


def sparse_words():
    return Graph(WORDS.adjacency, sparse.csr_array(WORDS.attributes))


def table_with_events():
    parts, rng = communities(60), np.random.default_rng(0)
    times, amounts = rng.random((2, len(parts.sources)))
    relations = [Relation("payments", amount="amount")]
    events = Events.from_rows(
        60, parts.sources, parts.targets, relations, times=times, values={"amount": amounts}
    )
    return build(parts).replace(events=events)


def test_the_graph_and_global_state_stay_untouched(method):
    torch_state, numpy_state = torch.get_rng_state(), pickle.dumps(np.random.get_bit_generator())
    threads = torch.get_num_threads()
    assert not changed_by(brief(method, n_jobs=1), table_with_events())
    assert not changed_by(brief(method, raw_attributes=True), sparse_words())  # features share its memory
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert pickle.dumps(np.random.get_bit_generator()) == numpy_state
    assert torch.get_num_threads() == threads


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_a_detector_that_writes_to_its_features_would_be_caught():
    class Careless(oddnode.Detector):
        def _fit(self, graph, features):
            torch.from_numpy(features.data).mul_(2)  # PyTorch ignores NumPy's read-only flag
            return Evidence(graph.degrees)

    assert changed_by(Careless(raw_attributes=True), sparse_words()) == ["attributes"]


def test_sparse_and_dense_words_score_alike(method):
    scores = brief(method).fit(sparse_words()).decision_scores_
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


def auc(scores, kind):
    marks = EVERY_KIND.label_kinds[kind]
    compared = (marks == 1) | (EVERY_KIND.labels == 0)
    return roc_auc_score(marks[compared], scores[compared])


def test_at_its_defaults_it_finds_each_kind_of_anomaly_that_it_is_made_for(method):
    model = detector_class(method)().fit(EVERY_KIND)
    for kind in FINDS.get(method, UNLIKE_NEIGHBOURS):
        assert auc(model.decision_scores_, kind) > FLOOR, kind
    assert model.labels_[EVERY_KIND.labels == 0].mean() <= 0.03


def test_degree_and_norm_reach_the_floor_only_on_their_own_kind():
    for clue, own in (
        (EVERY_KIND.degrees, "clique"),
        (np.linalg.norm(EVERY_KIND.attributes, axis=1), "extreme"),
    ):
        assert [kind for kind in EVERY_KIND.label_kinds if auc(clue, kind) > FLOOR] == [own]


def test_a_graph_that_would_not_fit_is_refused_with_the_estimate(method, monkeypatch):
    monkeypatch.setattr("oddnode.memory.available_memory", lambda: 1000)
    with pytest.raises(OddnodeError, match=r"needs about [\d,.]+ [MG]B"):
        brief(method).fit(PLANTED)
