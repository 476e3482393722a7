"""Forward and backward passes of the fused primitives in `nn.primitives`. Gradients add into zeroed arrays."""

import numpy as np
from numpy import ndarray

from oddnode.kernels import kernel
from oddnode.kernels.products import SparseRows


@kernel
def project(matrix: SparseRows, rows: ndarray, weight: ndarray, out: ndarray) -> None:
    """out += matrix[rows] @ weight."""
    indptr, indices, data = matrix
    for at in range(len(rows)):
        for entry in range(indptr[rows[at]], indptr[rows[at] + 1]):
            value, column = np.float32(data[entry]), np.uint32(indices[entry])
            for k in range(weight.shape[1]):
                out[at, k] += value * weight[column, k]


@kernel
def project_backward(matrix: SparseRows, rows: ndarray, d_out: ndarray, d_weight: ndarray) -> None:
    indptr, indices, data = matrix
    for at in range(len(rows)):
        for entry in range(indptr[rows[at]], indptr[rows[at] + 1]):
            value, column = np.float32(data[entry]), np.uint32(indices[entry])
            for k in range(d_out.shape[1]):
                d_weight[column, k] += value * d_out[at, k]


@kernel
def pool(
    table: ndarray,
    slots: ndarray,
    blocks: ndarray,
    shares: ndarray,
    bias: ndarray,
    slope: np.float32,
    targets: ndarray,
    contexts: ndarray,
) -> None:
    """Eq. 5 for the targets; Eq. 4 and a weighted readout (Eq. 6 or 12) for each sample."""
    samples, size = slots.shape
    width = len(bias)
    for row in range(len(targets)):
        for k in range(width):
            value = table[row, k] + bias[k]
            targets[row, k] = value if value > 0 else slope * value
    hidden = np.empty(width, np.float32)
    for sample in range(samples):
        for slot in range(size):
            share = shares[sample, slot]
            if share == 0:
                continue
            for k in range(width):
                hidden[k] = bias[k]
            for other in range(size):
                link, source = blocks[sample, slot, other], slots[sample, other]
                if link != 0 and source >= 0:
                    for k in range(width):
                        hidden[k] += link * table[source, k]
            leak = share * slope
            for k in range(width):
                contexts[sample, k] += hidden[k] * (share if hidden[k] > 0 else leak)


@kernel
def pool_backward(
    table: ndarray,
    slots: ndarray,
    blocks: ndarray,
    shares: ndarray,
    bias: ndarray,
    slope: np.float32,
    d_targets: ndarray,
    d_contexts: ndarray,
    d_table: ndarray,
    d_shares: ndarray,
    d_bias: ndarray,
    d_slope: ndarray,
) -> None:
    samples, size = slots.shape
    width = len(bias)
    zero = np.float32(0)
    for row in range(len(d_targets)):
        below = zero
        for k in range(width):
            value, grad = table[row, k] + bias[k], d_targets[row, k]
            below += zero if value > 0 else grad * value
            d_table[row, k] = grad if value > 0 else slope * grad
        for k in range(width):
            d_bias[k] += d_table[row, k]
        d_slope[0] += below
    hidden = np.empty(width, np.float32)
    for sample in range(samples):
        for slot in range(size):
            for k in range(width):
                hidden[k] = bias[k]
            for other in range(size):
                link, source = blocks[sample, slot, other], slots[sample, other]
                if link != 0 and source >= 0:
                    for k in range(width):
                        hidden[k] += link * table[source, k]
            share, above, below = shares[sample, slot], zero, zero
            leak = share * slope
            for k in range(width):
                value, grad = hidden[k], d_contexts[sample, k]
                above += grad * value if value > 0 else zero
                below += zero if value > 0 else grad * value
                hidden[k] = grad * (share if value > 0 else leak)  # now its gradient
            d_shares[sample, slot] = above + slope * below
            d_slope[0] += share * below
            for k in range(width):
                d_bias[k] += hidden[k]
            for other in range(size):
                link, source = blocks[sample, slot, other], slots[sample, other]
                if link != 0 and source >= 0:
                    for k in range(width):
                        d_table[source, k] += link * hidden[k]


@kernel
def match(queries: ndarray, contexts: ndarray, out: ndarray) -> None:
    """out[i, round, shift] = queries[i] · contexts[i - shift, round], wrapping around."""
    count, rounds, shifts = out.shape
    for row in range(count):
        for shift in range(shifts):
            other = (row - shift) % count
            for turn in range(rounds):
                total = np.float32(0)
                for k in range(queries.shape[1]):
                    total += queries[row, k] * contexts[other, turn, k]
                out[row, turn, shift] = total


@kernel
def match_backward(
    queries: ndarray, contexts: ndarray, d_out: ndarray, d_queries: ndarray, d_contexts: ndarray
) -> None:
    count, rounds, shifts = d_out.shape
    for row in range(count):
        for shift in range(shifts):
            other = (row - shift) % count
            for turn in range(rounds):
                grad = d_out[row, turn, shift]
                for k in range(queries.shape[1]):
                    d_queries[row, k] += grad * contexts[other, turn, k]
                for k in range(queries.shape[1]):
                    d_contexts[other, turn, k] += grad * queries[row, k]
