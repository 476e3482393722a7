"""Burst: many first-time counterparties in a short time, as when an account is taken over."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import CUSTOM, Measure
from oddnode.detectors.auto.evidence.custom import faint, unless_custom
from oddnode.detectors.auto.evidence.wording import is_payment, span_of
from oddnode.detectors.auto.scales import SEVERAL, SLOTS, SOON
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import FIRST, Side, scan_statistic, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.spelling import counted
from oddnode.storage import Tree

_FEWEST = 4  # counterparties in a burst: any errand has two or three


class Burst(Kind):
    name, meaning = "burst", "deals with many new counterparties in a short time"

    def applies(self) -> bool:
        return self.scene.has_times

    def measure(self, state: Tree) -> dict[str, Measure]:
        """A crowd that comes to a node is the crowd's doing, as with rent or news, so it never flags."""
        timeline = self.scene.timeline
        sent, received = (
            self.scene.pattern(timeline.each_node(partial(_bursts, side), "Finding bursts"), side.counts)
            for side in (timeline.sent, timeline.received)
        )
        sent = unless_custom(sent, timeline, timeline.sent)
        # A busy node that meets few is no peer of an employer, but it does show that bursts are rare.
        sent.values[np.isnan(sent.values) & (timeline.sent.counts >= _FEWEST)] = 0
        return {"burst_sent": sent, "burst_received": faint(received)}

    def describe(self, node: int) -> Sign | None:
        timeline, name = self.scene.timeline, self.strongest(node)
        events, sending = timeline.events, name == "burst_sent"
        side = timeline.sent if sending else timeline.received
        if not (bursts := _occurrences(side, node, self.measures["burst_sent"].least)):
            return None
        rows, paid = bursts[0], is_payment(events, bursts[0][0])
        verb = ("paid" if paid else "reached") if sending else ("was paid by" if paid else "was reached by")
        text = f"burst: {verb} {len(rows):,} new counterparties {span_of(events, rows)}"
        if more := bursts[1:]:
            text += f", and {sum(map(len, more)):,} more in {counted(len(more), 'other burst')}"
        return Sign(text, np.concatenate(bursts))


def _occurrences(side: Side, node: int, least: float) -> list[np.ndarray]:
    """The rows of a node's strongest burst, and then of each other one that is beyond chance."""
    entries = timed_entries(side, node)
    stretches = [_one_offs(entries, np.empty(SLOTS, np.int32))]
    found: list[np.ndarray] = []
    while stretches:
        new = stretches.pop()
        surprise, first, last = _strongest(entries, new)
        if surprise > (least if found else 0):
            found.append(entries["row"][new[first : last + 1]])
            stretches += [new[:first], new[last + 1 :]]
    return found


@kernel
def _bursts(side: Side, start: int, stop: int) -> np.ndarray:
    """For each node, the surprise of the run of first-time counterparties that its pace explains worst."""
    surprises, latest = np.zeros(stop - start, np.float32), np.zeros(SLOTS, np.int32)
    for node in range(start, stop):
        entries = timed_entries(side, node)
        new = _one_offs(entries, latest)
        if len(new) < _FEWEST:
            surprises[node - start] = np.nan
            continue
        surprise, first, last = _strongest(entries, new)
        surprises[node - start] = surprise / _clump_size(entries, new, first, last)
    return surprises


@kernel
def _one_offs(entries: np.ndarray, latest: np.ndarray) -> np.ndarray:
    """The places of first meetings, except with those who come back much later, as employees do."""
    for at, entry in enumerate(entries):
        latest[entry.partner % SLOTS] = at
    new, count = np.zeros(len(entries), np.int32), 0
    for at, entry in enumerate(entries):
        last = entries[latest[entry.partner % SLOTS]]
        comes_back = last.partner == entry.partner and last.early - entry.early > SOON
        new[count] = at
        count += entry.tie & FIRST > 0 and not comes_back
    return new[:count]


@kernel
def _strongest(entries: np.ndarray, new: np.ndarray) -> tuple[float, int, int]:
    """The most surprising run of the `new` entries, and its ends among them.

    Sizes and places are tried in steps of a quarter of the size, so that the cost stays linear at a hub.
    The best run then takes in each neighbour that adds to it.
    """
    best, first, last, size = 0.0, 0, 0, _FEWEST
    while size <= len(new):
        shortest, place, step = np.inf, 0, size // _FEWEST
        for at in range(0, len(new) - size + 1, step):
            span = entries[new[at + size - 1]].late - entries[new[at]].early
            if span < shortest:
                shortest, place = span, at
        surprise = _surprise(entries, new, place, place + size - 1)
        if surprise > best:
            best, first, last = surprise, place, place + size - 1
        size += step
    while best > 0 and first > 0 and _surprise(entries, new, first - 1, last) > best:
        best, first = _surprise(entries, new, first - 1, last), first - 1
    while best > 0 and last < len(new) - 1 and _surprise(entries, new, first, last + 1) > best:
        best, last = _surprise(entries, new, first, last + 1), last + 1
    return best, first, last


@kernel
def _life(entries: np.ndarray) -> float:
    """A node whose whole life is one burst still has a pace to beat."""
    return max(entries[-1].late - entries[0].early, SOON)


@kernel
def _surprise(entries: np.ndarray, new: np.ndarray, first: int, last: int) -> float:
    """The first of a run opens the window, and so is not counted."""
    span = entries[new[last]].late - entries[new[first]].early
    return scan_statistic(last - first, len(entries) - 1, span / _life(entries))


@kernel
def _clump_size(entries: np.ndarray, new: np.ndarray, first: int, last: int) -> float:
    """How many new counterparties come at a time outside the burst. A session is one choice, not many."""
    short = CUSTOM * _life(entries) / len(entries)  # chance gives about this share of gaps so short
    n_met = n_clumps = SEVERAL  # as if it had also met a few singly
    for at in range(1, len(new)):
        if not first < at <= last:
            n_met += 1
            n_clumps += entries[new[at]].late - entries[new[at - 1]].early > short
    return n_met / n_clumps
