"""What stands out depends on the peers: of the same type, as busy, as dense, and in the same period."""

import numpy as np
import pytest
from banks import bank_graph
from graphs import communities, data_file
from scipy import spatial
from sklearn.metrics import roc_auc_score

from oddnode import Auto, Graph, find_groups, generate_bank, inject, read_graph, score_table
from oddnode.datasets.demo import demo_tables


def reasons(model, graph):
    return score_table(model, graph)["reason"].tolist()


def table_graph(n=300, **columns):
    parts = communities(n)
    numbers = {f"x{at}": column for at, column in enumerate(parts.attributes.T[:4])}
    return read_graph(
        {"source": parts.sources, "target": parts.targets}, {"id": np.arange(n)} | numbers | columns
    )


def demo_graph(payments, accounts):
    return read_graph(payments, accounts, label="is_fraud")


def test_the_one_value_in_a_column_of_zeros_is_first_and_flagged():
    model = Auto().fit(graph := table_graph(limit=1e9 * (np.arange(300) == 17)))
    assert model.result_.order[0] == 17 and model.labels_[17] and "limit is" in reasons(model, graph)[0]


def test_the_one_large_payment_among_equal_ones_is_first_and_flagged():
    parts = communities()
    amount = np.where(np.arange(len(parts.sources)) == 4 * 17, 1e9, 9.99)
    model = Auto().fit(read_graph({"payer": parts.sources, "payee": parts.targets, "amount": amount}))
    assert model.result_.order[0] == 17 and model.labels_.sum() == 1


def test_a_model_of_90_days_flags_a_week_about_as_a_fit_on_it_does():
    bank = generate_bank(1500, days=90, seed=3)
    times = bank.transactions["timestamp"]
    first_week = {
        name: column[times < times[0] + np.timedelta64(7, "D")] for name, column in bank.transactions.items()
    }
    week = bank_graph(bank._replace(transactions=first_week), links=False)
    saved = Auto().fit(bank_graph(bank, links=False)).predict(week)
    assert saved.sum() <= Auto().fit(week).labels_.sum() + 5 and saved[week.labels == 0].mean() <= 0.005


def test_a_column_that_shifted_as_a_whole_is_named_and_flags_nobody():
    balance = np.random.default_rng(0).normal(100, 10, 300)
    result = Auto().fit(table_graph(balance=balance)).assess(table_graph(balance=balance + 500))
    assert any("'balance' has shifted" in note for note in result.notes) and result.flagged.sum() <= 3


@pytest.mark.parametrize("camouflage", [0, 10])
def test_a_block_is_on_top_flagged_and_one_group(camouflage):
    rng, popularity = np.random.default_rng(4), 1 / np.arange(5, 205)
    users = np.repeat(np.arange(520), np.where(np.arange(520) < 500, 6, camouflage))
    products = 10 + rng.choice(200, len(users), p=popularity / popularity.sum())
    users = np.append(users, np.repeat(np.arange(500, 520), 10))
    products = np.append(products, np.tile(np.arange(10), 20))
    graph = read_graph({"user": [f"u{at}" for at in users], "product": [f"p{at}" for at in products]})
    model = Auto().fit(graph)
    (group,) = find_groups(model, graph)
    members = {*(f"u{at}" for at in range(500, 520)), *(f"p{at}" for at in range(10))}
    assert group.kind == "block" and {node.rpartition(":")[2] for node in group.nodes} == members
    assert set(graph.ids[model.result_.order[:30]].tolist()) == set(group.nodes)


def test_a_rare_type_is_compared_with_its_own():
    bank = generate_bank(3000, seed=6, fraud_share=0)
    graph = bank_graph(bank, links=False)
    first_page = Auto().fit(graph).result_.order[:30]
    assert np.isin(first_page, graph.of_type("customer")).mean() >= 0.7


def test_continents_countries_and_the_core_of_hubs_are_not_flagged():
    graph = read_graph(data_file("tables/air-routes-edges.csv"), data_file("tables/air-routes-nodes.csv"))
    model = Auto().fit(graph)
    assert np.isin(model.result_.order[:20], graph.of_type("airport")).mean() >= 0.8
    assert model.labels_.sum() <= 5 and not find_groups(model, graph)


@pytest.mark.parametrize("degree", [8, 20, 50])
def test_a_geometric_graph_holds_no_ring(degree):
    rng = np.random.default_rng(degree)
    points = rng.random((2000, 2))
    pairs = spatial.KDTree(points).query_pairs(np.sqrt(degree / 2000 / np.pi), output_type="ndarray")
    assert Auto().fit(Graph.from_edges(*pairs.T, 2000, rng.normal(size=(2000, 4)))).labels_.sum() <= 2


def test_a_clique_stands_out_where_triangles_are_common_but_knots_are_not():
    graph = inject(read_graph(data_file("graphs/books.mat")).replace(labels=None), "standard", seed=1)
    model = Auto().fit(graph)
    assert model.labels_.sum() >= 40 and graph.labels[model.labels_ == 1].mean() >= 0.75


def test_the_triangles_of_a_social_graph_do_not_drown_its_misfits():
    graph = read_graph(data_file("graphs/blogcatalog_subtle.mat"))
    assert roc_auc_score(graph.labels, Auto().fit(graph).decision_scores_) >= 0.76


def test_a_reason_states_no_date_that_the_data_lacks():
    opened = np.where(np.arange(300) == 17, "2021-03-04", "")
    graph = table_graph(opened=opened)
    assert not any("1970" in reason for reason in reasons(Auto(top_k=300).fit(graph), graph))


def test_without_attributes_reasons_speak_of_links():
    parts = communities(planted=True)
    graph = Graph.from_edges(parts.sources, parts.targets, 300)
    found = reasons(Auto().fit(graph), graph)
    assert "ring" in found[0] and not any("degree" in reason or "clustering" in reason for reason in found)


def test_paying_the_same_value_in_yen_is_no_sign():
    payments, accounts, _ = demo_tables()
    in_yen = np.isin(payments["payer"], accounts["id"][accounts["is_fraud"] == 0][::40])
    amounts = payments["amount"].astype(float) * np.where(in_yen, 160, 1)
    mixed = demo_graph(payments | {"amount": amounts, "currency": np.where(in_yen, "JPY", "EUR")}, accounts)
    tops = (set(Auto().fit(graph).result_.order[:30]) for graph in (mixed, demo_graph(payments, accounts)))
    assert len(set.intersection(*tops)) >= 28


@pytest.mark.slow
def test_columns_of_zeros_change_nothing():
    payments, accounts, _ = demo_tables()
    zeros = {f"flag_{at}": np.zeros(len(accounts["id"])) for at in range(60)}
    plain, padded = (Auto().fit(demo_graph(payments, table)) for table in (accounts, accounts | zeros))
    np.testing.assert_allclose(padded.decision_scores_, plain.decision_scores_, atol=1e-6)
