"""The graphs of a run, all read and checked before any work starts."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oddnode.atomic import PathLike
from oddnode.datasets.named import SUITES, Unavailable, is_name, locate
from oddnode.errors import OddnodeError
from oddnode.graph import Graph
from oddnode.io import check_output
from oddnode.io.sources import files_of

log = logging.getLogger("oddnode")
Graphs = PathLike | Iterable[PathLike] | Mapping[str, Graph]
Seeds = Sequence[int] | Sequence[Sequence[int]]  # for every graph, or for each


@dataclass(frozen=True)
class Subject:
    """A graph and the seeds to try on it, or why it is absent."""

    name: str
    graph: Graph | None
    seeds: Sequence[int] = (0,)
    absence: str = ""
    suite: str = ""  # if it was asked for as part of one


def read_subjects(
    graphs: Graphs, seeds: Seeds, data: PathLike | None, reading: Mapping[str, Any], outputs: Sequence[Path]
) -> list[Subject]:
    """A data set that isn't at hand is kept as absent. No graph's file may be among `outputs`."""
    if not isinstance(seeds, Sized):
        raise OddnodeError(f"seeds is {seeds!r}. Give a list of them, such as [0, 1, 2].")
    if isinstance(graphs, Graph):
        graphs = {"graph": graphs}
    if isinstance(graphs, Mapping):
        subjects = [Subject(str(name), graph) for name, graph in graphs.items()]
    else:
        sources = _with_suites([graphs] if isinstance(graphs, str | os.PathLike) else graphs)
        subjects = [
            replace(_read(source, data, reading, outputs), suite=suite) for source, suite in sources.items()
        ]
        if len({subject.name for subject in subjects}) < len(subjects):
            subjects = [replace(s, name=str(source)) for s, source in zip(subjects, sources, strict=True)]
    _check(subjects)
    each: list[Any] = (
        list(seeds) if len(seeds) and isinstance(seeds[0], Iterable) else [seeds] * len(subjects)
    )
    if len(each) != len(subjects) or not all(map(len, each)):
        raise OddnodeError(
            f"Give at least one seed, and one count for all {len(subjects)} graphs or for each."
        )
    return [replace(s, seeds=tuple(dict.fromkeys(own))) for s, own in zip(subjects, each, strict=True)]


def _with_suites(asked: Iterable[PathLike]) -> dict[PathLike, str]:
    """Each graph once, with a suite's graphs in place of its name, and the suite that each came from."""
    sources: dict[PathLike, str] = {}
    for source in asked:
        if (suite := str(source).lower()) in SUITES and is_name(source):
            sources.update(dict.fromkeys(SUITES[suite], suite))
        else:
            sources.setdefault(source, "")
    return sources


def _read(
    source: PathLike, data: PathLike | None, reading: Mapping[str, Any], outputs: Sequence[Path]
) -> Subject:
    try:
        location = locate(source, data)
    except Unavailable as error:
        return Subject(str(source).lower(), None, absence=str(error))
    nodes = reading.get("nodes")
    given = [location.path, *(nodes if isinstance(nodes, list | tuple) else [nodes])]
    inputs = files_of([Path(table) for table in given if isinstance(table, str | os.PathLike)])
    for output in filter(Path.exists, outputs):
        check_output(output, inputs)
    return Subject(location.name, location.read(**reading))


def _check(subjects: Sequence[Subject]) -> None:
    if not any(subject.graph for subject in subjects):
        raise OddnodeError(subjects[0].absence if subjects else "There is no graph to measure on. Name one.")
    for subject in subjects:
        if subject.graph is None:
            log.warning("%s is not measured. %s", subject.name, subject.absence)
        elif not _is_labelled(subject.graph):
            raise OddnodeError(
                f"{subject.name} needs labels for both anomalous and normal nodes. "
                "Name their column with --label or --event-label, or plant anomalies with oddnode inject."
            )


def _is_labelled(graph: Graph) -> bool:
    candidates = graph.labels, None if graph.events is None else graph.events.labels
    return any(labels is not None and 0 in labels and 1 in labels for labels in candidates)
