"""Whether an edge table is a ledger, whose rows say which way the money went, and what a minus means."""

from collections.abc import Iterable

import numpy as np

from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.ends import varied_ids
from oddnode.io.schema.meanings import side_of, type_mark
from oddnode.io.schema.roles import Roles
from oddnode.io.schema.spellings import is_number
from oddnode.io.schema.values import is_missing
from oddnode.io.table import SAMPLE_ROWS, Table

_KINDS = [(word,) for word in ("type", "kind", "side", "flag", "indicator", "sign")]
_MOST_REVERSED = 0.25  # of the rows; more minuses than that are a convention


def is_statement(table: Table) -> bool:
    """Whether the rows name the other party and debits, and no column could hold the account's own id."""
    parties = [at for at, name in enumerate(table.columns) if names.is_counterparty(name)]
    has_sides = any(names.side_named(name) or "balance" in names.words(name) for name in table.columns)
    others = [
        name for at, name in enumerate(table.columns) if at not in parties and not names.is_event_id(name)
    ]
    has_owner = any(names.is_heading(name) or names.is_code(name) for name in others)
    return len(parties) == 1 and has_sides and not has_owner and set(varied_ids(table)) <= set(parties)


def infer_two_columns(roles: Roles) -> None:
    """Columns named for debits and credits hold amounts if rows fill one of them, and accounts if both."""
    table = roles.table
    if roles.columns("amount", "debit", "credit", "direction"):
        return
    pair = [
        [at for at in roles.free if names.side_named(table.columns[at]) == side][:1] for side in names.SIDES
    ]
    cells = [cell for found in pair for at in found for cell in table.sample[at] if not is_missing(cell)]
    n_filled = sum(any(digit in cell for digit in "123456789") for cell in cells)
    if all(pair) and all(map(is_number, cells)) and n_filled < 1.5 * min(table.n_rows, SAMPLE_ROWS):
        roles.of |= {at: side for (at,), side in zip(pair, names.SIDES, strict=True)}


def infer_direction(roles: Roles, cells: Cells) -> None:
    """A flag turns no row round if the ends are named for their roles, as payer and payee are.

    One with further values is taken too, so that they are refused, unless the signs tell the direction.
    """
    table, titles = roles.table, [roles.table.columns[at] for at in roles.ends]
    if roles.columns("direction", "debit") or roles.entry.sign == "direction":
        return
    if len(titles) < 2 or all(map(names.is_role, titles)):
        return
    has_accounts = names.is_counterparty(titles[1]) or names.is_account(titles[0])
    is_signed = any((cells.measure(at) < 0).any() for at in roles.columns("amount"))
    for at in roles.guessed("category"):
        name = table.columns[at]
        sides = {side_of(name, text) for text in cells.spellings(at).texts}
        is_named = names.is_direction(name) and sides != {None}
        is_kind = has_accounts and names.words(name)[-1:] in _KINDS and sides >= set(names.SIDES)
        has_only_sides = names.is_counterparty(titles[1]) and sides == set(names.SIDES)
        could_be = (is_kind or has_only_sides) and "card" not in names.key(name)
        if (is_named or could_be) and not (None in sides and is_signed):
            roles.of[at] = "direction"
            return


def infer_type(roles: Roles, cells: Cells) -> None:
    """Outside a ledger, a category such as `type` may be all that tells a refund from a payment."""
    if roles.is_ledger or roles.columns("type") or not roles.columns("amount"):
        return
    for at in roles.guessed("category"):
        name = roles.table.columns[at]
        is_kind = names.words(name)[-1:] in _KINDS
        if is_kind and any(type_mark(name, text) for text in cells.spellings(at).texts):
            roles.of[at] = "type"
            return


def sign_of(roles: Roles, cells: Cells) -> str:
    """What a negative amount means: one of `description.SIGNS`."""
    table = roles.table
    if roles.columns("debit"):
        return _sign_beside_sides(map(cells.measure, roles.columns(*names.SIDES)))
    [at] = roles.columns("amount")
    amounts, titles = cells.measure(at), [table.columns[end] for end in roles.ends]
    for flag in roles.columns("direction"):
        flags, (codes,) = cells.spellings(flag)
        return _sign_beside_sides(amounts[codes == code] for code in range(len(flags)))
    is_ledger = names.is_counterparty(titles[1]) and not names.is_role(titles[0])
    is_money = is_ledger or roles.columns("currency") or names.is_money(table.columns[at])
    if not (is_money or (roles.columns("time") and names.amount_rank(table.columns[at]) is None)):
        return "number"
    n_negative = np.count_nonzero(amounts < 0)
    is_common = n_negative > _MOST_REVERSED * len(amounts)
    if not (is_common or (is_ledger and n_negative)):
        return "reversal"
    sources, targets = cells.spellings(*roles.ends).codes
    twins = np.pi * sources + np.e * targets + is_common * np.abs(amounts)  # a rare refund may be partial
    if np.isin(twins[amounts < 0], twins[amounts > 0]).mean() > 0.5:
        return "reversal"
    return "ignored" if all(map(names.is_role, titles)) else "direction"


def _sign_beside_sides(sides: Iterable[np.ndarray]) -> str:
    """If debits or credits are mostly negative, the minus only repeats which they are."""
    repeats = any(np.count_nonzero(amounts < 0) > np.count_nonzero(amounts > 0) for amounts in sides)
    return "ignored" if repeats else "reversal"
