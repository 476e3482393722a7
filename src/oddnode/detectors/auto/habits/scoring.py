"""The one pass that judges each event against its node's summary, and then adds it to that.

Each measure becomes an e-value, whose mean is at most 1 for ordinary events. Those of one family may depend
on each other, and are averaged. Within a family, a node's odd events add up to a run, as in CUSUM. Then the
families are multiplied, each with an even chance of having a part in it.
"""

import numpy as np

from oddnode.detectors.auto.habits.summary import (
    AMOUNT,
    CATEGORY,
    FAILURE,
    FAMILIES,
    FLOOD,
    GRID,
    HOUR,
    LEAP,
    N_MEASURES,
    N_RUNS,
    N_SIZES,
    N_SUMMED,
    PACE,
    PAIR_PACE,
    PARTNER,
    PAST,
    SETTLED,
    SLOTS,
    WIDTHS,
    Actions,
    Peers,
)
from oddnode.detectors.auto.scales import SOON
from oddnode.kernels import kernel

_MEMORY = 256  # events, or days for the pace, after which the past counts for 1 / e
_PEER_EVENTS = 4  # of its own, which the peers' spread counts as
_CLIP = 2.5  # deviations: no more of an outlier joins the past, so a spree does not become its own precedent
_LONGEST_RUN = 100  # of which several multiply without overflow
_SAME_AMOUNT = 0.1  # on a log scale: a standing order repeats within this


@kernel
def judge(actions: Actions, peers: Peers, pasts: np.ndarray, details: np.ndarray) -> np.ndarray:
    """Each event's surprise, or −∞ if it is not judged. `pasts` is updated.

    It has a record for each node or, if each node's events are together, a single one for all in turn.
    Likewise `details` has one for each event, or a single one.
    """
    evidence, blank, latest = np.full(len(actions.nodes), -np.inf, np.float32), np.zeros(1, PAST), -1
    for at in range(len(actions.nodes)):
        node = actions.nodes[at]
        if node < 0:
            continue
        if len(pasts) == 1 and node != latest and latest >= 0:
            pasts[0] = blank[0]
        past, detail, latest = pasts[min(node, len(pasts) - 1)], details[min(at, len(details) - 1)], node
        time = actions.times[at]
        if not past.events:
            past.first = past.last = past.day_began = time
            past.largest = -np.inf
        gap, detail.earlier = max(time - past.last, 0), past.events
        for measure in range(N_MEASURES):
            detail.measures[measure] = np.nan
        is_standing_order = _meet(past, detail, actions, at)
        stream, failed = actions.streams[at], actions.failed[at]
        is_same_row = past.events > 0 and gap == 0 and stream > 0 and stream != past.stream
        if not is_same_row:  # of which a further link adds only its identifier
            _pace(past, detail, peers, time, gap)
            _amounts(past, detail, peers, actions, at, is_standing_order)
            _hour_and_outcome(past, detail, peers, actions.hours[at], failed)
            for column in range(actions.keys.shape[1]):
                if len(details) > 1:
                    _note_commonest(past, detail, column)
                if actions.keys[at, column]:
                    _category(past, detail, peers, actions, at, column)
            past.events += 1
        past.last, past.stream = max(time, past.last), stream
        detail.age = int(past.weights[PACE] > 0) + int(past.weights[PACE] > SETTLED - 1)
        log_e_value = _weigh(past, detail, peers, gap, failed, CATEGORY + actions.keys.shape[1])
        evidence[at] = (log_e_value - peers.origin) / peers.unit
    return evidence


@kernel
def _weigh(
    past: np.record, detail: np.record, peers: Peers, gap: float, failed: bool, n_measures: int
) -> float:
    """An event's own evidence and, as far as it is odd itself, that of the run before it."""
    _average_families(detail, peers, n_measures)
    own = with_runs = pace = (1 + detail.families[N_RUNS]) / 2
    decay, is_running = np.exp(-gap / SOON), False
    for family in range(N_RUNS):
        odds = in_run = detail.families[family]
        carried = past.runs[family] * (decay if family < N_SUMMED else decay / 2)
        if carried > 0:
            in_run *= np.exp(min(carried * odds / (1 + odds), _LONGEST_RUN))
        if carried > 0 or odds > 1:
            past.runs[family] = max(carried + np.log(odds), 0)
        own, with_runs = own * (1 + odds) / 2, with_runs * (1 + in_run) / 2
        detail.runs[family], is_running = past.runs[family], is_running or carried > 1
    past.got_through = (past.got_through and is_running) or (not failed and own > np.e * pace)
    detail.own, total = np.log(own), np.log(with_runs)
    # Anyone can try a node's name. Until something odd succeeds, that is half as much against the node.
    return min(total, total / 2) if failed and not past.got_through else total


