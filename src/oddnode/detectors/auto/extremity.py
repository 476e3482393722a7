"""Extremity: how far a node's attributes lie from the centre, whoever its neighbours are."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.embedding import BLOCK, row_lengths
from oddnode.engine.workers import gather
from oddnode.graph import Matrix
from oddnode.storage import Tree

_PAIRED_ROWS = 500


def fit_extremity(rows: Matrix, owners: np.ndarray) -> Tree:
    """What is usual for these rows, whose features come from the columns `owners`."""
    centre = rows.mean(axis=0, dtype=np.float64)
    model = {"centre": centre, "heaviness": _heaviness(rows, centre)}
    if isinstance(rows, np.ndarray):
        model["starts"] = np.flatnonzero(np.diff(owners, prepend=-1))
        sizes = _column_sizes(rows, model["starts"])
        model["usual"] = (sizes.sum(axis=0) / np.count_nonzero(sizes, axis=0).clip(1)).astype(np.float32)
    return model


def extremity(model: Tree, features: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each node's distance over all columns, and in its farthest column. For words the two are one."""
    distances = gather(partial(_distances, model, features), features.shape[0], BLOCK)
    return distances[:, 0], distances[:, 1]


def _distances(model: Tree, features: Matrix, start: int, stop: int) -> np.ndarray:
    rows = features[start:stop]
    if not isinstance(rows, np.ndarray):
        return np.sqrt(_squared_distances(rows, model["centre"]))[:, None].repeat(2, axis=1)
    sizes = _column_sizes(rows, model["starts"])
    sizes = np.where(sizes > 0, sizes, model["usual"])  # an empty cell is neither far nor near
    return np.column_stack([sizes.mean(axis=1, dtype=np.float64), sizes.max(axis=1)])


def _column_sizes(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The length of each column's features. A table comes centred."""
    return np.abs(rows) if len(starts) == rows.shape[1] else np.sqrt(np.add.reduceat(rows**2, starts, axis=1))


def _heaviness(rows: Matrix, centre: np.ndarray) -> float:
    """The share of the squared distances' variance that normally distributed rows would not have."""
    some = rows[:: max(1, rows.shape[0] // _PAIRED_ROWS)].astype(np.float64)
    products = some @ some.T - np.add.outer(some @ centre, some @ centre) + np.sum(centre**2)
    np.fill_diagonal(products, 0)
    normal = 2 * np.mean(products**2)  # 2 tr Σ², without forming Σ
    variance = np.var(_squared_distances(rows, centre))
    return float(1 - normal / variance) if variance > max(normal, 1e-12) else 0.0


def _squared_distances(rows: Matrix, centre: np.ndarray) -> np.ndarray:
    return (row_lengths(rows) ** 2 - 2 * (rows @ centre) + np.sum(centre**2)).clip(0)
