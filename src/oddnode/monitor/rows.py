"""Events in the order of their arrival, with all that they refer to, so they can be cut and joined."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from safetensors.numpy import load, save

from oddnode.errors import OddnodeError
from oddnode.graph import Category, Graph, Relation
from oddnode.kernels.keys import keys_of

UNREAD = ("ignore", "label")  # the roles of the columns that a monitor leaves out
_ARRAYS = ("sources", "targets", "times", "marks", "relation_codes", "numbers", "serials")


class BadBatch(OddnodeError):
    """A fault of one batch, which says nothing about the next."""


@dataclass(frozen=True, eq=False)
class Rows:
    """The fields that it shares with `Events` mean the same, but its ends are positions in `nodes`."""

    nodes: list[str]
    types: list[str]  # of each node, or ""
    sources: np.ndarray
    targets: np.ndarray
    times: np.ndarray
    dated: bool
    marks: np.ndarray
    relation_codes: np.ndarray
    relations: tuple[Relation, ...]
    values: dict[str, np.ndarray]
    categories: dict[str, Category]
    tables: Category
    numbers: np.ndarray  # each event's data row in its table, or 0
    ids: pa.LargeStringArray  # the user's own, or ""
    serials: np.ndarray  # how many events the monitor had taken with this one, or 0

    @classmethod
    def of(cls, graph: Graph) -> tuple[Self, np.ndarray]:
        """A graph's events by time and then as they were listed, and the position of each in the graph."""
        events, n = graph.events, len(graph.events or ())
        if events is None or not n:
            return cls.none(), np.empty(0, np.int64)
        tables, numbers, ids = _origins(graph)
        unnamed = [each if each.link else replace(each, name="") for each in events.relations]
        relations, [codes] = _united([unnamed])  # each day's file is the same table
        names = (*graph.type_names, "")
        listed = cls(
            nodes=list(map(str, graph.ids.tolist())),
            types=[""] * graph.n_nodes if graph.types is None else [names[at] for at in graph.types.tolist()],
            sources=events.sources,
            targets=events.targets,
            times=np.full(n, np.nan) if events.times is None else events.times,
            dated=events.dated,
            marks=np.zeros(n, np.uint8) if events.marks is None else events.marks,
            relation_codes=codes.astype(np.uint16)[events.relation_codes],
            relations=tuple(relations),
            values=dict(events.values),
            categories=dict(events.categories),
            tables=tables,
            numbers=numbers,
            ids=ids,
            serials=np.zeros(n, np.int64),
        )
        order = listed._order()
        return listed.take(order), order

    @classmethod
    def none(cls) -> Self:
        ends, counts, nothing = np.empty(0, np.int32), np.empty(0, np.int64), pa.array([], pa.large_string())
        return cls(
            nodes=[],
            types=[],
            sources=ends,
            targets=ends,
            times=np.empty(0),
            dated=False,
            marks=np.empty(0, np.uint8),
            relation_codes=np.empty(0, np.uint16),
            relations=(),
            values={},
            categories={},
            tables=Category(ends, ()),
            numbers=counts,
            ids=nothing,
            serials=counts,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else cls.none()
        nodes, places = _united([part.nodes for part in parts])
        types = np.full(len(nodes), "", object)
        for part, own in zip(parts, places, strict=True):
            types[own] = part.types
        relations, codes = _united([part.relations for part in parts])

        def column(of: Callable[[Self], np.ndarray], moved: list[np.ndarray] | None = None) -> np.ndarray:
            pieces = list(map(of, parts))
            return np.concatenate(pieces if moved is None else list(map(np.take, moved, pieces)))

        def value(name: str) -> np.ndarray:
            return column(lambda part: part.values.get(name, np.full(len(part), np.nan)))

        def category(name: str) -> Category:
            return _joined_categories(
                [part.categories.get(name) or Category(np.full(len(part), -1), ()) for part in parts]
            )

        return cls(
            nodes=nodes,
            types=types.tolist(),
            sources=column(lambda part: part.sources, places),
            targets=column(lambda part: part.targets, places),
            times=column(lambda part: part.times),
            dated=any(part.dated for part in parts),
            marks=column(lambda part: part.marks),
            relation_codes=column(lambda part: part.relation_codes, codes).astype(np.uint16),
            relations=tuple(relations),
            values={name: value(name) for name in _united([list(part.values) for part in parts])[0]},
            categories={name: category(name) for name in _united([list(p.categories) for p in parts])[0]},
            tables=_joined_categories([part.tables for part in parts]),
            numbers=column(lambda part: part.numbers),
            ids=pa.concat_arrays([part.ids for part in parts]),
            serials=column(lambda part: part.serials),
        )

    def __len__(self) -> int:
        return len(self.times)

    def take(self, positions: np.ndarray) -> Self:
        """These events, and only the nodes and levels that they use."""
        sources, targets = self.sources[positions], self.targets[positions]
        used, places = _in_use(len(self.nodes), sources, targets)
        arrays = {name: getattr(self, name)[positions] for name in _ARRAYS[2:]}
        return replace(
            self,
            nodes=[self.nodes[at] for at in used],
            types=[self.types[at] for at in used],
            sources=places[sources],
            targets=places[targets],
            values={name: column[positions] for name, column in self.values.items()},
            categories={name: _taken(category, positions) for name, category in self.categories.items()},
            tables=_taken(self.tables, positions),
            ids=self.ids.take(positions),
            **arrays,
        )

    @cached_property
    def node_keys(self) -> np.ndarray:
        return keys_of(self.nodes)

    @cached_property
    def amounts(self) -> np.ndarray | None:
        names = [relation.amount for relation in self.relations]
        if not any(names):
            return None
        amounts = np.full(len(self), np.nan)
        for name in set(filter(None, names)):
            uses_column = np.array([other == name for other in names])[self.relation_codes]
            np.copyto(amounts, self.values[name], where=uses_column)
        return amounts

    @property
    def is_link(self) -> np.ndarray:
        return np.array([relation.link for relation in self.relations], bool)[self.relation_codes]

    @cached_property
    def is_first(self) -> np.ndarray:
        """Which events are the first of their row, since a row with values to link on makes several."""
        codes, numbers, is_first = self.tables.codes, self.numbers, np.ones(len(self), bool)
        is_first[1:] = (numbers[1:] != numbers[:-1]) | (codes[1:] != codes[:-1]) | (numbers[1:] == 0)
        return is_first

    @cached_property
    def id_text(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each id starts, and the UTF-8 of them all."""
        _, starts, letters = self.ids.buffers()
        return np.frombuffer(starts, np.int64, len(self) + 1), np.frombuffer(letters or b"", np.uint8)

    def names(self, positions: np.ndarray) -> list[str]:
        """What the user can find these events by: the id, or else the table and row."""
        codes, tables = self.tables
        places = zip(codes[positions].tolist(), self.numbers[positions].tolist(), strict=True)
        ids = self.ids.take(positions).to_pylist()
        return [own or f"{tables[code]}:{number}" for own, (code, number) in zip(ids, places, strict=True)]

    def place(self, position: int) -> str:
        return f"In {self.tables.levels[self.tables.codes[position]]}, data row {self.numbers[position]}"

    def pack(self) -> bytes:
        """Arrays in safetensors, one of which is the JSON of all the rest."""
        header = {
            "nodes": self.nodes,
            "types": self.types,
            "dated": self.dated,
            "relations": [vars(relation) for relation in self.relations],
            "values": list(self.values),
            "categories": {name: category.levels for name, category in self.categories.items()},
            "tables": self.tables.levels,
        }
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {f"value {name}": column for name, column in self.values.items()}
        arrays |= {f"category {name}": category.codes for name, category in self.categories.items()}
        arrays |= {"tables": self.tables.codes, "id_starts": self.id_text[0], "id_bytes": self.id_text[1]}
        return save(arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        arrays = load(packed)
        header = json.loads(arrays["header"].tobytes())
        return cls(
            nodes=header["nodes"],
            types=header["types"],
            dated=header["dated"],
            relations=tuple(Relation(**relation) for relation in header["relations"]),
            values={name: arrays[f"value {name}"] for name in header["values"]},
            categories={
                name: Category(arrays[f"category {name}"], tuple(levels))
                for name, levels in header["categories"].items()
            },
            tables=Category(arrays["tables"], tuple(header["tables"])),
            ids=_texts(arrays["id_starts"], arrays["id_bytes"]),
            **{name: arrays[name] for name in _ARRAYS},
        )

    def _order(self) -> np.ndarray:
        """By time, table and row. A row's links follow its event, in the order of their names."""
        ranks = np.argsort(sorted(range(len(self.relations)), key=lambda at: link_order(self.relations[at])))
        listing = self.tables.codes.astype(np.int64) * (self.numbers.max() + 1) + self.numbers
        order = np.argsort(listing * len(ranks) + ranks[self.relation_codes])
        times = self.times[order]
        return order if (times[1:] >= times[:-1]).all() else order[np.argsort(times, kind="stable")]


def link_order(relation: Relation) -> tuple[bool, str]:
    return relation.link, relation.name


def _origins(graph: Graph) -> tuple[Category, np.ndarray, pa.Array]:
    """What `Events.origins` gives, without a string of Python for each event."""
    events: Any = graph.events
    origins, n = events.provenance, len(events)
    no_ids = _texts(np.zeros(n + 1, np.int64), np.empty(0, np.uint8))
    if origins is None:
        names = tuple(relation.name for relation in events.relations)
        return Category(events.relation_codes.astype(np.int32), names), np.zeros(n, np.int64), no_ids
    tables = np.searchsorted(origins.starts, origins.rows, side="right") - 1
    ids = no_ids
    if origins.id_places is not None:
        places = pa.array(origins.id_places, mask=origins.id_places < 0)
        ids = _texts(origins.id_starts, origins.id_bytes).take(places).fill_null("")
    return Category(tables.astype(np.int32), origins.tables), origins.rows - origins.starts[tables], ids


def _texts(starts: np.ndarray, letters: np.ndarray) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), pa.py_buffer(letters))


def _united(lists: Sequence[Sequence[Hashable]]) -> tuple[list[Any], list[np.ndarray]]:
    """The distinct items of these lists, and where each list's stand among them."""
    place: dict[Hashable, int] = {}
    moved = [np.array([place.setdefault(item, len(place)) for item in own], np.int32) for own in lists]
    return list(place), moved


def _joined_categories(parts: Sequence[Category]) -> Category:
    levels, moved = _united([part.levels for part in parts])
    codes = [np.append(own, np.int32(-1))[part.codes] for own, part in zip(moved, parts, strict=True)]
    return Category(np.concatenate(codes), tuple(levels))


def _in_use(size: int, *codes: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The positions that these codes hold, and the new code of each old one. A code of -1 stays."""
    is_used = np.zeros(size + 1, bool)
    for some in codes:
        is_used[some] = True
    places = np.cumsum(is_used, dtype=np.int32) - 1
    places[-1] = -1
    return np.flatnonzero(is_used[:-1]).tolist(), places


def _taken(category: Category, positions: np.ndarray) -> Category:
    codes = category.codes[positions]
    used, places = _in_use(len(category.levels), codes)
    return Category(places[codes], tuple(category.levels[at] for at in used))
