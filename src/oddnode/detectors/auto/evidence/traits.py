"""Traits: weak signs that order the nodes where bad ones are too common to be rare. They never flag.

Each has a direction that is known beforehand. Their ranks are combined as in Fisher's method: the sum of
their surprises. Verdicts can turn any of them round.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure, rank_surprises, unjudged
from oddnode.detectors.auto.evidence.extremity import Extremity
from oddnode.detectors.auto.evidence.large_amount import LargeAmount
from oddnode.detectors.auto.evidence.ring import Ring
from oddnode.detectors.auto.scales import CLOSE
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import FIRST, Side, or_empty, timed_entries
from oddnode.detectors.result import Sign
from oddnode.engine.scratch import stow
from oddnode.graph import Graph
from oddnode.kernels import kernel
from oddnode.storage import Tree

_CLAUSES = {
    "busy_life": "is busy for its lifetime",
    "partners": "has many counterparties",
    "total": "moves large sums",
    "repeats": "deals with the same counterparties again and again",
    "share_sent": "sends far more often than it receives",
    "deviant_ratings": "gives ratings far from everyone else's",
    "low_ratings": "gets low ratings",
    "distance": "has values far from the centre",
    "ring": "has neighbours that deal with each other",
}

# Ranks say how a node compares, and not how rare it is. So they order the bulk, and give way to any sign that
# fewer than one node in about this many has.
_WORTH = 600
_SPREAD = 3  # the surprise of a rank at which it has most of that worth: about the top twentieth

_TALLY = np.dtype([("events", "f4"), ("partners", "f4"), ("first", "f4"), ("last", "f4")])


class Traits(Kind):
    name, meaning = "traits", "has several weak signs"
    is_pattern = False

    def applies(self) -> bool:
        return self.scene.has_events or self._distances() is not None

    def measure(self, state: Tree) -> dict[str, Measure]:
        scene, distances = self.scene, self._distances()
        if scene.has_events:
            with np.errstate(invalid="ignore", divide="ignore"):
                traits = self._of_events() | self._of_ratings()
            traits["ring"] = scene.kind(Ring).measures["ring"].values
            self.weights, peers, trust = self._weights(traits), self._typed_by_role(), 1.0
        else:
            assert distances is not None
            traits, self.weights = {"distance": distances}, {"distance": 1.0}
            peers, trust = scene.graph, _skew(distances) ** 2
        self.ranks = {
            name: stow(rank_surprises(scene.graph if name == "share_sent" else peers, values))
            for name, values in traits.items()
        }
        total = np.where(scene.is_identifier, np.nan, 0)
        for name, weight in self.weights.items():
            total += weight * self.ranks[name]
        evidence = -_WORTH * np.expm1(-rank_surprises(scene.graph, total) / _SPREAD)
        surprise = np.where(scene.is_identifier, np.nan, np.log1p(evidence))
        measures = {
            name: unjudged(values) for name, values in traits.items() if name not in ("ring", "distance")
        }
        return measures | {self.name: Measure(surprise, unit=None, least=np.inf, trust=trust)}

    def _distances(self) -> np.ndarray | None:
        """How far each node's row of a table is from the centre."""
        measure = None if self.scene.encoding.words else self.scene.kind(Extremity).measures.get("distance")
        return None if measure is None else measure.values

    def _weights(self, traits: Iterable[str]) -> dict[str, float]:
        """A trait counts once, but direction only as far as nodes just send or just receive."""
        sends, receives = self.scene.timeline.sent.counts > 0, self.scene.timeline.received.counts > 0
        one_way = int(np.sum(sends ^ receives)) / max(int(np.sum(sends | receives)), 1)
        return dict.fromkeys(traits, 1.0) | {"share_sent": one_way}

    def describe(self, node: int) -> Sign | None:
        """The traits in which the node is in the top tenth of its type."""
        high = {name: rank[node] for name, rank in self.ranks.items() if self.weights[name] >= 0.5}
        names = [name for name in sorted(high, key=high.__getitem__, reverse=True) if high[name] > np.log(10)]
        clauses = (f"{_CLAUSES[name]} (top {np.ceil(100 * np.exp(-high[name])):.0f}%)" for name in names[:3])
        return Sign(", ".join(clauses)) if names else None

    def _typed_by_role(self) -> Graph:
        """The graph with each type split into the nodes that only send, only receive, do both or neither."""
        graph, timeline = self.scene.graph, self.scene.timeline
        roles = np.int32(2) * (timeline.sent.counts > 0) + (timeline.received.counts > 0)
        names = tuple(f"{name} {role}" for name in graph.type_names or ("",) for role in range(4))
        return graph.replace(
            types=roles if graph.types is None else 4 * graph.types + roles, type_names=names
        )

    def _of_events(self) -> dict[str, np.ndarray]:
        timeline = self.scene.timeline
        counts = or_empty(timeline.events.counts)
        sent, received = (
            timeline.each_node(partial(_tally, side, counts)) for side in (timeline.sent, timeline.received)
        )
        events = sent["events"] + received["events"]
        traits = {
            "repeats": events / (sent["partners"] + received["partners"]),
            "share_sent": sent["events"] / events,
        }
        if timeline.has_amounts:  # laundering needs volume
            traits["partners"] = np.where(events > 0, self.scene.graph.degrees, np.nan)
            traits["total"] = np.where(events > 1, self.scene.kind(LargeAmount).totals, np.nan)
        if timeline.timed:
            life = np.fmax(sent["last"], received["last"]) - np.fmin(sent["first"], received["first"])
            traits["busy_life"] = events / (life + CLOSE)
        elif len(counts):  # every life is as long as the log
            traits["busy_life"] = np.where(events > 0, events, np.nan)
        return traits

    def _of_ratings(self) -> dict[str, np.ndarray]:
        timeline = self.scene.timeline
        if (ratings := timeline.events.ratings) is None:
            return {}
        totals, counts = timeline.each_node(partial(_rating_sums, timeline.received, ratings, np.empty(0))).T
        if not counts.any():
            return {}
        # One average rating joins each item's own, so that a single rating does not make it the worst.
        means = (totals + totals.sum() / counts.sum()) / (counts + 1)
        deviations, given = timeline.each_node(partial(_rating_sums, timeline.sent, ratings, means)).T
        return {"low_ratings": -means, "deviant_ratings": deviations / given}


