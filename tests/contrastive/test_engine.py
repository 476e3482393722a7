"""The sampler, the fused primitives and the similarity, against plain versions."""

import numpy as np
import pytest
import torch
from graphs import planted_graph
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from oddnode import CoLA, Graph
from oddnode.columns import Encoding
from oddnode.datasets.generate import generate
from oddnode.detectors.contrastive.sampling import Sampler, View
from oddnode.detectors.contrastive.similarity import Similarity, scale_rows
from oddnode.kernels.products import Rows
from oddnode.nn import primitives
from oddnode.nn.encoder import mean_readout
from oddnode.nn.training import Trainer

seeds = st.integers(0, 2**32)


def random_graph(seed, n, density):
    return Graph(np.random.default_rng(seed).random((n, n)) < density)


def draw(graph, size, seed=0, rounds=5, targets=None):
    targets = np.arange(graph.n_nodes) if targets is None else targets
    return Sampler(None, [], size, seed).draw(View.of(graph.edges), targets, np.zeros(len(targets)), rounds)


@given(seeds, st.integers(1, 90), st.sampled_from([0, 0.01, 0.05, 0.6]), st.integers(2, 7))
def test_a_sample_is_the_target_then_distinct_nodes_of_its_component_neighbours_first(seed, n, density, size):
    graph = random_graph(seed, n, density)
    adjacency, hops = graph.adjacency.toarray(), shortest_path(graph.adjacency)
    scale = np.maximum(graph.degrees, 1) ** -0.5
    normalised = scale[:, None] * adjacency * scale + np.eye(n)
    samples = draw(graph, size, seed, rounds=2)
    for target, turn in np.ndindex(n, 2):
        nodes = samples.nodes[target, turn]
        filled = nodes[nodes >= 0]
        assert filled[0] == target
        assert len(set(filled)) == len(filled) == (nodes[: len(filled)] >= 0).sum()
        assert np.isfinite(hops[target, filled]).all()
        assert (hops[target, nodes[1 : 1 + graph.degrees[target]]] == 1).all()
        block = np.pad(normalised[np.ix_(filled, filled)], (0, size - len(filled)))
        np.testing.assert_allclose(samples.blocks[target, turn], block, atol=1e-6)


def test_neighbours_are_drawn_evenly_and_walks_fill_the_rest():
    star = Graph.from_edges(np.zeros(10, int), np.arange(1, 11), 11)
    nodes = draw(star, 4, rounds=3000).nodes
    np.testing.assert_allclose(np.bincount(nodes[0, :, 1:].ravel())[1:], 900, rtol=0.1)
    assert (nodes[1:] >= 0).mean() > 0.999


def test_a_sample_depends_only_on_seed_round_and_node():
    graph = planted_graph()
    everyone = draw(graph, 4).nodes
    np.testing.assert_array_equal(
        draw(graph, 4, targets=np.array([17, 3]), rounds=2).nodes, everyone[[17, 3], :2]
    )
    assert (draw(graph, 4, seed=1).nodes != everyone).any()


@pytest.mark.parametrize("depth", [1, 2])
def test_a_context_does_not_see_its_targets_attributes(depth):
    graph, model = planted_graph(), CoLA(depth=depth)
    model.seed_ = 0
    network = model._network(graph.attributes, np.random.default_rng(0))
    changed = graph.attributes.copy()
    changed[7] += 5
    views = [
        model._sampler(graph, values).batch(np.array([7]), 50)[0] for values in (graph.attributes, changed)
    ]
    before, after = (network.encoder(view, mean_readout(view)) for view in views)
    assert torch.equal(before[1], after[1])
    assert not torch.equal(before[0], after[0])


def assert_same_values_and_gradients(fused, plain, leaves):
    found = []
    for function in (fused, plain):
        outputs = function()
        flat = torch.cat(
            [output.flatten() for output in (outputs if isinstance(outputs, tuple) else [outputs])]
        )
        found.append((flat, *torch.autograd.grad(flat @ torch.arange(len(flat)).cos(), leaves)))
    torch.testing.assert_close(*found, atol=2e-3, rtol=1e-3)


