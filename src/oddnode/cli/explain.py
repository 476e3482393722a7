"""The command that says why: for chosen nodes, or for the top nodes, edges and groups."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from oddnode.cli.console import print_table, say
from oddnode.cli.groups import option
from oddnode.cli.options import Method, SavedModel, Work, fit_or_load
from oddnode.cli.source import Source

if TYPE_CHECKING:
    from oddnode.explain import Explanation, Group

_TOP_NODES, _TOP_EDGES, _TOP_GROUPS = 3, 10, 10
_SHOWN_EDGES, _SHOWN_MEMBERS = 8, 12


def _count(things: str, default: int) -> Any:
    return option("Output", f"The top {things}; {default} by default.", "N", min=0)


@dataclass
class Wanted:
    """What to explain. Naming nodes turns the other defaults off."""

    ids: Annotated[list[str] | None, option("Output", "A node to explain. Repeatable.", "ID", "--node")] = (
        None
    )
    top: Annotated[int | None, _count("nodes", _TOP_NODES)] = None
    edges: Annotated[int | None, _count("edges", _TOP_EDGES)] = None
    groups: Annotated[int | None, _count("groups", _TOP_GROUPS)] = None
    edge_file: Annotated[
        Path | None, option("Output", "Every edge, ranked, as a table.", "FILE", "--save-edges")
    ] = None
    as_json: Annotated[bool, option("Output", "Print JSON.", None, "--json")] = False

    def number(self, asked: int | None, default: int) -> int:
        if asked is not None:
            return asked
        return 0 if self.ids else default


def explain(
    source: Source,
    wanted: Wanted,
    method: Method,
    work: Work,
    model: SavedModel = None,
) -> None:
    """Say why nodes score as they do: the evidence, the columns that differ, the edges and the groups."""
    from oddnode.io import TABLE_SUFFIXES, check_output, write_table

    if wanted.edge_file:
        check_output(wanted.edge_file, [*source.files, method.known, model], TABLE_SUFFIXES)
    with work.running():
        detector, graph = fit_or_load(source, method, work, model)
        from oddnode.detectors.learning import knowing
        from oddnode.explain.case import Case
        from oddnode.explain.edges import edges_of
        from oddnode.explain.groups import groups_of
        from oddnode.explain.node import explanations
        from oddnode.explain.table import records

        case = Case(
            detector, graph, knowing(detector, graph, method.known) if model and method.known else None
        )
        named = case.graph.positions(dict.fromkeys(wanted.ids or ())).tolist()
        top = case.result.nodes[case.order[: wanted.number(wanted.top, _TOP_NODES)]].tolist()
        nodes = explanations(case, list(dict.fromkeys(named + top)))
        edges = records(edges_of(case, wanted.number(wanted.edges, _TOP_EDGES)))
        groups = groups_of(case, wanted.number(wanted.groups, _TOP_GROUPS))
        if wanted.edge_file:
            write_table(wanted.edge_file, edges_of(case, None))
    if wanted.as_json:
        print(json.dumps({"nodes": nodes, "edges": edges, "groups": groups}, default=asdict, indent=2))
        return
    for node in nodes:
        _print_node(node, case.graph.n_nodes)
    _print_edges_and_groups(edges, groups)
    if wanted.edge_file:
        say(f"Wrote {wanted.edge_file}")


def _print_node(node: "Explanation", n_nodes: int) -> None:
    from oddnode.explain.difference import fixed, spell_apart
    from oddnode.spelling import counted

    verdict = "flagged" if node.flagged else "not flagged"
    say(f"{node.node}: rank {node.rank:,} of {n_nodes:,}, score {fixed(node.score)}, {verdict}", "bold")
    say(node.reason)
    _print_section(
        ("evidence", "value", "higher than", "found"),
        [
            (part.name, fixed(part.value), _share(part.percentile, "nodes"), part.text)
            for part in node.evidence
            if part.text or round(part.value, 3)
        ],
    )
    _print_section(
        ("column", "this node", "neighbours", "all nodes"),
        [(each.column, *spell_apart(each.value, each.neighbours, each.usual)) for each in node.columns],
    )
    _print_section(
        (f"suspicious among {counted(node.degree, 'edge')}", "score", "higher than", "neighbour flagged"),
        [
            (
                link.neighbour,
                fixed(link.score),
                _share(link.percentile, "edges"),
                "yes" * link.neighbour_flagged,
            )
            for link in node.edges[:_SHOWN_EDGES]
            if link.suspicious
        ],
    )
    say()


def _print_edges_and_groups(edges: list[dict[str, Any]], groups: list["Group"]) -> None:
    from oddnode.explain.difference import fixed

    if edges:
        say("Most suspicious edges", "bold")
        rows = [(edge["rank"], edge["source"], edge["target"], fixed(edge["score"])) for edge in edges]
        _print_section(("rank", "between", "and", "score"), rows)
        say()
    if groups:
        say("Groups of flagged nodes", "bold")
        _print_section(
            ("group", "kind", "nodes", "edges", "mean score", "members"),
            [
                (each.number, each.kind, len(each.nodes), each.edges, fixed(each.mean_score), _members(each))
                for each in groups
            ],
        )
        say()


def _print_section(headings: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        say()
        print_table(headings, rows)


def _share(percentile: float, things: str) -> str:
    return f"{int(10 * percentile) / 10:g}% of {things}"


def _members(group: "Group") -> str:
    return ", ".join(map(str, group.nodes[:_SHOWN_MEMBERS])) + (", ..." * (len(group.nodes) > _SHOWN_MEMBERS))
