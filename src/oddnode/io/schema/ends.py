"""Which two columns of an edge table hold the ends. A guess needs evidence, or it is refused."""

import shlex
from collections.abc import Callable, Collection
from itertools import combinations, pairwise

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.graph.batches import in_batches
from oddnode.io.notes import listed
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.spellings import is_number, is_value
from oddnode.io.schema.values import Misfit
from oddnode.io.table import Table

_EVENTS = ("", "edge", "link", "tx", "txn", "transaction", "payment", "event", "login", "flow")
_MOST_COMPARED, _MOST_OFFERED = 12, 200
_ENOUGH_ROWS = 100  # to judge a graph by its shape
_END_NAMES = {"source": names.is_source, "target": names.is_target}
_FEW_VALUES = 5  # as in a status or a currency


def end_columns(roles: Roles) -> list[int]:
    """The columns that are stated, else those with the usual names, else those whose values fit."""
    table, free = roles.table, roles.free
    ends = [roles.column("source"), roles.column("target")]
    plausible = [at for at in free if could_be_ids(table, at)]
    plausible = plausible if table.headed or len(plausible) > 1 else free
    named = named_ends(roles)
    if None not in named or set(named) & set(plausible[:2]):  # a lone "source" further right is another thing
        ends = named
    plausible = [at for at in plausible if at not in named]
    given = [at for at in ends if at is not None]
    if not given:
        _check_not_matrix(table)
    pair = given if len(given) == 2 else _likeliest(table, sorted({*plausible, *given}), set(given))
    rest = [at for at in pair if at not in given]
    if len(set(pair)) != 2 or (len(rest) == 1 and _is_status(table, rest[0], given[0])):
        raise _question(table, f"Cannot tell two columns for the ends of edges in {table.name}")
    if len(rest) == 2 and _is_reversed(table, *(table.columns[at] for at in rest)):
        rest.reverse()
    return [rest.pop(0) if at is None else at for at in ends]


def _is_reversed(table: Table, first: str, second: str) -> bool:
    """Money goes from a customer to a shop, and a ledger's rows are those of the account."""
    is_purchase = (
        names.is_shop(first) and names.is_shopper(second) and any(map(names.is_money, table.columns))
    )
    return is_purchase or names.is_counterparty(first)


def check_ends(roles: Roles, cells: Cells) -> None:
    """Check the ends against the graph that they make."""
    table, (ids, ends) = roles.table, cells.spellings(*roles.ends)
    if len(ends) == 1:
        if table.n_rows and not ids:
            raise table.error(
                roles.ends[0], Misfit("", "is empty in every row. Name another with --source-column")
            )
        return
    titles, guessed = [table.columns[at] for at in roles.ends], not roles.stated.issuperset(roles.ends)
    n_blank = [int(np.count_nonzero(end < 0)) for end in ends]
    n_whole = int(np.count_nonzero((ends[0] >= 0) & (ends[1] >= 0)))
    may_be_cash = roles.entry.directed and n_whole and (not guessed or all(map(names.is_heading, titles)))
    if abs(n_blank[0] - n_blank[1]) >= max(n_whole, 1) and not may_be_cash:
        problem = "is empty, so half the rows or more have one end. Name other source and target columns"
        raise table.error(roles.ends[int(np.argmax(n_blank))], Misfit("", problem))
    if not guessed or table.n_rows < _ENOUGH_ROWS or not set(varied_ids(table)) - set(roles.ends):
        return
    made = f"In {table.name}, {titles[0]!r} and {titles[1]!r} as the ends would make"
    if len(ids) <= _FEW_VALUES and not all(map(names.is_plain_end, titles)):
        raise _question(table, f"{made} only {len(ids)} nodes of {table.n_rows:,} rows", roles.ends)
    if len(ids) > table.n_rows:
        for title, end in zip(titles, ends, strict=True):
            if not names.is_heading(title) and (np.bincount(end + 1)[1:] < 2).all() and table.headed:
                raise _question(
                    table, f"{made} a node of every {title!r}, which no two rows share", roles.ends
                )
    if (
        roles.columns("amount")
        and not any(map(names.is_role, titles))
        and _are_owned(ends[0], ends[1], len(ids))
    ):
        problem = f"{made} no network, since each {titles[1]!r} has just one {titles[0]!r}"
        raise _question(table, problem, roles.ends)


