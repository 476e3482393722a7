"""Scores for events and for edges, which follow from what was found at the nodes."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.evidence.habit import Habit
from oddnode.detectors.auto.fusion import FLAG, score_of
from oddnode.detectors.auto.scene import Scene
from oddnode.detectors.result import Evidence
from oddnode.engine.scratch import allocate
from oddnode.engine.workers import stacked
from oddnode.graph import Edges, Graph
from oddnode.graph.batches import fill
from oddnode.kernels import kernel

_HINDSIGHT = 0.5


def event_scores(scene: Scene, evidence: Evidence, habit: Habit | None) -> np.ndarray:
    """With hindsight: how odd an event is, and how suspect its ends. Only a finding that rests on it flags it."""
    events, cutoff = scene.graph.events, scene.state["cutoff"]
    assert events is not None
    surprises = np.log1p(np.expm1(np.minimum(evidence.scores, FLAG)) * np.exp(cutoff)).astype(np.float32)
    own = habit.evidence if habit and habit.measures else None
    if habit and own:
        habit.habits.norms.setdefault("lines", habit.lines(cutoff))

    def unflagged(rows: slice) -> np.ndarray:
        sources, targets = surprises[events.sources[rows]], surprises[events.targets[rows]]
        log_odds = np.maximum(sources, targets) * _HINDSIGHT - 2 * cutoff
        if own:
            log_odds += np.fmax(np.logaddexp(own["sent"][rows], own["received"][rows]), -cutoff)
        return score_of(np.exp(np.minimum(log_odds, 2 * cutoff)), np.False_)

    scores, found = fill(allocate(len(events), np.float32), unflagged), evidence.findings
    flagging = found.flags.repeat(np.diff(found.event_starts))
    rows = found.events[flagging]
    scores[rows] += FLAG
    strengths = found.strengths.repeat(np.diff(found.event_starts))[flagging]
    np.maximum.at(scores, rows, scores[rows] + strengths)
    return scores


def event_flags(scores: np.ndarray) -> np.ndarray:
    return fill(allocate(len(scores), bool), lambda rows: scores[rows] > FLAG)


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
        worst[at] += np.log1p(min(worst[at], FLAG) * np.exp(cutoff))
    return worst
