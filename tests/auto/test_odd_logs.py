"""Logs that are odd but legal, models that meet another log, and nodes with very many events."""

import gc
import re
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from towns import HOUR, MINUTE, START, flags, graph_of, named, rows, town

import oddnode
from oddnode import MIDAS, Auto, OddnodeError, event_table, read_graph, score_table
from oddnode.detectors.auto import KINDS, Kind, Measure
from oddnode.detectors.auto.flows.passages import passages_of_money
from oddnode.detectors.auto.habits import FASHION, SUMMARY, judging
from oddnode.detectors.auto.timeline import Timeline
from oddnode.engine.workers import threads
from oddnode.graph.rules import Allowance
from oddnode.kernels.keys import keys_of

pytestmark = pytest.mark.filterwarnings("error")
HANDS = ["a", "b", "c", "d"]


@cache
def log():
    """A town with a stolen card, a cycle that runs twice, split payments and a burst."""
    stolen = rows("p3", named("j", range(6)), 20.1 + np.arange(6) * 3 * MINUTE, np.linspace(1800, 2600, 6))
    days = np.repeat([10, 15], 4) + np.tile(np.arange(4), 2) * 2 * HOUR
    parts = [
        town(np.random.default_rng(0), 30, 250),
        stolen.assign(country="BR", status=["declined", "approved"] * 3),
        rows(HANDS * 2, np.roll(HANDS, -1).tolist() * 2, days, [9000, 8900, 8800, 8700] * 2),
        rows("p9", "q", 5 + np.arange(9) * 0.3, np.linspace(900, 980, 9)),
        rows("p11", named("n", range(30)), 12 + np.arange(30) * MINUTE, 40),
    ]
    whole = pd.concat(parts, ignore_index=True).fillna({"country": "GB", "status": "approved"})
    return whole.assign(time=START + pd.to_timedelta(whole.time, "D").dt.round("s"))


@cache
def fitted():
    graph = read_graph(log())
    return graph, Auto().fit(graph)


def without_some(column):
    return column.mask(np.arange(len(column)) % 3 == 1)


