"""The pass over a whole log, and over new rows as they arrive."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddnode.detectors.auto.habits.norms import rows_of
from oddnode.detectors.auto.habits.reading import ENDS, End, Log, Rows
from oddnode.detectors.auto.habits.summary import DETAIL, N_SIZES, PAST, Peers, judge
from oddnode.detectors.auto.habits.words import Words
from oddnode.engine.workers import in_background, map_ranges, thread_count
from oddnode.graph import Events
from oddnode.storage import Tree

_EVENTS_PER_TASK = 1 << 16


@dataclass(frozen=True)
class Judged:
    """New rows' scores and flags, and for each the node whose habit it broke most."""

    scores: np.ndarray
    flagged: np.ndarray
    suspects: np.ndarray
    by_target: np.ndarray  # whether that node is the target
    details: dict[End, np.ndarray]
    words: Words

    def reasons(self, positions: np.ndarray) -> list[str]:
        ends = [ENDS[is_target] for is_target in self.by_target[positions].tolist()]
        rows = np.asarray(positions).reshape(-1, 1)
        return [
            self.words.episode(row, self.details[end][row], end) for row, end in zip(rows, ends, strict=True)
        ]


class Habits:
    """A model's norms at work. `norms["lines"]` has, for each end, the evidence that flags an event."""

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
        details = {end: np.zeros(n_rows + 1, DETAIL) for end in ENDS}

        short_keys = (keys >> np.uint64(34)).astype(np.int32)

        def over_line(end: End) -> np.ndarray:
            actions = log.actions(slice(None), end)
            places = np.where(actions.nodes < 0, -1, 2 * actions.nodes + np.int32(ENDS.index(end)))
            partners = np.where(actions.partners < 0, -1, short_keys[actions.partners])
            actions = actions._replace(nodes=places, partners=partners)
            evidence = judge(actions, self.peers[end], summaries.view(PAST), details[end])
            return evidence - self.norms["lines"][end]

        calls = [partial(over_line, end) for end in ENDS]
        sent, received = (
            in_background(calls, min(thread_count(), 2))
            if n_rows > _EVENTS_PER_TASK
            else (call() for call in calls)
        )
        log_odds, by_target = np.maximum(sent, received), received > sent
        suspects = np.where(by_target, rows.targets, rows.sources)
        return Judged(
            np.logaddexp(0, log_odds), log_odds > 0, suspects, by_target, details, Words(rows, self.norms)
        )

    def evidence(self, events: Events, end: End) -> Iterator[tuple[np.ndarray | slice, np.ndarray]]:
        """Some whole nodes' rows at a time, with the evidence against each as this end sees it."""
        starts = events.sent_starts if end == "sent" else events.received_starts
        order = None if end == "sent" else events.by_target
        task = partial(_judge_range, Log(events, self.norms), self.peers[end], end, starts, order)
        done = 0
        for evidence in map_ranges(task, len(events), _EVENTS_PER_TASK, "Learning habits"):
            places, done = slice(done, done + len(evidence)), done + len(evidence)
            yield (places if order is None else order[places]), evidence

    def replay(self, log: Log, rows: np.ndarray, end: End) -> tuple[np.ndarray, np.ndarray]:
        """The evidence and details of these rows, which are all that some nodes had up to some moment."""
        details = np.zeros(len(rows) + 1, DETAIL)
        details["measures"] = np.nan
        return judge(log.actions(rows, end), self.peers[end], np.zeros(1, PAST), details), details[:-1]

    def features(self, events: Events) -> dict[str, np.ndarray]:
        """Named measures for each row, from that event and earlier ones alone. NaN where one does not apply."""
        log, names, features = Log(events, self.norms), Words(events, self.norms).measures, {}
        for end, who, order in (
            ("sent", "source", np.arange(len(events))),
            ("received", "target", events.by_target),
        ):
            evidence, details = self.replay(log, order, end)
            own = {name: details["measures"][:, at] for at, name in names.items()}
            own |= {
                f"{name}, in itself": details["sizes"][:, at] for at, name in names.items() if at < N_SIZES
            }
            columns = {
                f"{name} against the {who}'s habit": values
                for name, values in own.items()
                if "itself" not in name
            }
            columns |= {f"{who}'s {name[:-11]}": values for name, values in own.items() if "itself" in name}
            columns |= {
                f"break with the {who}'s habits": details["own"],
                f"{who}'s run of odd events": details["run"],
            }
            columns[f"{who}'s earlier events"] = details["earlier"]
            for name, values in columns.items():
                features[name] = np.full(len(events), np.nan, np.float32)
                features[name][order] = np.where(np.isfinite(evidence), values, np.nan)
        return features

    def reasons(self, events: Events, rows: np.ndarray) -> Iterator[tuple[int, int, str]]:
        """Each of these rows that is odd for its source or, failing that, its target: with that node, and how."""
        log, words = Log(events, self.norms), Words(events, self.norms)
        for end, nodes in zip(ENDS, (events.sources, events.targets), strict=True):
            for node in np.unique(nodes[rows]).tolist():
                history = rows_of(events, np.array([node]), end)
                places = np.flatnonzero(np.isin(history, rows[nodes[rows] == node]))
                evidence, details = self.replay(log, history[: places[-1] + 1], end)
                for at in places[evidence[places] > 0].tolist():
                    yield (
                        int(history[at]),
                        node,
                        words.episode(history[at : at + 1], details[at : at + 1], end),
                    )
                rows = np.setdiff1d(rows, history[places[evidence[places] > 0]])

    def usual(self, events: Events, node: int) -> list[str]:
        """A node's habit in words."""
        words = Words(events, self.norms)
        return [text for end in ENDS if (text := words.usual(rows_of(events, np.array([node]), end), end))]


def _judge_range(
    log: Log, peers: Peers, end: End, starts: np.ndarray, order: np.ndarray | None, start: int, stop: int
) -> np.ndarray:
    """The nodes whose events start in this range."""
    places = slice(*starts[np.searchsorted(starts, [start, stop])].tolist())
    actions = log.actions(places if order is None else order[places], end)
    return judge(actions, peers, np.zeros(1, PAST), np.zeros(1, DETAIL))
