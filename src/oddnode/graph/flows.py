"""Direction, repeats and the numbers on edges, as node attributes.

Each is a ratio or a figure per edge, so that a busy node looks like a quiet one that behaves the same way.
"""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from oddnode.graph.column import Column
from oddnode.graph.events import FAILED, REVERSAL, Events
from oddnode.graph.graph import Graph
from oddnode.matrices import frozen


def with_flows(graph: Graph) -> Graph:
    """The graph with summaries of each node's events as further columns, for methods that read no events."""
    events = graph.events
    if events is None:
        return graph
    oriented = any(relation.is_action for relation in events.relations)
    if not (oriented or events.values):
        return graph
    is_flow = np.array([not relation.link for relation in events.relations])
    rows = slice(None) if is_flow.all() else is_flow[events.relation_codes]
    if events.marks is not None:  # what failed or was taken back moved nothing
        rows = is_flow[events.relation_codes] & (events.marks & (FAILED | REVERSAL) == 0)
    numbers = {name: in_one_currency(events, name)[rows] for name in events.values}
    flows = flow_columns(events.sources[rows], events.targets[rows], graph.n_nodes, numbers, oriented)
    flows = {name: flow for name, flow in flows.items() if name not in {c.name for c in graph.columns}}
    if not flows:
        return graph
    values = np.column_stack(list(flows.values()))
    if sparse.issparse(graph.attributes):
        attributes = sparse.hstack([graph.attributes, sparse.csr_array(values)], format="csr")
    else:
        attributes = frozen(np.hstack([graph.attributes, values]))
    columns = (*graph.columns, *(Column(name, from_edges=True) for name in flows))
    return graph.replace(attributes=attributes, columns=columns)


def in_one_currency(events: Events, name: str) -> np.ndarray:
    """A measure, such as the amount or a fee, with each currency scaled to the median of the commonest one.

    No rates of exchange are known, so a usual payment is taken to be worth the same in each.
    """
    values = events.values[name]
    priced = {r for r in events.relations if r.amount and name not in (r.rating, r.count)}
    currencies = sorted({relation.currency for relation in priced})
    if len(currencies) < 2:
        return values
    own = [currencies.index(r.currency) if r in priced else -1 for r in events.relations]
    codes = np.array(own, np.int16)[events.relation_codes]
    sizes = np.abs(values)
    known = np.flatnonzero((codes >= 0) & (sizes > 0))
    counts = np.bincount(codes[known], minlength=len(currencies))
    groups = np.split(sizes[known[np.argsort(codes[known], kind="stable")]], np.cumsum(counts)[:-1])
    medians = np.array([np.median(group) if len(group) else 1.0 for group in groups])
    return values * np.append(medians[counts.argmax()] / medians, 1.0)[codes]


def flow_columns(
    sources: np.ndarray, targets: np.ndarray, n: int, numbers: Mapping[str, np.ndarray], oriented: bool
) -> dict[str, np.ndarray]:
    """Named columns with a value for each node; NaN where it has no such edge. Self-loops don't count."""
    between = sources != targets
    with np.errstate(invalid="ignore"):
        columns = _pattern(sources[between], targets[between], n, oriented)
        for name, values in numbers.items():
            # Adding in order of value makes each sum independent of the order of rows, to the last bit.
            order = np.flatnonzero(between & ~np.isnan(values))
            order = order[np.argsort(values[order])]
            columns |= _amounts(name, sources[order], targets[order], values[order], n, oriented)
    return columns


def _pattern(sources: np.ndarray, targets: np.ndarray, n: int, oriented: bool) -> dict[str, np.ndarray]:
    sent, received = np.bincount(sources, minlength=n), np.bincount(targets, minlength=n)
    one_way = sparse.csr_array((np.ones(len(sources), np.int8).view(bool), (sources, targets)), (n, n))
    back = one_way.T.tocsr()
    neighbours = np.diff((one_way + back).indptr)
    columns = {"edges per neighbour": (sent + received) / neighbours}
    if oriented:
        columns["share of edges sent"] = sent / (sent + received)
        mutual = np.diff(one_way.indptr) + np.diff(back.indptr) - neighbours
        columns["share of neighbours linked both ways"] = mutual / neighbours
    return columns


def _amounts(
    name: str, sources: np.ndarray, targets: np.ndarray, values: np.ndarray, n: int, oriented: bool
) -> dict[str, np.ndarray]:
    """The figures for one number, given the edges in its ascending order."""
    ends = np.column_stack((sources, targets)).ravel()
    sides = {f"mean {name} sent": (sources, values), f"mean {name} received": (targets, values)}
    sides = sides if oriented else {f"mean {name}": (ends, np.repeat(values, 2))}
    columns = {title: _mean(nodes, amounts, n) for title, (nodes, amounts) in sides.items()}
    return columns | {f"median {name}": _median(ends, values, n)}


def _mean(nodes: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    """Held within each node's range, so that equal amounts have the same mean however many there are."""
    least, most = np.full((2, n), np.nan)
    np.fmin.at(least, nodes, values)
    np.fmax.at(most, nodes, values)
    shares = values / np.bincount(nodes, minlength=n)[nodes]  # dividing first cannot overflow
    return np.clip(np.bincount(nodes, shares, n), least, most)


def _median(ends: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    """Transposing the edge-by-node incidence lists each node's edges, still in ascending order."""
    pairs = np.arange(0, len(ends) + 1, 2)
    lists = sparse.csr_array((np.ones(len(ends), bool), ends, pairs), (len(values), n)).tocsc()
    filled = np.flatnonzero(np.diff(lists.indptr))
    twice_middle = lists.indptr[filled].astype(np.int64) + lists.indptr[filled + 1] - 1
    medians = np.full(n, np.nan)
    medians[filled] = sum(values[lists.indices[(twice_middle + side) // 2]] / 2 for side in (0, 1))
    return medians
