"""Lockstep: nodes that hit the same targets at the same moments, again and again, as a bot farm does."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import CUSTOM, Measure
from oddnode.detectors.auto.evidence.custom import faint
from oddnode.detectors.auto.evidence.wording import name_of, within
from oddnode.detectors.auto.scales import CLOSE, SAMPLE, SLOTS, SOON
from oddnode.detectors.auto.scene import Kind, linked_sets
from oddnode.detectors.auto.timeline import STANDING, Side, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.kernels.lanes import AHEAD, prefetch
from oddnode.storage import Tree

_REACH = 6  # visits before and after each of a node's that are looked at, so that a hub costs no more
_RUSH = 64  # the same in a rush, where the members of a large farm lie that far apart
_MISS = 0.03  # the surprise that a missed event costs: lockstep in one event of fifty still adds up
_MINUTE = 1 / 1440  # in days. People keep no finer time, so a smaller gap tells no more.

# Another node that was at this node's targets at about the same times, most lately at its event `step`.
# `targets` has one of its 64 bits set for each of those.
_COMPANION = np.dtype(
    [("node", "i4"), ("other", "i4"), ("step", "i4"), ("surprise", "f4"), ("targets", "i8")]
)
# A node's two most surprising companions.
_PAIR = np.dtype([("first", "i4"), ("second", "i4"), ("of_first", "f4"), ("of_second", "f4")])


class Lockstep(Kind):
    name, meaning = "lockstep", "acts in lockstep with others"

    def applies(self) -> bool:
        return self.scene.has_times

    def measure(self, state: Tree) -> dict[str, Measure]:
        """It takes three to flag, since two are a household."""
        timeline = self.scene.timeline
        self.paces = timeline.each_node(partial(_paces, timeline.sent))
        task = partial(_companions, timeline.sent, timeline.received, timeline.arrivals, self.paces)
        self.best = timeline.each_node(task, "Finding lockstep")
        return {
            "lockstep": self.scene.pattern(self.best["of_second"], None),
            "lockstep_pair": faint(self.scene.pattern(self.best["of_first"], None)),
        }

    def notes(self) -> list[str]:
        received = self.scene.timeline.received
        places = np.arange(0, len(received.entries), len(received.entries) // SAMPLE + 1)
        visits = received.entries[places]
        if np.mean(visits["late"] - visits["early"] > CLOSE) > 1 - CUSTOM:
            return ["Lockstep, and bursts within a day, need times of day, which this log lacks."]
        ends = received.starts[np.searchsorted(received.starts, places, side="right")]
        beyond = received.entries[np.minimum(places + _REACH, ends - 1)]
        crowded = np.mean((places + _REACH < ends) & (beyond["early"] - visits["early"] < _MINUTE))
        if crowded <= CUSTOM:
            return []
        return [f"The search for lockstep was cut short at crowded targets, for {crowded:.0%} of the events."]

    def describe(self, node: int) -> Sign | None:
        graph, events, best = self.scene.graph, self.scene.timeline.events, self.best[node]
        if not best["of_first"] > 0 or events.times is None:
            return None
        is_trio = best["of_second"] > 0 and self.strongest(node) == "lockstep"
        others = [best["first"], best["second"]] if is_trio else [best["first"]]
        own, theirs = np.concatenate([self._coincidences(node, other) for other in others], axis=1)
        n_times, n_targets = len(np.unique(own)), len(np.unique(events.targets[own]))
        if n_targets < 2:
            return None
        names = " and ".join(name_of(graph, other) for other in others)
        apart = within(events, float(np.median(np.abs(events.times[own] - events.times[theirs]))))
        text = (
            f"in lockstep with {names}: {n_times:,} times at the same {n_targets:,} targets, mostly {apart}"
        )
        return Sign(text, np.union1d(own, theirs))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        best = self.best[flagged]
        return linked_sets(flagged, np.tile(flagged, 2), np.concatenate([best["first"], best["second"]]))

    def _coincidences(self, node: int, other: int) -> np.ndarray:
        """The rows of the node's events that a companion's pace does not explain, above the companion's."""
        sent = self.scene.timeline.sent
        own, theirs = timed_entries(sent, node), timed_entries(sent, other)
        own_keys, their_keys = (each["partner"] + 1j * each["early"] for each in (own, theirs))
        order = np.argsort(their_keys)  # complex numbers sort by target, and then by time
        after = np.searchsorted(their_keys[order], own_keys)
        near = theirs[order[np.clip([after - 1, after], 0, len(theirs) - 1)]]
        gaps = np.maximum(near["late"] - own["early"], own["late"] - near["early"])
        gaps[near["partner"] != own["partner"]] = np.inf
        nearest = np.choose(gaps.argmin(axis=0), near["row"])
        together = gaps.min(axis=0) <= min(CLOSE, 1 / (2 * np.e * self.paces[other]))
        return np.array([own["row"][together], nearest[together]])


