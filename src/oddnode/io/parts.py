"""What every reader produces."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from oddnode.graph import Category, Column, Origins, Relation
from oddnode.graph.batches import kept
from oddnode.io.schema.description import Entry
from oddnode.matrices import Matrix

DEBIT, CREDIT = 16, 32  # further marks, which a ledger's rows bear until they are events


@dataclass(eq=False)
class Ids:
    """The distinct ids in a column or two, shorter text first."""

    table: str
    texts: list[str]
    whole: bool = False  # whether they were integers, not text
    type: str = ""  # of their nodes, if it is known
    column: str = ""  # its name, if they stand in just one
    link: bool = False  # whether they are identifiers to link on, such as phones


@dataclass
class Details:
    """What the rows of an edge table hold beside their ends, as in `Events`."""

    times: np.ndarray | None = None
    dated: bool = False
    values: dict[str, np.ndarray] = field(default_factory=dict)
    categories: dict[str, Category] = field(default_factory=dict)
    marks: np.ndarray | None = None
    labels: np.ndarray | None = None
    origins: Origins | None = None
    keys: np.ndarray | None = None  # equal for rows that may be one row, delivered twice; NaN without an id

    def where(self, keep: np.ndarray | None) -> "Details":
        """Those of the rows to keep. None keeps all."""

        def of(column: np.ndarray | None) -> Any:
            return None if column is None else kept(column, keep)

        origins = self.origins
        return replace(
            self,
            **{name: of(getattr(self, name)) for name in ("times", "marks", "labels", "keys")},
            values={name: of(column) for name, column in self.values.items()},
            categories={
                name: Category(of(codes), levels) for name, (codes, levels) in self.categories.items()
            },
            origins=origins and origins._replace(rows=of(origins.rows), id_places=of(origins.id_places)),
        )


@dataclass
class EdgeRows:
    """Edges as they were listed, with repeats and self-loops. An end is a position in its `Ids`, or -1."""

    name: str
    source_ids: Ids
    target_ids: Ids
    sources: np.ndarray
    targets: np.ndarray
    relations: list[Relation] = field(default_factory=list)  # none for a matrix, which keeps no events
    relation_codes: np.ndarray | None = None
    details: Details = field(default_factory=Details)
    notes: list[str] = field(default_factory=list)


@dataclass
class Links:
    """The cells of a matrix as they were listed, by row number."""

    name: str
    sources: np.ndarray
    targets: np.ndarray
    numbers: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass
class NodeRows:
    """Attributes, labels, types and names for distinct nodes."""

    name: str
    ids: Ids
    columns: Sequence[Column]
    matrix: Matrix
    labels: np.ndarray | None = None
    label_kinds: dict[str, np.ndarray] = field(default_factory=dict)
    types: np.ndarray | None = None  # positions in `type_names`, or -1
    type_names: Sequence[str] = ()
    names: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Loaded:
    """The edges and links of each entry of a description, and the nodes of each node table."""

    edges: dict[Entry, list[EdgeRows]] = field(default_factory=dict)
    nodes: dict[Entry, NodeRows] = field(default_factory=dict)

    @property
    def all_edges(self) -> list[EdgeRows]:
        return [rows for own in self.edges.values() for rows in own]

    @property
    def id_sets(self) -> list[tuple[Ids, Entry, str]]:
        """The ids of each end and each node table, with the entry and its key that hold their prefix."""
        found = []
        for entry, own in self.edges.items():
            if entry not in self.nodes:
                found += [
                    (own[0].source_ids, entry, "source_prefix"),
                    (own[0].target_ids, entry, "target_prefix"),
                ]
        return found + [(table.ids, entry, "prefix") for entry, table in self.nodes.items()]

    @property
    def prefixes(self) -> dict[Ids, str]:
        """What the description writes before the ids of each set that has a prefix."""
        return {ids: prefix for ids, entry, key in self.id_sets if (prefix := getattr(entry, key))}


def ends_of(edges: Sequence[EdgeRows]) -> list[Ids]:
    """Each set of ids that these edges have at an end."""
    return list(dict.fromkeys(ids for rows in edges for ids in (rows.source_ids, rows.target_ids)))
