"""The commands that follow a log through time: watch and backtest."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from oddnode.cli.console import fail, print_table, progress_bars, say
from oddnode.cli.groups import option
from oddnode.cli.options import Jobs, Quiet
from oddnode.cli.source import Source
from oddnode.errors import OddnodeError
from oddnode.spelling import counted

if TYPE_CHECKING:
    from oddnode.monitor import Monitor, Update
    from oddnode.monitor.outbox import Outbox

_PRINTED = ("alert", "node", "kind", "end", "score", "reason")
_SHOWN = 10

Alerts = Annotated[Path | None, option("Output", "The alerts: .csv, .tsv, .parquet or .jsonl.", "FILE")]
Known = Annotated[Path | None, option("Watch", "Your verdicts, which close alerts.", "FILE")]


def watch(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model from `oddnode detect --save`.")],
    source: Source,
    state: Annotated[Path, option("Watch", "The folder that remembers what was seen.", "PATH")],
    follow: Annotated[
        bool, option("Watch", "Stay up, and take rows as they come.", None, "--follow")
    ] = False,
    alerts: Alerts = None,
    event_scores: Annotated[Path | None, option("Output", "The score of each new event.", "FILE")] = None,
    known: Known = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
) -> Callable[[], None]:
    """Score the rows that are new since the last run, and raise dated alerts."""
    from oddnode.detectors.saving import load
    from oddnode.monitor import Monitor
    from oddnode.monitor.binding import check_options
    from oddnode.monitor.outbox import Outbox

    paths, description = _tables_and_description(source.graph)
    _check_outputs([*source.files, model, known, state], [alerts, event_scores])
    detector = load(model).set_params(n_jobs=jobs)
    check_options(detector, source.options)
    with Monitor(detector, state, nodes=source.nodes or None, description=description) as monitor:
        outbox = Outbox(monitor, alerts, event_scores)
        try:
            if follow:
                _follow(monitor, paths, known, outbox)
            else:
                with progress_bars(quiet):
                    update = monitor.update(paths, known=known, sweep=True)
                outbox.write(update)
                _summarise(update, outbox.alerts())
                _say_written([alerts, event_scores], "Add --alerts alerts.csv to keep them in a table.")
        except (OddnodeError, KeyboardInterrupt):
            if outbox.is_settled:
                outbox.hand_over()
            raise
    return outbox.hand_over


def backtest(
    source: Source,
    start: Annotated[str, option("Watch", "Fit on what came before, and replay the rest.", "TIME", "--from")],
    every: Annotated[str, option("Watch", "The length of a batch, such as 6h, 1d or 1w.", "DURATION")] = "1d",
    alerts: Alerts = None,
    report: Annotated[
        Path | None, option("Output", "An HTML page with the figures and a plot.", "FILE")
    ] = None,
    known: Known = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
) -> None:
    """Replay a log through the watcher, to see what it would have caught, and when."""
    from oddnode.detectors.auto import Auto
    from oddnode.engine.workers import threads
    from oddnode.io import check_output, write_table
    from oddnode.monitor import backtest as replay

    _check_outputs(inputs := [*source.files, known], [alerts])
    if report:
        check_output(report, inputs, (".html", ".htm"))
    with progress_bars(quiet), threads(jobs):
        graph = source.read()
        outcome = replay(graph, start, every, model=Auto(n_jobs=jobs, random_state=0), known=known)
    if alerts:
        write_table(alerts, outcome.alerts)
    if report:
        outcome.write_report(report)
    for note in (*graph.notes, *outcome.notes, ""):
        say(note)
    cells = outcome.figures_as_text()
    print_table(cells, zip(*cells.values(), strict=True))
    say()
    _say_written(
        [alerts, report], "Add --alerts alerts.csv for every alert, or --report report.html for a plot."
    )


def _tables_and_description(given: list[Path]) -> tuple[list[Path], Path | None]:
    """A description stands for its edge tables."""
    from oddnode.io.schema.description import description_of, is_description

    descriptions = [path for path in given if is_description(path)]
    if len(descriptions) > 1:
        raise OddnodeError("A watcher takes one description. Put the tables and the rules in one file.")
    described = [
        Path(entry["path"]) for path in descriptions for entry in description_of(path).get("edges", ())
    ]
    tables = [*described, *(path for path in given if path not in descriptions)]
    return list(dict.fromkeys(tables)), next(iter(descriptions), None)


def _check_outputs(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    from oddnode.io import TABLE_SUFFIXES, check_output

    places = [path.resolve() for path in outputs if path]
    if len(set(places)) < len(places):
        raise OddnodeError(f"Two outputs would both be written to {places[0]}. Give each its own name.")
    for path in filter(None, outputs):
        check_output(path, inputs, TABLE_SUFFIXES)


def _follow(monitor: "Monitor", paths: list[Path], known: Path | None, outbox: "Outbox") -> None:
    from oddnode.io.formats.files import STANDARD_INPUT
    from oddnode.monitor.following import follow_files, follow_lines

    if is_piped := STANDARD_INPUT in paths:  # the files come first, as the history
        history = [path for path in paths if path != STANDARD_INPUT]
        outbox.write(update := monitor.update(history, known=known, sweep=True))
        _summarise(update, outbox.alerts())
    say("Watching. Stop with Ctrl-C.")
    for outcome in follow_lines(monitor, known) if is_piped else follow_files(monitor, paths, known):
        if isinstance(outcome, OddnodeError):
            fail(str(outcome))
            continue
        outbox.write(outcome)
        if outcome.n_events or outcome.n_skipped or outcome.notes or len(outcome.alerts["alert"]):
            _summarise(outcome, outcome.alerts)


def _summarise(update: "Update", alerts: dict[str, Any]) -> None:
    for note in update.notes:
        say(note)
    if len(top := (-alerts["score"]).argsort(kind="stable")[:_SHOWN]):
        cells = {name: alerts[name][top].tolist() for name in _PRINTED}
        cells["score"] = [f"{score:.3f}" for score in cells["score"]]
        print_table(cells, zip(*cells.values(), strict=True))
        say()
    counts = f"Took {counted(update.n_events, 'new event')}"
    if update.n_late:
        counts += f", with {counted(update.n_late, 'late row')}"
    if update.n_skipped:
        counts += f", and skipped {counted(update.n_skipped, 'row')} seen before"
    raised = counted(len(set(alerts["alert"].tolist())), "alert")
    if n_nodes := len(set(alerts["node"].tolist())):
        raised += f", on {counted(n_nodes, 'node')}"
    say(f"{counts}. Raised or added to {raised}.", "bold")


def _say_written(paths: Iterable[Path | None], otherwise: str) -> None:
    files = ", ".join(str(path) for path in paths if path)
    say(f"Wrote {files}" if files else otherwise)
