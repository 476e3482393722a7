"""What every detector shares: the estimator interface, flags and presets."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from threading import Thread
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from oddnode.atomic import PathLike
from oddnode.columns import Encoding
from oddnode.detectors import PRESETS
from oddnode.detectors.estimator import Estimator, not_fitted_error
from oddnode.detectors.flags import flags_of, outlier_fence
from oddnode.detectors.result import Evidence, Result, narrowed
from oddnode.detectors.rules import with_rules
from oddnode.detectors.saving import save
from oddnode.detectors.settings import check_settings, setting
from oddnode.devices import to_host
from oddnode.engine.scratch import spilling
from oddnode.engine.workers import threads
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.graph.flows import with_flows
from oddnode.graph.structure import needs_structure, with_structure
from oddnode.matrices import Matrix
from oddnode.memory import available_memory, format_bytes, require_memory
from oddnode.storage import Tree

if TYPE_CHECKING:
    from oddnode.io.verdicts import Verdicts

log = logging.getLogger("oddnode")
_OWN_THRESHOLD = "own threshold"  # in `state_`: the method's, whatever number of flags was asked for


class Detector(Estimator):
    """The base of every detector: an estimator in scikit-learn's style that scores the nodes of a graph.

    A method writes `_fit`, which keeps all that it learns as plain data in `state_`, and `_score` too if it
    can score another graph.

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.detectors.result import Evidence
    >>> class Busiest(oddnode.Detector):
    ...     def _fit(self, graph, features):
    ...         return Evidence(graph.degrees)
    >>> Busiest().fit(oddnode.Graph.from_edges([0, 0], [1, 2], 3)).decision_scores_
    array([2., 1., 1.])
    """

    random_state: int | np.random.RandomState | np.random.Generator | None = setting(
        0, high=2**63 - 1, doc="The seed. One number gives the same scores on every run; None varies them."
    )
    n_jobs: int | None = setting(
        None, low=-1024, high=1024, doc="Threads. None or -1 means every core, and -2 all but one."
    )
    device: str = setting("cpu", choices=("cpu", "cuda"), doc='Where the work runs: "cpu" or "cuda".')
    contamination: float | None = setting(
        None, high=1, doc="The share of the nodes to flag. By default the scores decide how many."
    )
    top_k: int | None = setting(None, doc="The number of nodes to flag, in place of a share.")
    raw_attributes: bool = setting(
        False, doc="Take numbers as they are, as the papers do, instead of encoding each column."
    )

    presets: ClassVar[dict[str, dict[str, Any]]] = {}  # a graph without its own gets Cora's
    reads_events: ClassVar[bool] = False  # if not, summaries of events and structure become attributes
    takes_gpu_arrays: ClassVar[bool] = False  # whether its features may be on a GPU: see `oddnode.devices`

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """The method with its published settings for one of the paper's graphs.

        Parameters
        ----------
        name : {"cora", "citeseer", "pubmed", "acm", "dblp"}
        **changes
            Parameters that replace the published ones.

        Returns
        -------
        Detector
        """
        if name.lower() not in PRESETS:
            raise unknown("preset", name, PRESETS)
        published = cls.presets.get(name.lower(), cls.presets.get("cora", {}))
        return cls().set_params(**{"raw_attributes": True} | published | changes)

    @classmethod
    def scores_new_graphs(cls) -> bool:
        """Whether `assess` works. Some methods score only the graph that they were fitted on."""
        return cls._score is not Detector._score

    def check(self) -> Self:
        """Refuse parameters that cannot work, before any work is done."""
        check_settings(self)
        if self.n_jobs == 0:
            raise OddnodeError("n_jobs is 0. Set it to a number of threads, or to -1 for every core.")
        if self.contamination is not None and self.top_k is not None:
            raise OddnodeError("Both a share and a top k of nodes to flag are set. Keep one.")
        if self.device == "cuda":
            from oddnode.engine.gpu import require_gpu  # late, since it loads PyTorch

            require_gpu(self.takes_gpu_arrays)
        return self

    def fit(self, graph: Graph, y: Any = None) -> Self:
        """Learn from a graph and score its nodes. The graph's labels are never read.

        Parameters
        ----------
        graph : Graph
        y : path, frame, dict or array, optional
            Verdicts on nodes or events: a verdict file, a table, a dict by id, or for each of `graph.ids` 1
            if anomalous, 0 if normal and -1 if unknown. They re-rank the rest.

        Returns
        -------
        Detector
            This one, fitted.
        """
        self.check()
        _require_graph(graph)
        verdicts = None if y is None else _read_verdicts(y, graph)
        self.__dict__.pop("result_", None)
        self.settings_ = self._settings()
        self.seed_ = _draw_seed(self.random_state)
        self.state_: Tree = {}
        self.description_ = getattr(graph, "description", None)  # how the tables were read
        if self.device == "cuda":  # the host has time to spare, and this takes a second for 100M edges
            Thread(target=lambda: graph.fingerprint, daemon=True).start()
        with threads(self.n_jobs):
            self.uses_structure_ = needs_structure(graph) and not self.reads_events
            seen = self.prepare(graph)
            self.encoding_ = Encoding.fit(seen, self.raw_attributes)
            evidence = self._run(self._fit, seen)
        self.state_[_OWN_THRESHOLD] = threshold = float(self._threshold(evidence))
        result = self._flag(graph, evidence, np.arange(graph.n_nodes), threshold)
        if verdicts:
            result = self._with_verdicts(graph, result, verdicts)
        self.result_ = result.flag_top(self.contamination, self.top_k)
        return self

    def assess(self, graph: Graph, nodes: Iterable[Any] | None = None) -> Result:
        """Score a new or grown graph without training.

        Parameters
        ----------
        graph : Graph
            Its columns are matched to the fitted graph's by name.
        nodes : list of ids, optional
            By default, every node.

        Returns
        -------
        Result
        """
        self.check()._unchanged()
        _require_graph(graph)
        positions = np.arange(graph.n_nodes) if nodes is None else graph.positions(nodes)
        if not len(positions):
            raise OddnodeError("The list of nodes to score is empty. Name some, or pass None for all.")
        if "verdicts" not in self.state_:
            return self._assess(graph, positions)
        from oddnode.detectors.learning import apply

        return narrowed(apply(self, graph, self._assess(graph, np.arange(graph.n_nodes))), positions)

    def decision_function(self, graph: Graph, nodes: Iterable[Any] | None = None) -> np.ndarray:
        """The scores that `assess` gives. High means anomalous."""
        return self.assess(graph, nodes).scores

    def predict(self, graph: Graph, nodes: Iterable[Any] | None = None) -> np.ndarray:
        """The flags that `assess` gives: 1 for a flagged node, and 0 for any other."""
        return self.assess(graph, nodes).flagged.astype(int)

    def fit_predict(self, graph: Graph, y: Any = None) -> np.ndarray:
        """`fit`, and then `labels_`."""
        return self.fit(graph, y).labels_

    def prepare(self, graph: Graph) -> Graph:
        """The graph as the model sees it: without labels, and with the columns that it was fitted on."""
        events = None if graph.events is None else replace(graph.events, labels=None)
        graph = graph.replace(labels=None, label_kinds={}, events=events)
        is_fitted = "result_" in vars(self)
        codecs = self.encoding_.codecs.values() if is_fitted else ()
        if not self.reads_events or any(codec.get("from_edges") for codec in codecs):
            graph = with_flows(graph)
        graph = with_structure(graph) if self.uses_structure_ else graph
        return self.encoding_.align(graph) if is_fitted else graph

    @property
    def decision_scores_(self) -> np.ndarray:
        """The scores of the fitted graph, in the order of `graph.ids`."""
        return self._fitted().scores

    @property
    def labels_(self) -> np.ndarray:
        """The flags of the fitted graph, as 1 and 0."""
        return self._fitted().flagged.astype(int)

    @property
    def threshold_(self) -> float:
        """The score above which a node is flagged."""
        return self._fitted().threshold

    @property
    def part_scores_(self) -> dict[str, np.ndarray]:
        """The parts of the fitted graph's scores, by name."""
        return self._fitted().parts

    def save(self, path: PathLike) -> None:
        """Write one file, without pickle, that `oddnode.load` reads on any device."""
        save(self, path)

    @classmethod
    def _migrate(cls, tree: Tree) -> Tree:
        """The contents of a model file of format 1, as format 2 would hold them."""
        return tree

    def _fit(self, graph: Graph, features: Matrix) -> Evidence:
        raise NotImplementedError

    def _score(self, graph: Graph, features: Matrix, nodes: np.ndarray) -> Evidence:
        raise OddnodeError(
            f"{type(self).__name__} scores only the graph that it was fitted on. "
            "Fit it on this graph, or use a method such as auto or scala."
        )

    def _assess(self, graph: Graph, nodes: np.ndarray) -> Result:
        """The result for the nodes at these positions, without any verdict."""
        with threads(self.n_jobs):
            evidence = self._run(self._score, self.prepare(graph), nodes)
        own_threshold = self.state_.get(_OWN_THRESHOLD, self.threshold_)
        return self._flag(graph, evidence, nodes, own_threshold).flag_above(self.threshold_)

    def _with_verdicts(self, graph: Graph, result: Result, verdicts: "Verdicts") -> Result:
        from oddnode.detectors.learning import learn

        self.result_ = result  # the learner needs a fitted model, but a fit that fails must leave none
        try:
            self.state_["verdicts"], result = learn(self, graph, result, verdicts)
        finally:
            del self.result_
        return result

    def _attribute_vectors(self, features: Matrix) -> np.ndarray | None:
        """Short vectors for many attributes, from which verdicts learn, if the method has its own."""
        return None

    def _event_measures(self, graph: Graph) -> dict[str, np.ndarray]:
        """Measures of each event, from it and earlier ones alone, from which verdicts learn."""
        return {}

    def _threshold(self, evidence: Evidence) -> float:
        return outlier_fence(evidence.scores)

    def _memory(self, graph: Graph, n_features: int) -> float:
        """About how many bytes the method needs beyond the graph and its features."""
        return 200 * graph.n_nodes + 50 * graph.n_edges

    def _spilled_memory(self, graph: Graph) -> float | None:
        """The same with its features and passes in scratch files, or None if it cannot work that way."""
        return None

    def _gpu_memory(self, graph: Graph, n_features: int) -> float:
        """The same on a GPU, with its copy of the graph. It is 0 for a method that leaves the GPU alone."""
        return 0

    def _run(self, step: Callable[..., Evidence], graph: Graph, *rest: Any) -> Evidence:
        """`step` on the graph and its encoded attributes, once it is clear that the work will fit."""
        width, name = len(self.encoding_.owners), type(self).__name__
        work = f"{name} on {graph.n_nodes:,} nodes and {graph.n_edges:,} edges"
        table = 0 if self.encoding_.words else 4 * graph.n_nodes * width
        needed = self._memory(graph, width) + table
        place: AbstractContextManager[None] = nullcontext()
        if needed > available_memory() and (spilled := self._spilled_memory(graph)) and self.device == "cpu":
            log.info("Large arrays go to scratch files in %s.", tempfile.gettempdir())
            needed, place = spilled, spilling()
        log.info("%s needs about %s of working memory.", name, format_bytes(max(needed, 1e6)))
        require_memory(
            needed,
            work,
            "Use a larger machine, fewer columns, or a method that grows linearly, such as auto.",
        )
        if self.device == "cuda" and (needed := self._gpu_memory(graph, width)):
            from oddnode.engine.gpu import gpu_run

            place = gpu_run(work, needed + table, self.takes_gpu_arrays)
        with place:
            features = self.encoding_.transform(graph)
            shifted = self.encoding_.shifted_columns(features) if "result_" in vars(self) else []
            evidence = to_host(step(graph, features, *rest))
        notes = (
            f"The column {name!r} has shifted as a whole since the model was fitted." for name in shifted
        )
        return replace(evidence, notes=(*notes, *evidence.notes))

    def _flag(self, graph: Graph, evidence: Evidence, nodes: np.ndarray, threshold: float) -> Result:
        scores = np.asarray(evidence.scores, np.float64)
        if scores.shape != nodes.shape:
            raise OddnodeError(f"The scores have shape {scores.shape}. A method gives one for each node.")
        if not np.isfinite(scores).all():
            raise OddnodeError(f"{type(self).__name__} overflowed on these attributes. Scale them down.")
        fields: Tree = vars(evidence) | {"scores": scores, "fingerprint": graph.fingerprint}
        flagged = flags_of(scores, threshold, evidence.known)
        result = Result(
            **fields, nodes=nodes, flagged=flagged, threshold=threshold, ids=graph.ids, names=graph.names
        )
        return with_rules(result, graph)

    def _fitted(self) -> Result:
        if "result_" not in vars(self):
            raise not_fitted_error()(f"This {type(self).__name__} is not fitted yet. Call fit(graph) first.")
        return self.result_

    def _settings(self) -> Tree:
        """The parameters that decide the scores, as opposed to where the work runs."""
        return {name: value for name, value in self.get_params().items() if name not in ("n_jobs", "device")}

    def _unchanged(self) -> Result:
        """The fitted result, provided that the parameters are still those that it came from."""
        result = self._fitted()
        for name, value in self._settings().items():
            if value != self.settings_[name]:
                raise OddnodeError(
                    f"{name} has changed since the model was fitted. Fit it again, or set it back."
                )
        return result


def _draw_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**62, dtype=np.int64))
    return int(np.random.default_rng(random_state).integers(2**62))


def _read_verdicts(y: Any, graph: Graph) -> "Verdicts":
    from oddnode.io.verdicts import read  # late, like the learner: a plain fit needs neither

    return read(y, graph)


def _require_graph(graph: Any) -> None:
    if not isinstance(graph, Graph):
        library = type(graph).__module__.partition(".")[0]
        given = type(graph).__name__ if library == "builtins" else f"{library}'s {type(graph).__name__}"
        raise OddnodeError(f"Expected an oddnode.Graph, not {given}. Convert it with oddnode.read_graph.")
