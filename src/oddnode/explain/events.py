"""The scores of events as a table, which leads back to the user's own rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from oddnode.detectors.base import Detector
from oddnode.detectors.result import Result
from oddnode.engine.workers import threads
from oddnode.errors import OddnodeError
from oddnode.explain.case import Case
from oddnode.explain.reasons import ORDINARY
from oddnode.explain.table import time_column
from oddnode.graph import Events, Graph
from oddnode.graph.batches import BATCH
from oddnode.graph.events import NO_SOURCE, NO_TARGET
from oddnode.spelling import clip

_TEXT = np.dtypes.StringDType()
_DESCRIBED_SHARE, _MOST_DESCRIBED = 0.01, 1000  # top ranks that get a reason without a finding


def event_table(model: Detector, graph: Graph, result: Result | None = None) -> dict[str, np.ndarray]:
    """Every event with its rank and reason, most anomalous first.

    Parameters
    ----------
    model : Detector
        A fitted one that judges events, such as `Auto`.
    graph : Graph
    result : Result, optional
        As for `score_table`.

    Returns
    -------
    dict of ndarray
        The columns table, row, id, source, target, time, amount, rank, score, flagged and reason. `row`
        counts the table's data rows from 1, and `id` is the user's own. Cash has an empty end.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> table = oddnode.event_table(oddnode.Auto().fit(graph), graph)
    >>> str(table["table"][0]), int(table["rank"][0]), bool(table["flagged"][0])
    ('payments.csv', 1, True)
    """
    with threads(model.n_jobs if isinstance(model, Detector) else None):
        ranking = EventRanking(Case(model, graph, result))
        return ranking.columns(ranking.order, np.arange(1, len(ranking.order) + 1))


class EventRanking:
    """The events of a case in order of score, with the reasons of those that have one."""

    def __init__(self, case: Case) -> None:
        result, events = case.whole_result, case.graph.events
        if events is None or events.is_plain:
            raise OddnodeError(
                "The graph has no events to score. Read it from tables with a time or an amount."
            )
        if result.event_scores is None or result.event_flagged is None:
            raise OddnodeError(
                f"{type(case.model).__name__} does not score events. Use the method auto or midas."
            )
        self.case, self.events, self.scores, self.flagged = (
            case,
            events,
            result.event_scores,
            result.event_flagged,
        )
        self.order = _falling(self.scores)
        reasons = _habit_reasons(case, events, self.order) | _finding_reasons(case, self.flagged)
        self._explained = np.array([*sorted(reasons), len(events)])
        self._texts = np.array([*(reasons[row] for row in self._explained[:-1].tolist()), ORDINARY], _TEXT)

    def columns(self, rows: np.ndarray, ranks: np.ndarray) -> dict[str, np.ndarray]:
        """The table for these rows of the events."""
        ids = np.append(self.case.graph.ids.astype(_TEXT), "")
        return self._columns(rows, ranks, ids, self._texts)

    def batches(self) -> Iterator[dict[str, Any]]:
        """The whole table, for `write_table`. Texts that repeat stay Arrow's, which is several times as fast."""
        import pyarrow as pa

        ids = pa.array([*map(str, self.case.graph.ids.tolist()), None], pa.large_string())
        texts = pa.array(self._texts.tolist(), pa.large_string())
        for start in range(0, max(len(self.order), 1), BATCH):
            rows = self.order[start : start + BATCH]
            yield self._columns(rows, np.arange(start + 1, start + 1 + len(rows)), ids, texts)

    def reasons(self, rows: np.ndarray) -> np.ndarray:
        return self._texts[self._places(rows)]

    def _places(self, rows: np.ndarray) -> np.ndarray:
        """Where the reason of each of these rows stands among the texts."""
        places = np.searchsorted(self._explained, rows)
        return np.where(self._explained[places] == rows, places, len(self._texts) - 1)

    def _columns(self, rows: np.ndarray, ranks: np.ndarray, ids: Any, texts: Any) -> dict[str, Any]:
        events, missing = self.events, np.full(len(rows), np.nan)
        marks = 0 if events.marks is None else events.marks[rows]
        return dict(zip(("table", "row", "id"), events.origins(rows), strict=True)) | {
            "source": ids.take(np.where(marks & NO_SOURCE, len(ids) - 1, events.sources[rows])),
            "target": ids.take(np.where(marks & NO_TARGET, len(ids) - 1, events.targets[rows])),
            "time": missing if events.times is None else time_column(events.times[rows], events.dated),
            "amount": missing if events.amounts is None else events.amounts[rows],
            "rank": ranks,
            "score": self.scores[rows],
            "flagged": self.flagged[rows],
            "reason": texts.take(self._places(rows)),
        }


def _falling(scores: np.ndarray) -> np.ndarray:
    """The rows by falling score, and ties in their own order. One sort of packed numbers does both."""
    bits = np.asarray(scores, np.float32).view(np.int32)
    packed = (~(bits ^ (bits >> 31 & 0x7FFF_FFFF))).astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(scores), dtype=np.int32)
    packed.sort()
    return packed.astype(np.int32)


def _finding_reasons(case: Case, flagged: np.ndarray) -> dict[int, str]:
    """For each event that a finding rests on, the words of the strongest, and whose it is."""
    findings, reasons = case.findings, {}
    for at in np.lexsort((findings.strengths, findings.flags)).tolist():
        finding = findings[at]
        text = f"{clip(case.graph.display_name(finding.node), 44)}: {finding.text}"
        reasons |= dict.fromkeys(finding.events.tolist(), text)
    return {row: text if flagged[row] else f"not flagged; {text}" for row, text in reasons.items()}


def _habit_reasons(case: Case, events: Events, order: np.ndarray) -> dict[int, str]:
    """For the top events that no finding rests on: how each differs from the habit of one of its ends."""
    top = order[: min(int(np.ceil(_DESCRIBED_SHARE * len(order))), _MOST_DESCRIBED)]
    top, habits = top[~np.isin(top, case.findings.events)], getattr(case.model, "habits", None)
    if habits is None:
        return dict.fromkeys(top.tolist(), "ranks high")
    name = case.graph.display_name
    reasons = {row: f"{clip(name(node), 44)}: {text}" for row, node, text in habits.reasons(events, top)}
    return {row: f"not flagged; {reasons.get(row, 'one of its ends ranks high')}" for row in top.tolist()}
