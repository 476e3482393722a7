"""The whole columns of a table. Inferring and loading share them, so the file is scanned once."""

import operator
from collections.abc import Iterable
from typing import cast

import numpy as np

from oddnode.graph.batches import take
from oddnode.io.schema import names
from oddnode.io.schema.description import NUMBERS, Entry
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.times import read_times, time_sql
from oddnode.io.schema.values import as_numbers
from oddnode.io.table import Scanned, Spellings, Table

_CODED = ("link", "clock", "currency", "category", "outcome", "type", "direction", "label")
_INFINITIES = ("inf", "infinity")


class Cells:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.scanned = Scanned({}, {}, {})
        self.measures: dict[int, np.ndarray] = {}
        self.times: dict[int, np.ndarray] = {}

    def scan(
        self, roles: Roles, numeric_time: bool, texts: Iterable[int] = (), numbers: Iterable[int] = ()
    ) -> None:
        """In one scan, what is not here yet of the columns that have a role, and of these others."""
        table = self.table
        groups = [tuple(roles.ends), *((at,) for at in (*roles.columns(*_CODED), *texts))]
        computed = [table.number_sql(at) for at in (*roles.columns(*NUMBERS), *numbers)]
        computed += [time_sql(table, at, numeric_time) for at in roles.columns("time")]
        computed += [key_sql(roles)] if roles.columns("id") else []
        self._fetch(groups, computed, roles.columns("id"))

    def spellings(self, *columns: int) -> Spellings:
        self._fetch([columns], [], [])
        return self.scanned.spellings[columns]

    def computed(self, sql: str) -> np.ndarray:
        self._fetch([], [sql], [])
        return self.scanned.numbers[sql]

    def measure(self, at: int) -> np.ndarray:
        return cast(np.ndarray, self.numbers(at, required=True))

    def numbers(self, at: int, required: bool) -> np.ndarray | None:
        """The column's numbers. None if it holds something else, and they are not required."""
        if at not in self.measures:
            if np.isinf(numbers := self.computed(self.table.number_sql(at))).any():
                spellings, (codes,) = self.spellings(at)
                if names.is_rate(self.table.columns[at]):  # divided by zero, so unknown
                    spellings = ["" if t.strip("-+ ").casefold() in _INFINITIES else t for t in spellings]
                with self.table.blaming(at):
                    values = as_numbers(spellings, self.table.decimal_mark, required)
                if values is None:
                    return None
                numbers = take(np.append(values, np.nan), codes)
            self.measures[at] = numbers
        return self.measures[at]

    def time(self, at: int, numeric: bool, entry: Entry) -> np.ndarray:
        """A column of times: its numbers as they stand if it is numeric, and otherwise seconds."""
        if at not in self.times:
            scanned = self.computed(time_sql(self.table, at, numeric))
            self.times[at] = read_times(self.table, at, scanned, numeric, entry)
        return self.times[at]

    def _fetch(self, groups: list[tuple[int, ...]], numbers: list[str], verbatim: list[int]) -> None:
        have = self.scanned
        groups = [group for group in groups if group not in have.spellings]
        missing = {sql: sql for sql in numbers if sql not in have.numbers}
        verbatim = [at for at in verbatim if at not in have.verbatim]
        if groups or missing or verbatim:
            new = self.table.read(groups, missing, verbatim)
            self.scanned = Scanned(*map(operator.or_, have, new))


def key_sql(roles: Roles) -> str:
    """A hash of the row's id and of its other texts, which a double holds exactly.

    Numbers and times are compared by value instead. What an export adds, such as a counter, is not compared.
    """
    table, [key] = roles.table, roles.columns("id")
    apart = roles.columns("source", "target", "time", "clock", "label", "id")
    unstable = (names.is_amount, names.is_time, names.is_row_number, names.tells_label)
    others = [
        at
        for at, name in sorted(enumerate(table.columns), key=lambda pair: names.key(pair[1]))
        if at not in apart and not any(test(name) for test in unstable)
    ]
    texts = ", ".join(map(table.text_sql, [key, *others]))
    return f"CASE WHEN trim({table.text_sql(key)}) <> '' THEN hash({texts}) >> 11 END"
