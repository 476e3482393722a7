import csv
import subprocess
import sys
from pathlib import Path

import pytest
from graphs import clean_graph, communities, planted_graph

from oddnode import inject, read_graph
from oddnode.cli import run
from oddnode.io import write_graph, write_table

QUICK = "--set steps=20 --set rounds=2 --jobs 1 --data ."


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_graph("clean.mat", clean_graph())
    write_graph("cora.mat", planted_graph())


def results(path="oddnode-bench/results.csv"):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("output", ["out.mat", "out.npz", "out"])
def test_inject_writes_a_graph_that_bench_measures_by_kind(output, fits):
    assert run(f"inject clean.mat -o {output} --kind subtle --count 9 --seed 2".split()) == 0
    assert read_graph(output).fingerprint == inject(clean_graph(), "subtle", count=9, seed=2).fingerprint
    assert run(f"bench {output} --method cola {QUICK}".split()) == 0
    assert float(results()[-1]["auc_structure"]) > 0.8 and float(results()[-1]["auc_attribute"]) > 0.8


def test_bench_takes_lists_of_methods_values_and_seeds(fits, capsys):
    write_graph("other.npz", planted_graph(seed=1))
    command = (
        f"bench cora other.npz acm --method cola,scala --set cut_weight=0,1 --seeds 2,1,1 --seed 5 {QUICK}"
    )
    assert run(command.split()) == 0
    done = [(row["graph"], row["seed"], row["status"]) for row in results() if row["method"] == "cola"]
    assert done == [
        ("cora", "5", "ok"),
        ("cora", "6", "ok"),
        ("other", "5", "ok"),
        ("acm", "5", "not measured"),
    ]
    out, err = capsys.readouterr()
    assert "scala cut_weight=1" in out and "no acm.mat" in err and len(fits) == 6


def test_bench_reads_tables_and_never_overwrites_them(fits, capsys):
    parts = communities(planted=True)
    write_table("results.csv", {"source": parts.sources, "target": parts.targets})
    write_table("nodes.csv", {"id": range(300), "a": parts.attributes[:, 0], "bad": parts.labels})
    command = f"bench results.csv --nodes nodes.csv --label bad --method cola {QUICK} --quiet"
    assert run(command.split()) == 0 and results()[0]["status"] == "ok"
    assert capsys.readouterr().err == ""
    assert run(f"{command} -o .".split()) == 1 and "source" in results("results.csv")[0]


def test_the_papers_graphs_are_the_default_and_absent_ones_are_not_measured(fits, capsys):
    assert run(f"bench --paper table1,table3 --set epochs=1 {QUICK}".split()) == 0
    assert "not measured (0.8849)" in capsys.readouterr().out
    assert len(fits) == 2 * 3 and results("oddnode-bench/table3.csv")[0]["preset"] == "cora"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inject clean.mat -o clean.mat", "would overwrite the input"),
        ("inject clean.mat -o out.csv", "format of out.csv"),
        ("inject clean.mat -o out.mat --kind odd", "standard, subtle"),
        ("bench kora --data .", "Did you mean 'cora'"),
        ("bench cora --data . --paper table9", "figure5, all"),
        ("bench cora --data . --seeds many", "--seeds is 'many'"),
        ("bench cora --data . --seeds 0", "at least one seed"),
        ("bench cora --data . --set width", "KEY=VALUE"),
        ("bench cora --data . --method cola --device tpu", "cpu, cuda"),
        ("bench cora --data . --method cola -o clean.mat", "Cannot write in"),
    ],
)
def test_bad_input_gets_one_line(command, message, capsys):
    assert run(command.split()) == 1
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert message in line and sorted(path.name for path in Path().iterdir()) == ["clean.mat", "cora.mat"]


def test_the_commands_import_no_numpy():
    code = "import sys, oddnode.cli.bench, oddnode.cli.inject; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
