import csv
import re
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest
from graphs import clean_graph, planted_graph, word_graph

from oddnode import LOF, SCALA, Graph, OddnodeError, benchmark, reproduce
from oddnode.bench import EXPERIMENTS, cells, digests, runs, worker
from oddnode.graph.events import Events, Relation
from oddnode.io import write_graph
from oddnode.progress import on_progress
from oddnode.review import simulate
from oddnode.storage import read_tree

QUICK = {"steps": 20, "rounds": 4, "n_jobs": 1}
GRAPHS = {"numbers": planted_graph(), "words": word_graph()}


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def unpadded(text):
    return re.sub(" +", " ", text)


def test_cells_run_apart_and_a_failure_stops_no_other(tmp_path):
    before = psutil.Process().children()
    settings = QUICK | {"width": [2048, 8], "epochs": 1, "rounds": 1, "raw_attributes": True}
    huge = Graph(planted_graph().adjacency, np.full((300, 2), 1e300), labels=planted_graph().labels)
    graphs = {"a|b": planted_graph(), "huge": huge}
    trials = benchmark(graphs, ["cola", "dominant"], settings=settings, folder=tmp_path)
    wide, narrow = trials[:2]
    assert wide.measures["peak_mb"] > narrow.measures["peak_mb"] + 50  # a peak isn't handed down
    failed = [row for row in rows(tmp_path / "results.csv") if row["status"] == "failed"]
    assert failed and all(row["graph"] == "huge" and row["error"] for row in failed)
    assert trials[-1].measures or trials[-2].measures
    text = unpadded((tmp_path / "results.md").read_text(encoding="utf-8"))
    assert "| Method | a\\|b | huge |" in text and "| failed |" in text and failed[0]["error"] in text
    assert psutil.Process().children() == before and not list(tmp_path.glob("cells/.*"))


@pytest.mark.skipif(not worker._FORKS, reason="only a forked child has the patch")
def test_a_crash_is_reported_as_a_failure(monkeypatch):
    monkeypatch.setattr(worker, "read_graph", lambda _: psutil.Process().kill())  # the forked child itself
    job = {"method": "cola", "parameters": {}, "graph_folder": "", "path": ""}
    assert "killed or crashed" in worker._in_child(job)


@pytest.mark.slow
def test_a_cell_runs_without_forking(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "_FORKS", False)
    write_graph(tmp_path / "graph", planted_graph())
    job = {
        "method": "lof",
        "parameters": {},
        "graph_folder": str(tmp_path / "graph"),
        "path": tmp_path / "cell",
    }
    assert worker._in_child(job) == ""
    assert (read_tree(tmp_path / "cell")["scores"] == LOF().fit(planted_graph()).decision_scores_).all()


def test_a_fit_is_stopped_at_the_time_limit_and_tried_again_only_under_a_longer_one(tmp_path, monkeypatch):
    endless, graph = {"epochs": 10**9, "n_jobs": 1}, planted_graph()
    trials = benchmark({"g": graph}, "dominant", settings=endless, folder=tmp_path, time_limit=0.5)
    assert (trials[0].over_time, trials[0].error) == ("over 0.5 s", "")
    assert "| dominant | over 0.5 s |" in unpadded((tmp_path / "results.md").read_text(encoding="utf-8"))
    monkeypatch.setattr(cells.Cells, "_make", lambda *_: "tried again")
    for limit, error in ((0.2, ""), (0.5, ""), (0.6, "tried again"), (None, "tried again")):
        again = benchmark({"g": graph}, "dominant", settings=endless, folder=tmp_path, time_limit=limit)
        assert again[0].error == error


def test_a_graphs_digest_covers_each_event_and_type():
    def digest(sources=(0, 1), times=(1, 2), amounts=(5, 6), role="amount", **fields):
        relation = Relation("payments", **{role: "x"})
        events = Events.from_rows(300, sources, [2, 2], [relation], times=times, values={"x": amounts})
        return digests.graph_digest(planted_graph().replace(events=events, **fields), with_labels=False)

    changes = [{}, {"sources": (0, 3)}, {"times": (1, 3)}, {"amounts": (5, 7)}, {"role": "rating"}]
    changes += [{"types": np.arange(300, dtype=np.int32) % n, "type_names": ("a", "b")} for n in (1, 2)]
    assert len({digest(**change) for change in changes}) == len(changes)
    assert digest(labels=None) == digest()


