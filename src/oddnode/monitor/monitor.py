"""`Monitor`: a fitted `Auto`, and a state that takes each row once."""

import time
from dataclasses import replace
from typing import Any, Self

import numpy as np

from oddnode.atomic import PathLike
from oddnode.detectors.auto import Auto
from oddnode.detectors.auto.fusion import FLAG
from oddnode.detectors.auto.habits import FASHION, SUMMARY, Habits, Judged
from oddnode.detectors.base import Detector
from oddnode.engine.workers import threads
from oddnode.errors import OddnodeError
from oddnode.io.parts import DEBIT
from oddnode.io.rules import Section, with_rules
from oddnode.io.schema.description import description_of
from oddnode.monitor import files, search
from oddnode.monitor.alerts import alerts_since, hear_verdicts, record
from oddnode.monitor.binding import bind, check_ids, described
from oddnode.monitor.intake import Batch, Intake
from oddnode.monitor.roster import View
from oddnode.monitor.rows import BadBatch, Rows
from oddnode.monitor.seen import take_unseen
from oddnode.monitor.state import State, sealed
from oddnode.monitor.update import Update, scored
from oddnode.spelling import on_calendar

TAIL_DAYS = 30  # three times the longest pattern, so that each has some past to stand out from
_SWEEP_DAYS, _SWEEP_EVENTS = 0.25, 100  # a search for patterns reads the whole tail, so small batches wait
_WHOLE_LOG = np.zeros(1, np.uint64)  # the key under which its fashion is kept, among the nodes' summaries


