"""Large test graphs with communities, skewed degrees and planted anomalies.

A larger graph has more communities of the same size, so what a node sees around it, and how hard an
anomaly is to find, stay the same at any size.
"""

from numbers import Integral

import numpy as np
from scipy import sparse

from oddnode.datasets.inject import clique_edges, labelled
from oddnode.errors import OddnodeError
from oddnode.graph import Column, Graph
from oddnode.matrices import frozen
from oddnode.memory import require_memory

_KINDS = ("clique", "rewired", "swapped", "extreme")
_SHARE_OF_KIND = 0.005
_CLIQUE_SIZE = 10
_FEWEST_NODES = 100
_STRAY_EDGES = 0.05  # the share that ignore communities
_WORDS_PER_NODE = 30
_TOPICAL_WORDS = 0.7  # the share that come from the community's vocabulary
_BLOCK = 1 << 16


def generate(
    n_nodes: int, n_edges: int, n_attributes: int, words: bool = False, hub_degree: int = 0, seed: int = 0
) -> Graph:
    """Generate a graph of any size, with communities, skewed degrees and 2% anomalous nodes.

    There are four kinds of anomaly, in equal parts. "clique" nodes are joined in groups of ten, "rewired"
    nodes link to random nodes, "swapped" nodes have another community's attributes, and "extreme" nodes
    have a few values far out of range.

    Parameters
    ----------
    n_nodes : int
        At least 100.
    n_edges : int
        From `n_nodes` to a sixteenth of its square.
    n_attributes : int
        The number of columns.
    words : bool, default False
        Make sparse word counts that follow Zipf's law, in place of dense float32 numbers.
    hub_degree : int, default 0
        Link one normal node to this many others, on top of `n_edges`.
    seed : int, default 0
        The same arguments give the same graph.

    Returns
    -------
    Graph
        With `labels`, and with `label_kinds` for each kind.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.generate(2000, 10_000, 16)
    >>> graph.n_edges, int(graph.labels.sum()), list(graph.label_kinds)
    (10000, 40, ['clique', 'rewired', 'swapped', 'extreme'])
    """
    n_nodes, n_edges, n_attributes, hub_degree, seed = _whole_numbers(
        n_nodes=n_nodes, n_edges=n_edges, n_attributes=n_attributes, hub_degree=hub_degree, seed=seed
    )
    _check(n_nodes, n_edges, n_attributes, words, hub_degree, seed)
    rng = np.random.default_rng(seed)
    members = rng.permutation(n_nodes).astype(np.int32)  # communities are runs of this list
    size = min(max(200, 50 * n_edges // n_nodes), n_nodes // 5)
    n_communities = n_nodes // size
    community = np.empty(n_nodes, np.int32)
    community[members] = np.arange(n_nodes) * n_communities // n_nodes

    per_kind = _CLIQUE_SIZE * max(1, round(_SHARE_OF_KIND * n_nodes / _CLIQUE_SIZE))
    chosen = rng.choice(n_nodes, len(_KINDS) * per_kind + 1, replace=False)
    hub, planted = chosen[0], dict(zip(_KINDS, np.split(chosen[1:], len(_KINDS)), strict=True))

    cliques = _keys(*clique_edges(planted["clique"].reshape(-1, _CLIQUE_SIZE)))
    keys = _edge_keys(rng, members, community, planted["rewired"], cliques, n_edges)
    keys = np.concatenate([keys, _keys(hub, members[members != hub][:hub_degree])])
    ends = keys.view(np.int32).reshape(-1, 2)
    graph = Graph.from_edges(ends[:, 0], ends[:, 1], n_nodes)
    del keys, ends

    community[planted["swapped"]] += rng.integers(1, n_communities, per_kind, np.int32)
    draw = _word_counts if words else _numbers
    attributes = draw(rng, community % n_communities, n_attributes, planted["extreme"])
    columns = tuple(Column(f"x{index}") for index in range(n_attributes))
    return labelled(graph.replace(attributes=attributes, columns=columns), planted)


def _whole_numbers(**settings: object) -> list[int]:
    """The values as Python's integers, since products of NumPy's can overflow."""
    numbers = []
    for name, value in settings.items():
        if not isinstance(value, Integral):
            raise OddnodeError(f"{name} is {value!r}. Ask for a whole number.")
        numbers.append(int(value))
    return numbers


def _check(n_nodes: int, n_edges: int, n_attributes: int, words: bool, hub_degree: int, seed: int) -> None:
    if n_nodes < _FEWEST_NODES:
        raise OddnodeError(f"n_nodes is {n_nodes:,}. Ask for at least {_FEWEST_NODES}.")
    if not n_nodes <= n_edges <= (most := n_nodes**2 // 16):
        raise OddnodeError(f"n_edges is {n_edges:,}. Ask for between {n_nodes:,} and {most:,}.")
    if n_attributes < 1 or hub_degree < 0 or seed < 0:
        raise OddnodeError("Ask for at least one attribute, and a hub_degree and seed of 0 or more.")
    needed = 60 * (n_edges + min(hub_degree, n_nodes))
    needed += n_nodes * (30 * _WORDS_PER_NODE if words else 4 * n_attributes)
    require_memory(needed, "This graph", "Ask for a smaller one.")


def _keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One number for each edge, whichever way it points. Self-loops drop."""
    keys = np.minimum(sources, targets).astype(np.int64) << 32 | np.maximum(sources, targets)
    return keys[sources != targets]


def _edge_keys(
    rng: np.random.Generator,
    members: np.ndarray,
    community: np.ndarray,
    rewired: np.ndarray,
    keys: np.ndarray,
    n_edges: int,
) -> np.ndarray:
    """Add edges to `keys` until there are `n_edges`. A node's number of stubs sets its expected degree."""
    n = len(members)
    stubs = np.repeat(members, np.minimum(4 * (1 + rng.pareto(2.0, n)), 200).astype(np.int64))
    bounds = np.concatenate([[0], np.bincount(community[stubs]).cumsum()])
    is_rewired = np.zeros(n, bool)
    is_rewired[rewired] = True

    def draw(start: int, stop: int, total: int) -> np.ndarray:
        spread = (np.arange(start, stop) + rng.random(stop - start)) / total  # in order, to stay in cache
        sources = stubs[np.minimum((spread * len(stubs)).astype(np.int64), len(stubs) - 1)]
        home = community[sources]
        targets = stubs[rng.integers(bounds[home], bounds[home + 1])]
        flip = is_rewired[targets]
        sources[flip] = targets[flip]
        stray = is_rewired[sources] | (rng.random(len(sources)) < _STRAY_EDGES)
        targets[stray] = rng.choice(stubs, stray.sum())
        return _keys(sources, targets)

    while (missing := n_edges - len(keys)) > 0:
        blocks = [draw(at, min(at + _BLOCK, missing), missing) for at in range(0, missing, _BLOCK)]
        fresh = np.concatenate(blocks)
        fresh.sort()
        keys = np.concatenate([keys, fresh])
        keys.sort(kind="stable")  # merges the two sorted runs
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
    return keys


def _numbers(rng: np.random.Generator, community: np.ndarray, width: int, extreme: np.ndarray) -> np.ndarray:
    """A community's centre, plus as much noise."""
    centres = rng.standard_normal((community.max() + 1, width), np.float32)
    values = rng.standard_normal((len(community), width), np.float32)
    for start in range(0, len(values), _BLOCK):
        values[start : start + _BLOCK] += centres[community[start : start + _BLOCK]]
    far = rng.integers(width, size=(len(extreme), max(1, width // 8)))
    values[extreme[:, None], far] = rng.choice([-1, 1], far.shape) * rng.uniform(8, 16, far.shape)
    return frozen(values)


def _word_counts(
    rng: np.random.Generator, community: np.ndarray, width: int, extreme: np.ndarray
) -> sparse.csr_array:
    """Words by Zipf's law, over one common ranking of the vocabulary and one for each community."""
    n, length = len(community), min(_WORDS_PER_NODE, max(1, width // 8))
    favourite, stride = rng.integers(1, max(width, 2), (2, community.max() + 1))
    chosen = np.empty((n, length), np.int32)
    for start in range(0, n, _BLOCK):
        home = community[start : start + _BLOCK, None]
        ranks = ((width + 1) ** rng.random((len(home), length))).astype(np.int64) - 1
        topical = rng.random(ranks.shape) < _TOPICAL_WORDS
        chosen[start : start + _BLOCK] = (
            np.where(topical, favourite[home] + stride[home] * ranks, ranks) % width
        )
    counts = np.ones((n, length))
    far = max(1, length // 8)
    chosen[extreme, :far] = rng.integers(width, size=(len(extreme), far))
    counts[extreme, :far] = rng.integers(15, 30, (len(extreme), far))
    indptr = np.arange(0, n * length + 1, length, dtype=np.int32 if chosen.size < 2**31 else np.int64)
    matrix = sparse.csr_array((counts.ravel(), chosen.ravel(), indptr), shape=(n, width))
    matrix.sum_duplicates()
    for part in (matrix.data, matrix.indices, matrix.indptr):
        part.flags.writeable = False
    return matrix
