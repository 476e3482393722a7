"""A node table to attributes and labels."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError
from oddnode.graph import Column, Matrix
from oddnode.io import names
from oddnode.io.limits import check_rows
from oddnode.io.notes import column_summary, counted, ignored_summary
from oddnode.io.parts import NodeRows
from oddnode.io.tables import Table
from oddnode.io.values import Misfit, as_levels, as_verdicts, interpret

_TOTALS = ("total", "totals", "sum", "grand total")
_FEWEST_WORDS = 50
_DENSEST_WORDS = 0.25


class Rows:
    """The rows of a table that name a node, and one of them for each id."""

    def __init__(self, table: Table, known: Collection[str], id_column: str | None = None) -> None:
        self.table = table
        self.key = _id_column(table, known) if id_column is None else table.find(id_column)
        spellings, (codes,) = table.spellings([self.key])
        totals = [at for at, node in enumerate(spellings) if node.lower() in _TOTALS and node not in known]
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

    def verdicts(self, at: int) -> np.ndarray:
        spellings, (codes,) = self.table.spellings([at])
        own, _, codes = self._own(spellings, codes)
        try:
            values = np.append(as_verdicts(own), np.nan)[codes]
        except Misfit as misfit:
            raise self.table.error(at, misfit) from None
        return np.nan_to_num(self.per_node(at, values), nan=-1).astype(np.int8)

    def attributes(self, columns: list[int]) -> Iterator[tuple[int, Column, np.ndarray]]:
        """Each column's position, kind and value for each node, in no set order."""
        table = self.table
        coded = {at for at in columns if table.types[at] == "category" or _is_code(table, at)}
        rest = dict.fromkeys(columns)
        for at, values in table.plain_numbers([at for at in columns if at not in coded]):
            del rest[at]
            yield at, Column(table.columns[at]), self.per_node(at, values)
        spellings, all_codes = table.spellings(list(rest)) if rest else ([], [])
        for at, codes in zip(rest, all_codes, strict=True):
            own, counts, codes = self._own(spellings, codes)
            name = table.columns[at]
            try:
                column, values = (
                    as_levels(name, own, counts)
                    if at in coded
                    else interpret(name, own, counts, table.decimal_mark)
                )
            except Misfit as misfit:
                raise table.error(at, misfit) from None
            yield at, column, self.per_node(at, np.append(values, np.nan)[codes])

    def _own(self, spellings: list[str], codes: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The spellings that one column uses, how often, and its codes among them."""
        rows = np.concatenate((self.used, self.blank))
        counts = np.bincount(codes[rows] + 1, minlength=len(spellings) + 1)[1:]
        present = np.flatnonzero(counts)
        renumbered = np.full(len(spellings) + 1, -1)
        renumbered[present] = np.arange(len(present))
        return [spellings[code] for code in present.tolist()], counts[present], renumbered[codes]


def read_nodes(
    table: Table, known: Collection[str], id_column: str | None, label: str | None, ignore: Collection[str]
) -> NodeRows:
    """`known` holds the ids that the edges name."""
    check_rows(table.name, table.n_rows, 300 + 16 * min(len(table.columns), 100))
    rows = Rows(table, known, id_column)
    if not rows.ids:
        raise OddnodeError(f"{table.name} has no rows with an id. Export it again, or leave it out.")
    label_at = None if label is None else table.find(label)
    asked = {at for name in ignore for at in table.matches(name)}
    reasons = {at: _unwanted(rows, at, label_at, asked) for at in range(len(table.columns))}
    skipped = {at: why for at, why in reasons.items() if why is not None}
    columns, matrix, missing = _attributes(rows, [at for at in reasons if at not in skipped])
    labels = None if label_at is None else rows.verdicts(label_at)
    key = repr(table.columns[rows.key]) if table.columns[rows.key] else "the index"
    read, merged = counted(len(rows.used), "row"), len(rows.used) - len(rows.ids)
    notes = [f"{table.name}: {read} read{f', {merged:,} merged' * bool(merged)}, with ids from {key}."]
    notes += table.notes + rows.notes + column_summary(columns, missing)
    notes += ignored_summary(table.name, table.columns, skipped)
    if labels is not None:
        notes.append(f"Labels from {label!r}, only to measure results: {(labels == 1).sum():,} anomalous.")
    return NodeRows(
        table.name, rows.ids, columns, matrix, table.types[rows.key] == "integer", labels, notes=notes
    )


def _id_column(table: Table, known: Collection[str]) -> int:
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
    if names.is_usual_id(table.columns[ranked[0]]) and not _is_wide(table):
        ranked = [at for at in ranked if names.is_id(table.columns[at])]
    shares = [share_known(at) for at in ranked]
    enough = 0.7 * max(shares)
    return next(at for at, share in zip(ranked, shares, strict=True) if share >= enough)


def _is_wide(table: Table) -> bool:
    """Whether the columns may be words, among which "node", "code" and "index" are like any other."""
    return len(table.columns) > _FEWEST_WORDS


def _is_code(table: Table, at: int) -> bool:
    return names.is_code(table.columns[at]) and not _is_wide(table)


def _unwanted(rows: Rows, at: int, label_at: int | None, asked: Collection[int]) -> str | None:
    """Why a column is no attribute; "" if that needs no mention."""
    table = rows.table
    name = table.columns[at]
    if at in (rows.key, label_at):
        return ""
    if at in asked:
        return "as asked"
    if table.types[at] == "nested":
        return "nested values"
    if not name:
        return "no name" if table.sample[at] and table.types[at] != "integer" else ""
    if names.is_row_number(name) and not (_is_wide(table) and name.isalpha()):
        return "row numbers"
    if names.is_label(name) and (
        (names.is_surely_label(name) and not _is_wide(table)) or _holds_verdicts(rows, at)
    ):
        return "looks like a label: name it as the label to measure results"
    return None


def _holds_verdicts(rows: Rows, at: int) -> bool:
    try:
        return bool((rows.verdicts(at) >= 0).any())
    except OddnodeError:
        return False


class _Values(NamedTuple):
    """One column's values: all of them or, if few are not zero, just those and their rows."""

    column: Column
    values: np.ndarray
    rows: np.ndarray | None

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "_Values":
        if np.count_nonzero(values) > _DENSEST_WORDS * len(values):
            return cls(column, values, None)
        return cls(column, values[rows := np.flatnonzero(values)], rows)


def _attributes(rows: Rows, wanted: list[int]) -> tuple[list[Column], Matrix, list[int]]:
    """The columns, their matrix, and how many values each one lacks. Word counts are never all dense."""
    found = {at: _Values.of(column, values) for at, column, values in rows.attributes(wanted)}
    parts, n = [found.pop(at) for at in wanted], len(rows.ids)
    columns, missing = [part.column for part in parts], [np.isnan(part.values).sum() for part in parts]
    filled = sum(np.count_nonzero(part.values) for part in parts)
    if len(parts) >= _FEWEST_WORDS and filled <= _DENSEST_WORDS * n * len(parts):
        places = [np.arange(n) if part.rows is None else part.rows for part in parts]
        cells = np.concatenate([part.values for part in parts]), np.concatenate(places)
        starts = np.cumsum([0, *map(len, places)])
        return columns, sparse.csc_array((*cells, starts), (n, len(parts))), missing
    matrix = np.zeros((n, len(parts)), order="F")
    for at in range(len(parts)):
        column, values, filled_rows = parts.pop(0)  # freed as the matrix fills
        matrix[slice(None) if filled_rows is None else filled_rows, at] = values
        if column.kind == "number" and _is_binary(matrix[:, at]):
            columns[at] = replace(column, kind="boolean")
    return columns, matrix, missing


def _is_binary(values: np.ndarray) -> bool:
    zeros, ones = np.count_nonzero(values == 0), np.count_nonzero(values == 1)
    return bool(zeros and ones and zeros + ones + np.isnan(values).sum() == len(values))
