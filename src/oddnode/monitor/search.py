"""What habits, rules and patterns found, as sightings: one list for each set of nodes that act together."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from oddnode.detectors.auto.habits import Judged
from oddnode.detectors.findings import Finding
from oddnode.detectors.result import RULE, Result
from oddnode.graph import Graph
from oddnode.monitor.alerts import OPEN_DAYS, Sighting, is_reported
from oddnode.monitor.roster import View
from oddnode.monitor.rows import Rows
from oddnode.monitor.state import State
from oddnode.spelling import clip

HABIT = "habit"
# A flag needs even odds. A watcher looks every day and takes nothing back, so evidence that hovers at that
# line would cross it sooner or later. An alert needs 3 to 1: a tail holds three of the longest patterns.
ALERT = float(np.log1p(3))
_MOST_DESCRIBED = 2000  # events of a batch that get words of their own, which take far longer than a score


def broken_habits(
    rows: Rows, judged: Judged, flagged: np.ndarray, day: float
) -> tuple[list[Sighting], dict[int, str]]:
    """One for each strong spell of these flagged events at a node, and the reason of each event."""
    if not len(flagged):
        return [], {}
    spells = [flagged[spell] for spell in _spells(judged.suspects[flagged], rows.times[flagged], day)]
    peaks = [int(spell[judged.scores[spell].argmax()]) for spell in spells]
    described = np.union1d(peaks, flagged[np.argsort(-judged.scores[flagged])[:_MOST_DESCRIBED]])
    texts = dict(zip(described.tolist(), judged.reasons(described), strict=True))
    sightings, reasons = [], dict[int, str]()
    for spell, peak, story in zip(spells, peaks, judged.stories(np.array(peaks)), strict=True):
        node = rows.nodes[judged.suspects[peak]]
        if judged.scores[peak] >= ALERT:
            sightings.append(Sighting(node, HABIT, float(judged.scores[peak]), story, spell))
        reasons |= dict.fromkeys(spell.tolist(), f"one of a spell of odd events, at its worst: {texts[peak]}")
    return sightings, reasons | texts


def is_allowed(view: View, rows: Rows, flagged: np.ndarray, suspects: np.ndarray) -> np.ndarray:
    """Which of these flagged events an allowance for habits silences."""
    allowed = np.zeros(len(flagged), bool)
    for kind, nodes, until in view.graph.allowances:
        if kind == HABIT:
            at_node = np.isin(view.graph.locate(rows.nodes[at] for at in suspects.tolist()), nodes)
            allowed |= at_node & (rows.times[flagged] < until)
    return allowed


def rule_reason(name: str) -> str:
    return f"rule “{clip(name)}”"


def rule_hits(view: View, score: float, day: float) -> Iterator[list[Sighting]]:
    """What the rules select. A node that is selected as such is sighted with all of its events."""
    graph, rows = view.graph, view.rows
    for rule in graph.rules:
        by_event = rule.events >= 0
        nodes, events = [rule.nodes[by_event]], [rule.events[by_event]]
        for node in rule.nodes[~by_event].tolist():
            events.append(own := _events_at(graph, node))
            nodes.append(np.full(len(own), node))
        at, positions = np.concatenate(nodes), view.positions[np.concatenate(events)]
        for spell in _spells(at, rows.times[positions], day):
            name = str(graph.ids[at[spell[0]]])
            yield [Sighting(name, RULE, score, rule_reason(rule.name), positions[spell], rule.name)]


def patterns(state: State, view: View, result: Result) -> Iterator[list[Sighting]]:
    """The findings that flag, in the order in which they began."""
    groups: dict[tuple[str, int], list[Sighting]] = defaultdict(list)
    for node in np.flatnonzero(result.flagged).tolist():
        for found in _flagging(result.findings.at(node)):
            name, score = str(view.graph.ids[node]), float(result.scores[node])
            sighting = Sighting(name, found.kind, score, found.text, view.positions[found.events])
            groups[found.kind, found.group if found.group >= 0 else ~node].append(sighting)
    strong = [group for group in groups.values() if max(each.score for each in group) >= ALERT]
    fresh = [group for group in strong if _is_fresh(state, view.rows, group)]
    yield from sorted(fresh, key=lambda group: view.rows.serials[_positions(group)].min(initial=2**62))


def _flagging(findings: list[Finding]) -> list[Finding]:
    """Where only the sum of a node's findings flags it, the strongest stands for them."""
    return [found for found in findings if found.flags] or findings[:1]


def _is_fresh(state: State, rows: Rows, group: list[Sighting]) -> bool:
    """Whether a pattern holds an event that no search has seen, or is recent and news about some node.

    An old one can stand out anew after a refit, or because what explained it has left the tail.
    """
    positions, facts = _positions(group), state.facts
    serial = int(rows.serials[positions].max(initial=0))
    if serial > facts.swept_events or not serial:
        return True
    is_recent = np.nanmax(rows.times[positions]) >= facts.swept_clock - OPEN_DAYS * facts.day
    own_serials = [(each.node, int(rows.serials[each.positions].max(initial=0))) for each in group]
    return is_recent and not all(is_reported(state, node, own) for node, own in own_serials)


def _positions(group: list[Sighting]) -> np.ndarray:
    return np.concatenate([sighting.positions for sighting in group])


def _events_at(graph: Graph, node: int) -> np.ndarray:
    assert graph.events is not None
    return np.union1d(graph.events.sent(node), graph.events.received(node))


def _spells(nodes: np.ndarray, times: np.ndarray, day: float) -> list[np.ndarray]:
    """The runs of one node's events in which an alert would stay open, by the time at which they start."""
    if not len(nodes):
        return []
    order = np.lexsort((times, nodes))
    breaks = (np.diff(nodes[order]) != 0) | (np.diff(times[order]) > OPEN_DAYS * day)
    return sorted(
        np.split(order, np.flatnonzero(breaks) + 1), key=lambda spell: np.nan_to_num(times[spell[0]])
    )
