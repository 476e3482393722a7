"""Measures that take one line of SQL. On a log of payments they are hard to beat."""

from collections.abc import Callable

import numpy as np

from oddnode.graph import Graph
from oddnode.graph.events import Events
from oddnode.storage import Tree


def partners(graph: Graph) -> Tree:
    return {"scores": graph.degrees.astype(float)}


def total_amount(graph: Graph) -> Tree:
    """What a node sent and received. An event scores its own amount."""
    events, sizes = _sizes(graph)
    sent, received = (np.bincount(ends, sizes, graph.n_nodes) for ends in (events.sources, events.targets))
    return {"scores": sent + received, "event_scores": sizes}


def amount_over_median(graph: Graph) -> Tree:
    """An event's amount over the median that its source sent. A node scores its largest."""
    events, sizes = _sizes(graph)
    paid = np.flatnonzero(sizes)
    payers = events.sources[paid]
    ascending = sizes[paid][np.lexsort((sizes[paid], payers))]
    first, last = np.searchsorted(payers, payers), np.searchsorted(payers, payers, side="right") - 1
    medians = (ascending[(first + last) // 2] + ascending[(first + last + 1) // 2]) / 2
    ratios, largest = np.zeros(len(events)), np.zeros(graph.n_nodes)
    ratios[paid] = sizes[paid] / medians
    np.maximum.at(largest, events.sources, ratios)
    return {"scores": largest, "event_scores": ratios}


ONE_LINERS: dict[str, Callable[[Graph], Tree]] = {
    "partners": partners,
    "total-amount": total_amount,
    "amount-over-median": amount_over_median,
}


def applies(method: str, graph: Graph) -> bool:
    """False for a measure of amounts on a graph that has none."""
    needs_amounts = ONE_LINERS.get(method) in (total_amount, amount_over_median)
    return not needs_amounts or (graph.events is not None and graph.events.amounts is not None)


def _sizes(graph: Graph) -> tuple[Events, np.ndarray]:
    assert graph.events is not None and graph.events.amounts is not None
    return graph.events, np.abs(np.nan_to_num(graph.events.amounts))
