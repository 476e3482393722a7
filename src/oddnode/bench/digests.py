"""Digests of the data and the code that decide a cell, so that a stale one is never reused."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np

from oddnode.graph import Graph

_SOURCE = Path(__file__).parents[2]


def graph_digest(graph: Graph, with_labels: bool) -> str:
    """A digest of all that a method can see: edges, attributes, types, rules, and each event."""
    facts: list[object] = [graph.fingerprint, graph.type_names]
    arrays = [graph.types, graph.labels if with_labels else None]
    for rule in graph.rules:
        facts.append(rule.name)
        arrays += [rule.nodes, rule.events]
    for allowance in graph.allowances:
        facts += [allowance.kind, allowance.until]
        arrays.append(allowance.nodes)
    if (events := graph.events) is not None:
        facts += [events.relations, events.dated, list(events.values), events.labels is None]
        arrays += [
            events.sources,
            events.targets,
            events.relation_codes,
            events.times,
            *events.values.values(),
        ]
    digest = hashlib.sha256(repr(facts).encode())
    for array in arrays:
        digest.update(b"none" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()


@cache
def code_digest(*modules: str) -> str:
    """A digest of these modules and all that they import from this package, comments apart."""
    waiting = list(modules)
    code: dict[str, str] = {}
    while waiting:
        if (module := waiting.pop()) not in code:
            code[module], imported = _parse(module)
            waiting += imported
    return hashlib.sha256(json.dumps(code, sort_keys=True).encode()).hexdigest()


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    """A module's code without comments or docstrings, and the names that it imports from this package."""
    stem = _SOURCE.joinpath(*module.split("."))
    files = [file for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]
    tree, imported = ast.parse(files[0].read_bytes() if files else ""), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
        elif isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("oddnode."):
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return ast.dump(tree), imported
