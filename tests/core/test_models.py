"""Parameters, the model file and atomic outputs."""

import pickle

import networkx
import numpy as np
import pytest
from graphs import planted_graph
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import oddnode
from oddnode import SCALA, OddnodeError, storage
from oddnode.atomic import atomic_path
from oddnode.io.rules import with_rules
from oddnode.progress import on_progress


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cut_weight": 2}, "cut_weight is 2. Set it to a value from 0 to 1"),
        ({"cut_weight": float("nan")}, "cut_weight is nan"),
        ({"rounds": 1.5}, "a whole number"),
        ({"rounds": True}, "a whole number"),
        ({"steps": 10**30}, "from 0 to"),
        ({"device": "tpu"}, "cpu, cuda"),
        ({"cut_wieght": 1}, "Did you mean 'cut_weight'"),
        ({"top_k": 3, "contamination": 0.1}, "Keep one"),
        ({"learning_rate": 1e12}, "diverged"),
    ],
)
def test_a_wrong_parameter_is_named(settings, message):
    with pytest.raises(OddnodeError, match=message):
        SCALA().set_params(**settings).fit(planted_graph())


def test_misuse_is_explained():
    graph = planted_graph()
    with pytest.raises(OddnodeError, match="not fitted"):
        SCALA().decision_function(graph)
    with pytest.raises(OddnodeError, match="read_graph"):
        SCALA().fit(graph.attributes)
    with pytest.raises(OddnodeError, match="cora, citeseer"):
        SCALA.preset("corra")


def test_a_last_batch_of_one_works_and_progress_is_reported():
    stages = {}
    with on_progress(lambda stage, done, total: stages.update({stage: done / total})):
        model = SCALA.preset("cora", epochs=2, batch_size=299, rounds=2).fit(planted_graph())
    assert np.isfinite(model.decision_scores_).all()
    assert stages["Training"] == stages["Scoring"] == 1


arrays = st.lists(st.floats(allow_nan=False), max_size=3).map(np.array)
leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | arrays
trees = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3)
)


@given(trees)
def test_plain_data_survives_the_model_file(tmp_path_factory, tree):
    path = tmp_path_factory.mktemp("tree") / "model"
    model = {"scores": np.ones(2), "state": tree}
    storage.write_tree(model, path)
    np.testing.assert_equal(storage.read_tree(path), model)


def test_a_damaged_foreign_or_newer_model_file_is_refused(tmp_path, monkeypatch):
    path, model = tmp_path / "model", SCALA(steps=1, rounds=1).fit(planted_graph())
    model.save(path)
    whole = path.read_bytes()
    for content in (b"", whole[:100], whole[:-1], whole[:-1] + b"\xff", pickle.dumps({"method": "scala"})):
        path.write_bytes(content)
        with pytest.raises(OddnodeError, match="cut off, damaged or not an oddnode model"):
            oddnode.load(path)
    storage.write_tree({"seconds": 1.5}, path)
    with pytest.raises(OddnodeError, match="is not an oddnode model"):
        oddnode.load(path)
    with monkeypatch.context() as future:
        future.setattr(storage, "FORMAT", storage.FORMAT + 1)
        model.save(path)
    with pytest.raises(OddnodeError, match="Upgrade"):
        oddnode.load(path)


def test_an_interrupted_output_leaves_the_old_one_and_nothing_else(tmp_path):
    target = tmp_path / "scores.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_name_that_the_system_refuses_is_explained(tmp_path):
    path = tmp_path / ("a" * 300)
    with pytest.raises(OddnodeError, match="Cannot write"):
        storage.write_tree({}, path)
    with pytest.raises(OddnodeError, match="There is no model file"):
        oddnode.load(path)


