"""Time every feature, through the Python API and the command, on a small and a ten times larger input.

python benchmarks/features.py [--nodes 1000] [WORD ...]     (only the features whose names hold a WORD)

python benchmarks/features.py first                         (only the first run, which compiles)

The Python column leaves out imports and compilation. The command column is the whole process.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing
from functools import partial
from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import pandas as pd

import oddnode
from oddnode.detectors import METHODS, detector_class
from oddnode.explain import explain
from oddnode.io import write_graph, write_table

SOURCES = {
    "CSV": ["edges.csv", "nodes.csv"],
    "gzipped TSV": ["edges.tsv.gz", "nodes.tsv.gz"],
    "Parquet": ["edges.parquet", "nodes.parquet"],
    "JSON Lines": ["edges.jsonl", "nodes.jsonl"],
    "a folder of CSV": ["parts", "nodes.csv"],
    "SQLite": ["tables.db:edges", "tables.db:nodes"],
    "DuckDB": ["tables.duckdb:edges", "tables.duckdb:nodes"],
    "xlsx": ["edges.xlsx", "nodes.xlsx"],
    "GraphML": ["graph.graphml"],
    "GEXF": ["graph.gexf"],
    "GML": ["graph.gml"],
    ".mat": ["graph.mat"],
    ".npz": ["graph.npz"],
    "a graph folder": ["graph"],
}


def write_inputs(n):
    """A generated graph in every format, in the current folder, and the objects that Python can pass."""
    graph = oddnode.generate(n, 6 * n, 12, seed=n)
    network = nx.empty_graph(n)
    network.add_edges_from(np.transpose(graph.adjacency.nonzero()).tolist())
    nodes = pd.DataFrame(graph.attributes.astype(float).round(4)).add_prefix("measure")
    nx.set_node_attributes(network, nodes.to_dict("index"))
    tables = {"edges": nx.to_pandas_edgelist(network), "nodes": nodes.reset_index(names="id")}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
        table.to_csv(f"{name}.tsv.gz", sep="\t", index=False)
        table.to_parquet(f"{name}.parquet")
        table.to_excel(f"{name}.xlsx", index=False)
        table.to_json(f"{name}.jsonl", orient="records", lines=True)
        with closing(sqlite3.connect("tables.db")) as lite, duckdb.connect("tables.duckdb") as duck:
            table.to_sql(name, lite, index=False)
            duck.from_df(table).create(name)
    Path("parts").mkdir()
    for part in range(10):
        tables["edges"][part::10].to_csv(f"parts/{part}.csv", index=False)
    for form in ("graphml", "gexf", "gml"):
        getattr(nx, f"write_{form}")(network, f"graph.{form}")
    for path in ("graph.mat", "graph.npz", "graph"):
        write_graph(path, graph)
    known = np.append(np.flatnonzero(graph.labels == 1)[:10], np.flatnonzero(graph.labels == 0)[:40])
    write_table("known.csv", {"node": known, "label": graph.labels[known]})
    return graph, network, tables, np.where(np.isin(np.arange(n), known), graph.labels, -1)


def features(n):
    """Each feature's name, its call and its command. Later ones use what earlier ones leave."""
    graph, network, tables, verdicts = write_inputs(n)
    for name, files in SOURCES.items():
        command = f"convert {' --nodes '.join(files)} -o converted.npz"
        yield f"read {name}", partial(oddnode.read_graph, *files), command
    yield "read pandas frames", partial(oddnode.read_graph, *tables.values()), None
    yield "read networkx", partial(oddnode.read_graph, network), None
    yield "convert to a folder", partial(write_graph, "copy", graph), "convert graph.npz -o copy"
    yield "inject", partial(oddnode.inject, graph), "inject graph.npz -o injected.npz"
    model = oddnode.Auto().fit(graph)
    model.save("auto.model")
    table, with_model = oddnode.score_table(model, graph), "score auto.model graph"
    yield "save and load", lambda: (model.save("copy.model"), oddnode.load("copy.model")), None
    yield "reasons", partial(oddnode.score_table, model, graph), None
    for form in ("csv", "parquet", "jsonl"):
        yield f"write {form}", partial(write_table, f"s.{form}", table), f"{with_model} -o s.{form}"
    yield "explain a node", partial(explain, model, graph, 1), "explain graph --model auto.model --node 1"
    yield "report", partial(oddnode.write_report, "r.html", model, graph), f"{with_model} --report r.html"
    yield "fit with verdicts", partial(oddnode.Auto().fit, graph, verdicts), "detect graph --known known.csv"
    yield from bank_features(n)
    for method in (method for method in METHODS if method != "midas"):  # which needs events
        fitted = detector_class(method)()
        yield f"fit `{method}`", partial(fitted.fit, graph), f"detect graph --method {method} --save m.model"
        if fitted.scores_new_graphs():
            yield f"score `{method}`", partial(fitted.assess, graph), "score m.model graph"


