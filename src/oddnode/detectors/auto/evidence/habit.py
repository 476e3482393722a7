"""Habit: an event, or a run of them, that is unlike what its node did before."""

import numpy as np

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.habits.judging import Habits
from oddnode.detectors.auto.habits.norms import fit_norms, norms_for, with_shares_of
from oddnode.detectors.auto.habits.reading import ENDS, End, Log, categories_of, lists_of, rows_of
from oddnode.detectors.auto.habits.words import ODD, Words, run_around
from oddnode.detectors.auto.scales import SAMPLE
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.result import Sign
from oddnode.engine.scratch import allocate
from oddnode.spelling import clip
from oddnode.storage import Tree


class Habit(Kind):
    name, meaning = "habit", "breaks with its own habits"
    is_pattern = False

    def applies(self) -> bool:
        return self.scene.times is not None and any(each.directed for each in self.scene.events.relations)

    def fit(self, rng: np.random.Generator) -> Tree:
        return fit_norms(self.scene.events, self.scene.day)

    def measure(self, state: Tree) -> dict[str, Measure]:
        """For each end, the surprise of a node's oddest event, given how many it had.

        What a node receives is others' doing, so that orders it and never flags it.
        """
        events, n_nodes = self.scene.events, self.scene.graph.n_nodes
        state = with_shares_of(events, norms_for(events, state))
        self.habits, self.log, self.words = Habits(state), Log(events, state), Words(events, state)
        self.evidence = {end: allocate(len(events), np.float32) for end in ENDS}
        self.peaks = {end: np.full(n_nodes, -np.inf, np.float32) for end in ENDS}
        values = {}
        for end, nodes in zip(ENDS, (events.sources, events.targets), strict=True):
            for rows, evidence in self.habits.evidence(events, end):
                self.evidence[end][rows] = evidence
                # A cached kernel returns a copy of the dtype, on which `at` is 15 times slower.
                np.maximum.at(self.peaks[end], nodes[rows], evidence.view(np.float32))
            tries = np.diff(lists_of(events, end)[0]).clip(1).astype(np.float32)
            values[end] = np.where(self.peaks[end] > -np.inf, self.peaks[end] - np.log(tries), np.nan)
        self.least = self.scene.pattern(values["sent"], None).least  # for one event
        usual_tries = np.log(len(events) / max(np.sum(~np.isnan(values["sent"])), 1))
        return {
            "habit_sent": Measure(values["sent"], least=self.least - usual_tries, trust=1),
            "habit_received": Measure(values["received"], least=np.inf, trust=1),
        }

    def notes(self) -> list[str]:
        events, norms, notes = self.scene.events, self.habits.norms, []
        if events.dated and not norms["has_clock"]:
            notes.append("Habits leave out the hour, which needs a clock: the times are dates alone.")
        if unread := ", ".join(map(clip, norms["unread"])):
            notes.append(f"Habits leave out the categories with the most values: {unread}.")
        if lacking := ", ".join(map(clip, sorted(norms["categories"].keys() - categories_of(events).keys()))):
            notes.append(f"Habits leave out the model's categories that this log lacks: {lacking}.")
        currencies = {each.currency for each in events.relations if each.amount and not each.link}
        unknown = sorted(currencies - norms["currencies"].keys())
        if names := ", ".join(clip(currency) or "no currency" for currency in unknown):
            notes.append(f"Habits leave out amounts in {names}, of which the fitted log had too few.")
        return notes

    def describe(self, node: int) -> Sign | None:
        """The node's strongest run in words, with the events of any other that would flag it too."""
        end: End = "sent" if self.strongest(node) == "habit_sent" else "received"
        rows = rows_of(self.scene.events, np.array([node]), end)
        rows = rows[self.evidence[end][rows] > -np.inf]
        evidence = self.evidence[end][rows]
        if not len(rows) or evidence.max() <= ODD:
            return None
        peak, replay = int(evidence.argmax()), self.habits.replay(self.log, rows, end)
        pieces = [(each["runs"].copy(), each["own"].copy()) for _, each in replay]
        runs, own = map(np.concatenate, zip(*pieces, strict=True))
        in_run = run_around(peak, evidence, runs, own)
        told = np.flatnonzero(in_run)
        told = np.union1d(told[:: len(told) // SAMPLE + 1], peak)  # a sample says as much about a flood
        details = self.habits.replay_at(self.log, rows, end, told)[1]
        flagging = (evidence > self.least) & (own > min(ODD, own[peak] / 2)) & (end == "sent")
        return Sign(self.words.run(rows[in_run], rows[told], details, end), rows[in_run | flagging])

    def line(self, cutoff: float) -> float:
        """The surprise at which single events would flag no more nodes than were flagged here."""
        surprise, peaks = self.surprises["habit_sent"], self.peaks["sent"]
        n_flagged = np.count_nonzero(surprise.beyond_chance & (surprise.values > cutoff))
        highest = -np.sort(-peaks[peaks > self.least])
        return float(highest[n_flagged] if n_flagged < len(highest) else self.least)
