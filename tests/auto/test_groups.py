"""Lockstep, blocks, bursts, waking and shared identifiers: found, and silent on look-alikes."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from banks import bank_graph, planted
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import spatial
from sklearn.metrics import average_precision_score
from towns import HOUR, MINUTE, SECOND, flags, graph_of, named, rows, town

from oddnode import Auto, find_groups, generate_bank, read_graph
from oddnode.detectors.auto.evidence import block

KINDS = ["burst", "waking", "lockstep", "block", "shared_identifier"]


def without(log, nodes, start, stop):
    return log[~((log.payer.isin(nodes) | log.payee.isin(nodes)) & log.time.between(start, stop))]


def waves(rng, members, days, n_targets=100):
    """On each of these days all members pay one shop, within seconds."""
    times = np.repeat(days, len(members)) + rng.uniform(0, 20 * SECOND, len(members) * len(days))
    shops = named("shop", rng.integers(n_targets, size=len(days)).repeat(len(members)))
    return rows(np.tile(members, len(days)), shops, times, rng.lognormal(3.3, 0.8, len(times)).round(2))


def spree(rng, payer, day, count=12, length=HOUR):
    payees = named("p", rng.choice(np.arange(500, 1000), count, replace=False))
    return rows(payer, payees, day + rng.uniform(0, length, count), rng.lognormal(3.3, 0.8, count).round(2))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


# Lockstep


def test_couples_who_shop_together_are_households(rng):
    log = town(rng)
    first = log[log.payer.isin(named("p", range(0, 400, 10))) & log.payee.str.startswith("shop")]
    later = first.time + rng.uniform(10, 90, len(first)) * SECOND
    second = rows(first.payer + "b", first.payee, later, rng.lognormal(3.3, 0.8, len(first)).round(2))
    assert len(flags(graph_of(log, second))) <= 3


@pytest.mark.parametrize("n_before", [300, 1000])
def test_lockstep_is_found_however_many_events_came_before(rng, n_before):
    bots = named("bot", range(4))
    before = rows(
        bots.repeat(n_before), named("shop", rng.integers(100, size=4 * n_before)), np.zeros(4 * n_before)
    )
    before["time"] = rng.integers(15, size=len(before)) + rng.triangular(7, 14, 23, len(before)) * HOUR
    graph = graph_of(
        town(rng), before, waves(rng, bots, rng.integers(16, 30, 30) + rng.uniform(0.4, 0.8, 30))
    )
    model = Auto().fit(graph)
    found = flags(graph, model=model)
    assert set(found) == set(bots) and all("in lockstep with bot" in reason for reason in found.values())
    assert [(group.kind, set(group.nodes)) for group in find_groups(model, graph)] == [
        ("lockstep", set(bots))
    ]


def test_a_large_farm_is_one_group(rng):
    bots = named("p", range(0, 1400, 7))
    farm = waves(rng, bots, rng.integers(1, 29, 10) + rng.uniform(0.4, 0.8, 10))
    graph = graph_of(town(rng, n_people=3000), farm)
    (group,) = find_groups(Auto(kinds=["lockstep"]).fit(graph), graph)
    assert set(group.nodes) == set(bots)


def test_lockstep_scores_alike_in_a_month_and_in_half_a_year():
    bots, strengths = named("p", range(0, 50, 10)), []
    for days in (30, 180):
        rng = np.random.default_rng(1)
        farm = waves(rng, bots, days - rng.integers(1, 10, 10) + rng.uniform(0.4, 0.8, 10))
        graph = graph_of(town(rng, days, 400), farm)
        result = Auto(kinds=["lockstep"]).fit(graph).result_
        assert set(graph.ids[result.flagged].tolist()) == set(bots)
        strengths.append(np.median(result.measures["lockstep"][result.flagged]))
    assert strengths[1] == pytest.approx(strengths[0], rel=0.3)


def test_colleagues_who_share_a_bus_and_a_canteen_are_not_in_lockstep(rng):
    colleagues, days = named("p", range(0, 50, 10)), np.arange(30).repeat(5)
    daily = (
        rows(np.tile(colleagues, 30), place, days + hour * HOUR + rng.uniform(0, 2 * MINUTE, 150), 3.0)
        for place, hour in (("shop1", 8), ("shop2", 12))
    )
    assert not flags(graph_of(town(rng), *daily), ["lockstep"])


def test_a_search_that_crowds_cut_short_says_so(rng):
    rush = rows(named("p", rng.integers(1000, size=20_000)), "shop0", 3.5 + rng.uniform(0, HOUR, 20_000))
    hourly = town(rng).assign(time=lambda log: 3.5 + log.time / 30 * HOUR)
    for log, is_cut in ((town(rng), False), (pd.concat([hourly, rush]), True)):
        notes = Auto(kinds=["lockstep"]).fit(graph_of(log)).result_.notes
        assert any("lockstep was cut short" in note for note in notes) == is_cut


# Bursts


def test_employers_on_pay_day_are_peers_without_a_type_column_and_a_takeover_is_not(rng):
    staff = np.arange(1000)
    salaries = rows(
        named("firm", staff // 40), named("p", staff), 24.25 + staff * SECOND, rng.lognormal(7.6, 0.3, 1000)
    )
    log = town(rng)
    assert not [node for node in flags(graph_of(log, salaries)) if node.startswith("p")]
    found = flags(graph_of(log, salaries, spree(rng, "p7", 12.5)), KINDS)
    assert list(found) == ["p7"] and "burst: paid 12 new counterparties" in found["p7"]


def test_a_clean_banks_payments_alone_flag_no_person():
    bank = generate_bank(4000, seed=12, fraud_share=0)
    graph = read_graph(bank.transactions)
    people = set(bank.accounts["account"][bank.accounts["kind"] == "customer"].tolist())
    assert len(people & set(flags(graph))) <= 3 and len(flags(graph, KINDS)) <= 3


def test_a_burst_covers_each_time_that_it_happened(rng):
    graph = graph_of(town(rng), spree(rng, "p7", 5.5, 20), spree(rng, "p7", 27.5, 10))
    model = Auto(kinds=["burst"]).fit(graph)
    (finding,) = model.result_.findings.at(graph.positions(["p7"])[0])
    assert "in 1 other burst" in finding.text and finding.end - finding.start > 21 * 86_400


def test_a_crowd_raises_the_node_that_it_comes_to_and_does_not_flag_it(rng):
    graph = graph_of(town(rng), rows(named("p", range(100, 160)), "p7", 9.5 + rng.uniform(0, HOUR, 60)))
    result = Auto(kinds=["burst"]).fit(graph).result_
    assert "p7" in graph.ids[result.order[:3]] and not result.flagged.any()


# Waking


def test_newcomers_at_the_usual_pace_are_not_dormant(rng):
    assert len(flags(graph_of(without(town(rng), named("p", range(0, 1000, 100)), 0, 19)))) <= 3


def test_many_newcomers_are_not_dormant_though_a_few_are_busy(rng):
    log = town(rng, 90)
    opened = dict(zip(named("p", range(300)), rng.uniform(10, 89, 300), strict=True))
    is_early = (log.time < log.payer.map(opened)) | (log.time < log.payee.map(opened))
    assert len(flags(graph_of(log[~is_early]), ["waking"])) <= 1


@pytest.mark.parametrize(("days", "silent_from"), [(30, 0), (180, 0), (180, 100)])
def test_waking_needs_weeks_of_silence_and_no_share_of_the_log(rng, days, silent_from):
    log = without(town(rng, days, 600), ["p7"], silent_from, days)
    found = flags(graph_of(log, spree(rng, "p7", days - 4.5, 14, 1.2)), ["waking"])
    assert list(found) == ["p7"] and found["p7"].startswith("dormant until")


def test_a_monthly_rhythm_is_no_dormancy(rng):
    months = (spree(rng, "club", day, 14, 1.2) for day in (1.5, 32.5, 63.5))
    assert not flags(graph_of(town(rng, 70, 600), *months), ["waking"])


def test_dates_without_times_of_day_show_dormancy_and_name_what_they_hide():
    bank = generate_bank(4000, seed=11, fraud_share=0.02)
    dates = bank.transactions | {"timestamp": bank.transactions["timestamp"].astype("datetime64[D]")}
    graph = bank_graph(bank._replace(transactions=dates), links=False)
    model = Auto().fit(graph)
    found, dormant = flags(graph, model=model), graph.ids[planted(bank, graph)["dormant"]].tolist()
    assert np.mean(["dormant until" in found.get(node, "") for node in dormant]) >= 0.7
    assert any("Lockstep" in note and "times of day" in note for note in model.result_.notes)


# Blocks


def neighbourhoods(rng, n_cards=600, n_terminals=1200):
    """Each card pays once at most of the terminals near its home."""
    homes, terminals = rng.random((n_cards, 2)), spatial.KDTree(rng.random((n_terminals, 2)))
    near = terminals.query_ball_point(homes, 0.1)
    cards, used = np.arange(n_cards).repeat([len(each) for each in near]), np.concatenate(near)
    return rows(named("c", cards), named("t", used), rng.uniform(0, 30, len(cards))).sample(
        frac=0.8, random_state=rng
    )


def complete(rng, users, items, repeats=1):
    pairs = np.array(np.meshgrid(users, items)).reshape(2, -1).repeat(repeats, axis=1)
    return rows(*pairs, rng.uniform(0, 30, pairs.shape[1]))


def test_a_block_stands_out_among_neighbourhoods_which_are_none(rng):
    log, users, items = neighbourhoods(rng), named("c", range(20)), named("fake", range(10))
    assert not flags(graph_of(log), KINDS)
    assert set(flags(graph_of(log, complete(rng, users, items)), KINDS)) == {*users, *items}


@pytest.mark.parametrize(("repeats", "is_flagged"), [(1, True), (4, False)])
def test_firms_that_keep_paying_the_same_suppliers_are_no_block(rng, repeats, is_flagged):
    trade = complete(rng, named("firm", range(40)), named("supplier", range(8)), repeats)
    assert ("firm0" in flags(graph_of(town(rng), trade), ["block"])) == is_flagged


def test_towns_that_all_shop_alike_are_the_custom(rng):
    towns = (complete(rng, named(f"c{at}_", range(30)), named(f"t{at}_", range(10))) for at in range(6))
    assert not flags(graph_of(*towns), ["block"])


def test_a_search_for_blocks_that_is_cut_short_says_so(rng, monkeypatch):
    blocks = [complete(rng, named(f"u{at}_", range(8)), named(f"i{at}_", range(8))) for at in range(3)]
    graph = graph_of(town(rng), *blocks)
    for cost, n_flagged in ((block._LINKS_PER_PEELING, 48), (10**9, 16)):
        monkeypatch.setattr(block, "_LINKS_PER_PEELING", cost)
        result = Auto(kinds=["block"]).fit(graph).result_
        assert result.flagged.sum() == n_flagged
        assert any("blocks was cut short" in note for note in result.notes) == (n_flagged < 48)


# Shared identifiers


@cache
def logins():
    """Homes, carriers and offices, and three addresses that each try 100 users in a day."""
    rng = np.random.default_rng(0)
    user = rng.integers(1500, size=20_000)
    ip = np.where(rng.random(len(user)) < 0.25, named("carrier", user * 7 % 11), named("home", user * 5 // 6))
    ip = np.where((user < 180) & (rng.random(len(user)) < 0.4), named("office", user // 30), ip)
    usual = {"user": named("u", user), "device": named("d", user), "ip": ip}
    usual |= {"time": rng.uniform(0, 40, len(user)), "success": rng.random(len(user)) < 0.95}
    loud = {"user": named("u", rng.permutation(1500)[:300]), "device": named("fresh", range(300))}
    loud |= {"ip": named("loud", np.arange(300) // 100), "success": rng.random(300) < 0.06}
    loud["time"] = np.repeat([8, 20, 33], 100) + rng.random(300)
    return pd.DataFrame(usual), pd.DataFrame(loud)


@pytest.mark.parametrize("dropped", [[], ["success"]], ids=["outcomes", "no outcomes"])
def test_loud_addresses_are_flagged_and_carriers_and_offices_are_not(dropped):
    graph = graph_of(*(part.drop(columns=dropped) for part in logins()), link_on=["ip", "device"])
    found = flags(graph)
    assert {"loud0", "loud1", "loud2"} <= set(found) and len(found) <= 6
    assert "was used by 100 nodes within 24 hours" in found["loud0"]
    assert ("attempts failed" in found["loud0"]) == (not dropped)


def test_those_who_got_in_at_a_loud_address_come_next_and_those_only_tried_do_not():
    usual, loud = logins()
    graph = graph_of(usual, loud, link_on=["ip", "device"])
    next_in_line = graph.ids[Auto(kinds=KINDS).fit(graph).result_.order[3 : 3 + loud.success.sum()]]
    assert set(next_in_line.tolist()) == set(loud.user[loud.success])


def test_carriers_are_known_by_their_number_in_a_log_of_one_day():
    usual = logins()[0]
    assert len(flags(graph_of(usual[usual.time < 0.6], link_on=["ip", "device"]), KINDS)) <= 3


def test_a_model_knows_carriers_in_a_stretch_too_short_to_show_them():
    usual, options = logins()[0], {"link_on": ["ip", "device"]}
    model = Auto(kinds=KINDS).fit(graph_of(usual, **options))
    assert not model.patterns(graph_of(usual[usual.time < 0.3], **options)).flagged.any()


def test_a_device_that_many_share_is_seen_when_it_is_an_end(rng):
    sizes = np.concatenate([np.ones(8000, int), np.full(130, 2), np.full(6, 3), rng.integers(3, 10, 80)])
    device = np.arange(len(sizes)).repeat(sizes)
    log = rows(named("u", range(len(device))), named("d", device), rng.uniform(0, 200, len(device)))
    graph = graph_of(log.assign(amount=rng.lognormal(3.5, 0.5, len(log)).round()))
    result, users = Auto().fit(graph).result_, graph.positions(log.payer.to_numpy())
    is_bad, flagged = device >= len(sizes) - 80, result.flagged[users]
    by_count = average_precision_score(is_bad, sizes[device])
    assert average_precision_score(is_bad, result.scores[users]) >= by_count - 0.03
    assert is_bad[flagged].mean() >= 0.8 and flagged[is_bad].mean() >= 0.5 and flagged[~is_bad].mean() < 0.01


def test_shops_are_shared_as_a_rule_even_if_most_are_small(rng):
    shops = rng.zipf(1.3, 8000)
    log = rows(named("u", range(8000)), named("shop", shops), rng.uniform(0, 30, 8000))
    assert "shared_identifier" not in Auto(kinds=KINDS).fit(graph_of(log)).result_.parts


# Noise


def noise(shape, rng):
    if shape == "neighbourhoods":
        return neighbourhoods(rng)
    n_rows, n_nodes = 20_000, 100 if shape == "busy" else 2000
    weights = rng.pareto(1.2, (2, n_nodes)) + 1 if shape == "heavy tails" else np.ones((2, n_nodes))
    payers, payees = (rng.choice(n_nodes, n_rows, p=each / each.sum()) for each in weights)
    days = rng.uniform(0, 365 if shape == "sparse" else 30, n_rows)
    if shape == "sessions":
        session = np.sort(rng.integers(n_rows // 3, size=n_rows))
        payers, days = payers[session], days[session] + rng.exponential(10 * MINUTE, n_rows)
    return rows(named("p", payers), named("p", payees), days, rng.lognormal(4, 1.5, n_rows).round(2))


@pytest.mark.parametrize("shape", ["busy", "heavy tails", "sparse", "sessions", "neighbourhoods"])
@pytest.mark.parametrize("n_seeds", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_noise_earns_about_no_flags(shape, n_seeds):
    for seed in range(n_seeds):
        assert len(flags(graph_of(noise(shape, np.random.default_rng(seed))), KINDS)) <= 3, seed


@given(st.integers(0, 10**6), st.sampled_from([3, 12, 60]), st.sampled_from([0, 0.01, 50]), st.booleans())
@settings(max_examples=10)
@pytest.mark.filterwarnings("error")
def test_any_finding_rests_on_events_of_its_node(seed, n_nodes, days, is_linked):
    rng = np.random.default_rng(seed)
    payers, payees, devices = rng.integers(n_nodes, size=(3, 150))
    times = np.where(rng.random(150) < 0.1, np.nan, days * rng.random(150) ** 4)
    log = rows(named("p", payers), named("p", payees), times, rng.choice([0, 5, 80, np.nan], 150))
    log = log.assign(device=named("d", devices), status=rng.choice(["approved", "declined"], 150))
    graph = graph_of(log, link_on=["device"] * is_linked)
    result = Auto(kinds=KINDS).fit(graph).assess(graph)
    assert np.isfinite(result.scores).all()
    for node in range(graph.n_nodes):
        for finding in result.findings.at(node):
            assert (
                node in graph.events.sources[finding.events] or node in graph.events.targets[finding.events]
            )
