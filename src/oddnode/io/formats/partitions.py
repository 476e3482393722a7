"""One table in many files: a folder or a pattern, with or without Hive's key=value folders."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from oddnode.errors import OddnodeError
from oddnode.io.database import literal
from oddnode.io.formats.files import form, matches, start_of_database
from oddnode.io.formats.folder import is_graph_folder
from oddnode.io.formats.sqlite import COMPANIONS
from oddnode.io.limits import check_rows
from oddnode.io.notes import listed
from oddnode.io.schema import names
from oddnode.io.schema.spellings import number
from oddnode.io.schema.values import is_missing
from oddnode.io.table import Table, Type
from oddnode.spelling import counted

_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".json", ".log")
_PLAIN_NAME = re.compile(r"[^*?\[=]*")  # no wildcard, and no partition
_HIVE_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
_VERSIONED = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/*.avro": "an Iceberg table",
}

_Key = tuple[str, int]  # a column's folded name, and how many columns before it share that


@dataclass
class _Part:
    table: Table
    constants: dict[str, str]  # the values that the file's folders give all its rows
    cells: dict[_Key, int] = field(init=False)

    def __post_init__(self) -> None:
        self.cells = {key: at for at, key in enumerate(_keys(self.table.columns))}
        own = {name for name, _ in self.cells}
        self.constants = {name: value for name, value in self.constants.items() if name.casefold() not in own}


@dataclass
class _Joined(Table):
    parts: Sequence[_Part] = ()

    def rows_with(self, column: int, spelling: str) -> str:
        """The rows in the first file that has any."""
        key = _keys(self.columns)[column]
        for part in self.parts:
            if key not in part.cells:
                if part.constants.get(self.columns[column]) == spelling:
                    return f"the path of {part.table.name}"
            elif (rows := part.table.rows_with(part.cells[key], spelling))[-1].isdigit():
                return f"{rows} of {part.table.name}"
        return super().rows_with(column, spelling)


def open_parts(source: Path, open_file: Callable[[Path, str], Table]) -> Table:
    """The files' rows as one table. Their columns are matched by name."""
    files, left_out = _files(source)
    root = source if source.is_dir() else Path(*takewhile(_PLAIN_NAME.fullmatch, source.parts))
    parts = [
        _Part(open_file(file, str(file.relative_to(root))), _hive_values(file.relative_to(root)))
        for file in files
    ]
    _check_no_twins([file for file, part in zip(files, parts, strict=True) if part.table.n_rows])
    parts = [part for part in parts if part.table.n_rows] or parts[:1]
    table = _joined(parts, source.resolve().name if source.is_dir() else str(source))
    table.notes.append(f"{table.name}: read {counted(len(files), 'file')} as one table.")
    if left_out:
        table.notes.append(f"{table.name}: left out {listed(file.name for file in left_out)}.")
    table.notes += [note for part in parts[:3] for note in part.table.notes]
    return table


def _files(source: Path) -> tuple[list[Path], list[Path]]:
    """The files to read, and those of a folder that are no tables. Empty files are passed over."""
    files: list[Path] = []
    left_out: list[Path] = []
    for place in [source] if source.is_dir() else matches(source):
        for file in _within(place) if place.is_dir() else [place]:
            if not file.is_file():
                raise OddnodeError(f"{file} is a broken link, a pipe or a device. Remove it from {source}.")
            if file.stat().st_size and not file.name.endswith(COMPANIONS):
                is_table = file == place or form(file) in _SUFFIXES
                (files if is_table else left_out).append(file)
    if not files:
        what = "a folder" if source.is_dir() else "a pattern"
        raise OddnodeError(f"{source} is {what} with no CSV, Parquet or JSON Lines files. Check the path.")
    files = list(dict.fromkeys(files))  # ** matches a folder and also what it holds
    _check_no_copies(files)
    return files, left_out


def _within(folder: Path) -> Iterable[Path]:
    """Writers keep their own records under names that start with a dot or an underscore."""
    if is_graph_folder(folder):
        raise OddnodeError(f"{folder} is a folder that holds a whole graph, not a table. Give it alone.")
    for mark, kind in _VERSIONED.items():
        if any(folder.glob(mark)):
            raise OddnodeError(f"{folder} is {kind}, whose files include deleted rows. Export it as Parquet.")
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise OddnodeError(f"Cannot read {folder}: {error.strerror}. Check its rights.") from error
    for entry in entries:
        if "=" in entry.name or not entry.name.startswith((".", "_")):
            if entry.is_symlink() and folder.resolve().is_relative_to(entry.resolve()):
                continue  # it leads back up
            yield from _within(entry) if entry.is_dir() else [entry]


def _check_no_copies(files: list[Path]) -> None:
    """The same name in two formats would count each row twice."""
    seen: dict[Path, Path] = {}
    for file in files:
        stem = file.name.removesuffix(".gz")
        stem = Path(stem).stem if form(file) in _SUFFIXES else stem
        if (twin := seen.setdefault(file.parent / stem, file)) != file:
            raise OddnodeError(f"{twin} and {file} may hold the same rows. Give a pattern that matches one.")


