"""One short sentence for each node. It states facts of the graph, so it is true whatever the method."""

import numpy as np

from oddnode.detectors.findings import Finding
from oddnode.detectors.result import RULE
from oddnode.explain.case import Case
from oddnode.explain.groups import links_inside_group
from oddnode.explain.nearby import neighbour_rows, row_of_entries, some_nodes
from oddnode.graph.structure import HUB_CAP
from oddnode.kernels.triangles import edge_triangles
from oddnode.spelling import clip, counted

ORDINARY = "nothing stands out"
_LONE = "has no neighbours"
VERDICTS = {1: "known to be anomalous", 0: "known to be normal"}
_WATCHED_SHARE, _MOST_WATCHED = 0.05, 10_000  # top ranks that get a close look even if not flagged
_LEADING_SHARE = 0.01  # top ranks that are told their kind of evidence, if nothing else
_MOST_SCREENED = 100_000  # top ranks that are searched for a striking value
_NAMED = 3  # findings in one reason
_NEIGHBOURS = 100
_REFERENCE_NODES = 300
_TIGHT = 0.15  # the least share of linked pairs among the neighbours of a ring-like node
_ABOUT_EDGES = ("mismatch", "cut", "dense_view", "sparse_view")
_ABOUT_ATTRIBUTES = ("mismatch", "ring", "extremity")  # kinds that this module puts into words
_MEANINGS = {
    RULE: "is selected by one of your rules",
    "verdicts": "is moved up by the verdicts on other nodes",
    "cut": "linked to nodes that are unlike it",
    "dense_view": "fits its surroundings badly",
    "sparse_view": "fits its surroundings badly, even without its suspicious edges",
}


def meaning(part: str) -> str:
    """What a high value of this part of a score says about a node."""
    from oddnode.detectors.auto import KINDS  # late, since other methods need none of their kernels

    meanings = _MEANINGS | {kind.name: kind.meaning for kind in KINDS}
    return meanings.get(part, f"scores high on {part.replace('_', ' ')}")


def reasons(case: Case, rows: np.ndarray) -> np.ndarray:
    """The reasons for these rows of the result. Only the few that need it are written one by one."""
    result, nodes = case.result, case.result.nodes[rows]
    lone = case.graph.degrees[nodes] == 0
    known = np.full(len(rows), -1) if result.known is None else result.known[rows]
    watched = case.standings[rows] <= min(np.ceil(_WATCHED_SHARE * case.graph.n_nodes), _MOST_WATCHED)
    close = result.flagged[rows] | watched | (known >= 0) | np.isin(nodes, case.findings.nodes)
    screened = ~close & (case.standings[rows] <= _MOST_SCREENED)
    close[screened] = case.comparison.stands_out(nodes[screened])
    texts = np.array([ORDINARY, _LONE], np.dtypes.StringDType())[lone.astype(np.intp)]
    texts[close] = _written(case, rows[close], known[close], watched[close])
    return texts


def _written(case: Case, rows: np.ndarray, known: np.ndarray, watched: np.ndarray) -> list[str]:
    """The patterns that a node shows, and its rings and columns unless a pattern says it all."""
    nodes, flagged, leads = case.result.nodes[rows], case.result.flagged[rows], leading_kinds(case, rows)
    signs = _finding_clauses(case, nodes)
    columns, ring = np.full((2, len(rows)), "", object)
    unexplained = (signs == "") | np.isin(leads, _ABOUT_ATTRIBUTES)
    prominent = unexplained & (flagged | watched)
    ring[unexplained] = _membership_clauses(case, nodes[unexplained])
    loose = prominent & (ring == "")
    ring[loose] = _knot_clauses(case, rows[loose])
    strict = ~flagged | (ring != "")
    columns[unexplained] = case.comparison.describe(nodes[unexplained], strict[unexplained])
    by_verdicts = flagged & (leads == "verdicts") & (known < 0)
    has_clause = (ring != "") | (columns != "") | (signs != "")
    has_verdict = (known >= 0) | by_verdicts
    vague = prominent & ~has_clause & ~has_verdict
    columns[vague] = _vague_clauses(case, nodes[vague], leads[vague])

    texts = []
    for at, verdict in enumerate(known.tolist()):
        facts = [columns[at], ring[at]] if leads[at] == "extremity" else [ring[at], columns[at]]
        facts = [meaning("verdicts") if by_verdicts[at] else "", *facts, signs[at]]
        status = VERDICTS.get(verdict, "not flagged" if any(facts) and not flagged[at] else "")
        lone = _LONE if case.graph.degrees[nodes[at]] == 0 else ""
        texts.append("; ".join(filter(None, [status, lone, *facts])) or ORDINARY)
    return texts


def _finding_clauses(case: Case, nodes: np.ndarray) -> np.ndarray:
    """For each node, the words of its strongest findings. If some of them flag it, only theirs."""
    clauses = np.full(len(nodes), "", object)
    for at in np.flatnonzero(np.isin(nodes, case.findings.nodes)):
        found = case.findings.at(nodes[at])
        if any(finding.flags for finding in found):
            found = [finding for finding in found if finding.flags or finding.kind == "verdicts"]
        found = [finding for finding in found if not _is_told_by_habit(finding, found)]
        found.sort(key=lambda finding: finding.kind != RULE)
        clauses[at] = "; ".join(finding.text for finding in found[:_NAMED])
    return clauses


