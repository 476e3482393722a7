"""Cycle: money that is passed from hand to hand, in order of time, until it is back where it started."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.pass_through import PassThrough
from oddnode.detectors.auto.evidence.wording import money, span_of
from oddnode.detectors.auto.scales import NEAREST
from oddnode.detectors.auto.scene import Kind, linked_sets
from oddnode.detectors.auto.timeline import Side
from oddnode.detectors.result import Sign
from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.kernels import kernel
from oddnode.spelling import counted
from oddnode.storage import Tree

# One hop of a cycle, which is named by the row of its first hop.
_HOP = np.dtype([("cycle", "i4"), ("row", "i4"), ("payee", "i4"), ("surprise", "f4")])


class Cycle(Kind):
    name, meaning = "cycle", "moves money in a circle"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline, matches = self.scene.timeline, self.scene.kind(PassThrough).matches
        task = partial(_cycles, timeline.sent, timeline.received, timeline.arrivals, matches)
        self.hops = gather(task, timeline.n_nodes, NODES_PER_TASK)
        self.by_payee = np.argsort(self.hops["payee"], kind="stable")
        self.payees, self.cycles = self.hops["payee"][self.by_payee], self.hops["cycle"].copy()
        strongest = np.zeros(timeline.n_nodes, np.float32)  # a sum would let chance rounds add up
        np.maximum.at(strongest, self.hops["payee"], self.hops["surprise"])
        return {self.name: self.scene.kind(PassThrough).pattern(strongest)}

    def describe(self, node: int) -> Sign | None:
        events = self.scene.timeline.events
        start, stop = np.searchsorted(self.payees, [node, node + 1])
        own = self.hops[self.by_payee[start:stop]]
        if not len(own):
            return None
        strongest_first = own["cycle"][np.argsort(-own["surprise"], kind="stable")[:NEAREST]]
        rows = [self.hops["row"][self.cycles == cycle] for cycle in strongest_first]
        text = (
            f"is in a cycle: {money(events, rows[0][0])} went round {len(rows[0])} nodes and came back "
            f"{span_of(events, rows[0])}"
        )
        others = f", and in {counted(len(own) - 1, 'more such round')}" if len(own) > 1 else ""
        return Sign(text + others, np.concatenate(rows))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        payers = self.scene.timeline.events.sources[self.hops["row"]]
        return linked_sets(flagged, payers, self.hops["payee"])


@kernel
def _cycles(
    sent: Side, received: Side, arrivals: np.ndarray, matches: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Follow every payment that these nodes passed on, and list the hops of those that return."""
    hops, filled = np.empty(NEAREST, _HOP), 0
    rows, payees = np.empty(NEAREST, np.int32), np.empty(NEAREST, np.int32)
    for node in range(start, stop):
        for arrival in range(received.starts[node], received.starts[node + 1]):
            if matches[arrival].onward < 0:
                continue
            origin, at, length, surprise = received.entries[arrival].partner, arrival, 1, 0.0
            rows[0], payees[0] = received.entries[arrival].row, node
            while length < NEAREST and payees[length - 1] != origin and matches[at].onward >= 0:
                went = sent.entries[matches[at].onward]
                if went.partner in payees[:length]:
                    break
                surprise += matches[at].surprise
                rows[length], payees[length] = went.row, went.partner
                at, length = arrivals[went.row], length + 1
            if payees[length - 1] == origin:
                if filled + length > len(hops):
                    hops = np.concatenate((hops, hops))
                for step in range(length):
                    hop = hops[filled + step]
                    hop.cycle, hop.row, hop.payee, hop.surprise = rows[0], rows[step], payees[step], surprise
                filled += length
    return hops[:filled]
