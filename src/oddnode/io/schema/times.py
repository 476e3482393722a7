"""A column of times to seconds since 1970, or to plain steps."""

import re
from typing import cast

import numpy as np

from oddnode.engine.scratch import allocate
from oddnode.errors import OddnodeError
from oddnode.graph.batches import fill, take
from oddnode.io.schema.description import Entry
from oddnode.io.schema.spellings import COMPACT_MOMENT, DAY_ORDERS, SECONDS_PER_DAY, date, is_number, number
from oddnode.io.schema.values import Misfit, as_dates, as_numbers, is_missing
from oddnode.io.table import SAMPLE_ROWS, Spellings, Table

_PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_UNIX_SECONDS = (5e8, 3e9)  # 1985 to 2065
_SERIAL_DAYS = (32874, 54789)  # 1990 to 2050, as spreadsheets count days
_SERIAL_1970 = 25569
_END_OF_TIME = 253_402_214_400  # 9999-12-31, which stands for never
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_TYPED_MOMENTS = ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS")
_CLOCK = r",?[T ] *(\d\d?:\d\d.*)$"
_OFFSET = r"(Z|[-+]\d\d(:?\d\d)?)"


def time_sql(table: Table, at: int, numeric: bool) -> str:
    """SQL for the column as numbers, with infinity in place of a cell that needs a closer look."""
    if numeric:
        return table.number_sql(at)
    text, cells = f"c{at}::VARCHAR", table.sample[at]
    is_iso, cast_to = f"{text} LIKE '____-__-__%'", "TIMESTAMPTZ"
    if not any(re.fullmatch(_ISO + _OFFSET, cell) for cell in cells):
        # A plain timestamp is quicker to parse, and blind to an offset: a cell with one needs a closer look.
        is_iso, cast_to = (
            f"{is_iso} AND (strlen({text}) IN (10, 19) OR {text} SIMILAR TO '{_ISO}')",
            "TIMESTAMP",
        )
    moment = f"CASE WHEN {is_iso} THEN TRY_CAST({text} AS {cast_to}) END"
    if cells and len(cells[0]) == len("20240131093000") and cells[0].isdecimal():
        moment = f"try_strptime({text}, '%Y%m%d%H%M%S')"
    microseconds = f"""CASE
        WHEN typeof(c{at}) = 'TIMESTAMP WITH TIME ZONE' THEN epoch_us(TRY_CAST(c{at} AS TIMESTAMPTZ))
        WHEN typeof(c{at}) IN {_TYPED_MOMENTS} THEN epoch_us(TRY_CAST(c{at} AS TIMESTAMP))
        ELSE epoch_us({moment}) END"""
    return f"CASE WHEN c{at} IS NOT NULL THEN coalesce({microseconds} / 1e6, 'inf'::DOUBLE) END"


def read_times(table: Table, at: int, scanned: np.ndarray, numeric: bool, entry: Entry) -> np.ndarray:
    """The column's numbers or its dates in seconds, given what `time_sql` made of them."""
    if not np.isinf(scanned).any():
        return scanned
    in_parts = None if numeric else _days_plus_clocks(table, at, entry)
    return _spelt_times(table, at, numeric, entry) if in_parts is None else in_parts


