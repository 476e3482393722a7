"""Passages through nodes, and the chains that they make where one's payment out is another's payment in."""

from functools import cached_property, partial

import numpy as np
from scipy.sparse import coo_array, csgraph

from oddnode.detectors.auto.scales import SAMPLE, SOON
from oddnode.detectors.auto.timeline import CASH, FIRST, Side, Timeline, timed_entries
from oddnode.detectors.auto.tracing import REACH, SEARCHED, trace
from oddnode.engine.scratch import allocate, stow
from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.kernels import kernel

_ROUNDS = 50  # of EM for one share, which has settled well before


class Passages:
    """Passage i is the hops from `starts[i]` up to `starts[i + 1]`. They are in order of node, cash first."""

    def __init__(self, timeline: Timeline, hops: np.ndarray, searched: float) -> None:
        self.timeline, self.hops, self.searched = timeline, stow(hops), searched
        opening = np.flatnonzero(hops["opens"])
        self.starts, self.heads = np.append(opening, len(hops)), hops[opening]
        self.nodes = self.heads["node"].copy()

    @classmethod
    def of_money(cls, timeline: Timeline) -> "Passages":
        task = partial(trace, *timeline.money, timeline.amount_cdf)
        hops = gather(task, timeline.n_nodes, NODES_PER_TASK, "Following money")
        if timeline.money[0] is not timeline.sent:  # cash is traced as if it were one more account
            withdrawn, deposited = map(_cash_entries, timeline.money)
            in_cash = trace(deposited, withdrawn, timeline.amount_cdf, 0, 1)
            in_cash["node"] = CASH
            hops = np.concatenate([in_cash, hops])
        return cls(timeline, hops, SEARCHED)

    def at(self, node: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.nodes, np.array([node, node + 1], np.int32)))

    def rows(self, passage: int) -> tuple[np.ndarray, np.ndarray]:
        """The events in, and those out."""
        hops = self.hops[self.starts[passage] : self.starts[passage + 1]]
        return hops["row"][~hops["is_out"]], hops["row"][hops["is_out"]]

    @property
    def largeness(self) -> np.ndarray:
        """The log-likelihood ratio of each one's size, if flows favour large receipts by a square root."""
        return np.where(self.heads["level"] < 0, 0, self.heads["size"] / 2 - np.log(2))

    @cached_property
    def chains(self) -> "Chains":
        return Chains(self)


