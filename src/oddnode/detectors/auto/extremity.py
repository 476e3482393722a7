"""Extremity: how far a node's attributes lie from the centre, whoever its neighbours are."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.embedding import BLOCK, row_lengths
from oddnode.engine.workers import gather
from oddnode.graph import Matrix
from oddnode.storage import Tree

_PAIRED_ROWS = 500


def fit_extremity(rows: Matrix) -> Tree:
    """The centre of these rows, and the share of their distances' variance that a normal law would lack."""
    centre = rows.mean(axis=0, dtype=np.float64)
    some = rows[:: max(1, rows.shape[0] // _PAIRED_ROWS)].astype(np.float64)
    products = some @ some.T - np.add.outer(some @ centre, some @ centre) + centre @ centre
    np.fill_diagonal(products, 0)
    normal_variance = 2 * np.mean(products**2)  # 2 tr Σ², without forming Σ
    variance = np.var(_squared_distances(rows, centre))
    return {
        "centre": centre,
        "heaviness": 1 - normal_variance / variance if variance > normal_variance else 0.0,
    }


def extremity(model: Tree, features: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each node's distance over all columns, and in its farthest column. For words the two are one."""
    distances = gather(partial(_distances, model["centre"], features), features.shape[0], 4 * BLOCK)
    return distances[:, 0], distances[:, 1]


def _distances(centre: np.ndarray, features: Matrix, start: int, stop: int) -> np.ndarray:
    rows = features[start:stop]
    if not isinstance(rows, np.ndarray):
        return np.sqrt(_squared_distances(rows, centre))[:, None].repeat(2, axis=1)
    sizes = np.abs(rows)  # a table comes centred
    return np.column_stack([sizes.mean(axis=1, dtype=np.float64), sizes.max(axis=1)])


def _squared_distances(rows: Matrix, centre: np.ndarray) -> np.ndarray:
    return (row_lengths(rows) ** 2 - 2 * (rows @ centre) + np.sum(centre**2)).clip(0)
