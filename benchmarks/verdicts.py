"""Every figure of docs/verdicts.md.

ODDNODE_DATA=FOLDER python benchmarks/verdicts.py [events] [known] [loop] [few] [GRAPH...]

`events` learns from the confirmed events of each log's first half, and is measured on the second. `known` and
`few` give ROC-AUC on the other labelled nodes, after verdicts drawn at random. `known` also counts the nodes
that they move into the top 100. `loop` plays 200 reviews.
"""

import sys
from functools import cache

import numpy as np
from sklearn.metrics import average_precision_score
from tables import header, row

import oddnode
from oddnode.datasets.named import SUITES
from oddnode.detectors.learning import knowing
from oddnode.explain.case import Case
from oddnode.explain.reasons import ORDINARY, reasons
from oddnode.io.verdicts.ids import event_ids
from oddnode.metrics import roc_auc
from oddnode.review import simulate
from oddnode.verdicts import Verdict, Verdicts

SEEDS = range(3)
DRAWS = range(10)  # of 100 verdicts, which vary much
FEW = [(1, 2), (3, 0), (0, 5), (3, 5), (10, 0)]  # anomalous, normal
TOP = 100


@cache
def fitted(name):
    graph = oddnode.load_dataset(name)
    return oddnode.Auto().fit(graph), graph


def table(titles, measure, suites, digits=3):
    """A row for each graph that was asked for, and one of means for each suite."""
    header("Graph", *titles)
    for suite in suites:
        if names := [name for name in SUITES[suite] if name in GRAPHS or not GRAPHS]:
            rows = np.ma.masked_invalid([row(name, measure(name), digits) for name in names])
            row(f"**Mean of {suite}**", rows.mean(axis=0).filled(np.nan), digits)


def events():
    def measure(name):
        model, graph = fitted(name)
        is_later, is_bad = graph.events.times > np.median(graph.events.times), graph.events.labels == 1
        confirmed = event_ids(graph, np.flatnonzero(is_bad & ~is_later))
        result = knowing(model, graph, Verdicts(events=dict.fromkeys(confirmed, Verdict(True))))
        rankings = [each.event_scores[is_later] for each in (model.result_, result)]
        raised = is_later & result.event_flagged & ~model.result_.event_flagged
        flags = [is_bad[own] for own in (raised, is_later & result.event_flagged)]
        return [
            *(average_precision_score(is_bad[is_later], scores) for scores in rankings),
            *(figure for own in flags for figure in (len(own), own.mean() if len(own) else np.nan)),
        ]

    titles = "No verdicts", "With them", "Flags added", "Their precision", "All flags", "Their precision"
    table(titles, measure, ["logs"], [3, 3, 0, 2, 0, 2])


def taught(review, counts, seed):
    """The result after verdicts on so many random anomalies and normal nodes, but at most half of either."""
    graph, rng = review.graph, np.random.default_rng(seed)
    for label, count in zip((1, 0), counts, strict=True):
        nodes = rng.permutation(np.flatnonzero(graph.labels == label))
        if count := min(count, len(nodes) // 2):
            review.judge(graph.ids[nodes[:count]], label)
    result = review.result
    while review.undo():
        pass
    return result


def before_and_after(review, result):
    rest = (review.graph.labels >= 0) & (result.known < 0)
    return [
        roc_auc(review.graph.labels[rest] == 1, each.scores[rest]) for each in (review.case.result, result)
    ]


def moved_up(review, result):
    """The nodes that verdicts moved into the top places, and those of them whose reason says nothing."""
    moved = np.setdiff1d(result.order[:TOP], review.case.order[:TOP])
    return [len(moved), np.sum(reasons(Case(review.model, review.graph, result), moved) == ORDINARY)]


def known():
    def measure(name):
        review = oddnode.Review(*fitted(name))
        results = [taught(review, (20, 80), seed) for seed in DRAWS]
        return np.mean([before_and_after(review, each) + moved_up(review, each) for each in results], axis=0)

    titles = "No verdicts", "20 anomalous, 80 normal", f"Moved into the top {TOP}", "Without a reason"
    table(titles, measure, ["logs", "real"], [3, 3, 0, 1])


def few():
    def measure(name):
        review = oddnode.Review(*fitted(name))
        pairs = [[before_and_after(review, taught(review, counts, seed)) for seed in SEEDS] for counts in FEW]
        return np.diff(np.mean(pairs, axis=1)).ravel()

    table([f"{bad} anomalous, {good} normal" for bad, good in FEW], measure, ["logs", "real", "field"])


def loop():
    def measure(name):
        model, graph = fitted(name)
        models = [model, *(oddnode.Auto(random_state=seed).fit(graph) for seed in SEEDS[1:])]
        ranked = [graph.labels[model.result_.order] for model in models]
        frozen = [labels[labels >= 0][:200].sum() for labels in ranked]
        found = [simulate(model, graph).sum() for model in models]
        return [np.mean(frozen), np.mean(found), min(found), max(found)]

    table(("Frozen ranking", "Review", "Fewest", "Most"), measure, ["logs", "real"], 0)


if __name__ == "__main__":
    TABLES = {each.__name__: each for each in (events, known, loop, few)}
    GRAPHS = [word for word in sys.argv[1:] if word not in TABLES]
    for name in [word for word in sys.argv[1:] if word in TABLES] or TABLES:
        TABLES[name]()
