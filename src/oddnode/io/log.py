"""The rows of all edge tables as one log, in which each event stands once and points the way that it went."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any

import numpy as np

from oddnode.engine.scratch import allocate
from oddnode.errors import OddnodeError
from oddnode.graph import Category, Events, Origins, Relation
from oddnode.graph.batches import kept, take
from oddnode.graph.events import NO_SOURCE, NO_TARGET
from oddnode.io.parts import CREDIT, DEBIT, Details, EdgeRows
from oddnode.io.repeats import repeated_rows, second_legs
from oddnode.io.stream import Utf8
from oddnode.io.table import in_id_order
from oddnode.spelling import counted


def spans(edges: Sequence[EdgeRows]) -> list[slice]:
    """Where each table's rows stand among all."""
    stops = list(accumulate(len(rows.sources) for rows in edges))
    return list(map(slice, [0, *stops], stops))


def joined(edges: Sequence[EdgeRows], columns: Sequence[np.ndarray | None], missing: float) -> Any:
    """One value for every row, with `missing` for the tables that have none. None if none has."""
    given = [column for column in columns if column is not None]
    if len(columns) == 1 or not given:
        return given[0] if given else None
    whole = allocate(spans(edges)[-1].stop, np.result_type(*given))
    for span, column in zip(spans(edges), columns, strict=True):
        whole[span] = missing if column is None else column
    return whole


def events_of(
    edges: Sequence[EdgeRows],
    sources: np.ndarray,
    targets: np.ndarray,
    n_nodes: int,
    notes: list[str],
    as_legs: bool,
) -> Events:
    """The events, given the node at each end of every row, or -1. `as_legs` keeps DEBIT and CREDIT."""
    relations, codes = _relations(edges)
    details = _details(edges)
    sources, targets = _oriented(sources, targets, details)
    keep = _told_once(sources, targets, relations, codes, details, notes)
    details = replace(details, keys=None).where(keep)
    marks = details.marks if as_legs or details.marks is None else details.marks % DEBIT
    return Events.from_rows(
        n_nodes,
        kept(sources, keep),
        kept(targets, keep),
        relations,
        kept(codes, keep),
        times=details.times,
        dated=details.dated,
        values=details.values,
        categories=details.categories,
        marks=marks if marks is not None and marks.any() else None,
        labels=details.labels,
        provenance=details.origins,
    )


def _relations(edges: Sequence[EdgeRows]) -> tuple[list[Relation], np.ndarray]:
    by_table = [rows.relations or [Relation(rows.name, directed=False)] for rows in edges]
    relations = list(dict.fromkeys(relation for own in by_table for relation in own))
    place = {relation: code for code, relation in enumerate(relations)}
    codes = allocate(spans(edges)[-1].stop, np.uint16)
    for span, rows, own in zip(spans(edges), edges, by_table, strict=True):
        places = np.array([place[relation] for relation in own], np.uint16)
        codes[span] = places[0 if rows.relation_codes is None else rows.relation_codes]
    return relations, codes


def _details(edges: Sequence[EdgeRows]) -> Details:
    parts = [rows.details for rows in edges]
    if len(parts) == 1:
        return replace(parts[0])
    timed = {rows.details.dated: rows.name for rows in edges if rows.details.times is not None}
    if len(timed) > 1:
        raise OddnodeError(
            f"The times in {timed[True]} are dates, and those in {timed[False]} are plain steps. "
            "Set time_unit in a description, or leave one of the columns out with --ignore."
        )
    measures = dict.fromkeys(name for part in parts for name in part.values)
    categories = dict.fromkeys(name for part in parts for name in part.categories)
    return Details(
        times=joined(edges, [part.times for part in parts], np.nan),
        dated=True in timed,
        values={name: joined(edges, [part.values.get(name) for part in parts], np.nan) for name in measures},
        categories={name: _category(edges, name) for name in categories},
        marks=joined(edges, [part.marks for part in parts], 0),
        labels=joined(edges, [part.labels for part in parts], -1),
        keys=joined(edges, [part.keys for part in parts], np.nan),
        origins=_origins(edges),
    )


