"""What an analyst writes down: verdicts, holds and notes. `Review` adds the queue that learns from them."""

from collections.abc import Iterable
from datetime import date
from math import inf, isnan
from typing import Any

import numpy as np

from oddnode.atomic import PathLike
from oddnode.errors import OddnodeError
from oddnode.io import check_output, write_table
from oddnode.io.schema.spellings import SECONDS_PER_DAY
from oddnode.io.verdicts.ids import as_in_graph
from oddnode.io.verdicts.log import Action, seconds_of
from oddnode.verdicts import Decision, VerdictFile
from oddnode.verdicts.ranking import Learning
from oddnode.verdicts.standing import answering

Moment = str | date | None


class Ledger:
    """Each write is one step for `undo`, and is on disk when it returns the ids that it changed.

    A repeat changes nothing. Wherever a node is asked for, a list of ids will do too.
    """

    def __init__(self, learning: Learning, path: PathLike | None) -> None:
        self._learning, self._graph = learning, learning.scored.graph
        self._file = VerdictFile(path, lambda ids: as_in_graph(self._graph, ids))

    def judge(self, node: Any, anomalous: bool, note: str = "") -> list[str]:
        """Give a verdict. It replaces an earlier one, and ends a hold.

        Parameters
        ----------
        node : id or iterable of ids
        anomalous : bool
            True confirms them, and False clears them.
        note : str
            Kept with the verdict.

        Returns
        -------
        list of str
            The ids for which this changed anything.

        Examples
        --------
        >>> import oddnode
        >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
        >>> review = oddnode.Review(oddnode.Auto().fit(graph), graph)
        >>> review.judge(["acct-0001", "acct-0002"], False, note="one household")
        ['acct-0001', 'acct-0002']
        >>> review.judge("acct-0001", False)
        []
        """
        _check_note(note)
        anomalous, entries = _as_verdict(anomalous), []
        for id_, at in self._named(node).items():
            now = answering(anomalous, at, self._learning.scored, self._learning.prior)
            latest = None if isnan(now.latest) else now.latest
            entries.append(Decision(id_, anomalous, note=note, evidence=now.evidence or {}, latest=latest))
        return self._file.record(entries)

    def withdraw(self, node: Any) -> list[str]:
        """Take a node's verdict out of the verdict file, whenever and by whomever it was given."""
        return self._record("withdraw", node)

    def hold(self, node: Any, held: bool = True) -> list[str]:
        """Keep a node out of the queue until it is judged, or release it."""
        return self._record("hold" if held else "release", node)

    def note(self, node: Any, text: str) -> list[str]:
        """Replace a node's note, with or without a verdict. `undo` passes notes by."""
        _check_note(text)
        return self._record("note", node, text)

    def judge_events(self, rows: Any, anomalous: bool, note: str = "") -> list[str]:
        """Give a verdict on the events in these rows of `graph.events`."""
        _check_note(note)
        anomalous = _as_verdict(anomalous)
        return self._file.record(
            [Decision(id_, anomalous, note=note, subject="event") for id_ in self._events(rows)]
        )

    def withdraw_events(self, rows: Any) -> list[str]:
        """Take away the verdicts on the events in these rows."""
        return self._file.record(
            [Decision(id_, action="withdraw", subject="event") for id_ in self._events(rows)]
        )

    def undo(self) -> list[str]:
        """Take back the last step.

        Returns
        -------
        list of str
            Its ids: none if there is nothing to undo.

        Examples
        --------
        >>> import oddnode
        >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
        >>> review = oddnode.Review(oddnode.Auto().fit(graph), graph)
        >>> review.judge("acct-0001", True), review.undo(), review.undo(), review.redo()
        (['acct-0001'], ['acct-0001'], [], ['acct-0001'])
        """
        return self._file.undo()

    def redo(self) -> list[str]:
        """Restore the step that was undone last, and return its ids."""
        return self._file.redo()

    @property
    def to_undo(self) -> list[Decision]:
        """The entries of the step that `undo` would take back."""
        return self._file.to_undo()

    @property
    def to_redo(self) -> list[Decision]:
        """The entries of the step that `redo` would restore."""
        return self._file.to_redo()

    @property
    def version(self) -> int:
        """A number that grows with each write, whoever makes it."""
        return self._file.version()

    @property
    def verdicts(self) -> dict[str, Decision]:
        """The verdict that stands for each node in the verdict file, even if this graph lacks it."""
        return self._file.current("node")

    def history(self, node: Any) -> list[Decision]:
        """Every entry on a node.

        Parameters
        ----------
        node : id

        Returns
        -------
        list of Decision
            The oldest first.

        Examples
        --------
        >>> import oddnode
        >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
        >>> review = oddnode.Review(oddnode.Auto().fit(graph), graph)
        >>> _ = review.hold("acct-0001"), review.judge("acct-0001", False, note="called her")
        >>> [(entry.action, entry.anomalous) for entry in review.history("acct-0001")]
        [('hold', None), ('verdict', False)]
        """
        return self._file.history(as_in_graph(self._graph, [str(node)])[0])

    def decisions(self, start: Moment = None, end: Moment = None) -> dict[str, np.ndarray]:
        """The columns of `export`."""
        first, last = _seconds(start, -inf), _seconds(end, inf, whole_day=True)
        statuses = [*self._file.statuses("node").values(), *self._file.statuses("event").values()]
        noted = [
            (verdict, note)
            for verdict, _, note in statuses
            if verdict and first <= seconds_of(verdict.time) <= last
        ]
        noted.sort(key=lambda pair: pair[0].step)
        subjects = ["node", "event"] if any(each.subject == "event" for each, _ in noted) else ["node"]
        return {
            subject: np.array([each.node if each.subject == subject else "" for each, _ in noted], object)
            for subject in subjects
        } | {
            "label": np.array([each.anomalous for each, _ in noted], np.int8),
            "time": np.array([each.time for each, _ in noted], object),
            "note": np.array([note for _, note in noted], object),
        }

    def export(self, path: PathLike, start: Moment = None, end: Moment = None) -> None:
        """Write the verdicts that stand as a table: node (or event), label (1 or 0), time and note.

        Parameters
        ----------
        path : path
            Its ending chooses CSV, TSV, Parquet or JSON Lines.
        start, end : str or date, optional
            The period in which they were given, in ISO 8601 and UTC. Both ends are included.

        Examples
        --------
        >>> import oddnode
        >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
        >>> review = oddnode.Review(oddnode.Auto().fit(graph), graph)
        >>> _ = review.judge("acct-0001", True)
        >>> review.export("verdicts.csv", start="2024-01-01")
        """
        check_output(path, [self._file.path])
        write_table(path, self.decisions(start, end))

    def _record(self, action: Action, node: Any, note: str = "") -> list[str]:
        return self._file.record([Decision(id_, note=note, action=action) for id_ in self._named(node)])

    def _named(self, node: Any) -> dict[str, int]:
        """Each id as the graph spells it, with its position."""
        given = node if isinstance(node, Iterable) and not isinstance(node, str) else [node]
        if not (ids := as_in_graph(self._graph, map(str, given))):
            raise OddnodeError("The list of nodes is empty. Name at least one.")
        return dict(zip(ids, self._graph.positions(ids).tolist(), strict=True))

    def _events(self, rows: Any) -> list[str]:
        rows, n_events = np.atleast_1d(rows), len(self._graph.events or ())
        if rows.dtype.kind not in "iu" or rows.ndim > 1 or not np.all((rows >= 0) & (rows < n_events)):
            raise OddnodeError(f"Name events by their rows in graph.events, of which there are {n_events:,}.")
        return self._learning.places.name_events(rows)


def _as_verdict(anomalous: Any) -> bool:
    if not isinstance(anomalous, int | float | np.number | np.bool_) or anomalous not in (0, 1):
        raise OddnodeError(f"The verdict is {anomalous!r}. Use True for anomalous and False for normal.")
    return bool(anomalous)


def _check_note(note: Any) -> None:
    if not isinstance(note, str):
        raise OddnodeError(f"The note is {note!r}. Give it as text.")


def _seconds(moment: Moment, default: float, whole_day: bool = False) -> float:
    if not moment:
        return default
    text = moment.isoformat() if isinstance(moment, date) else str(moment)
    try:
        seconds = seconds_of(text)
    except ValueError as error:
        raise OddnodeError(f"{text!r} is not a date. Write it like 2024-01-31.") from error
    is_day = len(text) <= len("2024-01-31")
    return seconds + SECONDS_PER_DAY - 1 if whole_day and is_day else seconds
