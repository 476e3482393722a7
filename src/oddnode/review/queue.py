"""The order in which to look at the nodes: the learner's, with a few explorers in front."""

from functools import cached_property
from itertools import chain

import numpy as np

from oddnode.verdicts.nodes import NodeOdds
from oddnode.verdicts.ranking import Learning
from oddnode.verdicts.scored import Clue
from oddnode.verdicts.standing import Standing

_CANDIDATES = 1 << 12  # nodes that pass the screening, and are read by the whole learner
_PROBES = 10  # in the queue at one time
_ENOUGH_EXAMPLES = 5  # to learn from
_SHALLOWEST, _DEEPEST = 20, 0.5  # probes lie between this place and this share of the ranking
_STRIDE = 0.618  # steps of the golden ratio spread any few probes evenly


class Queue:
    """`pool` holds the positions of the nodes under review, and `raised` marks those that the learner flags.

    A queue marks the features, so it holds only until the next one is made.
    """

    def __init__(self, learning: Learning, pool: np.ndarray, standing: Standing, raised: np.ndarray) -> None:
        self.features, self.prior = learning.features, learning.prior
        self.pool, self.marks, self.reopened = pool, standing.marks, list(standing.reopened)
        self._odds = NodeOdds(self.features, self.prior, standing, raised)
        self._learner = self._odds.fit(pool, learning.scored.seed)

    @cached_property
    def order(self) -> np.ndarray:
        """The pool's nodes without a verdict. Reopened ones lead, and explorers take every second turn."""
        ranked, judged = self._ranked, int(np.sum(self.marks >= 0))
        explorers = self._of_unseen_kinds(ranked)
        if not self.prior.flagged[ranked[:1]].all():  # a flag is a better bet than a lead or a probe
            explorers += self._leads(ranked) + self._probes(ranked, judged)
        best = ranked[: len(explorers)].tolist()
        turns = zip(explorers, best, strict=False) if judged % 2 else zip(best, explorers, strict=False)
        reopened = ranked[np.isin(ranked, self.reopened)].tolist() if self.reopened else []
        front = np.fromiter(dict.fromkeys(chain(reopened, *turns)), np.int64)
        return np.concatenate([front, ranked[~np.isin(ranked, front)]])

    def clue(self, node: int) -> Clue:
        """Why verdicts have moved this node up. It has no text if they have not."""
        places = np.flatnonzero(self._ranked == node)
        place_before = np.count_nonzero(self.prior.odds[self._ranked] > self.prior.odds[node])
        if self._learner is None or not len(places) or places[0] >= place_before:
            return Clue(node, "")
        return self._odds.clues(self._learner, np.array([node]))[0]

    @cached_property
    def _ranked(self) -> np.ndarray:
        """The whole learner reads only the best nodes of a screening, which bounds the wait."""
        nodes = self.pool[self.marks[self.pool] < 0]
        if (learner := self._learner) is None:
            return nodes[np.argsort(-self.prior.odds[nodes], kind="stable")]
        nodes = nodes[np.argsort(-self._odds.roughly(learner, nodes))]
        best = np.sort(nodes[:_CANDIDATES])
        nodes[:_CANDIDATES] = best[np.argsort(-self._odds.of(learner, best), kind="stable")]
        return nodes

    def _of_unseen_kinds(self, ranked: np.ndarray) -> list[int]:
        """The best node of each kind of evidence that has no verdict yet."""
        kinds = self.prior.kinds
        leaders = ranked[kinds[ranked] >= 0]
        unseen = leaders[~np.isin(kinds[leaders], kinds[self.marks >= 0])]
        return unseen[np.sort(np.unique(kinds[unseen], return_index=True)[1])].tolist()

    def _leads(self, ranked: np.ndarray) -> list[int]:
        """The best neighbours of confirmed nodes, until enough are judged to tell whether guilt spreads."""
        is_lead = np.zeros(len(self.marks), bool)
        is_lead[self.features.neighbours(np.flatnonzero(self.marks == 1))] = True
        untried = _ENOUGH_EXAMPLES - np.count_nonzero(is_lead & (self.marks >= 0))
        return ranked[is_lead[ranked]][:untried].tolist() if untried > 0 else []

    def _probes(self, ranked: np.ndarray, judged: int) -> list[int]:
        """Nodes from further down, until the learner has enough examples.

        Where nothing is flagged, the very top is often hubs and other innocent extremes, and anomalies that
        are too common to be rare lie below them.
        """
        deepest = _DEEPEST * len(ranked)
        has_examples = np.count_nonzero(self.marks == 1) >= _ENOUGH_EXAMPLES
        if deepest <= _SHALLOWEST or has_examples:
            return []
        depths = (0.5 + _STRIDE * (judged // 2 + np.arange(_PROBES))) % 1
        places = _SHALLOWEST * (deepest / _SHALLOWEST) ** depths
        return ranked[places.astype(int)].tolist()


def warm_up(learning: Learning) -> None:
    """Learn from two made-up verdicts and drop the outcome, so that no real one waits for code to load."""
    if (n_nodes := learning.scored.graph.n_nodes) > 2:
        marks = np.full(n_nodes, -1, np.int8)
        marks[:2] = 1, 0
        Queue(learning, np.arange(3), Standing(marks, None, {}, []), marks > 1).order  # noqa: B018
