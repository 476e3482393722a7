"""The SQL of [[rule]] and [[allow]]."""

from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pytest

import oddnode
from oddnode.graph.events import NO_SOURCE
from oddnode.io.rules import with_rules

PAYMENTS = {
    "payer": ["ann", "ann", "bob", "cyd"],
    "payee": ["bob", "cyd", "cyd", "ann"],
    "time": ["2027-01-01 09:00:00", "2027-01-02 03:00:00", "2027-01-02 10:00:00", "2027-01-03 11:00:00"],
    "amount": [5.5, 12_000, 40, 9_000],
}
ACCOUNTS = {"id": ["ann", "bob", "cyd"], "age": [31, 45, None], "trade": ["baker", "agent", "agent"]}


@pytest.fixture(scope="module")
def graph():
    return oddnode.read_graph(PAYMENTS, ACCOUNTS)


def selected(graph, sql):
    [rule] = with_rules(graph, [{"name": "mine", "sql": sql}], []).rules
    amounts = [None if row < 0 else graph.events.amounts[row] for row in rule.events]
    return list(zip(graph.ids[rule.nodes].tolist(), amounts, strict=True))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select * from events where amount >= 9000", [("ann", 12_000), ("cyd", 9_000)]),
        ("select *, target as node from events where hour(time) < 6;", [("cyd", 12_000)]),
        ("select source, sum(amount) from events group by 1 having count(*) > 1", [("ann", None)]),
        ("select * from nodes where age is null", [("cyd", None)]),
        ("select * from (values ('bob'), ('nobody'))", [("bob", None)]),
        ("select e.* from events e join nodes n on source = n.id where age > 40 -- why", [("bob", 40)]),
        ("select * from events where failed or currency = 'EUR'", []),
    ],
)
def test_a_rule_selects_events_or_nodes(graph, sql, expected):
    assert selected(graph, sql) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select source as id from events where amount = 40", [("2", None)]),
        ("select count(*), payer from events where amount = 40 group by payer", [("2", None)]),
        ("select n.id from events e join nodes n on e.source = n.id where amount = 40", [("2", None)]),
        ("select * from nodes where source = 'web'", [("2", None)]),
        ("select id from events where amount = 40", [("2", 40)]),
        ("select transaction_id from events where transaction_id like '3%'", [("2", 40)]),
        ("select e.id from events e join nodes n on e.source = n.id where n.source = 'web'", [("2", 40)]),
        ("select arg_max(id, amount) as id from events", [("1", 12_000)]),
    ],
)
def test_ids_of_nodes_and_of_events_are_told_apart_under_any_name(sql, expected):
    numbered = {"payer": [1, 1, 2, 3], "payee": [2, 3, 3, 1], "transaction_id": [1, 2, 3, 4]}
    graph = oddnode.read_graph(PAYMENTS | numbered, {"id": [1, 2, 3], "source": ["shop", "web", "shop"]})
    assert [(str(node), amount) for node, amount in selected(graph, sql)] == expected


def test_cash_has_no_source_and_stands_for_its_one_node(graph):
    marks = np.where(graph.events.amounts == 9_000, NO_SOURCE, 0).astype(np.uint8)
    with_cash = graph.replace(events=replace(graph.events, marks=marks))
    assert selected(with_cash, "select * from events where source is null") == [("cyd", 9_000)]


@pytest.mark.parametrize("until", [date(2027, 12, 31), "2027-12-31", "2028-01-01T01:00:00+01:00"])
def test_an_allowance_holds_to_the_end_of_its_day(graph, until):
    section = {"nodes": "select id from nodes where trade = 'agent'", "kind": "pass_through", "until": until}
    [allowance] = with_rules(graph, [], [section]).allowances
    assert graph.ids[allowance.nodes].tolist() == ["bob", "cyd"]
    assert allowance.until == datetime(2028, 1, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select * from read_csv('{folder}/list.csv')", "no file"),
        ("select * from '{folder}/list.csv'", "no file"),
        ("copy nodes to '{folder}/out.csv'", "not one query"),
        ("set enable_external_access = true; select 1", "not one query"),
        ("select * from events where amont > 1", r"amont.*events \(.*amount"),
        ("selec 1", "syntax error"),
        ("select 99 as event", "changes the column event"),
    ],
)
def test_bad_sql_gets_one_line_and_touches_no_file(graph, tmp_path, sql, message):
    (tmp_path / "list.csv").write_text("id\nann\n")
    with pytest.raises(oddnode.OddnodeError, match=message) as refusal:
        selected(graph, sql.format(folder=tmp_path))
    assert "'mine'" in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert [path.name for path in tmp_path.iterdir()] == ["list.csv"]


@pytest.mark.parametrize(
    ("rules", "allowances", "message"),
    [
        ([{"sql": "select 1"}], [], "has no name"),
        ([{"name": "a", "sql": "select 1"}] * 2, [], "Two rules are named 'a'"),
        ([], [{"nodes": "select 1", "kind": "burst", "till": 3}], "Did you mean 'until'"),
        ([], [{"nodes": "select 1", "kind": "burst", "until": "soon"}], "Write a date"),
    ],
)
def test_a_bad_section_is_refused(graph, rules, allowances, message):
    with pytest.raises(oddnode.OddnodeError, match=message):
        with_rules(graph, rules, allowances)
