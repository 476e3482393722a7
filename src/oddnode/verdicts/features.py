"""What the learner reads of nodes: evidence, activity and attributes, and their means over neighbours."""

from functools import partial

import numpy as np

from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.kernels.ranks import neighbour_means
from oddnode.storage import Tree
from oddnode.verdicts.activity import activity
from oddnode.verdicts.ranks import ATTRIBUTE, Named, Ranks
from oddnode.verdicts.scored import Attributes, Scored
from oddnode.verdicts.trails import Money, Trails

NEAR, FAR = "near ", "far "
CONFIRMED = [f"{NEAR}confirmed", f"{FAR}confirmed", "money from confirmed", "shared by confirmed"]
CLEARED = [f"{NEAR}cleared", f"{FAR}cleared"]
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
        self.ranks = np.hstack([self.ranks, near, far, np.ones((n, len(CONFIRMED + CLEARED)), np.uint8)])
        self.names = [hops + name for hops in ("", NEAR, FAR) for name in self.cuts] + CONFIRMED + CLEARED

    def mark(self, marks: np.ndarray, confirmed_events: np.ndarray) -> Trails:
        """Take in the verdicts: the trails from the confirmed, and the chance of walking to a judged node."""
        confirmed, cleared = np.flatnonzero(marks == 1), np.flatnonzero(marks == 0)
        trails = Trails(self._money, confirmed, confirmed_events)
        columns = (*self._meetings(confirmed), trails.downstream, trails.shared, *self._meetings(cleared))
        contacts = self.ranks[:, -len(columns) :]
        contacts[:] = 1
        for column, chances in enumerate(columns):
            nodes = np.flatnonzero(chances > 0)
            logs = np.log(chances[nodes].clip(_FAINTEST, 1))
            contacts[nodes, column] = 255.5 - 254 * logs / np.log(_FAINTEST)
        return trails

    def neighbours(self, nodes: np.ndarray) -> np.ndarray:
        """Those of each of these nodes in turn."""
        return self.graph.edges.indices[self.graph.edges.entries(nodes)[1]]

    def _meetings(self, judged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For every node, the chance that one random step reaches one of these, and that two do."""
        degrees = self.graph.degrees
        near = self._spread(judged, np.ones(len(judged)))
        between = np.flatnonzero(near > 0)
        between = between[degrees[between] <= _HUB]
        far = self._spread(between, near[between] / degrees[between])
        # Leave out the walks that return to a node, which would give its own verdict away.
        via = degrees[self.neighbours(judged)]
        np.subtract.at(far, np.repeat(judged, degrees[judged]), (via <= _HUB) / via)
        for sums in (near, far):
            nodes = np.flatnonzero(sums > 0)
            sums[nodes] /= degrees[nodes]
        return near, far

    def _spread(self, nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For every node, the sum of the values of its neighbours among `nodes`."""
        each = np.repeat(values, self.graph.degrees[nodes])
        return np.bincount(self.neighbours(nodes), each, self.graph.n_nodes).astype(np.float64, copy=False)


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
