"""What a detector found, as plain data. Reasons, groups and alerts are all read from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np


class Finding(NamedTuple):
    """One kind of evidence at one node."""

    node: int  # a position in the graph
    kind: str  # the name of its part of the score
    strength: float  # what it adds to the node's score
    flags: bool  # whether it is enough for a flag
    text: str  # a clause for the node's reason
    events: np.ndarray  # the rows of `graph.events` behind it; those of a chain are in the order of its path
    start: float = np.nan  # the times of the first and last of them
    end: float = np.nan
    group: int = -1  # shared by the findings of nodes that act together


@dataclass(frozen=True)
class Findings:
    """The fields of many findings as columns, in order of node and then of falling strength.

    Finding i rests on the rows `events[event_starts[i]:event_starts[i + 1]]`.
    """

    nodes: np.ndarray
    kinds: list[str]
    strengths: np.ndarray
    flags: np.ndarray
    texts: list[str]
    events: np.ndarray
    event_starts: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, findings: Sequence[Finding] = ()) -> Self:
        found = sorted(findings, key=lambda finding: (finding.node, -finding.strength))
        return cls(
            nodes=np.array([each.node for each in found], np.int32),
            kinds=[each.kind for each in found],
            strengths=np.array([each.strength for each in found], np.float32),
            flags=np.array([each.flags for each in found], bool),
            texts=[each.text for each in found],
            events=np.concatenate([np.empty(0), *(each.events for each in found)]).astype(np.int32),
            event_starts=np.cumsum([0, *(len(each.events) for each in found)]),
            starts=np.array([each.start for each in found], np.float64),
            ends=np.array([each.end for each in found], np.float64),
            groups=np.array([each.group for each in found], np.int32),
        )

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, at: int) -> Finding:
        return Finding(
            int(self.nodes[at]),
            self.kinds[at],
            float(self.strengths[at]),
            bool(self.flags[at]),
            self.texts[at],
            self.events[self.event_starts[at] : self.event_starts[at + 1]],
            float(self.starts[at]),
            float(self.ends[at]),
            int(self.groups[at]),
        )

    def at(self, node: int) -> list[Finding]:
        """Those of the node at this position, strongest first."""
        return [self[at] for at in range(*np.searchsorted(self.nodes, np.array([node, node + 1], np.int32)))]

    def latest(self, n_nodes: int) -> np.ndarray:
        """For each node, when the evidence that flags it ends, or NaN."""
        latest = np.full(n_nodes, np.nan)
        np.fmax.at(latest, self.nodes[self.flags], self.ends[self.flags])
        return latest

    def __iter__(self) -> Iterator[Finding]:
        return (self[at] for at in range(len(self)))


def period(times: np.ndarray | None, rows: Sequence[int] | np.ndarray) -> tuple[float, float]:
    """The times of the first and last of these events, or NaN."""
    if times is None or not len(rows):
        return np.nan, np.nan
    own = times[np.asarray(rows)]
    return float(np.fmin.reduce(own)), float(np.fmax.reduce(own))
