"""Which ids of all the tables mean the same node."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.io.damage import check_damage, check_lookalikes
from oddnode.io.notes import listed
from oddnode.io.parts import Ids, Loaded, ends_of
from oddnode.io.schema import names
from oddnode.io.schema.links import essences
from oddnode.io.table import in_id_order
from oddnode.spelling import counted

_SPACES = str.maketrans("\xa0\u2007\u202f\u3000", "    ", "\u200b\ufeff")  # the last two have no width
_WALLET = re.compile(r"0x[0-9a-fA-F]{40}")  # its letter case is only a checksum


@dataclass
class Nodes:
    """Every node's id, in the graph's order, and where each table's ids stand among them."""

    ids: np.ndarray
    positions: dict[Ids, np.ndarray]
    notes: list[str]


def match_ids(loaded: Loaded) -> Nodes:
    """One node for each id of the edges and of the node tables.

    Ids that an export has damaged are refused. The rest get their prefixes, and two spellings of one id
    merge. Then the ids are numbered, and most of the node tables' ids must be among the edges'.
    """
    ends, prefixes = ends_of(loaded.all_edges), loaded.prefixes
    table_ids = [table.ids for table in loaded.nodes.values()]
    edge_ids = [ids for ids in ends if ids not in table_ids and not ids.link]
    all_sets = list(dict.fromkeys([*ends, *table_ids]))
    in_tables = set(chain.from_iterable(ids.texts for ids in table_ids))
    for ids in edge_ids:
        check_damage(ids.texts, ids.table, in_tables)
    _check_untyped(all_sets, prefixes)
    spellings, notes = _with_prefixes(all_sets, prefixes)
    in_tables = set(chain.from_iterable(spellings[ids] for ids in table_ids)) if prefixes else in_tables
    if respellings := _respellings([spellings[ids] for ids in edge_ids], in_tables):
        spellings |= {ids: [respellings.get(node, node) for node in spellings[ids]] for ids in edge_ids}
        notes.append(
            f"Merged {counted(len(respellings), 'id')} with another spelling, such as {min(respellings)!r}."
        )
    identifiers = [ids for ids in all_sets if ids.link]
    if twins := _twin_identifiers({ids: spellings[ids] for ids in identifiers}, table_ids):
        spellings |= {ids: [twins.get(node, node) for node in spellings[ids]] for ids in identifiers}
        notes.append(
            f"Merged {counted(len(twins), 'link value')} with another spelling, such as {min(twins)!r}."
        )
    all_ids, positions = _numbered(spellings, in_order=not (respellings or twins or prefixes))
    _check_identifiers(all_ids, positions)
    notes += _coverage(all_ids, positions, edge_ids, [ids for ids in table_ids if not ids.link], ends)
    if all(ids.whole for ids in all_sets if ids.texts) and not prefixes:
        return Nodes(*_as_integers(all_ids, positions), notes)
    return Nodes(np.array(all_ids, np.dtypes.StringDType()), positions, notes)


def spell_ids(loaded: Loaded) -> Nodes:
    """As `match_ids`, but each id is spelt by itself, and nothing is refused."""
    spellings, prefixes = {}, loaded.prefixes
    for ids in [*ends_of(loaded.all_edges), *(table.ids for table in loaded.nodes.values())]:
        texts = essences(ids.type, ids.texts) if ids.link else list(map(tidy_id, ids.texts))
        spellings[ids] = _prefixed(ids.type if ids.link else prefixes.get(ids), texts)
    all_ids, positions = _numbered(spellings, in_order=False)
    return Nodes(np.array(all_ids, np.dtypes.StringDType()), positions, [])


def _prefixed(prefix: str | None, texts: list[str]) -> list[str]:
    return [f"{prefix} {node}" for node in texts] if prefix else texts


