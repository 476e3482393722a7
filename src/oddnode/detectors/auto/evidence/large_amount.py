"""Large amount: an event whose amount, or other number, is far above what the node's peers ever reach."""

from functools import partial
from typing import NamedTuple

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.wording import name_of
from oddnode.detectors.auto.scales import NEAREST
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.result import Sign
from oddnode.engine.workers import stacked
from oddnode.graph import Events
from oddnode.graph.batches import in_batches
from oddnode.kernels import kernel
from oddnode.kernels.lanes import AHEAD, prefetch
from oddnode.spelling import clip, spell
from oddnode.storage import Tree

_UNIT = 0.5  # on a log scale: a Pareto tail of index 2, about as heavy as that of honest payments

_LARGEST = np.dtype([("size", "f4"), ("row", "i4")])


class LargeAmount(Kind):
    name, meaning = "large_amount", "has an event that is far larger than its peers'"

    def applies(self) -> bool:
        return bool(self._columns())

    def measure(self, state: Tree) -> dict[str, Measure]:
        graph, events = self.scene.graph, self.scene.graph.events
        assert events is not None
        self.found = {}
        for column in self._columns():
            medians = _medians(events, column)
            sizes = _Sizes(events.values[column], events.relation_codes, medians)
            lists = _Lists(events.sent_starts, events.received_starts, events.by_target)
            typical = stacked(partial(_typical, sizes, lists), graph.n_nodes)
            task = partial(_largest, sizes, lists, events.sources, events.targets, typical)
            self.found[f"large_{column}"] = column, medians, stacked(task, graph.n_nodes)
        return {name: Measure(found["size"], unit=_UNIT) for name, (_, _, found) in self.found.items()}

    def describe(self, node: int) -> Sign | None:
        graph, events = self.scene.graph, self.scene.graph.events
        column, medians, largest = self.found[self.strongest(node)]
        size, row = largest[node].item()
        if not size > 0 or events is None:
            return None
        relation, usual = events.relations[events.relation_codes[row]], medians[events.relation_codes[row]]
        currency = f" {clip(relation.currency)}" if relation.currency and column == relation.amount else ""
        value = spell(float(events.values[column][row]), 6) + currency
        is_sent = events.sources[row] == node
        other = events.targets[row] if is_sent else events.sources[row]
        direction = "to" if is_sent else "from"
        whom = f"{direction if relation.directed else 'with'} {name_of(graph, other)}"
        text = f"unusual value: {clip(column)} is {value} {whom} (usual: {spell(float(usual))})"
        return Sign(text, np.array([row]))

    def _columns(self) -> list[str]:
        events = self.scene.graph.events
        if events is None:
            return []
        other_roles = {name for relation in events.relations for name in (relation.rating, relation.count)}
        return [column for column in events.values if column not in other_roles]


class _Sizes(NamedTuple):
    values: np.ndarray
    relations: np.ndarray
    medians: np.ndarray  # for each relation, so that no two currencies are compared


class _Lists(NamedTuple):
    sent_starts: np.ndarray
    received_starts: np.ndarray
    by_target: np.ndarray


