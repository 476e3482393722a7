"""Whether the ends of an edge table are one type of node or two, and whether types that share ids differ."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.io.parts import Loaded
from oddnode.io.schema import names
from oddnode.io.schema.cells import Cells
from oddnode.io.schema.links import only_used
from oddnode.io.schema.roles import Roles

_BEYOND_CHANCE = 20  # times as many shared numbers as chance gives
_MOST_DIGITS = 18


def infer_sides(roles: Roles, cells: Cells, bipartite: bool | None) -> list[str]:
    """Give the ends their types, unless they are stated. Returns notes."""
    table, entry, titles = roles.table, roles.entry, roles.end_titles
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


def infer_prefixes(loaded: Loaded) -> None:
    """Types that use the same ids for different nodes, as user 7 and shop 7 are, each get a name before them.

    Only the loaded ids show that. The name is the column's, if the type is named after it.
    """
    clashing, prefixes = _clashing_types(loaded), dict[str, str]()
    for ids, entry, key in loaded.id_sets:
        own = ids.column if names.type_named(ids.column) == ids.type else ids.type
        needs_one = ids.type in clashing and not ids.link
        setattr(entry, key, prefixes.setdefault(ids.type, own) if needs_one else "")


def _clashing_types(loaded: Loaded) -> set[str]:
    opposite = {frozenset((rows.source_ids.type, rows.target_ids.type)) for rows in loaded.all_edges}
    clashing: set[str] = set()
    for first, second in combinations([ids for ids, _, _ in loaded.id_sets if ids.type and not ids.link], 2):
        types = frozenset((first.type, second.type))
        if len(types) == 1 or types <= clashing or set(first.texts).isdisjoint(second.texts):
            continue
        if types in opposite or _meet_by_chance(first.texts, second.texts):
            clashing |= types
    return clashing


def _meet_by_chance(first: Sequence[str], second: Sequence[str]) -> bool:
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
    if _meet_by_chance(sources, targets):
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
