"""The role of each column of one table: first as the user states it, then as it is inferred."""

import re
from collections import Counter

from oddnode.errors import OddnodeError
from oddnode.io.notes import ignored_summary
from oddnode.io.schema.description import Entry
from oddnode.io.table import Table

# The roles that several columns may have.
_SHARED_ROLES = ("number", "boolean", "date", "category", "text", "outcome", "link", "ignore")


class Roles:
    """Columns go by position. `record` writes their roles into the table's entry in the description."""

    def __init__(self, table: Table, entry: Entry) -> None:
        self.table, self.entry = table, entry
        self.titles = distinct_titles(table.columns)
        self.of: dict[int, str] = {}
        self.stated: set[int] = set()
        self.reasons: dict[int, str] = {}
        places = {title: at for at, title in enumerate(self.titles)}
        for name, role in entry.columns.items():
            self.state(places[name] if name in places else table.find(name), role)
        self.described = set(self.stated)

    def overrule(self, at: int, role: str) -> None:
        """State a role that an option gives, in place of what the description says."""
        displaced = {at, *(self.columns(role) if role not in _SHARED_ROLES else ())} & self.described
        for column in displaced:
            del self.of[column]
            self.reasons.pop(column, None)
        self.described -= displaced
        self.stated -= displaced
        self.state(at, role)

    def state(self, at: int, role: str) -> None:
        """Give a role that the user has asked for, which no guess overrules."""
        table = self.table
        if self.of.get(at, role) != role:
            raise OddnodeError(
                f"In {table.name}, {table.columns[at]!r} is given two roles, {self.of[at]} and {role}. "
                "Keep one."
            )
        if role not in _SHARED_ROLES and (other := self.column(role)) not in (None, at):
            raise OddnodeError(
                f"In {table.name}, both {self.titles[other or 0]!r} and {self.titles[at]!r} are given as the "
                f"{role}. Keep one."
            )
        self.of[at] = role
        self.stated.add(at)
        if role == "ignore":
            self.reasons[at] = "as asked"

    def leave_out(self, at: int, why: str) -> None:
        """Ignore a column. `why` is "" if that needs no mention."""
        self.of[at], self.reasons[at] = "ignore", why

    def columns(self, *roles: str) -> list[int]:
        return sorted(at for at, role in self.of.items() if role in roles)

    def guessed(self, role: str) -> list[int]:
        return [at for at in self.columns(role) if at not in self.stated]

    def column(self, role: str) -> int | None:
        return next(iter(self.columns(role)), None)

    @property
    def ends(self) -> list[int]:
        return self.columns("source") + self.columns("target")

    @property
    def end_titles(self) -> list[str]:
        """The names of the ends, or "" for each if the table has no header."""
        return [self.table.columns[at] if self.table.headed else "" for at in self.ends]

    @property
    def is_ledger(self) -> bool:
        return bool(self.columns("direction", "debit")) or self.entry.sign == "direction"

    @property
    def free(self) -> list[int]:
        """The columns that have no role yet."""
        return [at for at in range(len(self.titles)) if at not in self.of]

    def ignored_notes(self) -> list[str]:
        return ignored_summary(self.table.name, self.table.columns, self.reasons)

    def record(self) -> None:
        """Write the roles into the entry."""
        self.entry.columns = {self.titles[at]: self.of[at] for at in sorted(self.of)}
        self.entry.remarks = {self.titles[at]: why for at, why in self.reasons.items()}


def is_by_position(title: str) -> bool:
    """Whether this is what a column with no name of its own is called, such as "column 3"."""
    return bool(re.search(r"column \d+\)?$", title))


def distinct_titles(columns: list[str]) -> list[str]:
    """The columns' names, with its position for one that is unnamed or named like an earlier one."""
    seen: Counter[str] = Counter()
    titles = []
    for at, name in enumerate(columns):
        seen[name] += 1
        titles.append(name if name and seen[name] == 1 else f"{name} (column {at + 1})".strip())
    return titles
