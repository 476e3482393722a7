"""Setting up a GPU for a run: the checks before it, and one stream and memory pool for PyTorch and CuPy."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock
from typing import Any

import numpy as np
import torch

from oddnode.devices import GPU_STRETCH, Device, using
from oddnode.engine.workers import cluster
from oddnode.errors import OddnodeError
from oddnode.kernels.matrix import GpuMatrix
from oddnode.memory import format_bytes, require_memory

_REMEDY = "Use a larger GPU, fewer columns, or the device cpu."
_EXHAUSTED = re.compile("out of memory|bad_alloc|ALLOC_FAILED")  # as CUDA, Thrust and cuBLAS say it
_LIBRARIES = 1e8  # bytes that cuBLAS works in
_one_at_a_time = RLock()  # another thread's work would end up in a recorded step


def require_gpu(with_arrays: bool) -> None:
    if not torch.cuda.is_available():
        raise OddnodeError("The device is cuda, but PyTorch finds no GPU here. Use the device cpu.")
    if cluster.get():
        raise OddnodeError("Ray's workers use CPUs. Leave out either Ray or the device cuda.")
    if with_arrays:
        _cupy()


@contextmanager
def gpu_run(work: str, needed: float, with_arrays: bool) -> Iterator[None]:
    """Refuse `work` unless `needed` bytes are free. Another program may still take them later."""
    with _one_at_a_time:
        needed += _LIBRARIES
        logging.getLogger("oddnode").info("It needs about %s of GPU memory.", format_bytes(needed))
        try:
            require_memory(needed, work, _REMEDY, "GPU memory", free_memory())
            with gpu_arrays() if with_arrays else _ordered_sums():
                yield
        except (MemoryError, RuntimeError) as error:
            if not _EXHAUSTED.search(str(error)):
                raise
            raise OddnodeError(f"{work} ran out of GPU memory. {_REMEDY}") from error


def free_memory() -> int:
    """Bytes that the GPU has free, with those that PyTorch holds for reuse."""
    return torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()


@contextmanager
def gpu_arrays() -> Iterator[None]:
    """Inside the block, the current device is the GPU."""
    cupy, stream = _cupy(), _stream(torch.cuda.current_device())

    def allocate(size: int) -> Any:
        try:
            block = torch.empty(size, dtype=torch.uint8, device=stream.device)
        except torch.OutOfMemoryError as error:
            raise MemoryError(error) from None  # the one kind that CuPy's sorts expect
        return cupy.cuda.MemoryPointer(
            cupy.cuda.UnownedMemory(block.data_ptr(), size, block, stream.device_index), 0
        )

    with (
        torch.cuda.stream(stream),
        cupy.cuda.Stream.from_external(stream),
        cupy.cuda.using_allocator(allocate),
        using(Device(cupy, GpuMatrix, GPU_STRETCH)),
    ):
        yield


@contextmanager
def _ordered_sums() -> Iterator[None]:
    """By default, PyTorch adds up scattered gradients in whatever order its threads finish."""
    before = torch.are_deterministic_algorithms_enabled()
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before, warn_only=only_warns)


@cache
def _stream(device: int) -> torch.cuda.Stream:
    """The default stream cannot be recorded, and PyTorch reuses memory only within one stream."""
    return torch.cuda.Stream(device)


def _cupy() -> Any:
    remedy = 'In the project\'s folder, run: pip install ".[cuda]"'
    try:
        import cupy
    except ImportError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise OddnodeError(f"On a GPU, this method needs CuPy ({cause}). {remedy}") from error
    if np.lib.NumpyVersion(cupy.__version__) < "14.2.0" or torch.__version__ < "2.11":
        raise OddnodeError(f"On a GPU, this method needs at least CuPy 14.2 and PyTorch 2.11. {remedy}")
    return cupy
