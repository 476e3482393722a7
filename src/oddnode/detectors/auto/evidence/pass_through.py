"""Pass-through: money that leaves soon after it came, and nearly whole, as through a mule's account."""

from functools import cached_property

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.wording import between, how_many, total_of, within
from oddnode.detectors.auto.flows.chains import Chains
from oddnode.detectors.auto.flows.moves import FLATTERY, SEARCHED
from oddnode.detectors.auto.flows.passages import passages_of_money
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import scan_statistic
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.storage import Tree

_FEW = 16  # tries, up to which all nodes are peers: a mule is busy only because of what it passes on
_TOLD = 2 / 3  # of the usual surprise of its passages: fainter ones add a little, and would blur the reason


class PassThrough(Kind):
    name, meaning = "pass_through", "passes on what it receives"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        self.passages = passages = passages_of_money(self.scene.timeline)
        sent, received = (side.counts for side in self.scene.timeline.money)
        self.strengths = passages.heads["surprise"] + passages.largeness - np.log(FLATTERY)
        order = np.lexsort((-self.strengths, passages.nodes))
        activity = np.minimum(sent, received)
        totals, self.weakest = np.where(activity > 0, 0, np.nan), np.zeros(len(activity))
        _berk_jones(passages.nodes, self.strengths[order], received, totals, self.weakest)
        return {self.name: self.scene.pattern(totals, activity.clip(_FEW))}

    @cached_property
    def chains(self) -> Chains:
        return Chains(self.passages)

    def describe(self, node: int) -> Sign | None:
        timeline, own = self.scene.timeline, self.passages.at(node)
        events, times = timeline.events, self.scene.times
        # Those that made the score, and all others that are more than chance gives the node.
        least = min(self.weakest[node], np.log(SEARCHED * len(timeline.money[1].of(node)) + 1))
        told = [self.passages.rows(passage) for passage in own[self.strengths[own] >= least]]
        if not told or times is None:
            return None
        shares = []
        for came, went in told:
            worth = timeline.worth(np.concatenate([came, went]))
            shares.append(worth[len(came) :].sum() / worth[: len(came)].sum())
        share = between(f"{min(shares):.0%}", f"{max(shares):.0%}").replace("% to", " to")
        delay = within(events, max(float(times[went[-1]] - times[came[0]]) for came, went in told))
        came, went = (np.concatenate(side) for side in zip(*told, strict=True))
        total = total_of(timeline, came)
        received = total if len(came) == 1 else f"{how_many(events, came)}, {total} in all,"
        each = "it" if len(told) == 1 else "each" if len(came) == len(told) else "each sum"
        pieces = f", in {how_many(events, went)}" if len(went) != len(came) else ""
        text = f"received {received} and passed on {share} of {each} {delay}{pieces}"
        return Sign(text, np.append(came, went))


@kernel
def _berk_jones(
    nodes: np.ndarray, surprises: np.ndarray, tries: np.ndarray, totals: np.ndarray, weakest: np.ndarray
) -> None:
    """For each node, how unlikely it is that so many of its tries are so surprising, at the best threshold.

    A node's surprises come together, in falling order. Berk and Jones 1979.
    """
    count, summed = 0, 0.0
    for at, node in enumerate(nodes):
        count, summed = (count, summed) if at and nodes[at - 1] == node else (0, 0.0)
        count, summed = count + 1, summed + surprises[at]
        threshold = max(surprises[at], summed / count - 1)  # chance exceeds any threshold by 1 on average
        total = scan_statistic(count, tries[node], np.exp(-threshold))
        if node >= 0 and total > totals[node]:
            totals[node], weakest[node] = total, max(surprises[at], threshold * _TOLD)
