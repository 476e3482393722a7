"""The events that the page is shown. In a graph that has none, each edge stands in as one."""

from dataclasses import asdict
from typing import Any

import numpy as np

from oddnode.explain.case import Case
from oddnode.explain.nearby import entries_of
from oddnode.graph import Edges, Events, Graph, Relation

_PLAIN = Relation("edges", directed=False)
_OUTSTANDING = 50


def log_facts(graph: Graph) -> dict[str, Any]:
    """What holds for all the events: their relations, and the span of their times."""
    events = graph.events
    if events is None:
        return {"relations": [asdict(_PLAIN)], "dated": False, "span": None}
    span = None
    if events.times is not None and not np.isnan(events.times).all():
        span = [float(np.nanmin(events.times)), float(np.nanmax(events.times))]
    return {"relations": list(map(asdict, events.relations)), "dated": events.dated, "span": span}


def event_counts(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """How many events each node has a part in."""
    if graph.events is None:
        return graph.degrees[nodes]
    sent, received = graph.events.sent_starts, graph.events.received_starts
    return sent[nodes + 1] - sent[nodes] + received[nodes + 1] - received[nodes] - graph.events.loops[nodes]


def latest_events(graph: Graph, node: int, most: int) -> np.ndarray:
    """The rows of a node's last `most` events. The work does not grow with a hub's size."""
    events = graph.events
    if events is None:
        return edge_rows(graph, node, graph.neighbours(node)[:most])
    (start, stop), received = events.sent_starts[node : node + 2].tolist(), events.received(node)
    rows = np.union1d(np.arange(max(start, stop - most), stop), received[max(len(received) - most, 0) :])
    if len(rows) > most and events.times is not None:
        return rows[np.argsort(events.times[rows], kind="stable")[-most:]]
    return rows[:most]


def all_events(events: Events, nodes: np.ndarray) -> np.ndarray:
    """The rows of every event of these nodes, each once."""
    _, places = Edges(events.received_starts, events.by_target).entries(nodes)
    received = events.by_target[places]
    from_outside = ~np.isin(events.sources[received], nodes)
    return np.concatenate([sent_by(events, nodes), received[from_outside]])


def sent_by(events: Events, nodes: np.ndarray) -> np.ndarray:
    return Edges(events.sent_starts, events.targets).entries(nodes)[1]


def outstanding_events(case: Case, nodes: np.ndarray) -> np.ndarray:
    """The highest-scoring events of these nodes, and the largest for their currency. No sample lacks them."""
    events, scores = case.graph.events, case.whole_result.event_scores
    if events is None:
        return np.empty(0, np.int64)
    rows = all_events(events, nodes)
    if len(rows) <= _OUTSTANDING:
        return rows
    measures = [] if scores is None else [scores[rows]]
    if events.amounts is not None:
        sizes, currencies = np.nan_to_num(np.abs(events.amounts[rows])), events.relation_codes[rows]
        largest = np.full(len(events.relations), np.finfo(float).tiny)
        np.maximum.at(largest, currencies, sizes)
        measures.append(sizes / largest[currencies])
    return np.concatenate(
        [rows[:0], *(rows[np.argpartition(-each, _OUTSTANDING)[:_OUTSTANDING]] for each in measures)]
    )


def edge_rows(graph: Graph, node: int, neighbours: np.ndarray) -> np.ndarray:
    """The rows that stand for these edges of a graph with no events: the entries of their lower ends."""
    return entries_of(graph.edges, np.minimum(neighbours, node), np.maximum(neighbours, node))


def ends_of(graph: Graph, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if graph.events is None:
        return graph.edges.sources(rows), graph.edges.indices[rows]
    return graph.events.sources[rows], graph.events.targets[rows]


def event_columns(case: Case, rows: np.ndarray) -> dict[str, Any]:
    """These events, a list for each field. `own` has the name and list of each of the user's columns."""
    events, result, (sources, targets) = case.graph.events, case.whole_result, ends_of(case.graph, rows)
    columns = {"row": rows.tolist(), "source": sources.tolist(), "target": targets.tolist()}
    if events is None:
        return {"columns": columns, "own": []}
    columns["relation"] = events.relation_codes[rows].tolist()
    if events.times is not None:
        columns["time"] = json_numbers(events.times[rows])
    tables, lines, ids = events.origins(rows)
    columns |= {"table": tables.tolist(), "line": lines.tolist(), "id": ids.tolist()}
    if events.marks is not None:
        columns["marks"] = events.marks[rows].tolist()
    if result.event_scores is not None and result.event_flagged is not None:
        columns["score"] = json_numbers(result.event_scores[rows].astype(float).round(3))
        columns["flagged"] = result.event_flagged[rows].astype(int).tolist()
    own: list[tuple[str, list[Any]]] = [
        (name, [levels[code] if code >= 0 else None for code in codes[rows].tolist()])
        for name, (codes, levels) in events.categories.items()
    ]
    own += [(name, json_numbers(column[rows])) for name, column in events.values.items()]
    return {"columns": columns, "own": own}


def json_numbers(values: np.ndarray) -> list[float | None]:
    """Numbers as JSON can hold them: None for one that is missing."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()
