"""A table with ids, read as one value for each node and column."""

from collections.abc import Collection, Iterator, Mapping
from typing import cast

import numpy as np

from oddnode.graph import Column, Kind
from oddnode.graph.column import FEWEST_WORDS
from oddnode.io.schema import names
from oddnode.io.schema.description import Entry
from oddnode.io.schema.times import as_days
from oddnode.io.schema.values import (
    NULL_MARKERS,
    Misfit,
    are_compact_days,
    as_levels,
    as_stated,
    as_verdicts,
    interpret,
)
from oddnode.io.table import Table


class KeyedRows:
    """The rows of a table that name a node, and one of them for each id."""

    def __init__(self, table: Table, known: Collection[str], key: int | None = None) -> None:
        self.table = table
        self.key = id_column(table, known) if key is None else key
        table.check_ids(self.key)
        spellings, (codes,) = table.spellings([self.key])
        unknown = ((at, node) for at, node in enumerate(spellings) if node not in known)
        totals = [at for at, node in unknown if node in NULL_MARKERS or names.is_total(node)]
        self.blank = np.flatnonzero(codes < 0)
        self.used = np.flatnonzero((codes >= 0) & ~np.isin(codes, totals))
        present, first, self.node_of = np.unique(codes[self.used], return_index=True, return_inverse=True)
        self.chosen = self.used[first]
        self.ids = [spellings[code] for code in present.tolist()]
        self.notes = [f"{table.name}: skipped the row {spellings[at]!r}." for at in totals]

    def per_node(self, at: int, values: np.ndarray) -> np.ndarray:
        """A column's value for each node, once its repeated rows agree."""
        chosen = values[self.chosen]
        if not np.isnan(values[self.blank]).all():
            raise self.table.error(self.key, Misfit("", "is empty. Give the node an id, or delete the row"))
        if len(self.chosen) < len(self.used):
            each, first = values[self.used], chosen[self.node_of]
            if len(differing := self.node_of[(each != first) & ~(np.isnan(each) & np.isnan(first))]):
                problem = f"is the id of rows that disagree on {self.table.columns[at]!r}. Keep one of them"
                raise self.table.error(self.key, Misfit(self.ids[differing.min()], problem))
        return chosen

    def verdicts(self, at: int, anomalous: str | None) -> np.ndarray:
        spellings, (codes,) = self.table.spellings([at])
        own, _, codes = self._own(spellings, codes)
        with self.table.blaming(at):
            option = f"--label {self.table.columns[at]}"
            values = np.append(as_verdicts(own, anomalous, option), np.nan)[codes]
        return np.nan_to_num(self.per_node(at, values), nan=-1).astype(np.int8)

    def texts(self, at: int) -> tuple[list[str], np.ndarray]:
        """The column's distinct texts, and each node's place among them; -1 if blank."""
        spellings, (codes,) = self.table.spellings([at])
        own, _, codes = self._own(spellings, codes)
        places = self.per_node(at, np.where(codes < 0, np.nan, codes))
        return own, np.nan_to_num(places, nan=-1).astype(np.int32)

    def attributes(
        self, kinds: Mapping[int, str | None], entry: Entry
    ) -> Iterator[tuple[int, Column, np.ndarray]]:
        """Each column's position, kind and value for each node, in no set order. None is a kind to infer."""
        table, day_first = self.table, entry.day_first
        unstated = [at for at in kinds if not kinds[at]]
        coded = {at for at in unstated if table.types[at] == "category" or _is_code(table, at)}
        numeric = [at for at in kinds if at not in coded and kinds[at] not in ("category", "text")]
        numeric = [at for at in numeric if kinds[at] == "number" or not are_compact_days(table.sample[at])]
        rest = dict(kinds)
        for at, numbers in table.plain_numbers(numeric):
            kind = cast(Kind, kinds[at] or "number")
            if (values := _of_kind(numbers, kind, entry)) is not None:
                del rest[at]
                yield at, Column(table.columns[at], kind), self.per_node(at, values)
        spellings, all_codes = table.spellings(list(rest)) if rest else ([], [])
        for (at, stated), codes in zip(rest.items(), all_codes, strict=True):
            own, counts, codes = self._own(spellings, codes)
            name = table.columns[at]
            with table.blaming(at):
                if stated:
                    column, values = as_stated(name, stated, own, counts, table.decimal_mark, day_first)
                elif at in coded:
                    column, values = as_levels(name, own, counts)
                else:
                    column, values = interpret(name, own, counts, table.decimal_mark, day_first)
            yield at, column, self.per_node(at, np.append(values, np.nan)[codes])

    def _own(self, spellings: list[str], codes: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The spellings that one column uses, how often, and its codes among them."""
        rows = np.concatenate((self.used, self.blank))
        counts = np.bincount(codes[rows] + 1, minlength=len(spellings) + 1)[1:]
        present = np.flatnonzero(counts)
        renumbered = np.full(len(spellings) + 1, -1)
        renumbered[present] = np.arange(len(present))
        return [spellings[code] for code in present.tolist()], counts[present], renumbered[codes]


def _of_kind(numbers: np.ndarray, kind: Kind, entry: Entry) -> np.ndarray | None:
    """Plain numbers as the values of a column of this kind, or None if they are not."""
    if kind == "date":
        return as_days(numbers, entry.time_unit)
    return numbers if kind == "number" or np.isin(numbers[~np.isnan(numbers)], (0, 1)).all() else None


def id_column(table: Table, known: Collection[str]) -> int:
    """The likeliest column, by name and then by place, whose first cells look like the known ids."""

    def rank(at: int) -> tuple[bool, ...]:
        name = table.columns[at]
        return (
            not names.is_usual_id(name),
            not names.is_id(name),
            at != first_named,
            not names.is_row_number(name),
        )

    def share_known(at: int) -> float:
        name, cells = table.columns[at], table.sample[at]
        distinct = len(set(cells)) > (0.25 if names.is_id(name) else 0.9) * len(cells)
        return sum(cell.strip() in known for cell in cells) / len(cells) if distinct else 0

    first_named = next((at for at, name in enumerate(table.columns) if not names.is_row_number(name)), 0)
    ranked = sorted(range(len(table.columns)), key=rank)
    if names.is_usual_id(table.columns[ranked[0]]) and not is_wide(table):
        ranked = [at for at in ranked if names.is_id(table.columns[at])]
    shares = [share_known(at) for at in ranked]
    enough = 0.7 * max(shares)
    return next(at for at, share in zip(ranked, shares, strict=True) if share >= enough)


def is_wide(table: Table) -> bool:
    """Whether the columns may be words, among which "node", "code" and "index" are like any other."""
    return len(table.columns) > FEWEST_WORDS


def _is_code(table: Table, at: int) -> bool:
    return names.is_code(table.columns[at]) and not is_wide(table)