def _are_owned(sources: np.ndarray, targets: np.ndarray, n_ids: int) -> bool:
    """Whether all the rows of each target have one source, as those of a customer's own card do."""
    owners = np.empty(n_ids + 1, sources.dtype)
    owners[targets] = sources
    return all(in_batches(lambda rows: (owners[targets[rows]] == sources[rows]).all(), len(sources)))


def varied_ids(table: Table) -> list[int]:
    """The columns whose first values could be nodes: ids that are neither few nor new in every row."""
    counts = {at: (len(set(cells)), len(cells)) for at, cells in enumerate(table.sample[:_MOST_OFFERED])}
    return [
        at
        for at, (n_values, n_cells) in counts.items()
        if could_be_ids(table, at)
        and (names.is_heading(table.columns[at]) or n_values < n_cells)
        and n_values > min(_FEW_VALUES, n_cells - 1)
        and is_no_quantity(table, at)
    ]


def _question(table: Table, problem: str, refused: Collection[int] = ()) -> OddnodeError:
    """Ask for the ends. The likeliest pairs share values, or are named for nodes."""

    def unlikeliness(pair: tuple[int, int]) -> tuple[bool, bool, int]:
        first, second = (set(table.sample[at]) for at in pair)
        n_headings = sum(names.is_heading(table.columns[at]) for at in pair)
        return set(pair) == set(refused), not _shared(first, second), -n_headings

    pairs = sorted(combinations(varied_ids(table), 2), key=unlikeliness)[:3]
    quoted = [[shlex.quote(table.columns[at]) for at in pair] for pair in pairs]
    options = [f"--source-column {source} --target-column {target}" for source, target in quoted]
    return OddnodeError(
        f"{problem}. It has {listed(map(repr, table.columns))}. Name them with --source-column and "
        f"--target-column{', such as: ' + ', or '.join(options) if options else '.'}"
    )


def named_ends(roles: Roles) -> list[int | None]:
    """The source and the target, each if it is stated or has a usual name."""
    table = roles.table
    found = [roles.columns(role) or _by_name(roles, fits) for role, fits in _END_NAMES.items()]
    if any(len(columns) > 1 for columns in found):
        found = _fullest(table, found)
    ends = []
    for role, columns in zip(_END_NAMES, found, strict=True):
        columns = [at for at in columns if "name" not in names.words(table.columns[at])] or columns
        columns = [at for at in columns if _has_counterpart(table, at)] or columns
        columns = [at for at in columns if names.is_code(table.columns[at])] or columns
        if len(columns) > 1:
            first, second, *_ = (table.columns[at] for at in columns)
            raise OddnodeError(
                f"In {table.name}, both {first!r} and {second!r} could be the {role}. "
                f"Name one with --{role}-column."
            )
        ends.append(columns[0] if columns else None)
    return ends


def _fullest(table: Table, found: list[list[int]]) -> list[list[int]]:
    """The candidates for each end without those that have gaps, or whose counterpart at the other end has."""
    columns = [at for own in found for at in own]
    filled = dict(zip(columns, table.count_filled(columns), strict=True))
    gappy = [at for own in found for at in own if filled[at] < max(map(filled.__getitem__, own))]
    gappy += [
        at for at in columns for other in gappy if _are_counterparts(*(table.columns[c] for c in (at, other)))
    ]
    return [[at for at in own if at not in gappy] or own for own in found]


def log_ends(roles: Roles) -> list[int]:
    """For a table with columns to link on: two ends only if their names say so, and otherwise one."""
    table, (source, target) = roles.table, named_ends(roles)
    if source is not None and target is not None:
        return [source, target]
    if roles.column("source") is not None:
        return roles.columns("source")
    plausible = [at for at in roles.free if could_be_ids(table, at)]
    headings = [at for at in plausible if names.is_heading(table.columns[at])]
    if len(headings) == 2 or roles.column("target") is not None:
        return end_columns(roles)
    if not (nodes := headings or [at for at in plausible if is_no_quantity(table, at)]):
        raise OddnodeError(
            f"Cannot tell which column of {table.name} has the nodes to link. Name it with --source-column "
            "or, if each row is a node, with --id-column."
        )
    return nodes[:1]


def is_no_quantity(table: Table, at: int) -> bool:
    name = table.columns[at]
    return names.is_heading(name) or names.is_code(name) or not all(map(is_number, table.sample[at][:20]))


