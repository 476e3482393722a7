"""Files that a release wrote open, whole, in every later one. Add a folder for a new format; change none."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import oddnode
from oddnode.storage import read_tree

MODELS = sorted(Path(__file__).parent.glob("released/format-[12]*/*.model"))
JUDGED = Path(__file__).parent / "released/format-2-verdicts"


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_model_gives_its_saved_scores_on_its_graph_folder(path):
    graph, model = oddnode.read_graph(path.parent / "graph"), oddnode.load(path)
    assert graph.fingerprint == model.result_.fingerprint
    assert {column.kind for column in graph.columns} == {"number", "category", "date", "text"}
    stored = read_tree(path)["result"]
    np.testing.assert_array_equal(model.decision_scores_, stored["scores"])
    assert all(oddnode.score_table(model, graph)["reason"])
    fresh = model.assess(graph)
    if path.name != "auto.model":
        np.testing.assert_allclose(fresh.scores, model.decision_scores_, atol=1e-3)
        return
    # Today's evidence gives other scores, but verdicts hold, and so does what leads.
    np.testing.assert_array_equal(fresh.known, stored["known"])
    flagged = np.flatnonzero(stored["flagged"])
    assert np.isin(fresh.order[: len(flagged)], flagged).mean() > 0.6


def test_a_format_2_model_keeps_its_verdicts_and_what_they_taught():
    graph, model = oddnode.read_graph(JUDGED / "graph"), oddnode.load(JUDGED / "auto.model")
    assert (len(graph.events), graph.type_names) == (243, ("firm", "person", "phone"))
    for result in (model.result_, model.assess(graph)):
        known = {node: mark for node, mark in zip(graph.ids, result.known, strict=True) if mark >= 0}
        assert known == {"a03": 0, "a07": 1, "a20": 1}
        assert {"a07", "a20"} <= set(graph.ids[result.flagged].tolist()) <= {"a07", "a11", "a20"}
        assert result.parts["verdicts"][result.known < 0].any()


def test_a_released_verdict_file_keeps_its_history_and_takes_more(tmp_path):
    path = shutil.copy(JUDGED / "review.verdicts", tmp_path)
    graph = oddnode.read_graph(JUDGED / "graph")
    review = oddnode.Review(oddnode.Auto().fit(graph), graph, verdicts=path)
    assert {node: (last.anomalous, last.note) for node, last in review.verdicts.items()} == {
        "a03": (False, "known to us"),
        "a07": (True, "Zoë checked"),
        "a20": (True, "second look"),
    }
    cleared = review.verdicts["a03"]
    assert (cleared.time, cleared.evidence["extremity"]) == ("2027-01-04T13:06:51+00:00", 1.2593)
    assert [decision.anomalous for decision in review.history("a11")] == [False, None]
    review.undo()
    assert review.verdicts["a20"].anomalous is False


def test_a_format_3_model_keeps_its_findings_its_description_and_its_habits():
    folder = Path(__file__).parent / "released/format-3-events"
    graph, model = oddnode.read_graph(folder / "graph"), oddnode.load(folder / "auto.model")
    assert graph.has_fingerprint(model.result_.fingerprint) and model.description_ == graph.description
    assert model.result_.findings.texts[:2] == ["rule “large”: 1 event", "rule “large”"]
    np.testing.assert_array_equal(model.predict(graph), model.labels_)
    assert len(model.habits.features(graph.events)["source's earlier events"]) == 4
