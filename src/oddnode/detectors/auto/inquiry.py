"""Run the kinds of evidence over a graph, fuse what they measure, and write down what they found."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from oddnode.detectors.auto.fusion import FLAG, fit_cutoff, fuse, strong_evidence
from oddnode.detectors.auto.scene import Kind, Scene
from oddnode.detectors.findings import Finding, Findings, period
from oddnode.detectors.result import Evidence, Sign
from oddnode.engine.scratch import stow

_TELLING = 0.1  # the share of a node's score, or the odds, from which a kind is worth a clause
_DESCRIBED_SHARE, _MOST_DESCRIBED = 0.05, 1000  # top ranks that get findings without a flag
_FEW = 10  # flags: about a screenful


def inquire(scene: Scene, classes: Iterable[type[Kind]], asked: Sequence[int] | np.ndarray = ()) -> Evidence:
    """The evidence of these kinds. Flagged nodes and top ranks get findings, as do a few that are `asked`."""
    kinds = [kind for kind in map(scene.kind, classes) if kind.measures]
    for kind in kinds:
        _apply_allowances(kind)
    n_nodes, surprises = scene.graph.n_nodes, {kind.name: list(kind.surprises.values()) for kind in kinds}
    if "cutoff" not in scene.state:
        scene.state["cutoff"] = fit_cutoff(surprises, n_nodes)
    scores, each_part = fuse(surprises, n_nodes, scene.state["cutoff"])
    parts = {name: stow(part) for name, part in each_part}

    n_top = min(int(np.ceil(_DESCRIBED_SHARE * n_nodes)), _MOST_DESCRIBED)
    is_described = scores > FLAG
    is_described[np.argpartition(-scores, n_top - 1)[:n_top]] = True
    if len(asked) < min(n_nodes, _MOST_DESCRIBED):
        is_described[np.asarray(asked, np.int64)] = True
    nodes = np.flatnonzero(is_described & (scores > 0))
    findings = Findings.of(list(_findings(kinds, nodes, scores, parts)))
    measures = {name: measure.values for kind in kinds for name, measure in kind.measures.items()}
    notes = _notes(kinds, int(np.sum(scores > FLAG)))
    return Evidence(scores, parts, notes=notes, measures=measures, findings=findings)


def _findings(
    kinds: list[Kind], nodes: np.ndarray, scores: np.ndarray, parts: dict[str, np.ndarray]
) -> Iterator[Finding]:
    n_groups = 0
    for kind in kinds:
        scene, part = kind.scene, parts[kind.name]
        odds = strong_evidence(kind.surprises.values(), len(scores)) / np.exp(scene.state["cutoff"])
        flags = (odds >= _TELLING) & (scores > FLAG)
        group_of: dict[int, int] = {}
        for members in kind.groups(np.flatnonzero(flags)) if flags.any() else ():
            group_of |= dict.fromkeys(members.tolist(), n_groups)
            n_groups += 1
        for node in nodes[flags[nodes] | (part[nodes] >= _TELLING * scores[nodes])].tolist():
            if sign := kind.describe(node):
                rows, (start, end) = np.asarray(sign.events, np.int32), period(scene.times, sign.events)
                strength, group = float(part[node]), group_of.get(node, -1)
                yield Finding(
                    node, kind.name, strength, bool(flags[node]), sign.text, rows, start, end, group
                )


def _apply_allowances(kind: Kind) -> None:
    """Silence a kind where the user allows it, unless what it found goes on after the allowance ends."""
    for allowance in kind.scene.graph.allowances:
        if allowance.kind != kind.name:
            continue
        nodes = allowance.nodes
        if kind.scene.times is not None and np.fmax.reduce(kind.scene.times) >= allowance.until:
            signs = (kind.describe(node) or Sign("") for node in nodes.tolist())
            ends = np.array([period(kind.scene.times, sign.events)[1] for sign in signs])
            nodes = nodes[ends < allowance.until]
        for surprise in kind.surprises.values():
            surprise.values[nodes], surprise.beyond_chance[nodes] = 0, False


def _notes(kinds: list[Kind], n_flagged: int) -> tuple[str, ...]:
    notes = [note for kind in kinds for note in kind.notes()]
    notes.append(f"Evidence sought: {', '.join(kind.name.replace('_', ' ') for kind in kinds) or 'none'}.")
    if n_flagged < _FEW:
        notes.append("Few nodes earn a flag. The ranking goes on below the flags: read from the top.")
    return tuple(notes)
