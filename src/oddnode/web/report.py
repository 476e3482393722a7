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
    groups = group_rows(case)
    whole = {
        "about": about(case, name) | {"command": command},
        "overview": overview(case),
        "standing": {"tags": _standing(case, is_new)},
    }
    share = 1.0
    while True:
        packed = _packed(whole | _cases(case, groups, share))
        lists_nothing = share * _LISTED_ALERTS < 1
        if len(packed) <= _MOST_BYTES or lists_nothing:
            break
        share *= 0.8 * _MOST_BYTES / len(packed)
    html = page(packed, name, records(table_of(case, _ROWS_WITHOUT_SCRIPTS)))
    with atomic_path(path) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace", newline="\n")


def _packed(data: dict[str, Any]) -> str:
    return base64.b64encode(gzip.compress(as_json(data), compresslevel=4, mtime=0)).decode()


def _cases(case: Case, groups: list[dict[str, Any]], share: float) -> dict[str, Any]:
    """The nodes, groups, details and events that `share` of each limit has room for."""
    graph, (ranked, n_alerts) = case.graph, _alerts_first(case)

    def first(least: int, most_alerts: int = 0) -> np.ndarray:
        return ranked[: int(max(share * least, min(n_alerts, share * most_alerts)))]

    listed, described = first(_LISTED, _LISTED_ALERTS), first(_DESCRIBED)
    details = dict(zip(described.tolist(), attributes_of(graph, described), strict=True))
    explained = first(_EXPLAINED, _EXPLAINED_ALERTS)
    for node, evidence in zip(explained.tolist(), evidence_of(case, explained), strict=True):
        details[node] |= evidence
    is_listed = np.zeros(graph.n_nodes, bool)
    is_listed[listed] = True
    groups = [group for group in groups if is_listed[group["members"]].all()]
    numbers = [group["number"] for group in groups[: int(share * _EXPLAINED)]]
    of_groups = {number: group_details(case, number) for number in numbers}
    cases = [(np.array([node]), details[node]) for node in explained.tolist()]
    cases += [(case.groups[number - 1], found) for number, found in of_groups.items()]
    rows = [_events_of(graph, listed, int(share * _EVENTS))]
    for members, found in cases:
        found["bins"] = bins_of(graph, members)
        rows += [marked_events(found), outstanding_events(case, members)]
    events = np.unique(np.concatenate(rows))
    pairs = np.hstack([np.stack(ends_of(graph, events)), *map(neighbour_pairs, details.values())])
    nodes = np.union1d(listed, pairs)
    return {
        "nodes": node_columns(case, nodes),
        "index": index_of(case, nodes, nodes[case.rows[nodes] >= 0]) | {"groups": groups},
        "by_id": in_order_of_id(graph, nodes),
        "words": {"described": described.tolist(), "attributes": attribute_words(graph, described)},
        "events": event_columns(case, events),
        "links": link_columns(graph, pairs),
        "details": details,
        "group_details": of_groups,
    }


def _standing(case: Case, is_new: np.ndarray | None) -> Tags:
    result, (marks, new) = case.result, np.full((2, case.graph.n_nodes), -1, np.int8)
    marks[result.nodes] = -1 if result.known is None else result.known
    new[result.nodes] = False if is_new is None else is_new
    return standing_tags(marks, flagged=case.flagged, new=new > 0)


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