def _with_prefixes(
    all_sets: list[Ids], prefixes: Mapping[Ids, str]
) -> tuple[dict[Ids, list[str]], list[str]]:
    """Each set's ids as the graph spells them. Identifiers get their type, which is spelt as it first was."""
    link_types: dict[str, str] = {}
    spellings = {}
    for ids in all_sets:
        if ids.link:
            ids.type = link_types.setdefault(names.key(ids.type) or ids.type, ids.type)
        spellings[ids] = _prefixed(ids.type if ids.link else prefixes.get(ids), ids.texts)
    if not prefixes:
        return spellings, []
    example = next(spellings[ids][0] for ids in prefixes if ids.texts)
    return spellings, [
        f"{_all_of(prefixes)} use the same ids for different nodes, so ids are written like "
        f"{example!r}. If they are the same nodes, add --no-bipartite."
    ]


def _all_of(prefixes: Mapping[Ids, str]) -> str:
    return " and ".join(map(repr, dict.fromkeys(prefixes.values())))


def _check_untyped(all_sets: list[Ids], prefixes: Mapping[Ids, str]) -> None:
    """Refuse a table whose ids could be those of several types."""
    untyped = [ids for ids in all_sets if not ids.type]
    ambiguous = set(chain.from_iterable(ids.texts for ids in prefixes)) if untyped else set()
    for ids in untyped:
        if ambiguous and not ambiguous.isdisjoint(ids.texts):
            raise OddnodeError(
                f"{_all_of(prefixes)} use the same numbers, and {ids.table} could describe "
                "either. Name its id column like one of them, or give it a type in a description. "
                "If they are one type of node, add --no-bipartite."
            )


def _respellings(edge_ids: list[list[str]], in_tables: set[str]) -> dict[str, str]:
    """For each id of an edge that is another spelling of some id, the spelling that stands for both.

    A node table's spelling wins, and two ids of node tables are never merged.
    """
    untidy_forms = defaultdict(set)
    for node in maybe_untidy(chain(in_tables, *edge_ids)):
        if (tidy := tidy_id(node)) != node:
            untidy_forms[tidy].add(node)
    known = in_tables.union(*edge_ids) if untidy_forms else set()
    respellings: dict[str, str] = {}
    for tidy, untidy in untidy_forms.items():
        alike = [tidy] * (tidy in known) + sorted(untidy)
        chosen = next((node for node in alike if node in in_tables), alike[0])
        respellings |= {node: chosen for node in alike if node != chosen and node not in in_tables}
    return respellings


def maybe_untidy(ids: Iterable[str]) -> list[str]:
    return [
        node
        for node in ids
        if not node.isascii() or node != node.strip() or node[:2] == "0x" or node[-1:] == "\0"
    ]


def tidy_id(node: str) -> str:
    """With plain spaces and no padding, accents in one form, and a wallet's address in lower case."""
    node = unicodedata.normalize("NFC", node.rstrip("\0").translate(_SPACES).strip())
    return node.lower() if _WALLET.fullmatch(node) else node


def _twin_identifiers(spellings: dict[Ids, list[str]], table_ids: Sequence[Ids]) -> dict[str, str]:
    """For each identifier that is another spelling of one, the spelling that stands for both.

    That is a node table's, or else the shortest. Two ids of node tables are never merged.
    """
    chosen: dict[tuple[str, str], str] = {}
    twins = {}
    for described in (True, False):
        found = [
            (len(node), node, (ids.type, essence))
            for ids, nodes in spellings.items()
            if (ids in table_ids) == described
            for node, essence in zip(nodes, essences(ids.type, ids.texts), strict=True)
        ]
        for _, node, key in sorted(found):
            first = chosen.setdefault(key, node)
            if described:
                twins[node] = node
            elif first != node:
                twins.setdefault(node, first)
    return {node: first for node, first in twins.items() if node != first}


