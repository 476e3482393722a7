"""Refuse work that would not fit in memory, before it starts."""

from pathlib import Path

import psutil

from oddnode.errors import OddnodeError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_memory() -> int:
    """Bytes that this process can still use, within its container's limit if it has one."""
    free = psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(free, int(limit) - psutil.Process().memory_info().rss) if limit.isdigit() else free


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
