"""Compiling on several cores, which Numba cannot do in one process.

Once a command has to compile, other processes run `auto`'s kinds of evidence on the demo, from the last kind
to the first. By the time that the command comes to those kinds, their kernels are in the cache.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from oddnode.engine.workers import thread_count, threads
from oddnode.progress import before_compiling

_MOST_PROCESSES = 3  # more would mostly repeat the kernels that kinds share


@contextmanager
def rehearsal() -> Iterator[None]:
    """The processes end with the block. They only fill the cache, so their failure costs only time."""
    with ExitStack() as stack:
        count = min(thread_count() - 1, _MOST_PROCESSES)
        shares = iter(range(count))  # which the first call uses up

        def start() -> None:
            for share in shares:
                with suppress(OSError):
                    stack.enter_context(_process(share, count))

        before_compiling.append(start)
        stack.callback(before_compiling.remove, start)
        yield


@contextmanager
def _process(share: int, count: int) -> Iterator[None]:
    command = [sys.executable, "-P", "-m", __name__, str(share), str(count)]  # -P: import nothing from here
    silent: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with (
        tempfile.TemporaryDirectory(prefix="oddnode-") as folder,
        subprocess.Popen(command, env=os.environ | {"TMPDIR": folder}, **silent) as process,
    ):
        try:
            yield
        finally:
            process.kill()


def _rehearse(share: int, count: int) -> None:
    from oddnode.datasets.demo import write_demo
    from oddnode.detectors.auto import KINDS, Auto
    from oddnode.io import read_graph

    with threads(1), tempfile.TemporaryDirectory() as folder:
        graph = read_graph(*write_demo(folder))
        for kind in KINDS[::-1][share::count]:
            Auto(kinds=[kind]).fit(graph)


if __name__ == "__main__":
    _rehearse(*map(int, sys.argv[1:]))
