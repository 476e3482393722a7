"""An edge table to its links and the numbers on them."""

from collections.abc import Callable, Collection

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.io import names
from oddnode.io.limits import check_rows
from oddnode.io.notes import ignored_summary
from oddnode.io.parts import Links
from oddnode.io.tables import Table
from oddnode.io.values import Misfit, as_numbers, is_value, number


def read_links(table: Table, source: str | None, target: str | None, ignore: Collection[str]) -> Links:
    skipped = {at: "as asked" for name in ignore for at in table.matches(name)}
    check_rows(table.name, table.n_rows, 60)
    ends = _end_columns(table, source, target, skipped)
    ids, (sources, targets) = table.spellings(ends)
    if len(halves := np.flatnonzero((sources < 0) != (targets < 0))):
        problem = "is empty, so the edge has one end. Fill it in, or delete the row"
        raise table.error(ends[int(targets[halves[0]] < 0)], Misfit("", problem))
    used = sources >= 0
    others = [at for at in range(len(table.columns)) if at not in (*ends, *skipped)]
    skipped |= {at: why for at in others if (why := _unwanted(table, at)) is not None}
    numbers = _numbers(table, [at for at in others if at not in skipped], used, skipped)
    named = " and ".join(repr(table.columns[at]) for at in ends)
    how = f"Edges join {named}." if table.headed else f"{table.name} has no header. Edges join {named}."
    notes = [
        *table.notes,
        *[how] * (source is None or target is None),
        *ignored_summary(table.name, table.columns, skipped),
    ]
    whole = all(table.types[at] == "integer" for at in ends)
    return Links(table.name, ids, sources[used], targets[used], whole, numbers, notes=notes)


def _end_columns(table: Table, source: str | None, target: str | None, skipped: Collection[int]) -> list[int]:
    """The columns named by option, else by their usual names, else the first that could hold ids."""
    ends = [None if name is None else table.find(name) for name in (source, target)]
    free = [at for at in range(len(table.columns)) if at not in (*ends, *skipped)]
    plausible = [at for at in free if not table.headed or _could_be_ids(table, at)]
    roles = zip(ends, ("source", "target"), (names.is_source, names.is_target), strict=True)
    named = [_by_name(table, free, role, fits) if at is None else at for at, role, fits in roles]
    if None not in named or set(named) & set(plausible[:2]):  # a lone "source" further right is another thing
        ends = named
    rest = [at for at in plausible if at not in ends]
    id_like = [at for at in rest if names.is_id(table.columns[at].rstrip("0123456789"))]
    rest = id_like if len(id_like) == 2 else rest
    if ends.count(None) > len(rest) or ends[0] == ends[1] is not None:
        raise OddnodeError(
            f"Cannot tell two columns for the ends of edges in {table.name}, which has "
            f"{', '.join(map(repr, table.columns[:12]))}. Name the source and target columns."
        )
    return [rest.pop(0) if at is None else at for at in ends]


def _by_name(table: Table, free: list[int], role: str, fits: Callable[[str], bool]) -> int | None:
    """A bare "start" or "end" is as likely a time, so those are left to be found by their place."""
    found = [at for at in free if fits(name := table.columns[at]) and names.key(name) not in ("start", "end")]
    found = [at for at in found if _could_be_ids(table, at)] or found
    found = [at for at in found if names.is_code(table.columns[at])] or found
    if len(found) > 1:
        first, second, *_ = (table.columns[at] for at in found)
        raise OddnodeError(
            f"In {table.name}, both {first!r} and {second!r} could be the {role}. Name the {role} column."
        )
    return found[0] if found else None


def _could_be_ids(table: Table, at: int) -> bool:
    name, cells = table.columns[at], table.sample[at][:20]
    own_id = names.key(name).removesuffix("id") in ("", "edge", "link", "tx", "txn", "transaction", "payment")
    measured = any(is_value(cell) and not cell.strip().lstrip("-").isdigit() for cell in cells)
    unfit = own_id or measured or names.is_row_number(name) or names.is_time(name) or names.is_amount(name)
    return len(table.columns) == 2 or not unfit


def _unwanted(table: Table, at: int) -> str | None:
    """Why a column says nothing about a node; "" if that needs no mention."""
    name = table.columns[at]
    if names.is_row_number(name):
        return "row numbers" if name else ""
    if names.is_label(name):
        return "a label"
    if names.is_edge_id(name):
        return "an id or code"
    if names.is_time(name):
        return "a time"
    cells = table.sample[at]
    if len(cells) > 20 and not any(number(mark, cell) is not None for cell in cells for mark in ".,"):
        return None if len(set(cells)) == 1 else "not numbers"  # one spelling may be that of a gap
    return None


def _numbers(
    table: Table, columns: list[int], used: np.ndarray, skipped: dict[int, str]
) -> dict[str, np.ndarray]:
    """The columns that hold numbers, by name. The reason for leaving out any other goes in `skipped`."""
    found = dict(table.plain_numbers(columns))
    numbers: dict[str, np.ndarray] = {}
    for at in columns:
        values = found.pop(at) if at in found else _spelt_numbers(table, at)
        if values is None:
            skipped[at] = "not numbers"
        elif why := _uninformative(values := values[used], table.headed):
            skipped[at] = why
        elif numbers.setdefault(table.columns[at], values) is not values:
            raise OddnodeError(f"Two columns of {table.name} are named {table.columns[at]!r}. Rename one.")
    return numbers


def _spelt_numbers(table: Table, at: int) -> np.ndarray | None:
    spellings, (codes,) = table.spellings([at])
    try:
        values = as_numbers(spellings, table.decimal_mark)
    except Misfit as misfit:
        raise table.error(at, misfit) from None
    return None if values is None else np.append(values, np.nan)[codes]


def _uninformative(values: np.ndarray, headed: bool) -> str | None:
    if np.isnan(values).all():
        return "empty"
    if (values == 1).all():
        return "always 1"
    if not headed and len(values) > 9 and (np.diff(np.sort(values)) == 1).all():
        return "row numbers"
    if not headed and 5e8 < values.min() <= values.max() < 3e9:  # seconds since 1970
        return "a time"
    return None
