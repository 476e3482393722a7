"""networkx graphs, and the files that hold a whole network: GraphML, GEXF, GML, Pajek and adjacency lists."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from oddnode.errors import OddnodeError
from oddnode.io.database import Database
from oddnode.io.formats.adjacency_list import parse_adjacency_list
from oddnode.io.formats.encodings import as_utf8
from oddnode.io.formats.files import form, local_file
from oddnode.io.formats.gexf import parse_gexf
from oddnode.io.formats.gml import parse_gml
from oddnode.io.formats.graphml import parse_graphml
from oddnode.io.formats.markup import xml_root
from oddnode.io.formats.pajek import is_pajek, parse_pajek
from oddnode.io.formats.typed import of_columns
from oddnode.io.limits import reading
from oddnode.io.table import Table
from oddnode.memory import no_collections, require_memory

KEYS = ("node id", "source node", "target node")  # the tables' own columns
_OF_XML = {".graphml": ("GraphML", parse_graphml), ".gexf": ("GEXF", parse_gexf)}
_OF_TEXT = {
    ".gml": ("GML", parse_gml),
    ".net": ("Pajek", parse_pajek),
    ".adjlist": ("networkx adjacency list", parse_adjacency_list),
}
_BYTES_PER_BYTE = 25
_DRAWING = ("viz", "graphics", "LabelGraphics", "spells", "parents", "networkx_key", "shape_type")


def is_network(source: Any) -> bool:
    if not isinstance(source, Path):
        return hasattr(source, "is_multigraph")
    if not source.is_file():
        return False
    return is_pajek(source) if form(source) == ".net" else form(source) in _OF_XML | _OF_TEXT


def load_network(db: Database, path: Path, encoding: str | None = None) -> Any:
    """The networkx graph in a file. XML declares its own encoding."""
    file, suffix = local_file(db, path, path.name), form(path)
    title, parse = (_OF_XML | _OF_TEXT)[suffix]
    require_memory(_BYTES_PER_BYTE * file.path.stat().st_size, f"Reading {path}", "Export it as CSV tables.")
    with reading(path, f"{title} file"), no_collections():
        content: Any
        content = (
            xml_root(file) if suffix in _OF_XML else as_utf8(db, file, encoding).path.read_text("utf-8-sig")
        )
        return parse(content, file.name)


def network_tables(db: Database, network: Any, name: str) -> tuple[Table, Table]:
    """The edge table and the node table."""
    nodes, edges = list(network.nodes(data=True)), list(network.edges(data=True))
    if not nodes:
        raise OddnodeError(f"There are no nodes in {name}. Export it again.")
    whole = all(isinstance(node, int) or hasattr(node, "__index__") for node in network)
    spell = {node: node if whole else str(node) for node in network}
    if len(set(spell.values())) < len(spell):
        twice = Counter(spell.values()).most_common(1)[0][0]
        raise OddnodeError(f"Two nodes of {name} are written {twice!r}. Give each node its own id.")
    ends = {KEYS[1]: [spell[edge[0]] for edge in edges], KEYS[2]: [spell[edge[1]] for edge in edges]}
    return (
        _table(db, name, ends, [edge[2] for edge in edges], network.graph.get("edge_default", {})),
        _table(
            db,
            name,
            {KEYS[0]: list(spell.values())},
            [n[1] for n in nodes],
            network.graph.get("node_default", {}),
        ),
    )


def _table(
    db: Database,
    name: str,
    keys: dict[str, list[Any]],
    data: Sequence[Mapping[Any, Any]],
    defaults: Mapping[Any, Any],
) -> Table:
    """Columns go by name, since the order in which a graph first meets them depends on its rows."""
    found = sorted({key for row in (*data, defaults) for key in row} - set(_DRAWING), key=str)
    columns = [[row.get(key, defaults.get(key)) for row in data] for key in found]
    return of_columns(db, name, [*keys, *map(str, found)], [*keys.values(), *columns])
