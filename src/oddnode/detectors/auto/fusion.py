"""From the kinds of evidence to one score: −log of the chance that a node is normal in every way."""

from typing import NamedTuple

import numpy as np

from oddnode.storage import Tree

FLAG = float(np.log(2))  # the score at which a node is as likely anomalous as not
_PRIOR = 0.05  # the odds of being misplaced, before any evidence, where mismatch is fully trusted
_RING_FENCE, _EXTREMITY_FENCE = 3.5, 4.0  # robust standard deviations
_LEAST_RING_SPREAD, _LEAST_EXTREMITY_SPREAD = 0.19, 0.1
_STEEPNESS = 4
_HINT = FLAG / 2  # the most that one rank can add, so ranks alone never flag a node
_SUPPORT = 2.5
_RANKS = 512


class Measures(NamedTuple):
    """What was measured on each node."""

    mismatch: np.ndarray
    ring: np.ndarray
    clustering: np.ndarray
    distance: np.ndarray
    peak: np.ndarray


def fit_fusion(measures: Measures, likeness: float, heaviness: float) -> Tree:
    """Store the graph's usual range of each measure, and how far each kind of evidence is trusted."""
    ring, distance, peak = _magnitudes(measures)
    references = {
        "ring": _reference(ring, _LEAST_RING_SPREAD),
        "distance": _reference(distance, _LEAST_EXTREMITY_SPREAD),
        "peak": _reference(peak, _LEAST_EXTREMITY_SPREAD),
    }
    left_over = (1 - likeness) ** 3
    farthest = _rank(references["distance"], distance) >= 0.97
    return references | {
        "trust": {
            "mismatch": likeness,
            "ring": left_over * (1 - float(measures.clustering.mean())) ** 4,
            "extremity": left_over * heaviness**0.5,
        },
        "support": _support(measures.mismatch, farthest),
    }


def fuse(fusion: Tree, measures: Measures) -> dict[str, np.ndarray]:
    """The parts of the score."""
    trust, (ring, distance, peak) = fusion["trust"], _magnitudes(measures)
    ring_rank, distance_rank = _rank(fusion["ring"], ring), _rank(fusion["distance"], distance)
    odds = _PRIOR * trust["mismatch"] ** 2 * np.exp(measures.mismatch.clip(max=50))
    backing = (0.2 / (1 - distance_rank)).clip(1) ** (_SUPPORT * fusion["support"])
    far = np.maximum(_deviations(fusion["distance"], distance), _deviations(fusion["peak"], peak))
    return {
        "mismatch": np.log1p(odds),
        "ring": _beyond(_deviations(fusion["ring"], ring), _RING_FENCE)
        + _HINT * trust["ring"] * ring_rank**2,
        "extremity": _beyond(far, _EXTREMITY_FENCE)
        + _HINT * trust["extremity"] * distance_rank**8
        + (np.log1p(odds * backing) - np.log1p(odds)),
    }


def _magnitudes(measures: Measures) -> list[np.ndarray]:
    """On a log scale, because heavy tails are ordinary. Rounded, so that equal values tie."""
    sizes = 1 + measures.ring, measures.distance + 1e-12, measures.peak + 1e-12
    return [np.log(size).round(6) for size in sizes]


def _reference(values: np.ndarray, least_spread: float) -> Tree:
    ordered = np.sort(values)
    knots = np.unique(ordered[np.arange(_RANKS) * len(ordered) // _RANKS])
    median, high = np.quantile(ordered, [0.5, 0.9])
    return {
        "knots": knots,
        "ranks": np.searchsorted(ordered, knots) / len(ordered),
        "median": median,
        "spread": max((high - median) / 1.282, least_spread),
    }


def _rank(reference: Tree, values: np.ndarray) -> np.ndarray:
    """The share of the fitted graph's nodes that lie below each value."""
    return np.interp(values, reference["knots"], reference["ranks"])


def _deviations(reference: Tree, values: np.ndarray) -> np.ndarray:
    return (values - reference["median"]) / reference["spread"]


def _beyond(deviations: np.ndarray, fence: float) -> np.ndarray:
    return np.logaddexp(0, _STEEPNESS * (deviations - fence))


def _support(mismatch: np.ndarray, farthest: np.ndarray) -> float:
    """From 0 to 1: how much more often the farthest nodes are among the worst tenth by mismatch."""
    if not (count := farthest.sum()):
        return 0.0
    share = np.mean(mismatch[farthest] > np.quantile(mismatch, 0.9))
    return float(np.sqrt(max((share - 0.1) / 0.9 - count**-0.5, 0)))  # less three standard errors
