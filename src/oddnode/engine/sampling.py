"""Views of a graph, and the batches of subgraphs that are drawn from them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, count, islice
from typing import NamedTuple

import numpy as np
import torch

from oddnode.engine.similarity import Similarity
from oddnode.engine.workers import in_background
from oddnode.graph import Edges, frozen
from oddnode.kernels.lanes import WINDOW
from oddnode.kernels.products import Rows
from oddnode.kernels.walks import adjacency_blocks, list_rows, sample_walks
from oddnode.nn.encoder import Subgraphs

Batch = list[Subgraphs]  # one for each view
Epochs = Iterator[Iterator[Batch]]
_BATCHES_AHEAD = 32


class Adjacency(NamedTuple):
    """The weighted matrix that a sample takes its block of."""

    edges: Edges
    weights: np.ndarray
    diagonal: np.ndarray

    @classmethod
    def of(cls, edges: Edges, weights: np.ndarray, diagonal: np.ndarray) -> "Adjacency":
        padded = Edges(edges.indptr, frozen(np.pad(edges.indices, (0, WINDOW))))
        return cls(padded, frozen(weights, np.float32), frozen(diagonal, np.float32))

    @classmethod
    def normalised(cls, edges: Edges, degrees: np.ndarray) -> "Adjacency":
        """D^-½ A D^-½ + I."""
        scale = np.maximum(degrees, 1).astype(np.float32) ** -0.5
        weights = np.repeat(scale, edges.degrees) * scale[edges.indices]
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
        return cls(edges, Adjacency.normalised(edges, edges.degrees), stream, similarity)


class Samples(NamedTuple):
    """One view's samples, as arrays that start [targets, rounds, size]."""

    nodes: np.ndarray
    blocks: np.ndarray
    similarities: np.ndarray | None

    def part(self, start: int, stop: int) -> "Samples":
        return Samples._make(None if array is None else array[start:stop] for array in self)


@dataclass(frozen=True)
class Sampler:
    """A sample depends on the seed, the view, the round and the target, and on nothing else."""

    features: Rows
    views: Sequence[View]
    size: int
    seed: int
    device: str = "cpu"

    def draw(self, view: View, targets: np.ndarray, first_rounds: np.ndarray, rounds: int) -> Samples:
        nodes = np.empty((len(targets), rounds, self.size), np.int32)
        seed = self.seed + (view.stream << 48)
        sample_walks(view.edges, seed, frozen(targets, np.int64), frozen(first_rounds, np.int64), nodes)
        blocks = np.zeros((*nodes.shape, self.size), np.float32)
        adjacency_blocks(
            *view.adjacency, nodes.reshape(-1, self.size), blocks.reshape(-1, self.size, self.size)
        )
        return Samples(nodes, blocks, view.similarity.to_slots(nodes) if view.similarity else None)

    def subgraphs(self, samples: Samples) -> Subgraphs:
        nodes = samples.nodes
        rows, slots = np.empty(nodes.size, np.int32), np.empty_like(nodes)
        listed = list_rows(nodes, np.zeros(2 << nodes.size.bit_length() - 1, np.int32), rows, slots)
        arrays = slots, samples.blocks, (nodes >= 0).astype(np.float32), samples.similarities
        tensors = (None if array is None else torch.from_numpy(array).to(self.device) for array in arrays)
        return Subgraphs._make((self.features, rows[:listed], *tensors))

    def batch(self, targets: np.ndarray, rounds: int) -> Batch:
        """Samples for scoring, from rounds 0 to `rounds`."""
        return [
            self.subgraphs(self.draw(view, targets, np.zeros(len(targets)), rounds)) for view in self.views
        ]

    @contextmanager
    def epochs(
        self, targets: np.ndarray, batch_size: int, steps: int, rng: np.random.Generator
    ) -> Iterator[Epochs]:
        """Endless epochs of `steps` batches, cut from shuffled passes over `targets` and sampled ahead."""
        passes = (
            (batch, turn)
            for turn in count(int(rng.integers(2**32, 2**47)))  # rounds that scoring never reaches
            for batch in np.array_split(rng.permutation(targets), -(-len(targets) // batch_size))
        )
        calls = (partial(self._batches, list(islice(passes, _BATCHES_AHEAD))) for _ in count())
        with closing(in_background(calls, jobs=1)) as ahead:  # left to the collector, it could swallow Ctrl-C
            batches = chain.from_iterable(ahead)
            yield (islice(batches, steps) for _ in count())

    def _batches(self, plan: list[tuple[np.ndarray, int]]) -> list[Batch]:
        targets = np.concatenate([batch for batch, _ in plan])
        sizes = [len(batch) for batch, _ in plan]
        drawn = [
            self.draw(view, targets, np.repeat([turn for _, turn in plan], sizes), 1) for view in self.views
        ]
        stops = accumulate(sizes)
        return [
            [self.subgraphs(samples.part(stop - size, stop)) for samples in drawn]
            for size, stop in zip(sizes, stops, strict=True)
        ]
