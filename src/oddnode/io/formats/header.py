"""Where a table starts among the first rows of a file, and whether it has a header."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from oddnode.errors import OddnodeError
from oddnode.io.database import literal
from oddnode.io.schema import names
from oddnode.io.schema.spellings import is_value
from oddnode.io.table import Table

Row = Sequence[str]
_MOST_TITLE_ROWS = 30
_COMMENT = re.compile(r"[#%]+(\s+|$)|```")


class Expected(NamedTuple):
    """What a table's rows are, and what the user says about its file."""

    rows: Literal["edge", "node", "verdict"]
    named: tuple[str, ...] = ()  # columns that its header has
    encoding: str | None = None
    header: tuple[str, ...] | None = None  # the names of all columns, for a file whose first row is data
    table: str | None = None  # a sheet of a workbook, or a table of a database

    def is_header(self, row: Row) -> bool:
        if {names.key(name) for name in self.named} & set(map(names.key, row)) - {""}:
            return True
        if self.rows == "edge":
            return any(map(names.is_source, row)) and any(map(names.is_target, row))
        is_of_events = self.rows == "verdict" and "event" in map(names.key, row)
        return is_of_events or any(map(names.is_usual_id, row))


def is_comment(row: Row) -> bool:
    return bool(row and _COMMENT.match(row[0]))


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def is_total(last: Row, first_rows: Sequence[Row]) -> bool:
    """Whether the last row is a word such as "Total", sums, and a gap where the first rows have none."""
    word, *sums = [cell for cell in last if cell.strip()] or [""]
    gaps = [at for at, cell in enumerate(last) if not cell.strip()]
    others = [row for row in first_rows if list(row) != list(last) and not is_blank(row)]
    has_odd_gap = any(all(row[at].strip() for row in others) for at in gaps)
    return names.is_total(word) and all(map(is_value, sums)) and has_odd_gap


def find_header(rows: Sequence[Row], expected: Expected, name: str) -> tuple[int, list[str] | None]:
    """The position of the first row of data, and the column names if there are any."""
    body = [at for at, row in enumerate(rows) if not is_blank(row) and not is_comment(row)]
    body = body or [at for at, row in enumerate(rows) if not is_blank(row)]
    if not body:
        raise OddnodeError(f"{name} is empty. Export it again.")
    usual = sorted(_filled(rows[at]) for at in body)[len(body) // 2]
    full = [at for at in body if 2 * _filled(rows[at]) > usual]
    width = len(rows[full[len(full) // 2]])
    full = [at for at in full if len(rows[at]) == width or not rows[at][0].startswith(("#", "%"))]
    if expected.header:
        return _below_stated_header(rows, full[0], list(expected.header), name)
    for at, row in enumerate(rows[: full[0] + _MOST_TITLE_ROWS]):
        cells = _uncommented(row, width)
        fits = len(cells) == width or not is_comment(row)
        if fits and 2 * _filled(cells) > usual and expected.is_header(cells):
            return at + 1, cells
        if at in full and any(map(is_value, row)) and _filled(row) > 2:
            break  # the data has begun
    if _names_columns(rows[full[0]], [rows[at] for at in full[1:]], expected):
        return full[0] + 1, list(rows[full[0]])
    return full[0], None


def check_first_row_is_edge(table: Table) -> None:
    """Words in the first row that no other row has may be a header whose names we don't know."""
    first = [column[0] for column in table.sample if column]
    if len(first) < 2 or table.n_rows < 2 or re.search(r"\d", "".join(first)):
        return
    words = ", ".join(map(literal, first[:2]))
    query = f"SELECT count(*) FROM {table.scan([0, 1])} WHERE c0 IN ({words}) OR c1 IN ({words})"
    if table.db.execute(query).fetchall()[0][0] == 1:
        raise OddnodeError(
            f"The first row of {table.name}, with {first[0][:40]!r} and {first[1][:40]!r}, may be a header "
            "or an edge. If it is a header, give --source-column and --target-column. If not, add one."
        )


def check_stated_header(header: Row, width: int, name: str) -> None:
    if len(header) != width:
        raise OddnodeError(f"{name} has {width} columns, and its stated header {len(header)}. Name each one.")


def _below_stated_header(
    rows: Sequence[Row], first: int, header: list[str], name: str
) -> tuple[int, list[str]]:
    """The first row is data, unless it repeats the names."""
    check_stated_header(header, len(rows[first]), name)
    repeats = [cell.strip().casefold() for cell in rows[first]] == [cell.casefold() for cell in header]
    return first + repeats, header


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _uncommented(row: Row, width: int) -> list[str]:
    """A header may stand in a comment, as in "# FromNodeId ToNodeId"."""
    if not is_comment(row) or not (first := _COMMENT.sub("", row[0], count=1)):
        return list(row[1:] if is_comment(row) and len(row) > width else row)
    return [first, *row[1:]]


def _names_columns(first: Row, body: list[Row], expected: Expected) -> bool:
    """Whether a first row with none of the usual names is a header all the same."""
    if not first[0].strip() and all(row[0].strip() for row in body):  # a frame, saved with its index
        return True
    if names.is_id(first[0]):
        return True
    if any(map(is_value, first)):
        return False
    if any(map(names.is_heading, first[:2])):
        return True
    for cell, column in zip(first, zip(*body, strict=False), strict=False):
        below = [text for text in column if text.strip()]
        if below and all(re.search(r"\d", text) for text in below):
            shapes = {re.sub(r"[\W\d]", "", text) for text in below}
            unlike = len(shapes) == 1 and re.sub(r"[\W\d]", "", cell) not in shapes
            if unlike or (cell.strip() and not re.search(r"\d", cell)):
                return True
    return expected.rows == "node" and not re.search(r"\d", first[0])
