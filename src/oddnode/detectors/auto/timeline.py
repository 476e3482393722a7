"""Each node's payments, visits or reviews in order of time, on scales that come from the log itself.

Time is counted in days' worth of the log's traffic, so that nights, pay days and coarse dates surprise
nobody. An amount is a level on one fine logarithmic scale, on which each currency's usual amount is the same.
"""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from oddnode.detectors.auto.stamps import (
    FIRST,
    LEFT_OUT,
    LEVELS,
    LEVELS_PER_E,
    STANDING,
    TICKS,
    log_units,
    or_empty,
    stamp_events,
)
from oddnode.engine.scratch import allocate, stow
from oddnode.engine.workers import Task, stacked
from oddnode.graph import Events
from oddnode.graph.batches import in_batches
from oddnode.graph.events import NO_SOURCE, NO_TARGET
from oddnode.kernels import kernel
from oddnode.kernels.lanes import AHEAD, prefetch

__all__ = ["FIRST", "LEVELS", "LEVELS_PER_E", "STANDING", "or_empty"]  # passed on from stamps

CASH = -1  # the partner in an event that has only one end
_ONE_END = NO_SOURCE | NO_TARGET

# `early` and `late` are the days before this event's tick and up to its end; NaN without a time. From one
# event to a later one, `(late - early) / days` is the chance that a random event falls between them.
_ENTRY = np.dtype(
    [("row", "i4"), ("partner", "i4"), ("level", "i2"), ("tie", "u1"), ("early", "f4"), ("late", "f4")],
    align=True,
)


class Side(NamedTuple):
    """What the nodes sent, or received. Node v's entries are `entries[starts[v]:starts[v + 1]]`."""

    starts: np.ndarray
    entries: np.ndarray
    days: float  # the length of the log

    def of(self, node: int) -> np.ndarray:
        return self.entries[self.starts[node] : self.starts[node + 1]]

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)


