"""Where a pass over the graph runs. Ranges are fixed in advance, so the place never changes a result."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from oddnode.devices import current, on_gpu
from oddnode.engine.scratch import Place, allocate
from oddnode.progress import track

T = TypeVar("T")
Task = Callable[[int, int], T]
Cluster = Callable[[Task[Any], Sequence[tuple[int, int]]], Iterator[Any]]  # yields results in order

NODES_PER_TASK = 1 << 12

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def threads(jobs: int | None) -> Iterator[None]:
    """Inside the block, every pool, PyTorch and BLAS use `jobs` threads.

    As in joblib, -1 means every core, and None as many as an enclosing block has, or else every core.
    """
    count = thread_count() if not jobs else int(jobs) if jobs > 0 else max(_cores() + 1 + int(jobs), 1)
    token, before = _jobs.set(count), _set_torch_threads(count)
    try:
        with _blas(len(sys.modules)).limit(limits=count):
            yield
    finally:
        _set_torch_threads(before)
        _jobs.reset(token)


def thread_count() -> int:
    """How many threads a pool may start here."""
    return _jobs.get() or _cores()


def map_ranges(task: Task[T], total: int, size: int, stage: str | None = None) -> Iterator[T]:
    """Yield `task(start, stop)` for each range of `size` in `range(total)`, in order.

    A task may run on another machine: it is a `partial` of a module-level function, and returns its
    result instead of writing to its arguments. Keep it under half a second, so that Ctrl-C is prompt.
    A GPU takes longer ranges, one after another.
    """
    size *= current().stretch
    ranges = [(start, min(start + size, total)) for start in range(0, max(total, 1), size)]
    remote = cluster.get()
    if remote and len(ranges) > 1:
        yield from track(remote(task, ranges), stage, len(ranges))
        return
    calls = [partial(task, *span) for span in ranges]
    if on_gpu():
        yield from track((call() for call in calls), stage, len(calls))
        return
    jobs = min(thread_count(), len(calls))
    with threads(1):
        yield from track(in_background(calls, jobs), stage, len(calls))


def gather(task: Task[np.ndarray], total: int, size: int, stage: str | None = None) -> np.ndarray:
    """The arrays of `map_ranges`, joined along their first axis."""
    return np.concatenate(list(map_ranges(task, total, size, stage)))


def stacked(
    task: Task[np.ndarray], n_nodes: int, stage: str | None = None, starts: np.ndarray | None = None
) -> np.ndarray:
    """A pass over the nodes, whose result may be larger than memory.

    `task(start, stop)` gives a row for each of these nodes or, with `starts`, the rows from `starts[start]`
    up to `starts[stop]`. Threads write them to the result, as do workers that can open its file.
    """
    if n_nodes <= NODES_PER_TASK * current().stretch:
        return gather(task, n_nodes, NODES_PER_TASK, stage)
    example = task(n_nodes - 1, n_nodes)
    shape = (n_nodes if starts is None else int(starts[-1]), *example.shape[1:])
    rows = current().arrays.empty(shape, example.dtype) if on_gpu() else allocate(shape, example.dtype)
    if not cluster.get():
        task = partial(_write_rows, task, partial(_write, rows), starts)
    elif place := Place.of(rows):
        task = partial(_write_rows, task, place.write, starts)
    filled = 0
    for block in map_ranges(task, n_nodes, NODES_PER_TASK, stage):
        _write(rows, filled, block)
        filled += len(block)
    return rows


def _write_rows(
    task: Task[np.ndarray],
    write: Callable[[int, np.ndarray], None],
    starts: np.ndarray | None,
    start: int,
    stop: int,
) -> np.ndarray:
    """Return no rows, since they are in their place."""
    block = task(start, stop)
    write(start if starts is None else int(starts[start]), block)
    return block[:0].copy()


def _write(rows: np.ndarray, first: int, block: np.ndarray) -> None:
    if block.dtype.fields:  # as bytes, or NumPy would copy one field at a time
        rows, block = (records.view(f"V{records.itemsize}") for records in (rows, block))
    rows[first : first + len(block)] = block


def in_background(calls: Iterable[Callable[[], T]], jobs: int) -> Generator[T, None, None]:
    """Yield the results of `calls` in order, while `jobs` threads work a little ahead.

    One job needs no pool. A pool's threads start no pools of their own.
    """
    if jobs == 1:
        alone = Context()  # empty, as a new thread's is
        alone.run(_jobs.set, 1)
        yield from map(alone.run, calls)
        return
    pending: deque[Future[T]] = deque()
    pool = ThreadPoolExecutor(jobs, initializer=_work_alone)
    try:
        for call in calls:
            pending.append(pool.submit(call))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _work_alone() -> None:
    _jobs.set(1)
    _set_torch_threads(1)


def _set_torch_threads(count: int) -> int:
    """Return the earlier count. A method that has no network never loads PyTorch, which saves a second."""
    if (torch := sys.modules.get("torch")) is None:
        return count
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    return before


@lru_cache(maxsize=1)
def _blas(n_modules: int) -> ThreadpoolController:
    """Found again only after an import, which may have loaded another copy."""
    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    from joblib import cpu_count  # respects affinity and container quotas

    return cpu_count()
