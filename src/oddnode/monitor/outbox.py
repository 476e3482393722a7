"""A command's output files, which a run that was killed leaves for the next one to write."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from oddnode.atomic import scratch_beside
from oddnode.io import write_table
from oddnode.monitor.alerts import alerts_since
from oddnode.monitor.monitor import Monitor
from oddnode.monitor.rows import Rows
from oddnode.monitor.update import Update, event_columns

# An empty file in the state, whose name ends with the first batch that is not handed over.
_MARK = "unfinished-"


class Outbox:
    """Holds all that the monitor says from now on, and all that an unfinished command before it had said."""

    def __init__(self, monitor: Monitor, alerts: Path | None, event_scores: Path | None) -> None:
        self._state, self._alerts, self._event_scores = monitor._state, alerts, event_scores
        self._written: int | None = None  # the last batch that the files hold
        folder = self._state.folder
        assert folder is not None
        with self._state.guarded():
            marks = list(folder.glob(f"{_MARK}[0-9]*"))
            self._mark = marks[0] if marks else folder / f"{_MARK}{self._state.facts.n_batches + 1}"
            self._mark.touch()
        self._first = int(self._mark.name.removeprefix(_MARK))
        monitor._keeps_scores_from = self._first if event_scores else None

    @property
    def is_settled(self) -> bool:
        """Whether the files hold all that is owed."""
        return self._state.facts.n_batches == (self._first - 1 if self._written is None else self._written)

    def alerts(self) -> dict[str, np.ndarray]:
        return alerts_since(self._state, self._first)

    def write(self, latest: Update) -> None:
        """Bring the files up to date. After the first time, text files of event scores are only added to."""
        if self._alerts and (len(latest.alerts["alert"]) or self._written is None):
            write_table(self._alerts, self.alerts())
        if (path := self._event_scores) and (latest.n_events or self._written is None):
            if self._written is not None and path.suffix.lower() != ".parquet" and path.is_file():
                _append(path, latest.events)
            else:
                write_table(path, event_columns(self._scored()))
        self._written = self._state.facts.n_batches

    def hand_over(self) -> None:
        """One call to the system, so that a command can do it as the very last thing before it ends."""
        self._mark.unlink(missing_ok=True)

    def _scored(self) -> Rows:
        state = self._state
        with state.guarded():
            blobs = state.db.execute("SELECT rows FROM scores WHERE batch >= ?", [self._first]).fetchall()
        rows = Rows.joined([Rows.unpack(state.opened(blob)) for (blob,) in blobs])
        return replace(rows, dated=state.facts.dated)  # also where there are none


def _append(path: Path, columns: dict[str, np.ndarray]) -> None:
    with scratch_beside(path) as folder:
        write_table(piece := folder / path.name, columns)
        with piece.open("rb") as lines, path.open("ab") as whole:
            if path.suffix.lower() in (".csv", ".tsv"):
                lines.readline()
            shutil.copyfileobj(lines, whole)
