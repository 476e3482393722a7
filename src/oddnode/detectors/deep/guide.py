"""GUIDE: autoencoders of attributes and of motif counts."""

from functools import partial
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from oddnode.columns.sizes import stored_cells
from oddnode.detectors.deep.full_batch import Inductive
from oddnode.detectors.deep.motifs import motif_counts
from oddnode.detectors.deep.reconstruction import RELU, Autoencoder, Target
from oddnode.detectors.settings import setting
from oddnode.graph import Graph
from oddnode.matrices import Matrix, dense
from oddnode.nn.layers import Convolution, DifferenceAttention, Dropout, Stack, propagation
from oddnode.nn.sparse import Operand, SparseMatrix, operand
from oddnode.nn.training import Trainer

_N_MOTIFS = 6  # the columns of `motif_counts`


class Inputs(NamedTuple):
    adjacency: SparseMatrix
    features: Operand
    attributes: Target
    motifs: Operand


class GUIDE(Inductive):
    """Scores a node by how poorly autoencoders rebuild its attributes and its counts of motifs.

    Yuan, Zhou, Yu, Huang, Chen and Xia, "Higher-order Structure Based Anomaly Detection on Attributed
    Networks", IEEE BigData 2021.

    A graph-convolutional autoencoder rebuilds each node's attributes, and one with attention rebuilds its
    counts of six small patterns. Both narrow to 4, 2 and 1 times `width`. The score mixes the two errors,
    with `attribute_weight` on the first. The defaults are the authors' settings.

    Departures: the counts come from sparse intersections, with the same result. Attention weights start
    Glorot-uniform, and dropout falls on activations only, not on the attention as well.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.generate(200, 800, 16)
    >>> list(oddnode.GUIDE(epochs=5).fit(graph).part_scores_)
    ['attributes', 'structure']
    """

    epochs: int = setting(200, low=1)
    attribute_weight: float = setting(0.3, high=1, doc="The attribute error's share of the score.")
    width: int = setting(32, low=1, doc="The length of an embedding.")
    dropout: float = setting(0.3, high=0.99, doc="The share of activations dropped in training.")
    weight_decay: float = setting(5e-4, doc="The penalty on the size of the weights.")

    def _inputs(self, graph: Graph, features: Matrix, jobs: int) -> Inputs:
        features = self._min_max("attributes", features)
        motifs = operand(self._min_max("motifs", motif_counts(graph)), self.device)
        attributes = Target(features, RELU, self.device, jobs)
        return Inputs(propagation(graph, self.device), operand(features, self.device), attributes, motifs)

    def _min_max(self, name: str, matrix: Matrix) -> Matrix:
        """Each column scaled to [0, 1] by its bounds in the fitted graph. Sparse columns stay sparse."""
        if name not in self.state_:
            bounds = matrix.min(axis=0), matrix.max(axis=0)
            self.state_[name] = [dense(bound) for bound in bounds]
        low, high = self.state_[name]
        scale = 1 / np.where(high > low, high - low, 1)
        if isinstance(matrix, np.ndarray):
            return (matrix - low) * scale
        lows = sparse.kron(np.ones((matrix.shape[0], 1)), sparse.csr_array(low[None]), format="csr")
        return (matrix - lows) @ sparse.diags_array(scale)

    def _network(self, rng: np.random.Generator, n_nodes: int, n_features: int) -> "Network":
        return Network(self, rng, n_features)

    def _train(self, network: "Network", inputs: Inputs) -> None:
        Trainer(network, self.learning_rate, self.weight_decay).run(repeat([inputs]), self.epochs)

    def _memory(self, graph: Graph, n_features: int) -> float:
        layers = 150 * self.width * (2 * graph.n_nodes + n_features)
        return layers + 400 * graph.n_edges + 60 * stored_cells(graph, n_features)


class Network(Autoencoder):
    def __init__(self, settings: GUIDE, rng: np.random.Generator, n_features: int) -> None:
        super().__init__()
        self.alpha = settings.attribute_weight
        widths = [times * settings.width for times in (4, 2, 1)]
        dropout = Dropout(rng, settings.dropout, settings.device)
        convolution, attention = partial(Convolution, rng), partial(DifferenceAttention, rng)
        self.encoder = Stack([convolution(*sizes) for sizes in pairwise([n_features, *widths])], dropout)
        self.decoder = convolution(settings.width, n_features)
        self.motif_encoder = Stack([attention(*sizes) for sizes in pairwise([_N_MOTIFS, *widths])], dropout)
        self.motif_decoder = attention(settings.width, _N_MOTIFS)

    def errors(self, inputs: Inputs) -> dict[str, Tensor]:
        adjacency, motifs = inputs.adjacency, inputs.motifs
        code = adjacency @ self.encoder(adjacency, inputs.features).relu()
        attributes = inputs.attributes.errors(code, self.decoder.weight, self.decoder.bias)
        rebuilt = self.motif_decoder(adjacency, self.motif_encoder(adjacency, motifs).relu()).relu()
        structure = torch.linalg.vector_norm(rebuilt - motifs, dim=1)
        return {"attributes": self.alpha * attributes, "structure": (1 - self.alpha) * structure}
