"""One short sentence for each node. It states facts of the graph, so it is true whatever the method."""

import numpy as np

from oddnode.detectors.structure import HUB_CAP
from oddnode.explain.case import Case
from oddnode.explain.difference import clip, count
from oddnode.explain.groups import links_inside_group
from oddnode.explain.nearby import neighbour_rows, row_of_entries
from oddnode.kernels.triangles import edge_triangles

ORDINARY = "nothing stands out"
_LONE = "has no neighbours"
_VERDICTS = {1: "known to be anomalous", 0: "known to be normal"}
_WATCHED_SHARE, _MOST_WATCHED = 0.05, 10_000  # top ranks that get a close look even if not flagged
_NEIGHBOURS = 100
_ABOUT_EDGES = ("mismatch", "cut", "dense_view", "sparse_view")
_MEANINGS = {
    "mismatch": "unlike its neighbours",
    "ring": "in a tight knot of nodes that are unlike each other",
    "extremity": "far from the bulk of the nodes",
    "cut": "has edges to nodes that are unlike it",
    "dense_view": "fits its surroundings badly",
    "sparse_view": "fits its surroundings badly, even without its suspicious edges",
}


def meaning(part: str) -> str:
    """What a high value of this part of a score says about a node."""
    return _MEANINGS.get(part, f"scores high on {part.replace('_', ' ')}")


def reasons(case: Case, rows: np.ndarray) -> np.ndarray:
    """The reasons for these rows of the result. Only the few that need it are written one by one."""
    result, nodes = case.result, case.result.nodes[rows]
    lone = case.graph.degrees[nodes] == 0
    known = np.full(len(rows), -1) if result.known is None else result.known[rows]
    watched = case.ranks[rows] <= min(np.ceil(_WATCHED_SHARE * case.graph.n_nodes), _MOST_WATCHED)
    close = result.flagged[rows] | watched | (known >= 0) | case.comparison.stands_out(nodes)
    texts = np.full(len(rows), ORDINARY, np.dtypes.StringDType())
    texts[lone] = _LONE
    texts[close] = _written(case, rows[close], known[close], lone[close])
    return texts


def _written(case: Case, rows: np.ndarray, known: np.ndarray, lone: np.ndarray) -> list[str]:
    nodes, flagged, drivers = case.result.nodes[rows], case.result.flagged[rows], _drivers(case, rows)
    ring = _ring_clauses(case, nodes, flagged & (drivers == "ring"))
    columns = np.array(case.comparison.describe(nodes, strict=~flagged | (ring != "")), object)
    unexplained = flagged & (ring == "") & (columns == "") & (known < 0)
    columns[unexplained] = _vague_clauses(case, nodes[unexplained], drivers[unexplained])

    texts = []
    for at, verdict in enumerate(known.tolist()):
        facts = [columns[at], ring[at]] if drivers[at] == "extremity" else [ring[at], columns[at]]
        text = "; ".join(filter(None, [_LONE if lone[at] else "", *facts]))
        if verdict in _VERDICTS:
            text = "; ".join(filter(None, [_VERDICTS[verdict], text]))
        elif columns[at] and not flagged[at]:
            text = f"not flagged; {text}"
        texts.append(text or ORDINARY)
    return texts


def _drivers(case: Case, rows: np.ndarray) -> np.ndarray:
    """The name of the part that raised each score most, or nothing if the method has no parts."""
    if not case.result.parts:
        return np.full(len(rows), "", object)
    return np.array(list(case.result.parts), object)[case.excesses(rows).argmax(axis=0)]


def _ring_clauses(case: Case, nodes: np.ndarray, ring_like: np.ndarray) -> np.ndarray:
    """Membership of a group or, for a `ring_like` node whose partners are not flagged, its triangles."""
    clauses, numbers = np.full(len(nodes), "", object), case.group_numbers[nodes]
    members = np.flatnonzero(numbers)
    for at, links in zip(members, links_inside_group(case, nodes[members]).tolist(), strict=True):
        size = len(case.groups[numbers[at] - 1])
        others = "all the others" if links == size - 1 else f"{links:,} of them"
        clauses[at] = f"in a ring of {size:,} flagged nodes (group {numbers[at]}), linked to {others}"
    for at in np.flatnonzero(ring_like & (numbers == 0)):
        node, degree = int(nodes[at]), int(case.graph.degrees[nodes[at]])
        if links := round(float(edge_triangles(case.graph.edges, HUB_CAP, node, node + 1).sum()) / 2):
            about = "about " if degree > HUB_CAP else ""
            clauses[at] = (
                f"ring-like: its {degree:,} neighbours have {about}{count(links, 'edge')} among them"
            )
    return clauses


def _vague_clauses(case: Case, nodes: np.ndarray, drivers: np.ndarray) -> list[str]:
    """For flagged nodes with no telling column: the kind of evidence, and where to start looking."""
    rows = neighbour_rows(case.graph.edges, nodes, _NEIGHBOURS)
    row = row_of_entries(rows)
    worst_first = rows.indices[np.lexsort((-case.edge_scores(nodes[row], rows.indices), row))]
    clauses = []
    for driver, start, stop in zip(drivers, rows.indptr[:-1], rows.indptr[1:], strict=True):
        if start < stop and driver in _ABOUT_EDGES:
            partner = clip(str(case.graph.ids[worst_first[start]]))
            clauses.append(f"{meaning(driver)}, in no single column; see its edge to {partner}")
        else:
            evidence = meaning(driver) if driver and driver not in _ABOUT_EDGES else "scores high"
            clauses.append(f"{evidence}, though no single column stands out")
    return clauses