VARIANTS = {
    "one event": lambda log: log[:1],
    "no times": lambda log: log.drop(columns="time"),
    "one time": lambda log: log.assign(time=START),
    "dates": lambda log: log.assign(time=log.time.dt.date),
    "some times": lambda log: log.assign(time=without_some(log.time)),
    "some amounts": lambda log: log.assign(amount=without_some(log.amount)),
    "all failed": lambda log: log.assign(status="declined"),
    "some cash": lambda log: log.assign(payer=without_some(log.payer)),
    "self-loops": lambda log: log.assign(payee=log.payer),
    "no categories": lambda log: log.drop(columns=["country", "status"]),
    "a currency": lambda log: log.assign(currency="JPY"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_odd_log_is_fitted_and_scored_and_so_is_the_plain_one_by_its_model(variant, tmp_path):
    (plain, plain_model), odd = fitted(), read_graph(VARIANTS[variant](log()))
    Auto().fit(odd).save(tmp_path / "model")
    odd_model = oddnode.load(tmp_path / "model")
    for model, graph in ((odd_model, odd), (odd_model, plain), (plain_model, odd)):
        result = model.assess(graph)
        for table in (score_table(model, graph, result), event_table(model, graph, result)):
            assert np.isfinite(table["score"]).all()
            assert not re.search(r"\b(nan|inf|None)\b", " ".join(set(table["reason"].tolist())))


@pytest.mark.parametrize("left_out", ["mismatch", "habit", "large_amount", "pass_through"])
def test_a_kind_that_others_read_can_be_left_out(left_out):
    model = Auto(kinds=[kind for kind in KINDS if kind.name != left_out]).fit(fitted()[0])
    assert left_out not in model.part_scores_
    assert "is in a cycle" in flags(fitted()[0], model=model)["a"]


def test_dates_and_steps_are_not_mixed():
    dated, model = fitted()
    steps = read_graph(log().assign(time=(log().time - START) // pd.Timedelta("1h")))
    with pytest.raises(OddnodeError, match="times that are dates, and this log's are plain steps"):
        model.assess(steps)
    with pytest.raises(OddnodeError, match="times that are plain steps, and this log's are dates"):
        Auto().fit(steps).assess(dated)
    timeless = Auto().fit(read_graph(VARIANTS["no times"](log())))
    np.testing.assert_array_equal(timeless.predict(steps), Auto().fit(steps).labels_)


def test_dates_alone_get_no_hour_and_no_minutes():
    dates = read_graph(VARIANTS["dates"](log()))
    for model in (fitted()[1], Auto().fit(dates)):
        reasons = " ".join(set(event_table(model, dates)["reason"].tolist()))
        assert "events in a day" in reasons and not re.search(r"at \d\d:|minutes|hours", reasons)


@pytest.mark.parametrize(
    ("variant", "words"), [("a currency", "amounts in JPY"), ("no categories", "country")]
)
def test_a_run_says_what_its_habits_cannot_read(variant, words):
    graph, model = fitted()
    assert not any(words in note for note in model.assess(graph).notes)
    assert any(words in note for note in model.assess(read_graph(VARIANTS[variant](log()))).notes)


def test_midas_says_that_it_needs_times():
    graph = read_graph(VARIANTS["no times"](log()))
    with pytest.raises(OddnodeError, match="only events that have times"):
        event_table(MIDAS().fit(graph), graph)


def test_large_amounts_are_told_with_the_true_median_and_without_deposits():
    rng = np.random.default_rng(0)
    usual = rng.lognormal(3.3, 0.5, 200).round()
    sent = rows("big", "shop1", rng.uniform(0, 30, 203), [*usual, 300, 310, 320])
    graph = graph_of(town(rng), sent, rows("", "big", [3.5, 4.5], 200.0))
    found = Auto(kinds=["large_amount"]).fit(graph).assess(graph, ["big"]).findings
    (finding,) = found.at(graph.positions(["big"])[0])
    assert finding.text.endswith(f"sent 3 events of up to 320 (its own median: {sent.amount.median():.0f})")


@pytest.mark.parametrize(("until_day", "is_silenced"), [(np.inf, True), (16, True), (12, False)])
def test_an_allowance_ends_when_its_pattern_outlasts_it(until_day, is_silenced):
    graph, until = fitted()[0], START.timestamp() + until_day * 86_400
    hands = graph.positions(HANDS)
    model = Auto(kinds=["cycle"]).fit(graph.replace(allowances=(Allowance("cycle", hands[:2], until),)))
    assert model.labels_[hands].tolist() == [not is_silenced] * 2 + [True] * 2


def test_the_events_of_an_allowed_habit_do_not_lead_the_unflagged():
    graph = fitted()[0]
    card = graph.positions(["p3"])
    allowed = graph.replace(allowances=(Allowance("habit", card, np.inf),))
    for each, leads in ((graph, True), (allowed, False)):
        table = event_table(Auto(kinds=["habit"]).fit(each), each)
        assert ("j5" in table["target"][: table["flagged"].sum() + 20]) == leads


def test_a_fan_that_ends_in_cash_names_no_payee():
    gathered = rows(named("p", range(40, 52)), "f", 8 + np.arange(12) * HOUR, np.linspace(300, 700, 12))
    graph = graph_of(town(np.random.default_rng(0)), gathered, rows("f", "", 8.8, 5900.0))
    assert "from 12 payers and sent 98% of that sum in cash" in flags(graph, ["fan_in_out"])["f"]


def test_an_arriving_run_is_told_against_what_was_usual_before_it():
    graph, model = fitted()
    summaries, fashion = np.zeros(graph.n_nodes, SUMMARY), np.zeros(1, FASHION)
    judged = model.habits.judge(graph.events, summaries, keys_of(graph.ids), fashion)
    last = np.flatnonzero(graph.events.amounts == 2600)
    usual = re.search(r"usually under \d+", flags(graph, model=model)["p3"])[0]
    assert usual in judged.stories(last)[0] and "3 of 6 declined" in judged.stories(last)[0]
    assert judged.reasons(last)[0].startswith("sent 2,600")


def test_a_saved_model_finds_a_users_kind_once_its_class_is_defined(tmp_path):
    def define():
        class Lively(Kind):
            name, meaning = "lively", "has many neighbours"

            def measure(self, state):
                return {"liveliness": Measure(self.scene.graph.degrees.astype(float))}

        return Lively

    graph = fitted()[0]
    Auto(kinds=["cycle", define()]).fit(graph).save(tmp_path / "model")
    gc.collect()
    with pytest.raises(OddnodeError, match=r"'lively'\. Define or import its class"):
        oddnode.load(tmp_path / "model").assess(graph)
    lively = define()
    assert lively.name in oddnode.load(tmp_path / "model").assess(graph).parts


def test_a_long_history_is_replayed_in_stretches_with_the_same_words(monkeypatch):
    graph, model = fitted()
    whole = event_table(model, graph)["reason"]
    monkeypatch.setattr(judging, "_EVENTS_PER_TASK", 7)
    result = model.assess(graph)
    assert result.findings.texts == model.result_.findings.texts
    np.testing.assert_array_equal(event_table(model, graph, result)["reason"], whole)


def test_tracing_money_holds_no_room_for_every_event():
    rng, n_events = np.random.default_rng(0), 200_000
    ends = rng.integers(n_events // 10, size=(2, n_events))
    events = graph_of(rows(*ends, rng.uniform(0, 30, n_events), rng.lognormal(4, 1, n_events))).events
    timeline = Timeline(events, 86_400.0)
    with threads(1):
        passages_of_money(timeline)  # which compiles
        tracemalloc.start()
        passages_of_money(timeline)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 20 * n_events
