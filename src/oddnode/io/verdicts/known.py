"""Verdicts by id, as plain data. This is what every source of verdicts is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import nan
from typing import NamedTuple, Self

from oddnode.io.verdicts.log import Decision, seconds_of


class Verdict(NamedTuple):
    """A judgement on one node or event, with what it answered, so that later evidence can be told apart."""

    anomalous: bool
    evidence: dict[str, float] | None = None  # the strengths of the score and its parts; None stands for now
    time: float = nan  # when it became known: in seconds since 1970, or in the log's steps
    latest: float = nan  # when that evidence ended, in the log's time


@dataclass(frozen=True)
class Verdicts:
    """Verdicts on nodes and on events, each by id. An id may name nothing in the graph at hand."""

    nodes: dict[str, Verdict] = field(default_factory=dict)
    events: dict[str, Verdict] = field(default_factory=dict)
    replaced: tuple[tuple[str, Verdict], ...] = ()  # a table's earlier ones on nodes, in order of time
    withdrawn: tuple[str, ...] = ()  # the nodes whose verdicts a verdict file has taken back

    @classmethod
    def of(cls, decisions: Iterable[Decision]) -> Self:
        """From the decisions that stand in a verdict file."""
        verdicts = cls()
        for each in decisions:
            latest = nan if each.latest is None else each.latest
            by_id = verdicts.nodes if each.subject == "node" else verdicts.events
            by_id[each.node] = Verdict(bool(each.anomalous), each.evidence, seconds_of(each.time), latest)
        return verdicts

    def __len__(self) -> int:
        return len(self.nodes) + len(self.events)

    def __or__(self, later: "Verdicts") -> "Verdicts":
        return Verdicts(self.nodes | later.nodes, self.events | later.events)

    def without_times(self) -> "Verdicts":
        """For a log of steps, among which a date has no place."""

        def timeless(by_id: dict[str, Verdict]) -> dict[str, Verdict]:
            return {id_: verdict._replace(time=nan) for id_, verdict in by_id.items()}

        return Verdicts(timeless(self.nodes), timeless(self.events), withdrawn=self.withdrawn)

    def until(self, time: float) -> "Verdicts":
        """Those that were known by then. One without a time always was."""

        def known(by_id: Iterable[tuple[str, Verdict]]) -> dict[str, Verdict]:
            return {id_: verdict for id_, verdict in by_id if not verdict.time > time}

        return Verdicts(known([*self.replaced, *self.nodes.items()]), known(self.events.items()))
