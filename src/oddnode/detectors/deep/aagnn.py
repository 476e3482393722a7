"""AAGNN: how far a node's difference from its neighbours lies from the usual one."""

from itertools import repeat

import numpy as np
import torch
from torch import Tensor, nn

from oddnode.columns.sizes import stored_cells
from oddnode.detectors.deep.full_batch import Inductive, nearer_half
from oddnode.detectors.result import Evidence
from oddnode.detectors.settings import setting
from oddnode.graph import Graph
from oddnode.graph.operators import unit_sums
from oddnode.matrices import Matrix
from oddnode.nn.sparse import Operand, operand
from oddnode.nn.training import Trainer
from oddnode.nn.weights import uniform

_TRAINING_SHARE = 0.6  # of the nearer half; the rest decides when to stop


class AAGNN(Inductive):
    """Scores a node by how unusual its difference from its neighbours is.

    Zhou, Tan, Xu, Huang and Chung, "Subtractive Aggregation for Attributed Network Anomaly Detection", CIKM
    2021.

    One layer embeds what is left of a node's attributes once its neighbours' mean is taken away. The half
    of the nodes nearest to the untrained mean pass for normal, and training draws them closer to it. The
    score is the squared distance to that centre. The defaults are the authors' settings.

    Adaptation: the authors score only the farther half; this scores every node. A lone node has nothing
    taken away. Their variant with attention is left out.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.generate(200, 800, 16)
    >>> oddnode.AAGNN(epochs=5).fit(graph).decision_scores_.shape
    (200,)
    """

    epochs: int = setting(300, low=1)
    learning_rate: float = setting(1e-3)
    patience: int = setting(10, low=1, doc="Stop after this many epochs without a lower held-out loss.")
    width: int = setting(256, low=1, doc="The length of an embedding.")
    weight_decay: float = setting(5e-4, doc="The penalty on the size of the weights.")

    def _inputs(self, graph: Graph, features: Matrix, jobs: int) -> Matrix:
        return features - unit_sums(graph.adjacency) @ features

    def _network(self, rng: np.random.Generator, n_nodes: int, n_features: int) -> "Network":
        return Network(rng, n_features, self.width)

    def _train(self, network: "Network", differences: Matrix) -> None:
        network.centre.copy_(network(operand(differences, self.device)).mean(dim=0))
        normal = nearer_half(network, differences, differences.shape[0])
        np.random.default_rng([self.seed_, 1]).shuffle(normal)
        split = round(_TRAINING_SHARE * len(normal))
        training, held_out = normal[:split], normal[min(split, len(normal) - 1) :]  # never empty
        batch = [operand(differences[np.sort(nodes)], self.device) for nodes in (training, held_out)]
        trainer = Trainer(network, self.learning_rate, self.weight_decay)
        trainer.run(repeat([batch]), self.epochs, keep_best=True, patience=self.patience)

    def _memory(self, graph: Graph, n_features: int) -> float:
        layers = 16 * self.width * (graph.n_nodes + 2 * n_features)
        return layers + 50 * graph.n_edges + 40 * stored_cells(graph, n_features, with_neighbours=True)


class Network(nn.Module):
    centre: Tensor

    def __init__(self, rng: np.random.Generator, n_features: int, width: int) -> None:
        super().__init__()
        self.weight = uniform(rng, width**-0.5, n_features, width)
        self.bias = uniform(rng, width**-0.5, width)
        self.register_buffer("centre", torch.zeros(width))

    def forward(self, differences: Operand) -> Tensor:
        return (differences @ self.weight + self.bias).relu_()

    def squared_distances(self, differences: Operand) -> Tensor:
        return (self(differences) - self.centre).square().sum(dim=1)

    def loss(self, batch: list[Operand]) -> Tensor:
        """The training nodes' gradient with the held-out nodes' value, which is what the trainer watches."""
        training = self.squared_distances(batch[0]).mean()
        with torch.no_grad():
            held_out = self.squared_distances(batch[1]).mean()
        return training - training.detach() + held_out

    def evidence(self, differences: Matrix, nodes: np.ndarray) -> Evidence:
        return Evidence(self.squared_distances(operand(differences[nodes], self.centre.device)).cpu().numpy())
