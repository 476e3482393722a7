"""What the page filters, searches and sorts by. The filtering itself is the page's, for both hosts."""

from typing import Any

import numpy as np

from oddnode.explain.case import Case
from oddnode.explain.reasons import leading_kinds, reasons
from oddnode.graph import Graph
from oddnode.matrices import dense
from oddnode.spelling import clip
from oddnode.web.names import names_of

Tags = dict[str, list[int]]  # the positions of the nodes that bear each
_SEARCHED_RANKS = 10_000  # whose reasons are searched, besides those of flagged nodes
_LONGEST_VALUE = 200


def index_of(
    case: Case, nodes: np.ndarray, listed: np.ndarray, alert_ends: dict[int, float] | None = None
) -> dict[str, Any]:
    """The orders and the lasting tags of these nodes. Those not `listed` are found only by a search."""
    graph, held = case.graph, np.zeros(case.graph.n_nodes, bool)
    held[nodes] = True
    ranked = case.result.nodes[case.order]
    tags = {f"kind:{kind}": found[held[found]] for kind, found in _nodes_by_kind(case).items()}
    tags["unlisted"] = np.setdiff1d(nodes, listed, assume_unique=True)
    if graph.types is not None and len(graph.type_names) > 1:
        tags |= {f"type:{name}": nodes[graph.types[nodes] == at] for at, name in enumerate(graph.type_names)}
    ends = case.findings.latest(graph.n_nodes)
    dated = np.flatnonzero(held & np.isfinite(ends))
    latest = dict(zip(dated.tolist(), ends[dated].tolist(), strict=True)) | (alert_ends or {})
    return {
        "by_rank": [*ranked[held[ranked]].tolist(), *nodes[case.rows[nodes] < 0].tolist()],
        "newest": sorted(latest, key=latest.__getitem__, reverse=True),
        "tags": {name: found.tolist() for name, found in tags.items()},
    }


def standing_tags(marks: np.ndarray, **masks: np.ndarray) -> Tags:
    """The tags that verdicts change, from a mark and some masks for each node of the graph."""
    masks |= {"anomalous": marks == 1, "normal": marks == 0}
    return {name: np.flatnonzero(mask).tolist() for name, mask in masks.items()}


def in_order_of_id(graph: Graph, nodes: np.ndarray) -> list[int]:
    """Alphabetical, with a number at the end taken as a number. The graph itself puts shorter ids first."""
    if graph.ids.dtype.kind in "iu":
        return nodes.tolist()
    stems = np.strings.rstrip(np.strings.lower(graph.ids[nodes]), "0123456789")
    return nodes[np.argsort(stems, kind="stable")].tolist()


def own_words(case: Case) -> dict[str, list[str]]:
    """The id and name of every node, and the reasons of the leading ones, as `node_columns` has them."""
    graph, rows = case.graph, np.flatnonzero(case.result.flagged | (case.ranks <= _SEARCHED_RANKS))
    texts = np.full(graph.n_nodes, "", object)
    texts[case.result.nodes[rows]] = reasons(case, rows)
    words = {"id": list(map(str, graph.ids.tolist())), "reason": texts.tolist()}
    names = names_of(graph, np.arange(graph.n_nodes))
    return words if names is None else words | {"name": names.tolist()}


def attribute_words(graph: Graph, nodes: np.ndarray) -> list[dict[str, list[Any]]]:
    """For each column of text or categories, its values at these nodes, and each node's place in those."""
    matrix: Any = graph.attributes
    columns = []
    for at, column in enumerate(graph.columns):
        if column.levels:
            codes = np.nan_to_num(dense(matrix[:, at : at + 1][nodes]).ravel(), nan=-1).astype(np.int64)
            used, codes = np.unique(codes, return_inverse=True)
            texts = [clip(column.levels[code], _LONGEST_VALUE) if code >= 0 else "" for code in used.tolist()]
            columns.append({"texts": texts, "codes": codes.tolist()})
    return columns


def _nodes_by_kind(case: Case) -> dict[str, np.ndarray]:
    """Where each kind of evidence found something telling, or led to a flag."""
    result, findings = case.result, case.findings
    kinds, flagged = np.array(findings.kinds, object), np.flatnonzero(result.flagged)
    leads = leading_kinds(case, flagged)
    return {
        kind: np.union1d(findings.nodes[kinds == kind], result.nodes[flagged[leads == kind]])
        for kind in result.parts
    }
