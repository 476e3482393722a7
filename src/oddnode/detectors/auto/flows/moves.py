"""One node's receipts and payments in one list, as tracing reads them, and the hops that it writes."""

import numpy as np

from oddnode.detectors.auto.scales import AT_ONCE, LONG, SOON
from oddnode.detectors.auto.timeline import CASH, FIRST, LEVELS, LEVELS_PER_E, STANDING
from oddnode.kernels import kernel

WHOLE = 0.8  # of a sum that is passed on: a go-between keeps, or adds, up to about a fifth
REACH = int(-np.log(WHOLE) * LEVELS_PER_E)  # the same in levels
SAME = LEVELS_PER_E // 50  # levels: sums within 2% are the same, since fees and rounding move them so far
BIN = 256  # levels: a node's usual amounts are known to about a factor of √e
DOUBT = 0.25  # a pair that chance gives more often is none, and so is part of the node's habit
SEARCHED = 25  # delays and ratios that a receipt is tried at: each spans about five factors of e
FLATTERY = SEARCHED**0.5  # how much closer the best of those is than a match that was named in advance

# One event of a passage. Receipts come first, and the first of them `opens` the passage and has its measures.
HOP = np.dtype(
    [
        ("row", "i4"),
        ("node", "i4"),
        ("early", "f4"),
        ("level", "i2"),
        ("is_out", "?"),
        ("opens", "?"),
        ("surprise", "f4"),  # −log of the number of such passages that chance gives one receipt
        ("rarity", "f4"),  # −log of the share of receipts that are as large
        ("crowd", "f4"),  # the scan statistic of its new payers
    ]
)

MOVE = np.dtype(
    [
        ("amount", "f8"),  # 0 if it cannot be part of a flow
        ("in_before", "f8"),  # the sum of the earlier receipts,
        ("out_before", "f8"),  # that of the earlier payments,
        ("n_out_before", "i4"),  # and their number
        ("row", "i4"),
        ("partner", "i4"),
        ("level", "i4"),
        ("early", "f4"),
        ("late", "f4"),
        ("pace", "f4"),
        ("side", "i1"),  # 0 for a receipt, 1 for a payment
        ("is_first", "?"),
        ("is_piece", "?"),  # of a run
        ("mate", "i4"),  # the other move of its pair, or -1,
        ("chance", "f4"),  # and the number of such pairs that chance gives
        ("below", "i4"),  # the receipt before: first of its size, and later of those that are unspent
        ("opener", "i4"),  # of the run that it ends, or -1
        ("best", "f8"),  # the most that the runs up to here are worth
    ],
    align=True,
)


@kernel
def put_hop(hop: np.record, event: np.record, node: int, is_out: bool) -> None:
    hop.row, hop.node, hop.early, hop.level, hop.is_out = event.row, node, event.early, event.level, is_out
    hop.opens, hop.surprise, hop.rarity, hop.crowd = False, 0, 0, 0


@kernel
def merge(ins: np.ndarray, outs: np.ndarray, moves: np.ndarray) -> int:
    """List the events that have amounts in order of time, receipts first at a tie, and count them."""
    read_in, read_out, filled, n_out, sum_in, sum_out = 0, 0, 0, 0, 0.0, 0.0
    while read_in < len(ins) or read_out < len(outs):
        is_out = read_in == len(ins) or (read_out < len(outs) and outs[read_out].early < ins[read_in].early)
        entry, move = outs[read_out] if is_out else ins[read_in], moves[filled]
        read_in, read_out = read_in + (not is_out), read_out + is_out
        if entry.level < 0:
            continue
        move.row, move.partner, move.level, move.side = entry.row, entry.partner, entry.level, is_out
        move.early, move.late, move.is_first = entry.early, entry.late, entry.tie & FIRST != 0
        move.amount = 0 if entry.tie & STANDING else np.exp((entry.level - LEVELS / 2) / LEVELS_PER_E)
        move.in_before, move.out_before, move.n_out_before = sum_in, sum_out, n_out
        move.mate, move.chance, move.is_piece = -1, DOUBT, False
        sum_in, sum_out = sum_in + move.amount * (not is_out), sum_out + move.amount * is_out
        filled, n_out = filled + 1, n_out + is_out
    return filled


@kernel
def life_of(events: np.ndarray, days: float) -> float:
    """The time over which a node was active. One whose whole life is one episode still has a pace to beat."""
    return min(max(events[-1].late - events[0].early, LONG), days)


@kernel
def days_around(event: np.record, days: float) -> float:
    """How much of the log is within SOON of an event."""
    return min(event.late + SOON, days) - max(event.early - SOON, 0)


@kernel
def set_paces(moves: np.ndarray, mean: float, days: float) -> None:
    """Payments a day around each one, and no fewer than the `mean`, so that a busy spell is no evidence."""
    first, last = 0, 0
    for move in moves:
        while moves[first].early < move.early - SOON:
            first += 1
        while last + 1 < len(moves) and moves[last + 1].early <= move.early + SOON:
            last += 1
        count = moves[last].n_out_before + moves[last].side - moves[first].n_out_before
        move.pace = max(count / days_around(move, days), mean)


@kernel
def tries(came: np.record, went: np.record) -> float:
    """How many payments the node makes in the time from this receipt to this payment."""
    return max(went.pace * (went.late - came.early + AT_ONCE), went.n_out_before - came.n_out_before)


@kernel
def is_refund(came: np.record, went: np.record) -> bool:
    return came.partner == went.partner != CASH


@kernel
def size_bin(move: np.record) -> int:
    return move.side * (LEVELS // BIN) + move.level // BIN


@kernel
def as_large(move: np.record, sizes: np.ndarray, count: int, cdf: np.ndarray) -> float:
    """The share of events that are as large: everyone's, raised as far as the node's own run larger.

    It has `count` events on that side. Those down to e⁻² of this one show it too, as the largest are few.
    """
    place = move.level // BIN
    while cdf[(place + 1) * BIN] < 1:
        place += 1
    larger, lift = 0, 1.0
    while place * BIN > move.level - 2 * LEVELS_PER_E:
        larger += sizes[size_bin(move) + place - move.level // BIN]
        lift, place = max(lift, larger / count / (1 - cdf[place * BIN])), place - 1
    return min(lift * (1 - cdf[move.level]), 1)
