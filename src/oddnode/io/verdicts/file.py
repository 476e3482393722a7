"""The verdict file: an SQLite log of decisions by id, to which rows are only ever added.

Nothing but SQLite may open it: closing any other handle on a file drops all of this process's locks on it.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import get_args

from oddnode.atomic import PathLike
from oddnode.errors import OddnodeError
from oddnode.io.formats.sqlite import application_id
from oddnode.io.verdicts.known import Verdicts
from oddnode.io.verdicts.log import Action, Decision, Status, Subject, seconds_of, status_after

FORMAT = 2
SUFFIX = ".verdicts"
_APPLICATION = int.from_bytes(b"oddv")  # marks an SQLite file as ours
_BUSY_TIMEOUT = 30  # seconds to wait for another writer
_FORMAT_1 = """CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    step INTEGER NOT NULL,
    node TEXT NOT NULL,
    anomalous INTEGER CHECK (anomalous IN (0, 1)),
    time TEXT NOT NULL,
    note TEXT NOT NULL,
    evidence TEXT NOT NULL
)"""
_TO_FORMAT_2 = (
    "ALTER TABLE decisions ADD COLUMN action TEXT NOT NULL DEFAULT 'verdict'",
    "ALTER TABLE decisions ADD COLUMN subject TEXT NOT NULL DEFAULT 'node'",
    "ALTER TABLE decisions ADD COLUMN latest REAL",
    "UPDATE decisions SET action = 'undo' WHERE anomalous IS NULL",
    "PRAGMA user_version = 2",
)

Key = tuple[Subject, str]


def is_verdict_file(path: PathLike) -> bool:
    """Whether it is one, or may have been: a damaged verdict file must not be mistaken for a table."""
    return Path(path).is_file() and (Path(path).suffix == SUFFIX or application_id(path) == _APPLICATION)


class VerdictFile:
    """Safe to share among threads and processes. Without a path, the log is kept in memory.

    `spell` gives the ids of nodes as the graph at hand spells them, so that two spellings share a history.
    """

    def __init__(self, path: PathLike | None, spell: Callable[[list[str]], list[str]] = list) -> None:
        self.path, self._spell, self._lock = path, spell, RLock()
        self._histories: dict[Key, list[Decision]] = defaultdict(list)
        self._statuses: dict[Key, Status] = {}
        self._steps: dict[int, list[Decision]] = defaultdict(list)
        self._undone: set[int] = set()
        self._last_row = 0
        with self._guarded():
            place = ":memory:" if path is None else Path(path).absolute()
            self._db = sqlite3.connect(
                place, timeout=_BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA synchronous = EXTRA")
            self._create_if_empty()
            self._check()
        self._catch_up()
        # Undo takes back earlier steps and this object's own, never those of someone working beside it.
        self._undoable, self._redoable = sorted(self._steps), list[int]()

    def __del__(self) -> None:
        if "_db" in vars(self):
            self._db.close()

    def version(self) -> int:
        """A number that grows with each entry, whoever makes it."""
        self._catch_up()
        return self._last_row

    def statuses(self, subject: Subject) -> dict[str, Status]:
        """What stands for each node, or each event, that has a history."""
        with self._lock:
            self._catch_up()
            return {id_: status for (about, id_), status in self._statuses.items() if about == subject}

    def current(self, subject: Subject = "node") -> dict[str, Decision]:
        """The verdict that stands for each node, or each event."""
        return {id_: status.verdict for id_, status in self.statuses(subject).items() if status.verdict}

    def verdicts(self) -> Verdicts:
        """All that stand, on nodes and on events."""
        return Verdicts.of([*self.current("node").values(), *self.current("event").values()])

    def withdrawn(self) -> tuple[str, ...]:
        """The nodes that had a verdict, and have none now."""
        unjudged = (node for node, status in self.statuses("node").items() if not status.verdict)
        return tuple(node for node in unjudged if any(e.action == "verdict" for e in self.history(node)))

    def history(self, node: str) -> list[Decision]:
        with self._lock:
            self._catch_up()
            return list(self._histories.get(("node", node), ()))

    def record(self, entries: Sequence[Decision]) -> list[str]:
        """Add those entries that change anything, as one step. Their ids are on disk when it returns them."""
        with self._lock:
            with self._transaction():
                self._catch_up()
                news = [each for each in entries if self._status(each).is_changed_by(each)]
                step = self._last_row + 1
                self._append([replace(entry, step=step) for entry in news])
            if news and news[0].action != "note":
                self._undoable.append(step)
                self._redoable.clear()
        return [entry.node for entry in news]

    def to_undo(self) -> list[Decision]:
        """The entries of the last step that is not undone. Notes are no steps."""
        with self._lock:
            self._catch_up()
            return next(
                (self._steps[step] for step in reversed(self._undoable) if step not in self._undone), []
            )

    def to_redo(self) -> list[Decision]:
        """The entries of the step that was undone last, unless a new step has come since."""
        with self._lock:
            self._catch_up()
            return next((self._steps[step] for step in reversed(self._redoable) if step in self._undone), [])

    def undo(self) -> list[str]:
        """Take back the last step, and return its ids."""
        with self._lock:
            entries = self._act_on(self.to_undo, "undo")
            self._redoable += [entry.step for entry in entries[:1]]
        return [entry.node for entry in entries]

    def redo(self) -> list[str]:
        """Restore the step that was undone last, and return its ids."""
        return [entry.node for entry in self._act_on(self.to_redo, "redo")]

    def _act_on(self, step: Callable[[], list[Decision]], action: Action) -> list[Decision]:
        with self._transaction():
            entries = [Decision(e.node, step=e.step, action=action, subject=e.subject) for e in step()]
            self._append(entries)
        return entries

    def _status(self, entry: Decision) -> Status:
        return self._statuses.get((entry.subject, entry.node), Status())

    def _append(self, entries: Sequence[Decision]) -> None:
        if not entries:
            return
        self._migrate()
        now = datetime.now(UTC).isoformat(timespec="seconds")
        rows = [
            (e.step, e.node, e.anomalous, now, e.note, json.dumps(e.evidence), e.action, e.subject, e.latest)
            for e in entries
        ]
        self._db.executemany("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _migrate(self) -> None:
        """Part of the first write's transaction, so a crash leaves format 1 whole, as reading does."""
        if self._pragma("user_version") < FORMAT:
            for statement in _TO_FORMAT_2:
                self._db.execute(statement)

    def _catch_up(self) -> None:
        """Read the rows that are new since the last time."""
        with self._guarded():
            query = "SELECT * FROM decisions WHERE id > ? ORDER BY id"
            if not (rows := self._db.execute(query, (self._last_row,)).fetchall()):
                return
            entries = self._spelt([_decision(*cells) for _, *cells in rows])
            for entry in entries:
                self._take_in(entry)
            for key in dict.fromkeys((entry.subject, entry.node) for entry in entries):
                self._statuses[key] = status_after(self._histories[key])
            self._last_row = rows[-1][0]

    def _spelt(self, entries: list[Decision]) -> list[Decision]:
        ids = iter(self._spell([entry.node for entry in entries if entry.subject == "node"]))
        return [replace(entry, node=next(ids)) if entry.subject == "node" else entry for entry in entries]

    def _take_in(self, entry: Decision) -> None:
        self._histories[entry.subject, entry.node].append(entry)
        if entry.action == "undo":
            self._undone.add(entry.step)
        elif entry.action == "redo":
            self._undone.discard(entry.step)
        elif entry.action != "note":
            self._steps[entry.step].append(entry)

    def _create_if_empty(self) -> None:
        def is_empty() -> bool:
            return self.path is None or Path(self.path).stat().st_size == 0

        self._pragma("user_version")  # any read first rolls back what a killed writer left
        if is_empty():
            with self._transaction():
                if is_empty():  # no one else was quicker
                    self._db.execute(_FORMAT_1)
                    self._db.execute(f"PRAGMA application_id = {_APPLICATION}")
                    self._migrate()

    def _check(self) -> None:
        if self._pragma("application_id") != _APPLICATION:
            raise OddnodeError(f"{self.path} is not a verdict file. It was left as it is: name another file.")
        if (version := self._pragma("user_version")) > FORMAT:
            raise OddnodeError(
                f"{self.path} has verdict format {version}, and this oddnode reads up to {FORMAT}. "
                "Upgrade it."
            )
        is_cut = self.path is not None and Path(self.path).stat().st_size % self._pragma("page_size")
        if is_cut or self._db.execute("PRAGMA integrity_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it fails SQLite's integrity check")

    def _pragma(self, name: str) -> int:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._guarded(), self._db:  # commits, or rolls back on an error
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """One thread at a time, with SQLite's errors in the user's terms."""
        try:
            with self._lock:
                yield
        except UnicodeEncodeError as error:
            raise OddnodeError("The note holds a character that is not valid Unicode. Remove it.") from error
        except (sqlite3.Error, UnicodeDecodeError) as error:
            causes = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "FULL", "IOERR", "PERM")
            if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(causes):
                remedy = "Check its folder, its permissions and the free space"
                raise OddnodeError(f"Cannot use the verdict file {self.path}: {error}. {remedy}.") from error
            raise OddnodeError(
                f"{self.path} is damaged or not a verdict file ({error}). "
                "It was left as it is: restore a copy, or name another file."
            ) from error


def _decision(
    step: int,
    node: str,
    anomalous: int | None,
    time: str,
    note: str,
    evidence: str,
    action: Action | None = None,
    subject: Subject = "node",
    latest: float | None = None,
) -> Decision:
    """A row of either format. Format 1 has only verdicts on nodes, and undos."""
    action = action or ("undo" if anomalous is None else "verdict")
    try:
        strengths = {name: float(value) for name, value in json.loads(evidence).items()}
        seconds_of(time)
        if action not in get_args(Action) or subject not in get_args(Subject):
            raise ValueError(action)
    except (AttributeError, TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(f"an entry on {node!r} cannot be read") from error
    verdict = None if anomalous is None else bool(anomalous)
    return Decision(node, verdict, time, note, step, strengths, action, subject, latest)
