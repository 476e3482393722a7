"""Passages without money: a node is reached by a stranger, and soon reaches a stranger itself."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.flows.moves import HOP, days_around, life_of, put_hop
from oddnode.detectors.auto.flows.passages import Passages
from oddnode.detectors.auto.scales import AT_ONCE, SOON
from oddnode.detectors.auto.timeline import FIRST, Side, Timeline, timed_entries
from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.graph.batches import in_batches
from oddnode.kernels import kernel

_SEARCHED = 1 + float(np.log(SOON / AT_ONCE))  # delays that an arrival is tried at, in factors of e
_PERIODS = 1 << 12  # at most, into which the log is cut to see how common first meetings are


def passages_of_meetings(timeline: Timeline) -> Passages:
    entries, n_periods = timeline.sent.entries, min(int(timeline.days) + 1, _PERIODS)

    def tally(rows: slice) -> np.ndarray:
        times, is_first = entries["early"][rows], entries["tie"][rows] & FIRST != 0
        both = times[is_first], times
        return np.array([np.histogram(each, n_periods, (0, timeline.days))[0] for each in both])

    firsts, counts = sum(in_batches(tally, len(entries)), np.ones((2, n_periods)))
    task = partial(_meetings, timeline.sent, timeline.received, firsts / counts)
    return Passages(timeline, gather(task, timeline.n_nodes, NODES_PER_TASK), int(firsts.sum()), _SEARCHED)


@kernel
def _meetings(sent: Side, received: Side, novelty: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Match each first meeting out with the latest one in. `novelty` is their share in each period."""
    hops, filled = np.empty(2 * (sent.starts[stop] - sent.starts[start]), HOP), 0
    for node in range(start, stop):
        ins, outs = timed_entries(received, node), timed_entries(sent, node)
        if not len(ins) or not len(outs):
            continue
        mean_pace = len(outs) / life_of(outs, sent.days)
        read, arrival, first, last, n_firsts = 0, -1, 0, 0, 0
        for went in outs:
            if not went.tie & FIRST:
                continue
            while read < len(ins) and ins[read].early <= went.early:
                arrival, read = read if ins[read].tie & FIRST else arrival, read + 1
            while last < len(outs) and outs[last].early <= went.early + SOON:
                n_firsts, last = n_firsts + (outs[last].tie & FIRST != 0), last + 1
            while outs[first].early < went.early - SOON:
                n_firsts, first = n_firsts - (outs[first].tie & FIRST != 0), first + 1
            if arrival < 0 or ins[arrival].partner == went.partner:
                continue
            came, arrival = ins[arrival], -1
            # First meetings a day: the node's own others around this one, or what its pace gives anyone.
            window = days_around(went, sent.days)
            pace = max((last - first) / window, mean_pace)
            usual = novelty[min(int(went.early / sent.days * len(novelty)), len(novelty) - 1)]
            delay = went.late - came.early + AT_ONCE
            chance = delay * max(pace * usual, (n_firsts - 1) / window)
            if chance * _SEARCHED < 1 and delay <= SOON:
                head, tail = hops[filled], hops[filled + 1]
                put_hop(head, came, node, False)
                put_hop(tail, went, node, True)
                head.opens, head.surprise, head.level, tail.level = True, -np.log(chance), -1, -1
                filled += 2
    return hops[:filled].copy()  # since a view would keep room for every event
