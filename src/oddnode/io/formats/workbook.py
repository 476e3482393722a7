"""The sheet of an .xlsx file that holds the table."""

import inspect
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oddnode.errors import OddnodeError, unknown
from oddnode.io.database import Database
from oddnode.io.formats.files import File
from oddnode.io.formats.header import Expected, find_header, is_blank, is_total
from oddnode.io.formats.typed import cell_text, of_columns
from oddnode.io.limits import MOST_SHEET_CELLS, check_archive, check_unpacked, reading
from oddnode.io.schema import names
from oddnode.io.table import SAMPLE_ROWS, Table
from oddnode.memory import require_memory

_MOST_ROWS_OF_NOTES = 20
_BLOCK = 1 << 22
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>/]*>""")


class _Sheet(NamedTuple):
    fit: tuple[bool, ...]  # how well it suits the expected table
    start: int
    header: list[str] | None
    cells: Any


def open_workbook(db: Database, file: File, expected: Expected) -> Table:
    """The sheet that is named, or else the first visible one among those that suit best."""
    from python_calamine import CalamineWorkbook

    with reading(file.name, "workbook"):
        _check_size(file.path, file.name)
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            titles = _candidates(book, expected.table, file.name)
            loaded = (_load(book, title) for title in titles)
            sheets = [_judged(cells, expected, file.name) for cells in loaded if cells.height]
        best = _best(sheets, file.name)
        rows = best.cells.to_python(skip_empty_area=False)
    first_rows = _texts(rows[best.start : best.start + SAMPLE_ROWS])
    has_total = expected.rows == "edge" and is_total(_texts(rows[-1:])[0], first_rows)
    if has_total:
        rows.pop()
    columns = list(zip(*rows[best.start :], strict=True)) or [()] * len(rows[0])
    table = of_columns(
        db, file.name, best.header, [np.array(list(map(cell_text, c)), object) for c in columns]
    )
    table.first_row = best.start + 1
    if has_total:
        table.notes.append(f"{file.name}: skipped the last row, which holds totals.")
    if len(sheets) > 1:
        table.notes.append(f"{file.name}: read the {expected.rows}s from the sheet {best.cells.name!r}.")
    return table


def _load(book: Any, title: str) -> Any:
    """A sheet, without a second pass for its merged cells where python-calamine can skip that (from 0.12)."""
    can_skip = "load_merged_cells" in inspect.signature(book.get_sheet_by_name).parameters
    return book.get_sheet_by_name(title, **({"load_merged_cells": False} if can_skip else {}))


def _candidates(book: Any, wanted: str | None, name: str) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if found := [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]:
        return found
    raise unknown(f"sheet of {name}:", wanted, (sheet.name for sheet in sheets))


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [[cell_text(cell) or "" for cell in row] for row in rows]


def _judged(cells: Any, expected: Expected, name: str) -> _Sheet:
    top = _texts(cells.to_python(skip_empty_area=False, nrows=SAMPLE_ROWS))
    if all(map(is_blank, top)):
        return _Sheet((), 0, None, cells)
    start, header = find_header(top, expected, name)
    titles = header or []
    of_edges = Expected("edge").is_header(titles)
    fit = (
        any(names.matching(column, titles) for column in expected.named),
        of_edges == (expected.rows == "edge"),
        expected.is_header(titles),
        cells.width > 1,
        cells.height > _MOST_ROWS_OF_NOTES,
    )
    return _Sheet(fit, start, header, cells)


def _best(sheets: list[_Sheet], name: str) -> _Sheet:
    if not sheets:
        raise OddnodeError(f"{name} is empty. Export it again.")
    best, *others = sorted(sheets, key=lambda sheet: sheet.fit, reverse=True)
    if twins := [sheet for sheet in others if best.header and sheet.header == best.header]:
        raise OddnodeError(
            f"In {name}, the sheets {best.cells.name!r} and {twins[0].cells.name!r} have the same columns. "
            f"Name one, as in {name}:{best.cells.name}, or put their rows on one sheet."
        )
    return best


def _check_size(path: Path, name: str) -> None:
    """A sheet is loaded as one rectangle, so a single far cell can ask for all the memory there is."""
    check_unpacked(name, path.stat().st_size, check_archive(path))
    with zipfile.ZipFile(path) as archive:
        for member in (member for member in archive.namelist() if "worksheets/" in member.lower()):
            rows, letters, tail = 0, {b"A"}, b""
            with archive.open(member) as sheet:
                while block := sheet.read(_BLOCK):
                    cells, tail = _FILLED_CELL.findall(tail + block), block[-200:]
                    letters.update(column for column, _ in cells)
                    rows = max([rows, *(int(row) for _, row in cells)])
            last = max(letters, key=lambda column: (len(column), column))
            size = rows * sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
            if size > MOST_SHEET_CELLS:
                raise OddnodeError(
                    f"A sheet of {name} reaches to {last.decode()}{rows}, and the limit is "
                    f"{MOST_SHEET_CELLS:,} cells. Delete any stray cells, or save it as CSV."
                )
            require_memory(150 * size, f"Reading {name}", "Save it as CSV.")
