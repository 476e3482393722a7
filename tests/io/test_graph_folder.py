"""Events, types and names in the graph folder."""

import json
import zlib
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from oddnode import Graph, OddnodeError, read_graph
from oddnode.graph.events import FAILED, Category, Events, Relation
from oddnode.graph.origins import Origins
from oddnode.graph.rules import Allowance, Rule
from oddnode.io import write_graph
from oddnode.io.formats.folder import MANIFEST, signed


def timed_graph():
    sources, targets = [0, 1, 0, 2], [1, 2, 1, 3]
    events = Events.from_rows(
        4,
        sources,
        targets,
        [Relation("payments", amount="amount", currency="EUR"), Relation("phone", link=True)],
        [0, 0, 0, 1],
        times=[30, 20, 10, np.nan],
        dated=True,
        values={"amount": [5, 6.5, 7, np.nan], "fee/../x": [1, 1, 2, np.nan]},
    )
    return Graph.from_edges(sources, targets, 4, np.eye(4), ids=list("abcd")).replace(
        events=events,
        types=np.array([0, 0, 0, 1], np.int32),
        type_names=("account", "phone"),
        names=np.array(["Ann", "", "Zoë", ""], np.dtypes.StringDType()),
    )


def whole_graph():
    """With all that format 3 adds."""
    graph, numbers = timed_graph(), partial(np.array, dtype=np.int32)
    ids = numbers([1, 0, -1, -1]), np.array([0, 2, 5]), np.frombuffer("t1té".encode(), np.uint8)
    events = replace(
        graph.events,
        categories={"country": Category(np.array([1, 0, -1, 1], np.int16), ("BR", "NO"))},
        marks=np.array([0, FAILED, 0, 0], np.uint8),
        labels=np.array([0, 1, 0, -1], np.int8),
        provenance=Origins(("may.csv", "june.csv"), np.array([0, 3]), numbers([2, 1, 4, 5]), *ids),
    )
    return graph.replace(
        events=events,
        rules=(Rule("large", numbers([0, 2]), numbers([1, -1])),),
        allowances=(Allowance("cycle", numbers([1]), np.inf), Allowance("burst", numbers([2]), 25.5)),
        description={"edges": [{"path": "may.csv", "columns": {"payer": "source", "payee": "target"}}]},
    )


def assert_same(opened, graph):
    for field in fields(Events):
        np.testing.assert_equal(getattr(opened.events, field.name), getattr(graph.events, field.name))
    assert (opened.types.tolist(), opened.type_names) == ([0, 0, 0, 1], ("account", "phone"))
    assert opened.names.tolist() == ["Ann", "", "Zoë", ""]
    assert isinstance(opened.events.times, np.memmap)
    for name in ("rules", "allowances", "description"):
        np.testing.assert_equal(getattr(opened, name), getattr(graph, name))
    assert opened.fingerprint == graph.fingerprint


def test_events_types_and_names_come_back_whole_and_mapped(tmp_path):
    write_graph(tmp_path / "g", whole_graph())
    assert_same(opened := read_graph(tmp_path / "g"), whole_graph())
    origins = [part.tolist() for part in opened.events.origins([0, 2])]
    assert origins == [["may.csv", "june.csv"], [2, 1], ["té", ""]]


def test_a_flipped_bit_in_the_manifest_is_refused(tmp_path):
    write_graph(folder := tmp_path / "g", whole_graph())
    whole, random = (folder / MANIFEST).read_bytes(), np.random.default_rng(0)
    of_version = [(whole.index(b"3"), bit) for bit in range(8)]
    for at, bit in [*of_version, *random.integers(0, (len(whole), 8), (300, 2)).tolist()]:
        (folder / MANIFEST).write_bytes(whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :])
        with pytest.raises(OddnodeError):
            read_graph(folder)


def test_the_released_format_2_opens_whole():
    assert_same(read_graph(Path(__file__).parents[1] / "core/released/format-2/graph"), timed_graph())


def test_the_released_format_3_opens_whole():
    assert_same(read_graph(Path(__file__).parents[1] / "core/released/format-3-events/graph"), whole_graph())


def test_a_log_may_have_no_rows_and_no_times(tmp_path):
    events = Events.from_rows(2, [], [], [Relation("pairs", directed=False)])
    write_graph(tmp_path / "g", Graph(np.zeros((2, 2))).replace(events=events))
    opened = read_graph(tmp_path / "g")
    assert (len(opened.events), opened.events.times, opened.types, opened.names) == (0, None, None, None)


POSITIONS = ["sources", "targets", "relation_codes", "by_target", "sent_starts", "received_starts"]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *((name, lambda array: array + 4) for name in ["types", *(f"event_{each}" for each in POSITIONS)]),
        *((f"event_{name}", lambda array: array[1:]) for name in [*POSITIONS, "times", "values_0"]),
        *((name, lambda array: array + 4) for name in ["event_category_0", "rule_nodes_0", "rule_events_0"]),
        *((name, lambda array: array[1:]) for name in ["event_marks", "event_labels", "origin_rows"]),
        ("event_targets", lambda array: array - 2),
        ("event_times", lambda array: array.astype(np.float32)),
    ],
)
def test_an_array_that_a_kernel_would_overrun_is_refused_despite_its_checksum(tmp_path, name, damage):
    write_graph(folder := tmp_path / "g", whole_graph())
    np.save(file := folder / f"{name}.npy", damage(np.load(file)))
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["checksums"][name] = zlib.crc32(file.read_bytes())
    (folder / MANIFEST).write_text(json.dumps(signed(manifest)))
    with pytest.raises(OddnodeError, match=r"out of range|differ in size|another type"):
        read_graph(folder)
