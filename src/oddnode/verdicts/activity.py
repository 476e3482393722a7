"""Plain summaries of each node's events. They accuse no one, until verdicts show which way they point."""

import numpy as np

from oddnode.graph import Graph
from oddnode.graph.events import Events
from oddnode.graph.flows import in_one_currency
from oddnode.verdicts.ranks import Named

_MOST_TABLES = 16  # whose events are counted apart


def activity(graph: Graph) -> Named:
    """Named columns with a value for each node; NaN where it has no such event."""
    if (events := graph.events) is None:
        return
    sent, received = np.diff(events.sent_starts), np.diff(events.received_starts)
    yield "events per neighbour", (sent + received) / np.maximum(graph.degrees, 1)
    yield "share sent", sent / np.maximum(sent + received, 1)
    for side, starts, order in (
        ("sent", events.sent_starts, slice(None)),
        ("received", events.received_starts, events.by_target),
    ):
        yield from ((f"{name} {side}", values) for name, values in _one_side(events, starts, order))
    if events.times is not None:
        yield from _other_senders(events, sent)


def _other_senders(events: Events, sent: np.ndarray) -> Named:
    """What went on at a node's targets: how soon before and after it others came, and how busy they are."""
    assert events.times is not None
    order, starts = events.by_target, events.received_starts
    times, targets, sources = events.times[order], events.targets[order], events.sources[order]
    is_handover = (targets[1:] == targets[:-1]) & (sources[1:] != sources[:-1])
    waits, busyness = np.log1p(np.abs(np.diff(times))), np.log1p(sent)[sources]
    for name, own, values in (
        ("wait for the next sender", order[:-1], waits),
        ("wait since the last sender", order[1:], waits),
        ("events of the next sender", order[:-1], busyness[1:]),
        ("events of the last sender", order[1:], busyness[:-1]),
    ):
        by_event = np.full(len(events), np.nan)
        by_event[own[is_handover]] = values[is_handover]
        yield name, _mean(by_event, events.sent_starts)
    by_event[order] = (np.arange(len(order)) - starts[targets] + 0.5) / np.diff(starts)[targets]
    yield "place among the target's events", _mean(by_event, events.sent_starts)


def _one_side(events: Events, starts: np.ndarray, order: np.ndarray | slice) -> Named:
    """`order` lists the events node by node and in order of time, and `starts` says where each begins."""
    counts = np.diff(starts)
    yield "events", counts
    tables = list(dict.fromkeys(relation.name for relation in events.relations))
    if 1 < len(tables) <= _MOST_TABLES:
        table_of = np.array([tables.index(relation.name) for relation in events.relations], np.int8)
        codes = table_of[events.relation_codes[order]]
        for code in range(len(tables)):  # by place, since next week's files have other names
            yield f"events of table {code + 1}", _each(np.add, (codes == code).astype(float), starts)
    for name in events.values:
        values = in_one_currency(events, name)[order]
        yield f"total {name}", _each(np.add, np.nan_to_num(values), starts)
        yield f"mean {name}", _mean(values, starts)
        yield f"least {name}", _each(np.fmin, values, starts)
        yield f"most {name}", _each(np.fmax, values, starts)
    if events.times is not None:
        times = events.times[order]
        first, last = _each(np.fmin, times, starts), _each(np.fmax, times, starts)
        gaps = np.diff(times, prepend=np.nan)
        gaps[starts[:-1][counts > 0]] = np.nan
        start = np.fmin.reduce(first)
        span = (np.fmax.reduce(last) - start) or 1.0
        yield "first time", (first - start) / span  # shares of the span carry over to a later log
        yield "last time", (last - start) / span
        yield "lifetime", (last - first) / span
        yield "pace", counts / (last - first + span / 1000) * span
        yield "typical gap", _mean(np.log1p(gaps), starts)


def _each(operation: np.ufunc, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    reduced, active = np.full(len(starts) - 1, np.nan), np.diff(starts) > 0
    reduced[active] = operation.reduceat(values, starts[:-1][active])
    return reduced


def _mean(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return _each(np.add, np.nan_to_num(values), starts) / _each(np.add, 1.0 - np.isnan(values), starts)
