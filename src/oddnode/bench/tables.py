"""Trials as CSV and as Markdown."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

from oddnode.atomic import atomic_path
from oddnode.bench import peers
from oddnode.bench.trials import Trial
from oddnode.io import write_table
from oddnode.metrics import metric_title

NOT_MEASURED = "not measured"
_COSTS = ("seconds", "peak_mb")
# The heading and the format of each measure that is not a share.
_AMOUNTS = {
    "flags": ("Flags among the labelled nodes", ",.0f"),
    "found": ("Anomalies found in the reviews", ".0f"),
    "seconds": ("Seconds to fit and score", ",.2f"),
    "peak_mb": ("Peak memory in MB", ",.0f"),
}
_AVERAGED = ("roc_auc", "average_precision", "event_roc_auc", "event_average_precision")
Printed = Mapping[str, Mapping[str, float]]  # the paper's value, by row title and graph


def write_csv(path: Path, trials: Sequence[Trial]) -> None:
    """One row for each trial, with everything that was measured and every parameter."""
    columns: dict[str, list] = {
        "row": [trial.variant.title for trial in trials],
        "method": [trial.variant.method for trial in trials],
        "graph": [trial.subject.name for trial in trials],
        "suite": [trial.subject.suite for trial in trials],
        "seed": [trial.seed for trial in trials],
        "preset": [trial.preset for trial in trials],
        "status": [_status(trial) for trial in trials],
        **{name: [trial.measures.get(name, float("nan")) for trial in trials] for name in _measured(trials)},
        "error": [trial.error or trial.subject.absence for trial in trials],
        "parameters": [json.dumps(trial.parameters, default=str) for trial in trials],
    }
    write_table(path, columns)


def write_markdown(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def every_table(trials: Sequence[Trial]) -> str:
    """The suites' means, a table for each suite and each thing that was measured, then the failures."""
    sections = [suite_means(trials)]
    for suite, of_suite in _grouped(trials, lambda trial: trial.subject.suite).items():
        for name in _measured(of_suite):
            heading = _escape(_heading(name) + (f": {suite}" if suite else ""))
            shown = _of_variants_with(of_suite, name)
            sections.append(f"## {heading}\n\n{table(shown, name)}")
    return "\n".join(filter(None, sections)) + failures(trials) + if_pyod_is_absent()


def suite_means(trials: Sequence[Trial]) -> str:
    """Variants by suites: means over each suite's graphs, and its flags. Empty if no suite was asked for."""
    counted = [t for t in trials if t.subject.suite and t.subject.graph and not t.variant.in_loop]
    sections = [
        _by_suite(counted, measure, f"Mean {metric_title(measure)}", "The number of graphs is in brackets.")
        for measure in _AVERAGED
    ]
    caption = "Precision of all its flags / mean recall / the largest share of a graph's innocent nodes."
    return "\n".join(filter(None, [*sections, _by_suite(counted, "flags", "Flags", caption)]))


def _by_suite(trials: Sequence[Trial], measure: str, title: str, caption: str) -> str:
    names = {trial.subject.suite for trial in trials if measure in trial.measures}
    trials = [trial for trial in trials if trial.subject.suite in names]
    suites = _grouped(trials, lambda trial: trial.subject.suite)
    sizes = {suite: len({trial.subject.name for trial in own}) for suite, own in suites.items()}
    header = [f"{suite} ({size})" for suite, size in sizes.items()]
    rows = []
    for row, own in _grouped(_of_variants_with(trials, measure), lambda trial: trial.variant.title).items():
        by_suite = _grouped(own, lambda trial: trial.subject.suite)
        rows.append([row, *(_suite_cell(by_suite.get(s, []), measure, size) for s, size in sizes.items())])
    return f"## {title} by suite\n\n{caption}\n\n{grid(['Method', *header], rows)}" if names else ""


def table(trials: Sequence[Trial], measure: str = "roc_auc", printed: Printed | None = None) -> str:
    """Variants by graphs: mean ± standard deviation over seeds, then the paper's value in brackets."""
    subjects = {trial.subject.name: trial.subject for trial in trials}
    rows: dict[str, dict[str, list[Trial]]] = {}
    for trial in trials:
        rows.setdefault(trial.variant.title, {}).setdefault(trial.subject.name, []).append(trial)
    header = [
        f"{name} ({len(subject.seeds)} seeds)" if subject.graph and len(subject.seeds) > 1 else name
        for name, subject in subjects.items()
    ]

    def cell(title: str, name: str) -> str:
        theirs = (printed or {}).get(title, {}).get(name)
        return _summary(rows[title].get(name, []), measure) + ("" if theirs is None else f" ({theirs:.4f})")

    return grid(["Method", *header], [[title, *(cell(title, name) for name in subjects)] for title in rows])