class Chains:
    """The passages that connect. A chain's `evidence` is the sum of its passages' log-likelihood ratios.

    `steps` has a row for each event of a chain, in order of chain. A step `is_source` if no passage sent it,
    and `is_sink` if none took it.
    """

    def __init__(self, passages: Passages) -> None:
        self.timeline, hops = passages.timeline, passages.hops
        ratios = np.exp(np.minimum(passages.heads["surprise"], 50, dtype=np.float64)) / passages.searched
        sent, received = (side.counts for side in self.timeline.money)
        self.custom = _share_passed_on(ratios, int(received[sent > 0].sum()))
        # Where a share of all receipts is passed on, a passage is at best as rare as that.
        evidence = -np.log(1 / ratios + self.custom)

        owners = np.repeat(np.arange(len(ratios), dtype=np.int32), np.diff(passages.starts))
        n_out = np.bincount(owners[hops["is_out"]], minlength=len(ratios))
        n_in = np.diff(passages.starts) - n_out
        ins, outs = np.flatnonzero(~hops["is_out"]), np.flatnonzero(hops["is_out"])
        taker = allocate(len(self.timeline.events), np.int32)  # by row: the hop that took it in, from 1
        taker[hops["row"][ins]] = ins + 1
        ins = taker[hops["row"][outs]] - 1
        outs, ins = outs[ins >= 0], ins[ins >= 0]
        # A passage with many payments has as many tries at meeting another.
        earlier, later = owners[outs], owners[ins]
        holds = (evidence[earlier] > np.log(n_in[later])) & (evidence[later] > np.log(n_out[earlier]))
        outs, ins = outs[holds], ins[holds]

        linked, ends = np.unique([owners[outs], owners[ins]], return_inverse=True)
        labels = components(*ends.reshape(2, -1), len(linked), "weak")
        largeness = np.bincount(labels, passages.largeness[linked]) / np.bincount(labels)
        self.evidence = np.bincount(labels, evidence[linked]) + largeness

        chain_of = np.full(len(ratios), -1, np.int32)
        chain_of[linked] = labels
        is_step, is_end = chain_of[owners] >= 0, np.ones(len(hops), bool)
        is_step[ins], is_end[outs] = False, False  # an event between two passages is one step
        chosen = np.flatnonzero(is_step)
        chosen = chosen[np.argsort(chain_of[owners[chosen]], kind="stable")]
        self.hops, self.chain = hops[chosen], chain_of[owners[chosen]]
        self.is_source, self.is_sink = ~self.hops["is_out"], self.hops["is_out"] & is_end[chosen]
        self.payers, self.payees = self.timeline.ends(self.hops["row"])

    def steps(self, chain: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.chain, np.array([chain, chain + 1], np.int32)))

    def path(self, chain: int) -> tuple[np.ndarray, list[list[int]]]:
        """Its steps in the order of the path, and its nodes in layers, by the steps that lead to them."""
        steps = self.steps(chain)
        payers, payees = self.payers[steps].tolist(), self.payees[steps].tolist()
        waiting = np.argsort(self.hops["early"][steps], kind="stable").tolist()
        depth_of = {payers[at]: 0 for at in waiting if self.is_source[steps[at]]} or {payers[waiting[0]]: 0}
        depths = np.zeros(len(steps), int)
        while ready := [at for at in waiting if payers[at] in depth_of]:
            waiting = [at for at in waiting if payers[at] not in depth_of]
            for at in ready:
                depths[at] = depth_of[payers[at]]
                depth_of.setdefault(payees[at], depths[at] + 1)
        layers: list[list[int]] = [[] for _ in range(max(depth_of.values()) + 1)]
        for node, depth in depth_of.items():
            layers[depth].append(node)
        return steps[np.lexsort((depths, self.timeline.events.times[self.hops["row"][steps]]))], layers

    @cached_property
    def is_in_cycle(self) -> np.ndarray:
        """Which steps lie on a round of three nodes or more."""
        places = self.chain.astype(np.int64) << 32 | np.array([self.payers, self.payees]) + 1
        unique, ends = np.unique(places, return_inverse=True)
        first, second = ends.reshape(2, -1)
        real = (self.payers != CASH) & (self.payees != CASH)
        labels = components(first[real], second[real], len(unique), "strong")
        return (labels[first] == labels[second]) & (np.bincount(labels)[labels[first]] > 2)

    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each step's payer and payee are part of the chain.

        A node that passes money on is so in full. One at an end counts by its share of the steps there, and by
        the share that they have in its own like events, so that a shop or an employer is no member.
        """
        both = []
        for side, nodes, is_end in zip(
            self.timeline.money, (self.payers, self.payees), (self.is_source, self.is_sink), strict=True
        ):
            ends = np.flatnonzero(is_end & (nodes != CASH))
            chain, hops = self.chain[ends], self.hops[ends]
            _, member, n_own = np.unique(
                chain.astype(np.int64) << 32 | nodes[ends], return_inverse=True, return_counts=True
            )
            sums = np.exp(self.hops["level"] / 500)
            of_chain = np.bincount(member, sums[ends])[member] / np.bincount(self.chain, sums * is_end)[chain]
            shares = (nodes != CASH).astype(float)
            shares[ends] = of_chain * np.minimum(n_own[member] / _count_like(side, nodes[ends], hops), 1)
            both.append(shares)
        return both[0], both[1]


def components(first: np.ndarray, second: np.ndarray, size: int, connection: str) -> np.ndarray:
    links = coo_array((np.ones(len(first), bool), (first, second)), (size, size))
    return csgraph.connected_components(links, connection=connection)[1]


def _share_passed_on(ratios: np.ndarray, n_receipts: int) -> float:
    """The most likely share of all receipts that are truly passed on, given these likelihood ratios."""
    step = len(ratios) // SAMPLE + 1
    ratios, n_receipts, share = ratios[::step], max(n_receipts / step, len(ratios) / step), 0.5
    for _ in range(_ROUNDS):
        share = (np.sum(share * ratios / (1 - share + share * ratios)) + 1) / (n_receipts + 2)
    return float(share)


def _cash_entries(side: Side) -> Side:
    """All the cash on one side as the entries of one node, with the accounts for partners."""
    places = np.flatnonzero(side.entries["partner"] == CASH)
    entries = side.entries[places]
    entries["partner"] = np.searchsorted(side.starts, places, side="right") - 1
    return Side(np.array([0, len(entries)]), entries[np.argsort(entries["early"], kind="stable")], side.days)


@kernel
def _count_like(side: Side, nodes: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """For each hop, its node's events around that time that are about as large, or are first meetings too."""
    counts = np.ones(len(hops))
    for at, hop in enumerate(hops):
        entries = timed_entries(side, nodes[at])
        first, stop = _first_from(entries, hop.early - SOON), _first_from(entries, hop.early + SOON)
        step, count = (stop - first) // 256 + 1, 0
        for entry in entries[first:stop:step]:
            count += entry.level >= hop.level - REACH if hop.level >= 0 else entry.tie & FIRST != 0
        counts[at] = max(count * step, 1)
    return counts


@kernel
def _first_from(entries: np.ndarray, time: float) -> int:
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if entries[middle].early < time else (low, middle)
    return low
