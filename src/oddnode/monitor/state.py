"""The state on disk: a folder with one SQLite database, in which a batch is one transaction.

docs/watch.md describes the format. Nothing in it is pickled, and every blob ends with its CRC-32.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from oddnode.atomic import PathLike
from oddnode.errors import OddnodeError
from oddnode.monitor.rows import Rows

FORMAT = 1
_APPLICATION = int.from_bytes(b"oddW")
_DATABASE, _DRAFT, _LOCK = "state.sqlite", "draft.sqlite", "lock"
_LZ4 = pa.Codec("lz4_raw")  # a summary is mostly zeros until its node has had many events
_MOST_PIECES = 8  # of one day in the tail, beyond which they are joined
_STAMPS = ("application_id", "user_version")
_FAULTS_OF_THE_DISK = tuple(
    f"SQLITE_{name}" for name in ("FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "BUSY", "TOOBIG")
)
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (json BLOB NOT NULL);
CREATE TABLE nodes (key INTEGER PRIMARY KEY, summary BLOB NOT NULL);
CREATE TABLE tail (day INTEGER NOT NULL, rows BLOB NOT NULL);
CREATE INDEX tail_by_day ON tail (day);
CREATE TABLE seen (day INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL, keys BLOB NOT NULL);
CREATE INDEX seen_by_time ON seen (day, last, first);
CREATE TABLE legs (key INTEGER NOT NULL, credit INTEGER NOT NULL, time REAL NOT NULL);
CREATE INDEX legs_by_key ON legs (key);
CREATE INDEX legs_by_time ON legs (time);
CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, digest TEXT NOT NULL, n_rows INTEGER);
CREATE INDEX files_by_digest ON files (digest);
CREATE TABLE alerts (
    alert INTEGER NOT NULL, node TEXT NOT NULL, kind TEXT NOT NULL, rule TEXT NOT NULL,
    start REAL NOT NULL, "end" REAL NOT NULL, raised REAL NOT NULL, score REAL NOT NULL, reason TEXT NOT NULL,
    events TEXT NOT NULL, serial INTEGER NOT NULL, batch INTEGER NOT NULL, closed INTEGER NOT NULL,
    PRIMARY KEY (node, kind, rule, alert)
);
CREATE INDEX alerts_by_batch ON alerts (batch);
CREATE INDEX alerts_by_end ON alerts ("end");
CREATE TABLE verdicts (node TEXT PRIMARY KEY, anomalous INTEGER NOT NULL, time REAL NOT NULL);
CREATE TABLE scores (batch INTEGER PRIMARY KEY, rows BLOB NOT NULL);
"""


@dataclass
class Facts:
    """All that is not a table. The first model sets `dated` and `day` for good, and `keyed` only shrinks."""

    dated: bool = False
    day: float = 0
    keyed: list[str] = field(default_factory=list)  # the columns that tell two rows apart
    ends: list[list[str]] = field(default_factory=list)  # the source and target column of each table
    landmarks: list[int] = field(default_factory=list)  # the keys of the latest model's busiest nodes
    layout: str = ""  # what the summaries mean
    clock: float = -np.inf  # the latest time of any event
    n_events: int = 0
    n_batches: int = 0
    n_alerts: int = 0
    swept_clock: float = -np.inf  # the clock, and the number of events, at the last search for patterns
    swept_events: int = 0
    keyed_from: float = -np.inf  # older rows have keys with a column that is no longer read


