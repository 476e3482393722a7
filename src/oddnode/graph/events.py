"""Every row of the edge tables, with its direction, time and numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from oddnode.engine.scratch import allocate
from oddnode.graph.batches import fill, in_batches, take
from oddnode.graph.origins import Origins
from oddnode.matrices import Edges, frozen

Role = Literal["amount", "rating", "count"]

# The bits of `Events.marks`. An event with one end, such as cash, has its one node as source and as target.
FAILED, REVERSAL, NO_SOURCE, NO_TARGET = 1, 2, 4, 8
_FAINT = 1e-9  # the weight of marks and categories in a tie, so that they order only what numbers do not


class Category(NamedTuple):
    """A column of an edge table, such as the country.

    Attributes
    ----------
    codes : int array
        Each event's position in `levels`, or -1.
    levels : tuple of str

    Examples
    --------
    >>> import oddnode
    >>> rows = {"payer": ["ann", "ann"], "payee": ["bob", "cyd"], "time": [1, 2], "country": ["NL", "ES"]}
    >>> codes, levels = oddnode.read_graph(rows).events.categories["country"]
    >>> [levels[code] for code in codes]
    ['NL', 'ES']
    """

    codes: np.ndarray
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Relation:
    """Where some events came from: an edge table, one currency of it, or a column of identifiers.

    Attributes
    ----------
    name : str
        The table's name, or the column's for a link.
    link : bool
        Whether each target is an identifier that sources may share, such as a phone or a device.
    directed : bool
        False for a plain list of pairs, whose direction and repeats are no evidence.
    amount, rating, count : str or None
        The key in `Events.values` of the number that has this role.
    currency : str
        The unit of the amounts, if it is known. Amounts in different currencies are never compared.

    Examples
    --------
    >>> import oddnode
    >>> oddnode.read_graph("payments.csv").events.relations[0].name
    'payments.csv'
    """

    name: str
    link: bool = False
    directed: bool = True
    amount: str | None = None
    rating: str | None = None
    count: str | None = None
    currency: str = ""

    @property
    def is_action(self) -> bool:
        """Whether its events say who did something to whom, unlike links and plain pairs."""
        return self.directed and not self.link


@dataclass(frozen=True, eq=False)
class Events:
    """A log, in an order that does not depend on the order of its rows: by source, time and target.

    Attributes
    ----------
    sources, targets : int32 arrays
        Positions of nodes.
    relation_codes : uint16 array
        Positions in `relations`.
    relations : tuple of Relation
    times : float64 array or None
        NaN is a missing time.
    dated : bool
        Whether times are seconds since 1970 in UTC, and not plain steps.
    values : dict of float64 arrays
        Each column of measured numbers, by name. NaN is a missing value.
    sent_starts : int64 array
        Node v sent the events from `sent_starts[v]` up to `sent_starts[v + 1]`.
    received_starts, by_target : int64 and int32 arrays
        Node v received the events `by_target[received_starts[v]:received_starts[v + 1]]`, in order of time.
    categories : dict of Category
        Each other column whose values repeat, by name.
    marks : uint8 array or None
        The sum of FAILED, REVERSAL, NO_SOURCE and NO_TARGET, as they apply. A failed event keeps the amount
        that it tried to move, and a reversal the amount as it was written, which is mostly negative.
    labels : int8 array or None
        1, 0 or -1 for unknown. They serve only to measure results.
    provenance : Origins or None
        What `origins` reads.

    Examples
    --------
    >>> import oddnode
    >>> rows = {"payer": ["ann", "ann"], "payee": ["bob", "cyd"], "time": [9, 2], "amount": [5.5, 40]}
    >>> events = oddnode.read_graph(rows).events
    >>> events.amounts[events.sent(0)].tolist()
    [40.0, 5.5]
    """

    sources: np.ndarray
    targets: np.ndarray
    relation_codes: np.ndarray
    relations: tuple[Relation, ...]
    times: np.ndarray | None
    dated: bool
    values: Mapping[str, np.ndarray]
    sent_starts: np.ndarray
    received_starts: np.ndarray
    by_target: np.ndarray
    categories: Mapping[str, Category] = field(default_factory=dict)
    marks: np.ndarray | None = None
    labels: np.ndarray | None = None
    provenance: Origins | None = None

    @classmethod
    def from_rows(
        cls,
        n_nodes: int,
        sources: Any,
        targets: Any,
        relations: Sequence[Relation],
        relation_codes: Any = None,
        *,
        times: Any = None,
        dated: bool = False,
        values: Mapping[str, Any] | None = None,
        categories: Mapping[str, Category] | None = None,
        marks: Any = None,
        labels: Any = None,
        provenance: Origins | None = None,
    ) -> Self:
        """Events from rows in any order, whose ends the caller has checked to be positions of nodes."""
        sources, targets = frozen(np.asarray(sources), np.int32), frozen(np.asarray(targets), np.int32)
        codes = np.asarray(np.zeros(len(sources)) if relation_codes is None else relation_codes, np.uint16)
        times = None if times is None else frozen(np.asarray(times), np.float64)
        numbers = {name: np.asarray(column, np.float64) for name, column in (values or {}).items()}
        categories, marks = dict(categories or {}), None if marks is None else np.asarray(marks, np.uint8)
        coded = [categories[name].codes for name in sorted(categories)] + ([] if marks is None else [marks])
        ties = fill(allocate(len(sources), np.float64), partial(_tie_breaks, codes, numbers, coded))
        sent_starts, order = _by_node(n_nodes, sources, times, targets, ties)
        del ties
        sources, targets = frozen(take(sources, order)), frozen(take(targets, order))
        times = None if times is None else frozen(take(times, order))
        received_starts, by_target = _by_node(n_nodes, targets, times, sources, None)
        if provenance is not None:
            by_event = {"rows": provenance.rows, "id_places": provenance.id_places}
            moved: dict[str, Any] = {name: _in_order(column, order) for name, column in by_event.items()}
            provenance = provenance._replace(**moved)
        return cls(
            sources=sources,
            targets=targets,
            relation_codes=frozen(take(codes, order) if len(relations) > 1 else codes.copy()),
            relations=tuple(relations),
            times=times,
            dated=dated,
            values={name: frozen(take(column, order)) for name, column in numbers.items()},
            sent_starts=sent_starts,
            received_starts=received_starts,
            by_target=by_target,
            categories={
                name: Category(frozen(take(codes, order)), levels)
                for name, (codes, levels) in categories.items()
            },
            marks=_in_order(marks, order),
            labels=_in_order(None if labels is None else np.asarray(labels, np.int8), order),
            provenance=provenance,
        )

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def is_plain(self) -> bool:
        """Whether these are mere pairs, which say no more than the undirected edges do."""
        says_more = any(relation.directed or relation.link for relation in self.relations)
        return not (says_more or self.values or self.times is not None)

    @cached_property
    def amounts(self) -> np.ndarray | None:
        return self._with_role("amount")

    @cached_property
    def ratings(self) -> np.ndarray | None:
        return self._with_role("rating")

    @cached_property
    def counts(self) -> np.ndarray | None:
        """How many like events each row stands for."""
        return self._with_role("count")

    @cached_property
    def loops(self) -> np.ndarray:
        """For each node, how many events have it at both ends, as cash does."""
        return np.bincount(self.sources[self.sources == self.targets], minlength=len(self.sent_starts) - 1)

    def sent(self, node: int) -> np.ndarray:
        """The events that the node at this position sent, in order of time."""
        return np.arange(self.sent_starts[node], self.sent_starts[node + 1])

    def received(self, node: int) -> np.ndarray:
        """The events that the node at this position received, in order of time."""
        return self.by_target[self.received_starts[node] : self.received_starts[node + 1]]

    def origins(self, rows: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the events at these positions: the table's name, its data row from 1, and the user's own id.

        An unknown row is 0, and a missing id is "".

        Examples
        --------
        >>> import oddnode
        >>> rows = {"event_id": ["t1", "t2"], "payer": ["bob", "ann"], "payee": ["cyd", "bob"]}
        >>> [part.tolist() for part in oddnode.read_graph({"pay": rows}).events.origins([0])]
        [['pay'], [2], ['t2']]
        """
        rows = rows if isinstance(rows, slice) else np.asarray(rows, None if len(rows) else np.int64)
        if self.provenance is not None:
            return self.provenance.of(rows)
        text, codes = np.dtypes.StringDType(), self.relation_codes[rows]
        tables = np.array([relation.name for relation in self.relations], text)[codes]
        return tables, np.zeros(len(codes), np.int64), np.full(len(codes), "", text)

    def projection(self) -> Edges:
        """The undirected edges, without repeats and self-loops."""
        ends_before = self.sent_starts + self.received_starts
        indices, n_entries = allocate(2 * len(self), np.int32), 0
        indptr = np.zeros(len(ends_before), np.int64)
        for first, degrees, neighbours in in_batches(partial(self._neighbours, ends_before), len(indices)):
            indptr[first + 1 : first + 1 + len(degrees)] = degrees
            indices[n_entries : n_entries + len(neighbours)] = neighbours
            n_entries += len(neighbours)
        is_mostly_unused = 2 * n_entries < len(indices)
        used = (
            fill(allocate(n_entries, np.int32), indices.__getitem__)
            if is_mostly_unused
            else indices[:n_entries]
        )
        return Edges(frozen(np.cumsum(indptr)), frozen(used))

    def _neighbours(self, ends_before: np.ndarray, batch: slice) -> tuple[int, np.ndarray, np.ndarray]:
        """For the nodes whose events start in this batch: the first, their degrees and their neighbours."""
        first, stop = _nodes_starting_in(ends_before, batch)
        sent = slice(self.sent_starts[first], self.sent_starts[stop])
        received = self.by_target[self.received_starts[first] : self.received_starts[stop]]
        receivers = np.repeat(np.arange(first, stop), np.diff(self.received_starts[first : stop + 1]))
        nodes = np.concatenate([self.sources[sent], receivers])
        partners = np.concatenate([self.targets[sent], self.sources.take(received)])
        pairs = (nodes << 32 | partners)[nodes != partners]  # one number each, which sorts quickly
        pairs.sort()
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return first, np.bincount((pairs >> 32) - first, minlength=stop - first), pairs.astype(np.int32)

    def _with_role(self, role: Role) -> np.ndarray | None:
        """Each event's number of this role, with NaN where it has none. None if no relation has one."""
        names = [getattr(relation, role) for relation in self.relations]
        if not any(names):
            return None
        if len(set(names)) == 1:
            return self.values[names[0]]
        users = {name: np.array([other == name for other in names]) for name in filter(None, names)}

        def join(rows: slice) -> np.ndarray:
            uses_column = [each[self.relation_codes[rows]] for each in users.values()]
            return np.select(uses_column, [self.values[name][rows] for name in users], np.nan)

        return frozen(fill(allocate(len(self), np.float64), join))


