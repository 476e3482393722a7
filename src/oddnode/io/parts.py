"""What every reader produces."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oddnode.graph import Column
from oddnode.matrices import Matrix


@dataclass
class Links:
    """Edges as they were listed, with repeats and self-loops. Their ends are positions in `ids`."""

    name: str
    ids: list[str]
    sources: np.ndarray
    targets: np.ndarray
    whole_ids: bool = False  # whether the ids were integers, not text
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    oriented: bool = True  # false where the source says that its edges have no direction
    kinds: tuple[str, ...] = ()  # the names that stand before the ids of either end, if any do
    notes: list[str] = field(default_factory=list)


@dataclass
class NodeRows:
    """Attributes and labels for distinct nodes."""

    name: str
    ids: list[str]
    columns: Sequence[Column]
    matrix: Matrix
    whole_ids: bool = False
    labels: np.ndarray | None = None
    label_kinds: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    id_column: str = ""
