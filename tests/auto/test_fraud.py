"""Patterns in logs of events: found, named and grouped, in banks of any size, pace and currency."""

from functools import cache

import numpy as np
import pytest
from banks import PHRASES, bank_graph, flag_quality, planted
from graphs import data_file
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

import oddnode
from oddnode import Auto, find_groups, generate_bank, read_graph, score_table
from oddnode.datasets.named import SUITES
from oddnode.explain import explain

TIME_KINDS = ("pass_through", "cycle", "burst", "fan_in_out", "lockstep")


@cache
def usual():
    bank = generate_bank(5000, seed=11, fraud_share=0.025)
    graph = bank_graph(bank)
    return bank, graph, Auto().fit(graph)


def with_payments(bank, **columns):
    return bank._replace(transactions=bank.transactions | columns)


@pytest.mark.parametrize(
    ("shape", "floor", "least_recall"),
    [
        ({"n_accounts": 1000, "days": 14}, 0.9, 0.8),  # its ring of five is too like a family to flag
        ({"n_accounts": 3000, "activity": 3, "amount_scale": 160}, 0.75, 0.75),
        ({"n_accounts": 3000, "days": 120, "pace": 0.3}, 0.6, 0.5),  # slow fraud is the hardest
    ],
    ids=str,
)
def test_planted_accounts_lead_and_are_flagged(shape, floor, least_recall):
    graph = bank_graph(generate_bank(seed=5, **shape))
    model, accounts = Auto().fit(graph), graph.labels >= 0
    assert average_precision_score(graph.labels[accounts], model.decision_scores_[accounts]) >= floor
    precision, recall = flag_quality(model, graph)
    assert precision >= 0.9 and recall >= least_recall


def test_innocent_look_alikes_are_hardly_flagged():
    assert Auto().fit(bank_graph(generate_bank(5000, seed=12, fraud_share=0))).labels_.sum() <= 10


@pytest.mark.slow
def test_subscribers_who_are_billed_together_each_month_are_not_in_lockstep():
    model = Auto().fit(bank_graph(generate_bank(6000, days=120, seed=12, fraud_share=0)))
    assert not np.any(model.part_scores_["lockstep"] > model.threshold_)


@pytest.mark.parametrize(("amounts", "is_named"), [(np.linspace(500, 990, 14), True), ([745] * 14, False)])
def test_gathering_for_one_payout_is_a_fan_unless_it_is_dues(amounts, is_named):
    rng, n_rows = np.random.default_rng(0), 5000
    payers, payees = rng.integers(400, size=(2, n_rows))
    log = {
        "payer": [*payers, *range(14), 999],
        "payee": [*payees, *[999] * 14, 20],
        "time": [*range(n_rows), *range(1000, 1028, 2), 1060],
        "amount": [*rng.lognormal(5, 1, n_rows), *amounts, 0.97 * sum(amounts)],
    }
    graph = read_graph(log)
    table = score_table(Auto().fit(graph), graph)
    assert (str(table["node"][0]) == "999" and table["flagged"][0]) == is_named
    assert ("sent 97% of that sum to 1 payee" in table["reason"][0]) == is_named


@pytest.mark.parametrize("pattern", PHRASES)
def test_each_pattern_is_flagged_and_named(pattern):
    bank, graph, model = usual()
    nodes, table = planted(bank, graph)[pattern], score_table(model, graph)
    reasons = dict(zip(table["node"].tolist(), table["reason"].tolist(), strict=True))
    flagged = graph.ids[nodes[model.labels_[nodes] == 1]].tolist()
    assert len(flagged) >= 0.7 * len(nodes)
    assert np.mean([any(phrase in reasons[node] for phrase in PHRASES[pattern]) for node in flagged]) >= 0.8


def test_a_sign_points_to_the_nodes_own_events():
    bank, graph, model = usual()
    mule = planted(bank, graph)["mule"][0]
    (part,) = (
        each for each in explain(model, graph, graph.ids[mule]).evidence if each.name == "pass_through"
    )
    came, went = np.split(np.array(part.events), 2)
    events = graph.events
    assert (events.targets[came] == mule).all() and (events.sources[went] == mule).all()
    assert (events.times[went] >= events.times[came]).all()
    assert (events.amounts[went] <= 1.002 * events.amounts[came]).all()


def test_sets_that_act_together_come_back_as_groups_of_their_kind():
    bank, graph, model = usual()
    case_of = dict(zip(bank.accounts["account"].tolist(), bank.accounts["case_id"].tolist(), strict=True))
    groups = [group for group in find_groups(model, graph) if group.kind != "ring"]
    assert {"cycle", "lockstep", "shared_identifier"} <= {group.kind for group in groups}
    assert np.mean([len({case_of[node] for node in group.nodes}) == 1 for group in groups]) >= 0.8


def test_shuffled_rows_change_nothing():
    bank, _, model = usual()
    rng = np.random.default_rng(0)
    orders = [rng.permutation(len(next(iter(table.values())))) for table in bank]
    shuffled = [
        {name: column[order] for name, column in table.items()}
        for table, order in zip(bank, orders, strict=True)
    ]
    np.testing.assert_array_equal(Auto().fit(bank_graph(shuffled)).decision_scores_, model.decision_scores_)


