"""The open tables of a description, and what has been parsed of them. Inferring and loading share both."""

from contextlib import ExitStack
from typing import Literal

from oddnode.io.copies import release
from oddnode.io.database import Database, database, sandbox
from oddnode.io.formats import Expected, open_table
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.description import Entry
from oddnode.io.schema.parsing import Parsed
from oddnode.io.schema.roles import is_by_position
from oddnode.io.sql import queried
from oddnode.io.table import Table

Rows = Literal["edge", "node"]


class Opened(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.db: Database = self.enter_context(database())
        self.callback(release, id(self.db))
        self.tables: dict[Entry, Table] = {}
        self.cells: dict[Entry, Cells] = {}
        self.parsed: dict[Entry, Parsed] = {}

    def table(self, entry: Entry, rows: Rows, named: tuple[str, ...] = ()) -> Table:
        """`named` holds further names that may stand in its header."""
        if entry not in self.tables:
            header = None if entry.header is None else tuple(entry.header)
            named += tuple(
                name for name in (*entry.columns, *(entry.sql_types or ())) if not is_by_position(name)
            )
            table = open_table(
                self.db, entry.source, Expected(rows, named, entry.encoding, header, entry.table)
            )
            table.name = entry.name or table.name
            table.decimal_mark = entry.decimal_mark or table.decimal_mark
            self.tables[entry] = table
            if entry.sql is not None:
                self.apply_sql(entry)
        return self.tables[entry]

    def apply_sql(self, entry: Entry) -> Table:
        self.tables[entry] = queried(self.tables[entry], entry, self.enter_context(sandbox()))
        return self.tables[entry]
