"""Every entry point takes the same verdicts, in any form, for any detector."""

import csv
import unicodedata

import numpy as np
import pandas as pd
import pytest
from graphs import planted_graph, word_graph

import oddnode
from oddnode import LOF, Auto, OddnodeError, Review, read_graph
from oddnode.io import read_verdicts
from oddnode.verdicts import Decision, VerdictFile, read


@pytest.fixture(scope="module")
def fitted():
    graph = planted_graph()
    return LOF().fit(graph), graph


def test_every_form_of_the_same_verdicts_gives_the_same_scores(fitted, tmp_path):
    model, graph = fitted
    review, y = Review(model, graph, tmp_path / "file"), np.full(300, -1)
    review.judge([3, 4], True), review.judge(9, False), review.judge(11, True), review.undo()
    review.hold(20), review.note(21, "no verdict")
    review.export(tmp_path / "export.csv")
    y[[3, 4, 9]] = 1, 1, 0
    frame = pd.DataFrame({"node": [3, 4, 9], "label": [1, 1, 0]})
    forms = [tmp_path / "file", str(tmp_path / "export.csv"), review.verdicts, review.decisions(), frame]
    forms += [{3: True, 4: True, "9": False}, frame.set_index("node")["label"], y, list(y), pd.Series(y)]
    for form in forms:
        np.testing.assert_array_equal(read_verdicts(form, graph), y)
        np.testing.assert_allclose(LOF().fit(graph, form).decision_scores_, review.result.scores)
    assert Review(model, graph, known=tmp_path / "export.csv").marks.tolist() == y.tolist()
    assert "verdicts" not in model.result_.parts and model.result_.known is None


def test_any_detector_keeps_what_it_learnt_from_many_words(tmp_path):
    graph = word_graph()
    model = oddnode.FreeGAD().fit(graph, {3: True, 4: True, 9: False})
    model.save(tmp_path / "model")
    again = Review(oddnode.load(tmp_path / "model"), graph)
    np.testing.assert_allclose(
        again.case.result.scores, oddnode.FreeGAD().fit(graph).decision_scores_, atol=1e-6
    )
    np.testing.assert_allclose(again.result.scores, model.decision_scores_, atol=1e-5)


def test_a_files_ids_match_as_a_tables_do_and_the_rest_are_counted(tmp_path):
    wallet, name = "0x" + "ab" * 20, "Zoë"
    graph = read_graph([(wallet, name), (name, "c"), ("c", "d")])
    spellings = ["0x" + "AB" * 20, unicodedata.normalize("NFD", name), "gone"]
    VerdictFile(tmp_path / "file").record([Decision(node, True) for node in spellings])
    review = Review(Auto().fit(graph), graph, tmp_path / "file")
    assert review.marks[graph.positions([wallet, name])].tolist() == [1, 1]
    assert read_verdicts(tmp_path / "file", graph).tolist() == review.marks.tolist()
    assert "skipped 1 of 3 verdicts" in review.remarks[0] and "'gone'" in review.remarks[0]
    assert review.withdraw(spellings[0]) == [wallet] and len(review.history(wallet)) == 2


def test_of_two_dated_verdicts_the_later_stands_and_counts_from_its_time():
    graph = read_graph([("a", "b")])
    rows = {"node": ["a", "a", "b"], "label": [1, 0, 1], "time": ["2024-03-01", "2024-01-01", None]}
    verdicts = read(rows, graph)
    assert verdicts.nodes["a"].anomalous and verdicts.nodes["a"].time == 1_709_251_200
    assert not verdicts.until(1_709_251_199).nodes["a"].anomalous
    assert list(verdicts.until(0).nodes) == ["b"]


