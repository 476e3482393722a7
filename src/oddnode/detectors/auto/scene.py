"""What every kind of evidence may look at, and the interface of a kind."""

from functools import cached_property
from typing import ClassVar, TypeVar, cast

import numpy as np

from oddnode.columns import Encoding
from oddnode.detectors.auto.calibration import Measure, fit_calibration, surprises
from oddnode.detectors.auto.clock import fit_day
from oddnode.detectors.auto.fusion import FALSE_DISCOVERY_RATE, Surprise, evidence_of
from oddnode.detectors.auto.scales import SAMPLE
from oddnode.detectors.auto.timeline import Timeline
from oddnode.detectors.result import Sign
from oddnode.devices import CPU, current, to_device, to_host, using
from oddnode.engine.scratch import stow
from oddnode.graph import Events, Graph
from oddnode.graph.batches import in_batches
from oddnode.matrices import Matrix, row_lengths
from oddnode.storage import Tree

K = TypeVar("K", bound="Kind")
_LEAST_SEARCHED = 10_000  # places that a pattern must beat even in a short log, whose own scales are rough


class Scene:
    """A graph without its labels, its encoded attributes, and every pass over them, each made once.

    `state` is the model's. Whatever it lacks is fitted on this graph and added to it.
    """

    has_own_peers = False  # whether to calibrate on this graph, as a log of another length needs

    def __init__(self, graph: Graph, features: Matrix, encoding: Encoding, state: Tree, seed: int) -> None:
        self.graph, self.features, self.encoding, self.state = graph, features, encoding, state
        self._seed, self._device = seed, current()
        self._kinds: dict[type[Kind], Kind] = {}

    def kind(self, cls: type[K]) -> K:
        """This kind, fitted and measured, whether or not it is part of the score."""
        if cls not in self._kinds:
            with using(self._device if cls.on_device else CPU):
                self._kinds[cls] = kind = cls(self)
                if kind.applies():
                    self._measure(kind)
        return cast(K, self._kinds[cls])

    def close(self) -> None:
        """Let go of the kinds, which point back here and hold large arrays."""
        self._kinds.clear()

    def _measure(self, kind: "Kind") -> None:
        states = self.state.setdefault("kinds", {})
        if kind.name not in states:
            states[kind.name] = kind.fit(np.random.default_rng([self._seed, *kind.name.encode()]))
        for name, measure in kind.measure(states[kind.name]).items():
            kind.measures[name] = measure._replace(values=stow(measure.values), activity=None)
            if self.has_own_peers and not kind.keeps_calibration:
                self.state["calibrations"].pop(name, None)
            if measure.trust or measure.least < np.inf:
                kind.surprises[name] = self._surprise(name, measure)

    def _surprise(self, name: str, measure: Measure) -> Surprise:
        if measure.unit is None:
            values = np.nan_to_num(measure.values).astype(np.float32)
        else:
            calibrations = self.state.setdefault("calibrations", {})
            calibrations[name] = fit_calibration(self.graph, measure, calibrations.get(name))
            values = surprises(self.graph, measure, calibrations[name])
        tests = int(np.sum(~np.isnan(measure.values))) if measure.least < np.inf else 0
        return Surprise(stow(values), stow(measure.values > measure.least), float(measure.trust), tests)

    @property
    def events(self) -> Events:
        """The graph's, for a kind that applies only where there are some."""
        assert self.graph.events is not None
        return self.graph.events

    @property
    def times(self) -> np.ndarray | None:
        """Those of the events, if there are any."""
        return self.graph.events.times if self.graph.events else None

    @property
    def day(self) -> float:
        """The duration, in the log's unit of time, of which every window is a multiple."""
        if "day" not in self.state:
            self.state["day"] = fit_day(self.graph.events)
        return self.state["day"]

    @cached_property
    def is_identifier(self) -> np.ndarray:
        """Which nodes are only phones, devices and the like. They are evidence, and not suspects."""
        events, found = self.graph.events, np.zeros(self.graph.n_nodes, bool)
        if events is not None and any(links := [relation.link for relation in events.relations]):
            is_link, codes = np.array(links), events.relation_codes
            for targets in in_batches(lambda rows: events.targets[rows][is_link[codes[rows]]], len(events)):
                found[targets] = True
        return found

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.events, self.day)

    @property
    def has_events(self) -> bool:
        """Whether some rows say who did something to whom."""
        events = self.graph.events
        relations = events.relations if events is not None and len(events) else ()
        return any(relation.is_action for relation in relations)

    @property
    def has_times(self) -> bool:
        return self.has_events and self.timeline.timed

    @property
    def has_amounts(self) -> bool:
        return self.has_events and self.timeline.has_amounts

    def pattern(self, ratios: np.ndarray, activity: np.ndarray | None) -> Measure:
        """A measure that is a log-likelihood ratio, which must beat the number of places searched."""
        searched = max(len(self.graph.events or ()), _LEAST_SEARCHED)
        return Measure(ratios, activity, least=np.log(searched / FALSE_DISCOVERY_RATE))

    @cached_property
    def has_attributes(self) -> np.ndarray:
        """Which nodes have attributes. In a table, a row of zeros is a row of empty cells."""
        if self.encoding.words:
            return np.ones(self.graph.n_nodes, bool)
        return to_host(row_lengths(self.features) > 0)

    def sample(self, rng: np.random.Generator) -> Matrix:
        """Some rows of the features, on the host, to fit on."""
        nodes = np.flatnonzero(self.has_attributes) if self.has_attributes.any() else np.zeros(1, np.int64)
        chosen = np.sort(rng.permutation(nodes)[:SAMPLE])
        return to_host(self.features[to_device(chosen)])


