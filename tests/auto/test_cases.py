"""What ranks first and what is flagged, on small graphs whose truth is known."""

import numpy as np
import pytest
from graphs import build, communities, word_graph
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import oddnode
from oddnode import Auto, Column, Graph, OddnodeError

varied = pytest.mark.parametrize(("seed", "noise"), [(0, 0.5), (1, 0.2), (2, 0.8), (3, 0.35), (4, 0.65)])


def fit(graph):
    return Auto(n_jobs=1).fit(graph)


def top(model, count):
    return set(model.result_.order[:count].tolist())


def add_edges(parts, sources, targets):
    parts.sources, parts.targets = np.append(parts.sources, sources), np.append(parts.targets, targets)


def add_clique(parts, nodes):
    first, second = np.triu_indices(len(nodes), 1)
    add_edges(parts, nodes[first], nodes[second])


@varied
def test_the_planted_nodes_come_first_each_for_its_own_reason(seed, noise):
    parts = communities(seed=seed, planted=True, noise=noise)
    model = fit(build(parts))
    assert top(model, 13) == set(np.flatnonzero(parts.labels))
    assert model.labels_[parts.clique].all() and not model.labels_[parts.labels == 0].any()
    names = np.array(list(model.part_scores_))
    drivers = names[np.argmax(list(model.part_scores_.values()), axis=0)]
    assert set(drivers[parts.swapped]) == {"mismatch"} and set(drivers[parts.clique]) == {"ring"}
    np.testing.assert_allclose(sum(model.part_scores_.values()), model.decision_scores_, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_word_counts_work_too(seed):
    graph = word_graph(seed=seed)
    assert roc_auc_score(graph.labels, fit(graph).decision_scores_) > 0.99


@varied
@pytest.mark.parametrize("columns", [slice(None), slice(3, 4)])
def test_a_clean_graph_has_about_no_flags_and_one_extreme_node_about_one(seed, noise, columns):
    parts = communities(seed=seed, noise=noise)
    assert fit(build(parts)).labels_.sum() <= 1
    parts.attributes[7, columns] += 20
    model = fit(build(parts))
    assert top(model, 1) == {7} and model.labels_[7] and model.labels_.sum() <= 2


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.lognormal(0, 1.5, shape),
        lambda rng, shape: rng.standard_t(3, shape),
        lambda rng, shape: rng.poisson(0.3, shape),
        lambda rng, shape: rng.random(shape) < 0.01,
        lambda rng, shape: (rng.random(shape) < 0.15) / rng.integers(2, 10, shape),
        lambda rng, shape: (rng.random(shape) < 0.02) * rng.lognormal(size=shape),
    ],
    ids=["skewed", "signed", "counts", "rare flags", "mostly zero ratios", "mostly zero amounts"],
)
def test_ordinary_untidy_columns_flag_under_one_percent(draw):
    parts = communities(2000)
    parts.attributes = np.hstack([parts.attributes[:, :4], draw(np.random.default_rng(0), (2000, 3))])
    assert fit(build(parts)).labels_.mean() <= 0.01


@varied
def test_units_and_offsets_do_not_matter(seed, noise):
    parts = communities(seed=seed, planted=True, noise=noise)
    plain = fit(build(parts))
    parts.attributes = parts.attributes * np.geomspace(1e-6, 1e9, 16) + np.geomspace(1e-3, 1e12, 16)
    scaled = fit(build(parts))
    assert spearmanr(plain.decision_scores_, scaled.decision_scores_).statistic > 0.999
    assert top(plain, 13) == top(scaled, 13)


@varied
@pytest.mark.parametrize("links", [30, 100])
def test_busy_hubs_stay_behind_the_planted_nodes(seed, noise, links):
    parts, rng = communities(seed=seed, planted=True, noise=noise), np.random.default_rng(seed)
    hubs = rng.choice(np.flatnonzero(parts.labels == 0), 20, replace=False)
    add_edges(parts, np.repeat(hubs, links), rng.integers(300, size=20 * links))
    model = fit(build(parts))
    assert parts.labels[model.result_.order[:13]].sum() >= 12
    assert not model.labels_[hubs].any() and not top(model, 13) & set(hubs)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("absent", [np.nan, 0])
@pytest.mark.parametrize("users", [50, 200])
def test_neither_of_two_kinds_of_node_is_flagged_wholesale(seed, absent, users):
    rng, attributes = np.random.default_rng(seed), np.full((users + 10, 7), float(absent))
    attributes[:users, :3], attributes[users:, 3:] = (
        rng.normal(40, 10, (users, 3)),
        rng.lognormal(8, 0.5, (10, 4)),
    )
    shops = rng.integers(users, users + 10, 3 * users)
    flagged = fit(Graph.from_edges(np.repeat(np.arange(users), 3), shops, users + 10, attributes)).labels_
    assert flagged[:users].mean() <= 0.04 and flagged[users:].sum() <= 2


