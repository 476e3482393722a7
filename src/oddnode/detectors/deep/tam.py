"""TAM: a node's affinity to its neighbours, learnt on graphs that have lost their longest edges."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import prelu

from oddnode.columns.sizes import stored_cells
from oddnode.detectors.deep.full_batch import FullBatch
from oddnode.detectors.result import Evidence
from oddnode.detectors.settings import setting
from oddnode.engine.workers import threads
from oddnode.graph import Graph
from oddnode.graph.operators import with_loops
from oddnode.kernels.products import Rows
from oddnode.matrices import Edges, Matrix
from oddnode.nn.layers import convolve, propagation, row_dots, unit_rows
from oddnode.nn.sparse import Operand, SparseMatrix, operand
from oddnode.nn.weights import constant, glorot, uniform


class Inputs(NamedTuple):
    adjacency: SparseMatrix  # Â of a truncated graph
    links: SparseMatrix  # A + I of the whole graph
    features: Operand


class TAM(FullBatch):
    """Scores a node by its low affinity to its neighbours, learnt on graphs without their longest edges.

    Qiao and Pang, "Truncated Affinity Maximization: One-class Homophily Modeling for Graph Anomaly
    Detection", NeurIPS 2023.

    An edge's length is the distance between the attributes at its ends. In each round, every node draws a
    threshold between the mean length and its own longest, and an edge goes if it exceeds both its ends'.
    A network on each truncated graph learns to raise every node's affinity: its mean cosine to itself and
    its original neighbours. The score is 1 minus the affinity, averaged over the networks.

    Departures: the defaults take 25 steps of 2e-4 in place of 500 of 1e-5, which presets restore, with the
    `repulsion` of 1 that the authors give BlogCatalog, ACM and Facebook. The mean over non-neighbours comes
    from one sum, with the same result and no n×n array. Gradients are cleared after each step, which the
    authors' code omits. Scores are not rescaled to [0, 1], which keeps their order.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.generate(200, 800, 16)
    >>> oddnode.TAM(epochs=2, truncations=2).fit(graph).decision_scores_.shape
    (200,)
    """

    epochs: int = setting(25, low=1, doc="Steps of training for each network.")
    learning_rate: float = setting(2e-4)
    width: int = setting(128, low=1, doc="The length of an embedding. The hidden layer has twice that.")
    truncations: int = setting(4, low=1, doc="Rounds of cutting, each with a network.", symbol="K")
    repeats: int = setting(3, low=1, doc="How often all the rounds are run afresh.", symbol="T")
    repulsion: float = setting(0.0, doc="The weight of the mean cosine to non-neighbours.", symbol="λ")

    presets: ClassVar = {"cora": {"epochs": 500, "learning_rate": 1e-5, "repulsion": 1.0}}

    def _fit(self, graph: Graph, features: Matrix) -> Evidence:
        rng, total = np.random.default_rng(self.seed_), np.zeros(graph.n_nodes)
        links, rows = SparseMatrix(with_loops(graph), self.device), operand(features, self.device)
        with threads(1), torch.no_grad():
            for truncated in self._truncated_graphs(graph, edge_lengths(graph.edges, features), rng):
                inputs = Inputs(propagation(truncated, self.device), links, rows)
                network = Network(self, rng, features.shape[1]).to(self.device)
                self._train(network, inputs)
                total += affinity(links, unit_rows(network(inputs))).cpu().numpy()
        return Evidence(1 - total / (self.repeats * self.truncations))

    def _truncated_graphs(
        self, graph: Graph, lengths: np.ndarray, rng: np.random.Generator
    ) -> Iterator[Graph]:
        for _ in range(self.repeats):
            edges, remaining = graph.edges, lengths
            for _ in range(self.truncations):
                kept = survivors(edges, remaining, rng.random(graph.n_nodes))
                edges, remaining = edges.subset(kept), remaining[kept]
                yield graph.replace(edges=edges)

    def _memory(self, graph: Graph, n_features: int) -> float:
        layers = self.width * (90 * graph.n_nodes + 50 * n_features)
        return layers + 400 * graph.n_edges + 60 * stored_cells(graph, n_features)


def edge_lengths(edges: Edges, features: Matrix) -> np.ndarray:
    """The Euclidean distance between the attributes at the two ends of each entry."""
    rows, sources, nodes = Rows(features), edges.sources(), np.arange(features.shape[0])
    squares = rows.dots(nodes, nodes)
    squared_lengths = squares[sources] + squares[edges.indices] - 2 * rows.dots(sources, edges.indices)
    return np.sqrt(squared_lengths.clip(min=0))


def survivors(edges: Edges, lengths: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Which entries outlive a round. A node's draw, from 0 to 1, places its threshold in its range."""
    mean = lengths.sum() / max(np.count_nonzero(lengths), 1)
    sources, longest = edges.sources(), np.full(len(draws), mean)
    np.maximum.at(longest, sources, lengths)
    thresholds = mean + draws * (longest - mean)
    return lengths <= np.maximum(thresholds[sources], thresholds[edges.indices])


class Network(nn.Module):
    """Two graph convolutions, each followed by PReLU."""

    def __init__(self, settings: TAM, rng: np.random.Generator, n_features: int) -> None:
        super().__init__()
        width, self.repulsion = settings.width, settings.repulsion
        self.weights = nn.ParameterList([glorot(rng, n_features, 2 * width), glorot(rng, 2 * width, width)])
        self.biases = nn.ParameterList([constant(0, 2 * width), constant(0, width)])
        self.slopes = constant(0.25, 2, 1)
        self.projection = uniform(rng, width**-0.5, width, 2 * width)  # only the repulsion sees it

    def forward(self, inputs: Inputs) -> Tensor:
        adjacency, _, features = inputs
        hidden = prelu(convolve(adjacency, features, self.weights[0]) + self.biases[0], self.slopes[0])
        return prelu(convolve(adjacency, hidden, self.weights[1]) + self.biases[1], self.slopes[1])

    def loss(self, inputs: Inputs) -> Tensor:
        embeddings = self(inputs)
        loss = -affinity(inputs.links, unit_rows(embeddings)).sum()
        if self.repulsion:
            loss += self.repulsion * far_affinity(inputs.links, unit_rows(embeddings @ self.projection)).sum()
        return loss


def affinity(links: SparseMatrix, units: Tensor) -> Tensor:
    """Each node's mean cosine to the nodes in its row of `links`."""
    return row_dots(units, links @ units) / links.indptr.diff()


def far_affinity(links: SparseMatrix, units: Tensor) -> Tensor:
    """Each node's mean cosine to all the other nodes, from the sum of all unit vectors."""
    others = (len(units) - links.indptr.diff()).clamp(min=1)
    return row_dots(units, units.sum(dim=0) - links @ units) / others
