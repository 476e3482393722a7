"""Named columns as ranks of one byte, so that a million rows with hundreds of columns fit in memory."""

from collections.abc import Iterator
from copy import copy
from functools import partial

import numpy as np

from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.kernels.ranks import byte_ranks
from oddnode.matrices import frozen
from oddnode.storage import Tree

Named = Iterator[tuple[str, np.ndarray]]
N_RANKS = 256
CUT_SHARES = (np.arange(N_RANKS - 2) + 0.5) / (N_RANKS - 2)  # where a column is cut
ATTRIBUTE = "attribute "
_SAMPLE = 1 << 15  # rows from which the cuts are taken


class Ranks:
    """`ranks` has a row for each node or event, and a column for each of `names`. 0 is a missing value.

    `cuts` turn values into ranks. A column is cut at its own quantiles unless a model brings its cuts.
    """

    def __init__(
        self, columns: Named, n_rows: int, cuts: Tree | None = None, shares: np.ndarray = CUT_SHARES
    ) -> None:
        self.cuts: Tree = {}
        self.shares = shares
        sample, ranked = np.sort(np.random.default_rng(0).permutation(n_rows)[:_SAMPLE]), {}
        for name, values in columns:
            values = np.ascontiguousarray(values, np.float32)
            self.cuts[name] = cuts[name] if cuts and name in cuts else _quantiles(values[sample], shares)
            ranked[name] = _ranks_of(values, self.cuts[name])
        self.names, self.ranks = list(ranked), np.ascontiguousarray(np.transpose(list(ranked.values())))

    def beside(self, other: "Ranks") -> "Ranks":
        """The columns of both."""
        both = copy(self)
        both.cuts, both.names = self.cuts | other.cuts, self.names + other.names
        both.ranks = np.hstack([self.ranks, other.ranks])
        return both


def _ranks_of(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    task = partial(byte_ranks, frozen(values, np.float32), frozen(cuts))
    return gather(task, len(values), 32 * NODES_PER_TASK)


def _quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    ordered = np.sort(values[~np.isnan(values)])
    return ordered[(shares * len(ordered)).astype(int)] if len(ordered) else ordered
