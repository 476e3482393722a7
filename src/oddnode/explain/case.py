"""A model's result together with the graph that it is about. Every explanation starts from one."""

from functools import cached_property

import numpy as np

from oddnode.detectors.base import Detector
from oddnode.detectors.findings import Findings
from oddnode.detectors.result import Result, parts_add_up
from oddnode.errors import OddnodeError
from oddnode.explain.comparison import Comparison
from oddnode.explain.nearby import entries_of, some_nodes
from oddnode.explain.rings import rings
from oddnode.graph import Graph

_FROM_EDGES = {"mismatch", "cut"}  # parts that show that a method judges edges
_REFERENCE_NODES = 100_000
_REFERENCE_EDGES = 10_000
_SUSPICIOUS = 0.9  # the quantile of edge scores


class Case:
    """A node is a position in the graph, and a row is a position in the result's arrays."""

    def __init__(self, model: Detector, graph: Graph, result: Result | None = None) -> None:
        self.model, self.graph, self.result = model, graph, _result_for(model, graph, result)

    @cached_property
    def order(self) -> np.ndarray:
        return self.result.order

    @cached_property
    def ranks(self) -> np.ndarray:
        ranks = np.empty(len(self.order), np.int64)
        ranks[self.order] = np.arange(1, len(ranks) + 1)
        return ranks

    @cached_property
    def standings(self) -> np.ndarray:
        """Ranks in the whole graph. If only some nodes were scored, the fitted scores stand for the rest."""
        if len(self.result.nodes) == self.graph.n_nodes:
            return self.ranks
        fitted = np.sort(self.model.decision_scores_)
        return np.ceil(self.graph.n_nodes * (1 - np.searchsorted(fitted, self.result.scores) / len(fitted)))

    @cached_property
    def rows(self) -> np.ndarray:
        """Each node's row, or -1 if it was not scored."""
        rows = np.full(self.graph.n_nodes, -1)
        rows[self.result.nodes] = np.arange(len(self.result.nodes))
        return rows

    @cached_property
    def flagged(self) -> np.ndarray:
        """For each node of the graph, whether it is flagged."""
        flagged = np.zeros(self.graph.n_nodes, bool)
        flagged[self.result.nodes] = self.result.flagged
        return flagged

    @cached_property
    def findings(self) -> Findings:
        """The result's or, for a model from before there were any, those of scoring again."""
        is_missing = not len(self.result.findings) and self.model.reads_events
        return (self.whole_result if is_missing else self.result).findings

    @cached_property
    def whole_result(self) -> Result:
        """The result with what a model file leaves out: the scores of edges and of events."""
        result = self.result
        judges_more = self.model.reads_events or _FROM_EDGES & result.parts.keys()
        is_whole = result.edge_scores is not None or result.event_scores is not None or not judges_more
        return result if is_whole or not self.model.scores_new_graphs() else self.model.assess(self.graph)

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """The nodes of each group, most anomalous first, and the groups in order of their mean score."""
        return [nodes for _, nodes in self.kinds_and_groups]

    @cached_property
    def kinds_and_groups(self) -> list[tuple[str, np.ndarray]]:
        """Groups that a pattern found, and rings among the other flagged nodes. No node is in two."""
        found, free = [], self.flagged.copy()
        for kind, nodes in self._pattern_groups():
            if 2 * free[nodes].sum() > len(nodes):  # otherwise a stronger pattern has told this story
                found.append((kind, nodes[free[nodes]]))
                free[nodes] = False
        loose = rings(self.graph, free, lambda *ends: self.suspicious(self.edge_scores(*ends)))
        found += [("ring", nodes) for nodes in loose]
        found = [(kind, nodes[np.argsort(self.ranks[self.rows[nodes]])]) for kind, nodes in found]
        return sorted(found, key=lambda group: -self.result.scores[self.rows[group[1]]].mean())

    def _pattern_groups(self) -> list[tuple[str, np.ndarray]]:
        """The flagged members of each group of findings, strongest first."""
        findings, found = self.findings, []
        members = np.flatnonzero((findings.groups >= 0) & self.flagged[findings.nodes])
        members = members[np.argsort(findings.groups[members], kind="stable")]
        for own in np.split(members, np.flatnonzero(np.diff(findings.groups[members])) + 1):
            if len(own) > 1:
                found.append((findings.strengths[own].mean(), findings.kinds[own[0]], findings.nodes[own]))
        return [(name, nodes) for _, name, nodes in sorted(found, key=lambda each: (-each[0], each[1]))]

    @cached_property
    def group_numbers(self) -> np.ndarray:
        """For each node of the graph, the number of its group from 1, or 0."""
        numbers = np.zeros(self.graph.n_nodes, np.int32)
        for number, nodes in enumerate(self.groups, 1):
            numbers[nodes] = number
        return numbers

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.model, self.graph)

    @cached_property
    def usual_parts(self) -> dict[str, np.ndarray]:
        """Each part's sorted values on a sample of the fitted nodes."""
        fitted = self.result.parts | self.model.part_scores_
        samples = {
            name: fitted[name][:: len(fitted[name]) // _REFERENCE_NODES + 1] for name in self.result.parts
        }
        return {name: np.sort(sample) for name, sample in samples.items()}

    @cached_property
    def parts_add_up(self) -> bool:
        sample = slice(None, None, len(self.result.scores) // _REFERENCE_NODES + 1)
        return parts_add_up(self.result, sample)

    def excesses(self, rows: np.ndarray) -> np.ndarray:
        """For each part and row, how far it is above its median, in units that compare across parts."""
        excesses = np.zeros((len(self.result.parts), len(rows)))
        for at, (name, usual) in enumerate(self.usual_parts.items()):
            unit = 1.0 if self.parts_add_up else usual.std() or 1.0
            excesses[at] = (self.result.parts[name][rows] - usual[len(usual) // 2]) / unit
        return excesses

    @property
    def entry_scores(self) -> np.ndarray | None:
        """The method's view of each edge from each of its ends, if it judges edges."""
        return self.whole_result.edge_scores

    def edge_scores(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The mean of the method's two views of each of these edges, or else how unlike its ends are."""
        scores, edges = self.entry_scores, self.graph.edges
        if scores is None:
            return self.comparison.distances(first, second)
        there, back = scores[entries_of(edges, first, second)], scores[entries_of(edges, second, first)]
        return (there.astype(np.float64) + back) / 2

    @cached_property
    def usual_edge_scores(self) -> np.ndarray:
        """The sorted scores of a sample of the edges. It is never empty."""
        edges = self.graph.edges
        entries = some_nodes(len(edges.indices), _REFERENCE_EDGES)
        ends = edges.sources(entries), edges.indices[entries]
        return np.sort(self.edge_scores(*ends)) if len(entries) else np.zeros(1)

    def suspicious(self, edge_scores: np.ndarray) -> np.ndarray:
        """Which of these scores are in the top tenth, and above the ordinary edge's."""
        median, high = np.quantile(self.usual_edge_scores, (0.5, _SUSPICIOUS))
        return (edge_scores >= high) & (edge_scores > median)


def _result_for(model: Detector, graph: Graph, result: Result | None) -> Result:
    """The result to explain: `result`, the fitted one, or a fresh one if this is not the fitted graph."""
    if not isinstance(model, Detector) or not isinstance(graph, Graph):
        given = f"{type(model).__name__} and {type(graph).__name__}"
        raise OddnodeError(f"Expected a fitted detector and a Graph, not {given}. Pass them in that order.")
    model.threshold_  # noqa: B018 (refuses a model that is not fitted)
    if result is None:
        return model.result_ if graph.has_fingerprint(model.result_.fingerprint) else model.assess(graph)
    if not graph.has_fingerprint(result.fingerprint):
        raise OddnodeError("The result comes from another graph. Pass that graph, or model.assess(graph).")
    return result
