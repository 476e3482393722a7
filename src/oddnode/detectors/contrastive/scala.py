"""SCALA: sparsification-based contrastive learning."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from oddnode.detectors.contrastive.base import PUBLISHED, ContrastiveDetector
from oddnode.detectors.contrastive.sampling import View
from oddnode.detectors.contrastive.scoring import Scorer
from oddnode.detectors.contrastive.similarity import Similarity
from oddnode.detectors.result import Evidence
from oddnode.detectors.settings import setting
from oddnode.devices import to_device, to_host
from oddnode.graph import Graph
from oddnode.kernels.products import Rows
from oddnode.matrices import Matrix
from oddnode.nn.contrast import Branch, BranchNetwork, ContrastiveNetwork, Discriminator
from oddnode.nn.encoder import AttentionReadout, mean_readout

_LARGE = 100_000  # nodes. Beyond, time goes to scoring, where 16 more rounds add under 0.001 to the ROC-AUC


def _published(cut_threshold: float, sparse_view_weight: float, **rest: float) -> dict[str, float]:
    mix = {"cut_threshold": cut_threshold, "sparse_view_weight": sparse_view_weight, "cut_weight": 0.2}
    return PUBLISHED | mix | rest


class SCALA(ContrastiveDetector):
    """Cuts the edges between unlike nodes, and contrasts each node with its context before and after.

    From "SCALA: Sparsification-based Contrastive Learning for Anomaly Detection on Attributed Networks".
    docs/scala.md says how the paper is read. `part_scores_` holds each view's contrast and the cut score,
    unweighted, and `cut_edges_` lists the cuts. The departures from the paper are CoLA's.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.SCALA(cut_threshold=0.2).fit(graph)
    >>> list(model.part_scores_)
    ['dense_view', 'sparse_view', 'cut']
    >>> oddnode.SCALA.preset("cora").epochs  # the paper's settings for that graph
    100
    """

    cut_threshold: float = setting(
        0.1, high=1, doc="A node cuts each edge whose scaled similarity is not above this.", symbol="ε"
    )
    sparse_view_weight: float = setting(
        0.5,
        high=1,
        doc="The share of the loss and of the contrast that the graph after the cuts has.",
        symbol="γ",
    )
    cut_weight: float = setting(
        0.15, high=1, doc="The share of the score that the cut score has. The rest is contrast.", symbol="λ"
    )

    rounds: int | None = setting(  # type: ignore[assignment]
        None,
        low=1,
        high=4096,
        doc="Samples that a node's score is the mean of. None means 32, or 16 on a large graph.",
    )

    presets: ClassVar = {
        "cora": _published(0.1, 0.9),
        "citeseer": _published(0.1, 0.8),
        "pubmed": _published(0.05, 0.1),
        "acm": _published(0.01, 0.1, learning_rate=5e-4, epochs=400),
        "dblp": _published(0.05, 0.6, learning_rate=3e-3, epochs=400, cut_weight=0.1),
    }

    @property
    def cut_edges_(self) -> np.ndarray:
        """A row (node, neighbour) of positions for each edge that the node cut. Its two ends decide apart."""
        self._fitted()
        return self.state_["cut_edges"]

    def _n_rounds(self, n_nodes: int) -> int:
        return self.rounds or (32 if n_nodes <= _LARGE else 16)

    def _views(self, graph: Graph, features: Rows) -> Sequence[View]:
        edges = to_device(graph.edges)
        similarity = Similarity.of(features, edges)
        kept = edges.subset(similarity.on_edges > self.cut_threshold)  # Eq. 2
        return View.of(edges), View.of(kept, stream=1, similarity=similarity)

    def _network(self, features: Matrix, rng: np.random.Generator) -> ContrastiveNetwork:
        return _Network(self, features, rng)

    def _judge(self, graph: Graph, scorer: Scorer, nodes: np.ndarray) -> Evidence:
        scores = scorer.score(nodes)
        dense_view, sparse_view = scorer.sampler.views
        assert sparse_view.similarity
        if "cut_edges" not in self.state_:  # at fit
            lost = dense_view.edges.subset(sparse_view.similarity.on_edges <= self.cut_threshold)
            self.state_["cut_edges"] = to_host(np.column_stack([lost.sources(), lost.indices]))
        n_cuts = dense_view.edges.degrees - sparse_view.edges.degrees
        cut = to_host(np.sqrt(n_cuts))[nodes]  # Eq. 3
        return Evidence(
            scores=(1 - self.cut_weight) * scores["contrast"] + self.cut_weight * cut,  # Eq. 20
            parts={"dense_view": scores["dense_view"], "sparse_view": scores["sparse_view"], "cut": cut},
            edge_scores=1 - sparse_view.similarity.on_edges,
        )


class _Network(BranchNetwork):
    """An encoder for each view, and one discriminator for both (Eq. 4-13)."""

    def __init__(self, method: SCALA, features: Matrix, rng: np.random.Generator) -> None:
        super().__init__()
        self.dense_encoder = method._encoder(features, rng)
        self.sparse_encoder = method._encoder(features, rng)
        self.attention = AttentionReadout(rng, method.subgraph_size)
        self.discriminator = Discriminator(rng, method.width)
        gamma = method.sparse_view_weight
        self.branches = {
            "dense_view": Branch(0, self.dense_encoder, mean_readout, self.discriminator, 1 - gamma),
            "sparse_view": Branch(1, self.sparse_encoder, self.attention, self.discriminator, gamma),
        }
