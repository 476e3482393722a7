"""The order of nodes in the light of verdicts: the detector's, what was learnt, and the trails."""

import numpy as np

from oddnode.storage import Tree
from oddnode.verdicts.features import Features
from oddnode.verdicts.learner import fit_learner, predict, screen, some_unlabelled
from oddnode.verdicts.likeness import Likeness
from oddnode.verdicts.prior import Prior
from oddnode.verdicts.scored import Clue
from oddnode.verdicts.standing import Standing

TELLING = 0.1  # a suspicion that moves a node, and is worth a clause


class NodeOdds:
    """It marks the features, so it holds only until the next one is made from them.

    `suspicions`, from 0 to 1, come from verdicts on events.
    """

    def __init__(
        self, features: Features, prior: Prior, standing: Standing, suspicions: np.ndarray | None = None
    ) -> None:
        self._features, self._prior, self._marks = features, prior, standing.marks
        self._trails = features.mark(standing.marks, standing.confirmed_events)
        self._suspicions = np.maximum(self._trails.downstream, self._trails.shared)
        if suspicions is not None:
            np.maximum(self._suspicions, suspicions, out=self._suspicions)

    def fit(self, pool: np.ndarray, seed: int) -> Tree | None:
        """The learner that ranks the nodes of `pool`. None if there is nothing to learn, or to rank."""
        unlabelled = some_unlabelled(self._marks, pool, seed)
        if not len(unlabelled) or not ((self._marks >= 0).any() or self._suspicions.any()):
            return None
        on_a_trail = self._marks[self._suspicions >= TELLING]
        right, wrong = np.sum(on_a_trail == 1), np.sum(on_a_trail == 0)
        trust = self._prior.fit_trust(self._marks, unlabelled)
        trust["trails"] = ((right + 1) / (right + wrong + 1)) ** 2
        return fit_learner(self._features, self._marks, unlabelled, seed) | {"trust": trust}

    def of(self, learner: Tree, nodes: np.ndarray) -> np.ndarray:
        """High for the `nodes` to look at first."""
        odds = self._prior.trusted(learner["trust"])[nodes] + predict(learner, self._features, nodes)
        return self._with_trails(odds, nodes, learner["trust"])

    def roughly(self, learner: Tree, nodes: np.ndarray) -> np.ndarray:
        """A quick stand-in for `of`."""
        odds = self._prior.trusted(learner["trust"]) + screen(learner, self._features)
        return self._with_trails(odds[nodes], nodes, learner["trust"])

    def clues(self, learner: Tree, nodes: np.ndarray) -> list[Clue]:
        """For each of these nodes its trail, or else its likeness to judged nodes."""
        likeness, trails = Likeness(learner, self._features, "nodes"), self._trails
        clues = []
        for node in nodes.tolist():
            trail = max(trails.downstream[node], trails.shared[node])
            text = "" if trail >= TELLING else likeness.of(node)
            clues.append(trails.clue(node) if trail and not text else Clue(node, text))
        return clues

    def _with_trails(self, odds: np.ndarray, nodes: np.ndarray, trust: Tree) -> np.ndarray:
        """Suspects take places among the best unflagged nodes: each one, or fewer as suspicion fades."""
        suspects = np.flatnonzero(self._suspicions[nodes] >= TELLING)
        if not len(suspects) or not len(unflagged := odds[~self._prior.flagged[nodes]]):
            return odds
        suspects = suspects[np.lexsort((-odds[suspects], -self._suspicions[nodes[suspects]]))]
        gaps = 1 / (self._suspicions[nodes[suspects]] ** 2 * trust.get("trails", 1))
        places = np.minimum(gaps.cumsum(), len(unflagged)).astype(int)
        best = np.sort(np.partition(unflagged, -places[-1])[-places[-1] :])
        odds[suspects] = np.maximum(odds[suspects], best[-places])
        return odds
