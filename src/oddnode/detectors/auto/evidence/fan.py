"""Fan-in then fan-out: a burst of payments from many, whose sum soon leaves again."""

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.pass_through import PassThrough
from oddnode.detectors.auto.evidence.wording import span_of, total_of
from oddnode.detectors.auto.scales import SEVERAL
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import CASH
from oddnode.detectors.result import Sign
from oddnode.spelling import counted
from oddnode.storage import Tree


class Fan(Kind):
    name, meaning = "fan_in_out", "gathers money from many and scatters it again"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        self.passages = passages = self.scene.kind(PassThrough).passages
        sent, received = (side.counts for side in self.scene.timeline.money)
        crowds, surprises = passages.heads["crowd"], passages.heads["surprise"]
        # The payout may add as much again, but makes no fan by itself.
        self.strengths = crowds + surprises.clip(0, crowds)
        fans = np.flatnonzero((crowds > 0) & (passages.nodes >= 0))
        strongest = np.where((sent > 0) & (received >= SEVERAL), 0, np.nan)
        np.maximum.at(strongest, passages.nodes[fans], self.strengths[fans])
        return {self.name: self.scene.pattern(strongest, received)}

    def describe(self, node: int) -> Sign | None:
        timeline, own = self.scene.timeline, self.passages.at(node)
        own = own[np.argsort(-self.strengths[own])]
        if not len(own) or not self.strengths[own[0]] > 0:
            return None
        # The strongest, and those that are no chance either.
        least = min(self.strengths[own[0]], self.measures[self.name].least) / 2
        fans = [self.passages.rows(fan) for fan in own[self.strengths[own] > least]]
        events, (came, went), rows = timeline.events, fans[0], np.concatenate(fans[0])
        gathered, scattered = (part.sum() for part in np.split(timeline.worth(rows), [len(came)]))
        payers, payees = (
            _whom(timeline.ends(came)[0], "from", "payer"),
            _whom(timeline.ends(went)[1], "to", "payee"),
        )
        again = f", and did so {counted(len(fans) - 1, 'more time')}" if len(fans) > 1 else ""
        text = (
            f"fan-in then fan-out: gathered {total_of(timeline, came)} {payers} "
            f"and sent {scattered / gathered:.0%} of that sum {payees}, "
            f"all {span_of(events, rows)}{again}"
        )
        return Sign(text, np.concatenate([side for fan in fans for side in fan]))


def _whom(nodes: np.ndarray, preposition: str, noun: str) -> str:
    """Such as "to 3 payees and in cash"."""
    count = len(np.unique(nodes[nodes != CASH]))
    ways = [f"{preposition} {counted(count, noun)}"] if count else []
    return " and ".join([*ways, "in cash"] if CASH in nodes else ways)
