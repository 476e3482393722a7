from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from graphs import ODD_GRAPHS, build, communities, planted_graph, word_graph
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

import oddnode
from oddnode import Auto, Graph, OddnodeError
from oddnode.detectors.learning import scored_of
from oddnode.kernels.ranks import byte_ranks, meeting_chances
from oddnode.matrices import frozen
from oddnode.verdicts import read
from oddnode.verdicts.features import Features
from oddnode.verdicts.forest import fit_forest, forest_odds
from oddnode.verdicts.ranking import Learning
from oddnode.verdicts.scored import Attributes, Scored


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
    np.testing.assert_allclose(sum(taught.part_scores_.values()), taught.decision_scores_, atol=1e-6)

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
    blind, taught = (Auto(n_jobs=1).fit(graph, some).decision_scores_[y < 0] for some in (None, y))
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
        (["yes"] * 300, "'yes'"),
    ],
)
def test_unreadable_verdicts_are_named(y, message):
    with pytest.raises(OddnodeError, match=message):
        Auto().fit(planted_graph(), y)


def scored(graph, **parts):
    """A detector's view, with a threshold of 1."""
    return Scored(graph, sum(parts.values()), 1.0, lambda: Attributes(graph.attributes), parts, True)


def re_ranked(graph, y, scores):
    return Learning(scored(graph, score=scores)).learn(read(y, graph))


def test_cleared_nodes_alone_sink_their_like():
    parts = communities(1000)
    graph, alike = build(parts), parts.community == 0
    scores = (np.random.default_rng(0).random(1000) + 0.3 * alike) / 1.3
    y = np.where(scores >= np.sort(scores)[-15], 0, -1)
    before, after = (np.argsort(-s[y < 0])[:30] for s in (scores, re_ranked(graph, y, scores).scores))
    assert alike[y < 0][before].mean() == 1
    assert alike[y < 0][after].mean() < 0.3


@pytest.mark.parametrize("verdict", [0, 1])
def test_verdicts_neither_flag_nor_unflag_other_nodes(verdict):
    graph, scores = build(communities(1000)), np.random.default_rng(0).exponential(0.3, 1000)
    y = np.where(scores >= np.sort(scores)[-15], verdict, -1)
    after = re_ranked(graph, y, scores).scores[y < 0]
    assert (after > 1).any() and not np.allclose(after, scores[y < 0], atol=0.01)
    np.testing.assert_array_equal(after > 1, scores[y < 0] > 1)


def test_many_verdicts_teach_what_no_sum_of_curves_can():
    parts = communities(2000)
    parts.attributes = np.random.default_rng(0).normal(size=(2000, 2))
    parts.labels = (parts.attributes.prod(axis=1) > 0).astype(int)
    graph = build(parts)
    y = verdicts(graph, 400, 400)
    scores = re_ranked(graph, y, np.zeros(2000)).scores
    assert roc_auc_score(graph.labels[y < 0], scores[y < 0]) > 0.9


def test_the_forest_fits_its_rows_and_finds_its_columns_by_name():
    rows = np.random.default_rng(0).integers(256, size=(200, 3), dtype=np.uint8)
    anomalous = rows[:, 0] > rows[:, 2]
    forest = fit_forest(["a", "b", "c"], rows, anomalous, np.ones(200), 0)
    odds = forest_odds(forest, ["a", "b", "c"], rows)
    np.testing.assert_array_equal(odds > 0, anomalous)
    np.testing.assert_array_equal(forest_odds(forest, ["c", "new", "b", "a"], rows[:, [2, 0, 1, 0]]), odds)


def test_the_forest_does_not_learn_noise_by_heart():
    rng = np.random.default_rng(0)
    rows, names = rng.integers(256, size=(4000, 2), dtype=np.uint8), ["a", "b"]
    chances = np.where(rows[:, 0] > 127, 0.7, 0.3)
    forest = fit_forest(names, rows, rng.random(4000) < chances, np.ones(4000), 0)
    assert np.abs(expit(forest_odds(forest, names, rows)) - chances).mean() < 0.08


def test_the_forest_agrees_with_scikit_learns():
    rng = np.random.default_rng(0)
    rows, weights = rng.integers(256, size=(1000, 9), dtype=np.uint8), rng.uniform(0.5, 2, 500)
    anomalous = rows[:500, 0] + rng.normal(0, 40, 500) > rows[:500, 2]
    names = list("abcdefghi")
    ours = forest_odds(fit_forest(names, rows[:500], anomalous, weights, 0), names, rows[500:])
    theirs = (
        ExtraTreesClassifier(random_state=0).fit(rows[:500], anomalous, weights).predict_proba(rows[500:])
    )
    assert np.abs(expit(ours) - theirs[:, 1]).mean() < 0.06


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.floats(width=32), min_size=1), st.lists(st.floats(-9, 9, width=32), max_size=254))
def test_byte_ranks_are_mid_ranks_among_the_cuts(values, cuts):
    values, cuts = np.float32(values), np.sort(np.float32(cuts))
    expected = 1 + (np.searchsorted(cuts, values) + np.searchsorted(cuts, values, "right")) // 2
    expected[np.isnan(values)], expected[values == np.inf] = 0, 255
    assert byte_ranks(frozen(values), frozen(cuts), 0, len(values)).tolist() == expected.tolist()


