"""Outputs appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oddnode.errors import OddnodeError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same name, which replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    if os.path.exists(target) and not os.path.isfile(target):  # noqa: PTH110, PTH113 (Path's can raise)
        raise OddnodeError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    with scratch_beside(path) as folder:
        scratch = folder / target.name
        yield scratch
        if target.is_file():
            scratch.chmod(target.stat().st_mode)  # a private file stays private
        scratch.replace(target)


@contextmanager
def scratch_beside(path: PathLike) -> Iterator[Path]:
    """A temporary folder on the same disk as `path`. A failure to write in the block is reported as its."""
    try:
        with tempfile.TemporaryDirectory(dir=Path(path).resolve().parent, prefix=".oddnode-") as folder:
            yield Path(folder)
    except OSError as error:
        raise OddnodeError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