def test_parameters_that_changed_since_fit_are_refused(tmp_path):
    graph = planted_graph()
    model = SCALA(steps=1, rounds=1).fit(graph)
    model.set_params(n_jobs=1).save(tmp_path / "model")
    np.testing.assert_array_equal(oddnode.load(tmp_path / "model").cut_edges_, model.cut_edges_)
    with pytest.raises(OddnodeError, match="nodes to score is empty"):
        model.assess(graph, [])
    model.set_params(cut_weight=1.0)
    for use in (lambda: model.assess(graph), lambda: model.save(tmp_path / "model")):
        with pytest.raises(OddnodeError, match="cut_weight has changed"):
            use()


def test_a_users_class_is_not_mistaken_for_ours(tmp_path):
    class SCALA(oddnode.SCALA):
        pass

    SCALA(steps=1, rounds=1).fit(planted_graph()).save(tmp_path / "model")
    assert type(oddnode.load(tmp_path / "model", SCALA)) is SCALA
    for cls in (None, oddnode.SCALA):
        with pytest.raises(OddnodeError, match="the class SCALA"):
            oddnode.load(tmp_path / "model", cls)


def test_verdicts_overrule_a_top_k():
    scores, known = np.array([5.0, 4, 3, 2, 1]), np.array([0, -1, -1, -1, 1])
    result = oddnode.Result(
        scores, known=known, nodes=np.arange(5), flagged=known > 0, threshold=9, fingerprint=""
    )
    assert result.flag_top(count=3).flagged.tolist() == [False, True, True, False, True]


@pytest.mark.parametrize("method", [oddnode.Auto, oddnode.LOF])
@pytest.mark.parametrize("top_k", [3, 250])
@pytest.mark.parametrize("verdicts", [None, {7: 1, 8: 0}])
def test_a_top_k_changes_no_score_that_a_rule_gives(method, top_k, verdicts, tmp_path):
    watch_list = {"name": "watch-list", "sql": "SELECT id FROM nodes WHERE id::VARCHAR = '200'"}
    graph = with_rules(planted_graph(), [watch_list], [])
    method(top_k=top_k).fit(graph, verdicts).save(tmp_path / "model")
    result = oddnode.load(tmp_path / "model").assess(graph)
    np.testing.assert_allclose(result.scores, method().fit(graph, verdicts).assess(graph).scores)
    assert result.flagged[200]


def test_a_fit_that_is_interrupted_while_it_learns_from_verdicts_leaves_no_model(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("oddnode.detectors.learning.learn", interrupt)
    model = oddnode.LOF()
    with pytest.raises(KeyboardInterrupt):
        model.fit(planted_graph(), {7: 1, 8: 0})
    with pytest.raises(NotFittedError):
        model.predict(planted_graph())


def test_scikit_learns_conventions_hold(tmp_path):
    graph, model = planted_graph(), SCALA(steps=1, rounds=1, n_jobs=np.int64(-2))
    for use in (lambda: check_is_fitted(model), lambda: model.predict(graph)):
        with pytest.raises(NotFittedError):
            use()
    for make in (np.random.RandomState, np.random.default_rng):
        first, second = (clone(model).set_params(random_state=make(3)).fit(graph) for _ in range(2))
        check_is_fitted(first)
        np.testing.assert_array_equal(first.decision_scores_, second.decision_scores_)
        first.save(tmp_path / "model")
        loaded = oddnode.load(tmp_path / "model")
        np.testing.assert_allclose(loaded.decision_function(graph), first.decision_scores_, atol=1e-5)
    with pytest.raises(OddnodeError, match="n_jobs is 0"):
        SCALA(n_jobs=0).fit(graph)
    assert repr(SCALA(steps=1)) == "SCALA(steps=1)"


def test_a_networkx_graph_is_not_taken_for_ours():
    with pytest.raises(OddnodeError, match=r"not networkx's Graph. Convert it with oddnode.read_graph"):
        SCALA().fit(networkx.path_graph(3))
    with pytest.raises(OddnodeError, match="not networkx's Graph"):
        SCALA(steps=1, rounds=1).fit(planted_graph()).assess(networkx.path_graph(3), nodes=[0])
