"""Peers by behaviour, for logs without types: employers pay in bursts, and wake once a month."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.scales import LIFT, SEVERAL
from oddnode.detectors.auto.timeline import LEVELS_PER_E, Side, Timeline
from oddnode.kernels import kernel

_ALIKE = LEVELS_PER_E * np.log(2)  # usual amounts within a factor of two, as one trade's mostly are


def faint(measure: Measure) -> Measure:
    """A pattern that has common innocent causes. Held well under the line, it orders nodes and flags none."""
    return Measure(np.minimum(measure.values, measure.least / 2), unit=None, least=np.inf)


def unless_custom(measure: Measure, timeline: Timeline, *sides: Side) -> Measure:
    """Excuse a node that is beyond chance if several of its peers are too, and a third of them.

    Peers have a value, and usually move like sums on these `sides`.
    """
    is_beyond = measure.values > measure.least
    if is_beyond.sum() < SEVERAL or not timeline.has_amounts:
        return measure
    totals, counts = np.sum([timeline.each_node(partial(_level_sums, side)) for side in sides], axis=0).T
    is_peer = (counts > 0) & ~np.isnan(measure.values)
    suspects = np.flatnonzero(is_peer & is_beyond)
    usual = totals / np.maximum(counts, 1)
    n_peers, n_suspects = (_near(usual[nodes], usual[suspects]) for nodes in (is_peer, suspects))
    excused = suspects[(n_suspects >= SEVERAL) & (LIFT * n_suspects >= n_peers)]
    measure.values[excused] = 0
    return measure


def _near(levels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """How many of these levels are like each centre."""
    levels = np.sort(levels)
    return np.searchsorted(levels, centres + _ALIKE) - np.searchsorted(levels, centres - _ALIKE)


@kernel
def _level_sums(side: Side, start: int, stop: int) -> np.ndarray:
    """The sum and the number of each node's amounts, as levels."""
    sums = np.zeros((stop - start, 2))
    for node in range(start, stop):
        for entry in side.entries[side.starts[node] : side.starts[node + 1]]:
            if entry.level >= 0:
                sums[node - start, 0] += entry.level
                sums[node - start, 1] += 1
    return sums
