"""The input options, which every command that reads a graph shares."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from oddnode.cli.groups import option

if TYPE_CHECKING:
    from oddnode.graph import Graph


def _column(text: str) -> Any:
    return option("Input", text, "COLUMN")


@dataclass
class Source:
    """Where the graph is, and how to read it."""

    graph: Annotated[
        list[Path],
        Argument(
            metavar="GRAPH...",
            help="Edge tables (CSV, Parquet, xlsx and more), a description (.toml), a graph file "
            "(.mat, .npz, GraphML, GEXF, GML) or a graph folder.",
        ),
    ]
    nodes: Annotated[
        list[Path] | None, option("Input", "A table with a row for each node. Repeatable.", "TABLE")
    ] = None
    label: Annotated[str | None, _column("Known anomalies, only to measure by. Or COLUMN=VALUE.")] = None
    ignore: Annotated[list[str] | None, _column("A column to leave out. Repeatable.")] = None
    link_on: Annotated[list[str] | None, _column("Link the nodes that share a value. Repeatable.")] = None
    directed: Annotated[
        bool, option("Input", "Take direction and repeats as evidence.", None, "--directed")
    ] = False
    bipartite: Annotated[
        bool | None,
        option("Input", "Whether an edge's ends are two types of node.", None, "--bipartite/--no-bipartite"),
    ] = None
    id_column: Annotated[str | None, _column("Each node's id.")] = None
    type_column: Annotated[str | None, _column("Each node's type.")] = None
    name_column: Annotated[str | None, _column("Each node's name, to show beside its id.")] = None
    source_column: Annotated[str | None, _column("Where each edge starts.")] = None
    target_column: Annotated[str | None, _column("Where each edge ends.")] = None
    time_column: Annotated[str | None, _column("Each edge's time.")] = None
    amount_column: Annotated[str | None, _column("Each edge's amount.")] = None
    currency_column: Annotated[str | None, _column("The unit of each edge's amount.")] = None
    event_id_column: Annotated[str | None, _column("Each edge's own id.")] = None
    event_label: Annotated[str | None, _column("Known anomalous edges, only to measure by.")] = None
    encoding: Annotated[str | None, option("Input", "Of text that is not in UTF-8.", "NAME")] = None

    @property
    def files(self) -> list[Path | None]:
        """All that is read, with the tables of a description."""
        from oddnode.io.sources import files_of

        return [*files_of([*self.graph, *(self.nodes or ())])]

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `read_graph`."""
        named = {key: value for key, value in vars(self).items() if key not in ("graph", "nodes")}
        return named | {"ignore": tuple(self.ignore or ()), "link_on": tuple(self.link_on or ())}

    def read(self) -> "Graph":
        from oddnode.io import read_graph
        from oddnode.progress import track

        [graph] = (  # a stage of one step, so that its bar shows while the files are read
            read_graph(paths, self.nodes or None, **self.options)
            for paths in track([self.graph], "Reading", 1)
        )
        return graph
