"""Verdicts on events, the trails that lead on from what is confirmed, and the learner's own flags."""

import numpy as np
import pytest
from graphs import build, communities
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

import oddnode
from oddnode import LOF, Auto, Review, read_graph
from oddnode.detectors.learning import knowing
from oddnode.explain.reasons import ORDINARY
from oddnode.graph.events import Events, Relation
from oddnode.verdicts.past import Past
from oddnode.verdicts.trails import Money, Trails

DAY, START, N = 86_400, 1_700_000_000, 8000


def purchases(seed=0):
    rng = np.random.default_rng(seed)
    return {
        "event_id": np.array([f"e{at}" for at in range(N)]),
        "source": np.array([f"card{at}" for at in rng.integers(400, size=N)], object),
        "target": np.array([f"shop{at}" for at in rng.integers(200, size=N)], object),
        "time": START + np.sort(rng.integers(60 * DAY, size=N)),
        "amount": rng.lognormal(3, 1, N).round(2),
    }


def with_payments(rows, *payments):
    for at, (source, target, day, amount) in enumerate(payments):
        new = f"x{at}", source, target, START + int(day * DAY), amount
        rows = {name: np.append(cells, cell) for (name, cells), cell in zip(rows.items(), new, strict=True)}
    return rows


def reasons_of(model, graph, result):
    table = oddnode.score_table(model, graph, result)
    return dict(zip(table["node"].tolist(), table["reason"].tolist(), strict=True))


@pytest.fixture(scope="module")
def hacked():
    """Every purchase at five shops is fraud and looks ordinary. The first month's were charged back."""
    rows = purchases()
    is_fraud = np.isin(rows["target"], [f"shop{at}" for at in range(5)])
    graph = read_graph(rows | {"fraud": is_fraud}, event_label="fraud")
    chargebacks = {"event": rows["event_id"][is_fraud & (rows["time"] < START + 30 * DAY)]}
    return graph, chargebacks, Auto().fit(graph, chargebacks)


def test_chargebacks_alone_rank_and_flag_the_later_fraud(hacked, tmp_path):
    graph, _, model = hacked
    result, is_later, is_fraud = (
        model.result_,
        graph.events.times > START + 30 * DAY,
        graph.events.labels == 1,
    )
    assert average_precision_score(is_fraud[is_later], result.event_scores[is_later]) > 0.9
    assert result.event_flagged[is_later & is_fraud].mean() > 0.8
    assert is_fraud[is_later & result.event_flagged].mean() > 0.9
    reasons = reasons_of(model, graph, result)
    assert set(graph.ids[result.flagged]) >= {f"shop{at}" for at in range(5)}
    assert "events like confirmed ones" in reasons["shop0"] and "received by the target" in reasons["shop0"]
    model.save(tmp_path / "model")
    again = oddnode.load(tmp_path / "model").assess(graph)
    np.testing.assert_array_equal(again.event_flagged, result.event_flagged)
    np.testing.assert_allclose(again.scores, result.scores, atol=1e-5)


