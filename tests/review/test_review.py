import csv

import numpy as np
import pytest
from explain.given import flagging
from graphs import build, communities, planted_graph, word_graph

import oddnode
from oddnode import LOF, Auto, OddnodeError, Review
from oddnode.io import read_verdicts
from oddnode.review import simulate


@pytest.fixture(scope="module")
def fitted():
    graph = planted_graph()
    return Auto().fit(graph), graph


def hidden_fraud(seed=0):
    """Fraud that only verdicts can reveal: the lowest values of one ordinary column."""
    parts = communities(1000, seed)
    column = np.random.default_rng(seed).random(1000)
    parts.attributes, parts.labels = np.column_stack([parts.attributes, column]), (column < 0.1).astype(int)
    return build(parts)


def test_before_any_verdict_the_result_is_the_models(fitted):
    review, result = Review(*fitted), fitted[0].result_
    np.testing.assert_array_equal(review.result.scores, result.scores)
    assert review.next() == [result.order[0]]
    assert sorted(review.next(1000)) == list(range(300))


def test_undo_takes_back_a_whole_step_and_restores_the_queue(fitted):
    review = Review(*fitted)
    review.judge(review.next()[0], True)
    queue, case = review.next(20), review.case
    review.judge(queue[:3], False, note="one household")
    assert set(queue[:3]).isdisjoint(review.next(300))
    assert not review.result.flagged[queue[:3]].any()
    assert review.undo() == [str(node) for node in queue[:3]]
    assert review.next(20) == queue and review.case is case
    assert len(review.undo()) == 1 and review.undo() == [] and review.verdicts == {}


def test_a_changed_mind_is_kept_in_the_history(fitted):
    review = Review(*fitted)
    review.judge(7, True, "looks bad")
    review.judge("7", False, "called her")
    assert review.verdicts["7"].anomalous is False
    review.undo()
    assert review.verdicts["7"].note == "looks bad"
    assert [decision.anomalous for decision in review.history(7)] == [True, False, None]


def test_a_review_learns_as_fit_does(fitted):
    model, graph = fitted
    review, y = Review(model, graph), np.where(np.arange(300) < 120, graph.labels, -1)
    for verdict in (0, 1):
        review.judge(graph.ids[y == verdict], verdict)
    taught = Auto().fit(graph, y)
    np.testing.assert_allclose(review.result.scores, taught.decision_scores_)
    np.testing.assert_allclose(Review(taught, graph).result.scores, taught.decision_scores_)


def test_what_a_model_learnt_on_other_nodes_is_not_lost():
    graph, other = hidden_fraud(), hidden_fraud(1)
    review = Review(Auto().fit(graph, np.where(np.arange(1000) < 300, graph.labels, -1)), other)
    review.judge(np.flatnonzero(other.labels == 0)[0], False)
    assert other.labels[review.next(30)].mean() > 0.7
    np.testing.assert_allclose(sum(review.result.parts.values()), review.result.scores, atol=1e-9)


def test_the_loop_finds_what_the_frozen_ranking_misses():
    graph = hidden_fraud()
    model = Auto().fit(graph)
    assert graph.labels[model.result_.order[:120]].sum() < 30
    assert simulate(model, graph, 120).sum() > 55


@pytest.mark.parametrize(("reviews", "batch"), [(-1, 10), (20, 0), (20, -1)])
def test_a_simulation_refuses_counts_that_make_no_sense(fitted, reviews, batch):
    with pytest.raises(OddnodeError, match="positive numbers"):
        simulate(*fitted, reviews, batch)


def first_cases(review, count, batch):
    """The nodes that an analyst meets who confirms the flagged ones and clears the others."""
    met = []
    while len(met) < count:
        for node in review.next(batch):
            review.judge(node, review.case.flagged[node])
            met.append(node)
    return met


@pytest.mark.parametrize("batch", [1, 6])
def test_the_first_cases_show_each_kind_of_evidence_that_flags(batch):
    graph, scores = planted_graph(), np.append(np.linspace(2, 1, 30), np.zeros(270))
    kinds = np.arange(300) // 10  # the ten of one kind all outrank those of the next
    model = flagging(graph, range(30), parts={f"kind {kind}": scores * (kinds == kind) for kind in range(3)})
    met = first_cases(Review(model, graph), 6, batch)
    assert set(kinds[met]) == {0, 1, 2}


@pytest.mark.parametrize("batch", [1, 10])
def test_lower_ranks_are_probed_at_first_but_only_below_the_flags(batch):
    graph = hidden_fraud()
    flagging_some, flagging_none = (LOF(top_k=count).fit(graph) for count in (50, 1))
    review = Review(flagging_some, graph)
    assert review.case.flagged[first_cases(review, 10, batch)].all()
    review = Review(flagging_none, graph)
    review.judge(review.case.order[:2], False)
    ranks = review.case.ranks[first_cases(review, 10, batch)]
    assert 3 <= np.sum(ranks > 20) <= 5


