"""An event keeps its row's id, categories and outcome, and means what the file means."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from graphs import data_file
from hypothesis import given, settings
from hypothesis import strategies as st

from oddnode import OddnodeError, read_graph
from oddnode.cli import run
from oddnode.engine.scratch import spilling
from oddnode.graph.events import FAILED, NO_SOURCE, NO_TARGET, REVERSAL
from oddnode.io import write_graph


def category(events, name):
    codes, levels = events.categories[name]
    return np.array([*levels, None])[codes]


def check_origins(graph, tables):
    """Each event's table and row hold its own id, payer and amount."""
    events = graph.events
    for event, (table, row, own_id) in enumerate(zip(*events.origins(slice(None)), strict=True)):
        line = tables[table].iloc[row - 1]
        found = own_id, graph.ids[events.sources[event]], events.amounts[event]
        assert found == (line["transaction_id"], line["payer"], line["amount"])


@pytest.fixture
def cards(payments):
    rows = np.arange(len(payments))
    return payments.assign(
        transaction_id=[f"tx-é{row}" for row in rows],
        country=np.where(rows % 7, "NL", "BR"),
        mcc=np.where(rows % 3, 5411, 742),
        note=[f"thanks for {row}" for row in rows],
    )


WRITERS = {
    "e.csv": lambda frame, path: frame.to_csv(path, index=False),
    "e.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "e.parquet": lambda frame, path: frame.to_parquet(path),
    "e.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "e.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "e.db": lambda frame, path: frame.to_sql("e", sqlite3.connect(path), index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_keeps_the_whole_row(cards, tmp_path, name):
    WRITERS[name](cards, tmp_path / name)
    graph = read_graph(tmp_path / name)
    [table] = graph.events.provenance.tables
    assert table.startswith(name)
    check_origins(graph, {table: cards})
    rows = graph.events.origins(slice(None))[1] - 1
    assert list(graph.events.categories) == ["country", "mcc"]
    assert category(graph.events, "country").tolist() == cards["country"][rows].tolist()
    assert graph.fingerprint == read_graph(cards).fingerprint


def test_rows_lead_back_through_folders_frames_and_a_graph_folder(cards, tmp_path):
    parts = {"a.csv": cards[:100], "b.csv": cards[100:250], "frame": cards[250:]}
    (tmp_path / "days").mkdir()
    for name in ("a.csv", "b.csv"):
        parts[name].to_csv(tmp_path / "days" / name, index=False)
    with spilling():
        graph = read_graph({"days": tmp_path / "days", "frame": parts["frame"]})
    write_graph(tmp_path / "graph", graph)
    for each in (graph, read_graph(tmp_path / "graph"), read_graph(tmp_path / "graph", directed=True)):
        assert (len(each.events), each.fingerprint) == (len(cards), graph.fingerprint)
        check_origins(each, parts)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--ray", "local"]], ids=["alone", "ray"])
def test_event_scores_lead_back_out_of_core_and_through_ray(cards, tmp_path, monkeypatch, options):
    monkeypatch.setattr("oddnode.graph.batches.BATCH", 64)
    monkeypatch.chdir(tmp_path)
    shuffled = cards.sample(frac=1, random_state=0)
    shuffled.to_csv("cards.csv", index=False)
    with spilling():
        assert run(["convert", "cards.csv", "-o", "graph"]) == 0
        assert run(["detect", "graph", "--event-scores", "events.csv", *options]) == 0
    scored = pd.read_csv("events.csv").sort_values("row")
    assert (set(scored["table"]), scored["row"].tolist()) == ({"cards.csv"}, list(range(1, len(cards) + 1)))
    assert scored["id"].tolist() == shuffled["transaction_id"].tolist()
    assert scored["source"].tolist() == shuffled["payer"].tolist()


def test_links_carry_their_row(cards):
    failed = np.arange(len(cards)) % 5 == 0
    log = cards.assign(device=cards["payer"] + "d", success=~failed, fraud=failed[::-1])
    events = read_graph(log, link_on="device", event_label="fraud").events
    links = np.flatnonzero(events.relation_codes == 1)
    _, rows, ids = events.origins(links)
    assert ids.tolist() == log["transaction_id"][rows - 1].tolist()
    assert (events.marks[links] == FAILED).tolist() == failed[rows - 1].tolist()
    assert events.labels[links].tolist() == log["fraud"][rows - 1].tolist()
    assert category(events, "country")[links].tolist() == log["country"][rows - 1].tolist()


@pytest.mark.parametrize("name", ["label", "is_fraud", "attack", "fraud_type", "review"])
def test_a_label_of_events_is_no_evidence_named_or_not(payments, name):
    labelled = payments.assign(**{name: np.where(payments["amount"] > 300, "fraud", "ok")})
    named, unnamed = read_graph(labelled, event_label=f"{name}=fraud"), read_graph(labelled)
    assert named.fingerprint == unnamed.fingerprint == read_graph(payments).fingerprint
    assert named.events.labels.tolist() == (named.events.amounts > 300).tolist()
    assert unnamed.events.labels is None


def test_a_model_that_knew_no_categories_knows_the_graph(cards, payments):
    graph = read_graph(cards)
    assert graph.has_fingerprint(read_graph(payments).fingerprint)
    assert not graph.has_fingerprint(read_graph(cards.assign(country="NL")).fingerprint)


@settings(max_examples=10, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xyz"), st.booleans()), min_size=1),
    st.randoms(),
)
def test_the_order_of_rows_that_differ_only_in_categories_changes_nothing(rows, random):
    def fingerprint(rows):
        frame = pd.DataFrame(rows, columns=["payer", "channel", "success"])
        return read_graph(frame.assign(payee="c", amount=1.5)).fingerprint

    assert fingerprint(rows) == fingerprint(random.sample(rows, len(rows)))


def test_rows_delivered_twice_count_once(cards, save):
    clean = read_graph(cards)
    twice = read_graph(pd.concat([cards, cards[50:90]], ignore_index=True))
    assert twice.fingerprint == clean.fingerprint
    assert "Left out 40 rows that repeat an earlier row, with the same event id." in twice.notes
    later = cards[200:].assign(exported_at="2024-06-01").iloc[:, ::-1]
    overlapping = read_graph([save("a.csv", cards[:300].to_csv()), later])
    assert sorted(overlapping.events.origins(slice(None))[2]) == sorted(cards["transaction_id"])


@pytest.mark.parametrize(
    "change", [{"amount": 1.25}, {"payee": "other"}, {"note": "again"}, {"transaction_id": ""}]
)
def test_rows_that_differ_or_have_no_id_all_stay(cards, change):
    first = cards.assign(transaction_id="") if "transaction_id" in change else cards
    rows = pd.concat([first, cards[:40].assign(**change)], ignore_index=True)
    assert len(read_graph(rows, event_id_column="transaction_id").events) == len(rows)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("status", "Completed", "DECLINED"),
        ("auth_result", "approved", "insufficient_funds"),
        ("success", 1, 0),
        ("is_failed", "no", "yes"),
        ("result", "OK", "timed out"),
        ("gateway_response", "approved", "Do not honor"),
        ("response_code", "00", "51"),
        ("ResultCode", 0, 1),
        ("card_declined", "N", "Y"),
        ("event_type", "payment_succeeded", "payment_failed"),
    ],
)
def test_a_failed_attempt_moves_no_money_and_stays(payments, same, name, good, bad):
    tried = payments[:30].assign(**{name: bad, "amount": 9999.5})
    graph = read_graph(pd.concat([payments.assign(**{name: good}), tried], ignore_index=True))
    assert graph.events.amounts[graph.events.marks == FAILED].tolist() == [9999.5] * 30
    assert (list(graph.events.values), dict(graph.events.categories)) == (["amount"], {})
    same(graph, read_graph(payments))


