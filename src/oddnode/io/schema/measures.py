"""What the columns of an edge table hold beside its ends: a time, measures, a currency, or nothing of use."""

from collections.abc import Mapping

import numpy as np

from oddnode.graph.batches import in_batches
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.meanings import plain_outcomes
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.spellings import UNIT, is_date, is_number, is_value
from oddnode.io.schema.times import are_moments, are_whole_days, is_clock, is_unknown, some_values, unit_of
from oddnode.io.schema.values import Misfit, are_compact_days, is_missing
from oddnode.io.table import Table

_ENOUGH_ROWS = 20  # to tell anything from a column's values alone
_SHORTEST_REFERENCE = 10_000
_MOSTLY = 9  # with so many numbers to each other cell, those cells are mistakes


def infer_by_sample(roles: Roles) -> list[int]:
    """Give each column the role that its name and first cells show. Returns the free ones that hold codes."""
    table = roles.table
    times = [at for at in roles.free if _is_time(table, at)]
    if roles.column("time") is None and (readable := [at for at in times if _time_rank(table, at)]):
        readable = [at for at in readable if not _is_bookkeeping(table, at, readable)] or readable
        roles.of[max(readable, key=lambda at: _time_rank(table, at))] = "time"
    _infer_clock(roles)
    for at in roles.free:
        name, cells = table.columns[at], table.sample[at]
        if names.is_event_id(name) and not roles.columns("id") and 4 * len(set(cells)) > len(cells):
            roles.of[at] = "id"
        elif (why := "a time" if at in times else _unwanted(table, at)) is not None:
            roles.leave_out(at, why)
    return [at for at in roles.free if _holds_codes(table, at) and at not in currency_columns(roles)]


def currency_columns(roles: Roles) -> list[int]:
    """The stated column of currencies, or else the free ones that are so named, or that hold their codes."""
    table = roles.table
    named = [at for at in roles.free if names.is_currency(table.columns[at])]
    named = [at for at in named if not any(map(is_value, table.sample[at][:5]))]
    coded = [at for at in roles.free if _are_currency_codes(table.sample[at])]
    return roles.columns("currency") or named or coded


def _are_currency_codes(cells: list[str]) -> bool:
    """Whether most cells are well-known codes such as EUR, and the others could be rarer ones."""
    codes = [cell.strip() for cell in cells if not is_missing(cell)]
    could_be = all(len(code) == 3 and code.isalpha() and code.isupper() for code in codes)
    return could_be and 2 * sum(bool(UNIT.fullmatch(code)) for code in codes) > len(codes)


def _numbers_of(roles: Roles, cells: Cells, at: int) -> np.ndarray | None:
    """The numbers of a column that has no role yet. None if it holds codes or words."""
    table, scanned = roles.table, cells.computed(roles.table.number_sql(at))
    if not np.isinf(scanned).any():
        return scanned
    spellings, surely_measure = cells.spellings(at).texts, _is_named_measure(table.columns[at])
    if not surely_measure and _are_codes(spellings):
        return None
    has_strays = surely_measure and _MOSTLY * np.isinf(scanned).sum() <= np.isfinite(scanned).sum()
    if (values := cells.numbers(at, required=has_strays)) is None and surely_measure:
        unread = [text for text in spellings if any(map(str.isdigit, text)) and not is_value(text)]
        if 2 * len(unread) > len(spellings):
            raise table.error(
                at, Misfit(unread[0], "is not a number. Write it like 1234.5, or ignore the column")
            )
    return values


def infer_by_values(roles: Roles, cells: Cells, columns: list[int]) -> None:
    """Tell the measures among these columns from times and row numbers. Codes and words stay free."""
    table, numbers = roles.table, {}
    for at in columns:
        if (values := _numbers_of(roles, cells, at)) is None:
            continue
        why = _not_measured(values, table, at)
        if why == "a time" and roles.column("time") is None:
            roles.of[at] = "time"
        elif why:
            roles.leave_out(at, why)
        elif not (_are_references(values, table, at) or _are_answers(values, table, at)):
            numbers[at] = values
    measures = list(numbers)
    for role, fits in (("rating", names.is_rating), ("count", names.is_count)):
        named = [at for at in measures if fits(table.columns[at])]
        if named and roles.column(role) is None:
            roles.of[named[0]] = role
            measures.remove(named[0])
    if (
        not roles.columns("amount", "debit")
        and (amount := _amount_column(table, {at: numbers[at] for at in measures})) is not None
    ):
        roles.of[amount] = "amount"
    roles.of |= {at: "number" for at in measures if at not in roles.of}


def infer_currency(roles: Roles) -> None:
    """Of several columns of currencies, the amount's stands nearest it, and after it rather than before."""
    columns, amount = currency_columns(roles), next(iter(roles.columns("amount", "debit")), None)
    if columns and amount is not None:
        roles.of[min(columns, key=lambda at: (abs(at - amount), at < amount))] = "currency"
    if len(columns) > 1:
        for at in roles.guessed("number"):
            if names.is_amount(roles.table.columns[at]):
                roles.leave_out(at, "may be in another currency")


def _amount_column(table: Table, measures: Mapping[int, np.ndarray]) -> int | None:
    """The measure that is best named for an amount, or else the only one if it has cents."""
    ranks = {at: rank for at in measures if (rank := names.amount_rank(table.columns[at])) is not None}
    if ranks:
        return min(ranks, key=ranks.__getitem__)
    return next(
        (at for at, values in measures.items() if len(measures) == 1 and _has_fractions(values)), None
    )


