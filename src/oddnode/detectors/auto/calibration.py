"""One calibration for every measure: how surprising is a node's value among its peers?

A surprise is −log of the share of peers that reach the value. Peers have the node's type and about its
activity. Anomalies would stretch the top of that distribution, so the top is not read off the peers: an
exponential tail, fitted just below it, stands in for it.
"""

from typing import NamedTuple

import numpy as np

from oddnode.graph import Graph
from oddnode.kernels import kernel
from oddnode.storage import Tree

# The tail is fitted between these two quantiles: high enough to be a tail, and below most anomalies.
_TAIL_FROM, _TAIL_TO = 0.85, 0.95
_QUANTILES = np.append(np.linspace(0, _TAIL_FROM, 35), _TAIL_TO)
_OVERDISPERSION = 4  # about where the tail starts, in units, if events are independent
CUSTOM = 0.1  # what a larger share of peers does is their custom, and no anomaly
_ONE_GANG = 30  # peers: so few may be a single group, whatever share of a small graph they are
_NARROW = 0.1  # the trust in a measure of one narrow pattern, which few anomalies show
FEWEST_PEERS = 200  # which leaves 20 values to fit the tail


class Measure(NamedTuple):
    """One number for each node, and how to judge it.

    Attributes
    ----------
    values : ndarray
        High is suspicious, and NaN means that the measure does not apply to the node.
    activity : ndarray or None
        How many events each value rests on. Peers are then about as active.
    unit : float or None
        The least rise in a value that makes it e times rarer, however alike the peers are. It is 1 for a
        log-likelihood ratio. None means that the values are surprises already.
    least : float
        Chance explains a value up to this, so it never flags, whatever the peers do. Infinity never flags.
    trust : float
        From 0 to 1: the weight with which the measure orders the nodes that it does not flag.

    Examples
    --------
    >>> import numpy as np
    >>> from oddnode.detectors.auto import Measure
    >>> refunds, payments = np.array([0.0, 1, 9]), np.array([12, 30, 10])
    >>> Measure(refunds, activity=payments, least=3).unit
    1.0
    """

    values: np.ndarray
    activity: np.ndarray | None = None
    unit: float | None = 1.0
    least: float = -np.inf
    trust: float = _NARROW


def unjudged(values: np.ndarray) -> Measure:
    """A measure that adds nothing to a score, and is there for verdicts and other kinds to read."""
    return Measure(values, least=np.inf, trust=0)


def fit_calibration(graph: Graph, measure: Measure, known: Tree | None = None) -> Tree:
    """For each type of node, by name: its bands of activity, and each band's quantiles of the measure.

    Types that are `known` already keep theirs.
    """
    calibration = dict(known or {})
    for name, nodes in _by_type(graph, measure):
        if name in calibration:
            continue
        activity = _activity(measure, nodes)
        starts = _band_starts(activity)
        bands = np.searchsorted(starts, activity, side="right") - 1
        peers = [_ordinary(measure.values[nodes[bands == band]], measure) for band in range(len(starts))]
        calibration[name] = {
            "starts": starts,
            "quantiles": np.array([quantiles(values, _QUANTILES) for values in peers]),
            "sizes": np.array([len(values) for values in peers]),
            "busiest": max(quantiles(activity[bands == len(starts) - 1], _TAIL_TO), 1),
        }
    return calibration


def surprises(graph: Graph, measure: Measure, calibration: Tree) -> np.ndarray:
    """Each node's surprise, which is 0 where the measure does not apply."""
    found = np.zeros(graph.n_nodes, np.float32)
    for name, nodes in _by_type(graph, measure):
        peers, activity = calibration[name], _activity(measure, nodes)
        bands = np.searchsorted(peers["starts"], activity, side="right") - 1
        # Sums over events grow with their number, so a hub is judged as if it were as busy as its peers.
        values = measure.values[nodes] / np.maximum(activity / peers["busiest"], 1)
        found[nodes] = _surprises(values, bands, peers["quantiles"], _scales(peers, measure), peers["sizes"])
    return found


