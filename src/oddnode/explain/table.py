"""The scores as a table: one row for each node, most anomalous first."""

from typing import Any

import numpy as np

from oddnode.detectors.base import Detector
from oddnode.detectors.result import Result
from oddnode.engine.scratch import stow
from oddnode.engine.workers import threads
from oddnode.explain.case import Case
from oddnode.explain.reasons import reasons
from oddnode.graph import Graph
from oddnode.graph.batches import take

_KNOWN = np.array(["normal", "anomalous", ""], np.dtypes.StringDType())  # by verdict: 0, 1 and -1


def score_table(model: Detector, graph: Graph, result: Result | None = None) -> dict[str, np.ndarray]:
    """Every scored node with its rank and reason, most anomalous first.

    Parameters
    ----------
    model : Detector
        A fitted one.
    graph : Graph
    result : Result, optional
        From `model.assess(graph)`. By default the fitted graph gets the fitted result, and any other graph is
        scored first.

    Returns
    -------
    dict of ndarray
        The columns node, rank, score, flagged, reason and group (0 for none). Then come name, type,
        known and latest (the time of the last event behind a flag), where there are any, and the parts
        of the score.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> table = oddnode.score_table(model, graph)
    >>> list(table)[:6]
    ['node', 'rank', 'score', 'flagged', 'reason', 'group']
    """
    case = Case(model, graph, result)
    with threads(model.n_jobs):
        return table_of(case)


def scores_frame(
    model: Detector, graph: Graph, result: Result | None = None, *, library: str = "pandas"
) -> Any:
    """`score_table` as a data frame.

    Parameters
    ----------
    model, graph, result
        As for `score_table`.
    library : {"pandas", "polars", "pyarrow"}
        Whose frame to make. It must be installed.

    Returns
    -------
    DataFrame or Table

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> oddnode.scores_frame(model, graph)["rank"].head(3).tolist()
    [1, 2, 3]
    """
    from oddnode.io import to_frame

    return to_frame(score_table(model, graph, result), library)


def records(columns: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    """The rows of a table, as plain Python values."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def table_of(case: Case, top: int | None = None) -> dict[str, np.ndarray]:
    result, rows = case.result, case.order[:top]
    nodes = result.nodes[rows]
    table = {
        "node": case.graph.ids[nodes],
        "rank": stow(np.arange(1, len(rows) + 1)),
        "score": take(result.scores, rows),
        "flagged": result.flagged[rows],
        "reason": reasons(case, rows),
        "group": take(case.group_numbers, nodes),
    }
    if case.graph.names is not None:
        table["name"] = case.graph.names[nodes]
    if case.graph.types is not None:
        table["type"] = np.array(case.graph.type_names, np.dtypes.StringDType())[case.graph.types[nodes]]
    if result.known is not None:
        table["known"] = _KNOWN[result.known[rows]]
    if (latest := _latest(case, nodes)) is not None:
        table["latest"] = latest
    return table | {
        f"{name}_part" if name in table else name: take(part, rows) for name, part in result.parts.items()
    }


def _latest(case: Case, nodes: np.ndarray) -> np.ndarray | None:
    """When the evidence that flags each node ends, if the graph has times."""
    events, findings = case.graph.events, case.findings
    if events is None or events.times is None or not case.model.reads_events:
        return None
    return time_column(findings.latest(case.graph.n_nodes)[nodes], events.dated)


def time_column(times: np.ndarray, dated: bool) -> np.ndarray:
    """Times as a table shows them: as dates to the microsecond, or as the steps that they are."""
    return np.round(times * 1e6).astype("datetime64[us]") if dated else times
