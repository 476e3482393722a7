"""ANEMONE: CoLA, plus a node against its own masked slot."""

from typing import ClassVar

import numpy as np

from oddnode.detectors.contrastive.base import PUBLISHED
from oddnode.detectors.contrastive.cola import CoLA, CoLANetwork
from oddnode.detectors.contrastive.scoring import Scores
from oddnode.detectors.result import Evidence
from oddnode.detectors.settings import setting
from oddnode.matrices import Matrix
from oddnode.nn.contrast import Branch, Discriminator
from oddnode.nn.encoder import patch_readout


class ANEMONE(CoLA):
    """CoLA with a second scale: each node is also contrasted with its own masked slot, called the patch.

    From Jin et al. 2021, "ANEMONE: Graph Anomaly Detection with Multi-Scale Contrastive Learning". The score
    is the mean over rounds plus their standard deviation, which `part_scores_` calls "spread".

    Departures: CoLA's, and a node is scored against its own negatives, where the authors' code hands it those
    of other nodes.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.ANEMONE(context_weight=0.6).fit(graph)
    >>> list(model.part_scores_)
    ['context', 'patch', 'spread']
    """

    context_weight: float = setting(
        0.8,
        high=1,
        doc="The share of the loss and of the score that the context has. The rest is the patch's.",
        symbol="α",
    )
    patch_negatives: int = setting(
        1, low=1, high=64, doc="Other nodes' patches that each target is contrasted with in training."
    )

    presets: ClassVar = {
        "cora": PUBLISHED,
        "citeseer": PUBLISHED | {"context_weight": 0.6},
        "pubmed": PUBLISHED | {"patch_negatives": 6},
    }

    def _network(self, features: Matrix, rng: np.random.Generator) -> "TwoScaleNetwork":
        return TwoScaleNetwork(self, features, rng)

    def _combine(self, scores: Scores) -> Evidence:
        parts = {name: scores[name] for name in ("context", "patch", "spread")}
        return Evidence(scores["contrast"] + scores["spread"], parts)


class TwoScaleNetwork(CoLANetwork):
    def __init__(self, method: ANEMONE, features: Matrix, rng: np.random.Generator) -> None:
        super().__init__(method, features, rng)
        self.patch_encoder = method._encoder(features, rng)
        self.patch_discriminator = Discriminator(rng, method.width)
        alpha = method.context_weight
        context = self.branches["context"]._replace(weight=alpha)
        patch = Branch(
            0, self.patch_encoder, patch_readout, self.patch_discriminator, 1 - alpha, method.patch_negatives
        )
        self.branches = {"context": context, "patch": patch}
