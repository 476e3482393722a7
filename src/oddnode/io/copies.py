"""Scratch copies of the user's data. On Linux they have no name, so they go however the process ends."""

import glob
import os
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from weakref import finalize

from oddnode.io.database import Database, literal

_OPEN_FILES = Path("/proc/self/fd")  # where a file with no name can be opened again
_nameless: defaultdict[int, ExitStack] = defaultdict(ExitStack)  # by the id of their database


def scratch_file(db: Database) -> Path:
    """An empty file that lasts as long as the database."""
    if not _OPEN_FILES.is_dir():
        return named_file(db)
    file = tempfile.TemporaryFile(prefix="oddnode-")  # noqa: SIM115 (`release` closes it)
    if file.fileno() > os.sysconf("SC_OPEN_MAX") // 2:  # leave the rest to DuckDB and the caller
        file.close()
        return named_file(db)
    if id(db) not in _nameless:
        finalize(db, release, id(db))
    _nameless[id(db)].push(file)
    return _OPEN_FILES / str(file.fileno())


def named_file(db: Database) -> Path:
    """An unused path in the database's own folder."""
    folder = db.execute("SELECT current_setting('temp_directory')").fetchall()[0][0]
    return Path(tempfile.mkdtemp(dir=folder)) / "copy"


def is_nameless(path: Path) -> bool:
    return path.parent == _OPEN_FILES


def release(database_id: int) -> None:
    """Give back the room of a database's copies."""
    _nameless.pop(database_id, ExitStack()).close()


def file_literal(path: Path) -> str:
    """A path to read that names one local file, whatever characters it holds."""
    return literal(glob.escape(str(path if is_nameless(path) else path.resolve())))
