"""Block: users who all link to the same few items, as bought reviews do, whatever else they link to.

The seeds are items whose users have far more in common than other items' do. Fraudar's peeling finds the
densest block around each, which is kept unless degrees or regular trade explain it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from oddnode.detectors.auto.calibration import CUSTOM, Measure
from oddnode.detectors.auto.scales import LIFT, SEVERAL, SLOTS, SOON
from oddnode.detectors.auto.scene import Kind, Scene
from oddnode.detectors.result import Sign
from oddnode.engine.workers import stacked
from oddnode.graph import Edges, Events, Graph
from oddnode.kernels import kernel
from oddnode.kernels.lanes import prefetch
from oddnode.kernels.peeling import user_item_blocks
from oddnode.storage import Tree

_SAMPLED = 64  # users of an item: enough to show what a tenth of them share
_WIDEST = 256  # items of a user that are read, so that a hub costs no more than others do
_LINKS_PER_PEELING = 5000  # that could be read in the time that it takes to start one
_LEAST_BUDGET = 1_000_000  # links, or under a second: a small graph's search need not end sooner

_CO_OCCURRENCE = np.dtype([("seed", "i4"), ("item", "i4"), ("count", "i4")])


class _Block(NamedTuple):
    users: np.ndarray
    items: np.ndarray
    density: float


class Block(Kind):
    name, meaning = "block", "is in a dense block of users and items"

    def applies(self) -> bool:
        """Where links run one way. Among equals, a dense group is a ring."""
        events = self.scene.graph.events
        if events is None or all(relation.link for relation in events.relations):
            return False
        self.n_sent, self.n_received = np.diff(events.sent_starts), np.diff(events.received_starts)
        return self.scene.has_events or not ((self.n_sent > 0) & (self.n_received > 0)).any()

    def measure(self, state: Tree) -> dict[str, Measure]:
        graph = self.scene.graph
        may_join = (graph.degrees >= SEVERAL) & ~self.scene.is_identifier
        is_user = may_join & (LIFT * self.n_sent >= graph.degrees)
        is_item = may_join & (self.n_received >= SEVERAL)
        values = np.where(may_join, 0, np.nan).astype(np.float32)
        self.blocks: list[_Block] = []
        self.block_of, self.n_untried = np.full(graph.n_nodes, -1, np.int32), 0
        task = partial(_cohesions, graph.edges, is_user, is_item)
        cohesions, budget = stacked(task, graph.n_nodes, "Finding blocks"), max(graph.n_edges, _LEAST_BUDGET)
        seeds = np.flatnonzero(cohesions > (least := _least_cohesion(cohesions)))
        for seed in seeds[np.argsort(-cohesions[seeds], kind="stable")].tolist():
            if not is_item[seed] or budget < 0:
                self.n_untried += int(is_item[seed])
                continue
            if len(items := _items_around(graph, seed, is_user, is_item)) < SEVERAL:
                continue
            budget -= _LINKS_PER_PEELING + int(graph.degrees[items].sum())
            block, surprise = _densest(graph, items)
            is_item[block.items] = False
            members = np.concatenate([block.users, block.items])
            stronger = surprise > values[members]
            if (
                stronger.any()
                and np.median(cohesions[block.items]) > least
                and not _is_trade(self.scene, block)
            ):
                values[members[stronger]] = surprise[stronger]
                self.block_of[members[stronger]] = len(self.blocks)
                self.blocks.append(block)
        return {self.name: Measure(values, least=0)}

    def notes(self) -> list[str]:
        if not self.n_untried:
            return []
        return [f"The search for dense blocks was cut short: its {self.n_untried:,} faintest leads are left."]

    def describe(self, node: int) -> Sign | None:
        if self.block_of[node] < 0:
            return None
        block = self.blocks[self.block_of[node]]
        text = (
            f"in a dense block: {len(block.users):,} nodes have {block.density:.0%} of all possible links to "
            f"the same {len(block.items):,} others"
        )
        others = block.items if node in block.users else block.users
        return Sign(text, np.concatenate(_dealings(self.scene.events, np.array([node]), others)))

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        members = flagged[self.block_of[flagged] >= 0]
        members = members[np.argsort(self.block_of[members], kind="stable")]
        sets = np.split(members, np.flatnonzero(np.diff(self.block_of[members])) + 1)
        return [each for each in sets if len(each) > 1]


def _least_cohesion(cohesions: np.ndarray) -> float:
    """That of a block's items is far above the usual, since local shops all have some."""
    known = cohesions[cohesions >= 0]
    usual = np.median(known) if len(known) > 2 * _SAMPLED else 0  # among few items, a block may be most
    return float(max(LIFT * usual, 1 / LIFT))


def _items_around(graph: Graph, seed: int, is_user: np.ndarray, is_item: np.ndarray) -> np.ndarray:
    """The seed, and the items that several of its users share, unless they are far more popular."""
    users = graph.edges.indices[graph.edges.entries(np.array([seed]))[1]]
    table, shared = np.full(SLOTS, -1, _CO_OCCURRENCE), np.empty(SLOTS, np.int32)
    n_shared = _tally(graph.edges, seed, users[is_user[users]], table, shared)[0]
    items = np.union1d(table["item"][shared[:n_shared]], seed)
    return items[is_item[items] & (graph.degrees[items] <= LIFT**2 * graph.degrees[seed])]