def rank_surprises(graph: Graph, values: np.ndarray) -> np.ndarray:
    """−log of the share of a node's type that exceeds its value, with ties counted half. Size is ignored.

    A node without a value gets the surprise of the median.
    """
    found = np.full(graph.n_nodes, np.log(2), np.float32)
    for _, nodes in _by_type(graph, Measure(values)):
        _, places, counts = np.unique(values[nodes], return_inverse=True, return_counts=True)
        above = len(nodes) - counts.cumsum() + counts / 2
        found[nodes] = -np.log(above / len(nodes))[places]
    return found


def centred_by_type(graph: Graph, values: np.ndarray) -> np.ndarray:
    """The values, shifted so that each type has the median of the commonest."""
    types = sorted((nodes for _, nodes in _by_type(graph, Measure(values))), key=len)
    centred = values.copy()
    for nodes in types[:-1]:
        centred[nodes] += np.median(values[types[-1]]) - np.median(values[nodes])
    return centred


def quantiles(values: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
    """Values that occur, rounding down, so that the largest of a few never sets its own scale."""
    return np.sort(values)[(np.asarray(shares) * (len(values) - 1)).astype(int)].astype(np.float64)


def _scales(peers: Tree, measure: Measure) -> np.ndarray:
    """For each band, the rise that makes a value in its tail e times rarer."""
    low, high = peers["quantiles"][:, -2:].T
    fitted = (high - low) / np.log((1 - _TAIL_FROM) / (1 - _TAIL_TO))
    # Peers that all score high on a sum over events are overdispersed, and their spread grows alike.
    overdispersed = 0 if measure.activity is None else low / _OVERDISPERSION
    return np.maximum(np.maximum(fitted, overdispersed), measure.unit or 0)


def _ordinary(values: np.ndarray, measure: Measure) -> np.ndarray:
    """The peers without those that are beyond chance, if these are few and stand apart from the rest.

    If they are many, that is their custom. If as many lie just under the line, they are the top of a tail.
    """
    ordinary = values[values <= measure.least]
    n_beyond = len(values) - len(ordinary)
    if not 0 < n_beyond <= max(CUSTOM * len(values), min(_ONE_GANG, len(values) / 3)):
        return values
    n_near = np.count_nonzero(ordinary > (np.median(ordinary) + measure.least) / 2)
    return ordinary if n_beyond > n_near else values


def _by_type(graph: Graph, measure: Measure) -> list[tuple[str, np.ndarray]]:
    """The nodes of each type that have a value."""
    nodes = np.flatnonzero(~np.isnan(measure.values))
    if graph.types is None:
        return [("", nodes)] if len(nodes) else []
    types = graph.types[nodes]
    return [(graph.type_names[code], nodes[types == code]) for code in np.flatnonzero(np.bincount(types))]


def _activity(measure: Measure, nodes: np.ndarray) -> np.ndarray:
    return np.zeros(len(nodes)) if measure.activity is None else measure.activity[nodes]


def _band_starts(activity: np.ndarray) -> np.ndarray:
    """Bands half an octave wide, merged from the top down until each holds enough peers."""
    octaves = np.log2(activity.max() + 2)
    bounds = np.unique(np.ceil(2 ** np.arange(0, octaves, 0.5)))
    below = np.searchsorted(np.sort(activity), bounds)
    starts, left = [], len(activity)
    for bound, count in zip(bounds[::-1], below[::-1], strict=True):
        if min(left - count, count) >= FEWEST_PEERS:
            starts.append(bound)
            left = count
    return np.array([0, *starts[::-1]], np.float64)


@kernel
def _surprises(
    values: np.ndarray, bands: np.ndarray, knots: np.ndarray, scales: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    found = np.zeros(len(values), np.float32)
    steps = knots.shape[1] - 2
    for at, value in enumerate(values):
        own = knots[bands[at]]
        if value > own[steps]:
            # The scale rests on few values, so the tail is Lomax's: the exponential's predictive law.
            support = sizes[bands[at]] * (_TAIL_TO - _TAIL_FROM)
            beyond = support * np.log1p((value - own[steps]) / (scales[bands[at]] * support))
            found[at] = beyond - np.log(1 - _TAIL_FROM)
        elif value > own[0]:
            upper = 1
            while own[upper] < value:
                upper += 1
            place = upper - (own[upper] - value) / (own[upper] - own[upper - 1])
            found[at] = -np.log1p(-_TAIL_FROM * place / steps)
    return found
