"""Options that several commands share, in groups."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from oddnode.cli.console import progress_bars
from oddnode.cli.groups import option
from oddnode.cli.source import Source
from oddnode.detectors import METHODS, PRESETS, detector_class, method_name
from oddnode.errors import OddnodeError

if TYPE_CHECKING:
    from oddnode.detectors.base import Detector
    from oddnode.detectors.result import Result
    from oddnode.graph import Graph

Known = Annotated[
    Path | None, option("Method", "Your verdicts: a verdict file, or a table (node or event, label).", "FILE")
]
FlagShare = Annotated[
    float | None, option("Output", "Flag this share of the nodes.", "0..1", "--flag-share", min=0, max=1)
]
FlagTop = Annotated[int | None, option("Output", "Flag this many nodes.", "K", "--flag-top", min=0)]
Jobs = Annotated[int | None, option("Work", "Threads. By default, one for each core.", "N", min=1, max=1024)]
Quiet = Annotated[bool, option("Work", "Show no progress.", None, "--quiet", "-q")]
SavedModel = Annotated[
    Path | None, option("Method", "A saved model, in place of fitting.", "MODEL", "--model")
]


@dataclass
class Work:
    """Where the work runs, and whether to show it."""

    jobs: Jobs = None
    device: Annotated[str, option("Work", "Where the work runs.", "cpu|cuda")] = "cpu"
    ray: Annotated[str | None, option("Work", "Spread passes over a Ray cluster.", "local|ADDRESS")] = None
    quiet: Quiet = False

    def configure(self, model: "Detector") -> "Detector":
        return model.set_params(n_jobs=self.jobs, device=self.device).check()

    @contextmanager
    def running(self) -> Iterator[None]:
        from oddnode.engine.workers import threads

        with ExitStack() as stack:
            stack.enter_context(threads(self.jobs))
            stack.enter_context(progress_bars(self.quiet))
            if self.ray and self.device != "cpu":
                raise OddnodeError("Ray's workers use CPUs. Leave out either --ray or --device.")
            if self.ray:
                from oddnode.engine.cluster import ray_cluster

                stack.enter_context(ray_cluster(self.ray))
            yield


@dataclass
class Method:
    """Which detector to fit."""

    method: Annotated[str, option("Method", f"One of: {', '.join(METHODS)}.", "NAME")] = "auto"
    preset: Annotated[str | None, option("Method", f"Published settings: {', '.join(PRESETS)}.", "NAME")] = (
        None
    )
    settings: Annotated[
        list[str] | None, option("Method", "A parameter. Repeatable.", "KEY=VALUE", "--set")
    ] = None
    seed: Annotated[int, option("Method", "The same seed gives the same scores.", "N", min=0)] = 0
    known: Known = None

    def build(self, work: Work) -> "Detector":
        cls = detector_class(self.method)
        model = work.configure(cls.preset(self.preset) if self.preset else cls())
        return model.set_params(**{"random_state": self.seed} | parse_settings(self.settings)).check()

    def fit(self, source: Source, work: Work, only: str | None = None) -> tuple["Detector", "Graph"]:
        """Read and fit. A wrong option is refused before reading, and a wrong file before PyTorch loads."""
        name = method_name(self.method)
        if self.preset or self.settings or work.device != "cpu":
            self.build(work)
        from oddnode.cli.rehearsal import rehearsal

        with rehearsal() if name == "auto" else nullcontext():
            graph = source.read()
            if only:
                graph.of_type(only)  # refuses an unknown type
            return self.build(work).fit(graph, self.known), graph


def fit_or_load(source: Source, method: Method, work: Work, model: Path | None) -> tuple["Detector", "Graph"]:
    """A saved model has not yet seen `method.known`."""
    if not model:
        return method.fit(source, work)
    if method != Method(known=method.known):
        raise OddnodeError("A saved model has its own method and settings. Drop --model, or those options.")
    graph = source.read()
    from oddnode.detectors.saving import load

    return work.configure(load(model)), graph


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """KEY=VALUE pairs as parameters. A value is a number, true, false or none, and otherwise text."""
    parsed: dict[str, Any] = {}
    for setting in settings or ():
        key, equals, text = (piece.strip() for piece in setting.partition("="))
        if not equals:
            raise OddnodeError(f"The setting {setting!r} has no value. Write it as KEY=VALUE.")
        value: Any = {"true": True, "false": False, "none": None}.get(text.lower(), text)
        for number in (float, int):
            with suppress(ValueError):
                value = number(text)
        parsed[key.replace("-", "_")] = value
    return parsed


@dataclass
class Outputs:
    """What to write, and how many nodes to flag and show."""

    output: Annotated[
        Path | None,
        option("Output", "All scores: .csv, .tsv, .parquet or .jsonl.", "FILE", "--output", "-o"),
    ] = None
    event_scores: Annotated[Path | None, option("Output", "The scores of all events, likewise.", "FILE")] = (
        None
    )
    report: Annotated[Path | None, option("Output", "An HTML report that works offline.", "FILE")] = None
    share: FlagShare = None
    top_k: FlagTop = None
    only: Annotated[str | None, option("Output", "Rank only the nodes of this type.", "TYPE")] = None
    show: Annotated[int, option("Output", "How many nodes to print.", "N", min=0)] = 10

    def check(self, inputs: list[Path | None], model: Path | None = None) -> None:
        """Refuse, before any work, what could not be written or would replace another file of the run."""
        from oddnode.io import TABLE_SUFFIXES, check_output

        if self.share is not None and self.top_k is not None:
            raise OddnodeError("Both --flag-share and --flag-top are given. Keep one.")
        tables = ((self.output, TABLE_SUFFIXES), (self.event_scores, TABLE_SUFFIXES))
        wanted = (*tables, (self.report, (".html", ".htm")), (model, None))
        places = [path.resolve() for path, _ in wanted if path]
        if repeated := [place for place in places if places.count(place) > 1]:
            raise OddnodeError(f"Two outputs would both be written to {repeated[0]}. Give each its own name.")
        for path, suffixes in wanted:
            if path:
                check_output(path, inputs, suffixes)

    def asked_for(self, result: "Result", graph: "Graph") -> "Result":
        """The result for the type of node that was asked for, with as many flags."""
        if self.only:
            import numpy as np

            from oddnode.detectors.result import narrowed

            rows = np.flatnonzero(np.isin(result.nodes, graph.of_type(self.only)))
            if not len(rows):
                raise OddnodeError(f"No node to score has the type {self.only!r}. Leave out --only.")
            result = narrowed(result, rows)
        return result.flag_top(self.share, self.top_k)


def with_flags_of(whole: "Result", part: "Result") -> "Result":
    """A result on every node, with the flags and the threshold of one on some of them."""
    flagged = whole.flagged.copy()
    flagged[part.nodes] = part.flagged
    return replace(whole, flagged=flagged, threshold=part.threshold)
