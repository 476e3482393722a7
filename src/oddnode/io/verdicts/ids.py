"""How the id in a verdict finds its node or its events. Every source of verdicts matches ids this way."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from oddnode.graph import Graph
from oddnode.io.ids import maybe_untidy, tidy_id
from oddnode.io.schema import names
from oddnode.spelling import on_calendar

_TO = " > "  # between the ends, in the id of an event that has none of its own


def as_in_graph(graph: Graph, ids: Iterable[str], column: str = "") -> list[str]:
    """Each id as the graph spells it, which may be "user_id 7" for a 7 in the `column` of that name."""
    spelt = list(ids)
    if not len(absent := np.flatnonzero(graph.locate(spelt) < 0).tolist()):
        return spelt
    own = set(map(str, graph.ids.tolist()))
    untidy = {tidy_id(node): node for node in sorted(maybe_untidy(own))}
    prefixes = (f"{column} ", f"{names.type_named(column)} ") if column else ()
    for at in absent:
        tidy = tidy_id(spelt[at])
        forms = (tidy, untidy.get(tidy), *(prefix + tidy for prefix in prefixes))
        spelt[at] = next((form for form in forms if form in own), None) or spelt[at]
    return spelt


def event_ids(graph: Graph, rows: np.ndarray) -> list[str]:
    """The user's own id for each of these events or, lacking one, its ends, time and amount.

    A row's number would not do, since it names another event in next week's file.
    """
    assert graph.events is not None
    own = graph.events.origins(rows)[2].tolist()
    return [tidy_id(id_) or _described(graph, row) for id_, row in zip(own, rows.tolist(), strict=True)]


def has_own_ids(graph: Graph) -> bool:
    """Whether the user gave any events an id."""
    provenance = None if graph.events is None else graph.events.provenance
    return provenance is not None and provenance.id_places is not None


def locate_events(graph: Graph, ids: Iterable[str]) -> dict[str, list[int]]:
    """For each id that names events of the graph, their rows. Rows may share an id."""
    wanted, found = set(ids), defaultdict(list)
    if (events := graph.events) is None or not wanted:
        return {}
    for row, id_ in enumerate(events.origins(slice(None))[2].tolist() if has_own_ids(graph) else ()):
        if id_ and (tidy := tidy_id(id_)) in wanted:
            found[tidy].append(row)
    sources = graph.locate(
        {id_[: to.start()] for id_ in wanted - found.keys() for to in re.finditer(_TO, id_)}
    )
    for source in sources[sources >= 0].tolist():
        for row in events.sent(source).tolist():
            if (described := _described(graph, row)) in wanted:
                found[described].append(row)
    return dict(found)


def _described(graph: Graph, row: int) -> str:
    events = graph.events
    assert events is not None
    words = [f"{graph.ids[events.sources[row]]}{_TO}{graph.ids[events.targets[row]]}"]
    if events.times is not None:
        time = float(events.times[row])
        moment = on_calendar(time) if events.dated else None
        words.append(f"at {moment.isoformat() if moment else time}")
    if events.amounts is not None:
        words.append(f"for {events.amounts[row]}")
    return " ".join(words)


class Places:
    """Where ids stand in one graph. Each is looked for only once, however often the verdicts change."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._nodes, self._events = graph, dict[str, int](), dict[str, list[int]]()

    def of_nodes(self, ids: Collection[str]) -> np.ndarray:
        """Their positions, or -1."""
        new = [id_ for id_ in ids if id_ not in self._nodes]
        self._nodes.update(zip(new, self._graph.locate(new).tolist(), strict=True))
        return np.array([self._nodes[id_] for id_ in ids], np.int64)

    def of_events(self, ids: Collection[str]) -> list[list[int]]:
        """The rows of each, if it has any."""
        new = [id_ for id_ in ids if id_ not in self._events]
        self._events |= {id_: [] for id_ in new} | locate_events(self._graph, new)
        return [self._events[id_] for id_ in ids]

    def name_events(self, rows: np.ndarray) -> list[str]:
        """The ids of these rows, which then need no search of the whole log."""
        ids = event_ids(self._graph, rows)
        for id_, row in zip(ids, rows.tolist(), strict=True):
            self._events[id_] = sorted({row, *self._events.get(id_, ())})
        return list(dict.fromkeys(ids))
