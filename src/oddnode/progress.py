"""Progress is a callback: the library reports, and whoever listens draws."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, int, int], None]  # stage, steps done, steps in all

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def on_progress(listener: Listener) -> Iterator[None]:
    """Call `listener(stage, done, total)` as work inside the block advances."""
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
