"""Extremity: how far a node's attributes lie from the centre, whoever its neighbours are."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.embedding import BLOCK, row_lengths
from oddnode.engine.workers import gather
from oddnode.graph import Matrix
from oddnode.storage import Tree

_ANCHORS = 512  # rows that stand for the rest
_PEER_SHARE, _FEWEST_PEERS = 0.04, 8


def fit_extremity(rows: Matrix, owners: np.ndarray, rng: np.random.Generator) -> Tree:
    """What is usual for these rows, whose features come from the columns `owners`."""
    centre, anchors = rows.mean(axis=0, dtype=np.float64), rows[rng.permutation(rows.shape[0])[:_ANCHORS]]
    model = {"centre": centre, "heaviness": _heaviness(rows, anchors, centre)}
    if isinstance(rows, np.ndarray):
        model |= {"anchors": anchors, "starts": np.flatnonzero(np.diff(owners, prepend=-1))}
        some = rows[:: max(1, len(rows) // BLOCK)]
        sizes = _sizes(model, some)
        model["usual"] = sizes.sum(axis=1, keepdims=True) / np.count_nonzero(
            sizes, axis=1, keepdims=True
        ).clip(1)
    return model


def extremity(model: Tree, features: Matrix) -> np.ndarray:
    """Three rows: the distance from the centre, from a node's peers, and from them in its farthest column.

    Peers are the few percent of nodes that are most like it, so that a second kind of node is not odd
    wholesale. For words, all three are the distance from the centre.
    """
    return gather(partial(_distances, model, features), features.shape[0], BLOCK, "Measuring distances").T


def _distances(model: Tree, features: Matrix, start: int, stop: int) -> np.ndarray:
    rows = features[start:stop]
    if not isinstance(rows, np.ndarray):
        return np.sqrt(_squared_distances(rows, model["centre"]))[:, None].repeat(3, axis=1)
    sizes = _sizes(model, rows)
    overall, local = np.where(sizes > 0, sizes, model["usual"])  # an empty cell is neither far nor near
    return np.column_stack([overall.mean(axis=1), local.mean(axis=1), local.max(axis=1, initial=0)])


def _sizes(model: Tree, rows: np.ndarray) -> np.ndarray:
    """For each row and column, how far it is from the centre, which is zero, and from its peers."""
    anchors = model["anchors"]
    count = min(max(round(_PEER_SHARE * len(anchors)), _FEWEST_PEERS), len(anchors))
    remoteness = row_lengths(anchors) ** 2 / 2 - rows @ anchors.T
    peers = remoteness <= np.partition(remoteness, count - 1, axis=1)[:, count - 1, None]
    gaps = np.stack(
        [rows, (rows - peers @ anchors / peers.sum(axis=1, dtype=np.float32)[:, None]) * (rows != 0)]
    )
    starts = model["starts"]
    return (
        np.abs(gaps)
        if len(starts) in (0, rows.shape[1])
        else np.sqrt(np.add.reduceat(gaps**2, starts, axis=2))
    )


def _heaviness(rows: Matrix, anchors: Matrix, centre: np.ndarray) -> float:
    """The share of the squared distances' variance that normally distributed rows would not have."""
    some = anchors.astype(np.float64)
    products = some @ some.T - np.add.outer(some @ centre, some @ centre) + np.sum(centre**2)
    np.fill_diagonal(products, 0)
    normal = 2 * np.mean(products**2)  # 2 tr Σ², without forming Σ
    variance = np.var(_squared_distances(rows, centre))
    return float(1 - normal / variance) if variance > max(normal, 1e-12) else 0.0


def _squared_distances(rows: Matrix, centre: np.ndarray) -> np.ndarray:
    return (row_lengths(rows) ** 2 - 2 * (rows @ centre) + np.sum(centre**2)).clip(0)
