"""A table in a DuckDB or SQLite file. Neither is written to."""

import csv
import shutil
import zlib
from collections.abc import Collection
from functools import partial
from pathlib import Path

import duckdb

from oddnode.errors import OddnodeError, unknown
from oddnode.io.copies import is_nameless, named_file, scratch_file
from oddnode.io.database import Database, identifier, literal
from oddnode.io.formats.delimited import AS_PYTHON_WRITES, text_cells
from oddnode.io.formats.encodings import known_encoding
from oddnode.io.formats.files import File
from oddnode.io.formats.header import Expected
from oddnode.io.formats.sqlite import IN_USE, connected
from oddnode.io.formats.typed import typed_table
from oddnode.io.limits import reading
from oddnode.io.notes import listed
from oddnode.io.table import Table

_SQLITE_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"


def open_duckdb(db: Database, file: File, expected: Expected) -> Table:
    """Scanned in place. Views are not offered, since one can read any other file."""
    path = literal(str(_with_name(db, file).resolve()))
    alias = f"file_{zlib.crc32(path.encode(errors='replace'))}"
    with reading(file.name, "DuckDB file"):
        try:
            db.execute(f"ATTACH IF NOT EXISTS {path} AS {alias} (TYPE duckdb, READ_ONLY)")
        except duckdb.Error as error:
            if "Could not set lock" in str(error) or "already attached" in str(error):
                raise OddnodeError(IN_USE.format(file.name)) from error
            raise
        listing = f"SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = '{alias}'"
        found = sorted(db.execute(listing).fetchall())
        tables = {f"{schema}.{table}".removeprefix("main."): (schema, table) for schema, table in found}
        chosen = _chosen(tables, expected.table, file.name)
        source = ".".join(map(identifier, (alias, *tables[chosen])))
        return typed_table(db, source, f"{file.name}:{chosen}")


def open_sqlite(db: Database, file: File, expected: Expected) -> Table:
    """Streamed into a text copy, since any cell of an SQLite column may have any type."""
    with reading(file.name, "SQLite file"), connected(_with_name(db, file), file.name) as connection:
        if expected.encoding:
            connection.text_factory = partial(_decoded, encoding=known_encoding(expected.encoding))
        tables = sorted(name for (name,) in connection.execute(_SQLITE_TABLES))
        chosen = _chosen(tables, expected.table, file.name)
        source = f"{identifier(chosen)} NOT INDEXED"  # an index would give the rows in another order
        header = [column[0] for column in connection.execute(f"SELECT * FROM {source} LIMIT 0").description]
        rows = connection.execute(f"SELECT {', '.join(map(_as_cell, header))} FROM {source}")
        with (copy := scratch_file(db)).open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows(rows)
        source = text_cells(copy, len(header), **AS_PYTHON_WRITES)
        return typed_table(db, source, f"{file.name}:{chosen}", header)


def _with_name(db: Database, file: File) -> Path:
    """A database is opened by its name, which a scratch copy may lack."""
    return shutil.copyfile(file.path, named_file(db)) if is_nameless(file.path) else file.path


def _decoded(cell: bytes, encoding: str) -> str:
    """SQLite stores whatever bytes a program gives it, so each cell has its own encoding."""
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell.decode(encoding)


def _as_cell(name: str) -> str:
    """Bytes in hexadecimal, and 7.0 as 7 so that it matches the same id in a column of integers."""
    cell = identifier(name)
    return (
        f"CASE WHEN typeof({cell}) = 'blob' THEN hex({cell}) "
        f"WHEN typeof({cell}) = 'real' AND abs({cell}) < {2**53} AND {cell} - round({cell}) = 0 "
        f"THEN CAST({cell} AS INTEGER) ELSE {cell} END AS {cell}"
    )


def _chosen(tables: Collection[str], wanted: str | None, name: str) -> str:
    if not tables:
        raise OddnodeError(f"{name} has no tables. Export it again.")
    if wanted is None:
        first, *others = tables
        if others:
            raise OddnodeError(f"{name} has the tables {listed(tables)}. Name one, as in {name}:{first}.")
        return first
    for table in tables:
        if table.casefold() == wanted.casefold():
            return table
    raise unknown(f"table of {name}:", wanted, tables)
