"""What the page is told about the run as a whole."""

from datetime import UTC, datetime
from math import isfinite
from typing import Any

from oddnode.explain.case import Case
from oddnode.explain.edges import edges_of
from oddnode.explain.groups import groups_of
from oddnode.explain.reasons import meaning
from oddnode.spelling import clip
from oddnode.web.charts import accuracy, histogram
from oddnode.web.events import log_facts
from oddnode.web.nodes import node_columns

_EDGES = 12
_NOTES, _LONGEST_NOTE = 100, 1000


def about(case: Case, name: str) -> dict[str, Any]:
    """The facts that every view needs."""
    graph, result = case.graph, case.result
    return log_facts(graph) | {
        "name": name,
        "date": datetime.now(UTC).timestamp(),
        "method": type(case.model).__name__,
        "n_nodes": graph.n_nodes,
        "n_edges": graph.n_edges,
        "n_events": None if graph.events is None else len(graph.events),
        "n_scored": len(result.nodes),
        "threshold": float(f"{result.threshold:.3g}") if isfinite(result.threshold) else None,
        "n_groups": len(case.groups),
        "types": list(graph.type_names),
        "kinds": [[part, meaning(part)] for part in result.parts],
    }


def overview(case: Case) -> dict[str, Any]:
    graph, result, edges = case.graph, case.result, edges_of(case, _EDGES)
    ends = {end: graph.positions(edges[end].tolist()) for end in ("source", "target")}
    return {
        "histogram": histogram(result),
        "accuracy": accuracy(result, graph.labels),
        "edge_scores": edges["score"].tolist(),
        "edge_ends": [node_columns(case, nodes, with_reasons=False) for nodes in ends.values()],
        "found": _notes(result.notes),
        "read": _notes(graph.notes),
    }


def group_rows(case: Case) -> list[dict[str, Any]]:
    """The groups, each with the positions of its members."""
    return [
        {
            "number": group.number,
            "kind": group.kind,
            "members": members.tolist(),
            "edges": group.edges,
            "score": round(group.mean_score, 4),
        }
        for group, members in zip(groups_of(case), case.groups, strict=True)
    ]


def _notes(notes: tuple[str, ...]) -> list[str]:
    rest = [f"And {len(notes) - _NOTES:,} more."] if len(notes) > _NOTES else []
    return [clip(note, _LONGEST_NOTE) for note in notes[:_NOTES]] + rest
