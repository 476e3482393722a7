"""Waking: a node that was silent for weeks and then is very busy, as a dormant account that was sold."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.custom import unless_custom
from oddnode.detectors.auto.evidence.wording import how_many, moment, span_of
from oddnode.detectors.auto.fusion import FALSE_DISCOVERY_RATE
from oddnode.detectors.auto.scales import CLOSE, LIFT, SEVERAL, SOON
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import Side, or_empty, scan_statistic, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.spelling import counted
from oddnode.storage import Tree

_SILENCE = 42.0  # days that are looked back on: over a month, so that a monthly rhythm is no silence
_LEAST_SILENCE = 7.0  # days, where the log starts later than that: a weekend or a holiday is none either
_DORMANT_EVENTS = 2  # that a dormant node may have had, such as a fee and interest
_BATCH = 5 / 1440  # days, by the clock: events so near are one act, as a payroll is
_BUSY = 16  # events: a node with so many is seldom silent by chance, and more after waking add nothing

# A node's most surprising run starts at its entry `first`, and `soon` entries follow that within days.
_WAKING = np.dtype([("surprise", "f4"), ("first", "i4"), ("soon", "i4"), ("starts_late", "?")], align=True)


class Waking(Kind):
    name, meaning = "waking", "was dormant and then woke"

    def applies(self) -> bool:
        return self.scene.has_times

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline, self.times = self.scene.timeline, or_empty(self.scene.times)
        sent, received = self.sides = timeline.money  # since cash is a sign of life too
        found = timeline.each_node(partial(_wakings, sent, received, self.times, _BATCH * self.scene.day))
        measure = self.scene.pattern(found["surprise"], sent.counts + received.counts)
        measure.values[_newcomers(found, measure)] = 0
        return {self.name: unless_custom(measure, timeline, *self.sides)}

    def describe(self, node: int) -> Sign | None:
        events, entries = self.scene.timeline.events, _merged(*self.sides, node)
        surprises = _surprises(entries, self.times, _BATCH * self.scene.day)
        if not (strongest := surprises.max(initial=0)) > 0:
            return None
        days = entries["early"]
        starts = np.flatnonzero(surprises >= min(strongest, self.measures[self.name].least))
        spells = np.split(starts, np.flatnonzero(np.diff(days[starts]) > SOON) + 1)
        starts = np.array([spell[surprises[spell].argmax()] for spell in spells])
        stops = np.searchsorted(days, days[starts] + SOON, side="right")
        rows = [entries["row"][start:stop] for start, stop in zip(starts, stops, strict=True)]
        is_nearly = starts[-1] > 0 and days[starts[-1] - 1] > days[starts[-1]] - _SILENCE
        text = (
            f"{'nearly ' * bool(is_nearly)}dormant until {moment(events, rows[-1][0])}, "
            f"then {how_many(events, rows[-1])} {span_of(events, rows[-1])}"
        )
        if len(rows) > 1:
            text += f", after {counted(len(rows) - 1, 'earlier waking')}"
        return Sign(text, np.concatenate(rows))


def _newcomers(found: np.ndarray, measure: Measure) -> np.ndarray:
    """The nodes beyond chance that have no past, and may well be new and busy.

    The log's newcomers are taken to start at the paces of the other nodes. The busiest suspects are no
    newcomers if these would account for few of them, as in Benjamini and Hochberg's procedure.
    """
    assert measure.activity is not None
    is_judged, is_suspect = ~np.isnan(measure.values), measure.values > measure.least
    is_busy = is_judged & (measure.activity >= _BUSY)
    n_newcomers = is_judged.sum() * np.sum(found["starts_late"] & is_busy) / max(is_busy.sum(), 1)
    suspects = np.flatnonzero(is_suspect & (found["first"] <= _DORMANT_EVENTS))
    suspects = suspects[np.argsort(-found["soon"][suspects], kind="stable")]
    paces = np.sort(found["soon"][is_judged & ~is_suspect & ~found["starts_late"]])
    share_as_busy = 1 - np.searchsorted(paces, found["soon"][suspects]) / (len(paces) + 1)
    are_few = n_newcomers * share_as_busy <= FALSE_DISCOVERY_RATE * np.arange(1, len(suspects) + 1)
    return suspects[np.flatnonzero(are_few).max(initial=-1) + 1 :]


@kernel
def _wakings(
    sent: Side, received: Side, times: np.ndarray, batch: float, start: int, stop: int
) -> np.ndarray:
    """A node that mostly receives has none: a new page or shop is woken by its visitors."""
    found = np.zeros(stop - start, _WAKING)
    for node in range(start, stop):
        waking, n_sent = found[node - start], len(timed_entries(sent, node))
        waking.surprise = np.nan
        if not SEVERAL <= n_sent + len(timed_entries(received, node)) <= LIFT * n_sent:
            continue
        entries = _merged(sent, received, node)
        surprises, first = _surprises(entries, times, batch), 0
        for at, surprise in enumerate(surprises):
            first = at if surprise > surprises[first] else first
        waking.surprise, waking.first = surprises[first], first
        waking.starts_late = entries[0].early >= _LEAST_SILENCE
        for entry in entries[first + 1 :]:
            waking.soon += entry.early - entries[first].early <= SOON
    return found


@kernel
def _merged(sent: Side, received: Side, node: int) -> np.ndarray:
    """What a node sent and received, in order of time."""
    outs, ins = timed_entries(sent, node), timed_entries(received, node)
    entries, n_out = np.empty(len(outs) + len(ins), outs.dtype), 0
    for at in range(len(entries)):
        n_in = at - n_out
        is_out = n_in == len(ins) or (n_out < len(outs) and outs[n_out].early <= ins[n_in].early)
        entries[at] = outs[n_out] if is_out else ins[n_in]
        n_out += is_out
    return entries


@kernel
def _surprises(entries: np.ndarray, times: np.ndarray, batch: float) -> np.ndarray:
    """For each entry, how unlikely the acts from it on are after such a silence. The first is not counted."""
    surprises, oldest = np.zeros(len(entries)), 0
    for first, woke in enumerate(entries):
        while entries[oldest].early < woke.early - _SILENCE:
            oldest += 1
        n_before, silence, count = first - oldest, min(woke.early, _SILENCE), 0
        if n_before > _DORMANT_EVENTS or silence < _LEAST_SILENCE:
            continue
        for at in range(first + 1, len(entries)):
            entry, previous = entries[at], entries[at - 1]
            if entry.early - woke.early > SOON or count == _BUSY:
                break
            is_repeat = entry.partner == previous.partner and entry.early - previous.early <= CLOSE
            has_clock = entry.late - entry.early <= CLOSE
            if not is_repeat and not (has_clock and times[entry.row] - times[previous.row] < batch):
                count, span = count + 1, max(entry.late - woke.early, 1)  # a day, as dates have it
                surprise = scan_statistic(count, count + n_before, span / (span + silence))
                surprises[first] = max(surprises[first], surprise)
    return surprises
