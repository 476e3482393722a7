"""MIDAS: bursts in a stream of events."""

from typing import Any

import numpy as np

from oddnode.detectors.base import Detector
from oddnode.detectors.flags import outlier_fence
from oddnode.detectors.result import Evidence, narrowed
from oddnode.detectors.settings import setting
from oddnode.graph import Graph
from oddnode.kernels import kernel
from oddnode.matrices import Matrix

_MINUTE = 60
_COUNTER = np.dtype([(name, np.float64) for name in ("recent", "history", "statistic", "tick")])
_NO_TIMES = "MIDAS finds bursts in time, and this graph has no times. Every score is 0."


class MIDAS(Detector):
    """Scores each event by how far its pair, source or target is from its usual number of events per tick.

    Bhatia, Liu, Hooi, Yoon, Shin and Faloutsos, "Real-Time Anomaly Detection in Edge Streams", TKDD 2022.

    The test is a chi-squared statistic of recent against earlier events, and the score is log(1 + statistic).
    MIDAS-F keeps a burst out of the history, so that it does not become usual. MIDAS-R counts every event.
    Counts are kept in count-min sketches, whose hashes follow the seed. Ticks that hold no events are
    skipped. Amounts and attributes play no part.

    Adaptation: a node scores as its highest event. Events at one time are taken in order of their source.

    Examples
    --------
    >>> import oddnode
    >>> steady = {"source": ["ann"] * 9, "target": ["bob"] * 9, "time": range(9)}
    >>> burst = {"source": ["cyd"] * 9, "target": ["dan"] * 9, "time": [0] + [8] * 8}
    >>> graph = oddnode.read_graph([steady, burst])
    >>> graph.ids[oddnode.MIDAS().fit(graph).result_.order[:2]].tolist()
    ['cyd', 'dan']
    """

    variant: str = setting("F", choices=("F", "R"), doc="MIDAS-F, which filters, or MIDAS-R.")
    tick: float | None = setting(
        None, low=1e-9, doc="A tick's length. By default a minute (60) between dates, or else one step."
    )
    decay: float = setting(0.5, high=1, doc="The share of the recent count that outlasts a tick: α.")
    burst: float = setting(1000.0, low=1, doc="The statistic from which MIDAS-F filters a count out: θ.")
    hashes: int = setting(2, low=1, high=16, doc="The rows of each sketch.")
    buckets: int = setting(1024, low=1, high=2**26, doc="The counters in each row. More blur fewer nodes.")

    reads_events = True

    def _fit(self, graph: Graph, features: Matrix) -> Evidence:
        scores, event_scores = self._scores(graph)
        self.state_["line"] = outlier_fence(scores)
        return self._evidence(scores, event_scores)

    def _score(self, graph: Graph, features: Matrix, nodes: np.ndarray) -> Evidence:
        return narrowed(self._evidence(*self._scores(graph)), nodes)

    def _evidence(self, scores: np.ndarray, event_scores: np.ndarray | None) -> Evidence:
        if event_scores is None:
            return Evidence(scores, notes=(_NO_TIMES,))
        return Evidence(scores, event_scores=event_scores, event_flagged=event_scores > self.state_["line"])

    def _scores(self, graph: Graph) -> tuple[np.ndarray, np.ndarray | None]:
        """Those of the nodes, and of the events if they have times."""
        scores, events = np.zeros(graph.n_nodes), graph.events
        if events is None or events.times is None:
            return scores, None
        order = np.argsort(events.times, kind="stable")[: np.count_nonzero(~np.isnan(events.times))]
        periods = np.floor(events.times[order] / (self.tick or (_MINUTE if events.dated else 1)))
        ticks = np.cumsum(np.diff(periods, prepend=-np.inf) > 0)
        sources, targets = (ends[order].astype(np.uint64) for ends in (events.sources, events.targets))
        random, in_order = np.random.default_rng(self.seed_), np.zeros(len(order))
        buckets = np.uint64(self.buckets)  # beside a signed integer, the hashes would turn into floats
        rule = self.variant == "F", float(self.decay), float(self.burst)
        for keys in (sources, targets, sources << 32 | targets):
            factors = random.integers(2**64, size=self.hashes, dtype=np.uint64) | 1
            cells = np.column_stack([(keys * factor >> 32) * buckets >> 32 for factor in factors])
            sketch = np.zeros((self.hashes, self.buckets), _COUNTER)
            raise_to_bursts(cells, ticks, sketch, *rule, in_order)
        highest = np.zeros(len(events))
        highest[order] = in_order
        event_scores = np.log1p(highest)
        for ends in (events.sources, events.targets):
            np.maximum.at(scores, ends, event_scores)
        return scores, event_scores

    def _memory(self, graph: Graph, n_features: int) -> float:
        return (
            32 * self.hashes * self.buckets
            + (80 + 16 * self.hashes) * len(graph.events or ())
            + 50 * graph.n_nodes
        )


@kernel
def raise_to_bursts(
    cells: np.ndarray,
    ticks: np.ndarray,
    sketch: np.ndarray,
    filters: bool,
    decay: float,
    burst: float,
    highest: np.ndarray,
) -> None:
    """Count each event in its cell of each row of the sketch, and raise its `highest` to its statistic."""
    for event, tick in enumerate(ticks):
        recent = history = np.inf
        for row in range(len(sketch)):
            counter = sketch[row, cells[event, row]]
            _catch_up(counter, tick, filters, decay, burst)
            counter.recent += 1
            counter.history += 0 if filters else 1
            recent, history = min(recent, counter.recent), min(history, counter.history)
        gap = recent * tick - history - (recent if filters else 0)
        statistic = gap * gap / (history * (tick - 1)) if history > 0 and tick > 1 else 0.0
        for row in range(len(sketch)):
            sketch[row, cells[event, row]].statistic = statistic
        highest[event] = max(highest[event], statistic)


@kernel
def _catch_up(counter: Any, tick: int, filters: bool, decay: float, burst: float) -> None:
    """End all ticks since the counter's last use at once, where the paper visits it at each."""
    n_ticks = tick - counter.tick
    if n_ticks == 0:
        return
    if filters and counter.statistic < burst:  # the recent count joins at the end of each tick, as it fades
        counter.history += counter.recent * (n_ticks if decay == 1 else (1 - decay**n_ticks) / (1 - decay))
    elif filters:  # the history grows by its own mean
        counter.history *= (tick - 1) / (counter.tick - 1)
    counter.recent *= decay**n_ticks
    counter.tick = tick
