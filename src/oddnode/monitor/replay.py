"""A back-test: a log replayed through the same monitor that would have watched it."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from oddnode.atomic import PathLike
from oddnode.detectors.auto import Auto
from oddnode.errors import OddnodeError
from oddnode.explain.table import time_column
from oddnode.graph import Graph
from oddnode.io import verdicts
from oddnode.io.verdicts.log import seconds_of
from oddnode.metrics import measure_flags
from oddnode.monitor.alerts import COLUMNS, alerts_since
from oddnode.monitor.figures import Table, Truth, alerts_by_day, as_text, figures_of
from oddnode.monitor.intake import Batch
from oddnode.monitor.monitor import Monitor
from oddnode.monitor.roster import Roster
from oddnode.monitor.rows import Rows
from oddnode.progress import on_progress, track
from oddnode.spelling import counted

_DAYS = {"s": 1 / 86400, "m": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7}


@dataclass(frozen=True, repr=False)
class Backtest:
    """What a monitor would have said.

    Attributes
    ----------
    alerts : dict of ndarray
        Those raised from the start on, in the columns of `--alerts`.
    figures : dict of ndarray
        A row for all alerts, then one for each kind and rule. docs/watch.md defines the columns.
    daily : dict of ndarray
        For each day, the alerts raised, and how many of them name a node that is labelled anomalous.
    delays : ndarray
        For each case that was caught, the days from its first event to its first alert.
    notes : tuple of str

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.monitor import backtest
    >>> outcome = backtest(oddnode.read_graph("payments.csv"), "2025-02-20", every="2w")
    >>> str(outcome.figures["kind"][0])
    'all'
    """

    alerts: dict[str, np.ndarray]
    figures: dict[str, np.ndarray]
    daily: dict[str, np.ndarray]
    delays: np.ndarray
    notes: tuple[str, ...]

    def figures_as_text(self) -> dict[str, list[str]]:
        """The figures, rounded and under their titles."""
        return as_text(self.figures)

    def write_report(self, path: PathLike) -> None:
        """Write the figures and their plot as one HTML page, which needs no network."""
        from oddnode.monitor.report import write_report

        write_report(path, self.figures_as_text(), self.daily, self.delays, self.notes)


def backtest(
    graph: Graph, start: Any, every: Any = "1d", *, model: Auto | None = None, known: Any = None
) -> Backtest:
    """Fit on the events before `start`, then give a monitor the rest, one period at a time.

    Parameters
    ----------
    graph : Graph
        Its labels, of nodes or of events, serve only to measure the alerts.
    start : str, datetime or number
        A time in ISO form, or a step.
    every : str or number
        The length of a batch: such as "6h", "1d" or "1w", or a number if the log has plain steps.
    model : Auto, optional
        The one to fit. By default, `Auto()`.
    known : path or table, optional
        Verdicts, each of which counts from its `time`.

    Returns
    -------
    Backtest

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.monitor import backtest
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> "precision" in backtest(graph, "2025-02-20", every="2w").figures
    True
    """
    rows, order = Rows.of(graph)
    timed = np.flatnonzero(~np.isnan(rows.times))
    rows, order = rows.take(timed), order[timed]
    first = _first_replayed(rows, start := _moment(start, rows.dated))
    _duration(every, rows.dated, day=1)  # refuses a bad one before the work
    heard = None if known is None else _dated_verdicts(known, graph)
    earlier = rows.take(np.arange(first))
    model = (model or Auto()).fit(Roster(graph, graph.description).view(earlier).graph)
    periods = (rows.times[first:] - start) // _duration(every, rows.dated, model.day)
    stops = [*(first + 1 + np.flatnonzero(np.diff(periods))).tolist(), len(rows)]
    with Monitor(model, nodes=graph) as monitor:
        alerts, flags = _replay(monitor, rows, [first, *stops], heard)
    truth = Truth.of(graph, order[first:])
    figures, delays = figures_of(alerts, truth, (rows.times[-1] - start) // model.day + 1, model.day)
    notes = _notes(rows, first, len(stops), model.day)
    if graph.events is not None and graph.events.labels is not None:
        notes += _flag_notes(graph.events.labels[order][flags >= 0], flags[flags >= 0] == 1)
    daily = alerts_by_day(alerts, truth, start, rows.times[-1], model.day)
    daily["day"] = time_column(daily["day"], rows.dated)
    return Backtest({name: alerts[name] for name in COLUMNS}, figures, daily, delays, tuple(notes))


def _replay(
    monitor: Monitor, rows: Rows, cuts: list[int], heard: verdicts.Verdicts | None
) -> tuple[Table, np.ndarray]:
    """The alerts after the history, and each event's flag: -1 in the history, or if it repeats another."""
    monitor.update(Batch(rows.take(np.arange(cuts[0]))), sweep=True)
    state, flags = monitor._state, np.full(len(rows), -1, np.int8)
    state.db.execute("UPDATE alerts SET closed = true")  # so that what goes on is raised anew, and counted
    first_batch = state.facts.n_batches + 1
    for begin, stop in track(list(pairwise(cuts)), "Replaying", len(cuts) - 1):
        so_far = None if heard is None else heard.until(rows.times[stop - 1])
        with on_progress(lambda *_: None):
            update = monitor.update(Batch(rows.take(np.arange(begin, stop))), known=so_far, sweep=True)
        if update.n_events:
            flags[begin:stop][update._is_new] = update._scored.categories["reason"].codes >= 0
    return alerts_since(state, first_batch, "rule"), flags


