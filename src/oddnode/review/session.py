"""`Review`: a queue that learns from the ledger, over a result that is computed once."""

from functools import cached_property
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from oddnode.atomic import PathLike
from oddnode.detectors.base import Detector
from oddnode.detectors.learning import NOTE, re_ranked, scored_of, starting_point
from oddnode.detectors.result import Result, narrowed
from oddnode.engine.workers import threads
from oddnode.errors import OddnodeError
from oddnode.explain.case import Case
from oddnode.graph import Graph
from oddnode.io.verdicts.log import seconds_of
from oddnode.io.verdicts.tables import Earlier, read_earlier
from oddnode.review.ledger import Ledger
from oddnode.review.queue import Queue, warm_up
from oddnode.verdicts import Verdicts, read
from oddnode.verdicts.proof import ENOUGH
from oddnode.verdicts.ranking import Learning
from oddnode.verdicts.scored import Clue
from oddnode.verdicts.standing import Standing


class _Raised(NamedTuple):
    mask: np.ndarray  # of the nodes that the learner flags
    clues: dict[int, Clue]  # by position


class Review(Ledger):
    """A queue of nodes to look at, which learns from each verdict.

    The evidence is computed once, so a verdict refits only the learner. Threads may share a review, and
    reviews in several processes may share a verdict file.

    Parameters
    ----------
    model : Detector
        Any fitted detector. Verdicts that it was fitted with count too.
    graph : Graph
        The fitted graph, or a later one if the model scores new graphs.
    verdicts : path, optional
        The verdict file, which is made if it does not exist. Without one, verdicts are kept in memory.
    only : str or iterable of ids, optional
        The type of node, or the nodes, that the queue and the result hold.
    since : path or frame, optional
        Earlier scores, against which alerts are `new`.
    known : path, frame, dict or array, optional
        More verdicts, as `fit` takes them. They count, but are not written to the file.
    result : Result, optional
        In place of the model's own, such as one with other flags.

    Attributes
    ----------
    case : oddnode.explain.case.Case
        The model's result on every node before any verdict, from which reasons and explanations come.
    nodes : array of int
        The positions in the graph of the nodes under review.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> review = oddnode.Review(oddnode.Auto().fit(graph), graph)
    >>> for node in review.next(3):
    ...     _ = review.judge(node, True, note="a mule")
    >>> len(review.verdicts)
    3
    """

    def __init__(
        self,
        model: Detector,
        graph: Graph,
        verdicts: PathLike | None = None,
        only: Any = None,
        *,
        since: Any = None,
        known: Any = None,
        result: Result | None = None,
    ) -> None:
        if not isinstance(model, Detector) or not isinstance(graph, Graph) or result is not None:
            Case(model, graph, result)  # refuses what does not belong together
        self.model, self.graph, self._lock = model, graph, RLock()
        if only is None:
            self.nodes = np.arange(graph.n_nodes)
        else:
            self.nodes = graph.of_type(only) if isinstance(only, str) else np.unique(graph.positions(only))
        self._since: Earlier | None = None if since is None else read_earlier(since, graph)
        given = Verdicts() if known is None else read(known, graph)
        result, own = starting_point(model, graph, result)
        self.case = Case(model, graph, result)
        super().__init__(Learning(scored_of(model, graph, result)), verdicts)
        self._earlier = self._from_elsewhere(own | given)
        self._last_standing: tuple[int, Standing] | None = None
        self._last_queue: tuple[Standing, Queue] | None = None
        self._at_start = self._all_verdicts()

    def next(self, k: int = 1) -> list[Any]:
        """The nodes without a verdict that are best to look at now.

        Parameters
        ----------
        k : int
            How many, if that many are left.

        Returns
        -------
        list of ids
            The best first. Asking does not take them off the queue; a verdict does.

        Examples
        --------
        >>> import oddnode
        >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
        >>> review = oddnode.Review(oddnode.Auto().fit(graph), graph)
        >>> review.next(3) == review.next(5)[:3]
        True
        """
        if k < 0:
            raise OddnodeError(f"Cannot list {k} nodes. Ask for 0 or more.")
        return self.graph.ids[self.queue[:k]].tolist()

    @property
    def queue(self) -> np.ndarray:
        """The positions of the nodes under review that have no verdict or hold, in the order of `next`."""
        with self._lock, threads(self.model.n_jobs):
            order, held = self._queue().order, self.held
        return order[~held[order]] if held.any() else order

    @property
    def marks(self) -> np.ndarray:
        """For each node of the graph: 1 if confirmed, 0 if cleared, and -1 if open or reopened."""
        return self._standing().marks

    @property
    def event_marks(self) -> np.ndarray | None:
        """The same for each row of `graph.events`."""
        return self._standing().event_marks

    @property
    def reopened(self) -> dict[int, str]:
        """The positions of the cleared nodes that have new evidence against them, each with a sentence."""
        return self._standing().reopened

    @property
    def remarks(self) -> list[str]:
        """Sentences on the verdicts that do not stand in this graph."""
        return [NOTE + note for note in self._standing().notes]

    @property
    def held(self) -> np.ndarray:
        """For each node of the graph, whether it is on hold."""
        ids = [id_ for id_, status in self._file.statuses("node").items() if status.held]
        nodes = self._learning.places.of_nodes(ids)
        held = np.zeros(self.graph.n_nodes, bool)
        held[nodes[nodes >= 0]] = True
        return held

    @property
    def notes(self) -> dict[int, str]:
        """The note of each node that has one, by position."""
        notes = {id_: status.note for id_, status in self._file.statuses("node").items() if status.note}
        nodes = self._learning.places.of_nodes(notes).tolist()
        return {at: note for at, note in zip(nodes, notes.values(), strict=True) if at >= 0}

    @property
    def flagged(self) -> np.ndarray:
        """For each node: its verdict, or else a flag from the model or, as at the start, the learner."""
        marks = self.marks
        return np.where(marks < 0, self.case.flagged | self._raised.mask, marks == 1)

    @property
    def new(self) -> np.ndarray:
        """For each node of the graph, whether it is an open alert that `since` lacks, or is reopened."""
        is_open, new = self.flagged & (self.marks < 0), np.zeros(self.graph.n_nodes, bool)
        if self._since is not None:
            new = self._since.news(np.arange(len(new)), is_open, self._learning.scored.latest)
        new[list(self.reopened)] = True
        return new

    def clue(self, position: int) -> Clue:
        """What in the verdicts has moved the node at this position up the queue: its `text` and `events`."""
        with self._lock, threads(self.model.n_jobs):
            clue = self._raised.clues.get(position) if self.marks[position] < 0 else None
            return clue or self._queue().clue(position)

    @property
    def result(self) -> Result:
        """The nodes under review, scored and flagged in the light of the verdicts so far."""
        with self._lock, threads(self.model.n_jobs):
            result = self.case.result
            if verdicts := self._all_verdicts():
                self._last_queue = None  # since learning marks the features anew
                result = re_ranked(result, self.graph, self._learning.learn(verdicts, self.nodes))
            return narrowed(result, self.nodes)

    def position(self, node: Any) -> int:
        """Where a node stands in the graph's arrays.

        Parameters
        ----------
        node : id

        Returns
        -------
        int

        Examples
        --------
        >>> import oddnode
        >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
        >>> review = oddnode.Review(oddnode.Auto().fit(graph), graph)
        >>> str(graph.ids[review.position("acct-0001")])
        'acct-0001'
        """
        return int(self.graph.positions([node])[0])

    def _from_elsewhere(self, verdicts: Verdicts) -> Verdicts:
        """Without those on nodes that came from the verdict file, where they can still be taken back."""
        copies = {
            id_
            for id_ in verdicts.nodes.keys() & self._file.statuses("node")
            if verdicts.nodes[id_].time in [seconds_of(entry.time) for entry in self._file.history(id_)]
        }
        nodes = {id_: verdict for id_, verdict in verdicts.nodes.items() if id_ not in copies}
        return Verdicts(nodes, verdicts.events)

    def _all_verdicts(self) -> Verdicts:
        return self._earlier | self._file.verdicts()

    @cached_property
    def _raised(self) -> _Raised:
        """What the learner flags by the verdicts at the start, and why. This is too slow to repeat."""
        verdicts = self._at_start
        counts = (sum(each.anomalous for each in own.values()) for own in (verdicts.nodes, verdicts.events))
        if max(counts) < ENOUGH:
            return _Raised(np.zeros(self.graph.n_nodes, bool), {})
        with self._lock, threads(self.model.n_jobs):
            ranking = self._learning.learn(verdicts)
        clues = {clue.node: clue for clue in ranking.clues if ranking.raised[clue.node]}
        return _Raised(ranking.raised, clues)

    def _standing(self) -> Standing:
        with self._lock:
            version = self.version
            if self._last_standing is None or self._last_standing[0] != version:
                self._last_standing = version, self._learning.standing(self._all_verdicts())
            return self._last_standing[1]

    def _queue(self) -> Queue:
        """Notes and holds teach nothing, so they leave the queue as it is."""
        now, raised = self._standing(), self._raised.mask
        if self._last_queue is None:
            warm_up(self._learning)
        if self._last_queue is None or not now.teaches_as(self._last_queue[0]):
            self._last_queue = now, Queue(self._learning, self.nodes, now, raised)
        return self._last_queue[1]
