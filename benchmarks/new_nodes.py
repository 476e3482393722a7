"""Fit each method on a random 80% of a graph, score all of it, and count the new nodes that get flagged.

ODDNODE_DATA=FOLDER python benchmarks/new_nodes.py [--seeds N] [--clean] [METHOD ...]

A cell has three figures. The first is the highest share of new nodes that any seed flags on the graph before
anomalies were injected. The others are means on the injected graph: the share of the anomalous new nodes that
are flagged, and the ROC-AUC among the new nodes. With --clean there is only the first.
"""

import argparse

import numpy as np

from oddnode import Graph, load_dataset
from oddnode.detectors import METHODS, detector_class
from oddnode.metrics import roc_auc

NAMES = ("cora", "citeseer", "dblp")


def assess_new_nodes(method, graph, seed):
    """Which nodes are new, and their scores and flags from a model of the others."""
    new = np.random.default_rng(seed).random(graph.n_nodes) >= 0.8
    earlier = Graph(graph.adjacency[~new][:, ~new], graph.attributes[~new])
    result = detector_class(method)(random_state=seed).fit(earlier).assess(graph)
    return new, result.scores[new], result.flagged[new]


def false_alarms(method, name, seeds):
    clean = load_dataset(f"{name}_clean")
    return f"{max(assess_new_nodes(method, clean, seed)[2].mean() for seed in range(seeds)):.1%}"


def all_figures(method, name, seeds):
    injected, recalls, aucs = load_dataset(name), [], []
    for seed in range(seeds):
        new, scores, flagged = assess_new_nodes(method, injected, seed)
        anomalous = injected.labels[new] == 1
        recalls.append(flagged[anomalous].mean())
        aucs.append(roc_auc(anomalous, scores))
    return f"{false_alarms(method, name, seeds)} / {np.mean(recalls):.0%} / {np.mean(aucs):.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--clean", action="store_true")
    options = parser.parse_args()
    cell = false_alarms if options.clean else all_figures

    print(f"| Method | {' | '.join(NAMES)} |\n|---|---|---|---|")
    for method in options.methods or [name for name in METHODS if detector_class(name).scores_new_graphs()]:
        cells = " | ".join(cell(method, name, options.seeds) for name in NAMES)
        print(f"| `{method}` | {cells} |", flush=True)
