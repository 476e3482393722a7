"""Refuse work that would not fit in memory, before it starts."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from oddnode.errors import OddnodeError

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
# How libraries say, without a MemoryError, that they were refused memory.
_REFUSALS = ("Out of Memory Error", "bad_alloc", "annot allocate memory", "can't allocate memory")
_REFUSALS_UNDER_A_LIMIT = ("failed to map segment", "cannot map zero-fill", "can't start new thread")


def available_memory() -> int:
    """Bytes that this process can still use, within its container's limit and those that `ulimit` sets."""
    free = psutil.virtual_memory().available
    return max(0, min([free, *_room_in_groups(), *_room_under_ulimit().values()]))


def format_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def require_memory(
    needed: float, work: str, remedy: str, kind: str = "memory", free: int | None = None
) -> None:
    """Raise unless `needed` bytes are free, by default on the host."""
    available = available_memory() if free is None else free
    if needed > available:
        raise OddnodeError(
            f"{work} needs about {format_bytes(needed)} of {kind}, and {format_bytes(available)} is free. "
            f"{remedy}"
        )


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, is a refusal of memory."""
    refusals = _REFUSALS + (_REFUSALS_UNDER_A_LIMIT if _room_under_ulimit() else ())
    while error is not None:
        if isinstance(error, MemoryError) or any(words in str(error) for words in refusals):
            return True
        error = error.__cause__ or error.__context__
    return False


def more_memory() -> str:
    """The remedy for too little memory."""
    if limits := " and ".join(_room_under_ulimit()):
        return f"Raise the limit set by {limits}."
    return "Use a larger machine, or fewer columns."


def _room_under_ulimit() -> dict[str, int]:
    if sys.platform != "linux":  # other systems do not enforce these limits
        return {}
    process = psutil.Process()
    used = process.memory_info()
    kinds = {"ulimit -v": (psutil.RLIMIT_AS, used.vms), "ulimit -d": (psutil.RLIMIT_DATA, used.data)}
    limits = {name: (process.rlimit(kind)[0], taken) for name, (kind, taken) in kinds.items()}
    return {name: limit - taken for name, (limit, taken) in limits.items() if limit != psutil.RLIM_INFINITY}


def _room_in_groups() -> Iterator[int]:
    """The room under each limit of this process's control group, of version 1 or 2, and of those above it.

    Cached and mapped files count as free, since the kernel drops them when it must.
    """
    for root, group, limit_file, used_key in _own_groups():
        for folder in (root / part for part in (group, *group.parents)):
            # A container hides the groups above it, and "max" is no limit.
            with suppress(OSError, ValueError):
                limit = int((folder / limit_file).read_text())
                counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                yield limit - int(counts.get(used_key, 0))


def _own_groups() -> Iterator[tuple[Path, Path, str, str]]:
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers:
                yield _GROUPS, Path(group.lstrip("/")), "memory.max", "anon"
            elif "memory" in controllers.split(","):
                yield _GROUPS / "memory", Path(group.lstrip("/")), "memory.limit_in_bytes", "total_rss"


@contextmanager
def no_collections() -> Iterator[None]:
    """For a parser or a compiler, whose millions of objects would be searched for garbage again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
