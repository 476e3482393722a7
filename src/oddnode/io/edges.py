"""An edge table to its rows, exactly as its description says."""

from dataclasses import replace

import numpy as np

from oddnode.engine.scratch import allocate
from oddnode.errors import OddnodeError
from oddnode.graph import Category, Relation
from oddnode.graph.batches import fill, kept, take
from oddnode.graph.events import FAILED, REVERSAL
from oddnode.io.notes import listed
from oddnode.io.parts import CREDIT, DEBIT, Details, EdgeRows, Ids
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells, key_sql
from oddnode.io.schema.description import MEASURES
from oddnode.io.schema.links import only_used, read_links, recoded
from oddnode.io.schema.meanings import MARKS, is_credit, level
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.spellings import plain
from oddnode.io.schema.times import in_seconds, with_clock
from oddnode.io.schema.values import NO_END, Misfit, as_verdicts
from oddnode.spelling import counted

_MOST_CURRENCIES = 10_000
_NET_AMOUNT = "amount"  # the name of what a debit and a credit column make


def load_edges(roles: Roles, cells: Cells) -> list[EdgeRows]:
    """The rows between the table's two ends, if it has two, and then those of each column to link on."""
    table = roles.table
    cells.scan(roles, roles.entry.has_numeric_time)
    notes = [*table.notes, *roles.entry.notes]
    details = _details(roles, cells, notes)
    ids, ends = sides_of(roles, *_ends(roles, cells, details, notes))
    found = []
    if len(ends) == 2:
        is_event = (ends[0] >= 0) | (ends[1] >= 0)
        keep = None if is_event.all() else is_event
        found.append(EdgeRows(table.name, ids[0], ids[1], kept(ends[0], keep), kept(ends[1], keep)))
        found[0].details = details.where(keep)
        _add_relations(found[0], roles, cells, keep, notes)
    marks = None if details.marks is None else details.marks & (FAILED | REVERSAL)
    of_links = replace(details, values={}, marks=marks)
    for at in roles.columns("link"):
        found.append(read_links(table, at, cells.spellings(at), ids[0], ends[0], of_links))
    found[0].notes = notes
    return found


def sides_of(roles: Roles, texts: list[str], codes: list[np.ndarray]) -> tuple[list[Ids], list[np.ndarray]]:
    """The ids of each end, and its positions among them. One type of node has one set of ids."""
    table, titles = roles.table, roles.end_titles
    whole = all(table.types[at] == "integer" for at in roles.ends)
    types = roles.entry.source_type or "", roles.entry.target_type or ""
    if len(codes) == 1 or types[0] == types[1]:
        title = titles[0] if len(codes) == 1 else ""
        return [Ids(table.name, texts, whole, types[0], title)] * len(codes), codes
    ids, ends = [], []
    for end, kind, title in zip(codes, types, titles, strict=True):
        own, (places,) = only_used(texts, end)
        ids.append(Ids(table.name, own, whole, kind, title))
        ends.append(places)
    return ids, ends


def _ends(
    roles: Roles, cells: Cells, details: Details, notes: list[str]
) -> tuple[list[str], list[np.ndarray]]:
    """The ids, and each end's positions among them with -1 for none. A row that is no event has neither."""
    table, (ids, ends) = roles.table, cells.spellings(*roles.ends)
    if markers := [marker for marker in NO_END if marker in ids]:
        ids, ends = recoded(["" if node in markers else node for node in ids], *ends)
        notes.append(f"{table.name}: {' or '.join(markers)} as an end stands for none.")
    halves = np.flatnonzero((ends[0] < 0) != (ends[-1] < 0))
    if len(halves):
        nodes = np.maximum(ends[0][halves], ends[1][halves])
        totals = [node for node in np.unique(nodes).tolist() if names.is_total(ids[node])]
        is_cash = ~np.isin(nodes, totals) & bool(roles.entry.directed)
        if details.times is not None:
            is_cash &= ~np.isnan(details.times[halves])
        if is_cash.any():
            cash = counted(is_cash.sum(), "row")
            notes.append(f"{table.name}: {cash} with one end, such as cash, kept as events of that node.")
        if not is_cash.all():
            for end in ends:
                end[halves[~is_cash]] = -1
            ids, ends = only_used(ids, *ends)
    if n_skipped := np.count_nonzero((ends[0] < 0) & (ends[-1] < 0)):
        notes.append(f"{table.name}: skipped {counted(n_skipped, 'row')} for lack of an end.")
    return ids, ends


def _details(roles: Roles, cells: Cells, notes: list[str]) -> Details:
    table, entry = roles.table, roles.entry
    if (key := roles.column("id")) is None:
        details = Details(origins=table.origins())
    else:
        details = Details(
            origins=table.origins(cells.scanned.verbatim[key]), keys=cells.computed(key_sql(roles))
        )
    for at in roles.columns("time"):
        details.times, details.dated = in_seconds(cells.time(at, entry.has_numeric_time, entry), entry)
        if details.dated and (clock := roles.column("clock")) is not None:
            details.times = with_clock(details.times, table, clock, cells.spellings(clock))
    details.values = {roles.titles[at]: cells.measure(at) for at in roles.columns(*MEASURES)}
    details.categories = {roles.titles[at]: _category(cells, at) for at in roles.columns("category", "type")}
    for at in roles.columns("label"):
        texts, (codes,) = cells.spellings(at)
        with table.blaming(at):
            verdicts = as_verdicts(texts, entry.anomalous, f"--event-label {roles.titles[at]}")
        details.labels = take(np.append(verdicts, -1).astype(np.int8), codes)
    for at in roles.columns(*MARKS):
        marks = _marks(roles, cells, at, notes)
        details.marks = marks if details.marks is None else marks | details.marks
    if roles.is_ledger or entry.sign in ("reversal", "ignored"):
        _follow_the_money(details, roles, cells, notes)
    return details


