"""A log's rows as the pass takes them. Columns and their values meet the model's by their text."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from oddnode.detectors.auto.habits.summary import HOUR_BINS, STREAMS, Actions
from oddnode.graph import Category, Events, Relation
from oddnode.graph.events import FAILED, NO_SOURCE, NO_TARGET, REVERSAL
from oddnode.storage import Tree

End = Literal["sent", "received"]
ENDS: tuple[End, End] = ("sent", "received")
CURRENCY = "currency"


class Rows(Protocol):
    """The fields of `Events` that habits read. The rows may be in any order."""

    @property
    def sources(self) -> np.ndarray: ...
    @property
    def targets(self) -> np.ndarray: ...
    @property
    def times(self) -> np.ndarray | None: ...
    @property
    def dated(self) -> bool: ...
    @property
    def amounts(self) -> np.ndarray | None: ...
    @property
    def marks(self) -> np.ndarray | None: ...
    @property
    def relation_codes(self) -> np.ndarray: ...
    @property
    def relations(self) -> Sequence[Relation]: ...
    @property
    def categories(self) -> Mapping[str, Category]: ...


def lists_of(events: Events, end: End) -> tuple[np.ndarray, np.ndarray | None]:
    """Where each node's events start, in a list of the rows. That is None for the rows' own order."""
    return (events.sent_starts, None) if end == "sent" else (events.received_starts, events.by_target)


def rows_of(events: Events, nodes: np.ndarray, end: End, most: int | None = None) -> np.ndarray:
    """The rows that each of these nodes sent or received, or the first `most` of them."""
    starts, order = lists_of(events, end)
    counts = (starts[nodes + 1] - starts[nodes]).clip(0, most)
    places = np.arange(counts.sum()) + (starts[nodes] - counts.cumsum() + counts).repeat(counts)
    return places if order is None else order[places]


def categories_of(rows: Rows) -> dict[str, Category]:
    """The log's own, and the currency, whose levels are those of the relations and so may repeat."""
    currencies = tuple(relation.currency for relation in rows.relations)
    return {**rows.categories} | (
        {CURRENCY: Category(rows.relation_codes, currencies)} if any(currencies) else {}
    )


def value_key(column: str, level: str) -> int:
    """A number that stands for this value in every batch. Only an empty one has 0."""
    return (zlib.crc32(f"{column}\n{level}".encode(errors="replace")) >> 1 or 1) if level else 0


class _Column(NamedTuple):
    """`codes` pick from the other arrays, whose last places are for a missing value."""

    codes: np.ndarray
    keys: np.ndarray
    shares: np.ndarray
    log_amounts: np.ndarray


class Log:
    """Rows, with what the model's norms say of their relations and categories."""

    def __init__(self, rows: Rows, norms: Tree) -> None:
        self.sources, self.targets, self.relation_codes = rows.sources, rows.targets, rows.relation_codes
        self.times, self.amounts, self.marks = rows.times, rows.amounts, rows.marks
        self.day, self.has_clock = norms["day"], norms["has_clock"]
        relations, categories = rows.relations, categories_of(rows)
        self.usual_amounts = np.array([norms["currencies"].get(r.currency, np.nan) for r in relations])
        self.streams = np.array([_stream(relation, norms["links"]) for relation in relations], np.int8)
        self.columns = [
            _column(name, categories.get(name), usual) for name, usual in norms["categories"].items()
        ]
        self.priced_by = list(norms["categories"]).index(norms["priced_by"]) if norms["priced_by"] else None

    def actions(self, rows: np.ndarray | slice, end: End) -> Actions:
        """These rows as their sources see them, or their targets."""
        ends = self.sources[rows], self.targets[rows]
        nodes, partners = (np.array(each, np.int32) for each in (ends if end == "sent" else ends[::-1]))
        relations = self.relation_codes[rows] if len(self.streams) > 1 else np.zeros(len(nodes), np.intp)
        times = np.full(len(nodes), np.nan) if self.times is None else self.times[rows] / self.day
        streams, failed = self.streams[relations], np.zeros(len(nodes), bool)
        is_skipped = ~np.isfinite(times) | ((streams < 0) if end == "sent" else (streams != 0))
        if self.marks is not None:
            own, other = (NO_SOURCE, NO_TARGET) if end == "sent" else (NO_TARGET, NO_SOURCE)
            marks = self.marks[rows]
            is_skipped |= marks & (own | REVERSAL) != 0
            partners[marks & other != 0], failed = -1, marks & FAILED != 0
        nodes[is_skipped], times[is_skipped] = -1, 0
        hours = (
            np.floor(times * HOUR_BINS).astype(np.int64) % HOUR_BINS
            if self.has_clock
            else np.full(len(nodes), -1)
        )

        amounts = np.full((len(nodes), 2), np.nan, np.float32)
        if self.amounts is not None:
            amounts[:, 0] = log_sizes(self.amounts[rows]) - self.usual_amounts[relations]
        keys, shares = (np.zeros((len(nodes), len(self.columns)), dtype) for dtype in (np.int32, np.float32))
        for at, column in enumerate(self.columns):
            if len(column.codes):
                codes = column.codes[rows]
                keys[:, at], shares[:, at] = column.keys[codes], column.shares[codes]
                if at == self.priced_by:
                    amounts[:, 1] = amounts[:, 0] - column.log_amounts[codes]
        return Actions(nodes, partners, times, hours, amounts, failed, streams, keys, shares)


def log_sizes(amounts: np.ndarray) -> np.ndarray:
    """The logarithms of amounts by their size. NaN for one that is zero or missing."""
    sizes = np.abs(amounts)
    return np.log(sizes, out=np.full(len(sizes), np.nan), where=(sizes > 0) & (sizes < np.inf))


def _stream(relation: Relation, links: list[str]) -> int:
    if not relation.link:
        return 0 if relation.directed else -1
    return min(links.index(relation.name) + 1 if relation.name in links else STREAMS, STREAMS - 1)


def _column(name: str, category: Category | None, usual: dict[str, Any]) -> _Column:
    codes, levels = category or (np.empty(0, np.int32), ())
    return _Column(
        codes,
        np.array([*(value_key(name, level) for level in levels), 0], np.int32),
        np.array([*(usual["shares"].get(level, usual["rare_share"]) for level in levels), 1], np.float32),
        np.array([*(usual["log_amounts"].get(level, 0) for level in levels), 0], np.float32),
    )
