"""Totals over all the events, so that what the page adds up is true however few of them it holds.

A failed event moved nothing, and so it is counted apart.
"""

from typing import Any

import numpy as np

from oddnode.explain.nearby import entries_of
from oddnode.graph import Graph
from oddnode.graph.events import FAILED, NO_SOURCE, NO_TARGET, Events
from oddnode.web.events import all_events, event_counts, json_numbers, sent_by

FEW_EVENTS = 500  # a case with more gets bins
_BINS = 120
_DIRECTIONS = ("in", "out", "within", "failed")
_IN, _OUT, _WITHIN, _FAILED = range(len(_DIRECTIONS))


def link_columns(graph: Graph, pairs: np.ndarray) -> dict[str, list[Any]]:
    """All that passed, either way, between the two nodes of each column of `pairs`.

    There is a link for each source, target and relation. One without a direction starts at its lower end.
    """
    wanted = np.unique(_pair_keys(*np.sort(pairs, axis=0)))
    events = graph.events
    if events is None:
        first, second = (ends[graph.degrees[wanted >> 32] > 0] for ends in np.divmod(wanted, 1 << 32))
        linked = graph.edges.indices[entries_of(graph.edges, first, second)] == second
        return {"source": first[linked].tolist(), "target": second[linked].tolist()}
    nodes = np.unique(pairs)
    rows = sent_by(events, nodes)
    rows = rows[np.isin(events.targets[rows], nodes, kind="table")]
    ends = np.stack([events.sources[rows], events.targets[rows]])
    is_wanted = np.isin(_pair_keys(*np.sort(ends, axis=0)), wanted)
    rows, ends = rows[is_wanted], ends[:, is_wanted]
    relations = events.relation_codes[rows]
    is_directed = np.array([relation.directed for relation in events.relations])[relations]
    ends = np.where(is_directed, ends, np.sort(ends, axis=0))
    keys, link = np.unique(np.vstack([ends, relations]), axis=1, return_inverse=True)
    columns = dict(zip(("source", "target", "relation"), keys.tolist(), strict=True))
    failed = np.bincount(link, _marked(events, rows, FAILED) * _counts(events, rows), keys.shape[1])
    return columns | _sums(events, rows, link, keys.shape[1]) | {"failed": failed.tolist()}


def bins_of(graph: Graph, nodes: np.ndarray) -> dict[str, Any] | None:
    """The events of a busy case, added up by direction, relation and stretch of its whole period."""
    events = graph.events
    if events is None or event_counts(graph, nodes).sum() <= FEW_EVENTS:
        return None
    rows = all_events(events, nodes)
    times = np.full(len(rows), np.nan) if events.times is None else events.times[rows]
    start, end = np.fmin.reduce(times), np.fmax.reduce(times)
    step = (end - start) / _BINS if end > start else 1.0
    stretch = np.nan_to_num(np.minimum((times - start) / step, _BINS - 1), nan=_BINS).astype(np.int64)
    shape = len(_DIRECTIONS), len(events.relations), _BINS + 1  # the last stretch is for missing times
    coordinates = _directions(events, rows, nodes), events.relation_codes[rows], stretch
    cell = np.ravel_multi_index(coordinates, shape)
    is_used = np.bincount(cell) > 0
    directions, relations, stretches = np.unravel_index(np.flatnonzero(is_used), shape)
    columns = {
        "direction": [_DIRECTIONS[at] for at in directions],
        "relation": relations.tolist(),
        "time": json_numbers(np.where(stretches < _BINS, start + step * stretches, np.nan)),
    }
    sums = _sums(events, rows, (np.cumsum(is_used) - 1)[cell], len(directions))
    return {"step": float(step), "n_events": len(rows), "columns": columns | sums}


def _directions(events: Events, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    is_sent = np.isin(events.sources[rows], nodes) & ~_marked(events, rows, NO_SOURCE)
    is_received = np.isin(events.targets[rows], nodes) & ~_marked(events, rows, NO_TARGET)
    has_failed = _marked(events, rows, FAILED)
    return np.select([has_failed, is_sent & is_received, is_sent], [_FAILED, _WITHIN, _OUT], _IN)


def _sums(events: Events, rows: np.ndarray, cell: np.ndarray, n_cells: int) -> dict[str, list[Any]]:
    """For each cell, how many events it has, their total amount and their mean rating."""
    counts = _counts(events, rows)
    sums: dict[str, list[Any]] = {"count": np.bincount(cell, counts, n_cells).tolist()}
    for name, column in {"amount": events.amounts, "rating": events.ratings}.items():
        if column is None:
            continue
        is_known = ~np.isnan(column[rows]) & ~_marked(events, rows, FAILED)
        weights = counts[is_known] if name == "rating" else np.ones(is_known.sum())
        n_known = np.bincount(cell[is_known], weights, n_cells)
        total = np.bincount(cell[is_known], weights * column[rows[is_known]], n_cells)
        value = total if name == "amount" else total / np.where(n_known > 0, n_known, 1)
        sums[name] = json_numbers(np.where(n_known > 0, value.round(10), np.nan))
    return sums


def _counts(events: Events, rows: np.ndarray) -> np.ndarray:
    """How many like events each row stands for."""
    return np.ones(len(rows)) if events.counts is None else np.nan_to_num(events.counts[rows], nan=1)


def _marked(events: Events, rows: np.ndarray, mark: int) -> np.ndarray:
    return np.zeros(len(rows), bool) if events.marks is None else events.marks[rows] & mark > 0


def _pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.astype(np.int64) << 32 | second
