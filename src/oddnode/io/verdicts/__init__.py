"""Verdicts from anywhere: a verdict file, its export, a table, a dict or an array."""

import logging
import os
from dataclasses import replace
from typing import Any

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io.verdicts.file import VerdictFile, is_verdict_file
from oddnode.io.verdicts.ids import as_in_graph, locate_events
from oddnode.io.verdicts.known import Verdict, Verdicts
from oddnode.io.verdicts.log import Decision
from oddnode.io.verdicts.tables import has_steps, read_table

__all__ = ["Decision", "Verdict", "VerdictFile", "Verdicts", "locate_events", "read", "read_verdicts"]

_log = logging.getLogger("oddnode")


def read(source: Any, graph: Graph, partial: bool = False) -> Verdicts:
    """The verdicts in anything that holds some, with the ids of nodes spelt as in this graph.

    Verdicts that seem to be about another graph are refused, unless this one is `partial`, like a log's tail.
    """
    if isinstance(source, str | os.PathLike) and is_verdict_file(source):
        return _read_file(source, graph, partial)
    if isinstance(source, dict) and all(isinstance(value, Decision) for value in source.values()):
        source = Verdicts.of(source.values())
    if isinstance(source, Verdicts):
        ids = as_in_graph(graph, source.nodes)
        return Verdicts(dict(zip(ids, source.nodes.values(), strict=True)), source.events)
    if _is_by_position(source, graph):
        return _read_marks(np.asarray(source), graph)
    return read_table(source, graph, partial)


def read_verdicts(table: Any, graph: Graph) -> np.ndarray:
    """Read verdicts on nodes as an array in the order of `graph.ids`.

    Parameters
    ----------
    table : path, frame or dict
        A verdict file, or a column of ids and one of verdicts. A lone column of ids lists confirmed
        anomalies. Ids that the graph lacks, such as closed accounts, are skipped and counted in a warning.
    graph : Graph

    Returns
    -------
    array of int8
        For each node of `graph`: 1 for anomalous, 0 for normal, and -1 for no verdict.

    Examples
    --------
    >>> import oddnode.io
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> y = oddnode.io.read_verdicts({"acct-0001": True, "acct-0002": False}, graph)
    >>> y[graph.positions(["acct-0001", "acct-0002", "acct-0003"])].tolist()
    [1, 0, -1]
    """
    lists_ids = isinstance(table, list | tuple) and len(table) != graph.n_nodes  # even if they are 0 and 1
    verdicts = read_table(table, graph) if lists_ids else read(table, graph)
    nodes, y = graph.locate(verdicts.nodes), np.full(graph.n_nodes, -1, np.int8)
    y[nodes[nodes >= 0]] = np.array([verdict.anomalous for verdict in verdicts.nodes.values()])[nodes >= 0]
    if absent := int(np.sum(nodes < 0)):
        _log.warning("Skipped %s of %s verdicts, whose nodes are not in this graph.", absent, len(nodes))
    if verdicts.events:
        _log.warning("Left out %s verdicts on events. Give `fit` the table itself.", len(verdicts.events))
    return y


def _read_file(path: Any, graph: Graph, partial: bool) -> Verdicts:
    """A verdict file outlives many graphs, so any one of its ids in this one will do."""
    file = VerdictFile(path, lambda ids: as_in_graph(graph, ids))
    verdicts = replace(file.verdicts(), withdrawn=file.withdrawn())
    verdicts = verdicts.without_times() if has_steps(graph) else verdicts
    if partial or not verdicts:
        return verdicts
    if (graph.locate(verdicts.nodes) < 0).all() and not locate_events(graph, verdicts.events):
        raise OddnodeError(
            f"No id matches: {path} has {next(iter(verdicts.nodes or verdicts.events))!r}, and the graph has "
            f"{str(graph.ids[0])!r}. Check that these verdicts are about this graph."
        )
    return verdicts


def _is_by_position(source: Any, graph: Graph) -> bool:
    """Whether this is a verdict for each node in turn, as opposed to ids or a table of them."""
    n_axes = getattr(source, "ndim", len(getattr(source, "shape", ())))
    if n_axes != 1 and not isinstance(source, list | tuple):
        return False
    values = np.asarray(source, object if isinstance(source, list | tuple) else None)
    if values.ndim != 1 or any(isinstance(value, str | list | tuple) for value in values[:1].tolist()):
        return False
    if hasattr(source, "iloc"):  # a pandas series may be indexed by id
        return len(values) == graph.n_nodes and bool((graph.locate(source.index) < 0).any())
    return len(values) == graph.n_nodes or bool(np.isin(values, (-1, 0, 1)).all())


def _read_marks(marks: np.ndarray, graph: Graph) -> Verdicts:
    if marks.shape != (graph.n_nodes,):
        raise OddnodeError(
            f"The verdicts have shape {marks.shape}, but there are {graph.n_nodes:,} nodes. "
            "Give one for each node of graph.ids, with -1 for unknown."
        )
    if len(odd := np.flatnonzero(~np.isin(marks, (-1, 0, 1)))):
        raise OddnodeError(
            f"The verdict on node {str(graph.ids[odd[0]])!r} is {marks.tolist()[odd[0]]!r}. "
            "Use 1 for anomalous, 0 for normal and -1 for unknown."
        )
    return Verdicts({str(graph.ids[at]): Verdict(bool(marks[at])) for at in np.flatnonzero(marks >= 0)})
