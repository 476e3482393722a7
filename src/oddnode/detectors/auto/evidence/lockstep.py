"""Lockstep: nodes that hit the same targets at the same moments, again and again, as a bot farm does."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.wording import name_of, within
from oddnode.detectors.auto.scales import CLOSE, SLOTS, SOON
from oddnode.detectors.auto.scene import Kind, linked_sets
from oddnode.detectors.auto.timeline import Side, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.kernels.lanes import AHEAD, prefetch
from oddnode.storage import Tree

_REACH = 6  # events before and after each of a node's, at its target, that are looked at
_MOST_EVENTS = 256  # of one node; with `_REACH`, this bounds the work on a hub

# Another node that was at one of this node's targets at about the same time, most lately at `target`.
_COMPANION = np.dtype([("node", "i4"), ("other", "i4"), ("target", "i4"), ("surprise", "f4")])


class Lockstep(Kind):
    name, meaning = "lockstep", "acts in lockstep with others"

    def applies(self) -> bool:
        return self.scene.has_times

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline = self.scene.timeline
        self.sides = timeline.sent, timeline.received, timeline.arrivals
        self.best = timeline.each_node(partial(_best_companions, *self.sides), "Finding lockstep")
        activity = np.minimum(timeline.sent.counts, _MOST_EVENTS)
        return {self.name: self.scene.pattern(self.best["surprise"], activity)}

    def describe(self, node: int) -> Sign | None:
        timeline, best = self.scene.timeline, self.best[node]
        if not best["surprise"] > 0 or (times := timeline.events.times) is None:
            return None
        own, theirs = timeline.sent.of(node)[:_MOST_EVENTS], timeline.sent.of(best["other"])
        theirs = theirs[np.isin(theirs["partner"], own["partner"])][: 16 * _MOST_EVENTS]
        gaps = np.maximum(own["late"][:, None] - theirs["early"], theirs["late"] - own["early"][:, None])
        gaps[(own["partner"][:, None] != theirs["partner"]) | np.isnan(gaps)] = np.inf
        together = gaps.min(axis=1) <= CLOSE
        if not together.any():
            return None
        own, theirs = own[together], theirs[gaps.argmin(axis=1)[together]]
        apart = within(timeline.events, float(np.abs(times[own["row"]] - times[theirs["row"]]).max()))
        text = (
            f"in lockstep with {name_of(self.scene.graph, best['other'])}: {len(own):,} times at the same "
            f"{len(np.unique(own['partner'])):,} targets, {apart}"
        )
        return Sign(text, np.concatenate([own["row"], theirs["row"]]))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        table, pairs = np.full(SLOTS, -1, _COMPANION), [np.empty(0, _COMPANION)]
        for node in flagged.tolist():
            best = _tally(*self.sides, node, table)
            pairs.append(table[(table["node"] == node) & (table["surprise"] > table[best]["surprise"] / 2)])
        joined = np.concatenate(pairs)
        return linked_sets(flagged, joined["node"], joined["other"])


@kernel
def _best_companions(sent: Side, received: Side, arrivals: np.ndarray, start: int, stop: int) -> np.ndarray:
    best, table = np.zeros(stop - start, _COMPANION), np.zeros(SLOTS, _COMPANION)
    for companion in table:
        companion["node"] = -1
    for node in range(start, stop):
        slot = _tally(sent, received, arrivals, node, table)
        if slot >= 0:
            best[node - start] = table[slot]
        elif sent.starts[node + 1] - sent.starts[node] < 2:
            best[node - start].surprise = np.nan
    return best


@kernel
def _tally(sent: Side, received: Side, arrivals: np.ndarray, node: int, table: np.ndarray) -> int:
    """Fill the table with the node's companions, and return the slot of the most surprising, or -1.

    A coincidence counts only at another target than the last, since honest crowds gather at one target too.
    """
    best, own = -1, timed_entries(sent, node)[:_MOST_EVENTS]
    for step, event in enumerate(own):
        ahead = sent.entries[min(sent.starts[node] + step + AHEAD, len(sent.entries) - 1)]
        prefetch(received.entries, max(arrivals[ahead.row] - _REACH, 0), 4)
        arrival, target = arrivals[event.row], event.partner
        first = max(arrival - _REACH, received.starts[target])
        for visit in received.entries[first : min(arrival + _REACH + 1, received.starts[target + 1])]:
            gap = max(visit.late - event.early, event.late - visit.early)
            if not gap <= CLOSE or np.isnan(visit.early) or visit.partner == node:
                continue
            slot = visit.partner % SLOTS
            companion = table[slot]
            if companion.node == node and companion.other == visit.partner:
                if companion.target != target and not _is_standing_order(own, step):
                    tries = sent.starts[visit.partner + 1] - sent.starts[visit.partner]
                    companion.surprise += max(-np.log(2 * gap * tries / sent.days), 0)
                    companion.target = target
                    if best < 0 or companion.surprise > table[best].surprise:
                        best = slot
            elif companion.node != node or (companion.surprise == 0 and slot != best):
                companion.node, companion.other = node, visit.partner
                companion.target, companion.surprise = target, 0
    return best


@kernel
def _is_standing_order(own: np.ndarray, step: int) -> bool:
    """Whether the node paid this target the same amount long before. Subscribers are billed in one batch."""
    event = own[step]
    for earlier in own[:step]:
        is_repeat = earlier.partner == event.partner and earlier.level == event.level >= 0
        if is_repeat and event.early - earlier.early > SOON:
            return True
    return False
