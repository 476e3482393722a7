"""Files that a release wrote open, whole, in every later one. Add a folder for a new format; change none."""

from pathlib import Path

import numpy as np
import pytest

import oddnode

MODELS = sorted(Path(__file__).parent.glob("released/*/*.model"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_model_gives_its_saved_scores_on_its_graph_folder(path):
    graph, model = oddnode.read_graph(path.parent / "graph"), oddnode.load(path)
    assert graph.fingerprint == model.result_.fingerprint
    assert {column.kind for column in graph.columns} == {"number", "category", "date", "text"}
    np.testing.assert_allclose(model.decision_function(graph), model.decision_scores_, atol=1e-3)
