"""Each node's payments, visits or reviews in order of time, on scales that come from the log itself.

Time is counted in days' worth of the log's traffic, so that nights, pay days and coarse dates surprise
nobody. An amount is a level on a fine logarithmic scale of its currency.
"""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from oddnode.detectors.auto.scales import SLOTS
from oddnode.engine.scratch import allocate, stow
from oddnode.engine.workers import Task, stacked
from oddnode.graph import Events
from oddnode.graph.batches import in_batches
from oddnode.kernels import kernel
from oddnode.kernels.lanes import AHEAD, prefetch

LEVELS_PER_E = 500  # so that one level is 0.2% above the last
LEVELS = 1 << 15  # for each currency: from e⁻³² to e³²
_TICKS = 1 << 20  # of the clock, across the log

# `early` and `late` are the days before this event's tick and up to its end; NaN without a time. From one
# event to a later one, `(late - early) / days` is the chance that a random event falls between them.
_ENTRY = np.dtype(
    [("row", "i4"), ("partner", "i4"), ("level", "i4"), ("early", "f4"), ("late", "f4")], align=True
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

    `amount_cdf[level]` is the share of its currency's amounts below a level. An entry without an amount has
    the level -1. A negative amount counts by its size.
    """

    def __init__(self, events: Events, day: float) -> None:
        self.events, self.n_nodes = events, len(events.sent_starts) - 1
        usable = np.array([relation.is_action for relation in events.relations])
        currencies, codes = np.unique([r.currency for r in events.relations], return_inverse=True)
        log = _Log(
            events.sent_starts,
            events.targets,
            events.relation_codes,
            or_empty(events.times),
            or_empty(events.amounts),
            np.where(usable, codes, -1),
            np.frombuffer(b"", np.uint8) if events.marks is None else events.marks,
        )
        first, step = _ticks(log)
        stamps = self.each_node(partial(_stamps, log, first, step), "Ordering events", events.sent_starts)
        sent, received = np.diff(events.sent_starts), np.diff(events.received_starts)
        ticks, levels = _histograms(stamps, events.sources, events.targets, len(currencies), sent, received)
        self.timed, self.has_amounts = bool(np.count_nonzero(ticks) > 1), bool(levels.any())
        used = np.flatnonzero(ticks)  # each stands for the mean gap between them, the last one too
        self.days = float(np.ptp(used) * step / day * len(used) / (len(used) - 1)) if self.timed else 1.0
        before = np.append(0, self.days * ticks.cumsum() / max(ticks.sum(), 1)).astype(np.float32)
        shares = (levels.cumsum(axis=1) - levels) / levels.sum(axis=1, keepdims=True).clip(1)
        self.amount_cdf = shares.ravel().astype(np.float32)
        entries = partial(_entries, stamps, events.targets, before)
        self.sent = self._side(partial(entries, events.sent_starts, events.by_target[:0]), sent)
        self.received = self._side(partial(entries, events.received_starts, events.by_target), received)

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

    def _side(self, task: Task[np.ndarray], counts: np.ndarray) -> Side:
        starts = stow(np.append(0, counts.cumsum()))
        return Side(starts, self.each_node(task, starts=starts), self.days)


@kernel
def timed_entries(side: Side, node: int) -> np.ndarray:
    """A node's entries that have a time. They come before those that have none."""
    start, stop = side.starts[node], side.starts[node + 1]
    while stop > start and np.isnan(side.entries[stop - 1].early):
        stop -= 1
    return side.entries[start:stop]


@kernel
def is_first_meeting(seen: np.ndarray, node: int, partner: int) -> bool:
    """`seen` has SLOTS numbers, at first -1. A hub overflows it, which only makes more partners look new."""
    pair = np.int64(node) << 32 | partner
    is_new = seen[partner % SLOTS] != pair
    seen[partner % SLOTS] = pair
    return is_new


@kernel
def scan_statistic(count: int, total: int, share: float) -> float:
    """Kulldorff's log-likelihood ratio for `count` of `total` events in a window that should get `share`."""
    found = count / total
    if found <= share:
        return 0.0
    inside = count * np.log(found / max(share, 1e-9))
    return inside if count == total else inside + (total - count) * np.log((1 - found) / (1 - share))


def or_empty(values: np.ndarray | None) -> np.ndarray:
    """For a kernel, which cannot take None."""
    return np.frombuffer(b"") if values is None else np.asarray(values)


class _Log(NamedTuple):
    sent_starts: np.ndarray
    targets: np.ndarray
    relations: np.ndarray
    times: np.ndarray  # empty if there are none, and so are the amounts
    amounts: np.ndarray
    currencies: np.ndarray  # for each relation; -1 for one that is left out
    marks: np.ndarray  # or empty


# All that an entry needs of an event, in one place, since receivers read them in no order. The source is -1
# for an event that is left out.
_STAMP = np.dtype([("source", "i4"), ("tick", "i4"), ("level", "i4")])


def _ticks(log: _Log) -> tuple[float, float]:
    """When the first tick starts, and its length. A few stray dates must not coarsen the clock."""
    times = log.times[:: len(log.times) // _TICKS + 1]
    times = times[np.isfinite(times)]
    if not len(times):
        return 0.0, 1.0
    least, low, high, most = np.quantile(times, [0, 0.01, 0.99, 1])
    reach = (high - low) or np.inf
    first, last = max(least, low - reach), min(most, high + reach)
    return float(first), float(last - first) / (_TICKS - 1) or 1.0


@kernel
def _tick(log: _Log, row: int, first: float, step: float) -> int:
    if not len(log.times) or np.isnan(log.times[row]):
        return -1
    return int(min(max((log.times[row] - first) / step + 0.5, 0), _TICKS - 1))


@kernel
def _level(log: _Log, row: int) -> int:
    if not len(log.amounts) or not abs(log.amounts[row]) > 0:
        return -1
    level = np.log(abs(log.amounts[row])) * LEVELS_PER_E + LEVELS / 2
    return log.currencies[log.relations[row]] * LEVELS + int(min(max(level, 256), LEVELS - 256))


@kernel
def _stamps(log: _Log, first: float, step: float, start: int, stop: int) -> np.ndarray:
    stamps = np.empty(log.sent_starts[stop] - log.sent_starts[start], _STAMP)
    for node in range(start, stop):
        for row in range(log.sent_starts[node], log.sent_starts[node + 1]):
            stamp = stamps[row - log.sent_starts[start]]
            is_usable = log.currencies[log.relations[row]] >= 0 and log.targets[row] != node
            is_marked = len(log.marks) > 0 and log.marks[row] != 0
            stamp.source = node if is_usable and not is_marked else -1
            stamp.tick, stamp.level = _tick(log, row, first, step), _level(log, row)
    return stamps


@kernel
def _histograms(
    stamps: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    n_currencies: int,
    sent: np.ndarray,
    received: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Of ticks and of levels. Events that are left out are taken off the counts `sent` and `received`."""
    ticks, levels = np.zeros(_TICKS, np.int32), np.zeros(n_currencies * LEVELS, np.int32)
    for row, stamp in enumerate(stamps):
        if stamp.source >= 0:
            ticks[stamp.tick] += stamp.tick >= 0
            levels[stamp.level] += stamp.level >= 0
        else:
            sent[sources[row]] -= 1
            received[targets[row]] -= 1
    return ticks, levels.reshape(n_currencies, LEVELS)


@kernel
def _entries(
    stamps: np.ndarray,
    targets: np.ndarray,
    before: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """`rows` lists the events by target, or is empty for the order by source, which is their own."""
    entries, filled = np.empty(starts[stop] - starts[start], _ENTRY), 0
    for at in range(starts[start], starts[stop]):
        row = rows[at] if len(rows) else at
        prefetch(stamps, rows[min(at + 2 * AHEAD, len(rows) - 1)] if len(rows) else at, 1)
        stamp = stamps[row]
        if stamp.source >= 0:
            entry = entries[filled]
            entry.row, entry.level = row, stamp.level
            entry.partner = stamp.source if len(rows) else targets[row]
            entry.early = before[stamp.tick] if stamp.tick >= 0 else np.nan
            entry.late = before[stamp.tick + 1] if stamp.tick >= 0 else np.nan
            filled += 1
    return entries[:filled]
