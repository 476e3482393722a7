"""The command that measures detectors, and reproduces the SCALA paper."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from oddnode.bench import EXPERIMENTS
from oddnode.cli.console import progress_bars, say
from oddnode.cli.options import parse_settings
from oddnode.cli.source import Source
from oddnode.detectors import PRESETS
from oddnode.errors import OddnodeError


@dataclass
class Sources(Source):
    """Any number of graphs, all read the same way."""

    graph: Annotated[
        list[str] | None,
        Argument(
            metavar="GRAPH",
            help="Data sets, suites (injected, subtle, field, real, logs) or files; else the paper's.",
        ),
    ] = None  # type: ignore[assignment]


@dataclass
class Plan:
    """What to run on each graph."""

    paper: Annotated[
        list[str] | None, Option(metavar="NAME,...", help=f"Reproduce: {', '.join(EXPERIMENTS)} or all.")
    ] = None
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME,...", help="Methods, or all. By default auto and scala, or the paper's eleven."),
    ] = None
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME", help=f"One of {', '.join(PRESETS)}, or own for each graph's, as with --paper."
        ),
    ] = None
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE,...", help="A parameter. Several values sweep it."),
    ] = None
    seeds: Annotated[
        str | None,
        Option(metavar="N,...", help="How many seeds, or a count for each graph. 1, or 3 with --paper."),
    ] = None
    seed: Annotated[int, Option(metavar="N", min=0, help="The first seed.")] = 0
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop any fit that takes longer, and show it as such.")
    ] = None
    reviews: Annotated[
        int, Option(metavar="N", min=0, help="Also count what N reviews find, with and without learning.")
    ] = 0

    def arguments(self) -> dict[str, Any]:
        """What was asked for, as `benchmark` and `reproduce` take it."""
        counts = _items([self.seeds or ("3" if self.paper else "1")])
        if not all(count.isdecimal() and len(count) < 5 for count in counts):
            raise OddnodeError(f"--seeds is {self.seeds!r}. Give a count up to 9999, or one for each graph.")
        seeds = [range(self.seed, self.seed + int(count)) for count in counts]
        if self.paper and self.reviews:
            raise OddnodeError("The paper has no review loop. Leave out --reviews or --paper.")
        asked = {"methods": _items(self.method), "preset": self.preset, "reviews": self.reviews}
        given = {name: value for name, value in asked.items() if value} | {"time_limit": self.time_limit}
        return given | {"seeds": seeds[0] if len(seeds) == 1 else seeds, "settings": self._settings()}

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for setting in self.settings or ():
            first, *others = setting.split(",")
            ((name, value),) = parse_settings([first]).items()
            more = [parse_settings([f"{name}={text}"])[name] for text in others]
            settings[name] = [value, *more] if more else value
        return settings


def bench(
    plan: Plan,
    sources: Sources,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FOLDER", help="For the results, and the cells to resume from."),
    ] = Path("oddnode-bench"),
    data: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Holds the data sets, as ODDNODE_DATA may. Else they are downloaded."),
    ] = None,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help="Threads for each fit.")] = None,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="Where the work runs.")] = None,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Measure the accuracy, time and memory of detectors, or reproduce the SCALA paper."""
    arguments: dict[str, Any] = plan.arguments() | vars(sources) | {"folder": output, "data": data}
    arguments["settings"] |= {name: value for name, value in (("n_jobs", jobs), ("device", device)) if value}
    graphs = arguments.pop("graph") or PRESETS
    with progress_bars(quiet):
        from oddnode.bench.runs import benchmark, reproduce
        from oddnode.bench.tables import failures, if_pyod_is_absent, suite_means

        if plan.paper:
            text = reproduce(_items(plan.paper), graphs, **arguments)
        else:
            trials = benchmark(graphs, **arguments)
            means = suite_means(trials)  # where there are suites, every table would be too much to print
            whole = (output / "results.md").read_text(encoding="utf-8")
            text = means + failures(trials) + if_pyod_is_absent() if means else whole
    for line in text.splitlines():
        say(line)
    say()
    say(f"Wrote the results in {output}")


def _items(options: Iterable[str] | None) -> list[str]:
    """The values of an option that may be repeated, or hold a list with commas."""
    return [item.strip() for option in options or () for item in option.split(",")]
