"""Suspicion follows the money from what is confirmed, and gathers at the contacts that it shares."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from oddnode.graph import Graph
from oddnode.graph.events import FAILED, NO_SOURCE, REVERSAL
from oddnode.graph.flows import in_one_currency
from oddnode.spelling import LONGEST_NAME, clip, counted
from oddnode.verdicts.scored import Clue

_HOPS = 4
_FADE = 0.7  # of suspicion, with each node that the money passes
_LEAST_SHARE = 0.01  # of what a node received, under which the trail ends
_MOST_EVENTS = 1 << 16  # that one hop follows, from the most tainted nodes, so that a verdict stays quick
_NAMED = 3  # confirmed nodes in one clause


class Money:
    """What each event moved, in one currency, and what each node received in all."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.events = graph, graph.events

    @cached_property
    def moved(self) -> np.ndarray:
        assert self.events is not None
        moved, relations = np.zeros(len(self.events), np.float32), self.events.relations
        for name in {relation.amount for relation in relations if relation.amount}:
            pays = np.array([each.is_action and each.amount == name for each in relations])
            values = in_one_currency(self.events, name)
            np.copyto(moved, values, where=pays[self.events.relation_codes] & (values > 0))
        if self.events.marks is not None:
            moved[self.events.marks & (FAILED | REVERSAL) > 0] = 0
        return moved

    @cached_property
    def received(self) -> np.ndarray:
        """Cash that is paid in counts, and cash that is taken out does not."""
        events = self.events
        assert events is not None
        comes_in = events.sources != events.targets
        if events.marks is not None:
            comes_in |= events.marks & NO_SOURCE > 0
        return np.bincount(events.targets, self.moved * comes_in, self.graph.n_nodes)


class Hop(NamedTuple):
    """For each confirmed origin and each node that its money reaches in so many payments."""

    origins: np.ndarray
    nodes: np.ndarray
    shares: np.ndarray  # of all that the node received, pro rata at each node on the way
    rows: np.ndarray  # the first payment that brought some
    parents: np.ndarray  # its payer's place in the hop before


