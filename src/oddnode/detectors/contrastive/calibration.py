"""Making up for what a network has memorised.

A network that reads a large vocabulary scores the nodes that it was trained on lower than others like them.
New nodes would be flagged for being new, so their scores are lowered by a discount that is measured at fit.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from oddnode.graph import Graph
from oddnode.matrices import refilled

_FALSE_ALARMS = 0.01  # the share of normal new nodes that may stay above the threshold
_MOST_HELD_OUT = 2000  # enough to place that quantile


def hold_out(normal: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Some of the normal nodes, to stand in for new ones."""
    return rng.choice(normal, min(int(share * len(normal)), _MOST_HELD_OUT), replace=False)


class Calibration(NamedTuple):
    """The discount, and how to tell who gets it. A node is known by its set of words, not by its id."""

    discount: float
    word_hashes: np.ndarray
    known_rows: np.ndarray  # the hashes of the fitted nodes' sets of words

    @classmethod
    def fit(
        cls, words: sparse.csr_array, held_out_scores: np.ndarray, threshold: float, rng: np.random.Generator
    ) -> "Calibration":
        """From the scores of normal nodes under a network that was trained without them."""
        highest = np.quantile(held_out_scores, 1 - _FALSE_ALARMS, method="higher")
        word_hashes = rng.integers(2**64, size=words.shape[1], dtype=np.uint64)
        return cls(max(float(highest) - threshold, 0.0), word_hashes, _hash_rows(words, word_hashes))

    def discounts(self, graph: Graph, words: sparse.csr_array) -> np.ndarray:
        """For each node: the whole discount if it is new, and else the share of its neighbours that are."""
        is_new = ~np.isin(_hash_rows(words, self.word_hashes), self.known_rows)
        new_neighbours = graph.adjacency @ is_new.astype(float) / np.maximum(graph.degrees, 1)
        return self.discount * np.where(is_new, 1, new_neighbours)


def _hash_rows(words: sparse.csr_array, word_hashes: np.ndarray) -> np.ndarray:
    """The sum of each row's words' hashes. Integers wrap around, so every machine gets the same."""
    return refilled(words, (words.data != 0).astype(np.uint64)) @ word_hashes
