"""`sql` in a description, and reading later rows as the first were read."""

import json
import re
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oddnode import OddnodeError, read_graph
from oddnode.cli import run
from oddnode.graph.events import FAILED
from oddnode.io.loading import graph_of, load, read_again
from oddnode.io.opening import Opened
from oddnode.io.schema.description import Description


@pytest.fixture
def described(save, payments):
    """Writes the payments, and a description with this query and these further lines."""

    def write(sql, more="", text=None):
        save("e.csv", text or payments.to_csv(index=False))
        return save("g.toml", f"[[edges]]\npath = 'e.csv'\nsql = {json.dumps(sql)}\n{more}")

    return write


@pytest.mark.parametrize(
    "sql",
    [
        "select * from input where amount > 200 and time >= '2024-03-10'",
        "select payer, payee, time, amount from input i "
        "where amount > 200 and i.time::date >= '2024-03-10' order by 4;",
    ],
)
@pytest.mark.parametrize("spelling", [{}, {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"}])
def test_a_query_sees_numbers_and_dates_and_keeps_row_numbers(described, payments, sql, spelling):
    text = payments.assign(time=pd.to_datetime(payments["time"])).to_csv(index=False, **spelling)
    graph = read_graph(described(sql, text=text))
    chosen = payments[(payments["amount"] > 200) & (payments["time"] >= "2024-03-10")]
    assert graph.fingerprint == read_graph(chosen).fingerprint
    rows = graph.events.origins(slice(None))[1]
    assert payments["amount"][rows - 1].tolist() == graph.events.amounts.tolist()


@pytest.mark.parametrize(
    "sql",
    [
        "select distinct payer, payee from input",
        "select payer, payee, sum(amount) as amount from input group by all",
    ],
)
def test_rows_that_a_query_merges_have_no_number(described, payments, sql):
    events = read_graph(described(sql)).events
    assert len(events) == len(payments.groupby(["payer", "payee"]))
    assert not events.origins(slice(None))[1].any()


def test_a_query_keeps_codes_and_may_parse_text_itself(described):
    text = "a,b,day,cents\n007,7,01/02/24,$150\n7,008,02/02/24,$250\n"
    sql = "select a, b, strptime(day, '%d/%m/%y') as time, cents[2:]::int / 100 as amount from input"
    graph = read_graph(described(sql, text=text))
    assert (graph.ids.tolist(), graph.events.amounts.tolist()) == (["7", "007", "008"], [2.5, 1.5])


@pytest.mark.parametrize(
    ("sql", "more", "message"),
    [
        ("selec * from input", "", "the sql fails .*syntax error"),
        ("select amont from input", "", "the sql fails .*amont.*amount"),
        ("select *, payer::int from input", "", "the sql fails .*Could not convert"),
        ("from read_csv('{folder}/e.csv')", "", "may read no file and no network"),
        ("from glob('{folder}/*')", "", "may read no file and no network"),
        ("from '{folder}/e.csv'", "", "may read no file and no network"),
        ("select *, (from read_text('{folder}/e.csv') select content) from input", "", "may read no file"),
        ("from query('from read_blob(''{folder}/e.csv'')')", "", "may read no file and no network"),
        ("attach '{folder}/other.db'", "", "not one query"),
        ("copy input to '{folder}/copy.csv'", "", "not one query"),
        ("set enable_external_access = true; from input", "", "not one query"),
        ("from input", "sql_types.amount = 'money'", "type of 'amount'"),
        ("from input", "columns.amount = 'debit'", "debit and credit go together"),
        ("from input", "sign = 'direction'\ncolumns.time = 'direction'", "given in two ways"),
    ],
)
def test_a_fault_gets_one_line_and_nothing_is_written(described, tmp_path, capsys, sql, more, message):
    path = described(sql.format(folder=tmp_path), more)
    with pytest.raises(OddnodeError, match=message) as caught:
        read_graph(path)
    assert "g.toml" in str(caught.value)
    assert "\n" not in str(caught.value)
    assert run(["convert", str(path), "-o", str(tmp_path / "graph")]) == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["e.csv", "g.toml"]


def test_a_query_reaches_no_server(described):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(OddnodeError, match="may read no file and no network"):
            read_graph(described(f"from read_csv('http://127.0.0.1:{server.getsockname()[1]}/e.csv')"))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_describe_keeps_a_query_and_the_rules(described, tmp_path):
    rule = "[[rule]]\nname = 'large'\nsql = 'select * from events where amount > 900'\n"
    allowance = "[[allow]]\nnodes = 'select id from nodes'\nkind = 'cycle'\nuntil = 2024-03-09"
    path = described("select * from input where amount > 50", rule + allowance)
    assert run(["describe", str(path), "-o", str(tmp_path / "whole.toml")]) == 0
    first, second = read_graph(path), read_graph(tmp_path / "whole.toml")
    assert (second.fingerprint, second.description) == (first.fingerprint, first.description)
    assert set(second.rules[0].events) == set(np.flatnonzero(second.events.amounts > 900))
    assert second.allowances[0].until == pd.Timestamp("2024-03-10").timestamp()


def test_a_graph_folder_keeps_its_rules_and_description_beside_options(described, tmp_path):
    path = described("from input", "[[rule]]\nname = 'large'\nsql = 'from events where amount > 900'")
    assert run(["convert", str(path), "-o", str(tmp_path / "graph")]) == 0
    first, again = read_graph(path), read_graph(tmp_path / "graph", directed=True)
    assert again.description == first.description
    assert again.rules[0].events.tolist() == first.rules[0].events.tolist()


def test_loading_needs_nothing_but_the_description(payments, save):
    edges = save("e.csv", payments.assign(device="d" + payments["payee"], channel="web").to_csv())
    nodes = save(
        "n.csv", "id,age,vip,kind\n" + "".join(f"k{n},{n},{n % 2},{'ab'[n % 2]}\n" for n in range(40))
    )
    graph = read_graph(edges, nodes, link_on="device")
    with Opened() as opened:
        again = graph_of(load(Description.from_data(json.loads(json.dumps(graph.description))), opened))
    assert again.fingerprint == graph.fingerprint


def test_one_later_row_is_read_as_the_first_were(save):
    header = "user_id;shop_id;date;amount;status;phone;mcc;label\n"
    rows = [
        f"{row % 5};{row % 3};{row + 1:02}/03/2024;{row},50;ok;0171 55{row % 4};742;0\n" for row in range(28)
    ]
    first = read_graph(save("e.csv", header + "".join(rows)), link_on="phone")
    row = "shop_id;user_id;date;amount;status;phone;mcc\n9;8;01/04/2024;1,500;declined;(0171) 559;5411\n"
    graph = read_again(json.loads(json.dumps(first.description)), {"april": save("later.csv", row)})
    events = graph.events
    assert graph.ids.tolist() == ["shop_id 9", "user_id 8", "phone 0171559"]
    assert (events.amounts[0], events.times[0]) == (1.5, pd.Timestamp("2024-04-01").timestamp())
    assert (events.marks[0], events.categories["mcc"].levels) == (FAILED, ("5411",))
    assert events.origins([0])[0].tolist() == ["april"]


def test_later_rows_may_be_none_but_not_of_other_columns(payments):
    description = read_graph(payments).description
    assert len(read_again(description, [payments[:0]]).events) == 0
    with pytest.raises(OddnodeError, match="lacks 'amount' and adds 'sum'"):
        read_again(description, [payments.rename(columns={"amount": "sum"})])


def test_the_manuals_queries_do_what_it_says(described):
    manual = (Path(__file__).parents[2] / "docs/description.md").read_text(encoding="utf-8")
    text = "id,time,payer,payee,amount,code\nt1,1,a,b,250,00\nt1,2,b,c,100,51\n"
    queries = re.findall(r"`(select .*?)`", manual)
    cents, codes, latest = (read_graph(described(sql, text=text)).events for sql in queries)
    assert cents.amounts.tolist() == [2.5, 1]
    assert codes.marks.tolist() == [0, FAILED]
    assert latest.origins(slice(None))[1].tolist() == [2]
