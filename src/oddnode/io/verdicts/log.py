"""The entries of a verdict file, and what stands after them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

Action = Literal["verdict", "withdraw", "hold", "release", "note", "undo", "redo"]
Subject = Literal["node", "event"]


@dataclass(frozen=True)
class Decision:
    """One entry in the history of a node or an event.

    Attributes
    ----------
    node : str
        The id of the node, or of the event.
    anomalous : bool or None
        The verdict. It is None for any other action.
    time : str
        When it was made, in ISO 8601 and UTC.
    note : str
    step : int
        Shared by the entries that were made at once. An undo or a redo has the step that it acts on.
    evidence : dict of float
        The strength then of the score and each of its parts, where 1 is enough for a flag.
    action : {"verdict", "withdraw", "hold", "release", "note", "undo", "redo"}
    subject : {"node", "event"}
    latest : float or None
        When that evidence ended, in the log's time.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> review = oddnode.Review(oddnode.Auto().fit(graph), graph)
    >>> _ = review.judge("acct-0001", False, note="pays rent")
    >>> review.verdicts["acct-0001"].note
    'pays rent'
    """

    node: str
    anomalous: bool | None = None
    time: str = ""
    note: str = ""
    step: int = 0
    evidence: dict[str, float] = field(default_factory=dict)
    action: Action = "verdict"
    subject: Subject = "node"
    latest: float | None = None


class Status(NamedTuple):
    """What stands for one node or event."""

    verdict: Decision | None = None
    held: bool = False
    note: str = ""

    def after(self, entry: Decision) -> "Status":
        match entry.action:
            case "verdict":
                return Status(entry, False, entry.note or self.note)
            case "withdraw":
                return self._replace(verdict=None)
            case "hold" | "release":
                return self._replace(held=entry.action == "hold")
            case "note":
                return self._replace(note=entry.note)
        return self

    def is_changed_by(self, entry: Decision) -> bool:
        """A verdict that repeats the standing one, on the same evidence, changes nothing."""
        return self.after(entry)._substance() != self._substance()

    def _substance(self) -> tuple[object, ...]:
        verdict = self.verdict
        return verdict and (verdict.anomalous, verdict.evidence, verdict.latest), self.held, self.note


def status_after(history: Sequence[Decision]) -> Status:
    """What the entries on one node or event leave standing, without the steps that are undone."""
    is_undone = {each.step: each.action == "undo" for each in history if each.action in ("undo", "redo")}
    status = Status()
    for entry in history:
        if not is_undone.get(entry.step):
            status = status.after(entry)
    return status


def seconds_of(time: str) -> float:
    """A time in ISO 8601 as seconds since 1970. Without an offset, it is in UTC."""
    moment = datetime.fromisoformat(time)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