@kernel
def _average_families(detail: np.record, peers: Peers, n_measures: int) -> None:
    """Each family's e-value is the mean of its measures', or 1 if none applies."""
    for family in range(N_RUNS + 1):
        detail.families[family], detail.members[family] = 0, 0
    for measure in range(n_measures):
        place = detail.measures[measure] * GRID
        if place >= 0 and peers.e_values[detail.age, measure, 0] > 0:
            step = min(int(place), peers.e_values.shape[2] - 2)
            low = peers.e_values[detail.age, measure, step]
            high = peers.e_values[detail.age, measure, step + 1]
            detail.families[FAMILIES[measure]] += low + (high - low) * min(place - step, 1)
            detail.members[FAMILIES[measure]] += 1
    for family in range(N_RUNS + 1):
        members = detail.members[family]
        detail.families[family] = detail.families[family] / members if members else 1


@kernel
def _meet(past: np.record, detail: np.record, actions: Actions, at: int) -> bool:
    """Judge the counterparty. Return whether the node paid it the same amount on an earlier day."""
    partner, slot = actions.partners[at] + 2, 0
    while slot < SLOTS and past.partners[slot] != partner and past.partners[slot] != 0:
        slot += 1
    slot = (
        slot if slot < SLOTS else _least(past.partner_times)
    )  # forget the one that it has not met for longest
    is_new = past.partners[slot] != partner
    if is_new:
        past.partners[slot], past.partner_recent[slot], past.partner_amounts[slot] = partner, 0, np.nan
    stream, keep = actions.streams[at], 1 - 1 / SLOTS
    detail.measures[PARTNER] = np.log((past.met[stream] + 1) / (past.met_new[stream] + 1)) if is_new else 0
    past.met[stream], past.met_new[stream] = keep * past.met[stream] + 1, keep * past.met_new[stream] + is_new
    time, amount = actions.times[at] - past.first, actions.amounts[at, AMOUNT]
    gap = max(time - past.partner_times[slot], 0)
    past.partner_recent[slot] = _decayed(past.partner_recent[slot], gap / WIDTHS[1]) + 1
    detail.sizes[PAIR_PACE] = np.log(past.partner_recent[slot]) if past.partner_recent[slot] > 1 else 0
    is_standing_order = gap > SOON and abs(amount - past.partner_amounts[slot]) < _SAME_AMOUNT
    past.partner_times[slot], past.partner_amounts[slot] = time, amount
    return is_standing_order


@kernel
def _decayed(count: float, widths: float) -> float:
    return count * np.exp(-widths) if widths < 8 and count > 0 else 0.0


@kernel
def _pace(past: np.record, detail: np.record, peers: Peers, time: float, gap: float) -> None:
    """Recent events, against the node's busiest moments on earlier days."""
    for at in range(len(WIDTHS)):
        past.recent[at] = _decayed(past.recent[at], gap / WIDTHS[at]) + 1
        detail.sizes[PACE + at] = np.log(past.recent[at]) if past.recent[at] > 1 else 0
    is_new_day = time - past.day_began >= 1
    past.day_began = time if is_new_day else past.day_began
    for size in range(PACE, N_SIZES):
        if is_new_day:
            _learn(past, peers, size, past.peaks[size])
            past.records[size] = max(past.records[size] * (1 - 1 / _MEMORY), past.peaks[size])
            past.peaks[size] = 0
        _compare(past, detail, peers, size)
        over_record = max(detail.sizes[size] - past.records[size], 0) / np.sqrt(peers.variances[size])
        # A pace that the node has reached before is no news, as on each pay day but the first.
        detail.measures[size] = min(detail.measures[size], _CLIP + over_record)
        past.peaks[size] = max(past.peaks[size], detail.sizes[size])
    spread = np.sqrt(peers.variances[PAIR_PACE] * (1 + 1 / peers.pulls[PAIR_PACE]))
    detail.measures[FLOOD] = max(detail.sizes[PAIR_PACE] - peers.means[PAIR_PACE], 0) / spread


