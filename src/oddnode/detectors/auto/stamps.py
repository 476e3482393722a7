"""What the timeline keeps of each event: its tick of the clock, its level of amount, and its tie."""

from functools import partial
from typing import NamedTuple

import numpy as np

from oddnode.detectors.auto.scales import LONG
from oddnode.engine.workers import stacked
from oddnode.graph import Events
from oddnode.graph.batches import in_batches
from oddnode.graph.events import FAILED, REVERSAL
from oddnode.kernels import kernel

LEVELS_PER_E = 500  # so that one level is 0.2% above the last
LEVELS = 1 << 15  # from e⁻²⁸ to e²⁸ times the usual amount
_MARGIN = 1 << 11  # levels at each end that no amount has, so that a search around one stays in range
TICKS = 1 << 20  # of the clock, across the log
_PAR = 0.1  # currencies whose usual amounts differ by less are at par, since so rough a rate adds only error

# The bits of an entry's `tie`, beside those of `Events.marks`. FIRST is the first event from this source to
# this target. STANDING is an amount that recurs between them for long, as a rent or a fixed price does.
FIRST, STANDING = 16, 32
LEFT_OUT = FAILED | REVERSAL


class _Log(NamedTuple):
    sent_starts: np.ndarray
    targets: np.ndarray
    relations: np.ndarray
    times: np.ndarray  # empty if there are none, and so are the amounts and the marks
    amounts: np.ndarray
    marks: np.ndarray
    is_action: np.ndarray  # for each relation, as is the next
    log_units: np.ndarray


# All that an entry needs of an event, in one place, since receivers read them in no order.
_STAMP = np.dtype([("source", "i4"), ("tick", "i4"), ("level", "i2"), ("tie", "u1")], align=True)

# A hash table of what one node sent. A slot is free unless its `owner` is that node, counted from 1.
_SEEN = np.dtype(
    [("key", "i8"), ("owner", "i4"), ("first", "i4"), ("last", "i4"), ("count", "i4")], align=True
)
_MIXER = 0x1E3779B97F4A7C15  # odd, with irregular bits, so that a product spreads like keys apart


def stamp_events(events: Events, units: np.ndarray, day: float) -> tuple[np.ndarray, float]:
    """Each event's stamp, given the `log_units`, and the length of a tick in days."""
    log = _Log(
        events.sent_starts,
        events.targets,
        events.relation_codes,
        or_empty(events.times),
        or_empty(events.amounts),
        or_empty(events.marks, np.uint8),
        np.array([relation.is_action for relation in events.relations]),
        units,
    )
    first, step = _ticks(log)
    task = partial(_stamps, log, first, step, LONG * day / step)
    return stacked(task, len(events.sent_starts) - 1, "Ordering events", events.sent_starts), step / day


def or_empty(values: np.ndarray | None, dtype: type = np.float64) -> np.ndarray:
    """For a kernel, which cannot take None."""
    return np.frombuffer(b"", dtype) if values is None else np.asarray(values)


def log_units(events: Events) -> np.ndarray:
    """For each relation, the mean log amount of its currency, which stands in for a rate of exchange."""
    amounts, codes = events.amounts, events.relation_codes
    if amounts is None:
        return np.zeros(len(events.relations))
    names, currencies = np.unique([relation.currency for relation in events.relations], return_inverse=True)

    def tally(rows: slice) -> np.ndarray:
        sizes = np.abs(amounts[rows])
        known = (sizes > 0) & (sizes < np.inf)
        own = currencies[codes[rows][known]]
        return np.array([np.bincount(own, weights, len(names)) for weights in (None, np.log(sizes[known]))])

    counts, sums = sum(in_batches(tally, len(events)), np.zeros((2, len(names))))
    means = sums / counts.clip(1)
    commonest = means[counts.argmax()]
    return np.where(abs(means - commonest) < _PAR, commonest, means)[currencies]


