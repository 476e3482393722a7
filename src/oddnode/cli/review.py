"""The command that opens the review page, and what a report says of how to start it."""

import shlex
from dataclasses import fields
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated, Any

from typer.models import ArgumentInfo

from oddnode.cli.console import say
from oddnode.cli.groups import option
from oddnode.cli.options import (
    FlagShare,
    FlagTop,
    Method,
    Outputs,
    SavedModel,
    Work,
    fit_or_load,
    with_flags_of,
)
from oddnode.cli.source import Source
from oddnode.errors import OddnodeError
from oddnode.spelling import counted

if TYPE_CHECKING:
    from oddnode.detectors.base import Detector
    from oddnode.detectors.result import Result
    from oddnode.graph import Graph


def review(
    source: Source,
    method: Method,
    work: Work,
    model: SavedModel = None,
    verdicts: Annotated[
        Path | None, option("Review", "Where verdicts are kept. By default, named after GRAPH.", "FILE")
    ] = None,
    only: Annotated[str | None, option("Review", "Queue only the nodes of this type.", "TYPE")] = None,
    share: FlagShare = None,
    top_k: FlagTop = None,
    since: Annotated[
        Path | None, option("Review", "Earlier scores: tell which alerts are new.", "SCORES")
    ] = None,
    state: Annotated[
        Path | None, option("Review", "The state of `oddnode watch`: show its alerts.", "PATH")
    ] = None,
    port: Annotated[
        int, option("Review", "By default, one that goes with the verdict file.", "N", min=0, max=65535)
    ] = 0,
    no_browser: Annotated[bool, option("Review", "Only print the address.", None, "--no-browser")] = False,
) -> None:
    """Investigate cases in a browser and give verdicts, from which the queue learns."""
    import webbrowser

    from oddnode.io import check_output
    from oddnode.review import Review
    from oddnode.verdicts import VerdictFile
    from oddnode.web.alerts import Alerts
    from oddnode.web.desk import Desk
    from oddnode.web.server import Server, listen, listen_for

    name, outputs = data_name(source), Outputs(share=share, top_k=top_k, only=only)
    outputs.check([])
    verdicts = verdicts or _default_verdicts(name)
    if verdicts.exists():
        VerdictFile(verdicts)  # a damaged file, like a busy port, is refused before the long work
    else:
        check_output(verdicts)
    raised = _alerts_in(state) if state else None
    key = str(verdicts.resolve())
    with listen(port) if port else listen_for(key) as listener:
        with work.running():
            detector, graph = fit_or_load(source, method, work, model)
            alerts = Alerts(graph, raised)
            known = method.known if model else None  # a model that was fitted just now knows them
            result = _reflagged(detector, graph, known, outputs)
            session = Review(detector, graph, verdicts, only, since=since, known=known, result=result)
            server = Server(Desk(session, name, key, alerts), listener)
        for remark in session.remarks:
            say(remark)
        if alerts.n_absent:
            say(f"Left out {counted(alerts.n_absent, 'alert')} of {state}, on nodes that these tables lack.")
        say(f"Verdicts are kept in {verdicts}. Press Ctrl-C to stop.")
        print(f"Open {server.address}", flush=True)
        if not no_browser:
            Thread(target=webbrowser.open, args=[server.first_address], daemon=True).start()
        server.run()


def _reflagged(model: "Detector", graph: "Graph", known: Path | None, outputs: Outputs) -> "Result | None":
    """The model's result with the flags that `detect` or `score` would give, if a number was asked for."""
    from oddnode.detectors.learning import knowing, unjudged
    from oddnode.explain.case import Case

    if outputs.share is None and outputs.top_k is None:
        return None
    result = knowing(model, graph, known) if known else Case(model, graph).result
    return with_flags_of(unjudged(model, graph, result), outputs.asked_for(result, graph))


def _alerts_in(state: Path) -> Any:
    from oddnode.monitor import read_alerts

    return read_alerts(state)


def data_name(source: Source) -> str:
    """The first input's name, after that of its folder unless that is the present one."""
    path = source.graph[0].resolve()
    return path.name if path.parent == Path.cwd() else f"{path.parent.name}/{path.name}"


def review_command(
    source: Source, method: Method, outputs: Outputs, model: Path | None = None, since: Path | None = None
) -> str:
    """The command that reviews what a run has just scored, or nothing if its input cannot be read again."""
    if Path("-") in (*source.graph, *(source.nodes or ())):
        return ""
    flags = Outputs(share=outputs.share, top_k=outputs.top_k, only=outputs.only)
    files = [
        word for flag, path in (("--model", model), ("--since", since)) if path for word in (flag, str(path))
    ]
    return shlex.join(["oddnode", "review", *_words(source), *_words(method), *_words(flags), *files])


def _default_verdicts(name: str) -> Path:
    """Named after the data, so that the verdicts on one graph are not taken for another's."""
    stem = "".join(letter if letter.isalnum() else "-" for letter in name).strip("-")
    if not stem:
        raise OddnodeError("Piped data has no name to keep its verdicts under. Add --verdicts FILE.")
    return Path(f"{stem}.verdicts")


def _words(group: Any) -> list[str]:
    """The arguments that give a group of options its values."""
    words: list[str] = []
    for field in fields(group):
        value, declared = getattr(group, field.name), field.type.__metadata__[0]  # type: ignore[union-attr]
        if value == field.default:
            continue
        values = [str(each) for each in (value if isinstance(value, list | tuple) else [value])]
        flag = declared.default if isinstance(declared.default, str) else "--" + field.name.replace("_", "-")
        if isinstance(declared, ArgumentInfo):
            words += values
        elif isinstance(value, bool):
            words.append(flag.split("/")[0 if value else -1])
        else:
            words += [word for each in values for word in (flag, each)]
    return words
