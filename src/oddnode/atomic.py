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
    if target.exists() and not target.is_file():
        raise OddnodeError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".oddnode-") as folder:
            scratch = Path(folder) / target.name
            yield scratch
            if target.is_file():
                scratch.chmod(target.stat().st_mode)  # a private file stays private
            scratch.replace(target)
    except OSError as error:
        raise OddnodeError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
