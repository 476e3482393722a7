"""The two ways in: `benchmark` for any methods and graphs, and `reproduce` for the SCALA paper."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from oddnode.atomic import PathLike
from oddnode.bench import EXPERIMENTS, tables
from oddnode.bench.cells import Cells
from oddnode.bench.published import TABLE_2
from oddnode.bench.subjects import Graphs, Seeds, read_subjects
from oddnode.bench.trials import OWN, Bench, Trial, Variant
from oddnode.detectors import METHODS, PRESETS, detector_class, method_name
from oddnode.errors import OddnodeError, unknown

_LONGEST_LIMIT = 10**6  # seconds. The system can't wait on a pipe for much longer


def benchmark(
    graphs: Graphs,
    methods: str | Iterable[str] = ("auto", "scala"),
    *,
    seeds: Seeds = (0,),
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    folder: PathLike = "oddnode-bench",
    data: PathLike | None = None,
    time_limit: float | None = None,
    reviews: int = 0,
    **reading: Any,
) -> list[Trial]:
    """Measure each method on each graph with each seed, and write results.csv and results.md.

    Each fit runs in a process of its own, and is saved, so that an interrupted run goes on where it stopped.
    One-line measures, two scores that need no training and, if it is installed, PyOD are measured too.

    Parameters
    ----------
    graphs : name, path, list of them, or dict of Graph
        Data sets, suites ("injected", "subtle", "field", "real", "logs") or files. Only labelled nodes and
        events are measured.
    methods : str or list of str, default ("auto", "scala")
        Names of methods, or "all".
    seeds : list of int, or one such list for each graph, default (0,)
    preset : str, optional
        Published settings in place of the defaults. "own" gives each graph the preset named like it.
    settings : dict, optional
        Parameters for each method that has them. A list of values is swept.
    folder : path, default "oddnode-bench"
        Where the results and the saved fits go.
    data : path, optional
        The folder of data sets: see `load_dataset`.
    time_limit : float, optional
        Seconds after which a fit is stopped. It is tried again only under a longer limit.
    reviews : int, default 0
        Also count the anomalies that this many reviews find: down each ranking as it stands, and in the
        review loop, which learns from every ten verdicts.
    **reading
        Options of `read_graph`, for files.

    Returns
    -------
    list of Trial
        Each has the `variant` (method), `subject` (graph), `seed`, `scores` and `measures` of one fit.

    Examples
    --------
    >>> import oddnode
    >>> graphs = {"generated": oddnode.generate(500, 2500, 8)}
    >>> trial = oddnode.benchmark(graphs, "lof")[0]
    >>> trial.variant.title, trial.measures["roc_auc"] > 0.5
    ('lof', True)
    """
    _check_limits(time_limit, reviews)
    settings = dict(settings or {})
    swept = {name: values for name, values in settings.items() if isinstance(values, list)}
    if empty := [name for name, values in swept.items() if not values]:
        raise OddnodeError(f"The sweep of {empty[0]} has no values. Give at least one.")
    variants = [variant for method in _method_names(methods) for variant in _sweep(method, swept)]
    if reviews:
        variants += [replace(v.refitted(), title=f"{v.title} (review loop)", in_loop=True) for v in variants]
    outputs = [Path(folder, "results.csv"), Path(folder, "results.md")]
    bench = Bench(read_subjects(graphs, seeds, data, reading, outputs), preset, settings, reviews)
    bench.check([variant.refitted() for variant in variants])
    bench = replace(bench, settings={name: value for name, value in settings.items() if name not in swept})
    with Cells(Path(folder, "cells"), time_limit) as cells:
        trials = bench.run(variants, cells) + bench.baselines(cells)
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
    time_limit: float | None = None,
    **reading: Any,
) -> str:
    """Write the SCALA paper's tables and figures, each under its own name.

    Parameters
    ----------
    experiments : str or list of str, default "all"
        Any of "table1", "table2", "table3", "figure1a", "figure3", "figure4" and "figure5".
    graphs : default the paper's five
        As for `benchmark`.
    methods : default the paper's eleven
        The methods of Table 2 and Figure 3.
    seeds : default (0, 1, 2)
        Tables give their mean, and figures show the first.
    preset : default "own"
        Each method runs with its published settings for each graph.
    settings, folder, data, time_limit, **reading
        As for `benchmark`.

    Returns
    -------
    str
        The Markdown of all that was written.

    Examples
    --------
    >>> import oddnode
    >>> text = oddnode.reproduce("table1", {"generated": oddnode.generate(500, 2500, 8)})
    >>> print(text.splitlines()[-1])
    | generated | 500   | 2,500 | 8          | 40        |
    """
    from oddnode.bench.paper import SCALA, Paper  # imports matplotlib

    _check_limits(time_limit, reviews=0)
    names = _expand(experiments, EXPERIMENTS)
    if extra := set(names) - set(EXPERIMENTS):
        raise unknown("table or figure", min(extra), (*EXPERIMENTS, "all"))
    titles = {title.lower(): title for title in TABLE_2}
    variants = [Variant(titles.get(method, method), method) for method in _method_names(methods)]
    outputs = [Path(folder, name + suffix) for name in names for suffix in (".csv", ".md")]
    bench = Bench(read_subjects(graphs, seeds, data, reading, outputs), preset, settings or {})
    bench.check([SCALA, *variants] if {"table2", "figure3"} & set(names) else [SCALA])
    sections = []
    with Cells(Path(folder, "cells"), time_limit) as cells:
        for name in names:
            sections.append(getattr(Paper(bench, variants, cells), name)(Path(folder, name)))
            tables.write_markdown(Path(folder, f"{name}.md"), _conditions(bench) + sections[-1])
    return _conditions(bench) + "\n".join(sections)


def _check_limits(time_limit: float | None, reviews: int) -> None:
    if time_limit is not None and not (isinstance(time_limit, Real) and 0 < time_limit <= _LONGEST_LIMIT):
        raise OddnodeError(
            f"The time limit is {time_limit!r}. Give seconds above 0, up to {_LONGEST_LIMIT:,}."
        )
    if not isinstance(reviews, Integral) or reviews < 0:
        raise OddnodeError(f"reviews is {reviews!r}. Set it to a whole number of at least 0.")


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
    if bench.preset == OWN:
        start = "its preset for each graph"
    else:
        start = f"the {bench.preset} preset" if bench.preset else "its defaults"
    changes = ", ".join(f"{name}={value}" for name, value in bench.settings.items())
    changed = f" Changed: {changes}." if changes else ""
    reviewed = f" There are {bench.reviews:,} reviews on each graph." if bench.reviews else ""
    return f"Each method runs with {start}.{changed}{reviewed}\n\n"
