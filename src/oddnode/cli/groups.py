"""Options come in groups: a dataclass whose fields a command shows as its own."""

import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

from typer import Option
from typer.core import TyperCommand


class Command(TyperCommand):
    """Refuses a repeat of an option that takes one value, of which the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(given).items():
            if times > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                ctx.fail(f"{parameter.opts[0]} is given {times} times, and takes one value. Keep one")
        return super().parse_args(ctx, args)


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Show Typer the fields of each dataclass parameter as the command's own, and hand them back grouped."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [member for name, own in parameters.items() for member in members.get(name, {name: own}).values()]

    @wraps(command)
    def grouped(**values: Any) -> Any:
        built = {
            name: group(**{key: values.pop(key) for key in members[name]}) for name, group in groups.items()
        }
        return command(**values, **built)

    vars(grouped)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    grouped.__annotations__ = {p.name: p.annotation for p in flat}
    return grouped


def option(panel: str, text: str, metavar: str | None, *names: str, **rest: Any) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **rest)
