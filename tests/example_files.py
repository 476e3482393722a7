"""The files that an example takes the reader to have, made from the demo's tables."""

import glob
import re
import sqlite3
import tomllib
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import oddnode
from oddnode.cli import run
from oddnode.datasets.demo import write_demo

_OF_NODES = ("applications",)  # a lone table with a row for each node
_BY_ROLE = {
    "edges": {"source": "payer", "target": "payee", "time": "date", "id": "event_id", "link": "device"}
    | {"category": "channel", "outcome": "status", "amount": "amount", "currency": "currency"},
    "nodes": {"id": "id", "type": "plan", "name": "id", "label": "is_fraud", "link": "phone"},
}


@cache
def demo_tables(folder):
    """A sample of the payments, and the accounts, with the further columns that examples name."""
    edges, nodes = (pd.read_csv(path) for path in write_demo(folder))
    edges, random = edges[::8], np.random.default_rng(0)
    edges = edges.assign(event_id=[f"t{row}" for row in edges.index], currency="EUR", status="settled")
    edges = edges.assign(channel=random.choice(["app", "web"], len(edges)), device="d-" + edges["payer"])
    shared = {name: random.integers(5000, size=len(nodes)) for name in ("phone", "email", "ip")}
    return {"edges": edges, "nodes": nodes.assign(**{k: [f"{k}{n}" for n in v] for k, v in shared.items()})}


def is_absent(name):
    return not glob.glob(str(name).partition(":")[0], recursive=True)  # noqa: PTH207


def save(table, name, encoding=None):
    """In the format that the name says. A pattern gets one file, and so does a folder."""
    name, _, part = re.sub(r"\*+|\?", "1", str(name)).partition(":")
    path = Path(name) if Path(name).suffix else Path(name, "1.csv")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".db", ".sqlite"):
        with closing(sqlite3.connect(path)) as connection:
            table.to_sql(part or "rows", connection, index=False, if_exists="replace")
    elif path.suffix == ".xlsx":
        table.to_excel(path, sheet_name=part or "rows", index=False)
    elif path.suffix == ".parquet":
        table.to_parquet(path, index=False)
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        assert re.search(r"\.csv(\.gz)?$", path.name), f"No example makes {name}."
        table.to_csv(path, index=False, encoding=encoding)


def make_described(text, tables):
    """Save a description under the name in its first line, and give each of its tables the stated columns."""
    description = tomllib.loads(text)
    if not (named := re.match(r"# (\S+\.toml)", text)):
        return
    Path(named[1]).write_text(text, encoding="utf-8")
    for kind, table in tables.items():
        for entry in (entry for entry in description.get(kind, ()) if is_absent(entry["path"])):
            stated = {name: _BY_ROLE[kind].get(role) for name, role in entry.get("columns", {}).items()}
            columns = {name: table[ours] for name, ours in stated.items() if ours}
            columns |= {name: table.get(name, 1) for name in stated.keys() - columns}
            save(pd.DataFrame(columns) if len(columns) > 1 else table, entry["path"])


def make_inputs(command, values, tables):
    """Make each input of a command that is not there, by its place among the arguments."""
    graphs, nodes = values.get("graph") or (), values.get("nodes") or ()
    files = [name for name in graphs if Path(name).suffix or command != "bench"]  # the rest are data sets
    kinds = {name: "nodes" if Path(name).stem in _OF_NODES else "edges" for name in files}
    absent = [pair for pair in (kinds | dict.fromkeys(nodes, "nodes")).items() if is_absent(pair[0])]
    for name, kind in absent:
        if Path(name).suffix == ".mat":
            oddnode.io.write_graph(name, oddnode.generate(200, 800, 8))
        elif str(name) != "-":
            save(tables[kind], name, values.get("encoding"))
    sources = [*map(str, graphs), *(word for name in nodes for word in ("--nodes", str(name)))]
    for key, option in (("model", "--save"), ("since", "-o")):
        if values.get(key) and is_absent(values[key]):
            assert run(["detect", *sources, option, str(values[key]), "-q"]) == 0
    if values.get("known") and is_absent(values["known"]):
        _make_verdicts(Path(values["known"]), tables)


def _make_verdicts(path, tables):
    node = tables["edges"]["payer"].iloc[0]
    if path.suffix != ".verdicts":
        save(pd.DataFrame({"node": [node], "label": [1]}), path)
        return
    graph = oddnode.read_graph(tables["edges"])
    oddnode.Review(oddnode.Auto().fit(graph), graph, verdicts=path).judge(node, True)
