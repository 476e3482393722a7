"""What the learner reads of an event: its own row, its ends, and what they did strictly before it."""

from functools import cached_property

import numpy as np

from oddnode.graph import Graph
from oddnode.graph.events import FAILED, NO_SOURCE, NO_TARGET, REVERSAL, Events
from oddnode.io.schema.spellings import SECONDS_PER_DAY
from oddnode.matrices import dense
from oddnode.verdicts.ranks import Named
from oddnode.verdicts.scored import Scored

_WINDOWS = {"hour": 1 / 24, "day": 1, "week": 7}  # in days
_MOST_LEVELS = 16  # the commonest values of a category, which get a column each
_MOST_ATTRIBUTES = 32
_LATELY = 4  # events
_MARKS = {"failed": FAILED, "a reversal": REVERSAL, "paid in": NO_SOURCE, "taken out": NO_TARGET}


class History:
    """The events of each owner, such as a payer or a pair, in order of time."""

    def __init__(self, owners: np.ndarray, moments: np.ndarray, times: np.ndarray) -> None:
        self._moments, self._stride = moments, len(moments) + 1
        self._owners, codes = np.unique(owners, return_inverse=True)
        keys = codes * self._stride + np.searchsorted(moments, times)
        self.rows = np.argsort(keys, kind="stable")
        self._keys = keys[self.rows]

    def before(self, owners: np.ndarray, ticks: np.ndarray | int) -> np.ndarray:
        """The place in `rows` after each owner's events that are earlier than the moment with this number."""
        codes = np.searchsorted(self._owners, owners)
        is_known = self._owners[codes.clip(max=len(self._owners) - 1)] == owners
        return np.searchsorted(self._keys, codes * self._stride + ticks * is_known)

    def running(self, values: np.ndarray) -> np.ndarray:
        """For each place in `rows`, and the one after the last, the sum of the values before it."""
        return np.append(0, np.cumsum(np.nan_to_num(values[self.rows]), dtype=np.float64))


class Past:
    """For a log with times. A side is an end of an event, with the role in which its history is read."""

    def __init__(self, events: Events, day: float) -> None:
        assert events.times is not None
        self._events, self._day, self._times = events, day, events.times
        self._moments = np.unique(events.times[~np.isnan(events.times)])
        self._ticks = self._ticks_of(events.times)

    def columns(self) -> Named:
        sizes = self._sizes()
        if sizes is not None:
            yield "amount over the usual one", sizes
        window_ticks = {
            name: self._ticks_of(self._times - days * self._day) for name, days in _WINDOWS.items()
        }
        for side, (history, owners) in self._sides.items():
            first, stop = history.before(owners, 0), history.before(owners, self._ticks)
            is_new, last = stop == first, history.rows[stop - 1]
            yield f"earlier events {side}", stop - first
            yield f"days since the last event {side}", np.where(is_new, np.nan, self._days_since(last))
            yield (
                f"days since the first event {side}",
                np.where(is_new, np.nan, self._days_since(history.rows.take(first, mode="clip"))),
            )
            starts = {name: history.before(owners, ticks) for name, ticks in window_ticks.items()}
            yield from ((f"events {side} in the last {name}", stop - start) for name, start in starts.items())
            if sizes is None:
                continue
            totals = history.running(sizes)
            yield f"amount over the last one {side}", np.where(is_new, np.nan, sizes / sizes[last])
            for name, start in (
                ("", first),
                (" last day's", starts["day"]),
                (" last week's", starts["week"]),
            ):
                with np.errstate(divide="ignore", invalid="ignore"):
                    mean = (totals[stop] - totals[start]) / (stop - start)
                    yield f"amount over the{name} mean {side}", sizes / mean
                if name:
                    yield f"the{name} mean over the usual amount {side}", mean

    def contacts(self, confirmed: np.ndarray, cutoffs: np.ndarray) -> Named:
        """What the verdicts on events before each one's cutoff say of its ends."""
        ticks = np.minimum(self._ticks_of(cutoffs), self._ticks)
        for side, (history, owners) in self._sides.items():
            first, stop = history.before(owners, 0), history.before(owners, ticks)
            totals = history.running(confirmed)
            counts = totals[stop] - totals[first]
            places = np.maximum.accumulate(np.arange(len(confirmed)) * confirmed[history.rows])[stop - 1]
            yield f"confirmed events {side}", counts
            yield (
                f"confirmed among the last {_LATELY} {side}",
                totals[stop] - totals[np.maximum(stop - _LATELY, first)],
            )
            yield f"events since the last confirmed one {side}", np.where(counts, stop - 1 - places, np.nan)
            yield (
                f"days since the last confirmed one {side}",
                np.where(counts, self._days_since(history.rows[places]), np.nan),
            )

    @cached_property
    def _sides(self) -> dict[str, tuple[History, np.ndarray]]:
        sources, targets = self._events.sources.astype(np.int64), self._events.targets.astype(np.int64)
        pairs = sources << 32 | targets
        sent, received, between = (
            History(owners, self._moments, self._times) for owners in (sources, targets, pairs)
        )
        return {
            "sent by the source": (sent, sources),
            "received by the source": (received, sources),
            "sent by the target": (sent, targets),
            "received by the target": (received, targets),
            "between the two": (between, pairs),
        }

    def _sizes(self) -> np.ndarray | None:
        """Each amount over the geometric mean of the earlier ones in its currency."""
        if (amounts := self._events.amounts) is None:
            return None
        codes = self._events.relation_codes.astype(np.int64)
        logs = np.log(np.abs(amounts), out=np.full(len(amounts), np.nan), where=amounts != 0)
        history = History(codes, self._moments, self._times)
        first, stop = history.before(codes, 0), history.before(codes, self._ticks)
        totals, counts = history.running(logs), history.running(~np.isnan(logs))
        n_earlier = counts[stop] - counts[first]
        return np.exp(logs - np.where(n_earlier, (totals[stop] - totals[first]) / n_earlier.clip(1), logs))

    def _ticks_of(self, times: np.ndarray) -> np.ndarray:
        """The number of moments before each time. An event without a time has no past."""
        return np.where(np.isnan(times), 0, np.searchsorted(self._moments, times))

    def _days_since(self, rows: np.ndarray) -> np.ndarray:
        return (self._times - self._times[rows]) / self._day