def _ticks(log: _Log) -> tuple[float, float]:
    """When the first tick starts, and its length. A few stray dates must not coarsen the clock."""
    times = log.times[:: len(log.times) // TICKS + 1]
    times = times[np.isfinite(times)]
    if not len(times):
        return 0.0, 1.0
    least, low, high, most = np.quantile(times, [0, 0.01, 0.99, 1])
    reach = (high - low) or np.inf
    first, last = max(least, low - reach), min(most, high + reach)
    return float(first), float(last - first) / (TICKS - 1) or 1.0


@kernel
def _tick(log: _Log, row: int, first: float, step: float) -> int:
    if not len(log.times) or np.isnan(log.times[row]):
        return -1
    return int(min(max((log.times[row] - first) / step + 0.5, 0), TICKS - 1))


@kernel
def _level(log: _Log, row: int) -> int:
    if not len(log.amounts) or not abs(log.amounts[row]) > 0:
        return -1
    level = (np.log(abs(log.amounts[row])) - log.log_units[log.relations[row]]) * LEVELS_PER_E + LEVELS / 2
    return int(min(max(level, _MARGIN), LEVELS - _MARGIN))


@kernel
def _slot(seen: np.ndarray, node: int, key: int) -> int:
    """Where this key is in a table whose length is a power of two. A new key's `count` is 0."""
    slot = (key * _MIXER >> 32) & (len(seen) - 1)
    while seen[slot].owner == node + 1 and seen[slot].key != key:
        slot = (slot + 1) & (len(seen) - 1)
    if seen[slot].owner != node + 1:
        seen[slot].owner, seen[slot].key, seen[slot].count = node + 1, key, 0
    return slot


@kernel
def _stamps(log: _Log, first: float, step: float, long: float, start: int, stop: int) -> np.ndarray:
    """`long` is LONG in ticks."""
    stamps = np.empty(log.sent_starts[stop] - log.sent_starts[start], _STAMP)
    seen = np.zeros(0, _SEEN)
    for node in range(start, stop):
        for row in range(log.sent_starts[node], log.sent_starts[node + 1]):
            stamp = stamps[row - log.sent_starts[start]]
            stamp.source, stamp.tie = node, log.marks[row] if len(log.marks) else 0
            is_loop = log.targets[row] == node and not stamp.tie
            if is_loop or not log.is_action[log.relations[row]]:
                stamp.tie = LEFT_OUT
            stamp.tick, stamp.level = _tick(log, row, first, step), _level(log, row)
        begin, end = log.sent_starts[node], log.sent_starts[node + 1]
        size = 1
        while size < 3 * (end - begin):  # two keys for each event, and room to spare
            size *= 2
        seen = seen if len(seen) >= size else np.zeros(size, _SEEN)
        own = stamps[begin - log.sent_starts[start] : end - log.sent_starts[start]]
        _mark_ties(own, log.targets[begin:end], long, seen[:size])
    return stamps


@kernel
def _mark_ties(stamps: np.ndarray, targets: np.ndarray, long: float, seen: np.ndarray) -> None:
    """Set FIRST and STANDING on the stamps of one node."""
    for at, stamp in enumerate(stamps):
        if not stamp.tie:
            pair = seen[_slot(seen, stamp.source, targets[at] * LEVELS)]
            if not pair.count:
                stamp.tie, pair.count = FIRST, 1
            if stamp.level >= 0 and stamp.tick >= 0:
                price = seen[_slot(seen, stamp.source, targets[at] * LEVELS + stamp.level)]
                price.first = price.first if price.count else stamp.tick
                price.last, price.count = stamp.tick, price.count + 1
    for at, stamp in enumerate(stamps):
        if stamp.tie in (0, FIRST) and stamp.level >= 0 and stamp.tick >= 0:
            price = seen[_slot(seen, stamp.source, targets[at] * LEVELS + stamp.level)]
            if price.count > 2 and price.last - price.first > long:  # twice is no custom
                stamp.tie |= STANDING
