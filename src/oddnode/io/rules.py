"""The user's `[[rule]]` and `[[allow]]`: SQL over one graph's events and nodes, and over nothing else."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from functools import cache, partial
from typing import Any, TypeAlias

import duckdb
import numpy as np
import pyarrow as pa

from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Events, Graph
from oddnode.graph.events import FAILED, NO_SOURCE, NO_TARGET, REVERSAL
from oddnode.graph.rules import Allowance, Rule
from oddnode.io.database import Database, check_select, identifier, running, sandbox
from oddnode.io.schema.spellings import SECONDS_PER_DAY
from oddnode.io.verdicts.log import seconds_of
from oddnode.matrices import dense

Section = Mapping[str, Any]  # one [[rule]] or [[allow]], as plain data
Query: TypeAlias = duckdb.DuckDBPyRelation
_Columns = dict[str, Callable[[], pa.Array]]  # each is made only if some query names it

_KEYS = {"rule": ("name", "sql"), "allow": ("nodes", "kind")}
_ALWAYS = ("event", "source", "target")  # what `select *` must carry from the events
_MOST_LISTED = 40
_NODE_ID, _EVENT_ID = "ENUM('node')", "ENUM('event')"


def with_rules(graph: Graph, rules: Sequence[Section], allowances: Sequence[Section]) -> Graph:
    """The graph with what these rules and allowances select in it."""
    if not rules and not allowances:
        return graph
    for section, entries in (("rule", rules), ("allow", allowances)):
        for place, keys in enumerate(entries, 1):
            _check_keys(keys, section, f"[[{section}]] number {place}")
    names = [rule["name"] for rule in rules]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise OddnodeError(f"Two rules are named {repeated[0]!r}. Give each its own name.")
    dated = graph.events is not None and graph.events.dated
    with _tables(graph, [*(rule["sql"] for rule in rules), *(each["nodes"] for each in allowances)]) as run:
        selected = [Rule(rule["name"], *run(rule["sql"], f"the rule {rule['name']!r}")) for rule in rules]
        allowed = [
            Allowance(
                each["kind"],
                np.unique(run(each["nodes"], f"[[allow]] number {place}")[0]),
                _end_of(each.get("until"), dated, f"[[allow]] number {place}"),
            )
            for place, each in enumerate(allowances, 1)
        ]
    return graph.replace(rules=tuple(selected), allowances=tuple(allowed))


def _check_keys(keys: Section, section: str, place: str) -> None:
    allowed = (*_KEYS[section], "until") if section == "allow" else _KEYS[section]
    for key in keys:
        if key not in allowed:
            raise unknown(f"key in {place}:", key, allowed)
    for key in _KEYS[section]:
        if not isinstance(keys.get(key), str) or not keys[key].strip():
            raise OddnodeError(f'{place} has no {key}. Add a line such as {key} = "...".')


def _end_of(until: Any, dated: bool, place: str) -> float:
    """The first moment at which an allowance no longer holds. A date includes its own day."""
    if until is None:
        return np.inf
    if not dated and isinstance(until, int | float):
        return float(np.nextafter(until, np.inf))
    try:
        seconds = seconds_of(until.isoformat() if isinstance(until, date) else until)
    except (TypeError, ValueError):
        seconds = None
    if seconds is None or not dated:
        remedy = "Write a date, such as 2027-12-31" if dated else "The log has no dates, so write a step"
        raise OddnodeError(f"In {place}, until is {until}. {remedy}.")
    is_whole_day = len(str(until)) <= len("2027-12-31")
    return seconds + SECONDS_PER_DAY * is_whole_day


@contextmanager
def _tables(graph: Graph, queries: list[str]) -> Iterator[Callable[[str, str], tuple[np.ndarray, ...]]]:
    """Yield a function that runs one of these queries, in a database that holds the graph and is sealed."""
    text = " ".join(queries)
    ids = pa.array(map(str, graph.ids.tolist()), pa.large_string())
    offered = {"nodes": _node_columns(graph, ids)}
    if (events := graph.events) is not None:
        is_link = np.array([relation.link for relation in events.relations], bool)[events.relation_codes]
        for name, chosen in (("events", ~is_link), ("links", is_link)):
            offered[name] = _event_columns(graph, events, ids, np.flatnonzero(chosen))
    tables = {table: _mentioned(table, columns, text) for table, columns in offered.items()}
    with ExitStack() as stack:

        @cache
        def tracer() -> Database:
            """The same tables with typed ids. Opening a database is slow, and not every query needs this."""
            typed = stack.enter_context(sandbox())
            for table, cells in tables.items():
                typed.register(table, _with_typed_ids(typed.from_arrow(cells), table, offered[table]))
            return typed

        db = stack.enter_context(sandbox())
        for table, cells in tables.items():
            db.register(table, cells)
        yield partial(_selection, db, tracer, graph, offered)


def _mentioned(table: str, columns: _Columns, sql: str) -> pa.Table:
    """The columns that are always needed or that the queries name, each under all its names."""
    needed = ("id",) if table == "nodes" else _ALWAYS
    used = {make for name, make in columns.items() if name in needed or _mentions(sql, name)}
    cells = {make: make() for make in used}
    return pa.table({name: cells[make] for name, make in columns.items() if make in cells})


def _mentions(sql: str, name: str) -> bool:
    return name.casefold() in sql.casefold() and bool(
        re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.I)
    )


def _with_typed_ids(rows: Query, table: str, columns: _Columns) -> Query:
    """Ids of nodes and of events each get a type, which a query's result inherits under any name."""
    types = {columns["id"]: _NODE_ID if table == "nodes" else _EVENT_ID}
    if table != "nodes":
        types |= dict.fromkeys((columns["source"], columns["target"]), _NODE_ID)
    casts = [
        f"NULL::{types[columns[name]]} AS {identifier(name)}"
        for name in rows.columns
        if columns[name] in types
    ]
    return rows.project(f"* REPLACE ({', '.join(casts)})")


