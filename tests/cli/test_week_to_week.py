"""Verdicts and alerts carry over to later data, and one type of node can be ranked alone."""

import csv
from pathlib import Path

import numpy as np
import pytest
from graphs import communities

import oddnode
from oddnode.cli import run

PARTS = communities(planted=True)
RING = [f"a{node}" for node in PARTS.clique]
FILES = ["edges.csv", "--nodes", "nodes.csv"]
TYPED = [*FILES, "--type-column", "kind", "--name-column", "owner", "--label", "label"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(
        "edges.csv",
        ["source", "target"],
        ([f"a{s}", f"a{t}"] for s, t in zip(PARTS.sources, PARTS.targets, strict=True)),
    )
    write(
        "nodes.csv",
        ["id", *"abcdefghijklmnop"],
        ([f"a{at}", *row] for at, row in enumerate(PARTS.attributes)),
    )


def write(path, header, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def pay(*pairs):
    with Path("edges.csv").open("a", newline="") as file:
        csv.writer(file).writerows(pairs)


def make_a_ring(nodes):
    pay(*((one, other) for one in nodes for other in nodes if one < other))


def scores(*command):
    assert run([*command, "-o", "scores.csv"]) == 0
    with Path("scores.csv").open(newline="") as file:
        return {row["node"]: row for row in csv.DictReader(file)}


def clear(node):
    graph = oddnode.read_graph("edges.csv", nodes="nodes.csv")
    oddnode.Review(oddnode.Auto().fit(graph), graph, "verdicts.db").judge(node, False)


def test_a_cleared_account_stays_quiet_after_one_more_payment():
    assert scores("detect", *FILES, "--save", "blind")[RING[0]]["flagged"] == "true"
    clear(RING[0])
    write("known.csv", ["node", "label"], [[RING[0], 0]])
    scores("detect", *FILES, "--known", "known.csv", "--save", "taught")
    pay((RING[0], "a newcomer"))
    for command in (
        ["score", "taught", *FILES],
        ["score", "blind", *FILES, "--known", "known.csv"],
        ["score", "blind", *FILES, "--known", "verdicts.db"],
        ["detect", *FILES, "--known", "verdicts.db"],
    ):
        table = scores(*command)
        assert (table[RING[0]]["flagged"], table[RING[0]]["known"]) == ("false", "normal")
        assert int(table[RING[0]]["rank"]) > 50


def test_a_cleared_account_comes_back_with_new_evidence(capsys):
    quiet = [node for node, row in scores("detect", *FILES).items() if row["flagged"] == "false"][-9:]
    clear(quiet[0])
    make_a_ring(quiet)
    assert scores("detect", *FILES, "--known", "verdicts.db")[quiet[0]]["flagged"] == "true"
    assert f"new evidence reopens 1 of the cleared nodes, such as '{quiet[0]}'" in capsys.readouterr().out


def test_a_verdict_on_a_closed_account_is_skipped_and_counted(capsys):
    write("known.csv", ["node", "label"], [["a1", 1], ["closed", 0]])
    assert scores("detect", *FILES, "--known", "known.csv")["a1"]["known"] == "anomalous"
    assert "skipped 1 of 2 verdicts" in capsys.readouterr().out

    write("known.csv", ["node", "label"], [["a1", 1], ["b1", 0], ["b2", 0]])
    assert run(["detect", *FILES, "--known", "known.csv"]) != 0
    assert "Most ids do not match (2 of 3)" in capsys.readouterr().err


@pytest.mark.parametrize("earlier", ["earlier.csv", "earlier.parquet", "earlier.jsonl"])
def test_since_tells_the_new_alerts(earlier, capsys):
    before = scores("detect", *FILES, "--save", "model")
    assert run(["score", "model", *FILES, "-o", earlier]) == 0
    make_a_ring(ring := list(before)[-9:])
    capsys.readouterr()
    table = scores("score", "model", *FILES, "--since", earlier, "--show", "100")
    new = {node for node, row in table.items() if row["new"] == "true"}
    assert set(ring) <= new
    assert new == {
        node for node, row in table.items() if (before[node]["flagged"], row["flagged"]) == ("false", "true")
    }
    out = capsys.readouterr().out
    assert f"New since {earlier}: {len(new)}." in out
    assert {line.split()[1] for line in out.splitlines() if " new " in line} == new


def test_since_refuses_a_table_that_holds_no_scores(capsys):
    scores("detect", *FILES, "--save", "model")
    assert run(["score", "model", *FILES, "--since", "nodes.csv"]) != 0
    assert "lacks the columns" in capsys.readouterr().err


def test_only_ranks_and_flags_one_type(capsys):
    rows = (
        [f"a{at}", "shop" if at % 3 else "person", f"Owner {at}", PARTS.labels[at], *row]
        for at, row in enumerate(PARTS.attributes)
    )
    write("nodes.csv", ["id", "kind", "owner", "label", *"abcdefghijklmnop"], rows)
    table = scores("detect", *TYPED, "--only", "person", "--flag-top", "4", "--save", "model")
    assert [(row["type"], int(row["rank"])) for row in table.values()] == [
        ("person", r) for r in range(1, 101)
    ]
    out = capsys.readouterr().out
    assert "Flagged 4 of 100 nodes of type person." in out
    assert next(iter(table.values()))["name"] in out
    again = scores("score", "model", *TYPED, "--only", "person")
    assert [row["flagged"] for row in again.values()] == ["true"] * 4 + ["false"] * 96

    assert run(["detect", *TYPED, "--only", "persons"]) != 0
    assert "Did you mean 'person'?" in capsys.readouterr().err


def payments(*cycle_days):
    """Small payments at random, and on each of these days a large sum that goes round four accounts."""
    rng, start = np.random.default_rng(0), 1_700_000_000
    ends, times = rng.integers(600, size=(5000, 2)), rng.integers(40 * 86_400, size=5000)
    rows = [
        (f"a{s}", f"a{t}", start + at, round(rng.lognormal(3), 2))
        for (s, t), at in zip(ends, times, strict=True)
    ]
    for day in cycle_days:
        ring, times = ["a1", f"a{day}", "a2", f"a{day + 1}"], start + day * 86_400 + 900 * np.arange(4)
        rows += zip(ring, np.roll(ring, -1), times, (9000, 8960, 8920, 8880), strict=True)
    write("payments.csv", ["source", "target", "time", "amount"], rows)
    return oddnode.read_graph("payments.csv")


def test_a_flagged_or_cleared_account_that_starts_a_new_cycle_is_new():
    graph = payments(20)
    assert scores("detect", "payments.csv", "--save", "model")["a1"]["flagged"] == "true"
    Path("scores.csv").rename("earlier.csv")
    oddnode.Review(oddnode.load("model"), graph, "verdicts.db").judge("a2", False)
    command = "score", "model", "payments.csv", "--since", "earlier.csv", "--known", "verdicts.db"
    assert "true" not in [row["new"] for row in scores(*command).values()]
    graph = payments(20, 38)
    table = scores(*command)
    assert table["a1"]["new"] == table["a2"]["new"] == "true"
    review = oddnode.Review(oddnode.load("model"), graph, "verdicts.db", since="earlier.csv")
    assert review.next() == ["a2"] and review.new[graph.positions(["a1", "a2"])].all()
    assert "2023-12-22" in review.reopened[review.position("a2")]
    assert review.judge("a2", False) == ["a2"] and not review.reopened


def test_any_method_learns_from_a_table_of_events_and_scores_them(capsys):
    payments(20)
    write("known.csv", ["event"], [[5001], [5002]])
    scores(
        "detect", "payments.csv", "--method", "lof", "--known", "known.csv", "--event-scores", "events.csv"
    )
    with Path("events.csv").open(newline="") as file:
        rows = [row["row"] for row in csv.DictReader(file)]
    assert rows[:2] == ["5001", "5002"] and {"5003", "5004"} <= set(rows[:50])
    assert "2 known anomalous and 0 known normal events" in capsys.readouterr().out
