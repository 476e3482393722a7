"""What every reader produces, and the one way from there to a `Graph`."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError
from oddnode.graph import Column, Graph, Matrix, frozen
from oddnode.io.flows import flow_columns
from oddnode.io.notes import counted, edge_summary, listed


@dataclass
class Links:
    """Edges as they were listed, with repeats and self-loops. Their ends are positions in `ids`."""

    name: str
    ids: list[str]
    sources: np.ndarray
    targets: np.ndarray
    whole_ids: bool = False  # whether the ids were integers, not text
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    oriented: bool = True  # false where the source says that its edges have no direction
    notes: list[str] = field(default_factory=list)


@dataclass
class NodeRows:
    """Attributes and labels for distinct nodes."""

    name: str
    ids: list[str]
    columns: Sequence[Column]
    matrix: Matrix
    whole_ids: bool = False
    labels: np.ndarray | None = None
    label_kinds: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def assemble(links: Links, tables: Sequence[NodeRows], directed: bool) -> Graph:
    """One graph of every node that the edges or the tables name."""
    ids, ends, notes = _all_ids(links, tables)
    whole = links.whole_ids and all(table.whole_ids for table in tables)
    sources, targets = ends[links.sources], ends[links.targets]
    graph = Graph.from_edges(sources, targets, len(ids), ids=_id_array(ids, whole))
    summary = edge_summary(links.name, len(sources), int((sources == targets).sum()), graph.n_edges)
    notes = [summary, *links.notes, *(note for table in tables for note in table.notes), *notes]
    if not any(table.columns for table in tables):
        notes.append("The nodes have no attributes of their own, so their place in the graph stands in.")
    if directed or links.numbers:
        flows = flow_columns(sources, targets, len(ids), links.numbers, links.oriented)
        columns = [Column(name, from_edges=True) for name in flows]
        tables = [*tables, NodeRows(links.name, ids, columns, np.column_stack(list(flows.values())))]
        notes.append(f"Node attributes made from the edges: {listed(flows)}.")
    graph = graph.replace(notes=tuple(notes))
    return _with_tables(graph, tables) if tables else graph


def _all_ids(links: Links, tables: Sequence[NodeRows]) -> tuple[list[str], np.ndarray, list[str]]:
    """Every id, the position among them of each of the edges' ids, and notes on how they matched."""
    tabled = dict.fromkeys(node for table in tables for node in table.ids)
    twins = _twins(links.ids, tabled)
    linked = [twins.get(node, node) for node in links.ids] if twins else links.ids
    notes = [f"Merged {counted(len(twins), 'id')} with a twin that differs only invisibly."] if twins else []
    if not tables and not twins:
        return linked, np.arange(len(linked), dtype=np.int32), notes
    place = {node: at for at, node in enumerate(tabled | dict.fromkeys(linked))}
    for table in tables:
        notes += _match(dict.fromkeys(linked), links.name, table)
    return list(place), np.array([place[node] for node in linked], np.int32), notes


def _twins(linked: list[str], tabled: dict[str, None]) -> dict[str, str]:
    """For an edge's id that differs from another only in outer spaces or its accents' form, that other."""
    untidy = {_tidy(node): node for node in sorted(n for n in tabled if n != _tidy(n))}
    stray = {n: tidy for n in linked if n not in tabled and ((tidy := _tidy(n)) != n or n in untidy)}
    known = tabled.keys() | linked if stray else set()
    twins = {node: tidy if tidy in tabled else untidy.get(tidy, tidy) for node, tidy in stray.items()}
    return {node: twin for node, twin in twins.items() if twin in known}


def _tidy(node: str) -> str:
    return unicodedata.normalize("NFC", node.strip())


def _match(linked: dict[str, None], name: str, table: NodeRows) -> list[str]:
    lone = [node for node in table.ids if node not in linked]
    shared = len(table.ids) - len(lone)
    lacking = sorted(linked.keys() - table.ids) if shared < len(linked) else []
    if 2 * shared < min(len(linked), len(table.ids)):
        raise OddnodeError(
            f"Most ids do not match: {name} has {lacking[0]!r}, and {table.name} has {min(lone)!r}. "
            "Give both the same ids, or name the columns that hold them."
        )
    notes = [f"{table.name}: {counted(len(lone), 'node')} with no edges."] if lone else []
    if lacking:
        missing = counted(len(lacking), "node")
        notes.append(f"{missing} not in {table.name}, such as {lacking[0]!r}: kept with missing attributes.")
    return notes


def _id_array(ids: list[str], whole: bool) -> np.ndarray:
    if whole and all(len(node) < 19 for node in ids):
        return np.array(list(map(int, ids)), np.int64)
    return np.array(ids, np.dtypes.StringDType())


def _with_tables(graph: Graph, tables: Sequence[NodeRows]) -> Graph:
    """The graph with the tables' rows, which their readers have checked, in its order of nodes."""
    columns = tuple(column for table in tables for column in table.columns)
    for name, times in Counter(column.name for column in columns).items():
        if times > 1:
            raise OddnodeError(f"Two columns are named {name!r}. Rename one.")
    place = {node: at for at, node in enumerate(map(str, graph.ids.tolist()))}
    rows = [np.array([place[node] for node in table.ids], np.int64) for table in tables]
    fields: dict[str, Any] = {"columns": columns, "label_kinds": {}}
    for table, at in zip(tables, rows, strict=True):
        fields["label_kinds"] |= {k: _spread(m, at, graph.n_nodes) for k, m in table.label_kinds.items()}
        if table.labels is not None:
            fields["labels"] = _spread(table.labels, at, graph.n_nodes)
    return graph.replace(attributes=_side_by_side(zip(tables, rows, strict=True), graph.n_nodes), **fields)


def _spread(labels: np.ndarray, rows: np.ndarray, n: int) -> np.ndarray:
    spread = np.full(n, -1, np.int8)
    spread[rows] = labels
    return frozen(spread)


def _side_by_side(placed: Iterable[tuple[NodeRows, np.ndarray]], n: int) -> Matrix:
    """A node that a table lacks has missing values there or, among word counts, no words."""
    blocks = [(table.matrix, rows) for table, rows in placed]
    if any(sparse.issparse(matrix) for matrix, _ in blocks):
        cells = [(sparse.coo_array(matrix), rows) for matrix, rows in blocks]
        moved = [sparse.coo_array((c.data, (rows[c.row], c.col)), (n, c.shape[1])) for c, rows in cells]
        return Graph(sparse.coo_array((n, n)), sparse.hstack(moved)).attributes
    single = all(matrix.dtype == np.float32 for matrix, _ in blocks if matrix.size)
    whole = np.full((n, sum(m.shape[1] for m, _ in blocks)), np.nan, np.float32 if single else np.float64)
    start = 0
    for matrix, rows in blocks:
        whole[rows, start : start + matrix.shape[1]] = matrix
        start += matrix.shape[1]
    return frozen(whole)
