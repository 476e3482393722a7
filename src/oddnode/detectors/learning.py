"""A fitted detector and the learner from verdicts, which knows only arrays. A result is never changed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from oddnode.detectors.findings import Finding, Findings, period
from oddnode.detectors.result import Result, parts_add_up
from oddnode.devices import CPU, using
from oddnode.engine.workers import threads
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.io.schema.spellings import SECONDS_PER_DAY
from oddnode.io.verdicts import locate_events
from oddnode.matrices import dense, is_dense
from oddnode.storage import Tree
from oddnode.verdicts import Verdicts, read
from oddnode.verdicts.ranking import Learning
from oddnode.verdicts.saved import saved_verdicts
from oddnode.verdicts.scored import Attributes, Ranking, Scored
from oddnode.verdicts.table import event_table, node_table

if TYPE_CHECKING:
    from oddnode.detectors.base import Detector

PART = "verdicts"  # of the score, and the kind of the findings
NOTE = "Verdicts: "
_WIDEST_TABLE, _DIRECTIONS = 256, 64  # verdicts learn from the main directions of any wider table


def features(model: "Detector", graph: Graph, of: str = "nodes") -> dict[str, np.ndarray]:
    """What the learner sees before any verdict, by name, to train a model of your own on.

    Parameters
    ----------
    model : Detector
        A fitted one.
    graph : Graph
    of : {"nodes", "events"}
        An event's features use only that event and earlier ones.

    Returns
    -------
    dict of ndarray
        First `node`, in the order of `graph.ids`; or `table`, `row` and `id`, in the order of `graph.events`.
        The other columns are numbers, with NaN for none.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> list(oddnode.features(model, graph))[:2]
    ['node', 'score']
    >>> len(oddnode.features(model, graph, of="events")["row"]) == len(graph.events)
    True
    """
    if of not in ("nodes", "events"):
        raise unknown("subject of features", str(of), ("nodes", "events"))
    with threads(model.n_jobs):
        scored = scored_of(model, graph, unjudged(model, graph))
        if of == "events" and scored.graph.events is None:
            raise OddnodeError("This graph has no events. Read it from a table of edges.")
        return node_table(scored) if of == "nodes" else event_table(scored)


def learn(model: "Detector", graph: Graph, result: Result, verdicts: Verdicts) -> tuple[Tree, Result]:
    """What the verdicts teach, for the model's state, and the result on every node in their light."""
    with threads(model.n_jobs), using(CPU):
        learning = Learning(scored_of(model, graph, result))
        ranking = learning.learn(verdicts)
    return learning.state, re_ranked(result, graph, ranking)


def apply(model: "Detector", graph: Graph, result: Result) -> Result:
    """The result on every node, in the light of what the model learnt from verdicts."""
    state = model.state_["verdicts"]
    with threads(model.n_jobs), using(CPU):
        scored = replace(scored_of(model, graph, result), threshold=state["threshold"])
        return re_ranked(result, graph, Learning(scored, state).apply())


def knowing(model: "Detector", graph: Graph, known: Any) -> Result:
    """As `model.assess`, after learning from these verdicts and the model's own. The model is unchanged."""
    verdicts = read(known, graph)
    result, own = starting_point(model, graph)
    return learn(model, graph, result, own | verdicts)[1]


def starting_point(model: "Detector", graph: Graph, result: Result | None = None) -> tuple[Result, Verdicts]:
    """The result that more verdicts start from, and the model's own verdicts, to be learnt again with them.

    If most of what it learnt from is gone, that could not be learnt again, and so it stays in the result.
    """
    if "verdicts" not in model.state_:
        return unjudged(model, graph, result), Verdicts()
    state, result = model.state_["verdicts"], unjudged(model, graph, result)
    own = saved_verdicts(state, model.prepare(graph))
    n_present = np.sum(graph.locate(own.nodes) >= 0) + len(locate_events(graph, own.events))
    return (result if 2 * n_present > len(own) else apply(model, graph, result)), own


