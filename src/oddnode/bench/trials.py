"""Methods, graphs and seeds, crossed. Every table and figure is made of these trials."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from oddnode.bench import peers
from oddnode.bench.baselines import BASELINES
from oddnode.bench.cells import REVIEWS, Cells, OverTime
from oddnode.bench.one_liners import ONE_LINERS, applies
from oddnode.bench.subjects import Subject
from oddnode.bench.yardsticks import YARDSTICKS
from oddnode.detectors import PRESETS, detector_class
from oddnode.detectors.base import Detector
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.metrics import Ranking, measure_event_scores, measure_flags, measure_scores
from oddnode.progress import track
from oddnode.storage import Tree

log = logging.getLogger("oddnode")
OWN = "own"  # in place of a preset's name: the one named like each graph


@dataclass(frozen=True)
class Variant:
    """A method with some settings changed: one row of a table.

    `cut_weight` mixes SCALA's part scores anew, which needs no new fit. With `in_loop` the ranking learns
    from each batch of reviews, and only what those find is measured.
    """

    title: str
    method: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    cut_weight: float | None = None
    in_loop: bool = False

    def refitted(self) -> "Variant":
        """The variant that gives the same scores by a fit of its own."""
        remixed = {} if self.cut_weight is None else {"cut_weight": self.cut_weight}
        return Variant(self.title, self.method, {**self.settings, **remixed})


NO_TRAINING = tuple(Variant(f"{name} (no training)", name) for name in YARDSTICKS)
_ONE_LINE = tuple(Variant(f"{name} (one line)", name) for name in ONE_LINERS)
_BEST_PEER = "PyOD's best"


@dataclass
class Trial:
    """One method on one graph with one seed.

    Attributes
    ----------
    variant : Variant
        The method, as `variant.method`, and the title of its row, as `variant.title`.
    subject : Subject
        The graph, as `subject.graph`, with its `name` and `suite`.
    seed, preset, parameters
        How the method was set up.
    scores : array or None
        A score for each node.
    measures : dict
        The metrics, `seconds` and `peak_mb`. It is empty if there are no results.
    error : str
        Why the method failed, if it did.
    over_time : str
        Such as "over 60 s", if the fit was stopped at the time limit.
    """

    variant: Variant
    subject: Subject
    seed: int
    preset: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    scores: np.ndarray | None = None
    measures: dict[str, float] = field(default_factory=dict)
    error: str = ""
    over_time: str = ""


@dataclass(frozen=True)
class Bench:
    """What the trials of one run have in common. `settings` reach each method that has them."""

    subjects: Sequence[Subject]
    preset: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    reviews: int = 0

    def check(self, variants: Sequence[Variant]) -> None:
        """Refuse a preset or setting that cannot work, before any work is done."""
        if self.preset and self.preset.lower() not in (*PRESETS, OWN):
            raise unknown("preset", self.preset, (*PRESETS, OWN))
        if "random_state" in self.settings:
            raise OddnodeError("A benchmark sets random_state itself. Choose seeds with --seed and --seeds.")
        valid = {"n_jobs": None, "device": None}
        for variant in variants:
            if variant.method not in BASELINES:
                for subject, seed in ((s, seed) for s in self.subjects for seed in s.seeds):
                    valid |= self.model(variant, subject, seed).check().get_params()
        if extra := self.settings.keys() - valid.keys():
            raise unknown("parameter", min(extra), valid)

    def model(self, variant: Variant, subject: Subject, seed: int = 0) -> Detector:
        cls, preset = detector_class(variant.method), self._preset(subject)
        model = cls.preset(preset) if preset else cls()
        shared = {name: value for name, value in self.settings.items() if name in model.get_params()}
        return model.set_params(**{**shared, **variant.settings, "random_state": seed})

    def run(self, variants: Iterable[Variant], cells: Cells, stage: str = "Benchmark") -> list[Trial]:
        """Each variant on each graph with each seed. A failure is recorded in its trial."""
        trials = [
            Trial(variant, subject, seed)
            for subject, variant in product(self.subjects, variants)
            if subject.graph is None or applies(variant.method, subject.graph)
            for seed in subject.seeds[: 1 if variant.method in BASELINES else None]
        ]
        for trial in track(trials, stage, len(trials)):
            if trial.subject.graph is not None:
                try:
                    self._fill(trial, trial.subject.graph, cells)
                except OverTime as error:
                    trial.over_time = str(error)
                    log.info("%s on %s: %s", trial.variant.title, trial.subject.name, error)
                except OddnodeError as error:
                    trial.error = str(error)
                    log.warning("%s failed on %s: %s", trial.variant.title, trial.subject.name, error)
        return trials

    def baselines(self, cells: Cells) -> list[Trial]:
        """The one-line measures that suit any of the graphs, PyOD's best, and the rows with no training."""
        graphs = [subject.graph for subject in self.subjects if subject.graph]
        suited = [each for each in _ONE_LINE if any(applies(each.method, graph) for graph in graphs)]
        trials = self.run(suited, cells, "One-line measures")
        if peers.pyod_version():
            tried = self.run([Variant(name, name) for name in peers.PEERS], cells, "PyOD")
            trials += [_best([t for t in tried if t.subject is subject]) for subject in self.subjects]
        return trials + self.run(NO_TRAINING, cells, "No training")

    def _fill(self, trial: Trial, graph: Graph, cells: Cells) -> None:
        variant = trial.variant
        if variant.method in BASELINES:
            trial.parameters = {"n_jobs": self.settings.get("n_jobs")}
            trial.parameters |= {"pyod": peers.pyod_version()} if variant.method in peers.PEERS else {}
        else:
            trial.preset = self._preset(trial.subject)
            trial.parameters = self.model(variant, trial.subject, trial.seed).get_params()
        if variant.in_loop:
            trial.parameters[REVIEWS] = self.reviews
        made_before = cells.made
        cell = cells.get(variant.method, trial.parameters, graph)
        accuracy = {"found": cell["found"]} if variant.in_loop else self._accuracy(trial, graph, cell)
        trial.measures = accuracy | {"seconds": cell["seconds"], "peak_mb": cell["peak_bytes"] / 1e6}
        if cells.made > made_before:
            area = accuracy.get("roc_auc", accuracy.get("event_roc_auc", np.nan))
            outcome = f"found {cell['found']}" if variant.in_loop else f"ROC-AUC {area:.4f}"
            facts = variant.title, trial.subject.name, trial.seed, outcome, cell["seconds"]
            log.info("%s on %s, seed %d: %s in %.2f s", *facts)

    def _accuracy(self, trial: Trial, graph: Graph, cell: Tree) -> dict[str, float]:
        of_events = measure_event_scores(graph, cell.get("event_scores"))
        if (scores := cell.get("scores")) is None:
            return of_events
        if (cut_weight := trial.variant.cut_weight) is not None:
            trial.parameters["cut_weight"] = cut_weight
            scores = _remix(cell, trial.parameters["sparse_view_weight"], cut_weight)
        trial.scores, measures = scores, measure_scores(graph, scores)
        if measures and graph.labels is not None and "flagged" in cell and cut_weight is None:
            measures |= measure_flags(graph.labels, cell["flagged"])
        if measures and self.reviews and graph.labels is not None:
            labelled = graph.labels >= 0
            measures["found"] = Ranking.of(graph.labels[labelled], scores[labelled]).hits_in_top(self.reviews)
        return measures | of_events

    def _preset(self, subject: Subject) -> str:
        """As a graph's own preset, cora_subtle has Cora's, and so has any graph that the paper lacks."""
        preset, origin = (self.preset or "").lower(), subject.name.lower().split("_")[0]
        if preset != OWN:
            return preset
        return origin if origin in PRESETS else PRESETS[0]


def _best(trials: Sequence[Trial]) -> Trial:
    """The highest of each measure, which the labels pick, so that no single detector does better."""
    best = max(
        trials, key=lambda trial: trial.measures.get("roc_auc", trial.measures.get("event_roc_auc", -1))
    )
    names = dict.fromkeys(name for trial in trials for name in trial.measures)
    measures = {name: max(trial.measures.get(name, 0) for trial in trials) for name in names}
    return replace(best, variant=replace(best.variant, title=_BEST_PEER), measures=measures)


def _remix(cell: Tree, sparse_view_weight: float, cut_weight: float) -> np.ndarray:
    """SCALA's Eq. 18 and 20."""
    dense, sparse, cut = (cell["parts"][name].astype(float) for name in ("dense_view", "sparse_view", "cut"))
    contrast = (1 - sparse_view_weight) * dense + sparse_view_weight * sparse
    return (1 - cut_weight) * contrast + cut_weight * cut