def _selection(
    db: Database,
    tracer: Callable[[], Database],
    graph: Graph,
    offered: dict[str, _Columns],
    sql: str,
    place: str,
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that a query selects, each beside the row of the event that selected it, or -1."""
    check_select(db, sql, place)
    with running(place), _naming_columns(place, offered):
        query = db.sql(sql)
        titles = [title.casefold() for title in query.columns]
        if "event" in titles:
            node, event = f"#{titles.index('node') + 1}" if "node" in titles else "NULL", "event"
        else:
            at, is_of_events = _id_column(tracer(), sql, titles)
            node, event = f"#{at + 1}", "NULL"
            if is_of_events:
                query.project(f"{node}::VARCHAR AS id").create_view("chosen")
                query, node, event = db.sql("FROM events WHERE id IN (FROM chosen)"), "NULL", "event"
        pairs = query.project(f"{node}::VARCHAR AS node, coalesce({event}::BIGINT, -1) AS event")
        chosen = pairs.distinct().to_arrow_table()
    return _located(graph, chosen["node"].to_pylist(), chosen["event"].to_numpy(), place)


def _id_column(tracer: Database, sql: str, titles: list[str]) -> tuple[int, bool]:
    """The position of the column that says what a query selects, and whether it holds the ids of events."""
    types = [""] * len(titles)
    with suppress(duckdb.Error):  # the query is only bound, and may need its ids to be text even for that
        types = list(map(str, tracer.sql(sql).types))
    reads_events = _mentions(sql, "events") or _mentions(sql, "links")
    names = ("node", "source", "target", "id") if reads_events else ("node", "id", "source", "target")
    named = [titles.index(name) for name in names if name in titles]
    typed = [at for at, name in enumerate(types) if name in (_NODE_ID, _EVENT_ID)]
    at = (named or typed or [0])[0]
    if at in typed:
        return at, types[at] == _EVENT_ID
    return at, titles[at] == "id" and _mentions(sql, "events") and not _mentions(sql, "nodes")


def _located(
    graph: Graph, ids: list[str | None], rows: np.ndarray, place: str
) -> tuple[np.ndarray, np.ndarray]:
    """An event stands for its sender, unless the query names a node. Ids that the graph lacks drop."""
    if ((rows < -1) | (rows >= len(graph.events or ()))).any():
        raise OddnodeError(f"In {place}, the sql changes the column event. Pass it on as it is.")
    is_named = np.array([node is not None for node in ids], bool)
    nodes = np.full(len(ids), -1)
    nodes[is_named] = graph.locate(node for node in ids if node is not None)
    if graph.events is not None:
        by_event = ~is_named & (rows >= 0)
        nodes[by_event] = graph.events.sources[rows[by_event]]
    order = np.lexsort((rows, nodes))
    order = order[nodes[order] >= 0]
    return nodes[order].astype(np.int32), rows[order].astype(np.int32)


@contextmanager
def _naming_columns(place: str, offered: dict[str, _Columns]) -> Iterator[None]:
    """DuckDB knows only the columns that were made, so its own suggestions would mislead."""
    try:
        yield
    except (duckdb.BinderException, duckdb.CatalogException) as error:
        cause = str(error).splitlines()[0].partition(": ")[2].rstrip("!. ")
        tables = [
            f"{name} ({', '.join(list(offered[name])[:_MOST_LISTED])})" for name in offered if name != "links"
        ]
        raise OddnodeError(
            f"In {place}, the sql fails ({cause}). It can use {' and '.join(tables)}."
        ) from error


def _event_columns(graph: Graph, events: Events, ids: pa.Array, rows: np.ndarray) -> _Columns:
    marks = np.zeros(len(rows), np.uint8) if events.marks is None else events.marks[rows]

    def end(nodes: np.ndarray, absent: int) -> pa.Array:
        return pa.DictionaryArray.from_arrays(nodes[rows], ids, mask=marks & absent > 0)

    def number(values: np.ndarray | None) -> pa.Array:
        return pa.nulls(len(rows), pa.float64()) if values is None else _numbers(values[rows])

    def category(codes: np.ndarray, levels: Sequence[str]) -> pa.Array:
        return _texts(codes[rows], levels)

    def origin(at: int) -> pa.Array:
        return pa.array([cell or None for cell in events.origins(rows)[at].tolist()], kinds[at])

    kinds = pa.string(), pa.int64(), pa.string()
    times = events.times
    columns: _Columns = {
        "event": lambda: pa.array(rows),
        "source": partial(end, events.sources, NO_SOURCE),
        "target": partial(end, events.targets, NO_TARGET),
        "time": lambda: _moments(times[rows]) if times is not None and events.dated else number(times),
        "amount": lambda: number(events.amounts),
        "currency": partial(category, events.relation_codes, [each.currency for each in events.relations]),
        "failed": lambda: pa.array(marks & FAILED > 0),
        "reversal": lambda: pa.array(marks & REVERSAL > 0),
        **{name: partial(origin, at) for at, name in enumerate(("table", "row", "id"))},
    }
    own: _Columns = {name: partial(number, values) for name, values in events.values.items()}
    own |= {name: partial(category, *values) for name, values in events.categories.items()}
    for entry in _entries(graph, "edges"):
        roles = entry.get("columns", {})
        own |= {name: columns[role] for name, role in roles.items() if role in columns and name not in own}
    return _joined(columns, own)


def _node_columns(graph: Graph, ids: pa.Array) -> _Columns:
    def attribute(at: int) -> pa.Array:
        column, values = graph.columns[at], dense(graph.attributes[:, [at]]).ravel().astype(np.float64)
        if column.kind in ("category", "text"):
            return _texts(np.nan_to_num(values, nan=-1), column.levels)
        if column.kind == "boolean":
            return pa.array(values > 0, mask=np.isnan(values))
        return _moments(values * SECONDS_PER_DAY) if column.kind == "date" else _numbers(values)

    n = graph.n_nodes
    columns: _Columns = {
        "id": lambda: ids,
        "type": lambda: _texts(np.full(n, -1) if graph.types is None else graph.types, graph.type_names),
        "name": lambda: _texts(np.arange(n), [""] * n if graph.names is None else graph.names.tolist()),
    }
    own: _Columns = {column.name: partial(attribute, at) for at, column in enumerate(graph.columns)}
    for entry in _entries(graph, "nodes"):
        own |= {name: columns["id"] for name, role in entry.get("columns", {}).items() if role == "id"}
        own |= {
            entry[f"{key}_column"]: columns[key] for key in ("type", "name") if entry.get(f"{key}_column")
        }
    # An attribute that is itself called type or name is what the user means by that word.
    shadowed = {name.casefold() for name in own} - {"id"}
    return _joined({name: make for name, make in columns.items() if name not in shadowed}, own)


def _entries(graph: Graph, section: str) -> list[Section]:
    return (graph.description or {}).get(section, [])


def _joined(columns: _Columns, own: _Columns) -> _Columns:
    """The fixed columns, and the user's own under their names. SQL is blind to letter case."""
    return columns | {name: make for name, make in own.items() if name.casefold() not in columns}


def _numbers(values: np.ndarray) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))


def _moments(seconds: np.ndarray) -> pa.Array:
    microseconds = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    return pa.array(microseconds, pa.timestamp("us"), mask=np.isnan(seconds))


def _texts(codes: np.ndarray, levels: Sequence[str]) -> pa.Array:
    """Text by position in `levels`. A position of -1 and empty text are both missing."""
    is_missing = np.array([*(not level for level in levels), True])[codes := codes.astype(np.int32)]
    return pa.DictionaryArray.from_arrays(codes, pa.array([*levels, ""], pa.large_string()), mask=is_missing)
