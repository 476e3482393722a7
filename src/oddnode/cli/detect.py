"""The commands that rank nodes: detect, score and demo."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from oddnode.cli.console import print_table, say
from oddnode.cli.options import Known, Method, Outputs, Work, with_flags_of
from oddnode.cli.review import data_name, review_command
from oddnode.cli.source import Source

if TYPE_CHECKING:
    import numpy as np

    from oddnode.detectors.base import Detector
    from oddnode.detectors.result import Result
    from oddnode.graph import Graph

_PRINTED = ("rank", "node", "name", "type", "score", "flagged", "reason")

Save = Annotated[
    Path | None,
    Option(metavar="MODEL", help="Keep the model, for `oddnode score`.", rich_help_panel="Output"),
]


def detect(source: Source, method: Method, outputs: Outputs, work: Work, save: Save = None) -> None:
    """Rank the nodes of a graph, most anomalous first, each with a reason."""
    outputs.check([*source.files, method.known], save)
    with work.running():
        model, graph = method.fit(source, work, outputs.only)
        result = outputs.asked_for(model.result_, graph)
        model.result_ = with_flags_of(model.result_, result)  # the model keeps those that were asked for
        if save:
            model.save(save)
        origin = data_name(source), review_command(source, method, outputs)
        top = _write(model, graph, result, outputs, origin)
    _summarise(graph, result, top, outputs, save)


def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model from `oddnode detect --save`.")],
    source: Source,
    outputs: Outputs,
    work: Work,
    node: Annotated[
        list[str] | None, Option("--node", metavar="ID", help="Score only this node. Repeatable.")
    ] = None,
    known: Known = None,
    since: Annotated[
        Path | None,
        Option(metavar="SCORES", help="Earlier scores: tell which alerts are new.", rich_help_panel="Output"),
    ] = None,
) -> None:
    """Rank a new or grown graph with a saved model, without training."""
    outputs.check([*source.files, model, known, since])
    with work.running():
        graph = source.read()
        from oddnode.detectors.result import narrowed
        from oddnode.detectors.saving import load
        from oddnode.io.verdicts.tables import read_earlier

        detector = work.configure(load(model))
        earlier = read_earlier(since, graph) if since else None
        nodes = list(dict.fromkeys(node)) if node else None
        if known:
            from oddnode.detectors.learning import knowing

            result = knowing(detector, graph, known)
            result = result if nodes is None else narrowed(result, graph.positions(nodes))
        else:
            result = detector.assess(graph, nodes)
        result = outputs.asked_for(result, graph)
        latest = result.findings.latest(graph.n_nodes)[result.nodes]
        is_new = None if earlier is None else earlier.news(result.nodes, result.flagged, latest)
        origin = data_name(source), review_command(source, Method(known=known), outputs, model, since)
        top = _write(detector, graph, result, outputs, origin, is_new)
    news = "" if is_new is None else f" New since {since}: {is_new.sum():,}."
    _summarise(graph, result, top, outputs, news=news)


def demo(
    method: Method,
    outputs: Outputs,
    work: Work,
    save: Save = None,
    folder: Annotated[Path, Option(help="Where the example's two CSV files go.")] = Path("oddnode-demo"),
) -> None:
    """Make a small example of accounts and payments, and find its planted fraud."""
    from oddnode.datasets.demo import place_demo

    payments, accounts = place_demo(folder)
    say(f"$ oddnode detect {payments} --nodes {accounts} --label is_fraud", "bold")
    detect(Source([payments], [accounts], label="is_fraud"), method, outputs, work, save)


def _write(
    model: "Detector",
    graph: "Graph",
    result: "Result",
    outputs: Outputs,
    origin: tuple[str, str],
    is_new: "np.ndarray | None" = None,
) -> dict[str, list[object]]:
    """Write the outputs, and return the columns to print.

    `origin` is for the report: the data's name, and the command that reviews it.
    """
    from oddnode.explain.case import Case
    from oddnode.explain.events import EventRanking
    from oddnode.explain.table import table_of
    from oddnode.io import write_table

    case = Case(model, graph, result)
    events = EventRanking(case) if outputs.event_scores else None  # it may refuse, so before any writing
    table = table_of(case, None if outputs.output or is_new is not None else outputs.show)
    if is_new is not None:
        table["new"] = is_new[case.order]
    if outputs.output:
        write_table(outputs.output, table)
    if events and outputs.event_scores:
        write_table(outputs.event_scores, events.batches())
    if outputs.report:
        from oddnode.web.report import write_page

        write_page(outputs.report, case, *origin, is_new)
    return _printed(table, outputs.show)


def _printed(table: dict[str, "np.ndarray"], count: int) -> dict[str, list[object]]:
    """The columns of the top nodes or, if the table tells which alerts are new, of the top new ones."""
    rows = table["new"].nonzero()[0][:count] if "new" in table else slice(count)
    top = {name: table[name][rows].tolist() for name in _PRINTED if name in table}
    if not any(top.get("name", ())):  # as where only phones and devices have names
        top.pop("name", None)
    top["score"] = [f"{value:.3f}" for value in top["score"]]
    mark = "new" if "new" in table else "yes"
    top["flagged"] = [mark if flag else "" for flag in top["flagged"]]
    return top


def _summarise(
    graph: "Graph",
    result: "Result",
    top: dict[str, list[object]],
    outputs: Outputs,
    model: Path | None = None,
    news: str = "",
) -> None:
    from oddnode.metrics import measure, measure_events, metric_title

    for note in (*graph.notes, *result.notes):
        say(note)
    say()
    if top["rank"]:
        print_table(top, zip(*top.values(), strict=True))
        say()
    kind = f" of type {outputs.only}" if outputs.only else ""
    say(f"Flagged {result.flagged.sum():,} of {len(result.nodes):,} nodes{kind}.{news}", "bold")
    if outputs.event_scores and result.event_flagged is not None:
        say(f"Flagged {result.event_flagged.sum():,} of {len(result.event_flagged):,} events.", "bold")
    for whose, metrics in (("the", measure(graph, result)), ("the events'", measure_events(graph, result))):
        if figures := [f"{metric_title(name)} {value:.4f}" for name, value in metrics.items()]:
            say(f"Against {whose} labels: {', '.join(figures)}")
    files = ", ".join(
        str(path) for path in (outputs.output, outputs.event_scores, outputs.report, model) if path
    )
    say(
        f"Wrote {files}" if files else "Add -o scores.csv for every node, or --report report.html for a page."
    )
