"""Forward and backward passes of the fused primitives in `nn.primitives`, and the rest of `nn.direct`'s step.

Gradients add into zeroed arrays. `project` and `pool` need widths that are multiples of LANES.
"""

import numpy as np
from numpy import ndarray

from oddnode.kernels import each_group, kernel, portable
from oddnode.kernels.lanes import LANES, if_positive, load, store, total, zeros_for
from oddnode.kernels.products import SparseRows, prefetch_row


@portable
def project(
    indptr: ndarray, indices: ndarray, data: ndarray, rows: ndarray, weight: ndarray, out: ndarray
) -> None:
    """out += matrix[rows] @ weight, for the CSR matrix of the first three arrays."""
    for k in range(0, weight.shape[1], LANES):
        for at in each_group(len(rows)):
            prefetch_row(indptr, indices, data, rows, at)
            sums = load(out, at, k)
            for entry in range(np.uint64(indptr[rows[at]]), np.uint64(indptr[rows[at] + 1])):
                sums += data[entry] * load(weight, indices[entry], k)
            store(out, at, k, sums)


@kernel
def project_backward(matrix: SparseRows, rows: ndarray, d_out: ndarray, d_weight: ndarray) -> None:
    indptr, indices, data = matrix
    for k in range(0, d_out.shape[1], LANES):
        for at in range(len(rows)):
            grad = load(d_out, at, k)
            for entry in range(np.uint64(indptr[rows[at]]), np.uint64(indptr[rows[at] + 1])):
                store(d_weight, indices[entry], k, load(d_weight, indices[entry], k) + data[entry] * grad)


@portable
def pool(
    table: ndarray,
    slots: ndarray,
    blocks: ndarray,
    shares: ndarray,
    bias: ndarray,
    slopes: ndarray,
    targets: ndarray,
    contexts: ndarray,
) -> None:
    """Eq. 5 for the targets; Eq. 4 and a weighted readout (Eq. 6 or 12) for each sample."""
    samples, size, slope = len(slots), slots.shape[1], slopes[0]
    for k in range(0, table.shape[1], LANES):
        offset = load(bias, 0, k)
        for row in each_group(len(targets)):
            hidden = load(table, row, k) + offset
            store(targets, row, k, hidden * if_positive(hidden, 1, slope))
        for sample in each_group(samples):
            context = zeros_for(table)
            for slot in range(size):
                hidden, share = offset, shares[sample, slot]
                for other in range(size):
                    if slots[sample, other] >= 0:
                        hidden += blocks[sample, slot, other] * load(table, slots[sample, other], k)
                context += hidden * if_positive(hidden, share, share * slope)
            store(contexts, sample, k, context)


@kernel
def pool_backward(
    table: ndarray,
    slots: ndarray,
    blocks: ndarray,
    shares: ndarray,
    bias: ndarray,
    slopes: ndarray,
    d_targets: ndarray,
    d_contexts: ndarray,
    d_table: ndarray,
    d_shares: ndarray,
    d_bias: ndarray,
    d_slope: ndarray,
) -> None:
    samples, size, slope = len(slots), slots.shape[1], slopes[0]
    for k in range(0, table.shape[1], LANES):
        offset, d_offset, d_slopes = load(bias, 0, k), zeros_for(table), zeros_for(table)
        for row in range(len(d_targets)):
            hidden, grad = load(table, row, k) + offset, load(d_targets, row, k)
            d_hidden = grad * if_positive(hidden, 1, slope)
            d_offset += d_hidden
            d_slopes += if_positive(hidden, 0, grad * hidden)
            store(d_table, row, k, d_hidden)
        for sample in range(samples):
            grad = load(d_contexts, sample, k)
            for slot in range(size):
                hidden, share = offset, shares[sample, slot]
                for other in range(size):
                    if slots[sample, other] >= 0:
                        hidden += blocks[sample, slot, other] * load(table, slots[sample, other], k)
                through = grad * if_positive(hidden, 1, slope)
                d_shares[sample, slot] += total(through * hidden)
                d_hidden = share * through
                d_offset += d_hidden
                d_slopes += share * if_positive(hidden, 0, grad * hidden)
                for other in range(size):
                    at = slots[sample, other]
                    if at >= 0:
                        store(d_table, at, k, load(d_table, at, k) + blocks[sample, slot, other] * d_hidden)
        store(d_bias, 0, k, load(d_bias, 0, k) + d_offset)
        d_slope[0] += total(d_slopes)


@kernel
def match(queries: ndarray, contexts: ndarray, out: ndarray) -> None:
    """out[i, round, shift] = queries[i] · contexts[i - shift, round], wrapping around."""
    count, rounds, shifts = out.shape
    for row in range(count):
        for shift in range(shifts):
            other = (row - shift) % count
            for round_ in range(rounds):
                product = np.float32(0)
                for k in range(queries.shape[1]):
                    product += queries[row, k] * contexts[other, round_, k]
                out[row, round_, shift] = product


@kernel
def match_backward(
    queries: ndarray, contexts: ndarray, d_out: ndarray, d_queries: ndarray, d_contexts: ndarray
) -> None:
    count, rounds, shifts = d_out.shape
    for row in range(count):
        for shift in range(shifts):
            other = (row - shift) % count
            for round_ in range(rounds):
                grad = d_out[row, round_, shift]
                for k in range(queries.shape[1]):
                    d_queries[row, k] += grad * contexts[other, round_, k]
                for k in range(queries.shape[1]):
                    d_contexts[other, round_, k] += grad * queries[row, k]


@kernel
def cross_entropy(logits: ndarray, bias: ndarray, weight: float, d_logits: ndarray, d_bias: ndarray) -> float:
    """Eq. 8 times `weight`, and its gradients. `logits` comes in as `match`'s products, without the bias."""
    count, rounds, pairs = logits.shape
    loss, one = 0.0, np.float32(1)
    for row in range(count):
        for round_ in range(rounds):
            for pair in range(pairs):
                logits[row, round_, pair] += bias[0]
                sign = -one if pair == 0 else one
                share = weight / logits.size * (pairs - 1 if pair == 0 else 1)
                error = sign * logits[row, round_, pair]
                odds = np.exp(-abs(error))  # at most 1, so it cannot overflow
                softplus = max(error, 0) + np.log(one + odds)
                sigmoid = (one if error > 0 else odds) / (one + odds)
                loss += share * softplus
                d_logits[row, round_, pair] = share * sign * sigmoid
                d_bias[0] += d_logits[row, round_, pair]
    return loss


@kernel
def adam_step(
    weight: ndarray, gradient: ndarray, mean: ndarray, square: ndarray, step: int, settings: tuple[float, ...]
) -> None:
    """PyTorch's Adam on flat arrays. It leaves `gradient` zeroed for the next step."""
    rate, weight_decay, beta1, beta2, epsilon = settings
    step_size, correction = np.float32(rate / (1 - beta1**step)), np.float32((1 - beta2**step) ** -0.5)
    mean_rate, square_rate = np.float32(1 - beta1), np.float32(1 - beta2)
    for at in range(len(weight)):
        grad = gradient[at] + np.float32(weight_decay) * weight[at]
        new_mean = mean[at] + mean_rate * (grad - mean[at])
        new_square = square[at] + square_rate * (grad * grad - square[at])
        weight[at] -= step_size * new_mean / (np.sqrt(new_square) * correction + np.float32(epsilon))
        gradient[at], mean[at], square[at] = 0, new_mean, new_square
