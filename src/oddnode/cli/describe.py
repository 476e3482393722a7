"""The command that writes down how tables are read."""

from pathlib import Path
from typing import Annotated

from typer import Option

from oddnode.cli.console import say
from oddnode.cli.source import Source
from oddnode.errors import OddnodeError


def describe(
    source: Source,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The description, a .toml file.")
    ] = None,
) -> None:
    """Show how tables are read, and write each column's role to a file that you can correct."""
    from oddnode.io import check_output
    from oddnode.io.reading import read_described
    from oddnode.io.schema.description import SUFFIX, write_description
    from oddnode.io.schema.options import Options
    from oddnode.io.sources import check_describable, describe_sources

    description = describe_sources(source.graph, source.nodes or None)
    if output:
        check_describable(description)
        check_output(output, source.files, [SUFFIX])
        if output.exists():
            raise OddnodeError(
                f"{output} exists, and may hold your corrections. Delete it, or choose another name."
            )
    try:
        graph = read_described(description, Options(**source.options))
    except OddnodeError as error:
        if not output or not any(entry.columns for entry in description.entries):
            raise
        write_description(output, description)
        raise OddnodeError(f"{error} The roles found so far are in {output}, for you to correct.") from error
    for note in graph.notes:
        say(note)
    if output:
        write_description(output, description)
        say(f"Wrote {output}. Check its roles, then run: oddnode detect {output}")
    else:
        say("Add -o graph.toml for a description that you can correct and keep.")
