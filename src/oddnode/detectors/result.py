"""What a detector says about a graph."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from oddnode.detectors.findings import Findings
from oddnode.detectors.flags import flags_of
from oddnode.views import VIEWS

RULE = "rule"  # the part of a score that the user's own rules give


class Sign(NamedTuple):
    """What one kind of evidence found at one node.

    Attributes
    ----------
    text : str
        A clause for the node's reason, in lower case and without a subject.
    events : array of int
        The rows of `graph.events` behind it, which the review page highlights.

    Examples
    --------
    >>> from oddnode.detectors.auto import Sign
    >>> Sign("made 2 payments at night", [17, 40]).events
    [17, 40]
    """

    text: str
    events: Sequence[int] | np.ndarray = ()


@dataclass(frozen=True)
class Evidence:
    """What a method computes. Its arrays follow the nodes that were asked for.

    Attributes
    ----------
    scores : ndarray
        High means anomalous. The other fields are optional.
    parts : dict of ndarray
        Each kind of evidence behind the scores, by name.
    edge_scores : ndarray or None
        One for each entry of `graph.edges`, if the method judges edges.
    known : ndarray or None
        The verdicts that the method was given: 1 for anomalous, 0 for normal and -1 for none.
    notes : tuple of str
        What the method found out about the graph, in sentences for the user.
    measures : dict of ndarray
        What the parts rest on. Verdicts learn from these too.
    findings : Findings
        What each kind of evidence found at the flagged and top nodes: its words, events, times and group.
    event_scores, event_flagged : ndarray or None
        One for each row of `graph.events`, if the method judges events.
    event_known : ndarray or None
        As `known`, for events.

    Examples
    --------
    >>> import numpy as np
    >>> from oddnode.detectors.result import Evidence
    >>> size, age = np.array([0.5, 2]), np.array([1.0, 0])
    >>> Evidence(size + age, parts={"size": size, "age": age}).scores
    array([1.5, 2. ])
    """

    scores: np.ndarray
    parts: dict[str, np.ndarray] = field(default_factory=dict)
    edge_scores: np.ndarray | None = None
    known: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    measures: dict[str, np.ndarray] = field(default_factory=dict)
    findings: Findings = field(default_factory=Findings.of)
    event_scores: np.ndarray | None = None
    event_flagged: np.ndarray | None = None
    event_known: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Result(Evidence):
    """A detector's scores and flags for some or all of a graph's nodes.

    Attributes
    ----------
    nodes : ndarray
        The positions in the graph of the nodes that were scored. The other arrays follow these.
    scores : ndarray
        High means anomalous.
    flagged : bool array
    threshold : float
        The score above which a node without a verdict is flagged.
    parts : dict of ndarray
        The parts of the score, by name.
    notes : tuple of str
        What the method found out about the graph.
    edge_scores, known, measures, findings, event_scores, event_flagged, event_known
        As in `Evidence`.
    fingerprint : str
        The graph's checksum, by which a result is refused with any other graph.
    ids, names : array or None
        Those of the whole graph, to show in a notebook.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> result = model.assess(graph, nodes=["acct-0001", "acct-0002"])
    >>> graph.ids[result.nodes].tolist(), result.flagged.tolist()
    (['acct-0001', 'acct-0002'], [False, False])
    """

    nodes: np.ndarray
    flagged: np.ndarray
    threshold: float
    fingerprint: str
    ids: np.ndarray | None = field(default=None, repr=False)
    names: np.ndarray | None = field(default=None, repr=False)

    @property
    def order(self) -> np.ndarray:
        """Indices into this result's arrays, most anomalous first. Ties keep the order of `nodes`."""
        return np.argsort(-self.scores, kind="stable")

    def _repr_html_(self) -> str:
        return VIEWS["result"](self)

    def flag_top(self, share: float | None = None, count: int | None = None) -> "Result":
        """This result with that share or count of its nodes flagged; unchanged given neither.

        Known anomalies and what rules select take the first places, and known normal nodes none.
        """
        count = count if share is None else round(share * len(self.scores))
        if count is None:
            return self
        known = self._settled()
        flagged, order = known == 1, self.order
        order, count = order[known[order] < 0], max(count - int(flagged.sum()), 0)
        flagged[order[:count]] = True
        below = self.scores[order[count]] if count < len(order) else np.nextafter(self.scores.min(), -np.inf)
        return replace(self, flagged=flagged, threshold=float(below))

    def flag_above(self, threshold: float) -> "Result":
        """This result with the scores above that flagged, except where a verdict or a rule decides."""
        return replace(self, flagged=flags_of(self.scores, threshold, self._settled()), threshold=threshold)

    def _settled(self) -> np.ndarray:
        """Each node's verdict, or else 1 if a rule selects it, or else -1."""
        known = np.full(len(self.scores), -1) if self.known is None else self.known
        return np.where((known < 0) & (self.parts.get(RULE, 0) > 0), 1, known)


E = TypeVar("E", bound=Evidence)


def narrowed(evidence: E, rows: np.ndarray) -> E:
    """The evidence, or the result, for only these of its rows."""
    arrays: dict[str, Any] = {
        "scores": evidence.scores[rows],
        "known": None if evidence.known is None else evidence.known[rows],
        "parts": {name: part[rows] for name, part in evidence.parts.items()},
        "measures": {name: measure[rows] for name, measure in evidence.measures.items()},
    }
    if isinstance(evidence, Result):
        arrays |= {"nodes": evidence.nodes[rows], "flagged": evidence.flagged[rows]}
    return replace(evidence, **arrays)


def parts_add_up(evidence: Evidence, rows: slice = slice(None)) -> bool:
    """Whether the score is the sum of its parts, in these rows."""
    total = sum(part[rows] for part in evidence.parts.values())
    return bool(evidence.parts) and np.allclose(total, evidence.scores[rows], rtol=1e-3, atol=1e-4)
