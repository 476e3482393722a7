"""The one way from what the readers produce to a `Graph`."""

from collections.abc import Sequence

import numpy as np

from oddnode.engine.scratch import allocate
from oddnode.graph import Graph
from oddnode.graph.batches import fill, take
from oddnode.graph.checks import undirected
from oddnode.io.attributes import joined_attributes, joined_labels
from oddnode.io.ids import Nodes
from oddnode.io.log import events_of, joined, spans
from oddnode.io.notes import edge_summary, listed
from oddnode.io.parts import EdgeRows, Loaded, NodeRows
from oddnode.matrices import frozen
from oddnode.spelling import counted

_NO_TYPE = "node"


def assemble(loaded: Loaded, nodes: Nodes, as_legs: bool = False) -> Graph:
    """One graph of every node that the edges or the node tables name."""
    edges, tables = loaded.all_edges, list(loaded.nodes.values())
    n, events, notes = len(nodes.ids), None, list[str]()
    sources = joined(edges, [_placed(nodes.positions[rows.source_ids], rows.sources) for rows in edges], -1)
    targets = joined(edges, [_placed(nodes.positions[rows.target_ids], rows.targets) for rows in edges], -1)
    if not edges:
        sources = targets = np.empty(0, np.int32)
    n_between = [_count_between(sources[span], targets[span]) for span in spans(edges)]
    if any(rows.relations for rows in edges):
        events = events_of(edges, sources, targets, n, notes, as_legs)
    projection = undirected(sources, targets, n) if events is None else events.projection()
    placed = [(table, nodes.positions[table.ids]) for table in tables]
    types, type_names = _types(nodes, placed)
    notes[:0] = _edge_notes(edges, sources, targets, n_between, len(projection.indices) // 2)
    notes += [*(note for table in tables for note in table.notes), *nodes.notes]
    if types is not None:
        sizes = zip(type_names, np.bincount(types), strict=True)
        notes.append(f"Nodes of each type: {listed(f'{name} ({size:,})' for name, size in sizes)}.")
    if not any(table.columns for table in tables):
        notes.append("The nodes have no attributes of their own, so their place in the graph stands in.")
    return Graph.trusted(
        edges=projection,
        ids=frozen(nodes.ids),
        **joined_attributes(placed, nodes.ids),
        **joined_labels(placed, nodes.ids),
        notes=tuple(notes),
        events=events,
        types=types,
        type_names=type_names,
        names=_names(nodes, placed),
    )


def _placed(positions: np.ndarray, places: np.ndarray) -> np.ndarray:
    """One end of a table's rows as nodes, given the node of each of its ids."""
    if (positions == np.arange(len(positions))).all() and places.flags.writeable:
        return places
    return take(np.append(positions, np.int32(-1)), places)


def _edge_notes(
    edges: Sequence[EdgeRows],
    sources: np.ndarray,
    targets: np.ndarray,
    n_between: list[tuple[int, int]],
    n_edges: int,
) -> list[str]:
    notes = []
    for span, rows, (n_rows, n_loops) in zip(spans(edges), edges, n_between, strict=True):
        ends = sources[span], targets[span]
        if rows.target_ids.link:
            values = counted(len(rows.target_ids.texts), "value")
            notes.append(
                f"{rows.name}: {counted(len(ends[0]), 'link')} to {values} of {rows.target_ids.type!r}."
            )
        else:
            kept = n_edges if len(edges) == 1 else _count_edges(*ends)
            notes.append(edge_summary(rows.name, len(ends[0]), n_loops, kept, n_halves=len(ends[0]) - n_rows))
        notes += rows.notes
    return notes


def _count_between(sources: np.ndarray, targets: np.ndarray) -> tuple[int, int]:
    """How many rows have two ends, and how many of those are self-loops."""
    return int(np.count_nonzero((sources >= 0) & (targets >= 0))), int(np.count_nonzero(sources == targets))


def _count_edges(sources: np.ndarray, targets: np.ndarray) -> int:
    """How many pairs of different nodes these rows join."""

    def pairs_of(rows: slice) -> np.ndarray:
        low, high = np.minimum(sources[rows], targets[rows]), np.maximum(sources[rows], targets[rows])
        return np.where((low == high) | (low < 0), 0, low.astype(np.int64) << 32 | high)

    pairs = fill(allocate(len(sources), np.int64), pairs_of)
    pairs.sort()
    return int(np.count_nonzero(pairs[1:] != pairs[:-1]) + np.count_nonzero(pairs[:1]))


def _types(
    nodes: Nodes, placed: list[tuple[NodeRows, np.ndarray]]
) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """Each node's type: from a column of types, else from the first table that names it with one."""
    codes: dict[str, int] = {}
    types = np.full(len(nodes.ids), -1, np.int32)
    for ids, positions in reversed(nodes.positions.items()):
        if ids.type:
            types[positions] = codes.setdefault(ids.type, len(codes))
    from_columns = [(table, positions) for table, positions in placed if table.types is not None]
    for table, positions in from_columns:
        own = np.array([*(codes.setdefault(name, len(codes)) for name in table.type_names), -1])[table.types]
        types[positions[own >= 0]] = own[own >= 0]
    named = {ids.type for ids in nodes.positions if ids.type and not ids.link}
    types[types < 0] = codes.setdefault(named.pop() if len(named) == 1 else _NO_TYPE, len(codes))
    sizes = np.bincount(types, minlength=len(codes))
    type_names = sorted(name for name, code in codes.items() if sizes[code])
    if len(type_names) == 1 and not from_columns:
        return None, ()
    in_order = np.zeros(len(codes), np.int32)
    in_order[[codes[name] for name in type_names]] = np.arange(len(type_names))
    return frozen(in_order[types]), tuple(type_names)


def _names(nodes: Nodes, placed: list[tuple[NodeRows, np.ndarray]]) -> np.ndarray | None:
    """Each node's display name. An identifier's is its bare value."""
    text = np.dtypes.StringDType()
    given = [(positions, table.names) for table, positions in placed if table.names is not None]
    for ids, positions in nodes.positions.items():
        if ids.link:
            bare = [node.removeprefix(f"{ids.type} ") for node in nodes.ids[positions].tolist()]
            given.append((positions, np.array(bare, text)))
    if not given:
        return None
    names = np.full(len(nodes.ids), "", text)
    for positions, own in reversed(given):
        names[positions[own != ""]] = own[own != ""]
    return frozen(names)
