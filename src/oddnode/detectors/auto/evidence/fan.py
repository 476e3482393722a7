"""Fan-in then fan-out: a burst of payments from many, whose sum soon leaves again."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.burst import Burst
from oddnode.detectors.auto.evidence.pass_through import MOST_KEPT, SAME
from oddnode.detectors.auto.evidence.wording import money, span_of
from oddnode.detectors.auto.scales import SOON
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import LEVELS, LEVELS_PER_E, Side, scan_statistic, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.spelling import counted
from oddnode.storage import Tree

# The money of a node's incoming burst left by its sent entries from `first` to `last`.
_OUTFLOW = np.dtype([("surprise", "f4"), ("first", "i4"), ("last", "i4")])


class Fan(Kind):
    name, meaning = "fan_in_out", "gathers money from many and scatters it again"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline, self.bursts = self.scene.timeline, self.scene.kind(Burst).incoming
        self.outflows = timeline.each_node(partial(_outflows, timeline.sent, timeline.received, self.bursts))
        return {self.name: self.scene.pattern(self.outflows["surprise"], timeline.received.counts)}

    def describe(self, node: int) -> Sign | None:
        timeline, burst, outflow = self.scene.timeline, self.bursts[node], self.outflows[node]
        events = timeline.events
        if not outflow["surprise"] > 0 or events.amounts is None:
            return None
        came = timeline.received.of(node)[burst["first"] : burst["last"] + 1]
        went = timeline.sent.of(node)[outflow["first"] : outflow["last"] + 1]
        currency = came["level"][0] // LEVELS
        came, went = (entries[entries["level"] // LEVELS == currency] for entries in (came, went))
        gathered, scattered = (np.abs(events.amounts[entries["row"]]).sum() for entries in (came, went))
        payers, payees = (len(np.unique(entries["partner"])) for entries in (came, went))
        rows = np.concatenate([came["row"], went["row"]])
        text = (
            f"fan-in then fan-out: gathered {money(events, rows[0], gathered)} from "
            f"{counted(payers, 'payer')} and sent {scattered / gathered:.0%} of that sum to "
            f"{counted(payees, 'payee')}, all {span_of(events, rows)}"
        )
        return Sign(text, rows)


@kernel
def _amount(level: int, currency: int) -> float:
    """An entry's amount, or 0 if it is in another currency or missing."""
    return np.exp((level % LEVELS - LEVELS / 2) / LEVELS_PER_E) if level // LEVELS == currency else 0.0


@kernel
def _outflows(sent: Side, received: Side, bursts: np.ndarray, start: int, stop: int) -> np.ndarray:
    """A burst's surprise, if the node soon sends on about its sum.

    Equal payments that leave as one are a club's dues, and don't count.
    """
    outflows, slack = np.zeros(stop - start, _OUTFLOW), np.exp(MOST_KEPT / LEVELS_PER_E)
    for node in range(start, stop):
        burst, outflow, outs = bursts[node], outflows[node - start], timed_entries(sent, node)
        outflow.surprise = np.nan if np.isnan(burst.surprise) or not len(outs) else 0
        came = timed_entries(received, node)[burst.first : burst.last + 1]
        if not burst.surprise > 0 or came[0].level < 0:
            continue
        currency, gathered, scattered, largest = came[0].level // LEVELS, 0.0, 0.0, 0.0
        middle, n_equal = came[len(came) // 2], 0
        for entry in came:
            gathered += _amount(entry.level, currency)
            n_equal += abs(entry.level - middle.level) <= SAME
        for at, went in enumerate(outs):
            if went.early < middle.early:
                outflow.first = at + 1
                continue
            if went.late > came[-1].late + SOON:
                break
            amount = _amount(went.level, currency)
            scattered, largest = scattered + amount, max(largest, amount)
            if scattered * slack >= gathered:
                is_passed_whole = scattered <= gathered * slack and 2 * n_equal <= len(came)
                if largest * slack < gathered or is_passed_whole:
                    span = went.late - outs[outflow.first].early
                    of_outflow = scan_statistic(at - outflow.first, len(outs), span / sent.days)
                    outflow.surprise = burst.surprise + min(of_outflow, burst.surprise)
                    outflow.last = at
                break
    return outflows
