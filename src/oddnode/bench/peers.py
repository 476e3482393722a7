"""PyOD's detectors for tables, at their defaults. They see a row for each node, or event, and no edges."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import scale

from oddnode.bench.one_liners import ONE_LINERS, applies
from oddnode.bench.yardsticks import with_columns
from oddnode.columns import Encoding
from oddnode.graph import Graph
from oddnode.graph.events import Events
from oddnode.matrices import dense
from oddnode.storage import Tree

_MOST_COLUMNS = 128  # a wider table is reduced, since ECOD holds many copies of it
_MOST_KNN_ROWS = 100_000  # its time grows faster than the rows
_DAY = 86_400


def pyod_version() -> str | None:
    try:
        return version("pyod")
    except PackageNotFoundError:
        return None


def scored_by(name: str, graph: Graph) -> Tree:
    """Events are scored only if there are labels to measure them by."""
    measures = [measure(graph) for method, measure in ONE_LINERS.items() if applies(method, graph)]
    tables = {"scores": _node_rows(graph, measures)}
    if graph.events is not None and graph.events.labels is not None:
        tables["event_scores"] = _event_rows(graph.events, measures)
    detector = getattr(import_module(f"pyod.models.{name.lower()}"), name)
    return {
        key: detector(**{"random_state": 0} if name == "IForest" else {}).fit(rows).decision_scores_
        for key, rows in tables.items()
        if name != "KNN" or len(rows) <= _MOST_KNN_ROWS
    }


PEERS: dict[str, Callable[[Graph], Tree]] = {
    f"pyod-{name.lower()}": partial(scored_by, name) for name in ("IForest", "ECOD", "KNN")
}


def _node_rows(graph: Graph, measures: list[Tree]) -> np.ndarray:
    """The attributes and summaries of events that our own detectors get, and the one-line measures."""
    graph = with_columns(graph)
    rows = Encoding.fit(graph).transform(graph)
    if rows.shape[1] > _MOST_COLUMNS:
        rows = TruncatedSVD(_MOST_COLUMNS, random_state=0).fit_transform(rows)
    return np.column_stack([dense(rows), *(scale(np.log1p(measure["scores"])) for measure in measures)])


def _event_rows(events: Events, measures: list[Tree]) -> np.ndarray:
    """The one-line measures, the hour, and how common each end and each category's value is."""
    columns = [np.log1p(measure["event_scores"]) for measure in measures if "event_scores" in measure]
    if events.times is not None and events.dated:
        columns.append(np.nan_to_num(events.times) % _DAY)
    for codes in (events.sources, events.targets, *(each.codes for each in events.categories.values())):
        places = codes.astype(np.int64) + 1  # a blank is -1
        columns.append(np.log(np.bincount(places)[places]))
    return scale(np.column_stack(columns))
