"""A log with each shape that a case may have, and dictated findings on them."""

from dataclasses import replace

import numpy as np
from explain.given import flagging
from web.sample import START

from oddnode import Column, Graph
from oddnode.detectors.findings import Finding, Findings
from oddnode.graph.events import FAILED, NO_SOURCE, Category, Events, Relation
from oddnode.graph.origins import Origins

HOUR = 3600
CHAIN = ["first", "second", "third", "fourth", "fifth"]
MATES = [f"mate{at}" for at in range(40)]
BUYERS = [f"buyer{at}" for at in range(30)]
LONG = "x" * 3000
NAMES = {"ali": "علي حسن", "dana": "דנה כהן", "twin1": "Ann Müller", "twin2": "Ann Müller"}
N_SALES, LARGEST_SALE = 3000, 7777.0
EUR, USD, RATINGS = range(3)
RELATIONS = [
    Relation("payments", amount="amount", currency="EUR"),
    Relation("payments", amount="amount", currency="USD"),
    Relation("ratings", rating="rating"),
]


def _rows():
    """Source, target, amount, hour, and what else there is to say."""
    rows = [(*CHAIN[at : at + 2], 900.0 - at, 500 + at, {}) for at in range(4)]
    rows += [("third", "grocer", 10.0, at, {}) for at in range(37)]
    rows += [("employer", "grocer", 2000.0, 3, {})]
    rows += [(mate, "idol", 1.0, 100, {}) for mate in MATES]
    rows += [
        (BUYERS[at % 30], "market", LARGEST_SALE if at == 5 else 10.0, at / 4, {}) for at in range(N_SALES)
    ]
    rows += [("ali", "dana", 120.0, 7, {}), ("ali", "twin1", 1.0, 8, {}), ("ali", "twin2", 2.0, 9, {})]
    rows += [("ali", LONG, 3.0, 10, {})]
    rows += [("trader", "broker", 50.0, 1, {}), ("broker", "trader", 70.0, 2, {"relation": USD})]
    rows += [
        ("trader", "foe", -10.0, 3, {"relation": RATINGS}),
        ("foe", "trader", -9.0, 4, {"relation": RATINGS}),
    ]
    rows += [
        ("trader", "broker", 999.0, 5, {"marks": FAILED}),
        ("trader", "trader", 30.0, 6, {"marks": NO_SOURCE}),
    ]
    return rows


def _events(rows, place):
    sources, targets, numbers, hours, rest = zip(*rows, strict=True)
    relations = np.array([each.get("relation", EUR) for each in rest])
    ids = [f"T{at:04}" for at in range(len(rows))]
    places, letters = np.arange(len(rows), dtype=np.int32), np.frombuffer("".join(ids).encode(), np.uint8)
    return Events.from_rows(
        len(place),
        [place[node] for node in sources],
        [place[node] for node in targets],
        RELATIONS,
        relations,
        times=START + HOUR * np.array(hours, float),
        dated=True,
        values={
            "amount": np.where(relations == RATINGS, np.nan, numbers),
            "rating": np.where(relations == RATINGS, numbers, np.nan),
        },
        categories={"channel": Category(np.isin(sources, CHAIN[:2]).astype(np.int16), ("card", "wire"))},
        marks=[each.get("marks", 0) for each in rest],
        provenance=Origins(
            ("log.csv",), np.array([0]), places + 1, places, 5 * np.arange(len(rows) + 1), letters
        ),
    )


def _finding(events, node, kind, text, rows, group):
    return Finding(node, kind, 1.0, True, text, rows, *events.times[rows[[0, -1]]], group)


def shapes_sample():
    """The CHAIN and the MATES are flagged, each as a group. "trader" has a trace of a burst."""
    rows = _rows()
    ids = sorted({end for row in rows for end in row[:2]}, key=lambda node: (len(node), node))
    place = {node: at for at, node in enumerate(ids)}
    events, airport = _events(rows, place), Column("airport", "category", ("CDG", "LHR"))
    graph = Graph.from_edges(
        events.sources,
        events.targets,
        len(ids),
        [[node == "broker"] for node in ids],
        ids=ids,
        columns=[airport],
    ).replace(events=events, names=np.array([NAMES.get(node, "") for node in ids], np.dtypes.StringDType()))

    hops = np.concatenate([events.received(place[node]) for node in CHAIN[1:]])
    findings = [_finding(events, place[node], "chain", "passed it on", hops, 0) for node in CHAIN]
    for mate in graph.positions(
        MATES
    ):  # the first mate's finding has the events of all, and the others their own
        likes = events.received(place["idol"]) if mate == place[MATES[0]] else events.sent(mate)
        findings.append(_finding(events, mate, "lockstep", "acts in step with 39 others", likes, 1))
    flagged = graph.positions([*MATES, *CHAIN])
    parts = {name: np.zeros(len(ids)) for name in ("lockstep", "chain", "burst")}
    parts["lockstep"][flagged[:40]], parts["chain"][flagged[40:]] = np.split(
        np.linspace(2, 1, len(flagged)), [40]
    )
    parts["burst"][place["trader"]] = 1e-6
    scores = np.isin(np.arange(len(events)), hops) * 4.25
    evidence = {"findings": Findings.of(findings), "event_scores": scores, "event_flagged": scores > 0}
    model = flagging(graph, flagged, parts=parts, **evidence)
    model.result_ = replace(model.result_, threshold=0.8)
    return model, graph
