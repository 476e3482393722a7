import csv
import json
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from graphs import planted_graph, word_graph
from hypothesis import example, given
from hypothesis import strategies as st

from oddnode import Graph, OddnodeError, read_graph
from oddnode.graph.flows import with_flows
from oddnode.io import TABLE_SUFFIXES, check_output, read_verdicts, to_frame, write_graph, write_table
from oddnode.io.formats.folder import FORMAT, MANIFEST, signed

COLUMNS = {
    "node": np.array(["=1+1", "007", 'a,"b"\n東'], np.dtypes.StringDType()),
    "rank": np.arange(1, 4),
    "score": np.array([0.1 + 0.2, -1e-300, np.nan]),
    "flagged": np.array([True, False, False]),
    'the "reason"': np.array(["@x", None, ""], object),
}
EXACT = {name: [None if cell != cell else cell for cell in cells.tolist()] for name, cells in COLUMNS.items()}


def test_csv_keeps_formulas_as_text(tmp_path):
    write_table(path := tmp_path / "s.csv", COLUMNS)
    with path.open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file))[1:] == [
            ["'=1+1", "1", "0.30000000000000004", "true", "'@x"],
            ["007", "2", "-1e-300", "false", ""],
            ['a,"b"\n東', "3", "", "false", ""],
        ]


def test_parquet_and_json_lines_are_exact(tmp_path):
    write_table(tmp_path / "s'[1].parquet", COLUMNS)
    assert pq.read_table(tmp_path / "s'[1].parquet").to_pydict() == EXACT
    write_table(tmp_path / "s.jsonl", COLUMNS)
    rows = [json.loads(line) for line in (tmp_path / "s.jsonl").read_bytes().splitlines()]
    assert {name: [row[name] for row in rows] for name in EXACT} == EXACT


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_table_may_have_no_rows(tmp_path, suffix):
    write_table(tmp_path / f"s{suffix}", {name: cells[:0] for name, cells in COLUMNS.items()})
    assert [path.name for path in tmp_path.iterdir()] == [f"s{suffix}"]


@given(st.lists(st.text("'=+-@\t\r\n ,;\"a1é#", min_size=1).filter(str.strip), unique=True, min_size=1))
@example(["a\rb", "'=a", "=a", "''-", " a", "a", "# a"])
def test_our_readers_undo_what_the_csv_writer_adds(tmp_path_factory, ids):
    path = tmp_path_factory.mktemp("scores") / "s.csv"
    graph = Graph(np.zeros((len(ids), len(ids))), ids=ids)
    verdicts = np.arange(len(ids)) % 2
    write_table(path, {"node": graph.ids, "label": verdicts})
    assert read_verdicts(path, graph).tolist() == verdicts.tolist()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames(library):
    frame = to_frame(COLUMNS, library)
    assert type(frame).__module__.startswith(library)
    assert np.asarray(frame["node"]).tolist() == EXACT["node"]


def test_outputs_are_checked_before_any_work(save, tmp_path):
    source = save("e.csv", "a,b\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    for name, message in {
        "e.csv": "overwrite the input",
        "soft.csv": "overwrite the input",
        "hard.csv": "overwrite the input",
        "s.xyz": "format of",
        "none/s.csv": "no folder",
        "folder.csv": "is a folder",
    }.items():
        with pytest.raises(OddnodeError, match=message):
            check_output(tmp_path / name, [None, source], TABLE_SUFFIXES)
    with pytest.raises(OddnodeError, match="overwrite the input"):
        check_output(tmp_path / "folder.csv" / "s.csv", [tmp_path / "folder.csv"])
    check_output(tmp_path / "s.CSV", [source], TABLE_SUFFIXES)


def table_graph():
    nodes = {"id": ["b", "é", "a"], "city": ["x", None, "y"], "bad": [1, 0, None]}
    return read_graph([("a", "b", 2.5)], nodes, label="bad")


