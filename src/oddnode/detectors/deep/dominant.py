"""DOMINANT: an autoencoder of attributes and edges."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from oddnode.columns.sizes import stored_cells
from oddnode.detectors.deep.full_batch import Inductive
from oddnode.detectors.deep.reconstruction import SMALLEST_ERROR, Autoencoder, Target, last_activation
from oddnode.detectors.settings import setting
from oddnode.graph import Graph
from oddnode.graph.operators import with_loops
from oddnode.matrices import Matrix
from oddnode.nn.layers import Convolution, Dropout, Stack, propagation, row_dots
from oddnode.nn.sparse import Operand, SparseMatrix, operand


class Inputs(NamedTuple):
    adjacency: SparseMatrix  # Â
    links: SparseMatrix  # Ã
    features: Operand
    attributes: Target


class DOMINANT(Inductive):
    """Scores a node by how poorly an autoencoder rebuilds its attributes and edges.

    Ding, Li, Bhanushali and Liu, "Deep Anomaly Detection on Attributed Networks", SDM 2019.

    A graph-convolutional autoencoder rebuilds each node's attributes and its row of A + I. The score is
    α‖x − x̂‖ + (1 − α)‖ã − z Zᵀ‖, with `attribute_weight` as α. The defaults are the authors' settings.

    Departures: as in the authors' code, Z Zᵀ passes through no sigmoid, so its error is exact without an
    n×n array. Signed attributes, such as an encoded table, are rebuilt without the last ReLU.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.generate(200, 800, 16)
    >>> list(oddnode.DOMINANT(epochs=5).fit(graph).part_scores_)
    ['attributes', 'structure']
    """

    attribute_weight: float = setting(
        0.8, high=1, doc="The attribute error's share of the score.", symbol="α"
    )
    width: int = setting(64, low=1, doc="The length of an embedding.")
    dropout: float = setting(0.3, high=0.99, doc="The share of activations dropped in training.")

    def _inputs(self, graph: Graph, features: Matrix, jobs: int) -> Inputs:
        adjacency, links = propagation(graph, self.device), SparseMatrix(with_loops(graph), self.device)
        attributes = Target(features, last_activation(self.state_, features), self.device, jobs)
        return Inputs(adjacency, links, operand(features, self.device), attributes)

    def _network(self, rng: np.random.Generator, n_nodes: int, n_features: int) -> "Network":
        return Network(self, rng, n_features)

    def _memory(self, graph: Graph, n_features: int) -> float:
        layers = 60 * self.width * (2 * graph.n_nodes + n_features)
        return layers + 250 * graph.n_edges + 50 * stored_cells(graph, n_features)


class Network(Autoencoder):
    def __init__(self, settings: DOMINANT, rng: np.random.Generator, n_features: int) -> None:
        super().__init__()
        width, self.alpha = settings.width, settings.attribute_weight
        self.dropout = Dropout(rng, settings.dropout, settings.device)
        self.encoder = Stack([Convolution(rng, size, width) for size in (n_features, width)], self.dropout)
        self.attribute_decoder = Convolution(rng, width, width)
        self.output = Convolution(rng, width, n_features)
        self.structure_decoder = Convolution(rng, width, width)

    def errors(self, inputs: Inputs) -> dict[str, Tensor]:
        adjacency = inputs.adjacency
        code = self.encoder(adjacency, inputs.features).relu()
        hidden = adjacency @ self.dropout(self.attribute_decoder(adjacency, code).relu())
        attributes = inputs.attributes.errors(hidden, self.output.weight, self.output.bias)
        structure = link_errors(inputs.links, self.dropout(self.structure_decoder(adjacency, code).relu()))
        return {"attributes": self.alpha * attributes, "structure": (1 - self.alpha) * structure}


def link_errors(links: SparseMatrix, z: Tensor) -> Tensor:
    """‖ã − z Zᵀ‖ for each row of a binary matrix, from ‖ã‖² − 2 z·(ÃZ) + z (ZᵀZ) zᵀ."""
    link_counts = links.indptr.diff()
    squares = link_counts + row_dots(z, z @ (z.T @ z) - 2 * (links @ z))
    return squares.clamp(min=SMALLEST_ERROR**2).sqrt()
