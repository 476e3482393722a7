"""The two ways in: `benchmark` for any methods and graphs, and `reproduce` for the SCALA paper."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from oddnode.atomic import PathLike
from oddnode.bench import EXPERIMENTS, tables
from oddnode.bench.cells import Cells
from oddnode.bench.published import TABLE_2
from oddnode.bench.subjects import Graphs, Seeds, read_subjects
from oddnode.bench.trials import NO_TRAINING, OWN, Bench, Trial, Variant
from oddnode.detectors import METHODS, PRESETS, detector_class, method_name
from oddnode.errors import OddnodeError, unknown


def benchmark(
    graphs: Graphs,
    methods: str | Iterable[str] = ("auto", "scala"),
    *,
    seeds: Seeds = (0,),
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    folder: PathLike = "oddnode-bench",
    data: PathLike | None = None,
    **reading: Any,
) -> list[Trial]:
    """Measure each method on each graph with each seed, and write results.csv and results.md in `folder`.

    `graphs` are names of data sets, paths, or a dict of `Graph`s. `seeds` serve every graph, or are a list
    for each. The preset "own" is the one named like each graph. A list among `settings` is swept. `data` is
    the folder of data sets, and `reading` goes to `read_graph`. Cells saved in `folder` are reused.
    """
    settings = dict(settings or {})
    swept = {name: values for name, values in settings.items() if isinstance(values, list)}
    for name in (name for name, values in swept.items() if not values):
        raise OddnodeError(f"The sweep of {name} has no values. Give at least one.")
    variants = [variant for method in _method_names(methods) for variant in _sweep(method, swept)]
    outputs = [Path(folder, "results.csv"), Path(folder, "results.md")]
    bench = Bench(read_subjects(graphs, seeds, data, reading, outputs), preset, settings)
    bench.check([variant.refitted() for variant in variants])
    bench = replace(bench, settings={name: value for name, value in settings.items() if name not in swept})
    with Cells(Path(folder, "cells")) as cells:
        trials = bench.run([*variants, *NO_TRAINING], cells)
    tables.write_csv(outputs[0], trials)
    tables.write_markdown(outputs[1], _conditions(bench) + tables.every_table(trials))
    return trials


def reproduce(
    experiments: str | Iterable[str] = "all",
    graphs: Graphs = PRESETS,
    methods: str | Iterable[str] = tuple(TABLE_2),
    *,
    seeds: Seeds = (0, 1, 2),
    preset: str | None = OWN,
    settings: Mapping[str, Any] | None = None,
    folder: PathLike = "oddnode-bench",
    data: PathLike | None = None,
    **reading: Any,
) -> str:
    """Write the paper's tables and figures in `folder`, each under its own name, and return their Markdown.

    `methods` are those of Table 2 and Figure 3. The rest is as for `benchmark`.
    """
    from oddnode.bench.paper import SCALA, Paper  # imports matplotlib

    names = _expand(experiments, EXPERIMENTS)
    for name in sorted(set(names) - set(EXPERIMENTS)):
        raise unknown("table or figure", name, (*EXPERIMENTS, "all"))
    titles = {title.lower(): title for title in TABLE_2}
    variants = [Variant(titles.get(method, method), method) for method in _method_names(methods)]
    outputs = [Path(folder, name + suffix) for name in names for suffix in (".csv", ".md")]
    bench = Bench(read_subjects(graphs, seeds, data, reading, outputs), preset, settings or {})
    bench.check([SCALA, *variants] if {"table2", "figure3"} & set(names) else [SCALA])
    sections = []
    with Cells(Path(folder, "cells")) as cells:
        for name in names:
            sections.append(getattr(Paper(bench, variants, cells), name)(Path(folder, name)))
            tables.write_markdown(Path(folder, f"{name}.md"), _conditions(bench) + sections[-1])
    return _conditions(bench) + "\n".join(sections)


def _expand(names: str | Iterable[str], everything: Iterable[str]) -> list[str]:
    asked = [name.lower() for name in ([names] if isinstance(names, str) else names)]
    return list(dict.fromkeys(everything if "all" in asked else asked))


def _method_names(methods: str | Iterable[str]) -> list[str]:
    return [method_name(method) for method in _expand(methods, METHODS)]


def _sweep(method: str, swept: Mapping[str, list[Any]]) -> list[Variant]:
    """A variant for each combination of the swept values that this method takes."""
    names, variants = [name for name in swept if name in detector_class(method)().get_params()], {}
    for values in product(*(swept[name] for name in names)):
        settings = dict(zip(names, values, strict=True))
        title = " ".join([method, *(f"{name}={value}" for name, value in settings.items())])
        cut_weight = settings.pop("cut_weight", None) if method == "scala" else None
        variants[title] = Variant(title, method, settings, cut_weight)
    return list(variants.values())


def _conditions(bench: Bench) -> str:
    """The sentence that heads a Markdown file."""
    start = f"the {bench.preset} preset" if bench.preset else "its defaults"
    changes = ", ".join(f"{name}={value}" for name, value in bench.settings.items())
    start = "its preset for each graph" if bench.preset == OWN else start
    return f"Each method runs with {start}.{f' Changed: {changes}.' if changes else ''}\n\n"