def _is_status(table: Table, at: int, other_end: int) -> bool:
    """Whether a column that is the last one left for an end is likelier a status or a currency."""
    if len(table.columns) == 2 or names.is_heading(name := table.columns[at]) or names.is_code(name):
        return False
    return len(table.sketch(at)) <= _FEW_VALUES < len(table.sketch(other_end))


def _is_own_id(name: str) -> bool:
    """Whether the column identifies the row of a log, and no node."""
    is_numbered = names.is_event_id(name) and names.key(name) not in ("uid", "uuid", "guid", "hash")
    return is_numbered or names.key(name) in _EVENTS


def _by_name(roles: Roles, fits: Callable[[str], bool]) -> list[int]:
    """A bare "start" is as likely a time, and a bare "debit" an amount, so those are not found by name."""
    table, doubtful = roles.table, ("start", "end", "debit", "credit")
    found = [at for at in roles.free if fits(name := table.columns[at]) and names.key(name) not in doubtful]
    return [at for at in found if could_be_ids(table, at)] or found


def _has_counterpart(table: Table, at: int) -> bool:
    return any(_are_counterparts(table.columns[at], other) for other in table.columns)


def _are_counterparts(name: str, other: str) -> bool:
    """Whether two ends are named the same way, as node_id_start and node_id_end are."""
    fits = names.is_target if names.is_source(name) else names.is_source
    own, others = set(names.words(name)), set(names.words(other))
    return fits(other) and len(own) == len(others) and len(own ^ others) == 2


def could_be_ids(table: Table, at: int) -> bool:
    name, cells = table.columns[at], table.sample[at][:20]
    measured = any(
        is_value(cell) and not cell.strip().lstrip("-").removesuffix(".0").isdigit() for cell in cells
    )
    unfit_names = (_is_own_id, names.is_row_number, names.is_time, names.is_amount, names.is_direction)
    return len(table.columns) == 2 or not (measured or any(unfit(name) for unfit in unfit_names))


def _likeliest(table: Table, columns: list[int], given: set[int]) -> list[int]:
    """The pair of these columns, with any that is `given`, that the evidence points to. Otherwise none."""
    alike = len({is_number(cell) for at in columns[:2] for cell in table.sample[at][:1]}) == 1
    if len(columns) <= 2 or (not table.headed and alike and _is_classic(table, columns)):
        return columns[:2]
    for fits in (names.is_heading, names.is_id):
        headings = [at for at in columns if at in given or fits(table.columns[at].rstrip("0123456789"))]
        if len(headings) == 2:
            return headings
    values = {at: table.sketch(at) for at in columns[:_MOST_COMPARED]}
    few = _FEW_VALUES if max(map(len, values.values())) > _FEW_VALUES else 1
    varied = [at for at in values if at in given or len(values[at]) > few]
    shared = {
        pair: _shared(*map(values.__getitem__, pair))
        for pair in combinations(varied, 2)
        if given <= set(pair)
    }
    if any(shared.values()):  # the same nodes stand at both ends
        return list(max(shared, key=shared.__getitem__))
    return varied[:2] if _is_classic(table, varied) and given <= set(varied[:2]) else []


def _shared(first: set[str], second: set[str]) -> int:
    """How many values two columns share, if that is more than chance. Numbers often meet by chance."""
    both = first & second
    scale = len(first | second) if all(map(is_number, both)) else min(len(first), len(second))
    return len(both) if 2 * len(both) >= scale else 0


def _is_classic(table: Table, columns: list[int]) -> bool:
    """Whether the columns are two ends and then only numbers, where the first is not counting the rows."""
    if len(columns) <= 2:
        return True
    first = [int(cell) for cell in table.sample[columns[0]] if cell.isdecimal()]
    counting = len(first) > 9 and all(b == a + 1 for a, b in pairwise(first))
    are_numbers = all(is_number(cell) for at in columns[2:] for cell in table.sample[at][:1])
    has_more_nodes = any(names.is_heading(table.columns[at]) for at in columns[2:])
    return are_numbers and not counting and not has_more_nodes


def _check_not_matrix(table: Table) -> None:
    square = table.n_rows > 9 and len(table.columns) - table.n_rows in (0, 1)
    if square and all(is_number(cell) for cells in table.sample[1:] for cell in cells[:1]):
        raise OddnodeError(
            f"{table.name} looks like an adjacency matrix. Save it with a row for each edge, or as .npz."
        )
