"""Reasons, suspicious edges and groups. They work with every detector."""

from oddnode.explain.difference import Difference
from oddnode.explain.edges import rank_edges
from oddnode.explain.events import event_table
from oddnode.explain.groups import Group, find_groups
from oddnode.explain.node import Explanation, Link, Part, explain
from oddnode.explain.table import score_table, scores_frame

__all__ = [
    "Difference",
    "Explanation",
    "Group",
    "Link",
    "Part",
    "event_table",
    "explain",
    "find_groups",
    "rank_edges",
    "score_table",
    "scores_frame",
]
