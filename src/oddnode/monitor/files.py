"""Which files are new and whole."""

import hashlib
import os
import stat
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oddnode.errors import OddnodeError
from oddnode.io.formats.files import form, matches, split_table
from oddnode.monitor.rows import BadBatch
from oddnode.monitor.state import State

QUIET_SECONDS = 300  # after which a file whose last line has no end is taken to be whole all the same
_LINE_FORMS = (".csv", ".tsv", ".jsonl", ".ndjson", ".log", ".txt")
_TABLE_FORMS = (*_LINE_FORMS[:-1], ".json", ".parquet", ".pq", ".xlsx")  # what counts in a folder


class File(NamedTuple):
    path: Path
    name: str  # within the folder that it was found in
    stamp: str = ""  # its size and the time of its last change; none for a database, which changes unseen
    digest: str = ""
    copy: Path | None = None  # of its whole lines, if it may still be growing
    is_cut: bool = False  # whether a line was left out of the copy
    n_rows: int | None = None  # if it was taken before

    @property
    def has_lines(self) -> bool:
        return self.path.suffix.lower() in _LINE_FORMS


def listed(paths: Iterable[Path], missing_ok: bool = False) -> Iterator[File]:
    """The tables in these files, folders and patterns, as they are now."""
    for given in paths:
        for path in matches(given) or [given]:
            if path.is_dir():
                yield from (_stamped(file, file.relative_to(path).as_posix()) for file in _tables_in(path))
            elif split_table(path)[0].exists():
                yield _stamped(path, path.name)
            elif not (missing_ok or {"*", "?"} & set(str(path))):  # a pattern may have no match yet
                raise OddnodeError(f"There is no file {path}. Check the path.")


def distinctly_named(found: list[File]) -> list[File]:
    """Each file once. Those that share a name go by their paths."""
    once = list({file.path: file for file in found}.values())
    uses = Counter(file.name for file in once)
    return [file if uses[file.name] == 1 else file._replace(name=file.path.as_posix()) for file in once]


def examined(state: State, file: File, scratch: Path) -> File | None:
    """The file with its digest, and its rows if it was seen before. None if it holds nothing yet."""
    if not file.stamp:
        return file
    query = "SELECT digest, n_rows FROM files WHERE path = ? AND stamp = ?"
    if found := state.db.execute(query, [_place(file), file.stamp]).fetchone():
        return file._replace(stamp="", digest=found[0], n_rows=found[1])
    try:
        if not (status := file.path.stat()).st_size:
            return None
        if file.has_lines and time.time() - status.st_mtime < QUIET_SECONDS:
            file = _with_whole_lines(file, scratch)
        with (file.copy or file.path).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
    except OSError as error:
        raise BadBatch(
            f"Cannot take {file.path}: {error.strerror}. Check its rights, and the disk."
        ) from error
    if file.copy and not file.copy.stat().st_size:
        return file._replace(stamp="", n_rows=0)
    found = state.db.execute("SELECT n_rows FROM files WHERE digest = ?", [digest]).fetchone()
    return file._replace(digest=digest, n_rows=found and found[0])


def remember(state: State, file: File, n_rows: int) -> None:
    """A file that was cut keeps no stamp, so that it is looked at again though it does not change."""
    if file.stamp:
        cells = _place(file), "" if file.is_cut else file.stamp, file.digest, n_rows
        state.db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", cells)


def _place(file: File) -> str:
    return os.fsencode(file.path.absolute()).decode(errors="backslashreplace")


def _tables_in(folder: Path) -> list[Path]:
    """Writers keep unfinished work under other suffixes, or behind a dot, an underscore or a tilde."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if form(file) in _TABLE_FORMS
        and not any(part.startswith((".", "_", "~")) for part in file.relative_to(folder).parts)
        and file.is_file()
    ]


def _stamped(path: Path, name: str) -> File:
    with suppress(OSError):  # it may be gone already, which reading it will report
        if form(path) in (*_TABLE_FORMS, *_LINE_FORMS) and stat.S_ISREG((status := path.stat()).st_mode):
            return File(path, name, f"{status.st_size} {status.st_mtime_ns}")
    return File(path, name)


def _with_whole_lines(file: File, scratch: Path) -> File:
    """A copy stays still while it is read, and leaves out a last line that has no end."""
    content = file.path.read_bytes()
    end = content.rfind(b"\n") + 1 or content.rfind(b"\r") + 1
    end += content[end : end + 1] == b"\0" and content.startswith(b"\xff\xfe")  # UTF-16's other half
    copy = scratch / f"{len(list(scratch.iterdir()))}" / file.path.name
    copy.parent.mkdir()
    copy.write_bytes(memoryview(content)[:end])
    return file._replace(copy=copy, is_cut=bool(content[end:].strip()))
