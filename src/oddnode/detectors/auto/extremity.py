"""Extremity: how far a node's attributes lie from everyone's, whoever its neighbours are."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.embedding import BLOCK
from oddnode.devices import here, library
from oddnode.engine.workers import gather
from oddnode.matrices import Matrix, csr, is_dense, row_lengths
from oddnode.storage import Tree

_ANCHORS = 512  # rows that stand for the rest
_PEER_SHARE, _FEWEST_PEERS = 0.04, 8
_MOST_GAIN = 4


def fit_extremity(rows: Matrix, owners: np.ndarray, rng: np.random.Generator) -> Tree:
    """What is usual for these rows, whose features come from the columns `owners`."""
    if not is_dense(rows):
        squares = _squared_distances(rows, centre := rows.mean(axis=0))
        return {"centre": centre, "usual": float(np.median(squares) or squares.mean() or 1)}
    model = {
        "anchors": rng.permutation(rows)[:_ANCHORS],
        "starts": np.flatnonzero(np.diff(owners, prepend=-1)),
    }
    sizes = _sizes(model, rows[:: max(1, len(rows) // BLOCK)])
    usual = (sizes.sum(axis=1) / np.count_nonzero(sizes, axis=1).clip(1)).astype(np.float32)
    overall, gaps = np.sqrt(np.mean(sizes**2, axis=1))
    return model | {"usual": usual, "gains": (overall / gaps.clip(1e-6)).clip(1, _MOST_GAIN)}


def extremity(model: Tree, features: Matrix) -> np.ndarray:
    """Three rows: the distance from the centre, the gap to a node's peers, and its peak in any one column.

    Peers are the few percent of nodes that are most like it, so that a second kind of node is not odd
    wholesale. For words, all three are the distance from the centre. The unit is about one deviation.
    """
    return gather(
        partial(_distances, here(model), features), features.shape[0], BLOCK, "Measuring distances"
    ).T


def _distances(model: Tree, features: Matrix, start: int, stop: int) -> np.ndarray:
    rows = features[start:stop]
    if not is_dense(rows):
        distances = np.sqrt(_squared_distances(rows, model["centre"]) / model["usual"])
        return distances.astype(np.float32)[:, None].repeat(3, axis=1)
    sizes = _sizes(model, rows)
    overall, gaps = np.where(sizes > 0, sizes, model["usual"][:, None])  # an empty cell is not far or near
    gaps *= model["gains"]  # a gap counts for more in a column that peers predict well
    return np.column_stack([overall.mean(axis=1), gaps.mean(axis=1), gaps.max(axis=1)])


def _sizes(model: Tree, rows: np.ndarray) -> np.ndarray:
    """For each row and column, how far it is from the centre, which is zero, and from its peers."""
    anchors, starts = model["anchors"], model["starts"]
    count = min(max(round(_PEER_SHARE * len(anchors)), _FEWEST_PEERS), len(anchors))
    remoteness = row_lengths(anchors) ** 2 / 2 - rows @ anchors.T
    peers = (remoteness <= np.partition(remoteness, count - 1, axis=1)[:, count - 1, None]).astype(np.float32)
    gaps = rows - peers @ anchors / peers.sum(axis=1, keepdims=True)
    both = np.stack([rows, gaps * (rows != 0)])
    if len(starts) == (width := rows.shape[1]):
        return np.abs(both)
    xp = library(rows)
    owned = csr(xp.ones(width, np.float32), xp.arange(width), np.append(starts, width), width)
    return np.sqrt(np.stack([(owned @ part.T**2).T for part in both]))


def _squared_distances(rows: Matrix, centre: np.ndarray) -> np.ndarray:
    return (row_lengths(rows) ** 2 - 2 * (rows @ centre) + np.sum(centre**2)).clip(0)
