"""Chain: money that goes from hand to hand, or a run of first meetings, as when an intruder moves on."""

from functools import cache

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.pass_through import PassThrough
from oddnode.detectors.auto.evidence.wording import is_money, money, names_of, span_of
from oddnode.detectors.auto.meetings import passages_of_meetings
from oddnode.detectors.auto.passages import Chains
from oddnode.detectors.auto.scene import Kind, linked_sets
from oddnode.detectors.result import Sign
from oddnode.spelling import counted
from oddnode.storage import Tree

_LAYERS = 8  # that a reason names, which fill a line


class Members:
    """The nodes of some steps of some chains, each with the evidence that its chain holds against it."""

    def __init__(self, chains: Chains, is_chosen: np.ndarray, strengths: np.ndarray) -> None:
        """`strengths` has two rows, for the payer and for the payee of each step."""
        self.chains, self.ends = chains, np.array([chains.payers, chains.payees])
        is_member = is_chosen & (self.ends >= 0) & (strengths > 0)
        nodes, of_chain = self.ends[is_member], np.broadcast_to(chains.chain, self.ends.shape)[is_member]
        order = np.argsort(strengths[is_member])[::-1]
        keys, strongest = np.unique((nodes.astype(np.int64) << 32 | of_chain)[order], return_index=True)
        self.nodes, self.chain = (keys >> 32).astype(np.int32), keys.astype(np.int32)
        self.strengths = strengths[is_member][order[strongest]]
        self.path = cache(chains.path)

    def measure(self) -> Measure:
        """The mean likelihood ratio over a node's events. Chance makes that x at most once in x times."""
        tries = np.add(*(side.counts for side in self.chains.timeline.money))
        totals = np.full(len(tries), -np.inf)
        np.logaddexp.at(totals, self.nodes, self.strengths)
        return Measure(np.logaddexp(0, totals - np.log(tries.clip(1))), unit=None, least=np.log(2))

    def at(self, node: int) -> np.ndarray:
        """The node's chains, strongest first, without those that are faint beside it."""
        own = slice(*np.searchsorted(self.nodes, np.array([node, node + 1], np.int32)))
        order, tries = np.argsort(-self.strengths[own]), len(self.chains.timeline.events)
        strengths = self.strengths[own][order]
        return self.chain[own][order][strengths >= np.minimum(strengths[:1], np.log(tries) / 2)]

    def rows(self, chains: np.ndarray) -> np.ndarray:
        return np.concatenate([self.chains.hops["row"][self.path(chain)[0]] for chain in chains.tolist()])

    def links(self, flagged: np.ndarray) -> np.ndarray:
        """Pairs of these nodes that are in one chain."""
        chains = [self.at(node) for node in flagged.tolist()]
        nodes, chain = np.repeat(flagged, [len(own) for own in chains]), np.concatenate(chains)
        _, first, inverse = np.unique(chain, return_index=True, return_inverse=True)
        return np.array([nodes, nodes[first][inverse]])


class Chain(Kind):
    name, meaning = "chain", "is a link in a chain of payments or of first meetings"

    def applies(self) -> bool:
        return self.scene.has_times

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline, self.members = self.scene.timeline, {}
        if self.scene.has_amounts:
            chains = self.scene.kind(PassThrough).passages.chains
            strengths = chains.evidence[chains.chain] * chains.shares()
            self.members["money_chain"] = Members(chains, ~chains.is_in_cycle, strengths)
        if not all(is_money(relation) for relation in timeline.events.relations if relation.is_action):
            chains = passages_of_meetings(timeline).chains
            strengths = chains.evidence[chains.chain] * chains.shares()
            self.members["meeting_chain"] = Members(chains, np.ones(len(chains.chain), bool), strengths)
        return {name: members.measure() for name, members in self.members.items()}

    def describe(self, node: int) -> Sign | None:
        graph, timeline, which = self.scene.graph, self.scene.timeline, self.strongest(node)
        members = self.members[which]
        if not len(own := members.at(node)):
            return None
        (steps, layers), rows = members.path(int(own[0])), members.rows(own[:1])
        named = [names_of(graph, layer) for layer in layers]
        if len(named) > _LAYERS:
            named[_LAYERS - 2 : -1] = ["…"]
        path = f"{' → '.join(named)} {span_of(timeline.events, rows)}"
        if which == "meeting_chain":
            text = f"is in a chain of first meetings: {path}"
        else:
            entered = rows[members.chains.is_source[steps]]
            entered = entered if len(entered) else rows[:1]
            text = f"is in a chain: {money(timeline.events, entered[0], timeline.worth(entered).sum())} went {path}"
        others = f", and in {counted(len(own) - 1, 'more chain')}" if len(own) > 1 else ""
        return Sign(text + others, members.rows(own))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        return linked_sets(flagged, *np.hstack([each.links(flagged) for each in self.members.values()]))
