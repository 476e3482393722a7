"""How well scores rank the nodes and events that labels call anomalous.

These agree with scikit-learn's, which is not imported because that would delay every command.
"""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from oddnode.graph import Graph

_TITLES = {
    "roc_auc": "ROC-AUC",
    "average_precision": "average precision",
    "precision_at_k": "precision at k",
    "event_roc_auc": "ROC-AUC on events",
    "event_average_precision": "average precision on events",
    "flags": "flags",
    "flag_precision": "precision of the flags",
    "flag_recall": "recall of the flags",
    "innocent_flagged": "share of the innocent that are flagged",
}
_KIND = "auc_"


class Ranking(NamedTuple):
    """How many anomalies (`hits`) and normal nodes score at least each distinct score, from the top down.

    Both counts start at 0, above the highest score. Both classes must be present.
    """

    hits: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, anomalous: np.ndarray, scores: np.ndarray) -> "Ranking":
        order = np.argsort(scores)[::-1]
        ranked = np.asarray(scores)[order]
        ends_a_tie = np.append(ranked[1:] != ranked[:-1], True)
        hits = np.cumsum(np.asarray(anomalous, bool)[order])[ends_a_tie]
        nodes = np.flatnonzero(ends_a_tie) + 1
        return cls(np.append(0, hits), np.append(0, nodes - hits))

    def roc_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The false positive rate and the true positive rate."""
        return self.false_alarms / self.false_alarms[-1], self.hits / self.hits[-1]

    def precision_recall_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Recall and precision, which start at 0 and 1."""
        precision = self.hits[1:] / (self.hits + self.false_alarms)[1:]
        return self.hits / self.hits[-1], np.append(1, precision)

    def roc_auc(self) -> float:
        false_positive_rate, true_positive_rate = self.roc_curve()
        return float(np.trapezoid(true_positive_rate, false_positive_rate))

    def average_precision(self) -> float:
        recall, precision = self.precision_recall_curve()
        return float(np.sum(np.diff(recall) * precision[1:]))

    def hits_in_top(self, k: int) -> float:
        """How many anomalies are among the top k. Nodes tied for last place share it."""
        return float(np.interp(k, self.hits + self.false_alarms, self.hits))

    def precision_at_k(self) -> float:
        """The share of anomalies among the top k, where k is their number."""
        k = int(self.hits[-1])
        return self.hits_in_top(k) / k


def roc_auc(anomalous: np.ndarray, scores: np.ndarray) -> float:
    """The chance that an anomaly scores above a normal node, with a tie counting half."""
    return Ranking.of(anomalous, scores).roc_auc()


class Scored(Protocol):
    """The fields of a `Result` that are measured."""

    @property
    def nodes(self) -> np.ndarray: ...
    @property
    def scores(self) -> np.ndarray: ...
    @property
    def known(self) -> np.ndarray | None: ...
    @property
    def event_scores(self) -> np.ndarray | None: ...
    @property
    def event_known(self) -> np.ndarray | None: ...


def measured_rows(result: Scored, labels: np.ndarray) -> np.ndarray:
    """Which of the result's rows are measured: those with a label, whose verdict the method was not given."""
    labelled = labels[result.nodes] >= 0
    return labelled if result.known is None else labelled & (result.known < 0)


def measure(graph: "Graph", result: Scored) -> dict[str, float]:
    """How well a result ranks the nodes that the graph's labels call anomalous.

    Nodes without a label, and nodes whose verdict the method was given, are left out.

    Parameters
    ----------
    graph : Graph
    result : Result

    Returns
    -------
    dict of float
        `roc_auc`, `average_precision`, `precision_at_k`, and `auc_KIND` for each kind of anomaly. It is empty
        unless both classes remain.

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.metrics import measure
    >>> graph = oddnode.generate(500, 2500, 8)
    >>> measure(graph, oddnode.Auto().fit(graph).result_)["roc_auc"] > 0.5
    True
    """
    if graph.labels is None:
        return {}
    rows = measured_rows(result, graph.labels)
    return measure_scores(graph, result.scores[rows], result.nodes[rows])


def measure_scores(graph: "Graph", scores: np.ndarray, nodes: np.ndarray | None = None) -> dict[str, float]:
    """The same for bare scores of the nodes at these positions, by default all."""
    if graph.labels is None:
        return {}
    nodes = np.arange(graph.n_nodes) if nodes is None else nodes
    labelled = graph.labels[nodes] >= 0
    nodes, scores = nodes[labelled], scores[labelled]
    anomalous = graph.labels[nodes] == 1
    if anomalous.all() or not anomalous.any():
        return {}
    ranking = Ranking.of(anomalous, scores)
    measures = {
        "roc_auc": ranking.roc_auc(),
        "average_precision": ranking.average_precision(),
        "precision_at_k": ranking.precision_at_k(),
    }
    for kind, marks in graph.label_kinds.items():
        of_kind = anomalous & (marks[nodes] == 1)
        if of_kind.any():
            compared = of_kind | ~anomalous  # anomalies of other kinds count for neither side
            measures[_KIND + kind] = roc_auc(of_kind[compared], scores[compared])
    return measures


def measure_events(graph: "Graph", result: Scored) -> dict[str, float]:
    """How well a result ranks the events that the graph's event labels call anomalous.

    Events without a label or with a given verdict are left out, and so are links, which repeat their row.

    Parameters
    ----------
    graph : Graph
    result : Result

    Returns
    -------
    dict of float
        `event_roc_auc` and `event_average_precision`. It is empty unless the method scores events and both
        classes remain.

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.metrics import measure_events
    >>> graph = oddnode.generate(500, 2500, 8)
    >>> measure_events(graph, oddnode.LOF().fit(graph).result_)
    {}
    """
    return measure_event_scores(graph, result.event_scores, result.event_known)


def measure_event_scores(
    graph: "Graph", scores: np.ndarray | None, known: np.ndarray | None = None
) -> dict[str, float]:
    """The same for bare scores, one for each event."""
    if (events := graph.events) is None or events.labels is None or scores is None:
        return {}
    is_link = np.array([relation.link for relation in events.relations])
    measured = (events.labels >= 0) & (is_link.all() | ~is_link[events.relation_codes])
    if known is not None:
        measured &= known < 0
    anomalous = events.labels[measured] == 1
    if anomalous.all() or not anomalous.any():
        return {}
    ranking = Ranking.of(anomalous, scores[measured])
    return {"event_roc_auc": ranking.roc_auc(), "event_average_precision": ranking.average_precision()}


def measure_flags(labels: np.ndarray, flagged: np.ndarray) -> dict[str, float]:
    """The number of flags among the labelled nodes, and their shares. No flags have no precision."""
    anomalous, normal = labels == 1, labels == 0
    right, wrong = int(np.sum(flagged & anomalous)), int(np.sum(flagged & normal))
    precision = {"flag_precision": right / (right + wrong)} if right + wrong else {}
    shares = {"flag_recall": right / int(anomalous.sum()), "innocent_flagged": wrong / int(normal.sum())}
    return {"flags": right + wrong} | precision | shares


def metric_title(name: str) -> str:
    """The key of any measure here, in words."""
    return _TITLES.get(name, f"ROC-AUC on {name.removeprefix(_KIND)} anomalies")
