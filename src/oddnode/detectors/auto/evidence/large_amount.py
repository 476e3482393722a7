"""Large amount: an event far above what the node's peers ever reach, or far above the node's own median.

Unlike a habit, it has hindsight: a card that was stolen on its first day stands out from its later life.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from oddnode.detectors.auto.calibration import FEWEST_PEERS, Measure, quantiles
from oddnode.detectors.auto.evidence.wording import name_of
from oddnode.detectors.auto.habits.reading import log_sizes
from oddnode.detectors.auto.scales import SAMPLE, SEVERAL
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.stamps import or_empty
from oddnode.detectors.result import Sign
from oddnode.engine.scratch import allocate
from oddnode.engine.workers import stacked
from oddnode.graph import Events
from oddnode.graph.batches import fill
from oddnode.graph.events import FAILED, NO_SOURCE, NO_TARGET, REVERSAL
from oddnode.kernels import kernel
from oddnode.kernels.lanes import AHEAD, prefetch
from oddnode.spelling import clip, counted, spell
from oddnode.storage import Tree

# On a log scale, as all sizes here are.
_PARETO_UNIT = 1.0  # Zipf's law, which the sizes of firms follow, and so may their payments
_OWN_UNIT = 0.1  # prices vary by a tenth, however regular a node is
_SPREADS = 6  # steps from the median to the 85th percentile, which a heavy tail passes once in 3,000
_FAR_ABOVE = np.log(4)  # times a node's own median: less is a big day's shopping
_MEDIAN_OF = 31  # events of a node, spread over its life
_LARGEST_SIZE = 60  # that joins a total, which then stays finite in 32 bits
_REPEATED = 3  # events: one or two may be a car and its insurance

# Of one node's events at one end. `top` are the largest in falling order, and `rows` theirs.
_SIZES = np.dtype(
    [("count", "i4"), ("median", "f4"), ("total", "f4"), ("top", "f4", _REPEATED), ("rows", "i4", _REPEATED)]
)


class _Column(NamedTuple):
    """One of the events' numbers. A size is the log of how many times its relation's median a value is."""

    name: str
    medians: np.ndarray
    sent: np.ndarray
    received: np.ndarray


class LargeAmount(Kind):
    name, meaning = "large_amount", "has events that are far larger than its peers', or than its own"

    def applies(self) -> bool:
        return bool(self.scene.graph.events) and bool(self._names())

    def measure(self, state: Tree) -> dict[str, Measure]:
        self.columns: dict[str, _Column] = {}
        self.rows: dict[str, np.ndarray] = {}
        measures: dict[str, Measure] = {}
        amounts = {relation.amount for relation in self.scene.events.relations}
        self.totals = np.zeros(self.scene.graph.n_nodes, np.float32)  # of amounts, in usual payments
        for name in self._names():
            column = self._column(name)
            largest, self.rows[f"large_{name}"] = self._largest(column)
            against_peers = Measure(largest, _size_class(column, largest), _PARETO_UNIT)
            own = {f"large_{name}": against_peers}
            if name in amounts:  # other numbers get less trust, or twenty of them would drown all else
                own[f"large_{name}"] = against_peers._replace(trust=1)
                self.totals += column.sent["total"] + column.received["total"]
                own |= _against_own_median(column)
            measures |= own
            self.columns |= dict.fromkeys(own, column)
        return measures

    def describe(self, node: int) -> Sign | None:
        measure = self.strongest(node)
        if not self.measures[measure].values[node] > 0:
            return None
        column, events = self.columns[measure], self.scene.events
        if measure in self.rows:
            return self._largest_sign(column, node, int(self.rows[measure][node]))
        rows, largest = events.sent(node), int(column.sent["rows"][node, 0])
        rows = rows if events.marks is None else rows[events.marks[rows] & NO_SOURCE == 0]
        sizes = _sizes(events, column.name, column.medians, rows)
        margin = min(_FAR_ABOVE, 0.99 * self.measures[measure].values[node])  # a little less, for rounding
        rows = rows[sizes >= column.sent["median"][node] + margin]
        median = quantiles(sizes[~np.isnan(sizes)], 0.5)  # the measure's is that of a sample
        in_units = np.exp(median) * column.medians[events.relation_codes[largest]]
        usual = self._spelt(column, largest, float(in_units), 3)
        how_many = f"{counted(len(rows), 'event')} of up to " if len(rows) > 1 else ""
        value = self._spelt(column, largest, events.values[column.name][largest])
        return Sign(f"unusual {clip(column.name)}: sent {how_many}{value} (its own median: {usual})", rows)

    def _largest_sign(self, column: _Column, node: int, row: int) -> Sign:
        events, code = self.scene.events, self.scene.events.relation_codes[row]
        is_sent = events.sources[row] == node
        direction = ("to" if is_sent else "from") if events.relations[code].directed else "with"
        other = events.targets[row] if is_sent else events.sources[row]
        is_cash = events.marks is not None and events.marks[row] & (NO_SOURCE | NO_TARGET)
        whom = "in cash" if is_cash else f"{direction} {name_of(self.scene.graph, other)}"
        value = self._spelt(column, row, events.values[column.name][row])
        usual = spell(float(column.medians[code]))
        return Sign(
            f"unusual value: {clip(column.name)} is {value} {whom} (median of all: {usual})", np.array([row])
        )

    def _spelt(self, column: _Column, row: int, value: float, digits: int = 6) -> str:
        relation = self.scene.events.relations[self.scene.events.relation_codes[row]]
        currency = relation.currency if column.name == relation.amount else ""
        return f"{spell(float(value), digits)} {clip(currency)}".rstrip()

    def _names(self) -> list[str]:
        other_roles = {
            name for relation in self.scene.events.relations for name in (relation.rating, relation.count)
        }
        return [name for name in self.scene.events.values if name not in other_roles]

    def _column(self, name: str) -> _Column:
        events, n_nodes = self.scene.events, self.scene.graph.n_nodes
        medians = _medians(events, name)
        sizes = fill(allocate(len(events), np.float32), partial(_sizes, events, name, medians))
        marks = or_empty(events.marks, np.uint8)
        sent = partial(_summarise, sizes, marks, NO_SOURCE, events.sent_starts, events.by_target[:0])
        received = partial(_summarise, sizes, marks, NO_TARGET, events.received_starts, events.by_target)
        return _Column(name, medians, stacked(sent, n_nodes), stacked(received, n_nodes))

    def _largest(self, column: _Column) -> tuple[np.ndarray, np.ndarray]:
        """The size and row of each node's largest event.

        An event is its sender's, unless such sizes are clearly the receiver's habit. So a large sender does
        not get all its payees flagged, nor a large receiver its payers. But a node that takes part in several
        such events is part of the story, so the third largest at either end counts as its own.
        """
        events, nodes = self.scene.events, np.arange(self.scene.graph.n_nodes)
        busier = np.where(column.sent["count"] >= column.received["count"], column.sent, column.received)
        usual = np.where(busier["count"] > 1, busier["median"], 0)
        sizes, rows = [], []
        for end, is_sender in ((column.sent, True), (column.received, False)):
            for place in range(_REPEATED):
                size, row = end["top"][:, place], end["rows"][:, place]
                senders, receivers = usual[events.sources[row]], usual[events.targets[row]]
                is_receivers = (2 * receivers > size) & (receivers > senders + 1)
                is_own = (is_receivers != is_sender) | (events.sources[row] == events.targets[row])
                sizes.append(np.where(is_own | (place == _REPEATED - 1), size, -np.inf))
                rows.append(row)
        best = np.argmax(sizes, axis=0)
        largest = np.array(sizes)[best, nodes]
        return np.where(largest > -np.inf, largest, np.nan), np.array(rows)[best, nodes]


def _size_class(column: _Column, largest: np.ndarray) -> np.ndarray:
    """2 for the nodes whose usual events are largest, who are each other's peers as firms are, or 1."""
    usual = np.nan_to_num(np.fmax(column.sent["median"], column.received["median"]), nan=-np.inf)
    return 1 + (usual >= np.sort(usual[~np.isnan(largest)])[-FEWEST_PEERS:].min(initial=np.inf))


