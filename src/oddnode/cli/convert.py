"""The command that parses a graph once."""

from pathlib import Path
from typing import Annotated

from typer import Option

from oddnode.cli.console import say
from oddnode.cli.options import Source


def convert(
    source: Source,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="PATH", help="A graph folder (no suffix), or a .mat or .npz file."),
    ],
) -> None:
    """Parse a graph once into a memory-mapped folder, which every command reads."""
    from oddnode.io import GRAPH_SUFFIXES, check_output, write_graph

    check_output(output, source.files, GRAPH_SUFFIXES)
    graph = source.read()
    write_graph(output, graph)
    for note in graph.notes:
        say(note)
    say(f"Wrote {output}")
