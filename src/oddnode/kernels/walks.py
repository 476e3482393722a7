"""Subgraph sampling: restart walks, their blocks of an adjacency matrix, and the rows that they touch."""

import numpy as np

from oddnode.devices import library
from oddnode.kernels import each, each_group, each_lane, kernel, portable
from oddnode.kernels.lanes import AHEAD, prefetch
from oddnode.kernels.search import entry_of

EMPTY = -1  # a slot that could not be filled
_STEPS_PER_SLOT = 8
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _mix(state: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def _below(bits: np.uint64, count: int) -> np.int64:
    """A uniform integer in `range(count)`, from the upper half of `bits`."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@portable
def sample_walks(
    indptr: np.ndarray,
    indices: np.ndarray,
    seed: int,
    targets: np.ndarray,
    first_rounds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out[target, round]` with the target, then distinct nodes around it (section 4.1.2).

    Neighbours come first. If there are too few, a walk that restarts half the time looks further out.
    Each sample has its own random stream, made from the seed, the round and the node.
    """
    _, rounds, size = out.shape
    for row in each_group(len(targets)):
        target = np.int64(targets[row])
        degree = indptr[target + 1] - indptr[target]
        for round_ in each_lane(rounds):
            round_state = _mix(np.uint64(seed) + np.uint64(first_rounds[row] + round_))
            state = _mix(round_state + np.uint64(target))
            out[row, round_, 0] = target
            filled, node, steps = 1, target, 0
            while degree and filled < size and steps < _STEPS_PER_SLOT * size:
                state += _GOLDEN
                bits = _mix(state)
                if filled <= degree:
                    node = target
                else:
                    steps += 1
                    if node == target or bits & np.uint64(1) or indptr[node] == indptr[node + 1]:
                        node = np.int64(out[row, round_, 1 + _below(bits << np.uint64(32), degree)])
                    if indptr[node] == indptr[node + 1]:
                        continue
                node = np.int64(indices[indptr[node] + _below(bits, indptr[node + 1] - indptr[node])])
                seen = False
                for slot in range(filled):
                    seen |= out[row, round_, slot] == node
                if not seen:
                    out[row, round_, filled] = node
                    filled += 1
            for slot in range(filled, size):
                out[row, round_, slot] = EMPTY


@portable
def adjacency_blocks(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    nodes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the zeroed `out[sample]` with the rows and columns `nodes[sample]` of a weighted adjacency."""
    samples, size = len(nodes), nodes.shape[1]
    for sample in each(samples):
        later, soon = (
            np.uint64(min(sample + 2 * AHEAD, samples - 1)),
            np.uint64(min(sample + AHEAD, samples - 1)),
        )
        for row in range(1, size):
            prefetch(indptr, nodes[later, row], 1)
            prefetch(diagonal, nodes[later, row], 1)
            start = indptr[np.uint64(max(nodes[soon, row], 0))]
            prefetch(indices, start, 3)
            prefetch(weights, start, 2)
        for row in range(size):
            if nodes[sample, row] == EMPTY:
                break
            node = np.uint32(nodes[sample, row])
            first, last = indptr[node], indptr[node + np.uint32(1)]
            for column in range(size):
                if column == row:
                    out[sample, row, row] = diagonal[node]
                else:
                    entry = entry_of(indices, first, last, nodes[sample, column])
                    if entry >= 0:
                        out[sample, row, column] = weights[entry]


@portable
def take_from_edges(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, nodes: np.ndarray, out: np.ndarray
) -> None:
    """Give each slot that holds a neighbour of its target that edge's value, and make it EMPTY in `nodes`."""
    count, rounds, size = nodes.shape
    for row in each_group(count):
        for round_ in each_lane(rounds):
            target = nodes[row, round_, 0]
            for slot in range(1, size):
                entry = entry_of(indices, indptr[target], indptr[target + 1], nodes[row, round_, slot])
                if entry >= 0:
                    out[row, round_, slot], nodes[row, round_, slot] = values[entry], EMPTY


def list_rows(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The targets and then the context nodes, and each slot's position in that list. EMPTY masks the target.

    The CPU lists a node once. A GPU lists every slot, since a recorded step needs arrays of a fixed size.
    """
    xp, (count, rounds, size) = library(nodes), nodes.shape
    rows, slots = xp.empty(count + count * rounds * (size - 1), np.int32), xp.empty_like(nodes)
    if xp is np:
        hash_table = np.zeros(1 << nodes.size.bit_length(), np.int32)
        listed = _list_once(nodes, hash_table, rows, slots)
        return rows[:listed], slots
    _list_all(nodes, rows, slots)
    return rows, slots


@portable
def _list_all(nodes: np.ndarray, rows: np.ndarray, slots: np.ndarray) -> None:
    count, rounds, size = nodes.shape
    for row in each_group(count):
        for round_ in each_lane(rounds):
            rows[row], slots[row, round_, 0] = nodes[row, 0, 0], EMPTY
            for slot in range(1, size):
                at = count + (row * rounds + round_) * (size - 1) + slot - 1
                node = nodes[row, round_, slot]
                rows[at] = max(node, 0)
                slots[row, round_, slot] = EMPTY if node == EMPTY else at


@kernel
def _list_once(nodes: np.ndarray, places: np.ndarray, rows: np.ndarray, slots: np.ndarray) -> int:
    """How many rows it listed. `places` is a zeroed hash table, a power of two longer than all the slots."""
    count, rounds, size = nodes.shape
    mask = np.uint64(len(places) - 1)
    listed = count
    for row in range(count):
        rows[row] = nodes[row, 0, 0]
        for round_ in range(rounds):
            for slot in range(size):
                node = nodes[row, round_, slot]
                if slot == 0 or node == EMPTY:
                    slots[row, round_, slot] = EMPTY
                    continue
                at = ((np.uint64(node) * _GOLDEN) >> np.uint64(32)) & mask
                while places[at] and rows[places[at]] != node:
                    at = (at + np.uint64(1)) & mask
                if not places[at]:
                    places[at], rows[listed] = listed, node
                    listed += 1
                slots[row, round_, slot] = places[at]
    return listed