def event_columns(scored: Scored, past: Past | None) -> Named:
    """Every value that depends on no verdict, by name."""
    graph, events = scored.graph, scored.graph.events
    assert events is not None
    yield from events.values.items()
    yield "event is within one node", events.sources == events.targets
    if events.amounts is not None:
        with np.errstate(invalid="ignore"):
            yield (
                "closing zeros of the amount",
                np.sum([events.amounts % 10**k == 0 for k in range(4)], axis=0),
            )
    if events.times is not None and events.dated:
        days = events.times / SECONDS_PER_DAY
        yield "hour of the day", days % 1 * 24
        yield "day of the week from Monday", (np.floor(days) + 3) % 7 + 1
    for name, (codes, levels) in events.categories.items():
        yield from _levels(name, codes, levels)
    kinds = [each.name if each.link else each.currency or each.amount or "plain" for each in events.relations]
    distinct, kind_of = np.unique(kinds, return_inverse=True)
    yield from _levels("kind of event", kind_of[events.relation_codes], distinct.tolist())
    if events.marks is not None:
        yield from ((f"event is {name}", events.marks & bit > 0) for name, bit in _MARKS.items())
    for end, nodes in (("source", events.sources), ("target", events.targets)):
        yield from _of_an_end(graph, end, nodes)
    yield from ((f"habit {name}", values) for name, values in scored.event_measures().items())
    if past:
        yield from past.columns()


def _of_an_end(graph: Graph, end: str, nodes: np.ndarray) -> Named:
    """Its type and attributes, but none that sums up its events, since those include later ones."""
    assert graph.events is not None
    if graph.types is not None:
        yield from _levels(f"{end}'s type", graph.types[nodes], graph.type_names)
    own = [(at, column) for at, column in enumerate(graph.columns) if not column.from_edges]
    for at, column in own if len(own) <= _MOST_ATTRIBUTES else ():
        name, values = f"{end}'s {column.name}", dense(graph.attributes[:, [at]])[nodes, 0]
        if column.kind == "category":
            yield from _levels(name, np.nan_to_num(values, nan=-1).astype(int), column.levels)
        elif column.kind == "date" and graph.events.dated and graph.events.times is not None:
            yield f"days since the {name}", graph.events.times / SECONDS_PER_DAY - values
        elif column.kind != "text":
            yield name, values


def _levels(name: str, codes: np.ndarray, levels: list[str] | tuple[str, ...]) -> Named:
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    for code in np.argsort(-counts, kind="stable")[: _MOST_LEVELS if len(levels) > 1 else 0].tolist():
        yield f"{name} is {levels[code]}", codes == code
