import subprocess
import sys

import numpy as np
import pytest
from graphs import data_file, planted_graph, word_graph
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import rankdata
from sklearn import metrics

from oddnode import Column, Graph, Result, read_graph
from oddnode.bench.yardsticks import YARDSTICKS, neighbour_cosine, triangles_or_norm
from oddnode.metrics import Ranking, measure, measure_scores


def labelled(labels, **kinds):
    return Graph(np.zeros((len(labels),) * 2), labels=labels, label_kinds=kinds)


def result(scores, nodes=None, **rest):
    nodes = np.arange(len(scores)) if nodes is None else np.array(nodes)
    return Result(
        np.array(scores, float), nodes=nodes, flagged=nodes < 0, threshold=0, fingerprint="", **rest
    )


def test_each_metric_on_a_worked_example():
    graph = labelled([1, 0, 1, 0, 0], a=[1, 0, 0, 0, 0], b=[0, 0, 1, 0, 0], none=[0] * 5)
    expected = {
        "roc_auc": 5 / 6,
        "average_precision": 5 / 6,
        "precision_at_k": 0.5,
        "auc_a": 1,
        "auc_b": 2 / 3,
    }
    assert measure(graph, result([5, 4, 3, 2, 1])) == pytest.approx(expected)


def test_unknown_labels_and_known_nodes_are_left_out():
    graph = labelled([-1, 0, 1, 0, 1])
    assert measure(graph, result([9, 8, 3, 2, 1], known=np.array([-1, 0, -1, -1, 1])))["roc_auc"] == 1
    assert measure(graph, result([1, 2], nodes=[4, 3]))["roc_auc"] == 0


@pytest.mark.parametrize("labels", [None, [0, 0, 0], [1, 1, -1], [-1, -1, -1]])
def test_nothing_is_measured_without_both_classes(labels):
    assert measure(Graph(np.zeros((3, 3)), labels=labels), result([1, 2, 3])) == {}


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 3)), max_size=30), st.randoms())
def test_ties_favour_no_node_order(pairs, random):
    pairs = [(0, 1), (1, 1), *pairs]
    orders = [np.array(order).T for order in (pairs, random.sample(pairs, len(pairs)))]
    first, second = (measure_scores(labelled(labels), scores) for labels, scores in orders)
    assert first == pytest.approx(second) and all(0 <= value <= 1 for value in first.values())


@pytest.mark.parametrize("graph", [planted_graph(), word_graph()])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_the_no_training_scores_match_their_definitions(graph, store):
    a, x = graph.adjacency.toarray(), graph.attributes
    graph, norms = Graph(a, store(x)), np.linalg.norm(x, axis=1)
    ranks = np.maximum(rankdata(np.diag(a @ a @ a)), rankdata(norms))
    assert triangles_or_norm(graph)["scores"] == pytest.approx(ranks / len(a))
    assert neighbour_cosine(graph)["scores"] == pytest.approx(
        -(a * (x @ x.T) / np.outer(norms, norms)).sum(1) / a.sum(1)
    )


@pytest.mark.parametrize("score", YARDSTICKS.values())
def test_the_no_training_scores_take_any_graph(score):
    pair = np.array([[0, 1, 0], [0, 0, 0], [0, 0, 0]])
    table = Graph(pair, [[0, 1], [1, np.nan], [0, 0]], columns=[Column("c", "category", ("a", "b")), "x"])
    for graph in (table, Graph(pair), Graph(pair, [[np.nan], [0], [1]])):
        assert np.isfinite(score(graph)["scores"]).all()


def test_triangles_and_norm_give_the_standard_injection_away():
    plain, subtle = (read_graph(data_file(f"graphs/{name}.mat")) for name in ("cora", "cora_subtle"))
    assert measure_scores(plain, triangles_or_norm(plain)["scores"])["roc_auc"] > 0.95
    assert measure_scores(subtle, triangles_or_norm(subtle)["scores"])["roc_auc"] < 0.55


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.booleans(), st.integers(-3, 3) | st.floats(-9, 9)), max_size=40))
def test_curves_and_areas_are_scikit_learns(pairs):
    labels, scores = map(np.array, zip(*pairs, (True, 0.0), (False, 1.0), strict=True))
    ranking = Ranking.of(labels, scores)
    assert ranking.roc_auc() == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert ranking.average_precision() == pytest.approx(metrics.average_precision_score(labels, scores))
    np.testing.assert_allclose(
        ranking.roc_curve(), metrics.roc_curve(labels, scores, drop_intermediate=False)[:2]
    )
    precision, recall, _ = metrics.precision_recall_curve(labels, scores)
    np.testing.assert_allclose(ranking.precision_recall_curve(), [recall[::-1], precision[::-1]])


def test_measuring_imports_no_scikit_learn():
    check = "import sys, oddnode.metrics; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
