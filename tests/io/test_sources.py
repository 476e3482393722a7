"""Sources other than text tables: frames, matrices, networks and array files."""

import io
import subprocess
import sys
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from graphs import build, communities, data_file
from pyarrow import parquet
from scipy import io as matlab
from scipy import sparse

from oddnode import Graph, OddnodeError, read_graph
from oddnode.graph.flows import with_flows
from oddnode.io import read_verdicts

EDGES = "source,target,amount\n1,2,0.5\n2,3,4\n10,1,2.5\n"
NODES = """id,x,city,opened,vip
1,1.5,Oslo,2020-01-01,true
2,,Rome,2021-05-06,false
3,7,,,true
10,2,Oslo,,true
"""
PARTS = communities(20, planted=False)
GRAPH = build(PARTS)
PAIRS = np.array([PARTS.sources, PARTS.targets])


def frames():
    return pd.read_csv(io.StringIO(EDGES)), pd.read_csv(io.StringIO(NODES), parse_dates=["opened"])


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes().iloc[::-1],
        lambda frame: frame.set_index(frame.columns[0]),
        lambda frame: frame.astype({"id": float, "city": "category"} if "id" in frame else {}),
        lambda frame: {name: column.tolist() for name, column in frame.items()},
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.Table.from_pandas,
    ],
)
def test_frames_read_like_their_csv(save, same, convert):
    same(read_graph(save("e.csv", EDGES), save("n.csv", NODES)), read_graph(*map(convert, frames())))


def test_parquet_reads_like_its_frame(tmp_path, same):
    for name, frame in zip("en", frames(), strict=True):
        frame.to_parquet(tmp_path / f"{name}[1].parquet")
    graph = read_graph(tmp_path / "e[1].parquet", tmp_path / "n[1].parquet")
    same(graph, read_graph(*frames()))
    assert graph.ids.tolist() == [1, 2, 3, 10]


def test_a_frame_without_ids_goes_by_its_index_and_stays_untouched():
    frame = pd.DataFrame(PARTS.attributes)
    graph = read_graph(pd.DataFrame(PAIRS.T), frame)
    np.testing.assert_array_equal(graph.attributes, PARTS.attributes)
    assert frame.shape == (20, 16)
    assert read_verdicts(pd.Series({3: 1, 4: 0}), graph)[2:5].tolist() == [-1, 1, 0]


def test_lists_of_numbers_spread_over_columns():
    graph = read_graph([("a", "b")], pl.DataFrame({"id": ["b", "a"], "v": [[1, 2], [3, 4]], "gap": None}))
    assert [column.name for column in graph.columns] == ["v0", "v1", "gap"]
    assert graph.attributes[:, :2].tolist() == [[3, 4], [1, 2]]
    assert read_verdicts({"b": True, "a": False}, graph).tolist() == [0, 1]


@pytest.mark.parametrize(
    "edges", [GRAPH.adjacency, GRAPH.adjacency.toarray(), PAIRS, PAIRS.T, PAIRS.T.tolist()]
)
def test_matrices(same, edges):
    same(read_graph(edges, PARTS.attributes), GRAPH.replace(labels=None))


def test_a_matrix_takes_a_node_table_and_directions(column):
    graph = read_graph(
        np.array([[0, 5, 0], [0, 0, 1], [0, 0, 0]]), {"id": [2, 1, 0], "x": [7, 8, 9]}, directed=True
    )
    assert column(graph, "x") == {0: 9, 1: 8, 2: 7}
    assert column(graph, "mean weight sent") == {0: 5, 1: 1, 2: None}


def test_a_graph_can_give_up_columns():
    graph = Graph(np.ones((2, 2)), [[1, 5, 0], [2, 6, 1]], columns=["a", "b", "bad"], ids=["m", "n"])
    smaller = read_graph(graph, label="bad", ignore=["a"])
    assert (smaller.attributes.tolist(), smaller.labels.tolist(), smaller.n_edges) == ([[5], [6]], [0, 1], 1)


@pytest.mark.slow
def test_pyg(same):
    import torch
    from torch_geometric.data import Data

    tensors = map(torch.tensor, (PARTS.attributes, PAIRS, PARTS.labels))
    same(read_graph(Data(**dict(zip(("x", "edge_index", "y"), tensors, strict=True)))), GRAPH)
    assert read_graph(Data(edge_index=torch.tensor([[0], [1]]), num_nodes=5)).n_nodes == 5


