"""Verdicts in a model's state, as plain data."""

import numpy as np

from oddnode.graph import Graph
from oddnode.io.verdicts import Verdict, Verdicts, read
from oddnode.storage import Tree

_WITNESSES = 128  # edges by which a graph whose ids are row numbers is recognised


def stored(verdicts: Verdicts, graph: Graph) -> Tree:
    state: Tree = {
        "verdicts": [[node, list(verdict)] for node, verdict in verdicts.nodes.items()],
        "event_verdicts": [[event, list(verdict)] for event, verdict in verdicts.events.items()],
    }
    if graph.events is None and np.array_equal(graph.ids, np.arange(graph.n_nodes)):
        entries = np.arange(0, len(graph.edges.indices), len(graph.edges.indices) // _WITNESSES + 1)
        state["witnesses"] = np.column_stack([graph.edges.sources(entries), graph.edges.indices[entries]])
    return state


def saved_verdicts(state: Tree, graph: Graph) -> Verdicts:
    """Those of a model's verdicts that can be about this graph.

    Row numbers name the same nodes only where most of a sample of the old edges are still there. Verdicts
    from model format 1 have no ids at all, and hold only in the fitted graph.
    """
    if "witnesses" in state:
        kept = [one < graph.n_nodes and other in graph.neighbours(one) for one, other in state["witnesses"]]
        if 2 * sum(kept) < len(kept):
            return Verdicts()
    nodes, events = (
        {id_: Verdict(*verdict) for id_, verdict in state.get(key, ())}
        for key in ("verdicts", "event_verdicts")
    )
    if (placed := state.get("by_position")) and graph.has_fingerprint(placed["graph"]):
        ids = graph.ids[placed["nodes"]].tolist()
        nodes |= {str(node): Verdict(bool(mark)) for node, mark in zip(ids, placed["verdicts"], strict=True)}
    return read(Verdicts(nodes, events), graph)