@varied
def test_a_node_with_huge_amounts_ranks_first(seed, noise):
    parts, rng = communities(seed=seed, noise=noise), np.random.default_rng(seed)
    amounts = np.where((parts.sources == 7) | (parts.targets == 7), 1e4, rng.normal(10, 1, 1200))
    edges = {"source": parts.sources, "target": parts.targets, "amount": amounts}
    nodes = {"id": np.arange(300)} | {f"c{at}": column for at, column in enumerate(parts.attributes.T)}
    pandas = pytest.importorskip("pandas")
    for table in (pandas.DataFrame(nodes), None):
        assert top(fit(oddnode.read_graph(pandas.DataFrame(edges), nodes=table)), 1) == {7}


@pytest.mark.parametrize("seed", range(3))
def test_one_value_that_is_wrong_for_its_community_ranks_first(seed):
    parts = communities(seed=seed, noise=0.3)
    centres = np.array([parts.attributes[community::5].mean(axis=0) for community in range(5)])
    other, column = np.unravel_index(np.abs(centres - centres[2]).argmax(), centres.shape)
    parts.attributes[7, column] = centres[other, column]
    assert top(fit(build(parts)), 1) == {7}


@varied
def test_a_stray_edge_ranks_above_every_ordinary_one(seed, noise):
    parts = communities(seed=seed, planted=True, noise=noise)
    normal = np.flatnonzero(parts.labels == 0)
    first, second = (normal[normal % 5 == community][0] for community in (0, 1))
    add_edges(parts, first, second)
    graph = build(parts)
    scores = graph.edges.matrix(fit(graph).result_.edge_scores)
    ordinary = scores[normal][:, normal].data
    assert np.mean(ordinary > scores[first, second]) <= 0.02


@pytest.mark.parametrize("kinds", [1, 2, 3])
def test_a_ring_is_found_even_if_its_members_are_alike(kinds):
    parts, ring = communities(1500), 15 * np.arange(10) + np.arange(10) % kinds
    add_clique(parts, ring)
    assert set(np.flatnonzero(fit(build(parts)).labels_)) == set(ring)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("directed", [False, True])
def test_structure_stands_in_for_attributes(seed, directed):
    parts = communities(seed=seed, planted=True)
    pandas = pytest.importorskip("pandas")
    edges = pandas.DataFrame({"source": parts.sources, "target": parts.targets})
    model = fit(oddnode.read_graph(edges, directed=directed))
    assert top(model, 8) == set(parts.clique)


@varied
def test_where_neighbours_are_not_alike_it_says_so_and_leans_on_the_rest(seed, noise):
    parts, rng = communities(seed=seed, planted=True, noise=noise), np.random.default_rng(seed)
    parts.targets[:1200] = rng.integers(300, size=1200)
    parts.attributes[parts.swapped] *= 5
    model = fit(build(parts))
    assert model.trust_["mismatch"] == 0 and "not alike" in model.result_.notes[0]
    assert top(model, 13) == set(np.flatnonzero(parts.labels))


def test_neighbours_that_are_opposites_are_understood():
    rng, side = np.random.default_rng(0), np.arange(400) % 2
    sources = np.repeat(np.arange(400), 4)
    attributes = np.outer(2 * side - 1, np.ones(8)) + 0.5 * rng.normal(size=(400, 8))
    attributes[:4] *= -1
    graph = Graph.from_edges(sources, (sources + 1 + 2 * rng.integers(200, size=1600)) % 400, 400, attributes)
    assert top(fit(graph), 4) == {0, 1, 2, 3}


def with_country(parts, levels, rng):
    codes = np.where(rng.random(len(parts.community)) < 0.1, len(levels) - 1, parts.community)
    parts.attributes = np.column_stack([parts.attributes, codes])
    return [*(f"c{at}" for at in range(16)), Column("country", "category", levels)]


@varied
def test_a_saved_model_flags_about_the_same_share_of_a_larger_graph(seed, noise, tmp_path):
    rng, known = np.random.default_rng(seed), tuple("ABCDEF")
    small = communities(seed=seed, planted=True, noise=noise)
    model = fit(build(small, columns=with_country(small, known, rng)))
    model.save(tmp_path / "model")
    copies = [communities(seed=10 + seed + 5 * at, planted=True, noise=noise) for at in range(5)]
    columns = [with_country(copy, (*known[:5], "new"), rng) for copy in copies][-1]
    sources, targets = (
        np.concatenate([getattr(copy, end) + 300 * at for at, copy in enumerate(copies)])
        for end in ("sources", "targets")
    )
    attributes = np.vstack([copy.attributes for copy in copies])
    large = Graph.from_edges(sources, targets, 1500, attributes[:, ::-1], columns=columns[::-1])
    loaded = oddnode.load(tmp_path / "model")
    assert loaded.predict(large).mean() == pytest.approx(model.labels_.mean(), abs=0.015)
    with pytest.raises(OddnodeError, match="'country', which this graph lacks"):
        loaded.predict(Graph.from_edges(sources, targets, 1500, attributes[:, :16], columns=columns[:16]))
