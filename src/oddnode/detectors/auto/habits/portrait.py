"""A node's habit in words, to show beside what broke it."""

import numpy as np

from oddnode.detectors.auto.clock import SECONDS_A_DAY, time_of_day
from oddnode.detectors.auto.habits.reading import End
from oddnode.detectors.auto.scales import SEVERAL
from oddnode.graph import Events
from oddnode.spelling import clip, counted, spell_money


def portrait(events: Events, rows: np.ndarray, end: End, has_clock: bool) -> str:
    """What these events, which one node sent or received, are mostly like."""
    facts = [f"{end} {counted(len(rows), 'event')}", _amounts(events, rows)]
    for name, (codes, levels) in events.categories.items():
        counts = np.bincount(codes[rows][codes[rows] >= 0], minlength=1)
        if len(levels) > 1 and 2 * counts.max() > counts.sum():
            facts.append(f"{clip(name)} {clip(levels[counts.argmax()])} in {counts.max() / counts.sum():.0%}")
    if has_clock and events.times is not None and len(rows) >= SEVERAL:
        early, late = np.quantile(events.times[rows] % SECONDS_A_DAY, [0.1, 0.9])
        facts.append(f"mostly from {time_of_day(early)} to {time_of_day(late)}")
    return "; ".join(filter(None, facts))


def _amounts(events: Events, rows: np.ndarray) -> str:
    """In the node's commonest currency."""
    if events.amounts is None or not len(rows := rows[np.isfinite(events.amounts[rows])]):
        return ""
    commonest = np.bincount(events.relation_codes[rows]).argmax()
    sizes = np.abs(events.amounts[rows[events.relation_codes[rows] == commonest]])
    currency = events.relations[commonest].currency
    if len(sizes) < SEVERAL:
        return " and ".join(spell_money(size, currency) for size in sizes)
    middle, high = (spell_money(size, currency) for size in np.quantile(sizes, [0.5, 0.9], method="higher"))
    return f"half up to {middle}, nine in ten up to {high}"