def settle_unit(table: Table, at: int, numbers: np.ndarray, entry: Entry) -> None:
    """Find the unit of a column that is known to hold times. A few of them may lie far off."""
    if entry.time_unit is None and not np.isnan(numbers).all():
        _check_one_unit(table, at, numbers)
        entry.time_unit = (
            unit_of(numbers, n_strays=min(1 + len(numbers) // 100, len(numbers) // 3)) or "steps"
        )


def in_seconds(times: np.ndarray, entry: Entry) -> tuple[np.ndarray, bool]:
    """What `read_times` gave as seconds since 1970 or as steps, and whether they are the former."""
    unit = entry.time_unit or ""
    if not entry.has_numeric_time or unit == "steps":
        return times, unit != "steps"
    return fill(allocate(len(times), np.float64), lambda rows: as_seconds(times[rows], unit)), True


def as_seconds(numbers: np.ndarray, unit: str) -> np.ndarray:
    """Unix times or spreadsheet serials as seconds since 1970."""
    if unit == "serial":
        seconds = np.round((numbers - _SERIAL_1970) * SECONDS_PER_DAY, 3)
    else:
        seconds = numbers / _PER_SECOND[unit]
    never = np.abs(seconds - _END_OF_TIME) <= 2 * SECONDS_PER_DAY
    return np.where(is_unknown(numbers) | never, np.nan, seconds)


def is_unknown(numbers: np.ndarray) -> np.ndarray:
    """Which numbers are those that exports write for an unknown date."""
    return (numbers == 0) | (numbers == -1)


def with_clock(days: np.ndarray, table: Table, at: int, cells: Spellings) -> np.ndarray:
    """The days, with the times of day in another column added."""
    clocks, (codes,) = cells
    with table.blaming(at):
        offsets = _times_of_day(clocks)
    return fill(allocate(len(days), np.float64), lambda rows: days[rows] + offsets[codes[rows]])


def some_values(table: Table, at: int) -> list[str]:
    """The first cells that are not missing or, if there are none, some from further down."""
    first = [cell for cell in table.sample[at] if not is_missing(cell)]
    return first or sorted(text for text in table.sketch(at) if not is_missing(text))[:SAMPLE_ROWS]


def are_moments(cells: list[str]) -> bool:
    """Whether these numbers are Unix times or serials."""
    return unit_of(np.array([number(".", cell) or 0 for cell in cells])) is not None


def are_whole_days(cells: list[str]) -> bool:
    """Whether these dates, Unix times or serials have no time of day."""
    days = as_days(np.array([number(".", cell) or 0 for cell in cells]), None)
    if days is None:
        days = np.array([date(order, cell) or 0 for cell in cells for order in DAY_ORDERS]) / SECONDS_PER_DAY
    return not (days % 1 > 0).any()


def is_clock(text: str) -> bool:
    """Whether the text is a time of day with no date."""
    return bool(re.fullmatch(r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AaPp][Mm])?", text.strip()))


def as_days(numbers: np.ndarray, unit: str | None) -> np.ndarray | None:
    """Days since 1970, or None if the numbers are no Unix times or serials."""
    unit = unit if unit in ("serial", *_PER_SECOND) else unit_of(numbers)
    return None if unit is None else as_seconds(numbers, unit) / SECONDS_PER_DAY


def unit_of(numbers: np.ndarray, n_strays: int = 0) -> str | None:
    """The unit in which these numbers are dates of our time, but for strays and those that stand for none."""
    known = ~(is_unknown(numbers) | np.isnan(numbers))
    ranges = {unit: np.multiply(_UNIX_SECONDS, scale) for unit, scale in _PER_SECOND.items()}
    for unit, (low, high) in (ranges | {"serial": np.array(_SERIAL_DAYS)}).items():
        inside = (low <= numbers) & (numbers <= high)
        if inside.any() and np.isfinite(as_seconds(numbers[known & ~inside], unit)).sum() <= n_strays:
            return unit
    return None


def _check_one_unit(table: Table, at: int, times: np.ndarray) -> None:
    """Refuse dates in two units, as when a log went from seconds to milliseconds."""
    ends = np.nanmin(times), np.nanmax(times)
    units = [unit_of(np.array([end])) for end in ends]
    if not set(units) <= set(_PER_SECOND) or units[0] == units[1]:
        return
    raise OddnodeError(
        f"In {table.name}, column {table.columns[at]!r} has times such as {ends[0]:.0f} ({units[0]}) and "
        f'{ends[1]:.0f} ({units[1]}). Write them in one unit, or set time_unit = "steps" in a description.'
    )


def holds_numbers(table: Table, at: int, entry: Entry) -> bool:
    if entry.time_unit:
        return entry.time_unit != "yyyymmdd"
    cells = some_values(table, at)
    return 2 * sum(map(is_number, cells)) > len(cells) and not all(map(COMPACT_MOMENT.fullmatch, cells))


def _days_plus_clocks(table: Table, at: int, entry: Entry) -> np.ndarray | None:
    """Millions of moments have few days and few times of day, so parse those. None if a cell misfits."""
    day, clock = (
        f"regexp_replace(c{at}::VARCHAR, '{_CLOCK}', '')",
        f"regexp_extract(c{at}::VARCHAR, '{_CLOCK}', 1)",
    )
    query = f"(SELECT {day} AS c0, {clock} AS c1 FROM {table.scan([at])})"
    parts = Table(table.db, table.name, query, ["day", "clock"], ["text", "text"])
    parts.n_rows = table.n_rows
    (days, [day_codes]), (clocks, [clock_codes]) = parts.read([(0,), (1,)], {}).spellings.values()
    try:
        midnights = np.append(_dates(days, entry), np.nan)
        offsets = _times_of_day(clocks)
    except Misfit:
        return None
    times = allocate(len(day_codes), np.float64)
    return fill(times, lambda rows: midnights[day_codes[rows]] + offsets[clock_codes[rows]])


def _dates(spellings: list[str], entry: Entry) -> np.ndarray:
    """Where only one order of day and month reads them all, the entry keeps it for later rows."""
    seconds = cast(np.ndarray, as_dates(spellings, entry.day_first, required=True))
    if entry.day_first is None:
        known = [text for text in spellings if not is_missing(text)]
        fits = [all(date(order, text) is not None for text in known) for order in DAY_ORDERS]
        entry.day_first = None if all(fits) else fits[0]
    return seconds


def _times_of_day(clocks: list[str]) -> np.ndarray:
    """The seconds since midnight of each spelling, and then 0 for a blank."""
    seconds = [
        0 if is_missing(clock) else date(DAY_ORDERS[0], f"1970-01-01 {clock.strip()}") for clock in clocks
    ]
    if None in seconds:
        raise Misfit(
            clocks[seconds.index(None)], "is not a time of day. Write it like 09:30:00, or ignore the column"
        )
    return np.array([*seconds, 0], np.float64)


def _spelt_times(table: Table, at: int, numeric: bool, entry: Entry) -> np.ndarray:
    spellings, (codes,) = table.spellings([at])
    with table.blaming(at):
        if numeric:
            times = as_numbers(spellings, table.decimal_mark, required=True)
        else:
            times = _dates(spellings, entry)
    return take(np.append(cast(np.ndarray, times), np.nan), codes)
