"""Mismatch: the odds that a node, or one end of an edge, was put there at random.

This is SCALA's contrast with a discriminator small enough to fit exactly: a logistic regression learns to
tell each node in its own context from a random node in that context. Its log-odds is the evidence, and how
often it is right says how far that evidence can be trusted.
"""

from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from oddnode.detectors.auto.context import Contexts
from oddnode.detectors.auto.embedding import BLOCK
from oddnode.devices import here, host, library
from oddnode.engine.workers import map_ranges
from oddnode.storage import Tree

_PAIRS = 1 << 13
_MOST_DRAWS = 16  # of random nodes for one context
_FEWEST_BUSY = 20  # neighbours
_FREEDOM = 10  # a row's weight against the penalty, which keeps minute differences from counting
_CHANCE_GAIN = 12  # the log-likelihood that a discriminator must gain over a coin


def fit_mismatch(contexts: Contexts, rng: np.random.Generator) -> Tree:
    linked = host(np.flatnonzero(contexts.degrees))
    if not len(linked):
        return {"node": np.zeros(3), "edge": np.zeros(3), "trust": 0.0, "busy": 1, "coherence": 1, "usual": 0}
    nodes = np.sort(rng.permutation(linked)[:_PAIRS])
    places = np.tile(nodes, min(_PAIRS // len(nodes), _MOST_DRAWS))
    real, random = (
        host(contexts.agreement(*here(pairs)))
        for pairs in ((nodes, nodes), (places, rng.choice(linked, len(places))))
    )
    node, trust = _discriminator(real.of_nodes, random.of_nodes)
    edge, _ = _discriminator(*(rng.permutation(side.of_edges)[: 2 * _PAIRS] for side in (real, random)))
    return {
        "node": node,
        "edge": edge if trust else np.zeros(3),
        "trust": trust,
        "busy": max(2 * host(np.quantile(contexts.degrees[contexts.degrees > 0], 0.75)), _FEWEST_BUSY),
        "usual": np.median(_apply(node, real.of_nodes)),
        "coherence": max(float(np.median(real.coherence)), 1e-9),
    }


def mismatch(model: Tree, contexts: Contexts) -> tuple[np.ndarray, np.ndarray]:
    """Log-odds for each node and for each entry. Zero is no evidence either way, as for a lone node."""
    blocks = map_ranges(partial(_log_odds, model, contexts), len(contexts.degrees), BLOCK, "Comparing nodes")
    of_nodes, of_edges = zip(*blocks, strict=True)
    return np.concatenate(of_nodes), np.concatenate(of_edges)


def _log_odds(model: Tree, contexts: Contexts, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, degrees = library(contexts.degrees).arange(start, stop), contexts.degrees[start:stop]
    agreement = contexts.agreement(nodes, nodes)
    odds = _apply(model["node"], agreement.of_nodes) * (degrees > 0)
    # A hub that deals with everyone can't be like them all. It is blamed only if they are like each other.
    blame = np.maximum(2 - degrees / model["busy"], 2 * agreement.coherence / model["coherence"] - 1)
    odds -= (1 - blame.clip(0, 1)) * (odds - model["usual"]).clip(0)
    return odds, _apply(model["edge"], agreement.of_edges).astype(np.float32)


def _apply(weights: np.ndarray, measures: np.ndarray) -> np.ndarray:
    return weights[0] * measures[:, 0] + weights[1] * measures[:, 1] + weights[2]


def _discriminator(real: np.ndarray, random: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights for the log-odds of being random, and 2·AUC − 1. Both are zero if chance could do as well."""
    if np.allclose(real.mean(axis=0), random.mean(axis=0), atol=1e-5):  # Newton's method would have no slope
        return np.zeros(3), 0.0
    rows = np.vstack([real, random]).astype(np.float64)
    is_random = np.arange(len(rows)) >= len(real)
    counts = np.where(is_random, len(real) / len(random), 1)
    fitted = LogisticRegression(solver="newton-cholesky").fit(rows, is_random, _FREEDOM * counts)
    weights = np.append(fitted.coef_, fitted.intercept_)
    odds = _apply(weights, rows)
    if counts @ (np.log(2) - np.logaddexp(0, np.where(is_random, -odds, odds))) < _CHANCE_GAIN:
        return np.zeros(3), 0.0
    return weights, 2 * roc_auc_score(is_random, odds) - 1
