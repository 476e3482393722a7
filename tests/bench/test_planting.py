import numpy as np
import pytest
from graphs import build, clean_graph, communities, planted_graph, word_graph
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from oddnode import Graph, OddnodeError, generate, inject
from oddnode.bench.yardsticks import neighbour_cosine
from oddnode.graph.events import Events, Relation
from oddnode.metrics import measure_scores

CLEAN = clean_graph()


def kinds(graph):
    return [np.flatnonzero(graph.label_kinds[kind]) for kind in ("structure", "attribute")]


def changed_rows(before, after):
    return np.flatnonzero((before.attributes != after.attributes).any(axis=1))


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(2, 15))
def test_the_standard_injection_adds_cliques_and_copies_rows(seed, cliques, size):
    graph = inject(CLEAN, count=cliques * size, clique_size=size, seed=seed)
    members, copiers = kinds(graph)
    assert len(members) == len(copiers) == cliques * size == graph.labels.sum() / 2
    added = (graph.adjacency - CLEAN.adjacency).tocoo()
    assert (added.data > 0).all() and np.isin(added.row, members).all()
    assert (graph.adjacency[members][:, members].sum(axis=1) >= size - 1).all()
    assert (changed_rows(CLEAN, graph) == copiers).all()
    assert set(map(tuple, graph.attributes)) <= set(map(tuple, CLEAN.attributes))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_the_copied_row_is_the_farthest_candidate(store):
    rows = CLEAN.attributes[:20]
    graph = inject(Graph(np.zeros((20, 20)), store(rows)), count=4, clique_size=2, candidates=300)
    for node in kinds(graph)[1]:
        farthest = rows[np.linalg.norm(rows - rows[node], axis=1).argmax()]
        assert (sparse.csr_array(graph.attributes).toarray()[node] == farthest).all()


@given(st.integers(0, 2**32), st.integers(2, 60))
def test_the_subtle_injection_keeps_degrees_and_the_set_of_rows(seed, count):
    graph = inject(CLEAN, "subtle", count=count, seed=seed)
    rewired, swapped = kinds(graph)
    assert (graph.degrees[rewired] == CLEAN.degrees[rewired]).all()
    assert not graph.adjacency[rewired][:, rewired].nnz
    others = np.setdiff1d(np.arange(300), rewired)
    assert not (graph.adjacency != CLEAN.adjacency)[others][:, others].nnz
    assert (changed_rows(CLEAN, graph) == swapped).all()
    assert sorted(map(tuple, graph.attributes)) == sorted(map(tuple, CLEAN.attributes))


@pytest.mark.parametrize("kind", ["standard", "subtle"])
def test_injection_is_seeded_and_keeps_names_sparsity_and_earlier_labels(kind):
    words = word_graph()
    ids = [f"n{at}" for at in range(300)]
    graph = Graph(words.adjacency, sparse.csr_array(words.attributes), ids=ids, labels=words.labels)
    first, again, other = (inject(graph, kind, seed=seed) for seed in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert sparse.issparse(first.attributes) and first.ids.tolist() == ids
    assert first.labels.sum() == 13 + sum(map(len, kinds(first))) and graph.labels.sum() == 13


def test_empty_cells_do_not_stop_the_search_for_a_far_row():
    parts = communities()
    parts.attributes[:, 0] = np.nan
    graph = inject(build(parts))
    copiers = kinds(graph)[1]
    assert (graph.attributes[copiers, 1:] != parts.attributes[copiers, 1:]).all()


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (CLEAN, {"kind": "subtel"}, "Did you mean 'subtle'"),
        (CLEAN, {"count": 20}, "multiple of 15"),
        (CLEAN, {"count": 0.5}, "whole number"),
        (CLEAN, {"seed": -1}, "seed is -1"),
        (planted_graph(), {"count": 150}, "the graph has 287"),
        (Graph(np.zeros((9, 9)), np.eye(9)), {"kind": "subtle"}, "with an edge"),
        (Graph(CLEAN.adjacency), {}, "no attributes"),
    ],
)
def test_an_impossible_injection_is_refused(graph, options, message):
    with pytest.raises(OddnodeError, match=message):
        inject(graph, **options)


@given(st.integers(100, 1500), st.integers(1, 6), st.integers(1, 300), st.booleans(), st.integers(0, 99))
def test_a_generated_graph_has_the_size_asked_for(n, edges_per_node, width, words, seed):
    graph = generate(n, n * edges_per_node, width, words, seed=seed)
    assert (graph.n_nodes, graph.n_edges, graph.n_attributes) == (n, n * edges_per_node, width)
    assert sparse.issparse(graph.attributes) if words else graph.attributes.dtype == np.float32
    assert (sum(graph.label_kinds.values()) == graph.labels).all()
    assert Graph(graph.adjacency, graph.attributes).fingerprint == graph.fingerprint


@pytest.mark.parametrize("words", [False, True])
def test_generated_anomalies_are_as_common_and_as_hard_at_any_size(words):
    small, large = (generate(n, 8 * n, 1000 if words else 32, words) for n in (8_000, 40_000))
    assert small.labels.mean() == large.labels.mean() == 0.02
    first, second = (
        measure_scores(graph, neighbour_cosine(graph)["scores"])["roc_auc"] for graph in (small, large)
    )
    assert 0.9 < first < 0.999 and abs(first - second) < 0.02
    assert large.degrees.max() > 10 * np.median(large.degrees)


def test_a_hub_is_normal_and_the_seed_decides_the_rest():
    graph = generate(500, 1000, 4, hub_degree=10_000)
    assert graph.degrees.max() == 499 and not graph.labels[graph.degrees.argmax()]
    assert connected_components(graph.adjacency)[0] == 1
    assert generate(500, 1000, 4, hub_degree=10_000).fingerprint == graph.fingerprint
    assert generate(500, 1000, 4, hub_degree=10_000, seed=1).fingerprint != graph.fingerprint


def test_sizes_may_be_numpys_integers():
    sizes = 50_000, 50_000, 1  # the square of the first passes 32 bits
    assert generate(*np.int32(sizes)).fingerprint == generate(*sizes).fingerprint


@pytest.mark.parametrize(
    "size", [(10, 20, 1), (100, 4000, 1), (100, 200, 0), (10**9, 10**13, 64), (1e3, 1e4, 4)]
)
def test_an_impossible_graph_is_refused(size):
    with pytest.raises(OddnodeError, match="Ask for"):
        generate(*size)


def test_injection_leaves_no_events_that_contradict_its_edges():
    graph = clean_graph()
    ends, relation = (graph.edges.sources(), graph.edges.indices), Relation("payments", amount="sum")
    events = Events.from_rows(graph.n_nodes, *ends, [relation], values={"sum": np.arange(len(ends[0]))})
    planted = inject(graph.replace(events=events), "subtle")
    assert planted.events is None and any("sum" in column.name for column in planted.columns)
