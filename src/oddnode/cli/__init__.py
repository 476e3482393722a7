"""The command line. It is thin, and each command imports what it needs only when it runs."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from oddnode.cli import bench, convert, describe, detect, explain, inject, review, watch
from oddnode.cli.console import fail, guarded_output, say
from oddnode.cli.groups import Command, with_groups
from oddnode.errors import OddnodeError

_SIGNALLED = 128  # plus the signal is the exit status, as shells give it

app = typer.Typer(
    help="Find and explain the anomalous nodes of an attributed graph, without labels.",
    epilog="Start with: oddnode demo",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    detect.demo,
    detect.detect,
    detect.score,
    watch.watch,
    watch.backtest,
    explain.explain,
    review.review,
    describe.describe,
    convert.convert,
    inject.inject,
    bench.bench,
):
    app.command(cls=Command)(with_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"oddnode {version('oddnode')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. What the user can put right becomes one line."""
    outcome = _outcome(arguments)
    if not callable(outcome):
        return outcome
    outcome()
    return 0


def _outcome(arguments: list[str]) -> int | Callable[[], None]:
    """The exit status, or a last act between which and the end of the process no kill should fall."""
    try:
        return app(arguments or ["--help"], prog_name="oddnode", standalone_mode=False) or 0
    except typer.TyperException as error:
        fail(f"{error.format_message().rstrip('.')}. See --help.")
        return 2
    except OddnodeError as error:
        fail(str(error))
    except typer.Abort:
        return _SIGNALLED + signal.SIGINT
    except Exception as error:
        from oddnode.memory import is_out_of_memory, more_memory

        if not is_out_of_memory(error):
            raise
        fail(f"The run is out of memory. {more_memory()}")
    return 1


def main() -> None:
    gc.set_threshold(200_000)  # importing PyTorch and its peers makes many objects and no garbage
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        """Stop as Ctrl-C does, which removes scratch files."""
        received.append(number)
        raise KeyboardInterrupt

    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # nohup's choice stands
            signal.signal(number, unwind)
    try:
        with guarded_output():
            outcome = _outcome(sys.argv[1:])
    except OddnodeError as error:
        fail(str(error))
        outcome = 1
    if callable(outcome):
        outcome()
        os._exit(0)  # at once, without the interpreter's long farewell
    gc.freeze()  # spares a last collection of every object
    sys.exit(_SIGNALLED + received[0] if received else outcome)
