"""Events in an investigator's words."""

import re
from collections.abc import Sequence

import numpy as np

from oddnode.detectors.auto.timeline import Timeline
from oddnode.graph import Events, Graph
from oddnode.graph.events import Relation
from oddnode.spelling import LONGEST_NAME, clip, counted, on_calendar, spell, spell_money

_MONEY = re.compile("am(oun)?t|value|price|sum|total|pay|paid|cost|spend|usd|eur", re.IGNORECASE)
_NAMED = 3  # of a list, as many as are read at a glance
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))


def name_of(graph: Graph, node: int) -> str:
    return clip(graph.display_name(int(node)), LONGEST_NAME)


def is_payment(events: Events, row: int) -> bool:
    """Whether an event's amount is money, and not bytes or miles."""
    return is_money(events.relations[events.relation_codes[row]])


def is_money(relation: Relation) -> bool:
    return bool(relation.currency or _MONEY.search(relation.amount or ""))


def names_of(graph: Graph, nodes: Sequence[int]) -> str:
    """Such as "ann, bob, cyd and 4 more"."""
    named = ", ".join(name_of(graph, node) if node >= 0 else "cash" for node in nodes[:_NAMED])
    return named + (f" and {len(nodes) - _NAMED:,} more" if len(nodes) > _NAMED else "")


def how_many(events: Events, rows: np.ndarray) -> str:
    """Such as "6 payments" or "6 events"."""
    return counted(len(rows), "payment" if is_payment(events, rows[0]) else "event")


def money(events: Events, row: int, amount: float | None = None) -> str:
    """The amount of this event, or another amount in its currency."""
    assert events.amounts is not None
    currency = events.relations[events.relation_codes[row]].currency
    return spell_money(events.amounts[row] if amount is None else amount, currency)


def total_of(timeline: Timeline, rows: np.ndarray) -> str:
    """The sum of these events, in the currency of the first."""
    events = timeline.events
    is_mixed = len({events.relations[code].currency for code in np.unique(events.relation_codes[rows])}) > 1
    total = timeline.worth(rows).sum()
    return (
        f"about {money(events, rows[0], float(f'{total:.2g}'))}"
        if is_mixed
        else money(events, rows[0], total)
    )


def between(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def within(events: Events, span: float) -> str:
    """Such as "within 3 hours", rounded up so that it is true."""
    if span <= 0:
        return "with the same time stamp"
    if not events.dated:
        return f"within {counted(int(np.ceil(span)), 'step')}"
    unit, seconds = next((pair for pair in _UNITS if span >= 2 * pair[1]), _UNITS[-1])
    return f"within {counted(int(np.ceil(span / seconds)), unit)}"


def span_of(events: Events, rows: np.ndarray) -> str:
    """The same for the time from the first of these events to the last."""
    assert events.times is not None
    return within(events, float(np.ptp(events.times[rows])))


def moment(events: Events, row: int) -> str:
    assert events.times is not None
    time = float(events.times[row])
    if events.dated and (dated := on_calendar(time)):
        return dated.date().isoformat()
    return f"step {spell(time, 12)}"
