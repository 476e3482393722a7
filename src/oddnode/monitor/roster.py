"""What the node tables say, which turns some rows into a graph that a detector or a rule can read."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from oddnode.graph import Events, Graph, Origins
from oddnode.io.table import in_id_order
from oddnode.matrices import frozen
from oddnode.monitor.rows import Rows

# A number that rides through the sorting of the events, under a name that no column has.
_POSITION = "\0position"
_NO_TYPE = "node"


class View(NamedTuple):
    """A graph of some rows. Its event i is row `positions[i]`."""

    graph: Graph
    rows: Rows
    positions: np.ndarray


class Roster:
    """A graph's types, names and attributes, and its events that have no time, such as phones."""

    def __init__(self, graph: Graph | None = None, description: dict[str, Any] | None = None) -> None:
        self._graph, self._description = graph, description
        ids = [] if graph is None else graph.ids.tolist()
        self._places = dict(zip(map(str, ids), range(len(ids)), strict=True))
        rows = Rows.none() if graph is None else Rows.of(graph)[0]
        self._timeless = rows.take(np.flatnonzero(np.isnan(rows.times)))

    def view(self, rows: Rows) -> View:
        """The graph of these rows, with no node that is neither in them nor in a timeless event."""
        rows = Rows.joined([self._timeless, rows])
        ids = in_id_order(rows.nodes)
        place = dict(zip(ids, range(len(ids)), strict=True))
        moved = np.array([place[node] for node in rows.nodes], np.int32)
        nodes = np.argsort(moved)
        events = Events.from_rows(
            len(ids),
            moved[rows.sources],
            moved[rows.targets],
            rows.relations,
            rows.relation_codes,
            times=rows.times,
            dated=rows.dated,
            values=rows.values | {_POSITION: np.arange(len(rows))},
            categories=rows.categories,
            marks=rows.marks if rows.marks.any() else None,
            provenance=_origins(rows),
        )
        values = dict(events.values)
        positions = values.pop(_POSITION).astype(np.int64)
        graph = Graph.trusted(
            edges=events.projection(),
            events=replace(events, values=values),
            ids=frozen(np.array(ids, np.dtypes.StringDType())),
            labels=None,
            label_kinds={},
            notes=(),
            description=self._description,
            **self._facts(ids, [rows.types[at] for at in nodes.tolist()]),
        )
        return View(graph, rows, positions)

    def _facts(self, ids: list[str], own_types: list[str]) -> dict[str, Any]:
        """The fields of a graph that say what these nodes are. A node table's type beats that of an end."""
        known, types = self._graph, np.array([name or _NO_TYPE for name in own_types], object)
        facts: dict[str, Any] = {"attributes": np.empty((len(ids), 0), np.float32), "columns": ()}
        if known is not None:
            places = np.array([self._places.get(node, -1) for node in ids], np.int64)
            is_known, attributes = places >= 0, known.attributes[places]
            if isinstance(attributes, np.ndarray):
                attributes[~is_known] = np.nan
            else:
                attributes = sparse.csr_array(attributes.multiply(is_known[:, None]))
            facts = {"attributes": attributes, "columns": known.columns}
            if known.names is not None:
                facts["names"] = np.where(is_known, known.names[places], "")
            if known.types is not None:
                types[is_known] = np.array(known.type_names, object)[known.types[places[is_known]]]
        names = sorted(set(types))
        if names != [_NO_TYPE]:
            code = {name: at for at, name in enumerate(names)}
            facts |= {
                "types": frozen(np.array([code[name] for name in types], np.int32)),
                "type_names": tuple(names),
            }
        return facts


def _origins(rows: Rows) -> Origins:
    codes, tables = rows.tables
    lengths = np.zeros(len(tables), np.int64)
    np.maximum.at(lengths, codes, rows.numbers)
    starts = np.cumsum(lengths + 1) - lengths - 1
    return Origins(tables, starts, starts[codes] + rows.numbers, np.arange(len(rows)), *rows.id_text)
