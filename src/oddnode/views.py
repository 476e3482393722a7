"""How things look in a notebook. The package attaches the views from above, since they belong to `web`."""

from collections.abc import Callable
from typing import Any

VIEWS: dict[str, Callable[[Any], str]] = {}  # by the name of what they show
