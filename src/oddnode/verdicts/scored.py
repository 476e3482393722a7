"""What the learner is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddnode.graph import Graph


class Attributes(NamedTuple):
    """A short dense row for each node. `columns` names the source of each value, unless they are mixed."""

    vectors: np.ndarray
    columns: list[str] | None = None
    basis: np.ndarray | None = None  # that mixed them, if the model has none of its own to use again


@dataclass(frozen=True)
class Scored:
    """A detector's view of every node of a graph, before any verdict. What is costly comes on request."""

    graph: Graph
    scores: np.ndarray
    threshold: float
    attributes: Callable[[], Attributes]
    parts: Mapping[str, np.ndarray] = field(default_factory=dict)
    parts_add_up: bool = False
    measures: Mapping[str, np.ndarray] = field(default_factory=dict)
    latest: np.ndarray | None = None  # when the evidence that flags each node ends, or NaN
    event_scores: np.ndarray | None = None
    event_flagged: np.ndarray | None = None
    event_measures: Callable[[], Mapping[str, np.ndarray]] = dict
    day: float = 1.0  # in the log's unit of time
    seed: int = 0


class Clue(NamedTuple):
    """Why verdicts raise a node: a clause for its reason, and the rows of `graph.events` behind it."""

    node: int
    text: str
    events: np.ndarray = np.empty(0, np.int64)


class Ranking(NamedTuple):
    """Scores in the light of verdicts. `raised` marks the nodes that the learner itself flags."""

    scores: np.ndarray
    marks: np.ndarray
    raised: np.ndarray
    clues: list[Clue]
    notes: list[str]
    event_scores: np.ndarray | None
    event_flagged: np.ndarray | None
    event_marks: np.ndarray | None
