"""Passages, chains, cycles, fans and like amounts: found and told in full, and silent on look-alikes."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from graphs import data_file
from hypothesis import given, settings
from hypothesis import strategies as st
from towns import HOUR, MINUTE, flags, graph_of, named, rows, town

from oddnode import Auto, find_groups, generate_bank, load_dataset, read_graph
from oddnode.detectors.auto.flows.moves import WHOLE
from oddnode.detectors.auto.flows.passages import passages_of_money
from oddnode.detectors.auto.scales import LONG
from oddnode.detectors.auto.timeline import FIRST, STANDING, Timeline

KINDS = ["pass_through", "cycle", "chain", "fan_in_out", "repeated_amount"]
MULES = ["p10", "p60", "p110", "p160", "p210"]
HANDS = ["p20", "p120", "p220", "p320", "p420", "p520"]
DAY = 86_400.0


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def strangers(rng, count):
    return named("p", rng.choice(np.arange(600, 1000), count, replace=False))


def relays(rng, start, delay, purchases=0):
    """Each mule passes on six sums within four days, and may shop in between."""
    for mule in MULES:
        days, sums = start + rng.uniform(0, 4, 6), rng.uniform(300, 900, 6)
        yield rows(strangers(rng, 6), mule, days, sums)
        yield rows(mule, strangers(rng, 6), days + delay, 0.97 * sums)
        between = days.repeat(purchases) + rng.uniform(0, delay, 6 * purchases)
        shops = named("shop", rng.integers(100, size=len(between)))
        yield rows(mule, shops, between, rng.lognormal(2, 0.5, len(between)))


def hand_to_hand(hands=HANDS, start=10.5, delay=0.5, amount=9000.0):
    steps = np.arange(len(hands) - 1)
    return rows(hands[:-1], hands[1:], start + delay * steps, amount * 0.98**steps)


def layering(rng, layers):
    """Each node of a layer splits what it holds among all of the next, two days later."""
    held = {layers[0][0]: 40_000.0}
    for step, (payers, payees) in enumerate(pairwise(layers)):
        for payer in payers:
            for payee, share in zip(payees, rng.dirichlet([4] * len(payees)), strict=True):
                held[payee] = held.get(payee, 0) + 0.98 * share * held[payer]
                yield rows(payer, payee, 15 + 2 * step + rng.random(), 0.98 * share * held[payer])


def finding(model, graph, node, kind):
    (found,) = (each for each in model.result_.findings.at(graph.positions([node])[0]) if each.kind == kind)
    return found


def leaders(model, graph, count):
    return set(graph.ids[model.result_.order[:count]].tolist())


def test_mules_lead_with_like_scores_however_long_the_log(rng):
    scores = []
    for days in (6, 30, 365):
        graph = graph_of(town(rng, days), *relays(rng, days - 6, 20 * HOUR))
        model = Auto().fit(graph)
        assert leaders(model, graph, 5) == set(MULES) and model.labels_[graph.positions(MULES)].all()
        scores.append(np.median(model.decision_scores_[graph.positions(MULES)]))
    assert max(scores) < 3 * min(scores)


def test_purchases_in_between_hide_no_mule(rng):
    found = flags(graph_of(town(rng), *relays(rng, 20, HOUR, purchases=40)))
    assert all("97% of each" in found[mule] for mule in MULES)
    assert len(found) <= len(MULES) + 3  # those who pay the mules break their habits too


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_that_splits_and_merges_is_one_group_ahead_of_car_buyers(seed):
    rng = np.random.default_rng(seed)
    layers = [named("p", 50 * np.array(layer)).tolist() for layer in ([0], [1, 2, 3], [4, 5], [6, 7, 8], [9])]
    cars = rows(strangers(rng, 40), strangers(rng, 40), rng.uniform(0, 30, 40), rng.uniform(3000, 15_000, 40))
    graph, launderers = graph_of(town(rng), cars, *layering(rng, layers)), set(np.concatenate(layers))
    model = Auto().fit(graph)
    assert leaders(model, graph, 10) == launderers
    assert [set(group.nodes) for group in find_groups(model, graph) if group.kind == "chain"] == [launderers]
    reason = flags(graph, model=model)["p200"]
    assert "39,200 went p0 → " in reason and reason.count("→") == 4 and "→ p450 within" in reason


@pytest.mark.parametrize("delay", [0, HOUR, 4])
def test_a_chains_events_come_in_the_order_of_its_path(rng, delay):
    log = pd.concat([town(rng), hand_to_hand(HANDS[::-1], 5.5, delay)])
    graph = graph_of(log)
    model = Auto(kinds=KINDS).fit(graph)
    assert flags(graph, model=model).keys() == set(HANDS)
    found = finding(model, graph, "p220", "chain")
    assert graph.ids[graph.events.targets[found.events]].tolist() == HANDS[-2::-1]
    assert " → ".join(HANDS[::-1]) in found.text


def test_scatter_gather_is_a_chain(rng):
    middle, sums, days = HANDS[1:-1], rng.uniform(3000, 9000, 4), 10 + rng.uniform(0, 2, 4)
    graph = graph_of(town(rng), rows("p20", middle, days, sums), rows(middle, "p520", days + 1, 0.95 * sums))
    found = flags(graph, ["chain"])
    assert found.keys() == set(HANDS) and "and 1 more → p520" in found["p20"]


def test_a_chain_may_change_currency(rng):
    log = pd.concat([town(rng), hand_to_hand()], ignore_index=True)
    in_yen = log.index % 2 == 0
    log = log.assign(currency=np.where(in_yen, "JPY", "EUR"), amount=log.amount * np.where(in_yen, 160, 1))
    assert flags(graph_of(log), KINDS).keys() == set(HANDS)


def test_a_chain_may_pass_through_cash(rng):
    days, sums = rng.uniform(0, 30, (2, 300)), rng.lognormal(4.5, 0.8, (2, 300)).round(-1)
    cash = rows("", strangers(rng, 300), days[0], sums[0]), rows(strangers(rng, 300), "", days[1], sums[1])
    found = flags(graph_of(town(rng), *cash, hand_to_hand([*HANDS[:3], "", *HANDS[3:]])), KINDS)
    assert found.keys() == set(HANDS) and "p220 → cash → p320" in found["p20"]


@pytest.mark.parametrize("undone", ["failed", "reversed"])
def test_failures_and_reversals_move_no_money(rng, undone):
    life, hops = town(rng).assign(status="completed"), hand_to_hand().assign(status="completed")
    hops = hops.assign(status="declined") if undone == "failed" else hops.assign(amount=-hops.amount)
    assert not flags(graph_of(life, hops), KINDS)


def test_a_shop_at_the_end_of_a_chain_is_no_member(rng):
    sales = rows(strangers(rng, 300), "dealer", rng.uniform(0, 30, 300), rng.uniform(6000, 20_000, 300))
    assert flags(graph_of(town(rng), sales, hand_to_hand([*HANDS, "dealer"])), KINDS).keys() == set(HANDS)


def test_a_cycle_is_told_with_its_latest_round(rng):
    circle = [*HANDS[:4], HANDS[0]]
    graph = graph_of(town(rng), hand_to_hand(circle, 3.5), hand_to_hand(circle, 24.5))
    model = Auto(kinds=KINDS).fit(graph)
    found = finding(model, graph, "p120", "cycle")
    assert flags(graph, model=model).keys() == set(circle)
    assert "went round 4 nodes" in found.text and len(found.events) == 8
    assert found.end - found.start == pytest.approx(22.5 * DAY)


def test_structuring_is_told_in_full(rng):
    sums = [900, 960, 970, 930, 910, 910, 930, 960, 980]
    split = rows("p10", ["p700", "p800"] * 4 + ["p700"], np.linspace(15.4, 17.6, 9), sums)
    rent = rows("p10", "p900", [1.5], 950.0)
    found = flags(graph_of(town(rng), split, rent))
    assert "sent 9 payments of 900 to 980, 8,450 in all, to p700, p800 within 3 days" in found["p10"]


def test_cash_deposits_under_a_limit_lead(rng):
    depositors = named("p", rng.integers(500, 1000, 750))
    usual = rows("", depositors, rng.uniform(0, 30, 750), rng.lognormal(5, 1, 750).round(-1))
    split = rows("", np.repeat(MULES[:3], 6), rng.uniform(18, 25, 18), rng.uniform(9000, 9900, 18))
    graph = graph_of(town(rng), usual, split)
    model = Auto().fit(graph)
    assert leaders(model, graph, 3) == set(MULES[:3])
    assert "deposited 6 payments" in finding(model, graph, "p10", "repeated_amount").text


def look_alikes(rng, life):
    topped = life[life.payer.isin(named("p", range(0, 1000, 5)))]
    staff, wages = named("p", range(1000)), rng.lognormal(7.6, 0.3, 1000)
    pay_day = rows(named("firm", np.arange(1000) // 50), staff, 24.25 + np.arange(1000) / DAY, wages)
    rents = rows(staff[::3], named("landlord", np.arange(334) % 7), 24.4 + rng.random(334), 0.9 * wages[::3])
    days = np.arange(30) + 0.5
    return {
        "top-ups": [topped.assign(payer="wallet", payee=topped.payer, time=topped.time - MINUTE)],
        "pay day": [pay_day],
        "rent on pay day": [pay_day, rents],
        "standing orders": [rows("p9", "p10", days[::3], 800.0), rows("p10", "p11", days[::3] + HOUR, 800.0)],
        "a fixed price": [rows("p10", strangers(rng, 12), 10 + rng.uniform(0, 2, 12), 499.0)],
        "a habitual amount": [rows("p10", "p900", days, rng.uniform(900, 990, 30))],
        "dues": [rows(strangers(rng, 20), "p10", 10 + rng.random(20), 25.0), rows("p10", "p11", 12.5, 480.0)],
    }


@pytest.mark.parametrize(
    "case",
    [
        "top-ups",
        "pay day",
        "rent on pay day",
        "standing orders",
        "a fixed price",
        "a habitual amount",
        "dues",
    ],
)
def test_look_alikes_are_not_flagged(rng, case):
    life = town(rng)
    assert not flags(graph_of(life, *look_alikes(rng, life)[case]), KINDS)


def test_top_ups_earn_no_flag_of_any_kind(rng):
    life = town(rng)
    assert len(flags(graph_of(life, *look_alikes(rng, life)["top-ups"]))) <= 3


def test_a_clean_banks_payments_alone_show_no_flow():
    assert not flags(read_graph(generate_bank(4000, seed=3, fraud_share=0).transactions), KINDS)


def test_an_intruders_first_meetings_are_a_chain(rng):
    hosts, count = 200, 20_000
    who = rng.integers(hosts, size=count)
    servers = rng.integers(30, size=(hosts, 4))[who, rng.integers(4, size=count)]
    helped = named("ws", rng.integers(5, hosts, 200))
    path = named("ws", [17, 60, 111, 42, 170]).tolist()
    logins = pd.concat(
        [
            rows(named("ws", who), named("srv", servers), rng.uniform(0, 40, count)),
            rows("ws0", named("ws", range(1, hosts)), 30 + np.arange(hosts - 1) / DAY),  # a scanner
            rows(named("ws", rng.integers(1, 5, 200)), helped, rng.uniform(0, 40, 200)),  # the help desk
            hand_to_hand(path, 25.6, HOUR),
        ]
    )
    graph = graph_of(logins.drop(columns="amount").rename(columns={"payer": "source", "payee": "target"}))
    found = flags(graph, KINDS)
    assert found.keys() == set(path)
    assert f"first meetings: {' → '.join(path)} within 3 hours" in found["ws111"]


def test_most_hosts_of_lateral_movements_are_in_the_top_40():
    graph = read_graph(data_file("logs/logins/hosts.csv.gz"))
    answers = pd.read_csv(data_file("logs/logins/host-answers.csv"))
    lateral = answers.node[answers.typology == "lateral"]
    assert lateral.isin(leaders(Auto().fit(graph), graph, 40)).mean() > 0.5


def noise(rng, shape):
    n_nodes, count = (200, 20_000) if shape == "busy" else (1000, 15_000)
    payers, payees = rng.integers(n_nodes, size=(2, count))
    days, sums = rng.uniform(0, 30, count), rng.lognormal(4, 1, count)
    if shape == "heavy tails":
        sums = 10 + 10 * rng.pareto(1.1, count)
    elif shape == "hubs":
        weights = rng.pareto(1.2, n_nodes) + 0.1
        payers, payees = rng.choice(n_nodes, (2, count), p=weights / weights.sum())
    elif shape == "own sizes":
        sizes = rng.lognormal(0, 1.5, n_nodes)
        sums = sizes[payers] * sizes[payees] * rng.lognormal(4, 0.4, count)
    elif shape == "friends":
        payees = (payers + rng.choice([-3, -2, -1, 1, 2, 3], count)) % n_nodes
    elif shape == "round sums":
        sums = rng.choice([10, 20, 50, 100, 500], count, p=[0.25, 0.35, 0.25, 0.13, 0.02])
    elif shape == "sessions":
        days = rng.uniform(0, 30, (n_nodes, 4))[payers, rng.integers(4, size=count)] + rng.exponential(
            HOUR, count
        )
    return rows(payers, payees, days, sums.round(2))


@pytest.mark.parametrize("seeds", [range(1), pytest.param(range(1, 20), marks=pytest.mark.slow)], ids=str)
@pytest.mark.parametrize(
    "shape", ["busy", "heavy tails", "hubs", "own sizes", "friends", "round sums", "sessions"]
)
def test_noise_shows_about_no_flow(shape, seeds):
    for seed in seeds:
        assert Auto(kinds=KINDS).fit(graph_of(noise(np.random.default_rng(seed), shape))).labels_.sum() <= 3


def test_many_currencies_cost_no_memory(rng):
    life, peaks = town(rng), []
    for n_currencies in (3, 3, 3000):  # the first loads the kernels
        graph = graph_of(life.assign(currency=named("T", rng.integers(n_currencies, size=len(life)))))
        tracemalloc.start()
        Auto(kinds=KINDS).fit(graph)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(graph.events.relations) > 2000 and peaks[2] < 1.2 * peaks[1]


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([3, 10, 60]), st.sampled_from([0.01, 2.0]))
def test_ties_and_passages_are_what_they_claim(seed, n_nodes, spread):
    rng, count = np.random.default_rng(seed), 300
    payers = rng.integers(n_nodes, size=count)
    payees = (payers + rng.integers(1, n_nodes, count)) % n_nodes
    events = graph_of(rows(payers, payees, rng.uniform(0, 60, count), rng.lognormal(5, spread, count))).events
    timeline = Timeline(events, DAY)
    sent = pd.DataFrame({"source": events.sources, "target": events.targets, "day": events.times / DAY})
    ties, sent["level"] = timeline.sent.entries["tie"], timeline.sent.entries["level"]
    days = sent.groupby(["source", "target", "level"]).day
    spans = days.transform("max") - days.transform("min")
    np.testing.assert_array_equal(ties & FIRST > 0, ~sent.duplicated(["source", "target"]))
    np.testing.assert_array_equal(ties & STANDING > 0, (spans > LONG) & (days.transform("size") > 2))

    passages = passages_of_money(timeline)
    assert len(np.unique(passages.hops[["row", "is_out"]])) == len(passages.hops)  # no money is used twice
    for passage, node in enumerate(passages.nodes):
        came, went = passages.rows(passage)
        assert (events.targets[came] == node).all() and (events.sources[went] == node).all()
        assert events.times[came[0]] <= events.times[went[-1]]
        assert WHOLE**3 < events.amounts[went].sum() / events.amounts[came].sum() < WHOLE**-3


@settings(max_examples=15)
@given(st.data())
@pytest.mark.filterwarnings("error")
def test_any_small_log_gets_finite_scores_and_findings_with_events(data):
    count, rng = data.draw(st.integers(1, 150)), np.random.default_rng(data.draw(st.integers(0, 10**6)))
    ends = named("p", rng.integers(data.draw(st.sampled_from([2, 6, 60])), size=(2, count)))
    ends[rng.integers(2, size=count), np.arange(count)] = np.where(rng.random(count) < 0.2, "", ends[0, ::-1])
    times = data.draw(st.sampled_from([[1, 2], [1, np.nan, 1e12], range(1000)]))
    amounts = data.draw(
        st.sampled_from([[9.99], [0, -5, 5], [1e-9, np.nan, 1e300], range(90, 100), 1.3 ** np.arange(30)])
    )
    log = {"payer": ["a", *ends[0]], "payee": ["b", *ends[1]], "time": [5, *rng.choice(times, count)]}
    log |= {"amount": [1, *rng.choice(amounts, count)], "currency": rng.choice(["EUR", "JPY"], count + 1)}
    graph = read_graph(log)
    result = Auto(kinds=KINDS, top_k=graph.n_nodes).fit(graph).result_
    assert np.isfinite(result.scores).all()
    assert all(found.text and len(found.events) for found in result.findings)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["launderlab", "tide"])
def test_flags_on_other_peoples_laundering_are_right(name):
    graph = load_dataset(name, data_file("logs").parent)
    is_flagged = Auto(kinds=KINDS).fit(graph).labels_ == 1
    assert graph.labels[is_flagged & (graph.labels >= 0)].mean() >= 0.9
    assert is_flagged[graph.labels == 1].mean() >= 0.4
