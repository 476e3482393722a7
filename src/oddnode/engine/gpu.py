"""Setting up a GPU for a run: one stream and one pool of memory, which PyTorch and CuPy share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from oddnode.devices import Device, using
from oddnode.engine.workers import cluster
from oddnode.errors import OddnodeError
from oddnode.kernels.matrix import GpuMatrix
from oddnode.memory import require_memory

STRETCH = 64
_REMEDY = "Use a larger GPU, fewer columns, or the device cpu."


def require_gpu(with_arrays: bool) -> None:
    if not torch.cuda.is_available():
        raise OddnodeError("The device is cuda, but PyTorch finds no GPU here. Use the device cpu.")
    if cluster.get():
        raise OddnodeError("Ray's workers use CPUs. Leave out either Ray or the device cuda.")
    if with_arrays:
        _cupy()


def free_memory() -> int:
    """Bytes that the GPU has free, with those that PyTorch holds for reuse."""
    return torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()


@contextmanager
def gpu_memory(needed: float, work: str) -> Iterator[None]:
    """Refuse work that would not fit. Another program may still take the memory later."""
    require_memory(needed, work, _REMEDY, "GPU memory", free_memory())
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise OddnodeError(f"{work} ran out of GPU memory. {_REMEDY}") from error


@contextmanager
def gpu_arrays() -> Iterator[None]:
    """Inside the block, the current device is the GPU."""
    cupy, stream = _cupy(), _stream(torch.cuda.current_device())

    def allocate(size: int) -> Any:
        block = torch.empty(size, dtype=torch.uint8, device=stream.device)
        return cupy.cuda.MemoryPointer(
            cupy.cuda.UnownedMemory(block.data_ptr(), size, block, stream.device_index), 0
        )

    with (
        torch.cuda.stream(stream),
        cupy.cuda.Stream.from_external(stream),
        cupy.cuda.using_allocator(allocate),
        using(Device(cupy, GpuMatrix, STRETCH)),
    ):
        yield


@cache
def _stream(device: int) -> torch.cuda.Stream:
    """The default stream cannot be recorded, and PyTorch reuses memory only within one stream."""
    return torch.cuda.Stream(device)


def _cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise OddnodeError(
            'This method needs CuPy on a GPU. In the project\'s folder, run: pip install ".[cuda]"'
        ) from error
    return cupy
