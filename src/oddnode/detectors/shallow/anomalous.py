"""ANOMALOUS: what is left of a node's attributes once a few nodes and attributes have rebuilt them."""

from functools import partial

import numpy as np
from scipy import sparse

from oddnode.detectors.settings import setting
from oddnode.detectors.shallow.residual import FIRST_LENGTH, Residual, Update, reweigh, solve
from oddnode.engine.workers import gather
from oddnode.graph import Graph
from oddnode.matrices import Matrix, row_lengths

_BLOCK_COLUMNS = 64


class ANOMALOUS(Residual):
    """Scores a node by what a few nodes and attributes cannot rebuild of it.

    Peng, Luo, Li, Liu and Zheng, "ANOMALOUS: A Joint Modeling Approach for Anomaly Detection on Attributed
    Networks", IJCAI 2018.

    X is rebuilt as X Wᵀ X. `node_penalty` (α) on ‖W‖₂,₁ and `attribute_penalty` (β) on ‖Wᵀ‖₂,₁ leave few
    nodes and attributes in use. The score is the squared length of a node's residual.

    Departures: each sweep improves W by `solver_steps` of conjugate gradients, in place of the authors'
    inexact n×n eigenbasis. The stopping rule is relative. The penalties are Radar's, not those of the
    authors' demo, whose `smoothness` of 0.6 ranks dense rings last.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.generate(200, 800, 16)
    >>> oddnode.ANOMALOUS(sweeps=3).fit(graph).decision_scores_.shape
    (200,)
    """

    node_penalty: float = setting(0.1, low=1e-8, doc="How few nodes rebuild the others.", symbol="α")
    attribute_penalty: float = setting(0.1, doc="How few attributes are used.", symbol="β")
    solver_steps: int = setting(5, low=1, doc="Steps of conjugate gradients in each sweep.")

    def _updater(self, x: Matrix) -> Update:
        x = x.astype(np.float32)  # precise enough for a few steps, at half the time and memory
        alpha, beta, rebuild = float(self.node_penalty), float(self.attribute_penalty), partial(_rebuild, x)
        w, squares = np.zeros(x.shape, x.dtype), (x * x).sum(axis=1)[:, None]
        rows, columns = (np.full(size, FIRST_LENGTH, x.dtype) for size in x.shape)

        def update(residual: np.ndarray) -> tuple[np.ndarray, float]:
            """XXᵀ W XᵀX + αD₁W + βWD₂ = X (X − R)ᵀ X."""
            ridge = alpha * reweigh(rows)[:, None] + beta * reweigh(columns)
            target, diagonal = rebuild(x - residual.astype(x.dtype)), squares + ridge
            w[:] = solve(lambda v: ridge * v + rebuild(rebuild(v)), diagonal, target, w, self.solver_steps)
            rows[:], columns[:] = row_lengths(w), row_lengths(w.T)
            return x - rebuild(w), float(alpha * rows.sum() + beta * columns.sum())

        return update

    def _memory(self, graph: Graph, n_features: int) -> float:
        cells, gram_cells = graph.n_nodes * n_features, min(graph.n_nodes, n_features) ** 2
        return 80 * cells + 10 * gram_cells + 250 * graph.n_edges


def _rebuild(x: Matrix, w: np.ndarray) -> np.ndarray:
    """X Wᵀ X, by way of the smaller square."""
    if x.shape[1] > x.shape[0]:
        return _rebuild(x.T, w.T).T
    return _turned_product(x, _turned_product(x.T, w)).T if sparse.issparse(x) else x @ (w.T @ x)


def _turned_product(x: Matrix, w: np.ndarray) -> np.ndarray:
    """(X W)ᵀ, from blocks of columns that fit in the cache."""
    return gather(partial(_turned_block, x, w), w.shape[1], _BLOCK_COLUMNS)


def _turned_block(x: Matrix, w: np.ndarray, start: int, stop: int) -> np.ndarray:
    return (x @ w[:, start:stop]).T
