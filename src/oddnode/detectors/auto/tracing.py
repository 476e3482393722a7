"""Tracing: which payments out of a node carry the money of which payments in.

A passage is one receipt that leaves again in one payment, or a run of events over which the balance rises and
falls back. Its surprise is −log of the number of such passages that chance would give one receipt, at the
node's own pace and with amounts as large as its own or everyone's are, whichever explains more.
"""

import numpy as np

from oddnode.detectors.auto.scales import AT_ONCE, LONG, NEAREST, SEVERAL, SOON
from oddnode.detectors.auto.stamps import FIRST, LEVELS, LEVELS_PER_E, STANDING
from oddnode.detectors.auto.timeline import CASH, Side, scan_statistic, timed_entries
from oddnode.kernels import kernel

WHOLE = 0.8  # of a sum that is passed on: a go-between keeps, or adds, up to about a fifth
SEARCHED = 20  # delays and ratios that a receipt is tried at, in factors of e: about 5 times 4
_MINOR = 0.1  # of the largest payment in a run: smaller ones are the node's ordinary life
_PIECES = 3  # of a split sum that count as evidence, since a batch of payments is one decision
_BUCKET, _BIN = 10, 256  # levels: 2% for looking up a receipt, and about √e for a node's usual sizes
REACH = int(-np.log(WHOLE) * LEVELS_PER_E)

# One event of a passage. Receipts come first, and the first of them `opens` the passage and has its measures:
# `size` is −log of the share of receipts that are as large, and `crowd` how unlikely so many new payers are.
HOP = np.dtype(
    [
        *[("row", "i4"), ("node", "i4"), ("early", "f4"), ("level", "i2"), ("is_out", "?"), ("opens", "?")],
        *[("surprise", "f4"), ("size", "f4"), ("crowd", "f4")],
    ]
)

# One event of the node that is being traced. `side` is 0 for a receipt and 1 for a payment, and `amount` is 0
# for one that cannot be part of a flow. `before` is the sum on each side up to this event.
_MOVE = np.dtype(
    [
        *[("row", "i4"), ("partner", "i4"), ("level", "i4"), ("side", "i4"), ("is_first", "?")],
        *[("early", "f4"), ("late", "f4"), ("amount", "f8"), ("in_before", "f8"), ("out_before", "f8")],
        *[("n_out_before", "i4"), ("pace", "f4"), ("mate", "i4"), ("chance", "f4"), ("is_piece", "?")],
        *[("below", "i4"), ("opener", "i4"), ("best", "f8")],
    ],
    align=True,
)


