"""The pass over a whole log, and over new rows as they arrive."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddnode.detectors.auto.habits.portrait import portrait
from oddnode.detectors.auto.habits.reading import ENDS, End, Log, Rows, lists_of, rows_of
from oddnode.detectors.auto.habits.summary import DETAIL, N_SIZES, PAST, STREAMS, Peers, judge
from oddnode.detectors.auto.habits.words import Words
from oddnode.engine.scratch import allocate
from oddnode.engine.workers import in_background, map_ranges, thread_count
from oddnode.graph import Events
from oddnode.kernels.ordering import group_by_node
from oddnode.matrices import frozen
from oddnode.storage import Tree

ODD = np.log(20)  # the surprise from which an event is worth words
_EVENTS_PER_TASK = 1 << 16


@dataclass(frozen=True)
class Judged:
    """New rows' scores and flags, and for each the node whose habit it broke most."""

    scores: np.ndarray
    flagged: np.ndarray
    suspects: np.ndarray
    by_target: np.ndarray  # whether that node is the target
    details: Callable[
        [End, np.ndarray], np.ndarray
    ]  # of some rows, which are worked out again when asked for
    words: Words

    def reasons(self, positions: np.ndarray) -> list[str]:
        texts = {}
        for end, rows in zip(
            ENDS, (positions[~self.by_target[positions]], positions[self.by_target[positions]]), strict=True
        ):
            if len(rows):
                details = self.details(end, rows)
                texts |= {
                    row: self.words.run(rows[at : at + 1], details[at : at + 1], end)
                    for at, row in enumerate(rows.tolist())
                }
        return [texts[row] for row in positions.tolist()]