def test_a_suites_mean_says_when_it_lacks_graphs(tmp_path, fits, monkeypatch):
    for seed, name in enumerate(("cora", "dblp", "amazon")):
        write_graph(tmp_path / f"{name}.mat", planted_graph(seed=seed))
    make, dblp = cells.Cells._make, planted_graph(seed=1).fingerprint

    def make_or_fail(self, method, parameters, graph, path):
        fails = (method, graph.fingerprint) == ("scan", dblp)
        return "Too large." if fails else make(self, method, parameters, graph, path)

    monkeypatch.setattr(cells.Cells, "_make", make_or_fail)
    trials = benchmark(["injected", "Field", "cora"], ["lof", "scan"], folder=tmp_path, data=tmp_path)
    auc = {(t.variant.method, t.subject.name): t.measures.get("roc_auc") for t in trials}
    text = unpadded((tmp_path / "results.md").read_text(encoding="utf-8"))
    assert "| Method | injected (2) | field (1) |" in text and "## ROC-AUC: field" in text
    assert (
        f"| lof | {(auc['lof', 'cora'] + auc['lof', 'dblp']) / 2:.3f} | {auc['lof', 'amazon']:.3f} |" in text
    )
    assert f"| scan | {auc['scan', 'cora']:.3f} on 1 (1 failed) |" in text and "Too large." in text


def test_reviews_are_counted_down_the_ranking_and_in_the_loop(tmp_path, fits):
    labels = np.where(np.arange(300) % 3 == 0, -1, planted_graph().labels).astype(np.int8)
    graph = planted_graph().replace(labels=labels)
    frozen, loop = benchmark({"g": graph}, "lof", reviews=30, folder=tmp_path)[:2]
    ranked = labels[np.argsort(-frozen.scores)]
    assert frozen.measures["found"] == ranked[ranked >= 0][:30].sum()
    assert loop.measures["found"] == simulate(LOF().fit(graph), graph, 30).sum()
    assert (tmp_path / "results.md").read_text(encoding="utf-8").count("lof (review loop)") == 3


def test_results_equal_a_direct_fit_and_stand_beside_the_no_training_rows(tmp_path, fits):
    trials = benchmark(GRAPHS, "scala", seeds=[3, 4], settings=QUICK, folder=tmp_path)
    assert (trials[1].scores == SCALA(random_state=4, **QUICK).fit(GRAPHS["numbers"]).decision_scores_).all()
    written = rows(tmp_path / "results.csv")
    assert [float(row["roc_auc"]) for row in written] == [trial.measures["roc_auc"] for trial in trials]
    aucs = [trial.measures["roc_auc"] for trial in trials[:2]]
    text = unpadded((tmp_path / "results.md").read_text(encoding="utf-8"))
    assert f"| scala | {np.mean(aucs):.4f} ± {np.std(aucs, ddof=1):.4f} |" in text
    accuracy = text.split("## ")[1]
    assert accuracy.count("(no training)") == 2 and "| partners (one line) |" in accuracy
    assert "PyOD is not installed" in text and "total-amount" not in text


def test_a_run_resumes_where_it_was_interrupted(tmp_path, fits):
    def interrupt(stage, done, total):
        if (stage, done) == ("Benchmark", 2):
            raise KeyboardInterrupt

    options = {"seeds": range(3), "settings": QUICK, "folder": tmp_path}
    with pytest.raises(KeyboardInterrupt), on_progress(interrupt):
        benchmark({"g": planted_graph()}, "cola", **options)
    benchmark({"g": planted_graph()}, "cola", **options)
    assert [fit["random_state"] for fit in fits] == [0, 1, 2]
    next(tmp_path.glob("cells/cola-*")).write_bytes(b"cut off")
    benchmark({"g": planted_graph()}, "cola", **options)
    assert len(fits) == 4


def test_a_cell_serves_only_the_same_settings_data_and_code(tmp_path, fits, monkeypatch):
    def refits(graph, **changes):
        fits.clear()
        trial = benchmark({"g": graph}, "cola", settings=QUICK | changes, folder=tmp_path)[0]
        return len(fits), trial.measures["roc_auc"]

    graph = planted_graph()
    _, auc = refits(graph)
    assert refits(graph.replace(labels=1 - graph.labels), width=64) == (0, pytest.approx(1 - auc))
    assert refits(graph, width=8)[0] == refits(planted_graph(seed=1))[0] == 1
    monkeypatch.setattr(cells, "code_digest", lambda *modules: "edited")
    assert refits(graph)[0] == 1


