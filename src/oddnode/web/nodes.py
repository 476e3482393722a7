"""What the page is told about nodes: a row for each in a list, and details for one that is opened."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oddnode.explain.case import Case
from oddnode.explain.difference import native
from oddnode.explain.reasons import leading_kinds, reasons
from oddnode.graph import Graph
from oddnode.matrices import dense
from oddnode.spelling import clip, spell
from oddnode.web.events import event_counts, json_numbers
from oddnode.web.names import names_of

_ATTRIBUTES = 60  # of one node
_LONGEST_TEXT = 500


def node_columns(case: Case, nodes: np.ndarray, *, with_reasons: bool = True) -> dict[str, list[Any]]:
    """These nodes, a list for each field. One that was not scored has no rank and no score."""
    graph, result, rows = case.graph, case.result, case.rows[nodes]
    scored = rows >= 0

    def where_scored(values: np.ndarray, otherwise: Any = None) -> list[Any]:
        column = np.full(len(nodes), otherwise, object)
        column[scored] = values
        return column.tolist()

    rows = rows[scored]
    columns = {
        "at": nodes.tolist(),
        "id": list(map(str, graph.ids[nodes].tolist())),
        "rank": where_scored(case.ranks[rows]),
        "score": where_scored(np.array(json_numbers(result.scores[rows].astype(float).round(7)), object)),
        "group": case.group_numbers[nodes].tolist(),
        "n_events": event_counts(graph, nodes).tolist(),
    }
    if with_reasons:
        columns["reason"] = where_scored(reasons(case, rows), "not scored")
        columns["kind"] = where_scored(leading_kinds(case, rows), "")
        columns["start"], columns["end"] = map(json_numbers, _alert_periods(case, nodes))
    if (names := names_of(graph, nodes)) is not None:
        columns["name"] = names.tolist()
    optional = {"type": graph.types, "label": graph.labels}
    return columns | {key: column[nodes].tolist() for key, column in optional.items() if column is not None}


def _alert_periods(case: Case, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """When the events behind each node's flagging evidence start and end, or NaN."""
    findings = case.findings
    alerted, owner = np.unique(findings.nodes[findings.flags], return_inverse=True)
    starts, ends = np.full((2, len(alerted) + 1), np.nan)  # the last stands for every other node
    np.fmin.at(starts, owner, findings.starts[findings.flags])
    np.fmax.at(ends, owner, findings.ends[findings.flags])
    places = np.where(np.isin(nodes, alerted), np.searchsorted(alerted, nodes), -1)
    return starts[places], ends[places]


def attributes_of(graph: Graph, nodes: np.ndarray) -> Iterator[dict[str, Any]]:
    """Each node's values as text. Where there are many columns, as with words, zeros are left out."""
    matrix: Any = graph.attributes
    for node in nodes.tolist():
        codes = dense(matrix[node : node + 1]).ravel()
        present = ~np.isnan(codes)
        if present.sum() > _ATTRIBUTES:
            present &= (codes != 0) | _is_named_level(graph)
        places, pairs = np.flatnonzero(present), []
        for at in places[:_ATTRIBUTES].tolist():
            value = native(graph.columns[at], float(codes[at]))
            digits = 7 if codes.dtype == np.float32 else 12
            text = clip(value, _LONGEST_TEXT) if isinstance(value, str) else spell(value, digits)
            pairs.append([graph.columns[at].name, text])
        yield {"attributes": pairs, "more_attributes": len(places) - len(pairs)}


def _is_named_level(graph: Graph) -> np.ndarray:
    """The columns in which the code 0 is a category or a text."""
    return np.fromiter((bool(column.levels) for column in graph.columns), bool, graph.n_attributes)