def test_the_neighbours_of_a_confirmed_node_are_tried_early():
    graph = hidden_fraud()
    review = Review(LOF(top_k=1).fit(graph), graph)
    review.judge(top := review.case.order[0], True)
    assert np.isin(first_cases(review, 12, 1), graph.neighbours(top)).sum() >= 4


@pytest.mark.parametrize("make", [planted_graph, word_graph])
@pytest.mark.parametrize("method", [Auto, LOF])
def test_any_saved_detector_can_be_reviewed(make, method, tmp_path):
    graph = make()
    method().fit(graph).save(tmp_path / "model")
    review = Review(oddnode.load(tmp_path / "model"), graph)
    review.judge([3, 4], True)
    assert review.result.flagged[[3, 4]].all() and len(review.next(300)) == 298


def test_only_limits_the_queue_and_the_result(fitted):
    review = Review(*fitted, only=[5, 3, 9])
    review.judge([3, 200], True)
    assert sorted(review.next(10)) == [5, 9]
    assert review.result.nodes.tolist() == [3, 5, 9]


def test_an_export_is_read_back_and_its_notes_stay_text(fitted, tmp_path):
    review = Review(*fitted)
    review.export(tmp_path / "none.csv")
    review.judge(3, True, "=1+1")
    review.judge(4, False, 'two\nlines, "quoted"')
    review.export(tmp_path / "verdicts.csv")
    assert read_verdicts(tmp_path / "verdicts.csv", fitted[1])[2:5].tolist() == [-1, 1, 0]
    with (tmp_path / "verdicts.csv").open(newline="") as file:
        assert [row["note"] for row in csv.DictReader(file)] == ["'=1+1", 'two\nlines, "quoted"']


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([3, "nobody"], True), "no node 'nobody'"),
        ((3, "no"), "Use True"),
        ((3, -1), "Use True"),
        (([], True), "empty"),
        ((3, True, None), "as text"),
        ((3, True, "\ud800"), "Unicode"),
    ],
)
def test_a_bad_verdict_is_refused_whole(fitted, arguments, message):
    review = Review(*fitted)
    with pytest.raises(OddnodeError, match=message):
        review.judge(*arguments)
    assert review.verdicts == {}


def test_notes_holds_and_withdrawals_outlast_a_restart(fitted, tmp_path):
    review = Review(*fitted, tmp_path / "file")
    first, second, third = review.next(3)
    review.note(first, "no answer"), review.hold(first), review.judge(second, True), review.judge(third, True)
    review = Review(*fitted, tmp_path / "file")
    assert review.notes == {first: "no answer"} and first not in review.next(300)
    assert review.withdraw(second) == [str(second)] and list(review.verdicts) == [str(third)]
    review.judge(first, False)
    assert not review.held.any() and review.decisions()["note"].tolist() == ["", "no answer"]
    version = review.version
    assert review.judge(first, False) == review.withdraw(second) == review.note(first, "no answer") == []
    assert review.version == version
    assert review.undo() == [str(first)] and review.held[first] and review.to_redo[0].anomalous is False


@pytest.mark.parametrize("through", ["known", "model"])
def test_a_verdict_can_be_taken_back_though_its_file_also_taught_the_model(fitted, tmp_path, through):
    (model, graph), file = fitted, tmp_path / "bank.verdicts"
    Review(model, graph, file).judge([3, 4], True)
    if through == "model":
        Auto().fit(graph, file).save(tmp_path / "model")
        model = oddnode.load(tmp_path / "model")
    review = Review(model, graph, file, known=file if through == "known" else None)
    review.withdraw(3)
    assert review.marks[[3, 4]].tolist() == Review(model, graph, file).marks[[3, 4]].tolist() == [-1, 1]


def test_a_verdict_from_elsewhere_returns_when_the_one_that_overruled_it_is_undone(fitted, tmp_path):
    review = Review(*fitted, tmp_path / "file", known={3: True})
    review.judge(3, False), review.undo()
    assert review.marks[3] == Review(*fitted, tmp_path / "file", known={3: True}).marks[3] == 1


def test_decisions_are_exported_for_a_period(fitted):
    review = Review(*fitted)
    review.judge(3, True)
    today = review.verdicts["3"].time[:10]
    periods = [(today, today), (None, "2020-01-01"), ("2999-01-01", None)]
    assert [len(review.decisions(*period)["node"]) for period in periods] == [1, 0, 0]
    with pytest.raises(OddnodeError, match="not a date"):
        review.decisions("last week")
