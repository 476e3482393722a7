"""The pass over new rows as they arrive, against summaries that are kept from batch to batch."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oddnode.detectors.auto.habits.fashion import follow
from oddnode.detectors.auto.habits.reading import ENDS, End, Log, Rows
from oddnode.detectors.auto.habits.scoring import judge
from oddnode.detectors.auto.habits.summary import DETAIL, PAST, Peers
from oddnode.detectors.auto.habits.words import Words, run_around
from oddnode.engine.workers import in_background, thread_count
from oddnode.kernels.ordering import group_by_node
from oddnode.matrices import frozen
from oddnode.storage import Tree

_ROWS_FOR_TWO_THREADS = 1 << 14
_REACH = 256  # events of a node on each side in which its run is sought, so that a flood costs no more
_KEY_BITS = 30  # that a summary keeps of a key, so that it plus 2 still fits an int32


class Judged:
    """New rows' `scores` and `flagged`, and in `suspects` the node whose habit each broke most.

    Making one adds the rows to the `summaries` of their ends, and to the log's one `fashion`. A summary knows
    its counterparties by their `keys`, which must be the same in every batch.
    """

    def __init__(
        self,
        rows: Rows,
        summaries: np.ndarray,
        keys: np.ndarray,
        fashion: np.ndarray,
        norms: Tree,
        peers: dict[End, Peers],
    ) -> None:
        self._log, self._words, self._peers = Log(rows, norms), Words(rows, norms), peers
        self._recent_shares = follow(fashion, self._log)
        self._nodes = dict(zip(ENDS, (rows.sources, rows.targets), strict=True))
        self._keys = (keys >> np.uint64(64 - _KEY_BITS)).astype(np.int32)
        self._before = summaries.view(np.uint8).copy()
        calls = [partial(self._surprises, end, summaries) for end in ENDS]
        n_threads = min(thread_count(), 2) if len(rows.sources) > _ROWS_FOR_TWO_THREADS else 1
        sent, received = (surprises - norms["line"] for surprises in in_background(calls, n_threads))
        # What a node receives is others' doing, so it stays under even odds, in the same order.
        received = np.minimum(-np.logaddexp(0, -received), -1e-3)
        log_odds, self._by_target = np.maximum(sent, received), received > sent
        self.scores, self.flagged = np.logaddexp(0, log_odds), log_odds > 0
        self.suspects = np.where(self._by_target, rows.targets, rows.sources)

    def reasons(self, positions: np.ndarray) -> list[str]:
        """Each of these rows alone, in words that do not depend on how rows are cut into batches."""
        return self._texts(positions, reach=0)

    def stories(self, positions: np.ndarray) -> list[str]:
        """The run of odd events around each, as far as this batch has it, and what was usual before that."""
        return self._texts(positions, _REACH)

    def replay(self, end: End, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All rows of the wanted rows' nodes, with evidence and details. Few are ever asked for."""
        rows = np.flatnonzero(np.isin(self._nodes[end], self._nodes[end][wanted]))
        details = np.zeros(len(rows) + 1, DETAIL)
        return rows, self._pass(end, rows, self._before.copy(), details), details[:-1]

    def _texts(self, positions: np.ndarray, reach: int) -> list[str]:
        texts: dict[int, str] = {}
        for end, is_target in zip(ENDS, (False, True), strict=True):
            if len(wanted := positions[self._by_target[positions] == is_target]):
                texts |= zip(wanted.tolist(), self._texts_at(end, wanted, reach), strict=True)
        return [texts[row] for row in positions.tolist()]

    def _texts_at(self, end: End, wanted: np.ndarray, reach: int) -> Iterator[str]:
        rows, evidence, details = self.replay(end, wanted)
        nodes = self._nodes[end][rows]
        by_node = np.argsort(nodes, kind="stable")
        for place in np.argsort(by_node)[np.searchsorted(rows, wanted)].tolist():
            peak, run = by_node[place], by_node[max(place - reach, 0) : place + reach + 1]
            run = run[(run == peak) | (nodes[run] == nodes[peak]) & (evidence[run] > -np.inf)]
            if len(run) > 1:
                at = int(np.searchsorted(run, peak))
                run = run[run_around(at, evidence[run], details["runs"][run], details["own"][run])]
            yield self._words.run(rows[run], rows[run], details[run], end)

    def _surprises(self, end: End, summaries: np.ndarray) -> np.ndarray:
        """A node's rows are taken together, while its summary is in the processor's cache."""
        nodes = frozen(self._nodes[end], np.int32)
        order, surprises = np.empty(len(nodes), np.int32), np.empty(len(nodes), np.float32)
        group_by_node(nodes, np.zeros(len(self._keys) + 1, np.int64), order)
        surprises[order] = self._pass(end, order, summaries, np.zeros(1, DETAIL))
        return surprises

    def _pass(self, end: End, rows: np.ndarray, summaries: np.ndarray, details: np.ndarray) -> np.ndarray:
        """A summary is two pasts, one after the other."""
        actions = self._log.actions(rows, end)
        places = np.where(actions.nodes < 0, -1, 2 * actions.nodes + np.int32(ENDS.index(end)))
        partners = np.where(actions.partners < 0, -1, self._keys[actions.partners])
        shares = np.maximum(actions.shares, self._recent_shares[rows])
        actions = actions._replace(nodes=places, partners=partners, shares=shares)
        return judge(actions, self._peers[end], summaries.view(PAST), details)