@kernel
def trace(sent: Side, received: Side, cdf: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The hops of these nodes' passages."""
    n_entries = sent.starts[stop] - sent.starts[start] + received.starts[stop] - received.starts[start]
    hops, room, filled = np.empty(n_entries, HOP), np.empty(0, _MOVE), 0
    latest, sizes = np.zeros(LEVELS // _BUCKET, np.int32), np.zeros(2 * LEVELS // _BIN, np.int32)
    for node in range(start, stop):
        ins, outs = timed_entries(received, node), timed_entries(sent, node)
        if not len(ins) or not len(outs):
            continue
        if len(room) < len(ins) + len(outs):
            room = np.empty(len(ins) + len(outs), _MOVE)
        moves = room[: _merge(ins, outs, room)]
        if not len(moves):
            continue
        n_out = moves[-1].n_out_before + moves[-1].side
        counts = (len(moves) - n_out, n_out)
        life = min(max(moves[-1].late - moves[0].early, LONG), sent.days)
        _set_paces(moves, n_out / life, sent.days)
        _pair(moves, latest, cdf)
        _weigh_pairs(moves, sizes, n_out, cdf)
        _find_runs(moves)
        filled = _list_runs(moves, sizes, counts, life, cdf, node, hops, filled)
        filled = _list_pairs(moves, sizes, counts, cdf, node, hops, filled)
        for move in moves:
            sizes[_bin(move)] = 0
    return hops[:filled]


@kernel
def put_hop(hop: np.record, event: np.record, node: int, is_out: bool) -> None:
    hop.row, hop.node, hop.early, hop.level, hop.is_out = event.row, node, event.early, event.level, is_out
    hop.opens, hop.surprise, hop.size, hop.crowd = False, 0, 0, 0


@kernel
def _merge(ins: np.ndarray, outs: np.ndarray, moves: np.ndarray) -> int:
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
        move.mate, move.chance, move.is_piece = -1, 1, False
        sum_in, sum_out = sum_in + move.amount * (not is_out), sum_out + move.amount * is_out
        filled, n_out = filled + 1, n_out + is_out
    return filled


@kernel
def _set_paces(moves: np.ndarray, mean: float, days: float) -> None:
    """Payments a day around each one, and no fewer than the `mean`, so that a busy spell is no evidence."""
    first, last = 0, 0
    for move in moves:
        while moves[first].early < move.early - SOON:
            first += 1
        while last + 1 < len(moves) and moves[last + 1].early <= move.early + SOON:
            last += 1
        count = moves[last].n_out_before + moves[last].side - moves[first].n_out_before
        move.pace = max(count / (min(move.late + SOON, days) - max(move.early - SOON, 0)), mean)


@kernel
def _tries(came: np.record, went: np.record) -> float:
    """How many payments the node makes in the time from this receipt to this payment."""
    return max(went.pace * (went.late - came.early + AT_ONCE), went.n_out_before - came.n_out_before)


@kernel
def _is_refund(came: np.record, went: np.record) -> bool:
    return came.partner == went.partner != CASH


@kernel
def _pair(moves: np.ndarray, latest: np.ndarray, cdf: np.ndarray) -> None:
    """Match each payment with the receipt that chance explains worst, if amounts were like everyone's.

    `latest` has the last receipt of each size. So no number of events in between hides one, or costs time.
    """
    for at, went in enumerate(moves):
        if not went.amount:
            continue
        if not went.side:
            latest[went.level // _BUCKET] = at
            continue
        for bucket in range((went.level - REACH) // _BUCKET, (went.level + REACH) // _BUCKET + 1):
            if latest[bucket] >= at:  # an earlier node's
                continue
            came = moves[latest[bucket]]
            if came.level // _BUCKET != bucket or came.side or went.late - came.early > LONG:
                continue
            as_close = cdf[max(came.level, went.level) + 1] - cdf[min(came.level, went.level)]
            # To pay out more than came in is the rarer way to be close.
            chance = _tries(came, went) * as_close * (1 if went.level <= came.level else 4)
            if chance < min(came.chance, went.chance) and came.amount and not _is_refund(came, went):
                went.mate, went.chance = latest[bucket], chance
        if went.mate >= 0:
            came = moves[went.mate]
            if came.mate >= 0:
                moves[came.mate].mate = -1
            came.mate, came.chance = at, went.chance


@kernel
def _bin(move: np.record) -> int:
    return move.side * (LEVELS // _BIN) + move.level // _BIN


@kernel
def _lift(went: np.record, sizes: np.ndarray, n_out: int, cdf: np.ndarray) -> float:
    """How many times as often as others the node pays about this much, and at least 1."""
    own, low = _bin(went), went.level // _BIN * _BIN
    near = sizes[own] / (cdf[low + _BIN] - cdf[low])
    wide = (sizes[own - 1] + sizes[own] + sizes[own + 1]) / (cdf[low + 2 * _BIN] - cdf[low - _BIN])
    return max(near / n_out, wide / n_out, 1.0)


@kernel
def _as_large(move: np.record, sizes: np.ndarray, count: int, cdf: np.ndarray) -> float:
    """The share of events that are as large: the node's own `count` on that side, or everyone's if more."""
    own, level, larger = _bin(move), move.level // _BIN * _BIN, 0
    while level < LEVELS and cdf[level] < cdf[-1]:
        own, level, larger = own + 1, level + _BIN, larger + sizes[own]
    return max(larger / count, 1 - cdf[move.level])


@kernel
def _weigh_pairs(moves: np.ndarray, sizes: np.ndarray, n_out: int, cdf: np.ndarray) -> None:
    """Keep the pairs that the node's own sizes don't explain, and count all other events in `sizes`.

    A mule's payments would otherwise be each other's precedent.
    """
    for move in moves:
        sizes[_bin(move)] += 1
    for went in moves:
        if went.side and went.mate >= 0:
            sizes[_bin(went)] -= 1
            if went.chance * _lift(went, sizes, n_out, cdf) * SEARCHED > 2:
                moves[went.mate].mate, went.mate = -1, -1
            sizes[_bin(went)] += 1
    for move in moves:
        sizes[_bin(move)] -= move.mate >= 0
    for went in moves:
        if went.side and went.mate >= 0:
            went.chance *= _lift(went, sizes, n_out, cdf)


@kernel
def _find_runs(moves: np.ndarray) -> None:
    """Choose runs, without overlap, over which about as much leaves as came. Each one's end names its `opener`.

    Receipts that are not yet spent form a stack. A run is worth what passes less what stays, as in FlowScope
    (Li et al. 2020), and more if it is brief. `best` is the most that the runs up to an event are worth.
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
    return (0, 0) if _is_refund(came, went) else (n_in, n_out)


@kernel
def _measure_run(
    run: np.ndarray, sizes: np.ndarray, counts: tuple[int, int], life: float, cdf: np.ndarray
) -> tuple[float, float, float]:
    """Its surprise, size and crowd. All are 0 if its pieces are better explained in pairs."""
    n_in, n_out = _mark_pieces(run)
    if n_in + n_out <= 2 or not n_in or not n_out:
        return 0.0, 0.0, 0.0
    for move in run:
        sizes[_bin(move)] -= move.is_piece and move.mate < 0
    first, last = run[0], run[-1]
    rarity_in, rarity_out, in_pairs, n_payers, gathered_by = 0.0, 0.0, 0.0, 0, first.late
    for move in run:
        if move.is_piece and move.side:
            rarity_out -= np.log(_as_large(move, sizes, counts[1], cdf)) / n_out
            in_pairs += max(-np.log(move.chance * SEARCHED), 0) if move.mate >= 0 else 0
        elif move.is_piece:
            rarity_in -= np.log(_as_large(move, sizes, counts[0], cdf)) / n_in
            n_payers, gathered_by = n_payers + move.is_first, move.late
    for move in run:
        sizes[_bin(move)] += move.is_piece and move.mate < 0
    passed = (last.out_before + last.amount - first.out_before) / (last.in_before - first.in_before)
    # The more pieces there are, the more ways there are for the sums to meet.
    as_close = min((abs(np.log(passed)) + _BUCKET / LEVELS_PER_E) * (n_in + n_out - 1), 1)
    surprise = min(n_out, _PIECES) * (rarity_out - np.log(_tries(first, last))) - np.log(as_close)
    crowd = 0.0
    if n_payers >= SEVERAL:
        crowd = scan_statistic(n_payers - 1, counts[0] - 1, (gathered_by - first.early + AT_ONCE) / life)
    if max(surprise, crowd) - np.log(SEARCHED) <= in_pairs:
        return 0.0, 0.0, 0.0
    return surprise, rarity_in, crowd


@kernel
def _list_runs(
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
        surprise, size, crowd = _measure_run(run, sizes, counts, life, cdf)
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
        head.opens, head.surprise, head.size, head.crowd = True, surprise, size, crowd
    return filled


@kernel
def _list_pairs(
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
            head.size, filled = -np.log(_as_large(came, sizes, counts[0], cdf)), filled + 2
    return filled