@kernel
def _amounts(
    past: np.record, detail: np.record, peers: Peers, actions: Actions, at: int, is_standing_order: bool
) -> None:
    for size in range(PACE):
        detail.sizes[size] = amount = actions.amounts[at, size]
        if not np.isnan(amount):
            _compare(past, detail, peers, size)
            if size == AMOUNT:
                mean, _, widening = _expected(past, peers, size)
                detail.measures[LEAP] = max(amount - mean, 0) / np.sqrt(peers.variances[size] * widening)
            if is_standing_order:
                detail.measures[size] = detail.measures[LEAP] = 0
            if not actions.failed[at]:
                _learn(past, peers, size, amount)
    if past.weights[AMOUNT] > 1:
        detail.usual_sizes[AMOUNT] = min(detail.usual_sizes[AMOUNT], past.largest)
    if actions.amounts[at, AMOUNT] > past.largest:
        past.largest = actions.amounts[at, AMOUNT]


@kernel
def _expected(past: np.record, peers: Peers, size: int) -> tuple[float, float, float]:
    """The node's mean and variance, both drawn to its peers', and how the mean's error widens that."""
    per_weight = 1 / (past.weights[size] + peers.pulls[size])
    mean = (past.sums[size] + peers.pulls[size] * peers.means[size]) * per_weight
    squares = 2 * past.squares[size] + _PEER_EVENTS * peers.variances[size]
    variance = max(squares / (past.weights[size] + _PEER_EVENTS), peers.variances[size] / 2)
    return mean, variance, 1 + per_weight


@kernel
def _compare(past: np.record, detail: np.record, peers: Peers, size: int) -> None:
    mean, variance, widening = _expected(past, peers, size)
    deviation = np.sqrt(variance * widening)
    detail.measures[size] = max(detail.sizes[size] - mean, 0) / deviation
    detail.usual_sizes[size] = mean + 2 * deviation


@kernel
def _learn(past: np.record, peers: Peers, size: int, value: float) -> None:
    mean, variance, widening = _expected(past, peers, size)
    reach, keep = _CLIP * np.sqrt(variance * widening), 1 - 1 / _MEMORY
    change = value - mean if past.weights[size] < _PEER_EVENTS - 1 else min(max(value - mean, -reach), reach)
    past.weights[size] = keep * past.weights[size] + 1
    past.sums[size] = keep * past.sums[size] + mean + change
    past.squares[size] = keep * past.squares[size] + max(change, 0) ** 2 / widening


@kernel
def _surprise(count: float, total: float, share: float, pull: float) -> float:
    """−log of the chance of a value that the node had `count` of `total` times, and peers in a `share`."""
    return np.log((total + pull) / (count + pull * share))


@kernel
def _hour_and_outcome(past: np.record, detail: np.record, peers: Peers, hour: int, failed: bool) -> None:
    if hour >= 0:
        share = peers.hour_shares[hour]
        detail.measures[HOUR] = _surprise(past.hours[hour], past.events, share, peers.pulls[HOUR])
        past.hours[hour] += 1
    detail.measures[FAILURE] = 0
    if failed:
        detail.measures[FAILURE] = _surprise(
            past.failures, past.events, peers.failure_share, peers.pulls[FAILURE]
        )
        past.failures += 1


@kernel
def _category(
    past: np.record, detail: np.record, peers: Peers, actions: Actions, at: int, column: int
) -> None:
    """A value that finds no slot takes that of the rarest, and its count, as in the Space-Saving sketch."""
    key, total, slot = actions.keys[at, column], past.column_counts[column], 0
    while slot < SLOTS and past.value_keys[slot] != key and past.value_keys[slot] != 0:
        slot += 1
    count = min(past.value_counts[slot], total) if slot < SLOTS else 0
    pull = peers.pulls[CATEGORY + column]
    detail.measures[CATEGORY + column] = _surprise(count, total, actions.shares[at, column], pull)
    if not actions.failed[at]:  # which need not be the node's own doing
        slot = slot if slot < SLOTS else _least(past.value_counts)
        past.value_keys[slot], past.value_columns[slot] = key, column
        past.value_counts[slot] += 1
        past.column_counts[column] += 1


@kernel
def _note_commonest(past: np.record, detail: np.record, column: int) -> None:
    most = 0.0
    for slot in range(SLOTS):
        if past.value_columns[slot] == column and past.value_counts[slot] > most:
            most, detail.usual_keys[column] = past.value_counts[slot], past.value_keys[slot]
    detail.usual_shares[column] = most / max(past.column_counts[column], 1)


@kernel
def _least(values: np.ndarray) -> int:
    """The place of the first of the smallest."""
    place, least = 0, values[0]
    for at in range(SLOTS):
        if values[at] < least:
            place, least = at, values[at]
    return place
