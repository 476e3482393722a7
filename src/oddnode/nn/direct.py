"""Training without autograd, for networks that are nothing but branches.

A contrastive step is so small that autograd's bookkeeping takes as long as the arithmetic. Here the kernels
behind `nn.primitives` are called directly, forwards and then backwards. The tests compare the two ways.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from torch import Tensor

from oddnode.devices import on_gpu
from oddnode.kernels.lanes import LANES
from oddnode.kernels.products import SparseRows
from oddnode.nn.contrast import Branch, BranchNetwork, ContrastiveNetwork, Discriminator
from oddnode.nn.encoder import AttentionReadout, Encoder, Subgraphs, mean_readout, patch_readout
from oddnode.nn.primitives import pooling
from oddnode.nn.tensors import as_array, as_tensor, zeros
from oddnode.nn.training import Trainer

_LOSS_METHODS = "heads", "loss", "extra_loss"
_ADAM_SETTINGS = "lr", "weight_decay", "beta1", "beta2", "eps"


def fastest_trainer(network: ContrastiveNetwork, learning_rate: float, weight_decay: float) -> Trainer:
    if not on_gpu() and isinstance(network, BranchNetwork) and _suits_the_kernels(network):
        return DirectTrainer(network, learning_rate, weight_decay)
    return Trainer(network, learning_rate, weight_decay)


def _suits_the_kernels(network: BranchNetwork) -> bool:
    """Whether the branches make the whole loss, and the kernels can compute each."""
    overrides = (getattr(type(network), name) is not getattr(BranchNetwork, name) for name in _LOSS_METHODS)
    return not any(overrides) and all(map(_is_plain, network.branches.values()))


def _is_plain(branch: Branch) -> bool:
    """One layer of whole vectors and a known readout. The kernels would ignore what a subclass changes."""
    kinds = type(branch), type(branch.encoder), type(branch.discriminator)
    return (
        kinds == (Branch, Encoder, Discriminator)
        and len(branch.encoder.layers) == 1
        and len(branch.discriminator.form) % LANES == 0
        and (branch.readout in (mean_readout, patch_readout) or type(branch.readout) is AttentionReadout)
    )


class _Parameter(NamedTuple):
    """A parameter's own memory as an array, and its gradient."""

    value: np.ndarray
    gradient: np.ndarray


class DirectTrainer(Trainer):
    """The same steps as `Trainer`'s, on arrays."""

    def __init__(self, network: BranchNetwork, learning_rate: float, weight_decay: float) -> None:
        super().__init__(network, learning_rate, weight_decay)
        arrays = {weight: _Parameter(as_array(weight), zeros(*weight.shape)) for weight in self.weights}
        self.parameters: dict[Any, list[_Parameter]] = {
            module: [arrays[weight] for weight in module.parameters()] for module in network.modules()
        }
        self.adam_states = [
            [array.reshape(-1) for array in (*arrays[weight], as_array(mean), as_array(square))]
            for weight, mean, square in zip(self.weights, self.means, self.squares, strict=True)
        ]
        self.adam_settings = tuple(float(self.settings[name]) for name in _ADAM_SETTINGS)
        self.steps_taken, self.scratch = 0, zeros(0)

    def _step(self, batch: Sequence[Subgraphs]) -> Tensor:
        total, heads = 0.0, []
        for branch in self.network.branches.values():
            loss, logits = self._add_gradients(branch, batch[branch.view])
            total += loss
            heads.append((branch.weight, as_tensor(logits)))
        self.network.latest = batch[0].targets, heads
        self._update_weights()
        return as_tensor(np.array(total))

    def _update_weights(self) -> None:
        self.steps_taken += 1
        for state in self.adam_states:
            pooling.adam_step(*state, self.steps_taken, self.adam_settings)

    def _add_gradients(self, branch: Branch, view: Subgraphs) -> tuple[float, np.ndarray]:
        """One branch's loss and logits, for one round of samples. `d_x` is the loss's gradient by `x`."""
        weight, bias, slope = self.parameters[branch.encoder]
        form, logit_bias = self.parameters[branch.discriminator]
        slots, blocks = as_array(view.slots)[:, 0], as_array(view.blocks)[:, 0]
        shares = self._shares(branch, view)

        count, n_rows = len(slots), len(view.rows)
        scratch = self._zeros(2 * n_rows + 4 * count, len(form.value))
        table, d_table = scratch[: 2 * n_rows].reshape(2, n_rows, -1)
        targets, contexts, d_queries, d_contexts = scratch[2 * n_rows :].reshape(4, count, -1)
        logits, d_logits = np.empty((2, count, 1, 1 + branch.negatives), np.float32)
        d_shares = np.zeros(shares.shape, np.float32)

        _project(view, weight.value, table)
        samples = table, slots, blocks, shares, bias.value[None], slope.value
        pooling.pool(*samples, targets, contexts)
        pairs = targets @ form.value, contexts[:, None]
        pooling.match(*pairs, logits)
        loss = pooling.cross_entropy(logits, logit_bias.value, branch.weight, d_logits, logit_bias.gradient)

        pooling.match_backward(*pairs, d_logits, d_queries, d_contexts[:, None])
        form.gradient[:] += targets.T @ d_queries
        d_samples = d_table, d_shares, bias.gradient[None], slope.gradient
        pooling.pool_backward(*samples, d_queries @ form.value.T, d_contexts, *d_samples)
        _project_backward(view, d_table, weight.gradient)
        if isinstance(branch.readout, AttentionReadout):
            _attention_backward(view, shares, d_shares, *self.parameters[branch.readout])
        return loss, logits

    def _shares(self, branch: Branch, view: Subgraphs) -> np.ndarray:
        if isinstance(branch.readout, AttentionReadout):
            return _attention(view, *self.parameters[branch.readout])
        return as_array(branch.readout(view))[:, 0]

    def _zeros(self, rows: int, width: int) -> np.ndarray:
        """The same memory for every branch and step, so that it stays in the cache."""
        if len(self.scratch) < rows * width:
            self.scratch = zeros(2 * rows * width)
        block = self.scratch[: rows * width]
        block.fill(0)
        return block.reshape(rows, width)


def _project(view: Subgraphs, weight: np.ndarray, table: np.ndarray) -> None:
    if isinstance(view.features.values, SparseRows):
        pooling.project(*view.features.values, view.rows, weight, table)
    else:
        np.matmul(view.features.dense(view.rows), weight, out=table)


def _project_backward(view: Subgraphs, d_table: np.ndarray, d_weight: np.ndarray) -> None:
    if isinstance(view.features.values, SparseRows):
        pooling.project_backward(view.features.values, view.rows, d_table, d_weight)
    else:
        d_weight += view.features.dense(view.rows).T @ d_table


def _attention(view: Subgraphs, weight: _Parameter, bias: _Parameter) -> np.ndarray:
    assert view.similarities is not None
    return expit(as_array(view.similarities)[:, 0] @ weight.value + bias.value) * as_array(view.filled)[:, 0]


def _attention_backward(
    view: Subgraphs, shares: np.ndarray, d_shares: np.ndarray, weight: _Parameter, bias: _Parameter
) -> None:
    assert view.similarities is not None
    d_logits = d_shares * shares * (1 - shares)  # the sigmoid's slope, which is 0 for an empty slot
    weight.gradient[:] += as_array(view.similarities)[:, 0].T @ d_logits
    bias.gradient[:] += d_logits.sum(axis=0)