def _category(cells: Cells, at: int) -> Category:
    texts, (codes,) = cells.spellings(at)
    levels, (places,) = recoded(list(map(level, texts)), np.append(np.arange(len(texts)), -1))
    places = places.astype(np.int16 if len(levels) <= np.iinfo(np.int16).max else np.int32)
    return Category(take(places, codes), tuple(levels))


def _marks(roles: Roles, cells: Cells, at: int, notes: list[str]) -> np.ndarray:
    """What a column of outcomes or types says of each row."""
    table, role, (texts, (codes,)) = roles.table, roles.of[at], cells.spellings(at)
    with table.blaming(at):
        by_text = np.array([MARKS[role](table.columns[at], text) for text in texts], np.uint8)
    marks = take(np.append(by_text, np.uint8(0)), codes)
    for mark, meaning in ((FAILED, "failed"), (REVERSAL, "reversed")):
        if mark in by_text:
            rows, words = counted(np.count_nonzero(marks == mark), "row"), np.compress(by_text == mark, texts)
            notes.append(
                f"{table.name}: {rows} {meaning} ({roles.titles[at]}: {listed(words)}), and so moved nothing."
            )
    if role == "outcome" and len(others := np.compress(by_text == 0, texts)) > 1:
        notes.append(f"{table.name}: these outcomes count as gone through: {listed(others)}.")
    return marks


def _follow_the_money(details: Details, roles: Roles, cells: Cells, notes: list[str]) -> None:
    """Mark debits, credits and reversals, and take the sign off amounts where it has said what it had to."""
    table, sign, name = roles.table, roles.entry.sign, _amount_name(roles)
    amounts, credits = details.values.get(name or ""), None
    if roles.columns("debit"):
        debit, credit = (cells.measure(roles.columns(side)[0]) for side in names.SIDES)
        credits = np.abs(np.nan_to_num(credit)) > np.abs(np.nan_to_num(debit))
        larger, smaller = np.where(credits, credit, debit), np.nan_to_num(np.where(credits, debit, credit))
        amounts = larger - np.copysign(smaller, larger)
    elif (flag := roles.column("direction")) is not None:
        texts, (codes,) = cells.spellings(flag)
        with table.blaming(flag):
            credits = take(
                np.array([*(is_credit(table.columns[flag], text) for text in texts), False]), codes
            )
            if ((codes < 0) & (cells.spellings(*roles.ends).codes[1] >= 0)).any():
                raise Misfit("", "is empty, so the direction is unknown. Write DR or CR")
    elif sign == "direction" and amounts is not None:
        credits = amounts > 0
    marks = allocate(table.n_rows, np.uint8) if details.marks is None else details.marks
    if credits is not None:
        marks |= np.where(credits, np.uint8(CREDIT), np.uint8(DEBIT))
        owner, n_credits = roles.titles[roles.ends[0]], counted(np.count_nonzero(credits), "credit")
        notes.append(f"{table.name} is a ledger: debits leave {owner!r}, and {n_credits} come in to it.")
    if name and amounts is not None:
        details.values[name] = amounts
        n_negative = np.count_nonzero(amounts < 0)
        if n_negative and sign == "reversal":
            marks[amounts < 0] |= REVERSAL
            notes.append(f"{table.name}: {counted(n_negative, 'negative amount')} taken for reversals.")
        elif n_negative and sign != "number":
            details.values[name] = fill(allocate(len(amounts), np.float64), lambda rows: abs(amounts[rows]))
            notes += [f"{table.name}: amounts are read without their sign."] * (credits is None)
    details.marks = marks if marks.any() else None


def _amount_name(roles: Roles) -> str | None:
    at = roles.column("amount")
    return _NET_AMOUNT if roles.columns("debit") else None if at is None else roles.titles[at]


def _add_relations(
    edges: EdgeRows, roles: Roles, cells: Cells, keep: np.ndarray | None, notes: list[str]
) -> None:
    """One relation for the table, or one for each of its currencies."""
    named = {role: roles.titles[at] for role in ("rating", "count") for at in roles.columns(role)}
    currencies = [""]
    if (at := roles.column("currency")) is not None:
        spellings, (codes,) = cells.spellings(at)
        units = [plain(text).upper().removesuffix(".") for text in [*spellings, ""]]
        currencies = sorted(set(units))
        place = {currency: code for code, currency in enumerate(currencies)}
        codes = take(np.array([place[unit] for unit in units], np.int32), kept(codes, keep))
        currencies, (edges.relation_codes,) = only_used(currencies, codes)
        if len(currencies) > _MOST_CURRENCIES:
            raise OddnodeError(
                f"In {edges.name}, {roles.titles[at]!r} has {len(currencies):,} currencies, and the limit is "
                f"{_MOST_CURRENCIES:,}. Leave it out with --ignore."
            )
        if len(currencies) > 1:
            notes.append(f"Amounts are compared within each currency: {listed(filter(None, currencies))}.")
    edges.relations = [
        Relation(
            edges.name, False, bool(roles.entry.directed), _amount_name(roles), currency=currency, **named
        )
        for currency in currencies or [""]
    ]
