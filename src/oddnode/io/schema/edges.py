"""The role of every column of an edge table, and all else that loading it needs to be told."""

from contextlib import suppress

import numpy as np

from oddnode.errors import OddnodeError, unknown
from oddnode.graph.batches import take
from oddnode.io.database import identifier
from oddnode.io.limits import check_rows
from oddnode.io.notes import listed
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.description import NUMBERS, ROLES
from oddnode.io.schema.ends import check_ends, end_columns, log_ends
from oddnode.io.schema.ledgers import infer_direction, infer_two_columns, infer_type, is_statement, sign_of
from oddnode.io.schema.meanings import outcome_mark, plain_outcomes
from oddnode.io.schema.measures import currency_columns, infer_by_sample, infer_by_values, infer_currency
from oddnode.io.schema.options import Options
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.sides import infer_sides
from oddnode.io.schema.spellings import is_date
from oddnode.io.schema.times import are_moments, holds_numbers, settle_unit
from oddnode.io.schema.values import Misfit, as_verdicts, is_missing
from oddnode.io.table import Table

MOST_LEVELS = np.iinfo(np.int16).max
_FEW_LEVELS = 12  # make a category, however few the rows
_FEWEST_REPEATS = 4  # rows to a value, on average; with fewer, no value is usual
_BYTES_PER_ROW = 12  # beside the arrays that may be mapped from disk
_ACCUSATIONS = ("fraud", "fraudulent", "illicit", "anomalous", "malicious")
_TITLES = {"number": "Other measures", "category": "Categories", "id": "Event id", "label": "Event labels"}


def missing_columns(table: Table, options: Options) -> str | None:
    """A query that adds what the table only implies: a date that stands in parts, or a statement's owner."""
    added, kept = [], "*"
    parts = [table.columns[at] for part in ("year", "month", "day") for at in table.matches(part)]
    are_parts = len(parts) == 3 and all(
        cell.isdecimal() for part in parts for cell in table.sample[table.find(part)]
    )
    if are_parts and not options.time_column and not any(map(_holds_dates, table.columns, table.sample)):
        titles = list(map(identifier, parts))
        added = [f"make_date({', '.join(f'{title}::integer' for title in titles)}) as date"]
        kept = f"* exclude ({', '.join(titles)})"
    if not options.source_column and is_statement(table):
        added.append("'account holder' as account")
    return f"select {kept}, {', '.join(added)} from input" if added else None


def _holds_dates(name: str, cells: list[str]) -> bool:
    are_dates = bool(cells) and all(map(is_date, cells[:5])) and not names.is_birth(name)
    return are_dates or names.key(name) == "date" or (names.is_time(name) and are_moments(cells))


def infer_edges(roles: Roles, cells: Cells, bipartite: bool | None) -> None:
    """Names and the first rows settle what they can, and then one scan of the whole table does the rest."""
    table, entry = roles.table, roles.entry
    infer_two_columns(roles)
    ends = log_ends(roles) if roles.columns("link") else end_columns(roles)
    roles.of |= dict(zip(ends, ("source", "target"), strict=False))
    _check_roles(roles)
    coded = _that_may_repeat(roles, infer_by_sample(roles))
    check_rows(table.name, table.n_rows, _BYTES_PER_ROW)
    for at in ends + roles.columns("link"):
        table.check_ids(at)
    texts = coded + currency_columns(roles)
    measured = [at for at in roles.free if at not in texts]
    cells.scan(roles, any(holds_numbers(table, at, entry) for at in roles.columns("time")), texts, measured)
    infer_by_values(roles, cells, measured)
    if len(ends) == 1:
        for at in roles.columns(*NUMBERS, "currency"):
            roles.leave_out(at, "a link has no measures")
    infer_currency(roles)
    _infer_categories(roles, cells)
    _infer_time_unit(roles, cells)
    if entry.directed is None:
        entry.directed = table.oriented and bool(roles.columns("time", "direction", *NUMBERS))
    check_ends(roles, cells)
    if entry.sign is None and roles.columns("amount", "debit"):
        entry.sign = sign_of(roles, cells)
    infer_type(roles, cells)
    _check_label(roles, cells)
    if roles.columns(*NUMBERS):
        entry.decimal_mark = table.decimal_mark
    entry.notes += [*_how(roles), *infer_sides(roles, cells, bipartite), *roles.ignored_notes()]


def _check_roles(roles: Roles) -> None:
    """Refuse roles that contradict each other."""
    has_columns, sign = [bool(roles.columns(side)) for side in names.SIDES], roles.entry.sign
    if any(has_columns) and (not all(has_columns) or roles.columns("amount")):
        problem = "debit and credit go together, in place of an amount. Give both, or an amount alone"
    elif any(has_columns) + bool(roles.columns("direction")) + (sign == "direction") > 1:
        problem = "the direction is given in two ways. Keep one of the flag, the sign and the pair of columns"
    elif roles.columns("direction", "debit") and len(roles.ends) < 2:
        problem = (
            "a direction needs two ends. Name the account as the source, and the other party as the target"
        )
    else:
        return
    raise OddnodeError(f"In {roles.entry.place or roles.table.name}, {problem}.")


