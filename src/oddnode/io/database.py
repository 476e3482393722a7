"""DuckDB, kept to the files that it is given: no downloads, no wildcards, no spilling beside them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import duckdb

from oddnode.engine.workers import thread_count
from oddnode.errors import OddnodeError
from oddnode.io.limits import pass_on_interrupt
from oddnode.memory import available_memory

Database: TypeAlias = duckdb.DuckDBPyConnection
_SHARE_OF_MEMORY = 0.25  # DuckDB sees no ulimit, reserves half as much again, and keeps it while arrays fill
_LEAST_MEMORY = 250_000_000


@contextmanager
def database() -> Iterator[Database]:
    """A private database in memory."""
    with tempfile.TemporaryDirectory(prefix="oddnode-") as spill:
        settings = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": spill,
            "threads": thread_count(),
            "memory_limit": f"{max(_SHARE_OF_MEMORY * available_memory(), _LEAST_MEMORY):.0f}B",
        }
        with duckdb.connect(config=settings) as db:  # type: ignore[arg-type]
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            db.execute("SET arrow_output_version = '1.0'; SET arrow_large_buffer_size = true")  # see `stream`
            try:
                yield db
            except RuntimeError as error:
                pass_on_interrupt(error)
                raise


@contextmanager
def sandbox() -> Iterator[Database]:
    """A private database for the user's own SQL, which reaches no file and no network, and cannot undo that.

    Data comes in by `register`.
    """
    with database() as db:
        db.execute("SET GLOBAL pandas_analyze_sample = 0")  # objects are text here, so DuckDB need not look
        db.execute("SET enable_external_access = false; SET lock_configuration = true")
        yield db


def check_select(db: Database, sql: str, place: str) -> None:
    """Refuse anything but one query. `place` says where the user wrote it."""
    with running(place):
        kinds = [statement.type for statement in db.extract_statements(sql)]
    if kinds != [duckdb.StatementType.SELECT]:
        raise OddnodeError(f"In {place}, the sql is not one query. Write a single SELECT.")


@contextmanager
def running(place: str) -> Iterator[None]:
    """Turn DuckDB's complaint about the user's SQL into one line."""
    try:
        yield
    except duckdb.PermissionException as error:
        raise OddnodeError(f"In {place}, the sql may read no file and no network. Take that out.") from error
    except duckdb.Error as error:
        cause = " ".join(str(error).split("\n\nLINE")[0].split())[:400].rstrip(".")
        raise OddnodeError(f"In {place}, the sql fails ({cause}). Correct it.") from error


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