def _medians(events: Events, column: str) -> np.ndarray:
    """Each relation's median size among values that are not zero. NaN for a link, or where there are none."""
    values, codes, n_relations = events.values[column], events.relation_codes, len(events.relations)
    in_each = in_batches(lambda rows: np.bincount(codes[rows], minlength=n_relations), len(codes))
    counts = sum(in_each, np.zeros(n_relations, np.int64))
    samples = list(in_batches(partial(_sample, values, codes, counts // 100_000 + 1), len(codes)))
    medians = np.full(n_relations, np.nan)
    for code, relation in enumerate(events.relations):
        sizes = np.abs(np.concatenate([values[:0], *(sample[code] for sample in samples)]))
        if not relation.link and (sizes > 0).any():
            medians[code] = np.median(sizes[sizes > 0])
    return medians


def _sample(values: np.ndarray, codes: np.ndarray, steps: np.ndarray, rows: slice) -> list[np.ndarray]:
    return [values[rows][codes[rows] == code][::step].copy() for code, step in enumerate(steps)]


@kernel
def _size(sizes: _Sizes, row: int) -> float:
    """How many times its relation's median an event is, or NaN."""
    return abs(sizes.values[row]) / sizes.medians[sizes.relations[row] if len(sizes.medians) > 1 else 0]


@kernel
def _look_ahead(sizes: _Sizes, lists: _Lists, node: int, count: int) -> None:
    """The events that a node received lie all over the log, so fetch some of the next node's meanwhile."""
    first = lists.received_starts[node + 1]
    for row in lists.by_target[first : first + count]:
        prefetch(sizes.values, row, 1)


@kernel
def _row(lists: _Lists, node: int, at: int) -> int:
    """A node's events are numbered through those that it sent, then those that it received."""
    sent = lists.sent_starts[node + 1] - lists.sent_starts[node]
    if at < sent:
        return lists.sent_starts[node] + at
    return lists.by_target[lists.received_starts[node] + at - sent]


@kernel
def _count(lists: _Lists, node: int) -> int:
    sent = lists.sent_starts[node + 1] - lists.sent_starts[node]
    return sent + lists.received_starts[node + 1] - lists.received_starts[node]


@kernel
def _typical(sizes: _Sizes, lists: _Lists, start: int, stop: int) -> np.ndarray:
    """Each node's lower median size, counting one ordinary event, so that a single event sets nothing."""
    typical, sample = np.empty(stop - start, np.float32), np.empty(NEAREST + 1)
    for node in range(start, stop):
        count, filled = _count(lists, node), 1
        sample[0] = 1
        _look_ahead(sizes, lists, node, AHEAD)
        for step in range(min(count, NEAREST)):
            size, at = _size(sizes, _row(lists, node, step * count // min(count, NEAREST))), filled
            if not np.isnan(size):
                while at > 0 and sample[at - 1] > size:
                    sample[at], at = sample[at - 1], at - 1
                sample[at], filled = size, filled + 1
        typical[node - start] = sample[(filled - 1) // 2]
    return typical


@kernel
def _largest(
    sizes: _Sizes,
    lists: _Lists,
    sources: np.ndarray,
    targets: np.ndarray,
    typical: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """The log size of each node's largest event.

    An event is its sender's, unless such sizes are clearly the receiver's habit. So a large sender does not
    get all its payees flagged, nor a large receiver its payers. But a node that takes part in several such
    events is part of the story, so the third largest of its partners' events counts as its own.
    """
    largest, partners = np.zeros(stop - start, _LARGEST), np.zeros(3, _LARGEST)
    for node in range(start, stop):
        own, n_sent = largest[node - start], lists.sent_starts[node + 1] - lists.sent_starts[node]
        for kept in partners:
            kept["size"] = 0
        _look_ahead(sizes, lists, node, AHEAD)
        for at in range(_count(lists, node)):
            row = _row(lists, node, at)
            size, is_sent = np.minimum(_size(sizes, row), 1e38), at < n_sent
            if size > own.size:
                receivers = typical[targets[row] if is_sent else node]
                is_habit = receivers**2 > size and receivers > np.e * typical[sources[row]]
                is_partners = is_habit == is_sent
                if is_partners:
                    size, row = _third_largest(partners, size, row)
                if size > own.size:
                    own.size, own.row = size, row
        own.size = np.log(own.size) if own.size > 0 else np.nan
    return largest


@kernel
def _third_largest(kept: np.ndarray, size: float, row: int) -> tuple[float, int]:
    """Add an event to the three largest, which are `kept` in falling order, and return the last of them."""
    for each in kept:
        if size > each.size:
            each.size, size, each.row, row = size, each.size, row, each.row
    return kept[-1].size, kept[-1].row
