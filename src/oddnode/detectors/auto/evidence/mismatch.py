"""Mismatch: the odds that a node, or one end of an edge, was put there at random.

This is SCALA's contrast with a discriminator small enough to fit exactly: a logistic regression learns to
tell each node in its own context from a random node in that context. Its log-odds is the evidence, and how
often it is right says how far that evidence can be trusted.
"""

from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from oddnode.detectors.auto.calibration import Measure, centred_by_type, unjudged
from oddnode.detectors.auto.context import Contexts
from oddnode.detectors.auto.embedding import fit_embedding
from oddnode.detectors.auto.scales import SAMPLE
from oddnode.detectors.auto.scene import Kind
from oddnode.devices import library, to_device, to_host
from oddnode.engine.scratch import allocate
from oddnode.engine.workers import NODES_PER_TASK, map_ranges, threads
from oddnode.graph import Edges
from oddnode.graph.structure import kept_entries
from oddnode.matrices import frozen
from oddnode.metrics import roc_auc
from oddnode.storage import Tree

ALIKE = 0.5  # the trust, 2·AUC − 1, from which neighbours are said to be alike
_WEAKLY_ALIKE = 0.05  # and weakly so
_RARITY = 7  # the odds say by themselves how rare a fit is: about one normal node in this times them has it
_LEAST_HUB_DEGREE = 20  # neighbours: no node with fewer passes for a hub
_PENALTY = 0.5  # on the weights, which keeps minute differences from counting
_LEAST_GAIN = 12  # the log-likelihood that a discriminator must gain over a coin
_UNIT = 0.3  # of log-odds
_LEAST = np.log(20)  # log-odds that would make even odds if one node in twenty were misplaced
_NO_DISCRIMINATOR = {
    "node": np.zeros(3),
    "edge": np.zeros(3),
    "trust": 0.0,
    "busy": 1,
    "coherence": 1,
    "usual": 0,
}


class Mismatch(Kind):
    name, meaning = "mismatch", "unlike its neighbours"
    is_pattern, on_device = False, True
    contexts: Contexts | None = None
    edge_odds: np.ndarray | None = None

    @cached_property
    def edges(self) -> Edges:
        """Those whose two ends have attributes."""
        edges, has_attributes = self.scene.graph.edges, self.scene.has_attributes
        if has_attributes.all():
            return edges
        if not has_attributes.any():
            return Edges(frozen(np.zeros_like(edges.indptr)), edges.indices[:0])
        return kept_entries(edges, partial(_both_have_attributes, edges, has_attributes))

    def fit(self, rng: np.random.Generator) -> Tree:
        """On one thread, since rounding that varied with threads could tip an edge into a ring."""
        scene = self.scene
        with threads(1):
            embedding = fit_embedding(self.edges, scene.features, scene.sample(rng), rng)
        linked = np.flatnonzero(self.edges.degrees)
        if not len(linked):
            return _NO_DISCRIMINATOR | {"embedding": embedding}
        self.contexts = Contexts(to_device(self.edges), scene.features, embedding)
        with threads(1):
            discriminators = _fit_discriminators(self.contexts, linked, scene.graph.types, rng)
        return discriminators | {"embedding": embedding}

    def measure(self, state: Tree) -> dict[str, Measure]:
        """Log-odds for each node, and in `edge_odds` for each entry, if any. Zero is no evidence."""
        scene, self.trust = self.scene, state["trust"]
        contexts, self.contexts = self.contexts, None  # the largest thing held
        if not self.trust:
            return {self.name: unjudged(np.full(scene.graph.n_nodes, np.nan, np.float32))}
        contexts = contexts or Contexts(to_device(self.edges), scene.features, state["embedding"])
        odds, self.edge_odds = self._compare(state, contexts)
        with np.errstate(invalid="ignore"):
            rarity = np.logaddexp(0, centred_by_type(scene.graph, odds) + np.log(_RARITY))
        of_several = np.where(self.edges.degrees > 2, odds, np.nan)
        return {
            self.name: unjudged(odds),
            "unlike": Measure(rarity, unit=None, least=np.inf, trust=self.trust),
            # Few neighbours make noisy odds, so a flag needs three, and odds that stand out at that degree.
            "misplaced": Measure(of_several, self.edges.degrees, _UNIT, _LEAST, trust=0),
        }

    def _compare(self, state: Tree, contexts: Contexts) -> tuple[np.ndarray, np.ndarray]:
        edges, has_attributes = self.scene.graph.edges, self.scene.has_attributes
        of_nodes, of_edges = np.empty(len(has_attributes)), allocate(len(edges.indices), np.float32)
        task, stop = partial(_log_odds, state, contexts), 0
        for block in map_ranges(task, len(has_attributes), NODES_PER_TASK, "Comparing nodes"):
            node_odds, edge_odds = to_host(block)
            start, stop = stop, stop + len(node_odds)
            compared: slice | np.ndarray = slice(None)
            if self.edges is not edges:
                compared = _both_have_attributes(edges, has_attributes, start, stop)
            of_nodes[start:stop] = node_odds
            of_edges[edges.indptr[start] : edges.indptr[stop]][compared] = edge_odds
        return np.where(has_attributes, of_nodes, np.nan), of_edges

    def notes(self) -> list[str]:
        if not self.scene.encoding.names:
            return []
        if self.trust >= ALIKE:
            return ["Neighbours are alike, so a node that is unlike its own is suspect."]
        likeness = "only weakly alike" if self.trust >= _WEAKLY_ALIKE else "not alike"
        return [f"Neighbours are {likeness}, so the ranking leans on other evidence."]