def leaf(rng, *shape):
    return torch.tensor(rng.normal(size=shape), dtype=torch.float32, requires_grad=True)


@given(seeds, st.integers(1, 5), st.integers(1, 3), st.integers(2, 5), st.sampled_from([1, 7, 64, 130]))
def test_fused_primitives_match_their_plain_expressions(seed, count, rounds, size, width):
    rng = np.random.default_rng(seed)
    table, shares, bias, slope = (
        leaf(rng, 9, width),
        leaf(rng, count, rounds, size),
        leaf(rng, width),
        leaf(rng, 1),
    )
    slots = torch.tensor(rng.integers(-1, 9, (count, rounds, size)), dtype=torch.int32)
    inputs = table, slots, leaf(rng, count, rounds, size, size).detach(), shares, bias, slope
    assert_same_values_and_gradients(
        lambda: primitives.pool(*inputs), lambda: primitives.plain_pool(*inputs), [table, shares, bias, slope]
    )
    pairs = leaf(rng, count, width), leaf(rng, count, rounds, width)
    assert_same_values_and_gradients(
        lambda: primitives.match(*pairs, size), lambda: primitives.plain_match(*pairs, size), pairs
    )
    words, rows = rng.poisson(0.3, (6, 9)).astype(float), rng.integers(0, 6, count).astype(np.int32)
    assert_same_values_and_gradients(
        lambda: primitives.project(Rows(sparse.csr_array(words)), rows, table),
        lambda: torch.tensor(words[rows]).float() @ table,
        [table],
    )


@given(seeds, st.integers(1, 150), st.booleans())
def test_similarity_is_scaled_over_whole_rows(seed, n, as_words):
    rng, graph = np.random.default_rng(seed), random_graph(seed, n, 0.1)
    values = (rng.normal(size=(n, 9)) * (rng.random((n, 9)) < 0.5)).astype(np.float32)
    products = values.astype(float) @ values.T
    np.fill_diagonal(products, 0)
    low = products.min(1, keepdims=True) * as_words
    scaled = ((products - low) / (products.max(1, keepdims=True) - low + 1e-8)).clip(0)
    similarity = Similarity.of(Rows(sparse.csr_array(values) if as_words else values), graph.edges)
    np.testing.assert_allclose(similarity.on_edges, scaled[graph.adjacency.nonzero()], atol=1e-4)


@pytest.mark.parametrize("words", [False, True])
def test_the_linear_search_rarely_changes_a_verdict(words):
    graph = generate(6000, 30_000, 2000 if words else 16, words=words)
    features = scale_rows(Encoding.fit(graph).transform(graph))
    exact, searched = (Similarity.of(features, graph.edges, work) for work in (np.inf, 0))
    assert (searched.span <= exact.span + 1e-6).all()
    assert np.mean((exact.on_edges > 0.1) != (searched.on_edges > 0.1)) < 0.01


def test_training_keeps_the_best_epoch_and_runs_out_of_patience():
    class Slope(torch.nn.Module):
        weights_seen = ()

        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(1))

        def loss(self, level):
            self.weights_seen += (self.weight.item(),)
            return (level + self.weight - self.weight.detach()).sum()

    network = Slope()
    Trainer(network, 1.0).run(([level] for level in (3, 1, 2, 2, 0)), 5, keep_best=True, patience=2)
    assert network.weights_seen == pytest.approx((0, -1, -2, -3))
    assert network.weight.item() == pytest.approx(-2)


@given(seeds, st.integers(1, 60), st.sampled_from([0.02, 0.9]))
def test_a_slots_similarity_is_the_same_from_an_edge_as_from_the_rows(seed, n, density):
    rng, graph = np.random.default_rng(seed), random_graph(seed, n, density)
    values = rng.normal(size=(n, 5)).astype(np.float32)
    similarity, nodes = Similarity.of(Rows(values), graph.edges), draw(graph, 4, seed).nodes
    products = np.einsum("tk,trsk->trs", values, values[nodes])
    expected = (products / similarity.span[:, None, None]).clip(0, 1) * (nodes >= 0) * [0, 1, 1, 1]
    np.testing.assert_allclose(similarity.to_slots(nodes), expected, atol=1e-4)
