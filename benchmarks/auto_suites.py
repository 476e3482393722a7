"""ROC-AUC on all three suites: Auto beside SCALA, the two no-training scores and PyOD's detectors.

ODDNODE_DATA=FOLDER python benchmarks/auto_suites.py [--only COLUMN ...] [--keep cells.json]

PyOD's detectors (they need pyod and torch_geometric) run at their defaults, once, and its graph detectors
only on the smaller graphs. `--keep` stores each cell, so that a stopped run resumes. `--only` measures those
columns anew.
"""

import argparse
import json
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

import oddnode
from oddnode.bench.yardsticks import YARDSTICKS

CITATIONS = ["cora", "citeseer", "pubmed", "dblp"]
SUITES = {
    "injected": [*CITATIONS, "cora_bond", "blogcatalog"],
    "subtle": [f"{name}_subtle" for name in CITATIONS],
    "field": ["amazon", "facebook", "amlsim", "reddit", "books", "disney", "yelp"],
}
SEEDS = (0, 1, 2)


def ours(cls, graph):
    return [cls(random_state=seed).fit(graph).decision_scores_ for seed in SEEDS]


def yardstick(name, graph):
    return [YARDSTICKS[name](graph)]


def on_attributes(name, graph, **settings):
    attributes = sparse.csr_array(graph.attributes, dtype=np.float32).toarray()
    peer = getattr(import_module(f"pyod.models.{name.lower()}"), name)
    return [peer(**settings).fit(attributes).decision_scores_]


def on_graph(name, graph):
    import torch
    from peers import as_data

    large = graph.n_edges > 60_000 or graph.n_nodes * graph.n_attributes > 15e6
    if large or (name == "DOMINANT" and graph.n_nodes > 6000):
        return []
    torch.manual_seed(0)  # PyOD's graph detectors take no seed
    peer = getattr(import_module(f"pyod.models.pyg_{name.lower()}"), name)
    return [peer().fit(as_data(graph)).decision_scores_]


COLUMNS = {
    "auto": lambda graph: ours(oddnode.Auto, graph),
    "scala": lambda graph: ours(oddnode.SCALA, graph),
    **{name: partial(yardstick, name) for name in YARDSTICKS},
    "IForest": partial(on_attributes, "IForest", random_state=0),
    "KNN": partial(on_attributes, "KNN"),
    "CoLA": partial(on_graph, "CoLA"),
    "DOMINANT": partial(on_graph, "DOMINANT"),
}


def row(suite, name, cells):
    best = max(round(value, 3) for value in cells if value is not None)
    texts = ["not run" if value is None else f"{value:.3f}" for value in cells]
    texts = [f"**{text}**" if text == f"{best:.3f}" else text for text in texts]
    return f"| {suite} | {name} | {' | '.join(texts)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=COLUMNS, default=[])
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    cells = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
    print(f"| Suite | Graph | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 2)}")
    for suite, names in SUITES.items():
        for name in names:
            graph, known = oddnode.load_dataset(name), cells.setdefault(name, {})
            for column in options.only or [column for column in COLUMNS if column not in known]:
                found = [roc_auc_score(graph.labels, scores) for scores in COLUMNS[column](graph)]
                known[column] = float(np.mean(found)) if found else None
                if options.keep:
                    options.keep.write_text(json.dumps(cells))
            print(row(suite, name, [known.get(column) for column in COLUMNS]), flush=True)


if __name__ == "__main__":
    main()
