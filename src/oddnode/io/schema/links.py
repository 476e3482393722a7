"""A column of identifiers that nodes may share, such as phones, as edges to a node for each value."""

import re
from itertools import compress

import numpy as np

from oddnode.graph import Relation
from oddnode.graph.batches import kept, take
from oddnode.io.parts import Details, EdgeRows, Ids
from oddnode.io.schema import names
from oddnode.io.schema.values import is_missing, tidied
from oddnode.io.table import Spellings, Table, in_id_order

_HEXADECIMAL = re.compile(r"(0x)?[0-9a-fA-F:-]{12,}")
_PLACEHOLDER = re.compile(r"(.)\1{6,}|0000+|0?12345678(90?)?")  # typed to get past a required field
_PUNCTUATION = re.compile(r"[\s()./+-]")


def read_links(
    table: Table, at: int, cells: Spellings, ids: Ids, nodes: np.ndarray, details: Details
) -> EdgeRows:
    """Links from each row's node, a position in `ids` or -1, to its value in this column."""
    name = table.columns[at]
    values, (codes,) = recoded(list(map(_tidy, cells.texts)), *cells.codes)
    used = (nodes >= 0) & (codes >= 0)
    values, (targets,) = only_used(values, kept(codes, used))
    identifiers = Ids(table.name, values, type=name.lower(), link=True)
    relations = [Relation(name, link=True)]
    return EdgeRows(
        table.name, ids, identifiers, kept(nodes, used), targets, relations, None, details.where(used)
    )


def identifier(column: str, text: str) -> str:
    """One spelling for all those of a value to link on, whatever the other rows hold. "" links nothing."""
    return essences(column, [_tidy(text)])[0]


def _tidy(text: str) -> str:
    """The value without outer spaces, and an email address in lower case. "n/a" is nobody's phone."""
    if is_missing(text) or _PLACEHOLDER.fullmatch(_PUNCTUATION.sub("", text)):
        return ""
    return text.strip().lower() if "@" in text else text.strip()


def essences(column: str, values: list[str]) -> list[str]:
    """What the spellings of one identifier have in common. Letter case counts only in an opaque token."""
    if names.is_grouped_number(column):
        return [_PUNCTUATION.sub("", tidied(value)).casefold() for value in values]
    return [
        text.casefold() if " " in text or "@" in text or _HEXADECIMAL.fullmatch(text) else text
        for text in map(tidied, values)
    ]


def recoded(texts: list[str], *codes: np.ndarray) -> tuple[list[str], list[np.ndarray]]:
    """The distinct texts but "", and the codes as positions among those. -1 stays."""
    values = in_id_order(set(texts) - {""})
    place = {value: code for code, value in enumerate(values)}
    places = np.array([*(place.get(text, -1) for text in texts), -1], np.int32)
    return values, [take(places, some) for some in codes]


def only_used(texts: list[str], *codes: np.ndarray) -> tuple[list[str], list[np.ndarray]]:
    """The texts that some code points at, and the codes as positions among those. -1 stays."""
    present = np.zeros(len(texts) + 1, bool)
    for some in codes:
        present[some] = True
    if present[:-1].all():
        return texts, list(codes)
    places = np.cumsum(present, dtype=np.int32) - 1
    places[-1] = -1
    return list(compress(texts, present.tolist())), [take(places, some) for some in codes]