class State:
    """The open state, which no other may write until it is closed. With no path, it is in memory."""

    def __init__(self, path: PathLike | None, *, read_only: bool = False) -> None:
        self.folder = None if path is None else Path(path)
        self.name = "the state" if path is None else str(path)
        self._lock: sqlite3.Connection | None = None
        self.db = _connect(":memory:")
        try:
            with self.guarded():
                if self.folder is None:
                    _create(self.db)
                else:
                    self._open(self.folder, read_only)
                self.facts = self._read_facts()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.db.close()
        if self._lock is not None:
            self._lock.close()

    __del__ = close  # a connection lingers until garbage is collected, and its lock with it

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turn a fault of the disk or of the database into one line."""
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise OddnodeError("This monitor is closed. Make a new one on the same state.") from error
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if isinstance(error, OSError) or code.startswith(_FAULTS_OF_THE_DISK):
                cause = getattr(error, "strerror", None) or error
                raise OddnodeError(
                    f"Cannot use {self.name}: {cause}. Check the disk and its rights."
                ) from error
            raise self.damaged() from error

    def damaged(self) -> OddnodeError:
        return OddnodeError(f"{self.name} is damaged. Restore a copy, or give the history to a new state.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that the block changes, the facts included, is kept whole or not at all."""
        before = dict(vars(self.facts))
        with self.guarded():
            self.db.execute("BEGIN IMMEDIATE")
            try:
                yield
                if vars(self.facts) != before:
                    self.db.execute("UPDATE facts SET json = ?", [_sealed_facts(self.facts)])
                self.db.execute("COMMIT")
            except BaseException:
                self.db.rollback()
                self.facts = self._read_facts()
                raise

    def opened(self, blob: Any) -> bytes:
        """What `sealed` was given."""
        if not isinstance(blob, bytes) or zlib.crc32(content := blob[:-4]).to_bytes(4) != blob[-4:]:
            raise self.damaged()
        return content

    def summaries(self, keys: np.ndarray, record: np.dtype) -> np.ndarray:
        """One record for each key, which is all zeros for a node never seen."""
        summaries, size = bytearray(len(keys) * record.itemsize), record.itemsize
        query = "SELECT wanted.key, summary FROM json_each(?) wanted JOIN nodes ON nodes.key = wanted.value"
        for at, blob in self.db.execute(query, [json.dumps(keys.view(np.int64).tolist())]):
            summaries[at * size : (at + 1) * size] = _LZ4.decompress(self.opened(blob), size, asbytes=True)
        return np.frombuffer(summaries, record)

    def keep_summaries(self, keys: np.ndarray, summaries: np.ndarray) -> None:
        records, signed = summaries.view(np.uint8).reshape(len(keys), -1), keys.view(np.int64)
        cells = (
            (int(signed[at]), sealed(_LZ4.compress(records[at], asbytes=True)))
            for at in np.argsort(signed).tolist()
        )
        query = "INSERT INTO nodes VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET summary = excluded.summary"
        self.db.executemany(query, cells)

    def knows_any(self, keys: np.ndarray) -> bool:
        query = "SELECT 1 FROM json_each(?) wanted JOIN nodes ON nodes.key = wanted.value LIMIT 1"
        return bool(self.db.execute(query, [json.dumps(keys.view(np.int64).tolist())]).fetchall())

    def days(self, times: np.ndarray) -> Iterator[tuple[int, slice]]:
        """Each day of these sorted times, with its rows."""
        days = times // self.facts.day
        cuts = [0, *(np.flatnonzero(days[1:] != days[:-1]) + 1).tolist(), len(days)]
        return ((int(days[start]), slice(start, stop)) for start, stop in pairwise(cuts) if stop)

    def tail(self) -> Rows:
        """The recent events. A day that came in many pieces is kept as one from now on."""
        pieces: dict[int, list[Rows]] = {}
        for day, blob in self.db.execute("SELECT day, rows FROM tail ORDER BY day, rowid").fetchall():
            pieces.setdefault(day, []).append(Rows.unpack(self.opened(blob)))
        for day, own in pieces.items():
            if len(own) > _MOST_PIECES:
                own[:] = [Rows.joined(own)]
                self.db.execute("DELETE FROM tail WHERE day = ?", [day])
                self.db.execute("INSERT INTO tail VALUES (?, ?)", [day, sealed(own[0].pack())])
        return Rows.joined([piece for own in pieces.values() for piece in own])

    def extend_tail(self, rows: Rows, since: float) -> None:
        """Add these rows, and drop the days that ended before `since`."""
        first_day = since // self.facts.day
        for day, span in self.days(rows.times):
            if day >= first_day:
                is_all = span.stop - span.start == len(rows)
                piece = rows if is_all else rows.take(np.arange(span.start, span.stop))
                self.db.execute("INSERT INTO tail VALUES (?, ?)", [day, sealed(piece.pack())])
        self.db.execute("DELETE FROM tail WHERE day < ?", [first_day])

    def _open(self, folder: Path, read_only: bool) -> None:
        database = folder / _DATABASE
        if not database.is_file():
            if read_only or (folder.exists() and not _is_unused(folder)):
                what = "is not a watcher's state" if folder.exists() else "does not exist"
                remedy = "Give the --state of oddnode watch" if read_only else "Choose another name"
                raise OddnodeError(f"{folder} {what}. {remedy}.")
            folder.mkdir(mode=0o700, exist_ok=True)
        if not read_only:
            self._lock = _locked(folder)
        if not database.exists():  # so that a database under its own name is always whole
            (folder / _DRAFT).unlink(missing_ok=True)
            with closing(_connect(folder / _DRAFT)) as draft:
                draft.execute("PRAGMA journal_mode = MEMORY")
                _create(draft)
            (folder / _DRAFT).replace(database)
        self.db.close()
        self.db = _connect(database)
        application, version = (self.db.execute(f"PRAGMA {name}").fetchone()[0] for name in _STAMPS)
        if application == _APPLICATION and version > FORMAT:
            raise OddnodeError(
                f"{folder} has format {version}, and this oddnode reads up to {FORMAT}. Upgrade it."
            )
        if (application, version) != (_APPLICATION, FORMAT):
            raise self.damaged()
        if not read_only and self.db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise self.damaged()
        settings = (
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8000000"
        )
        self.db.executescript("PRAGMA query_only = true" if read_only else settings)

    def _read_facts(self) -> Facts:
        found = self.db.execute("SELECT json FROM facts").fetchone()
        return Facts(**json.loads(self.opened(found and found[0])))


def sealed(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4)


def _sealed_facts(facts: Facts) -> bytes:
    return sealed(json.dumps(vars(facts)).encode())


def _connect(path: PathLike, patience: float = 10) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)


def _create(db: sqlite3.Connection) -> None:
    db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
    db.execute("INSERT INTO facts VALUES (?)", [_sealed_facts(Facts())])


def _is_unused(folder: Path) -> bool:
    """Whether a new state may go here: nothing is in it but what a first run left before it was killed."""
    return folder.is_dir() and all(file.name in (_LOCK, _DRAFT) for file in folder.iterdir())


def _locked(folder: Path) -> sqlite3.Connection:
    """An empty database, held exclusively. The system lets go of it however the process ends."""
    lock = _connect(folder / _LOCK, patience=0)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise OddnodeError(
                f"Another watcher is using {folder}. Stop it, or wait until it ends."
            ) from error
        raise
    return lock
