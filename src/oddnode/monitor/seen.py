"""Which rows were taken before. A row's key is filed under its time, so no check reads the whole past."""

import json

import numpy as np

from oddnode.graph.events import NO_SOURCE, NO_TARGET
from oddnode.io.parts import CREDIT, DEBIT
from oddnode.io.repeats import SETTLING
from oddnode.kernels.keys import keys_of, keys_of_bytes, mix_into
from oddnode.monitor.rows import Rows
from oddnode.monitor.state import State, sealed

_PIECE = 1 << 15  # bytes of keys that share a time, beyond which they are not rewritten to add more


def take_unseen(state: State, rows: Rows, is_piped: bool = False) -> np.ndarray:
    """Remember these rows. Returns which events are new."""
    is_new = _file_keys(state, rows, is_piped) & (rows.times >= state.facts.keyed_from)
    is_new &= ~_are_cut_from_their_debits(state, rows, is_new)
    return is_new & ~_take_legs(state, rows, is_new)


def stop_keying(state: State, columns: set[str]) -> None:
    """Key the tail anew without these columns. Older rows cannot be, so all that old count as seen.

    Nor can a ledger's, since the tail has its transfers and not their legs.
    """
    facts, tail = state.facts, state.tail()
    in_keys = {*tail.values, *(relation.name for relation in tail.relations if relation.link)}
    if (np.diff(tail.id_text[0]) == 0).any():
        in_keys.update(tail.categories)
    if not (lost := columns & in_keys):
        return
    facts.keyed = sorted(set(facts.keyed) - lost)
    if state.db.execute("SELECT 1 FROM legs").fetchone():
        facts.keyed_from = float(np.nextafter(facts.clock, np.inf))
    else:
        facts.keyed_from = float(tail.times.min())
        _file_keys(state, tail.take(np.lexsort((tail.serials, tail.times))))


def _file_keys(state: State, rows: Rows, is_piped: bool = False) -> np.ndarray:
    """Which events are of a row whose key was not there yet."""
    is_first = rows.is_first
    firsts = np.flatnonzero(is_first)
    keys, times = np.add.reduceat(_event_keys(rows, state.facts.keyed), firsts), rows.times[firsts]
    if is_piped:
        lacks_id = np.diff(rows.id_text[0])[firsts] == 0
        keys[lacks_id] += _count_piped_twins(state, keys[lacks_id])
    is_new = _tell_twins_apart(keys, rows.tables.codes[firsts])
    for day, span in state.days(times):
        query = "SELECT keys FROM seen WHERE day = ? AND last >= ? AND first <= ?"
        pieces = state.db.execute(query, [day, times[span.start], times[span.stop - 1]]).fetchall()
        if pieces:
            known = np.frombuffer(b"".join(state.opened(blob) for (blob,) in pieces), "<u8")
            is_new[span] &= ~np.isin(keys[span], known)
        if len(own := times[span][is_new[span]]):
            _remember(state, day, own[0], own[-1], keys[span][is_new[span]].astype("<u8").tobytes())
    return is_new[np.cumsum(is_first) - 1]


def _event_keys(rows: Rows, keyed: list[str]) -> np.ndarray:
    """From an event's ends, time, numbers and id. Without an id, its categories count too.

    Only the `keyed` columns count, so that a row stays the same under a model that reads more of it.
    """
    numbers, levels = np.zeros(len(rows), np.uint64), np.zeros(len(rows), np.uint64)
    for name, column in rows.values.items():
        if name in keyed:
            numbers += _bits(np.where(np.isnan(column), 0, column))
    for name, (codes, texts) in rows.categories.items():
        if name in keyed:
            levels += np.append(keys_of(f"{name}={text}" for text in texts), np.uint64(0))[codes]
    starts, letters = rows.id_text
    identity = np.where(starts[1:] > starts[:-1], keys_of_bytes(starts, letters), levels)
    keys = rows.node_keys[rows.sources]
    for words in (
        rows.node_keys[rows.targets],
        _bits(rows.times),
        numbers,
        rows.marks.astype(np.uint64),
        identity,
    ):
        mix_into(keys, words)
    is_later_link = np.array([each.link and each.name not in keyed for each in rows.relations])
    keys[is_later_link[rows.relation_codes] & ~rows.is_first] = 0
    return keys


def _bits(numbers: np.ndarray) -> np.ndarray:
    return (numbers + 0.0).view(np.uint64)  # the sum makes -0 and 0 one number


