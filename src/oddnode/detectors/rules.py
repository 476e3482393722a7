"""The user's own rules, which flag what they select whatever the method."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oddnode.detectors.findings import Finding, Findings, period
from oddnode.detectors.result import RULE, Result
from oddnode.graph import Graph
from oddnode.spelling import clip, counted


def with_rules(result: Result, graph: Graph) -> Result:
    """The result with a part that lifts each selected node over the flag line, and a finding for it."""
    if not graph.rules:
        return result
    margin = max(abs(result.threshold), 1e-6)
    is_selected = np.isin(result.nodes, np.concatenate([rule.nodes for rule in graph.rules]))
    part = is_selected * (np.maximum(result.threshold - result.scores, 0) + margin)
    result = replace(
        result,
        scores=result.scores + part,
        parts=result.parts | {RULE: part},
        flagged=result.flagged | is_selected,
        findings=Findings.of([*result.findings, *_findings(graph, margin)]),
    )
    if result.event_scores is not None and result.event_flagged is not None:
        rows = np.concatenate([rule.events[rule.events >= 0] for rule in graph.rules])
        result.event_scores[rows] = np.maximum(result.event_scores[rows], result.threshold) + margin
        result.event_flagged[rows] = True
    return result


def _findings(graph: Graph, strength: float) -> Iterator[Finding]:
    times = None if graph.events is None else graph.events.times
    for rule in graph.rules:
        order = np.lexsort((rule.events, rule.nodes))
        nodes, starts = np.unique(rule.nodes[order], return_index=True)
        for node, rows in zip(nodes.tolist(), np.split(rule.events[order], starts[1:]), strict=False):
            rows = rows[rows >= 0]
            text = f"rule “{clip(rule.name)}”" + (f": {counted(len(rows), 'event')}" if len(rows) else "")
            yield Finding(node, RULE, strength, True, text, rows, *period(times, rows))
