"""Repeated amounts: a sum that is split into like payments, as to stay under a reporting limit."""

from functools import partial

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.evidence.pass_through import SAME
from oddnode.detectors.auto.evidence.wording import how_many, money, name_of
from oddnode.detectors.auto.scales import NEAREST, SOON
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.auto.timeline import LEVELS_PER_E, Side, scan_statistic, timed_entries
from oddnode.detectors.result import Sign
from oddnode.kernels import kernel
from oddnode.storage import Tree

_BAND = LEVELS_PER_E // 10  # levels: like amounts are within 10% of each other
_FEWEST = 4  # payments that make a habit
_LARGE = 0.75  # the share of amounts that are too small to be worth splitting, as a daily lunch is

# A node's like amounts run from the level `low` to `high`, with one `partner` or, if that is -1, with any.
_REPEATS = np.dtype([("surprise", "f4"), ("low", "i4"), ("high", "i4"), ("partner", "i4")])


class RepeatedAmount(Kind):
    name, meaning = "repeated_amount", "repeats payments of about the same amount"

    def applies(self) -> bool:
        return self.scene.has_times and self.scene.has_amounts

    def measure(self, state: Tree) -> dict[str, Measure]:
        timeline = self.scene.timeline
        searches = {"like_amounts": _like_amounts, "split_payments": _split_payments}
        self.found = {
            name: timeline.each_node(partial(search, timeline.sent, timeline.amount_cdf), "Comparing amounts")
            for name, search in searches.items()
        }
        like, split = self.found["like_amounts"]["surprise"], self.found["split_payments"]["surprise"]
        activity = timeline.sent.counts
        return {
            "like_amounts": self.scene.pattern(like, activity),  # which honest payers of wages have too
            "split_payments": self.scene.pattern(split, activity),
        }

    def describe(self, node: int) -> Sign | None:
        timeline = self.scene.timeline
        surprise, low, high, partner = self.found[self.strongest(node)][node].item()
        events, entries = timeline.events, timeline.sent.of(node)
        if not surprise > 0 or events.amounts is None:
            return None
        alike = (entries["level"] >= low) & (entries["level"] <= high)
        rows = entries["row"][alike & ((entries["partner"] == partner) | (partner < 0))]
        sizes = np.abs(events.amounts[rows])
        least, most = money(events, rows[sizes.argmin()]), money(events, rows[sizes.argmax()])
        amount = least if least == most else f"{least} to {most}"
        whom = f", all to {name_of(self.scene.graph, partner)}" if partner >= 0 else ""
        return Sign(f"repeated amount: sent {how_many(events, rows)} of {amount}{whom}", rows)


@kernel
def _like_amounts(side: Side, amount_cdf: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Each node's most crowded band of large amounts. A fixed price paid to one payee counts once."""
    found = np.zeros(stop - start, _REPEATS)
    for node in range(start, stop):
        entries, best = side.entries[side.starts[node] : side.starts[node + 1]], found[node - start]
        best.partner = -1
        if len(entries) < _FEWEST:
            best.surprise = np.nan
            continue
        prices = np.empty(len(entries), np.int64)
        for at, entry in enumerate(entries):
            prices[at] = np.int64(entry.level) << 32 | entry.partner
        prices.sort()
        count = 0
        for at, price in enumerate(prices):
            if price >= 0 and (at == len(prices) - 1 or price != prices[at + 1]):
                prices[count] = price >> 32
                count += 1
        first = 0
        for last in range(_FEWEST - 1, count):
            while prices[last] - prices[first] > _BAND:
                first += 1
            if last - first + 1 >= _FEWEST and amount_cdf[prices[last]] > _LARGE:
                share = amount_cdf[prices[last] + 1] - amount_cdf[min(prices[first], prices[last] - SAME)]
                surprise = scan_statistic(last - first, count - 1, share)  # the first opens the band
                if surprise > best.surprise:
                    best.surprise, best.low, best.high = surprise, prices[first], prices[last]
    return found


@kernel
def _split_payments(side: Side, amount_cdf: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The surprise of all payments that soon repeat an earlier one's counterparty and, about, its amount."""
    found = np.zeros(stop - start, _REPEATS)
    for node in range(start, stop):
        entries, repeats, best = timed_entries(side, node), found[node - start], 0.0
        repeats.surprise = 0 if len(entries) > 1 else np.nan
        total = 0.0
        for at, entry in enumerate(entries):
            # Repeats fade as time passes, so that a commute is none.
            total = max(total - _FEWEST / SOON * (entry.early - entries[max(at - 1, 0)].early), 0)
            for earlier in entries[max(at - NEAREST, 0) : at][::-1]:
                delay = entry.late - earlier.early
                if delay > SOON:
                    break
                low, high = min(earlier.level, entry.level), max(earlier.level, entry.level)
                if earlier.partner == entry.partner and low >= 0 and high - low <= _BAND:
                    as_close = amount_cdf[high + 1] - amount_cdf[min(low, high - SAME)]
                    surprise = -np.log(max(len(entries) ** 2 * delay / side.days * as_close, 1e-9))
                    total += max(surprise, 0)
                    repeats.surprise = max(total, repeats.surprise)
                    if surprise > best:
                        best, repeats.partner = surprise, entry.partner
                        repeats.low, repeats.high = high - _BAND, low + _BAND
                    break
    return found
