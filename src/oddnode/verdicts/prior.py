"""The ranking without verdicts. It keeps its say for as long as the verdicts bear it out."""

import numpy as np

from oddnode.storage import Tree
from oddnode.verdicts.scored import Scored

_PRIOR_STRENGTH = 8  # verdicts against the ranking that weigh as much as it does
_FLAG_ODDS = 12  # the log-odds of a flag whose kind has never been wrong: more than a likeness can outweigh
_LEADERS = 0.99  # the quantile above which a node has a kind of evidence, even without a flag


def odds_by_rank(scores: np.ndarray) -> np.ndarray:
    """The log-odds of the share of scores that are lower, with ties counting half."""
    _, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    shares = ((counts.cumsum() - counts / 2) / len(scores))[places]
    return np.log(shares / (1 - shares))


def ranking_trust(odds: np.ndarray, marks: np.ndarray, ordinary: np.ndarray) -> float:
    """The weight of a ranking's log-odds, by how far the verdicts bear it out."""
    usual = np.sort(odds[ordinary])
    confirmed, cleared = (np.searchsorted(usual, odds[marks == mark]) / max(len(usual), 1) for mark in (1, 0))
    # What is confirmed in the middle is one miss. Most are normal, so what is cleared is a miss only if it
    # was in the top tenth.
    false_alarms = np.sum(cleared > 0.9)
    misses, informative = 2 * np.sum(1 - confirmed) + false_alarms, len(confirmed) + false_alarms
    return float(_PRIOR_STRENGTH**2 / (max(informative, 1) * (misses + 0.5)))


class Prior:
    """A detector's evidence, in the terms that the learner and the verdicts need.

    `odds` are log-odds by rank. `kinds` has, for each node near the top, the position in `kind_names` of the
    part that adds most to its score, and -1 for any other node.
    """

    def __init__(self, scored: Scored) -> None:
        scores, threshold, events = scored.scores, scored.threshold, scored.graph.events
        parts = dict(scored.parts) if scored.parts_add_up else {"score": scores}
        times = None if events is None else events.times
        self.end = np.nan if times is None else float(np.fmax.reduce(times, initial=np.nan))  # of the log
        self.columns, self.kind_names = {"score": scores} | parts, list(parts)
        self.usual = {name: float(np.median(values)) for name, values in self.columns.items()}
        self.unit, self.flagged = max(threshold - self.usual["score"], 1e-9), scores > threshold

        self.odds = odds_by_rank(scores)
        leaders = np.flatnonzero(self.flagged | (self.odds > np.log(_LEADERS / (1 - _LEADERS))))
        self.kinds = np.full(len(scores), -1, np.int16)
        self.kinds[leaders] = np.argmax(
            [part[leaders] - self.usual[name] for name, part in parts.items()], axis=0
        )

    def strengths(self, node: int) -> dict[str, float]:
        """How far the score and each part of it lie above their medians, where 1 is enough for a flag."""
        return {
            name: round(max(float(values[node]) - self.usual[name], 0) / self.unit, 4)
            for name, values in self.columns.items()
        }

    def fit_trust(self, marks: np.ndarray, ordinary: np.ndarray) -> Tree:
        """The weight of the ranking, and of each kind's flags. `ordinary` is a random sample of nodes."""
        right, wrong = (
            np.bincount(self.kinds[self.flagged & (marks == mark)], minlength=len(self.kind_names))
            for mark in (1, 0)
        )
        precision = (right + 1) / (right + wrong + 1)
        return {
            "ranking": ranking_trust(self.odds, marks, ordinary),
            "flags": dict(zip(self.kind_names, (precision**4).tolist(), strict=True)),
        }

    def trusted(self, trust: Tree) -> np.ndarray:
        """Each node's log-odds, as far as `fit_trust` let them count."""
        flags = np.array([trust["flags"].get(name, 1.0) for name in self.kind_names])
        odds = trust["ranking"] * self.odds
        odds[self.flagged] += _FLAG_ODDS * flags[self.kinds[self.flagged]]
        return odds
