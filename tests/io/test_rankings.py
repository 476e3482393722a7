"""What a reader leaves out or keeps apart, as the default detector's ranking shows it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from graphs import data_file

from oddnode import Auto, read_graph

N_NODES, N_ROWS = 200, 3000
ROWS = np.arange(N_ROWS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def payments(rng):
    """Ordinary payments, but for those of n17, which are a thousand times as large."""
    payers, payees = rng.integers(0, N_NODES, (2, N_ROWS))
    amounts = rng.lognormal(3, 0.3, N_ROWS).round(2) * np.where(payers == 17, 1000, 1)
    return pd.DataFrame(
        {"from": [f"n{n}" for n in payers], "to": [f"n{n}" for n in payees], "value": amounts}
    )


def ranked(*tables):
    """The ids from the most anomalous down, and those that are flagged."""
    graph = read_graph(*tables)
    result = Auto().fit(graph).result_
    return graph.ids[result.order].tolist(), graph.ids[result.order[result.flagged[result.order]]].tolist()


def test_blocks_serials_and_references_move_nobody(payments, rng):
    others = {
        "Blockno": 18_900_000 + ROWS // 2,
        "booked": 45_300 + ROWS / 50,
        "Beleg": rng.integers(10**7, 10**8, N_ROWS),
    }
    order, flagged = ranked(payments.assign(**others))
    assert order[0] == flagged[0] == "n17"
    assert (order, flagged) == ranked(payments.assign(booked=others["booked"]))


def test_the_host_that_sends_most_is_first_whatever_the_ports(payments, rng):
    flows = payments.set_axis(["id.orig_h", "id.resp_h", "orig_bytes"], axis=1)
    ports = {"id.orig_p": rng.integers(1024, 65535, N_ROWS), "id.resp_p": np.where(ROWS % 99, 53, 60000)}
    assert ranked(flows.assign(ts=1.7e9 + 7.5 * ROWS, **ports))[0][0] == "n17"


def test_nobody_is_flagged_for_paying_in_yen(payments):
    in_yen = payments["from"].isin([f"n{node}" for node in range(100, 130)])
    payments = payments.assign(value=payments["value"] * np.where(in_yen, 160, 1))
    assert ranked(payments.assign(currency=np.where(in_yen, "JPY", "EUR")))[1] == ["n17"]


def test_columns_of_zeros_change_no_ranking(payments, rng):
    nodes = {"id": [f"n{node}" for node in range(N_NODES)], "age": rng.integers(18, 80, N_NODES)}
    zeros = {f"z{at}": np.zeros(N_NODES) for at in range(60)}
    assert ranked(payments, nodes | zeros) == ranked(payments, nodes)


@pytest.mark.parametrize(("name", "n_events"), [("medicare", 40_474), ("bitcoin_alpha", 24_186)])
def test_real_logs_keep_every_event_with_its_time(name, n_events):
    tables = (data_file(f"real/{name}/{table}.csv.gz") for table in ("edges", "nodes"))
    events = read_graph(*tables, label="label").events
    assert (len(events), events.dated, np.isnan(events.times).any()) == (n_events, True, False)


def test_a_saved_model_flags_no_more_90_days_later(payments):
    def days_later(days):
        later = {"Blockno": 18_900_000 + 7200 * days + ROWS // 2, "booked": 45_300 + days + ROWS / 50}
        return read_graph(payments.assign(**later))

    model, graph = Auto().fit(days_later(0)), days_later(90)
    assert graph.ids[model.assess(graph).flagged].tolist() == ["n17"]


def test_a_nodes_date_ranks_alike_as_a_serial(payments, rng):
    nodes, days = {"id": [f"n{node}" for node in range(N_NODES)]}, rng.integers(15_000, 19_000, N_NODES)
    as_dates, as_serials = (
        ranked(payments, nodes | {"opened": opened})
        for opened in (days.astype("datetime64[D]").astype(str), days + 25_569)
    )
    assert (as_serials[0][:10], as_serials[1]) == (as_dates[0][:10], as_dates[1])


def test_a_whale_is_first_whatever_its_tokens_decimals(payments):
    has_18 = (ROWS % 2 == 0) & (payments["from"] != "n17")
    tokens = np.where(has_18, "0x" + "b8" * 20, "0x" + "a6" * 20)
    transfers = payments.assign(value=payments["value"] * np.where(has_18, 1e18, 1e6), token_address=tokens)
    assert ranked(transfers)[0][0] == "n17"


def test_large_deposits_of_cash_come_first(payments, rng):
    usual = payments[payments["from"] != "n17"].assign(time=lambda rows: 1.7e9 + 800 * rows.index)
    depositors = [f"n{node}" for node in (*rng.integers(N_NODES, size=300), *[5] * 6)]
    amounts = [*rng.lognormal(4, 0.5, 300), *rng.uniform(9000, 9900, 6)]
    cash = pd.DataFrame({"to": depositors, "value": amounts, "time": 1.7e9 + rng.integers(2e6, size=306)})
    order, flagged = ranked(pd.concat([usual, cash], ignore_index=True))
    assert order[0] == flagged[0] == "n5"


@pytest.mark.slow
def test_thousands_of_currencies_cost_no_memory_by_the_node(rng):
    def peak(n_currencies):
        rows = {end: rng.integers(10_000, size=30_000) for end in ("from", "to")}
        rows |= {"time": 1.7e9 + 80 * np.arange(30_000), "amount": rng.lognormal(3, 1, 30_000)}
        graph = read_graph(rows | {"currency": [f"T{n}" for n in rng.integers(n_currencies, size=30_000)]})
        Auto().fit(graph)  # compiles what it needs
        tracemalloc.start()
        Auto().fit(graph)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(3000) < 2 * peak(3)