def test_chargebacks_at_random_earn_no_flag(hacked):
    graph = hacked[0]
    blind = Auto().fit(graph)
    result = knowing(blind, graph, {"event": [f"e{at}" for at in range(0, N // 2, 40)]})
    is_open = result.event_known < 0
    np.testing.assert_array_equal(result.event_flagged[is_open], blind.result_.event_flagged[is_open])
    np.testing.assert_array_equal(result.flagged, blind.result_.flagged)


def test_clearing_events_unflags_only_them(hacked):
    graph, _, model = hacked
    before = model.result_
    cleared = np.flatnonzero(before.event_flagged & (before.event_known < 0))[::2]
    after = knowing(
        model, graph, {"event": graph.events.origins(cleared)[2].tolist(), "label": [0] * len(cleared)}
    )
    assert np.flatnonzero(before.event_flagged != after.event_flagged).tolist() == cleared.tolist()


def test_the_learner_flags_nodes_once_it_has_a_record_and_clearing_takes_no_flag_away():
    parts, rng = communities(1000), np.random.default_rng(0)
    is_bad = rng.random(1000) < 0.08
    parts.attributes = np.column_stack([parts.attributes[:, :3], rng.random(1000) + is_bad])
    graph = build(parts)
    model, bad = LOF(top_k=1).fit(graph), np.flatnonzero(is_bad)
    assert knowing(model, graph, dict.fromkeys(bad[:8], True)).flagged.sum() <= 9
    confirmed = dict.fromkeys(bad[15:], True)
    result = knowing(model, graph, confirmed)
    raised = np.flatnonzero(result.flagged & (result.known < 0) & ~model.result_.flagged)
    assert len(raised) >= 8 and is_bad[raised].mean() >= 0.7
    reasons = reasons_of(model, graph, result)
    assert all(
        "like confirmed nodes" in reasons[node] and "were confirmed" in reasons[node] for node in raised
    )
    assert ORDINARY not in [
        reasons[node] for node in np.setdiff1d(result.order[:100], model.result_.order[:100])
    ]
    np.testing.assert_array_equal(Review(model, graph, known=confirmed).flagged, result.flagged)
    after = knowing(model, graph, confirmed | dict.fromkeys(raised[::2], False))
    assert np.flatnonzero(result.flagged != after.flagged).tolist() == raised[::2].tolist()


def test_suspicion_follows_the_money_forwards_in_time_and_gives_the_path():
    chain = [("card1", "card2", 10, 30.0), ("card2", "card3", 20, 20.0), ("card2", "card4", 5, 20.0)]
    graph = read_graph(with_payments(purchases(), *chain))
    trails = Trails(Money(graph), graph.positions(["card1"]), np.empty(0, int))
    assert trails.downstream[graph.positions(["card1", "card2", "card3", "card4"])] == pytest.approx(
        [0, 1, 0.7, 0]
    )
    model = Auto().fit(graph, {"card1": True})
    assert set(graph.positions(["card2", "card3"])) <= set(model.result_.order[:15])
    assert "card1 → card2 → card3" in reasons_of(model, graph, None)["card3"]
    (finding,) = (
        each for each in model.result_.findings.at(graph.positions("card3")[0]) if each.kind == "verdicts"
    )
    assert graph.events.amounts[finding.events].tolist() == [30, 20]


def test_the_shop_that_victims_have_in_common_rises():
    victims = [f"card{at}" for at in range(8)]
    graph = read_graph(
        with_payments(purchases(), *((card, "shop7", 3 + at, 20.0) for at, card in enumerate(victims)))
    )
    review = Review(Auto().fit(graph), graph)
    review.judge(victims, True)
    assert "shop7" in review.next(5)
    assert review.clue(review.position("shop7")).text.startswith("8 of its ")


def test_an_events_features_use_only_its_past():
    rows = purchases()
    graph, first_half = read_graph(rows), read_graph({name: cells[: N // 2] for name, cells in rows.items()})
    model = Auto().fit(graph)
    whole, early = (oddnode.features(model, each, of="events") for each in (graph, first_half))
    assert list(whole) == list(early) and len(whole) > 50
    for name in list(whole)[3:]:
        np.testing.assert_allclose(whole[name][whole["row"] <= N // 2], early[name], rtol=1e-4, err_msg=name)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(4, 6), st.integers(0, 9), st.booleans()), min_size=1)
)
def test_histories_count_what_came_strictly_before(rows):
    sources, targets, times, labels = zip(*rows, strict=True)
    events = Events.from_rows(7, sources, targets, [Relation("log")], times=times, labels=labels)
    past, is_confirmed = Past(events, 1.0), events.labels == 1
    columns = dict(past.columns()) | dict(past.contacts(is_confirmed, events.times - 2))
    for row, (target, time) in enumerate(zip(events.targets, events.times, strict=True)):
        earlier = (events.targets == target) & (events.times < time)
        assert columns["earlier events received by the target"][row] == earlier.sum()
        assert columns["earlier events sent by the target"][row] == 0
        known = earlier & is_confirmed & (events.times < time - 2)
        assert columns["confirmed events received by the target"][row] == known.sum()


def test_the_features_of_nodes_are_named_and_free_of_verdicts(hacked):
    graph, _, taught = hacked
    blind, features = oddnode.features(Auto().fit(graph), graph), oddnode.features(taught, graph)
    assert features["node"].tolist() == graph.ids.tolist()
    np.testing.assert_array_equal(features["events sent"], np.diff(graph.events.sent_starts))
    assert list(features) == list(blind)
    np.testing.assert_allclose(features["score"], blind["score"], atol=1e-5)


def test_a_period_that_is_labelled_whole_teaches_too(hacked):
    graph, _, model = hacked
    events, is_early = graph.events, graph.events.times < START + 30 * DAY
    table = {"event": events.origins(np.flatnonzero(is_early))[2].tolist(), "label": events.labels[is_early]}
    scores = knowing(model, graph, table).event_scores
    assert average_precision_score(events.labels[~is_early], scores[~is_early]) > 0.9