class Habits:
    """A model's norms at work. `norms["line"]` is the surprise for its source that flags an event."""

    def __init__(self, norms: Tree) -> None:
        self.norms = norms
        self.peers = {end: Peers(**norms[end]) for end in ENDS}

    @property
    def layout(self) -> str:
        """Equal for two models if one can continue the other's summaries."""
        norms = self.norms
        meaning = PAST.descr, norms["day"], list(norms["categories"]), norms["links"], norms["priced_by"]
        return f"{zlib.crc32(repr(meaning).encode()):08x}"

    def judge(self, rows: Rows, summaries: np.ndarray, keys: np.ndarray) -> Judged:
        """Score rows in order of arrival, and add each to the `summaries` of its ends, which are SUMMARYs.

        A summary knows its counterparties by their `keys`, which must be the same in every batch.
        """
        log, n_rows = Log(rows, self.norms), len(rows.sources)
        nodes = dict(zip(ENDS, (rows.sources, rows.targets), strict=True))
        short_keys, pasts = (keys >> np.uint64(34)).astype(np.int32), summaries.view(PAST)
        pasts_before = pasts.view(np.uint8).copy()

        def run(end: End, chosen: np.ndarray, pasts: np.ndarray, details: np.ndarray) -> np.ndarray:
            actions = log.actions(chosen, end)
            places = np.where(actions.nodes < 0, -1, 2 * actions.nodes + np.int32(ENDS.index(end)))
            partners = np.where(actions.partners < 0, -1, short_keys[actions.partners])
            return judge(actions._replace(nodes=places, partners=partners), self.peers[end], pasts, details)

        def over_line(end: End) -> np.ndarray:
            """A node's rows are taken together, while its summary is in the processor's cache."""
            order, evidence = np.empty(n_rows, np.int32), np.empty(n_rows, np.float32)
            group_by_node(frozen(nodes[end], np.int32), np.zeros(len(keys) + 1, np.int64), order)
            evidence[order] = run(end, order, pasts, np.zeros(1, DETAIL))
            return evidence - self.norms["line"]

        def details_of(end: End, wanted: np.ndarray) -> np.ndarray:
            chosen = np.flatnonzero(np.isin(nodes[end], nodes[end][wanted]))
            details = np.zeros(len(chosen) + 1, DETAIL)
            run(end, chosen, pasts_before.copy().view(PAST), details)
            return details[np.searchsorted(chosen, wanted)]

        calls = [partial(over_line, end) for end in ENDS]
        sent, received = (
            in_background(calls, min(thread_count(), 2))
            if n_rows > _EVENTS_PER_TASK
            else (call() for call in calls)
        )
        received = np.minimum(-np.logaddexp(0, -received), -1e-3)  # under even odds, in the same order
        log_odds, by_target = np.maximum(sent, received), received > sent
        suspects = np.where(by_target, rows.targets, rows.sources)
        return Judged(
            np.logaddexp(0, log_odds), log_odds > 0, suspects, by_target, details_of, Words(rows, self.norms)
        )

    def evidence(self, events: Events, end: End) -> Iterator[tuple[np.ndarray | slice, np.ndarray]]:
        """Some whole nodes' rows at a time, with the evidence against each as this end sees it."""
        starts, order = lists_of(events, end)
        task = partial(_judge_range, Log(events, self.norms), self.peers[end], end, starts, order)
        done = 0
        for evidence in map_ranges(task, len(events), _EVENTS_PER_TASK, "Learning habits"):
            places, done = slice(done, done + len(evidence)), done + len(evidence)
            yield (places if order is None else order[places]), evidence

    def replay(self, log: Log, rows: np.ndarray | slice, end: End) -> tuple[np.ndarray, np.ndarray]:
        """The evidence and details of these rows, which are all that some nodes had up to some moment."""
        actions = log.actions(rows, end)
        details = np.zeros(len(actions.nodes) + 1, DETAIL)
        return judge(actions, self.peers[end], np.zeros(1, PAST), details), details[:-1]

    def features(self, events: Events) -> dict[str, np.ndarray]:
        """Named measures for each row, from it and earlier events alone. NaN where one does not apply."""
        log, names = Log(events, self.norms), Words(events, self.norms).measures
        features: dict[str, np.ndarray] = {}
        for end, who in zip(ENDS, ("source", "target"), strict=True):
            starts, order = lists_of(events, end)
            for start in range(0, max(len(events), 1), _EVENTS_PER_TASK):
                rows = _rows_in_range(starts, order, start, min(start + _EVENTS_PER_TASK, len(events)))
                evidence, details = self.replay(log, rows, end)
                for name, values in _named(details, names, who):
                    if name not in features:
                        features[name] = allocate(len(events), np.float32)
                    features[name][rows] = np.where(evidence > -np.inf, values, np.nan)
        return features

    def reasons(self, events: Events, rows: np.ndarray) -> Iterator[tuple[int, int, str]]:
        """Each of these rows that is odd for its source or, failing that, its target: with that node, and how."""
        log, words = Log(events, self.norms), Words(events, self.norms)
        for end, nodes in zip(ENDS, (events.sources, events.targets), strict=True):
            for node in np.unique(nodes[rows]).tolist():
                history = rows_of(events, np.array([node]), end)
                places = np.flatnonzero(np.isin(history, rows[nodes[rows] == node]))
                evidence, details = self.replay(log, history[: places[-1] + 1], end)
                for at in places[evidence[places] > ODD].tolist():
                    yield (
                        int(history[at]),
                        node,
                        words.run(history[at : at + 1], details[at : at + 1], end),
                    )
                rows = np.setdiff1d(rows, history[places[evidence[places] > ODD]])

    def usual(self, events: Events, node: int, without: Sequence[int] | np.ndarray = ()) -> list[str]:
        """A node's habit in words, `without` the rows that broke it. Links count only if it has nothing else."""
        log, texts = Log(events, self.norms), []
        for end in ENDS:
            rows = rows_of(events, np.array([node]), end)
            actions = log.actions(rows, end)
            counts = (actions.nodes >= 0) & ~np.isin(rows, without)
            rows = rows[counts & (actions.streams == actions.streams[counts].min(initial=STREAMS))]
            texts += [portrait(events, rows, end, self.norms["has_clock"])] if len(rows) else []
        return texts


def _named(details: np.ndarray, names: dict[int, str], who: str) -> Iterator[tuple[str, np.ndarray]]:
    for at, name in names.items():
        yield f"{name} against the {who}'s habit", details["measures"][:, at]
        if at < N_SIZES:
            yield f"{who}'s {name}", details["sizes"][:, at]
    yield f"break with the {who}'s habits", details["own"]
    yield f"{who}'s run of odd events", details["runs"].sum(axis=1)
    yield f"{who}'s earlier events", details["earlier"]


def _rows_in_range(starts: np.ndarray, order: np.ndarray | None, start: int, stop: int) -> np.ndarray | slice:
    """Those of the nodes whose events start in this range."""
    places = slice(*starts[np.searchsorted(starts, [start, stop])].tolist())
    return places if order is None else order[places]


def _judge_range(
    log: Log, peers: Peers, end: End, starts: np.ndarray, order: np.ndarray | None, start: int, stop: int
) -> np.ndarray:
    actions = log.actions(_rows_in_range(starts, order, start, stop), end)
    return judge(actions, peers, np.zeros(1, PAST), np.zeros(1, DETAIL))
