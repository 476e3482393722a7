"""Parquet, scanned in place."""

import json
from typing import Any

from oddnode.io.copies import file_literal
from oddnode.io.database import Database
from oddnode.io.formats.files import File
from oddnode.io.formats.header import Expected
from oddnode.io.formats.typed import typed_table
from oddnode.io.limits import reading
from oddnode.io.table import Table


def open_parquet(db: Database, file: File, expected: Expected) -> Table:
    """A pandas index comes last, as a column that may hold the ids, just as it does from a frame."""
    path = file_literal(file.path)
    with reading(file.name, "Parquet file"):
        rows = f"read_parquet({path}, hive_partitioning = false)"
        header = [
            "" if name.startswith("__index_level_") else name for name in db.sql(f"FROM {rows}").columns
        ]
        if index := _range_index(db, path):
            numbers = f"{int(index['start'])} + {int(index['step'])} * file_row_number"
            rows, header = f"(SELECT *, {numbers} FROM {rows})", [*header, str(index["name"] or "")]
        return typed_table(db, rows, file.name, header)


def _range_index(db: Database, path: str) -> dict[str, Any] | None:
    """pandas saves evenly spaced ids as their start and step, in the file's metadata and not as a column."""
    metadata = f"FROM parquet_kv_metadata({path}), parquet_file_metadata({path}) WHERE key = 'pandas'"
    for saved, n_rows in db.execute(f"SELECT value, num_rows {metadata}").fetchall():
        for index in json.loads(saved).get("index_columns", ()):
            # Tools that filter rows pass the metadata on, though it no longer fits.
            if isinstance(index, dict) and len(range(index["start"], index["stop"], index["step"])) == n_rows:
                return index
    return None
