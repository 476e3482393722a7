"""Progress is a callback: the library reports, and whoever listens draws."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, int, int], None]  # stage, steps done, steps in all

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
before_compiling: list[Callable[[], None]] = []  # each is called whenever a kernel has to be compiled


@contextmanager
def on_progress(listener: Listener) -> Iterator[None]:
    """Report the progress of the work inside a `with` block.

    Parameters
    ----------
    listener : callable
        Called as `listener(stage, done, total)` whenever a stage starts, advances or ends.

    Yields
    ------
    None

    Examples
    --------
    >>> import oddnode
    >>> graph, stages = oddnode.read_graph("payments.csv"), set()
    >>> with oddnode.on_progress(lambda stage, done, total: stages.add(stage)):
    ...     model = oddnode.Auto().fit(graph)
    >>> "Finding bursts" in stages
    True
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[T], stage: str | None, total: int) -> Iterator[T]:
    """Yield `items`, reporting each as one of the `total` steps of `stage`."""
    listener = _listener.get()
    if listener is None or stage is None:
        yield from items
        return
    listener(stage, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        listener(stage, done, total)
    listener(stage, total, total)
