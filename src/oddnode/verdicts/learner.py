"""A regression and a forest learn from the verdicts, and add to the ranking that there was without them."""

import numpy as np

from oddnode.engine.workers import threads
from oddnode.storage import Tree
from oddnode.verdicts.forest import fit_forest, forest_odds
from oddnode.verdicts.ranks import Ranks
from oddnode.verdicts.regression import fit_curves, sum_of_curves

_FOREST_PARITY = 50  # verdicts of the rarer kind at which the forest counts as much as the regression
_LOOKUPS = 1 << 25  # that screening may take, which is about a twentieth of a second
_MOST_JUDGED = 1 << 13  # of each kind, which bounds the time and memory of a fit
_UNLABELLED = 512  # random rows that stand for all those without a verdict
_UNLABELLED_WEIGHT = 20  # together, in cleared rows
_MOST_CLEARED = 10  # that count: any more without a find say only that anomalies are rare


def some_unlabelled(marks: np.ndarray, pool: np.ndarray, seed: int) -> np.ndarray:
    """A sample of the rows of `pool` that have no verdict."""
    unjudged = pool[marks[pool] < 0]
    return np.random.default_rng(seed).choice(unjudged, min(_UNLABELLED, len(unjudged)), replace=False)


def fit_learner(features: Ranks, marks: np.ndarray, unlabelled: np.ndarray, seed: int) -> Tree:
    """Curves and, given both kinds of verdict, a forest. The rows may be nodes or events."""
    confirmed, cleared = (_at_most(np.flatnonzero(marks == mark), seed) for mark in (1, 0))
    judged, rarer = len(confirmed) + len(cleared), min(len(confirmed), len(cleared))
    if not judged or not len(unlabelled):
        return {"curves": {}}
    rows = features.ranks[np.concatenate([confirmed, cleared, unlabelled])]
    anomalous, weights = _targets(len(confirmed), len(cleared), len(unlabelled))
    with threads(1):
        learner: Tree = {
            "curves": fit_curves(features, rows, anomalous, weights),
            "confirmed": len(confirmed),
        }
        # Trees get only the judged rows. With the rest, they would learn where the analyst has looked.
        if rarer:
            forest = fit_forest(features.names, rows[:judged], anomalous[:judged], weights[:judged], seed)
            learner["forest"] = forest | {"weight": 2 * rarer / (rarer + _FOREST_PARITY)}
    return learner


def predict(learner: Tree, features: Ranks, chosen: np.ndarray | slice) -> np.ndarray:
    """What the verdicts add to the log-odds of the `chosen` rows."""
    rows = features.ranks[chosen]
    learnt = sum_of_curves(learner["curves"], features.names, rows)
    if forest := learner.get("forest"):
        learnt += forest["weight"] * forest_odds(forest, features.names, rows)
    return learnt


def screen(learner: Tree, features: Ranks) -> np.ndarray:
    """A quick stand-in for `predict` on every row: without the forest, and by the steepest curves."""
    curves = learner["curves"]
    affordable = max(_LOOKUPS // len(features.ranks), 16)
    steepest = sorted(curves, key=lambda name: -curves[name].std())[:affordable]
    return sum_of_curves({name: curves[name] for name in steepest}, features.names, features.ranks)


def _at_most(rows: np.ndarray, seed: int) -> np.ndarray:
    if len(rows) <= _MOST_JUDGED:
        return rows
    return np.random.default_rng(seed).choice(rows, _MOST_JUDGED, replace=False)


def _targets(confirmed: int, cleared: int, unlabelled: int) -> tuple[np.ndarray, np.ndarray]:
    """For so many nodes of each kind in turn: whether each counts as anomalous, and its weight.

    Both classes weigh the same. Unlabelled nodes count as normal, since most are. But while hardly any node
    is confirmed, they stand in for the anomalies yet to be found, so that the learner turns away from what
    was cleared, and does not overfit the first find.
    """
    pseudo_anomalies = min(cleared, _MOST_CLEARED) / (1 + confirmed) ** 2
    each = confirmed / (cleared + _UNLABELLED_WEIGHT)
    lean = pseudo_anomalies - each * _UNLABELLED_WEIGHT  # of the unlabelled nodes together, towards anomalous
    counts = [confirmed, cleared, unlabelled]
    weights = [1, each + pseudo_anomalies / max(cleared, 1), abs(lean) / unlabelled]
    return np.repeat([True, False, lean > 0], counts), np.repeat(weights, counts)
