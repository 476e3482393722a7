"""The scores of events as a table, which leads back to the user's own rows."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from oddnode.detectors.base import Detector
from oddnode.detectors.result import Result
from oddnode.engine.scratch import allocate
from oddnode.engine.workers import in_background, thread_count, threads
from oddnode.errors import OddnodeError
from oddnode.explain.case import Case
from oddnode.explain.reasons import ORDINARY, VERDICTS
from oddnode.explain.table import time_column
from oddnode.graph import Events, Graph
from oddnode.graph.batches import fill
from oddnode.graph.events import NO_SOURCE, NO_TARGET
from oddnode.spelling import LONGEST_NAME, clip

_TEXT = np.dtypes.StringDType()
_BATCH, _MOST_THREADS = 1 << 17, 4  # rows; and threads, of which each holds two batches
_LIKE_CONFIRMED = "is like the events that you confirmed"
_LIKE_ITS_END = "ranks high, as one of its ends does"
_DESCRIBED_SHARE, _MOST_DESCRIBED = 0.01, 1000  # ranks below the flags that get a reason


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
    case = Case(model, graph, result)
    with threads(model.n_jobs):
        ranking = EventRanking(case)
    return {name: _as_numpy(column) for name, column in ranking.columns(0, len(ranking.order)).items()}


class EventRanking:
    """The events of a case in order of score, with the reasons of those that have one."""

    def __init__(self, case: Case) -> None:
        result, events = case.whole_result, case.graph.events
        if events is None or events.is_plain:
            raise OddnodeError(
                "The graph has no events to score. Read it from tables with a time or an amount."
            )
        if result.event_scores is None or result.event_flagged is None:
            name = type(case.model).__name__
            if case.model.reads_events and events.times is None:
                raise OddnodeError(f"{name} scores only events that have times. Use the method auto.")
            raise OddnodeError(f"{name} does not score events. Use the method auto or midas.")
        self.case, self.events = case, events
        self.scores, self.flagged = result.event_scores, result.event_flagged
        self.order = _falling(self.scores)
        self._explained, self._texts, self._text_places = _reasons(case, events, self.order, self.flagged)

    def batches(self) -> Iterator[dict[str, Any]]:
        """The whole table, for `write_table`. Threads prepare the next batches while one is written."""
        starts = range(0, max(len(self.order), 1), _BATCH)
        calls = [partial(self.columns, start, start + _BATCH) for start in starts]
        return in_background(calls, min(thread_count(), len(calls), _MOST_THREADS))

    def columns(self, start: int, stop: int) -> dict[str, Any]:
        """A stretch of the table. Its texts are Arrow's, since Python's would take most of the time."""
        events, rows = self.events, self.order[start:stop]
        marks, missing = 0 if events.marks is None else events.marks[rows], np.full(len(rows), np.nan)
        return _origins(events, rows) | {
            "source": _picked(self._ids, np.where(marks & NO_SOURCE, -1, events.sources[rows])),
            "target": _picked(self._ids, np.where(marks & NO_TARGET, -1, events.targets[rows])),
            "time": missing if events.times is None else time_column(events.times[rows], events.dated),
            "amount": missing if events.amounts is None else events.amounts[rows],
            "rank": np.arange(start + 1, start + 1 + len(rows)),
            "score": self.scores[rows].astype(np.float32),  # as it was sorted
            "flagged": self.flagged[rows],
            "reason": _picked(self._arrow_texts, self._places(rows)),
        }

    @cached_property
    def _ids(self) -> Any:
        return _arrow(map(str, self.case.graph.ids.tolist()))

    @cached_property
    def _arrow_texts(self) -> Any:
        return _arrow(self._texts.tolist())

    def reasons(self, rows: np.ndarray) -> np.ndarray:
        return self._texts[self._places(rows)]

    def _places(self, rows: np.ndarray) -> np.ndarray:
        """Where the reason of each of these rows stands among the texts."""
        places = np.searchsorted(self._explained, rows)
        return self._text_places[np.where(self._explained[places] == rows, places, -1)]


def _origins(events: Events, rows: np.ndarray) -> dict[str, Any]:
    import pyarrow as pa

    origins = events.provenance
    if origins is None:  # as in a graph folder from before they were kept
        tables, numbers, ids = events.origins(rows)
        return {"table": tables, "row": numbers, "id": ids}
    tables = np.searchsorted(origins.starts, origins.rows[rows], side="right") - 1
    ids, places = _arrow([]), np.full(len(rows), -1)
    if origins.id_places is not None and origins.id_starts is not None:
        buffers = map(pa.py_buffer, (origins.id_starts, origins.id_bytes))
        ids = pa.LargeStringArray.from_buffers(len(origins.id_starts) - 1, *buffers)
        places = origins.id_places[rows]
    numbers = origins.rows[rows] - origins.starts[tables]
    return {"table": _picked(_arrow(origins.tables), tables), "row": numbers, "id": _picked(ids, places)}


def _arrow(texts: Iterable[str]) -> Any:
    import pyarrow as pa  # late, since most runs write no events

    return pa.array(list(texts), pa.large_string())


def _picked(texts: Any, places: np.ndarray) -> Any:
    """Arrow's texts at these places, and a missing one for -1."""
    return texts.take(np.ma.masked_less(places, 0))