def _densest(graph: Graph, items: np.ndarray) -> tuple[_Block, np.ndarray]:
    """The densest block among these items and their users, and the surprise of each user and item in it."""
    starts, entries = graph.edges.entries(items)
    users, places = np.unique(graph.edges.indices[entries], return_inverse=True)
    outside = ~np.isin(users, items)[places]
    links = sparse.csc_array((outside.astype(np.float64), places, starts), (len(users), len(items))).tocsr()
    links.eliminate_zeros()
    found = next(user_item_blocks(links), None)
    if found is None or min(len(found.users), len(found.items)) < SEVERAL:
        return _Block(users[:0], items[:0], 0), np.zeros(0)
    inside = links[found.users][:, found.items]
    block = _Block(users[found.users], items[found.items], inside.nnz / np.prod(inside.shape))
    outsiders = np.delete(links[:, found.items].sum(axis=1), found.users)
    background = np.sort(outsiders)[-len(found.users) :].sum() / len(found.users)
    return block, _surprises(graph, block, inside.sum(axis=1), inside.sum(axis=0), background)


def _surprises(
    graph: Graph, block: _Block, of_users: np.ndarray, of_items: np.ndarray, background: float
) -> np.ndarray:
    """Each member's links inside, against those that degrees explain, as a Poisson log-likelihood ratio.

    `background` is how many of the items the nearest outsiders have: a neighbourhood has no sharp edge. No
    surprise exceeds the whole block's, less the cost of having chosen its members from among all nodes.
    """
    user_degrees, item_degrees = graph.degrees[block.users], graph.degrees[block.items]
    found = np.concatenate([of_users, of_items])
    by_degree = np.concatenate([user_degrees * item_degrees.sum(), item_degrees * user_degrees.sum()])
    expected = np.maximum(by_degree / graph.n_edges, found * background / of_users.mean())
    own = special.kl_div(found, expected) * (found > expected)
    choice = len(found) * (np.log(graph.n_nodes / len(found)) + 1)
    own[len(of_users) :] *= LIFT * of_items >= item_degrees  # a popular item is only the block's cover
    own[len(of_users) :] *= np.median(of_users / user_degrees) > CUSTOM  # and crawlers visit any item
    of_block = max(own[: len(of_users)].sum() - choice, 0)
    is_dense = LIFT * block.density >= 1
    return np.minimum(own, of_block if is_dense else 0)


def _dealings(events: Events, nodes: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The events from these nodes to the others, and those back."""
    sent = np.concatenate([events.sent(node) for node in nodes])
    received = np.concatenate([events.received(node) for node in nodes])
    return sent[np.isin(events.targets[sent], others)], received[np.isin(events.sources[received], others)]


def _is_trade(scene: Scene, block: _Block) -> bool:
    """Whether links run both ways, as routes do, or most are used again much later, as a supplier's are."""
    events = scene.events
    there, back = _dealings(events, block.users[:_SAMPLED], block.items)
    if LIFT * len(back) >= len(there):
        return True
    if events.times is None:
        return False
    pairs = events.sources[there].astype(np.int64) << 32 | events.targets[there]
    _, firsts, links = np.unique(pairs, return_index=True, return_inverse=True)
    times = events.times[there]
    standing = np.unique(links[times - times[firsts][links] > SOON * scene.day])
    return 2 * len(standing) > len(firsts)


@kernel
def _cohesions(edges: Edges, is_user: np.ndarray, is_item: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The odds that an item's user also has the last of the few items that go most with it.

    An item goes with it if degrees don't explain how many users they share. It is -1 without several users.
    """
    indptr, indices = edges
    cohesions, table = np.zeros(stop - start), np.zeros(SLOTS, _CO_OCCURRENCE)
    users, shared = np.zeros(_WIDEST, np.int32), np.zeros(SLOTS, np.int32)
    n_items_by_count = np.zeros(_SAMPLED + 1, np.int32)
    for met in table:
        met["seed"] = -1
    for seed in range(start, stop):
        n_users, neighbours = 0, indices[indptr[seed] : indptr[seed + 1] if is_item[seed] else 0]
        for at in range(0, len(neighbours), len(neighbours) // _WIDEST + 1):
            prefetch(indptr, neighbours[at], 1)
            users[n_users] = neighbours[at]
            n_users += is_user[neighbours[at]]
        if n_users < SEVERAL:
            cohesions[seed - start] = -1
            continue
        n_shared, n_users, n_read = _tally(edges, seed, users[:n_users], table, shared)
        n_items_by_count[:] = 0
        for slot in shared[:n_shared]:
            met = table[slot]
            by_degree = n_read * (indptr[met.item + 1] - indptr[met.item]) / (len(indices) / 2)
            n_items_by_count[met.count] += is_item[met.item] and met.count > LIFT * by_degree
        n_items, count = 1, n_users + 1
        while n_items < SEVERAL and count > 0:
            count -= 1
            n_items += n_items_by_count[count]
        cohesions[seed - start] = count / (n_users - count + 1)
    return cohesions


@kernel
def _tally(
    edges: Edges, seed: int, users: np.ndarray, table: np.ndarray, shared: np.ndarray
) -> tuple[int, int, int]:
    """Count the other items of some of these users. List in `shared` the slots of those that several have.

    Return how many slots are listed, and how many users and links were read.
    """
    indptr, indices = edges
    n_shared, n_read = 0, 0
    sampled = users[:: (len(users) - 1) // _SAMPLED + 1]
    for user in sampled:
        prefetch(indices, indptr[user], 2)
    for user in sampled:
        own = indices[indptr[user] : indptr[user + 1]]
        for place in range(0, len(own), len(own) // _WIDEST + 1):
            item, n_read = own[place], n_read + 1
            met = table[item % SLOTS]
            if met.seed == seed and met.item == item:
                met.count += 1
                if met.count == SEVERAL and item != seed:
                    shared[n_shared] = item % SLOTS
                    n_shared += 1
            elif met.seed != seed or met.count == 1:
                met.seed, met.item, met.count = seed, item, 1
    return n_shared, len(sampled), n_read
