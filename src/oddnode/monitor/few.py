"""A few clean rows from Python, read without DuckDB, whose start alone would take many times their scoring.

The reader's own functions say what each cell means. Whatever is in doubt, or wrong, is left to the reader.
"""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from oddnode.graph import Category, Relation
from oddnode.graph.events import REVERSAL
from oddnode.io.ids import tidy_id
from oddnode.io.schema import spellings
from oddnode.io.schema.description import MEASURES
from oddnode.io.schema.links import identifier
from oddnode.io.schema.meanings import MARKS, level
from oddnode.io.schema.times import as_seconds
from oddnode.io.schema.values import Misfit, is_missing
from oddnode.monitor.rows import UNREAD, Rows, link_order

_FRAME = "the edge table"  # what rows from Python are called
_MOST_ROWS = 200
_PLAIN_ROLES = {"source", "target", "time", "currency", "id", "outcome", "category", "type", "link"}

Record = Mapping[str, Any]


class _Doubt(Exception):
    pass


class FewRows:
    def __init__(self, description: dict[str, Any]) -> None:
        self._layouts = [_Layout(entry) for entry in description.get("edges", ()) if _is_plain(entry)]

    def read(self, table: Any) -> Rows | None:
        """None if this is a table for the reader."""
        try:
            records = _records(table)
            layout = next(layout for layout in self._layouts if all(map(layout.fits, records)))
            return layout.read(records) if records else None
        except (_Doubt, Misfit, OverflowError, StopIteration):
            return None


def _is_plain(entry: dict[str, Any]) -> bool:
    """Whether each row says all that there is to know of it, unlike those of a ledger or a query."""
    roles = set(entry.get("columns", {}).values()).difference(MEASURES, UNREAD)
    is_direct = (
        "sql" not in entry and entry.get("sign") != "direction" and entry.get("time_unit") != "yyyymmdd"
    )
    return is_direct and {"source", "time"} <= roles <= _PLAIN_ROLES and bool(entry.get("directed"))


def _records(table: Any) -> list[Record]:
    """The rows of a short frame, a dict of columns, one dict of cells or a list of those."""
    if isinstance(table, Mapping):
        lengths = {len(cells) if np.ndim(cells) else None for cells in table.values()}
        if lengths == {None}:
            return [table]
        if len(lengths) == 1 and lengths.pop() in range(_MOST_ROWS + 1):
            return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    elif hasattr(table, "__len__") and len(table) <= _MOST_ROWS:
        if isinstance(table, list | tuple):
            return list(table)
        if hasattr(table, "iloc") and hasattr(table, "columns") and table.columns.is_unique:
            names = table.columns.tolist()
            return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist()]
        if as_dicts := getattr(table, "to_dicts", None) or getattr(table, "to_pylist", None):
            return as_dicts()
    raise _Doubt


