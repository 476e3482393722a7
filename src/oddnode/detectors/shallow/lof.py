"""The local outlier factor of the attributes."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import ThreadpoolController

from oddnode.detectors.base import Detector
from oddnode.detectors.result import Evidence
from oddnode.detectors.settings import setting
from oddnode.engine.workers import gather
from oddnode.graph import Graph
from oddnode.matrices import Matrix

_BLOCK_PAIRS = 2**24
_FEWEST_ROWS = 64


class LOF(Detector):
    """Scores a node by how sparse the region around its attributes is.

    Breunig, Kriegel, Ng and Sander, "LOF: Identifying Density-Based Local Outliers", SIGMOD 2000.

    The score is how much denser the surroundings of a node's `nearest` rows of attributes are than its own;
    about 1 is normal. Edges play no part. The search takes quadratic time. Nothing is learnt, so a new
    graph's nodes are compared with each other.

    Departure: equal rows count as one, since many of them would make a density infinite.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.generate(200, 800, 16)
    >>> oddnode.LOF(nearest=10).fit(graph).decision_scores_.shape
    (200,)
    """

    nearest: int = setting(
        20, low=1, doc="How many similar rows make up a node's surroundings.", symbol="MinPts"
    )

    def _fit(self, graph: Graph, features: Matrix) -> Evidence:
        return self._score(graph, features, np.arange(graph.n_nodes))

    def _score(self, graph: Graph, features: Matrix, nodes: np.ndarray) -> Evidence:
        # Equal rows are found by their product with one random direction.
        signature = sparse.csr_array(features) @ np.random.default_rng(0).normal(size=features.shape[1])
        _, first, row_of = np.unique(signature, return_index=True, return_inverse=True)
        if len(first) == 1:
            return Evidence(np.ones(len(nodes)))
        rows, n = features[first].astype(np.float64), len(first)
        index = NearestNeighbors(n_neighbors=min(self.nearest + 1, n)).fit(rows)
        size = max(_BLOCK_PAIRS // n, _FEWEST_ROWS)
        found = gather(partial(_search, index, rows), n, size, "Finding similar nodes")
        distances, others = found[:, 0], found[:, 1].astype(np.int64)
        reachability = np.maximum(distances, distances[others, -1])
        density = 1 / (reachability.mean(axis=1) + 1e-10)
        return Evidence((density[others].mean(axis=1) / density)[row_of[nodes]])

    def _memory(self, graph: Graph, n_features: int) -> float:
        dense = 0 if self.encoding_.words else 40 * n_features
        return (dense + 60 * min(self.nearest, graph.n_nodes)) * graph.n_nodes


def _search(index: NearestNeighbors, rows: Matrix, start: int, stop: int) -> np.ndarray:
    """The distances and numbers of the rows nearest to each of these, itself left out."""
    with ThreadpoolController().limit(limits=1, user_api="openmp"):  # threads would break ties differently
        return np.stack(index.kneighbors(rows[start:stop]), axis=1)[:, :, 1:]
