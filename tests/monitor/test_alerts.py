"""What raises an alert, what joins one, and what is never said twice."""

import numpy as np
import pandas as pd
import pytest
from streams import HISTORY, between, day, frame, in_order, life, pays, spree

import oddnode
from oddnode.detectors.auto.habits import Habits
from oddnode.monitor import read_alerts


def daily(monitor, log, first, stop, **options):
    """The alerts of each day's batch, with the day."""
    days = [
        frame(monitor.update(between(log, at, at + 1), **options).alerts).assign(day=at)
        for at in range(first, stop)
    ]
    return pd.concat(days, ignore_index=True)


def numbered(rows, prefix):
    return rows.drop(columns="label").assign(transaction_id=[f"{prefix}{at}" for at in range(len(rows))])


def on(alerts, node, kind=None):
    alerts = alerts if isinstance(alerts, pd.DataFrame) else frame(alerts)
    return alerts[(alerts.node == node) & ((alerts.kind == kind) if kind else True)]


def test_alerts_are_dated_name_their_events_and_come_while_the_fraud_goes_on(monitor, log):
    said = daily(monitor, log, HISTORY, 32)
    card = on(said, "bad card", "habit").iloc[0]
    stolen = log[log.country == "BR"]
    assert card.day == 22
    named = log[log.transaction_id.isin(card.events.split(", "))]
    assert set(named.payer) == {"bad card"} and len(stolen.index.intersection(named.index)) >= 4
    assert (card.start, card.end) == (named.time.min(), named.time.max())
    assert card.raised == between(log, 22, 23).time.max()

    mule = on(said, "bad mule", "pass_through")
    assert mule.alert.nunique() == mule.raised.nunique() == 1  # more of the same joins the open alert
    assert len(mule) > 1
    assert mule.end.is_monotonic_increasing and mule.end.is_unique
    assert mule.day.iloc[0] < 28 and mule.day.iloc[-1] <= 28  # and after its last event, nothing more is said

    kept = frame(read_alerts(monitor._state.folder))  # while the monitor has the state
    latest = said.drop_duplicates(["alert", "node"], keep="last").drop(columns="day")
    assert sorted(kept.drop(columns="new").values.tolist()) == sorted(latest.values.tolist())


def test_a_second_spree_joins_the_first_if_soon_and_is_a_new_alert_if_late(monitor):
    numbers = [
        on(monitor.update(numbered(spree("p5", at, nth), f"s{at}-")).alerts, "p5", "habit").alert.tolist()
        for nth, at in enumerate((21, 23, 31))
    ]
    assert numbers[0] == numbers[1] != numbers[2]
    assert list(map(len, numbers)) == [1, 1, 1]


@pytest.mark.parametrize("verdict", [False, True])
def test_new_crime_after_a_verdict_is_a_new_alert(monitor, verdict):
    first = on(monitor.update(numbered(spree("p5", 21), "a")).alerts, "p5", "habit")
    assert not len(monitor.update([], known={"p5": verdict}, sweep=True).alerts["alert"])
    second = on(
        monitor.update(numbered(spree("p5", 23, 1), "b"), known={"p5": verdict}).alerts, "p5", "habit"
    )
    assert second.alert.item() > first.alert.item()
    assert second.start.item() >= day(23)
    third = on(monitor.update(numbered(spree("p5", 24, 2), "c"), known={"p5": verdict}).alerts, "p5", "habit")
    assert third.alert.item() == second.alert.item()  # the same verdict, given again, closes nothing more


@pytest.mark.parametrize(("time", "n_alerts"), [(22, 2), (40, 1)])
@pytest.mark.parametrize("subject", ["node", "event"])
def test_a_verdict_counts_from_its_time(monitor, subject, time, n_alerts):
    known = pd.DataFrame({subject: ["p5" if subject == "node" else "a4"], "label": [0], "time": [day(time)]})
    for nth, prefix in enumerate("ab"):
        monitor.update(numbered(spree("p5", 21 + 2 * nth, nth), prefix), known=known)
    assert len(on(monitor.alerts(), "p5", "habit")) == n_alerts


