"""Zeek's tab-separated logs, whose header is a comment that also says how a missing value is written."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from oddnode.errors import OddnodeError
from oddnode.io.copies import scratch_file
from oddnode.io.database import Database, literal
from oddnode.io.formats.delimited import text_cells
from oddnode.io.formats.encodings import as_utf8
from oddnode.io.formats.files import File
from oddnode.io.formats.header import Expected
from oddnode.io.limits import LONGEST_LINE, reading
from oddnode.io.table import Table

_DIALECT: dict[str, Any] = {"delim": "\t", "quote": "", "escape": "", "null_padding": 1, "strict_mode": 0}
_BLANKS = {"#unset_field": ["-"], "#empty_field": ["(empty)"]}


def open_zeek(db: Database, file: File, expected: Expected) -> Table:
    with reading(file.name, "Zeek log"):
        return _table(db, as_utf8(db, file, expected.encoding))


def _table(db: Database, file: File) -> Table:
    top = takewhile(lambda line: line.startswith(b"#"), file.head(LONGEST_LINE).splitlines())
    lines = [line.decode().split("\t") for line in top]
    stated = _BLANKS | {name: values for name, *values in lines}
    fields, width = stated["#fields"], len(stated["#fields"])
    # Comments are rows too. Reading two cells more than the data has shows a longer #fields line.
    scan = text_cells(file.path, width + 2, **_DIALECT)
    layouts = f"FROM {scan} WHERE c0 IN ('#fields', {', '.join(map(literal, _BLANKS))})"
    if any(list(filter(None, rest)) != stated[name] for name, *rest in db.execute(layouts).fetchall()):
        return _table(db, _in_one_layout(db, file))
    rows = f"(FROM {scan} WHERE NOT starts_with(c0, '#') AND trim(c0) <> '')"
    ragged = f"SELECT c0 FROM {rows} WHERE c{width - 1} IS NULL OR c{width} IS NOT NULL LIMIT 1"
    if found := db.execute(ragged).fetchall():
        raise _ragged(file.name, found[0][0], width)
    blanks = ", ".join(literal(stated[name][0]) for name in _BLANKS)
    cells = ", ".join(f"{_value(f'c{at}', blanks)} AS c{at}" for at in range(width))
    query = f"(SELECT {cells} FROM {rows})"
    return Table(db, file.name, query, fields, ["text"] * width, first_row=len(lines) + 1)


def _value(cell: str, blanks: str) -> str:
    r"""Zeek writes a byte as \xNN and a backslash twice. Bytes that make no UTF-8 stay as written."""
    quoted = rf"replace(replace({cell}, '%', '%25'), '\\', '%5C')"
    as_in_url = rf"regexp_replace({quoted}, '\\x([[:xdigit:]]{{2}})', '%\1', 'g')"
    return (
        f"CASE WHEN {cell} IN ({blanks}) THEN NULL "
        rf"WHEN contains({cell}, '\') THEN coalesce(try(url_decode({as_in_url})), {cell}) ELSE {cell} END"
    )


def _in_one_layout(db: Database, file: File) -> File:
    """A copy of logs that were joined end to end, with the fields of them all."""
    fields = list({field: None for record in _records(file) for field in record})
    with (copy := scratch_file(db)).open("w", encoding="utf-8", newline="") as stream:
        stream.write("\t".join(["#fields", *fields]) + "\n")
        for record in _records(file):
            stream.write("\t".join(record.get(field) or "-" for field in fields) + "\n")
    return File(copy, file.name)


def _records(file: File) -> Iterator[dict[str, str]]:
    stated = dict(_BLANKS)
    with file.path.open(encoding="utf-8") as stream:
        for cells in (line.rstrip("\n").split("\t") for line in stream if line.strip()):
            if cells[0].startswith("#"):
                stated[cells[0]] = cells[1:]
                continue
            if len(cells) != len(fields := stated["#fields"]):
                raise _ragged(file.name, cells[0], len(fields))
            blanks = [stated[name][0] for name in _BLANKS]
            yield {field: "" if cell in blanks else cell for field, cell in zip(fields, cells, strict=True)}


def _ragged(name: str, first_cell: str, width: int) -> OddnodeError:
    return OddnodeError(
        f"In {name}, the row that starts with {first_cell[:40]!r} does not have the {width} cells that "
        "#fields names. Check whether the log is cut off."
    )
