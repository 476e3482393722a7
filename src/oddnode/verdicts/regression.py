"""A logistic regression that learns one curve over the ranks of each column. It serves with few verdicts."""

from functools import partial

import numpy as np

from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.kernels.ranks import sum_curves
from oddnode.storage import Tree
from oddnode.verdicts.ranks import ATTRIBUTE, N_RANKS, Ranks

_PENALTY = 10.0  # on the squared slopes, in verdicts
_SEPARATION = 2.5  # standard errors between the classes, at which a term has the ordinary penalty
_MOST_TERMS = 512  # the rest separate the classes so little that they would change nothing

# A curve is a sum of terms: the rank itself, and three steps on the way to each end. A missing value is 0.
_RANK = np.linspace(-1, 1, N_RANKS)
_STEPS = [((end * _RANK - 1) / (2 * tail) + 2).clip(0, 1) for tail in (0.25, 0.08, 0.03) for end in (1, -1)]
_TERMS = np.array([_RANK, *_STEPS], np.float32) * (np.arange(N_RANKS) > 0)


def fit_curves(features: Ranks, rows: np.ndarray, anomalous: np.ndarray, weights: np.ndarray) -> Tree:
    """For each column that matters, by name: what each of its ranks adds to the log-odds."""
    from sklearn.linear_model import LogisticRegression

    terms, columns = _terms(features)
    table = terms[np.arange(len(terms)), rows[:, columns]]
    scales = (_separation(table, anomalous, weights) / _SEPARATION).clip(0, 3)
    kept = np.argsort(-scales, kind="stable")[:_MOST_TERMS]
    regression = LogisticRegression(tol=1e-3, max_iter=1000)
    weights = weights / _PENALTY  # the same as a heavier penalty, whose name varies with the version
    slopes = scales[kept] * regression.fit(table[:, kept] * scales[kept], anomalous, weights).coef_[0]
    curves_of_terms = (slopes[:, None] * terms[kept]).astype(np.float32)
    curves: Tree = {}
    for column, curve in zip(columns[kept], curves_of_terms, strict=True):
        curves[features.names[column]] = curves.get(features.names[column], 0) + curve
    return curves


def sum_of_curves(curves: Tree, names: list[str], rows: np.ndarray) -> np.ndarray:
    """The log-odds of each row. A curve on a column that `names` lacks adds nothing."""
    columns = np.flatnonzero([name in curves for name in names])
    table = np.array([curves[names[at]] for at in columns], np.float32).reshape(-1, N_RANKS)
    return gather(partial(sum_curves, rows, columns, table), len(rows), 4 * NODES_PER_TASK)


def _terms(features: Ranks) -> tuple[np.ndarray, np.ndarray]:
    """Each term's value at each rank, and the column that it reads. An attribute also counts by its size."""
    width = len(features.names)
    terms, columns = [np.tile(_TERMS, (width, 1))], [np.repeat(np.arange(width), len(_TERMS))]
    attributes = {
        at: cuts for at, (name, cuts) in enumerate(features.cuts.items()) if name.startswith(ATTRIBUTE)
    }
    scale = min(1, 6 / max(len(attributes), 1) ** 0.5)  # many attributes together weigh no more than 36
    for at, cuts in attributes.items():
        terms.append(scale * np.pad(cuts, 1, mode="edge")[None])
        columns.append(np.array([at]))
    return np.vstack(terms), np.concatenate(columns)


def _separation(table: np.ndarray, anomalous: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How many standard errors each term alone puts between the classes."""
    sides = np.array([weights * side / weights[side].sum() for side in (anomalous, ~anomalous)], np.float32)
    means = sides @ table
    spread = np.sqrt((sides @ table**2 - means**2).max(axis=0).clip(1e-6))
    return np.abs(means[0] - means[1]) / spread * np.sqrt(weights[anomalous].sum())
