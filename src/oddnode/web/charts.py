"""The numbers behind the overview's charts, thinned so that their size does not grow with the graph."""

from typing import Any

import numpy as np

from oddnode.detectors.result import Result
from oddnode.metrics import Ranking, measured_rows

_BINS = 48
_CURVE_POINTS = 300


def histogram(result: Result) -> dict[str, Any]:
    """How many flagged and other nodes fall in each range of scores."""
    low, high = float(result.scores.min()), float(result.scores.max())
    step = max((high - low) / _BINS, 1e-6 * abs(high), 1e-9)
    bins = np.minimum((result.scores - low) / step, _BINS - 1).astype(np.int64)
    return {
        "start": low,
        "step": step,
        "flagged": np.bincount(bins[result.flagged], minlength=_BINS).tolist(),
        "others": np.bincount(bins[~result.flagged], minlength=_BINS).tolist(),
    }


def accuracy(result: Result, labels: np.ndarray | None) -> dict[str, Any] | None:
    """ROC and precision-recall curves over the labelled nodes that the model was not told about."""
    if labels is None:
        return None
    rows = measured_rows(result, labels)
    labels = labels[result.nodes][rows]
    if not 0 < labels.sum() < len(labels):
        return None
    ranking = Ranking.of(labels, result.scores[rows])
    return {
        "roc": _thinned(*ranking.roc_curve()),
        "precision_recall": _thinned(*ranking.precision_recall_curve()),
        "roc_auc": float(ranking.roc_auc()),
        "average_precision": float(ranking.average_precision()),
        "nodes": len(labels),
        "anomalies": int(labels.sum()),
        "caught": int(labels[result.flagged[rows]].sum()),
    }


def _thinned(x: np.ndarray, y: np.ndarray) -> list[list[float]]:
    """Points at even distances along a curve, with both of its ends."""
    travelled = np.concatenate([[0], np.cumsum(np.hypot(np.diff(x), np.diff(y)))])
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _CURVE_POINTS)))
    return np.column_stack([x[kept], y[kept]]).round(4).tolist()