def test_a_status_that_is_no_outcome_is_a_category(payments):
    for values in ([200, 404], ["single", "married"], ["TX", "OK", "NY"], ["view", "edit", "cancel"]):
        events = read_graph(payments.assign(status=np.resize(values, len(payments)))).events
        assert (list(events.categories), events.marks) == (["status"], None)


@pytest.mark.parametrize("ends", [("payer", "payee"), ("account", "counterparty")])
def test_a_reversal_is_no_second_payment(payments, same, ends):
    undone = payments[:20].assign(amount=-payments["amount"][:20])
    rows = pd.concat([payments, undone]).rename(columns=dict(zip(("payer", "payee"), ends, strict=True)))
    graph = read_graph(rows.reset_index(drop=True))
    assert (graph.events.marks == REVERSAL).tolist() == (graph.events.amounts < 0).tolist()
    same(graph, read_graph(payments))


def test_a_refund_may_be_told_by_its_type_alone(payments, same):
    rows = pd.concat(
        [payments.assign(type="purchase"), payments[:20].assign(type="Refund")], ignore_index=True
    )
    graph = read_graph(rows)
    assert (graph.events.marks == REVERSAL).tolist() == (category(graph.events, "type") == "Refund").tolist()
    same(graph, read_graph(payments))


def test_of_two_outcomes_the_one_that_tells_of_failures_counts(payments):
    results = np.resize(["approved", "approved", "declined", "approved"], len(payments))
    events = read_graph(payments.assign(status="posted", result=results)).events
    assert (list(events.categories), np.count_nonzero(events.marks)) == (["status"], 100)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cvv_result", ["approved", "failed"]),
        ("account_blocked", ["no", "yes"]),
        ("mfa_result", ["MFA completed", "MFA not required", "MFA not required"]),
        ("response_code", [200, 200, 404]),
    ],
)
def test_the_outcome_of_something_else_fails_no_payment(payments, name, values):
    events = read_graph(payments.assign(**{name: np.resize(values, len(payments))})).events
    assert (list(events.categories), events.marks) == ([name], None)


