"""The answers to the page's questions about a review. Each method that has no underscore is one."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.review import Decision, Review
from oddnode.spelling import clip, counted
from oddnode.web import summary
from oddnode.web.alerts import Alerts
from oddnode.web.events import ends_of, event_columns, event_counts, latest_events, outstanding_events
from oddnode.web.evidence import clue_evidence, evidence_of, group_details, marked_events, neighbour_pairs
from oddnode.web.index import attribute_words, in_order_of_id, index_of, own_words, standing_tags
from oddnode.web.nodes import attributes_of, node_columns
from oddnode.web.totals import bins_of, link_columns

Answer = dict[str, Any]
_WARM_UP_CASES = 12  # from top to bottom, which between them load the code for most kinds of evidence
_VERDICTS = {"anomalous": True, "normal": False}
_DONE = {"hold": "on hold", "release": "released", "withdraw": "withdrawn"}


class Desk:
    """For one caller at a time. Ranks, scores and groups stay as the model left them; the order learns.

    `key` tells this review's unsaved work in a browser from that of any other.
    """

    def __init__(self, review: Review, name: str, key: str = "", alerts: Alerts | None = None) -> None:
        self._review, self._case, self._graph = review, review.case, review.graph
        self._everyone, self._alerts = np.arange(self._graph.n_nodes), alerts or Alerts(self._graph)
        of_review = {"key": key, "fingerprint": self._graph.fingerprint, "n_listed": len(review.nodes)}
        self._about = summary.about(review.case, name) | of_review
        # What is computed once is computed now, so that the first case opens as quickly as the rest.
        self.queue()
        order = self._case.order
        for node in order[np.geomspace(1, len(order), _WARM_UP_CASES).astype(int) - 1]:
            self.node(str(self._graph.ids[node]), 1)

    def about(self) -> Answer:
        return self._about

    def overview(self) -> Answer:
        return self._overview

    def index(self) -> Answer:
        index = index_of(self._case, self._everyone, self._review.nodes, self._alerts.ends())
        return index | {"groups": summary.group_rows(self._case)}

    def words(self) -> Answer:
        return {"own": own_words(self._case), "attributes": attribute_words(self._graph, self._everyone)}

    def by_id(self) -> list[int]:
        return in_order_of_id(self._graph, self._everyone)

    def standing(self) -> Answer:
        """All that a decision can change, except the queue."""
        review, reopened = self._review, np.zeros(self._graph.n_nodes, bool)
        reopened[list(review.reopened)] = True
        flagged = review.flagged | (self._alerts.alerted & (review.marks != 0))
        masks = {"flagged": flagged, "held": review.held, "new": self._new(), "reopened": reopened}
        return {
            "version": review.version,
            "tags": standing_tags(review.marks, **masks),
            "notes": review.notes,
            "reopened": review.reopened,
            "undo": self._step(review.to_undo),
            "redo": self._step(review.to_redo),
        }

    def queue(self) -> bytes:
        """Positions as 32-bit integers, since a million of them follow each verdict. New alerts lead."""
        queue, new = self._review.queue.astype("<i4"), self._new()
        if not new.any():
            return queue.tobytes()
        return queue[new[queue]].tobytes() + queue[~new[queue]].tobytes()

    def nodes(self, positions: list[int]) -> Answer:
        return self._alerts.with_latest(node_columns(self._case, _within(positions, self._graph.n_nodes)))

    def node(self, id: str, most: int) -> Answer | None:
        nodes = self._graph.locate([id])
        if (at := int(nodes[0])) < 0:
            return None
        details = next(attributes_of(self._graph, nodes)) | next(evidence_of(self._case, nodes))
        details["history"] = [vars(entry) | {"evidence": None} for entry in self._review.history(id)]
        details["alerts"] = self._alerts.by_node.get(at, [])
        clue = self._review.clue(at)
        own, learnt = details["evidence"], clue_evidence(clue)
        details["evidence"] = own + learnt if self._case.flagged[at] else learnt + own
        details["raised"] = clue.text
        return self._with_events(nodes, most, details)

    def group(self, number: int, most: int) -> Answer | None:
        if not 1 <= number <= len(self._case.groups):
            return None
        details = group_details(self._case, number)
        return self._with_events(self._case.groups[number - 1], most, details)

    def decide(self, ids: list[str], action: str) -> bool:
        """Whether it changed anything. Like every decision, it is on disk when this returns."""
        if action in ("hold", "release"):
            return bool(self._review.hold(ids, action == "hold"))
        if action == "withdraw":
            return bool(self._review.withdraw(ids))
        return bool(self._review.judge(ids, _verdict(action)))

    def decide_events(self, rows: list[int], action: str) -> bool:
        events = _within(rows, len(self._graph.events or ()))
        if action == "withdraw":
            return bool(self._review.withdraw_events(events))
        return bool(self._review.judge_events(events, _verdict(action)))

    def note(self, ids: list[str], text: str, replaces: str) -> None:
        """Put `text` in place of the last lines of each note, so that a member keeps what is its own."""
        notes, wanted = self._review.notes, defaultdict(list)
        for node, at in zip(ids, self._graph.positions(ids).tolist(), strict=True):
            wanted[rewritten(notes.get(at, ""), replaces, text)].append(node)
        for note, nodes in wanted.items():
            self._review.note(nodes, note)

    def undo(self, step: int) -> None:
        """Only the step that the asking tab shows is taken back."""
        _check_step(self._review.to_undo, step, "undone")
        self._review.undo()

    def redo(self, step: int) -> None:
        _check_step(self._review.to_redo, step, "redone")
        self._review.redo()

    def decisions(self, start: str, end: str) -> Answer:
        table = self._review.decisions(start or None, end or None)
        return {name: np.asarray(column).tolist() for name, column in table.items()}

    @cached_property
    def _overview(self) -> Answer:
        return summary.overview(self._case)

    def _new(self) -> np.ndarray:
        return self._review.new | (self._alerts.new & (self._review.marks < 0))

    def _step(self, decisions: list[Decision]) -> Answer | None:
        """A step of undo or redo: its number, its name, and the case that it is about."""
        if not decisions:
            return None
        first = decisions[0]
        done = _DONE.get(first.action) or ("anomalous" if first.anomalous else "normal")
        who, place = counted(len(decisions), first.subject), {}
        if first.subject == "node" and (at := self._graph.locate([first.node])[0]) >= 0:
            group = int(self._case.group_numbers[at]) if len(decisions) > 1 else 0
            place = {"group": str(group)} if group else {"node": first.node}
            who = who if len(decisions) > 1 else clip(self._graph.display_name(at))
        return {"step": first.step, "title": f"{who} {done}", "place": place}

    def _with_events(self, own: np.ndarray, most: int, details: Answer) -> Answer:
        """These nodes with true totals, and with about `most` of their events besides those that matter."""
        case, graph = self._case, self._graph
        is_few = event_counts(graph, own).sum() <= most
        each = most if is_few else max(most // len(own), 1)
        latest = [latest_events(graph, node, each) for node in own[:most].tolist()]
        rows = np.unique(np.concatenate([marked_events(details), outstanding_events(case, own), *latest]))
        pairs = np.hstack([np.stack(ends_of(graph, rows)), neighbour_pairs(details)])
        events = event_columns(case, rows)
        if self._review.event_marks is not None:
            events["columns"]["verdict"] = self._review.event_marks[rows].tolist()
        return {
            "own": self.nodes(own.tolist()),
            "nodes": node_columns(case, np.setdiff1d(pairs, own), with_reasons=False),
            "events": events,
            "links": link_columns(graph, pairs),
            "details": details | {"bins": bins_of(graph, own)},
        }


def rewritten(note: str, old: str, new: str) -> str:
    """The note with `new` in place of its last lines, if those are `old`, and otherwise after them.

    So nothing that another tab wrote is lost, and a repeat changes nothing.
    """
    lines, old, new = f"\n{note.strip()}", f"\n{old.strip()}", f"\n{new.strip()}"
    is_repeat = lines.endswith(new) and (len(new) >= len(old) or not lines.endswith(old))
    return note if is_repeat else (lines.removesuffix(old) + new).strip()


def _verdict(action: str) -> bool:
    if action not in _VERDICTS:
        raise OddnodeError(f"There is no action {action!r}.")
    return _VERDICTS[action]


def _within(positions: list[int], count: int) -> np.ndarray:
    if max(positions, default=-1) >= count:
        raise OddnodeError(f"There is nothing at position {max(positions):,}. Reload the page.")
    return np.array(positions, np.int64)


def _check_step(decisions: list[Decision], step: int, verb: str) -> None:
    if not decisions or decisions[0].step != step:
        raise OddnodeError(f"Nothing was {verb}, because another tab has changed the verdicts since.")