def _against_own_median(column: _Column) -> dict[str, Measure]:
    """What a node sent. Once is no pattern, so its largest event only orders it, and its third can flag."""
    sent = column.sent
    above = np.where((sent["count"] >= SEVERAL)[:, None], sent["top"] - sent["median"][:, None], np.nan)
    thirds = above[~np.isnan(above[:, -1]), -1]
    middle, high = quantiles(thirds, np.array([0.5, 0.85])) if len(thirds) else (0, 0)
    least = max(_FAR_ABOVE, middle + _SPREADS * (high - middle))
    return {
        f"largest_own_{column.name}": Measure(above[:, 0], None, _OWN_UNIT, least=np.inf, trust=1),
        f"repeated_own_{column.name}": Measure(above[:, -1], None, _OWN_UNIT, least, trust=1),
    }


def _medians(events: Events, name: str) -> np.ndarray:
    """Each relation's median value among a sample of those that are not zero. NaN for a link."""
    step = len(events) // (16 * SAMPLE) + 1
    values, codes = np.abs(events.values[name][::step]), events.relation_codes[::step]
    values, codes = values[values > 0], codes[values > 0]
    counts = np.bincount(codes, minlength=len(events.relations))
    ordered = np.append(values[np.lexsort((values, codes))], np.nan)
    is_known = (counts > 0) & ~np.array([relation.link for relation in events.relations])
    return ordered[np.where(is_known, counts.cumsum() - (counts + 1) // 2, -1)]


def _sizes(events: Events, name: str, medians: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """NaN for an event that has no value, or that moved nothing."""
    sizes = log_sizes(events.values[name][rows]) - np.log(medians)[events.relation_codes[rows]]
    return (
        sizes if events.marks is None else np.where(events.marks[rows] & (FAILED | REVERSAL), np.nan, sizes)
    )


@kernel
def _summarise(
    sizes: np.ndarray,
    marks: np.ndarray,
    absent: int,
    starts: np.ndarray,
    order: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """`order` lists the rows by node, or is empty for their own. `absent` marks those without this end."""
    found, sample = np.zeros(stop - start, _SIZES), np.zeros(_MEDIAN_OF + 1, np.float32)
    for node in range(start, stop):
        own, n_sampled = found[node - start], 0
        step = (starts[node + 1] - starts[node]) // (_MEDIAN_OF + 1) + 1
        for place in range(_REPEATED):
            own.top[place] = -np.inf
        for at in range(starts[node], starts[node + 1]):
            row = order[at] if len(order) else at
            prefetch(sizes, order[min(at + 2 * AHEAD, len(order) - 1)] if len(order) else at, 1)
            size = sizes[row]
            if np.isnan(size) or (len(marks) and marks[row] & absent):
                continue
            if own.count % step == 0:
                place, n_sampled = n_sampled, n_sampled + 1
                while place > 0 and sample[place - 1] > size:
                    sample[place], place = sample[place - 1], place - 1
                sample[place] = size
            own.count, own.total = own.count + 1, own.total + np.exp(min(size, _LARGEST_SIZE))
            for place in range(_REPEATED):
                if size > own.top[place]:
                    own.top[place], size, own.rows[place], row = size, own.top[place], row, own.rows[place]
        own.median = sample[(n_sampled - 1) // 2] if n_sampled else np.nan
    return found