class Monitor:
    """Scores events as they arrive, and raises dated alerts. docs/watch.md explains it.

    Parameters
    ----------
    model : Auto
        Fitted on a log with times. Later rows are read as its tables were.
    state : path, optional
        The folder that remembers what was seen, made if it is missing. By default, it is all in memory.
    nodes : path or frame, optional
        The node tables. By default, the files that the model was fitted with.
    description : path, optional
        A description whose rules, allowances and node tables replace the model's.

    Examples
    --------
    >>> import oddnode
    >>> model = oddnode.Auto().fit(oddnode.read_graph("payments.csv"))
    >>> with oddnode.Monitor(model, state="bank.state") as monitor:
    ...     update = monitor.update("payments.csv")
    >>> list(update.alerts)
    ['alert', 'node', 'kind', 'start', 'end', 'raised', 'score', 'reason', 'events']
    """

    def __init__(
        self,
        model: Detector,
        state: PathLike | None = None,
        *,
        nodes: Any = None,
        description: PathLike | None = None,
    ) -> None:
        if not isinstance(model, Auto) or (habits := model.habits) is None:
            raise OddnodeError("Watching needs a model of auto that was fitted on a log with times. Fit one.")
        self.model, self._habits = model, habits
        self._intake = Intake(described(model, description_of(description) if description else None), nodes)
        self._state = State(state)
        self._keeps_scores_from: int | None = None  # the batch from which a command owes its event scores
        try:
            with self._state.transaction():
                if bind(self._state, model, habits.layout):
                    self._relearn()
        except BaseException:
            self.close()
            raise

    def update(self, rows: Any, *, known: Any = None, sweep: bool | None = None) -> Update:
        """Take a batch whole, or refuse it and change nothing.

        Parameters
        ----------
        rows : path, frame, dict or list
            Files, folders or frames; a dict of columns; or one row, or a list of rows, as dicts.
        known : path, table or dict, optional
            Verdicts. Each closes its node's alerts.
        sweep : bool, optional
            Whether to search the recent events for patterns. By default, after a batch of 100 events or more,
            and otherwise once in six hours of the log's own time.

        Returns
        -------
        Update
        """
        state = self._state
        with threads(self.model.n_jobs):
            batch = self._intake.read(state, rows)
            with state.transaction():
                return self._take(batch, known, sweep)

    def alerts(self) -> dict[str, np.ndarray]:
        """Every alert so far, in the columns of `--alerts`."""
        return alerts_since(self._state, 0)

    def close(self) -> None:
        """Let go of the state, which is always up to date, so that another monitor may open it."""
        self._state.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self, batch: Batch, known: Any, sweep: bool | None) -> Update:
        state, facts, clock = self._state, self._state.facts, self._state.facts.clock
        rows, is_new = self._admit(batch)
        n_skipped = batch.n_skipped + int(np.count_nonzero(batch.rows.is_first & ~is_new))
        n_late = int(np.count_nonzero(rows.is_first & (rows.times < clock)))
        for file, n_rows in batch.sources:
            files.remember(state, file, n_rows)
        if sweep is None:
            sweep = len(rows) >= _SWEEP_EVENTS or facts.clock >= facts.swept_clock + _SWEEP_DAYS * facts.day
        applies_rules = (sweep or len(rows) > 0) and any(self._sections())  # which may be new, if no row is
        sweep = sweep and facts.n_events > facts.swept_events
        view = None
        if facts.n_events and (sweep or applies_rules or known is not None):
            view = self._intake.roster().view(Rows.joined([state.tail(), rows]))
        notes = batch.notes
        if view and known is not None:
            notes += hear_verdicts(state, view, known, now=clock if np.isfinite(clock) else facts.clock)
        facts.n_batches += 1
        rows = self._judge(rows, view, sweep) if len(rows) or view else rows
        alerts = alerts_since(state, facts.n_batches)
        if not len(rows) and not len(alerts["alert"]):
            facts.n_batches -= 1  # so the latest batch stays the latest that had news
        elif self._keeps_scores_from is not None:
            state.db.execute("DELETE FROM scores WHERE batch < ?", [self._keeps_scores_from])
            state.db.execute("INSERT INTO scores VALUES (?, ?)", [facts.n_batches, sealed(rows.pack())])
        return Update(rows, is_new, alerts, n_skipped, n_late, notes)

    def _admit(self, batch: Batch) -> tuple[Rows, np.ndarray]:
        """The rows never seen, numbered as they arrive, and which of the batch's events those are."""
        rows, facts = batch.rows, self._state.facts
        if not len(rows):
            return replace(rows, dated=facts.dated), np.zeros(0, bool)
        if not facts.n_events:
            facts.dated, facts.swept_clock = rows.dated, float(rows.times[0])
            facts.keyed = sorted({*facts.keyed, *rows.values, *rows.categories})
        _check_times(rows, facts.dated, facts.clock, TAIL_DAYS * facts.day)
        check_ids(self._state, rows)
        is_new = take_unseen(self._state, rows, batch.is_piped)
        rows = rows if is_new.all() else rows.take(np.flatnonzero(is_new))
        rows = replace(rows, marks=rows.marks % DEBIT, serials=np.arange(1, len(rows) + 1) + facts.n_events)
        facts.n_events += len(rows)
        facts.clock = float(rows.times.max(initial=facts.clock))
        return rows, is_new

    def _sections(self) -> tuple[list[Section], list[Section]]:
        """The rules, and the allowances."""
        description = self._intake.description or {}
        return description.get("rule", []), description.get("allow", [])

    def _judge(self, rows: Rows, view: View | None, sweep: bool) -> Rows:
        """Score the new rows, and record what habits, rules and patterns make of them and of the tail."""
        state, facts = self._state, self._state.facts
        if view:
            view = view._replace(graph=with_rules(view.graph, *self._sections()))
            self.model.check_allowances(view.graph)
        scores, reasons = self._habit_scores(rows, view) if len(rows) else (np.empty(0), {})
        if view and view.graph.rules:
            self._apply_rules(view, rows, scores, reasons)
        if view and sweep:
            for group in search.patterns(state, view, self.model.patterns(view.graph.replace(rules=()))):
                record(state, view.rows, group)
            facts.swept_clock, facts.swept_events = facts.clock, facts.n_events
        state.extend_tail(rows, since=facts.swept_clock - TAIL_DAYS * self.model.day)
        return scored(rows, scores, reasons)

    def _habit_scores(self, rows: Rows, view: View | None) -> tuple[np.ndarray, dict[int, str]]:
        """Each event's score, and the reason of each that is flagged."""
        judged = _learn(self._state, self._habits, rows)
        flagged = np.flatnonzero(judged.flagged)
        if view and len(flagged):
            flagged = flagged[~search.is_allowed(view, rows, flagged, judged.suspects[flagged])]
        sightings, reasons = search.broken_habits(rows, judged, flagged, self._state.facts.day)
        for sighting in sightings:
            record(self._state, rows, [sighting])
        return judged.scores.astype(np.float64), reasons

    def _apply_rules(self, view: View, rows: Rows, scores: np.ndarray, reasons: dict[int, str]) -> None:
        """Raise their alerts, and lift the new events that they select over the flag line."""
        n_older = len(view.rows) - len(rows)
        for group in search.rule_hits(view, 2 * FLAG, self._state.facts.day):
            record(self._state, view.rows, group)
        selected = set()
        for rule in view.graph.rules:
            for at in (np.unique(view.positions[rule.events[rule.events >= 0]]) - n_older).tolist():
                if at >= 0:
                    selected.add(at)
                    reasons[at] = "; ".join(filter(None, (search.rule_reason(rule.name), reasons.get(at))))
        scores[list(selected)] = np.maximum(scores[list(selected)], FLAG) + FLAG

    def _relearn(self) -> None:
        """Make the summaries anew from the tail, for a model that cannot continue the old ones."""
        tail = self._state.tail()
        self._state.db.execute("DELETE FROM nodes")
        if len(tail):
            _learn(self._state, self._habits, tail.take(np.argsort(tail.serials)))


def _learn(state: State, habits: Habits, rows: Rows) -> Judged:
    """Judge these rows against their nodes' summaries, and add them to those."""
    summaries, fashion = state.summaries(rows.node_keys, SUMMARY), state.summaries(_WHOLE_LOG, FASHION)
    judged = habits.judge(rows, summaries, rows.node_keys, fashion)
    state.keep_summaries(rows.node_keys, summaries)
    state.keep_summaries(_WHOLE_LOG, fashion)
    return judged


def _check_times(rows: Rows, dated: bool, clock: float, longest_gap: float) -> None:
    """One mistyped year would make every later row late, and empty the tail."""
    if not np.isfinite(rows.times[[0, -1]]).all():
        at = int(np.isfinite(rows.times).argmin())
        raise BadBatch(f"{rows.place(at)} has no time. Give it one, or take the row out.")
    if rows.dated != dated:
        raise OddnodeError("This state has dates and these rows have steps, or the reverse. Use a new state.")
    horizon = max(time.time(), clock) + longest_gap
    if dated and rows.times[-1] > horizon:
        gaps = np.diff(rows.times, prepend=clock if np.isfinite(clock) else rows.times[0])
        if len(leaps := np.flatnonzero((gaps > longest_gap) & (rows.times > horizon))):
            when = on_calendar(rows.times[leaps[0]]) or "beyond the calendar"
            raise BadBatch(f"{rows.place(leaps[0])} is dated {when}, far in the future. Correct it.")