class Kind:
    """A kind of evidence. It fits, measures every node, and describes what it found at one of them.

    `Auto` makes one for each graph that it scores, so a kind may keep on `self` what it needs to describe.

    Parameters
    ----------
    scene : Scene
        The graph, its encoded attributes and its timeline, kept as `self.scene`.

    Attributes
    ----------
    name : str
        The name of its part of the score, and of its state in a saved model.
    meaning : str
        What a high value says about a node.
    keeps_calibration : bool
        Whether a saved model judges new graphs by the fitted graph's peers. Most measures grow with the log,
        and so are judged by peers in the graph that is scored.
    is_pattern : bool
        Whether recent events are all that it needs, so that a monitor can look for it.
    on_device : bool
        Whether it reads `scene.features`, which may be on a GPU. Other kinds always run on the CPU.
    measures, surprises : dict
        What it measured, and that calibrated. Both are empty if it does not apply. One kind reads another
        through `scene.kind(Other)`.

    Examples
    --------
    >>> from oddnode.detectors.auto import Kind, Measure, Sign
    >>> class Busy(Kind):
    ...     name, meaning = "busy", "has many neighbours"
    ...     def measure(self, state):
    ...         return {"degree": Measure(self.scene.graph.degrees.astype(float))}
    ...     def describe(self, node):
    ...         return Sign(f"has {self.scene.graph.degrees[node]} neighbours")
    """

    name: ClassVar[str]
    meaning: ClassVar[str]
    keeps_calibration: ClassVar[bool] = False
    is_pattern: ClassVar[bool] = True
    on_device: ClassVar[bool] = False

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.measures: dict[str, Measure] = {}
        self.surprises: dict[str, Surprise] = {}

    def strongest(self, node: int) -> str:
        """Which of its measures says most against the node at this position."""

        def evidence(name: str) -> tuple[float, float]:
            surprise = self.surprises[name]
            weight = max(surprise.trust, surprise.beyond_chance[node])
            return weight * float(evidence_of(surprise.values[node])), surprise.values[node]

        return max(self.surprises, key=evidence)

    def applies(self) -> bool:
        """Whether the graph has what this kind needs."""
        return True

    def fit(self, rng: np.random.Generator) -> Tree:
        """What a saved model must keep, as plain data."""
        return {}

    def measure(self, state: Tree) -> dict[str, Measure]:
        """One or more measures, under names that no other kind uses. `state` came from `fit`."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What it found out about the whole graph, in sentences for the user."""
        return []

    def describe(self, node: int) -> Sign | None:
        """A clause about the node at this position, with the events behind it."""
        return None

    def groups(self, flagged: np.ndarray) -> list[np.ndarray]:
        """The sets that act together, among the nodes at these positions."""
        return []


def linked_sets(nodes: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """The sets of two or more of these `nodes` that the pairs (`first`, `second`) connect."""
    from scipy.sparse import coo_array, csgraph  # late, since most runs find no group

    nodes = np.sort(nodes)
    inside = np.isin(first, nodes) & np.isin(second, nodes)
    ends = np.searchsorted(nodes, first[inside]), np.searchsorted(nodes, second[inside])
    links = coo_array((np.ones(len(ends[0])), ends), (len(nodes), len(nodes)))
    labels = csgraph.connected_components(links, directed=False)[1]
    sets = np.split(nodes[np.argsort(labels, kind="stable")], np.bincount(labels).cumsum()[:-1])
    return [members for members in sets if len(members) > 1]
