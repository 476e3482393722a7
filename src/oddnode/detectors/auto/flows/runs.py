"""Runs: events over which a node's balance rises and falls back, as when a sum is split or merged."""

import numpy as np

from oddnode.detectors.auto.flows.moves import (
    FLATTERY,
    SAME,
    SEARCHED,
    WHOLE,
    as_large,
    is_refund,
    put_hop,
    size_bin,
    tries,
)
from oddnode.detectors.auto.scales import AT_ONCE, LONG, NEAREST, SEVERAL
from oddnode.detectors.auto.timeline import LEVELS_PER_E, scan_statistic
from oddnode.kernels import kernel

_MINOR = 0.1  # of the largest payment in a run: smaller ones are the node's ordinary life
_PIECES = 3  # of one receipt that count as evidence, since a batch of payments is one decision


@kernel
def find_runs(moves: np.ndarray) -> None:
    """Choose runs, without overlap, over which about as much leaves as came.

    Receipts that are not yet spent form a stack. A run is worth what passes less what stays, as in FlowScope
    (Li et al. 2020), and more if it is brief.
    """
    top = -1
    for at, move in enumerate(moves):
        move.opener, move.best = -1, moves[at - 1].best if at else 0
        if not move.amount:
            continue
        if not move.side:
            move.below, top = top, at
            continue
        opener, n_unspent = top, 0
        while opener >= 0 and n_unspent < NEAREST and move.late - moves[opener].early <= LONG:
            came = moves[opener]
            sum_in, sum_out = move.in_before - came.in_before, move.out_before + move.amount - came.out_before
            if sum_out < WHOLE * sum_in:
                break
            if WHOLE * sum_out <= sum_in:
                # It falls so gently that a late last piece is still worth waiting for.
                brevity = np.log(LONG * LONG / (move.late - came.early + AT_ONCE))
                worth = (min(sum_in, sum_out) - abs(sum_in - sum_out)) * brevity
                if came.best + worth > move.best:
                    move.opener, move.best = opener, came.best + worth
            if sum_out >= sum_in and opener == top:
                top = came.below
            else:
                n_unspent += 1
            opener = came.below


@kernel
def _mark_pieces(run: np.ndarray) -> tuple[int, int]:
    """Mark the events that carry a run's money, and count those in and out. A refund has none."""
    came, went = run[0], run[-1]
    for move in run:
        if move.side and move.amount > went.amount:
            went = move
        elif not move.side and move.amount > came.amount:
            came = move
    n_in, n_out = 0, 0
    for move in run:
        move.is_piece = move.amount >= _MINOR * (went if move.side else came).amount
        n_in, n_out = n_in + (move.is_piece and not move.side), n_out + (move.is_piece and move.side)
    return (0, 0) if is_refund(came, went) else (n_in, n_out)


@kernel
def _crowd(run: np.ndarray, n_receipts: int, life: float) -> float:
    """How unlikely so many new payers are in so short a time. Equal payments are dues, and count once."""
    n_payers, latest = 0, run[0]
    for move in run:
        if move.is_piece and not move.side:
            is_due = n_payers > 0 and move.level == latest.level
            n_payers, latest = n_payers + (move.is_first and not is_due), move
    if n_payers < SEVERAL:
        return 0.0
    span = max(latest.late - run[0].early, 1)  # a day, since every trade has its busy hours
    return scan_statistic(n_payers - 1, n_receipts - 1, span / life)


@kernel
def _as_close(ratio: float, level: int, cdf: np.ndarray) -> float:
    """The chance that a last payment of this level brings the sums so close. Where all are alike, it is 1."""
    gap = int(abs(np.log(ratio)) * LEVELS_PER_E) + SAME
    return max(gap / LEVELS_PER_E, (cdf[level + gap] - cdf[level]) / (1 - cdf[level]))


@kernel
def _measure_run(
    run: np.ndarray, sizes: np.ndarray, counts: tuple[int, int], life: float, cdf: np.ndarray
) -> tuple[float, float, float]:
    """Its surprise, rarity and crowd. All are 0 if its pieces are better explained in pairs."""
    n_in, n_out = _mark_pieces(run)
    if n_in + n_out <= 2 or not n_in or not n_out:
        return 0.0, 0.0, 0.0
    for move in run:
        sizes[size_bin(move)] -= move.is_piece and move.mate < 0
    first, last = run[0], run[-1]
    rarity_in, rarity_out, in_pairs = 0.0, 0.0, 0.0
    for move in run:
        if move.is_piece and move.side:
            rarity_out -= np.log(as_large(move, sizes, counts[1], cdf)) / n_out
            if move.mate >= 0 and move.chance * SEARCHED < 1:
                in_pairs -= np.log(move.chance * FLATTERY)
        elif move.is_piece:
            rarity_in -= np.log(as_large(move, sizes, counts[0], cdf)) / n_in
    for move in run:
        sizes[size_bin(move)] += move.is_piece and move.mate < 0
    sum_in, sum_out = last.in_before - first.in_before, last.out_before + last.amount - first.out_before
    # The more pieces there are, the more ways there are for the sums to meet.
    as_close = min(_as_close(sum_out / sum_in, last.level, cdf) * (n_in + n_out - 1), 1)
    surprise = min(n_out, max(n_in, _PIECES)) * (rarity_out - np.log(tries(first, last))) - np.log(as_close)
    crowd = _crowd(run, counts[0], life)
    if max(surprise, crowd) <= max(in_pairs + np.log(FLATTERY), np.log(SEARCHED)):
        return 0.0, 0.0, 0.0
    return surprise, rarity_in, crowd


@kernel
def list_runs(
    moves: np.ndarray,
    sizes: np.ndarray,
    counts: tuple[int, int],
    life: float,
    cdf: np.ndarray,
    node: int,
    hops: np.ndarray,
    filled: int,
) -> int:
    """Add the hops of the runs that are passages, and undo the pairs that share an event with one."""
    last = len(moves) - 1
    while last > 0:
        opener = moves[last].opener
        run, last = moves[opener : last + 1], (last if opener < 0 else opener) - 1
        if opener < 0 or len(run) <= 2:
            continue
        surprise, rarity, crowd = _measure_run(run, sizes, counts, life, cdf)
        if not (surprise or crowd):
            continue
        head = hops[filled]
        for side in range(2):
            for move in run:
                if move.is_piece and move.side == side:
                    put_hop(hops[filled], move, node, side == 1)
                    filled += 1
                    if move.mate >= 0:
                        moves[move.mate].chance, move.chance = 1, 1
        head.opens, head.surprise, head.rarity, head.crowd = True, surprise, rarity, crowd
    return filled
