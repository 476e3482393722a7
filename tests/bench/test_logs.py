"""Events, flags and the rivals that every result stands beside."""

import re
from types import SimpleNamespace

import duckdb
import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from oddnode import MIDAS, Graph, benchmark, load_dataset
from oddnode.bench.one_liners import ONE_LINERS
from oddnode.bench.subjects import Subject
from oddnode.bench.tables import suite_means
from oddnode.bench.trials import Trial, Variant
from oddnode.graph.events import Events, Relation
from oddnode.metrics import measure_events, measure_flags


def payments():
    """Node 0 makes twenty large payments at once."""
    random = np.random.default_rng(0)
    sources, targets = random.integers(1, 30, 600), random.integers(30, 60, 600)
    times, amounts, labels = random.integers(0, 50, 600), random.uniform(5, 50, 600), np.arange(600) < 20
    sources[:60], times[:20], amounts[:20] = 0, 40, 900
    relations = [Relation("payments", amount="amount")]
    events = Events.from_rows(
        60, sources, targets, relations, times=times, values={"amount": amounts}, labels=labels
    )
    return Graph.from_edges(sources, targets, 60, labels=np.arange(60) == 0).replace(events=events)


def test_one_line_measures_are_one_line_of_sql():
    graph = payments()
    db = duckdb.connect()
    db.register("log", {"u": graph.events.sources, "v": graph.events.targets, "x": graph.events.amounts})
    db.execute("CREATE VIEW ends AS FROM log UNION ALL SELECT v, u, x FROM log")
    for method, query in {
        "partners": "SELECT count(DISTINCT v) FROM ends",
        "total-amount": "SELECT sum(x) FROM ends",
        "amount-over-median": "SELECT max(x) / median(x) FROM log",
    }.items():
        expected = np.ravel(db.execute(f"{query} GROUP BY u ORDER BY u").fetchall())
        np.testing.assert_allclose(ONE_LINERS[method](graph)["scores"][: len(expected)], expected)


def test_links_and_unlabelled_or_judged_events_are_not_measured():
    relations = [Relation("log"), Relation("ip", link=True)]
    events = Events.from_rows(7, range(6), [6] * 6, relations, [0, 0, 0, 0, 1, 0], labels=[1, 0, 1, -1, 1, 1])
    result = SimpleNamespace(event_scores=np.array([3, 2, 1, 9, 0, 9]), event_known=np.array([-1] * 5 + [1]))
    assert measure_events(SimpleNamespace(events=events), result) == pytest.approx(
        {"event_roc_auc": 0.5, "event_average_precision": average_precision_score([1, 0, 1], [3, 2, 1])}
    )


def test_a_suites_flags_are_pooled():
    def trial(name, labels, flagged):
        measures = measure_flags(np.array(labels), np.array(flagged, bool))
        return Trial(Variant("m", "m"), Subject(name, payments(), suite="logs"), 0, measures=measures)

    trials = [
        trial("a", [1, 1, 0, 0, -1], [1, 0, 0, 0, 1]),
        trial("b", [1, 0, 0, 0, 0], [1, 1, 1, 0, 0]),
        trial("c", [1, 0], [0, 0]),
    ]
    assert "| 0.500 / 0.500 / 50.00% |" in suite_means(trials)


@pytest.mark.parametrize("of_nodes", [True, False])
def test_events_are_measured_with_or_without_labels_on_nodes(tmp_path, fits, of_nodes):
    graph = payments() if of_nodes else payments().replace(labels=None)
    found = {t.variant.method: t.measures for t in benchmark(graph, "midas", folder=tmp_path)}
    scores = MIDAS().fit(graph).result_.event_scores
    assert found["midas"]["event_roc_auc"] == pytest.approx(roc_auc_score(graph.events.labels, scores))
    assert ("flag_recall" in found["midas"]) == ("roc_auc" in found["partners"]) == of_nodes
    text = re.sub(" +", " ", (tmp_path / "results.md").read_text(encoding="utf-8"))
    of_events = text.split("## ROC-AUC on events")[1].split("##")[0]
    assert "| amount-over-median (one line) | 1.0000 |" in of_events and "partners" not in of_events


@pytest.mark.slow
def test_pyods_best_is_the_best_of_its_detectors(tmp_path, fits):
    pytest.importorskip("pyod", reason="needs PyOD")
    from oddnode.bench.peers import PEERS

    graph = payments()
    [best] = [t for t in benchmark(graph, "midas", folder=tmp_path) if t.variant.title == "PyOD's best"]
    areas = [roc_auc_score(graph.events.labels, peer(graph)["event_scores"]) for peer in PEERS.values()]
    assert best.measures["event_roc_auc"] == pytest.approx(max(areas)) and best.measures["roc_auc"] > 0.9


def test_a_log_is_found_by_name_with_the_labels_of_its_events(tmp_path):
    (folder := tmp_path / "logs/tide").mkdir(parents=True)
    (folder / "edges.csv").write_text("source,target,time,label\na,b,1,0\nb,c,2,1\n")
    (folder / "nodes.csv").write_text("id,label\na,0\nb,1\nc,\n")
    graph = load_dataset("tide", tmp_path)
    assert (graph.events.labels.tolist(), graph.labels.tolist()) == ([0, 1], [0, 1, -1])
    assert not graph.events.values and not graph.events.categories
