"""Chains: passages that follow each other, or run side by side."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from scipy import special
from scipy.sparse import coo_array, csgraph

from oddnode.detectors.auto.flows.moves import REACH
from oddnode.detectors.auto.flows.passages import Passages, places_of
from oddnode.detectors.auto.scales import LONG, SAMPLE, SOON
from oddnode.detectors.auto.timeline import CASH, FIRST, LEVELS_PER_E, Side, timed_entries
from oddnode.engine.scratch import allocate
from oddnode.kernels import kernel

_KEEPS = 0.8  # the chance that a flow which keeps to one channel does so at a given step
_ROUNDS = 50  # of EM for one share, which has settled well before
_LOOKED_AT = 256  # evenly spaced events, which are enough to count a share of a busy node's


class Chains:
    """A chain's `evidence` is its log-likelihood ratio against chance and custom.

    Its steps are its events. `hops`, `chain`, `payers` and `payees` have a row for each step, in order of
    chain. A step `is_source` if no passage sent it, and `is_sink` if none took it.
    """

    def __init__(self, passages: Passages) -> None:
        self.timeline, hops = passages.timeline, passages.hops
        owners = np.repeat(np.arange(len(passages.nodes), dtype=np.int32), np.diff(passages.starts))
        of_passage = _beyond_custom(passages)
        outs, ins = _joints(passages, owners, of_passage)
        neighbours = np.hstack([[owners[outs], owners[ins]], _side_by_side(passages, of_passage)])
        linked, ends = np.unique(neighbours, return_inverse=True)
        first, second = ends.reshape(2, -1)
        labels = _components(first, second, len(linked), "weak")
        # The same sum is large at every passage, so that counts once.
        largeness = np.bincount(labels, passages.largeness[linked]) / np.bincount(labels)
        sameness = _sameness(passages, linked, labels)
        self.evidence = np.bincount(labels, of_passage[linked]) + largeness + sameness

        chain_of = np.full(len(of_passage), -1, np.int32)
        chain_of[linked] = labels
        is_step, is_loose = chain_of[owners] >= 0, hops["is_out"].copy()
        is_step[ins], is_loose[outs] = False, False  # an event between two passages is one step
        steps = np.flatnonzero(is_step)
        steps = steps[np.argsort(chain_of[owners[steps]], kind="stable")]
        self.hops, self.chain = hops[steps], chain_of[owners[steps]]
        self.is_source, self.is_sink = ~self.hops["is_out"], is_loose[steps]
        self.payers, self.payees = self.timeline.ends(self.hops["row"])

    def path(self, chain: int) -> tuple[np.ndarray, list[list[int]]]:
        """Its steps in the order of the path, and its nodes in layers, by how far they are from a source."""
        steps, times = places_of(self.chain, chain), self.timeline.events.times
        assert times is not None
        payers, payees = self.payers[steps], self.payees[steps]
        # Cash at the start, on the way and at the end are three places.
        payers[self.is_source[steps] & (payers == CASH)] = CASH - 1
        payees[self.is_sink[steps] & (payees == CASH)] = CASH - 2
        onward = defaultdict(list)
        for payer, payee in zip(payers.tolist(), payees.tolist(), strict=True):
            onward[payer].append(payee)
        layers: list[list[int]] = []
        depths: dict[int, int] = {}
        layer = np.setdiff1d(payers, payees).tolist() or [int(payers[self.hops["early"][steps].argmin()])]
        while layer := sorted(set(layer)):
            depths |= dict.fromkeys(layer, len(layers))
            layers.append(layer)
            layer = [payee for payer in layer for payee in onward[payer] if payee not in depths]
        depth = [depths.get(payer, 0) for payer in payers.tolist()]
        return steps[np.lexsort((depth, times[self.hops["row"][steps]]))], layers

    @cached_property
    def is_in_cycle(self) -> np.ndarray:
        """Which steps lie on a round of three nodes or more."""
        places, ends = np.unique([self.keys(self.payers), self.keys(self.payees)], return_inverse=True)
        first, second = ends.reshape(2, -1)
        is_transfer = (self.payers != CASH) & (self.payees != CASH)
        labels = _components(first[is_transfer], second[is_transfer], len(places), "strong")
        return (labels[first] == labels[second]) & (np.bincount(labels)[labels[first]] > 2)

    def keys(self, nodes: np.ndarray) -> np.ndarray:
        """One number for each step's chain and its node here, in order of node."""
        return nodes.astype(np.int64) << 32 | self.chain

    def shares(self) -> np.ndarray:
        """How far each step's payer is part of the chain, and in a second row its payee.

        A node that passes something on is so in full. One at an end counts by its share of the steps there,
        and by their share of its own like events, so that a shop or an employer is no member.
        """
        sums, both = np.exp(self.hops["level"] / LEVELS_PER_E), np.ones((2, len(self.chain)))
        ends = (self.payers, self.is_source), (self.payees, self.is_sink)
        for shares, side, (nodes, is_end) in zip(both, self.timeline.money, ends, strict=True):
            steps = np.flatnonzero(is_end & (nodes != CASH))
            _, member, n_steps = np.unique(self.keys(nodes)[steps], return_inverse=True, return_counts=True)
            at_this_end = np.bincount(self.chain, sums * is_end)[self.chain[steps]]
            of_chain = np.bincount(member, sums[steps])[member] / at_this_end
            of_own = n_steps[member] / _count_like(side, nodes[steps], self.hops[steps], SOON, REACH)
            shares[steps] = of_chain * np.minimum(of_own, 1)
        return both


