"""Pairs: one receipt that leaves again in one payment."""

import numpy as np

from oddnode.detectors.auto.flows.moves import (
    BIN,
    DOUBT,
    REACH,
    SAME,
    SEARCHED,
    as_large,
    is_refund,
    put_hop,
    size_bin,
    tries,
)
from oddnode.detectors.auto.scales import LONG, NEAREST
from oddnode.kernels import kernel

_RARER = 4  # how much rarer it is for a go-between to add to a sum than to keep part of it


@kernel
def pair(moves: np.ndarray, latest: np.ndarray, cdf: np.ndarray) -> None:
    """Match each payment with the receipt that chance explains worst, if amounts were like everyone's.

    `latest` has the last receipt of each size, or -1. So other events in between cost nothing. The one
    before it is looked at only if it is taken.
    """
    oldest = 0
    for at, went in enumerate(moves):
        if not went.amount:
            continue
        if not went.side:
            went.below, latest[went.level // SAME] = latest[went.level // SAME], at
            continue
        while oldest < at and went.late - moves[oldest].early > LONG:
            oldest += 1
        for newest in latest[(went.level - REACH) // SAME : (went.level + REACH) // SAME + 1]:
            receipt, n_taken = newest, 0
            while receipt >= oldest and n_taken < NEAREST:
                came = moves[receipt]
                as_close = cdf[max(came.level, went.level) + 1] - cdf[min(came.level, went.level)]
                chance = tries(came, went) * as_close * (1 if went.level <= came.level else _RARER)
                if chance < min(came.chance, went.chance) and not is_refund(came, went):
                    went.mate, went.chance = receipt, chance
                receipt, n_taken = came.below if came.mate >= 0 else -1, n_taken + 1
        if went.mate >= 0:
            came = moves[went.mate]
            if came.mate >= 0:
                moves[came.mate].mate = -1
            came.mate, came.chance = at, went.chance
    for move in moves:
        latest[move.level // SAME] = -1


@kernel
def _lift(went: np.record, sizes: np.ndarray, n_out: int, cdf: np.ndarray) -> float:
    """How many times as often as others the node pays about this much, and at least 1. Once is no habit."""
    own, low = size_bin(went), went.level // BIN * BIN
    near = (sizes[own] - 1) / (cdf[low + BIN] - cdf[low])
    wide = (sizes[own - 1] + sizes[own] + sizes[own + 1] - 1) / (cdf[low + 2 * BIN] - cdf[low - BIN])
    return max(near / n_out, wide / n_out, 1.0)


@kernel
def weigh_pairs(moves: np.ndarray, sizes: np.ndarray, n_out: int, cdf: np.ndarray) -> None:
    """Keep the pairs that the node's own sizes don't explain, and count all other events in `sizes`.

    A mule's payments would otherwise be each other's precedent.
    """
    for move in moves:
        sizes[size_bin(move)] += 1
    for went in moves:
        if went.side and went.mate >= 0 and went.chance * _lift(went, sizes, n_out, cdf) > DOUBT:
            moves[went.mate].mate, went.mate = -1, -1
    n_others = n_out
    for move in moves:
        sizes[size_bin(move)] -= move.mate >= 0
        n_others -= move.side and move.mate >= 0
    for went in moves:
        if went.side and went.mate >= 0:
            went.chance *= _lift(went, sizes, n_others + 1, cdf)


@kernel
def list_pairs(
    moves: np.ndarray,
    sizes: np.ndarray,
    counts: tuple[int, int],
    cdf: np.ndarray,
    node: int,
    hops: np.ndarray,
    filled: int,
) -> int:
    for went in moves:
        if went.side and went.mate >= 0 and went.chance * SEARCHED < 1:
            came, head = moves[went.mate], hops[filled]
            put_hop(head, came, node, came.side == 1)
            put_hop(hops[filled + 1], went, node, went.side == 1)
            head.opens, head.surprise = True, -np.log(went.chance)
            head.rarity, filled = -np.log(as_large(came, sizes, counts[0], cdf)), filled + 2
    return filled
