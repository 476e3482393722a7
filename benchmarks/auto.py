"""The figures of docs/auto.md.

ODDNODE_DATA=FOLDER python benchmarks/auto.py [logs] [darpa] [graphs] [bank] [other_banks]
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np
from tables import header, row

import oddnode
from oddnode.datasets.named import SUITES, locate
from oddnode.metrics import measure_events, measure_scores, roc_auc

SEEDS = range(3)
CLEAN = [f"{name}_clean" for name in ("bank", "cora", "citeseer", "pubmed", "dblp")]
PHRASES = {  # that name each planted pattern in a reason
    "mule": ["passed on"],
    "fan_in_out": ["fan-in then fan-out"],
    "structuring": ["repeated amount"],
    "cycle": ["in a cycle"],
    "dormant": ["dormant until"],
    "takeover": ["burst: paid"],
    "bot_farm": ["in lockstep", "dense block"],
    "synthetic_id": ["shares "],
}
OTHER_BANKS = {
    "A month": {},
    "Two weeks": {"days": 14},
    "Three times as busy, in a currency of large numbers": {"activity": 3, "amount_scale": 160},
    "Half of the cases faint": {"faint_share": 0.5},
    "Three months": {"days": 90},
    "Four months, and fraud at a third of the pace": {"days": 120, "pace": 0.3},
}
FLAGS = ["ROC-AUC", "Average precision", "Flagged", "Precision of flags", "Recall"]


@cache
def fitted(name):
    graph = oddnode.load_dataset(name)
    return graph, oddnode.Auto().fit(graph)


def quality(graph, model):
    """Among the labelled nodes."""
    found, flagged = measure_scores(graph, model.decision_scores_), graph.labels[model.labels_ == 1]
    hits, n_flagged = np.sum(flagged == 1), np.sum(flagged >= 0)
    precision, recall = hits / n_flagged if n_flagged else np.nan, hits / np.sum(graph.labels == 1)
    return found["roc_auc"], found["average_precision"], n_flagged, precision, recall


def show_quality(name, runs):
    row(name, np.ma.masked_invalid(runs).mean(axis=0).filled(np.nan), digits=(3, 2, 0, 2, 2))


def amlsim_tables():
    tables = locate("amlsim").path.parents[1] / "tables"
    files = tables / "amlsim-transactions.csv", tables / "amlsim-nodes.csv"
    return oddnode.read_graph(*files, label="isFraud", ignore=["fraudStep"])


def logs():
    header("Log", *FLAGS, "Innocent flagged, %", "Events: ROC-AUC", "Events: average precision")
    rows, digits = [], (3, 2, 0, 2, 2, 2, 3, 2)
    for name in SUITES["logs"]:
        graph, model = fitted(name)
        innocent = 100 * model.labels_[graph.labels == 0].mean()
        of_events = measure_events(graph, model.result_).values()
        rows.append(row(name, [*quality(graph, model), innocent, *of_events], digits))
    means, (_, _, n_flagged, precision, *_) = np.mean(rows, axis=0), np.transpose(rows)
    means[2:4] = n_flagged.sum(), n_flagged @ precision / n_flagged.sum()
    row("Mean, with flags pooled", means, (3, 3, 0, 2, 2, 2, 3, 3))


def darpa():
    """Each attack of ten events or more is also measured alone, against the normal events."""
    import duckdb

    path = locate("sparkov").path.with_name("darpa_events.parquet")
    graph = oddnode.read_graph(path, event_label="label", ignore=["attack"])
    attacks = duckdb.read_parquet(str(path)).select("coalesce(attack, '') as name").fetchnumpy()["name"]
    kinds = np.unique(attacks.astype(str), return_inverse=True)[1]
    kinds, is_attack = kinds[graph.events.origins(np.arange(len(kinds)))[1] - 1], graph.events.labels == 1
    header("Method", "ROC-AUC", "Mean by attack")
    for method in (oddnode.Auto, oddnode.MIDAS):
        scores = method().fit(graph).result_.event_scores
        normal = np.sort(scores[~is_attack])
        below = sum(np.searchsorted(normal, scores, side) for side in ("left", "right")) / (2 * len(normal))
        counts, totals = (np.bincount(kinds[is_attack], weights) for weights in (None, below[is_attack]))
        row(
            method.__name__,
            [roc_auc(is_attack, scores), np.mean(totals[counts >= 10] / counts[counts >= 10])],
        )


def graphs():
    header("Graph", *FLAGS)
    for name in (
        "bank",
        "amlsim_tables",
        "amlsim_cycle",
        *(name for suite, names in SUITES.items() for name in names if suite != "logs"),
    ):
        graph = amlsim_tables() if name == "amlsim_tables" else oddnode.load_dataset(name)
        show_quality(name, [quality(graph, oddnode.Auto().fit(graph))])
    for name in CLEAN:
        print(f"{name}: {fitted(name)[1].labels_.mean():.2%} flagged")


def bank():
    import duckdb

    graph, model = fitted("bank")
    accounts = duckdb.read_csv(f"{locate('bank').path}/accounts.csv*").fetchnumpy()
    table = oddnode.score_table(model, graph)
    is_account = np.isin(table["node"].tolist(), accounts["account"])
    nodes, flagged, reasons = (table[column][is_account].tolist() for column in ("node", "flagged", "reason"))
    header("Planted", "Accounts", "In the top 300", "Flagged", "Named by the reason")
    for pattern, phrases in PHRASES.items():
        planted = set(accounts["account"][[str(each).startswith(pattern) for each in accounts["typology"]]])
        places = [place for place, node in enumerate(nodes) if node in planted]
        named = [any(phrase in reasons[place] for phrase in phrases) for place in places if flagged[place]]
        row(pattern, [len(places), sum(place < 300 for place in places), len(named), sum(named)], digits=0)
    tops = [set(oddnode.Auto(random_state=seed).fit(graph).result_.order[:50]) for seed in range(5)]
    print(f"\nAny two of five seeds share {min(len(a & b) for a, b in combinations(tops, 2))} of the top 50.")


def other_banks():
    header("10,000 accounts", *FLAGS)
    options = {"type_column": "kind", "label": "label", "ignore": ["typology", "case_id"]}
    for name, shape in OTHER_BANKS.items():
        banks = [oddnode.generate_bank(10_000, seed=100 + seed, **shape) for seed in SEEDS]
        made = [
            oddnode.read_graph([payments, logins], accounts, link_on=["phone", "device", "ip"], **options)
            for payments, accounts, logins in banks
        ]
        show_quality(name, [quality(graph, oddnode.Auto().fit(graph)) for graph in made])


if __name__ == "__main__":
    tables = {table.__name__: table for table in (logs, darpa, graphs, bank, other_banks)}
    for name in sys.argv[1:] or tables:
        tables[name]()
