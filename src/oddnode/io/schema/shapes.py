"""Whether a table that is given as edges has a row for each node instead."""

from oddnode.errors import OddnodeError
from oddnode.io.schema import names
from oddnode.io.schema.ends import could_be_ids, is_no_quantity, named_ends
from oddnode.io.schema.options import Options
from oddnode.io.schema.roles import Roles
from oddnode.io.table import Table


def flat_table_key(table: Table, options: Options) -> int | None:
    """The id column of a table that has a row for each node, and links but no edges. Otherwise None."""
    if not options.link_on or options.source_column or options.target_column:
        return None
    if options.id_column:
        return table.find(options.id_column)
    linked = {at for name in options.link_on for at in table.matches(name)}
    titles = {at: name for at, name in enumerate(table.columns) if at not in linked}
    if any(map(names.is_source, titles.values())) and any(map(names.is_target, titles.values())):
        return None
    plausible = [at for at in titles if could_be_ids(table, at) and is_no_quantity(table, at)]
    headings = [at for at in plausible if names.is_heading(titles[at]) and names.key(titles[at]) != "name"]
    keyed = [at for at in plausible if names.words(titles[at])[-1:] == ("id",) or at in headings]
    usual = [at for at in titles if names.is_usual_id(titles[at])]
    candidates = keyed if headings else usual + keyed  # beside an account, "id" counts the rows of a log
    return next((at for at in (candidates or plausible)[:1] if table.is_key(at)), None)


def check_not_nodes(roles: Roles) -> None:
    """Refuse a table with a row for each id and no named ends, which is likelier a misplaced node table."""
    table = roles.table
    first = next((at for at, name in enumerate(table.columns) if not names.is_row_number(name)), 0)
    if roles.columns("link", "source", "target") or None not in named_ends(roles):
        return
    ends_by_name = sum(names.is_heading(name) and names.key(name) != "name" for name in table.columns) > 1
    if names.is_id(table.columns[first]) and not ends_by_name and table.is_key(first):
        raise OddnodeError(
            f"{table.name} has a row for each {table.columns[first]!r}, as a table of nodes does. "
            "Give it with --nodes or, if it holds edges, name its source and target columns."
        )
