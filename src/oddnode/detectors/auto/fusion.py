"""From the kinds of evidence to one score: −log of the chance that a node is normal in every way.

Each kind has odds of its own, and log(1 + odds) is its part of the score. Ring and extremity have odds only
where their size leaves the graph's usual range. Below that, their ranks are hints, which count as far as
mismatch fails and can never flag a node.
"""

from typing import NamedTuple

import numpy as np

from oddnode.detectors.auto.ranks import fit_ranks, rank
from oddnode.devices import host
from oddnode.storage import Tree

FLAG = float(np.log(2))  # the score at which a node is as likely anomalous as not
_HINT = FLAG / 2
_PRIOR = 0.05  # the odds that a node is misplaced, before any evidence, where mismatch is fully trusted
_SUPPORT = 2.5  # the power of a node's rarity by which full support multiplies those odds
_MOST_RARITY = 10
_TABLE_TRUST = 0.25  # far values in a table always mean something; a long text need not

# A size is judged by log(1 + size), since heavy tails are ordinary. It has even odds at a fence that is some
# robust deviations above the median, and no nearer than the size given here.
_FENCES = {"knot": (3.5, 0.9), "ring": (3.5, 0.9), "gap": (4, 2.0), "peak": (4, 4.5)}
_LEAST_DEVIATION = {"knot": 0.19, "ring": 0.19, "gap": 0.07, "peak": 0.07}
_STEEPNESS = 4  # log-odds for each deviation


class Measures(NamedTuple):
    """What was measured on each node."""

    mismatch: np.ndarray
    knot: np.ndarray
    ring: np.ndarray
    clustering: np.ndarray
    distance: np.ndarray
    gap: np.ndarray
    peak: np.ndarray


def fit_fusion(measures: Measures, likeness: float, words: bool) -> Tree:
    """Store the graph's usual range of each measure, and how far each kind of evidence is trusted."""
    fusion: Tree = {
        "ranks": {name: fit_ranks(getattr(measures, name)) for name in ("ring", "distance", "gap")},
        "fences": {name: _fence(name, getattr(measures, name)) for name in _FENCES},
    }
    left_over, support = (1 - likeness) ** 4, _support(measures.mismatch, _apartness(fusion, measures))
    on_its_own = max(left_over, 0 if words else _TABLE_TRUST) * _heaviness(measures.distance)
    trust = {
        "mismatch": likeness,
        "ring": left_over * (1 - float(measures.clustering.mean())) ** 4,
        "extremity": max(on_its_own, support),
    }
    return fusion | {"trust": trust, "support": support}


def fuse(fusion: Tree, measures: Measures) -> dict[str, np.ndarray]:
    """The parts of the score."""
    trust, ranks = fusion["trust"], fusion["ranks"]
    odds = _PRIOR * trust["mismatch"] ** 2 * np.exp(measures.mismatch.clip(max=50))
    rarity = (0.2 / (1 - _apartness(fusion, measures))).clip(1, _MOST_RARITY)  # within the top fifth
    supported = np.log1p(odds * rarity ** (_SUPPORT * fusion["support"])) - np.log1p(odds)
    knot, ring, gap, peak = (_beyond(fusion["fences"][name], getattr(measures, name)) for name in _FENCES)
    ring_hint = _HINT * trust["ring"] * rank(ranks["ring"], measures.ring) ** 2
    extremity_hint = _HINT * trust["extremity"] * rank(ranks["distance"], measures.distance) ** 6
    return {
        "mismatch": np.log1p(odds),
        "ring": np.maximum(knot, ring) + ring_hint,
        "extremity": np.maximum(gap, peak) + extremity_hint + supported,
    }


def _heaviness(distances: np.ndarray) -> float:
    """From 0 to 1: how much farther from the median the top 5% lie than the bottom 5%."""
    logs, count = np.sort(np.log1p(distances, dtype=np.float64)), max(len(distances) // 20, 1)
    above, below = logs[-count:].mean() - np.median(logs), np.median(logs) - logs[:count].mean()
    return float(np.sqrt(1 - below / above)) if above > below + 1e-6 else 0.0


def _fence(name: str, sizes: np.ndarray) -> Tree:
    deviations, nearest = _FENCES[name]
    median, high = np.log1p(host(np.quantile(sizes, [0.5, 0.9])), dtype=np.float64)
    spread = max((high - median) / 1.282, _LEAST_DEVIATION[name])  # a normal law's 90th percentile
    return {"at": max(median + deviations * spread, np.log1p(nearest)), "spread": spread}


def _beyond(fence: Tree, sizes: np.ndarray) -> np.ndarray:
    """log(1 + odds), which is zero from two deviations inside the fence."""
    deviations = (np.log1p(sizes, dtype=np.float64) - fence["at"]) / fence["spread"]
    return (np.logaddexp(0, _STEEPNESS * deviations) - np.logaddexp(0, -2 * _STEEPNESS)).clip(0)


def _apartness(fusion: Tree, measures: Measures) -> np.ndarray:
    """High for a node that is far both from the centre and from its peers."""
    ranks = fusion["ranks"]
    return np.minimum(rank(ranks["distance"], measures.distance), rank(ranks["gap"], measures.gap))


def _support(mismatch: np.ndarray, apartness: np.ndarray) -> float:
    """From 0 to 1: how far the farthest 3% are among the worst tenth by mismatch, beyond chance."""
    farthest = mismatch[apartness >= np.quantile(apartness, 0.97)]
    excess = (float(np.mean(farthest > np.quantile(mismatch, 0.9))) - 0.1) / 0.9
    return float(np.sqrt(max(excess - len(farthest) ** -0.5, 0)))  # less three standard errors
