"""What GraphML and GEXF share. networkx's readers of both drop or refuse parts of valid files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from oddnode.errors import OddnodeError
from oddnode.io.formats.files import File
from oddnode.io.limits import check_depth

CAPTION = "node caption"  # a node's label in a drawing, which names it and is no evidence
Data = dict[str, Any]
_NUMBERS = dict.fromkeys(("byte", "short", "int", "integer", "long"), int) | {"float": float, "double": float}


class Attribute(NamedTuple):
    name: str
    type: str

    def value(self, text: str | None) -> Any:
        if text is None or not text.strip():
            return None
        return _NUMBERS.get(self.type, str)(text)


class Edge(NamedTuple):
    source: str
    target: str
    data: Data
    directed: bool


def xml_root(file: File) -> Element:
    """The document with the namespaces taken off its tags, since writers disagree on them."""
    _check_xml(file.path, file.name)
    root = ElementTree.parse(file.path).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def only_graph(root: Element, name: str) -> Element:
    if len(graphs := root.findall("graph")) != 1:
        raise OddnodeError(f"{name} holds {len(graphs)} graphs. Export one graph to each file.")
    return graphs[0]


def network(nodes: Iterable[tuple[str, Data]], edges: list[Edge]) -> Any:
    """A networkx multigraph. Among directed edges, an undirected one goes both ways."""
    import networkx as nx

    directed = any(edge.directed for edge in edges)
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edge[:3] for edge in edges)
    if directed:
        graph.add_edges_from((edge.target, edge.source, edge.data) for edge in edges if not edge.directed)
    return graph


def _check_xml(path: Path, name: object) -> None:
    """Refuse deep nesting, and entities, which can expand without bound or name other files."""
    depth = 0

    def step(change: int) -> None:
        nonlocal depth
        check_depth(name, depth := depth + change)

    def refuse(*_: object) -> None:
        raise OddnodeError(f"{name} declares XML entities, which are not read. Export it without them.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = lambda *_: step(1), lambda _: step(-1)
    parser.EntityDeclHandler = refuse
    with path.open("rb") as file:
        parser.ParseFile(file)
