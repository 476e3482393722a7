"""Waking: a node that was silent for most of the log and then is busy, as a dormant account that was sold."""

from functools import partial

import numpy as np
from scipy import special

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.wording import how_many, moment, span_of
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import Side, scan_statistic, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.storage import Tree

_DORMANT_EVENTS = 2  # events that a dormant node may have had, such as a fee
_MOMENT = 0.03  # days: events within this are one batch

# `since` is the `early` of the event with which the node woke.
_WAKING = np.dtype([("surprise", "f4"), ("since", "f4"), ("moments", "i4")])


class Waking(Kind):
    name, meaning = "waking", "was dormant and then woke"

    def applies(self) -> bool:
        return self.scene.has_times

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline = self.scene.timeline
        self.found = timeline.each_node(partial(_wakings, timeline.sent, timeline.received))
        surprise, since, moments = (
            self.found["surprise"],
            self.found["since"] / timeline.days,
            self.found["moments"],
        )
        measure, is_late = self.scene.pattern(surprise, moments), since >= 0.5
        # Nodes that start within the log's first half are newcomers. Where there are some, a late starter
        # may be one too, unless it also outpaces the usual node.
        if np.sum(surprise[~is_late] > measure.least) > 2:
            at_usual_pace = np.median(moments[moments > 0]) * (1 - since)
            of_pace = special.kl_div(moments, at_usual_pace) * (moments > at_usual_pace)
            surprise = np.minimum(surprise, of_pace)
        return {self.name: measure._replace(values=surprise * is_late)}

    def describe(self, node: int) -> Sign | None:
        timeline, found = self.scene.timeline, self.found[node]
        events = timeline.events
        if not found["surprise"] > 0 or events.times is None:
            return None
        entries = np.concatenate([timeline.sent.of(node), timeline.received.of(node)])
        rows = entries["row"][entries["early"] >= found["since"]]
        quiet = "nearly dormant" if (entries["early"] < found["since"]).any() else "dormant"
        woke = moment(events, rows[events.times[rows].argmin()])
        return Sign(f"{quiet} until {woke}, then {how_many(events, rows)} {span_of(events, rows)}", rows)


@kernel
def _wakings(sent: Side, received: Side, start: int, stop: int) -> np.ndarray:
    """How unlikely it is that nearly all of a node's events fall so late. A batch counts as one event."""
    found, firsts = np.zeros(stop - start, _WAKING), np.empty(_DORMANT_EVENTS + 1, np.float32)
    for node in range(start, stop):
        ins, outs, waking = timed_entries(received, node), timed_entries(sent, node), found[node - start]
        read_in, read_out, latest = 0, 0, -1.0
        while read_in < len(ins) or read_out < len(outs):
            if read_out == len(outs) or (read_in < len(ins) and ins[read_in].early < outs[read_out].early):
                early, read_in = ins[read_in].early, read_in + 1
            else:
                early, read_out = outs[read_out].early, read_out + 1
            if early > latest + _MOMENT:
                if waking.moments < len(firsts):
                    firsts[waking.moments] = early
                waking.moments, latest = waking.moments + 1, early
        waking.surprise = 0 if waking.moments else np.nan
        for before, early in enumerate(firsts[: waking.moments]):
            surprise = scan_statistic(waking.moments - before, waking.moments, 1 - early / sent.days)
            if surprise > waking.surprise:
                waking.surprise, waking.since = surprise, early
    return found
