"""One short sentence for each node. It states facts of the graph, so it is true whatever the method."""

import numpy as np

from oddnode.detectors.structure import HUB_CAP
from oddnode.explain.case import Case
from oddnode.explain.difference import clip, count
from oddnode.explain.groups import links_inside_group
from oddnode.explain.nearby import neighbour_rows, row_of_entries, some_nodes
from oddnode.kernels.triangles import edge_triangles

ORDINARY = "nothing stands out"
_LONE = "has no neighbours"
_VERDICTS = {1: "known to be anomalous", 0: "known to be normal"}
_WATCHED_SHARE, _MOST_WATCHED = 0.05, 10_000  # top ranks that get a close look even if not flagged
_NEIGHBOURS = 100
_REFERENCE_NODES = 300
_ABOUT_EDGES = ("mismatch", "cut", "dense_view", "sparse_view")
_MEANINGS = {
    "mismatch": "unlike its neighbours",
    "ring": "in a tight knot of nodes that are unlike each other",
    "extremity": "far from the bulk of the nodes",
    "cut": "linked to nodes that are unlike it",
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
    texts[close] = _written(case, rows[close], known[close], watched[close])
    return texts


def _written(case: Case, rows: np.ndarray, known: np.ndarray, watched: np.ndarray) -> list[str]:
    nodes, flagged, drivers = case.result.nodes[rows], case.result.flagged[rows], _drivers(case, rows)
    lone, ring = case.graph.degrees[nodes] == 0, _membership_clauses(case, nodes)
    loose = (flagged | watched) & (ring == "")
    ring[loose] = _knot_clauses(case, nodes[loose], (flagged & (drivers == "ring"))[loose])
    columns = np.array(case.comparison.describe(nodes, strict=~flagged | (ring != "")), object)
    unexplained = flagged & (ring == "") & (columns == "") & (known < 0)
    columns[unexplained] = _vague_clauses(case, nodes[unexplained], drivers[unexplained])

    texts = []
    for at, verdict in enumerate(known.tolist()):
        facts = [columns[at], ring[at]] if drivers[at] == "extremity" else [ring[at], columns[at]]
        text = "; ".join(filter(None, [_LONE if lone[at] else "", *facts]))
        if verdict in _VERDICTS:
            text = "; ".join(filter(None, [_VERDICTS[verdict], text]))
        elif any(facts) and not flagged[at]:
            text = f"not flagged; {text}"
        texts.append(text or ORDINARY)
    return texts


def _drivers(case: Case, rows: np.ndarray) -> np.ndarray:
    """The name of the part that raised each score most, or nothing if the method has no parts."""
    if not case.result.parts:
        return np.full(len(rows), "", object)
    return np.array(list(case.result.parts), object)[case.excesses(rows).argmax(axis=0)]


def _membership_clauses(case: Case, nodes: np.ndarray) -> np.ndarray:
    clauses, numbers = np.full(len(nodes), "", object), case.group_numbers[nodes]
    members = np.flatnonzero(numbers)
    for at, links in zip(members, links_inside_group(case, nodes[members]).tolist(), strict=True):
        size = len(case.groups[numbers[at] - 1])
        others = "all the others" if links == size - 1 else f"{links:,} of them"
        clauses[at] = f"in a ring of {size:,} flagged nodes (group {numbers[at]}), linked to {others}"
    return clauses


def _knot_clauses(case: Case, nodes: np.ndarray, driven: np.ndarray) -> list[str]:
    """The edges among each node's neighbours, if they are many or have `driven` its score."""
    degrees, reference = case.graph.degrees, some_nodes(case.graph.n_nodes, _REFERENCE_NODES)
    usual = np.quantile(_triangles(case, reference) / np.maximum(degrees[reference], 1), 0.9)
    triangles = _triangles(case, nodes)
    telling = (triangles > 0) & (driven | (triangles >= max(2 * usual, 1) * degrees[nodes]))
    clauses = [""] * len(nodes)
    for at in np.flatnonzero(telling):
        degree, links = degrees[nodes[at]], count(round(triangles[at]), "edge")
        about = "about " if degree > HUB_CAP else ""
        clauses[at] = f"ring-like: its {degree:,} neighbours have {about}{links} among them"
    return clauses


def _triangles(case: Case, nodes: np.ndarray) -> np.ndarray:
    edges = case.graph.edges
    return np.array(
        [edge_triangles(edges, HUB_CAP, node, node + 1).sum() / 2 for node in nodes.tolist()], float
    )


def _vague_clauses(case: Case, nodes: np.ndarray, drivers: np.ndarray) -> list[str]:
    """For flagged nodes with no telling column: the kind of evidence, and where to start looking."""
    rows = neighbour_rows(case.graph.edges, nodes, _NEIGHBOURS)
    row = row_of_entries(rows)
    worst_first = rows.indices[np.lexsort((-case.edge_scores(nodes[row], rows.indices), row))]
    clauses = []
    for driver, start, stop in zip(drivers, rows.indptr[:-1], rows.indptr[1:], strict=True):
        if start < stop and driver in _ABOUT_EDGES:
            partner = clip(str(case.graph.ids[worst_first[start]]))
            clauses.append(f"{meaning(driver)}; its most suspicious edge goes to {partner}")
        else:
            evidence = meaning(driver) if driver and driver not in _ABOUT_EDGES else "scores high"
            clauses.append(f"{evidence}, though no single column stands out")
    return clauses