@pytest.mark.parametrize(
    "marked",
    [
        {"approved": ["Y", "N", "Y", "Y"], "is_refund": ["N", "N", "Y", "N"]},
        {"Record Type": ["Settled", "Refused", "Refunded", "Failed payment fee"]},
    ],
)
def test_failures_and_refunds_are_both_found(payments, marked):
    events = read_graph(payments.assign(**{name: cells * 100 for name, cells in marked.items()})).events
    rows = events.origins(slice(None))[1] - 1
    assert events.marks.tolist() == np.array([0, FAILED, REVERSAL, 0])[rows % 4].tolist()


def test_a_negative_weight_stays_a_number(payments):
    events = read_graph(
        payments.drop(columns="amount").assign(weight=np.resize([1, -1], len(payments)))
    ).events
    assert (events.marks, set(events.amounts)) == (None, {1, -1})


def test_cash_is_an_event_of_its_one_node(payments):
    cash = pd.DataFrame(
        {"payer": [None, "k3"], "payee": ["k7", None], "amount": [9500, 20], "time": "2024-03-05 10:00:00"}
    )
    graph, clean = read_graph(pd.concat([payments, cash], ignore_index=True)), read_graph(payments)
    events = graph.events
    found = {
        events.marks[at]: graph.ids[[events.sources[at], events.targets[at]]].tolist()
        for at in events.marks.nonzero()[0]
    }
    assert found == {NO_SOURCE: ["k7", "k7"], NO_TARGET: ["k3", "k3"]}
    assert (graph.n_nodes, graph.n_edges) == (clean.n_nodes, clean.n_edges)


def legs(payments, delay="0s"):
    """A bank's ledger, which has no rows for the accounts of other banks."""
    debits = payments.rename(columns={"payer": "account", "payee": "counterparty"}).assign(side="DR")
    credits = payments.rename(columns={"payee": "account", "payer": "counterparty"}).assign(side="CR")
    is_internal = payments["payer"] < "k5"
    later = (pd.to_datetime(credits["time"]) + pd.Timedelta(delay)).astype(str)
    credits["time"] = later.where(is_internal, credits["time"])
    return pd.concat(
        [debits[is_internal], credits[~is_internal | (payments["payee"] < "k5")]], ignore_index=True
    )


def signed(ledger):
    return ledger["amount"] * np.where(ledger["side"] == "DR", -1, 1)


LEDGERS = {
    "flag": lambda rows: rows,
    "flag and sign": lambda rows: rows.assign(amount=signed(rows)),
    "sign": lambda rows: rows.assign(amount=signed(rows)).drop(columns="side"),
    "columns": lambda rows: rows.assign(
        debit=rows["amount"].where(rows["side"] == "DR"), credit=rows["amount"].where(rows["side"] == "CR", 0)
    ).drop(columns=["side", "amount"]),
    "columns with a unit": lambda rows: LEDGERS["columns"](rows).rename(
        columns={"debit": "Debit (USD)", "credit": "credit_usd"}
    ),
    "any name, other words": lambda rows: rows.assign(
        entry=np.where(rows["side"] == "DR", "outbound", "inbound")
    ).drop(columns="side"),
    "yes or no": lambda rows: rows.assign(is_debit=(rows["side"] == "DR").astype(int)).drop(columns="side"),
    "other party first": lambda rows: rows[["counterparty", "time", "side", "amount", "account"]],
}


@pytest.mark.parametrize("delay", ["0s", "26h"])
@pytest.mark.parametrize("layout", LEDGERS)
def test_a_ledger_is_its_payments(payments, layout, delay):
    payments = pd.concat([payments, payments[:10]], ignore_index=True)  # some are made twice, at one time
    graph = read_graph(LEDGERS[layout](legs(payments, delay)))
    assert graph.fingerprint == read_graph(payments).fingerprint