def _numbered(spellings: dict[Ids, list[str]], in_order: bool) -> tuple[list[str], dict[Ids, np.ndarray]]:
    """All the ids in order, and the position of each set's ids among them."""
    first, *others = spellings.values()
    if in_order and all(texts == first for texts in others):
        return first, dict.fromkeys(spellings, np.arange(len(first), dtype=np.int32))
    all_ids = in_id_order(dict.fromkeys(chain(first, *others)))
    place = dict(zip(all_ids, range(len(all_ids)), strict=True))
    return all_ids, {
        ids: np.fromiter(map(place.get, texts), np.int32, len(texts)) for ids, texts in spellings.items()
    }


def _as_integers(
    all_ids: list[str], positions: dict[Ids, np.ndarray]
) -> tuple[np.ndarray, dict[Ids, np.ndarray]]:
    """Ids that were integers as integers again, in their order as numbers. Very long ones stay text."""
    if all_ids and len(all_ids[-1]) > 18:
        return np.array(all_ids, np.dtypes.StringDType()), positions
    numbers = np.fromiter(map(int, all_ids), np.int64, len(all_ids))
    order = np.argsort(numbers, kind="stable")
    moved = np.argsort(order, kind="stable").astype(np.int32)
    return numbers[order], {ids: moved[own] for ids, own in positions.items()}


def _among(n_nodes: int, positions: dict[Ids, np.ndarray], sets: Iterable[Ids]) -> np.ndarray:
    """Whether each node is in one of these sets of ids."""
    found = np.zeros(n_nodes, bool)
    for ids in sets:
        found[positions[ids]] = True
    return found


def _check_identifiers(all_ids: list[str], positions: dict[Ids, np.ndarray]) -> None:
    identifiers = _among(len(all_ids), positions, (ids for ids in positions if ids.link))
    others = _among(len(all_ids), positions, (ids for ids in positions if not ids.link))
    if len(both := np.flatnonzero(identifiers & others)):
        raise OddnodeError(
            f"{all_ids[both[0]]!r} is both a node's id and a value to link on. Rename the column to link on."
        )


def _coverage(
    all_ids: list[str],
    positions: dict[Ids, np.ndarray],
    edge_ids: list[Ids],
    table_ids: Sequence[Ids],
    ends: list[Ids],
) -> list[str]:
    """Notes on the nodes that only the edges or only the node tables name. Most must be in both."""
    if not table_ids or not any(ids.texts for ids in edge_ids):
        return []
    n = len(all_ids)
    in_edges, in_tables = _among(n, positions, edge_ids), _among(n, positions, table_ids)
    has_edges = _among(n, positions, ends)
    lacking = [all_ids[at] for at in np.flatnonzero(in_edges & ~in_tables).tolist()]
    edge_tables, node_tables = (
        listed(dict.fromkeys(ids.table for ids in sets)) for sets in (edge_ids, table_ids)
    )
    notes = []
    for ids in table_ids:
        own = positions[ids]
        shared = int(in_edges[own].sum())
        of_its_type = [other for other in edge_ids if not ids.type or other.type in (ids.type, "")]
        n_lacking = int((_among(n, positions, of_its_type or edge_ids) & ~in_tables).sum())
        if 2 * shared < min(shared + n_lacking, len(own)):
            unmatched = min(all_ids[at] for at in own[~in_edges[own]].tolist())
            raise OddnodeError(
                f"Most ids do not match: {edge_tables} has {min(lacking)!r}, and {ids.table} has "
                f"{unmatched!r}. Give both the same ids, or name the columns that hold them."
            )
        check_lookalikes(lacking, edge_tables, (all_ids[at] for at in own.tolist()), ids.table)
        if lone := np.count_nonzero(~has_edges[own]):
            notes.append(f"{ids.table}: {counted(lone, 'node')} with no edges.")
    if lacking:
        missing = counted(len(lacking), "node")
        notes.append(
            f"{missing} not in {node_tables}, such as {min(lacking)!r}: kept with missing attributes."
        )
    return notes
