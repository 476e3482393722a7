"""The three fused steps that every contrastive method is built from.

Each has a plain PyTorch expression, which defines it, and kernels. A GPU trains through the plain ones, since
its threads would add up the kernels' gradients in no fixed order.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from oddnode.devices import on_gpu
from oddnode.engine.workers import stacked
from oddnode.kernels import pooling as _kernels
from oddnode.kernels.lanes import LANES
from oddnode.kernels.products import Rows, SparseRows
from oddnode.nn.tensors import as_array, as_tensor, empty, zeros

pooling: Any = _kernels  # called with saved tuples of arrays, whose lengths mypy cannot follow


class ProjectedRows(Rows):
    """Rows that keep their products with weights whose training is over. Scoring needs each many times."""

    def __init__(self, matrix: Rows, weights: Iterable[Tensor]) -> None:
        self.shape, self.values = matrix.shape, matrix.values
        self.products = {
            weight: stacked(partial(_project_range, matrix, weight), self.shape[0]) for weight in weights
        }


@torch.no_grad()
def _project_range(matrix: Rows, weight: Tensor, start: int, stop: int) -> np.ndarray:
    return as_array(project(matrix, np.arange(start, stop, dtype=np.int32), weight))


def project(matrix: Rows, rows: np.ndarray, weight: Tensor) -> Tensor:
    """`matrix[rows] @ weight`."""
    assert len(weight) == matrix.shape[1], "the weight needs a row for each feature"
    if isinstance(matrix, ProjectedRows) and weight in matrix.products:
        return as_tensor(matrix.products[weight].take(rows, axis=0))
    if isinstance(matrix.values, SparseRows) and not _training_on_gpu():
        return _cut(_Project.apply(matrix.values, rows, _pad(weight)), weight)
    return as_tensor(matrix.dense(rows)) @ weight


def pool(
    table: Tensor, slots: Tensor, blocks: Tensor, shares: Tensor, bias: Tensor, slope: Tensor
) -> tuple[Tensor, Tensor]:
    """One graph convolution and its readout: the targets' embeddings, and each sample's.

    `table` holds projected rows, the targets' first. `slots` [targets, rounds, size] points into it, or
    is -1 for a row of zeros. `shares` weighs the slots in the readout.
    """
    if _training_on_gpu():
        return plain_pool(table, slots, blocks, shares, bias, slope)
    shares = shares if shares.shape == slots.shape else shares.expand_as(slots)
    assert blocks.shape == (*slots.shape, slots.shape[-1]), "each sample needs a square block"
    targets, contexts = _Pool.apply(_pad(table), slots, blocks, shares, _pad(bias), slope)
    return _cut(targets, bias), _cut(contexts, bias)


def match(queries: Tensor, contexts: Tensor, negatives: int) -> Tensor:
    """Each query's product with its own context, then with those of the `negatives` targets before it."""
    assert queries.shape == contexts.shape[::2], "each query needs contexts of its own width"
    return (plain_match if on_gpu() else _Match.apply)(queries, contexts, negatives)


def convolve(
    table: Tensor, slots: Tensor, blocks: Tensor, bias: Tensor, slope: Tensor
) -> tuple[Tensor, Tensor]:
    """Eq. 5 for the targets, and Eq. 4 for every slot of their samples."""
    rows = functional.embedding(slots + 1, functional.pad(table, (0, 0, 1, 0)))
    return functional.prelu(table[: len(slots)] + bias, slope), functional.prelu(blocks @ rows + bias, slope)


def plain_pool(
    table: Tensor, slots: Tensor, blocks: Tensor, shares: Tensor, bias: Tensor, slope: Tensor
) -> tuple[Tensor, Tensor]:
    targets, hidden = convolve(table, slots, blocks, bias, slope)
    return targets, (shares[..., None] * hidden).sum(-2)


def plain_match(queries: Tensor, contexts: Tensor, negatives: int) -> Tensor:
    shifted = [contexts, *(contexts.roll(shift, 0) for shift in range(1, negatives + 1))]
    return torch.stack([(queries[:, None] * others).sum(-1) for others in shifted], -1)


def _training_on_gpu() -> bool:
    return on_gpu() and torch.is_grad_enabled()


def _pad(tensor: Tensor) -> Tensor:
    """Kernels take whole multiples of LANES columns."""
    spare = -tensor.shape[-1] % LANES
    return functional.pad(tensor, (0, spare)) if spare else tensor


def _cut(padded: Tensor, like: Tensor) -> Tensor:
    return padded[..., : like.shape[-1]] if like.shape[-1] % LANES else padded


class _Project(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseRows, rows: np.ndarray, weight: Tensor) -> Tensor:
        ctx.matrix, ctx.rows, ctx.shape = matrix, rows, weight.shape
        out = zeros(len(rows), weight.shape[1])
        pooling.project(*matrix, rows, as_array(weight), out)
        return as_tensor(out)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        d_weight = zeros(*ctx.shape)
        pooling.project_backward(ctx.matrix, ctx.rows, as_array(d_out), d_weight)
        return None, None, as_tensor(d_weight)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        table, slots, blocks, shares, bias, slope = map(as_array, inputs)
        count, rounds, size = ctx.shape = slots.shape
        samples = slots.reshape(-1, size), blocks.reshape(-1, size, size), shares.reshape(-1, size)
        ctx.inputs = table, *samples, bias[None], slope
        targets, contexts = empty(count, len(bias)), empty(count * rounds, len(bias))
        pooling.pool(*ctx.inputs, targets, contexts)
        return as_tensor(targets), as_tensor(contexts.reshape(count, rounds, len(bias)))

    @staticmethod
    def backward(ctx: Any, d_targets: Tensor, d_contexts: Tensor) -> Any:
        table, _, _, shares, bias, _ = ctx.inputs
        grads = zeros(*table.shape), zeros(*shares.shape), zeros(*bias.shape), zeros(1)
        pooling.pool_backward(
            *ctx.inputs, as_array(d_targets), as_array(d_contexts).reshape(-1, bias.size), *grads
        )
        d_table, d_shares, d_bias, d_slope = map(as_tensor, grads)
        return d_table, None, None, d_shares.view(ctx.shape), d_bias.view(-1), d_slope


class _Match(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, contexts: Tensor, negatives: int) -> Tensor:
        ctx.inputs = as_array(queries), as_array(contexts)
        out = empty(*contexts.shape[:2], negatives + 1)
        pooling.match(*ctx.inputs, out)
        return as_tensor(out)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        grads = [zeros(*array.shape) for array in ctx.inputs]
        pooling.match_backward(*ctx.inputs, as_array(d_out), *grads)
        return *map(as_tensor, grads), None
