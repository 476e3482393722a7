"""Everything that is known about one node's score, as data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oddnode.detectors.base import Detector
from oddnode.detectors.result import Result
from oddnode.errors import OddnodeError
from oddnode.explain.case import Case
from oddnode.explain.difference import Difference
from oddnode.explain.nearby import neighbour_rows
from oddnode.explain.reasons import meaning, reasons
from oddnode.graph import Graph
from oddnode.views import VIEWS

_LISTED_EDGES = 16
_LISTED_EVENTS = 500
_JUDGED_EDGES = 100_000  # of one hub


@dataclass(frozen=True)
class Part:
    """One part of a node's score.

    Attributes
    ----------
    name : str
    meaning : str
        What a high value says about a node.
    value : float
    percentile : float
        The percentage of the fitted nodes that had a lower value.
    text : str
        What this kind of evidence found at this node, if anything.
    events : tuple of int
        Up to 500 rows of `graph.events` behind that.

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.explain import explain
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> top = graph.ids[model.result_.order[0]]
    >>> explain(model, graph, top).evidence[0].percentile > 99
    True
    """

    name: str
    meaning: str
    value: float
    percentile: float
    text: str = ""
    events: tuple[int, ...] = ()


@dataclass(frozen=True)
class Link:
    """One edge of a node.

    Attributes
    ----------
    neighbour : id
    score : float
    percentile : float
        The percentage of the graph's edges that score lower.
    suspicious : bool
        Whether the edge is in the top tenth.
    neighbour_flagged : bool

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.explain import explain
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> explain(model, graph, "acct-0001").edges[0].neighbour
    'acct-...'
    """

    neighbour: Any
    score: float
    percentile: float
    suspicious: bool
    neighbour_flagged: bool


@dataclass(frozen=True)
class Explanation:
    """Why one node scores as it does. Each list starts with what matters most.

    Attributes
    ----------
    node, rank, score, flagged, reason
        As in the score table.
    degree : int
        The number of its neighbours.
    group : int or None
        The number of its group.
    known : bool or None
        The verdict on it, true for anomalous.
    evidence : list of Part
    columns : list of Difference
    edges : list of Link
        Its 16 most suspicious edges.
    name, type : str
        Empty if the graph has none.

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.explain import explain
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> found = explain(model, graph, "acct-0001")
    >>> found.node, found.flagged, found.known
    ('acct-0001', False, None)
    """

    node: Any
    rank: int
    score: float
    flagged: bool
    reason: str
    degree: int
    group: int | None
    known: bool | None
    evidence: list[Part]
    columns: list[Difference]
    edges: list[Link]
    name: str = ""
    type: str = ""

    def _repr_html_(self) -> str:
        return VIEWS["explanation"](self)


def explain(model: Detector, graph: Graph, node: Any, result: Result | None = None) -> Explanation:
    """Why one node scores as it does.

    Parameters
    ----------
    model : Detector
        A fitted one.
    graph : Graph
    node : id
    result : Result, optional
        As for `score_table`.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.explain import explain
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> explain(model, graph, graph.ids[model.result_.order[0]]).rank
    1
    """
    return explanations(Case(model, graph, result), graph.positions([node]))[0]


def explanations(case: Case, positions: ArrayLike) -> list[Explanation]:
    nodes = np.asarray(positions, np.int64)
    graph, result, rows = case.graph, case.result, case.rows[nodes]
    if len(unscored := graph.ids[nodes[rows < 0]]):
        raise OddnodeError(f"The result does not cover node {str(unscored[0])!r}. Assess that node too.")
    ids, texts = graph.ids[nodes].tolist(), reasons(case, rows).tolist()
    columns = case.comparison.differences(nodes)
    return [
        Explanation(
            node=ids[at],
            rank=int(case.ranks[row]),
            score=float(result.scores[row]),
            flagged=bool(result.flagged[row]),
            reason=texts[at],
            degree=int(graph.degrees[node]),
            group=int(case.group_numbers[node]) or None,
            known=None if result.known is None or result.known[row] < 0 else bool(result.known[row]),
            evidence=_evidence(case, row),
            columns=columns[at],
            edges=_links(case, node),
            name="" if graph.names is None else str(graph.names[node]),
            type="" if graph.types is None else graph.type_names[graph.types[node]],
        )
        for at, (node, row) in enumerate(zip(nodes, rows, strict=True))
    ]


def _evidence(case: Case, row: int) -> list[Part]:
    """A node's parts, strongest first, with the words and events of its findings."""
    names, findings = list(case.result.parts), case.findings.at(case.result.nodes[row])
    parts: list[Part] = []
    for place in np.argsort(-case.excesses(np.array([row]))[:, 0], kind="stable"):
        name = names[place]
        value = float(case.result.parts[name][row])
        percentile = float(_percentiles(np.array(value), case.usual_parts[name]))
        own = [finding for finding in findings if finding.kind == name]
        text, events = (
            "; ".join(each.text for each in own),
            [row for each in own for row in each.events[:_LISTED_EVENTS]],
        )
        parts.append(
            Part(name, meaning(name), value, percentile, text, tuple(map(int, events[:_LISTED_EVENTS])))
        )
    return parts


def _links(case: Case, node: int) -> list[Link]:
    neighbours, scores = worst_edges(case, node)
    percentiles = _percentiles(scores, case.usual_edge_scores)
    facts = case.graph.ids[neighbours], scores, percentiles, case.suspicious(scores), case.flagged[neighbours]
    return list(map(Link, *(each.tolist() for each in facts)))


def worst_edges(case: Case, node: int) -> tuple[np.ndarray, np.ndarray]:
    """The neighbours at the far end of a node's most suspicious edges, and those edges' scores."""
    neighbours = neighbour_rows(case.graph.edges, np.array([node]), _JUDGED_EDGES).indices
    scores = case.edge_scores(np.full(len(neighbours), node), neighbours)
    worst = np.argsort(-scores, kind="stable")[:_LISTED_EDGES]
    return neighbours[worst], scores[worst]


def _percentiles(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return 100 * np.searchsorted(ordered, values) / len(ordered)