def _check_no_twins(files: list[Path]) -> None:
    """A file that was downloaded twice would count each row twice. Only files of one size are read."""
    by_size: defaultdict[tuple[Path, int], list[Path]] = defaultdict(list)
    for file in (file for file in files if not start_of_database(file)):
        by_size[file.parent, file.stat().st_size].append(file)
    for alike in (alike for alike in by_size.values() if len(alike) > 1):
        seen: dict[bytes, Path] = {}
        for file in alike:
            with file.open("rb") as content:
                twin = seen.setdefault(hashlib.file_digest(content, "sha256").digest(), file)
            if twin != file:
                raise OddnodeError(f"{twin} and {file} are copies of one file. Move one of them away.")


def _hive_values(path: Path) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in path.parent.parts)
    return {
        unquote(key): "" if value in _HIVE_NULLS else unquote(value) for key, mark, value in pairs if mark
    }


def _keys(columns: Sequence[str]) -> list[_Key]:
    seen: dict[str, int] = {}
    keys = []
    for name in map(str.casefold, columns):
        keys.append((name, seen.get(name, 0)))
        seen[name] = keys[-1][1] + 1
    return keys


def _joined(parts: list[_Part], name: str) -> Table:
    first, tables = parts[0], [part.table for part in parts]
    widest = max(parts, key=lambda part: sum(bool(column) for column, _ in part.cells))
    owners = dict.fromkeys(widest.cells, widest)
    owners |= {key: part for part in parts for key in part.cells if key not in owners}
    # An unnamed pandas index counts the rows of its own file.
    keys = [key for key in owners if key[0] or all(key in part.cells for part in parts)]
    for part in parts:
        _check_columns(widest, part, name)
    types = [
        _shared_type({part.table.types[part.cells[key]] for part in parts if key in part.cells})
        for key in keys
    ]
    marks = {table.decimal_mark for table in tables} - {None}
    selects = (_select(part, keys, types, list(first.constants), len(marks) > 1) for part in parts)
    table = _Joined(
        first.table.db,
        name,
        f"({' UNION ALL '.join(selects)})",
        [*(owners[key].table.columns[owners[key].cells[key]] for key in keys), *first.constants],
        [*types, *["text"] * len(first.constants)],  # type: ignore[list-item]
        headed=first.table.headed,
        decimal_mark=marks.pop() if len(marks) == 1 else None,
        guarded=all(table.guarded for table in tables),
        parts=parts,
    )
    table.bipartite, table.oriented = first.table.bipartite, first.table.oriented
    table.n_rows = sum(table.n_rows for table in tables)
    table.pieces = [(table.name, table.n_rows) for table in tables]
    check_rows(name, table.n_rows)
    lacking = [at for at, key in enumerate(keys) if any(key not in part.cells for part in parts)]
    if lacking:
        columns = listed(table.columns[at] for at in lacking)
        table.notes.append(f"{name}: only some files have {columns}. The others' rows have missing values.")
        for at in lacking:
            owner = owners[keys[at]]
            table.sample[at] = table.sample[at] or owner.table.sample[owner.cells[keys[at]]]
    return table


def _check_columns(widest: _Part, other: _Part, name: str) -> None:
    """An export may gain a few columns over time. Any other difference points to another table."""
    ours, theirs = ({key for key in part.cells if key[0]} for part in (widest, other))
    grew = theirs < ours and 2 * len(theirs) > len(ours) and other.table.headed
    if "json" in form(Path(other.table.name)):  # a record has only the keys that apply to it
        outer, other_outer = ({column.partition(".")[0] for column, _ in keys} for keys in (ours, theirs))
        grew = 2 * len(outer & other_outer) > len(outer)
    misplaced = set(widest.constants) ^ set(other.constants)
    if odd := sorted(misplaced.union(() if grew else (column for column, _ in ours ^ theirs))):
        raise OddnodeError(
            f"In {name}, {other.table.name} and {widest.table.name} differ in the columns {listed(odd)}. "
            "Give a pattern that matches the files of one table."
        )


def _shared_type(types: set[Type]) -> Type:
    return types.pop() if len(types) == 1 else "text"


def _has_decimal_commas(table: Table, at: int) -> bool:
    if table.decimal_mark != ",":
        return False
    cells = [cell for cell in table.sample[at] if not is_missing(cell)]
    is_quantity = names.is_amount(table.columns[at]) or any("," in cell for cell in cells)
    return is_quantity and all(number(",", cell) is not None for cell in cells)


def _select(
    part: _Part, keys: list[_Key], types: list[Type], constants: list[str], marks_differ: bool
) -> str:
    cells = []
    for key, shared in zip(keys, types, strict=True):
        if (at := part.cells.get(key)) is None:
            cells.append("NULL")
        elif marks_differ and _has_decimal_commas(part.table, at):
            cells.append(f"translate(c{at}, ',.', '.,')")
        else:
            cells.append(f"c{at}" if part.table.types[at] == shared else part.table.text_sql(at))
    cells += [f"nullif({literal(part.constants[name])}, '')" for name in constants]
    return f"SELECT {', '.join(f'{cell} AS c{at}' for at, cell in enumerate(cells))} FROM {part.table.query}"
