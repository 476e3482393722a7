"""Scores for events and for edges, which follow from what was found at the nodes."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.evidence.habit import Habit
from oddnode.detectors.auto.fusion import FLAG, evidence_of, score_of
from oddnode.detectors.auto.scene import Scene
from oddnode.detectors.result import Evidence
from oddnode.engine.scratch import allocate
from oddnode.engine.workers import stacked
from oddnode.graph import Edges, Events, Graph
from oddnode.graph.batches import fill, in_batches
from oddnode.kernels import kernel


def event_scores(scene: Scene, evidence: Evidence, habit: Habit | None) -> tuple[np.ndarray, np.ndarray]:
    """Each event's score with hindsight, and its flag, which only a finding that rests on it can give.

    Surprises add up: the event's own, those of its two ends, and that of the finding. What is known against a
    source is shared among the days on which it acted. A target counts no more than the source does, so that a
    hub or a victim casts no suspicion on everyone who comes to it.
    """
    events, cutoff, found = scene.events, scene.state["cutoff"], evidence.findings
    of_nodes = _surprises(np.minimum(evidence.scores, FLAG), cutoff)
    log_days = np.log(_active_days(events, scene.day), dtype=np.float32)
    scores, flagged = allocate(len(events), np.float32), allocate(len(events), bool)
    lengths = np.diff(found.event_starts)
    np.maximum.at(scores, found.events, _surprises(found.strengths, cutoff).repeat(lengths))
    flagged[found.events[found.flags.repeat(lengths)]] = True
    own = habit.evidence if habit and habit.measures else None
    allowed_until = _allowed_until(scene.graph, Habit.name)

    def score(rows: slice) -> np.ndarray:
        of_sources, of_targets = of_nodes[events.sources[rows]], of_nodes[events.targets[rows]]
        total = (
            scores[rows] + of_sources + np.minimum(of_sources, of_targets) - log_days[events.sources[rows]]
        )
        if own and events.times is not None:
            sent, received = own["sent"][rows], own["received"][rows]
            if allowed_until is not None:
                sent = np.where(events.times[rows] < allowed_until[events.sources[rows]], 0, sent)
                received = np.where(events.times[rows] < allowed_until[events.targets[rows]], 0, received)
            total += np.maximum(sent, received).clip(0)
        log_odds = total / 3 - cutoff  # even, for an event and two ends that are each at the line
        unflagged = score_of(np.exp(np.minimum(log_odds, cutoff)))
        return np.where(flagged[rows], np.logaddexp(1, log_odds), unflagged)

    return fill(scores, score), flagged


def _allowed_until(graph: Graph, kind: str) -> np.ndarray | None:
    """When each node's allowance for this kind ends, or None if no node has one."""
    if not (allowances := [each for each in graph.allowances if each.kind == kind]):
        return None
    until = np.full(graph.n_nodes, -np.inf)
    for allowance in allowances:
        np.maximum.at(until, allowance.nodes, allowance.until)
    return until


def _surprises(scores: np.ndarray, cutoff: float) -> np.ndarray:
    """The surprises that alone would give these scores."""
    return np.log1p(evidence_of(scores) * np.exp(cutoff)).astype(np.float32)


def _active_days(events: Events, day: float) -> np.ndarray:
    """On how many days each node sent something, and at least 1."""
    days, times = np.zeros(len(events.sent_starts) - 1, np.int32), events.times

    def first_of_their_day(rows: slice) -> np.ndarray:
        assert times is not None
        rows = slice(max(rows.start - 1, 0), rows.stop)
        sources, dates = events.sources[rows], np.floor(times[rows] / day)
        return sources[1:][(sources[1:] == sources[:-1]) & (dates[1:] > dates[:-1])]

    for nodes in in_batches(first_of_their_day, 0 if times is None else len(events)):
        np.add.at(days, nodes, np.int32(1))
    return days + 1


def edge_scores(graph: Graph, evidence: Evidence, odds: np.ndarray | None, cutoff: float) -> np.ndarray:
    """For each entry: the log-`odds` that it is misplaced, if known, and the surprise of its worst event.

    Without events, an edge between two nodes of a ring is suspect, however alike they are.
    """
    if graph.events is not None and evidence.event_scores is not None:
        lists = graph.events.sent_starts, graph.events.targets
        task = partial(_worst_events, graph.edges, *lists, evidence.event_scores, cutoff)
    else:
        shared = (part for name, part in evidence.parts.items() if name not in ("mismatch", "extremity"))
        task = partial(_lesser_ends, graph.edges, sum(shared, np.zeros(graph.n_nodes, np.float32)))
    scores = stacked(task, graph.n_nodes, starts=graph.edges.indptr)
    return scores if odds is None else fill(scores, lambda rows: scores[rows] + odds[rows])


def _lesser_ends(edges: Edges, scores: np.ndarray, start: int, stop: int) -> np.ndarray:
    bounds = edges.indptr[start : stop + 1]
    return np.minimum(
        scores[start:stop].repeat(np.diff(bounds)), scores[edges.indices[bounds[0] : bounds[-1]]]
    )


@kernel
def _worst_events(
    edges: Edges,
    starts: np.ndarray,
    targets: np.ndarray,
    scores: np.ndarray,
    cutoff: float,
    start: int,
    stop: int,
) -> np.ndarray:
    """An entry stands for the events that its node sent."""
    worst = np.zeros(edges.indptr[stop] - edges.indptr[start], np.float32)
    for node in range(start, stop):
        for row in range(starts[node], starts[node + 1]):
            low, high = edges.indptr[node], edges.indptr[node + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if edges.indices[middle] <= targets[row] else (low, middle)
            if targets[row] != node:
                worst[low - edges.indptr[start]] = max(worst[low - edges.indptr[start]], scores[row])
    for at in range(len(worst)):
        worst[at] += np.log1p(min(worst[at], FLAG) * np.exp(2 * cutoff))
    return worst