def test_a_nodes_own_verdict_is_no_feature_of_it():
    graph, marks = planted_graph(), np.full(300, -1)
    features = Features(scored(graph, score=np.zeros(300)))
    features.mark(marks, np.empty(0, int))
    unmarked = features.ranks.copy()
    marks[7] = 1
    features.mark(marks, np.empty(0, int))
    changed = (features.ranks != unmarked).any(axis=1)
    assert not changed[7] and changed[graph.neighbours(7)].all()


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(-1, 1)), max_size=8))
@settings(max_examples=20)
def test_features_depend_on_the_verdicts_and_not_on_their_history(steps):
    evidence, marks, no_events = (
        scored(planted_graph(), score=np.zeros(300)),
        np.full(300, -1),
        np.empty(0, int),
    )
    stepwise, at_once = Features(evidence), Features(evidence)
    for node, mark in steps:
        marks[node] = mark
        stepwise.mark(marks, no_events)
    at_once.mark(marks, no_events)
    np.testing.assert_array_equal(stepwise.ranks, at_once.ranks)


def test_meeting_chances_are_those_of_walks_that_avoid_hubs_and_their_own_start():
    graph, judged, hub = planted_graph(), np.array([3, 7, 8, 150]), 9
    steps = np.zeros((300, 300))
    steps[graph.edges.sources(), graph.edges.indices] = 1 / graph.degrees[graph.edges.sources()]
    two_steps = (steps * (graph.degrees <= hub)) @ steps
    np.fill_diagonal(two_steps, 0)
    near, far = meeting_chances(*graph.edges, judged, hub)
    assert (graph.degrees > hub).any() and far.any()
    np.testing.assert_allclose(near, steps[:, judged].sum(axis=1))
    np.testing.assert_allclose(far, two_steps[:, judged].sum(axis=1), atol=1e-12)


@pytest.mark.parametrize(
    ("burst", "cycle", "reopened"),
    [(4, 0, False), (5.5, 0.2, False), (0, 0.9, False), (4, 2, True), (9, 0, True)],
)
def test_a_cleared_node_is_reopened_only_by_new_evidence(burst, cycle, reopened):
    graph, is_it = planted_graph(), np.arange(300) == 7
    then, now = (
        scored(graph, burst=4.0 * is_it, cycle=0.0 * is_it),
        scored(graph, burst=1.0 * burst * is_it, cycle=cycle * is_it),
    )
    learning = Learning(then)
    learning.learn(read(np.where(is_it, 0, -1), graph))
    found = Learning(now, learning.state).apply()
    assert (found.marks[7] < 0) == reopened
    assert any("new evidence reopens 1" in note for note in found.notes) == reopened


def test_verdicts_follow_row_numbers_into_a_graph_that_has_grown():
    parts, y = communities(planted=True), np.full(300, -1)
    y[parts.clique[0]] = 0
    model = Auto().fit(build(parts), y)
    parts.sources, parts.targets = np.append(parts.sources, 0), np.append(parts.targets, 1)
    result = model.assess(build(parts))
    assert result.flagged[parts.clique].tolist() == [False] + [True] * 7


@pytest.mark.parametrize("name", ODD_GRAPHS)
@pytest.mark.parametrize("first", [0, 1])
def test_odd_graphs_take_verdicts(name, first):
    graph = ODD_GRAPHS[name]
    y = np.array([first, -1, 0, -1, -1, -1])[: graph.n_nodes]
    assert Auto().fit(graph, y).labels_[0] == first


def test_a_format_1_model_keeps_its_verdicts_and_what_they_taught():
    folder = Path(__file__).parents[1] / "core/released/format-1"
    graph, model = oddnode.read_graph(folder / "graph"), oddnode.load(folder / "auto.model")
    saved, now = model.result_, model.assess(graph)
    np.testing.assert_array_equal(now.known, saved.known)
    assert np.any(now.parts["verdicts"][saved.known < 0])

    # Today's ranking without verdicts is another, so the saved order can only come back from the saved one.
    parts = {name: part for name, part in saved.parts.items() if name != "verdicts"}
    blind = replace(scored_of(model, graph, now), scores=sum(parts.values()), parts=parts)
    taught = Learning(replace(blind, threshold=saved.threshold), model.state_["verdicts"]).apply()
    others = saved.known < 0
    agreement, without = (
        spearmanr(saved.scores[others], e.scores[others]).statistic for e in (taught, blind)
    )
    assert agreement > 0.999 > 0.99 > without


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sets(st.text("ab0é -", max_size=3), min_size=1) | st.sets(st.integers(-20, 20), min_size=1),
    st.lists(st.text("ab012é -", max_size=3)),
)
def test_ids_are_found_as_a_dictionary_finds_them(ids, others):
    graph = Graph(np.zeros((len(ids), len(ids))), ids=list(ids))
    place = {str(node): at for at, node in enumerate(graph.ids.tolist())}
    expected = [place.get(node, -1) for node in [*place, *others]]
    for ids_per_search in (0, len(ids)):  # by bisection, and through an index
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("oddnode.graph.graph._IDS_PER_SEARCH", ids_per_search)
            assert graph.locate([*place, *others]).tolist() == expected
