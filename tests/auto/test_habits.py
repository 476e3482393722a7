"""Habits: an event against its node's own past."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from graphs import data_file
from hypothesis import given, settings
from hypothesis import strategies as st

import oddnode
from oddnode import Auto, OddnodeError, event_table, read_graph, score_table
from oddnode.detectors.auto.habits import SUMMARY, arrivals
from oddnode.graph import Category
from oddnode.kernels.keys import keys_of
from oddnode.metrics import roc_auc

DAY, HOUR = 86_400, 3_600


def card_log(seed=0, cards=800, days=30):
    """Daytime shopping at home, some holidays, and five cards that are used abroad one night."""
    rng = np.random.default_rng(seed)
    who, size = rng.integers(cards, size=cards * days * 2 // 3), rng.lognormal(0, 0.5, cards)
    size[:5] = 1
    shops = rng.integers(100, size=(cards, 8))
    home = {
        "card": who,
        "shop": shops[who, rng.integers(8, size=len(who))],
        "time": rng.integers(days, size=len(who)) * DAY + rng.normal(14, 3, len(who)).clip(0, 23.9) * HOUR,
        "amount": size[who] * rng.lognormal(3.3, 0.6, len(who)),
        "country": "GB",
        "status": rng.choice(["approved", "declined"], len(who), p=[0.97, 0.03]),
    }
    away = np.repeat(np.arange(100, 140), 8)
    holidays = {
        "card": away,
        "shop": rng.integers(100, 130, len(away)),
        "time": (np.repeat(rng.uniform(0, days - 6, 40), 8) + rng.uniform(0, 6, len(away))) * DAY,
        "amount": size[away] * rng.lognormal(3.3, 0.6, len(away)),
        "country": "BR",
        "status": "approved",
    }
    stolen = {
        "card": np.repeat(range(5), 4),
        "shop": rng.integers(100, 130, 20),
        "time": np.repeat(rng.integers(days - 9, days, 5), 4) * DAY + np.tile([3, 3.2, 3.5, 3.8], 5) * HOUR,
        "amount": rng.uniform(150, 300, 20),
        "country": "BR",
        "status": ["approved", "approved", "declined", "declined"] * 5,
    }
    log = pd.concat([pd.DataFrame(part).assign(fraud=part is stolen) for part in (home, holidays, stolen)])
    log = log.sort_values("time", ignore_index=True)
    return pd.DataFrame(
        {
            "transaction_id": [f"T{row}" for row in range(len(log))],
            "payer": "c" + log.card.astype(str),
            "payee": "s" + log.shop.astype(str),
            "time": pd.Timestamp("2026-03-02") + pd.to_timedelta(log.time.round(), unit="s"),
            "amount": log.amount.round(2),
        }
    ).join(log[["country", "status", "fraud"]])


@pytest.fixture(scope="module")
def cards():
    log = card_log()
    graph = read_graph(log, event_label="fraud")
    return log, graph, Auto().fit(graph)


def test_stolen_cards_lead_and_holidays_do_not(cards):
    log, graph, model = cards
    table = event_table(model, graph)
    assert set(table["id"][:20]) == set(log.transaction_id[log.fraud])
    assert table["flagged"][:20].all() and table["flagged"].sum() <= 22
    assert graph.ids[model.result_.flagged].tolist() == ["c0", "c1", "c2", "c3", "c4"]


def test_the_reason_names_the_country_the_hour_the_declines_and_the_usual_amount(cards):
    _, graph, model = cards
    for reason in score_table(model, graph)["reason"][:5]:
        for words in ("country BR", "always GB", " at 03:", "2 of 4 declined", "usually under"):
            assert words in reason


def test_the_table_of_events_leads_back_to_every_row(cards):
    log, graph, model = cards
    table = pd.DataFrame({name: column.tolist() for name, column in event_table(model, graph).items()})
    assert list(table)[:7] == ["table", "row", "id", "source", "target", "time", "amount"]
    assert table.score.is_monotonic_decreasing and table["rank"].tolist() == list(range(1, len(log) + 1))
    assert table.reason.str.len().all() and not (table.flagged & (table.reason == "nothing stands out")).any()
    ours = table.sort_values("row")[["id", "source", "target", "time", "amount"]]
    assert ours.values.tolist() == log[["transaction_id", "payer", "payee", "time", "amount"]].values.tolist()


def test_the_worst_edges_are_those_of_the_worst_events(cards):
    log, graph, model = cards
    edges = oddnode.rank_edges(model, graph, top=10)
    planted = {frozenset(pair) for pair in log[log.fraud][["payer", "payee"]].values.tolist()}
    assert set(map(frozenset, zip(edges["source"], edges["target"], strict=True))) <= planted


def test_labels_change_no_score(cards):
    log, _, model = cards
    blind = Auto().fit(read_graph(log.drop(columns="fraud")))
    np.testing.assert_array_equal(blind.result_.event_scores, model.result_.event_scores)


def test_a_saved_model_explains_itself_without_scoring_again(cards, tmp_path, monkeypatch):
    _, graph, model = cards
    model.save(tmp_path / "model")
    loaded = oddnode.load(tmp_path / "model")
    np.testing.assert_array_equal(event_table(loaded, graph)["score"], event_table(model, graph)["score"])
    monkeypatch.delattr(Auto, "_inquire")
    assert [each.text for each in loaded.result_.findings] == [each.text for each in model.result_.findings]
    assert (
        "country BR" in oddnode.explain.case.Case(loaded, graph).findings.at(graph.positions("c0")[0])[0].text
    )


def test_a_model_of_a_short_log_finds_fraud_in_a_long_one():
    short, long = (read_graph(card_log(1, 400, days).drop(columns="fraud")) for days in (12, 120))
    result = Auto().fit(short).assess(long)
    assert {"c0", "c1", "c2", "c3", "c4"} <= set(long.ids[result.flagged]) and result.flagged.sum() <= 7


def test_a_method_without_event_scores_says_so(cards):
    _, graph, _ = cards
    with pytest.raises(OddnodeError, match="does not score events"):
        event_table(oddnode.LOF().fit(graph), graph)


def arriving(events, rows):
    """These rows of the events, as a monitor would pass them."""
    columns = {
        name: getattr(events, name)[rows] for name in ("sources", "targets", "times", "amounts", "marks")
    }
    categories = {name: Category(codes[rows], levels) for name, (codes, levels) in events.categories.items()}
    relations = {"relation_codes": events.relation_codes[rows], "relations": events.relations}
    return SimpleNamespace(**columns, **relations, categories=categories, dated=True)


@settings(max_examples=10)
@given(st.lists(st.integers(0, 6000), max_size=5))
def test_but_for_fashion_a_stream_in_any_batches_gives_the_evidence_of_the_whole_log(cards, cuts):
    _, graph, model = cards
    events, habits = graph.events, model.habits
    order = np.argsort(events.times, kind="stable")[:6000]
    summaries, keys = np.zeros(graph.n_nodes, SUMMARY), keys_of(graph.ids)
    with mock.patch.object(arrivals, "follow", lambda _, log: np.zeros((len(log.sources), 1), np.float32)):
        batches = [
            habits.judge(arriving(events, rows), summaries, keys, None)
            for rows in np.split(order, sorted(cuts))
        ]
    streamed = np.concatenate(
        [each.replay("sent", np.arange(len(each.scores)))[2]["own"] for each in batches]
    )
    np.testing.assert_array_equal(streamed, habits.features(events)["break with the source's habits"][order])


def noise(shape, seed):
    rng = np.random.default_rng(seed)
    n_nodes, n_events = (200, 20_000) if shape == "busy" else (2000, 20_000)
    weights = rng.pareto(1.2, (2, n_nodes)) + 0.1 if shape == "hubs" else np.ones((2, n_nodes))
    payers, payees = (rng.choice(n_nodes, n_events, p=each / each.sum()) for each in weights)
    seconds, amounts = rng.uniform(0, 30 * DAY, n_events), rng.lognormal(4, 1, n_events)
    if shape == "heavy tails":
        amounts = 10 * (1 + rng.pareto(1.1, n_events))
    if shape == "own sizes":
        amounts = rng.lognormal(3, 1.5, n_nodes)[payers] * rng.lognormal(
            0, rng.uniform(0.2, 1.2, n_nodes)[payers]
        )
    if shape == "sessions":
        visit = rng.integers(n_events // 3, size=n_events)
        payers, seconds = payers[visit], seconds[visit] + rng.exponential(600, n_events)
    rows = {"payer": payers, "payee": payees, "time": 1.77e9 + seconds.round(), "amount": amounts.round(2)}
    rows["country"] = np.array(list("ABCDEFGHIJKL"))[rng.zipf(2.5, n_events) % 12]
    return read_graph(rows | {"status": rng.choice(["approved", "declined"], n_events, p=[0.95, 0.05])})


SHAPES = ["even", "busy", "hubs", "heavy tails", "own sizes", "sessions"]


@pytest.mark.parametrize("seeds", [range(1), pytest.param(range(1, 20), marks=pytest.mark.slow)])
@pytest.mark.parametrize("shape", SHAPES)
def test_noise_earns_at_most_three_flags(shape, seeds):
    assert max(Auto().fit(noise(shape, seed)).labels_.sum() for seed in seeds) <= 3


@pytest.mark.slow
def test_loud_addresses_are_flagged_and_most_takeovers_are_in_the_top_200():
    graph = read_graph(data_file("logs/logins/logins.csv.gz"), link_on=["ip", "device"])
    answers = pd.read_csv(data_file("logs/logins/answers.csv"))
    nodes, result = answers.set_index("typology").node, Auto().fit(graph).result_
    assert nodes["taken_over"].isin(graph.ids[result.order[:200]].tolist()).mean() > 0.5
    flagged = {node.split()[-1] for node in graph.ids[result.flagged].tolist()}
    assert nodes["stuffing_ip_loud"].isin(flagged).all()
    assert not nodes[["ok_carrier", "ok_office"]].isin(flagged).any()


@pytest.mark.slow
def test_a_clique_in_a_tiny_dense_graph_is_flagged():
    graph = oddnode.inject(read_graph(data_file("graphs/disney.mat")), seed=0)
    model, in_clique = Auto().fit(graph), graph.label_kinds["structure"] == 1
    assert model.labels_[in_clique].all() and roc_auc(in_clique, model.decision_scores_) > 0.95