class _Layout:
    """One [[edges]] entry."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.entry, roles = entry, entry["columns"]
        self.needed = {name for name, role in roles.items() if role not in UNREAD}
        self.named = {role: name for name, role in roles.items()}
        self.measures = [name for name, role in roles.items() if role in MEASURES]
        self.categories = [name for name, role in roles.items() if role in ("category", "type")]
        links = (Relation(name, link=True) for name, role in roles.items() if role == "link")
        self.links = sorted(links, key=link_order)
        self.counted: dict[str, Any] = {role: self.named.get(role) for role in ("amount", "rating", "count")}

    def fits(self, record: Record) -> bool:
        return isinstance(record, Mapping) and self.needed <= record.keys() <= self.entry["columns"].keys()

    def read(self, records: list[Record]) -> Rows:
        timed = sorted((self._time(record[self.named["time"]]), at) for at, record in enumerate(records))
        nodes: dict[str, tuple[int, str]] = {}
        relations: dict[Relation, int] = {}
        levels: dict[str, dict[str, int]] = {name: {} for name in self.categories}
        events, numbers, codes, ids = [], [], [], []

        def place(node: str, kind: str) -> int:
            return nodes.setdefault(node, (len(nodes), kind))[0]

        for time, at in timed:
            record = records[at]
            values, mark = self._values_and_mark(record)
            source = place(*self._end(record, "source"))
            texts = [(levels[name], level(_text(record[name]))) for name in self.categories]
            for relation, target in self._targets(record):
                code = relations.setdefault(relation, len(relations))
                events.append((source, place(*target), time, mark, code, at + 1))
                numbers.append([math.nan] * len(values) if relation.link else values)
                codes.append([known.setdefault(text, len(known)) if text else -1 for known, text in texts])
                ids.append(_text(record[self.named["id"]]) if "id" in self.named else "")
        repeats_id = "id" in self.named and len({each[self.named["id"]] for each in records}) < len(records)
        if repeats_id or not events:
            raise _Doubt
        sources, targets, times, marks, relation_codes, row_numbers = zip(*events, strict=True)
        by_measure, by_category = np.array(numbers, np.float64).T.copy(), np.array(codes, np.int32).T.copy()
        return Rows(
            nodes=list(nodes),
            types=[kind for _, kind in nodes.values()],
            sources=np.array(sources, np.int32),
            targets=np.array(targets, np.int32),
            times=np.array(times),
            dated=self.entry.get("time_unit") != "steps",
            marks=np.array(marks, np.uint8),
            relation_codes=np.array(relation_codes, np.uint16),
            relations=tuple(relations),
            values=dict(zip(self.measures, by_measure, strict=True)),
            categories={
                name: Category(own, tuple(levels[name]))
                for name, own in zip(levels, by_category, strict=True)
            },
            tables=Category(np.zeros(len(events), np.int32), (_FRAME,)),
            numbers=np.array(row_numbers, np.int64),
            ids=pa.array(ids, pa.large_string()),
            serials=np.zeros(len(events), np.int64),
        )

    def _targets(self, record: Record) -> list[tuple[Relation, tuple[str, str]]]:
        """The relation, id and type of the row's target, and then of each value to link on."""
        found = []
        if "target" in self.named:
            unit = _text(record[self.named["currency"]]) if "currency" in self.named else ""
            currency = spellings.plain(unit).upper().removesuffix(".")
            found.append((Relation("", currency=currency, **self.counted), self._end(record, "target")))
        for link in self.links:
            if value := identifier(link.name, _text(record[link.name])):
                found.append((link, (f"{link.name.lower()} {value}", link.name.lower())))
        return found

    def _end(self, record: Record, role: str) -> tuple[str, str]:
        entry, node = self.entry, tidy_id(_text(record[self.named[role]]))
        if is_missing(node):
            raise _Doubt
        prefix = entry.get(f"{role}_prefix")
        has_types = entry.get("source_type") != entry.get("target_type") or bool(self.links)
        return f"{prefix} {node}" if prefix else node, entry.get(f"{role}_type", "") if has_types else ""

    def _values_and_mark(self, record: Record) -> tuple[list[float], int]:
        values, mark = [self._number(record[name]) for name in self.measures], 0
        for name, role in self.entry["columns"].items():
            if role in MARKS and (text := _text(record[name])):
                mark |= MARKS[role](name, text)
        if (amount := self.counted["amount"]) and values[self.measures.index(amount)] < 0:
            if self.entry.get("sign") != "reversal":
                raise _Doubt
            mark |= REVERSAL
        return values, mark

    def _number(self, cell: Any) -> float:
        if cell is None:
            return math.nan
        if isinstance(cell, str):
            marks = [mark] if (mark := self.entry.get("decimal_mark")) else spellings.DECIMAL_MARKS
            return _agreed(spellings.number(mark, cell) for mark in marks)
        if isinstance(cell, bool) or not isinstance(cell, int | float | np.integer) or math.isinf(cell):
            raise _Doubt
        return float(cell)

    def _time(self, cell: Any) -> float:
        unit, day_first = self.entry.get("time_unit"), self.entry.get("day_first")
        if unit:
            time = self._number(cell)
            time = time if unit == "steps" else float(as_seconds(np.array(time), unit))
        elif isinstance(cell, str):
            orders = spellings.DAY_ORDERS if day_first is None else [spellings.DAY_ORDERS[not day_first]]
            time = _agreed(spellings.date(order, cell) for order in orders)
        elif isinstance(cell, np.datetime64) and not np.isnat(cell):
            time = int(cell.astype("datetime64[us]").astype(np.int64)) / 1e6
        elif isinstance(cell, datetime) and cell == cell:  # a missing one of pandas differs from itself
            time = datetime.timestamp(
                cell if cell.tzinfo else datetime.combine(cell.date(), cell.time(), UTC)
            )
        else:
            raise _Doubt
        if not math.isfinite(time):
            raise _Doubt
        return time


def _text(cell: Any) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bool | np.bool_):
        return str(bool(cell)).lower()
    if not isinstance(cell, str | int | np.integer):
        raise _Doubt
    return str(cell)


def _agreed(readings: Any) -> float:
    """The one way in which a text can be read."""
    if len(distinct := set(readings) - {None}) != 1:
        raise _Doubt
    return distinct.pop()