def _tell_twins_apart(keys: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """Like rows of one table are several events, so number them. Returns which no other table had first."""
    is_new, ordered = np.ones(len(keys), bool), np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return is_new
    twins = np.flatnonzero(np.isin(keys, repeated))
    twins = twins[np.lexsort((tables[twins], keys[twins]))]
    own, table, places = keys[twins], tables[twins], np.arange(len(twins))
    starts_run = np.append(True, (own[1:] != own[:-1]) | (table[1:] != table[:-1]))
    keys[twins] += (places - np.maximum.accumulate(places * starts_run)).astype(np.uint64)
    is_new[twins] = False
    is_new[twins[np.unique(keys[twins], return_index=True)[1]]] = True
    return is_new


def _count_piped_twins(state: State, keys: np.ndarray) -> np.ndarray:
    """How often each came in the pipe's earlier batches. A pipe is one table, wherever its writer pauses."""
    signed = keys.view(np.int64).tolist()
    state.db.execute("CREATE TEMP TABLE IF NOT EXISTS piped (key INTEGER PRIMARY KEY, n INTEGER NOT NULL)")
    query = "SELECT key, n FROM piped WHERE key IN (SELECT value FROM json_each(?))"
    counts = dict(state.db.execute(query, [json.dumps(signed)]).fetchall())
    state.db.executemany(
        "INSERT INTO piped VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET n = n + 1", zip(signed)
    )
    return np.array([counts.get(key, 0) for key in signed], np.uint64)


def _remember(state: State, day: int, first: float, last: float, keys: bytes) -> None:
    """Keys with the same span share a piece, or a log with dates alone would have one for each row."""
    query = "SELECT rowid, keys FROM seen WHERE day = ? AND last = ? AND first = ? AND length(keys) < ?"
    if found := state.db.execute(query, [day, last, first, _PIECE]).fetchone():
        piece = sealed(state.opened(found[1]) + keys)
        state.db.execute("UPDATE seen SET keys = ? WHERE rowid = ?", [piece, found[0]])
    else:
        state.db.execute("INSERT INTO seen VALUES (?, ?, ?, ?)", [day, first, last, sealed(keys)])


def _are_cut_from_their_debits(state: State, rows: Rows, is_new: np.ndarray) -> np.ndarray:
    """The credits at the start of an export that runs from long ago to now, over rows seen before.

    Earlier exports held their debits too, so the reader left them out, and those debits wait no longer.
    """
    if is_new.all() or not rows.dated or rows.times[-1] < state.facts.clock:
        return np.zeros(len(rows), bool)
    is_credit = rows.marks & (CREDIT | NO_SOURCE | NO_TARGET) == CREDIT
    start = rows.times[0]
    return is_credit & (rows.times <= start + SETTLING) & (rows.times < state.facts.clock - SETTLING)


def _take_legs(state: State, rows: Rows, is_new: np.ndarray) -> np.ndarray:
    """Which new events are a ledger's debits or credits whose other leg came in an earlier batch.

    The others wait for theirs as long as a transfer may take to settle.
    """
    is_second, db = np.zeros(len(rows), bool), state.db
    legs = np.flatnonzero(is_new & (rows.marks >= DEBIT) & (rows.marks & (NO_SOURCE | NO_TARGET) == 0))
    if not len(legs) or rows.amounts is None:
        return is_second
    keys, currencies = rows.node_keys[rows.sources[legs]], keys_of(each.currency for each in rows.relations)
    marks, amounts = (rows.marks[legs] % DEBIT).astype(np.uint64), _bits(rows.amounts[legs])
    for words in (rows.node_keys[rows.targets[legs]], amounts, currencies[rows.relation_codes[legs]], marks):
        mix_into(keys, words)
    keys, is_credit, times = keys.view(np.int64), rows.marks[legs] & CREDIT > 0, rows.times[legs]
    settling = SETTLING if rows.dated else 0
    answer = """DELETE FROM legs WHERE rowid = (SELECT rowid FROM legs
        WHERE key = ? AND credit != ? AND time BETWEEN ? AND ? ORDER BY time LIMIT 1)"""
    for at in np.flatnonzero(times <= state.facts.clock + settling).tolist():
        wanted = int(keys[at]), bool(is_credit[at]), times[at] - settling, times[at] + settling
        is_second[legs[at]] = db.execute(answer, wanted).rowcount
    oldest = max(state.facts.clock, times[-1]) - 2 * settling  # a file may come late, too
    waiting = ~is_second[legs] & (times >= oldest)
    cells = zip(*(column[waiting].tolist() for column in (keys, is_credit, times)), strict=True)
    db.executemany("INSERT INTO legs VALUES (?, ?, ?)", cells)
    db.execute("DELETE FROM legs WHERE time < ?", [oldest])
    return is_second
