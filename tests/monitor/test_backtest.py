"""A back-test says what the monitor would have said, and knows nothing before its time."""

import pandas as pd
import pytest
from graphs import data_file
from streams import HISTORY, between, day, frame, in_order, payments, spree

import oddnode
from oddnode.cli import run
from oddnode.monitor import backtest

START = str(day(HISTORY).date())


@pytest.fixture(scope="module")
def labelled():
    return between(payments(), 0, 28)


@pytest.fixture(scope="module")
def accounts(labelled):
    nodes = pd.Series(sorted({*labelled.payer, *labelled.payee}))
    return pd.DataFrame({"id": nodes, "fraud": nodes.isin(["bad card", "bad mule", "p shop 1"])})


@pytest.fixture(scope="module")
def outcome(labelled, accounts):
    graph = oddnode.read_graph(labelled, accounts, label="fraud", event_label="label")
    return backtest(graph, START, "2d", model=oddnode.Auto(random_state=0))


@pytest.mark.slow
def test_it_raises_what_a_monitor_raises_without_the_labels(outcome, monitor, log):
    monitor.update([], sweep=True)
    for at in range(HISTORY, 28, 2):
        monitor.update(between(log, at, at + 2))
    live = frame(monitor.alerts())
    pd.testing.assert_frame_equal(
        frame(outcome.alerts), live[live.raised >= day(HISTORY)].reset_index(drop=True)
    )


def test_its_figures_follow_from_its_alerts(outcome, labelled):
    alerts, figures = frame(outcome.alerts), frame(outcome.figures).set_index("kind")
    assert set(figures.index) == {"all", *alerts.kind}
    assert figures.alerts_a_day["all"] == alerts.alert.nunique() / 8 == outcome.daily["alerts"].mean()
    caught = set(alerts.node) & {"bad card", "bad mule", "p shop 1"}
    assert figures.precision["all"] == len(caught) / alerts.node.nunique()
    assert figures.recall["all"] == len(caught) / 3

    raised = alerts[(alerts.node == "bad mule") & (alerts.kind == "pass_through")].raised.min()
    case = labelled[(labelled.label == 1) & (labelled.time >= day(24))]
    assert figures.delay["pass_through"] == pytest.approx((raised - case.time.min()) / pd.Timedelta(days=1))
    assert figures.amount_after["pass_through"] == pytest.approx(
        case.amount[case.time > raised].sum() / case.amount.sum()
    )


def test_tables_that_overlap_have_their_flags_measured_once(labelled):
    log = between(labelled, 10, 23).drop(columns="transaction_id")
    alone, overlapping = (
        backtest(oddnode.read_graph(tables, event_label="label"), START, "1w").notes[-1]
        for tables in ({"all": log}, {"all": log, "again": between(log, 21, 22)})
    )
    assert alone == overlapping
    assert alone.endswith("recall 1.00.")


@pytest.mark.slow
def test_a_verdict_counts_only_from_its_time(labelled):
    log = in_order(between(labelled, 0, 26), spree("bad card", 25, 1)).drop(columns="label")
    graph = oddnode.read_graph(log)

    def n_alerts(time):
        known = pd.DataFrame({"node": ["bad card"], "label": [1], "time": [time]})
        alerts = frame(backtest(graph, START, "4d", known=known).alerts)
        return len(alerts[(alerts.node == "bad card") & (alerts.kind == "habit")])

    assert (n_alerts(day(24)), n_alerts(day(30))) == (2, 1)
    with pytest.raises(oddnode.OddnodeError, match="when each verdict was given"):
        backtest(graph, START, known={"bad card": True})


@pytest.mark.slow
def test_the_command_measures_each_rule_and_draws_a_plot(labelled, save, tmp_path, capsys):
    rule = '[[rule]]\nname = "<far> away"\nsql = "from events where country = \'BR\'"'
    inputs = [save("log.csv", labelled), save("rules.toml", rule)]
    outputs = ["--alerts", tmp_path / "alerts.parquet", "--report", tmp_path / "report.html"]
    words = ["backtest", *inputs, "--from", START, "--every", "1w", "--event-label", "label", *outputs]
    assert run(list(map(str, words))) == 0
    [line] = (line for line in capsys.readouterr().out.splitlines() if line.startswith("rule “<far> away”"))
    assert line.split()[3:7] == ["1", "0.1", "1", "1.00"]
    assert "rule" in set(pd.read_parquet(tmp_path / "alerts.parquet").kind)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<svg" in page and "&lt;far&gt; away" in page and "<far>" not in page


@pytest.mark.parametrize(
    ("start", "every", "message"),
    [
        ("soon", "1d", "not a time of this log"),
        ("2030-01-01", "1d", "runs from 2026-03-02"),
        (START, "0d", "not the length"),
        (START, "1", "not the length"),
    ],
)
def test_a_wrong_time_gets_one_line(log, start, every, message):
    with pytest.raises(oddnode.OddnodeError, match=message):
        backtest(oddnode.read_graph(log), start, every)


@pytest.mark.slow
def test_a_log_of_steps_is_replayed_in_its_own_unit(log):
    steps = log.assign(time=(log.time - day(0)) // pd.Timedelta(hours=1))
    alerts = frame(backtest(oddnode.read_graph(steps), 24 * HISTORY, 96).alerts)
    assert alerts[alerts.node == "bad card"].start.min() == 24 * 22 + 3


@pytest.mark.slow
def test_alerts_stay_precise_on_a_log_whose_categories_drift():
    folder = data_file("logs/sparkov")
    graph = oddnode.read_graph(
        folder / "edges.csv.gz", folder / "nodes.csv.gz", label="label", event_label="label"
    )
    figures = frame(backtest(graph, "2020-02-16", "1w").figures).set_index("kind")
    assert figures.precision["all"] >= 0.7 and figures.recall["all"] >= 0.5
