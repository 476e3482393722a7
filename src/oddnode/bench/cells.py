"""A cell is one fit of one method on one graph. Each is saved under a digest of all that decides it."""

import ast
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from oddnode.detectors import METHODS
from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io import write_graph
from oddnode.storage import Tree, read_tree

_SOURCE = Path(__file__).parents[2]


class Cells(ExitStack):
    """The saved cells of a folder and, until it is closed, the worker that makes the missing ones."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder.resolve()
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
        """The cell's `scores`, `parts`, `seconds` and `peak_bytes`. Raises if the method fails."""
        parameters = {name: _plain(value) for name, value in parameters.items()}
        decisive = [parameters, graph.fingerprint, code_digest(method)]
        digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
        path = self.folder / f"{method}-{digest[:24]}.cell"
        with suppress(OddnodeError):  # a missing or damaged cell is made again
            return read_tree(path)
        if failure := self._failures.get(path) or self._make(method, parameters, graph, path):
            self._failures[path] = failure
            raise OddnodeError(failure)
        self.made += 1
        return read_tree(path)

    def _make(self, method: str, parameters: dict[str, Any], graph: Graph, path: Path) -> str:
        if self._worker is None or self._worker.poll() is not None:
            self._worker = self._start_worker()
        if not (mapped := self._scratch / f"{graph.fingerprint}.graph").exists():
            write_graph(mapped, graph)
        job = {"method": method, "parameters": parameters, "graph_folder": str(mapped), "path": str(path)}
        assert self._worker.stdin and self._worker.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(job), file=self._worker.stdin, flush=True)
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


@cache
def code_digest(method: str) -> str:
    """A digest of the method's module and all that it imports from this package, comments apart."""
    waiting = [f"oddnode.detectors.{METHODS[method][0]}" if method in METHODS else "oddnode.bench.yardsticks"]
    code: dict[str, str] = {}
    while waiting:
        if (module := waiting.pop()) not in code:
            code[module], imported = _parse(module)
            waiting += imported
    return hashlib.sha256(json.dumps(code, sort_keys=True).encode()).hexdigest()


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    """A module's code without comments or docstrings, and the names that it imports from this package."""
    stem = _SOURCE.joinpath(*module.split("."))
    files = [file for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]
    tree, imported = ast.parse(files[0].read_bytes() if files else ""), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
        elif isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("oddnode."):
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return ast.dump(tree), imported
