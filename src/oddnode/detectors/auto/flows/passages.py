"""Passages: which payments out of a node carry the money of which payments in.

Chance is judged at the node's own pace, and with amounts as large as its own or as everyone's, whichever
explains more.
"""

from functools import partial

import numpy as np

from oddnode.detectors.auto.flows.moves import (
    BIN,
    HOP,
    MOVE,
    SAME,
    SEARCHED,
    life_of,
    merge,
    set_paces,
    size_bin,
)
from oddnode.detectors.auto.flows.pairs import list_pairs, pair, weigh_pairs
from oddnode.detectors.auto.flows.runs import find_runs, list_runs
from oddnode.detectors.auto.timeline import CASH, LEVELS, Side, Timeline, timed_entries
from oddnode.engine.scratch import stow
from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.kernels import kernel


class Passages:
    """Passage i is the hops from `starts[i]` up to `starts[i + 1]`. They are in order of node, cash first.

    `n_arrivals` counts the events that could have opened one, and `searched` is the factor between a
    passage's chance and its likelihood ratio.
    """

    def __init__(self, timeline: Timeline, hops: np.ndarray, n_arrivals: int, searched: float) -> None:
        self.timeline, self.hops, self.n_arrivals, self.searched = timeline, stow(hops), n_arrivals, searched
        opening = np.flatnonzero(hops["opens"])
        self.starts, self.heads = np.append(opening, len(hops)), hops[opening]
        self.nodes = self.heads["node"].copy()

    def at(self, node: int) -> np.ndarray:
        return places_of(self.nodes, node)

    def rows(self, passage: int) -> tuple[np.ndarray, np.ndarray]:
        """The events in, and those out."""
        hops = self.hops[self.starts[passage] : self.starts[passage + 1]]
        return hops["row"][~hops["is_out"]], hops["row"][hops["is_out"]]

    @property
    def largeness(self) -> np.ndarray:
        """The log-likelihood ratio of each one's size, if flows favour large receipts by a square root."""
        return np.where(self.heads["level"] < 0, 0, self.heads["rarity"] / 2 - np.log(2))


def passages_of_money(timeline: Timeline) -> Passages:
    task = partial(_trace, *timeline.money, timeline.amount_cdf)
    hops = gather(task, timeline.n_nodes, NODES_PER_TASK, "Following money")
    if timeline.has_cash:  # which is traced as if it were one more account
        withdrawn, deposited = map(_cash_entries, timeline.money)
        in_cash = _trace(deposited, withdrawn, timeline.amount_cdf, 0, 1)
        in_cash["node"] = CASH
        hops = np.concatenate([in_cash, hops])
    sent, received = (side.counts for side in timeline.money)
    return Passages(timeline, hops, int(received[sent > 0].sum()), SEARCHED)


def places_of(ordered: np.ndarray, value: int) -> np.ndarray:
    return np.arange(*np.searchsorted(ordered, np.array([value, value + 1], ordered.dtype)))


def _cash_entries(side: Side) -> Side:
    """All the cash on one side as the entries of one node, with the accounts for partners."""
    places = np.flatnonzero(side.entries["partner"] == CASH)
    entries = side.entries[places]
    entries["partner"] = np.searchsorted(side.starts, places, side="right") - 1
    return Side(np.array([0, len(entries)]), entries[np.argsort(entries["early"], kind="stable")], side.days)


@kernel
def _trace(sent: Side, received: Side, cdf: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The hops of these nodes' passages."""
    n_entries = sent.starts[stop] - sent.starts[start] + received.starts[stop] - received.starts[start]
    hops, room, filled = np.empty(n_entries, HOP), np.empty(0, MOVE), 0
    latest, sizes = np.zeros(LEVELS // SAME, np.int32), np.zeros(2 * LEVELS // BIN, np.int32)
    latest[:] = -1
    for node in range(start, stop):
        ins, outs = timed_entries(received, node), timed_entries(sent, node)
        if not len(ins) or not len(outs):
            continue
        if len(room) < len(ins) + len(outs):
            room = np.empty(len(ins) + len(outs), MOVE)
        moves = room[: merge(ins, outs, room)]
        if not len(moves):
            continue
        n_out = moves[-1].n_out_before + moves[-1].side
        counts = (len(moves) - n_out, n_out)
        life = life_of(moves, sent.days)
        set_paces(moves, n_out / life, sent.days)
        pair(moves, latest, cdf)
        weigh_pairs(moves, sizes, n_out, cdf)
        find_runs(moves)
        filled = list_runs(moves, sizes, counts, life, cdf, node, hops, filled)
        filled = list_pairs(moves, sizes, counts, cdf, node, hops, filled)
        for move in moves:
            sizes[size_bin(move)] = 0
    return hops[:filled].copy()  # since a view would keep room for every event
