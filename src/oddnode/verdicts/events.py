"""Verdicts on events, such as chargebacks, teach the same learner to rank and flag the other events."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from oddnode.memory import require_memory
from oddnode.spelling import counted
from oddnode.storage import Tree
from oddnode.verdicts import proof
from oddnode.verdicts.learner import fit_learner, predict, some_unlabelled
from oddnode.verdicts.likeness import Likeness
from oddnode.verdicts.past import Past, event_columns
from oddnode.verdicts.prior import odds_by_rank, ranking_trust
from oddnode.verdicts.ranks import N_RANKS, Ranks
from oddnode.verdicts.scored import Clue, Scored

# Finer in the tails, since bad events are far rarer than bad nodes.
_CUT_SHARES = expit(np.linspace(-9, 9, N_RANKS - 2))
_FEWEST_SETTLED = 10  # events for each confirmed one, that the period of the verdicts must hold
_FEW_EVENTS = 10  # so few say little of a node, however suspicious they are
_BYTES_AN_EVENT = 900
_MISS_COST = 4  # in hits: at the flag line four events in five were confirmed, since later ones will do worse


class Judged(NamedTuple):
    """The learner's view of each event."""

    odds: np.ndarray
    raised: np.ndarray  # whether it flags the event
    suspicions: np.ndarray  # from 0 to 1
    suspects: np.ndarray  # the end to which they fall
    marks: np.ndarray
    likeness: Likeness
    line: Tree | None

    def by_node(self, n_nodes: int) -> np.ndarray:
        """The highest suspicion that falls to each node."""
        highest = np.zeros(n_nodes, np.float32)
        np.maximum.at(highest, self.suspects, self.suspicions)
        return highest

    def clue(self, node: int, own: np.ndarray) -> Clue:
        """Why a node is suspected, given the rows of its events."""
        own = own[self.suspects[own] == node]
        if not len(raised := own[self.raised[own]]) and len(confirmed := own[self.marks[own] == 1]):
            return Clue(node, f"has {counted(len(confirmed), 'confirmed event')}", confirmed)
        rows = raised if len(raised) else own[[self.suspicions[own].argmax()]]
        text = f"{counted(len(rows), 'event')} like confirmed ones"
        if facts := self.likeness.facts(rows[self.odds[rows].argmax()]):
            text += f": {facts}" if len(rows) == 1 else f", such as one with {facts}"
        return Clue(node, f"{text} ({proof.record(self.line)})" if self.line and len(raised) else text, rows)


