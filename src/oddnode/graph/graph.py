"""The one graph type. It is validated here, once, and trusted everywhere else."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError, unknown
from oddnode.graph import checks
from oddnode.graph.column import Column, Kind
from oddnode.graph.events import Events
from oddnode.graph.rules import Allowance, Rule
from oddnode.matrices import Edges, Matrix, dense, frozen

_IDS_PER_SEARCH = 30  # indexing so many ids takes as long as searching for one


class Graph:
    """An immutable graph with attributes on its nodes. `read_graph` makes one from tables or files.

    Parameters
    ----------
    adjacency : matrix
        Any cell that is not zero is an edge. Direction and repeats merge, and self-loops drop.
    attributes : matrix, optional
        A row for each node, dense or sparse.
    ids : array, optional
        Row numbers by default. Nodes are put in order of id, shorter text first, so that 9 precedes 10.
    columns : list of str or Column, optional
    labels : array, optional
        1 for anomalous, 0 for normal and -1 for unknown. They serve only to measure results.
    label_kinds : dict of arrays, optional
        The same for each kind of anomaly.
    notes : list of str
        How the graph was read.

    Attributes
    ----------
    ids : array
        Every array of scores follows this order.
    edges : Edges
        Sorted neighbour lists: the undirected projection of `events`, if there are any.
    events : Events or None
        Each row of the edge tables, with its direction, time and numbers.
    types : int32 array or None
        Each node's position in `type_names`.
    names : array or None
        Each node's display name, or "".
    attributes : matrix
        A row for each node and a column for each of `columns`. NaN is a missing value.
    description : dict or None
        How its edge tables were read, as plain data, so that later rows can be read the same way.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.Graph([[0, 1], [0, 0]], [[31], [45]], ids=["ann", "bob"], columns=["age"])
    >>> graph
    Graph(2 nodes, 1 edges, 1 attributes)
    >>> graph.positions(["bob"]).tolist()
    [1]
    """

    edges: Edges
    attributes: Matrix
    columns: tuple[Column, ...]
    ids: np.ndarray
    labels: np.ndarray | None
    label_kinds: Mapping[str, np.ndarray]
    notes: tuple[str, ...]
    events: Events | None = None
    types: np.ndarray | None = None  # int32
    type_names: tuple[str, ...] = ()
    names: np.ndarray | None = None
    rules: tuple[Rule, ...] = ()
    allowances: tuple[Allowance, ...] = ()
    description: dict[str, Any] | None = None

    def __init__(
        self,
        adjacency: Any,
        attributes: Any = None,
        *,
        ids: Any = None,
        columns: Sequence[str | Column] | None = None,
        labels: Any = None,
        label_kinds: Mapping[str, Any] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        sources, targets, n = checks.endpoints(adjacency)
        ids, order = checks.ordered_ids(ids, n)
        matrix = checks.attribute_matrix(attributes, n, order)
        if order is not None:
            position = np.argsort(order).astype(np.int32)
            sources, targets = position[sources], position[targets]
        vars(self).update(
            edges=checks.undirected(sources, targets, n),
            attributes=matrix,
            columns=checks.named_columns(columns, matrix.shape[1]),
            ids=ids,
            labels=None if labels is None else checks.node_labels(labels, n, order),
            label_kinds={
                kind: checks.node_labels(marks, n, order) for kind, marks in (label_kinds or {}).items()
            },
            notes=tuple(notes),
        )
        self._check_values()

    @classmethod
    def from_edges(
        cls, sources: Any, targets: Any, n_nodes: int, attributes: Any = None, **rest: Any
    ) -> Self:
        """A graph from the row numbers at the two ends of each edge."""
        try:
            if any(
                ends.dtype.kind == "f" and (ends % 1).any() for ends in map(np.asarray, (sources, targets))
            ):
                raise ValueError("some are not whole")
            pairs = sparse.coo_array((np.ones(len(sources), bool), (sources, targets)), (n_nodes, n_nodes))
        except (TypeError, ValueError) as error:
            raise OddnodeError(f"Edges must be pairs of row numbers below {n_nodes}: {error}.") from error
        return cls(pairs, attributes, **rest)

    @classmethod
    def trusted(cls, **fields: Any) -> Self:
        """A graph from the fields of one that was validated before. Nothing is copied or checked."""
        graph = cls.__new__(cls)
        vars(graph).update(fields)
        return graph

    def replace(self, **fields: Any) -> Self:
        """This graph with some fields exchanged for others, which the caller vouches for.

        Given other edges and no events, it has none, since its own would contradict those edges.
        """
        if "edges" in fields:
            fields = {"events": None} | fields
        return self.trusted(**{name: getattr(self, name) for name in Graph.__annotations__} | fields)

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.edges.indptr) - 1

    @property
    def n_edges(self) -> int:
        """The number of pairs of nodes that are joined, however many events join them."""
        return len(self.edges.indices) // 2

    @property
    def n_attributes(self) -> int:
        """The number of columns, before they are encoded."""
        return self.attributes.shape[1]

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each node's number of neighbours."""
        return frozen(self.edges.degrees)

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of all that a detector reads, which ties a result to the graph that it is about."""
        matrix = self.attributes
        values = [matrix] if isinstance(matrix, np.ndarray) else [matrix.indptr, matrix.indices, matrix.data]
        parts = [str(self.n_nodes), str(self.n_edges), _checksum(self.columns, *self.edges, *values)]
        if self.types is not None:
            parts.append(_checksum(self.type_names, self.types))
        if (events := self.events) is not None and not events.is_plain:
            roles = [replace(relation, name="") for relation in events.relations]  # a file may be renamed
            arrays = [events.sent_starts, events.targets, events.relation_codes, *events.values.values()]
            times = [] if events.times is None else [events.times]
            parts.append(_checksum((roles, list(events.values), events.dated), *arrays, *times))
            if events.categories or events.marks is not None:
                levels = {name: category.levels for name, category in events.categories.items()}
                codes = [category.codes for category in events.categories.values()]
                marks = [] if events.marks is None else [events.marks]
                return f"{'-'.join(parts)}+{_checksum(levels, *codes, *marks)}"
        return "-".join(parts)

    def has_fingerprint(self, fingerprint: str) -> bool:
        """Whether a result or a saved model that bears this fingerprint is about this graph."""
        if fingerprint in (self.fingerprint, self.fingerprint.partition("+")[0]):  # format 2 has no "+" part
            return True
        is_format_1 = fingerprint.count("-") == 2 and fingerprint.startswith(
            f"{self.n_nodes}-{self.n_edges}-"
        )
        return is_format_1 and fingerprint in self._format_1_fingerprints

    @cached_property
    def _format_1_fingerprints(self) -> set[str]:
        """Those that a model of format 1 may bear. It had no types or currencies, and events as columns."""
        from oddnode.graph.flows import with_flows  # late, since it imports this module

        forms = [] if self.events is not None and self.events.values else [self]
        if self.events is not None:
            relations = tuple(replace(relation, currency="") for relation in self.events.relations)
            events = replace(self.events, relations=relations, marks=None)
            forms.append(with_flows(self.replace(events=events)))
        return {form.replace(events=None, types=None).fingerprint for form in forms}

    @property
    def adjacency(self) -> sparse.csr_array:
        """The symmetric matrix of the edges, with 1 for each."""
        return self.edges.matrix()

    def neighbours(self, position: int) -> np.ndarray:
        """The positions of the neighbours of the node at this position."""
        return self.edges.indices[self.edges.indptr[position] : self.edges.indptr[position + 1]]

    def display_name(self, position: int) -> str:
        """A node's name if it has one, and otherwise its id."""
        return ("" if self.names is None else str(self.names[position])) or str(self.ids[position])

    def of_type(self, name: str) -> np.ndarray:
        """The positions of the nodes of one type, whose name may be in any letter case."""
        folded = [known.casefold() for known in self.type_names]
        if self.types is None or name.casefold() not in folded:
            raise unknown("type of node", name, self.type_names)
        code = self.type_names.index(name) if name in self.type_names else folded.index(name.casefold())
        return np.flatnonzero(self.types == code)

    def positions(self, ids: Iterable[Any]) -> np.ndarray:
        """Where the nodes with these ids stand. Ids match as text, so 7 finds "7"."""
        wanted = [ids] if isinstance(ids, str | int | np.integer) else list(ids)
        found = self.locate(wanted)
        if len(absent := np.flatnonzero(found < 0)):
            node = str(wanted[absent[0]])
            raise OddnodeError(f"The graph has no node {node!r}. Its ids look like {str(self.ids[0])!r}.")
        return found

    def locate(self, ids: Iterable[Any]) -> np.ndarray:
        """As `positions`, but with -1 for an id that the graph lacks."""
        wanted = [str(node) for node in ids]
        if len(wanted) * _IDS_PER_SEARCH < self.n_nodes:
            return np.array([self._search(node) for node in wanted], np.int64)
        place = dict(zip(map(str, self.ids.tolist()), range(self.n_nodes), strict=True))
        return np.array([place.get(node, -1) for node in wanted], np.int64)

    def _search(self, node: str) -> int:
        """The position of one id, by bisection, or -1."""
        if self.ids.dtype.kind not in "iu":
            at = bisect_left(self.ids, (len(node), node), key=lambda text: (len(text), text))
        elif re.fullmatch(r"-?[0-9]{1,20}", node):
            at = bisect_left(self.ids, int(node), key=int)
        else:
            return -1
        return at if at < self.n_nodes and str(self.ids[at]) == node else -1

    def _check_values(self) -> None:
        matrix = self.attributes
        for at, column in enumerate(self.columns):
            if column.kind not in get_args(Kind):
                raise unknown("kind of column", column.kind, get_args(Kind))
            if column.kind in ("category", "text"):
                codes = dense(matrix[:, [at]])
                if not np.isin(codes[~np.isnan(codes)], np.arange(len(column.levels))).all():
                    raise OddnodeError(
                        f"Column {column.name!r} has a code with no level. Give all its levels."
                    )
        if np.isinf(matrix if isinstance(matrix, np.ndarray) else matrix.data).any():
            rows, columns = (abs(matrix) == np.inf).nonzero()
            raise OddnodeError(
                f"Node {str(self.ids[rows[0]])!r} has an infinite value in column "
                f"{self.columns[columns[0]].name!r}. Replace it with a number or leave it empty."
            )

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Graph is immutable. Build a new one instead.")

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} edges, {self.n_attributes:,} attributes)"


def _checksum(header: object, *arrays: np.ndarray) -> str:
    checksum = zlib.crc32(repr(header).encode())
    for array in arrays:
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return f"{checksum:08x}"