@pytest.mark.parametrize("name", ["g.mat", "g.npz", "g"])
@pytest.mark.parametrize("make", [planted_graph, word_graph, table_graph, lambda: Graph(np.zeros((1, 1)))])
def test_graphs_read_back(tmp_path, same, name, make):
    graph = make()
    if make is word_graph:
        graph = Graph(
            graph.adjacency, graph.adjacency, label_kinds={"structure": graph.labels, "odd": graph.labels}
        )
    write_graph(tmp_path / name, graph)
    back = read_graph(tmp_path / name)
    same(back, graph)
    assert with_flows(back).columns == with_flows(graph).columns
    np.testing.assert_equal(dict(back.label_kinds), dict(graph.label_kinds))


@pytest.fixture
def folder(tmp_path):
    write_graph(tmp_path / "g", planted_graph())
    return tmp_path / "g"


def test_a_folder_is_mapped_read_only(folder):
    graph = read_graph(folder)
    for array in (*graph.edges, graph.attributes, graph.ids):
        assert isinstance(array, np.memmap)
        assert not array.flags.writeable


def test_only_a_graph_folder_is_replaced(folder):
    write_graph(folder, table_graph())
    assert read_graph(folder).n_nodes == 3
    assert list(folder.parent.iterdir()) == [folder]
    (folder / "mine.txt").write_text("keep")
    for path in (folder, folder.parent):
        with pytest.raises(OddnodeError, match="Choose another name"):
            write_graph(path, planted_graph())
    assert (folder / "mine.txt").read_text() == "keep"


def test_an_interrupted_write_leaves_the_earlier_folder(folder, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_graph(folder, table_graph())
    assert read_graph(folder).n_nodes == 300
    assert list(folder.parent.iterdir()) == [folder]


def test_any_damaged_file_of_a_folder_is_noticed(folder):
    for file in list(folder.iterdir()):
        whole = file.read_bytes()
        for damaged in (whole[:-9], whole[:-1] + bytes([whole[-1] ^ 64])):
            file.write_bytes(damaged)
            with pytest.raises(OddnodeError, match="damaged"):
                read_graph(folder)
        file.write_bytes(whole)


def test_positions_out_of_range_and_newer_formats_are_refused(folder):
    manifest = json.loads((folder / MANIFEST).read_text())
    np.save(folder / "indices.npy", np.load(folder / "indices.npy") + 1)
    manifest["checksums"]["indices"] = zlib.crc32((folder / "indices.npy").read_bytes())
    for changes, message in (({}, "out of range"), ({"format": FORMAT + 1}, "Upgrade")):
        (folder / MANIFEST).write_text(json.dumps(signed(manifest | changes)))
        with pytest.raises(OddnodeError, match=message):
            read_graph(folder)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
def test_a_long_table_is_written_in_batches_as_it_would_be_at_once(suffix, tmp_path, monkeypatch):
    table = {
        "node": [f"=n{at}" for at in range(10)],
        "note": [None] * 7 + ["a", "b", None],
        "rank": range(10),
    }
    (folder := tmp_path / "day=[1]").mkdir()
    write_table(whole := tmp_path / f"whole{suffix}", table)
    monkeypatch.setattr("oddnode.io.writing._BATCH", 3)
    write_table(pieced := folder / f"pieced{suffix}", table)
    assert list(folder.iterdir()) == [pieced]
    if suffix == ".parquet":
        assert pq.ParquetFile(pieced).read().to_pylist() == pq.ParquetFile(whole).read().to_pylist()
    else:
        assert pieced.read_bytes() == whole.read_bytes()


def test_batches_may_hold_times_and_arrows_arrays(tmp_path):
    def batches():
        for word in ("=a", "b"):
            times = np.array(["2024-03-01T03:10", "NaT"], "datetime64[us]")
            yield {"time": times, "why": pa.array([word, None]).dictionary_encode()}

    write_table(tmp_path / "e.csv", batches())
    rows = ["time,why", "2024-03-01 03:10:00,'=a", ",", "2024-03-01 03:10:00,b", ","]
    assert (tmp_path / "e.csv").read_text().splitlines() == rows
    write_table(tmp_path / "e.parquet", batches())
    saved = pq.read_table(tmp_path / "e.parquet")
    assert (saved["why"].to_pylist(), saved["why"].type) == (["=a", None, "b", None], pa.string())
    assert (saved["time"].null_count, saved["time"].type) == (2, pa.timestamp("us"))
