"""A table as the `sql` of its description makes it."""

import json
import re
from contextlib import suppress

import duckdb
import numpy as np

from oddnode.io.database import Database, check_select, identifier, literal, running
from oddnode.io.formats.typed import typed_table
from oddnode.io.limits import reading
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.description import Entry
from oddnode.io.schema.roles import distinct_titles
from oddnode.io.schema.spellings import is_date, is_number
from oddnode.io.schema.times import are_whole_days
from oddnode.io.schema.values import Misfit, is_missing
from oddnode.io.table import Table

_TYPES = {
    "integer": "BIGINT",
    "number": "DOUBLE",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "text": "VARCHAR",
}
_ROW = "oddnode input row"


def _infer_types(table: Table, sql: str, db: Database) -> dict[str, str]:
    """The types of the columns of text that the query names. It gets their text if it cannot take more."""
    titles = distinct_titles(table.columns)
    named = [
        at
        for at, title in enumerate(titles)
        if table.types[at] == "text" and re.search(rf"(?<!\w){re.escape(title)}(?!\w)", sql, re.I)
    ]
    found = {titles[at]: _type_of(table, at) for at in named}
    for kept in (_TYPES, ("integer", "number"), ("integer",), ()):
        types = {title: kind if kind in kept else "text" for title, kind in found.items()}
        own = table.db.sql(f"FROM {table.query}").types
        empty = (
            f"NULL::{_TYPES[types[title]] if title in types else kind} AS {identifier(title)}"
            for title, kind in zip(titles, own, strict=True)
        )
        db.execute(f"CREATE OR REPLACE TABLE input AS SELECT {', '.join(empty)} LIMIT 0")
        with suppress(duckdb.Error):
            db.sql(sql)
            return types
    return found


def queried(table: Table, entry: Entry, db: Database) -> Table:
    """The query's result. `db` is a sandbox, in which the table is called `input`."""
    assert entry.sql is not None
    place = entry.place or table.name
    check_select(db, entry.sql, place)
    if entry.sql_types is None:
        entry.sql_types = _infer_types(table, entry.sql, db)
    _copy_in(table, entry, db)
    with running(place):
        header = db.sql(entry.sql).columns
        numbered = (
            None if "rowid" in map(str.lower, table.columns) else _with_row_numbers(db, entry.sql, header)
        )
        db.sql(numbered or entry.sql).create("output")
        db.execute("DROP TABLE input")
    rows = f"(SELECT * EXCLUDE ({identifier(_ROW)}) FROM output)" if numbered else "output"
    result = typed_table(db, rows, table.name, header)
    result.decimal_mark, result.guarded, result.oriented = table.decimal_mark, table.guarded, table.oriented
    result.pieces = table.pieces or [(table.name, table.n_rows)]
    result.notes = [*table.notes, f"{table.name}: its sql makes {result.n_rows:,} rows of {table.n_rows:,}."]
    numbers = f"coalesce({identifier(_ROW)}, -1)" if numbered else "-1"
    [result.input_rows] = db.sql(f"SELECT {numbers} FROM output").fetchnumpy().values()
    return result


def _type_of(table: Table, at: int) -> str:
    name, cells = table.columns[at], [cell for cell in table.sample[at] if not is_missing(cell)]
    is_quantity = names.is_amount(name) or names.side_named(name) is not None
    if cells and not is_quantity and _first_not_integer(table, at, padded=names.is_time(name)) is None:
        return "integer"
    if all(map(is_number, cells)) or (is_quantity and any(map(is_number, cells))):
        are_codes = names.is_heading(name) or names.is_code(name) or all(map(str.isdecimal, cells))
        return "number" if is_quantity or not are_codes else "text"
    if all(map(is_date, cells)):
        return "date" if are_whole_days(cells) and not any(":" in cell for cell in cells) else "timestamp"
    return "text"


def _first_not_integer(table: Table, at: int, padded: bool) -> str | None:
    """Unless `padded` allows them, leading zeros and a ".0" make a code, which must stay as it is written."""
    digits = r"[0-9]{1,18}(\.0+)?" if padded else "0|[1-9][0-9]{0,17}"
    misfits = f"SELECT v FROM (SELECT trim(c{at}::VARCHAR) AS v FROM {table.scan([at])})"
    found = table.fetch(f"{misfits} WHERE NOT regexp_full_match(v, '(-?({digits}))?') LIMIT 1")[0]
    return found[0] if len(found) else None


def _copy_in(table: Table, entry: Entry, db: Database) -> None:
    """Numbers and dates are read as everywhere else, so the query sees the same however they are written."""
    import pyarrow

    titles, parsed = distinct_titles(table.columns), dict[str, np.ndarray]()
    cells = [f"c{at}" for at in range(len(titles))]
    for title, kind in (entry.sql_types or {}).items():
        at = titles.index(title) if title in titles else table.find(title)
        if kind == "text":
            cells[at] = f"nullif(trim(c{at}::VARCHAR), '')"
        elif kind == "integer":
            if table.types[at] == "text" and (misfit := _first_not_integer(table, at, padded=True)):
                raise table.error(at, Misfit(misfit, "is no integer. Correct it, or change sql_types"))
            cells[at] = f"TRY_CAST(c{at} AS BIGINT)"
        elif kind == "number":
            parsed[f"p{at}"], cells[at] = Cells(table).measure(at), f"p{at}"
        else:
            parsed[f"p{at}"] = Cells(table).time(at, False, entry)
            cells[at] = f"make_timestamp((p{at} * 1e6)::BIGINT)::{_TYPES[kind]}"
    selected = ", ".join(f"{cell} AS {identifier(title)}" for cell, title in zip(cells, titles, strict=True))
    with reading(table.name, "table"):
        db.register("cells", pyarrow.RecordBatchReader.from_stream(table.db.sql(f"FROM {table.query}")))
        db.register("parsed", parsed or {"p": np.zeros(table.n_rows)})
        db.execute(f"CREATE OR REPLACE TABLE input AS SELECT {selected} FROM cells POSITIONAL JOIN parsed")
        db.unregister("cells").unregister("parsed")


def _with_row_numbers(db: Database, sql: str, header: list[str]) -> str | None:
    """The query with each row's number in `input` as a last column. None if its rows come from several."""

    def parsed(query: str) -> dict:
        return json.loads(db.sql(f"SELECT json_serialize_sql({literal(query)})").fetchall()[0][0])

    tree = parsed(sql)
    with suppress(duckdb.Error, KeyError):
        node = tree["statements"][0]["node"]
        is_distinct = any(modifier["type"] == "DISTINCT_MODIFIER" for modifier in node["modifiers"])
        if is_distinct or node["aggregate_handling"] != "STANDARD_HANDLING":
            return None
        node["select_list"] += parsed(f"SELECT rowid AS {identifier(_ROW)}")["statements"][0]["node"][
            "select_list"
        ]
        numbered = db.sql(f"SELECT json_deserialize_sql({literal(json.dumps(tree))})").fetchall()[0][0]
        return numbered if db.sql(numbered).columns[:-1] == header else None
    return None
