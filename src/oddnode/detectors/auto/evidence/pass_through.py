"""Pass-through: money that leaves soon after it came, and nearly whole, as through a mule's account."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.wording import how_many, within
from oddnode.detectors.auto.scales import NEAREST, SOON
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import LEVELS_PER_E, Side, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.storage import Tree

MOST_KEPT = int(-np.log(0.8) * LEVELS_PER_E)  # levels: a go-between keeps up to a fifth
SAME = LEVELS_PER_E // 50  # levels: amounts within 2% count as the same, since people pay round sums

# For each received entry: the sent entry that passed it on, or -1, and −log of the chance of such a match.
_MATCH = np.dtype([("onward", "i4"), ("surprise", "f4")])


class PassThrough(Kind):
    name, meaning = "pass_through", "passes on what it receives"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline = self.scene.timeline
        task = partial(_match, timeline.sent, timeline.received, timeline.amount_cdf)
        self.matches = timeline.each_node(task, "Following money", timeline.received.starts)
        totals = timeline.each_node(partial(_totals, timeline.sent, timeline.received, self.matches))
        return {self.name: self.pattern(totals)}

    def pattern(self, totals: np.ndarray) -> Measure:
        """A sum over matches, as a measure of the nodes that both receive and send."""
        activity = np.minimum(self.scene.timeline.sent.counts, self.scene.timeline.received.counts)
        return self.scene.pattern(np.where(activity > 0, totals, np.nan), activity)

    def describe(self, node: int) -> Sign | None:
        timeline = self.scene.timeline
        events, received = timeline.events, timeline.received.of(node)
        matches = self.matches[timeline.received.starts[node] :][: len(received)]
        telling = matches["surprise"] > np.log(max(len(received), 1))
        if not telling.any() or events.amounts is None or events.times is None:
            return None
        came, went = received["row"][telling], timeline.sent.entries["row"][matches["onward"][telling]]
        shares = np.abs(events.amounts[went] / events.amounts[came])
        least, most = f"{shares.min():.0%}", f"{shares.max():.0%}"
        share = least if least == most else f"{least[:-1]} to {most}"
        delay = within(events, float(np.max(events.times[went] - events.times[came])))
        each = "each" if len(came) > 1 else "it"
        text = f"received {how_many(events, came)} and passed on {share} of {each} {delay}"
        return Sign(text, np.concatenate([came, went]))


@kernel
def _match(sent: Side, received: Side, amount_cdf: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Give each payment in the least likely payment out that follows it. A refund is no match."""
    matches = np.zeros(received.starts[stop] - received.starts[start], _MATCH)
    for match in matches:
        match.onward = -1
    for node in range(start, stop):
        ins, outs = timed_entries(received, node), timed_entries(sent, node)
        if not len(ins) or not len(outs):
            continue
        taken, first = np.zeros(len(outs), np.bool_), 0
        for at, came in enumerate(ins):
            while first < len(outs) and outs[first].early < came.early:
                first += 1
            best, least_chance = -1, 1.0
            for candidate in range(first, min(first + NEAREST, len(outs))):
                went = outs[candidate]
                delay, kept = went.late - came.early, came.level - went.level
                if delay > SOON:
                    break
                if went.level >= 0 and 0 <= kept <= MOST_KEPT and went.partner != came.partner:
                    as_close = amount_cdf[came.level + 1] - amount_cdf[came.level - max(kept, SAME)]
                    chance = len(outs) / sent.days * delay * as_close
                    if chance < least_chance and not taken[candidate]:
                        best, least_chance = candidate, chance
            if best >= 0:
                taken[best] = True
                match = matches[received.starts[node] - received.starts[start] + at]
                match.onward, match.surprise = sent.starts[node] + best, -np.log(max(least_chance, 1e-9))
    return matches


@kernel
def _totals(sent: Side, received: Side, matches: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The surprise of a node's matches, given its number of tries.

    The best is left out, since once is no habit. So is a standing order, such as rent that is paid on pay
    day, which repeats the last match's payee and amount.
    """
    totals = np.zeros(stop - start, np.float32)
    for node in range(start, stop):
        own = matches[received.starts[node] : received.starts[node + 1]]
        total, best, last = 0.0, 0.0, (-1, -1)
        for match in own:
            surprise = match.surprise - np.log(len(own))
            if surprise > 0:
                went = sent.entries[match.onward]
                if (went.partner, went.level) != last:
                    total, best = total + surprise, max(surprise, best)
                last = (int(went.partner), int(went.level))
        totals[node - start] = total - best
    return totals