class EventOdds:
    """Between the first confirmed event and the last, all the others are presumed to be normal."""

    def __init__(self, scored: Scored, cuts: Tree | None = None) -> None:
        events = scored.graph.events
        assert events is not None
        work = f"Learning from verdicts on a log of {len(events):,} events"
        require_memory(_BYTES_AN_EVENT * len(events), work, "Use a shorter period, or a larger machine.")
        self._scored, self._events, self._cuts = scored, events, cuts
        self._past = None if events.times is None else Past(events, scored.day)
        self._own = Ranks(event_columns(scored, self._past), len(events), cuts, _CUT_SHARES)
        self._folds = proof.folds_of(scored.graph)[events.sources]  # so that no run of events is split
        self._prior = (
            np.zeros(len(events)) if scored.event_scores is None else odds_by_rank(scored.event_scores)
        )

    def fit(self, marks: np.ndarray) -> Tree:
        seed, confirmed = self._scored.seed, marks == 1
        settled = self._settled(confirmed)
        features = self._features(confirmed, self._lagged_cutoffs(settled))
        unlabelled = some_unlabelled(np.where(confirmed, 1, -1), settled, seed)  # even if all have a verdict
        learner = fit_learner(features, marks, unlabelled, seed)
        learner |= {"cuts": features.cuts, "trust": ranking_trust(self._prior, marks, unlabelled)}
        rows, confirmed, folds = features.ranks[settled], confirmed[settled], self._folds[settled]
        if proof.can_learn(confirmed, folds):
            learner["forests"] = proof.fit_forests(features.names, rows, confirmed, folds, seed)
            odds = proof.held_out_odds(learner["forests"], features.names, rows, folds)
            learner["period"] = self._period(settled)
            # Only an event that the detector missed can gain a flag, and only by most of the trees' votes.
            flagged = self._scored.event_flagged
            may_gain = (odds > 0) & (True if flagged is None else ~flagged[settled])
            learner["line"] = proof.fit_line(odds[may_gain], confirmed[may_gain], _MISS_COST)
        self._cuts = features.cuts
        return learner

    def judge(self, learner: Tree, marks: np.ndarray) -> Judged:
        confirmed, line = marks == 1, learner.get("line")
        features = self._features(confirmed, self._cutoffs(confirmed))
        odds = learner["trust"] * self._prior + predict(learner, features, slice(None))
        raised, suspicions = np.zeros(len(marks), bool), confirmed.astype(np.float32)
        if "forests" in learner:
            folds = np.where(self._outside(learner["period"]), proof.UNSEEN, self._folds)
            held_out = proof.held_out_odds(learner["forests"], features.names, features.ranks, folds)
            odds += held_out * learner["confirmed"] / proof.ENOUGH  # the more they have seen, the more say
            if line:
                raised = (held_out >= line["odds"]) & (marks < 0)
                suspicions[~confirmed] = np.exp(np.minimum(held_out - line["odds"], 0))[~confirmed]
        suspects = self._suspects(suspicions)  # before cleared events drop out, which must move no blame
        suspicions[marks == 0] = 0
        return Judged(odds, raised, suspicions, suspects, marks, Likeness(learner, features, "events"), line)

    def _features(self, confirmed: np.ndarray, cutoffs: np.ndarray | None) -> Ranks:
        if self._past is None or cutoffs is None:
            return self._own
        return self._own.beside(
            Ranks(self._past.contacts(confirmed, cutoffs), len(cutoffs), self._cuts, _CUT_SHARES)
        )

    def _settled(self, confirmed: np.ndarray) -> np.ndarray:
        """The rows of the period that verdicts cover, or all if it is too short to show what is usual."""
        rows = np.flatnonzero(confirmed | ~self._outside(self._period(confirmed)))
        is_long = len(rows) >= _FEWEST_SETTLED * np.count_nonzero(confirmed)
        return rows if is_long else np.arange(len(confirmed))

    def _period(self, rows: np.ndarray) -> tuple[float, float]:
        """The times of the first and last of these events, or NaN."""
        times = np.empty(0) if self._events.times is None else self._events.times[rows]
        return float(np.fmin.reduce(times, initial=np.nan)), float(np.fmax.reduce(times, initial=np.nan))

    def _outside(self, period: tuple[float, float]) -> np.ndarray:
        times = np.full(len(self._events), np.nan) if self._events.times is None else self._events.times
        return (times < period[0]) | (times > period[1])

    def _cutoffs(self, confirmed: np.ndarray) -> np.ndarray | None:
        """After the last confirmed event, that an event is not confirmed says nothing."""
        if (times := self._events.times) is None:
            return None
        return np.minimum(times, np.nextafter(np.fmax.reduce(times[confirmed], initial=-np.inf), np.inf))

    def _lagged_cutoffs(self, settled: np.ndarray) -> np.ndarray | None:
        """Verdicts come late. So each event learns from those up to a random moment before it."""
        if (times := self._events.times) is None:
            return None
        lags = np.random.default_rng(self._scored.seed).random(len(times))
        return times - lags * np.maximum(times - np.fmin.reduce(times[settled]), 0)

    def _suspects(self, suspicions: np.ndarray) -> np.ndarray:
        """For each event, the end at which suspicion is thicker: a stolen card, or a hacked terminal."""
        events, n = self._events, self._scored.graph.n_nodes
        mass = np.bincount(events.sources, suspicions**2, n) + np.bincount(events.targets, suspicions**2, n)
        thickness = mass / (np.diff(events.sent_starts) + np.diff(events.received_starts) + _FEW_EVENTS)
        return np.where(
            thickness[events.sources] >= thickness[events.targets], events.sources, events.targets
        )
