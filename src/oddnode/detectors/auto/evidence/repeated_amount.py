"""Repeated amounts: a sum that is split into like payments, as to stay under a reporting limit."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.wording import between, how_many, money, names_of, span_of, total_of
from oddnode.detectors.auto.flows.passages import places_of
from oddnode.detectors.auto.scales import CLOSE, LONG
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import CASH, LEVELS, LEVELS_PER_E, STANDING, Side, timed_entries
from oddnode.detectors.result import Sign
from oddnode.engine.workers import NODES_PER_TASK, gather
from oddnode.kernels import kernel
from oddnode.storage import Tree

_STEP = LEVELS_PER_E // 20  # levels: a band starts every 5%,
_WIDTH = 3  # and is this many steps wide, so that one holds any amounts within 10% of each other
_AROUND = 15  # steps on each side of a band: amounts within a factor of two, which show the node's habit
_MOST_REPEATS = 10  # that count, so that a slight excess over hundreds of payments adds up to nothing
_LARGE = 0.75  # the share of amounts that are too small to be worth splitting, as a daily lunch is

# The entries of a node in one band, from `first` to `last`.
_RUN = np.dtype(
    [(name, "i4") for name in ("node", "band", "first", "last", "count", "repeats")] + [("surprise", "f4")]
)


class RepeatedAmount(Kind):
    name, meaning = "repeated_amount", "repeats payments of about the same amount"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline, measures, self.found = self.scene.timeline, {}, {}
        sides = {"like_amounts": timeline.money[0]}
        if timeline.has_cash:
            sides["like_deposits"] = timeline.money[1]
        for name, side in sides.items():
            task = partial(_runs, side, timeline.amount_cdf, name == "like_deposits")
            runs = gather(task, timeline.n_nodes, NODES_PER_TASK, "Comparing amounts")
            strongest = np.where(side.counts > 1, 0, np.nan)
            np.maximum.at(strongest, runs["node"], runs["surprise"])
            measures[name] = self.scene.pattern(strongest, None)  # a run does not grow with activity
            self.found[name] = side, runs, runs["node"].copy()
        return measures

    def describe(self, node: int) -> Sign | None:
        timeline, which = self.scene.timeline, self.strongest(node)
        side, runs, nodes = self.found[which]
        own = runs[places_of(nodes, node)]
        if not len(own):
            return None
        entries, best = side.of(node), own[own["surprise"].argmax()]
        is_told = np.zeros(len(entries), bool)
        # The strongest run, and those that are no chance either. Runs in bands that overlap are one.
        for run in (best, *own[own["surprise"] > min(best["surprise"], self.measures[which].least) / 2]):
            span = slice(run["first"], run["last"] + 1)
            steps = entries["level"][span] // _STEP - run["band"]
            is_in = (steps >= 0) & (steps < _WIDTH) & (entries["tie"][span] & STANDING == 0)
            if which == "like_deposits":
                is_in &= entries["partner"][span] == CASH
            is_told[span] |= is_in & ~(is_in & is_told[span]).any()
        events, rows = timeline.events, entries["row"][is_told]
        worth = timeline.worth(rows)
        amounts = between(money(events, rows[worth.argmin()]), money(events, rows[worth.argmax()]))
        partners = list(dict.fromkeys(entries["partner"][is_told].tolist()))
        did = "deposited" if which == "like_deposits" else "sent"
        where = "in cash" if partners == [CASH] else f"to {names_of(self.scene.graph, partners)}"
        text = (
            f"repeated amount: {did} {how_many(events, rows)} of {amounts}, "
            f"{total_of(timeline, rows)} in all, {where} {span_of(events, rows)}"
        )
        return Sign(text, rows)


@kernel
def _runs(side: Side, cdf: np.ndarray, only_cash: bool, start: int, stop: int) -> np.ndarray:
    """The runs of like amounts. Each repeat adds to its band's run, for as long as repeats keep coming."""
    found, filled = np.empty(_WIDTH * (side.starts[stop] - side.starts[start]) // 2, _RUN), 0
    runs, sizes = np.zeros(LEVELS // _STEP, _RUN), np.zeros(LEVELS // _STEP, np.int32)
    for node in range(start, stop):
        entries = timed_entries(side, node)
        for entry in entries:
            sizes[entry.level // _STEP] += 1
        for at, entry in enumerate(entries):
            if entry.level < 0 or entry.tie & STANDING or (only_cash and entry.partner != CASH):
                continue
            for band in range(entry.level // _STEP - _WIDTH + 1, entry.level // _STEP + 1):
                run = runs[band]
                # How many of the node's events since the last in this band would be in it by chance.
                chance = (at - run.last) * (cdf[(band + _WIDTH) * _STEP] - cdf[band * _STEP])
                # A repeat counts only if it is rarer than the typical one of chance, at 1 / e.
                if run.count and (chance > 1 / np.e or entry.early - entries[run.last].early > LONG):
                    filled = _close(run, entries, sizes, cdf, found, filled)
                if not run.count:
                    run.node, run.band, run.first, run.repeats, run.surprise = node, band, at, 0, 0
                elif _is_split(entries[run.last], entry, cdf):
                    run.repeats, run.surprise = run.repeats + 1, run.surprise - np.log(chance * np.e)
                run.last, run.count = at, run.count + 1
        for entry in entries:
            for band in range(entry.level // _STEP - _WIDTH + 1, entry.level // _STEP + 1):
                if runs[band].count:
                    filled = _close(runs[band], entries, sizes, cdf, found, filled)
        for entry in entries:
            sizes[entry.level // _STEP] = 0
    return found[:filled].copy()  # since a view would keep room for every event


@kernel
def _is_split(earlier: np.record, later: np.record, cdf: np.ndarray) -> bool:
    """Whether two like amounts may be parts of one sum. Equal ones are a price, unless they are in cash."""
    if earlier.partner == later.partner and later.early - earlier.early <= CLOSE:
        return True
    is_price = earlier.level == later.level and later.partner != CASH
    return cdf[later.level + 1] > _LARGE and not is_price


@kernel
def _close(
    run: np.record, entries: np.ndarray, sizes: np.ndarray, cdf: np.ndarray, found: np.ndarray, filled: int
) -> int:
    """End a run, and add it to `found` unless the node's other amounts in and around the band explain it."""
    count, run.count = run.count, 0
    if run.repeats < 2:  # two like payments are a common slip
        return filled
    # A run that lasts is its own precedent.
    span = entries[run.last].early - entries[run.first].early
    own = count * min(LONG / max(span - LONG, 1e-9), 1)
    lift = 1.0
    for reach in (0, _AROUND):
        low, high, others = run.band - reach, run.band + _WIDTH + reach, -own - 1  # once is no habit
        for step in range(low, high):
            others += sizes[step]
        lift = max(lift, others / (len(entries) - own + 1) / (cdf[high * _STEP] - cdf[low * _STEP]))
    run.surprise = (run.surprise / run.repeats - np.log(lift)) * min(run.repeats, _MOST_REPEATS)
    if run.surprise <= 0:
        return filled
    found[filled] = run
    return filled + 1
