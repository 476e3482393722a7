"""`Auto`: every kind of evidence that the graph allows, each node judged against its peers."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import ClassVar, Self, cast

import numpy as np

from oddnode.detectors.auto.clock import SECONDS_A_DAY
from oddnode.detectors.auto.embedding import RANK, embed
from oddnode.detectors.auto.evidence import KINDS
from oddnode.detectors.auto.evidence.habit import Habit
from oddnode.detectors.auto.evidence.mismatch import Mismatch
from oddnode.detectors.auto.fusion import FLAG
from oddnode.detectors.auto.habits import Habits
from oddnode.detectors.auto.inquiry import inquire
from oddnode.detectors.auto.scene import Kind, Scene
from oddnode.detectors.auto.spreading import edge_scores, event_scores
from oddnode.detectors.base import Detector
from oddnode.detectors.result import Evidence, Result, narrowed
from oddnode.detectors.settings import setting
from oddnode.devices import CPU, GPU_STRETCH, using
from oddnode.engine.workers import NODES_PER_TASK, threads
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.kernels.keys import keys_of
from oddnode.matrices import Matrix
from oddnode.storage import Tree

_LANDMARKS = 64  # nodes, of which some will still be there when the model is next fitted


class Auto(Detector):
    """The default detector, which needs no settings. docs/auto.md explains it.

    It looks for broken habits, flows of money, bursts, lockstep, dense blocks, shared identifiers, rings and
    odd attributes, wherever the graph has what each needs. The score is the sum of one part for each kind.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> int(graph.labels[model.result_.order[0]])
    1
    >>> "pass_through" in model.part_scores_
    True
    """

    kinds: Sequence[str | type[Kind]] | None = setting(
        None, doc="The kinds of evidence to look for, by name or as classes. By default, all of `KINDS`."
    )

    reads_events: ClassVar[bool] = True
    takes_gpu_arrays: ClassVar[bool] = True

    @property
    def trust_(self) -> dict[str, float]:
        """For each kind of evidence, from 0 to 1: how far its faint signs order the nodes."""
        self._fitted()
        return dict(self.state_["trust"])

    @property
    def day(self) -> float:
        """The duration, in the log's unit of time, of which every window is a multiple."""
        self._fitted()
        return self.state_.get("day", SECONDS_A_DAY)

    @property
    def habits(self) -> Habits | None:
        """What judges single events as they arrive, or None if the model saw no timed events."""
        self._fitted()
        norms = self.state_["kinds"].get(Habit.name)
        return Habits(norms) if norms else None

    @property
    def landmarks_(self) -> np.ndarray:
        """The keys of the fitted log's busiest nodes, by which a monitor tells a refit from another log."""
        self._fitted()
        return self.state_.get("landmarks", np.empty(0, np.uint64))

    def check(self) -> Self:
        self._classes()
        return super().check()

    def check_allowances(self, graph: Graph) -> None:
        """Refuse an allowance for a kind that does not exist, since it would silence nothing."""
        names = dict.fromkeys(cls.name for cls in (*KINDS, *self._classes()))
        if misspelt := {allowance.kind for allowance in graph.allowances}.difference(names):
            raise unknown("kind of evidence to allow", min(misspelt), names)

    def patterns(self, graph: Graph) -> Result:
        """The result of only those kinds that need no more than recent events, as a monitor has them."""
        threshold, classes = self._fitted().threshold, [cls for cls in self._classes() if cls.is_pattern]
        no_features = np.empty((graph.n_nodes, 0), np.float32)
        with threads(self.n_jobs), closing(self._scene(graph, no_features)) as scene:
            evidence = inquire(scene, classes)
        return self._flag(graph, evidence, np.arange(graph.n_nodes), threshold)

    @classmethod
    def _migrate(cls, tree: Tree) -> Tree:
        """Format 1 fitted the same two models. Its fences go: peers in the scored graph replace them."""
        old = tree["state"]
        kinds = {"mismatch": old["mismatch"] | {"embedding": old["embedding"]}, "extremity": old["extremity"]}
        state = {"kinds": kinds, "calibrations": {}, "trust": old["fusion"]["trust"]}
        if "verdicts" in old:
            from oddnode.verdicts.migration import from_format_1

            state["verdicts"] = from_format_1(old)
        return tree | {"state": state}

    def _fit(self, graph: Graph, features: Matrix) -> Evidence:
        with closing(Scene(graph, features, self.encoding_, self.state_, self.seed_)) as scene:
            evidence = self._inquire(scene)
            kinds = [kind for kind in map(scene.kind, self._classes()) if kind.measures]
        self.state_["trust"] = {
            kind.name: float(max(m.trust for m in kind.measures.values())) for kind in kinds
        }
        if scene.times is not None:
            self.state_["dated"] = scene.events.dated
        else:  # so a later log with times gets a day of its own
            self.state_.pop("day", None)
        for habit in kinds:
            if isinstance(habit, Habit):
                self.state_["kinds"][habit.name]["line"] = habit.line(self.state_["cutoff"])
                busiest = np.argsort(-graph.degrees, kind="stable")[:_LANDMARKS]
                self.state_["landmarks"] = keys_of(graph.ids[busiest])
        return evidence

    def _score(self, graph: Graph, features: Matrix, nodes: np.ndarray) -> Evidence:
        with closing(self._scene(graph, features)) as scene:
            scene.has_own_peers = True
            scene.state.pop("cutoff", None)
            if self.encoding_.shifted_columns(features):  # the fitted peers are no standard now
                scene.state["calibrations"] = {}
            evidence = self._inquire(scene, nodes)
        return narrowed(evidence, nodes)

    def _scene(self, graph: Graph, features: Matrix) -> Scene:
        """One for scoring, which leaves the model's state as it is."""
        if missing := self.state_["kinds"].keys() - {cls.name for cls in (*KINDS, *self._classes())}:
            raise OddnodeError(
                f"The model was fitted with the kind of evidence {min(missing)!r}, which is not in "
                "oddnode.detectors.auto.KINDS here. Add it there, or fit a new model."
            )
        events = graph.events
        if events and events.times is not None and events.dated != self.state_.get("dated", events.dated):
            fitted, given = ("plain steps", "dates") if events.dated else ("dates", "plain steps")
            raise OddnodeError(
                f"The model was fitted on times that are {fitted}, and this log's are {given}. "
                "Write them alike, or fit a new model."
            )
        state = self.state_ | {name: dict(self.state_.get(name, {})) for name in ("kinds", "calibrations")}
        return Scene(graph, features, self.encoding_, state, self.seed_)

    def _inquire(self, scene: Scene, asked: Sequence[int] | np.ndarray = ()) -> Evidence:
        """The evidence on nodes, and then on events and edges."""
        graph, classes, mismatch = scene.graph, self._classes(), scene.kind(Mismatch)
        self.check_allowances(graph)
        with using(CPU):
            evidence = inquire(scene, classes, asked)
            if graph.events is not None and not graph.events.is_plain:
                habit = scene.kind(Habit) if Habit in classes else None
                scores, flagged = event_scores(scene, evidence, habit)
                evidence = replace(evidence, event_scores=scores, event_flagged=flagged)
            odds = mismatch.edge_odds if Mismatch in classes else None
            return replace(evidence, edge_scores=edge_scores(graph, evidence, odds, scene.state["cutoff"]))

    def _classes(self) -> list[type[Kind]]:
        if self.kinds is None:
            return KINDS
        known = {cls.name: cls for cls in KINDS}
        given = self.kinds.replace(",", " ").split() if isinstance(self.kinds, str) else self.kinds
        if not isinstance(given, list | tuple) or not given:
            raise OddnodeError(f"kinds is {self.kinds!r}. Set it to a list of kinds, or to None for all.")
        defined = {cls.name: cls for cls in _subclasses(Kind) if hasattr(cls, "name")} | known
        classes = [defined.get(kind, kind) if isinstance(kind, str) else kind for kind in given]
        fitted_with = getattr(self, "settings_", {}).get("kinds") or ()
        for cls in classes:
            if isinstance(cls, str) and cls in fitted_with:
                raise OddnodeError(
                    f"The model was fitted with the kind of evidence {cls!r}. Define or import its class."
                )
            if not (isinstance(cls, type) and issubclass(cls, Kind)):
                raise unknown("kind of evidence", str(cls), known)
        return list(dict.fromkeys(cast(list[type[Kind]], classes)))

    def _settings(self) -> Tree:
        """A class is no plain data, so it is kept by its name."""
        if isinstance(self.kinds, list | tuple):
            return super()._settings() | {"kinds": [getattr(kind, "name", kind) for kind in self.kinds]}
        return super()._settings()

    def _attribute_vectors(self, features: Matrix) -> np.ndarray | None:
        embedding = self.state_["kinds"].get("mismatch", {}).get("embedding")
        return embedding and embed(embedding, features)

    def _event_measures(self, graph: Graph) -> dict[str, np.ndarray]:
        return self.habits.features(graph.events) if self.habits and graph.events is not None else {}

    def _threshold(self, evidence: Evidence) -> float:
        return FLAG

    def _gpu_memory(self, graph: Graph, n_features: int) -> float:
        n, words = graph.n_nodes, self.encoding_.words
        contexts = 8 * min(n_features + 1, RANK) * n + 30 * graph.n_edges
        each_row = 6000 + (0 if words else 24 * n_features)  # its distances to the anchors, and its gaps
        in_flight = min(n, NODES_PER_TASK * GPU_STRETCH) * each_row
        return contexts + 100 * n + in_flight + (24 * graph.attributes.size if words else 0)

    def _memory(self, graph: Graph, n_features: int) -> float:
        contexts = 8 * min(n_features + 1, RANK) * graph.n_nodes + 20 * graph.n_edges
        return contexts + 200 * graph.n_nodes + _log_memory(graph, is_spilled=False)

    def _spilled_memory(self, graph: Graph) -> float | None:
        words = 40 * graph.attributes.size if self.encoding_.words else 0
        in_flight = 4e7  # the ranges that are being worked on
        return 150 * graph.n_nodes + words + in_flight + _log_memory(graph, is_spilled=True)


def _subclasses(cls: type[Kind]) -> list[type[Kind]]:
    """All that this process has defined, by which a saved model finds a user's kind again."""
    return [each for child in cls.__subclasses__() for each in (child, *_subclasses(child))]


def _log_memory(graph: Graph, is_spilled: bool) -> float:
    """The bytes that the passes over events add. Passages, holders and one node's events never spill."""
    events = graph.events
    if events is None or events.is_plain:
        return 0
    busiest = np.diff(events.sent_starts + events.received_starts).max(initial=0)
    holders = 30 * graph.n_edges if any(relation.link for relation in events.relations) else 0
    fitting_norms = 4e7  # on a sample
    held = fitting_norms + 100 * graph.n_nodes + 15 * len(events) + 200 * int(busiest) + holders
    second_timeline = 0 if events.marks is None else 40  # the one with cash
    return held if is_spilled else held + 300 * graph.n_nodes + (70 + second_timeline) * len(events)
