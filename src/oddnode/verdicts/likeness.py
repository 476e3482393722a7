"""What the learner saw in a node or an event, in the data's own terms."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from oddnode.graph import Graph
from oddnode.matrices import dense
from oddnode.spelling import clip, on_calendar, spell
from oddnode.storage import Tree
from oddnode.verdicts.features import CLEARED, CONFIRMED, FAR, NEAR, Features
from oddnode.verdicts.ranks import ATTRIBUTE, N_RANKS, Ranks

_MOST_CLAUSES = 2
_FIRST_LOOK = 8  # of the columns that raise a row most, those that are tried for words
_USUAL_ROWS = 2000
_SECONDS_A_DAY = 86_400
_EVIDENCE = ("part ", "measure ", "habit ")
# Columns whose values are logarithms or shares of the log's span, and so would tell a reader nothing.
_UNITLESS = (
    "wait ",
    "events of the ",
    "place ",
    "first time",
    "last time",
    "lifetime",
    "pace",
    "typical gap",
)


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
        ranks = self._features.ranks[row, self._columns]
        lifts = self._lifts[np.arange(len(ranks)), ranks]
        raising = [at for at in np.argsort(-lifts, kind="stable")[:_FIRST_LOOK] if lifts[at] > 0]
        names = [self._features.names[self._columns[at]] for at in raising]
        clauses: dict[str, str] = {}
        for name, at in sorted(zip(names, raising, strict=True), key=lambda pair: _is_abstract(pair[0])):
            if clause := self._clause(name, int(ranks[at]), row):
                clauses.setdefault(name.removeprefix(NEAR).removeprefix(FAR), clause)
        chosen = list(dict.fromkeys(clauses.values()))[:_MOST_CLAUSES]
        return f"{self._opening}: {', '.join(chosen)}" if chosen else ""

    def _clause(self, name: str, rank: int, row: int) -> str:
        if name in CONFIRMED + CLEARED:
            return self._contact(name, rank, row)
        own_name = name.removeprefix(NEAR).removeprefix(FAR) if name not in self._features.cuts else name
        subject, level = self._subject(own_name), "high" if 2 * rank >= N_RANKS else "low"
        if own_name != name:
            who = "its contacts" if name.startswith(NEAR) else "its contacts' contacts"
            return f"{who} are {level} in {subject}" if rank else ""
        if name.startswith(ATTRIBUTE) and isinstance(self._features, Features):
            return self._attribute(self._features, int(name.removeprefix(ATTRIBUTE)), row)
        cuts = self._features.cuts[name]
        if not rank or not len(cuts):
            return f"no {subject}"
        if " is " in name or name.startswith("type "):
            return subject if cuts[min(rank, len(cuts)) - 1] or rank > len(cuts) else f"not {subject}"
        if _is_abstract(name):
            return f"{level} in {subject}"
        return f"{subject} {_bound(cuts, self._features.shares, rank)}"

    def _subject(self, name: str) -> str:
        if name.startswith(ATTRIBUTE) and isinstance(self._features, Features):
            columns = self._features.attributes.columns
            return clip(columns[int(name.removeprefix(ATTRIBUTE))]) if columns else "some attributes"
        if name.startswith(_EVIDENCE):
            return f"signs of {name.partition(' ')[2].replace('_', ' ')}"
        return "contacts" if name == "degree" else clip(name)

    def _contact(self, name: str, rank: int, row: int) -> str:
        if name in CLEARED or rank <= 1:
            return "no contact with them" if name in CLEARED and rank <= 1 else ""
        return "in contact with one" if name == CONFIRMED[0] else "a few steps from one"

    def _attribute(self, features: Features, at: int, node: int) -> str:
        if not (columns := features.attributes.columns):
            return "similar attributes"
        return f"{clip(columns[at])} is {_value(features.graph, columns[at], node)}"


def _is_abstract(name: str) -> bool:
    return name == "score" or name.startswith((*_EVIDENCE, *_UNITLESS, NEAR, FAR))


def _bound(cuts: np.ndarray, shares: np.ndarray, rank: int) -> str:
    """What a rank says of a value. It lies between two cuts, or equals those that are tied."""
    if 2 * rank >= N_RANKS:
        bound = float(cuts[rank - 2])
        share = 1 - shares[np.argmax(cuts >= bound)]
        return f"at least {_rounded(bound, ROUND_FLOOR)}" + f" (top {max(share, 0.01):.0%})" * bool(
            share < 0.5
        )
    bound = float(cuts[rank - 1])
    share = shares[np.count_nonzero(cuts <= bound) - 1]
    return f"at most {_rounded(bound, ROUND_CEILING)}" + f" (bottom {max(share, 0.01):.0%})" * bool(
        share < 0.5
    )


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
    if column.kind == "date" and (moment := on_calendar(value * _SECONDS_A_DAY)):
        return moment.date().isoformat()
    return spell(bool(value) if column.kind == "boolean" else value)
