"""What the user's own rules and allowances selected in one graph."""

from typing import NamedTuple

import numpy as np


class Rule(NamedTuple):
    """Always flags. Each of `nodes` stands beside the row of the event that selected it, or beside -1."""

    name: str
    nodes: np.ndarray
    events: np.ndarray


class Allowance(NamedTuple):
    """Silences one kind of evidence on these nodes, for events before `until`, which may be infinite."""

    kind: str
    nodes: np.ndarray
    until: float
