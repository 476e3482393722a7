"""Arrays with a cell for each event, which may not fit in memory, and work on them a batch at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from oddnode.engine.scratch import allocate
from oddnode.engine.workers import in_background, thread_count

T = TypeVar("T")
BATCH = 1 << 20  # rows
_MOST_THREADS = 8  # each holds a batch


def in_batches(task: Callable[[slice], T], length: int) -> Iterator[T]:
    """Yield `task(rows)` for each batch of rows, in order, while threads work ahead."""
    calls = [partial(task, slice(start, min(start + BATCH, length))) for start in range(0, length, BATCH)]
    return in_background(calls, min(thread_count(), len(calls), _MOST_THREADS) if len(calls) > 1 else 1)


def fill(out: np.ndarray, compute: Callable[[slice], Any]) -> np.ndarray:
    """`out`, with each batch of its rows set to `compute(rows)`."""

    def fill_batch(rows: slice) -> None:
        out[rows] = compute(rows)

    list(in_batches(fill_batch, len(out)))
    return out


def kept(values: np.ndarray, keep: np.ndarray | None) -> np.ndarray:
    """The values where `keep` is true, in a new array from `allocate`. Given None, all as they are."""
    if keep is None:
        return values
    out, n_kept = allocate(int(np.count_nonzero(keep)), values.dtype), 0
    for batch in in_batches(lambda rows: values[rows][keep[rows]], len(values)):
        out[n_kept : n_kept + len(batch)] = batch
        n_kept += len(batch)
    return out


def take(values: np.ndarray, positions: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`values[positions]`, by default in a new array from `allocate`."""
    out = allocate(len(positions), values.dtype) if out is None else out
    return fill(out, lambda rows: values.take(positions[rows]))
