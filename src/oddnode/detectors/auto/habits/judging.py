"""A model's norms at work: on a whole log, on chosen nodes, and on new rows."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from oddnode.detectors.auto.habits.arrivals import Judged
from oddnode.detectors.auto.habits.norms import norms_for, with_shares_of
from oddnode.detectors.auto.habits.portrait import portrait
from oddnode.detectors.auto.habits.reading import ENDS, End, Log, Rows, lists_of, rows_of
from oddnode.detectors.auto.habits.scoring import judge
from oddnode.detectors.auto.habits.summary import DETAIL, N_SIZES, PAST, STREAMS, Peers
from oddnode.detectors.auto.habits.words import ODD, Words
from oddnode.engine.scratch import allocate
from oddnode.engine.workers import map_ranges
from oddnode.graph import Events
from oddnode.storage import Tree

_EVENTS_PER_TASK = 1 << 16


class Habits:
    """`norms["line"]` is the surprise for its source that flags an event."""

    def __init__(self, norms: Tree) -> None:
        self.norms = norms
        self.peers = {end: Peers(**norms[end]) for end in ENDS}

    @property
    def layout(self) -> str:
        """Equal for two models if one can continue the other's summaries."""
        norms = self.norms
        meaning = PAST.descr, norms["day"], list(norms["categories"]), norms["links"], norms["priced_by"]
        return f"{zlib.crc32(repr(meaning).encode()):08x}"

    def judge(self, rows: Rows, summaries: np.ndarray, keys: np.ndarray, fashion: np.ndarray) -> Judged:
        """Score rows in order of arrival, and add each to the SUMMARYs of its ends and to the one FASHION."""
        return Judged(rows, summaries, keys, fashion, self.norms, self.peers)

    def evidence(self, events: Events, end: End) -> Iterator[tuple[np.ndarray | slice, np.ndarray]]:
        """Some whole nodes' rows at a time, with the evidence against each as this end sees it."""
        starts, order = lists_of(events, end)
        task = partial(_judge_range, Log(events, self.norms), self.peers[end], end, starts, order)
        done = 0
        for evidence in map_ranges(task, len(events), _EVENTS_PER_TASK, "Learning habits"):
            places, done = slice(done, done + len(evidence)), done + len(evidence)
            yield (places if order is None else order[places]), evidence

    def replay(self, log: Log, history: np.ndarray, end: End) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The evidence and details of one node's rows, a stretch at a time, since a hub's would not fit."""
        past = np.zeros(1, PAST)
        for start in range(0, len(history), _EVENTS_PER_TASK):
            yield self._in_detail(log, history[start : start + _EVENTS_PER_TASK], end, past)

    def replay_at(
        self, log: Log, history: np.ndarray, end: End, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same at only these places in the history, which are in order."""
        stretches, offsets = np.divmod(places, _EVENTS_PER_TASK)
        picked = [
            (evidence[offsets[stretches == at]], details[offsets[stretches == at]])
            for at, (evidence, details) in enumerate(self.replay(log, history[: places[-1] + 1], end))
        ]
        evidence, details = zip(*picked, strict=True)
        return np.concatenate(evidence), np.concatenate(details)

    def features(self, events: Events) -> dict[str, np.ndarray]:
        """Named measures for each row, from it and earlier events alone. NaN where one does not apply."""
        log, names = Log(events, self.norms), Words(events, self.norms).measures
        features: dict[str, np.ndarray] = {}
        for end, who in zip(ENDS, ("source", "target"), strict=True):
            starts, order = lists_of(events, end)
            for start in range(0, max(len(events), 1), _EVENTS_PER_TASK):
                rows = _rows_in_range(starts, order, start, min(start + _EVENTS_PER_TASK, len(events)))
                evidence, details = self._in_detail(log, rows, end, np.zeros(1, PAST))
                for name, values in _named(details, names, who):
                    if name not in features:
                        features[name] = allocate(len(events), np.float32)
                    features[name][rows] = np.where(evidence > -np.inf, values, np.nan)
        return features

    def reasons(self, events: Events, rows: np.ndarray) -> Iterator[tuple[int, int, str]]:
        """Each of these rows that is odd for its source or else its target, with that node and the words."""
        norms = with_shares_of(events, norms_for(events, self.norms))
        log, words = Log(events, norms), Words(events, norms)
        for end, nodes in zip(ENDS, (events.sources, events.targets), strict=True):
            for node in np.unique(nodes[rows]).tolist():
                history = rows_of(events, np.array([node]), end)
                places = np.flatnonzero(np.isin(history, rows[nodes[rows] == node]))
                evidence, details = self.replay_at(log, history, end, places)
                odd_rows = history[places[evidence > ODD]]
                for row, detail in zip(odd_rows.tolist(), details[evidence > ODD], strict=True):
                    yield row, node, words.run(np.array([row]), np.array([row]), np.array([detail]), end)
                rows = np.setdiff1d(rows, odd_rows)

    def usual(self, events: Events, node: int, without: Sequence[int] | np.ndarray = ()) -> list[str]:
        """A node's habit in words, `without` the rows that broke it. Links count if it has nothing else."""
        log, texts = Log(events, norms_for(events, self.norms)), []
        for end in ENDS:
            rows = rows_of(events, np.array([node]), end)
            actions = log.actions(rows, end)
            counts = (actions.nodes >= 0) & ~np.isin(rows, without)
            rows = rows[counts & (actions.streams == actions.streams[counts].min(initial=STREAMS))]
            texts += [portrait(events, rows, end, log.has_clock)] if len(rows) else []
        return texts

    def _in_detail(
        self, log: Log, rows: np.ndarray | slice, end: End, past: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        actions = log.actions(rows, end)
        details = np.zeros(len(actions.nodes) + 1, DETAIL)  # one more, since a single one is only scratch
        return judge(actions, self.peers[end], past, details), details[:-1]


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
