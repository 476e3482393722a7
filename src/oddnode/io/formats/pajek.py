"""Pajek's .net: numbered vertices, and one list of edges or of arcs."""

import re
from pathlib import Path
from typing import Any

from oddnode.errors import OddnodeError
from oddnode.io.formats.files import File
from oddnode.io.formats.markup import Edge, network
from oddnode.memory import require_memory

_START = re.compile(rb"(?im)^(\xef\xbb\xbf)?\*vertices\s")
_CELL = re.compile(r'"([^"]*)"|(\S+)')
_NUMBER = re.compile(r"[-+]?\.?\d")
_BYTES_PER_VERTEX = 1000


def is_pajek(path: Path) -> bool:
    """Plain edge lists end in .net too."""
    return bool(_START.search(File(path, path.name).head(4096)))


def parse_pajek(text: str, name: str) -> Any:
    """Nodes go by their labels, or else by their numbers."""

    def refusal(feature: str) -> OddnodeError:
        return OddnodeError(
            f"{name} is a Pajek file with {feature}, which is not read. Export it as GraphML."
        )

    lines = "\n".join(line for line in map(str.strip, text.splitlines()) if line and line[0] != "%")
    sections = [list(map(_cells, part.splitlines())) for part in re.split(r"(?m)^(?=\*)", lines) if part]
    sections = [rows for rows in sections if len(rows) > 1 or rows[0][0].lower() == "*vertices"]
    titles = [rows[0][0].lower() for rows in sections]
    if titles not in (["*vertices", "*edges"], ["*vertices", "*arcs"]):
        raise refusal(f"entries under {', '.join(titles) or 'no heading'}")
    ((_, size, *modes), *vertices), (_, *pairs) = sections
    if modes:
        raise refusal("two modes")
    require_memory(_BYTES_PER_VERTEX * int(size), f"Reading {name}", "Export it as CSV tables.")
    vertices = vertices or [[str(number)] for number in range(1, int(size) + 1)]
    labels = {int(number): rest[0] if rest and rest[0] else str(int(number)) for number, *rest in vertices}
    if not len(labels) == len(vertices) == int(size):
        raise refusal("vertices that it does not list once each")
    if len(set(labels.values())) < len(labels):
        raise refusal("one label for several vertices")
    edges = []
    for source, target, *rest in pairs:
        if undeclared := [end for end in (source, target) if int(end) not in labels]:
            raise refusal(f"an edge to the undeclared vertex {undeclared[0]}")
        weight = float(rest[0]) if rest and _NUMBER.match(rest[0]) else 1.0
        edges.append(Edge(labels[int(source)], labels[int(target)], {"weight": weight}, "*arcs" in titles))
    return network(((label, {}) for label in labels.values()), edges)


def _cells(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in _CELL.findall(line)]
