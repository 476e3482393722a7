"""From verdicts to new scores and flags."""

from functools import cached_property
from itertools import chain

import numpy as np

from oddnode.io.verdicts import Verdicts
from oddnode.io.verdicts.ids import Places
from oddnode.spelling import counted
from oddnode.storage import Tree
from oddnode.verdicts import proof
from oddnode.verdicts.events import EventOdds, Judged
from oddnode.verdicts.features import CLEARED, Features
from oddnode.verdicts.nodes import TELLING, NodeOdds
from oddnode.verdicts.prior import Prior, odds_by_rank
from oddnode.verdicts.saved import saved_verdicts, stored
from oddnode.verdicts.scored import Clue, Ranking, Scored
from oddnode.verdicts.standing import Standing, answering, standing

_TIE_BREAK = 1e-6  # keeps the new order among those that take over equal scores
_EXPLAINED = 300  # the top places, of all nodes and of each type, in which a node that rose is told why
_MISS_COST = 1  # in hits. Unjudged nodes count as misses, though some are the very ones to be found.


class Learning:
    """One detector's view of one graph. What is costly is computed once, for any number of verdicts.

    `state` is what a model learnt before, if that is to be applied here and not learnt anew.
    """

    def __init__(self, scored: Scored, state: Tree | None = None) -> None:
        self.scored, self.prior, self._state = scored, Prior(scored), state or {}
        self.places = Places(scored.graph)

    @cached_property
    def features(self) -> Features:
        return Features(self.scored, self._state.get("cuts"))

    def standing(self, verdicts: Verdicts) -> Standing:
        return standing(verdicts, self.scored, self.prior, self.places)

    def learn(self, verdicts: Verdicts, pool: np.ndarray | None = None) -> Ranking:
        """Learn to rank the nodes of `pool`, by default all. `state` then holds all that was learnt."""
        scored, graph = self.scored, self.scored.graph
        self.state = stored(self._with_evidence(verdicts), graph) | {"threshold": scored.threshold}
        stands = self.standing(verdicts)
        if stands.event_marks is not None and (stands.event_marks >= 0).any():
            self.state["events"] = self._events.fit(stands.event_marks)
        judged = self._judge_events(self.state, stands)
        odds = self._node_odds(stands, judged)
        learner = odds.fit(np.arange(graph.n_nodes) if pool is None else pool, scored.seed)
        self.state |= {"cuts": self.features.cuts, "basis": self.features.attributes.basis}
        self.state |= {"learner": learner, "flags": self._fit_flags(stands)}
        return self._rank(self.state, stands, judged, odds)

    def apply(self) -> Ranking:
        """By the verdicts and the lessons of the state that was given."""
        stands = self.standing(saved_verdicts(self._state, self.scored.graph))
        judged = self._judge_events(self._state, stands)
        return self._rank(self._state, stands, judged, self._node_odds(stands, judged))

    def _with_evidence(self, verdicts: Verdicts) -> Verdicts:
        """A node that is cleared now, at no stated time, is cleared of what shows now."""
        nodes = dict(verdicts.nodes)
        for at, (node, verdict) in zip(self.places.of_nodes(nodes), verdicts.nodes.items(), strict=True):
            if at >= 0 and not verdict.anomalous and verdict.evidence is None and np.isnan(verdict.time):
                nodes[node] = answering(False, at, self.scored, self.prior)
        return Verdicts(nodes, verdicts.events)

    @cached_property
    def _events(self) -> EventOdds:
        return EventOdds(self.scored, self._state.get("events", {}).get("cuts"))

    @cached_property
    def _folds(self) -> np.ndarray:
        return proof.folds_of(self.scored.graph)

    def _judge_events(self, state: Tree, stands: Standing) -> Judged | None:
        if "events" not in state or stands.event_marks is None:
            return None
        return self._events.judge(state["events"], stands.event_marks)

    def _node_odds(self, stands: Standing, judged: Judged | None) -> NodeOdds:
        suspicions = judged.by_node(self.scored.graph.n_nodes) if judged else None
        return NodeOdds(self.features, self.prior, stands, suspicions)

    def _unflagged(self) -> tuple[np.ndarray, list[str], np.ndarray]:
        """The nodes that the detector does not flag, and their features but for those of cleared nodes."""
        nodes, width = np.flatnonzero(~self.prior.flagged), len(self.features.names) - len(CLEARED)
        return nodes, self.features.names[:width], np.ascontiguousarray(self.features.ranks[nodes, :width])

    def _fit_flags(self, stands: Standing) -> Tree | None:
        """Its record must be on nodes that the detector missed, since only those can gain a flag."""
        if np.count_nonzero((stands.marks == 1) & ~self.prior.flagged) < proof.ENOUGH:
            return None
        nodes, names, rows = self._unflagged()
        confirmed, folds = stands.marks[nodes] == 1, self._folds[nodes]
        if not proof.can_learn(confirmed, folds):
            return None
        forests = proof.fit_forests(names, rows, confirmed, folds, self.scored.seed)
        line = proof.fit_line(proof.held_out_odds(forests, names, rows, folds), confirmed, _MISS_COST)
        return line and {"forests": forests, "line": line}

    def _raised(self, flags: Tree | None) -> np.ndarray:
        raised = np.zeros(self.scored.graph.n_nodes, bool)
        if flags:
            nodes, names, rows = self._unflagged()
            odds = proof.held_out_odds(flags["forests"], names, rows, self._folds[nodes])
            raised[nodes] = odds >= flags["line"]["odds"]
        return raised

    def _rank(self, state: Tree, stands: Standing, judged: Judged | None, odds: NodeOdds) -> Ranking:
        scored, marks, learner = self.scored, stands.marks, state["learner"]
        is_open = marks < 0
        by_likeness = self._raised(state.get("flags")) & is_open
        raised = by_likeness.copy()
        if judged:
            raised[judged.suspects[judged.raised]] = True
            raised &= is_open
        learnt = odds.of(learner, np.flatnonzero(is_open)) if learner and is_open.any() else None
        scores = _node_scores(scored.scores, scored.threshold, marks, raised, learnt)
        clues = []
        if learner:
            risen = _risen(scored, scores, is_open, raised)
            clues = [self._completed(clue, state, by_likeness, judged) for clue in odds.clues(learner, risen)]
        notes = [
            _summary(stands, learnt is not None),
            *_flag_notes(state, by_likeness, judged),
            *stands.notes,
        ]
        return Ranking(scores, marks, raised, clues, notes, *_event_results(scored, judged))

    def _completed(self, clue: Clue, state: Tree, by_likeness: np.ndarray, judged: Judged | None) -> Clue:
        """A node's own events come before all else. A flag comes with the learner's record."""
        if judged and (events := self.scored.graph.events) is not None:
            own = np.union1d(events.sent(clue.node), events.received(clue.node))
            if (judged.suspicions[own] * (judged.suspects[own] == clue.node) >= TELLING).any():
                return judged.clue(clue.node, own)
        if by_likeness[clue.node]:
            return clue._replace(
                text=f"{clue.text or 'like confirmed nodes'} ({proof.record(state['flags']['line'])})"
            )
        return clue if clue.text else clue._replace(text="moves up because verdicts moved others down")