def failures(trials: Iterable[Trial]) -> str:
    """A list of what went wrong, to follow a table. Empty if nothing did."""
    faults = dict.fromkeys(f"{t.variant.title} on {t.subject.name}: {t.error}" for t in trials if t.error)
    return "\nFailed:\n\n" + "".join(f"- {_escape(fault)}\n" for fault in faults) if faults else ""


def if_pyod_is_absent() -> str:
    return (
        "" if peers.pyod_version() else "\nPyOD is not installed, so it is not shown. Run: pip install pyod\n"
    )


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose columns line up in a terminal too."""
    cells = [[_escape(text) for text in line] for line in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in cells)


def _grouped(trials: Iterable[Trial], key: Callable[[Trial], str]) -> dict[str, list[Trial]]:
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(key(trial), []).append(trial)
    return groups


def _of_variants_with(trials: Sequence[Trial], measure: str) -> list[Trial]:
    """Without the rows that ran and have no such measure, as a method that scores no events."""
    ran = {trial.variant.title for trial in trials if trial.measures}
    lacking = ran - {trial.variant.title for trial in trials if measure in trial.measures}
    return [trial for trial in trials if trial.variant.title not in lacking]


def _suite_cell(trials: Sequence[Trial], measure: str, n_graphs: int) -> str:
    """A figure that lacks some graphs can't be compared with the others, so it says how many it has."""
    measured = _grouped((t for t in trials if measure in t.measures), lambda trial: trial.subject.name)
    lacking = _grouped((t for t in trials if t.subject.name not in measured and not t.measures), _status)
    causes = ", ".join(f"{len({t.subject.name for t in own})} {status}" for status, own in lacking.items())
    if not (graphs := list(measured.values())):
        return causes or "–"
    figure = _flag_figures(graphs) if measure == "flags" else f"{fmean(_means(graphs, measure)):.3f}"
    if len(graphs) < n_graphs:
        figure += f" on {len(graphs)}"
    return f"{figure} ({causes})" if causes else figure


def _flag_figures(graphs: Sequence[Sequence[Trial]]) -> str:
    flagging = [trial.measures for own in graphs for trial in own if trial.measures["flags"]]
    precisions, counts = ([each[name] for each in flagging] for name in ("flag_precision", "flags"))
    precision = f"{fmean(precisions, counts):.3f}" if flagging else "–"
    recall, innocent = fmean(_means(graphs, "flag_recall")), max(_means(graphs, "innocent_flagged"))
    return f"{precision} / {recall:.3f} / {innocent:.2%}"


def _means(graphs: Sequence[Sequence[Trial]], measure: str) -> list[float]:
    """Each graph's mean over its seeds."""
    return [fmean(trial.measures[measure] for trial in own) for own in graphs]


def _summary(trials: Sequence[Trial], measure: str) -> str:
    values = [trial.measures[measure] for trial in trials if measure in trial.measures]
    if not values:
        return "–" if not trials or trials[0].measures else _status(trials[0])
    form = _AMOUNTS[measure][1] if measure in _AMOUNTS else ".4f"
    spread = f" ± {stdev(values):{form}}" if len(values) > 1 else ""
    lacking = _grouped((trial for trial in trials if not trial.measures), _status)
    lost = "".join(f", {len(own)} {status}" for status, own in lacking.items())
    return f"{fmean(values):{form}}{spread}{lost}"


def _status(trial: Trial) -> str:
    return "ok" if trial.measures else "failed" if trial.error else trial.over_time or NOT_MEASURED


def _measured(trials: Iterable[Trial]) -> list[str]:
    """The names of the measures, accuracy first."""
    return sorted(dict.fromkeys(name for trial in trials for name in trial.measures), key=_COSTS.__contains__)


def _heading(measure: str) -> str:
    title = _AMOUNTS[measure][0] if measure in _AMOUNTS else metric_title(measure)
    return title[:1].upper() + title[1:]


def _escape(text: str) -> str:
    """Names of files stay text."""
    return re.sub(r"([\\|<>\[\]*`&])", r"\\\1", " ".join(text.split()))
