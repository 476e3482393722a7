"""Cycle: money that is passed from hand to hand, in order of time, until it is back where it started."""

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.pass_through import PassThrough
from oddnode.detectors.auto.evidence.wording import money, span_of
from oddnode.detectors.auto.flows.members import Members
from oddnode.detectors.auto.scene import Kind, linked_sets
from oddnode.detectors.result import Sign
from oddnode.spelling import counted
from oddnode.storage import Tree


class Cycle(Kind):
    name, meaning = "cycle", "moves money in a circle"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        chains, received = self.scene.kind(PassThrough).chains, self.scene.timeline.money[1].counts
        steps = np.flatnonzero(chains.is_in_cycle)
        # Money returns by chance as often as any payment goes to a member or, among friends, as chains that
        # are themselves chance return.
        to_members = np.bincount(chains.chain[steps], received[chains.payees[steps]], len(chains.evidence))
        is_chance = chains.evidence < np.log(received.sum() + 1)
        among_friends = (np.count_nonzero(to_members[is_chance]) + 1) / (is_chance.sum() + 1)
        evidence = chains.evidence - np.log(np.maximum(to_members / (received.sum() + 1), among_friends))
        strengths = np.tile(evidence[chains.chain] * chains.is_in_cycle, (2, 1))
        self.members = Members(chains, strengths, self.scene.pattern(strengths, None).least)
        self.stories: dict[int, str] = {}  # each is told once, however many members it has
        return {self.name: self.members.measure()}

    def describe(self, node: int) -> Sign | None:
        if not (own := self.members.at(node)):
            return None
        if own[0] not in self.stories:
            self.stories[own[0]] = self._story(own[0])
        others = f", and in {counted(len(own) - 1, 'more such round')}" if len(own) > 1 else ""
        return Sign(self.stories[own[0]] + others, self.members.rows(node))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        return linked_sets(flagged, *self.members.links(flagged))

    def _story(self, chain: int) -> str:
        events, chains, steps = self.scene.events, self.members.chains, self.members.path(chain)[0]
        steps = steps[chains.is_in_cycle[steps]]
        rows, n_nodes = chains.hops["row"][steps], len(np.unique(chains.payers[steps]))
        return (
            f"is in a cycle: {money(events, rows[0])} went round {n_nodes:,} nodes and came back "
            f"{span_of(events, rows)}"
        )