def _node_scores(
    before: np.ndarray, threshold: float, marks: np.ndarray, raised: np.ndarray, learnt: np.ndarray | None
) -> np.ndarray:
    """Nodes without a verdict exchange scores, in the order of `learnt`, on their own side of the threshold.

    The others go to the side of their verdict.
    """
    scores, is_open = before.astype(np.float64), marks < 0
    scores[raised] = scores[raised].clip(min=threshold + _TIE_BREAK)
    if learnt is not None:
        nodes, is_flagged = np.flatnonzero(is_open), scores[is_open] > threshold
        # Ties are broken away from the threshold: upwards among the flagged, and downwards among the rest.
        for side, offset in ((is_flagged, 0), (~is_flagged, -_TIE_BREAK)):
            scores[nodes[side]] = _exchanged(scores[nodes[side]], learnt[side]) + offset
    if is_open.any():
        scores[marks == 0] = scores[marks == 0].clip(max=min(np.median(before), threshold))
        scores[marks == 1] = scores[marks == 1].clip(min=threshold + _TIE_BREAK)
    return scores


def _event_results(scored: Scored, judged: Judged | None) -> tuple[np.ndarray | None, ...]:
    """The events' scores, flags and verdicts. One event in eˢ has a score of s or more."""
    if judged is None:
        return scored.event_scores, scored.event_flagged, None
    marks = judged.marks
    odds = np.select([marks == 1, marks == 0], [np.inf, -np.inf], judged.odds)
    scores = np.logaddexp(0, odds_by_rank(odds)).astype(np.float32)
    flagged = judged.raised if scored.event_flagged is None else judged.raised | scored.event_flagged
    return scores, np.where(marks < 0, flagged, marks == 1), marks


def _exchanged(scores: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The same scores, dealt out again so that they rise with `order`."""
    _, level_of, counts = np.unique(order, return_inverse=True, return_counts=True)
    places = (counts.cumsum() - counts)[level_of]
    return np.sort(scores)[places] + _TIE_BREAK * places / max(len(places), 1)


def _risen(scored: Scored, scores: np.ndarray, is_open: np.ndarray, raised: np.ndarray) -> np.ndarray:
    """The nodes that need a reason from the verdicts: those flagged by them, or moved up to a top place."""
    graph, is_risen = scored.graph, raised.copy()
    before, after = (np.argsort(-each, kind="stable") for each in (scored.scores, scores))
    types = (np.asarray(graph.types == code) for code in range(len(graph.type_names)))
    places = np.empty(graph.n_nodes, np.int64)
    for among in chain([np.ones_like(is_open), is_open], types):
        was, top = before[among[before]], after[among[after]][:_EXPLAINED]
        places[was] = np.arange(len(was))
        is_risen[top[places[top] > np.arange(len(top))]] = True
    return np.flatnonzero(is_risen & is_open)


def _summary(stands: Standing, has_learnt: bool) -> str:
    counts = [
        f"{np.sum(marks == 1):,} known anomalous and {np.sum(marks == 0):,} known normal {things}"
        for things, marks in (("nodes", stands.marks), ("events", stands.event_marks))
        if marks is not None and (marks >= 0).any()
    ]
    if not counts:
        return (
            "what the model learnt on other nodes re-ranks these."
            if has_learnt
            else "none stands in this graph."
        )
    effect = "re-rank the rest" if has_learnt else "are too few to change the ranking"
    return f"{', and '.join(counts)} {effect}."


def _flag_notes(state: Tree, by_likeness: np.ndarray, judged: Judged | None) -> list[str]:
    proven = [("node", by_likeness, state["flags"]["line"])] if state.get("flags") else []
    proven += [("event", judged.raised, judged.line)] if judged and judged.line else []
    return [
        f"the learner flags {counted(raised.sum(), thing)}. "
        f"Among {thing}s that it had not learnt from, {proof.record(line)}."
        for thing, raised, line in proven
    ]
