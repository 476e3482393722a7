"""Cases that break other tools, from files to the scores file through the command."""

import csv
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from graphs import communities, data_file
from sklearn.metrics import average_precision_score, roc_auc_score

from oddnode.cli import run

COUNTRIES = np.array(["US", "NA", "DE", "FR", "JP"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tables(n=300, seed=0, planted=False):
    """Edges as pairs, and the node table as columns."""
    parts = communities(n, seed, planted)
    columns = {"id": list(range(n))} | {f"x{at}": x.tolist() for at, x in enumerate(parts.attributes.T)}
    return list(zip(parts.sources.tolist(), parts.targets.tolist(), strict=True)), columns


def write(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return name


def files(edges, nodes=None):
    arguments = [write("e.csv", [("source", "target"), *edges])]
    if nodes:
        arguments += ["--nodes", write("n.csv", [list(nodes), *zip(*nodes.values(), strict=True)])]
    return arguments


def written():
    with Path("scores.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert np.isfinite([float(row["score"]) for row in rows]).all()
    return rows


def detect(edges, nodes=None, *options):
    assert run(["detect", *files(edges, nodes), "-q", "-o", "scores.csv", *options]) == 0
    return written()


def by_node(rows, column):
    return {row["node"]: row[column] for row in rows}


@pytest.fixture
def refusal(capsys):
    def message(*arguments):
        capsys.readouterr()
        assert run([*arguments, "-q"]) == 1
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", 1)
        return err

    return message


def test_a_triangle_a_pair_and_a_lone_node():
    rows = detect(["ab", "bc", "ca", "de"], {"id": "abcdef", "x": [1, 2, 3, 4, 5, 6]})
    assert len(rows) == 6
    assert "has no neighbours" in by_node(rows, "reason")["f"]


def test_awkward_tables_get_finite_scores_or_name_the_cause(refusal):
    edges, nodes = tables()
    identical = {"id": nodes["id"], "x": [1] * 300, "z": [2] * 300}
    for changed in (nodes | {"x0": ["", *nodes["x0"][1:]]}, nodes | {"x0": [7] * 300}, identical, None):
        assert len(detect(edges, changed)) == 300
    assert len(detect([], nodes)) == 300
    nodes["x3"][4] = "inf"
    assert "n.csv, row 6, column 'x3': 'inf' is infinite" in refusal("detect", *files(edges, nodes))


def test_a_plain_list_scores_the_same_once_reversed_both_ways_or_repeated():
    once, nodes = tables(planted=True)
    backwards, expected = [pair[::-1] for pair in once], detect(once, nodes)
    for edges in (backwards, once + backwards, once + once[:1] * 50):
        assert detect(edges, nodes) == expected


def test_the_summary_counts_rows_repeats_and_loops(capsys):
    detect(["ab", "ba", "ab", "cc"])
    assert "4 rows read, 2 merged, 1 self-loop dropped, 1 edge kept" in capsys.readouterr().out


def test_a_node_that_the_table_lacks_is_kept_unless_most_are(capsys, refusal):
    edges, nodes = tables()
    assert "ghost" in by_node(detect([*edges, (0, "ghost")], nodes), "score")
    assert "1 node not in n.csv" in capsys.readouterr().out
    nodes["id"] = [f"n{node}" for node in nodes["id"]]
    assert "e.csv has '0', and n.csv has 'n0'" in refusal("detect", *files(edges, nodes))


def test_rows_that_share_an_id_and_disagree(refusal):
    message = refusal("detect", *files(["ab"], {"id": "aba", "x": [1, 2, 3]}))
    assert "rows 2, 4, column 'id': 'a'" in message


def test_each_id_comes_back_as_written():
    ids = ["007", "7", "7.0", "1e3", "NA", "null", "nan", "a,b", "x;y", 'say "hi"', "9" * 25]
    rows = detect(pairwise(ids), {"id": ids, "x": range(len(ids))})
    assert sorted(row["node"] for row in rows) == sorted(ids)


def test_a_table_with_blanks_and_namibia_says_how_it_was_read(capsys):
    nodes = {
        "id": "abcd",
        "balance": [10.5, "", 30, 7],
        "country": ["NA", "US", "", "NA"],
        "opened": ["2020-01-31", "2021-03-04", "2019-12-01", ""],
    }
    detect(["ab", "bc", "cd"], nodes)
    assert {
        "Numbers: balance (1 missing).",
        "Dates: opened (1 missing).",
        "Categories: country (2 values, 1 missing).",
    } <= set(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("options", [[], ["--label", "is_fraud"]])
def test_a_label_only_measures(options, capsys):
    edges, nodes = tables(planted=True)
    labels = np.random.default_rng(0).integers(0, 2, 300) | communities(planted=True).labels
    rows = detect(edges, nodes | {"is_fraud": labels}, *options)
    out = capsys.readouterr().out
    assert rows == detect(edges, nodes)
    pairs = labels[[int(row["node"]) for row in rows]], [float(row["score"]) for row in rows]
    metrics = f"ROC-AUC {roc_auc_score(*pairs):.4f}, average precision {average_precision_score(*pairs):.4f}"
    assert (metrics in out) == bool(options)


def test_a_common_value_in_the_wrong_community_is_the_reason():
    edges, nodes = tables()
    nodes["country"] = ["DE", *COUNTRIES[np.arange(1, 300) % 5]]
    assert "country is DE (neighbours: US)" in by_node(detect(edges, nodes), "reason")["0"]


def test_a_saved_model_scores_a_larger_graph_in_a_new_process(refusal):
    edges, nodes = tables()
    nodes["country"] = COUNTRIES[np.arange(300) % 5]
    fitted = detect(edges, nodes, "--save", "model")

    edges, nodes = tables(1500, seed=1)
    nodes["country"] = ["BR", *COUNTRIES[np.arange(1, 1500) % 5]]
    assert run(["score", "model", *files(edges, nodes), "-q", "-o", "scores.csv"]) == 0
    expected, arguments = written(), files(edges, {name.upper(): nodes[name] for name in reversed(nodes)})
    command = [sys.executable, "-m", "oddnode", "score", "model", *arguments, "-o", "scores.csv"]
    subprocess.run(command, check=True, capture_output=True)
    assert by_node(written(), "score") == by_node(expected, "score")
    then, now = (np.mean([row["flagged"] == "true" for row in rows]) for rows in (fitted, expected))
    assert now == pytest.approx(then, abs=0.01)

    Path("cut").write_bytes(Path("model").read_bytes()[:-50])
    assert "cut off" in refusal("score", "cut", *arguments)
    del nodes["x5"]
    assert "'x5'" in refusal("score", "model", *files(edges, nodes))


def test_neither_threads_nor_the_order_of_rows_changes_a_score():
    edges, nodes = tables(planted=True)
    expected, rng = detect(edges, nodes, "--jobs", "1"), np.random.default_rng(0)
    order = rng.permutation(300)
    shuffled = {name: np.array(values)[order] for name, values in nodes.items()}
    assert detect(edges, nodes, "--jobs", "1") == expected
    assert detect(rng.permutation(edges), shuffled, "--jobs", "1") == expected
    threaded = by_node(detect(edges, nodes, "--jobs", "2"), "score")
    for row in expected:
        assert float(threaded[row["node"]]) == pytest.approx(float(row["score"]), abs=1e-4)


@pytest.mark.parametrize(
    "arguments",
    [
        "air-routes-edges.csv --nodes air-routes-nodes.csv",
        "air-routes-small.graphml",
        "amlsim-transactions.csv --nodes amlsim-nodes.csv --label isFraud --ignore fraudStep",
        "les-miserables.gexf",
    ],
)
def test_published_files_run_as_they_are(arguments):
    words = [str(data_file(f"tables/{word}")) if "." in word else word for word in arguments.split()]
    assert run(["detect", *words, "-q", "-o", "scores.csv", "--report", "report.html"]) == 0
    assert all(row["reason"] for row in written())
