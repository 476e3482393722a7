"""From evidence to alerts: what is new, what joins an open alert, and what was said before."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from oddnode.atomic import PathLike
from oddnode.explain.table import time_column
from oddnode.io import verdicts
from oddnode.kernels.keys import keys_of
from oddnode.monitor.roster import View
from oddnode.monitor.rows import Rows
from oddnode.monitor.state import State

OPEN_DAYS = 7  # an alert is open for so long after its last event, so that what recurs weekly stays one case
_MOST_EVENTS = 1000  # that an alert names; a spreadsheet's cell holds little more
_TEXT = np.dtypes.StringDType()
COLUMNS = ("alert", "node", "kind", "start", "end", "raised", "score", "reason", "events")
_HEAR_VERDICT = """INSERT INTO verdicts VALUES (:node, :anomalous, coalesce(:time, :now))
    ON CONFLICT (node) DO UPDATE SET anomalous = :anomalous, time = excluded.time
    WHERE anomalous != :anomalous OR time != :time"""


class Sighting(NamedTuple):
    """One kind of evidence at one node. `positions` are its events among the rows that were searched."""

    node: str
    kind: str
    score: float
    reason: str
    positions: np.ndarray
    rule: str = ""


class _Alert(NamedTuple):
    """A row of the table: one node's part in one alert."""

    alert: int
    node: str
    kind: str
    rule: str
    start: float
    end: float
    raised: float
    score: float
    reason: str
    events: str  # a JSON list of their names
    serial: int  # that of the last of them to arrive
    batch: int  # the last that added to it
    closed: bool


class _Member(NamedTuple):
    sighting: Sighting
    latest: _Alert | None  # the node's last alert of this kind
    news: np.ndarray | None  # the positions of the events that neither it nor a verdict has answered
    is_open: bool


def record(state: State, rows: Rows, group: Sequence[Sighting]) -> None:
    """Raise or add to an alert for what these nodes did together, if any of it is new."""
    members = [_member(state, rows, sighting) for sighting in group]
    open_numbers = [member.latest.alert for member in members if member.latest and member.is_open]
    spare = state.facts.n_alerts + 1
    for sighting, latest, news, is_open in members:
        if news is None:
            continue
        number = latest.alert if latest and is_open else min(open_numbers, default=spare)
        if latest and not is_open and latest.alert >= number:  # this node's part in that one is over
            number = spare
        state.facts.n_alerts = max(state.facts.n_alerts, number)
        alert = _with_news(state, rows, sighting, news, latest if is_open else None, number)
        state.db.execute(f"INSERT OR REPLACE INTO alerts VALUES ({', '.join('?' * len(alert))})", alert)


def _member(state: State, rows: Rows, sighting: Sighting) -> _Member:
    query = "SELECT * FROM alerts WHERE node = ? AND kind = ? AND rule = ? ORDER BY alert DESC LIMIT 1"
    found = state.db.execute(query, [sighting.node, sighting.kind, sighting.rule]).fetchone()
    latest = _Alert(*found) if found else None
    query = "SELECT time FROM verdicts WHERE node = ? AND time <= ?"
    verdict = state.db.execute(query, [sighting.node, state.facts.clock]).fetchone()
    positions = sighting.positions
    is_news = rows.serials[positions] > (latest.serial if latest else -1)
    if verdict:
        is_news &= rows.times[positions] > verdict[0]
    is_timeless_news = not len(positions) and not latest and not verdict
    news = positions[is_news] if is_news.any() or is_timeless_news else None
    if latest is None or latest.closed or (verdict and verdict[0] >= latest.start):
        return _Member(sighting, latest, news, False)
    resumed = state.facts.clock if news is None else _period(state, rows, news)[0]
    return _Member(sighting, latest, news, resumed <= latest.end + OPEN_DAYS * state.facts.day)


def _with_news(
    state: State, rows: Rows, sighting: Sighting, news: np.ndarray, old: _Alert | None, number: int
) -> _Alert:
    """The open alert with these events added, or a new one. Its reason is that of its strongest moment."""
    node, kind, score, reason, _, rule = sighting
    facts, names = state.facts, rows.names(news[:_MOST_EVENTS])
    start, end = _period(state, rows, news)
    raised, serial = facts.clock, int(rows.serials[news].max(initial=0))
    if old:
        start, end, raised = min(start, old.start), max(end, old.end), old.raised
        names = json.loads(old.events) + names
        score, reason = (score, reason) if score >= old.score else (old.score, old.reason)
    events = json.dumps(list(dict.fromkeys(names))[:_MOST_EVENTS])
    return _Alert(
        number, node, kind, rule, start, end, raised, score, reason, events, serial, facts.n_batches, False
    )


