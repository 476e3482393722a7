"""Layers that read a whole graph at once."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from oddnode.graph import Graph
from oddnode.nn.sparse import Operand, SparseMatrix
from oddnode.nn.weights import glorot, uniform


def with_loops(graph: Graph) -> sparse.csr_array:
    """Ã = A + I."""
    return graph.adjacency + sparse.eye_array(graph.n_nodes, dtype=np.float32, format="csr")


def normalised(graph: Graph) -> sparse.csr_array:
    """Â, the symmetric normalisation of Ã (Kipf and Welling 2017)."""
    scale = sparse.diags_array((graph.degrees + 1.0) ** -0.5)
    return sparse.csr_array(scale @ with_loops(graph) @ scale)


def propagation(graph: Graph, device: str) -> SparseMatrix:
    return SparseMatrix(normalised(graph), device)


class Convolution(nn.Module):
    """Â H W + b, multiplied in the cheaper order. With a bias, all start at U(±1/√outputs); else Glorot."""

    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = uniform(rng, outputs**-0.5, inputs, outputs) if bias else glorot(rng, inputs, outputs)
        self.bias = uniform(rng, outputs**-0.5, outputs) if bias else None

    def forward(self, adjacency: SparseMatrix, hidden: Operand) -> Tensor:
        if isinstance(hidden, Tensor) and hidden.shape[1] < self.weight.shape[1]:
            mixed = (adjacency @ hidden) @ self.weight
        else:
            mixed = adjacency @ (hidden @ self.weight)
        return mixed if self.bias is None else mixed + self.bias


class MaxPooling(nn.Module):
    """GraphSAGE's h_i W + max_j ReLU(h_j P) V, over a node's row of `adjacency` (Hamilton et al. 2017)."""

    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own, self.pool = glorot(rng, inputs, outputs), glorot(rng, inputs, outputs)
        self.pooled = glorot(rng, outputs, outputs)

    def forward(self, adjacency: SparseMatrix, hidden: Operand) -> Tensor:
        highest = adjacency.maximum((hidden @ self.pool).relu())
        return hidden @ self.own + highest @ self.pooled


class DifferenceAttention(nn.Module):
    """Σ_j α_ij h_j W over a node's row of `adjacency`, where α_ij ∝ exp(−LeakyReLU(a·(h_i W − h_j W)))."""

    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(rng, inputs, outputs)
        self.direction = glorot(rng, outputs, 1)

    def forward(self, adjacency: SparseMatrix, hidden: Tensor) -> Tensor:
        position = (hidden @ (self.weight @ self.direction)).squeeze(1)
        gaps = position.index_select(0, adjacency.rows) - position.index_select(0, adjacency.indices)
        logits = -nn.functional.leaky_relu(gaps, 0.3)
        zeros = torch.zeros_like(position)
        highest = zeros.scatter_reduce(0, adjacency.rows, logits.detach(), "amax")
        shares = (logits - highest.index_select(0, adjacency.rows)).exp()
        shares = shares / zeros.index_add(0, adjacency.rows, shares).index_select(0, adjacency.rows)
        if hidden.shape[1] < self.weight.shape[1]:
            return adjacency.weighted(shares, hidden) @ self.weight
        return adjacency.weighted(shares, hidden @ self.weight)


class Dropout(nn.Module):
    """Dropout from a generator of its own, which leaves PyTorch's global one alone."""

    def __init__(self, rng: np.random.Generator, rate: float, device: str) -> None:
        super().__init__()
        self.rate = rate
        self.generator = torch.Generator(device).manual_seed(int(rng.integers(2**62)))

    def forward(self, hidden: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return hidden
        draws = torch.rand(hidden.shape, generator=self.generator, device=hidden.device)
        return hidden * draws.ge_(self.rate).div_(1 - self.rate)


class Stack(nn.Module):
    """Graph layers in a row, with ReLU and dropout between them."""

    def __init__(self, layers: list[nn.Module], dropout: Dropout) -> None:
        super().__init__()
        self.layers, self.dropout = nn.ModuleList(layers), dropout

    def forward(self, adjacency: SparseMatrix, hidden: Operand) -> Tensor:
        first, *rest = self.layers
        output = first(adjacency, hidden)
        for layer in rest:
            output = layer(adjacency, self.dropout(output.relu()))
        return output
