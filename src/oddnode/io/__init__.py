"""Files and frames to a graph, and scores to files and frames."""

from oddnode.io.reading import read_graph
from oddnode.io.verdicts import read_verdicts
from oddnode.io.writing import (
    GRAPH_SUFFIXES,
    TABLE_SUFFIXES,
    check_output,
    to_frame,
    write_graph,
    write_table,
)

__all__ = [
    "GRAPH_SUFFIXES",
    "TABLE_SUFFIXES",
    "check_output",
    "read_graph",
    "read_verdicts",
    "to_frame",
    "write_graph",
    "write_table",
]