@pytest.mark.slow
def test_pyg_with_several_types():
    import torch
    from torch_geometric.data import HeteroData
    from torch_geometric.transforms import ToUndirected

    data = HeteroData()
    data["user"].x, data["user"].y = torch.tensor([[1.5], [2.5], [3.5]]), torch.tensor([0, 1, 0])
    data["shop"].num_nodes = 2
    data["user", "buys", "shop"].edge_index = torch.tensor([[0, 1, 1], [0, 0, 1]])
    data["user", "buys", "shop"].time = torch.tensor([10, 30, 20])
    graph = read_graph(ToUndirected()(data))
    users, shops = graph.of_type("user"), graph.of_type("shop")
    assert (len(users), len(shops), graph.n_edges) == (3, 2, 3)
    np.testing.assert_equal(graph.attributes[[*users, *shops], 0], [1.5, 2.5, 3.5, np.nan, np.nan])
    assert graph.labels[users].tolist() == [0, 1, 0]
    assert graph.events.times[graph.events.sent(users[1])].tolist() == [20, 30]


def test_matrix_market_keeps_the_numbers_of_its_nodes(save, column):
    path = save("g.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n% made up\n4 4 2\n2 1\n3 2\n")
    graph = read_graph(path, {"id": [1, 2, 3, 4], "x": [5, 6, 7, 8]})
    assert (graph.degrees.tolist(), column(graph, "x")) == ([1, 2, 1, 0], {1: 5, 2: 6, 3: 7, 4: 8})


def test_ids_in_the_range_index_of_a_parquet_file_win_over_a_column_like_them(tmp_path, column):
    nodes = pd.DataFrame({"rank": [3, 1, 2]}, pd.RangeIndex(1, 4, name="id"))
    nodes.to_parquet(path := tmp_path / "n.parquet")
    assert column(read_graph([(1, 2), (2, 3)], path), "rank") == {1: 3, 2: 1, 3: 2}


def test_long_ids_stay_apart_or_are_refused(tmp_path):
    def saved(kind):
        ends = [pa.array([Decimal(10**20 + start + step) for step in (0, 1)], kind) for start in (0, 1)]
        parquet.write_table(pa.table(ends, ["source", "target"]), path := tmp_path / "e.parquet")
        return path

    assert read_graph(saved(pa.decimal128(38, 0))).ids.tolist() == [str(10**20 + at) for at in range(3)]
    with pytest.raises(OddnodeError, match=r"'source' has ids such as 1e\+20.* as text"):
        read_graph(saved(pa.decimal256(76, 0)))
    with pytest.raises(OddnodeError, match="'id' has ids such as"):
        read_graph([(1, 2)], {"id": np.array([1, 2, 2**24 + 1], np.float32)})


def network(kind=nx.MultiDiGraph):
    graph = kind()
    graph.add_nodes_from(
        [("b", {"size": 2.5, "city": "Köln", "bad": 1}), ("a", {"size": 1.5, "bad": 0}), "lone"]
    )
    graph.add_weighted_edges_from([("a", "b", 2.0), ("a", "b", 4.0), ("b", "c", 1.0)], "amount")
    return graph


@pytest.mark.parametrize("form", ["graphml", "gexf", "gml", "graphml.gz"])
def test_network_files_read_like_their_graph(tmp_path, same, column, form):
    getattr(nx, f"write_{form.removesuffix('.gz')}")(network(), path := tmp_path / f"g.{form}")
    graph = read_graph(path, label="bad")
    same(graph, read_graph(network(), label="bad"))
    assert column(graph, "city") == {"a": None, "b": "Köln", "c": None, "lone": None}
    assert column(graph, "mean amount sent")["a"] == 3


def test_an_undirected_network_has_no_figures_of_direction():
    names = [column.name for column in with_flows(read_graph(network(nx.Graph))).columns]
    assert names == ["bad", "city", "size", "edges per neighbour", "mean amount", "median amount"]


