"""The offline report: the page, with as much of the graph as fits in a file that can be mailed."""

import base64
import gzip
from typing import Any

import numpy as np

from oddnode.atomic import PathLike, atomic_path
from oddnode.detectors.base import Detector
from oddnode.detectors.result import Result
from oddnode.explain.case import Case
from oddnode.explain.table import records, table_of
from oddnode.graph import Graph
from oddnode.web.events import ends_of, event_columns, event_counts, latest_events, outstanding_events
from oddnode.web.evidence import evidence_of, group_details, marked_events, neighbour_pairs
from oddnode.web.index import Tags, attribute_words, in_order_of_id, index_of, standing_tags
from oddnode.web.nodes import attributes_of, node_columns
from oddnode.web.page import as_json, page
from oddnode.web.summary import about, group_rows, overview
from oddnode.web.totals import FEW_EVENTS, bins_of, link_columns

_MOST_BYTES = 7_500_000  # of embedded data; the limits below shrink together until it fits
_LISTED, _LISTED_ALERTS = 100_000, 1_000_000  # alerts are the last to go
_DESCRIBED = 5000  # nodes with their attributes
_EXPLAINED, _EXPLAINED_ALERTS = 500, 1000  # nodes with their evidence
_EVENTS = 100_000
_ROWS_WITHOUT_SCRIPTS = 20


def write_report(
    path: PathLike, model: Detector, graph: Graph, result: Result | None = None, *, name: str = ""
) -> None:
    """Write one HTML file, under 8 MB, that shows the ranking and its cases without a network.

    Parameters
    ----------
    path : path
        The file to write.
    model : Detector
        A fitted detector.
    graph : Graph
        The graph to report on.
    result : Result, optional
        From `model.assess(graph)`. By default, the fitted result, or a fresh one for another graph.
    name : str, optional
        What the page calls the data.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> oddnode.write_report("report.html", oddnode.Auto().fit(graph), graph, name="March payments")
    """
    write_page(path, Case(model, graph, result), name)


def write_page(
    path: PathLike, case: Case, name: str = "", command: str = "", is_new: np.ndarray | None = None
) -> None:
    """`command` opens the same results for review, and `is_new` says which rows of them are new alerts."""
    contents = _Contents(case)
    whole = {
        "about": about(case, name) | {"command": command, "n_listed": len(case.result.nodes)},
        "overview": overview(case),
        "standing": {"tags": _standing(case, is_new)},
    }
    share = 1.0
    while True:
        packed = _packed(whole | contents.within(share))
        lists_nothing = share * _LISTED_ALERTS < 1
        if len(packed) <= _MOST_BYTES or lists_nothing:
            break
        share *= 0.8 * _MOST_BYTES / len(packed)
    html = page(packed, name, records(table_of(case, _ROWS_WITHOUT_SCRIPTS)))
    with atomic_path(path) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace", newline="\n")


def _packed(data: dict[str, Any]) -> str:
    return base64.b64encode(gzip.compress(as_json(data), compresslevel=4, mtime=0)).decode()


class _Contents:
    """The most that a report may hold. The details are slow to make, so they are made once."""

    def __init__(self, case: Case) -> None:
        self.case, self.groups = case, group_rows(case)
        self.ranked, self.n_alerts = _alerts_first(case)
        self.attributes = list(attributes_of(case.graph, self._first(1, _DESCRIBED)))
        explained = self._first(1, _EXPLAINED, _EXPLAINED_ALERTS)
        self.evidence = [
            self._with_events(np.array([node]), details)
            for node, details in zip(explained.tolist(), evidence_of(case, explained), strict=True)
        ]
        self.of_groups = {
            number: self._with_events(members, group_details(case, number))
            for number, members in enumerate(case.groups[:_EXPLAINED], 1)
        }

    def within(self, share: float) -> dict[str, Any]:
        """The nodes, groups, details and events that `share` of each limit has room for."""
        case, graph = self.case, self.case.graph
        listed, described = self._first(share, _LISTED, _LISTED_ALERTS), self._first(share, _DESCRIBED)
        evidence = self.evidence[: len(self._first(share, _EXPLAINED, _EXPLAINED_ALERTS))]
        details = dict(zip(described.tolist(), self.attributes, strict=False))
        for node, (found, _) in zip(described.tolist(), evidence, strict=False):
            details[node] = details[node] | found
        is_listed = np.zeros(graph.n_nodes, bool)
        is_listed[listed] = True
        groups = [group for group in self.groups if is_listed[group["members"]].all()]
        numbers = [group["number"] for group in groups if group["number"] <= share * _EXPLAINED]
        needed = [rows for _, rows in evidence + [self.of_groups[number] for number in numbers]]
        events = np.unique(np.concatenate([_events_of(graph, listed, int(share * _EVENTS)), *needed]))
        among = [neighbour_pairs(found) for found, _ in evidence]
        pairs = np.hstack([np.stack(ends_of(graph, events)), *among])
        nodes = np.union1d(listed, pairs)
        return {
            "nodes": node_columns(case, nodes),
            "index": index_of(case, nodes, nodes[case.rows[nodes] >= 0]) | {"groups": groups},
            "by_id": in_order_of_id(graph, nodes),
            "words": {"described": described.tolist(), "attributes": attribute_words(graph, described)},
            "events": event_columns(case, events),
            "links": link_columns(graph, pairs),
            "details": details,
            "group_details": {number: self.of_groups[number][0] for number in numbers},
        }

    def _first(self, share: float, least: int, most_alerts: int = 0) -> np.ndarray:
        return self.ranked[: int(max(share * least, min(self.n_alerts, share * most_alerts)))]

    def _with_events(self, members: np.ndarray, details: dict[str, Any]) -> tuple[dict[str, Any], np.ndarray]:
        """A case's details with its bins, and the rows of the events that it cannot do without."""
        rows = np.concatenate([marked_events(details), outstanding_events(self.case, members)])
        return details | {"bins": bins_of(self.case.graph, members)}, rows


def _standing(case: Case, is_new: np.ndarray | None) -> Tags:
    result, n_nodes = case.result, case.graph.n_nodes
    marks, new = np.full(n_nodes, -1, np.int8), np.zeros(n_nodes, bool)
    marks[result.nodes] = -1 if result.known is None else result.known
    new[result.nodes] = False if is_new is None else is_new
    return standing_tags(marks, flagged=case.flagged, new=new)


def _alerts_first(case: Case) -> tuple[np.ndarray, int]:
    """The scored nodes by rank, with those that are flagged, in a group or judged first, and their number."""
    ranked = case.result.nodes[case.order]
    is_alert = case.flagged[ranked] | (case.group_numbers[ranked] > 0)
    if case.result.known is not None:
        is_alert |= case.result.known[case.order] >= 0
    return np.concatenate([ranked[is_alert], ranked[~is_alert]]), int(is_alert.sum())


def _events_of(graph: Graph, nodes: np.ndarray, room: int) -> np.ndarray:
    """All the events if there is room, and otherwise the latest of as many of `nodes` as fit."""
    if graph.events is not None and len(graph.events) <= room:
        return np.arange(len(graph.events))
    if graph.events is None and graph.n_edges <= room:
        return np.flatnonzero(graph.edges.sources() < graph.edges.indices)
    counts = np.minimum(event_counts(graph, nodes), FEW_EVENTS)
    fitting = nodes[(np.cumsum(counts) <= room) & (counts > 0)].tolist()
    return np.concatenate([np.empty(0, int), *(latest_events(graph, at, FEW_EVENTS) for at in fitting)])
