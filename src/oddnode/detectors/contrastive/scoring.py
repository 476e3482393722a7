"""The one scoring loop of the contrastive methods (Eq. 16-19).

Negatives come from a pool that is fixed at fit, so a node's score depends neither on how the work is split
nor on which other nodes are scored.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from oddnode.detectors.contrastive.sampling import Batch, Sampler
from oddnode.devices import current, on_gpu, to_device, to_host
from oddnode.engine.workers import map_ranges
from oddnode.nn.contrast import ContrastiveNetwork
from oddnode.nn.encoder import Encoder
from oddnode.nn.primitives import ProjectedRows
from oddnode.nn.tensors import as_array, as_tensor

Scores = dict[str, np.ndarray]
_SMALLEST_POOL = 256
_CHUNKS_PER_TASK = 8
_ROWS_PER_TARGET = 8  # about how many distinct nodes a target's samples hold, at the least
_FEWEST_TASKS = 16  # so that threads share a small graph evenly


@torch.no_grad()
def draw_negatives(
    network: ContrastiveNetwork, sampler: Sampler, nodes: np.ndarray, rounds: int, rng: np.random.Generator
) -> Scores:
    """For each head, the contexts of random ones of these nodes, as [rounds, negatives, width]."""
    example = network.heads(sampler.batch(nodes[:1], 1))
    per_round = {name: max(head.negatives, ceil(_SMALLEST_POOL / rounds)) for name, head in example.items()}
    drawn = np.resize(rng.permutation(nodes), rounds * max(per_round.values()))
    return {
        name: head.contexts[: rounds * per_round[name]].reshape(rounds, per_round[name], -1).numpy(force=True)
        for name, head in network.heads(sampler.batch(drawn, 1)).items()
    }


@dataclass(frozen=True)
class Scorer:
    """A trained network, the graph that it samples, and each head's pool of negatives."""

    network: ContrastiveNetwork
    sampler: Sampler
    negatives: Scores

    @property
    def rounds(self) -> int:
        return len(next(iter(self.negatives.values())))

    def score(self, nodes: np.ndarray) -> Scores:
        """Each head's and each extra score's mean over the rounds.

        "contrast" is the mean of the heads' weighted sum, and "spread" is that sum's standard deviation.
        """
        stretch = current().stretch
        chunk = max(self.network.chunk * stretch // self.rounds, 1)  # nodes to score at a time
        chunks_per_task = min(_CHUNKS_PER_TASK, 1 + len(nodes) // (_FEWEST_TASKS * chunk))
        reads_every_row = not on_gpu() and _ROWS_PER_TARGET * len(nodes) > self.sampler.features.shape[0]
        task = partial(_score_range, self._projected() if reads_every_row else self, to_device(nodes), chunk)
        pieces = map_ranges(task, len(nodes), max(chunk * chunks_per_task // stretch, 1), "Scoring")
        return to_host(_join(list(pieces)))

    def _projected(self) -> "Scorer":
        """The same, with each encoder's first product done once for all nodes."""
        encoders: list[Any] = [module for module in self.network.modules() if isinstance(module, Encoder)]
        features = ProjectedRows(self.sampler.features, [encoder.layers[0].weight for encoder in encoders])
        return replace(self, sampler=replace(self.sampler, features=features))


@torch.no_grad()
def _score_range(scorer: Scorer, nodes: np.ndarray, chunk: int, start: int, stop: int) -> Scores:
    negatives = {name: as_tensor(to_device(pool.copy())) for name, pool in scorer.negatives.items()}
    chunks = (nodes[at : min(at + chunk, stop)] for at in range(start, stop, chunk))
    batches = (scorer.sampler.batch(targets, scorer.rounds) for targets in chunks)
    return _join([_score_batch(scorer.network, views, negatives) for views in batches])


def _score_batch(network: ContrastiveNetwork, views: Batch, negatives: dict[str, Tensor]) -> Scores:
    heads = network.heads(views)
    by_round = {name: head.gaps(negatives[name]) for name, head in heads.items()}
    contrast = torch.stack([head.weight * by_round[name] for name, head in heads.items()]).sum(0)
    by_round |= network.extra_scores(views) | {"contrast": contrast}
    scores = {name: values.mean(1) for name, values in by_round.items()}
    deviations = contrast - scores["contrast"][:, None]
    scores["spread"] = deviations.square().mean(1).sqrt()
    return {name: as_array(values) for name, values in scores.items()}


def _join(pieces: list[Scores]) -> Scores:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
