"""Passes over the graph on a Ray cluster. Ray schedules the ranges and retries those whose worker died."""

import io
import logging
import os
import pickle
import signal
import site
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from oddnode.engine.scratch import Place, spilling
from oddnode.engine.workers import Task, cluster, threads
from oddnode.errors import OddnodeError

try:
    import ray
    from ray import cloudpickle
except ImportError as error:
    raise OddnodeError('Ray is not installed. In the project\'s folder, run: pip install ".[ray]"') from error

log = logging.getLogger("oddnode")

_RETRIES = 5
_LAUNCH_FILE = "ray_bootstrap_config.yaml"
_SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # or Ray would report that reporting is off
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, Ray's switch for loopback everywhere
    "TPU_VISIBLE_CHIPS": "",  # or Ray would ask a metadata server about any that it finds
}
# Ray promises none of these names. Each must still stand in the file of Ray's that acts on it.
_PRIVATE_NAMES = {
    "_common/usage/usage_constants.py": ("RAY_USAGE_STATS_ENABLED",),
    "_common/usage/usage_lib.py": ("RAY_USAGE_STATS_REPORT_URL",),
    "_private/accelerators/tpu.py": ("TPU_VISIBLE_CHIPS",),
    "_private/ray_constants.py": ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "ENABLE_RAY_CLUSTER"),
    "_private/services.py": ("ray_constants.ENABLE_RAY_CLUSTER",),
    "autoscaler/_private/auth_token.py": ("AuthenticationTokenLoader", "reset_cache"),
    "dashboard/modules/usage_stats/usage_stats_head.py": (f"~/{_LAUNCH_FILE}",),
}


@contextmanager
def ray_cluster(address: str = "local") -> Iterator[None]:
    """Inside the block, every pass over a graph runs on Ray: an embedded instance, or the one at `address`.

    Workers need the same oddnode, and a graph folder under the same path. Other graphs are sent to them.
    If they share the folder for temporary files, TMPDIR, large arrays lie there and not in any one's memory.
    If this process has started Ray already, that instance serves.

    Parameters
    ----------
    address : str
        "local" for an embedded instance that keeps to this machine, or a cluster's address.

    Yields
    ------
    None

    Examples
    --------
    >>> import oddnode
    >>> with ray_cluster("local"):
    ...     model = oddnode.Auto().fit(oddnode.read_graph("payments.csv"))
    """
    with ExitStack() as stack:
        if not ray.is_initialized():
            home = stack.enter_context(tempfile.TemporaryDirectory(prefix="oddnode-ray-"))
            stack.callback(_forget_token)
            stack.callback(ray.shutdown)
            try:
                with private_ray(Path(home)) if address == "local" else nullcontext(), _own_sigterm():
                    ray.init(
                        address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False
                    )
            except ray.exceptions.AuthenticationError as error:
                raise OddnodeError(
                    f"The Ray cluster at {address} needs its token. Copy what `ray get-auth-token` prints on "
                    "its head node to ~/.ray/auth_token, or set RAY_AUTH_MODE=disabled if it uses none."
                ) from error
            except OddnodeError:
                raise
            except (ConnectionError, ValueError) as error:
                raise OddnodeError(f"No Ray cluster answers at {address}. Check it, or use local.") from error
        scratch = tempfile.TemporaryDirectory(prefix="oddnode-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(scratch))
        if _every_node_sees(folder):
            stack.enter_context(spilling(folder))
        else:
            log.info(
                "Ray spreads only time here. To spread memory, set TMPDIR to a folder that all nodes share."
            )
        stack.callback(cluster.reset, cluster.set(_run))
        yield


@contextmanager
def private_ray(home: Path) -> Iterator[None]:
    """Ray nodes that start inside the block keep to loopback and contact nobody.

    Even with usage reporting off, Ray asks cloud metadata servers where it runs, unless its home folder
    holds a launch file. So it gets a home of its own, with an empty one. A version of Ray that lacks one of
    the private names behind this is refused before anything starts.

    Parameters
    ----------
    home : Path
        An empty folder that lasts as long as the nodes.

    Examples
    --------
    >>> import os, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as home, private_ray(pathlib.Path(home)):
    ...     os.environ["RAY_USAGE_STATS_ENABLED"]
    '0'
    """
    _check_private_names()
    from ray._private import ray_constants

    (home / _LAUNCH_FILE).write_text("{}")
    own_home = {"HOME": str(home), "USERPROFILE": str(home), "PYTHONUSERBASE": site.getuserbase()}
    was_on = ray_constants.ENABLE_RAY_CLUSTER
    ray_constants.ENABLE_RAY_CLUSTER = False  # this process read the switch when it imported Ray
    _forget_token()
    try:
        with _environment(own_home | _SWITCHES):
            yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_on


def _forget_token() -> None:
    """Ray keeps the first token that it read, and would not write another to a new home."""
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    AuthenticationTokenLoader.instance().reset_cache()


def _check_private_names() -> None:
    for module, names in _PRIVATE_NAMES.items():
        file = Path(ray.__file__).parent / module
        source = file.read_text("utf-8") if file.is_file() else ""
        if missing := [name for name in names if name not in source]:
            raise OddnodeError(
                f"Ray {ray.__version__} cannot be kept to this machine: its {module} lacks {missing[0]}. "
                "Install Ray 2.61, or start a cluster yourself and give its address."
            )


@contextmanager
def _own_sigterm() -> Iterator[None]:
    """Put back the program's handler, if it has one. Ray's prints a native stack as if it had crashed."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    if callable(handler) and signal.getsignal(signal.SIGTERM) is not handler:
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(earlier)


def _every_node_sees(folder: Path) -> bool:
    look = ray.remote(num_cpus=0)(_is_writable)
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    pinned = (look.options(label_selector={"ray.io/node-id": node}) for node in nodes)
    with _worker_errors():
        return bool(nodes) and all(ray.get([on_node.remote(folder) for on_node in pinned]))


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK)


@contextmanager
def _worker_errors() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = repr(getattr(error, "cause", error))
        raise OddnodeError(
            f"A Ray worker failed: {cause}. Check that the cluster's nodes match this one."
        ) from error


def _run(task: Task[Any], ranges: Sequence[tuple[int, int]]) -> Iterator[Any]:
    buffers: list[pickle.PickleBuffer] = []
    _Packer(stream := io.BytesIO(), protocol=5, buffer_callback=buffers.append).dump(task)
    packed = ray.put((stream.getvalue(), [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]))
    work = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_work)
    pending = [work.remote(packed, *span) for span in ranges][::-1]
    try:
        with _worker_errors():
            while pending:
                yield ray.get(pending.pop())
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
        place = Place.of(value) if isinstance(value, np.ndarray) else None
        return super().reducer_override(value) if place is None else (Place.open, (place,))
