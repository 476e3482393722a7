import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch
import pytest

from oddnode.bench import peers, worker
from oddnode.bench.cells import Cells
from oddnode.datasets import named as datasets


@pytest.fixture(scope="session")
def loopback(tmp_path_factory):
    """A file server that stands in for the data sets' host, and lists what it was asked for."""
    served = SimpleNamespace(root=tmp_path_factory.mktemp("served"), asked=[])

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            served.asked.append(self.path)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served.root)) as server:
        served.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        server.shutdown()


@pytest.fixture(autouse=True)
def host(loopback, monkeypatch, tmp_path):
    """No test reaches the real host or the user's cache."""
    monkeypatch.setattr(datasets, "HOST", loopback.url)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    loopback.asked.clear()
    return loopback


@pytest.fixture(autouse=True)
def without_pyod(request, monkeypatch):
    """It is slow to load, so only a test with its name uses it."""
    if "pyod" not in request.node.name:
        monkeypatch.setattr(peers, "pyod_version", lambda: None)


@pytest.fixture
def fits(monkeypatch):
    """Runs cells in this process, which is quicker, and lists the fits of detectors."""
    made = []

    def make(self, method, parameters, graph, path):
        made.extend([parameters] * ("random_state" in parameters))
        with monkeypatch.context() as patch:
            patch.setattr(worker, "read_graph", lambda _: graph)
            patch.setattr(worker, "_warm_up", lambda *_: None)
            worker.run_cell(method, parameters, "", path)
        return ""

    monkeypatch.setattr(Cells, "_make", make)
    return made
