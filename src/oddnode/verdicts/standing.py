"""Which verdicts hold in the graph at hand. New evidence reopens a node that was cleared."""

from math import isnan
from typing import NamedTuple

import numpy as np

from oddnode.graph import Graph
from oddnode.io.verdicts import Verdict, Verdicts
from oddnode.io.verdicts.ids import Places
from oddnode.spelling import on_calendar, spell
from oddnode.verdicts.prior import Prior
from oddnode.verdicts.scored import Scored

# Evidence is measured in units of the way from the median score to the threshold.
_DRIFT = 1.5  # the factor by which old evidence may grow, as a log gets longer, and still be the same
_NEW = 0.5  # what has to come on top of that to reopen a cleared node


class Standing(NamedTuple):
    """For each node, and each event if there are any: 1, 0, or -1 where no verdict stands."""

    marks: np.ndarray
    event_marks: np.ndarray | None
    reopened: dict[int, str]  # for each such node, why
    notes: list[str]  # on the verdicts that do not stand

    @property
    def confirmed_events(self) -> np.ndarray:
        return np.empty(0, np.int64) if self.event_marks is None else np.flatnonzero(self.event_marks == 1)

    def teaches_as(self, other: "Standing") -> bool:
        """Whether the two would put the nodes in the same order."""
        if self is other:
            return True
        same_events = np.array_equal(self.confirmed_events, other.confirmed_events)
        return same_events and self.reopened == other.reopened and np.array_equal(self.marks, other.marks)


def standing(verdicts: Verdicts, scored: Scored, prior: Prior, places: Places) -> Standing:
    graph = scored.graph
    marks, reopened = np.full(graph.n_nodes, -1, np.int8), {}
    nodes, event_rows = places.of_nodes(verdicts.nodes), places.of_events(verdicts.events)
    for node, verdict in zip(nodes.tolist(), verdicts.nodes.values(), strict=True):
        if node < 0:
            continue
        if not verdict.anomalous and prior.flagged[node] and (why := _news(verdict, node, scored, prior)):
            reopened[node] = why
        else:
            marks[node] = verdict.anomalous
    event_marks = None if graph.events is None else np.full(len(graph.events), -1, np.int8)
    if event_marks is not None:
        for rows, verdict in zip(event_rows, verdicts.events.values(), strict=True):
            event_marks[rows] = verdict.anomalous
    absent_events = [event for event, rows in zip(verdicts.events, event_rows, strict=True) if not rows]
    absent_nodes = [node for node, at in zip(verdicts.nodes, nodes, strict=True) if at < 0]
    notes = [
        f"skipped {len(absent):,} of {len(given):,} verdicts, whose {things} are not in this graph, "
        f"such as {absent[0]!r}."
        for things, given, absent in (
            ("nodes", verdicts.nodes, absent_nodes),
            ("events", verdicts.events, absent_events),
        )
        if absent
    ]
    if reopened:
        example = str(graph.ids[next(iter(reopened))])
        notes.append(f"new evidence reopens {len(reopened):,} of the cleared nodes, such as {example!r}.")
    return Standing(marks, event_marks, reopened, notes)


def answering(anomalous: bool, node: int, scored: Scored, prior: Prior) -> Verdict:
    """A verdict on the evidence as it is now. Without a flag, it answers the log as far as it goes."""
    latest = np.nan if scored.latest is None else scored.latest[node]
    return Verdict(anomalous, prior.strengths(node), latest=float(prior.end if isnan(latest) else latest))


def _news(verdict: Verdict, node: int, scored: Scored, prior: Prior) -> str:
    """In a sentence, the evidence on a flagged node that its verdict did not answer; or nothing."""
    graph = scored.graph
    is_on_one_clock = graph.events is not None and (graph.events.dated or verdict.evidence is None)
    answered = verdict.time if isnan(verdict.latest) and is_on_one_clock else verdict.latest
    if scored.latest is not None and scored.latest[node] > answered:
        then, now = _moment(graph, answered), _moment(graph, scored.latest[node])
        return f"It was cleared on the evidence up to {then}, and what flags it now goes on to {now}."
    if not verdict.evidence:
        return ""
    strengths = prior.strengths(node)
    same_method = len(strengths.keys() & verdict.evidence.keys()) > 1  # two methods share only the score
    kinds = sorted(strengths.keys() - {"score"}) if same_method else ["score"]
    growth = [max(strengths[kind] - _DRIFT * verdict.evidence.get(kind, 0), 0) for kind in kinds]
    if sum(growth) < _NEW:
        return ""
    kind = kinds[int(np.argmax(growth))].replace("_", " ")
    grown = f"evidence of the kind “{kind}”" if same_method else "score"
    return f"Its {grown} has grown since it was cleared."


def _moment(graph: Graph, time: float) -> str:
    if graph.events is not None and graph.events.dated and (moment := on_calendar(float(time))):
        return moment.isoformat(" ", "minutes").removesuffix(" 00:00")
    return f"step {spell(float(time), 12)}"