def test_a_node_that_a_table_clears_again_has_its_second_alert_closed(monitor):
    for nth, prefix in enumerate("abc"):
        known = {"node": ["p5"] * nth, "label": [0] * nth, "time": [day(22), day(24)][:nth]}
        monitor.update(numbered(spree("p5", 21 + 2 * nth, nth), prefix), known=known if nth else None)
    assert len(on(monitor.alerts(), "p5", "habit")) == 3


def test_a_verdict_on_an_event_leaves_alone_the_alert_on_its_namesake(log, save):
    history = between(log, 0, HISTORY).drop(columns="transaction_id")
    with oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(history))) as monitor:
        monitor.update(history, sweep=False)
        for card, at, nth in (("p6", 21, 0), ("p5", 22, 0), ("p5", 23, 1)):
            known = {"event": ["p6 > p shop 2 at 2026-03-23T03:10:00 for 2271.59"]} if nth else None
            monitor.update(save("today.csv", spree(card, at, nth), age=3600 - at), known=known)
        assert len(on(monitor.alerts(), "p5", "habit")) == 1
        monitor.update(save("today.csv", spree("p6", 24, 1)))
        assert len(on(monitor.alerts(), "p6", "habit")) == 2


@pytest.mark.parametrize("form", ["bank.verdicts", "export.csv"])
def test_a_verdict_with_a_date_closes_an_alert_in_a_log_of_steps(log, tmp_path, form):
    def in_hours(rows):
        return rows.assign(time=(rows.time - day(0)) // pd.Timedelta(hours=1))

    graph = oddnode.read_graph(history := in_hours(between(log, 0, 23)))
    review = oddnode.Review(model := oddnode.Auto().fit(graph), graph, tmp_path / "bank.verdicts")
    review.judge("bad card", True), review.export(tmp_path / "export.csv")
    with oddnode.Monitor(model) as monitor:
        monitor.update(history, sweep=False)
        monitor.update(in_hours(numbered(spree("bad card", 24, 1), "b")), known=tmp_path / form)
        assert len(on(monitor.alerts(), "bad card", "habit")) == 2


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_verdict_that_is_taken_back_answers_nothing(monitor, log, tmp_path, is_undone):
    known = tmp_path / "bank.verdicts"
    monitor.update(numbered(spree("p5", 21), "a"))
    graph = oddnode.read_graph(in_order(between(log, 0, HISTORY), spree("p5", 21)))
    review = oddnode.Review(monitor.model, graph, known)
    review.judge("p5", False)
    monitor.update([], known=known)
    if is_undone:
        review.undo()
    monitor.update(numbered(spree("p5", 23, 1), "b"), known=known)
    assert len(on(monitor.alerts(), "p5", "habit")) == (1 if is_undone else 2)


def test_verdicts_that_match_no_node_are_remarked_on(monitor):
    [note] = monitor.update([], known={"P-5": False}).notes
    assert "'P-5'" in note
    assert monitor.update([], known={"p5": False, "closed account": True}).notes == ()


@pytest.mark.parametrize(("odds", "n_alerts"), [(2, 0), (4, 1)])
def test_a_flag_at_about_even_odds_raises_no_alert(model, log, monkeypatch, odds, n_alerts):
    def at_those_odds(*arguments):
        judged = judge(*arguments)
        judged.scores[:], judged.flagged[:] = np.log1p(odds), True
        return judged

    judge = Habits.judge
    monkeypatch.setattr(Habits, "judge", at_those_odds)
    update = oddnode.Monitor(model).update(log.iloc[0])
    assert (update.events["flagged"][0], len(update.alerts["alert"])) == (True, n_alerts)


def test_a_refit_loses_no_alert_and_repeats_none(monitor, log):
    monitor.update(between(log, HISTORY, 26))
    before = frame(monitor.alerts())
    monitor.close()
    refit = oddnode.Auto(random_state=1).fit(oddnode.read_graph(between(log, 3, 26)))
    with oddnode.Monitor(refit, monitor._state.folder) as again:
        pd.testing.assert_frame_equal(frame(again.alerts()), before)
        update = again.update(between(log, 0, 29))
        after = frame(again.alerts())
    assert update.n_events == len(between(log, 26, 29))
    assert on(update.alerts, "bad card").empty
    assert (
        on(after, "bad mule", "pass_through").alert.tolist()
        == on(before, "bad mule", "pass_through").alert.tolist()
    )
    assert set(zip(before.alert, before.node, strict=True)) <= set(zip(after.alert, after.node, strict=True))


def test_a_refit_that_reads_other_categories_learns_habits_again_from_the_tail(monitor, log):
    monitor.close()
    refit = oddnode.Auto().fit(oddnode.read_graph(between(log, 0, HISTORY), ignore=["country"]))
    assert refit.habits.layout != monitor.model.habits.layout
    with oddnode.Monitor(refit, monitor._state.folder) as again, oddnode.Monitor(refit) as fresh:
        fresh.update(between(log, 0, HISTORY), sweep=False)
        ours, theirs = (each.update(between(log, HISTORY, 23), sweep=False).events for each in (again, fresh))
    np.testing.assert_array_equal(ours["score"], theirs["score"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"ignore": ["country"]}),
        ({"ignore": ["country"]}, {}),
        ({"ignore": ["device"]}, {"link_on": ["device"]}),
        ({"link_on": ["device"]}, {"ignore": ["device"]}),
    ],
)
def test_a_refit_that_reads_other_columns_takes_no_row_again(before, after, tmp_path):
    log = in_order(life(days=45, people=30)).drop(columns=["label", "transaction_id"])
    log["device"] = "d" + log.payer
    for options, stop in ((before, 42), (after, 43), (after, 44)):
        rows = between(log, 0, stop)
        with oddnode.Monitor(
            oddnode.Auto().fit(oddnode.read_graph(rows, **options)), tmp_path / "s"
        ) as monitor:
            update = monitor.update(rows, sweep=True)
        assert update.n_skipped == (0 if stop == 42 else len(between(log, 0, stop - 1)))
        assert update.n_events > update.n_late == 0


