"""How one column of a table becomes centred features of about unit variance.

A codec is plain data, so that it can be saved. Missing and unseen values land on the centre.
"""

from typing import Any

import numpy as np

from oddnode.graph import Column

Codec = dict[str, Any]
_MOST_LEVELS = 32


def fit_codec(column: Column, values: np.ndarray) -> Codec:
    present = values[~np.isnan(values)].astype(np.float64)
    if column.kind in ("category", "text"):
        return _fit_levels(column, present)
    return _fit_number(present)


def width(codec: Codec) -> int:
    return len(codec["levels"]) if "levels" in codec else 1


def encode(codec: Codec, column: Column, values: np.ndarray) -> np.ndarray:
    """One row of `width(codec)` features for each value."""
    if "levels" in codec:
        return _encode_levels(codec, column, values)
    tamed = np.arcsinh((values.astype(np.float64) - codec["median"]) / codec["spread"])
    return np.nan_to_num((tamed - codec["mean"]) / codec["deviation"])[:, None]


def _fit_number(values: np.ndarray) -> Codec:
    """Units and offsets cancel, and asinh tames heavy tails while far values stay far."""
    values = values if len(values) else np.zeros(1)
    median = np.median(values)
    distances = np.abs(values - median)
    spread = 2 * np.median(distances[distances > 0]) if distances.any() else 1.0
    tamed = np.arcsinh((values - median) / spread)
    return {"median": median, "spread": spread, "mean": tamed.mean(), "deviation": tamed.std() or 1.0}


def _fit_levels(column: Column, codes: np.ndarray) -> Codec:
    counts = np.bincount(codes.astype(np.int64), minlength=len(column.levels))
    common = sorted(np.flatnonzero(counts > 1), key=lambda code: (-counts[code], column.levels[code]))
    common = common[:_MOST_LEVELS]
    return {"levels": [column.levels[code] for code in common], "shares": counts[common] / max(len(codes), 1)}


def _encode_levels(codec: Codec, column: Column, codes: np.ndarray) -> np.ndarray:
    code_of = {level: code for code, level in enumerate(column.levels)}
    shares = codec["shares"]
    features = (codes[:, None] == [code_of.get(level, -1) for level in codec["levels"]]) - shares
    features[np.isnan(codes)] = 0
    return features / (np.sqrt(np.sum(shares * (1 - shares))) or 1.0)
