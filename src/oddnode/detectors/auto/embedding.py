"""Short vectors whose dot products say how alike two nodes are, in the ways that neighbours tend to be."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.scales import SAMPLE
from oddnode.devices import to_device, to_host
from oddnode.engine.workers import stacked
from oddnode.graph import Edges
from oddnode.matrices import Matrix, dense, is_dense, refilled, row_lengths
from oddnode.storage import Tree

RANK = 64  # directions, as in SCALA
_POWER_STEPS = 6  # after which the main directions hardly move
_LEAST_RELEVANCE = 0.05  # about a correlation that is noise, so that no column drops out


def fit_embedding(edges: Edges, features: Matrix, rows: Matrix, rng: np.random.Generator) -> Tree:
    """From some `rows` of the features: column weights, and the main directions if columns are many."""
    entries = np.sort(rng.choice(len(edges.indices), min(SAMPLE, len(edges.indices)), replace=False))
    ends = [to_host(features[to_device(nodes)]) for nodes in (edges.sources(entries), edges.indices[entries])]
    if is_dense(rows):
        weights, kept = _relevance(*ends), np.arange(rows.shape[1])
    else:
        counts = np.bincount(rows.indices, minlength=rows.shape[1])
        weights = np.log((2 + rows.shape[0]) / (1 + counts))  # inverse document frequency
        kept = np.sort(np.argsort(-counts, kind="stable")[: 2 * SAMPLE])
    rows = weigh(rows, weights)
    embedding: Tree = {"weights": weights, "mean": rows.mean(axis=0), "kept": kept, "basis": None}
    if rows.shape[1] > RANK:
        embedding["basis"] = _main_directions(rows[:, kept].astype(np.float32), rng)
        embedding["basis"] *= _relevance(*(_project(embedding, end)[:, :RANK] for end in ends))
    return embedding | {"centre": _unit_vectors(embedding, rows).mean(axis=0)}


def embed(embedding: Tree, features: Matrix) -> np.ndarray:
    """Unit vectors less their mean, so that two random nodes have a product of zero on average."""
    task = partial(_embed_range, to_device(embedding), features)
    return stacked(task, features.shape[0], "Embedding attributes")


def weigh(rows: Matrix, weights: np.ndarray) -> Matrix:
    """Columns times their weights. Words count by their root, and a text's length is not its topic."""
    if is_dense(rows):
        return rows * weights
    weighed = refilled(rows, weights[rows.indices])
    weighed.data *= np.copysign(np.sqrt(np.abs(rows.data)), rows.data)
    weighed.data /= np.repeat(row_lengths(weighed).clip(1e-300), np.diff(rows.indptr))
    return weighed


def _embed_range(embedding: Tree, features: Matrix, start: int, stop: int) -> np.ndarray:
    return _project(embedding, features[start:stop]) - embedding["centre"]


def _project(embedding: Tree, rows: Matrix) -> np.ndarray:
    return _unit_vectors(embedding, weigh(rows, embedding["weights"]))


def _unit_vectors(embedding: Tree, weighed: Matrix) -> np.ndarray:
    basis, rows = embedding["basis"], weighed.astype(np.float32)
    if basis is not None:
        rows = (rows if len(basis) == rows.shape[1] else rows[:, embedding["kept"]]) @ basis
    vectors = dense(rows)
    if is_dense(weighed):  # with a constant coordinate, a direction tells size too
        vectors = np.column_stack([vectors, np.ones_like(vectors[:, 0])])
    return vectors / row_lengths(vectors).clip(1e-12)[:, None]


def _relevance(near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Weight each column by its correlation across edges, so that noise columns don't dominate."""
    near, far = (ends - ends.sum(axis=0) / max(len(ends), 1) for ends in (near, far))
    correlation = np.einsum("ij,ij->j", near, far) / (row_lengths(near.T) * row_lengths(far.T)).clip(1e-12)
    relevance = np.abs(correlation) + _LEAST_RELEVANCE
    return np.sqrt(relevance / relevance.max())


def _main_directions(rows: Matrix, rng: np.random.Generator) -> np.ndarray:
    """The top principal axes, roughly, by subspace iteration. The order of columns plays no part."""
    mean = np.asarray(rows.mean(axis=0), np.float32)
    scores = rng.standard_normal((rows.shape[0], RANK), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(rows.T @ scores)[0]
        scores = rows @ basis - mean @ basis
    return basis @ np.linalg.eigh(scores.T @ scores)[1]
