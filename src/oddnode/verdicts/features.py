"""What the learner reads of nodes: evidence, activity and attributes, and their means over neighbours."""

from functools import partial

import numpy as np

from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.kernels.ranks import meeting_chances, neighbour_means
from oddnode.storage import Tree
from oddnode.verdicts.activity import activity
from oddnode.verdicts.ranks import ATTRIBUTE, Named, Ranks
from oddnode.verdicts.scored import Attributes, Scored
from oddnode.verdicts.trails import Money, Trails

NEAR, FAR = "near ", "far "
CONFIRMED = [f"{NEAR}confirmed", f"{FAR}confirmed", "money from confirmed", "shared by confirmed"]
CLEARED = [f"{NEAR}cleared", f"{FAR}cleared"]
_MARKED = CONFIRMED + CLEARED  # the last columns
_HUB = 1 << 10  # to share a neighbour with more neighbours than this means nothing
_FAINTEST = 1e-3  # the chance of meeting a judged node that has the rank 1. Certainty has 255.
_MOST_TYPES = 32


class Features(Ranks):
    """A row for each node. The last columns say how close the judged nodes are, and change with `mark`."""

    def __init__(self, scored: Scored, cuts: Tree | None = None) -> None:
        self.graph, self.attributes, self._money = scored.graph, scored.attributes(), Money(scored.graph)
        n, edges = self.graph.n_nodes, self.graph.edges
        super().__init__(node_columns(scored, self.attributes), n, cuts)
        near = gather(partial(neighbour_means, *edges, self.ranks), n, NODES_PER_TASK)
        far = gather(partial(neighbour_means, *edges, near), n, NODES_PER_TASK)
        self.ranks = np.hstack([self.ranks, near, far, np.ones((n, len(_MARKED)), np.uint8)])
        self.names = [hops + name for hops in ("", NEAR, FAR) for name in self.cuts] + _MARKED
        self._judged = [np.empty(0, np.int64)] * 2  # the confirmed and the cleared, as last marked
        self._written: dict[str, np.ndarray] = {}

    def mark(self, marks: np.ndarray, confirmed_events: np.ndarray) -> Trails:
        """Take in the verdicts: the trails from the confirmed, and the chance of walking to a judged node."""
        confirmed, cleared = np.flatnonzero(marks == 1), np.flatnonzero(marks == 0)
        trails = Trails(self._money, confirmed, confirmed_events)
        self._write(CONFIRMED[2:], (trails.downstream, trails.shared))
        for side, (names, judged) in enumerate(((CONFIRMED[:2], confirmed), (CLEARED, cleared))):
            if not np.array_equal(judged, self._judged[side]):  # most verdicts change only one side
                self._write(names, meeting_chances(*self.graph.edges, judged, _HUB))
                self._judged[side] = judged
        return trails

    def neighbours(self, nodes: np.ndarray) -> np.ndarray:
        """Those of each of these nodes in turn."""
        return self.graph.edges.indices[self.graph.edges.entries(nodes)[1]]

    def _write(self, names: list[str], columns: tuple[np.ndarray, ...]) -> None:
        """Rank these chances. Only the cells that change are written, since a column's lie far apart."""
        for name, chances in zip(names, columns, strict=True):
            nodes, ranks = np.flatnonzero(chances > 0), np.ones(len(chances), np.uint8)
            ranks[nodes] = 255.5 - 254 * np.log(chances[nodes].clip(_FAINTEST, 1)) / np.log(_FAINTEST)
            changed = np.flatnonzero(ranks != self._written.get(name, 1))
            self.ranks[changed, _MARKED.index(name) - len(_MARKED)] = ranks[changed]
            self._written[name] = ranks


def node_columns(scored: Scored, attributes: Attributes) -> Named:
    """A node's own values, by name."""
    graph = scored.graph
    yield "score", scored.scores
    yield from ((f"part {name}", values) for name, values in scored.parts.items())
    yield from ((f"measure {name}", values) for name, values in scored.measures.items())
    yield "degree", graph.degrees
    yield from activity(graph)
    if graph.types is not None and 1 < len(graph.type_names) <= _MOST_TYPES:
        yield from ((f"type {name}", graph.types == code) for code, name in enumerate(graph.type_names))
    yield from ((f"{ATTRIBUTE}{at}", values) for at, values in enumerate(attributes.vectors.T))