def _beyond_custom(passages: Passages) -> np.ndarray:
    """Each one's log-likelihood ratio, which is at most as rare as it is for any arrival to be passed on."""
    inverses = np.exp(-passages.heads["surprise"], dtype=np.float64) * passages.searched
    step, custom = len(inverses) // SAMPLE + 1, 0.5
    n_arrivals = max(passages.n_arrivals, len(inverses)) / step
    for _ in range(_ROUNDS):
        n_passed_on = np.sum(custom / (custom + (1 - custom) * inverses[::step]))
        custom = (n_passed_on + 1) / (n_arrivals + 2)
    return -np.log(inverses + custom)


def _joints(passages: Passages, owners: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hops out and the hops in that are one event, between passages that are both worth a look."""
    hops = passages.hops
    ins, outs = np.flatnonzero(~hops["is_out"]), np.flatnonzero(hops["is_out"])
    n_in, n_out = (np.bincount(owners[side], minlength=len(evidence)) for side in (ins, outs))
    taken_by = allocate(len(passages.timeline.events), np.int32)  # counted from 1
    taken_by[hops["row"][ins]] = ins + 1
    ins = taken_by[hops["row"][outs]] - 1
    outs, ins = outs[ins >= 0], ins[ins >= 0]
    # A passage with many payments has as many tries at meeting another.
    earlier, later = owners[outs], owners[ins]
    holds = (evidence[earlier] > np.log(n_in[later])) & (evidence[later] > np.log(n_out[earlier]))
    return outs[holds], ins[holds]


def _side_by_side(passages: Passages, evidence: np.ndarray) -> np.ndarray:
    """Two rows of passages that lead from one payer to one payee by different nodes, as in scatter-gather.

    They must be most of what the two ends do at that size, unlike wages of which some go to one landlord.
    """
    timeline, chosen = passages.timeline, np.flatnonzero((evidence > 0) & (passages.nodes != CASH))
    came, went = passages.heads[chosen], passages.hops[passages.starts[chosen + 1] - 1]
    payers, payees = timeline.ends(came["row"])[0], timeline.ends(went["row"])[1]
    routes = np.where((payers == CASH) | (payees == CASH), -1, payers.astype(np.int64) << 32 | payees)
    order = np.lexsort((came["early"], routes))
    is_beside = (np.diff(routes[order]) == 0) & (routes[order[1:]] >= 0)
    is_beside &= (np.diff(came["early"][order]) <= SOON) & (np.diff(came["node"][order]) != 0)
    bundles = np.cumsum(~is_beside)[is_beside]
    widths, pairs = np.bincount(bundles)[bundles] + 1, np.array([order[:-1], order[1:]])[:, is_beside]
    sent, received = timeline.money
    # The parts of one sum easily differ by a factor of e.
    at_payer = _count_like(sent, payers[pairs[0]], came[pairs[0]], LONG, LEVELS_PER_E)
    at_payee = _count_like(received, payees[pairs[0]], went[pairs[0]], LONG, LEVELS_PER_E)
    return chosen[pairs[:, 2 * widths > np.maximum(at_payer, at_payee)]]


def _sameness(passages: Passages, linked: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each chain, the log-likelihood ratio that it keeps to one value of a category, such as a channel.

    Passages of all kinds, most of which are chance, show how often each value is kept anyway.
    """
    came, went = passages.heads["row"], passages.hops["row"][passages.starts[1:] - 1]
    ratios = [np.zeros(labels.max(initial=-1) + 1)]  # it may keep to none
    for codes, _ in passages.timeline.events.categories.values():
        values = codes[came].astype(np.int64) + 1
        is_kept = codes[came] == codes[went]
        anyway = ((np.bincount(values, is_kept) + 1) / (np.bincount(values) + 1))[values]
        ratios.append(np.bincount(labels, np.log(1 - _KEEPS + _KEEPS * is_kept / anyway)[linked]))
    return special.logsumexp(ratios, axis=0) - np.log(len(ratios))


def _components(first: np.ndarray, second: np.ndarray, size: int, connection: str) -> np.ndarray:
    links = coo_array((np.ones(len(first), bool), (first, second)), (size, size))
    return csgraph.connected_components(links, connection=connection)[1]


@kernel
def _count_like(side: Side, nodes: np.ndarray, hops: np.ndarray, days: float, slack: int) -> np.ndarray:
    """For each hop, count its node's events within these days that are like it.

    They are at most `slack` levels smaller or, if the hop is a first meeting, first meetings too.
    """
    counts = np.ones(len(hops))
    for at, hop in enumerate(hops):
        entries = timed_entries(side, nodes[at])
        first, stop = _first_from(entries, hop.early - days), _first_from(entries, hop.early + days)
        step, count = (stop - first) // _LOOKED_AT + 1, 0
        for entry in entries[first:stop:step]:
            count += entry.level >= hop.level - slack if hop.level >= 0 else entry.tie & FIRST != 0
        counts[at] = max(count * step, 1)
    return counts


@kernel
def _first_from(entries: np.ndarray, time: float) -> int:
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if entries[middle].early < time else (low, middle)
    return low
