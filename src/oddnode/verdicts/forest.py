"""Extremely randomised trees over the ranks, kept as plain arrays. They serve with many verdicts."""

from functools import partial

import numpy as np

from oddnode.engine.workers import gather
from oddnode.kernels.trees import grow_tree, sum_leaves
from oddnode.storage import Tree

_TREES = 64
_SHRINKAGE = 0.01  # of the rows: a split among fewer counts less than half
_BLOCK = 1 << 9  # rows that stay in the cache while every tree reads them


def fit_forest(
    names: list[str],
    rows: np.ndarray,
    anomalous: np.ndarray,
    weights: np.ndarray,
    seed: int,
    n_trees: int = _TREES,
    shrinkage: float | None = None,
) -> Tree:
    """The trees end to end, with `columns` as positions in `names`.

    They are grown by a kernel, since scikit-learn's take most of the time allowed between two cases.
    """
    table, rng, tries = np.ascontiguousarray(rows.T), np.random.default_rng(seed), int(len(names) ** 0.5)
    trees = [
        grow_tree(table, anomalous, weights, tries, shrinkage or _SHRINKAGE * len(rows), rng)
        for _ in range(n_trees)
    ]
    columns, values, children = map(np.concatenate, zip(*trees, strict=True))
    roots = np.cumsum([0, *(len(tree[0]) for tree in trees[:-1])])
    return {"names": names, "roots": roots, "columns": columns, "values": values, "children": children}


def forest_odds(forest: Tree, names: list[str], rows: np.ndarray) -> np.ndarray:
    """The log-odds that each row is anomalous. A column that `names` lacks is read as missing."""
    if names != forest["names"]:
        place = {name: at for at, name in enumerate(names)}
        rows = np.pad(rows, ((0, 0), (0, 1))).take([place.get(name, -1) for name in forest["names"]], axis=1)
    task = partial(sum_leaves, rows, forest["roots"], forest["columns"], forest["values"], forest["children"])
    votes = gather(task, len(rows), _BLOCK)
    return np.log((votes + 1) / (len(forest["roots"]) - votes + 1))
