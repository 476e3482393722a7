"""Why a node or a group scores as it does, with the rows of the events behind each reason."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oddnode.detectors.findings import Finding
from oddnode.explain.case import Case
from oddnode.explain.difference import spell_apart
from oddnode.explain.node import Explanation, explanations
from oddnode.explain.reasons import ORDINARY
from oddnode.graph import Graph
from oddnode.spelling import counted
from oddnode.verdicts.scored import Clue
from oddnode.web.events import edge_rows, json_numbers
from oddnode.web.nodes import attributes_of

_MARKED = 2000  # events behind one reason; the page says how many more there are
_COMPARED_MEMBERS, _COMPARED_COLUMNS = 200, 12


def evidence_of(case: Case, nodes: np.ndarray) -> Iterator[dict[str, Any]]:
    """The details of each of these scored nodes."""
    shares = _shares_of_flag_line(case, nodes)
    for at, (node, found) in enumerate(zip(nodes.tolist(), explanations(case, nodes), strict=True)):
        findings = case.findings.at(node)
        parts = [
            vars(part) | {"share": shares[part.name][at]} | _marking(findings, part.name, _MARKED)
            for part in found.evidence
        ]
        differences = [
            [each.column, *spell_apart(each.value, each.neighbours, each.usual)] for each in found.columns
        ]
        details = {"evidence": parts, "differences": differences, "habit": _habit(case, node, findings)}
        yield details | {"sentence": _sentence(case, node, found)} | _surroundings(case.graph, node, found)


def group_details(case: Case, number: int) -> dict[str, Any]:
    """The events behind a group's kind of evidence, and the attributes by which to compare its members."""
    kind, members = case.kinds_and_groups[number - 1]
    findings = [each for node in members.tolist() for each in case.findings.at(node)]
    compared = members[: _COMPARED_MEMBERS if case.graph.n_attributes <= _COMPARED_COLUMNS else 0]
    return {
        "evidence": [{"name": kind} | _marking(findings, kind)],
        "member_attributes": [each["attributes"] for each in attributes_of(case.graph, compared)],
    }


def clue_evidence(clue: Clue) -> list[dict[str, Any]]:
    """What the verdicts so far hold against a node, as one more part of its evidence."""
    marking = {"events": clue.events[:_MARKED].tolist(), "n_events": len(clue.events)}
    return [{"name": "your verdicts", "text": clue.text} | marking] if clue.text else []


def marked_events(details: dict[str, Any]) -> np.ndarray:
    """The rows of all the events that a node's details point to."""
    behind_reasons = [row for part in details.get("evidence", ()) for row in part["events"]]
    return np.array(behind_reasons + details.get("edge_rows", []), np.int64)


def neighbour_pairs(details: dict[str, Any]) -> np.ndarray:
    """Each pair of a node's most telling neighbours, as a column. Any edge between the two is drawn too."""
    neighbours = np.array(details.get("neighbours", []), np.int64)
    return neighbours[np.array(np.triu_indices(len(neighbours), 1))]


def _marking(findings: list[Finding], kind: str, most: int | None = None) -> dict[str, Any]:
    """The events behind the findings of one kind, in their own order, and the period that they cover."""
    own = [finding for finding in findings if finding.kind == kind]
    rows = list(dict.fromkeys(row for finding in own for row in finding.events.tolist()))
    times = np.array([np.nan, *(time for finding in own for time in (finding.start, finding.end))])
    start, end = json_numbers(np.array([np.fmin.reduce(times), np.fmax.reduce(times)]))
    return {"events": rows[:most], "n_events": len(rows), "start": start, "end": end}


def _habit(case: Case, node: int, findings: list[Finding]) -> dict[str, list[Any]]:
    """What the node does apart from the events that are held against it, and the rows of those."""
    habits = getattr(case.model, "habits", None)
    if habits is None or case.graph.events is None:
        return {"usual": [], "against": []}
    odd = [finding.events for finding in findings if finding.flags or finding.kind == "habit"]
    rows = np.concatenate([np.empty(0, int), *odd])
    return {
        "usual": habits.usual(case.graph.events, node, without=rows),
        "against": rows[:_MARKED].tolist(),
    }


def _shares_of_flag_line(case: Case, nodes: np.ndarray) -> dict[str, list[float | None]]:
    """How much of the way from the usual score to the flag line each part takes each node.

    Only parts that add up to the score have such a share.
    """
    result = case.result
    way = result.threshold - sum(usual[len(usual) // 2] for usual in case.usual_parts.values())
    shares = case.excesses(case.rows[nodes]) / (way if case.parts_add_up and way > 0 else np.nan)
    return dict(zip(result.parts, map(json_numbers, shares.round(3)), strict=True))


def _sentence(case: Case, node: int, found: Explanation) -> str:
    """The node's reason or, if it has none, what is true of it all the same."""
    if found.reason != ORDINARY:
        return found.reason
    sentence = "not flagged: no evidence on it is strong enough to name"
    if flagged := np.count_nonzero(case.flagged[case.graph.neighbours(node)]):
        verb = "is" if flagged == 1 else "are"
        return f"{sentence}, but {flagged:,} of its {counted(found.degree, 'neighbour')} {verb} flagged"
    return sentence


def _surroundings(graph: Graph, node: int, found: Explanation) -> dict[str, Any]:
    """A node's most telling neighbours, and which of its edges are suspicious.

    An edge's score has no direction, so it marks nothing where events have one.
    """
    neighbours = graph.positions(link.neighbour for link in found.edges)
    directed = graph.events is not None and any(relation.directed for relation in graph.events.relations)
    suspicious = np.array([link.suspicious and not directed for link in found.edges], bool)
    return {
        "neighbours": neighbours.tolist(),
        "suspicious": neighbours[suspicious].tolist(),
        "edge_rows": edge_rows(graph, node, neighbours).tolist() if graph.events is None else [],
    }
