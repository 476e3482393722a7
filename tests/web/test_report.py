import numpy as np
import pytest
from explain.given import flagging
from graphs import planted_graph, word_graph
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score
from web.sample import FLAGGED, embedded

from oddnode import Graph, OddnodeError, write_report
from oddnode.datasets.generate import generate
from oddnode.graph.events import Events, Relation
from oddnode.web import report
from oddnode.web.events import event_counts, latest_events


@pytest.fixture
def data_of(tmp_path):
    def write(model, graph):
        write_report(tmp_path / "report.html", model, graph)
        return embedded(tmp_path / "report.html")

    return write


def test_the_page_holds_the_notes_and_counts_every_node(data_of):
    graph = word_graph().replace(notes=("Read 1,228 rows.",))
    data = data_of(flagging(graph, [3, 4], notes=("Neighbours are alike.",)), graph)
    assert data["overview"]["read"] == ["Read 1,228 rows."]
    assert data["overview"]["found"] == ["Neighbours are alike."]
    histogram = data["overview"]["histogram"]
    assert (sum(histogram["flagged"]), sum(histogram["others"])) == (2, 298)


def test_accuracy_leaves_out_known_and_unlabelled_nodes(data_of):
    graph = planted_graph()
    graph = graph.replace(labels=np.where(np.arange(300) < 30, -1, graph.labels))
    known = np.where(np.arange(300) >= 250, graph.labels, -1)
    model = flagging(graph, np.arange(0, 300, 3), known=known)
    accuracy = data_of(model, graph)["overview"]["accuracy"]
    labels, scores = graph.labels[30:250], model.decision_scores_[30:250]
    assert accuracy["nodes"] == 220
    assert accuracy["roc_auc"] == pytest.approx(roc_auc_score(labels, scores))
    assert accuracy["average_precision"] == pytest.approx(average_precision_score(labels, scores))
    assert (accuracy["roc"][0], accuracy["roc"][-1]) == ([0, 0], [1, 1])


@pytest.mark.parametrize("labels", [None, [0, 0, 0]])
def test_a_graph_without_edges_or_both_labels_gets_a_page_without_curves(data_of, labels):
    graph = Graph(np.zeros((3, 3)), [1, 2, 3], labels=labels)
    data = data_of(flagging(graph, []), graph)
    assert data["nodes"]["reason"] == ["has no neighbours"] * 3
    assert data["overview"]["accuracy"] is None


def test_a_folder_that_is_missing_is_named(tmp_path):
    with pytest.raises(OddnodeError, match="Cannot write"):
        write_report(tmp_path / "absent" / "report.html", flagging(planted_graph(), []), planted_graph())


def test_a_report_that_is_too_large_keeps_the_alerts_and_drops_the_rest(data_of, bank, monkeypatch):
    for name, limit in {"_MOST_BYTES": 40_000, "_LISTED": 2000, "_DESCRIBED": 2000, "_EVENTS": 2000}.items():
        monkeypatch.setattr(report, name, limit)
    data = data_of(*bank)
    assert set(FLAGGED) <= set(data["nodes"]["id"])
    assert len(data["events"]["columns"]["row"]) < len(bank[1].events)
    assert len(data["index"]["groups"]) == 1


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 9)), min_size=1),
    st.integers(1, 9),
)
def test_a_nodes_latest_events_are_its_own_and_none_left_out_is_later(rows, most):
    sources, targets, times = np.array(rows).T
    events = Events.from_rows(4, sources, targets, [Relation("log")], times=times)
    graph = Graph.from_edges(sources, targets, 4).replace(events=events)
    found = latest_events(graph, 0, most)
    own = np.union1d(events.sent(0), events.received(0))
    assert set(found) <= set(own)
    assert event_counts(graph, np.array([0])) == len(own)
    assert sorted(events.times[found]) == sorted(events.times[own])[-most:]


@pytest.mark.slow
def test_a_million_nodes_with_long_ids_take_under_8_mb_with_every_alert(data_of, tmp_path):
    graph = generate(1_000_000, 5_000_000, 8)
    digits = np.random.default_rng(0).bytes(16 * graph.n_nodes).hex()
    ids = np.sort(np.frombuffer(digits.encode(), "S32")).astype(np.dtypes.StringDType())
    graph = graph.replace(ids=ids)
    data = data_of(flagging(graph, np.flatnonzero(graph.labels)), graph)
    assert (tmp_path / "report.html").stat().st_size < 8e6
    assert (
        set(np.flatnonzero(graph.labels))
        == set(data["standing"]["tags"]["flagged"])
        <= set(data["nodes"]["at"])
    )
