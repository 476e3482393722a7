"""The forests that may flag. Each row is scored by one that never saw it, so their precision can be measured.

They learn what is confirmed against all the rest, judged or not. So clearing a node or an event changes
nothing here, and cannot take away another's flag.
"""

import zlib

import numpy as np

from oddnode.graph import Graph
from oddnode.storage import Tree
from oddnode.verdicts.forest import fit_forest, forest_odds

ENOUGH = 10  # confirmed rows to learn from; also how many more hits than misses a flag line must show
UNSEEN = -1  # in place of a fold, for a row that no forest has learnt from
_FOLDS = 4
_TREES = 32  # for each fold
_MOST_ROWS = 1 << 15  # of each kind, that a forest learns from
_LOOK_ALIKES = _MOST_ROWS // 8
_SHRINKAGE = 2.0  # rows


def folds_of(graph: Graph) -> np.ndarray:
    """Each node's fold. It goes by id, so that it stays the same as the graph grows."""
    return np.array([zlib.crc32(str(node).encode()) % _FOLDS for node in graph.ids.tolist()], np.int8)


def fit_forests(
    names: list[str], rows: np.ndarray, confirmed: np.ndarray, folds: np.ndarray, seed: int
) -> list[Tree]:
    """For each fold, a forest that has learnt from the other folds."""

    def fit(chosen: np.ndarray, seed: int) -> Tree:
        return fit_forest(
            names, rows[chosen], confirmed[chosen], np.ones(len(chosen)), seed, _TREES, _SHRINKAGE
        )

    rng, others = np.random.default_rng(seed), np.flatnonzero(~confirmed)
    chosen = np.concatenate(
        [rng.permutation(own)[:_MOST_ROWS] for own in (np.flatnonzero(confirmed), others)]
    )
    if len(others) > _MOST_ROWS:  # a sample misses the few look-alikes on which precision depends
        odds = forest_odds(fit(chosen, seed), names, rows[others])
        chosen = np.union1d(chosen, others[np.argsort(-odds, kind="stable")[:_LOOK_ALIKES]])
    return [fit(chosen[folds[chosen] != fold], seed + fold) for fold in range(_FOLDS)]


def held_out_odds(forests: list[Tree], names: list[str], rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The log-odds of each row: from the forest of its fold or, if it is `UNSEEN`, from all."""
    odds, is_unseen = np.zeros(len(rows)), folds == UNSEEN
    for fold, forest in enumerate(forests):
        if len(own := np.flatnonzero(is_unseen | (folds == fold))):
            odds[own] += forest_odds(forest, names, rows[own])
    return odds / np.where(is_unseen, len(forests), 1)


def fit_line(odds: np.ndarray, confirmed: np.ndarray, miss_cost: float) -> Tree | None:
    """The line above which hits outweigh misses most, and their counts. None if they never clearly do."""
    levels, level_of = np.unique(-odds, return_inverse=True)
    hits, misses = (np.bincount(level_of, kind, len(levels)).cumsum() for kind in (confirmed, ~confirmed))
    gains = hits - miss_cost * misses
    if not len(gains) or gains[best := gains.argmax()] < ENOUGH:
        return None
    return {"odds": float(-levels[best]), "hits": int(hits[best]), "misses": int(misses[best])}


def record(line: Tree) -> str:
    return f"{line['hits']:,} of the {line['hits'] + line['misses']:,} that ranked as high were confirmed"


def can_learn(confirmed: np.ndarray, folds: np.ndarray) -> bool:
    """Whether each forest would have both kinds of row."""
    has_both = all(len(np.unique(folds[confirmed == kind])) > 1 for kind in (True, False))
    return has_both and int(confirmed.sum()) >= ENOUGH