@pytest.mark.parametrize(
    ("cause", "names"), [("nodes", {}), ("columns", {"payer": "caller", "payee": "callee"})]
)
def test_a_model_of_another_log_is_refused(monitor, cause, names):
    monitor.close()
    other = in_order(life(days=8, people=60, prefix="q")).rename(columns=names)
    with pytest.raises(oddnode.OddnodeError, match=f"model of another log, with other {cause}"):
        oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(other)), monitor._state.folder)
    oddnode.Monitor(monitor.model, monitor._state.folder).close()


def test_a_model_without_times_is_refused():
    with pytest.raises(oddnode.OddnodeError, match="fitted on a log with times"):
        oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph([(1, 2), (2, 3), (3, 4)])))


RULES = """
[[edges]]
path = "history.csv"

[[nodes]]
path = "accounts.csv"

[[rule]]
name = "odd sum"
sql = "select transaction_id as id from events where amount = 17.777"

[[rule]]
name = "watch-list"
sql = "select id from nodes where trade = 'fence'"

[[allow]]
nodes = "select id from nodes where trade = 'pilot'"
kind = "habit"
until = 2026-03-25

[[allow]]
nodes = "select 'bad mule'"
kind = "pass_through"
"""


def test_rules_and_allowances_hold_for_detect_and_watch_alike(log, save):
    history = between(log, 0, HISTORY)
    save("history.csv", history)
    nodes = sorted({*log.payer, *log.payee})
    trades = {"p7": "pilot", "p8": "pilot", "newcomer": "fence"}
    save("accounts.csv", pd.DataFrame({"id": nodes, "trade": [trades.get(node, "clerk") for node in nodes]}))
    path = save("bank.toml", RULES)
    with oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph(path))) as monitor:
        monitor.update(history, sweep=False)
        row = numbered(pays("p9", "p10", [21.6 * 86400], 0), "r").assign(amount=17.777).to_dict("records")[0]
        update = monitor.update(row)
        assert (update.events["flagged"][0], update.events["reason"][0]) == (True, "rule “odd sum”")
        assert frame(update.alerts)[["node", "kind", "reason", "events"]].values.tolist() == [
            ["p9", "rule", "rule “odd sum”", "r0"]
        ]

        allowed = monitor.update(numbered(spree("p7", 23), "a"))  # on the allowance's last day
        assert not allowed.events["flagged"].any() and on(allowed.alerts, "p7", "habit").empty
        assert len(on(monitor.update(numbered(spree("p8", 24), "b")).alerts, "p8", "habit")) == 1

        save("accounts.csv", pd.DataFrame({"id": ["newcomer"], "trade": ["fence"]}), age=60)
        update = monitor.update(
            row | {"transaction_id": "n", "payee": "newcomer", "amount": 5, "time": day(25)}
        )
        assert on(update.alerts, "newcomer").reason.tolist() == ["rule “watch-list”"]
        assert on(update.alerts, "p9").empty

        assert on(monitor.update(between(log, 24, 29)).alerts, "bad mule", "pass_through").empty

    save("history.csv", pd.concat([history, pd.DataFrame([row])]))
    save("accounts.csv", pd.DataFrame({"id": nodes, "trade": "clerk"}))
    graph = oddnode.read_graph(path)
    ranked = frame(oddnode.score_table(monitor.model, graph))
    assert ranked[ranked.node == "p9"].flagged.item()
    assert "rule “odd sum”" in ranked[ranked.node == "p9"].reason.item()


