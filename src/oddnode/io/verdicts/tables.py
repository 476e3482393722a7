"""Tables of verdicts, and of earlier scores."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io.database import database
from oddnode.io.formats import Expected, Table, open_table
from oddnode.io.formats.files import checked
from oddnode.io.ids import tidy_id
from oddnode.io.schema import names
from oddnode.io.schema.rows import KeyedRows
from oddnode.io.schema.spellings import is_number
from oddnode.io.schema.times import as_seconds, unit_of
from oddnode.io.schema.values import Misfit, as_dates, as_numbers, as_verdicts, is_missing
from oddnode.io.verdicts.ids import as_in_graph, event_ids, has_own_ids, locate_events
from oddnode.io.verdicts.known import Verdict, Verdicts

Rows = np.ndarray | slice
_EVENT_COLUMNS = ("event", "event_id", "transaction_id", "txn_id")
_ROUNDING = 1e-3  # of a time that was written as text
_BESIDE_A_VERDICT = ("time", "date", "note", "reason", "comment", "remarks", "amount", "currency")


class Earlier(NamedTuple):
    """For each node, whether earlier scores flagged it, and when its flagged evidence ended, or NaN."""

    flagged: np.ndarray
    latest: np.ndarray

    def news(self, nodes: np.ndarray, flagged: np.ndarray, latest: np.ndarray | None) -> np.ndarray:
        """Which of these nodes, with these flags and times now, are new alerts."""
        goes_on = False if latest is None else latest > self.latest[nodes] + _ROUNDING
        return flagged & (~self.flagged[nodes] | goes_on)


def read_table(source: Any, graph: Graph, partial: bool = False) -> Verdicts:
    """A column of ids, `node` or `event`; perhaps one of verdicts; and perhaps `time`."""
    with database() as db:
        table = open_table(db, checked(source), Expected("verdict"))
        on_nodes, events = [], {}
        event_key, node_rows = _event_column(table, graph), None
        if event_key is None or table.matches("node"):
            node_key = None if event_key is None else table.find("node")
            node_rows = KeyedRows(table, set(map(str, graph.ids.tolist())), node_key)
        keys = {event_key, node_rows.key if node_rows else None}
        used = np.append(node_rows.used, node_rows.blank) if node_rows else slice(None)  # without a total
        marks, times = _marks(table, keys, used), _times(table, "time", used)
        has_dates = bool(table.matches("time")) and _are_dates(_cells(table, table.find("time")))
        if event_key is not None:
            cells = _cells(table, event_key)
            events = _since_first_known(
                _in_order(table, event_key, _as_event_ids(graph, cells), marks, times)
            )
            marks = np.where(list(map(bool, cells)), -1, marks)  # those rows say nothing of a node
            if not partial:
                _check_events(table, event_key, list(events), graph)
        if node_rows:
            on_nodes = _in_order(table, node_rows.key, _node_ids(node_rows, marks, graph), marks, times)
            if not partial:
                _check_nodes(table, node_rows.key, list(dict(on_nodes)), graph)
    if not (on_nodes or events or partial):
        raise OddnodeError(f"There are no verdicts in {table.name}. Mark nodes with 1 or 0.")
    nodes = dict(on_nodes)
    if has_dates and has_steps(graph):
        return Verdicts(nodes, events).without_times()
    return Verdicts(nodes, events, tuple((id_, each) for id_, each in on_nodes if each is not nodes[id_]))


def read_earlier(scores: Any, graph: Graph) -> Earlier:
    """What an earlier table of scores said of each node of `graph`."""
    with database() as db:
        table = open_table(db, checked(scores), Expected("verdict"))
        if not (table.matches("node") and table.matches("flagged")):
            raise OddnodeError(
                f"{table.name} lacks the columns 'node' and 'flagged'. Give scores that -o wrote earlier."
            )
        cells = _cells(table, table.find("node"))
        flagged, latest = _parsed(table, table.find("flagged"), as_verdicts) == 1, _times(table, "latest")
    nodes = graph.locate(as_in_graph(graph, cells))
    if cells and (nodes < 0).all():
        raise OddnodeError(
            f"No id matches: {table.name} has {cells[0]!r}, and the graph has {str(graph.ids[0])!r}. "
            "Give earlier scores of the same nodes."
        )
    earlier, present = Earlier(np.zeros(graph.n_nodes, bool), np.full(graph.n_nodes, np.nan)), nodes >= 0
    earlier.flagged[nodes[present]], earlier.latest[nodes[present]] = flagged[present], latest[present]
    return earlier


def _node_ids(rows: KeyedRows, marks: np.ndarray, graph: Graph) -> list[str]:
    """Each row's id as the graph spells it, or "" for a row such as a total."""
    table, key = rows.table, rows.key
    if len(table.columns) > 1 and (marks[rows.blank] >= 0).any():
        raise table.error(key, Misfit("", "is empty. Give the node an id, or delete the row"))
    spelt = dict(zip(rows.ids, as_in_graph(graph, rows.ids, table.columns[key]), strict=True))
    return [spelt.get(cell, "") for cell in _cells(table, key)]


def _check_nodes(table: Table, key: int, ids: list[str], graph: Graph) -> None:
    absent = [node for node, at in zip(ids, graph.locate(ids), strict=True) if at < 0]
    _check_matches(table, key, absent, len(ids), f"a node of the graph, which has {str(graph.ids[0])!r}")


def _check_events(table: Table, key: int, ids: list[str], graph: Graph) -> None:
    present = locate_events(graph, ids)
    absent = [event for event in ids if event not in present]
    _check_matches(table, key, absent, len(ids), "an event of the log, by its id or as TABLE:ROW")


