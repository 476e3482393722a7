"""Where a value stands among those of the fitted graph."""

import numpy as np

from oddnode.devices import here, host
from oddnode.storage import Tree

_KNOTS = 512


def fit_ranks(values: np.ndarray) -> Tree:
    """Some of the values, each with the share that lies below it."""
    ordered = np.sort(values)
    knots = np.unique(host(ordered[np.arange(_KNOTS) * len(ordered) // _KNOTS]))
    return {"knots": knots, "shares": host(np.searchsorted(ordered, here(knots))) / len(ordered)}


def rank(ranks: Tree, values: np.ndarray) -> np.ndarray:
    """From 0 to just under 1."""
    return np.interp(values.ravel(), here(ranks["knots"]), here(ranks["shares"]))
