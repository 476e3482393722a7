"""Which type of node each node table describes."""

import re
from collections.abc import Mapping, Sequence

from oddnode.io.parts import Ids
from oddnode.io.schema import names
from oddnode.io.schema.description import KINDS
from oddnode.io.schema.roles import Roles


def end_types(ends: Sequence[Ids]) -> dict[str, str]:
    """The types at the ends of edges, but for identifiers, by the key of their name."""
    return {names.key(ids.type): ids.type for ids in ends if ids.type and not ids.link}


def infer_node_types(
    tables: Sequence[Roles],
    ids: Sequence[list[str]],
    types: Mapping[str, str],
    link_types: Mapping[str, str],
    bipartite: bool | None,
) -> None:
    """Type each table's nodes as stated, else by its id column's name, else by the table's own name.

    A table whose type is a column to link on describes those identifiers, as one of devices does.
    """
    titles = [roles.table.columns[roles.columns("id")[0]] for roles in tables]
    stems = _stems([roles.table.name for roles in tables])
    own_types = [names.type_named(title) for title in titles]
    if len(set(own_types)) == 1 and _describe_different_nodes(tables, ids):
        own_types = stems
    for roles, title, stem, own in zip(tables, titles, stems, own_types, strict=True):
        entry = roles.entry
        if link := link_types.get(names.key(title if entry.type is None else entry.type)):
            entry.type = link
        elif entry.type is None:
            matching = [_among_types(name, types) for name in (names.type_named(title), stem)]
            entry.type = "" if bipartite is False else next(filter(None, matching), "" if types else own)
        else:
            entry.type = _among_types(entry.type, types) or entry.type


def _among_types(name: str, types: Mapping[str, str]) -> str:
    """The type of this name, which may be its plural; "" if there is none."""
    key = names.key(name)
    return types.get(key) or types.get(key.removesuffix("s"), "")


def _stems(files: list[str]) -> list[str]:
    """The names without suffixes, and without the words that all of them start with."""
    stems = [file.partition(".")[0] for file in files]
    parts = [re.split("[-_]", stem) for stem in stems]
    while len(parts) > 1 and all(len(own) > 1 and own[0] == parts[0][0] for own in parts):
        parts = [own[1:] for own in parts]
    return ["_".join(own) for own in parts]


def _describe_different_nodes(tables: Sequence[Roles], ids: Sequence[list[str]]) -> bool:
    """Whether the tables share no node, and are not parts of one table either."""
    headers = {frozenset(roles.titles[at] for at in roles.columns(*KINDS)) for roles in tables}
    return len(headers) > 1 and len(set().union(*ids)) == sum(map(len, ids))
