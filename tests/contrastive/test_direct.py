"""Training without autograd takes the same steps as training with it.

Two whole runs can't be compared. Adam turns the rounding of a gradient near 0 into a visible step, which in
time puts some activation on the other side of PReLU's kink. So gradients are compared at fixed weights, and
Adam's steps under fixed gradients.
"""

from itertools import islice

import numpy as np
import pytest
import torch
from graphs import planted_graph, word_graph
from torch.nn.functional import normalize

from oddnode import ANEMONE, GRADATE, SCALA, SLGAD, CoLA
from oddnode.columns import Encoding
from oddnode.nn.contrast import Branch, Discriminator
from oddnode.nn.direct import DirectTrainer, fastest_trainer
from oddnode.nn.encoder import Encoder, mean_readout
from oddnode.nn.training import Trainer


def network_and_sampler(model, graph):
    model.seed_, features = 0, Encoding.fit(graph).transform(graph)
    return model._network(features, np.random.default_rng(0)), model._sampler(graph, features)


def distance_to_the_kink(network, batch):
    """How near to 0 any input of PReLU lies, as a share of the size of the terms that it sums."""
    distances = []
    for branch in network.branches.values():
        view, (layer,) = batch[branch.view], branch.encoder.layers
        weight, bias = layer.weight.numpy(force=True), layer.bias.numpy(force=True)
        rows = np.pad(view.features.dense(view.rows), [(0, 1), (0, 0)]).astype(float)  # slot -1 is zeros
        samples = view.blocks.numpy() @ rows[view.slots.numpy()]
        inputs = np.vstack([rows[: len(samples)], samples.reshape(-1, len(weight))])
        distances.append(np.min(abs(inputs @ weight + bias) / (abs(inputs) @ abs(weight) + abs(bias))))
    return min(distances)


def with_biases(network):
    """They start at 0, where leaving them out would go unseen."""
    rng = np.random.default_rng(0)
    for name, weight in network.named_parameters():
        if name.endswith("bias"):
            weight.data[:] = torch.tensor(rng.normal(0, 0.1, weight.shape))
    return network


@pytest.mark.parametrize("graph", [planted_graph(), word_graph()], ids=["table", "words"])
@pytest.mark.parametrize(
    "model",
    [
        SCALA(sparse_view_weight=0.7, subgraph_size=6),
        CoLA(negatives=3, width=128),
        ANEMONE(patch_negatives=2),
    ],
    ids=["scala", "cola", "anemone"],
)
def test_losses_logits_and_gradients_are_autograds(model, graph):
    found = []
    for kind in (DirectTrainer, Trainer):
        network, sampler = network_and_sampler(model, graph)
        trainer = kind(with_biases(network), 0.0, 0.0)  # no step, but Adam's moments record the gradients
        batches = sampler.training_batches(np.arange(graph.n_nodes), 20, 0.5, np.random.default_rng(0))
        clear = (batch for batch in islice(batches, 100) if distance_to_the_kink(network, batch) > 1e-5)
        losses = [trainer._step(batch) for batch in islice(clear, 7)]
        assert len(losses) == 7
        logits = [pairs for _, pairs in network.latest[1]]
        tensors = *losses, *logits, *trainer.means, *trainer.squares
        found.append([tensor.numpy(force=True) for tensor in tensors])
    for direct, expected in zip(*found, strict=True):
        np.testing.assert_allclose(direct, expected, atol=2e-4 * abs(expected).max())


def test_its_steps_are_adams():
    (network, _), (twin, _) = (network_and_sampler(SCALA(), planted_graph()) for _ in range(2))
    trainer, adam = (
        DirectTrainer(network, 0.01, 0.1),
        torch.optim.Adam(twin.parameters(), 0.01, weight_decay=0.1),
    )
    rng = np.random.default_rng(0)
    for _ in range(5):
        for (_, gradient), weight in zip(trainer.parameters[network], twin.parameters(), strict=True):
            gradient += rng.choice([-2, -0.5, 0.5, 2], gradient.shape)  # never near 0, even with the decay
            weight.grad = torch.tensor(gradient)
        trainer._update_weights()
        adam.step()
    for weight, expected in zip(network.parameters(), twin.parameters(), strict=True):
        torch.testing.assert_close(weight, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (SCALA(), DirectTrainer),
        (SCALA(depth=2), Trainer),
        (SCALA(width=70), Trainer),
        (GRADATE(), Trainer),
        (SLGAD(), Trainer),
    ],
)
def test_any_other_network_trains_through_autograd(model, kind):
    network, _ = network_and_sampler(model, planted_graph())
    assert type(fastest_trainer(network, 0.01, 0.0)) is kind


class UnitEncoder(Encoder):
    def forward(self, subgraphs, shares):
        return tuple(normalize(rows, dim=-1) for rows in super().forward(subgraphs, shares))


class UnitDiscriminator(Discriminator):
    def forward(self, targets, contexts, *rest):
        return super().forward(normalize(targets, dim=-1), normalize(contexts, dim=-1), *rest)


class UnitBranch(Branch):
    def head(self, view):
        head = super().head(view)
        return head._replace(queries=normalize(head.queries, dim=-1))


@pytest.mark.parametrize(
    ("branch", "encoder", "discriminator"),
    [
        (Branch, UnitEncoder, Discriminator),
        (Branch, Encoder, UnitDiscriminator),
        (UnitBranch, Encoder, Discriminator),
    ],
    ids=["encoder", "discriminator", "branch"],
)
def test_a_subclassed_part_is_trained_on_its_own_loss(branch, encoder, discriminator):
    network, sampler = network_and_sampler(CoLA(), planted_graph())
    rng = np.random.default_rng(0)
    network.encoder = encoder(rng, sampler.features.shape[1], 64, 1)
    network.discriminator = discriminator(rng, 64)
    network.branches = {"context": branch(0, network.encoder, mean_readout, network.discriminator)}
    batch = sampler.batch(np.arange(50), 1)
    expected = network.loss(batch).item()
    assert fastest_trainer(network, 0.01, 0.0)._step(batch).item() == pytest.approx(expected, rel=1e-5)
