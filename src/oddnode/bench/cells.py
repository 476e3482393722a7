"""A cell is one fit of one method on one graph. Each is saved under a digest of all that decides it."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from math import inf
from pathlib import Path
from typing import Any

import psutil

from oddnode.bench.digests import code_digest, graph_digest
from oddnode.detectors import METHODS
from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io import write_graph
from oddnode.storage import Tree, read_tree

REVIEWS = "reviews"  # among a cell's parameters: it goes on to simulate so many reviews


class OverTime(OddnodeError):
    """A fit was stopped at the time limit."""


class Cells(ExitStack):
    """The saved cells of a folder and, until it is closed, the worker that makes the missing ones."""

    def __init__(self, folder: Path, time_limit: float | None = None) -> None:
        super().__init__()
        self.folder, self.time_limit = folder.resolve(), time_limit
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(dir=self.folder, prefix=".oddnode-")
        except OSError as error:
            raise OddnodeError(
                f"Cannot write in {folder}: {error.strerror}. Choose another place."
            ) from error
        self._scratch = Path(self.enter_context(scratch))
        self.made = 0
        self._worker: subprocess.Popen[str] | None = None
        self._failures: dict[Path, str] = {}  # not saved, so the next run tries them again

    def get(self, method: str, parameters: dict[str, Any], graph: Graph) -> Tree:
        """The cell's scores and flags, `seconds` and `peak_bytes`. Raises if it fails or is stopped."""
        parameters = {name: _plain(value) for name, value in parameters.items()}
        reviews = REVIEWS in parameters
        decisive = [parameters, graph_digest(graph, reviews), code_digest(*_modules(method, reviews))]
        digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
        path = self.folder / f"{method}-{digest[:24]}.cell"
        if (cell := self._saved(path)) is None:
            if failure := self._failures.get(path) or self._make(method, parameters, graph, path):
                self._failures[path] = failure
                raise OddnodeError(failure)
            self.made += 1
            cell = read_tree(path)
        if "stopped_after" in cell:
            raise OverTime(f"over {cell['stopped_after']:g} s")
        return cell

    def _saved(self, path: Path) -> Tree | None:
        """None for a cell that is missing or damaged, or was stopped sooner than it would be now."""
        with suppress(OddnodeError):
            cell = read_tree(path)
            if cell.get("stopped_after", inf) >= (self.time_limit or inf):
                return cell
        return None

    def _make(self, method: str, parameters: dict[str, Any], graph: Graph, path: Path) -> str:
        if self._worker is None or self._worker.poll() is not None:
            self._worker = self._start_worker()
        if not (mapped := self._scratch / f"{graph_digest(graph, with_labels=True)}.graph").exists():
            write_graph(mapped, graph)
        job = {"method": method, "parameters": parameters, "graph_folder": str(mapped), "path": str(path)}
        assert self._worker.stdin and self._worker.stdout
        with suppress(BrokenPipeError):
            print(
                json.dumps({"job": job, "time_limit": self.time_limit}), file=self._worker.stdin, flush=True
            )
        if reply := self._worker.stdout.readline():
            return " ".join(json.loads(reply).split())
        self._worker.wait()
        last_words = (self._scratch / "log").read_text(errors="replace").splitlines()[-1:]
        return " ".join(["The worker process stopped.", *last_words])

    def _start_worker(self) -> "subprocess.Popen[str]":
        """Not `multiprocessing`, which would run the caller's script again in each child."""
        command = [sys.executable, "-P", "-m", "oddnode.bench.worker"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with (self._scratch / "log").open("w") as log:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            worker = self.enter_context(subprocess.Popen(command, text=True, env=environment, **pipes))
        self.callback(_stop, psutil.Process(worker.pid))
        return worker


def _stop(worker: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [worker, *worker.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _plain(value: Any) -> Any:
    """A parameter as JSON takes it, with 1.0 spelt 1 so that equal settings share a cell."""
    value = value.item() if hasattr(value, "item") else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _modules(method: str, reviews: bool) -> list[str]:
    home = f"oddnode.detectors.{METHODS[method][0]}" if method in METHODS else "oddnode.bench.baselines"
    return [home, "oddnode.review.simulation"] if reviews else [home]
