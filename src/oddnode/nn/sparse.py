"""Products of a sparse matrix and a tensor, with their gradients, on any device."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from oddnode.kernels.maxima import best_neighbours
from oddnode.matrices import Matrix

_MAXIMUM = 2  # as `torch.embedding_bag` numbers its modes


class SparseMatrix:
    """A constant matrix, for `matrix @ tensor`. It keeps its transpose, so that gradients need no sorting."""

    def __init__(self, matrix: sparse.sparray, device: str | torch.device) -> None:
        self.source = sparse.csr_array(matrix)
        self.shape = matrix.shape
        self.indptr = torch.tensor(self.source.indptr, dtype=torch.int64, device=device)
        self.indices = torch.tensor(self.source.indices, dtype=torch.int64, device=device)
        self.values = torch.tensor(self.source.data, dtype=torch.float32, device=device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.weighted(self.values, dense)

    def weighted(self, values: Tensor, dense: Tensor) -> Tensor:
        """The product with `values` in place of this matrix's own. Gradients reach both arguments."""
        return _Product.apply(self, values, dense)

    def maximum(self, dense: Tensor) -> Tensor:
        """For each row, the column-wise maximum of the rows of `dense` that it names, or zeros."""
        if dense.is_cpu:
            best = torch.empty((self.shape[0], dense.shape[1]), dtype=torch.int64, device="cpu")
            best_neighbours(self.indptr.numpy(), self.indices.numpy(), dense.numpy(force=True), best.numpy())
        else:  # only where the maxima are, since this function's own gradient adds up in no fixed order
            *_, best = torch.embedding_bag(dense.detach(), self.indices, self.indptr[:-1], mode=_MAXIMUM)
            best = best.clamp(min=0)  # an empty row has -1
        return dense.gather(0, best) * (self.indptr.diff() > 0)[:, None]

    @cached_property
    def rows(self) -> Tensor:
        """The row of each stored value."""
        return torch.repeat_interleave(self.indptr.diff())

    @cached_property
    def transposed(self) -> tuple[Tensor, Tensor, Tensor]:
        """The transpose's `indptr` and `indices`, and where in `values` each of its entries stands."""
        places = (np.arange(self.source.nnz), self.source.indices, self.source.indptr)
        flipped = sparse.csr_array(places, self.shape).tocsc()
        indptr, indices, order = (
            torch.tensor(part, dtype=torch.int64, device=self.values.device)
            for part in (flipped.indptr, flipped.indices, flipped.data)
        )
        return indptr, indices, order


Operand = Tensor | SparseMatrix


def operand(matrix: Matrix, device: str | torch.device) -> Operand:
    """`matrix` on the device, ready to be multiplied by weights. A sparse one stays sparse."""
    if isinstance(matrix, np.ndarray):
        return torch.tensor(matrix, dtype=torch.float32, device=device)
    return SparseMatrix(matrix, device)


def _multiply(indptr: Tensor, indices: Tensor, values: Tensor, dense: Tensor) -> Tensor:
    return embedding_bag(indices, dense.contiguous(), indptr[:-1], mode="sum", per_sample_weights=values)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, values: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(values, dense if values.requires_grad else None)
        return _multiply(matrix.indptr, matrix.indices, values.detach(), dense.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        matrix, (values, dense) = ctx.matrix, ctx.saved_tensors
        to_values = to_dense = None
        if ctx.needs_input_grad[1]:
            with torch.enable_grad():
                leaf = values.detach().requires_grad_()
                product = _multiply(matrix.indptr, matrix.indices, leaf, dense.detach())
            (to_values,) = torch.autograd.grad(product, leaf, gradient)
        if ctx.needs_input_grad[2]:
            indptr, indices, order = matrix.transposed
            to_dense = _multiply(indptr, indices, values.detach().index_select(0, order), gradient)
        return None, to_values, to_dense