def _both_have_attributes(edges: Edges, has_attributes: np.ndarray, start: int, stop: int) -> np.ndarray:
    bounds = edges.indptr[start : stop + 1]
    of_sources = has_attributes[start:stop].repeat(np.diff(bounds))
    return of_sources & has_attributes[edges.indices[bounds[0] : bounds[-1]]]


def _fit_discriminators(
    contexts: Contexts, linked: np.ndarray, types: np.ndarray | None, rng: np.random.Generator
) -> Tree:
    """The negatives are contexts with a random node of the same type in the middle."""
    nodes = np.sort(rng.permutation(linked)[: SAMPLE // 2])
    places = np.tile(nodes, min(SAMPLE // 2 // len(nodes), 16))
    donors = rng.choice(linked, len(places))
    if types is not None:
        for code in np.unique(types[nodes]):
            alike = types[places] == code
            donors[alike] = rng.choice(linked[types[linked] == code], alike.sum())
    real, random = (
        to_host(contexts.agreement(*to_device(pairs))) for pairs in ((nodes, nodes), (places, donors))
    )
    node, trust = _discriminator(real.of_nodes, random.of_nodes)
    edge, _ = _discriminator(*(rng.permutation(side.of_edges)[:SAMPLE] for side in (real, random)))
    return {
        "node": node,
        "edge": edge if trust else np.zeros(3),
        "trust": trust,
        "busy": max(2 * np.quantile(to_host(contexts.degrees)[linked], 0.75), _LEAST_HUB_DEGREE),
        "usual": np.median(_apply(node, real.of_nodes)),
        "coherence": max(float(np.median(real.coherence)), 1e-9),
    }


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
    rows = np.vstack([real, random]).astype(np.float64)
    is_random = np.arange(len(rows)) >= len(real)
    counts = np.where(is_random, len(real) / len(random), 1)
    weights = _logistic_regression(rows, is_random, counts)
    odds = _apply(weights, rows)
    losses = np.logaddexp(0, np.where(is_random, -odds, odds))
    if counts @ (np.log(2) - losses) < _LEAST_GAIN:
        return np.zeros(3), 0.0
    return weights, 2 * roc_auc(is_random, odds) - 1


def _logistic_regression(rows: np.ndarray, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """By Newton's method, with the intercept last. scikit-learn's would double a small command's time."""
    rows = np.column_stack([rows, np.ones(len(rows))])
    weights, penalty = np.zeros(3), np.diag([_PENALTY, _PENALTY, 1e-9])
    for _ in range(30):
        chances = expit(rows @ weights)
        gradient = rows.T @ (counts * (chances - classes)) + penalty @ weights
        hessian = (rows.T * (counts * chances * (1 - chances))) @ rows + penalty
        weights -= (step := np.linalg.solve(hessian, gradient))
        if np.abs(step).max() < 1e-6:
            break
    return weights
