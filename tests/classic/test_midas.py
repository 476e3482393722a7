"""MIDAS against the paper's algorithm, which visits every counter at every tick."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddnode import MIDAS, Graph, read_graph
from oddnode.graph.events import Events, Relation
from oddnode.metrics import measure_events


def log_of(sources, targets, times, n_nodes, **rest):
    events = Events.from_rows(n_nodes, sources, targets, [Relation("log")], times=times, **rest)
    return Graph.from_edges(sources, targets, n_nodes).replace(events=events)


def as_in_the_paper(events, variant, decay, burst):
    recent, history, last, scores = Counter(), Counter(), Counter(), np.zeros(len(events))
    for t, time in enumerate(np.unique(events.times), 1):
        for row in np.flatnonzero(events.times == time):
            u, v = events.sources[row], events.targets[row]
            for key in (("from", u), ("to", v), (u, v)):
                recent[key] += 1
                history[key] += variant == "R"
                a, s = recent[key], history[key]
                gap = a + s - a * t if variant == "F" else (a - s / t) * t
                last[key] = gap**2 / (s * (t - 1)) if s and t > 1 else 0
                scores[row] = max(scores[row], last[key])
        for key in recent:
            if variant == "F":
                history[key] += recent[key] if last[key] < burst else history[key] / (t - 1)
            recent[key] *= decay
    return np.log1p(scores)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=60),
    st.sampled_from("FR"),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from([1.37, 1000]),
)
def test_without_collisions_the_scores_are_the_papers(rows, variant, decay, burst):
    graph = log_of(*zip(*rows, strict=True), 4)
    result = MIDAS(variant=variant, decay=decay, burst=burst, buckets=10_000).fit(graph).result_
    expected = as_in_the_paper(graph.events, variant, decay, burst)
    np.testing.assert_allclose(result.event_scores, expected, atol=1e-9)


def test_the_sketchs_size_may_be_numpys_integers_as_in_a_grid_search():
    graph = log_of([0, 0, 1, 1, 1], [1, 2, 2, 2, 2], [0, 1, 1, 2, 2], 3)
    plain, from_grid = (MIDAS(hashes=kind(3), buckets=kind(64)).fit(graph) for kind in (int, np.int64))
    np.testing.assert_array_equal(from_grid.decision_scores_, plain.decision_scores_)


def test_a_burst_leads_the_events_and_the_nodes_and_untimed_events_score_nothing():
    random = np.random.default_rng(0)
    ends = np.hstack([random.integers(0, 50, (2, 5000)), np.tile([[7], [9]], 200)])
    times = np.r_[np.nan, random.uniform(0, 6000, 4999), np.full(200, 5000)]
    graph = log_of(*ends, times, 50, dated=True, labels=np.arange(5200) >= 5000)
    model = MIDAS().fit(graph)
    assert measure_events(graph, model.result_)["event_roc_auc"] > 0.98
    assert set(model.result_.order[:2]) == {7, 9}
    assert not model.result_.event_scores[np.isnan(graph.events.times)].any()
    np.testing.assert_array_equal(model.assess(graph, [9, 3]).scores, model.decision_scores_[[9, 3]])


def test_a_graph_without_times_is_told_so():
    graph = log_of([0, 1], [1, 2], [1, 2], 3)
    for events in (None, replace(graph.events, times=None)):
        result = MIDAS().fit(graph.replace(events=events)).result_
        assert not result.scores.any() and not result.flagged.any() and "no times" in result.notes[0]


@pytest.mark.slow
def test_on_darpa_it_matches_the_authors_code():
    path = Path(os.environ.get("ODDNODE_DATA", ""), "logs/darpa_events.parquet")
    if not path.is_file():
        pytest.skip("needs logs/darpa_events.parquet in ODDNODE_DATA")
    graph = read_graph(path, event_label="label", ignore=["attack"])
    for variant, theirs in (("F", 0.984), ("R", 0.949)):
        result = MIDAS(variant=variant).fit(graph).result_
        assert measure_events(graph, result)["event_roc_auc"] == pytest.approx(theirs, abs=0.01)
