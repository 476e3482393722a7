"""CSV, TSV and whitespace lists. DuckDB scans a regular file in place; an irregular one is tidied first."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb

from oddnode.errors import OddnodeError
from oddnode.io.copies import scratch_file
from oddnode.io.database import Database, literal
from oddnode.io.formats.adjacency_list import IF_ADJACENCY_LIST
from oddnode.io.formats.delimited import AS_PYTHON_WRITES, text_cells
from oddnode.io.formats.encodings import as_utf8
from oddnode.io.formats.files import File, form
from oddnode.io.formats.header import Expected, find_header, is_blank, is_comment, is_total
from oddnode.io.formats.wide import WIDE, WideTable
from oddnode.io.formulas import unguard
from oddnode.io.limits import LONGEST_LINE, check_columns, reading
from oddnode.io.table import SAMPLE_ROWS, Table
from oddnode.spelling import counted

_SEPARATORS = ("\t", ";", ",", "|", " ")
_TRUST_IN_SPACES = 0.6  # they may be part of the text
_TAIL = 4096  # bytes
_KONECT = re.compile(r"%\s*(bip|sym|asym)\b")
_KONECT_COLUMNS = ["source", "target", "weight", "time"]
_DECIMALS = {
    mark: re.compile(rf"\W*(0[{mark}]\d+|[\d., ]*\d[{mark}](\d\d?|\d{{4,}}))\W*") for mark in (".", ",")
}


class _RaggedError(OddnodeError):
    """A row has more or fewer cells than the table has columns."""


@dataclass(frozen=True)
class _Text:
    path: Path
    name: str
    separator: str = ","
    padded: bool = False  # whether spaces follow each separator

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            while line := file.readline(LONGEST_LINE):
                if len(line) > LONGEST_LINE // 4 and len(line.encode()) >= LONGEST_LINE:
                    raise OddnodeError(
                        f"{self.name} has a line of over {LONGEST_LINE:,} bytes, which is the limit. "
                        "Check that it is a table."
                    )
                yield line

    def split(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        skip = self.padded or self.separator == " "
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=skip, strict=strict)

    def last_row(self) -> list[str]:
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - _TAIL, 0))
            lines = file.read().decode(errors="replace").splitlines()
        rows = (row for line in reversed(lines) for row in self.split([line]))
        return next((row for row in rows if not is_blank(row)), [])

    def find_lines(self, start: int, column: int, spelling: str) -> Iterator[int]:
        for line, row in islice(enumerate(self.split(self.lines()), 1), start, None):
            cell = unguard(row[column]) if column < len(row) else None
            if cell is not None and (cell if spelling else cell.strip()) == spelling and not is_blank(row):
                yield line


def open_text(db: Database, file: File, expected: Expected) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    names_with_spaces = form(Path(file.name)) == ".csv" and expected.rows == "verdict"  # a lone column
    separators = _SEPARATORS[:-1] if names_with_spaces else _SEPARATORS
    with reading(file.name, "text table"):
        text, rows = _dialect(_Text(*as_utf8(db, file, expected.encoding)), separators)
        check_columns(text.name, max(map(len, rows), default=0))
        start, header = find_header(rows, expected, text.name)
        table = _table(db, text, rows, start, header, expected)
    if konect := _KONECT.match(" ".join(rows[0])):
        table.bipartite, table.oriented = konect[1] == "bip", konect[1] != "sym"
        if not header and len(table.columns) <= len(_KONECT_COLUMNS):
            table.columns, table.headed = _KONECT_COLUMNS[: len(table.columns)], True
    return table


def _table(
    db: Database, text: _Text, rows: list[list[str]], start: int, header: list[str] | None, expected: Expected
) -> Table:
    """The table whose data starts at this one of the file's first `rows`."""
    width, notes = len(header or rows[start]), list[str]()
    repeated = header if header and width > 1 and expected.is_header(header) else None
    try:
        query, n_rows = _scan(db, text, rows[:start], width, repeated, notes)
    except _RaggedError as error:
        may_list_neighbours = expected.rows == "edge" and not header
        raise OddnodeError(f"{error} {IF_ADJACENCY_LIST}" if may_list_neighbours else str(error)) from None
    columns = [unguard(name) for name in header] if header else [f"column {at + 1}" for at in range(width)]
    body = [row for row in rows[start:] if len(row) >= width and row != repeated]
    if expected.rows == "edge" and len(last := text.last_row()) == width and is_total(last, body):
        query, body = _without(query, last), [row for row in body if row != last]
        n_rows = db.execute(f"SELECT count(*) FROM {query}").fetchall()[0][0]
        notes.append(f"{text.name}: skipped the last row, which holds totals.")
    if header and text.separator == " ":  # such a log has no other way to leave a cell empty
        query = rf"""(SELECT nullif(COLUMNS('.+'), '-') AS "\0" FROM {query})"""
        body = [["" if cell == "-" else cell for cell in row] for row in body]
    table = (WideTable if width > WIDE else Table)(
        db, text.name, query, columns, ["text"] * width, headed=bool(header), guarded=True, notes=notes
    )
    table.n_rows, table.find_lines = n_rows, partial(text.find_lines, start)
    table.sample = [[row[at] for row in body if row[at].strip()] for at in range(width)]
    table.decimal_mark = _decimal_mark({cell for row in body for cell in row}, text.separator)
    above = rows[: start - bool(header and not expected.header)]
    if skipped := sum(not is_blank(row) and row != header for row in above):
        table.notes.append(f"{text.name}: skipped {counted(skipped, 'title or comment row')}.")
    return table