def _is_told_by_habit(finding: Finding, found: list[Finding]) -> bool:
    """Whether these are large amounts that a broken habit tells too, and more fully."""
    habits = (other for other in found if other.kind == "habit" and finding.kind == "large_amount")
    return any(np.isin(finding.events, habit.events).all() for habit in habits)


def leading_kinds(case: Case, rows: np.ndarray) -> np.ndarray:
    """The name of the part that raised each score most, or nothing if none did."""
    if not case.result.parts:
        return np.full(len(rows), "", object)
    excesses = case.excesses(rows)
    return np.where(
        excesses.max(axis=0) > 0, np.array(list(case.result.parts), object)[excesses.argmax(0)], ""
    )


def _membership_clauses(case: Case, nodes: np.ndarray) -> np.ndarray:
    clauses, numbers = np.full(len(nodes), "", object), case.group_numbers[nodes]
    is_ring = np.array([False, *(kind == "ring" for kind, _ in case.kinds_and_groups)])
    members = np.flatnonzero(is_ring[numbers])
    for at, links in zip(members, links_inside_group(case, nodes[members]).tolist(), strict=True):
        size = len(case.groups[numbers[at] - 1])
        others = "all the others" if links == size - 1 else f"{links:,} of them"
        clauses[at] = f"in a ring of {size:,} flagged nodes (group {numbers[at]}), linked to {others}"
    return clauses


def _knot_clauses(case: Case, rows: np.ndarray) -> list[str]:
    """The edges among each node's neighbours, if they raised its score. With no ring part: if many."""
    nodes, parts = case.result.nodes[rows], list(case.result.parts)
    triangles, degrees = np.zeros(len(nodes)), case.graph.degrees[nodes]
    if "ring" in parts:
        excesses = case.excesses(rows)
        driven = excesses[parts.index("ring")] > excesses.clip(0).max(axis=0) / 2
        triangles[driven] = _triangles(case, nodes[driven])
    else:
        reference = some_nodes(case.graph.n_nodes, _REFERENCE_NODES)
        usual = np.quantile(_triangles(case, reference) / np.maximum(case.graph.degrees[reference], 1), 0.9)
        triangles = _triangles(case, nodes)
        least_per_neighbour = np.maximum(max(2 * usual, 1), _TIGHT * (degrees - 1) / 2)
        triangles *= triangles >= degrees * least_per_neighbour
    clauses = [""] * len(nodes)
    for at in np.flatnonzero(triangles >= np.where(case.flagged[nodes], 1, 3)):
        about, links = "about " * bool(degrees[at] > HUB_CAP), counted(round(triangles[at]), "edge")
        clauses[at] = f"ring-like: its {degrees[at]:,} neighbours have {about}{links} among them"
    return clauses


def _triangles(case: Case, nodes: np.ndarray) -> np.ndarray:
    edges = case.graph.edges
    return np.array(
        [edge_triangles(edges, HUB_CAP, node, node + 1).sum() / 2 for node in nodes.tolist()], float
    )


def _vague_clauses(case: Case, nodes: np.ndarray, drivers: np.ndarray) -> list[str]:
    """For nodes with no telling column: their suspicious edges or, if flagged, the kind of evidence."""
    rows = neighbour_rows(case.graph.edges, nodes, _NEIGHBOURS)
    row = row_of_entries(rows)
    scores = case.edge_scores(nodes[row], rows.indices)
    worst_first = rows.indices[np.lexsort((-scores, row))]
    counts = np.bincount(row, case.suspicious(scores), len(nodes)).astype(int)
    no_column = ", though no single column stands out" if case.model.encoding_.names else ""
    last_leading_rank = min(_LEADING_SHARE * case.graph.n_nodes, _MOST_WATCHED)
    clauses = []
    for node, driver, start, odd in zip(nodes, drivers, rows.indptr[:-1], counts.tolist(), strict=True):
        degree, flagged = int(case.graph.degrees[node]), case.flagged[node]
        many = odd >= max(3, min(degree, _NEIGHBOURS) / 3)
        if many or (odd and flagged and driver in _ABOUT_EDGES):
            clauses.append(_edge_clause(odd, degree, clip(case.graph.display_name(worst_first[start]))))
        elif flagged:
            evidence = meaning(driver) if driver and (degree or driver not in _ABOUT_EDGES) else "scores high"
            clauses.append(evidence + no_column)
        elif driver and case.standings[case.rows[node]] <= last_leading_rank:
            clauses.append(f"ranks high for {driver.replace('_', ' ')}{no_column}")
        else:
            clauses.append("")
    return clauses


def _edge_clause(odd: int, degree: int, partner: str) -> str:
    if degree > _NEIGHBOURS:
        return (
            f"about {odd / _NEIGHBOURS:.0%} of its {degree:,} edges are suspicious, such as that to {partner}"
        )
    if odd == 1:
        return f"its edge to {partner} is suspicious"
    return f"{odd} of its {degree} edges are suspicious, most of all that to {partner}"
