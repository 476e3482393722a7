"""Cycle: money that is passed from hand to hand, in order of time, until it is back where it started."""

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.chain import Members
from oddnode.detectors.auto.evidence.pass_through import PassThrough
from oddnode.detectors.auto.evidence.wording import money, span_of
from oddnode.detectors.auto.scene import Kind, linked_sets
from oddnode.detectors.result import Sign
from oddnode.spelling import counted
from oddnode.storage import Tree


class Cycle(Kind):
    name, meaning = "cycle", "moves money in a circle"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        chains, received = self.scene.kind(PassThrough).passages.chains, self.scene.timeline.money[1].counts
        # The return is one more passage. It is as likely as a payment to any member, and at least as custom.
        steps = np.flatnonzero(chains.is_in_cycle)
        shares = received[chains.payees[steps]] / received.sum()
        of_return = np.bincount(chains.chain[steps], shares, len(chains.evidence)) + chains.custom
        strengths = (chains.evidence - np.log(of_return))[chains.chain]
        self.members = Members(chains, chains.is_in_cycle, np.array([strengths, strengths]))
        return {self.name: self.members.measure()}

    def describe(self, node: int) -> Sign | None:
        events, chains = self.scene.timeline.events, self.members.chains
        if not len(own := self.members.at(node)):
            return None
        steps = self.members.path(int(own[0]))[0]
        steps = steps[chains.is_in_cycle[steps]]
        rows, n_nodes = chains.hops["row"][steps], len(np.unique(chains.payers[steps]))
        text = f"is in a cycle: {money(events, rows[0])} went round {n_nodes} nodes and came back {span_of(events, rows)}"
        others = f", and in {counted(len(own) - 1, 'more such round')}" if len(own) > 1 else ""
        return Sign(text + others, self.members.rows(own))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        return linked_sets(flagged, *self.members.links(flagged))
