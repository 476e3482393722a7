"""Passes over the graph on a Ray cluster. Ray schedules the ranges and retries those whose worker died."""

import io
import logging
import os
import pickle
import site
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from oddnode.engine.workers import Task, cluster, threads
from oddnode.errors import OddnodeError

try:
    import ray
    from ray import cloudpickle
except ImportError as error:
    raise OddnodeError('Ray is not installed. In the project\'s folder, run: pip install ".[ray]"') from error

_RETRIES = 5


@contextmanager
def ray_cluster(address: str = "local") -> Iterator[None]:
    """Inside the block, every pass over a graph runs on Ray: an embedded instance, or the one at `address`.

    Workers need the same oddnode, and a graph folder under the same path. Other graphs are sent to them.
    If this process has started Ray already, that instance serves.
    """
    with ExitStack() as stack:
        if not ray.is_initialized():
            home = stack.enter_context(tempfile.TemporaryDirectory(prefix="oddnode-ray-"))
            stack.callback(ray.shutdown)
            try:
                with private_ray(Path(home)) if address == "local" else nullcontext():
                    ray.init(
                        address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False
                    )
            except ray.exceptions.AuthenticationError as error:
                raise OddnodeError(
                    f"The Ray cluster at {address} needs its token. Copy what `ray get-auth-token` prints on "
                    "its head node to ~/.ray/auth_token, or set RAY_AUTH_MODE=disabled if it uses none."
                ) from error
            except (ConnectionError, ValueError) as error:
                raise OddnodeError(f"No Ray cluster answers at {address}. Check it, or use local.") from error
        stack.callback(cluster.reset, cluster.set(_run))
        yield


@contextmanager
def private_ray(home: Path) -> Iterator[None]:
    """Ray nodes that start inside the block keep to loopback and contact nobody.

    Even with usage reporting off, Ray asks cloud metadata servers where it runs, unless its home folder
    holds a launch file. So it gets a home of its own, with an empty one.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # or Ray would report that reporting is off
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, Ray's switch for loopback everywhere
    }
    with patch.dict(os.environ, environment), patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
        yield


def _run(task: Task[Any], ranges: Sequence[tuple[int, int]]) -> Iterator[Any]:
    buffers: list[pickle.PickleBuffer] = []
    _Packer(stream := io.BytesIO(), protocol=5, buffer_callback=buffers.append).dump(task)
    packed = ray.put((stream.getvalue(), [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]))
    work = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_work)
    pending = [work.remote(packed, *span) for span in ranges][::-1]
    try:
        while pending:
            yield ray.get(pending.pop())
    except ray.exceptions.RayError as error:
        cause = repr(getattr(error, "cause", error))
        raise OddnodeError(
            f"A Ray worker failed: {cause}. Check that the cluster's nodes match this one."
        ) from error
    finally:
        for result in pending:
            ray.cancel(result)


def _work(packed: tuple[bytes, list[np.ndarray]], start: int, stop: int) -> Any:
    task = pickle.loads(packed[0], buffers=packed[1])
    with threads(1):
        return task(start, stop)


class _Packer(cloudpickle.Pickler):
    """Sends an array that lies in a mapped file as its place in that file."""

    def reducer_override(self, value: Any) -> Any:
        whole = value
        while isinstance(whole, np.ndarray) and isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not (isinstance(whole, np.memmap) and whole.filename and value.size and value.flags.c_contiguous):
            return super().reducer_override(value)
        offset = whole.offset + value.ctypes.data - whole.ctypes.data
        return _map, (whole.filename, value.dtype, offset, value.shape)


def _map(path: str, dtype: np.dtype, offset: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, "r", offset, shape))