def _period(state: State, rows: Rows, positions: np.ndarray) -> tuple[float, float]:
    """Evidence with no time, such as a shared phone, dates from when it was seen."""
    times = rows.times[positions]
    times = times[~np.isnan(times)]
    return (float(times.min()), float(times.max())) if len(times) else (state.facts.clock,) * 2


def is_reported(state: State, node: str, serial: int) -> bool:
    """Whether some alert on this node, of any kind, reaches as far as the event with this serial."""
    query = "SELECT 1 FROM alerts WHERE node = ? AND serial >= ?"
    return bool(state.db.execute(query, [node, serial]).fetchall())


def hear_verdicts(state: State, view: View, known: Any, now: float) -> tuple[str, ...]:
    """A verdict on an event closes the alerts that hold it. One on a node answers all up to some time.

    That is the end of the evidence that it was given on, or else its own, or else when it is first heard.
    Returns a note if the verdicts seem to be about another log.
    """
    heard = verdicts.read(known, view.graph, partial=True)
    state.db.executemany("DELETE FROM verdicts WHERE node = ?", [(node,) for node in heard.withdrawn])
    for node, verdict in heard.nodes.items():
        time = next((time for time in (verdict.latest, verdict.time) if not np.isnan(time)), None)
        cells = {"node": node, "anomalous": bool(verdict.anomalous), "time": time, "now": now}
        state.db.execute(_HEAR_VERDICT, cells)
    due = [
        event
        for event, verdict in heard.events.items()
        if verdict.evidence or not verdict.time > state.facts.clock
    ]
    if judged := [row for own in verdicts.locate_events(view.graph, due).values() for row in own]:
        _close_holders(state, view.rows, view.positions[judged], since=now - OPEN_DAYS * state.facts.day)
    if (
        heard.nodes
        and (view.graph.locate(heard.nodes) < 0).all()
        and not state.knows_any(keys_of(heard.nodes))
    ):
        return (
            f"No verdict is on a node seen so far. One is on {next(iter(heard.nodes))!r}: check the ids.",
        )
    return ()


def _close_holders(state: State, rows: Rows, positions: np.ndarray, since: float) -> None:
    """Close the alerts that hold these events. Times count too, as `today.csv:17` is another each day."""
    times_of = defaultdict(list)
    for name, time in zip(rows.names(positions), rows.times[positions].tolist(), strict=True):
        times_of[name].append(time)
    query = 'SELECT rowid, start, "end", events FROM alerts WHERE "end" >= ? AND NOT closed'
    for rowid, start, end, names in state.db.execute(query, [since]).fetchall():
        times = [time for name in json.loads(names) for time in times_of.get(name, ())]
        if any(np.isnan(time) or start <= time <= end for time in times):
            state.db.execute("UPDATE alerts SET closed = true WHERE rowid = ?", [rowid])


def alerts_since(state: State, batch: int, *more: str) -> dict[str, np.ndarray]:
    """The alerts that this batch or a later one raised or added to, in the order of their numbers."""
    with state.guarded():
        found = state.db.execute("SELECT * FROM alerts WHERE batch >= ?", [batch]).fetchall()
    alerts = sorted(map(_Alert._make, found), key=lambda alert: (alert.alert, -alert.score, alert.node))

    def column(name: str) -> np.ndarray:
        cells: list[Any] = [getattr(alert, name) for alert in alerts]
        if name in ("start", "end", "raised"):
            return time_column(np.array(cells, np.float64), state.facts.dated)
        if name == "events":
            cells = [", ".join(json.loads(names)) for names in cells]
        return np.array(cells, {"alert": np.int64, "batch": np.int64, "score": np.float64}.get(name, _TEXT))

    try:
        return {name: column(name) for name in (*COLUMNS, *more)}
    except (TypeError, ValueError) as error:
        raise state.damaged() from error


def read_alerts(state: PathLike) -> dict[str, np.ndarray]:
    """Every alert in a watcher's state. It needs no model, and the watcher may be running.

    Parameters
    ----------
    state : path

    Returns
    -------
    dict of ndarray
        The columns of `--alerts`, and `new`: whether the latest batch raised the alert or added to it.

    Examples
    --------
    >>> import oddnode
    >>> from oddnode.monitor import read_alerts
    >>> model = oddnode.Auto().fit(oddnode.read_graph("payments.csv"))
    >>> with oddnode.Monitor(model, state="bank.state") as monitor:
    ...     update = monitor.update("payments.csv")
    >>> bool(read_alerts("bank.state")["new"].all())
    True
    """
    with closing(State(state, read_only=True)) as opened:
        alerts = alerts_since(opened, 0, "batch")
    batches = alerts.pop("batch")
    return alerts | {"new": batches >= batches.max(initial=opened.facts.n_batches)}
