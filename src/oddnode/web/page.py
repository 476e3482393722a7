"""Put the front end together as one HTML page, which loads nothing from anywhere."""

import base64
import json
import secrets
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from oddnode.explain.difference import fixed, spell_apart
from oddnode.spelling import clip

_ASSETS = Path(__file__).with_name("assets")
_STYLES = ("page", "case", "drawings", "print")


def page(embedded: str = "", name: str = "", top: list[dict[str, Any]] | None = None) -> str:
    """The page. With `embedded` data it is a report, and shows the `top` rows where scripts don't run.

    Only the style and the scripts that bear the page's random nonce may run, with what they import.
    """
    nonce = secrets.token_urlsafe(18)
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; "
        f"base-uri 'none'; form-action 'none'; connect-src '{'none' if embedded else 'self'}'"
    )
    style = "\n".join((_ASSETS / "styles" / f"{each}.css").read_text("utf-8") for each in _STYLES)
    own = {"style": Markup(style), "modules": _modules(), "policy": policy, "nonce": nonce}
    return template("page.html").render(own, name=name, embedded=embedded, top=top or [])


def as_json(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":"), allow_nan=False).encode()


@cache
def template(name: str) -> jinja2.Template:
    """A template that escapes whatever it is given."""
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals["apart"] = spell_apart
    pages.filters |= {"clip": _clipped, "fixed": fixed}
    return pages.get_template(name)


def _clipped(value: object, longest: int = 200) -> str:
    return clip(str(value), longest)


def _modules() -> dict[str, str]:
    """An import map that holds each module itself. A data address has no folder, so "./" becomes a name."""
    modules = {}
    for path in sorted(_ASSETS.glob("scripts/*.js")):
        code = path.read_bytes().replace(b'from "./', b'from "oddnode/')
        modules[f"oddnode/{path.name}"] = f"data:text/javascript;base64,{base64.b64encode(code).decode()}"
    return modules
