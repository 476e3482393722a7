"""Whether the two ends of an edge table are one type of node or two, and which type a node table holds."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.io.parts import Ids
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.description import KINDS
from oddnode.io.schema.links import only_used
from oddnode.io.schema.roles import Roles

_BEYOND_CHANCE = 20  # times as many shared numbers as chance gives
_MOST_DIGITS = 18


def infer_sides(roles: Roles, cells: Cells, bipartite: bool | None) -> list[str]:
    """Give the ends their types, unless they are stated. Returns notes."""
    table, entry, titles = roles.table, roles.entry, _titles(roles)
    if entry.source_type is not None or entry.target_type is not None:
        return []
    if len(titles) == 1:
        entry.source_type = (
            "" if bipartite is False or names.is_role(titles[0]) else names.type_named(titles[0])
        )
        return []
    texts, codes = cells.spellings(*roles.ends)
    is_two = _are_two_types(roles, titles, texts, codes) if bipartite is None else bipartite
    entry.source_type, entry.target_type = _type_names(titles) if is_two else ("", "")
    if is_two or bipartite is not None or table.headed or not (texts and _is_count(texts[0])):
        return []
    return ["A number is taken for the same node at either end. If the ends are two types, add --bipartite."]


def sides_of(roles: Roles, texts: list[str], codes: list[np.ndarray]) -> tuple[list[Ids], list[np.ndarray]]:
    """The ids of each end, and its positions among them. One type of node has one set of ids."""
    table, titles = roles.table, _titles(roles)
    whole = all(table.types[at] == "integer" for at in roles.ends)
    types = roles.entry.source_type or "", roles.entry.target_type or ""
    if len(codes) == 1 or types[0] == types[1]:
        title = titles[0] if len(codes) == 1 else ""
        return [typed_ids(Ids(table.name, texts, whole), types[0], title)] * len(codes), codes
    sides = [only_used(texts, end) for end in codes]
    ids = [Ids(table.name, own, whole) for own, _ in sides]
    return list(map(typed_ids, ids, types, titles)), [end for _, (end,) in sides]


def _titles(roles: Roles) -> list[str]:
    return [roles.table.columns[at] if roles.table.headed else "" for at in roles.ends]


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


def place_nodes(ids: Ids, roles: Roles, links: Collection[str]) -> None:
    """Give a node table's ids their type. `links` has the keys of the columns to link on."""
    kind = roles.entry.type or ""
    ids.link = bool(kind) and names.key(kind) in links
    typed_ids(ids, kind, kind if ids.link else roles.table.columns[roles.columns("id")[0]])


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


def typed_ids(ids: Ids, type_name: str, column: str) -> Ids:
    """The ids with their type. Their prefix is the column's name if the type is named after that."""
    ids.type, ids.prefix = type_name, column if names.type_named(column) == type_name else type_name
    return ids


def meet_by_chance(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the ids that two sets share are numbers, and no more than two separate counts would share."""
    shared = set(first).intersection(second)
    if not shared or not all(map(_is_count, shared)):
        return False
    one, other = (_as_counts(ids) for ids in (first, second))
    low, high = max(one.min(), other.min()), min(one.max(), other.max())
    in_range = [np.count_nonzero((low <= numbers) & (numbers <= high)) for numbers in (one, other)]
    expected = in_range[0] * in_range[1] / (high - low + 1)
    return bool(len(shared) <= _BEYOND_CHANCE * expected)


def _is_count(text: str) -> bool:
    """A frame that has a gap writes 7 as 7.0."""
    return text.removesuffix(".0").isdecimal() and len(text) <= _MOST_DIGITS


def _as_counts(ids: Sequence[str]) -> np.ndarray:
    return np.array([int(text.removesuffix(".0")) for text in ids if _is_count(text)])


def _are_two_types(roles: Roles, titles: list[str], texts: list[str], codes: list[np.ndarray]) -> bool:
    """Differently named ends are two types, unless the names make a pair or the same nodes stand at both."""
    table = roles.table
    if table.bipartite:
        return True
    if names.are_a_pair(*titles) or any(map(names.is_counterparty, titles)):
        return False
    sources, targets = (only_used(texts, end)[0] for end in codes)
    if meet_by_chance(sources, targets):
        if any(map(names.is_role, titles)):
            raise OddnodeError(
                f"In {table.name}, {titles[0]!r} and {titles[1]!r} use the same numbers, and their "
                "names do not tell whether those are the same nodes. Add --bipartite if they are two "
                "types, or --no-bipartite if they are one."
            )
        return True
    shared = set(sources).intersection(targets)
    are_words = not any(character.isdigit() for node in shared for character in node)  # a user may be "apple"
    return not shared or (are_words and 2 * len(shared) < min(len(sources), len(targets)))


def _type_names(titles: list[str]) -> tuple[str, str]:
    source, target = map(names.type_named, titles)
    return (source, target) if source and target and source != target else ("source", "target")