def _skew(distances: np.ndarray) -> float:
    """From 0 to 1: how much farther from the median the top 5% lie than the bottom 5%.

    Without an upper tail, the farthest nodes are no population of their own.
    """
    logs = np.sort(np.log1p(distances[~np.isnan(distances)], dtype=np.float64))
    count, median = max(len(logs) // 20, 1), np.median(logs)
    above, below = logs[-count:].mean() - median, median - logs[:count].mean()
    return float(1 - below / above) if above > below + 1e-6 else 0.0


@kernel
def _rating_sums(side: Side, ratings: np.ndarray, means: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The sum and number of each node's ratings or, given the items' `means`, of its gaps to them."""
    sums = np.zeros((stop - start, 2))
    for node in range(start, stop):
        for entry in side.entries[side.starts[node] : side.starts[node + 1]]:
            rating = ratings[entry.row]
            if not np.isnan(rating):
                sums[node - start, 0] += abs(rating - means[entry.partner]) if len(means) else rating
                sums[node - start, 1] += 1
    return sums


@kernel
def _tally(side: Side, counts: np.ndarray, start: int, stop: int) -> np.ndarray:
    tallies = np.zeros(stop - start, _TALLY)
    for node in range(start, stop):
        tally, timed, events = tallies[node - start], timed_entries(side, node), 0.0
        tally.first, tally.last = (timed[0].early, timed[-1].early) if len(timed) else (np.nan, np.nan)
        for entry in side.entries[side.starts[node] : side.starts[node + 1]]:
            events += counts[entry.row] if len(counts) and counts[entry.row] > 0 else 1
            tally.partners += entry.tie & FIRST != 0
        tally.events = events
    return tallies