def _category(edges: Sequence[EdgeRows], name: str) -> Category:
    parts = [rows.details.categories.get(name) for rows in edges]
    levels = in_id_order({level for part in parts if part for level in part.levels})
    place = {level: at for at, level in enumerate(levels)}
    dtype = np.int16 if len(levels) <= np.iinfo(np.int16).max else np.int32
    codes = [take(np.array([*map(place.get, p.levels), -1], dtype), p.codes) if p else None for p in parts]
    return Category(joined(edges, codes, -1), tuple(levels))


def _origins(edges: Sequence[EdgeRows]) -> Origins:
    """Each table's rows and ids are numbered after those of the tables before. Its links share them."""
    tables: list[str] = []
    starts, rows, places, texts = [], [], [], list[Utf8]()
    n_rows = n_ids = 0
    for _, group in groupby(map(_own_origins, edges), lambda origins: id(origins.starts)):
        first, *_ = shared = list(group)
        tables += first.tables
        starts.append(first.starts + n_rows)
        rows += [own.rows + np.int32(n_rows) for own in shared]
        places += [
            None if (at := own.id_places) is None else np.where(at < 0, at, at + n_ids) for own in shared
        ]
        n_rows += 1 + int(max(own.rows.max(initial=first.starts[-1]) for own in shared))
        if first.id_starts is not None and first.id_bytes is not None:
            texts.append(Utf8(first.id_starts, first.id_bytes))
            n_ids += len(first.id_starts) - 1
    ids = Utf8.joined(texts) if texts else ()
    return Origins(
        tuple(tables), np.concatenate(starts), joined(edges, rows, 0), joined(edges, places, -1), *ids
    )


def _own_origins(rows: EdgeRows) -> Origins:
    unknown = np.zeros(len(rows.sources), np.int32)
    return rows.details.origins or Origins((rows.name,), np.zeros(1, np.int64), unknown)


def _oriented(sources: np.ndarray, targets: np.ndarray, details: Details) -> tuple[np.ndarray, np.ndarray]:
    """Credits turned round, and the one node of a row at both its ends. The marks say which is missing."""
    if details.marks is not None and (credits := details.marks & CREDIT > 0).any():
        sources, targets = np.where(credits, targets, sources), np.where(credits, sources, targets)
    for mark, end, other in ((NO_SOURCE, sources, targets), (NO_TARGET, targets, sources)):
        if len(rows := np.flatnonzero(end < 0)):
            details.marks = allocate(len(end), np.uint8) if details.marks is None else details.marks
            details.marks[rows] |= mark
            end[rows] = other[rows]
    return sources, targets


def _told_once(
    sources: np.ndarray,
    targets: np.ndarray,
    relations: list[Relation],
    codes: np.ndarray,
    details: Details,
    notes: list[str],
) -> np.ndarray | None:
    """Which rows to keep, or None for all."""
    keep, marks, times = np.ones(len(sources), bool), details.marks, details.times
    if details.keys is not None and details.origins and details.origins.id_places is not None:
        compared = [sources, targets, times, marks, *details.values.values()]
        repeats = repeated_rows(details.keys, details.origins, [c for c in compared if c is not None])
        keep[repeats] = False
        if len(repeats):
            rows = counted(len(np.unique(details.origins.id_places[repeats])), "row")
            notes.append(f"Left out {rows} that repeat an earlier row, with the same event id.")
    if marks is not None and len(legs := np.flatnonzero(keep & (marks & (DEBIT | CREDIT) > 0))):
        currencies = np.unique([relation.currency for relation in relations], return_inverse=True)[1]
        alike = [sources[legs], targets[legs], currencies[codes[legs]], marks[legs] % DEBIT]
        alike += [details.values[name][legs] for name in sorted({r.amount for r in relations if r.amount})]
        is_second = second_legs(
            marks[legs] & CREDIT > 0, alike, None if times is None else times[legs], details.dated
        )
        keep[legs[is_second]] = False
        if is_second.any():
            notes.append(f"Joined the debit and the credit of {counted(is_second.sum(), 'transfer')}.")
    return None if keep.all() else keep
