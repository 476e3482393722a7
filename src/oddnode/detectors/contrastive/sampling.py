"""Views of a graph, and the batches of subgraphs that are drawn from them."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import accumulate, count, pairwise
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from oddnode.detectors.contrastive.similarity import Similarity
from oddnode.devices import library, on_gpu, to_device, to_host
from oddnode.graph import Edges
from oddnode.kernels.products import Rows, SparseRows
from oddnode.kernels.scaling import count_words, drop_words, scale_both_ends
from oddnode.kernels.walks import adjacency_blocks, list_rows, sample_walks
from oddnode.matrices import frozen
from oddnode.nn.encoder import Subgraphs
from oddnode.nn.tensors import as_tensor

Batch = list[Subgraphs]  # one for each view
_BATCHES_AT_ONCE = 32
_COMMON_WORD = 500  # a word that this many nodes hold is dropped at half the rate
_TRAINING_ROUNDS = 2**32, 2**47  # training starts at a round in this range, which scoring never reaches


class Adjacency(NamedTuple):
    """The weighted matrix that a sample takes its block of."""

    edges: Edges
    weights: np.ndarray
    diagonal: np.ndarray

    @classmethod
    def of(cls, edges: Edges, weights: np.ndarray, diagonal: np.ndarray) -> "Adjacency":
        return cls(edges, frozen(weights, np.float32), frozen(diagonal, np.float32))

    @classmethod
    def normalised(cls, edges: Edges, degrees: np.ndarray) -> "Adjacency":
        """D^-½ A D^-½ + I."""
        scale = np.maximum(degrees, 1).astype(np.float32) ** -0.5
        weights = library(scale).empty(len(edges.indices), np.float32)
        scale_both_ends(*edges, scale, weights)
        return cls.of(edges, weights, np.ones_like(scale))


@dataclass(frozen=True)
class View:
    """Walks follow `edges` and messages follow `adjacency`. Equal edges and streams give equal samples."""

    edges: Edges
    adjacency: Adjacency
    stream: int = 0
    similarity: Similarity | None = None

    @classmethod
    def of(cls, edges: Edges, stream: int = 0, similarity: Similarity | None = None) -> "View":
        edges = to_device(edges)
        return cls(edges, Adjacency.normalised(edges, edges.degrees), stream, similarity)


class Samples(NamedTuple):
    """One view's samples, as arrays that start [targets, rounds, size]."""

    nodes: np.ndarray
    blocks: np.ndarray
    similarities: np.ndarray | None

    def part(self, start: int, stop: int) -> "Samples":
        return Samples._make(None if array is None else array[start:stop] for array in self)


class Plan(NamedTuple):
    """A batch that is yet to be sampled, which a GPU does as part of a recorded step."""

    draws: np.ndarray  # two rows: the targets, and the round of each
    sample: Callable[[np.ndarray], Batch]


@dataclass(frozen=True)
class Sampler:
    """A sample depends on the seed, the view, the round and the target, and on nothing else."""

    features: Rows
    views: Sequence[View]
    size: int
    seed: int

    def draw(self, view: View, targets: np.ndarray, first_rounds: np.ndarray, rounds: int) -> Samples:
        """`rounds` samples for each target, starting at its own first round."""
        xp, size = library(targets), self.size
        seed = self.seed + (view.stream << 48)
        nodes = xp.empty((len(targets), rounds, size), np.int32)
        sample_walks(*view.edges, seed, frozen(targets, np.int64), frozen(first_rounds, np.int64), nodes)
        edges, weights, diagonal = view.adjacency
        blocks = xp.zeros((*nodes.shape, size), np.float32)
        adjacency_blocks(*edges, weights, diagonal, nodes.reshape(-1, size), blocks.reshape(-1, size, size))
        return Samples(nodes, blocks, view.similarity.to_slots(nodes) if view.similarity else None)

    def subgraphs(self, samples: Samples) -> Subgraphs:
        rows, slots = list_rows(samples.nodes)
        filled = (samples.nodes >= 0).astype(np.float32)
        similarities = None if samples.similarities is None else as_tensor(samples.similarities)
        return Subgraphs(
            self.features, rows, as_tensor(slots), as_tensor(samples.blocks), as_tensor(filled), similarities
        )

    def batch(self, targets: np.ndarray, rounds: int) -> Batch:
        """Samples for scoring, from rounds 0 to `rounds`."""
        targets = to_device(targets)
        return self._batch((targets, np.zeros_like(targets)), rounds)

    def without(self, nodes: np.ndarray) -> "Sampler":
        """A sampler whose walks never reach these nodes."""
        allowed = np.ones(self.features.shape[0], bool)
        allowed[nodes] = False
        allowed = to_device(allowed)
        views = [replace(view, edges=view.edges.subset(allowed[view.edges.indices])) for view in self.views]
        return replace(self, views=views)

    def training_batches(
        self, targets: np.ndarray, batch_size: int, word_dropout: float, rng: np.random.Generator
    ) -> Iterator[Any]:
        """Endless batches or, on a GPU, plans for them, cut from shuffled passes over `targets`.

        They are sampled on the training thread. A second one would cost more in waits for the GIL than
        the sampling does.
        """
        dropout = WordDropout(self.features, word_dropout)
        sampler = replace(self, features=dropout.features)
        for round_ in count(int(rng.integers(*_TRAINING_ROUNDS))):
            dropout.redraw(rng)
            batches = np.array_split(rng.permutation(targets), ceil(len(targets) / batch_size))
            if on_gpu():
                for batch in batches:
                    yield Plan(np.stack([batch, np.full(len(batch), round_)]), sampler._batch)
            else:
                for start in range(0, len(batches), _BATCHES_AT_ONCE):
                    yield from sampler._batches(batches[start : start + _BATCHES_AT_ONCE], round_)

    def _batch(self, draws: Any, rounds: int = 1) -> Batch:
        targets, first_rounds = draws[0], draws[1]
        return [self.subgraphs(self.draw(view, targets, first_rounds, rounds)) for view in self.views]

    def _batches(self, batches: list[np.ndarray], round_: int) -> list[Batch]:
        """One round's samples for several batches of targets, drawn together to spare calls."""
        targets = np.concatenate(batches)
        drawn = [self.draw(view, targets, np.full(len(targets), round_), 1) for view in self.views]
        bounds = pairwise(accumulate(map(len, batches), initial=0))
        return [[self.subgraphs(samples.part(start, stop)) for samples in drawn] for start, stop in bounds]


class WordDropout:
    """`features` with some of each row's words left out, and the rest scaled up to make up for it.

    A rare word is left out at the given rate, and a common one less often, since it singles out no node.
    Each draw overwrites the last, because a recorded step on a GPU reads from fixed addresses.
    """

    def __init__(self, whole: Rows, rate: float) -> None:
        self.whole, self.features, self.rate = whole.values, whole, rate
        if rate and isinstance(whole.values, SparseRows):
            counts = np.zeros(whole.shape[1], np.int64)
            count_words(to_host(whole.values.indices), counts)
            rates = rate * _COMMON_WORD / (_COMMON_WORD + counts)
            self.survival = to_device((1 - rates).astype(np.float32))  # for each word
            self.kept = np.empty_like(whole.values.data)
            self.features = copy(whole)
            self.features.values = whole.values._replace(data=frozen(self.kept))

    def redraw(self, rng: np.random.Generator) -> None:
        if self.rate and isinstance(self.whole, SparseRows):
            draws = to_device(rng.random(len(self.kept), np.float32))
            drop_words(self.whole.indices, self.whole.data, self.survival, draws, self.kept)
