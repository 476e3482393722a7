"""The graph, its events and types, and measures of its structure."""

from oddnode.graph.checks import MAX_NODES
from oddnode.graph.column import Column, Kind
from oddnode.graph.events import Category, Events, Relation
from oddnode.graph.graph import Graph
from oddnode.graph.origins import Origins
from oddnode.matrices import Edges

__all__ = ["MAX_NODES", "Category", "Column", "Edges", "Events", "Graph", "Kind", "Origins", "Relation"]
