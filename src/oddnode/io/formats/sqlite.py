"""SQLite files, which nothing but SQLite may open.

Closing any descriptor of a file drops every lock that the process holds on it. Other processes then take the
caller's connection for gone, and commits are lost: https://sqlite.org/howtocorrupt.html, section 2.2.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from oddnode.errors import OddnodeError

IN_USE = "{} is in use by another program. Close it there, or read a copy."
COMPANIONS = ("-wal", "-shm", "-journal")  # the endings of the files that SQLite keeps beside a database
_HEADER_SIZE = 100


def application_id(path: str | os.PathLike[str]) -> int | None:
    """The number by which a program marks its SQLite files, or 0. None for any other file.

    It reads the main file alone, takes no lock and leaves nothing behind.
    """
    try:
        if Path(path).stat().st_size < _HEADER_SIZE:
            return None
        with closing(_connect(Path(path), "mode=ro&immutable=1")) as connection:
            connection.execute("PRAGMA writable_schema = ON")  # or a file that is cut off tells nothing
            return int(connection.execute("PRAGMA application_id").fetchone()[0])
    except OSError:
        return None
    except sqlite3.Error as error:
        return 0 if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT else None


@contextmanager
def connected(path: Path, name: str) -> Iterator[sqlite3.Connection]:
    """A connection that cannot write, and leaves the folder as it found it."""
    path, before = path.resolve(), path.stat().st_mtime_ns
    mode = _mode(path)
    try:
        with closing(_connect(path, mode)) as connection:
            connection.execute("PRAGMA query_only = ON")
            yield connection
    except sqlite3.OperationalError as error:
        raise _explained(error, name) from error
    if "immutable" in mode and path.stat().st_mtime_ns != before:
        raise OddnodeError(IN_USE.format(name))


def _mode(path: Path) -> str:
    """Reading in WAL mode makes two files, which only a connection that may write removes again."""
    if any(Path(f"{path}{ending}").exists() for ending in COMPANIONS):
        return "mode=ro"
    may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    return "mode=rw" if may_write else "mode=ro&immutable=1"


def _connect(path: Path, parameters: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?{parameters}", uri=True)


def _explained(error: sqlite3.OperationalError, name: str) -> OddnodeError:
    code, cause = getattr(error, "sqlite_errorname", ""), " ".join(str(error).split())[:200]
    if code.startswith("SQLITE_BUSY"):
        return OddnodeError(IN_USE.format(name))
    if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        remedy = "It has changes pending. Copy it with its -wal or -journal file, and open the copy in SQLite"
    elif code:
        remedy = "Export the table from the program that made it"
    else:  # Python's own error, about a cell
        remedy = "Name the encoding of such cells with --encoding, such as cp1252"
    return OddnodeError(f"Cannot read {name}: {cause}. {remedy}.")
