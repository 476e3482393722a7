"""The learner's features as tables, for a model of the user's own."""

import numpy as np

from oddnode.verdicts.features import FAR, NEAR, Features, node_columns
from oddnode.verdicts.past import Past, event_columns
from oddnode.verdicts.ranks import ATTRIBUTE, N_RANKS
from oddnode.verdicts.scored import Scored


def node_table(scored: Scored) -> dict[str, np.ndarray]:
    """Each node's own values, and then its neighbours' mean ranks in them, from 0 to 1."""
    features = Features(scored)
    columns = dict(node_columns(scored, features.attributes))
    titles = {name: name for name in columns} | _attribute_titles(features.attributes.columns or [])
    table = {titles[name]: np.array(values, np.float64) for name, values in columns.items()}
    place = {name: at for at, name in enumerate(features.names)}
    for hops in (NEAR, FAR):
        for name in columns:
            ranks = features.ranks[:, place[hops + name]]
            table[hops + titles[name]] = np.where(ranks, (ranks - 1.0) / (N_RANKS - 2), np.nan)
    return {"node": scored.graph.ids} | table


def event_table(scored: Scored) -> dict[str, np.ndarray]:
    events = scored.graph.events
    assert events is not None
    keys = dict(zip(("table", "row", "id"), events.origins(np.arange(len(events))), strict=True))
    columns = event_columns(scored, None if events.times is None else Past(events, scored.day))
    return keys | {
        f"{name} column" if name in keys else name: np.array(values, np.float32) for name, values in columns
    }


def _attribute_titles(columns: list[str]) -> dict[str, str]:
    """By the user's own names. A column that is encoded as several numbers gets them numbered."""
    return {
        f"{ATTRIBUTE}{at}": f"{ATTRIBUTE}{name}"
        + f" {columns[: at + 1].count(name)}" * (columns.count(name) > 1)
        for at, name in enumerate(columns)
    }