def test_shuffled_times_leave_the_time_evidence_nothing():
    bank = usual()[0]
    times = np.random.default_rng(0).permutation(bank.transactions["timestamp"])
    model = Auto().fit(bank_graph(with_payments(bank, timestamp=times)))
    assert sum(np.sum(model.part_scores_[kind] > model.threshold_) for kind in (*TIME_KINDS, "waking")) <= 2


@pytest.mark.parametrize(("n_nodes", "spread"), [(200, 0.3), (200, 2), (30, 0.05), (2000, 1)])
def test_random_payments_show_about_no_pattern(n_nodes, spread):
    rng, n_rows = np.random.default_rng(0), 15 * max(n_nodes, 200)
    payers, payees = rng.integers(n_nodes, size=(2, n_rows))
    amounts = rng.lognormal(3, spread, n_rows).round(2)
    graph = read_graph({"payer": payers, "payee": payees, "time": np.arange(n_rows), "amount": amounts})
    assert Auto().fit(graph).labels_.sum() <= 1


def test_the_units_of_steps_and_of_money_do_not_matter():
    payments = usual()[0].transactions
    minutes = (payments["timestamp"] - payments["timestamp"].min()) // np.timedelta64(1, "m")
    plain, stretched = (
        Auto().fit(read_graph(payments | {"timestamp": steps, "amount": amounts})).labels_
        for steps, amounts in ((minutes, payments["amount"]), (50 * minutes, 1000 * payments["amount"]))
    )
    assert plain.sum() >= 20 and np.sum(stretched != plain) <= 0.05 * plain.sum()


def test_missing_times_and_odd_amounts_cost_only_their_rows():
    bank, rng = usual()[0], np.random.default_rng(0)
    times, amounts = bank.transactions["timestamp"].copy(), bank.transactions["amount"].copy()
    times[rng.random(len(times)) < 0.03] = np.datetime64("NaT", "s")
    amounts *= rng.choice([1, 0, -1, np.nan], len(amounts), p=[0.94, 0.02, 0.02, 0.02])
    graph = bank_graph(with_payments(bank, timestamp=times, amount=amounts))
    assert min(flag_quality(Auto().fit(graph), graph)) >= 0.75


def test_a_log_of_one_day_flags_few_honest_accounts():
    graph = bank_graph(generate_bank(3000, days=1, seed=2))
    honest = np.intersect1d(graph.of_type("customer"), np.flatnonzero(graph.labels == 0))
    assert Auto().fit(graph).labels_[honest].mean() <= 0.002


@given(st.data())
@pytest.mark.filterwarnings("error")
def test_any_small_log_gets_finite_scores_and_reasons(data):
    n_rows, rng = data.draw(st.integers(1, 200)), np.random.default_rng(data.draw(st.integers(0, 10**6)))
    ends = rng.integers(data.draw(st.sampled_from([2, 5, 40])), size=(2, n_rows))
    times = data.draw(st.sampled_from([[5], [1, 2], [1, np.nan, 1e12], range(1000)]))
    amounts = data.draw(st.sampled_from([[9.99], [0, -5, 5], [1e-9, np.nan, 1e300], range(90, 100)]))
    log = {
        "time": np.append(5, rng.choice(times, n_rows)),
        "amount": np.append(1, rng.choice(amounts, n_rows)),
    }
    graph = read_graph({"payer": np.append(0, ends[0]), "payee": np.append(1, ends[1])} | log)
    model = Auto(top_k=graph.n_nodes).fit(graph)
    assert all(np.isfinite(part).all() and (part >= 0).all() for part in model.part_scores_.values())
    assert all(score_table(model, graph)["reason"])
    assert all(found.text and np.all(found.events < len(graph.events)) for found in model.result_.findings)


@pytest.mark.slow
def test_the_bank_month_meets_its_figures():
    data = data_file("bank").parent
    graph = oddnode.load_dataset("bank", data)
    models, accounts = [Auto(random_state=seed).fit(graph) for seed in range(5)], graph.labels >= 0
    assert average_precision_score(graph.labels[accounts], models[0].decision_scores_[accounts]) >= 0.9
    assert min(flag_quality(models[0], graph)) >= 0.8
    assert len(set.intersection(*(set(model.result_.order[:50]) for model in models))) >= 47
    assert Auto().fit(oddnode.load_dataset("bank_clean", data)).labels_.sum() <= 0.001 * accounts.sum()


@pytest.mark.slow
def test_the_real_suite_meets_its_figures():
    found = []
    for name in SUITES["real"]:
        graph = oddnode.load_dataset(name, data_file("real").parent)
        labelled = graph.labels >= 0
        models = (Auto(random_state=seed).fit(graph) for seed in range(3))
        found.append(min(roc_auc_score(graph.labels[labelled], m.decision_scores_[labelled]) for m in models))
    assert np.mean(found) >= 0.70
    assert sum(figure < 0.55 for figure in found) <= 1  # hop_optimism is at chance, as docs/auto.md says