def _check_label(roles: Roles, cells: Cells) -> None:
    for at in roles.columns("label"):
        anomalous, texts = roles.entry.anomalous, cells.spellings(at).texts
        if anomalous and 1 not in as_verdicts(texts, anomalous):
            raise unknown(f"anomalous value in {roles.titles[at]!r} of {roles.table.name}:", anomalous, texts)


def _that_may_repeat(roles: Roles, coded: list[int]) -> list[int]:
    """Leave out unread the columns whose first rows have too many values for a category already."""
    for at, n_values in zip(coded, roles.table.count_distinct(coded, 4 * MOST_LEVELS), strict=True):
        if n_values > MOST_LEVELS:
            roles.leave_out(at, "too many values")
    return [at for at in coded if at not in roles.of]


def _infer_categories(roles: Roles, cells: Cells) -> None:
    """What has no role yet is a category if its values repeat. It may be the outcome or the direction."""
    for at in _that_may_repeat(roles, [at for at in roles.free if (at,) not in cells.scanned.spellings]):
        cells.spellings(at)
    for at in roles.free:
        name, (texts, (codes,)) = roles.table.columns[at], cells.spellings(at)
        most = np.clip(np.count_nonzero(codes >= 0) // _FEWEST_REPEATS, _FEW_LEVELS, MOST_LEVELS)
        if not texts or len(texts) > most:
            roles.leave_out(at, "too many values" if texts else "empty")
        elif names.tells_label(name) or any(names.key(text) in _ACCUSATIONS for text in texts):
            roles.leave_out(at, "may give a label away")
        else:
            roles.of[at] = "category"
    _infer_outcomes(roles, cells)
    infer_direction(roles, cells)


def _infer_outcomes(roles: Roles, cells: Cells) -> None:
    """The categories that hold outcomes and mark some rows. If none marks any, the first may do so later."""
    if roles.columns("outcome"):
        return
    marks_some = {}
    for at in roles.guessed("category"):
        name, (texts, (codes,)) = roles.table.columns[at], cells.spellings(at)
        plain, filled = plain_outcomes(name, texts), [not is_missing(text) for text in texts]
        if any(plain) and 2 * _count_rows(plain, codes) > _count_rows(filled, codes):
            with suppress(Misfit):  # a rare code among the words
                marks_some[at] = max(outcome_mark(name, text) for text in texts) > 0
    outcomes = [at for at in marks_some if marks_some[at]] or list(marks_some)[:1]
    roles.of |= dict.fromkeys(outcomes, "outcome")


def _count_rows(counts: list[bool], codes: np.ndarray) -> int:
    """How many rows have one of the texts that count."""
    return int(np.count_nonzero(take(np.array([*counts, False]), codes)))


def _infer_time_unit(roles: Roles, cells: Cells) -> None:
    for at in roles.columns("time"):
        numeric = holds_numbers(roles.table, at, roles.entry)
        times = cells.time(at, numeric, roles.entry)
        if len(times) and np.isnan(times).all():
            roles.leave_out(at, "empty")
        elif numeric:
            settle_unit(roles.table, at, times, roles.entry)


def _how(roles: Roles) -> list[str]:
    """A note on the roles."""
    table, ends = roles.table, roles.ends
    named = " and ".join(repr(table.columns[at]) for at in ends)
    sentences = [f"{table.name} has no header."] * (not table.headed)
    if not roles.stated.issuperset(ends):
        sentences.append(f"Edges join {named}." if len(ends) == 2 else f"Links start at {named}.")
    titles = [table.columns[at] for at in ends if at not in roles.stated]
    is_unsure = len(titles) == 2 and table.headed and not any(map(names.is_role, titles))
    if is_unsure and roles.columns("amount") and not roles.is_ledger:
        sentences.append(f"Amounts go from {titles[0]!r}; if not, give --source-column.")
    if len(roles.guessed("number")) > 1 and not roles.columns("amount", "debit", "rating"):
        sentences.append("No measure is taken for the amount; if one is, give --amount-column.")
    for role in (role for role in ROLES["edges"] if role not in ("source", "target", "link", "ignore")):
        if columns := roles.columns(role):
            unit = f" ({roles.entry.time_unit})" if role == "time" and roles.entry.time_unit else ""
            title = _TITLES.get(role, role.capitalize())
            sentences.append(f"{title}: {listed(roles.titles[at] for at in columns)}{unit}.")
    return [" ".join(sentences)] if sentences else []
