"""Numbers, booleans and dates as features. Units and offsets cancel, and a missing value is the centre."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oddnode.devices import library

Codec = dict[str, Any]  # plain data, so that it can be saved

_FAR_SHARE = 0.025  # at each end; these don't widen the scale that they are judged on
_FEWEST_OFF = 0.1
_RARE = 2.5  # deviations: the farthest that a rare "yes" stands from the "no"s


def fit_number(values: np.ndarray) -> Codec:
    """asinh about the median tames heavy tails of either sign, while far values stay far."""
    halves = np.sort(values[~np.isnan(values)].astype(np.float64)) / 2  # their differences can't overflow
    if not len(halves) or halves[0] == halves[-1]:
        return {"median": 0.0, "spread": 1.0, "mean": 0.0, "gain": 0.0}
    median = halves[len(halves) // 2]
    distances = np.abs(halves - median)
    usual = np.quantile(distances[distances > 0], 0.5, method="lower")
    spread = usual * max(np.mean(distances > 0), _FEWEST_OFF)  # a mostly zero column turns logarithmic sooner
    tamed = _tame(halves, median, spread)
    far = int(_FAR_SHARE * len(tamed))
    deviation = max(
        float(tamed.clip(tamed[far], tamed[-1 - far]).std()), float(np.arcsinh(usual / spread / 2)) / _RARE
    )
    return {
        "median": 2 * median,
        "spread": spread,
        "mean": tamed.mean(dtype=np.float64),
        "gain": 1 / deviation,
    }


def encode_numbers(codecs: Sequence[Codec], values: np.ndarray) -> np.ndarray:
    """One feature for each column of `values`."""
    median, spread, mean, gain = (
        library(values).array([codec[key] for codec in codecs])
        for key in ("median", "spread", "mean", "gain")
    )
    features = _tame(np.multiply(values, 0.5, dtype=np.float64), median / 2, spread)
    features -= mean.astype(np.float32)
    features *= gain.astype(np.float32)
    np.copyto(features, 0, where=np.isnan(features))
    return features


def _tame(halves: np.ndarray, median: Any, spread: Any) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.arcsinh(((halves - median) / spread).clip(-1e30, 1e30).astype(np.float32) / 2)