@kernel
def _paces(sent: Side, start: int, stop: int) -> np.ndarray:
    """Each node's events a day over its own life, or fewer if it spreads them over many targets.

    It is at any one of those less often. The factor CUSTOM is left as a margin for its favourites.
    """
    paces, visits = np.zeros(stop - start, np.float32), np.zeros(SLOTS, np.int32)
    for node in range(start, stop):
        own, n_alike = timed_entries(sent, node), 0  # pairs of its events that have one target
        for event in own:
            n_alike += 2 * visits[event.partner % SLOTS] + 1
            visits[event.partner % SLOTS] += 1
        for event in own:
            visits[event.partner % SLOTS] = 0
        if len(own):
            at_one_target = min(len(own), n_alike / len(own) / CUSTOM)
            paces[node - start] = at_one_target / max(own[-1].late - own[0].early, SOON)
    return paces


@kernel
def _companions(
    sent: Side, received: Side, arrivals: np.ndarray, paces: np.ndarray, start: int, stop: int
) -> np.ndarray:
    best, table = np.zeros(stop - start, _PAIR), np.zeros(SLOTS, _COMPANION)
    for companion in table:
        companion["node"] = -1
    for node in range(start, stop):
        own, pair = timed_entries(sent, node), best[node - start]
        pair.first = pair.second = node
        pair.of_first = pair.of_second = 0 if len(own) > 1 else np.nan
        for step, event in enumerate(own):
            ahead = sent.entries[min(sent.starts[node] + step + AHEAD, len(sent.entries) - 1)]
            prefetch(received.entries, max(arrivals[ahead.row] - _REACH, 0), 4)
            prefetch(received.starts, ahead.partner, 1)
            if event.tie & STANDING:  # subscribers are billed in one batch
                continue
            target = event.partner
            for visit in _around(received, target, arrivals[event.row]):
                gap, other = max(visit.late - event.early, event.late - visit.early), visit.partner
                if not gap <= CLOSE or np.isnan(visit.early) or other == node:
                    continue
                companion = table[other % SLOTS]
                if companion.node == node and companion.other == other:
                    _add_coincidence(companion, step, target, 2 * max(gap, _MINUTE) * paces[other])
                    _keep_if_best(pair, other, companion.surprise)
                elif companion.node != node or _left(companion, step) == 0:
                    # The first coincidence only pays for the choice of the companion.
                    companion.node, companion.other, companion.step, companion.surprise = node, other, step, 0
    return best


@kernel
def _around(received: Side, target: int, arrival: int) -> np.ndarray:
    """The visits next to this one and, in a rush, all that are nearer than the target's usually are."""
    start, stop, visits = received.starts[target], received.starts[target + 1], received.entries
    first, last = max(arrival - _REACH, start), min(arrival + _REACH, stop - 1)
    usual, now = received.days / (stop - start), visits[arrival].early
    while first > max(arrival - _RUSH, start) and now - visits[first].early < usual:
        first -= 1
    while last < min(arrival + _RUSH, stop - 1) and visits[last].early - now < usual:
        last += 1
    return visits[first : last + 1]


@kernel
def _left(companion: np.void, step: int) -> float:
    """A companion's surprise, less its misses since. As in Page's CUSUM, chance then never piles up."""
    return max(companion["surprise"] - _MISS * (step - companion["step"]), 0)


@kernel
def _add_coincidence(companion: np.void, step: int, target: int, chance: float) -> None:
    """Each target counts once: a crowd and a commute keep to the same few."""
    left, bit = _left(companion, step), 1 << (target % 64)
    if left == 0:
        companion["targets"] = 0
    if chance < 1 and not companion["targets"] & bit:
        left += -np.log(chance) - 1  # which is 0 on average, if it is chance
        companion["targets"] |= bit
    companion["step"], companion["surprise"] = step, max(left, 0)


@kernel
def _keep_if_best(pair: np.void, other: int, surprise: float) -> None:
    if other == pair["first"]:
        pair["of_first"] = max(pair["of_first"], surprise)
    elif surprise > pair["of_first"]:
        pair["second"], pair["of_second"] = pair["first"], pair["of_first"]
        pair["first"], pair["of_first"] = other, surprise
    elif surprise > pair["of_second"]:
        pair["second"], pair["of_second"] = other, surprise
