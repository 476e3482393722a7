"""The process that runs cells, each in a fresh child.

So a cell's peak memory is its own, and a crash or the time limit loses that cell alone. On Linux the
libraries are imported once and the child is forked. Jobs and replies are lines of JSON.
"""

import gc
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import psutil
from numba.core.event import install_timer

from oddnode.bench.baselines import BASELINES
from oddnode.bench.cells import REVIEWS
from oddnode.datasets.generate import generate
from oddnode.detectors import detector_class
from oddnode.engine.workers import threads
from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.graph.events import Events
from oddnode.io import read_graph
from oddnode.kernels.triangles import EXACT, edge_triangles
from oddnode.review import simulate
from oddnode.storage import Tree, write_tree

_REPETITIONS = ("epochs", "steps", "rounds", "sweeps")  # how the names of such parameters end
_WARM_UP_GRAPH = generate(200, 800, 1)
_FORKS = sys.platform == "linux"  # on macOS the system's libraries can crash a forked child
_STARTED = None  # what a child says when its timed work begins. Later it says why it failed, or ""


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a method prints is no reply
    edge_triangles(_WARM_UP_GRAPH.edges, EXACT, 0, 1)  # starts Numba once, for every child
    gc.freeze()  # a child's collections needn't walk the libraries
    for line in sys.stdin:
        print(json.dumps(_in_child(**json.loads(line))), file=replies)


def _in_child(job: dict[str, Any], time_limit: float | None = None) -> str:
    """Run a job, and say why it failed if it did. One that passes the time limit is saved as stopped."""
    context: Any = multiprocessing.get_context("fork" if _FORKS else "spawn")
    if _FORKS and job["method"] not in BASELINES:
        detector_class(job["method"])
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_report, args=(job, _resident_bytes() if _FORKS else 0, sender))
    child.start()
    sender.close()
    try:
        if (early_failure := receiver.recv()) is not _STARTED:
            return early_failure
        if receiver.poll(time_limit):
            return receiver.recv()
        child.kill()
        child.join()
        write_tree({"stopped_after": time_limit}, job["path"])
        return ""
    except EOFError:
        return "Its process was killed or crashed, perhaps for lack of memory."
    finally:
        child.kill()
        child.join()
        receiver.close()


def _report(job: dict[str, Any], imported_bytes: int, sender: Connection) -> None:
    try:
        run_cell(**job, imported_bytes=imported_bytes, on_start=lambda: sender.send(_STARTED))
    except Exception as error:
        sender.send(str(error) if isinstance(error, OddnodeError) else f"{type(error).__name__}: {error}")
    else:
        sender.send("")


def run_cell(
    method: str,
    parameters: dict[str, Any],
    graph_folder: str,
    path: str,
    imported_bytes: int = 0,
    on_start: Callable[[], None] = lambda: None,
) -> None:
    unmapped = max(0, imported_bytes - _resident_bytes())  # libraries' pages, which a fork leaves out
    graph = read_graph(graph_folder)
    _warm_up(method, parameters, graph)
    on_start()
    compiling: list[float] = []  # kernels that only a large graph calls
    start = time.perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        outcome = _run(method, parameters, graph)
    cost = {"seconds": time.perf_counter() - start - sum(compiling), "peak_bytes": _peak_bytes() + unmapped}
    write_tree(outcome | cost, path)


def _run(method: str, parameters: dict[str, Any], graph: Graph) -> Tree:
    if method in BASELINES:
        with threads(parameters["n_jobs"]):
            return BASELINES[method](graph)
    settings = {name: value for name, value in parameters.items() if name != REVIEWS}
    model = detector_class(method)(**settings).fit(graph)
    if reviews := parameters.get(REVIEWS):
        return {"found": int(simulate(model, graph, reviews).sum())}
    return {name: getattr(model.result_, name) for name in ("scores", "parts", "flagged", "event_scores")}


def _warm_up(method: str, parameters: dict[str, Any], graph: Graph) -> None:
    """A brief run on a few of the graph's rows, so that late imports and compilation aren't timed."""
    rows = np.linspace(0, graph.n_nodes - 1, _WARM_UP_GRAPH.n_nodes).astype(int)
    small = Graph(_WARM_UP_GRAPH.adjacency, graph.attributes[rows], columns=graph.columns)
    if graph.events is not None and len(graph.events):
        small = small.replace(events=_warm_up_events(graph.events))
    brief = {name: 1 for name, value in parameters.items() if value and name.endswith(_REPETITIONS)}
    with suppress(OddnodeError):
        _run(method, parameters | brief | {REVIEWS: 0}, small)


def _warm_up_events(events: Events) -> Events:
    """Some of these events, moved onto the edges of the warm-up graph."""
    rows = np.linspace(0, len(events) - 1, len(_WARM_UP_GRAPH.edges.indices)).astype(int)
    return Events.from_rows(
        _WARM_UP_GRAPH.n_nodes,
        _WARM_UP_GRAPH.edges.sources(),
        _WARM_UP_GRAPH.edges.indices,
        events.relations,
        events.relation_codes[rows],
        times=None if events.times is None else events.times[rows],
        dated=events.dated,
        values={name: column[rows] for name, column in events.values.items()},
        categories={name: each._replace(codes=each.codes[rows]) for name, each in events.categories.items()},
        marks=None if events.marks is None else events.marks[rows],
    )


def _resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    serve()
