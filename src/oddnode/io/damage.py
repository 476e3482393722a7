"""Ids that an export has damaged, which would split or merge nodes."""

import re
from collections.abc import Collection, Iterable

from oddnode.errors import OddnodeError
from oddnode.spelling import counted

_PATTERN = 5  # so many ids with one oddity are no coincidence
_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+[12]\d")


def check_damage(ids: list[str], name: str, in_tables: Collection[str]) -> None:
    """Refuse ids that a spreadsheet or a data frame took for quantities. A node table vouches for 7.0."""
    if len(rounded := [node for node in ids if "E+" in node and _ROUNDED.fullmatch(node)]) >= _PATTERN:
        raise OddnodeError(
            f"{name} has ids such as {rounded[0]!r}, which a spreadsheet has rounded. "
            "Export it again with the ids as text."
        )
    if floats := {node for node in ids if node.endswith(".0") and node not in in_tables}:
        check_lookalikes(sorted(floats), name, (node for node in ids if node not in floats), "also")


def check_lookalikes(suspects: Collection[str], name: str, others: Iterable[str], where: str) -> None:
    """Refuse many ids that are others but for letter case, leading zeros or a ".0"."""
    if len(suspects) < _PATTERN:
        return
    bare = {_bare(node): node for node in others}
    alike = [node for node in suspects if _bare(node) in bare]
    if len(alike) >= max(_PATTERN, len(suspects) / 2):
        raise OddnodeError(
            f"{counted(len(alike), 'id')} are written two ways: {name} has {alike[0]!r}, and {where} has "
            f"{bare[_bare(alike[0])]!r}. Write each id one way."
        )


def _bare(node: str) -> str:
    return node.casefold().removesuffix(".0").lstrip("0")