def _has_fractions(values: np.ndarray) -> bool:
    return any(in_batches(lambda rows: (np.floor(values[rows]) < values[rows]).any(), len(values)))


def _is_named_measure(name: str) -> bool:
    return names.is_amount(name) or names.is_rating(name) or names.is_count(name) or names.is_rate(name)


def _is_time(table: Table, at: int) -> bool:
    cells = [cell for cell in table.sample[at][:_ENOUGH_ROWS] if not is_missing(cell)]
    written_as_dates = bool(cells) and all(is_date(cell) and not is_number(cell) for cell in cells)
    return names.is_time(table.columns[at]) or written_as_dates or are_compact_days(table.sample[at])


def _time_rank(table: Table, at: int) -> tuple[float, ...]:
    """Higher for the likelier time of each row: a date, mostly filled, and fine. Empty if it is none."""
    name, cells = table.columns[at], some_values(table, at)
    if 2 * sum(map(is_value, cells)) <= len(cells):
        return ()
    is_dated = 2 * sum(map(is_date, cells)) > len(cells) or are_moments(cells)
    if not (is_dated or names.is_step(name)):  # an hour, a year, or a duration such as response_time
        return ()
    return is_dated, len(cells), names.is_time(name), len(set(cells))


def _is_bookkeeping(table: Table, at: int, times: list[int]) -> bool:
    """Whether a time is that of the record and not of the event. `created_at` may be either."""
    if "created" not in names.words(table.columns[at]):
        return names.is_bookkeeping(table.columns[at])
    days = {own: {cell[:10] for cell in table.sample[own]} for own in times}
    others = [own for own in times if names.is_plain_time(table.columns[own])]
    return any(2 * len(days[own] & days[at]) < len(days[own]) for own in others)


def _infer_clock(roles: Roles) -> None:
    """Beside a column of days, one with the time of day."""
    table, time = roles.table, roles.column("time")
    if time is None or roles.columns("clock") or not are_whole_days(table.sample[time]):
        return
    named = [at for at in roles.free if names.is_time(table.columns[at]) or abs(at - time) == 1]
    clocks = [at for at in named if table.sample[at] and all(map(is_clock, table.sample[at]))]
    if clocks and "duration" not in names.key(table.columns[clocks[0]]):
        roles.of[clocks[0]] = "clock"


def _unwanted(table: Table, at: int) -> str | None:
    """Why a column says nothing about a node; "" if that needs no mention."""
    name = table.columns[at]
    if names.is_row_number(name):
        return "row numbers" if name else ""
    if names.is_label(name):
        return "a label"
    if names.is_serial(name):
        return "serial numbers"
    return "nested values" if table.types[at] == "nested" else None


def _holds_codes(table: Table, at: int) -> bool:
    name, filled = table.columns[at], [cell for cell in table.sample[at] if not is_missing(cell)]
    are_words = len(filled) > _ENOUGH_ROWS and not names.is_amount(name) and not any(map(is_number, filled))
    return are_words or names.is_edge_code(name)


def _are_codes(spellings: list[str]) -> bool:
    """Whether whole numbers stand beside words, as 941 and OTH do in a column of diagnoses."""
    filled = [text for text in spellings if not is_missing(text)]
    numbers = [text for text in filled if is_number(text)]
    return 0 < len(numbers) < len(filled) and all(text.strip().isdecimal() for text in numbers)


def _not_measured(values: np.ndarray, table: Table, at: int) -> str | None:
    """Why a column of numbers is no measure."""
    if np.isnan(values).all():
        return "empty"
    least, most = np.nanmin(values), np.nanmax(values)
    if least == most == 1 and not np.isnan(values).any():
        return "always 1"
    if _is_named_measure(table.columns[at]):
        return None
    is_long = len(values) >= _ENOUGH_ROWS
    mostly_known = least > 0 or _MOSTLY * is_unknown(values).sum() <= len(values)
    if mostly_known and (is_long or not table.headed) and unit_of(values):
        return "a time"
    is_counter = len(values) > 9 and most - least == len(values) - 1 == len(np.unique(values)) - 1
    return "row numbers" if is_counter and not _has_fractions(values) else None


def _are_answers(values: np.ndarray, table: Table, at: int) -> bool:
    """Whether small whole numbers stand for an outcome, a direction or a kind of fraud."""
    name, most = table.columns[at], np.nanmax(values)
    is_label = names.tells_label(name) and not _is_named_measure(name) and most < 10
    is_yes_or_no = most <= 1 and (any(plain_outcomes(name, table.sample[at])) or names.side_asked(name))
    return bool((is_label or is_yes_or_no) and not _has_fractions(values))


def _are_references(values: np.ndarray, table: Table, at: int) -> bool:
    """Whether whole numbers have leading zeros, or all one length of many digits."""
    if _is_named_measure(table.columns[at]) or _has_fractions(values):
        return False
    if any(cell.startswith("0") and cell[1:].isdecimal() for cell in table.sample[at]):
        return True
    least, most = np.nanmin(values), np.nanmax(values)
    one_length = least >= _SHORTEST_REFERENCE and int(np.log10(least)) == int(np.log10(most))
    return bool(len(values) >= _ENOUGH_ROWS and one_length and (values % 10 > 0).any())
