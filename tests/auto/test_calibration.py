"""Calibration and fusion, on measures whose law is known."""

import numpy as np
import pytest
from graphs import planted_graph
from hypothesis import given
from hypothesis import strategies as st

from oddnode import Auto, Graph, OddnodeError, generate_bank, load, read_graph, score_table
from oddnode.detectors.auto import KINDS, Kind, Measure, Sign
from oddnode.detectors.auto.calibration import fit_calibration, surprises
from oddnode.detectors.auto.fusion import FLAG, Surprise, fit_cutoff, fuse

N = 20_000
NODES = Graph.from_edges([0], [1], N)
seeds = st.integers(0, 10**6)


def surprise_of(measure, graph=NODES):
    return surprises(graph, measure, fit_calibration(graph, measure))


def fused(*surprises):
    n_nodes = len(surprises[0].values)
    return fuse({"kind": surprises}, n_nodes, fit_cutoff({"kind": surprises}, n_nodes))[0]


def flags_of(measure, graph=NODES):
    return fused(Surprise(surprise_of(measure, graph), measure.values > measure.least, 1, N)) > FLAG


@given(seeds, st.floats(0.1, 100))
def test_a_surprise_is_minus_the_log_of_the_share_that_reaches_it(seed, scale):
    values = np.random.default_rng(seed).exponential(scale, N)
    surprise = surprise_of(Measure(values, unit=1e-3))
    assert (np.diff(surprise[values.argsort()]) >= 0).all()
    for share in (0.5, 0.1, 0.01):
        assert np.mean(surprise > -np.log(share)) == pytest.approx(share, rel=0.4)


def test_noise_earns_under_one_flag_a_graph():
    draws = (np.random.default_rng(seed).exponential(2, N) for seed in range(20))
    assert np.mean([flags_of(Measure(values)).sum() for values in draws]) < 1


@given(seeds, st.integers(1, 400))
def test_anomalies_do_not_hide_each_other(seed, count):
    values = np.random.default_rng(seed).exponential(1, N)
    values[:count] += 25
    flagged = flags_of(Measure(values))
    assert flagged[:count].all() and flagged[count:].sum() <= 5 + 0.4 * count


@pytest.mark.parametrize("peers", ["type", "activity"])
def test_a_node_is_judged_by_its_own_peers(peers):
    is_large = np.arange(N) < 500
    values = np.random.default_rng(0).exponential(np.where(is_large, 50, 1))
    values[-1] = 30
    typed = NODES.replace(types=is_large.astype(np.int32), type_names=("person", "firm"))
    flagged = (
        flags_of(Measure(values), typed) if peers == "type" else flags_of(Measure(values, 1 + 99 * is_large))
    )
    assert flagged[-1] and flagged.sum() <= 3


@given(seeds, st.floats(0.01, 1))
def test_evidence_that_chance_explains_orders_but_never_flags(seed, trust):
    surprises = np.random.default_rng(seed).exponential(3, 500)
    scores = fused(Surprise(surprises, np.zeros(500, bool), trust, 500))
    assert scores.max() < FLAG and (np.diff(scores[surprises.argsort()]) >= 0).all()


@given(seeds)
def test_many_dull_measures_do_not_drown_a_clear_one(seed):
    surprises = np.random.default_rng(seed).exponential(1, (20, 500))
    surprises[0, 0] = 20
    scores = fused(*(Surprise(each, each > 12, 1, 500) for each in surprises))
    assert scores.argmax() == 0 and scores[0] > FLAG


@pytest.mark.parametrize(("share", "is_custom"), [(0.08, False), (0.2, True)])
def test_what_many_peers_do_is_their_custom(share, is_custom):
    values = np.random.default_rng(0).exponential(1, N) + 25 * (np.arange(N) < share * N)
    assert flags_of(Measure(values, least=12)).mean() == pytest.approx(0 if is_custom else share, abs=0.001)


class Seventh(Kind):
    name, meaning = "seventh", "is the seventh node"

    def fit(self, rng):
        return {"place": 7}

    def measure(self, state):
        return {"seventh": Measure(40.0 * (np.arange(self.scene.graph.n_nodes) == state["place"]))}

    def describe(self, node):
        return Sign("comes seventh")


def test_a_new_kind_needs_only_its_place_in_the_list(tmp_path, monkeypatch):
    graph = planted_graph()
    before = Auto().fit(graph)
    monkeypatch.setattr("oddnode.detectors.auto.detector.KINDS", [*KINDS, Seventh])
    Auto().fit(graph).save(tmp_path / "model")
    model = load(tmp_path / "model")
    table = score_table(model, graph, model.assess(graph))
    assert (table["node"][0], table["reason"][0].rpartition("; ")[2]) == (7, "comes seventh")
    assert model.labels_[before.labels_ == 1].all()  # no sign dilutes another
    monkeypatch.undo()
    with pytest.raises(OddnodeError, match="'seventh', which is not in"):
        model.assess(graph)


@pytest.mark.parametrize("name", [kind.name for kind in KINDS])
def test_any_kind_works_alone(name, demo_graph):
    assert set(Auto(kinds=[name]).fit(demo_graph).part_scores_) <= {name}


def test_kinds_are_passed_in_by_name_or_as_classes(tmp_path):
    graph = planted_graph()
    model = Auto(kinds=["ring", Seventh]).fit(graph)
    assert list(model.part_scores_) == ["ring", "seventh"] and model.labels_[7]
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.result_.findings.at(7)[0].text == "comes seventh"
    assert loaded.predict(graph)[7]
    assert loaded.set_params(kinds=["ring", Seventh]).predict(graph)[7]
    with pytest.raises(OddnodeError, match="cycel"):
        Auto(kinds=["cycel"]).fit(graph)


@pytest.fixture(scope="module")
def demo_graph():
    payments, accounts, logins = generate_bank(500, seed=0)
    return read_graph(
        [payments, logins], accounts, link_on=["device"], ignore=["label", "typology", "case_id"]
    )