def _event_column(table: Table, graph: Graph) -> int | None:
    """The column of events' ids, if there is one. In some graphs, transactions are the nodes."""
    for at in (at for name in _EVENT_COLUMNS for at in table.matches(name)):
        is_of_nodes = bool(table.sample[at]) and (graph.locate(table.sample[at]) >= 0).mean() > 0.5
        if names.key(table.columns[at]) == "event" or not is_of_nodes or has_own_ids(graph):
            return at
    return None


def _as_event_ids(graph: Graph, cells: list[str]) -> list[str]:
    """In a log without ids, "17" or "payments.csv:17" names the event in that row of its table."""
    ids, events = list(map(tidy_id, cells)), graph.events
    if events is None:
        return ids
    tables, numbers, own = events.origins(np.arange(len(events)))
    asked = [
        int(number)
        for id_ in ids
        if (number := id_.removesuffix(".0").rpartition(":")[2]).isdecimal() and len(number) < 18
    ]
    rows = np.flatnonzero((own == "") & np.isin(numbers, asked))
    is_one_table = len(set(tables[rows].tolist())) == 1 and not (own != "").any()
    by_row = {}
    for row, id_ in zip(rows.tolist(), event_ids(graph, rows), strict=True):
        for place in (f"{tables[row]}:{numbers[row]}", *[str(numbers[row])] * is_one_table):
            if place not in by_row or events.relations[events.relation_codes[row]].is_action:
                by_row[place] = id_
    return [by_row.get(id_.removesuffix(".0"), id_) for id_ in ids]


def _marks(table: Table, keys: set[int | None], used: Rows) -> np.ndarray:
    """Each row's verdict. A table with no column for them lists what is confirmed."""
    others = [
        at
        for at, name in enumerate(table.columns)
        if at not in keys and not names.is_row_number(name) and names.key(name) not in _BESIDE_A_VERDICT
    ]
    named = [at for at in others if names.key(table.columns[at]) in ("label", "verdict")]
    found = named or [at for at in others if names.is_label(table.columns[at])] or others
    if len(found) > 1:
        raise OddnodeError(
            f"Cannot tell which column of {table.name} has the verdicts. Name it 'label' or, if every row is "
            "confirmed, keep only the ids."
        )
    if not found:
        return np.ones(table.n_rows)
    return np.nan_to_num(_parsed(table, found[0], as_verdicts, used), nan=-1)


def has_steps(graph: Graph) -> bool:
    return graph.events is not None and graph.events.times is not None and not graph.events.dated


def _are_dates(texts: list[str]) -> bool:
    return not all(is_number(text) or is_missing(text) for text in texts)


def _times(table: Table, name: str, used: Rows = slice(None)) -> np.ndarray:
    def parse(spellings: list[str]) -> np.ndarray:
        if _are_dates(spellings):
            return cast(np.ndarray, as_dates(spellings, None, required=True))
        numbers = cast(np.ndarray, as_numbers(spellings, table.decimal_mark, required=True))
        return as_seconds(numbers, unit) if (unit := unit_of(numbers)) else numbers

    if not table.matches(name):
        return np.full(table.n_rows, np.nan)
    return _parsed(table, table.find(name), parse, used)


def _in_order(
    table: Table, key: int, ids: list[str], marks: np.ndarray, times: np.ndarray
) -> list[tuple[str, Verdict]]:
    """The verdicts by time, each of which replaces those before it on its id."""
    verdicts, standing = [], dict[str, Verdict]()
    for row in np.argsort(times, kind="stable").tolist():
        if not ids[row] or marks[row] < 0:
            continue
        verdict, earlier = Verdict(bool(marks[row]), time=float(times[row])), standing.get(ids[row])
        if earlier is None or verdict.time > earlier.time:
            standing[ids[row]] = verdict
            verdicts.append((ids[row], verdict))
        elif verdict.anomalous != earlier.anomalous:
            problem = f"is {ids[row]!r}, on which another row disagrees. Keep one of them"
            raise table.error(key, Misfit(_cells(table, key)[row], problem))
    return verdicts


def _since_first_known(verdicts: list[tuple[str, Verdict]]) -> dict[str, Verdict]:
    """Unlike a node, an event does nothing new for a second verdict to answer."""
    standing: dict[str, Verdict] = {}
    for id_, verdict in verdicts:
        if id_ not in standing or standing[id_].anomalous != verdict.anomalous:
            standing[id_] = verdict
    return standing


def _check_matches(table: Table, key: int, absent: list[str], n_ids: int, expected: str) -> None:
    if 2 * len(absent) > n_ids:
        problem = (
            f"is not {expected}. Most ids do not match ({len(absent):,} of {n_ids:,}), "
            "so check that these verdicts are about this graph"
        )
        raise table.error(key, Misfit(absent[0], problem))


def _cells(table: Table, at: int) -> list[str]:
    spellings, (codes,) = table.spellings([at])
    return np.array([*spellings, ""], object)[codes].tolist()


def _parsed(
    table: Table, at: int, parse: Callable[[list[str]], np.ndarray], used: Rows = slice(None)
) -> np.ndarray:
    """The column as numbers, with NaN for a blank. Only the spellings of the `used` rows are read."""
    spellings, (codes,) = table.spellings([at])
    values, present = np.full(len(spellings) + 1, np.nan), np.setdiff1d(codes[used], [-1])
    if len(present):
        with table.blaming(at):
            values[present] = parse([spellings[code] for code in present.tolist()])
    return values[codes]
