"""Extremity: how far a node's attributes lie from everyone's, whoever its neighbours are."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure, rank_surprises, unjudged
from oddnode.detectors.auto.evidence.mismatch import Mismatch
from oddnode.detectors.auto.scene import Kind
from oddnode.devices import library, to_device, to_host
from oddnode.engine.workers import NODES_PER_TASK, stacked, threads
from oddnode.matrices import Matrix, csr, is_dense, row_lengths
from oddnode.storage import Tree

_ANCHORS = 512  # rows that stand for the rest
_PEER_SHARE = 0.04  # of the anchors: a kind of node that is commoner than this is not odd wholesale
_MOST_GAIN = 4  # by which a gap counts for more in a column that similar nodes predict well
_FEWEST_PEERS = 8  # anchors, of which a mean is steady enough to measure a gap from
_LEAST_GAP, _LEAST_PEAK = 2, 4.5  # deviations, for a row and for one cell, however tight the rest are
_FARTHEST = 0.97  # the quantile from which nodes are about as few as anomalies are
_UNIT = 0.08  # on a log scale: a cell that is 8% farther out is at most e times rarer


class Extremity(Kind):
    name, meaning = "extremity", "far from the bulk of the nodes"
    is_pattern, keeps_calibration, on_device = False, True, True

    def fit(self, rng: np.random.Generator) -> Tree:
        if not self.scene.has_attributes.any():
            return {}
        with threads(1):
            return _fit_distances(self.scene.sample(rng), self.scene.encoding.owners, rng)

    def measure(self, state: Tree) -> dict[str, Measure]:
        """The distance from the centre, the gap to similar nodes, and that gap's peak in any one column.

        For words, all three are the distance from the centre.
        """
        scene, words = self.scene, self.scene.encoding.words
        if not state or not scene.has_attributes.any():
            return {}
        task = partial(_distances, to_device(state), scene.features)
        sizes = to_host(stacked(task, scene.graph.n_nodes, "Measuring distances")).T
        distance, gap, peak = np.where(scene.has_attributes, sizes, np.nan)
        plain = {"distance": distance, "gap": gap, "peak": peak}
        measures = {name: unjudged(size) for name, size in plain.items()}
        row, least_row = np.log1p(gap), np.log1p(_LEAST_GAP)
        if words:  # a text's length has so heavy a tail that only its order of magnitude tells anything
            row, least_row = np.log1p(row), np.log1p(least_row)
        measures["outlying_row"] = Measure(row, unit=_UNIT / 2, least=least_row, trust=0)
        if not words:
            measures["outlying_cell"] = Measure(np.log1p(peak), None, _UNIT, np.log1p(_LEAST_PEAK), trust=0)
        if scene.kind(Mismatch).trust:
            measures |= self._with_mismatch(distance, gap)
        return measures

    def _with_mismatch(self, distance: np.ndarray, gap: np.ndarray) -> dict[str, Measure]:
        """Nodes that are both far out and unlike their neighbours, though neither sign would do alone."""
        graph = self.scene.graph
        apart = np.minimum(rank_surprises(graph, distance), rank_surprises(graph, gap))
        log_odds = self.scene.kind(Mismatch).measures["mismatch"].values
        unlike = rank_surprises(graph, log_odds)
        both = 2 * np.minimum(apart, unlike)  # the chance of two independent ranks, each at least this high
        # Trust the pair as far as the farthest nodes also rank high in mismatch, less one standard error.
        farthest = apart >= np.quantile(apart, _FARTHEST)
        agreement = 1 - 2 * float(np.exp(-unlike[farthest]).mean())
        support = max(agreement - farthest.sum() ** -0.5, 0) ** 0.5
        one_or_nan = np.where(self.scene.has_attributes, 1, np.nan)
        # Where all fit their places well, a high rank is no mismatch. In a table, far implies unlike.
        misfits = (log_odds > np.log(2)) & self.scene.encoding.words
        return {
            "far_and_unlike": Measure(one_or_nan * both * misfits, unit=None, trust=0),
            "far": Measure(one_or_nan * np.logaddexp(apart, both), unit=None, least=np.inf, trust=support),
        }


def _fit_distances(rows: Matrix, owners: np.ndarray, rng: np.random.Generator) -> Tree:
    """What is usual for these rows, whose features come from the columns `owners`."""
    if not is_dense(rows):
        squares = _squared_distances(rows, centre := rows.mean(axis=0))
        return {"centre": centre, "usual": float(np.median(squares) or squares.mean() or 1)}
    model = {
        "anchors": rng.permutation(rows)[:_ANCHORS],
        "starts": np.flatnonzero(np.diff(owners, prepend=-1)),
    }
    sizes = _sizes(model, rows[:: max(1, len(rows) // NODES_PER_TASK)])
    usual = (sizes.sum(axis=1) / np.count_nonzero(sizes[0], axis=0).clip(1)).astype(np.float32)
    overall, gaps = np.sqrt(np.mean(sizes**2, axis=1))
    return model | {"usual": usual, "gains": (overall / gaps.clip(1e-6)).clip(1, _MOST_GAIN)}


def _distances(model: Tree, features: Matrix, start: int, stop: int) -> np.ndarray:
    rows = features[start:stop]
    if not is_dense(rows):
        distances = np.sqrt(_squared_distances(rows, model["centre"]) / model["usual"])
        return distances.astype(np.float32)[:, None].repeat(3, axis=1)
    sizes = _sizes(model, rows)
    overall, gaps = np.where(sizes[0] > 0, sizes, model["usual"][:, None])  # an empty cell is not far or near
    gaps *= model["gains"]  # a gap counts for more in a column that peers predict well
    return np.column_stack([overall.mean(axis=1), gaps.mean(axis=1), gaps.max(axis=1)])


def _sizes(model: Tree, rows: np.ndarray) -> np.ndarray:
    """For each row and column, how far it is from the centre, which is zero, and from its peers."""
    anchors, starts = model["anchors"], model["starts"]
    count = min(max(round(_PEER_SHARE * len(anchors)), _FEWEST_PEERS), len(anchors))
    remoteness = row_lengths(anchors) ** 2 / 2 - rows @ anchors.T
    farthest_peer = np.partition(remoteness, count - 1, axis=1)[:, count - 1, None]
    peers = (remoteness <= farthest_peer).astype(np.float32)
    gaps = rows - peers @ anchors / peers.sum(axis=1, keepdims=True)
    both = np.stack([rows, gaps * (rows != 0)])
    if len(starts) == (width := rows.shape[1]):
        return np.abs(both)
    xp = library(rows)
    owned = csr(xp.ones(width, np.float32), xp.arange(width), np.append(starts, width), width)
    return np.sqrt(np.stack([(owned @ part.T**2).T for part in both]))


def _squared_distances(rows: Matrix, centre: np.ndarray) -> np.ndarray:
    return (row_lengths(rows) ** 2 - 2 * (rows @ centre) + np.sum(centre**2)).clip(0)