def _flag_notes(labels: np.ndarray, flagged: np.ndarray) -> list[str]:
    if not {0, 1} <= set(np.unique(labels)):
        return []
    found = measure_flags(labels, flagged)
    shares = [
        f"{name} {found[key]:.2f}" for name in ("precision", "recall") if (key := f"flag_{name}") in found
    ]
    return [f"Flagged {counted(flagged.sum(), 'event')} on arrival, with {' and '.join(shares)}."]


def _moment(given: Any, dated: bool) -> float:
    try:
        return seconds_of(str(given)) if dated else float(given)
    except (TypeError, ValueError) as error:
        remedy = (
            "Write it like 2027-01-31 or 2027-01-31T09:00" if dated else "The log has steps: give a number"
        )
        raise OddnodeError(f"The start {given} is not a time of this log. {remedy}.") from error


def _duration(given: Any, dated: bool, day: float) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?([smhdw]?)", str(given).strip().lower())
    if not found or not float(found[1]) or (dated and not found[2]):
        raise OddnodeError(f"{given} is not the length of a batch. Write it like 30m, 6h, 1d or 1w.")
    return float(found[1]) * (day * _DAYS[found[2]] if found[2] else 1)


def _first_replayed(rows: Rows, start: float) -> int:
    if not len(rows):
        raise OddnodeError("A back-test needs events with times. Name their column with --time-column.")
    if not 0 < (first := int(np.searchsorted(rows.times, start))) < len(rows):
        span = " to ".join(_spelt(time, rows.dated) for time in rows.times[[0, -1]])
        raise OddnodeError(f"The log runs from {span}. Start within that, with events on both sides.")
    return first


def _dated_verdicts(known: Any, graph: Graph) -> verdicts.Verdicts:
    heard = verdicts.read(known, graph)
    if any(np.isnan(verdict.time) for verdict in (*heard.nodes.values(), *heard.events.values())):
        raise OddnodeError(
            "A back-test must know when each verdict was given. Add a column time, in the log's unit."
        )
    return heard


def _notes(rows: Rows, first: int, n_batches: int, day: float) -> list[str]:
    began, ended = (_spelt(time, rows.dated) for time in rows.times[[first, -1]])
    batches = f"{n_batches:,} batch{'es' * (n_batches != 1)}"
    replayed = f"{len(rows) - first:,}, from {began} to {ended}, in {batches}"
    notes = [f"Fitted on {counted(first, 'event')}. Replayed {replayed}."]
    return notes if rows.dated else [*notes, f"A day is {day:g} of the log's steps."]


def _spelt(time: float, dated: bool) -> str:
    return str(np.datetime64(int(time), "s")).replace("T", " ") if dated else f"{time:g}"
