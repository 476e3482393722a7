"""PyG's objects mean what PyG says they mean."""

import numpy as np
import pytest

from oddnode import OddnodeError, read_graph

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Sparse")]
ENDS = [[0, 1, 1], [1, 2, 3]]


@pytest.fixture(scope="module")
def pyg():
    import torch_geometric

    return torch_geometric


def tensor(values):
    import torch

    return torch.tensor(values)


def arrows(graph):
    return [graph.events.sources.tolist(), graph.events.targets.tolist()]


def paying(pyg, **of_edges):
    data = pyg.data.HeteroData()
    data["user"].node_id = tensor(range(6))
    for key, values in {"edge_index": ENDS, **of_edges}.items():
        data["user", "pays", "user"][key] = tensor(values)
    return data


def test_the_rows_of_adj_t_are_targets(pyg):
    plain = pyg.data.Data(edge_index=tensor(ENDS), edge_weight=tensor([5.0, 6, 7]), num_nodes=5)
    for data in (plain, paying(pyg, edge_weight=[5.0, 6, 7])):
        graph = read_graph(pyg.transforms.ToSparseTensor()(data), directed=True)
        assert (arrows(graph), graph.events.amounts.tolist()) == (ENDS, [5, 6, 7])


def test_the_times_of_data_are_of_edges_or_of_nodes(pyg):
    parts = {"edge_index": tensor(ENDS), "x": tensor([[1.5]] * 5), "y": tensor([0, 1, 0, 0, 0])}
    graph = read_graph(pyg.data.Data(**parts, time=tensor([10, 20, 30])))
    assert (arrows(graph), graph.events.times.tolist()) == (ENDS, [10, 20, 30])
    assert (graph.ids.tolist(), graph.labels.tolist(), graph.type_names) == ([*range(5)], [0, 1, 0, 0, 0], ())
    assert "time" in [
        c.name for c in read_graph(pyg.data.Data(**parts, time=tensor([3, 1, 4, 1, 5]))).columns
    ]


def test_temporal_data(pyg):
    parts = {"src": ENDS[0], "dst": ENDS[1], "t": [10, 20, 30], "msg": [[0.5], [1.5], [2.5]], "y": [0, 0, 1]}
    graph = read_graph(pyg.data.TemporalData(**{key: tensor(values) for key, values in parts.items()}))
    assert (arrows(graph), graph.events.times.tolist()) == (ENDS, [10, 20, 30])
    assert (list(graph.events.values), graph.labels) == (["msg"], None)


def test_types_are_sized_as_pyg_sizes_them_and_keep_their_labels(pyg):
    data = paying(pyg)
    assert read_graph(data).n_nodes == 6
    data["user"].y = tensor([0, 1, np.nan, 0, 0, 0])
    assert read_graph(data).labels.tolist() == [0, 1, -1, 0, 0, 0]
    data["user"].y = tensor(range(6))
    assert any("Ignored the labels" in note for note in read_graph(data).notes)


def test_to_undirected_makes_no_return_payments(pyg):
    undirected = pyg.transforms.ToUndirected()
    events = read_graph(undirected(paying(pyg, edge_weight=[5.0, 6, 7]))).events
    assert (len(events), events.relations[0].directed) == (3, False)
    with pytest.raises(OddnodeError, match="ToUndirected"):
        read_graph(undirected(paying(pyg, time=[10, 20, 30])))