def test_a_top_k_in_the_model_changes_no_score_that_a_rule_gives(log, save):
    path = save(
        "rules.toml", """[[rule]]\nname = "large"\nsql = "select * from events where amount > 50"\n"""
    )
    graph, updates = oddnode.read_graph(between(log, 0, HISTORY)), []
    for top_k in (None, graph.n_nodes):
        with oddnode.Monitor(oddnode.Auto(top_k=top_k).fit(graph), description=path) as monitor:
            updates.append(monitor.update(between(log, 0, 2), sweep=False))
    assert "rule" in updates[0].alerts["kind"]
    np.testing.assert_array_equal(updates[0].events["score"], updates[1].events["score"])
    np.testing.assert_array_equal(updates[0].alerts["score"], updates[1].alerts["score"])


def test_a_misspelt_allowance_refuses_the_first_row(model, log, save):
    path = save("rules.toml", """[[allow]]\nnodes = "select 'p5'"\nkind = "habits"\n""")
    with oddnode.Monitor(model, description=path) as monitor:
        with pytest.raises(oddnode.OddnodeError, match="kind of evidence to allow 'habits'"):
            monitor.update(log.iloc[0], sweep=False)
        assert monitor._state.facts.n_events == 0


def with_channels(log, new_from):
    """Half of the payments use a new channel from this day on."""
    rng = np.random.default_rng(1)
    is_new = (log.time >= day(new_from)) & (rng.random(len(log)) < 0.5)
    return log.assign(channel=np.where(is_new, "watch", rng.choice(["card", "web"], len(log))))


def test_a_value_that_everyone_takes_up_is_not_odd():
    log = with_channels(in_order(life(people=600), spree("bad card", 28)).drop(columns="label"), HISTORY + 2)
    model = oddnode.Auto(random_state=0).fit(oddnode.read_graph(between(log, 0, HISTORY)))
    with oddnode.Monitor(model) as monitor:
        update = monitor.update(log, sweep=False)
    assert set(update.alerts["node"].tolist()) == {"bad card"}
    assert update.events["flagged"].sum() < 10

    table = frame(oddnode.event_table(model, oddnode.read_graph(log)))
    assert table.reason.str.contains("channel watch").sum() < 10
