"""What a monitor says about one batch."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddnode.explain.reasons import ORDINARY
from oddnode.explain.table import time_column
from oddnode.graph import Category, Relation
from oddnode.graph.events import NO_SOURCE, NO_TARGET
from oddnode.monitor.rows import Rows

_TEXT = np.dtypes.StringDType()


@dataclass(frozen=True, repr=False)
class Update:
    """The scores and alerts of one batch.

    Attributes
    ----------
    events : dict of ndarray
        The columns of `--event-scores` for the new events, most anomalous first.
    alerts : dict of ndarray
        The columns of `--alerts`, for the alerts that this batch raised or added to.
    n_skipped : int
        The rows that were seen before.
    n_late : int
        The new rows that are older than an event of an earlier batch. They are scored like any other.
    notes : tuple of str
        Which files were seen before or are still being written, and what else was passed over.

    Examples
    --------
    >>> import oddnode
    >>> monitor = oddnode.Monitor(oddnode.Auto().fit(oddnode.read_graph("payments.csv")))
    >>> first, again = monitor.update("payments.csv"), monitor.update("payments.csv")
    >>> again.n_skipped == len(first.events["score"])
    True
    """

    _scored: Rows
    _is_new: np.ndarray  # for each event of the batch
    alerts: dict[str, np.ndarray]
    n_skipped: int = 0
    n_late: int = 0
    notes: tuple[str, ...] = ()

    @cached_property
    def events(self) -> dict[str, np.ndarray]:
        return event_columns(self._scored)

    @property
    def n_events(self) -> int:
        """The number of new events."""
        return len(self._scored)

    def __repr__(self) -> str:
        n_alerts = len(set(self.alerts["alert"].tolist()))
        counts = {"events": self.n_events, "alerts": n_alerts, "skipped": self.n_skipped, "late": self.n_late}
        return f"Update({', '.join(f'{count:,} {name}' for name, count in counts.items())})"


def scored(rows: Rows, scores: np.ndarray, reasons: dict[int, str]) -> Rows:
    """The rows with just what their table shows. Those that have a reason are flagged."""
    codes = np.full(len(rows), -1, np.int32)
    codes[list(reasons)] = np.arange(len(reasons))
    amounts = np.full(len(rows), np.nan) if rows.amounts is None else rows.amounts
    return replace(
        rows,
        relations=(Relation(""),),
        relation_codes=np.zeros(len(rows), np.uint16),
        values={"amount": amounts, "score": scores},
        categories={"reason": Category(codes, tuple(reasons.values()))},
    )


def event_columns(rows: Rows) -> dict[str, np.ndarray]:
    """The table of some `scored` rows."""
    nothing = np.empty(0)
    scores, amounts = rows.values.get("score", nothing), rows.values.get("amount", nothing)
    reasons = rows.categories.get("reason") or Category(np.empty(0, np.int32), ())
    order = np.argsort(-scores, kind="stable")
    marks, nodes = rows.marks[order], np.array([*rows.nodes, ""], _TEXT)
    has_ids = len(rows.id_text[1]) > 0
    return {
        "table": np.array(rows.tables.levels, _TEXT)[rows.tables.codes[order]],
        "row": rows.numbers[order],
        "id": np.array(rows.ids.take(order).to_pylist(), _TEXT) if has_ids else np.zeros(len(order), _TEXT),
        "source": nodes[np.where(marks & NO_SOURCE, -1, rows.sources[order])],
        "target": nodes[np.where(marks & NO_TARGET, -1, rows.targets[order])],
        "time": time_column(rows.times[order], rows.dated),
        "amount": amounts[order],
        "rank": np.arange(1, len(order) + 1),
        "score": scores[order],
        "flagged": reasons.codes[order] >= 0,
        "reason": np.array([*reasons.levels, ORDINARY], _TEXT)[reasons.codes[order]],
    }
