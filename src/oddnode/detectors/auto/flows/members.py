"""Members: the nodes of chains, and what their chains hold against them."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.flows.chains import Chains
from oddnode.detectors.auto.flows.passages import places_of

_SURER = 20  # times than a pattern at one node must be, which bounds the clean logs that have one at 1%
_MOST_STEPS = 500  # of one chain in one finding, as many as a page lists


class Members:
    """`strengths` has two rows, for the payer and for the payee of each step. Only positive ones count.

    `beyond_chance` is the strength that beats the number of places searched.
    """

    def __init__(self, chains: Chains, strengths: np.ndarray, beyond_chance: float) -> None:
        self.chains, self.path, self.beyond_chance = chains, cache(chains.path), beyond_chance
        self._places_by_node = cache(partial(_places_by_node, chains, self.path))
        keys = np.array([chains.keys(chains.payers), chains.keys(chains.payees)])
        is_member = (keys >= 0) & (strengths > 0)
        keys, member = np.unique(keys[is_member], return_inverse=True)
        self.nodes, self.chain = (keys >> 32).astype(np.int32), keys.astype(np.int32)
        self.strengths = np.zeros(len(keys))
        np.maximum.at(self.strengths, member, strengths[is_member])

    def measure(self) -> Measure:
        """The mean likelihood ratio over a node's events. Chance makes it x at most once in x times.

        One false chain accuses several nodes at once. So none flags unless the log has one that is sure.
        """
        tries = np.add(*(side.counts for side in self.chains.timeline.money))
        totals = np.full(len(tries), -np.inf)
        np.logaddexp.at(totals, self.nodes, self.strengths)
        surprises = np.logaddexp(0, totals - np.log(tries.clip(1)))
        is_sure = self.strengths.max(initial=0) > self.beyond_chance + np.log(_SURER)
        return Measure(surprises, unit=None, least=np.log(2) if is_sure else surprises.max(), trust=1)

    def at(self, node: int) -> list[int]:
        """The node's strongest chain, and then the others that are halfway beyond chance."""
        own = places_of(self.nodes, node)
        own = own[np.argsort(-self.strengths[own], kind="stable")]
        is_told = self.strengths[own] >= self.beyond_chance / 2
        is_told[:1] = True
        return self.chain[own[is_told]].tolist()

    def rows(self, node: int) -> np.ndarray:
        """The events of the node's chains, each in the order of its path. Of a long one, those nearby."""
        reach, rows = _MOST_STEPS // 2, []
        for chain in self.at(node):
            steps, (nodes, places) = self.path(chain)[0], self._places_by_node(chain)
            own = places[places_of(nodes, node)]
            near = np.arange(max(own[0] - reach, 0), min(own[0] + reach + 1, len(steps)))
            rows.append(self.chains.hops["row"][steps[np.union1d(near, own)]])
        return np.concatenate(rows)

    def links(self, flagged: np.ndarray) -> np.ndarray:
        """Two rows: each of these nodes, beside the first of them in each of its chains."""
        firsts: dict[int, int] = {}
        nodes = flagged.tolist()
        pairs = [(node, firsts.setdefault(chain, node)) for node in nodes for chain in self.at(node)]
        return np.array(pairs, np.int64).reshape(-1, 2).T


def _places_by_node(
    chains: Chains, path: Callable[[int], tuple[np.ndarray, list[list[int]]]], chain: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of a chain's steps in order of node, and the place of each one's step in the path."""
    steps = path(chain)[0]
    nodes = np.column_stack([chains.payers[steps], chains.payees[steps]]).ravel()
    order = np.argsort(nodes, kind="stable")
    return nodes[order], order // 2
