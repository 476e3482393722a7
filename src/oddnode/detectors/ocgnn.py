"""OCGNN: a sphere around the graph's embeddings."""

from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from oddnode.detectors.full_batch import Inductive
from oddnode.detectors.result import Evidence
from oddnode.detectors.settings import setting
from oddnode.engine.training import Trainer
from oddnode.graph import Graph, Matrix
from oddnode.nn.layers import Convolution, Dropout, Stack, propagation
from oddnode.nn.sparse import Operand, SparseMatrix, operand

_OFF_ZERO = 1e-3  # weights of zero would reach a centre of zero


class Inputs(NamedTuple):
    adjacency: SparseMatrix
    features: Operand


class OCGNN(Inductive):
    """Wang, Jin, Du, Cui, Tan and Yang, "One-Class Graph Neural Networks for Anomaly Detection in Attributed
    Networks", Neural Computing and Applications 2021.

    A graph network learns to put all but `outside_share` (ν) of the nodes in as small a sphere as it can,
    around their untrained mean c. The score is ‖z − c‖² − r².

    Adaptation: the authors train on nodes labelled normal and stop by validation AUC. This trains on every
    node, for a fixed number of epochs. Of their encoders it has the bias-free GCN, which keeps words sparse.
    """

    learning_rate: float = setting(1e-3)
    outside_share: float = setting(0.1, low=1e-6, high=1)
    width: int = setting(32, low=1)
    dropout: float = setting(0.5, high=0.99)
    weight_decay: float = setting(5e-4)

    def _inputs(self, graph: Graph, features: Matrix, jobs: int) -> Inputs:
        return Inputs(propagation(graph, self.device), operand(features, self.device))

    def _network(self, rng: np.random.Generator, n_nodes: int, n_features: int) -> "Network":
        return Network(self, rng, n_features)

    def _train(self, network: "Network", inputs: Inputs) -> None:
        mean = network.encoder(*inputs).mean(dim=0)
        network.centre.copy_(mean.abs().clamp(min=_OFF_ZERO).copysign(mean))
        trainer = Trainer(network, self.learning_rate, self.weight_decay, decoupled=True)
        trainer.run(repeat([inputs]), self.epochs)
        network.fit_radius(network.squared_distances(inputs))  # now without dropout

    def _memory(self, graph: Graph, n_features: int) -> float:
        return 130 * self.width * graph.n_nodes + 60 * self.width * n_features + 150 * graph.n_edges


class Network(nn.Module):
    centre: Tensor
    squared_radius: Tensor

    def __init__(self, settings: OCGNN, rng: np.random.Generator, n_features: int) -> None:
        super().__init__()
        self.nu, width = settings.outside_share, settings.width
        sizes = pairwise([n_features, 2 * width, 2 * width, width])
        dropout = Dropout(rng, settings.dropout, settings.device)
        self.encoder = Stack([Convolution(rng, *pair, bias=False) for pair in sizes], dropout)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("squared_radius", torch.zeros(()))

    def squared_distances(self, inputs: Inputs) -> Tensor:
        return (self.encoder(*inputs) - self.centre).square().sum(dim=1)

    def fit_radius(self, squares: Tensor) -> None:
        inside = max(round((1 - self.nu) * len(squares)), 1)
        self.squared_radius = squares.detach().kthvalue(inside).values

    def loss(self, inputs: Inputs) -> Tensor:
        squares = self.squared_distances(inputs)
        loss = self.squared_radius + (squares - self.squared_radius).relu().mean() / self.nu
        self.fit_radius(squares)
        return loss

    def evidence(self, inputs: Inputs, nodes: np.ndarray) -> Evidence:
        return Evidence((self.squared_distances(inputs) - self.squared_radius).cpu().numpy()[nodes])
