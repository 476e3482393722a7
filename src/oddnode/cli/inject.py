"""The command that plants anomalies."""

from pathlib import Path
from typing import Annotated

from typer import Option

from oddnode.cli.console import say
from oddnode.cli.options import Source


def inject(
    source: Source,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="PATH", help="A .mat or .npz file, or a graph folder (no suffix)."),
    ],
    kind: Annotated[
        str, Option(metavar="standard|subtle", help="Cliques and far attributes, or rewiring and swaps.")
    ] = "standard",
    count: Annotated[
        int | None, Option(metavar="N", help="Anomalies of each kind. By default, about 2.75% of the nodes.")
    ] = None,
    clique_size: Annotated[int, Option(metavar="N", help="Nodes in each clique.")] = 15,
    candidates: Annotated[
        int, Option(metavar="N", help="Random nodes of which the farthest is copied.")
    ] = 50,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same graph.")] = 0,
) -> None:
    """Plant labelled anomalies in a graph, to measure detectors by."""
    from oddnode.bench.inject import inject
    from oddnode.io import GRAPH_SUFFIXES, check_output, write_graph

    check_output(output, source.files, GRAPH_SUFFIXES)
    graph = inject(
        source.read(), kind, count=count, clique_size=clique_size, candidates=candidates, seed=seed
    )
    write_graph(output, graph)
    for note in graph.notes:
        say(note)
    say(f"Wrote {output}")
