"""From what a monitor is given to rows, read just as the model's own tables were."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io import read_graph
from oddnode.io.formats.files import STANDARD_INPUT
from oddnode.io.formats.folder import is_graph_folder
from oddnode.io.loading import read_again
from oddnode.monitor import files
from oddnode.monitor.few import FewRows
from oddnode.monitor.roster import Roster
from oddnode.monitor.rows import BadBatch, Rows
from oddnode.monitor.state import State
from oddnode.spelling import counted

_REPEATS = re.compile(r"Left out ([\d,]+) row")  # as the reader counts those that one batch has twice


class Batch(NamedTuple):
    rows: Rows
    sources: tuple[tuple[files.File, int], ...] = ()  # to remember, each with its number of rows
    n_skipped: int = 0
    notes: tuple[str, ...] = ()
    is_piped: bool = False  # whether it goes on from the last batch, as more lines of one table


class Intake:
    """Reads batches by a description, and the tables without times again whenever their files change."""

    def __init__(self, description: dict[str, Any] | None, nodes: Any) -> None:
        self.description, self._nodes = description, nodes
        self._few = FewRows(description or {})
        entries = [entry for entry in (description or {}).get("edges", ()) if "path" in entry]
        self._timeless = [
            Path(each["path"]) for each in entries if "time" not in each.get("columns", {}).values()
        ]
        self._roster: tuple[list[files.File], Roster] | None = None

    def read(self, state: State, given: Any) -> Batch:
        if isinstance(given, Batch):
            return given
        if isinstance(given, Graph):
            rows = Rows.of(given)[0]
            return Batch(rows.take(np.flatnonzero(~(np.isnan(rows.times) & rows.is_link))))
        given = given.to_dict() if hasattr(given, "iloc") and given.ndim == 1 else given  # a row of pandas
        tables = list(given) if _is_list_of_tables(given) else [given]
        if tables and all(isinstance(table, str | os.PathLike) for table in tables):
            return self._of_files(state, list(map(Path, tables)))
        if len(tables) == 1 and (few := self._few.read(tables[0])) is not None:
            return Batch(few)
        return self.of_tables([_as_table(table) for table in tables])

    def of_tables(self, tables: list[Any] | dict[str, Any]) -> Batch:
        if not tables:
            return Batch(Rows.none())
        if self.description is None:
            raise OddnodeError("The model does not say how its tables were read. Fit it again, on tables.")
        try:
            graph = read_again(self.description, tables)
        except OddnodeError as error:
            raise BadBatch(*error.args) from error
        repeats = [int(found[1].replace(",", "")) for found in map(_REPEATS.match, graph.notes) if found]
        skips = tuple(note for note in graph.notes if ": skipped " in note)
        return Batch(Rows.of(graph)[0], n_skipped=sum(repeats), notes=skips)

    def roster(self) -> Roster:
        if isinstance(self._nodes, Graph):
            self._roster = self._roster or ([], Roster(self._nodes, self.description))
            return self._roster[1]
        described = [entry["path"] for entry in (self.description or {}).get("nodes", ()) if "path" in entry]
        given = described if self._nodes is None else self._nodes
        tables = given if isinstance(given, list | tuple) else [given]
        paths = [Path(table) for table in tables if isinstance(table, str | os.PathLike)]
        try:
            stamps = list(files.listed([*paths, *self._timeless]))
        except OddnodeError as error:
            raise OddnodeError(
                f"{error} The model was fitted with it. A node table that has moved needs --nodes."
            ) from error
        if self._roster is None or self._roster[0] != stamps:
            graph, nodes = None, True if self._nodes is None else list(tables)
            if self.description and (len(tables) or self._timeless):
                graph = read_again(self.description, self._timeless, nodes)
            self._roster = stamps, Roster(graph, self.description)
        return self._roster[1]

    def _of_files(self, state: State, paths: list[Path]) -> Batch:
        """All the new files are one batch, so that the rows of several tables are taken in order of time."""
        if len(paths) == 1 and is_graph_folder(paths[0]):
            return self.read(state, read_graph(paths[0]))
        piped = [files.File(path, "standard input") for path in paths if path == STANDARD_INPUT]
        found = [*files.listed(path for path in paths if path != STANDARD_INPUT), *piped]
        return self.of_listed(state, found)

    def of_listed(self, state: State, found: list[files.File]) -> Batch:
        found = [file for file in found if not any(map(file.path.absolute().is_relative_to, self._timeless))]
        with scratch_folder(state) as scratch, state.guarded():
            held = [
                file
                for each in files.distinctly_named(found)
                if (file := files.examined(state, each, scratch))
            ]
            firsts = {file.digest or file.path: file for file in reversed(held) if file.n_rows is None}
            new = [file for file in held if firsts.get(file.digest or file.path) is file]
            batch = self.of_tables({file.name: file.copy or file.path for file in new})
        rows, taken = batch.rows, set(new)
        sizes = np.bincount(rows.tables.codes[rows.is_first]).tolist()
        counts = dict(zip(rows.tables.levels, sizes, strict=True))
        by_digest = {file.digest: counts.get(file.name, 0) for file in new}
        sized = [(file, by_digest[file.digest] if file.n_rows is None else file.n_rows) for file in held]
        repeats = [n_rows for file, n_rows in sized if file.digest and file not in taken]
        notes = [f"{counted(len(repeats), 'file')} seen before."] if repeats else []
        notes += [
            f"{file.name} seems to be still being written: its last line has no end. That line is taken when "
            f"it ends, or when the file has been still for {files.QUIET_SECONDS // 60} minutes."
            for file in held
            if file.is_cut
        ]
        return Batch(rows, tuple(sized), batch.n_skipped + sum(repeats), (*notes, *batch.notes))


@contextmanager
def scratch_folder(state: State) -> Iterator[Path]:
    """One within the state, where the next run clears away what a killed one left."""
    with state.guarded():
        if state.folder is None:
            folder = Path(tempfile.mkdtemp())
        else:
            shutil.rmtree(folder := state.folder / "incoming", ignore_errors=True)
            folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_list_of_tables(given: Any) -> bool:
    return isinstance(given, list | tuple) and not (given and _is_record(given[0]))


def _is_record(given: Any) -> bool:
    """Whether this is one row: a cell for each column."""
    return isinstance(given, Mapping) and all(np.ndim(cell) == 0 for cell in given.values())


def _as_table(given: Any) -> Any:
    records = [given] if _is_record(given) else given
    if not isinstance(records, list | tuple) or not any(map(_is_record, records[:1])):
        return given
    if not all(map(_is_record, records)):
        raise BadBatch("The list mixes rows with other things. Give each row as a dict of cells.")
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}