def _dialect(text: _Text, separators: Iterable[str]) -> tuple[_Text, list[list[str]]]:
    """The separator that gives most of the first rows one width, and those rows."""
    lines = list(islice(text.lines(), SAMPLE_ROWS))

    def evenness(separator: str) -> float:
        rows = _Text(text.path, text.name, separator, padded=True).split(body)
        widths = [len(row) for row in rows if not is_blank(row)] or [1]
        width, times = max(Counter(widths).items(), key=lambda pair: pair[::-1])
        return (width > 1) * times / len(widths) * (_TRUST_IN_SPACES if separator == " " else 1)

    body = [line for line in lines if not line.startswith(("#", "%"))] or lines
    best = max(separators, key=evenness)
    separator = best if evenness(best) > (_TRUST_IN_SPACES / 2 if best == " " else 0) else ","
    split = [line for line in lines if separator in line]
    after = [
        line.count(separator + " ") + line.count(separator + '"') >= line.count(separator) for line in split
    ]
    padded = (
        separator != " " and bool(after) and all(after) and all(separator + " " in line for line in split)
    )
    text = _Text(text.path, text.name, separator, padded)
    return text, list(text.split(lines))


def _scan(
    db: Database, text: _Text, top: list[list[str]], width: int, header: list[str] | None, notes: list[str]
) -> tuple[str, int]:
    """The query for the rows below `top`, and their number. Files joined end to end repeat their `header`."""

    first, second = map(literal, header[:2] if header else ("", ""))
    marked = f"chr({0xFEFF}) || {first}"  # each file may start with a byte-order mark
    is_header = f"(c1 = {second} AND c0 IN ({first}, {marked})) IS TRUE" if header else "false"

    def scan(path: Path, **options: str | int) -> tuple[str, int]:
        query = text_cells(path, width, **options)
        n_rows, repeats = db.execute(f"SELECT count(*), count_if({is_header}) FROM {query}").fetchall()[0]
        if not repeats:
            return query, n_rows
        return f"(FROM {query} WHERE NOT ({is_header}))", n_rows - repeats

    plain_top = not any("\n" in cell or "\r" in cell for row in top for cell in row)
    if plain_top and not text.padded:
        try:
            query, n_rows = scan(text.path, delim=text.separator, skip=len(top))
            if text.separator != " " or not _has_gaps(db, query):
                return query, n_rows
        except duckdb.InvalidInputException:
            pass
    return scan(_tidied(text, len(top), width, scratch_file(db), notes), **AS_PYTHON_WRITES)


def _without(query: str, row: list[str]) -> str:
    same = " AND ".join(f"coalesce(c{at}, '') = {literal(cell)}" for at, cell in enumerate(row))
    return f"(FROM {query} WHERE NOT ({same}))"


def _has_gaps(db: Database, query: str) -> bool:
    """Whether DuckDB took a run of spaces for an empty cell."""
    return any(db.execute(f"SELECT bool_or(COLUMNS(*) IS NULL) FROM {query}").fetchall()[0])


def _tidied(text: _Text, start: int, width: int, copy: Path, notes: list[str]) -> Path:
    """A copy with one kind of line end and separator, and with no blank rows, comments or footer."""
    line = start
    after_gap, footer = False, None
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        try:
            for line, row in islice(enumerate(text.split(text.lines(), strict=True), 1), start, None):
                if len(row) == width or (len(row) > width and is_blank(row[width:])):
                    if footer:
                        raise _ragged(text.name, *footer, width)
                    writer.writerow(row[:width])
                    after_gap = False
                elif is_blank(row):
                    after_gap = True
                elif not is_comment(row):
                    if len(row) > 1 or not (after_gap or row[0].startswith("(")):  # as in "(900 rows)"
                        raise _ragged(text.name, line, row, width)
                    footer = footer or (line, row)
        except csv.Error as error:
            raise OddnodeError(
                f"In {text.name}, row {line + 1} has a stray or unclosed quote ({error}). "
                "Check whether the file is cut off, and double each quote inside quoted text."
            ) from error
    if footer:
        notes.append(f"{text.name}: skipped the footer {footer[1][0][:40]!r} in row {footer[0]}.")
    return copy


def _ragged(name: str, line: int, row: list[str], width: int) -> OddnodeError:
    return _RaggedError(
        f"In {name}, row {line} has {len(row)} of {width} cells: {row[0][:40]!r}, ... Delete it if it is no "
        "data. Otherwise check whether the file is cut off, and put text that holds a separator in quotes."
    )


def _decimal_mark(cells: set[str], separator: str) -> str | None:
    """The mark that decides a number such as 1,234, judged by those that can be read only one way."""
    seen = [mark for mark, pattern in _DECIMALS.items() if any(map(pattern.fullmatch, cells))]
    return seen[0] if len(seen) == 1 else None if separator == ";" else "."
