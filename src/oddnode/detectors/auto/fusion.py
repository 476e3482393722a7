"""One fusion for every measure: from surprises to a score, and to the line that a flag must pass.

A surprise s is the evidence eˢ − 1, about 1 / p. Evidence is summed, as in the harmonic mean of p-values, so
one clear sign is never drowned by many dull ones. A sum of e^cutoff makes even odds, and the score is
log(1 + odds).
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

FLAG = float(np.log(2))  # the score at even odds
FALSE_DISCOVERY_RATE = 0.2  # in Benjamini and Hochberg's procedure
_LEAST_EVIDENCE = 500  # however many are guilty, a flag needs a sign that at most one innocent in so many has
_LARGEST = 600  # surprise, so that sums of evidence stay finite


class Surprise(NamedTuple):
    """A calibrated measure. Where it is `beyond_chance` it can flag, and elsewhere it only orders."""

    values: np.ndarray
    beyond_chance: np.ndarray
    trust: float
    tests: int  # the nodes that it could have flagged

    def evidence(self, nearness: np.ndarray) -> np.ndarray:
        """It counts as far as it is trusted or, beyond chance, as its node is near to a flag, from 0 to 1."""
        return evidence_of(self.values) * np.maximum(self.beyond_chance * nearness, self.trust)


def evidence_of(surprises: np.ndarray) -> np.ndarray:
    return np.expm1(np.minimum(surprises, _LARGEST), dtype=np.float64)


def strong_evidence(surprises: Iterable[Surprise], n_nodes: int) -> np.ndarray:
    """Each node's sum over the measures in which it is beyond chance."""
    total = np.zeros(n_nodes)
    for surprise in surprises:
        nodes = np.flatnonzero(surprise.beyond_chance)
        total[nodes] += evidence_of(surprise.values[nodes])
    return total


def fit_cutoff(kinds: Mapping[str, Sequence[Surprise]], n_nodes: int) -> float:
    """Benjamini and Hochberg's, over all kinds at once. A kind's measures overlap, and count as one test.

    The k strongest nodes pass if chance would give at most the rate times k nodes as strong as the k-th. A
    kind in which no node is beyond chance can flag none falsely, and is not counted.
    """
    strong = strong_evidence(chain(*kinds.values()), n_nodes)
    highest = -np.sort(-strong[strong > 0])
    tests_of = {name: max((each.tests for each in own), default=0) for name, own in kinds.items()}
    in_play = [name for name, own in kinds.items() if any(each.beyond_chance.any() for each in own)]
    tests = max(sum(tests_of[name] for name in in_play), *tests_of.values(), 1)
    needed = np.maximum(tests / FALSE_DISCOVERY_RATE / np.arange(1, len(highest) + 2), _LEAST_EVIDENCE)
    passing = np.flatnonzero(highest > needed[:-1])
    return float(np.log(needed[passing[-1] if len(passing) else 0]))


def score_of(odds: np.ndarray, may_flag: np.ndarray | bool = False) -> np.ndarray:
    """log(1 + odds). Odds that may not flag are pressed under even, and keep their order."""
    return np.log1p(np.where(may_flag, odds, np.minimum(odds / (1 + odds), 1 - 1e-6)))


def fuse(
    kinds: Mapping[str, Sequence[Surprise]], n_nodes: int, cutoff: float
) -> tuple[np.ndarray, Iterable[tuple[str, np.ndarray]]]:
    """The scores, and each kind's part of them, which is in proportion to its evidence."""
    surprises = list(chain(*kinds.values()))
    strong_odds = strong_evidence(surprises, n_nodes) / np.exp(cutoff)
    nearness = np.minimum(strong_odds, 1)

    def evidence(own: Iterable[Surprise]) -> np.ndarray:
        return sum((surprise.evidence(nearness) for surprise in own), np.zeros(n_nodes))

    total = evidence(surprises)
    scores = score_of(total / np.exp(cutoff), strong_odds > 1)
    per_unit = np.divide(scores, total, out=np.zeros(n_nodes), where=total > 0)
    return scores, ((name, (evidence(own) * per_unit).astype(np.float32)) for name, own in kinds.items())
