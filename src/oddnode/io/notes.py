"""The wording of what a reader says about its work."""

from collections.abc import Iterable, Mapping, Sequence

from oddnode.graph import Column
from oddnode.spelling import counted

_MOST_LISTED = 40
_KINDS = {
    "number": "Numbers",
    "boolean": "Booleans",
    "date": "Dates",
    "category": "Categories",
    "text": "Text",
}


def listed(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) <= _MOST_LISTED:
        return ", ".join(names)
    return f"{', '.join(names[:_MOST_LISTED])} and {len(names) - _MOST_LISTED:,} more"


def edge_summary(name: str, rows: int, loops: int, kept: int, noun: str = "row", n_halves: int = 0) -> str:
    return (
        f"{name}: {counted(rows, noun)} read, {rows - n_halves - loops - kept:,} merged, "
        f"{counted(loops, 'self-loop')} dropped, {counted(kept, 'edge')} kept."
    )


def column_summary(columns: Sequence[Column], missing: Sequence[int]) -> list[str]:
    """A line for each kind of column."""
    kinds: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    for column, gaps in zip(columns, missing, strict=True):
        details = [counted(len(column.levels), "value")] * (column.kind == "category")
        details += [f"{gaps:,} missing"] * bool(gaps)
        kinds[column.kind].append(f"{column.name} ({', '.join(details)})" if details else column.name)
    return [f"{_KINDS[kind]}: {listed(names)}." for kind, names in kinds.items() if names]


def ignored_summary(name: str, names: Sequence[str], reasons: Mapping[int, str]) -> list[str]:
    told = [f"{names[at] or 'an unnamed column'} ({why})" for at, why in sorted(reasons.items()) if why]
    return [f"Ignored in {name}: {listed(told)}."] if told else []
