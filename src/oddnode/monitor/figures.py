"""A back-test's alerts, measured against the labels."""

from typing import Any, NamedTuple, Self

import numpy as np

from oddnode.graph import Graph
from oddnode.graph.events import FAILED, REVERSAL
from oddnode.monitor.search import rule_reason

Table = dict[str, np.ndarray]
_TITLES = {
    "kind": ("kind", "{}"),
    "alerts": ("alerts", "{:,}"),
    "alerts_a_day": ("a day", "{:,.1f}"),
    "nodes": ("nodes", "{:,}"),
    "precision": ("precision", "{:.2f}"),
    "recall": ("recall", "{:.2f}"),
    "delay": ("median delay (days)", "{:,.1f}"),
    "amount_after": ("amount after the alert", "{:.0%}"),
}


class Truth(NamedTuple):
    """Each node's label, and the replayed events of each case: a node that is labelled anomalous."""

    graph: Graph
    labels: np.ndarray | None
    cases: dict[int, tuple[np.ndarray, np.ndarray]]  # their times and amounts; only the labelled, if any are
    has_event_labels: bool

    @classmethod
    def of(cls, graph: Graph, replayed: np.ndarray) -> Self:
        """Without labels of its own, a node is anomalous if one of its events is."""
        events, labels = graph.events, graph.labels
        assert events is not None and events.times is not None
        counts = np.zeros(len(events), bool)
        counts[replayed] = True
        if events.labels is not None:
            counts &= events.labels == 1
            if labels is None:
                labels = np.zeros(graph.n_nodes, np.int8)
                labels[events.sources[events.labels == 1]] = labels[events.targets[events.labels == 1]] = 1
        amounts = np.zeros(len(events)) if events.amounts is None else np.abs(np.nan_to_num(events.amounts))
        if events.marks is not None:
            amounts[events.marks & (FAILED | REVERSAL) > 0] = 0
        cases = {}
        for node in [] if labels is None else np.flatnonzero(labels == 1).tolist():
            own = np.union1d(events.sent(node), events.received(node))
            if len(own := own[counts[own]]):
                cases[node] = events.times[own], amounts[own]
        return cls(graph, labels, cases, events.labels is not None)


def figures_of(alerts: Table, truth: Truth, n_days: float, day: float) -> tuple[Table, np.ndarray]:
    """The figures for all alerts and for each kind and rule, and the delay of each case that any caught."""
    kinds = np.array(
        [
            rule_reason(rule) if rule else kind
            for kind, rule in zip(alerts["kind"], alerts["rule"], strict=True)
        ],
        object,
    )
    rules = [rule_reason(rule.name) for rule in truth.graph.rules]
    chosen = {"all": np.ones(len(kinds), bool)} | {
        kind: kinds == kind for kind in (*sorted(set(kinds) - set(rules)), *rules)
    }
    nodes, rows, delays = truth.graph.locate(alerts["node"].tolist()), [], {}
    for kind, own in chosen.items():
        n_alerts, alerted = len(np.unique(alerts["alert"][own])), np.unique(nodes[own])
        row = {"kind": kind, "alerts": n_alerts, "alerts_a_day": n_alerts / n_days, "nodes": len(alerted)}
        if truth.labels is not None:
            labels = truth.labels[alerted]
            caught = np.array([*_catches(alerts, nodes, own, truth)]).reshape(-1, 2)
            delays[kind], shares = caught[:, 0] / day, caught[~np.isnan(caught[:, 1]), 1]
            row["precision"] = _ratio(np.sum(labels == 1), np.sum(labels >= 0))
            row["recall"] = _ratio(len(caught), len(truth.cases))
            row["delay"] = np.median(delays[kind]) if len(caught) else np.nan
            row["amount_after"] = _ratio(shares.sum(), len(shares))
        rows.append(row)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}, delays.get("all", np.empty(0))


def _catches(alerts: Table, nodes: np.ndarray, chosen: np.ndarray, truth: Truth) -> list[tuple[float, float]]:
    """For each case that these alerts name: the first one's delay, and the share of its amount after."""
    raised, starts, ends = (seconds(alerts[name]) for name in ("raised", "start", "end"))
    catches = []
    for node in truth.cases.keys() & set(nodes[chosen].tolist()):
        (times, amounts), own = truth.cases[node], chosen & (nodes == node)
        began, alerted = times.min(), raised[own].min()
        if not truth.has_event_labels:  # then all that is known of the case is what its alerts span
            began = max(began, starts[nodes == node].min())
            ended = ends[nodes == node].max()
            amounts = amounts * (times >= began) * (times <= ended)
        catches.append((max(alerted - began, 0), _ratio(amounts[times > alerted].sum(), amounts.sum())))
    return catches


def alerts_by_day(alerts: Table, truth: Truth, start: float, end: float, day: float) -> Table:
    """An alert counts on the day when its first node was named."""
    numbers, places = np.unique(alerts["alert"], return_inverse=True)
    days, n_days = np.full(len(numbers), np.iinfo(np.int64).max), int((end - start) // day) + 1
    np.minimum.at(days, places, ((seconds(alerts["raised"]) - start) // day).astype(np.int64))
    daily = {"day": start + day * np.arange(n_days), "alerts": np.bincount(days, minlength=n_days)}
    if truth.labels is not None:
        is_right = truth.labels[truth.graph.locate(alerts["node"].tolist())] == 1
        daily["right"] = np.bincount(days[np.unique(places[is_right])], minlength=n_days)
    return daily


def as_text(figures: Table) -> dict[str, list[str]]:
    return {
        _TITLES[name][0]: [_TITLES[name][1].format(cell) if cell == cell else "" for cell in column.tolist()]
        for name, column in figures.items()
    }


def seconds(times: np.ndarray) -> np.ndarray:
    """A column of a table's times as the log has them."""
    return times.astype(np.int64) / 1e6 if times.dtype.kind == "M" else times


def _ratio(part: Any, whole: Any) -> float:
    return part / whole if whole else np.nan
