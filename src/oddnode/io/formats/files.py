"""From what the user names to a file that a parser can read."""

import errno
import glob
import gzip
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import psutil

from oddnode.errors import OddnodeError
from oddnode.io.copies import scratch_file
from oddnode.io.database import Database
from oddnode.io.formats.sqlite import application_id
from oddnode.io.limits import check_unpacked, reading

STANDARD_INPUT = Path("-")
_BLOCK = 1 << 22
_GZIP_START = b"\x1f\x8b"
_SQLITE_START = b"SQLite format 3\0"
_DUCKDB_SUFFIXES = (".duckdb", ".ddb", ".db")
_piped_to: WeakKeyDictionary[Database, Path] = WeakKeyDictionary()


class File(NamedTuple):
    """Where the bytes are, which may be a scratch copy, and the name that the user knows them by."""

    path: Path
    name: str

    def head(self, size: int) -> bytes:
        """The first bytes. Closing a database would drop this process's locks on it, so none is opened."""
        if start := start_of_database(self.path):
            return start[:size]
        with self.path.open("rb") as stream:
            return stream.read(size)


def start_of_database(path: Path) -> bytes | None:
    """The first bytes of any SQLite file, or of a DuckDB file that this process has open. Otherwise None."""
    if os.name == "posix" and path.suffix.lower() in _DUCKDB_SUFFIXES:
        for held in (each for each in psutil.Process().open_files() if each.path == str(path.resolve())):
            with suppress(OSError):  # another thread has closed it since
                if (start := os.pread(held.fd, 20, 0))[8:12] == b"DUCK":
                    return start
    return None if application_id(path) is None else _SQLITE_START


def checked(source: Any) -> Any:
    """A path that names something to read. What is not a path passes through.

    It may be a file, a folder, a pattern such as `2024-*.csv`, a part of a file such as `bank.db:payments`,
    or `-` for standard input.
    """
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source)
    if path != STANDARD_INPUT and not matches(path):
        _check_readable(split_table(path)[0])
    return path


def matches(pattern: Path) -> list[Path]:
    """What a pattern matches. A name that exists is no pattern, whatever characters it holds."""
    if os.path.lexists(pattern):
        return []
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207 (it may be absolute)


def split_table(path: Path) -> tuple[Path, str | None]:
    """The file and the table's name in `bank.db:payments`."""
    file, _, table = path.name.rpartition(":")
    if file and table and not os.path.lexists(path) and os.path.lexists(path.with_name(file)):
        return path.with_name(file), table
    return path, None


def inputs_of(source: str | os.PathLike[str]) -> list[Path]:
    """The files and folders that reading a source touches, which no output may replace."""
    return matches(Path(source)) or [split_table(Path(source))[0]]


def _check_readable(path: Path) -> None:
    try:
        if path.is_dir():
            return
        if path.exists() and not path.is_file():
            raise OddnodeError(f"{path} is a pipe or a device. Give a file, or - to read standard input.")
        if not path.stat().st_size:
            raise OddnodeError(f"{path} is empty. Export it again.")
        if not os.access(path, os.R_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    except FileNotFoundError as error:
        raise OddnodeError(f"There is no file {path}. Check the path.") from error
    except OSError as error:
        raise OddnodeError(f"Cannot read {path}: {error.strerror}. Check the path and its rights.") from error


def form(path: Path) -> str:
    """The suffix that names the format, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def local_file(db: Database, path: Path, name: str) -> File:
    """The file itself, or a copy if it is gzipped or comes from standard input."""
    name = "standard input" if path == STANDARD_INPUT else name
    with reading(name, "gzip file"):
        file = File(_piped(db) if path == STANDARD_INPUT else path, name)
        return _unpacked(db, file) if file.head(2) == _GZIP_START else file


def _piped(db: Database) -> Path:
    """A copy of standard input, which is kept because a pipe can be read only once."""
    if db not in _piped_to:
        if sys.stdin is None or sys.stdin.isatty():
            raise OddnodeError("Nothing is piped to standard input. Pipe a table in, or give a file.")
        _piped_to[db] = scratch_file(db)
        with _piped_to[db].open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer, stream, _BLOCK)
    return _piped_to[db]


def _unpacked(db: Database, file: File) -> File:
    copy = scratch_file(db)
    with gzip.open(file.path) as packed, copy.open("wb") as stream:
        while block := packed.read(_BLOCK):
            stream.write(block)
            check_unpacked(file.name, file.path.stat().st_size, stream.tell())
    return File(copy, file.name)