def test_legs_in_different_files_are_one_event(payments):
    ledger = legs(payments)
    graph = read_graph([ledger[ledger["account"] < "k3"], ledger[ledger["account"] >= "k3"]])
    assert len(graph.events) == len(payments)


def test_a_cards_type_turns_no_payment_round(payments):
    rows = payments.assign(type=np.resize(["debit", "credit"], len(payments)))
    for ends in ({}, {"payer": "customer", "payee": "merchant"}):
        events = read_graph(rows.rename(columns=ends)).events
        assert (list(events.categories), events.marks) == (["type"], None)


def test_a_statement_with_one_owner(save):
    rows = [
        f"R{row:05X},2024-03-01,{row if row % 4 else ''},{'' if row % 4 else -row},p{row % 30}"
        for row in range(1, 201)
    ]
    graph = read_graph(
        save("e.csv", "\n".join(["Receipt No.,Time,Paid In,Withdrawn,Other Party Info", *rows]))
    )
    events, [owner] = graph.events, graph.positions(["account holder"])
    assert graph.n_nodes == 31
    assert sorted(events.amounts[events.sent(owner)]) == list(range(4, 201, 4))
    assert events.origins(events.sent(owner))[1].tolist() == events.amounts[events.sent(owner)].tolist()


@pytest.mark.parametrize(
    ("flag", "message"), [("XX", "'XX' is neither a debit nor"), ("", "direction is unknown")]
)
def test_an_unknown_flag_is_refused(payments, flag, message):
    ledger = legs(payments)
    ledger.loc[7, "side"] = flag
    with pytest.raises(OddnodeError, match=f"row 8, column 'side': .*{message}"):
        read_graph(ledger)


def test_a_few_partial_refunds_make_no_ledger(payments):
    rows = pd.concat([payments, payments[:9].assign(amount=-1.5)], ignore_index=True)
    events = read_graph(rows.rename(columns={"payer": "account", "payee": "counterparty"})).events
    assert events.amounts[events.marks == REVERSAL].tolist() == [-1.5] * 9


def test_a_customer_pays_a_merchant_whichever_column_is_first(payments):
    rows = {"merchant": "m" + payments["payee"], "card_id": payments["payer"], "amount": payments["amount"]}
    graph = read_graph(rows)
    assert set(graph.events.sources) == set(graph.of_type("card"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n_events", "categories"),
    [
        ("sparkov/edges.csv.gz", 207_655, ["category"]),
        ("handbook/edges.csv.gz", 402_681, []),
        ("tide/edges.csv.gz", 686_369, ["kind"]),
        ("launderlab/edges.csv.gz", 57_569, ["channel"]),
        ("amlgentex/edges.csv.gz", 267_015, ["kind"]),
        ("ecommerce/edges.csv.gz", 51_689, []),
        ("logins/hosts.csv.gz", 56_228, ["account"]),
        ("logins/logins.csv.gz", 2 * 94_103, ["country"]),
        ("amlworld_patterns.csv.gz", 3_209, []),
        ("darpa_events.parquet", 4_554_344, []),
        ("logins/referrals.csv.gz", 830, []),
    ],
)
def test_published_logs_keep_every_row(name, n_events, categories):
    link_on = ["ip", "device"] if name.endswith("logins.csv.gz") else []
    events = read_graph(data_file(f"logs/{name}"), link_on=link_on).events
    assert (len(events), list(events.categories)) == (n_events, categories)
    assert len(np.unique(events.provenance.rows)) == n_events // max(len(link_on), 1)
    assert "label" not in events.values


def test_a_column_of_errors_that_is_blank_on_success_marks_the_failures(payments):
    errors = np.resize(["", "", "", "Bad PIN", "", "No error", "", "Technical Glitch", "", ""], len(payments))
    events = read_graph(payments.assign(**{"Errors?": errors})).events
    failed = np.isin(errors, ["Bad PIN", "Technical Glitch"])[events.origins(np.arange(len(events)))[1] - 1]
    np.testing.assert_array_equal(events.marks == FAILED, failed)


def test_not_applicable_is_no_node(payments):
    graph = read_graph(payments.assign(payee=payments.payee.mask(payments.index % 10 == 0, "N/A")))
    assert "N/A" not in graph.ids.tolist()
    assert np.count_nonzero(graph.events.marks == NO_TARGET) == len(payments[::10])
