"""What the learner saw in a node or an event, in the data's own terms."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from oddnode.graph import Graph
from oddnode.io.schema.spellings import SECONDS_PER_DAY
from oddnode.matrices import dense
from oddnode.spelling import clip, on_calendar, spell
from oddnode.storage import Tree
from oddnode.verdicts.features import CLEARED, CONFIRMED, FAR, NEAR, Features
from oddnode.verdicts.ranks import ATTRIBUTE, N_RANKS, Ranks

_MOST_CLAUSES = 2
_FIRST_LOOK = 8  # of the columns that raise a row most, those that are tried for words
_USUAL_ROWS = 2000
_IS = " is "  # in the name of a column that marks one level of a category
_EVIDENCE = ("part ", "measure ", "habit ")
# Columns whose values are logarithms or shares of the log's span, with words for a high and a low one.
_UNITLESS = {
    "first time": ("a late first event", "an early first event"),
    "last time": ("a late last event", "an early last event"),
    "lifetime": ("a long run of events", "a short run of events"),
    "pace": ("a quick pace of events", "a slow pace of events"),
    "typical gap": ("long gaps between events", "short gaps between events"),
    "wait for the next sender": (
        "no one follows it soon at its targets",
        "others soon follow it at its targets",
    ),
    "wait since the last sender": (
        "it follows no one soon at its targets",
        "it soon follows others at its targets",
    ),
    "events of the next sender": (
        "busy nodes follow it at its targets",
        "quiet nodes follow it at its targets",
    ),
    "events of the last sender": (
        "it follows busy nodes at its targets",
        "it follows quiet nodes at its targets",
    ),
    "place among the target's events": ("it comes late to its targets", "it comes early to its targets"),
}


class Likeness:
    """Words for the columns whose curves raise a row most above the usual row."""

    def __init__(self, learner: Tree, features: Ranks, things: str) -> None:
        self._features, curves = features, learner["curves"]
        self._columns = np.flatnonzero([name in curves for name in features.names])
        table = np.array([curves[features.names[at]] for at in self._columns]).reshape(-1, N_RANKS)
        sample = features.ranks[:: len(features.ranks) // _USUAL_ROWS + 1][:, self._columns]
        self._lifts = table - table[np.arange(len(table)), sample].mean(axis=0)[:, None]
        self._opening = (
            f"like confirmed {things}" if learner.get("confirmed", 1) else f"unlike cleared {things}"
        )

    def of(self, row: int) -> str:
        """Such as "like confirmed nodes: total amount sent at least 9,100 (top 2%)", or nothing."""
        facts = self.facts(row)
        return facts and f"{self._opening}: {facts}"

    def facts(self, row: int) -> str:
        ranks = self._features.ranks[row, self._columns]
        lifts = self._lifts[np.arange(len(ranks)), ranks]
        raising = [at for at in np.argsort(-lifts, kind="stable")[:_FIRST_LOOK] if lifts[at] > 0]
        names = [self._features.names[self._columns[at]] for at in raising]
        clauses: dict[str, str] = {}  # one for each column of the user's, the most concrete first
        for name, at in sorted(zip(names, raising, strict=True), key=lambda pair: _vagueness(pair[0])):
            if clause := self._clause(name, int(ranks[at]), row):
                clauses.setdefault(name.removeprefix(NEAR).removeprefix(FAR).partition(_IS)[0], clause)
        return ", ".join(list(dict.fromkeys(clauses.values()))[:_MOST_CLAUSES])

    def _clause(self, name: str, rank: int, row: int) -> str:
        is_high = 2 * rank >= N_RANKS
        if name in CONFIRMED + CLEARED:
            return _contact(name, rank)
        if name not in self._features.cuts:
            hops, _, own = name.partition(" ")
            who = "its contacts" if f"{hops} " == NEAR else "its contacts' contacts"
            return f"{who} are {'high' if is_high else 'low'} in {self._subject(own)}" if rank else ""
        if name.startswith(ATTRIBUTE) and isinstance(self._features, Features):
            return _attribute(self._features, int(name.removeprefix(ATTRIBUTE)), row)
        cuts, subject = self._features.cuts[name], self._subject(name)
        if not rank or not len(cuts):
            return f"no {subject}"
        if _IS in subject:
            holds = rank > len(cuts) or cuts[rank - 1]
            return subject if holds else subject.replace(_IS, " is not ", 1)
        if stem := next((stem for stem in _UNITLESS if name.startswith(stem)), None):
            return _UNITLESS[stem][not is_high] + name.removeprefix(stem)
        if name == "score" or name.startswith(_EVIDENCE):
            return f"{'high' if is_high else 'low'} in {subject}"
        return f"{subject} {_bound(cuts, self._features.shares, rank)}"

    def _subject(self, name: str) -> str:
        if name.startswith(ATTRIBUTE) and isinstance(self._features, Features):
            columns = self._features.attributes.columns
            return clip(columns[int(name.removeprefix(ATTRIBUTE))]) if columns else "some attributes"
        if name.startswith(_EVIDENCE):
            return name.partition(" ")[2].replace("_", " ")
        if name.startswith("type "):
            return clip(name.replace(" ", _IS, 1))
        return "contacts" if name == "degree" else clip(name, 80)


def _vagueness(name: str) -> int:
    """0 for a column in the user's own units, 1 for a level of a category, and 2 for the rest."""
    if name == "score" or name.startswith((*_EVIDENCE, NEAR, FAR)):
        return 2
    return int(_IS in name or name.startswith(("type ", *_UNITLESS)))


def _contact(name: str, rank: int) -> str:
    if name in CLEARED:
        return "no cleared node nearby" if rank <= 1 else ""
    if rank <= 1:
        return ""
    return "in contact with a confirmed node" if name == CONFIRMED[0] else "a few steps from a confirmed node"


def _attribute(features: Features, at: int, node: int) -> str:
    if not (columns := features.attributes.columns):
        return "its attributes as a whole"
    return f"{clip(columns[at])} is {_value(features.graph, columns[at], node)}"


def _bound(cuts: np.ndarray, shares: np.ndarray, rank: int) -> str:
    """What a rank says of a value. It lies between two cuts, or equals those that are tied."""
    if 2 * rank >= N_RANKS:
        bound = float(cuts[rank - 2])
        share = 1 - shares[np.argmax(cuts >= bound)]
        text, end = f"at least {_rounded(bound, ROUND_FLOOR)}", "top"
    else:
        bound = float(cuts[rank - 1])
        share = shares[np.count_nonzero(cuts <= bound) - 1]
        text, end = f"at most {_rounded(bound, ROUND_CEILING)}", "bottom"
    return f"{text} ({end} {max(share, 0.01):.0%})" if share < 0.5 else text


def _rounded(bound: float, towards: str) -> str:
    """To three figures, on the side where it still holds."""
    return spell(float(Context(3, towards).create_decimal(f"{bound:.7g}")))


def _value(graph: Graph, name: str, node: int) -> str:
    at, column = next((at, column) for at, column in enumerate(graph.columns) if column.name == name)
    value = float(dense(graph.attributes[[node]][:, [at]]).item())
    if np.isnan(value):
        return "empty"
    if column.levels:
        return spell(column.levels[int(value)])
    if column.kind == "date" and (moment := on_calendar(value * SECONDS_PER_DAY)):
        return moment.date().isoformat()
    return spell(bool(value) if column.kind == "boolean" else value)
