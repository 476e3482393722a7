"""An analyst's verdicts re-rank the nodes: a logistic regression over evidence and attributes.

What it learns is added to the rank that a node had without verdicts, whose weight falls as confirmed
anomalies grow in number. The new order then takes over the old scores, so as many nodes are flagged.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from oddnode.detectors.auto.embedding import RANK, embed
from oddnode.detectors.auto.fusion import FLAG, Measures
from oddnode.detectors.auto.ranks import fit_ranks, rank
from oddnode.detectors.result import Evidence
from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.matrices import Matrix
from oddnode.storage import Tree

_PATIENCE = 8  # confirmed anomalies that weigh as much as the unsupervised ranking
_PRESUMED_NORMAL = 1024
_STRENGTH = 0.25  # a verdict's weight against the regression's penalty
_TELLING = 2.5  # standard errors
_KNOTS = 4096
_TIE_BREAK = 1e-6  # keeps the new order among nodes that take over equal scores

# A clue counts by its rank, and by three steps on the way to the top. Each row is one such curve.
_RANKS = np.array([0, 0.5, 0.75, 0.84, 0.92, 0.94, 0.97, 1])
_CURVES = np.array([3 * _RANKS, *(1.5 * ((_RANKS - 1) / top + 2).clip(0, 1) for top in (0.25, 0.08, 0.03))])


class Clues:
    """What the regression reads: `columns` by their rank, and `vectors` of attributes as they are."""

    def __init__(
        self, graph: Graph, features: Matrix, embedding: Tree, measures: Measures, scores: np.ndarray
    ) -> None:
        self.graph, self.scores = graph, scores
        around = graph.adjacency @ np.minimum(scores, FLAG) / np.maximum(graph.degrees, 1)
        self.columns = [scores, *measures, graph.degrees, around, graph.adjacency @ measures.ring**2]
        if isinstance(features, np.ndarray) and features.shape[1] <= 4 * RANK:
            self.vectors = features * np.float32(min(0.5, 3 * features.shape[1] ** -0.5))
        else:
            self.vectors = embed(embedding, features)


def checked_verdicts(y: Any, graph: Graph) -> np.ndarray:
    """`y` as 1, 0 or -1 for each node."""
    verdicts = np.asarray(y)
    if verdicts.shape != (graph.n_nodes,):
        raise OddnodeError(
            f"The verdicts have shape {verdicts.shape}, but there are {graph.n_nodes:,} nodes. "
            "Give one for each node of graph.ids, with -1 for unknown."
        )
    if len(odd := np.flatnonzero(~np.isin(verdicts, (-1, 0, 1)))):
        raise OddnodeError(
            f"The verdict on node {str(graph.ids[odd[0]])!r} is {verdicts.tolist()[odd[0]]!r}. "
            "Use 1 for anomalous, 0 for normal and -1 for unknown."
        )
    return verdicts.astype(np.int8)


def fit_verdicts(clues: Clues, verdicts: np.ndarray, seed: int) -> Tree:
    """The verdicts themselves and, once there is an anomaly and some other node, what they teach."""
    known = np.flatnonzero(verdicts >= 0)
    model = {"graph": clues.graph.fingerprint, "nodes": known, "verdicts": verdicts[known]}
    if not 0 < np.sum(verdicts == 1) < len(verdicts):
        return model
    model |= _regression(clues, verdicts, np.random.default_rng(seed))
    from_top = np.unique(np.geomspace(1, len(verdicts), _KNOTS).round().astype(np.int64))[::-1]
    return model | {"from": np.sort(_learnt(model, clues))[-from_top], "to": np.sort(clues.scores)[-from_top]}


def apply_verdicts(model: Tree, clues: Clues, evidence: Evidence) -> Evidence:
    """The evidence re-ranked. Known nodes are marked in the graph that the verdicts were about."""
    counts = [np.sum(model["verdicts"] == verdict) for verdict in (1, 0)]
    note = f"{counts[0]:,} known anomalous and {counts[1]:,} known normal nodes"
    if model["graph"] == clues.graph.fingerprint:
        known = np.full(clues.graph.n_nodes, -1, np.int8)
        known[model["nodes"]] = model["verdicts"]
        evidence = replace(evidence, known=known)
    if "curves" not in model:
        return replace(evidence, notes=(*evidence.notes, f"{note} are too few to change the ranking."))
    learnt = _learnt(model, clues)
    scores = np.interp(learnt, model["from"], model["to"]) + _TIE_BREAK * np.logaddexp(0, learnt / 4)
    parts = evidence.parts | {"verdicts": scores - evidence.scores}
    return replace(evidence, scores=scores, parts=parts, notes=(*evidence.notes, f"{note} re-rank the rest."))


def _regression(clues: Clues, verdicts: np.ndarray, rng: np.random.Generator) -> Tree:
    """Random nodes stand beside the cleared ones as presumed normal, and both classes weigh the same."""
    confirmed, cleared = np.flatnonzero(verdicts == 1), np.flatnonzero(verdicts == 0)
    presumed = rng.permutation(np.flatnonzero(verdicts < 0))[:_PRESUMED_NORMAL]
    nodes, count = np.concatenate([confirmed, cleared, presumed]), len(confirmed)
    certain = min(len(cleared), count) / 2
    each = [1, certain / max(len(cleared), 1), (count - certain) / max(len(presumed), 1)]
    weights = np.repeat(each, [count, len(cleared), len(presumed)])

    ranks = [fit_ranks(column) for column in clues.columns]
    places = [rank(table, column[nodes]) for table, column in zip(ranks, clues.columns, strict=True)]
    curves = np.column_stack([np.interp(place, _RANKS, curve) for place in places for curve in _CURVES])
    regression = LogisticRegression(solver="newton-cholesky")
    rows = np.hstack([curves, clues.vectors[nodes]])
    freedom = _freedom(rows[:count], rows[count:])
    slopes = freedom * regression.fit(rows * freedom, verdicts[nodes] == 1, _STRENGTH * weights).coef_[0]
    return {
        "ranks": ranks,
        "curves": slopes[: curves.shape[1]].reshape(len(ranks), -1) @ _CURVES,
        "slopes": slopes[curves.shape[1] :],
        "inertia": _PATIENCE / count,
    }


def _freedom(confirmed: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A column is held back less the more it alone sets the confirmed nodes apart, in standard errors."""
    spread = np.maximum(confirmed.std(axis=0), others.std(axis=0)).clip(1e-9)
    errors = np.abs(confirmed.mean(axis=0) - others.mean(axis=0)) / spread * len(confirmed) ** 0.5
    return (errors / _TELLING).clip(0, 3)


def _learnt(model: Tree, clues: Clues) -> np.ndarray:
    before = logit(rank(model["ranks"][0], clues.scores).clip(1e-3)) + np.log1p(clues.scores)
    learnt = model["inertia"] * before + np.einsum("ij,j->i", clues.vectors, model["slopes"])
    for table, curve, column in zip(model["ranks"], model["curves"], clues.columns, strict=True):
        learnt += np.interp(rank(table, column), _RANKS, curve)
    return learnt
