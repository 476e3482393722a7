"""Radar: what is left of a node's attributes once other nodes' have rebuilt them."""

import numpy as np
from scipy import linalg, sparse

from oddnode.detectors.settings import setting
from oddnode.detectors.shallow.residual import FIRST_LENGTH, Residual, Update
from oddnode.graph import Graph
from oddnode.matrices import Matrix, dense, row_lengths

_BLOCK_CELLS = 2**22


class Radar(Residual):
    """Scores a node by what a few other nodes cannot rebuild of its attributes.

    Li, Dani, Hu and Liu, "Radar: Residual Analysis for Anomaly Detection in Attributed Networks", IJCAI 2017.

    A few nodes rebuild all the others as WᵀX, and `node_penalty` (α) on ‖W‖₂,₁ keeps them few. The score is
    the squared length of a node's residual. A sweep is quadratic in the smaller side of X.

    Departures: with fewer attributes than nodes, W is never formed; the result is the same. The stopping
    rule is relative. `smoothness` is 0.001, not the 0.1 of the authors' demo, which shrinks a residual in
    step with the node's degree and so ranks dense rings last.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.generate(200, 800, 16)
    >>> oddnode.Radar(sweeps=3).fit(graph).decision_scores_.shape
    (200,)
    """

    node_penalty: float = setting(0.1, low=1e-8, doc="How few nodes rebuild the others.", symbol="α")

    def _updater(self, x: Matrix) -> Update:
        step = _by_attributes if x.shape[1] <= x.shape[0] else _by_nodes
        lengths = np.full(x.shape[0], FIRST_LENGTH)

        def update(residual: np.ndarray) -> tuple[np.ndarray, float]:
            left, lengths[:] = step(x, residual, 2 * lengths, self.node_penalty)
            return left, self.node_penalty * lengths.sum()

        return update

    def _memory(self, graph: Graph, n_features: int) -> float:
        cells, gram_cells = graph.n_nodes * n_features, min(graph.n_nodes, n_features) ** 2
        return 50 * cells + 20 * gram_cells + 250 * graph.n_edges


def _by_attributes(
    x: Matrix, r: np.ndarray, inverse_weights: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """X − WᵀX and the lengths of W's rows, where (XXᵀ + αD) W = X(X − R)ᵀ. `inverse_weights` is D⁻¹.

    By Woodbury's identity Wᵀ = S XᵀD⁻¹, with S = (X − R)(XᵀD⁻¹X + αI)⁻¹.
    """
    s = _divide(x - r, x.T @ (sparse.diags_array(inverse_weights) @ x), alpha)
    squares = (x * (x @ (s.T @ s))).sum(axis=1)
    return r + alpha * s, inverse_weights * np.sqrt(squares.clip(min=0))


def _by_nodes(
    x: Matrix, r: np.ndarray, inverse_weights: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """The same from the n×n system, scaled by D^-½ on both sides."""
    scaled = sparse.diags_array(np.sqrt(inverse_weights)) @ x
    w = _divide((scaled @ (x - r).T).T, scaled @ scaled.T, alpha).T
    return x - (scaled.T @ w).T, np.sqrt(inverse_weights) * row_lengths(w)


def _divide(matrix: np.ndarray, gram: Matrix, alpha: float) -> np.ndarray:
    """`matrix` (gram + αI)⁻¹, in place, and in pieces that keep Ctrl-C prompt."""
    system = dense(gram)
    system[np.diag_indices_from(system)] += alpha
    factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    for rows in np.array_split(matrix, 1 + matrix.size // _BLOCK_CELLS):
        rows[:] = linalg.cho_solve(factor, rows.T, check_finite=False).T
    return matrix