def _as_numpy(column: Any) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return column
    return column.fill_null("").to_numpy(zero_copy_only=False).astype(_TEXT)


def _falling(scores: np.ndarray) -> np.ndarray:
    """The rows by falling score, and ties in their own order. One sort of packed numbers does both."""

    def pack(rows: slice) -> np.ndarray:
        bits = np.asarray(scores[rows], np.float32).view(np.int32)
        rising = bits ^ (bits >> 31 & 0x7FFF_FFFF)  # integers in the order of the floats, negative ones too
        return (~rising).astype(np.int64) << 32 | np.arange(rows.start, rows.stop)

    packed = fill(allocate(len(scores), np.int64), pack)
    packed.sort()
    return fill(allocate(len(scores), np.int32), lambda rows: packed[rows].astype(np.int32))


def _reasons(
    case: Case, events: Events, order: np.ndarray, flagged: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that have a reason, in order; the texts; and each row's. The last row stands for all others.

    A verdict comes first, then the strongest finding that rests on the event, and then its own oddness.
    """
    known, findings = case.result.event_known, case.findings
    reasons: list[tuple[np.ndarray, str]] = []
    if known is not None:
        reasons += [(np.flatnonzero(known == verdict), text) for verdict, text in VERDICTS.items()]

    def tell(rows: np.ndarray, text: str) -> None:
        reasons.extend([(rows[flagged[rows]], text), (rows[~flagged[rows]], f"not flagged; {text}")])

    for at in np.lexsort((findings.strengths, findings.flags))[::-1].tolist():
        finding = findings[at]
        tell(finding.events, _of_node(case, finding.node, finding.text))
    n_near_misses = min(int(np.ceil(_DESCRIBED_SHARE * len(order))), _MOST_DESCRIBED)
    top = order[: np.count_nonzero(flagged) + n_near_misses]
    top = np.setdiff1d(np.union1d(top, np.flatnonzero(flagged)), findings.events)
    if habits := getattr(case.model, "habits", None):
        for row, node, text in habits.reasons(events, top[:_MOST_DESCRIBED]):
            tell(np.array([row]), _of_node(case, node, text))
    has_confirmed = known is not None and (known == 1).any()
    tell(top, _LIKE_CONFIRMED if has_confirmed else _LIKE_ITS_END)
    reasons.append((np.array([len(events)]), ORDINARY))

    rows, first = np.unique(np.concatenate([rows for rows, _ in reasons]), return_index=True)
    places = np.repeat(np.arange(len(reasons)), [len(rows) for rows, _ in reasons])
    return rows, np.array([text for _, text in reasons], _TEXT), places[first]


def _of_node(case: Case, node: int, text: str) -> str:
    return f"{clip(case.graph.display_name(node), LONGEST_NAME)}: {text}"