class Trails:
    """`downstream` and `shared` give each node a suspicion from 0 to 1. Its own verdict plays no part."""

    def __init__(self, money: Money, confirmed: np.ndarray, confirmed_events: np.ndarray) -> None:
        self._money, self._graph, self._confirmed = money, money.graph, confirmed
        self._hops: list[Hop] = []
        self._involved = confirmed  # and the payers of confirmed events, who may be victims
        self.downstream = np.zeros(self._graph.n_nodes, np.float32)
        if (events := self._graph.events) is not None:
            self._involved = np.union1d(confirmed, events.sources[confirmed_events])
            if events.amounts is not None and len(self._involved):
                self._follow(confirmed_events)
        self.shared = self._shared()

    def clue(self, node: int) -> Clue:
        """The stronger of a node's two trails, in words."""
        return self._path(node) if self.downstream[node] >= self.shared[node] else self._contacts(node)

    def _follow(self, confirmed_events: np.ndarray) -> None:
        events = self._graph.events
        assert events is not None
        quietest_first = self._confirmed[np.argsort(self._counts(self._confirmed))]
        rows = np.union1d(self._sent(quietest_first)[0], confirmed_events)
        hop = self._arrivals(rows, events.sources[rows], np.ones(len(rows)), np.full(len(rows), -1))
        while len(hop.nodes):
            np.add.at(self.downstream, hop.nodes, hop.shares * _FADE ** len(self._hops))
            self._hops.append(hop)
            if len(self._hops) == _HOPS:
                break
            passing = np.flatnonzero(~np.isin(hop.nodes, self._confirmed))  # those are origins themselves
            passing = passing[np.argsort(-hop.shares[passing], kind="stable")]
            rows, senders = self._sent(hop.nodes[passing])
            parents = passing[senders]
            if events.times is not None:
                is_later = ~(events.times[rows] < events.times[hop.rows[parents]])
                rows, parents = rows[is_later], parents[is_later]
            hop = self._arrivals(rows, hop.origins[parents], hop.shares[parents], parents)
        np.minimum(self.downstream, 1, out=self.downstream)

    def _counts(self, nodes: np.ndarray) -> np.ndarray:
        assert self._graph.events is not None
        starts = self._graph.events.sent_starts
        return starts[nodes + 1] - starts[nodes]

    def _sent(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The events of as many of these nodes as can be afforded, and each one's sender among them."""
        assert self._graph.events is not None
        counts = np.minimum(self._counts(nodes), _MOST_EVENTS // 4)
        counts[counts.cumsum() > _MOST_EVENTS] = 0
        senders = np.repeat(np.arange(len(nodes)), counts)
        places = np.arange(len(senders)) - (counts.cumsum() - counts)[senders]
        return self._graph.events.sent_starts[nodes][senders] + places, senders

    def _arrivals(
        self, rows: np.ndarray, origins: np.ndarray, shares: np.ndarray, parents: np.ndarray
    ) -> Hop:
        """Where these payments arrive, of each of which a share comes from its origin."""
        events = self._graph.events
        assert events is not None
        targets, tainted = events.targets[rows], self._money.moved[rows] * shares
        kept = np.flatnonzero((tainted > 0) & (targets != origins) & (targets != events.sources[rows]))
        if events.times is not None:
            kept = kept[np.argsort(events.times[rows[kept]], kind="stable")]
        pairs = origins[kept].astype(np.int64) << 32 | targets[kept]
        _, firsts, pair_of = np.unique(pairs, return_index=True, return_inverse=True)
        firsts = kept[firsts]
        sums = np.bincount(pair_of, tainted[kept], len(firsts)) / self._money.received[targets[firsts]]
        firsts, sums = firsts[sums >= _LEAST_SHARE], sums[sums >= _LEAST_SHARE]
        return Hop(origins[firsts], targets[firsts], np.minimum(sums, 1), rows[firsts], parents[firsts])

    def _shared(self) -> np.ndarray:
        """1 / (1 + the number of contacts that chance would make as common to the confirmed nodes)."""
        graph, shared = self._graph, np.zeros(self._graph.n_nodes, np.float32)
        neighbours = graph.edges.indices[graph.edges.entries(self._involved)[1]]
        contacts, counts = np.unique(neighbours, return_counts=True)
        others, more = graph.degrees[contacts] - 1.0, counts - 1.0
        rate = (counts @ more) / max(counts @ others, 1)  # at which a contact's next neighbour is one of them
        is_common = more > 0
        chances = pdtrc(more[is_common] - 1, rate * others[is_common])
        shared[contacts[is_common]] = 1 / (1 + len(contacts) * chances)
        return shared

    def _path(self, node: int) -> Clue:
        arrivals = [
            (hop.shares[at] * _FADE**length, length, at)
            for length, hop in enumerate(self._hops)
            for at in np.flatnonzero(hop.nodes == node).tolist()
        ]
        _, length, at = max(arrivals)
        share, origin, steps = self._hops[length].shares[at], self._hops[length].origins[at], []
        for hop in self._hops[length::-1]:
            steps.append((hop.rows[at], hop.nodes[at]))
            at = hop.parents[at]
        rows, stops = np.transpose(steps[::-1])
        start = "a confirmed node" if origin in self._confirmed else "confirmed payments"
        path = " → ".join(map(self._name, [origin, *stops]))
        return Clue(node, f"{share:.0%} of the money it received traces back to {start}: {path}", rows)

    def _contacts(self, node: int) -> Clue:
        graph = self._graph
        involved = np.intersect1d(graph.neighbours(node), self._involved)
        are = "are confirmed" if np.isin(involved, self._confirmed).all() else "have confirmed cases"
        names = ", ".join(map(self._name, involved[:_NAMED]))
        more = f" and {len(involved) - _NAMED:,} more" * (len(involved) > _NAMED)
        text = f"{len(involved):,} of its {counted(graph.degrees[node], 'contact')} {are}: {names}{more}"
        if (events := graph.events) is None:
            return Clue(node, text)
        sent, received = events.sent(node), events.received(node)
        shared = (
            sent[np.isin(events.targets[sent], involved)],
            received[np.isin(events.sources[received], involved)],
        )
        return Clue(node, text, np.concatenate(shared))

    def _name(self, node: int) -> str:
        return clip(self._graph.display_name(int(node)), LONGEST_NAME)
