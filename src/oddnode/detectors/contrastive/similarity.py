"""Eq. 1: dot products between attribute rows, min-max scaled over each row of the similarity matrix.

A row's bounds are the one all-pairs step. They are exact while that is affordable. Beyond that, a row is
compared with its neighbours, the longest rows, and the rows that hash next to it, at linear cost.
"""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import ceil

import numpy as np

from oddnode.devices import to_device
from oddnode.engine.workers import gather, map_ranges, stacked
from oddnode.graph import Edges
from oddnode.kernels.extremes import extremes, minhash_keys, widen
from oddnode.kernels.lanes import LANES
from oddnode.kernels.products import Rows, SparseRows
from oddnode.kernels.scaling import scale_entries, unit_sums
from oddnode.kernels.walks import EMPTY, take_from_edges
from oddnode.matrices import Matrix, frozen, is_dense, refilled

EXACT_WORK = 1e11  # multiplications; a few seconds
_TASK_WORK = 2e9
_TASK_CELLS = 1 << 21  # a GPU holds every product of a task
_GROUP = 256
_ORDERINGS = 6
_STAGE = "Comparing attributes"


def scale_rows(features: Matrix) -> Rows:
    """Words get unit L1 norm. A table's rows shrink to just under unit length, so one column survives."""
    if is_dense(features):
        return Rows(stacked(partial(_shrunk, features), len(features)))
    words = SparseRows.of(features)
    scaled = np.empty_like(words.data)
    unit_sums(words.indptr, words.data, scaled)
    return Rows(refilled(features, scaled))


def _shrunk(table: np.ndarray, start: int, stop: int) -> np.ndarray:
    rows = table[start:stop]
    return rows / np.sqrt(1 + np.einsum("ij,ij->i", rows, rows))[:, None]


@dataclass(frozen=True)
class Similarity:
    features: Rows
    edges: Edges
    low: np.ndarray
    span: np.ndarray
    on_edges: np.ndarray  # for each entry of the graph, scaled by the bounds of its row

    @classmethod
    def of(cls, features: Rows, edges: Edges, exact_work: float = EXACT_WORK) -> "Similarity":
        n, xp = features.shape[0], features.xp
        products = stacked(partial(_edge_products, features, edges), n, starts=edges.indptr)
        if n * _row_work(features) <= exact_work:
            everyone = xp.arange(n)
            low, high = _extremes(features, everyone, everyone[None], np.float64)  # ties must stay ties
        else:
            low, high = _search(features, edges, products)
        if not isinstance(features.values, SparseRows):
            low = xp.zeros(n)  # a table is centred, so unrelated rows score 0, as they do with words
        span = high - low + 1e-8  # the 1e-8 decides that edges which tie with the threshold are cut
        scale_entries(edges.indptr, products, low, span)
        return cls(features, edges, low, span, products)

    def to_slots(self, nodes: np.ndarray) -> np.ndarray:
        """From each sample's target to its slots: 0 for itself and for empty ones."""
        targets, others = nodes[:, 0, 0], nodes.copy()
        of_neighbours = self.features.xp.zeros(nodes.shape, np.float32)
        take_from_edges(*self.edges, self.on_edges, others, of_neighbours)
        others[..., 0] = EMPTY
        target_of_slot = np.repeat(targets, others[0].size)
        products = self.features.dots(target_of_slot, others.ravel()).reshape(nodes.shape)
        scaled = (products - self.low[targets, None, None]) / self.span[targets, None, None]
        return of_neighbours + (scaled.clip(0, 1) * (others != EMPTY)).astype(np.float32)


def _row_work(features: Rows) -> int:
    """The multiplications that one row's products with all the others cost."""
    n, width = features.shape
    if isinstance(features.values, SparseRows):
        return len(features.values.data) + 8 * n
    return n * (width + 8) // 2


def _edge_products(features: Rows, edges: Edges, start: int, stop: int) -> np.ndarray:
    bounds = edges.indptr[start : stop + 1]
    sources = np.repeat(features.xp.arange(start, stop, dtype=np.int32), np.diff(bounds))
    return features.dots(sources, edges.indices[int(bounds[0]) : int(bounds[-1])])


def _search(features: Rows, edges: Edges, on_edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's bounds over the longest rows, its neighbours and the rows that hash next to it."""
    n = features.shape[0]
    everyone = features.xp.arange(n)
    squared_lengths = features.dots(everyone, everyone)
    longest = np.argsort(-squared_lengths, kind="stable")[: 2 * _GROUP]
    low, high = _extremes(features, everyone, longest[None])
    widen(edges.indptr, on_edges, low, high)
    for order in chain.from_iterable(list(map_ranges(partial(_orders, features), _ORDERINGS, 1))):
        groups = np.resize(order, (ceil(n / _GROUP), _GROUP))
        found = _extremes(features, groups.ravel(), groups)[:, :n]
        low[order], high[order] = np.minimum(low[order], found[0]), np.maximum(high[order], found[1])
    return low, high


def _orders(features: Rows, first_seed: int, last_seed: int) -> list[np.ndarray]:
    """For each seed in this range, the rows in the order of their keys."""
    tasks = (partial(_hash_keys, features, seed) for seed in range(first_seed, last_seed))
    return [np.argsort(gather(task, features.shape[0], 2**16), kind="stable") for task in tasks]


def _hash_keys(features: Rows, seed: int, start: int, stop: int) -> np.ndarray:
    """Keys that tend to be close for similar rows: a weighted MinHash of words, or signs of projections."""
    rng = np.random.default_rng(seed)
    if isinstance(features.values, SparseRows):
        indptr, indices, data = features.values
        priorities = to_device(np.reciprocal(rng.exponential(size=features.shape[1])))
        keys = features.xp.empty(stop - start, np.int64)
        minhash_keys(indptr[start:], indices, data, priorities, keys)
        return keys
    planes = to_device(rng.normal(size=(features.shape[1], 32)).astype(np.float32))
    signs = np.packbits((features.values[start:stop] @ planes > 0).ravel()).reshape(-1, 4)
    return signs[:, ::-1].copy().view(np.uint32).ravel()  # the first plane is the highest bit


def _extremes(features: Rows, rows: np.ndarray, others: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """For each of `rows`, its lowest and highest product with others, as two arrays.

    `rows` is cut into as many equal groups as `others` has rows, and each group meets its own.
    """
    work = LANES * others.shape[1] * _row_work(features) / features.shape[0]
    blocks = np.resize(rows, (ceil(len(rows) / LANES), LANES))
    task = partial(extremes, features, dtype, frozen(blocks, np.int32), frozen(others, np.int32))
    if features.xp is np:
        size = min(int(_TASK_WORK / work), len(blocks) // 8)
    else:
        width = 0 if isinstance(features.values, SparseRows) else features.shape[1]
        size = _TASK_CELLS // (others.shape[1] * (LANES + width))
    found = gather(task, len(blocks), max(size, 1), _STAGE)
    return found.transpose(1, 0, 2).reshape(2, -1)[:, : len(rows)].astype(np.float64)
