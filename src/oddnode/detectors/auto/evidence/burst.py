"""Burst: many first-time counterparties in a short time, as when an account is taken over."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.wording import is_payment, span_of
from oddnode.detectors.auto.scales import SLOTS, SOON
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import Side, is_first_meeting, scan_statistic, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.storage import Tree

_SIZES = np.array([4, 5, 6, 8, 10, 12, 16, 20, 26, 32, 48, 64, 128, 256])  # of the runs that are tried

# A node's strongest burst runs from its entry `first` to its entry `last`.
_BURST = np.dtype([("surprise", "f4"), ("first", "i4"), ("last", "i4")])


class Burst(Kind):
    name, meaning = "burst", "deals with many new counterparties in a short time"

    def applies(self) -> bool:
        return self.scene.has_times

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline = self.scene.timeline
        self.outgoing, self.incoming = (
            timeline.each_node(partial(_bursts, side), "Finding bursts")
            for side in (timeline.sent, timeline.received)
        )
        # A crowd that is a small part of what a node receives is the crowd's doing, as at a shop.
        is_most = 3 * (self.incoming["last"] - self.incoming["first"]) >= timeline.received.counts
        return {
            "burst_sent": self.scene.pattern(self.outgoing["surprise"], timeline.sent.counts),
            "burst_received": self.scene.pattern(
                self.incoming["surprise"] * is_most, timeline.received.counts
            ),
        }

    def describe(self, node: int) -> Sign | None:
        timeline = self.scene.timeline
        sending = self.strongest(node) == "burst_sent"
        side, bursts = (timeline.sent, self.outgoing) if sending else (timeline.received, self.incoming)
        surprise, first, last = bursts[node].item()
        if not surprise > 0:
            return None
        entries = side.of(node)[: last + 1]
        first_times = np.unique(entries["partner"], return_index=True)[1]
        rows = entries["row"][np.sort(first_times[first_times >= first])]
        if not len(rows):
            return None
        paid = is_payment(timeline.events, rows[0])
        verb = ("paid" if paid else "reached") if sending else ("was paid by" if paid else "was reached by")
        span = span_of(timeline.events, rows)
        return Sign(f"burst: {verb} {len(rows):,} new counterparties {span}", rows)


@kernel
def _bursts(side: Side, start: int, stop: int) -> np.ndarray:
    """For each node, the run of first-time counterparties that its own pace explains worst."""
    bursts, seen = np.zeros(stop - start, _BURST), np.full(SLOTS, -1, np.int64)
    latest = np.empty(SLOTS, np.float32)
    for node in range(start, stop):
        entries, burst = timed_entries(side, node), bursts[node - start]
        if len(entries) < _SIZES[0]:
            burst.surprise = np.nan
            continue
        new, count = np.empty(len(entries), np.int32), 0
        for entry in entries:
            latest[entry.partner % SLOTS] = entry.early
        for at, entry in enumerate(entries):
            # One that it comes back to much later is a habit, as an employee or a tenant is.
            is_one_off = latest[entry.partner % SLOTS] - entry.early <= SOON
            if is_first_meeting(seen, node, entry.partner) and is_one_off:
                new[count] = at
                count += 1
        # A node whose whole life is one burst still has a pace to beat.
        life = max(entries[-1].late - entries[0].early, SOON)
        best_first, best_last = 0, 0
        for size in _SIZES:
            if size > count:
                break
            shortest, first = np.inf, 0
            for at in range(count - size + 1):
                span = entries[new[at + size - 1]].late - entries[new[at]].early
                if span < shortest:
                    shortest, first = span, at
            surprise = _surprise(entries, new, first, first + size - 1, life)
            if surprise > burst.surprise:
                burst.surprise, best_first, best_last = surprise, first, first + size - 1
        if burst.surprise > 0:
            burst.surprise, burst.first, burst.last = _widest(
                entries, new[:count], best_first, best_last, life
            )
    return bursts


@kernel
def _surprise(entries: np.ndarray, new: np.ndarray, first: int, last: int, life: float) -> float:
    """The first of a run opens the window, and so is not counted."""
    span = entries[new[last]].late - entries[new[first]].early
    return scan_statistic(last - first, len(entries) - 1, span / life)


@kernel
def _widest(
    entries: np.ndarray, new: np.ndarray, first: int, last: int, life: float
) -> tuple[float, int, int]:
    """A run's surprise and its end entries, once it has taken in each neighbour that adds to it."""
    surprise = _surprise(entries, new, first, last, life)
    while first > 0 and _surprise(entries, new, first - 1, last, life) > surprise:
        first -= 1
        surprise = _surprise(entries, new, first, last, life)
    while last < len(new) - 1 and _surprise(entries, new, first, last + 1, life) > surprise:
        last += 1
        surprise = _surprise(entries, new, first, last, life)
    return surprise, new[first], new[last]
