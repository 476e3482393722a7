import csv
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from graphs import planted_graph
from sklearn.metrics import roc_auc_score

from oddnode.cli import run
from oddnode.io import write_graph

QUICK = ["--method", "scala", "--set", "steps=20", "--set", "rounds=4"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_graph("g.npz", planted_graph())


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_detect_ranks_and_prints_metrics_that_the_scores_file_reproduces(capsys):
    assert run(["detect", "g.npz", *QUICK, "-o", "scores.csv", "--flag-top", "7"]) == 0
    out, err = capsys.readouterr()
    table = rows("scores.csv")
    assert list(table[0])[:5] == ["node", "rank", "score", "flagged", "reason"]
    assert [row["rank"] for row in table] == [str(rank) for rank in range(1, 301)]
    assert [row["flagged"] for row in table] == ["true"] * 7 + ["false"] * 293
    labels = planted_graph().labels[[int(row["node"]) for row in table]]
    assert f"ROC-AUC {roc_auc_score(labels, [float(row['score']) for row in table]):.4f}" in out
    assert "Training" in err
    assert "Training" not in out


def test_quiet_prints_no_progress(capsys):
    assert run(["detect", "g.npz", *QUICK, "--quiet"]) == 0
    assert capsys.readouterr().err == ""


def test_the_demo_saves_a_model_that_scores_its_converted_files_alike():
    assert run(["demo", "-o", "fitted.csv", "--save", "model", "--report", "report.html"]) == 0
    files = ["oddnode-demo/payments.csv", "--nodes", "oddnode-demo/accounts.csv", "--label", "is_fraud"]
    assert run(["convert", *files, "-o", "graph"]) == 0
    assert run(["score", "model", "graph", "-o", "scored.csv"]) == 0
    fitted, scored = rows("fitted.csv"), rows("scored.csv")
    assert [(row["node"], row["flagged"]) for row in fitted[:50]] == [
        (row["node"], row["flagged"]) for row in scored[:50]
    ]
    assert fitted[0]["node"] in Path("report.html").read_text(encoding="utf-8")

    assert run(["score", "model", *files, "--node", fitted[3]["node"], "-o", "one.csv"]) == 0
    (one,) = rows("one.csv")
    assert float(one["score"]) == pytest.approx(float(fitted[3]["score"]), abs=1e-4)


def test_more_flags_than_nodes_flag_them_all(capsys):
    assert run(["detect", "g.npz", "--flag-top", str(10**20)]) == 0
    assert "Flagged 300 of 300 nodes" in capsys.readouterr().out


def test_known_nodes_are_marked():
    Path("known.csv").write_text("node,label\n3,1\n4,0\n")
    assert run(["detect", "g.npz", "--known", "known.csv", "-o", "scores.csv"]) == 0
    assert {row["node"] for row in rows("scores.csv") if row["known"]} == {"3", "4"}


def test_the_demo_keeps_files_that_the_user_changed():
    Path("oddnode-demo").mkdir()
    Path("oddnode-demo/accounts.csv").write_text("mine")
    assert run(["demo"]) == 0
    assert Path("oddnode-demo/accounts.csv").read_text() == "mine"
    assert Path("oddnode-demo-2/accounts.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.mat", "missing.mat"),
        ("empty.mat", "empty"),
        ("cut.npz", "cut.npz"),
        ("g.npz --metod scala", "--metod"),
        ("g.npz --method skala", "auto, scala, cola"),
        ("g.npz --preset corra", "cora, citeseer"),
        ("g.npz --method scala --set cut_wieght=1", "cut_weight"),
        ("g.npz --method scala --set cut_weight=much", "a number"),
        ("g.npz --set self=1", "parameter 'self'"),
        (f"g.npz --jobs {10**20}", "--jobs"),
        ("g.npz --set steps", "KEY=VALUE"),
        ("g.npz --save g.npz", "overwrite the input"),
        ("g.npz --save scores.csv", "Two outputs"),
        ("g.npz --report nowhere/report.html", "no folder"),
        ("g.npz --flag-top 3 --flag-share 0.1", "Keep one"),
        pytest.param(
            "g.npz --device cuda",
            "no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_bad_input_gets_one_line_and_no_output(arguments, message, capsys):
    Path("empty.mat").touch()
    Path("cut.npz").write_bytes(Path("g.npz").read_bytes()[:500])
    before = sorted(Path().iterdir())
    assert run(["detect", *arguments.split(), "-o", "scores.csv"]) != 0
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert sorted(Path().iterdir()) == before


@pytest.mark.parametrize("arguments", [["--help"], ["detect", "empty.csv"], ["score", "model", "empty.csv"]])
def test_help_and_a_refused_file_load_neither_torch_nor_numba(arguments):
    Path("empty.csv").touch()
    loaded = "len({'torch', 'numba'} & set(sys.modules))"
    script = f"import sys, oddnode.cli; oddnode.cli.run({arguments}); sys.exit({loaded})"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("other", ["--report", "--save"])
def test_two_outputs_in_one_place_are_refused_by_its_name(other, capsys):
    assert run(["detect", "g.npz", "-o", "same.csv", other, "same.csv"]) == 1
    assert "same.csv. Give each its own name" in capsys.readouterr().err