def test_networks_of_other_shapes(save):
    grid = nx.grid_2d_graph(2, 2)
    nx.set_node_attributes(grid, {node: np.array(node) for node in grid}, "x")
    assert read_graph(grid).attributes.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert read_graph(nx.path_graph(4).edges).n_edges == 3
    assert read_graph(nx.empty_graph(3)).ids.tolist() == [0, 1, 2]
    text = "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] edge [ source 1 target 2 ] ]"
    assert read_graph(save("g.gml", text)).n_edges == 1


@pytest.mark.parametrize("keys", [("Network", "Attributes", "Label"), ("A", "X", "gnd")])
def test_mat_files_in_both_spellings(tmp_path, same, keys):
    arrays = dict(
        zip(keys, (sparse.triu(GRAPH.adjacency), PARTS.attributes, PARTS.labels[None]), strict=True)
    )
    matlab.savemat(
        path := tmp_path / "g.mat", arrays | {"str_anomaly_label": PARTS.labels, "about": {"a": 1}}
    )
    same(graph := read_graph(path), GRAPH)
    assert list(graph.label_kinds) == ["structure"]


def test_the_published_cora():
    graph = read_graph(data_file("graphs/cora.mat"))
    assert (graph.n_nodes, graph.n_attributes, graph.labels.sum()) == (2708, 1433, 150)
    assert {kind: marks.sum() for kind, marks in graph.label_kinds.items()} == {
        "structure": 75,
        "attribute": 75,
    }


def test_npz_layouts(tmp_path, same):
    path, matrix = tmp_path / "g.npz", GRAPH.adjacency
    split = {f"adj_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    for arrays in (
        {"edge_index": PAIRS.T, "x": PARTS.attributes, "y": PARTS.labels},
        {"edges": PAIRS, "node_features": PARTS.attributes, "node_labels": PARTS.labels},
        split | {"attr_matrix": PARTS.attributes, "labels": PARTS.labels, "class_names": np.array([{}])},
    ):
        np.savez(path, **arrays)
        same(read_graph(path), GRAPH)
    sparse.save_npz(path, matrix)
    assert read_graph(path).n_edges == GRAPH.n_edges
    np.savez(path, edge_index=PAIRS, y=PARTS.community)
    assert read_graph(path).labels is None


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"adj": np.array([{}])}, "pickled"),
        ({"other": PAIRS}, r"g\.npz: there is no adjacency matrix among the arrays \(other\)"),
        ({"edge_index": PAIRS, "x": PARTS.attributes[:5]}, "names row"),
        ({"adj": np.ones((3, 3)), "x": np.ones((4, 2))}, r"shape \(4, 2\)"),
        ({"adj_data": [1], "adj_indices": [9], "adj_indptr": [0, 1, 1], "adj_shape": [2, 2]}, "damaged"),
    ],
)
def test_bad_arrays_name_the_cause(tmp_path, arrays, message):
    np.savez(path := tmp_path / "g.npz", **arrays)
    with pytest.raises(OddnodeError, match=message):
        read_graph(path)


@pytest.mark.parametrize(
    "source", [None, 5, [], [(1, 2), (1,)], {"a": None}, {"a": [1], "b": []}, np.ones(3)]
)
def test_what_is_no_graph_is_refused(source):
    with pytest.raises(OddnodeError):
        read_graph(source)


def test_files_need_no_frame_library_or_torch(save, tmp_path):
    script = """
import sys
from decimal import Decimal
from importlib.machinery import PathFinder
class Without(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        absent = name in ("pandas", "polars", "torch_geometric", "torch")
        return None if absent else super().find_spec(name, *rest)
sys.meta_path[sys.meta_path.index(PathFinder)] = Without
import networkx, pytest
from oddnode import OddnodeError
from oddnode.io import read_graph, to_frame, write_table
graph = read_graph("e.csv", "n.csv")
for name in ("t.jsonl", "t.csv", "t.parquet"):
    write_table(name, {"id": graph.ids, "x": graph.degrees})
assert read_graph("e.csv", "t.parquet").n_nodes == 4
assert read_graph(networkx.les_miserables_graph()).n_nodes == 77
with pytest.raises(OddnodeError, match="pip install pandas"):
    to_frame({"x": [1]})
"""
    save("e.csv", EDGES), save("n.csv", NODES)
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
