from itertools import combinations, pairwise

import numpy as np
import pytest
from explain.given import flagging
from graphs import communities, planted_graph, word_graph
from hypothesis import given
from hypothesis import strategies as st

from oddnode import Graph, OddnodeError, find_groups, rank_edges, score_table
from oddnode.explain import explain


def groups_among(pairs, suspicious=()):
    """The groups when every end of `pairs` is flagged, in a graph with plenty of ordinary edges besides."""
    n = np.max(pairs) + 1
    graph = Graph.from_edges(*np.transpose([*pairs, *pairwise(range(n, n + 100))]), n + 100, np.ones(n + 100))
    ends = zip(graph.edges.sources(), graph.edges.indices, strict=True)
    scores = np.array([(a, b) in suspicious or (b, a) in suspicious for a, b in ends], float)
    return sorted(
        sorted(group.nodes) for group in find_groups(flagging(graph, range(n), edge_scores=scores), graph)
    )


def test_one_edge_neither_merges_two_rings_nor_makes_a_member():
    pairs = [*combinations(range(5), 2), *combinations(range(5, 9), 2), (0, 5), (1, 9), (6, 9)]
    assert groups_among(pairs) == [[0, 1, 2, 3, 4], [5, 6, 7, 8]]


def test_a_cycle_is_a_ring_without_its_tail():
    assert groups_among([*pairwise(range(8)), (0, 4)]) == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize("length", [2, 9, 1000])
def test_a_chain_is_no_ring(length):
    assert groups_among(list(pairwise(range(length)))) == []


def test_an_odd_node_and_its_innocent_neighbours_are_no_ring():
    spokes = [(0, rim) for rim in range(1, 6)]
    assert groups_among([*spokes, *pairwise(range(1, 6))], suspicious=spokes) == []


def test_a_triangle_of_suspicious_edges_is_a_ring():
    triangle = list(combinations(range(3), 2))
    assert groups_among(triangle, suspicious=triangle) == [[0, 1, 2]]


def test_a_group_agrees_with_the_table():
    graph, clique = planted_graph(), communities(planted=True).clique
    model = flagging(graph, clique)
    (group,), table = find_groups(model, graph), score_table(model, graph)
    assert (group.number, group.nodes, group.edges, group.density) == (1, clique.tolist(), 28, 1)
    assert table["node"][table["group"] == 1].tolist() == group.nodes
    assert table["reason"][0].startswith("in a ring of 8 flagged nodes (group 1), linked to all the others")


@pytest.mark.parametrize("make", [planted_graph, word_graph])
def test_without_edge_scores_unlike_ends_rank_first(make):
    graph, planted = make(), np.flatnonzero(make().labels)
    edges = rank_edges(flagging(graph, []), graph)
    at_planted = np.isin(edges["source"], planted) | np.isin(edges["target"], planted)
    assert np.median(edges["rank"][at_planted]) < 0.3 * graph.n_edges


@given(st.integers(0, 99), st.integers(0, 70))
def test_each_edge_is_ranked_once_by_the_mean_of_its_two_scores(seed, top):
    rng = np.random.default_rng(seed)
    graph = Graph.from_edges(*rng.integers(0, 15, (2, 60)), 15, np.ones(15))
    scores = rng.integers(0, 4, 2 * graph.n_edges).astype(np.float32)
    model, dense = flagging(graph, [1], edge_scores=scores), graph.edges.matrix(scores).toarray()
    edges = rank_edges(model, graph)
    assert sorted(zip(edges["source"], edges["target"], strict=True)) == list(
        zip(*np.triu(graph.adjacency.toarray()).nonzero(), strict=True)
    )
    assert edges["score"].tolist() == ((dense + dense.T) / 2)[edges["source"], edges["target"]].tolist()
    assert (np.diff(edges["score"]) <= 0).all()
    assert all(
        np.array_equal(best, edges[name][:top]) for name, best in rank_edges(model, graph, top=top).items()
    )
    assert all(
        2 * link.score == (dense + dense.T)[1, link.neighbour] for link in explain(model, graph, 1).edges
    )


def test_a_negative_number_of_edges_is_refused():
    with pytest.raises(OddnodeError, match="top is -1"):
        rank_edges(flagging(planted_graph(), []), planted_graph(), top=-1)


def test_a_hub_is_explained_from_a_sample_and_says_so():
    n = 20_000
    graph = Graph.from_edges(np.zeros(n - 1, int), np.arange(1, n), n, np.append(500, np.ones(n - 1)))
    found = explain(flagging(graph, [0]), graph, 0)
    assert found.reason == "unusual value: x0 is 500 (neighbours: about 1)"
    assert (found.degree, len(found.edges)) == (n - 1, 16)
