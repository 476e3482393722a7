import numpy as np
import pytest
from graphs import build, communities, planted_graph, word_graph
from sklearn.metrics import roc_auc_score

import oddnode
from oddnode import Auto, OddnodeError


def hidden_fraud(seed):
    """Fraud that only verdicts can reveal: the highest values of one ordinary column."""
    parts = communities(1000, seed)
    column = np.random.default_rng(seed).random(1000)
    parts.attributes, parts.labels = np.column_stack([parts.attributes, column]), (column > 0.9).astype(int)
    return build(parts)


def verdicts(graph, anomalous, normal, seed=0):
    rng, y = np.random.default_rng(seed), np.full(graph.n_nodes, -1)
    for verdict, count in ((1, anomalous), (0, normal)):
        y[rng.choice(np.flatnonzero(graph.labels == verdict), count, replace=False)] = verdict
    return y


@pytest.mark.parametrize("normal", [0, 80])
def test_verdicts_teach_what_the_graph_cannot(normal, tmp_path):
    graph, other = hidden_fraud(0), hidden_fraud(1)
    y = verdicts(graph, 20, normal)
    blind, taught = Auto().fit(graph), Auto().fit(graph, y)
    assert roc_auc_score(graph.labels, blind.decision_scores_) < 0.7
    assert roc_auc_score(graph.labels[y < 0], taught.decision_scores_[y < 0]) > 0.85
    np.testing.assert_allclose(sum(taught.part_scores_.values()), taught.decision_scores_, atol=1e-12)

    taught.save(tmp_path / "model")
    loaded = oddnode.load(tmp_path / "model")
    again, fresh = loaded.assess(graph), loaded.assess(other)
    np.testing.assert_array_equal(again.scores, taught.decision_scores_)
    np.testing.assert_array_equal(again.known, y)
    assert fresh.known is None and roc_auc_score(other.labels, fresh.scores) > 0.85


@pytest.mark.parametrize("make", [planted_graph, word_graph])
@pytest.mark.parametrize("counts", [(1, 0), (2, 3), (4, 10)])
@pytest.mark.parametrize("seed", range(2))
def test_a_few_verdicts_do_no_harm(make, counts, seed):
    graph = make(seed=seed)
    y = verdicts(graph, *counts, seed)
    blind, taught = (Auto(n_jobs=1).fit(graph, given).decision_scores_[y < 0] for given in (None, y))
    assert roc_auc_score(graph.labels[y < 0], taught) >= roc_auc_score(graph.labels[y < 0], blind) - 0.005


def test_a_verdict_overrules_a_flag():
    graph, y = planted_graph(), np.full(300, -1)
    order = Auto().fit(graph).result_.order
    y[order[0]], y[order[-1]] = 0, 1
    model = Auto().fit(graph, y)
    assert model.labels_[order[[0, -1]]].tolist() == [0, 1]
    assert model.assess(graph, order[[0, 1, -1]]).known.tolist() == [0, -1, 1]


@pytest.mark.parametrize("verdict", [-1, 0, 1])
def test_verdicts_that_tell_nothing_apart_change_no_score(verdict):
    graph = planted_graph()
    model = Auto().fit(graph, np.full(300, verdict))
    np.testing.assert_array_equal(model.decision_scores_, Auto().fit(graph).decision_scores_)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 0], "shape"),
        ([0] * 299 + [2], "node '299' is 2"),
        ([np.nan] * 300, "is nan"),
        (["yes"] * 300, "is 'yes'"),
    ],
)
def test_unreadable_verdicts_are_named(y, message):
    with pytest.raises(OddnodeError, match=message):
        Auto().fit(planted_graph(), y)
