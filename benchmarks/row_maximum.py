"""What SCALA's linear search for each row's highest similarity loses against the exact one.

python benchmarks/row_maximum.py [GRAPH_FILE ...]
"""

import sys
from pathlib import Path

import numpy as np

from oddnode import read_graph
from oddnode.columns import Encoding
from oddnode.datasets.generate import generate
from oddnode.detectors.contrastive.similarity import Similarity, scale_rows
from oddnode.engine.workers import threads
from oddnode.metrics import measure_scores

THRESHOLD = 0.1


def graphs():
    for path in sys.argv[1:]:
        yield Path(path).stem, read_graph(path)
    yield "100,000 nodes, 64 numbers", generate(100_000, 1_000_000, 64)
    yield "100,000 nodes, 5,000 words", generate(100_000, 1_000_000, 5000, words=True)


if __name__ == "__main__":
    print("| Graph | Maxima found | Edge verdicts changed | Cut score's ROC-AUC, exact | Searched |")
    print("|---|---|---|---|---|")
    for name, graph in graphs():
        with threads(None):
            features = scale_rows(Encoding.fit(graph).transform(graph))
            exact, searched = (Similarity.of(features, graph.edges, work) for work in (np.inf, 0))
        cuts = [similarity.on_edges <= THRESHOLD for similarity in (exact, searched)]
        aucs = [measure_scores(graph, graph.edges.matrix(1.0 * cut).sum(axis=1))["roc_auc"] for cut in cuts]
        found, changed = np.isclose(exact.span, searched.span).mean(), np.mean(cuts[0] != cuts[1])
        print(f"| {name} | {found:.0%} | {changed:.2%} | {aucs[0]:.4f} | {aucs[1]:.4f} |", flush=True)
