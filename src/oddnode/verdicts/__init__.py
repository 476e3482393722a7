"""Verdicts re-rank a detector's scores. `Review`, `--known` and `fit(graph, y)` all use this learner.

It works on plain arrays, so it serves any detector. docs/verdicts.md explains it.
"""

from oddnode.io.verdicts import Decision, Verdict, VerdictFile, Verdicts, locate_events, read

__all__ = ["Decision", "Verdict", "VerdictFile", "Verdicts", "locate_events", "read"]
