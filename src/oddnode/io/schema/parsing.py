"""The attributes of a node table as a matrix. Inferring and loading share the work."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from oddnode.errors import OddnodeError
from oddnode.graph import Column
from oddnode.graph.column import DENSEST_WORDS, FEWEST_WORDS
from oddnode.io.limits import check_rows
from oddnode.io.schema.description import Entry
from oddnode.io.schema.rows import KeyedRows
from oddnode.io.table import Table
from oddnode.matrices import Matrix


class Parsed(NamedTuple):
    """A node table's attributes, and how many values each one lacks."""

    rows: KeyedRows
    columns: list[Column]
    matrix: Matrix
    missing: list[int]


def keyed(table: Table, known: Collection[str], key: int | None) -> KeyedRows:
    check_rows(table.name, table.n_rows, _bytes_per_row(table))
    rows = KeyedRows(table, known, key)
    if not rows.ids:
        raise OddnodeError(f"{table.name} has no rows with an id. Export it again, or leave it out.")
    return rows


def _bytes_per_row(table: Table) -> int:
    """As measured: for the id, for each cell, and far more for a further text that seldom repeats."""
    columns = range(min(len(table.columns), 100))  # a wider table is mostly zeros
    texts = [table.sample[at] for at in columns if not table.looks_plain(at)]
    n_distinct = sum(len(set(cells)) > 0.99 * len(cells) for cells in texts)
    return 150 + 16 * len(columns) + 350 * max(n_distinct - 1, 0)


class _Values(NamedTuple):
    """One column's values: all of them or, if few are not zero, just those and their rows."""

    column: Column
    values: np.ndarray
    rows: np.ndarray | None

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "_Values":
        if np.count_nonzero(values) > DENSEST_WORDS * len(values):
            return cls(column, values, None)
        return cls(column, values[rows := np.flatnonzero(values)], rows)


def parse(rows: KeyedRows, kinds: Mapping[int, str | None], entry: Entry) -> Parsed:
    """These columns, where None is a kind to infer. Word counts are never all dense."""
    found = {at: _Values.of(column, values) for at, column, values in rows.attributes(kinds, entry)}
    parts, n = [found.pop(at) for at in kinds], len(rows.ids)
    columns, missing = [part.column for part in parts], [np.isnan(part.values).sum() for part in parts]
    filled = [count for part in parts if (count := np.count_nonzero(part.values))]
    if len(filled) >= FEWEST_WORDS and sum(filled) <= DENSEST_WORDS * n * len(parts):
        places = [np.arange(n) if part.rows is None else part.rows for part in parts]
        cells = np.concatenate([part.values for part in parts]), np.concatenate(places)
        starts = np.cumsum([0, *map(len, places)])
        return Parsed(rows, columns, sparse.csc_array((*cells, starts), (n, len(parts))), missing)
    matrix = np.zeros((n, len(parts)), order="F")
    for at in range(len(parts)):
        column, values, filled_rows = parts.pop(0)  # freed as the matrix fills
        matrix[slice(None) if filled_rows is None else filled_rows, at] = values
        if column.kind == "number" and _is_binary(matrix[:, at]):
            columns[at] = replace(column, kind="boolean")
    return Parsed(rows, columns, matrix, missing)


def _is_binary(values: np.ndarray) -> bool:
    zeros, ones = np.count_nonzero(values == 0), np.count_nonzero(values == 1)
    return bool(zeros and ones and zeros + ones + np.isnan(values).sum() == len(values))