def bank_features(n):
    """The features that need events, on a simulated month of `n` accounts."""
    yield "simulate a bank", partial(oddnode.generate_bank, n), None
    oddnode.generate_bank(n, seed=n).write("bank")
    describe = (
        "describe bank/transactions.csv bank/logins.csv --nodes bank/accounts.csv --type-column kind "
        "--link-on phone --link-on device --link-on ip --label label --ignore typology --ignore case_id"
    )
    run(f"{describe} -o bank.toml")
    yield "bank: read, or describe", partial(oddnode.read_graph, "bank.toml"), describe
    graph = oddnode.read_graph("bank.toml")
    model = oddnode.Auto().fit(graph)
    model.save("bank.model")
    write_table("old.csv", oddnode.score_table(model, graph))
    top, with_model = graph.ids[model.result_.order[0]], "score bank.model bank.toml"
    yield "bank: fit `auto`", partial(oddnode.Auto().fit, graph), "detect bank.toml"
    yield "bank: score, `--since`", partial(model.assess, graph), f"{with_model} --since old.csv"
    yield "bank: reasons", partial(oddnode.score_table, model, graph), f"{with_model} -o s.csv"
    one_node = f"explain bank.toml --model bank.model --node {top}"
    yield "bank: explain a node", partial(explain, model, graph, top), one_node
    report = partial(oddnode.write_report, "r.html", model, graph)
    yield "bank: report", report, f"{with_model} --report r.html"
    events = partial(oddnode.event_table, model, graph)
    yield "bank: event scores", events, f"{with_model} --event-scores e.parquet"
    yield "bank: features", partial(oddnode.features, model, graph), None
    yield "bank: fit `midas`", partial(oddnode.MIDAS().fit, graph), "detect bank.toml --method midas"
    yield "bank: open a review", lambda: oddnode.Review(model, graph).next(), None
    review = oddnode.Review(model, graph, "bank.verdicts")
    review.judge(review.next(5), True)

    def judge_one():
        review.judge(review.next()[0], False)
        review.next()

    yield "bank: a verdict, or `--known`", judge_one, f"{with_model} --known bank.verdicts"


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def run(command, **environment):
    arguments = [sys.executable, "-m", "oddnode", *command.split()]
    subprocess.run(arguments, check=True, capture_output=True, env=os.environ | environment)


def measure(n, words, warm_up):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, call, command in features(n):
            if not words or any(word in name for word in words):
                if warm_up:
                    call()
                yield name, f"{seconds(call):.3f}", f"{seconds(partial(run, command)):.1f}" if command else ""
                print(f"{n:,} nodes: {name}", file=sys.stderr)


def first_run():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for command in ("demo", "demo --method scala"):
            cache = str(Path(tempfile.mkdtemp(dir=folder)))
            cold, warm = (seconds(partial(run, command, NUMBA_CACHE_DIR=cache)) for _ in range(2))
            print(f"`oddnode {command}` takes {cold:.1f} s when it has to compile, and then {warm:.1f} s.")
        print(f"`oddnode --help` takes {seconds(partial(run, '--help')):.2f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    if options.words == ["first"]:
        sys.exit(first_run())
    sizes = options.nodes, 10 * options.nodes
    small, large = (list(measure(n, options.words, warm_up=n == sizes[0])) for n in sizes)
    print(
        "| Seconds | Python, {0:,} nodes | Python, {1:,} | Command, {0:,} | Command, {1:,} |".format(*sizes)
    )
    print("|---|---|---|---|---|")
    for (name, call, command), (_, large_call, large_command) in zip(small, large, strict=True):
        print(f"| {name} | {call} | {large_call} | {command} | {large_command} |")
    if not options.words:
        print()
        first_run()
