"""What the eight contrastive methods share. Each one names its views, its network and how scores combine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from math import ceil
from typing import Any, ClassVar

import numpy as np

from oddnode.detectors.base import Detector
from oddnode.detectors.contrastive.calibration import Calibration, hold_out
from oddnode.detectors.contrastive.sampling import Sampler, View
from oddnode.detectors.contrastive.scoring import Scorer, Scores, draw_negatives
from oddnode.detectors.contrastive.similarity import scale_rows
from oddnode.detectors.result import Evidence
from oddnode.detectors.settings import setting
from oddnode.devices import current, on_gpu, to_device, to_host
from oddnode.engine.workers import threads
from oddnode.graph import Graph
from oddnode.kernels.lanes import LANES
from oddnode.kernels.products import Rows
from oddnode.matrices import Matrix
from oddnode.nn.contrast import ContrastiveNetwork
from oddnode.nn.direct import fastest_trainer
from oddnode.nn.encoder import Encoder
from oddnode.nn.training import Trainer
from oddnode.nn.weights import export_weights, import_weights
from oddnode.storage import Tree

_UNGUARDED = {"word_dropout": 0.0, "held_out_share": 0.0}  # the papers never score new nodes
PUBLISHED: dict[str, Any] = {"batch_size": 300, "learning_rate": 1e-3, "epochs": 100, "rounds": 256}
PUBLISHED |= _UNGUARDED
_ROUNDING = 1e-6
_GPU_CHUNK_BYTES = 3 * 2**30
_STEPS_PER_CHECKPOINT = 20
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 20, 100, 400  # more passes would overfit a small graph


class ContrastiveDetector(Detector):
    """The base of the methods that learn to tell a node's own surroundings from another node's.

    A node's score is how badly that goes. A method writes `_network`, and may write `_views` to sample from
    other graphs than the given one, and `_combine` to mix its scores. Sampling, training, scoring and the
    calibration for new nodes come with this class.

    Examples
    --------
    CoLA with another readout:

    >>> import oddnode
    >>> from oddnode.detectors.contrastive import ContrastiveDetector
    >>> from oddnode.nn.contrast import Branch, BranchNetwork, Discriminator
    >>> from oddnode.nn.encoder import patch_readout
    >>> class Patch(ContrastiveDetector):
    ...     def _network(self, features, rng):
    ...         network = BranchNetwork()
    ...         network.encoder = encoder = self._encoder(features, rng)
    ...         network.discriminator = discriminator = Discriminator(rng, self.width)
    ...         network.branches = {"patch": Branch(0, encoder, patch_readout, discriminator)}
    ...         return network
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> len(Patch().fit(graph).decision_scores_) == graph.n_nodes
    True
    """

    subgraph_size: int = setting(4, low=2, high=64, doc="Nodes in a sample, its target included.", symbol="P")
    width: int = setting(64, low=1, high=4096, doc="The length of an embedding.", symbol="d")
    depth: int = setting(1, low=1, high=8, doc="Graph convolutions in an encoder.")
    batch_size: int = setting(512, low=3, doc="The most targets in a training step.", symbol="B")
    learning_rate: float = setting(0.025, doc="Adam's learning rate.")
    weight_decay: float = setting(0.0, doc="Adam's L2 penalty on the weights.")
    word_dropout: float = setting(
        0.5,
        high=0.99,
        doc="The chance that a pass of training leaves out a node's rare word, so that the network does not "
        "memorise it. Common words are left out less often, and a table's columns never.",
    )
    held_out_share: float = setting(
        0.2,
        high=0.5,
        doc="The share of the nodes, up to 2,000, that a second network is trained without. Their scores "
        "calibrate those of new nodes, and change none on the fitted graph. 0 skips that, as tables do.",
    )
    steps: int | None = setting(
        None,
        doc="The budget of training steps, rounded up to twenties beyond 20. None means 20 passes over the "
        "nodes, but 100 to 400 steps.",
    )
    epochs: int | None = setting(
        None, doc="Whole passes over the nodes, in place of a budget of steps.", symbol="T"
    )
    patience: int | None = setting(
        None,
        low=1,
        doc="Stop after this many epochs without a lower loss. The best epoch's weights are always kept.",
    )
    rounds: int = setting(32, low=1, high=4096, doc="Samples that a node's score is the mean of.", symbol="R")

    takes_gpu_arrays: ClassVar[bool] = True

    def _views(self, graph: Graph, features: Rows) -> Sequence[View]:
        return [View.of(graph.edges)]

    def _network(self, features: Matrix, rng: np.random.Generator) -> ContrastiveNetwork:
        raise NotImplementedError

    def _combine(self, scores: Scores) -> Evidence:
        return Evidence(scores["contrast"])

    def _fit(self, graph: Graph, features: Matrix) -> Evidence:
        rng, everyone = np.random.default_rng(self.seed_), np.arange(graph.n_nodes)
        sampler = self._sampler(graph, features)
        network, negatives = self._learn(features, sampler, everyone, rng)
        self.state_ |= {"weights": export_weights(network), "negatives": negatives}
        evidence = self._judge(graph, Scorer(network, sampler, negatives), everyone)
        if self.encoding_.words:
            self._calibrate(graph, features, sampler, evidence, rng)
        return evidence

    def _score(self, graph: Graph, features: Matrix, nodes: np.ndarray) -> Evidence:
        network = self._network_on_device(features, np.random.default_rng(self.seed_))
        import_weights(network, self.state_["weights"])
        scorer = Scorer(network.eval(), self._sampler(graph, features), self.state_["negatives"])
        evidence = self._judge(graph, scorer, nodes)
        if "calibration" not in self.state_:
            return evidence
        discounts = Calibration(**self.state_["calibration"]).discounts(graph, to_host(features))
        return replace(evidence, scores=evidence.scores - discounts[nodes])

    def _judge(self, graph: Graph, scorer: Scorer, nodes: np.ndarray) -> Evidence:
        return self._combine(scorer.score(nodes))

    def _learn(
        self, features: Matrix, sampler: Sampler, targets: np.ndarray, rng: np.random.Generator
    ) -> tuple[ContrastiveNetwork, Scores]:
        """A new network, trained on these targets, and the pool of negatives that it scores against."""
        network = self._network_on_device(features, rng)
        with threads(1):  # steps are too small to split
            trainer = fastest_trainer(network, self.learning_rate, self.weight_decay)
            self._train(trainer, sampler, targets, rng)
            rounds = self._n_rounds(features.shape[0])
            return network, draw_negatives(network, sampler, targets, rounds, rng)

    def _train(
        self, trainer: Trainer, sampler: Sampler, targets: np.ndarray, rng: np.random.Generator
    ) -> None:
        epochs = self._epochs(sampler, targets, rng)
        trainer.run(epochs, self._n_epochs(len(targets)), keep_best=True, patience=self.patience)

    def _calibrate(
        self, graph: Graph, words: Matrix, sampler: Sampler, fitted: Evidence, rng: np.random.Generator
    ) -> None:
        """Train a second network without some of the normal nodes, to see how high new ones will score."""
        threshold = self._threshold(fitted)
        held_out = hold_out(np.flatnonzero(fitted.scores <= threshold), self.held_out_share, rng)
        if not len(held_out):
            return
        rest = np.delete(np.arange(graph.n_nodes), held_out)
        network, negatives = self._learn(words, sampler.without(held_out), rest, rng)
        scores = self._judge(graph, Scorer(network, sampler, negatives), held_out).scores
        self.state_["calibration"] = Calibration.fit(to_host(words), scores, threshold, rng)._asdict()

    @classmethod
    def _migrate(cls, tree: Tree) -> Tree:
        """Format 1 had another name for the negatives, and its models were trained as the papers' are."""
        state = {"negatives" if name == "strangers" else name: kept for name, kept in tree["state"].items()}
        return tree | {"state": state, "parameters": _UNGUARDED | tree["parameters"]}

    def _memory(self, graph: Graph, n_features: int) -> float:
        features = 40 * graph.attributes.size if self.encoding_.words else 4 * graph.n_nodes * n_features
        sample_bytes = 4 * self.subgraph_size * (self.subgraph_size + self.width * self.depth)
        samples_at_once = max(32 * min(self.batch_size, graph.n_nodes), 2 * ContrastiveNetwork.chunk)
        weights = 48 * (n_features + self.depth * self.width) * self.width
        per_graph = features + (120 + 8 * self.width) * graph.n_nodes + 64 * graph.n_edges
        return per_graph + weights + 2 * samples_at_once * sample_bytes

    def _gpu_memory(self, graph: Graph, n_features: int) -> float:
        samples = graph.n_nodes * self._n_rounds(graph.n_nodes) * self._sample_bytes(n_features)
        all_pairs = 20 * graph.n_nodes**2
        in_flight = min(samples + all_pairs, _GPU_CHUNK_BYTES)
        rows_per_step = min(self.batch_size, graph.n_nodes) * self.subgraph_size
        dense_rows = 24 * rows_per_step * n_features  # a step's, and their copies in recordings
        return self._memory(graph, n_features) + 16 * graph.n_edges + in_flight + dense_rows

    def _sample_bytes(self, n_features: int) -> int:
        """What a GPU holds to score one sample."""
        row = 0 if self.encoding_.words else n_features
        embeddings = max(self.width, LANES) * self.depth
        return 4 * self.subgraph_size * (row + 2 * (self.subgraph_size + embeddings))

    def _network_on_device(self, features: Matrix, rng: np.random.Generator) -> ContrastiveNetwork:
        network = self._network(features, rng)
        if on_gpu():
            affordable = _GPU_CHUNK_BYTES // current().stretch // self._sample_bytes(features.shape[1])
            network.chunk = min(network.chunk, affordable)
        return network.to(self.device)

    def _n_rounds(self, n_nodes: int) -> int:
        return self.rounds

    def _n_epochs(self, n_targets: int) -> int:
        """Under a budget of steps, an epoch is only the span between two checks of the loss."""
        if self.epochs is not None:
            return self.epochs
        steps_per_pass = ceil(n_targets / self.batch_size)
        usual_steps = min(max(_PASSES * steps_per_pass, _FEWEST_STEPS), _MOST_STEPS)
        steps = usual_steps if self.steps is None else self.steps
        return ceil(steps / _STEPS_PER_CHECKPOINT)

    def _epochs(
        self, sampler: Sampler, targets: np.ndarray, rng: np.random.Generator
    ) -> Iterator[Iterator[Any]]:
        """Endless epochs, each an iterator of batches."""
        if self.epochs is None:
            steps = min(self.steps or _STEPS_PER_CHECKPOINT, _STEPS_PER_CHECKPOINT)
        else:
            steps = ceil(len(targets) / self.batch_size)
        batches = sampler.training_batches(targets, self.batch_size, self.word_dropout, rng.spawn(1)[0])
        return (islice(batches, steps) for _ in count())

    def _sampler(self, graph: Graph, features: Matrix) -> Sampler:
        scaled = scale_rows(features)
        return Sampler(scaled, to_device(self._views(graph, scaled)), self.subgraph_size, self.seed_)

    def _encoder(self, features: Matrix, rng: np.random.Generator) -> Encoder:
        return Encoder(rng, features.shape[1], self.width, self.depth)

    def _min_max(self, name: str, values: np.ndarray) -> np.ndarray:
        """`values` scaled by the bounds that they had over all nodes at fit."""
        low, high = self.state_.setdefault(f"bounds of {name}", [float(values.min()), float(values.max())])
        return scale_between(values, low, high)


def scale_between(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 at `low` and 1 at `high`, unless only rounding sets those apart."""
    return (values - low) / (high - low if high - low > _ROUNDING else 1.0)