def test_only_the_code_that_a_method_imports_counts(tmp_path, monkeypatch):
    source = shutil.copytree(
        digests._SOURCE / "oddnode", tmp_path / "oddnode", ignore=lambda *_: ["__pycache__"]
    )
    monkeypatch.setattr(digests, "_SOURCE", tmp_path)
    monkeypatch.setattr(digests, "_parse", digests._parse.__wrapped__)

    def digest_after(file, text):
        with (source / file).open("a") as code:
            code.write(text)
        return digests.code_digest.__wrapped__("oddnode.detectors.contrastive.cola")

    first = digest_after("detectors/contrastive/cola.py", "")
    assert (
        digest_after("detectors/contrastive/cola.py", "# a remark\n")
        == digest_after("detectors/contrastive/scala.py", "x = 1\n")
        == first
    )
    assert digest_after("nn/training.py", "x = 1\n") != first


def test_a_sweep_of_cut_weight_fits_once_and_equals_a_refit(tmp_path, fits):
    settings = QUICK | {"cut_weight": [0, 0.7], "sparse_view_weight": 0.3}
    trials = benchmark({"g": word_graph()}, ["scala", "cola"], settings=settings, folder=tmp_path)
    assert [t.variant.title for t in trials[:3]] == ["scala cut_weight=0", "scala cut_weight=0.7", "cola"]
    assert len(fits) == 2
    refit = SCALA(**settings | {"cut_weight": 0.7}).fit(word_graph())
    assert trials[1].scores == pytest.approx(refit.decision_scores_, abs=1e-6)


def test_the_papers_experiments_share_their_fits(tmp_path, fits):
    write_graph(tmp_path / "dblp.mat", word_graph())
    options = {"settings": QUICK | {"epochs": 3}, "folder": tmp_path / "out", "data": tmp_path}
    text = unpadded(reproduce("all", ["dblp", "acm"], ["scala", "cola"], seeds=[0], **options))
    assert len(fits) == 2 + 10 + 9  # the two methods, then the other values of γ and of ε
    assert {fit["learning_rate"] for fit in fits if "cut_weight" in fit} == {3e-3}
    assert "| dblp | 300 (5,484) |" in text and "| not measured (0.9442) |" in text
    assert all(f"| w/o {part} |" in text for part in ("Spar", "Con", "spar-view", "weight"))
    assert all((tmp_path / f"out/{name}.md").is_file() for name in EXPERIMENTS)
    sizes = [plot.stat().st_size for plot in tmp_path.glob("out/figure*.png")]
    assert len(sizes) == 4 and max(sizes) < 300_000
    table, grid = (
        {row["row"]: row["roc_auc"] for row in rows(tmp_path / f"out/{name}.csv") if row["graph"] == "dblp"}
        for name in ("table3", "figure4")
    )
    assert (table["SCALA"], table["w/o spar-view"]) == (grid["γ=0.6 λ=0.1"], grid["γ=0.0 λ=0.1"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "skala"}, "Did you mean 'scala'"),
        ({"preset": "kora"}, "dblp, own"),
        ({"settings": {"widht": 3}}, "Did you mean 'width'"),
        ({"settings": {"widht": [3, 4]}}, "Did you mean 'width'"),
        ({"settings": {"cut_weight": [0.5, 2]}}, "cut_weight is 2"),
        ({"settings": {"width": []}}, "no values"),
        ({"settings": {"random_state": 1}}, "--seed"),
        ({"seeds": [-1, 0]}, "random_state is -1"),
        ({"time_limit": 0}, "time limit is 0"),
        ({"reviews": -1}, "reviews is -1"),
        ({"seeds": []}, "at least one seed"),
        ({"seeds": [[0]] * 3}, "2 graphs"),
        ({"graphs": {"g": clean_graph()}}, "g needs labels"),
        ({"graphs": ["acm"], "data": Path(__file__).parent}, "no acm.mat"),
        ({"graphs": ["absent.mat"]}, "absent.mat"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(OddnodeError, match=message):
        runs.benchmark(**{"graphs": GRAPHS, "methods": "scala", "folder": tmp_path / "out"} | options)
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("error")
def test_a_graph_that_is_measured_only_by_its_events_has_no_roc_curve(tmp_path, fits):
    labels = np.array([0, 1], np.int8)
    events = Events.from_rows(300, [0, 1], [2, 2], [Relation("log")], times=[1, 2], labels=labels)
    graph = planted_graph().replace(events=events, labels=np.zeros(300, np.int8))
    reproduce("figure3", {"log": graph}, "midas", folder=tmp_path)
    assert (tmp_path / "figure3.png").is_file()


def test_a_bare_number_of_seeds_is_refused(tmp_path):
    with pytest.raises(OddnodeError, match="seeds is 3"):
        benchmark(GRAPHS, "lof", seeds=3, folder=tmp_path)


def test_each_kind_of_evidence_counts_as_autos_code():
    assert "oddnode.detectors.auto.evidence.burst" in digests._parse("oddnode.detectors.auto.evidence")[1]
