"""What the page is told beneath its drawings, against plain sums."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddnode import Graph
from oddnode.graph.events import FAILED, Events, Relation
from oddnode.web import totals
from oddnode.web.desk import rewritten

nodes = st.integers(0, 4)
logs = st.lists(st.tuples(nodes, nodes, st.integers(0, 1), st.integers(-9, 9), st.booleans()), min_size=1)
seeded = settings(derandomize=True, deadline=None, max_examples=40)


def graph_of(rows):
    sources, targets, relations, amounts, failed = np.array(rows).T
    currencies = [Relation("log", amount="amount", currency=name) for name in ("EUR", "USD")]
    columns = {"times": amounts, "values": {"amount": amounts}, "marks": FAILED * failed}
    events = Events.from_rows(5, sources, targets, currencies, relations, **columns)
    return Graph.from_edges(sources, targets, 5).replace(events=events)


@seeded
@given(logs, nodes, nodes)
def test_a_pairs_links_add_up_all_that_passed_either_way(rows, one, other):
    expected = Counter()
    for source, target, relation, amount, failed in rows:
        if {source, target} == {one, other}:
            expected[source, target, relation] += 0 if failed else amount
    links = totals.link_columns(graph_of(rows), np.array([[one], [other]]))
    keys = zip(links["source"], links["target"], links["relation"], strict=True)
    assert {key: amount or 0 for key, amount in zip(keys, links["amount"], strict=True)} == dict(expected)


@seeded
@given(logs)
def test_bins_count_each_event_of_a_group_once(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(totals, "FEW_EVENTS", 0)
        bins = totals.bins_of(graph_of([*rows, (0, 4, 0, 1, False)]), np.array([0, 1]))["columns"]
    found, expected = Counter(), Counter(out=1)
    for direction, count in zip(bins["direction"], bins["count"], strict=True):
        found[direction] += count
    for source, target, *_, failed in rows:
        if min(source, target) < 2:
            expected["failed" if failed else "in" if source > 1 else "out" if target > 1 else "within"] += 1
    assert found == expected


def test_a_row_that_stands_for_several_events_weighs_as_many():
    relation = Relation("log", rating="stars", count="times")
    values = {"stars": [1, 5, 2], "times": [3, 1, 6]}
    events = Events.from_rows(2, [0] * 3, [1] * 3, [relation], values=values, marks=[0, 0, FAILED])
    links = totals.link_columns(Graph.from_edges([0], [1], 2).replace(events=events), np.array([[0], [1]]))
    assert (links["count"], links["failed"], links["rating"]) == ([10], [6], [2])


@pytest.mark.parametrize(
    ("note", "old", "new", "expected"),
    [
        ("", "", "a\nb", "a\nb"),
        ("a\nb", "a\nb", "b", "b"),
        ("b", "b", "a\nb", "a\nb"),
        ("a", "a", "", ""),
        ("own", "", "shared", "own\nshared"),
        ("own\nshared", "shared", "changed", "own\nchanged"),
        ("from another tab", "stale", "mine", "from another tab\nmine"),
    ],
)
def test_a_note_loses_only_the_lines_that_were_edited_and_a_repeat_changes_nothing(note, old, new, expected):
    assert rewritten(note, old, new) == rewritten(expected, old, new) == expected