@pytest.mark.parametrize(("subject", "time"), [("node", 8), ("event", 5)])
def test_a_repeated_verdict_answers_more_of_a_node_and_nothing_more_of_an_event(subject, time):
    graph = read_graph(LOG | {"event_id": ["t1", "t2", "t3", "t4"]})
    id_ = "a" if subject == "node" else "t1"
    verdicts = read({subject: [id_, id_], "label": [0, 0], "time": [8, 5]}, graph)
    assert (verdicts.nodes | verdicts.events)[id_].time == time


LOG = {"payer": list("abca"), "payee": list("bcab"), "time": [4, 3, 2, 1], "amount": [5.0, 6, 7, 8]}


@pytest.mark.parametrize(
    ("ids", "table"),
    [
        (True, {"event": ["t2"]}),
        (True, {"transaction_id": ["t2", "t9"], "time": [9, 9]}),
        (False, {"event": [2]}),
        (False, {"event": ["pay:2"], "label": ["fraud"]}),
    ],
)
def test_an_event_is_named_by_its_id_or_else_its_row(ids, table):
    graph = read_graph({"pay": LOG | ({"event_id": ["t1", "t2", "t3", "t4"]} if ids else {})})
    known = Auto().fit(graph, table).result_.event_known
    assert graph.events.amounts[known == 1].tolist() == [6]


def test_verdicts_on_other_events_are_refused_unless_the_log_is_a_tail():
    graph = read_graph(LOG)
    with pytest.raises(OddnodeError, match="'t7' is not an event of the log"):
        read({"event": ["t7"]}, graph)
    assert list(read({"event": ["t7"]}, graph, partial=True).events) == ["t7"]


def test_a_verdict_on_an_event_without_an_id_finds_it_in_another_row_of_a_later_file(tmp_path):
    graph = read_graph(LOG)
    review = Review(Auto().fit(graph), graph, tmp_path / "file")
    review.judge_events(np.flatnonzero(graph.events.amounts == 6), True, "charged back")
    review.judge("c", False)
    review.export(tmp_path / "export.csv")
    with (tmp_path / "export.csv").open(newline="") as file:
        assert [(row["node"], row["note"]) for row in csv.DictReader(file)] == [
            ("", "charged back"),
            ("c", ""),
        ]
    later = read_graph({name: [cells[0], *cells[::-1]] for name, cells in LOG.items()})
    for source in ("file", "export.csv"):
        result = Auto().fit(later, tmp_path / source).result_
        assert later.events.amounts[result.event_known == 1].tolist() == [6]
        assert later.ids[result.known >= 0].tolist() == ["c"]


@pytest.mark.parametrize(
    ("text", "nodes", "events"),
    [
        ("node,label\na,1\nb,1\nTotal,2\n", ["a", "b"], []),
        ("event\nt1\nt2\n", [], ["t1", "t2"]),
        ("Event,Amount,Reason\nt2,6.00,not received\n", [], ["t2"]),
        ("event,time\n", [], []),
    ],
)
def test_tables_as_people_keep_them(text, nodes, events, tmp_path):
    (tmp_path / "known.csv").write_text(text)
    verdicts = read(
        tmp_path / "known.csv", read_graph(LOG | {"event_id": ["t1", "t2", "t3", "t4"]}), partial=True
    )
    assert (list(verdicts.nodes), list(verdicts.events)) == (nodes, events)


@pytest.mark.parametrize("columns", [2, 3, 4])
@pytest.mark.parametrize("labels", [[1], [0], [1, 1, 1, 1], [0, 0, 0, 0], [1, 0, 0, 1]])
def test_any_log_takes_any_verdicts_on_its_events(columns, labels):
    graph = read_graph(dict(list(LOG.items())[:columns]) | {"event_id": ["t1", "t2", "t3", "t4"]})
    model = Auto().fit(graph, {"event": [f"t{at + 1}" for at in range(len(labels))], "label": labels})
    known = model.result_.event_known
    assert np.sum(known >= 0) == len(labels)
    assert model.result_.event_flagged[known >= 0].tolist() == (known[known >= 0] == 1).tolist()
    assert all(oddnode.score_table(model, graph)["reason"])
