"""Chain: money that goes from hand to hand, or a run of first meetings, as when an intruder moves on."""

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.pass_through import PassThrough
from oddnode.detectors.auto.evidence.wording import is_money, names_of, span_of, total_of
from oddnode.detectors.auto.flows.chains import Chains
from oddnode.detectors.auto.flows.meetings import passages_of_meetings
from oddnode.detectors.auto.flows.members import Members
from oddnode.detectors.auto.fusion import FALSE_DISCOVERY_RATE
from oddnode.detectors.auto.scene import Kind, linked_sets
from oddnode.detectors.auto.timeline import CASH
from oddnode.detectors.result import Sign
from oddnode.spelling import counted
from oddnode.storage import Tree

_LAYERS = 8  # that a reason names, which fill a line


class Chain(Kind):
    name, meaning = "chain", "is a link in a chain of payments or of first meetings"

    def applies(self) -> bool:
        return self.scene.has_times

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline, self.members = self.scene.timeline, {}
        self.stories: dict[tuple[str, int], str] = {}  # each is told once, however many members it has
        if self.scene.has_amounts:
            chains = self.scene.kind(PassThrough).chains
            strengths = chains.evidence[chains.chain] * chains.shares() * ~chains.is_in_cycle
            self.members["money_chain"] = Members(
                chains, strengths, self.scene.pattern(strengths, None).least
            )
        if not all(is_money(relation) for relation in timeline.events.relations if relation.is_action):
            meetings = passages_of_meetings(timeline)
            chains, beyond_chance = Chains(meetings), np.log(meetings.n_arrivals / FALSE_DISCOVERY_RATE)
            strengths = chains.evidence[chains.chain] * chains.shares()
            self.members["meeting_chain"] = Members(chains, strengths, beyond_chance)
        return {name: members.measure() for name, members in self.members.items()}

    def describe(self, node: int) -> Sign | None:
        which = self.strongest(node)
        if not (own := self.members[which].at(node)):
            return None
        if (key := (which, own[0])) not in self.stories:
            self.stories[key] = self._story(*key)
        others = f", and in {counted(len(own) - 1, 'more chain')}" if len(own) > 1 else ""
        return Sign(self.stories[key] + others, self.members[which].rows(node))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        return linked_sets(flagged, *np.hstack([each.links(flagged) for each in self.members.values()]))

    def _story(self, which: str, chain: int) -> str:
        timeline, chains = self.scene.timeline, self.members[which].chains
        steps, layers = self.members[which].path(chain)
        rows = chains.hops["row"][steps]
        entered = rows[chains.is_source[steps] & np.isin(chains.payers[steps], [CASH, *layers[0]])]
        if len(layers) > _LAYERS:
            layers = [*layers[: _LAYERS - 2], [], layers[-1]]
        path = " → ".join(names_of(self.scene.graph, layer) or "…" for layer in layers)
        if which == "meeting_chain":
            text = "is in a chain of first meetings:"
        else:
            text = f"is in a chain: {total_of(timeline, entered if len(entered) else rows[:1])} went"
        return f"{text} {path} {span_of(timeline.events, rows)}"
