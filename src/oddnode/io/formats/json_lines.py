"""JSON Lines, or an array of records, bare or in an object. Values stay as they are written."""

import codecs
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from oddnode.errors import OddnodeError
from oddnode.io.copies import file_literal, scratch_file
from oddnode.io.database import Database, literal
from oddnode.io.formats.encodings import as_utf8
from oddnode.io.formats.files import File, form
from oddnode.io.formats.header import Expected
from oddnode.io.formats.typed import typed_table
from oddnode.io.limits import LONGEST_LINE, check_columns, check_depth, reading
from oddnode.io.table import Table
from oddnode.memory import require_memory

_LINES = "newline_delimited"
_LISTS_OF_NUMBERS = (["UBIGINT"], ["BIGINT"], ["HUGEINT"], ["DOUBLE"])
_ONE_A_LINE = "Save it as one record a line."
_BYTES_PER_BYTE = 10  # of a document that is parsed whole
_WRAPPER = re.compile(rb'\{\s*"[^"]*"\s*:\s*\[\s*\{')
# DuckDB spells a number anew, which would make one id of 1.10 and 1.1. So such a record's numbers get quotes.
_RESPELT = r"(\.\d+0|\d[eE][-+]?\d+|[\d.]{17}|0\.0{6}\d*)\s*[,}]"
_UP_TO_NUMBER = r'((?:"(?:[^"\\]|\\.)*"|[^-"\d])*)(-?\d[-+.\deE]*|$)'
_AS_WRITTEN = (
    f"CASE WHEN regexp_matches(json, '{_RESPELT}') "
    rf"""THEN rtrim(regexp_replace(json, '{_UP_TO_NUMBER}', '\1"\2"', 'g'), '"') ELSE json END"""
)


def open_json(db: Database, file: File, expected: Expected) -> Table:
    """Parsing is slow, so the table is a Parquet copy."""
    with reading(file.name, "JSON file"):
        file = _without_mark(db, as_utf8(db, file, expected.encoding))
        head = file.head(LONGEST_LINE).strip()
        layout = "array" if re.match(rb"\[\s*\{", head) else _LINES
        if layout == _LINES and _is_document(head, file.name):
            file = _unwrapped(db, file)
        records = (
            f"read_json_objects({file_literal(file.path)}, format = '{layout}', "
            "compression = 'uncompressed', hive_partitioning = false)"
        )
        try:
            fields = list(_fields(_shape(db, records, file.name), (), file.name))
        except duckdb.InvalidInputException:
            if layout == _LINES:
                _name_bad_line(file)
            raise
        check_columns(file.name, len(fields))
        pointers = ", ".join(literal(_pointer(keys)) for keys, _ in fields)
        texts = f"(SELECT json_extract_string({_AS_WRITTEN}, [{pointers}]) AS cells FROM {records})"
        cells = ", ".join(f"{_cell(at, kind)} AS c{at}" for at, (_, kind) in enumerate(fields))
        copy = scratch_file(db)
        db.execute(
            f"COPY (SELECT {cells} FROM {texts}) TO {literal(str(copy))} (FORMAT parquet, USE_TMP_FILE false)"
        )
        source = f"read_parquet({file_literal(copy)}, hive_partitioning = false)"
        return typed_table(db, source, file.name, [".".join(keys) for keys, _ in fields])


def _is_document(head: bytes, name: str) -> bool:
    """Whether the file is one object, and not one on each line."""
    first, _, rest = head.partition(b"\n")
    may_be = form(Path(name)) == ".json" or bool(_WRAPPER.match(head))
    return may_be and (not first.rstrip().endswith(b"}") or (not rest and b"[" in first))


def _unwrapped(db: Database, file: File) -> File:
    """The document's one list of records, such as CloudTrail's "Records", with a record on each line."""
    require_memory(_BYTES_PER_BYTE * file.path.stat().st_size, f"Reading {file.name}", _ONE_A_LINE)
    document = json.loads(file.path.read_bytes(), parse_float=str)
    values = document.values() if isinstance(document, dict) else []
    lists = [each for each in values if isinstance(each, list) and each and isinstance(each[0], dict)]
    if len(lists) != 1:
        raise OddnodeError(
            f"{file.name} is one JSON document with {len(lists)} lists of records. {_ONE_A_LINE}"
        )
    with (copy := scratch_file(db)).open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(record) + "\n" for record in lists[0])
    return File(copy, file.name)


def _shape(db: Database, records: str, name: str) -> dict[str, Any]:
    """Every key of any record, with the type of its values."""
    structure = db.execute(f"SELECT json_group_structure(json) FROM {records}").fetchall()[0][0]
    if not isinstance(shape := json.loads(structure or "null"), dict) or not shape:
        raise OddnodeError(f"{name} holds something other than records. Save it as one object a line.")
    return shape


def _name_bad_line(file: File) -> None:
    """DuckDB's own message names the line after it."""
    with file.path.open("rb") as stream:
        for row, line in enumerate(stream, 1):
            try:
                json.loads(line.strip() or "null")
            except json.JSONDecodeError as error:
                raise OddnodeError(
                    f"In {file.name}, row {row} is not JSON ({error.msg} at character {error.pos + 1}). "
                    "Check whether the file is cut off, and keep each record on one line."
                ) from error


def _fields(
    shape: dict[str, Any], above: tuple[str, ...], name: str
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The keys that lead to each value, through inner objects, and the value's type."""
    check_depth(name, len(above))
    for key, kind in shape.items():
        if isinstance(kind, dict):
            yield from _fields(kind, (*above, key), name)
        else:
            yield (*above, key), kind


def _pointer(keys: tuple[str, ...]) -> str:
    """The JSON Pointer of RFC 6901."""
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _cell(at: int, kind: Any) -> str:
    text = f"nullif(cells[{at + 1}], '')"
    if not isinstance(kind, list):
        return text
    return f"{text}::JSON::DOUBLE[]" if kind in _LISTS_OF_NUMBERS else f"[{text}]"


def _without_mark(db: Database, file: File) -> File:
    """DuckDB refuses the byte-order mark that Windows programs put first."""
    if file.head(3) != codecs.BOM_UTF8:
        return file
    with file.path.open("rb") as stream, (copy := scratch_file(db)).open("wb") as rest:
        stream.seek(3)
        shutil.copyfileobj(stream, rest)
    return File(copy, file.name)