def _in_order(column: np.ndarray | None, order: np.ndarray) -> np.ndarray | None:
    return None if column is None else frozen(take(column, order))


def _tie_breaks(
    codes: np.ndarray, numbers: Mapping[str, np.ndarray], coded: Sequence[np.ndarray], rows: slice
) -> np.ndarray:
    """One number that tells apart events with the same ends and time."""
    ties = codes[rows] * np.pi
    for place, name in enumerate(sorted(numbers)):
        ties += np.arcsinh(np.nan_to_num(numbers[name][rows], nan=-np.e)) * np.sqrt(place + 1)
    if coded:
        mixed = sum(column[rows] * np.sqrt(place + np.pi) for place, column in enumerate(coded))
        ties += _FAINT * (mixed - np.floor(mixed))
    return ties


def _nodes_starting_in(starts: np.ndarray, batch: slice) -> list[int]:
    """The first of the nodes whose rows start in this batch, and the one after the last."""
    return np.searchsorted(starts, [batch.start, batch.stop]).tolist()


def _by_node(
    n_nodes: int, nodes: np.ndarray, times: np.ndarray | None, partners: np.ndarray, ties: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Where each node's rows start, and the rows in order of node, time, partner and tie."""
    from oddnode.kernels.ordering import group_by_node, sort_groups  # late, since it loads Numba

    starts, order = np.zeros(n_nodes + 1, np.int64), allocate(len(nodes), np.int32)
    group_by_node(nodes, starts, order)
    times, ties = (frozen(np.empty(0) if key is None else key) for key in (times, ties))

    def sort_batch(batch: slice) -> None:
        first, stop = _nodes_starting_in(starts, batch)
        order[starts[first] : starts[stop]] = sort_groups(starts, order, times, partners, ties, first, stop)

    list(in_batches(sort_batch, len(nodes)))
    return frozen(starts), frozen(order)
