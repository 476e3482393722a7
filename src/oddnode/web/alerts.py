"""The alerts that a monitor raised, by the position of their node."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from oddnode.errors import OddnodeError
from oddnode.explain.table import records
from oddnode.graph import Graph
from oddnode.web.events import json_numbers


class Alerts:
    """`table` is what `read_alerts` gives. Without one there are none."""

    def __init__(self, graph: Graph, table: Mapping[str, np.ndarray] | None = None) -> None:
        self.by_node: dict[int, list[dict[str, Any]]] = defaultdict(list)  # the oldest first
        self.alerted, self.new = np.zeros((2, graph.n_nodes), bool)
        self.n_absent = 0
        if table is None:
            return
        nodes = graph.locate(table["node"].tolist())
        if len(nodes) and (nodes < 0).all():
            raise OddnodeError(
                f"No id matches: the state has {str(table['node'][0])!r}, and the graph has "
                f"{str(graph.ids[0])!r}. Give the tables that the monitor has watched."
            )
        times = {name: np.array(_seconds(table[name]), object) for name in ("start", "end", "raised")}
        for node, alert in zip(nodes.tolist(), records({**table, **times}), strict=True):
            if node >= 0:
                self.by_node[node].append(alert)
                self.alerted[node] = True
                self.new[node] |= alert["new"]
        self.n_absent = int(np.count_nonzero(nodes < 0))

    def with_latest(self, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """These columns of nodes, with the reason and the period of each one's latest alert."""
        for at, node in enumerate(columns["at"]):
            if self.alerted[node]:
                for name in ("reason", "start", "end"):
                    columns[name][at] = self.by_node[node][-1][name]
        return columns

    def ends(self) -> dict[int, float]:
        return {
            node: alerts[-1]["end"] for node, alerts in self.by_node.items() if alerts[-1]["end"] is not None
        }


def _seconds(times: np.ndarray) -> list[float | None]:
    is_dated = times.dtype.kind == "M"
    return json_numbers((times - np.datetime64(0, "s")) / np.timedelta64(1, "s") if is_dated else times)