class Timeline:
    """The directed events between two nodes: no link, self-loop, failure, reversal or cash.

    `amount_cdf[level]` is the share of amounts below a level. An entry without an amount has the level -1.
    A negative amount counts by its size. `money` is the two sides again, with cash among their entries.
    """

    def __init__(self, events: Events, day: float) -> None:
        self.events, self.n_nodes = events, len(events.sent_starts) - 1
        self._log_units = log_units(events)
        stamps, tick = stamp_events(events, self._log_units, day)
        ticks, levels, n_cash = _histograms(stamps)
        self.timed, self.has_amounts = bool(np.count_nonzero(ticks) > 1), bool(levels.any())
        used = np.flatnonzero(ticks)  # each stands for the mean gap between them, the last one too
        self.days = float(np.ptp(used) * tick * len(used) / (len(used) - 1)) if self.timed else 1.0
        before = np.append(0, self.days * ticks.cumsum() / max(ticks.sum(), 1)).astype(np.float32)
        self.amount_cdf = (levels.cumsum() - levels) / max(levels.sum(), 1)
        self.has_cash = n_cash > 0
        self.sent, self.received = self.money = self._sides(stamps, before, _ONE_END, _ONE_END)
        if self.has_cash:
            self.money = self._sides(stamps, before, NO_SOURCE, NO_TARGET)

    @cached_property
    def arrivals(self) -> np.ndarray:
        """Where each row of the events stands among the received entries."""
        arrivals, rows = allocate(len(self.events), np.int32), self.received.entries["row"]

        def place(batch: slice) -> None:
            arrivals[rows[batch]] = np.arange(batch.start, batch.stop, dtype=np.int32)

        list(in_batches(place, len(rows)))
        return arrivals

    def each_node(
        self, task: Task[np.ndarray], stage: str | None = None, starts: np.ndarray | None = None
    ) -> np.ndarray:
        """`task(start, stop)` over all ranges of nodes: a row for each or, with `starts`, for each entry."""
        return stacked(task, self.n_nodes, stage, starts)

    def ends(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sources and the targets of these events, with CASH for an end that one lacks."""
        events = self.events
        marks = np.zeros(len(rows), np.uint8) if events.marks is None else events.marks[rows]
        sources = np.where(marks & NO_SOURCE, CASH, events.sources[rows])
        return sources, np.where(marks & NO_TARGET, CASH, events.targets[rows])

    def worth(self, rows: np.ndarray) -> np.ndarray:
        """The amounts of these events, all in the currency of the first."""
        assert self.events.amounts is not None
        log_units = self._log_units[self.events.relation_codes[rows]]
        return np.abs(self.events.amounts[rows]) * np.exp(log_units[:1] - log_units)

    def _sides(
        self, stamps: np.ndarray, before: np.ndarray, not_sent: int, not_received: int
    ) -> tuple[Side, Side]:
        """Without the events that have these marks."""
        events = self.events

        def side(nodes: np.ndarray, all_starts: np.ndarray, rows: np.ndarray, skipped: int) -> Side:
            counts = np.diff(all_starts)
            _take_off(stamps, nodes, skipped, counts)
            starts = stow(np.append(0, counts.cumsum()))
            task = partial(_entries, stamps, events.targets, before, all_starts, rows, skipped)
            return Side(starts, self.each_node(task, starts=starts), self.days)

        return (
            side(events.sources, events.sent_starts, events.by_target[:0], not_sent | LEFT_OUT),
            side(events.targets, events.received_starts, events.by_target, not_received | LEFT_OUT),
        )


@kernel
def timed_entries(side: Side, node: int) -> np.ndarray:
    """A node's entries that have a time. They come before those that have none."""
    start, stop = side.starts[node], side.starts[node + 1]
    while stop > start and np.isnan(side.entries[stop - 1].early):
        stop -= 1
    return side.entries[start:stop]


@kernel
def scan_statistic(count: int, total: int, share: float) -> float:
    """Kulldorff's log-likelihood ratio for `count` of `total` events in a window that should get `share`."""
    found = count / total
    if found <= share:
        return 0.0
    inside = count * np.log(found / max(share, 1e-9))
    return inside if count == total else inside + (total - count) * np.log((1 - found) / (1 - share))


@kernel
def _histograms(stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Of ticks and of levels, and the number of events in cash."""
    ticks, levels, n_cash = np.zeros(TICKS, np.int32), np.zeros(LEVELS, np.int32), 0
    for stamp in stamps:
        if not stamp.tie & LEFT_OUT:
            ticks[stamp.tick] += stamp.tick >= 0
            levels[stamp.level] += stamp.level >= 0
            n_cash += stamp.tie & _ONE_END != 0
    return ticks, levels, n_cash


@kernel
def _take_off(stamps: np.ndarray, nodes: np.ndarray, skipped: int, counts: np.ndarray) -> None:
    for row, stamp in enumerate(stamps):
        if stamp.tie & skipped:
            counts[nodes[row]] -= 1


@kernel
def _entries(
    stamps: np.ndarray,
    targets: np.ndarray,
    before: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    skipped: int,
    start: int,
    stop: int,
) -> np.ndarray:
    """`rows` lists the events by target, or is empty for the order by source, which is their own."""
    entries, filled = np.empty(starts[stop] - starts[start], _ENTRY), 0
    for at in range(starts[start], starts[stop]):
        row = rows[at] if len(rows) else at
        prefetch(stamps, rows[min(at + 2 * AHEAD, len(rows) - 1)] if len(rows) else at, 1)
        stamp = stamps[row]
        if not stamp.tie & skipped:
            entry, partner = entries[filled], stamp.source if len(rows) else targets[row]
            entry.row, entry.level, entry.tie = row, stamp.level, stamp.tie
            entry.partner = CASH if stamp.tie & _ONE_END else partner
            entry.early = before[stamp.tick] if stamp.tick >= 0 else np.nan
            entry.late = before[stamp.tick + 1] if stamp.tick >= 0 else np.nan
            filled += 1
    return entries[:filled]