def unjudged(model: "Detector", graph: Graph, given: Result | None = None) -> Result:
    """The model's result on every node, with its measures, as it is without verdicts.

    A result that is `given` lends it its threshold, and its flags if no verdict had a hand in them.
    """
    result = model._fitted() if given is None else given
    is_current = graph.has_fingerprint(result.fingerprint) and len(result.nodes) == graph.n_nodes
    is_whole = PART not in result.parts and (bool(result.measures) or not model.reads_events)
    if is_current and is_whole:
        return result
    if is_current and not model.reads_events:
        return _stripped(result)
    fresh = model._assess(graph, np.arange(graph.n_nodes))
    if is_current and PART not in result.parts:  # a model file leaves out the measures and the events
        events = {name: getattr(fresh, name) for name in ("edge_scores", "event_scores", "event_flagged")}
        return replace(result, measures=fresh.measures, findings=result.findings or fresh.findings, **events)
    return fresh.flag_above(result.threshold)


def scored_of(model: "Detector", graph: Graph, result: Result) -> Scored:
    graph = model.prepare(graph)
    is_dated = graph.events is not None and graph.events.dated
    return Scored(
        graph,
        result.scores,
        result.threshold,
        attributes=partial(_attributes, model, graph),
        parts=result.parts,
        parts_add_up=parts_add_up(result),
        measures=result.measures,
        latest=result.findings.latest(graph.n_nodes),
        event_scores=result.event_scores,
        event_flagged=result.event_flagged,
        event_measures=partial(model._event_measures, graph),
        day=getattr(model, "day", SECONDS_PER_DAY if is_dated else 1),
        seed=model.seed_,
    )


def re_ranked(result: Result, graph: Graph, ranking: Ranking) -> Result:
    """A new result. The change in each score is a part of it, and each clue is a finding."""
    known = ranking.marks if (ranking.marks >= 0).any() else None
    part = result.parts.get(PART, 0) + ranking.scores - result.scores
    retold = {clue.node for clue in ranking.clues}
    kept = [each for each in result.findings if each.kind != PART or each.node not in retold]
    notes = [note for note in result.notes if not note.startswith(NOTE)]
    return replace(
        result,
        scores=ranking.scores,
        parts=result.parts | {PART: part},
        known=known,
        notes=(*notes, *(NOTE + note for note in ranking.notes)),
        findings=Findings.of([*kept, *_findings(graph, ranking, part)]),
        event_scores=ranking.event_scores,
        event_flagged=ranking.event_flagged,
        event_known=ranking.event_marks,
    ).flag_above(result.threshold)


def _attributes(model: "Detector", graph: Graph) -> Attributes:
    with using(CPU):
        encoded = model.encoding_.transform(graph)
        is_narrow = encoded.shape[1] <= _WIDEST_TABLE
        is_plain_table = is_narrow and is_dense(encoded)
        if not is_plain_table and (vectors := model._attribute_vectors(encoded)) is not None:
            return Attributes(vectors)
    if is_narrow:
        return Attributes(dense(encoded), [model.encoding_.names[at] for at in model.encoding_.owners])
    if (basis := model.state_.get("verdicts", {}).get("basis")) is None:
        from sklearn.utils.extmath import randomized_svd

        basis = randomized_svd(encoded, _DIRECTIONS, random_state=0)[2].T.astype(np.float32)
    return Attributes(encoded @ basis, basis=basis)


def _findings(graph: Graph, ranking: Ranking, part: np.ndarray) -> Iterator[Finding]:
    times = None if graph.events is None else graph.events.times
    for node, text, rows in ranking.clues:
        yield Finding(node, PART, max(part[node], 0), ranking.raised[node], text, rows, *period(times, rows))


def _stripped(result: Result) -> Result:
    """For a method that may not be able to score again."""
    scores = result.scores - result.parts[PART]
    return replace(
        result,
        scores=scores,
        parts={name: part for name, part in result.parts.items() if name != PART},
        known=None,
        notes=tuple(note for note in result.notes if not note.startswith(NOTE)),
        findings=Findings.of([each for each in result.findings if each.kind != PART]),
        event_scores=None,
        event_flagged=None,
        event_known=None,
    ).flag_above(result.threshold)
