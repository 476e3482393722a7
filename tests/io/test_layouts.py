"""The layouts of well-known exports, each of which could be misread."""

import json

import numpy as np
import pandas as pd
import pytest

from oddnode import OddnodeError, read_graph


def check_payments(graph, payments):
    clean = read_graph(payments)
    assert graph.n_nodes == clean.n_nodes
    for name in ("sources", "targets", "times", "amounts"):
        np.testing.assert_array_equal(getattr(graph.events, name), getattr(clean.events, name))


def test_a_fee_is_not_the_amount_and_every_column_is_accounted_for(payments):
    rows = {
        "ID": "TRANSFER-" + payments.index.astype(str),
        "Status": "COMPLETED",
        "Direction": np.resize(["IN", "OUT"], len(payments)),
        "Created on": payments["time"],
        "Source fee amount": (payments["amount"] / 700).round(2),
        "Source fee currency": "EUR",
        "Source name": payments["payer"],
        "Source amount (after fees)": payments["amount"],
        "Source currency": "EUR",
        "Target name": payments["payee"],
        "Target amount (after fees)": payments["amount"] * 160,
        "Target currency": "JPY",
    } | {f"Spare {at}": None for at in range(15)}
    graph = read_graph(pd.DataFrame(rows))
    check_payments(graph, payments)
    assert graph.events.relations[0].currency == "EUR"
    assert all(name in " ".join(graph.notes) for name in rows)


@pytest.mark.parametrize("has_iban", [lambda names: names == "", lambda names: names < "k3"])
def test_full_columns_and_the_events_own_time_win(payments, has_iban):
    imported = pd.Timestamp("2024-04-02") + pd.to_timedelta(payments.index, "min")
    rows = pd.DataFrame({"created_at": imported, "updated_at": imported, "amount": -payments["amount"]})
    rows["date"] = payments["time"]
    for end, names in (("source", payments["payer"]), ("destination", payments["payee"])):
        rows[f"{end}_name"], rows[f"{end}_iban"] = names, ("NL00" + names).where(has_iban(names))
    check_payments(read_graph(rows), payments)


def test_ends_that_make_no_graph_are_questioned(payments):
    switches = {"origNodeId": payments.index % 2, "destNodeId": payments.index // 2 % 2}
    calls = payments.rename(columns={"payer": "callingPartyNumber", "payee": "calledPartyNumber"})
    pair = "--source-column callingPartyNumber --target-column calledPartyNumber"
    with pytest.raises(OddnodeError, match=f"only 2 nodes of 400 rows.*such as: {pair}"):
        read_graph(calls.assign(**switches))
    phones = {"callingPartyNumber": payments["payer"].str[1:], "calledPartyNumber": payments["payee"].str[1:]}
    assert read_graph(phones).n_nodes == 40
    receipts = {
        "Beleg": "R" + payments.index.astype(str),
        "Kunde": payments["payer"],
        "branch": payments["payee"].str[1:],
    }
    with pytest.raises(OddnodeError, match="a node of every 'Beleg'"):
        read_graph(receipts)


def test_customers_pay_neither_their_own_cards_nor_invoices_their_goods(payments):
    ids = {"customer_id": payments["payer"], "card_id": "c" + payments["payer"], "amount": payments["amount"]}
    with pytest.raises(
        OddnodeError, match=r"each 'card_id' has just one.*such as: \S+ customer_id \S+ Outlet"
    ):
        read_graph(ids | {"Outlet": "m" + payments["payee"]})
    lines = {"InvoiceNo": payments.index // 4 + 1000, "StockCode": payments["payee"]}
    with pytest.raises(OddnodeError, match="Cannot tell two columns"):
        read_graph(lines | {"CustomerID": payments["payer"].str[1:]})


def test_gross_is_the_amount_a_symbol_may_be_no_currency_and_a_dispute_is_no_evidence(payments):
    rows = payments.rename(columns={"amount": "Gross"}).assign(Fee=0.3, Net=payments["amount"] - 0.3)
    kinds = np.resize(["rent", "loan"], len(rows))
    graph = read_graph(rows.assign(k_symbol=kinds, dispute_reason=kinds))
    check_payments(graph, payments)
    assert (len(graph.events.relations), list(graph.events.categories)) == (1, ["k_symbol"])


def test_a_question_shows_every_column_and_the_likely_pairs(payments):
    ids = {"user_id": payments["payer"], "merchant_id": "m" + payments["payee"]}
    ids |= {"card number": "c" + payments["payer"], "device_id": "d" + payments["payer"]}
    with pytest.raises(
        OddnodeError, match=r"'v21'.*such as: --source-column user_id --target-column merchant_id"
    ):
        read_graph(ids | {f"v{at}": payments["amount"] + at for at in range(22)})


def test_each_token_is_a_currency(payments):
    tokens = np.resize(["0x" + "a6" * 20, "0x" + "b8" * 20], len(payments))
    events = read_graph(payments.assign(token_address=tokens)).events
    assert [relation.currency.lower() for relation in events.relations] == sorted(set(tokens))


def test_a_date_in_parts_is_one_time(payments):
    moments = pd.to_datetime(payments["time"]).dt
    parts = {
        "Year": moments.year,
        "Month": moments.month,
        "Day": moments.day,
        "Time": moments.time.astype(str),
    }
    check_payments(read_graph(payments.drop(columns="time").assign(**parts)), payments)


def test_ports_are_categories_and_a_dash_is_no_host(save):
    rows = [
        f"10.0.0.{n % 9} 10.0.1.{n % 7} {40000 + n} {(80, 443)[n % 2]} {n + 50} {1709251209 + n} ACCEPT"
        for n in range(99)
    ]
    header, no_data = "srcaddr dstaddr srcport dstport bytes start action", "- - - - - 1709251209 -"
    graph = read_graph(save("vpc.log", "\n".join([header, *rows, no_data])))
    events = graph.events
    assert (graph.n_nodes, len(events), list(events.values)) == (16, 99, ["bytes"])
    assert {name: levels for name, (_, levels) in events.categories.items()} == {"dstport": ("80", "443")}


def test_wrapped_records_are_read_with_their_ends_named(payments, save):
    records = [
        {"userIdentity": {"arn": payer}, "eventSource": payee, "eventTime": time, "eventID": f"e{row}"}
        for row, time, payer, payee, _ in payments.itertuples()
    ]
    path = save("trail.json", json.dumps({"Records": records}))
    events = read_graph(path, source_column="userIdentity.arn", target_column="eventSource").events
    assert sorted(events.origins(slice(None))[2]) == sorted(record["eventID"] for record in records)


def test_a_total_and_a_hard_space_change_nothing(payments, save):
    payments = payments.assign(payer="Ms " + payments["payer"], payee="Ms " + payments["payee"])
    text = payments.to_csv(index=False)
    check_payments(read_graph(save("e.csv", text + "Total,,,217439.56\n")), payments)
    graph = read_graph(save("e.csv", text.replace("Ms k7", "Ms\xa0k7", 3)))
    check_payments(graph, payments)
    assert any(note.startswith("Merged 1 id") for note in graph.notes)


def test_one_far_unix_time_leaves_the_column_dates(payments):
    seconds = np.append(1_709_251_200 + 600 * np.arange(len(payments) - 1), 4_070_908_800)
    events = read_graph(payments.assign(time=seconds)).events
    assert (events.dated, sorted(events.times)) == (True, seconds.tolist())
    assert not read_graph(payments.assign(time=np.arange(len(payments)) * 200)).events.dated
