"""A real cluster of three Ray nodes, on loopback and with usage reporting off."""

import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
import ray
from banks import bank_graph
from ray.cluster_utils import Cluster

from oddnode import SCALA, Auto, generate_bank, read_graph
from oddnode.cli import run
from oddnode.datasets.generate import generate
from oddnode.engine.cluster import _Packer, private_ray, ray_cluster
from oddnode.engine.scratch import mapping_of
from oddnode.io import write_graph
from oddnode.progress import on_progress

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "graph"
    write_graph(path, generate(30_000, 200_000, 16))
    return path


def test_a_graph_folder_is_mapped_by_workers_instead_of_sent(folder):
    graph = read_graph(folder)
    _Packer(stream := io.BytesIO(), protocol=5).dump(partial(print, graph.edges, graph.attributes[100:]))
    assert len(stream.getvalue()) < 2000
    edges, attributes = pickle.loads(stream.getvalue()).args
    np.testing.assert_array_equal(edges.indices, graph.edges.indices)
    np.testing.assert_array_equal(attributes, graph.attributes[100:])


def test_an_embedded_instance_writes_the_same_scores(folder, tmp_path):
    for name, options in {
        "alone.csv": [],
        "ray.csv": ["--ray", "local"],
        "again.csv": ["--ray", "local"],
    }.items():
        assert run(["detect", str(folder), "-o", str(tmp_path / name), *options]) == 0
    assert Path(tmp_path, "ray.csv").read_bytes() == Path(tmp_path, "alone.csv").read_bytes()
    assert Path(tmp_path, "again.csv").read_bytes() == Path(tmp_path, "alone.csv").read_bytes()
    assert not ray.is_initialized()


def test_a_cluster_gives_the_same_scores_when_a_worker_is_killed(folder, tmp_path):
    graph, bank, killed = read_graph(folder), bank_graph(generate_bank(20_000)), []

    def kill_a_worker(stage, done, total):
        if stage == "Scoring" and done and not killed:
            killed.extend([w.pid for w in workers_of(cluster) if "ray::_work" in " ".join(w.cmdline())][:1])
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    with private_ray(tmp_path):
        cluster = Cluster()
        try:
            for cpus in (0, 1, 1):
                cluster.add_node(num_cpus=cpus, object_store_memory=2**28, include_dashboard=False)
            with ray_cluster(cluster.address), on_progress(kill_a_worker):
                assert len(ray.nodes()) == 3
                spread = [cls().fit(graph).decision_scores_ for cls in (SCALA, Auto)]
                of_bank = Auto().fit(bank).result_
        finally:
            cluster.shutdown()
    assert killed
    assert (
        mapping_of(of_bank.edge_scores) is not None
        and not Path(mapping_of(of_bank.edge_scores).filename).exists()
    )
    np.testing.assert_array_equal(of_bank.scores, Auto().fit(bank).decision_scores_)
    for cls, scores in zip((SCALA, Auto), spread, strict=True):
        np.testing.assert_allclose(scores, cls().fit(graph).decision_scores_, atol=1e-4)


def workers_of(cluster):
    raylets = (
        psutil.Process(node.all_processes["raylet"][0].process.pid) for node in cluster.list_all_nodes()
    )
    return [worker for raylet in raylets for worker in raylet.children()]


def test_sigterm_removes_the_shared_scratch_files(folder):
    with tempfile.TemporaryDirectory() as scratch:  # not under tmp_path, as Ray's sockets need a short path
        command = [sys.executable, "-m", "oddnode", "detect", folder, "--ray", "local"]
        with subprocess.Popen(command, env=os.environ | {"TMPDIR": scratch}) as process:
            while process.poll() is None and not list(Path(scratch).glob("oddnode-*/tmp*")):
                time.sleep(0.02)
            process.terminate()
        assert process.returncode == 128 + signal.SIGTERM
        assert not list(Path(scratch).glob("oddnode-*"))
